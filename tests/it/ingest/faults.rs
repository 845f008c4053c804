//! Whatever stops an ingest, the published file is whole, the next run succeeds, and no scratch files pile up.
#![cfg(unix)]

use std::fs;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Instant;

use tallycube::warehouse::{Draft, open_read_only};

use super::site::{JULY, Site, chats, chats_on};
use crate::support::VISITS_SMALL;

/// The chats of `visits_small`, and those with the 3,000 of [`site`].
const OLD: &str = "11|11";
const NEW: &str = "3011|3011";
/// The new chats have a visitor each, and `visits_small` has 6 visitors for 11 chats.
const STATE: &str = "SELECT (SELECT count(*) FROM visit_consult_dwd), sid_total + 5 FROM visit_dws
                     WHERE groupType = '5' AND time_type = '5'";

fn site() -> Site {
    let site = Site::visits();
    site.ingest(&[VISITS_SMALL]);
    site.write(JULY, chats(chats_on(10, 101..=3100)));
    site
}

/// `limits` are shell commands that run first.
fn ingest(site: &Site, limits: &str) -> Command {
    let plain = site.command(&["ingest", "visits", JULY]);
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{limits}\nexec \"$@\""), "sh"]).arg(plain.get_program()).args(plain.get_args());
    for (unset, _) in plain.get_envs() {
        command.env_remove(unset);
    }
    command.current_dir(site.path("")).stdout(Stdio::null()).stderr(Stdio::piped());
    command
}

#[track_caller]
fn check_recovery(site: &Site) {
    assert!(ingest(site, "").status().unwrap().success());
    assert_eq!(site.rows(STATE), [NEW]);
    assert_eq!(site.beside_the_warehouse(), ["index.visits", "lock", "previous", "runs"]);
}

#[test]
fn killed_at_any_point() {
    const POINTS: u32 = 12;
    let site = site();
    let old = fs::read(site.db()).unwrap();
    let started = Instant::now();
    check_recovery(&site);
    let whole_run = started.elapsed();

    let mut interrupted = 0;
    for point in 0..=POINTS {
        fs::remove_file(site.db()).unwrap();
        fs::write(site.db(), &old).unwrap();
        let mut child = ingest(&site, "").spawn().unwrap();
        sleep(whole_run * point / POINTS);
        child.kill().unwrap();
        child.wait().unwrap();
        let state = site.rows(STATE);
        assert!(state == [OLD] || state == [NEW], "{state:?} after a kill at point {point}");
        open_read_only(&site.path("tallycube.duckdb.previous")).unwrap();
        // A killed run may leave its scratch folder, and the draft of an index.
        assert!(site.beside_the_warehouse().len() <= 6, "{:?}", site.beside_the_warehouse());
        interrupted += u32::from(state == [OLD]);
    }
    assert!(interrupted > 0);
    check_recovery(&site);
}

#[test]
fn writes_that_fail() {
    let site = site();
    let old = fs::read(site.db()).unwrap();
    // In blocks of 512 bytes: too few to copy the warehouse, and too few for the copy to grow.
    for blocks in [8, old.len() / 512 + 1] {
        for signal in ["trap '' XFSZ", "ulimit -c 0"] {
            let output = ingest(&site, &format!("{signal}; ulimit -f {blocks}")).output().unwrap();
            let message = String::from_utf8_lossy(&output.stderr);
            assert!(!output.status.success() && !message.contains("panicked"), "{message}");
            assert!(output.status.code().is_none() || message.contains("File too large"), "{message}");
            assert!(fs::read(site.db()).unwrap() == old);
        }
    }
    check_recovery(&site);
}

#[test]
fn two_ingests_at_once() {
    let site = site();
    let running = Draft::begin(&site.db(), 1 << 28).unwrap();
    let refused = ingest(&site, "").output().unwrap();
    assert!(!refused.status.success() && String::from_utf8_lossy(&refused.stderr).contains("another ingest"));
    running.publish().expect("the refused ingest leaves the running one's files alone");
    assert_eq!(site.rows(STATE), [OLD]);

    let racers = [(); 2].map(|()| ingest(&site, "").spawn().unwrap());
    let outputs = racers.map(|racer| racer.wait_with_output().unwrap());
    assert!(outputs.iter().any(|output| output.status.success()));
    assert_eq!(site.rows(STATE), [NEW]);
    check_recovery(&site);
}
