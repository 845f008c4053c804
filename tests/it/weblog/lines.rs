use itertools::Itertools;

use super::{line, site, stored};
use crate::support::assert_contains;

const AT_NINE: &str = "[01/Mar/2024:09:00:00 +0000]";

/// Ingests the lines, with `@` for a time, and compares `columns` of each stored row with what stands beside its line.
#[track_caller]
fn check(columns: &str, cases: &[(&str, &str)]) {
    let site = site("UTC");
    site.write("access.log", cases.iter().map(|(line, _)| line.replacen('@', AT_NINE, 1) + "\n").join(""));
    site.ingest(&["access.log"]);
    assert_eq!(stored(&site, columns), cases.iter().map(|(_, row)| *row).collect_vec());
}

#[test]
fn odd_requests_are_rows() {
    check(
        "method, path, status, bytes, referrer_host, user_agent",
        &[
            (r#"::1 - - @ "GET /a?b=c#d HTTP/2.0" 200 5 "https://Ex.org:81/x" "ua""#, "GET|/a|200|5|ex.org|ua"),
            (r#"::1 - - @ "GET /common HTTP/1.0" 304 -"#, "GET|/common|304|||"),
            (r#"::1 - - @ "-" 408 - "-" "-""#, "||408|||"),
            (r#"::1 - - @ "" 400 0 "" """#, "||400|0||"),
            (r#"::1 - - @ "\x16\x03\x01 \xFC\x22" 400 157 "-" "-""#, "||400|157||"),
            (r#"::1 - - @ "GET /old" 200 1"#, "GET|/old|200|1||"),
            (r#"::1 - - @ "GET /a b HTTP/1.1" 400 1"#, "GET|/a b|400|1||"),
            (r#"::1 - - @ "OPTIONS * HTTP/1.0" 200 1"#, "OPTIONS|*|200|1||"),
            (r#"::1 - - @ "GET http://ex.org/p?q HTTP/1.1" 200 1 "ex.org/a" "-""#, "GET|/p|200|1|ex.org|"),
            (r#"::1 - - @ "GET /\"a\" HTTP/1.1" 200 1 "-" "b \" 200 \\""#, r#"GET|/"a"|200|1||b " 200 \"#),
            (r#"::1 - - @ "GET /\x22a\x22 HTTP/1.1" 200 1 "-" "\x22b\x22""#, r#"GET|/"a"|200|1||"b""#),
            (r#"::1 - - @ "GET /"a" HTTP/1.1" 200 1 "-" ""b"c""#, r#"GET|/"a"|200|1||"b"c"#),
            (r#"::1 - - @ "GET /%E4%B8%AD HTTP/1.1" 200 1"#, "GET|/中|200|1||"),
            (r#"::1 - - @ "GET /\xe4\xb8\xad HTTP/1.1" 200 1"#, "GET|/中|200|1||"),
            (r#"::1 - - @ "GET /%D6%D0 HTTP/1.1" 200 1 "-" "\x1b[2J""#, r"GET|/%D6%D0|200|1||\x1b[2J"),
            (r#"::1 - - @ "GET /x HTTP/1.1" 200 1 "-" "ua" 0.004 [app] "10.0.0.1, 10.0.0.2""#, "GET|/x|200|1||ua"),
            ("::1 - - @ \"GET /crlf HTTP/1.1\" 200 1 \"-\" \"ua\"\r", "GET|/crlf|200|1||ua"),
            (r#"::1 - - @ "GET /cut HTTP/1.1" 200 1 "http://ex.org/" "Mozil"#, "GET|/cut|200|1|ex.org|Mozil"),
            (r#"::1 - - @ "GET /cut HTTP/1.1" 200 1 "http://ex.o"#, "GET|/cut|200|1||"),
        ],
    );
}

#[test]
fn clients_and_times_in_their_spellings() {
    check(
        "ip, strftime(time, '%d %H:%M')",
        &[
            (r#"2001:DB8:0:0::1 - - @ "-" 400 0"#, "2001:db8::1|01 09:00"),
            (r#"::ffff:192.0.2.1 - - @ "-" 400 0"#, "192.0.2.1|01 09:00"),
            (r#"gate.example.org - ann lee @ "-" 400 0"#, "gate.example.org|01 09:00"),
            (r#"www.example.org:443 192.0.2.2 - - @ "-" 400 0"#, "192.0.2.2|01 09:00"),
            (r#"192.0.2.3, 10.0.0.1 - - @ "-" 400 0"#, "192.0.2.3|01 09:00"),
            (r#"Mar  1 09:00:00 web1 nginx[7]: 192.0.2.4 - - @ "-" 400 0"#, "192.0.2.4|01 09:00"),
            (r#"- - - @ "-" 400 0"#, "|01 09:00"),
            ("\0\0\0::1 - - @ \"-\" 400 0", "::1|01 09:00"),
            (r#"::1 - - [01/Mar/2024:05:00:00 +0800] "-" 400 0"#, "::1|29 21:00"),
            (r#"::1 - - [01/Mar/2024:22:00:00 -0330] "-" 400 0"#, "::1|02 01:30"),
            (r#"::1 - - [2024-03-01T10:00:00+01:00] "-" 400 0"#, "::1|01 09:00"),
        ],
    );
}

#[test]
fn agents_name_a_browser_a_system_and_a_device() {
    let webkit = "AppleWebKit/537.36 (KHTML, like Gecko)";
    let cases = [
        (
            format!("(Windows NT 10.0; Win64; x64) {webkit} Chrome/126.0 Safari/537.36 Edg/126.0"),
            "Edge|Windows 10|desktop",
        ),
        (format!("(Linux; Android 10; CUBOT X30) {webkit} Chrome/126.0 Mobile Safari/537.36"), "Chrome|Android|mobile"),
        (format!("(Linux; Android 13; SM-X700) {webkit} Chrome/126.0 Safari/537.36"), "Chrome|Android|tablet"),
        (format!("(iPhone; CPU iPhone OS 17_5 like Mac OS X) {webkit} Version/17.5 Safari/604.1"), "Safari|iOS|mobile"),
        (format!("(X11; Linux x86_64) {webkit} HeadlessChrome/126.0 Safari/537.36"), "HeadlessChrome|Linux|bot"),
        (format!("{webkit}; compatible; GPTBot/1.2; +https://openai.com/gptbot"), "GPTBot||bot"),
        ("(compatible; Googlebot/2.1; +http://www.google.com/bot.html)".to_owned(), "Googlebot||bot"),
        (
            format!("(Phone; OpenHarmony 5.0) {webkit} Chrome/114.0.0.0 Safari/537.36 ArkWeb/4.1.6.1 Mobile"),
            "Chrome|HarmonyOS|mobile",
        ),
        (
            format!("(Tablet; OpenHarmony 5.0) {webkit} Chrome/114.0.0.0 Safari/537.36 ArkWeb/4.1.6.1"),
            "Chrome|HarmonyOS|tablet",
        ),
        (
            format!(
                "(Linux; Android 12; HarmonyOS; NOH-AN00) {webkit} Chrome/99.0 HuaweiBrowser/15.0 Mobile Safari/537.36"
            ),
            "Huawei Browser|HarmonyOS|mobile",
        ),
        (
            format!("(iPhone; CPU iPhone OS 17_5 like Mac OS X) {webkit} Mobile/15E148 MicroMessenger/8.0.49"),
            "WeChat|iOS|mobile",
        ),
        (
            format!("(Linux; Android 13) {webkit} Chrome/116.0 Mobile Safari/537.36 MicroMessenger/8.0.49"),
            "WeChat|Android|mobile",
        ),
        (
            format!("(Linux; Android 13) {webkit} Chrome/116.0 Mobile Safari/537.36 aweme_290000"),
            "Douyin|Android|mobile",
        ),
        (format!("(Windows NT 10.0) {webkit} Chrome/120.0 Safari/537.36 QIHU 360SE"), "360 Browser|Windows 10|desktop"),
        (
            format!("(Windows NT 10.0) {webkit} Chrome/120.0 Safari/537.36 SE 2.X MetaSr 1.0"),
            "Sogou Browser|Windows 10|desktop",
        ),
        (format!("(Windows NT 10.0) {webkit} Chrome/120.0 Safari/537.36; 360Spider"), "360Spider|Windows 10|bot"),
        ("(compatible; Baiduspider/2.0; +http://www.baidu.com/search/spider.html)".to_owned(), "Baiduspider||bot"),
        (
            "(compatible; Baiduspider-render/2.0; +http://www.baidu.com/search/spider.html)".to_owned(),
            "Baiduspider||bot",
        ),
        ("(unheard of)".to_owned(), "||other"),
    ];
    let lines = cases.map(|(agent, row)| (format!(r#"::1 - - @ "-" 400 0 "-" "Mozilla/5.0 {agent}""#), row));
    let mut cases = lines.iter().map(|(line, row)| (line.as_str(), *row)).collect_vec();
    cases.push((r#"::1 - - @ "-" 400 0 "-" "curl/8.5.0""#, "HTTP Library||bot"));
    cases.push((r#"::1 - - @ "-" 400 0 "-" "Go-http-client/1.1""#, "HTTP Library||bot"));
    cases.push((r#"::1 - - @ "-" 400 0 "-" "kube-probe/1.29""#, "kube-probe||bot"));
    cases.push((r#"::1 - - @ "-" 400 0 "-" "ELB-HealthChecker/2.0""#, "ELB-HealthChecker||bot"));
    check("browser, os, device", &cases);
}

#[test]
fn what_is_no_request_is_listed() {
    let mut site = site("UTC");
    let good = line("::1", "2024-03-01 09:00:00", "/", 200, 1);
    let (cut, joined, bad_day) = (&good[..50], format!("{}{good}", &good[..80]), good.replace("01/Mar", "30/Feb"));
    let text = format!("{good}\n  \n{cut}\n{joined}{}{good}{bad_day}{good}", &good[..14]);
    site.write("logs/access.log", [text.as_bytes(), &good.as_bytes()[..90], b"\xff\xfe\"\n"].concat());
    site.write("logs/error.log.1", "2024/03/01 09:00:00 [error] 7#7: open() failed\n");
    site.refuses(&["logs"], &["4 of the 7 rows", "line 4: the line is not one request in the log's format"]);

    site.request.options.max_bad_percent = 60.0;
    assert_contains(&site.ingest(&["logs"]).to_string(), &["Skipped", "error.log.1", "4 rows rejected"]);
    assert_eq!(site.rows("SELECT line FROM _tallycube.rejects"), ["4", "5", "6", "7"]);
    assert_eq!(site.rows("SELECT _line FROM ods_weblog.access_log"), ["1", "8", "9"]);
}

#[test]
fn a_damaged_size_costs_only_its_line() {
    let mut site = site("UTC");
    site.write("access.log", format!("::1 - - {AT_NINE} \"-\" 400 ,5\n::1 - - {AT_NINE} \"-\" 400 5\n"));
    site.request.options.max_bad_percent = 50.0;
    site.ingest(&["access.log"]);
    assert_eq!(site.rows("SELECT line FROM _tallycube.rejects"), ["1"]);
    assert_eq!(site.rows("SELECT bytes FROM ods_weblog.access_log"), ["5"]);
}

#[test]
fn a_log_saved_another_way_is_the_same_log() {
    let (site, text) = (site("UTC"), line("::1", "2024-03-01 09:00:00", "/", 200, 1).repeat(3));
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect_vec();
    for bytes in [text.replace('\n', "\r").into(), text.replace('\n', "\r\n").into(), utf16, text.trim_end().into()] {
        site.write("access.log", bytes);
        let source = site.ingest(&["access.log"]).sources.remove(0);
        assert_eq!((source.read + source.repeated, source.stored), (3, 3));
    }
    site.write("access.log.2.bz2", b"BZh91AY&SY\x19\x93");
    site.refuses(&["access.log.2.bz2"], &["bzip2", "Unpack it"]);
}
