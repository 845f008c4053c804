//! Our own parsers, on damaged forms of good input.

use itertools::Itertools;
use rand::prelude::*;
use tallycube::calendar::Period;
use tallycube::model::AnalysisKind;
use tallycube::query::{Code, Format, Limits, Parameters, Plan, Preparation, Route, Snapshot};

use crate::support::{Sandbox, fuzz_rounds};

const PIECES: [&str; 34] = [
    "0",
    "1",
    "9",
    "-",
    "00",
    "99",
    "53",
    "9999",
    "0000",
    "2147483647",
    "4294967295",
    "99999999999999999999",
    "T",
    "Q",
    "W",
    "h",
    "d",
    "+",
    ",",
    ".",
    "&",
    "=",
    "\"",
    "\\",
    "[",
    "]",
    "{",
    ":",
    "/",
    "%",
    " ",
    "广",
    "\u{0}",
    "\\x",
];

/// `count` mutations for each seed.
fn mutations(good: &'static [&str], count: usize) -> impl Iterator<Item = String> {
    (0..fuzz_rounds()).flat_map(move |seed| {
        let mut random = StdRng::seed_from_u64(seed as u64);
        (0..count).map(move |_| {
            let mut text = good.choose(&mut random).unwrap().chars().collect_vec();
            for _ in 0..random.random_range(1..3) {
                let start = random.random_range(0..=text.len());
                let end = text.len().min(start + random.random_range(0..4));
                let put = match random.random_range(0..4) {
                    0 => "",
                    1 => good.choose(&mut random).unwrap(),
                    _ => PIECES.choose(&mut random).unwrap(),
                };
                text.splice(start..end, put.chars());
            }
            text.into_iter().collect()
        })
    })
}

#[test]
fn a_period_that_parses_is_written_as_itself() {
    let good = &["2019", "2019-Q3", "2019-07", "2020-W53", "2020-02-29", "2019-07-01T09", "9999-W52", "0001-01-01T00"];
    let mut parsed = 0;
    for period in mutations(good, 50_000).filter_map(|text| text.parse::<Period>().ok()) {
        assert_eq!(period.to_string().parse::<Period>().unwrap().span(), period.span());
        assert!(!period.span().is_empty());
        parsed += 1;
    }
    assert!(parsed > 1000, "only {parsed} parsed");
}

#[test]
fn any_parameters_get_an_answer_or_a_refusal() {
    let sandbox = Sandbox::with_visits_small();
    let snapshot = Snapshot::open(&sandbox.db(), Preparation::ForServing).unwrap();
    let good = &[
        "&period=2019-07&compare=previous&grain=hour",
        "&from=2019-06-30T09&to=9999-W52&compare=year&grain=week",
        "&from=0001&to=2019-Q3&compare=previous&grain=quarter",
        "&last=7d&to=2019-07-02&compare=previous",
        "&by=city,is_new&measures=visitors,share,repeat_visitors&order=-city&limit=2&offset=1",
        "&province.not_in=广东&page.contains=/&hour_of_day=9&is_new=true",
        "&offsets=7&cohort=active&grain=month",
        "&gap=1&last=3w",
        "&depth=3&dimension=page&limit=1",
        "&steps=city=深圳&steps=page.starts_with=h&window=1h",
        r#"{"cube":"visits","limit":1,"by":["city"],"filters":[{"dimension":"city","op":"in","values":["1"]}]}"#,
    ];
    let mut routes = AnalysisKind::ALL.map(Route::Analysis).to_vec();
    routes.push(Route::Query);
    let mut answers = 0;
    for (text, route) in mutations(good, 4_000).cartesian_product(routes) {
        let url = format!("cube=visits{text}");
        let parameters = match text.starts_with('{') {
            true => Parameters::from_json(text.as_bytes()),
            false => Parameters::from_pairs(url::form_urlencoded::parse(url.as_bytes())),
        };
        let run = || Plan::resolve(&snapshot, route, parameters?)?.run(&snapshot, Limits::NONE);
        match std::panic::catch_unwind(std::panic::AssertUnwindSafe(run)) {
            Ok(Ok(answer)) => {
                serde_json::from_slice::<serde_json::Value>(&answer.render(Format::Json)).unwrap();
                answers += 1;
            }
            Ok(Err(refusal)) => assert_ne!(refusal.code, Code::Internal, "{text}"),
            Err(_) => panic!("{route:?} panicked on {text}"),
        }
    }
    assert!(answers > 200, "only {answers} were answered");
}

#[test]
fn every_log_line_is_a_row_or_a_reject() {
    let good = &[
        r#"10.0.0.1 - - [01/Mar/2024:09:00:00 +0800] "GET /a/b?c=%E4%B8%AD HTTP/1.1" 200 5 "https://ex.org/x" "Mozilla/5.0""#,
        r#"::1 - me [29/Feb/2024:23:59:59 -0130] "\x16\x03\"" 400 -"#,
    ];
    let lines = mutations(good, 5_000).collect_vec();
    let sandbox = Sandbox::new();
    sandbox.write("access.log", format!("{}\n{}\n", good[0], lines.join("\n")));
    sandbox.ok(&["ingest", "weblog", "access.log", "--timezone", "UTC", "--max-bad-percent", "100"]);
    let counts = sandbox.sql(
        "SELECT count(*), (SELECT count(*) FROM _tallycube.rejects WHERE outcome = 'rejected') FROM ods_weblog.access_log",
    );
    let [stored, rejected] = [0, 1].map(|column| counts[0][column].parse::<usize>().unwrap());
    assert_eq!(stored + rejected, lines.len() + 1);
    assert!(stored > 1000 && rejected > 1000, "{stored} rows, {rejected} rejects");
}
