//! Generated statements get the same answers from the port as from a real PostgreSQL, or the port refuses them.

mod generator;
mod server;
mod trial;
mod vocabulary;

use itertools::Itertools;
use rand::prelude::*;
use tallycube::sql::{Kind, Parameter, SIGNATURES, Signature, Source};

use self::generator::{Generator, Leeway};
use self::server::{Pair, ZONE};
use self::trial::{Case, Trial, is_same};
use self::vocabulary::{FORMS, extension, extension_arguments};
use crate::support::fuzz_rounds;

const OTHER_ZONES: [&str; 3] = ["UTC", "Asia/Kolkata", "Europe/Berlin"];
/// Aggregates of which the cube has a measure.
const MEASURES: [&str; 6] = [
    "count(*)",
    "count(DISTINCT word) * 1.0 / nullif(count(*), 0)",
    "sum(price)",
    "sum(amount) / 2",
    "sum(CASE WHEN amount > 2 THEN price ELSE 0 END)",
    "round(sum(price) FILTER (WHERE amount > 2) / count(*), 2)",
];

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
    for _ in 0..100 {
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
    assert_eq!(*faults, 0, "so many differ");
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
    // These answer about their own server, so only their types can be equal. The port sends `void` as an empty text.
    for signature in of_source(Source::Catalog) {
        let kinds = generator.kinds(signature).into_iter().zip(&signature.parameters);
        let kinds = kinds.map(|(kind, parameter)| if *parameter == Parameter::Any { "text".to_owned() } else { kind });
        let call = format!("{}({})", signature.name, kinds.map(|kind| format!("NULL::{kind}")).join(", "));
        pair.port.rows(&format!("SELECT {call} IS NULL"));
        let declared = format!(
            "SELECT replace(typname, 'void', 'text') FROM pg_proc, pg_type t WHERE t.oid = prorettype AND proname = '{}'",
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

#[test]
#[ignore = "needs PostgreSQL"]
fn postgresql_answers_the_script_of_messages_and_cursors_as_the_port_must() {
    super::batches::follow_script(&mut Pair::start(&mut StdRng::seed_from_u64(19)).postgres);
}
