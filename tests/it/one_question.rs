//! `query` and a report's export load only the columns that they read, and must answer as a server with all of them does.

use itertools::Itertools;
use tallycube::generate::SUBJECTS;
use tallycube::query::{Format, Limits, Parameters, Plan, Preparation, Route, Snapshot};

use crate::support::Sandbox;

#[test]
fn every_report_answers_alone_as_it_does_in_a_server() {
    for subject in SUBJECTS {
        let sandbox = Sandbox::new();
        sandbox.ok(&["generate", subject, "files", "--rows", "2000", "--from", "2020-06-01", "--to", "2020-06-20"]);
        sandbox.ok(&["ingest", subject, "files", "--timezone", "Asia/Shanghai"]);
        let served = Snapshot::open(&sandbox.db(), Preparation::ForServing).unwrap();
        let definition = served.subject(subject).unwrap();
        for (turn, (report, declared)) in definition.reports.iter().enumerate() {
            let cube = &definition.cubes[&declared.cube];
            let is_valid = |name: &&String| *name != "is_new" || declared.analysis.is_none();
            let dimension = cube.dimensions.keys().filter(is_valid).cycle().nth(turn).unwrap();
            let mut questions =
                vec![String::new(), format!("{dimension}.contains=e"), format!("{dimension}.contains=1")];
            if declared.analysis.is_none() {
                questions.push(format!(
                    "by={dimension}&last=7d&compare=previous&measures={}",
                    cube.measures.keys().join(",")
                ));
            }
            for question in questions {
                let route = Route::Report { subject, report };
                let parameters = || Parameters::from_pairs(url::form_urlencoded::parse(question.as_bytes())).unwrap();
                let rows = |plan: Plan, snapshot| plan.run(snapshot, Limits::NONE).unwrap().render(Format::Csv);
                let expected = rows(Plan::resolve(&served, route, parameters()).unwrap(), &served);
                let (plan, alone) = Plan::alone(&sandbox.db(), route, parameters()).unwrap();
                assert!(rows(plan, &alone) == expected, "{subject}/{report}?{question}");
            }
        }
    }
}
