//! Who the visitor is.

use itertools::Itertools;

use super::{line, sample, site, stored};
use crate::support::{Sandbox, assert_contains};

/// A line of nginx's `main` format.
fn main_line(peer: &str, forwarded: &str) -> String {
    line(peer, "2024-03-01 09:00:00", "/", 200, 1).replace('\n', &format!(" \"{forwarded}\"\n"))
}

#[test]
fn ports_hosts_and_proxies_are_no_visitors() {
    for name in ["ip-port.log", "xff-list-nospace.log", "vhost-ip.log", "xff-trailing.log"] {
        let site = site("UTC");
        site.write(name, sample(name));
        site.ingest(&[name]);
        assert_eq!(stored(&site, "ip"), ["203.0.113.1", "203.0.113.2", "203.0.113.3"].repeat(2), "{name}");
    }
}

#[test]
fn the_client_is_the_last_address_that_is_not_trusted() {
    let cases = [
        ("10.0.0.9", "-", "10.0.0.9"),
        ("10.0.0.9", "203.0.113.1", "203.0.113.1"),
        ("10.0.0.9", "192.0.2.66, 203.0.113.1,172.16.0.1", "203.0.113.1"),
        ("203.0.113.1", "192.0.2.66", "203.0.113.1"),
        ("100.64.0.1", "203.0.113.1:50000", "203.0.113.1"),
        ("unix:", "[2001:DB8::0:1]:443", "2001:db8::1"),
        ("::ffff:10.0.0.9", "192.168.0.7, 10.0.0.8", "192.168.0.7"),
        ("10.0.0.9", "192.0.2.66, unknown", "10.0.0.9"),
        ("10.0.0.9", "session=1", "10.0.0.9"),
        ("192.168.0.7", "10.0.0.3:8080", "192.168.0.7"),
        ("[2001:db8::1]:50000", "-", "2001:db8::1"),
        ("www.example.org:443 [2001:db8::1]:50000", "-", "2001:db8::1"),
        ("gate.example.org:50000", "-", "gate.example.org"),
    ];
    let site = site("UTC");
    site.write("access.log", cases.iter().map(|(peer, forwarded, _)| main_line(peer, forwarded)).join(""));
    site.ingest(&["access.log"]);
    assert_eq!(stored(&site, "ip"), cases.map(|(.., client)| client));
}

#[test]
fn the_trusted_networks_come_from_a_flag_or_the_settings() {
    let client = |settings: &str, flags: &[&str]| {
        let sandbox = Sandbox::new();
        sandbox.write("access.log", main_line("10.0.0.9", "203.0.113.1, 198.51.100.7"));
        sandbox.write("tallycube.toml", format!("[ingest]\n{settings}"));
        sandbox.ok(&[&["ingest", "weblog", "access.log"], flags].concat());
        sandbox.sql("SELECT ip FROM weblog_dwd").concat().concat()
    };
    assert_eq!(client("", &[]), "198.51.100.7");
    assert_eq!(client("", &["--trusted-proxies", "private,198.51.100.0/24"]), "203.0.113.1");
    let settings = "trusted_proxies = ['10.0.0.9', '198.51.100.0/24']\nlog_format = 'main'";
    assert_eq!(client(settings, &[]), "203.0.113.1");
    assert_eq!(client(settings, &["--trusted-proxies", "none"]), "10.0.0.9");
    assert_eq!(client(settings, &["--log-format", "combined"]), "10.0.0.9");
    let message = Sandbox::new().fails(&["ingest", "weblog", "--trusted-proxies", "10.0.0.0/33"]);
    assert_contains(&message, &["`10.0.0.0/33` is not a network"]);
}

#[test]
fn an_address_before_a_proxys_is_a_host_only_if_the_format_says_so() {
    let mut site = site("UTC");
    site.write("access.log", line("192.0.2.80 10.0.0.9", "2024-03-01 09:00:00", "/", 200, 1));
    site.refuses(&["access.log"], &["--log-format", "vhost_combined"]);
    site.request.options.log_format = Some("vhost_combined".parse().unwrap());
    site.ingest(&["access.log"]);
    assert_eq!(stored(&site, "host, ip"), ["192.0.2.80|10.0.0.9"]);
}

#[test]
fn a_last_line_waits_for_its_forwarded_address() {
    let site = site("UTC");
    let text = main_line("10.0.0.9", "203.0.113.1") + &main_line("10.0.0.9", "203.0.113.22");
    for (missing, rows) in [(" \"203.0.113.22\"\n", 1), ("2\"\n", 1), ("\n", 2), ("", 2)] {
        site.write("access.log", text.strip_suffix(missing).unwrap());
        site.ingest(&["access.log"]);
        assert_eq!(stored(&site, "ip"), ["203.0.113.1", "203.0.113.22"][..rows]);
    }
}

/// A line of the combined format, and what a server's own format adds.
fn longer_line(peer: &str, more: &str) -> String {
    line(peer, "2024-03-01 09:00:00", "/", 200, 1).replace('\n', &format!(" {more}\n"))
}

#[test]
fn a_forwarded_address_is_found_among_other_fields() {
    let cases = [
        ("10.0.0.9", "203.0.113.1", "203.0.113.1"),
        ("10.0.0.9", r#"0.012 "203.0.113.1""#, "203.0.113.1"),
        ("10.0.0.9", "192.0.2.66, 203.0.113.1, 10.0.0.8 0.012", "203.0.113.1"),
        ("10.0.0.9", r#""-" rt=0.012 ua="10.0.0.3:8080" xff="2001:db8::1""#, "2001:db8::1"),
        ("10.0.0.9", r#""example.org" 203.0.113.1 "203.0.113.1" 10.0.0.2"#, "203.0.113.1"),
        ("unix:", r#"0.012 "192.168.0.7, 10.0.0.8""#, "192.168.0.7"),
        ("10.0.0.9", r#"0.012 "-" 10.0.0.3:8080, 10.0.0.4:8080 "Chrome/120.0.0.0" 10.0.0.9"#, "10.0.0.9"),
        ("203.0.113.1", "0.012 192.0.2.66", "203.0.113.1"),
    ];
    let site = site("UTC");
    site.write("access.log", cases.iter().map(|(peer, more, _)| longer_line(peer, more)).join(""));
    site.ingest(&["access.log"]);
    assert_eq!(stored(&site, "ip"), cases.map(|(.., client)| client));
}

#[test]
fn an_address_that_may_not_be_the_clients_needs_the_format() {
    for more in ["0.012 192.168.0.7", "198.51.100.1 203.0.113.1", "0.012 198.51.100.1:443"] {
        let site = site("UTC");
        site.write("access.log", longer_line("10.0.0.9", more));
        site.refuses(&["access.log"], &["--log-format"]);
    }
}

#[test]
fn a_last_line_waits_for_a_forwarded_address_after_other_fields() {
    let site = site("UTC");
    let text = longer_line("10.0.0.9", "0.012 203.0.113.1") + &longer_line("10.0.0.9", "0.012 203.0.113.22");
    for (missing, rows) in [(" 0.012 203.0.113.22\n", 1), (" 203.0.113.22\n", 1), ("2\n", 1), ("", 2)] {
        site.write("access.log", text.strip_suffix(missing).unwrap());
        site.ingest(&["access.log"]);
        assert_eq!(stored(&site, "ip"), ["203.0.113.1", "203.0.113.22"][..rows]);
    }
}

#[test]
fn a_cdn_is_not_taken_for_the_only_visitor() {
    for (peer, hop) in [("198.51.100.7", ""), ("10.0.0.9", ", 198.51.100.7")] {
        let mut site = site("UTC");
        site.write("access.log", (1..=3).map(|client| main_line(peer, &format!("203.0.113.{client}{hop}"))).join(""));
        site.refuses(&["access.log"], &["such as 198.51.100.7", "--trusted-proxies"]);
        for (proxies, visitors) in [("private", 1), ("private,198.51.100.0/24", 3)] {
            site.request.options.trusted_proxies = proxies.parse().unwrap();
            site.ingest(&["access.log"]);
            assert_eq!(stored(&site, "ip").iter().unique().count(), visitors);
        }
    }
}

#[test]
fn clients_in_a_place_that_no_format_has_need_the_format() {
    let shapes =
        [(" - - ", " - CLIENT "), (" - - ", " (CLIENT) - - "), ("\n", "\"CLIENT\"\n"), ("\n", " XFF:CLIENT\n")];
    for (place, with_client) in shapes {
        let site = site("UTC");
        let request = |client| {
            let plain = line("10.0.0.9", "2024-03-01 09:00:00", "/", 200, 1);
            plain.replacen(place, &with_client.replace("CLIENT", &format!("203.0.113.{client}")), 1)
        };
        site.write("access.log", (1..=3).map(request).join(""));
        site.refuses(&["access.log"], &["10.0.0.9", "203.0.113.1", "--log-format"]);
    }

    // An intranet's own clients may ask about any address.
    let site = site("UTC");
    let request = |number| line("10.0.0.9", "2024-03-01 09:00:00", &format!("/whois?ip=203.0.113.{number}"), 200, 1);
    site.write("access.log", (1..=3).map(request).join(""));
    assert_eq!(site.ingest(&["access.log"]).sources[0].stored, 3);
}
