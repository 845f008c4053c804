//! The index beside the warehouse: whatever happens to it, the answers stay those of SQL on the detail rows.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::PathBuf;

use itertools::Itertools;
use serde_json::Value;

use crate::support::questions::texts;
use crate::support::{Sandbox, Server, assert_contains, chats, eventually};

/// Together they read orders, planes in time order and in those of ids, and a range cube.
const MEASURES: [&str; 4] = ["chats", "visitors", "ips", "repeat_visitors"];
const COUNTS: &str = "
    WITH chats AS (SELECT *, coalesce(origin_channel, '(not set)') AS channel FROM visit_consult_dwd),
         repeats AS (SELECT channel, count(*) AS visitors FROM (
             SELECT channel FROM chats WHERE sid IS NOT NULL GROUP BY channel, sid HAVING count(DISTINCT session_id) > 1
         ) GROUP BY 1)
    SELECT channel, count(*), count(DISTINCT sid), count(DISTINCT ip), coalesce(any_value(visitors), 0)
    FROM chats LEFT JOIN repeats USING (channel) GROUP BY 1 ORDER BY 1";

fn index(sandbox: &Sandbox) -> PathBuf {
    sandbox.path("tallycube.duckdb.index.visits")
}

fn inode(sandbox: &Sandbox) -> u64 {
    index(sandbox).metadata().unwrap().ino()
}

fn counts(answer: &Value) -> Vec<Vec<String>> {
    let keys = [&["origin_channel"][..], &MEASURES].concat();
    texts(answer["data"].as_array().unwrap(), &keys).into_iter().sorted().collect()
}

fn served(server: &Server) -> Vec<Vec<String>> {
    counts(&server.api(&format!("query?cube=visits&by=origin_channel&grain=all&measures={}", MEASURES.join(","))))
}

fn queried(sandbox: &Sandbox) -> Vec<Vec<String>> {
    counts(&sandbox.query(&["visits", "channel-share", "--measures", &MEASURES.join(",")]))
}

fn add_a_chat(sandbox: &Sandbox) {
    let header = "id,create_time,sid,session_id,ip,area,country,province,city,seo_source,origin_channel,msg_count";
    sandbox.write("web_chat_ems_2021_03.csv", format!("{header}\n1,2021-03-01 10:00:00,v1,s1,ip1,,,,,,new,1\n"));
    sandbox.ok(&["ingest", "visits", "web_chat_ems_2021_03.csv"]);
}

#[test]
fn an_ingest_leaves_an_index_that_the_server_and_query_use() {
    let sandbox = chats::ingested(1, 500);
    let (before, expected) = (inode(&sandbox), sandbox.sql(COUNTS));
    let server = sandbox.serve();
    assert_eq!((served(&server), queried(&sandbox)), (expected.clone(), expected));
    assert_eq!(inode(&sandbox), before, "{}", server.log());

    // Another subject's ingest leaves this one's rows, and so its index, as they are.
    sandbox.ok(&["generate", "ads", "ads", "--rows", "200"]);
    sandbox.ok(&["ingest", "ads", "ads"]);
    queried(&sandbox);
    assert_eq!(inode(&sandbox), before);
}

#[test]
fn a_missing_cut_or_damaged_index_is_built_again() {
    let sandbox = chats::ingested(2, 500);
    let (whole, expected) = (fs::read(index(&sandbox)).unwrap(), sandbox.sql(COUNTS));
    let flipped = |place: usize| {
        let mut bytes = whole.clone();
        bytes[place] ^= 0x10;
        bytes
    };
    let length = whole.len();
    let mut broken = vec![Vec::new(), whole[..length / 2].to_vec(), whole[..length - 1].to_vec(), vec![0xff; length]];
    broken.extend([0, length / 3, length / 2, length - 100, length - 12, length - 1].map(flipped));
    for bytes in broken {
        fs::write(index(&sandbox), &bytes).unwrap();
        assert_eq!(queried(&sandbox), expected);

        fs::write(index(&sandbox), &bytes).unwrap();
        let server = sandbox.serve();
        assert_eq!(served(&server), expected);
        assert_contains(&server.log(), &["built ", "index.visits"]);
    }
    fs::remove_file(index(&sandbox)).unwrap();
    assert_eq!(queried(&sandbox), expected);
    assert!(!sandbox.serve().log().contains("built "), "`query` has built it");
}

#[test]
fn damage_under_a_running_server_changes_no_answer() {
    let sandbox = chats::ingested(3, 500);
    let expected = sandbox.sql(COUNTS);
    let overwrite = |file: &File| file.write_all_at(&vec![7; file.metadata().unwrap().len() as usize], 0).unwrap();
    for damage in [&overwrite as &dyn Fn(&File), &|file| file.set_len(0).unwrap()] {
        let server = sandbox.serve();
        damage(&File::options().write(true).open(index(&sandbox)).unwrap());
        assert_eq!(served(&server), expected);
        eventually("the damage is logged", || server.log().contains("is damaged"));
    }
}

#[test]
fn a_stale_index_is_never_used() {
    let sandbox = chats::ingested(4, 500);
    let (server, earlier) = (sandbox.serve(), sandbox.sql(COUNTS));
    add_a_chat(&sandbox);
    let later = sandbox.sql(COUNTS);
    assert_ne!(earlier, later);
    eventually("the new chat is served", || served(&server) == later);
    drop(server);
    assert!(!sandbox.serve().log().contains("built "), "the first server has built it");

    sandbox.ok(&["rollback"]);
    assert_eq!(queried(&sandbox), earlier);

    // The same subject and the same number of rows, in another warehouse.
    fs::copy(index(&chats::ingested(5, 500)), index(&sandbox)).unwrap();
    assert_eq!(served(&sandbox.serve()), earlier);
}

#[test]
fn the_warehouse_alone_is_served_where_no_index_can_be_written() {
    let sandbox = chats::ingested(6, 500);
    fs::remove_file(index(&sandbox)).unwrap();
    // Not even root can rename a file onto a folder.
    sandbox.write("tallycube.duckdb.index.visits/other", "");
    let (server, expected) = (sandbox.serve(), sandbox.sql(COUNTS));
    assert_eq!((served(&server), queried(&sandbox)), (expected.clone(), expected));
    assert_contains(&server.log(), &["cannot write", "in memory"]);
    let names = fs::read_dir(sandbox.path("")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    assert_eq!(names.filter(|name| name.contains(".index.")).count(), 1, "a draft was left behind");
}

#[test]
fn an_index_is_as_private_as_its_warehouse_and_leftovers_go() {
    let sandbox = chats::ingested(7, 100);
    fs::set_permissions(sandbox.db(), Permissions::from_mode(0o600)).unwrap();
    queried(&sandbox);
    assert_eq!(index(&sandbox).metadata().unwrap().mode() & 0o777, 0o600);

    let leftovers = ["tallycube.duckdb.index.visits~0badf00d", "tallycube.duckdb.index.dropped_cube"];
    leftovers.iter().for_each(|name| sandbox.write(name, "x"));
    add_a_chat(&sandbox);
    assert!(leftovers.iter().all(|name| !sandbox.path(name).exists()));
    queried(&sandbox);
    assert_eq!(index(&sandbox).metadata().unwrap().mode() & 0o777, 0o600);
}
