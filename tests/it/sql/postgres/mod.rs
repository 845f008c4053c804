//! Generated statements get the same answers from the port as from a real PostgreSQL, or the port refuses them.

mod generator;
mod server;
mod vocabulary;

use std::collections::BTreeSet;

use itertools::Itertools;
use rand::prelude::*;
use tallycube::sql::{Kind, Parameter, SIGNATURES, Signature, Source};

use self::generator::{Generator, Leeway};
use self::server::{Pair, ROWS, ZONE};
use self::vocabulary::{FORMS, extension, extension_arguments};
use super::client::Reply;
use crate::support::fuzz_rounds;

const OTHER_ZONES: [&str; 3] = ["UTC", "Asia/Kolkata", "Europe/Berlin"];
/// The port takes a while for each statement, so it gets many expressions in one.
const BATCH: usize = 25;
/// Aggregates of which the cube has a measure.
const MEASURES: [&str; 6] = [
    "count(*)",
    "count(DISTINCT word) * 1.0 / nullif(count(*), 0)",
    "sum(price)",
    "sum(amount) / 2",
    "sum(CASE WHEN amount > 2 THEN price ELSE 0 END)",
    "round(sum(price) FILTER (WHERE amount > 2) / count(*), 2)",
];

/// An expression, and the number of the function or form that it is there to try.
struct Case {
    sql: String,
    leeway: Leeway,
    subject: usize,
}

struct Trial {
    pair: Pair,
    generator: Generator,
    /// With PostgreSQL's answers.
    waiting: Vec<(Case, Reply)>,
    /// The subjects for which the two gave an equal value that is not NULL.
    confirmed: BTreeSet<usize>,
    answered: usize,
    failed_in_both: usize,
    refusals: Vec<String>,
    faults: Vec<String>,
}

fn over_rows(expressions: &str) -> String {
    format!("SELECT {expressions} FROM things ORDER BY things.id")
}

fn is_same(found: &Reply, expected: &Reply, leeway: Leeway) -> bool {
    let cells = |reply: &Reply| reply.texts().concat();
    let is_close = |((found, expected), (_, oid)): ((String, String), &(String, u32))| match (
        found.parse::<f64>(),
        expected.parse::<f64>(),
        oid,
    ) {
        _ if found == expected => true,
        (Ok(a), Ok(b), 700 | 701) if leeway == Leeway::Rounding => (a - b).abs() <= 1e-6 * b.abs().max(1.0),
        (Ok(a), Ok(b), 700 | 701) => leeway != Leeway::None && a == b,
        (Ok(_), Ok(_), 1700) => {
            let trimmed = |text: &str| {
                format!("{text}{}", if text.contains('.') { "" } else { "." }).trim_end_matches('0').to_owned()
            };
            leeway != Leeway::None && trimmed(&found) == trimmed(&expected)
        }
        _ => false,
    };
    let nulls = |reply: &Reply| reply.rows.iter().flatten().map(Option::is_none).collect_vec();
    found.columns == expected.columns
        && nulls(found) == nulls(expected)
        && cells(found).into_iter().zip(cells(expected)).zip(expected.columns.iter().cycle()).all(is_close)
}

impl Trial {
    fn judge(&mut self, case: &Case, found: &Reply, expected: &Reply) -> bool {
        let is_equal = is_same(found, expected, case.leeway);
        if !is_equal {
            let rows = found
                .texts()
                .into_iter()
                .zip_longest(expected.texts())
                .find(|it| it.clone().left() != it.clone().right());
            self.faults.push(format!("{}\n    {:?} against {:?}: {rows:?}", case.sql, found.columns, expected.columns));
        } else if expected.rows.iter().any(|row| row.last().is_some_and(Option::is_some)) {
            self.confirmed.insert(case.subject);
        }
        is_equal
    }

    fn statement(&mut self, case: Case) {
        let (found, expected) = (self.pair.port.query(&case.sql), self.pair.postgres.query(&case.sql));
        self.answered += usize::from(expected.is_ok());
        match (found, expected) {
            (Ok(found), Ok(expected)) => drop(self.judge(&case, &found, &expected)),
            (Err(failure), _) if ["XX000", "closed"].contains(&&*failure.code) => {
                self.faults.push(format!("{}\n    {failure:?}", case.sql))
            }
            (Err(failure), Ok(_)) => self.refusals.push(format!("{}\n    {}", case.sql, failure.message)),
            (Ok(_), Err(failure)) => self.faults.push(format!("{}\n    a value against {failure:?}", case.sql)),
            (Err(_), Err(_)) => self.failed_in_both += 1,
        }
    }

    fn expression(&mut self, case: Case) {
        match self.pair.postgres.query(&over_rows(&case.sql)) {
            Ok(expected) => self.waiting.push((case, expected)),
            Err(_) => {
                // One row may be all that fails.
                let one = format!(
                    "SELECT {} FROM things WHERE id = {}",
                    case.sql,
                    self.generator.random.random_range(0..ROWS)
                );
                let sql = if self.generator.random.random() { one } else { over_rows(&case.sql) };
                self.statement(Case { sql, ..case });
            }
        }
        if self.waiting.len() >= BATCH {
            self.flush();
        }
    }

    fn flush(&mut self) {
        let waiting = std::mem::take(&mut self.waiting);
        self.batch(&waiting);
    }

    fn batch(&mut self, cases: &[(Case, Reply)]) {
        match (cases, self.pair.port.query(&over_rows(&cases.iter().map(|it| &it.0.sql).join(", ")))) {
            ([], _) => {}
            ([(case, _)], Err(_)) => self.statement(Case { sql: over_rows(&case.sql), ..*case }),
            (_, Err(_)) => cases.chunks(cases.len().div_ceil(3)).for_each(|part| self.batch(part)),
            (_, Ok(all)) => {
                for (place, (case, expected)) in cases.iter().enumerate() {
                    let rows = all.rows.iter().map(|row| vec![row[place].clone()]).collect();
                    let found = Reply { columns: vec![all.columns[place].clone()], rows, ..Reply::default() };
                    self.answered += 1;
                    if self.judge(case, &found, expected) && case.leeway == Leeway::None {
                        self.generator.keep(&case.sql, found.columns[0].1);
                    }
                }
            }
        }
    }

    /// The forms are numbered after the signatures.
    fn try_subject(&mut self, subject: usize) {
        let generator = &mut self.generator;
        let Some(signature) = SIGNATURES.get(subject) else {
            let (sql, leeway) = generator.form(subject - SIGNATURES.len());
            return self.expression(Case { sql, leeway, subject });
        };
        if signature.kind == Kind::Ordered || signature.kind == Kind::Aggregate && generator.random.random_bool(0.3) {
            let (call, leeway) = generator.aggregate(signature);
            let leeway = if leeway == Leeway::None { Leeway::Ties } else { leeway };
            let sql = generator.grouped(&call);
            return self.statement(Case { sql, leeway, subject });
        }
        let (call, leeway) = generator.call(signature);
        let sql = match signature.kind {
            Kind::Set if generator.random.random() => format!("SELECT id, {call} FROM things WHERE id = 3"),
            Kind::Set => {
                format!("SELECT id, found::text COLLATE \"C\" FROM things, {call} AS rows (found) ORDER BY 1, 2")
            }
            Kind::Plain => call,
            _ => format!("{call} {}", generator.window()),
        };
        let case = Case { sql, leeway, subject };
        if signature.kind == Kind::Set { self.statement(case) } else { self.expression(case) }
    }

    fn move_to(&mut self, zone: &str, seed: u64) {
        self.flush();
        self.generator = Generator::new(seed, zone == ZONE);
        for client in [&mut self.pair.port, &mut self.pair.postgres] {
            client.rows(&format!("SET TIME ZONE '{zone}'"));
        }
    }
}

fn of_source(source: Source) -> impl Iterator<Item = &'static Signature> {
    SIGNATURES.iter().filter(move |signature| signature.source == source && !signature.is_hidden())
}

#[test]
#[ignore = "needs PostgreSQL"]
fn every_function_means_what_it_does_in_postgresql() {
    let (pair, generator) = (Pair::start(&mut StdRng::seed_from_u64(17)), Generator::new(0, true));
    let (waiting, confirmed, refusals, faults) = Default::default();
    let mut trial = Trial { pair, generator, waiting, confirmed, answered: 0, failed_in_both: 0, refusals, faults };
    let forms = SIGNATURES.len()..SIGNATURES.len() + FORMS.len();
    let subjects = of_source(Source::Postgres).map(|it| it.number).chain(forms.clone()).collect_vec();
    for _ in 0..30 {
        let open = subjects.iter().filter(|it| !trial.confirmed.contains(it)).collect_vec();
        open.into_iter().for_each(|subject| trial.try_subject(*subject));
        trial.flush();
    }
    for round in 1..=fuzz_rounds() {
        trial.move_to(if round % 2 == 0 { ZONE } else { OTHER_ZONES[round / 2 % 3] }, round as u64);
        for _ in 0..250 {
            let random = &mut trial.generator.random;
            let subject = if random.random_bool(0.3) {
                random.random_range(forms.clone())
            } else {
                *subjects.choose(random).unwrap()
            };
            trial.try_subject(subject);
        }
        for _ in 0..6 {
            let measures = MEASURES.sample(&mut trial.generator.random, 2).join(", ");
            let sql = trial.generator.grouped(&measures);
            trial.statement(Case { sql, leeway: Leeway::Ties, subject: usize::MAX });
        }
    }
    trial.flush();

    let Trial { answered, failed_in_both, refusals, faults, confirmed, pair, .. } = &trial;
    println!("Refused:\n{}", refusals.join("\n"));
    println!(
        "PostgreSQL answered {answered}, of which the port refused {}. Both refused {failed_in_both}.",
        refusals.len()
    );
    assert!(faults.is_empty(), "{} differ:\n{}", faults.len(), faults.join("\n"));
    let name = |subject: &usize| SIGNATURES.get(*subject).map_or_else(|| FORMS[subject - forms.start], |it| it.name);
    let untried = subjects.iter().filter(|it| !confirmed.contains(it)).map(name).collect_vec();
    assert!(untried.is_empty(), "these never gave a value. Add their arguments to vocabulary.rs: {untried:?}");
    assert!(refusals.len() * 20 < *answered);
    assert!(!pair.served.server.log().contains("panic"), "{}", pair.served.server.log());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn extensions_and_the_catalogues_functions_match_postgresqls_nearest() {
    let (mut pair, mut generator) = (Pair::start(&mut StdRng::seed_from_u64(18)), Generator::new(0, true));
    for signature in of_source(Source::Extension) {
        let (name, kinds) = (signature.name, generator.kinds(signature));
        let (arguments, mut equal) = (extension_arguments(name, &kinds), extension(name, &kinds));
        for (argument, place) in arguments.iter().zip(1..) {
            equal = equal.replace(&format!("${place}"), argument);
        }
        let key = if signature.kind == Kind::Plain { "id" } else { "city" };
        let statement = |value: &str| {
            format!(
                "SELECT {value} AS v FROM things GROUP BY {} ORDER BY {key}",
                if key == "id" { "id, 1" } else { key }
            )
        };
        let found = pair.port.query(&statement(&format!("{name}({})", arguments.join(", ")))).unwrap();
        let expected = pair.postgres.query(&statement(&equal)).unwrap();
        assert!(is_same(&found, &expected, Leeway::Rounding), "{name}: {found:?} against {expected:?}");
    }
    // These answer about their own server, so only their types can be equal.
    for signature in of_source(Source::Catalog) {
        let kinds = generator.kinds(signature).into_iter().zip(&signature.parameters);
        let kinds = kinds.map(|(kind, parameter)| if *parameter == Parameter::Any { "text".to_owned() } else { kind });
        let call = format!("{}({})", signature.name, kinds.map(|kind| format!("NULL::{kind}")).join(", "));
        pair.port.rows(&format!("SELECT {call} IS NULL"));
        let declared = format!(
            "SELECT typname FROM pg_proc, pg_type t WHERE t.oid = prorettype AND proname = '{}'",
            signature.name
        );
        let declared = pair.postgres.rows(&declared).concat();
        let own = if let Parameter::Exact(kind) = &signature.result {
            kind.sent_as().name().to_owned()
        } else {
            "record".to_owned()
        };
        assert!(declared.contains(&own), "{call} gives {own}, and {declared:?} in PostgreSQL");
    }
}
