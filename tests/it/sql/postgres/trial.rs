//! Puts cases to both servers, and keeps the score.

use std::collections::BTreeSet;

use itertools::Itertools;
use rand::prelude::*;
use tallycube::sql::{Kind, SIGNATURES};

use super::generator::{Generator, Leeway};
use super::server::{Pair, ROWS, ZONE};
use crate::sql::client::Reply;

/// The port takes a while for each statement, so it gets many expressions in one.
const BATCH: usize = 25;

/// An expression, and the number of the function or form that it is there to try.
pub struct Case {
    pub sql: String,
    pub leeway: Leeway,
    pub subject: usize,
}

pub struct Trial {
    pub pair: Pair,
    pub generator: Generator,
    /// With PostgreSQL's answers.
    pub waiting: Vec<(Case, Reply)>,
    /// The subjects for which the two gave an equal value that is not NULL.
    pub confirmed: BTreeSet<usize>,
    pub answered: usize,
    pub failed_in_both: usize,
    pub refusals: Vec<String>,
    pub faults: usize,
}

fn over_rows(expressions: &str) -> String {
    format!("SELECT {expressions} FROM things ORDER BY things.id")
}

pub fn is_same(found: &Reply, expected: &Reply, leeway: Leeway) -> bool {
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
    /// Shown at once, since a long run takes minutes.
    fn fault(&mut self, fault: String) {
        println!("Differs: {fault}");
        self.faults += 1;
    }

    fn judge(&mut self, case: &Case, found: &Reply, expected: &Reply) -> bool {
        let is_equal = is_same(found, expected, case.leeway);
        if !is_equal {
            let rows = found
                .texts()
                .into_iter()
                .zip_longest(expected.texts())
                .find(|it| it.clone().left() != it.clone().right());
            self.fault(format!("{}\n    {:?} against {:?}: {rows:?}", case.sql, found.columns, expected.columns));
        } else if expected.rows.iter().any(|row| row.last().is_some_and(Option::is_some)) {
            self.confirmed.insert(case.subject);
        }
        is_equal
    }

    pub fn statement(&mut self, case: Case) {
        let (found, expected) = (self.pair.port.query(&case.sql), self.pair.postgres.query(&case.sql));
        self.answered += usize::from(expected.is_ok());
        match (found, expected) {
            (Ok(found), Ok(expected)) => drop(self.judge(&case, &found, &expected)),
            (Err(failure), _) if ["XX000", "closed"].contains(&&*failure.code) => {
                self.fault(format!("{}\n    {failure:?}", case.sql))
            }
            (Err(failure), Ok(_)) => self.refusals.push(format!("{}\n    {}", case.sql, failure.message)),
            (Ok(_), Err(failure)) => self.fault(format!("{}\n    a value against {failure:?}", case.sql)),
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

    pub fn flush(&mut self) {
        let waiting = std::mem::take(&mut self.waiting);
        self.batch(&waiting);
    }

    fn batch(&mut self, cases: &[(Case, Reply)]) {
        match (cases, self.pair.port.query(&over_rows(&cases.iter().map(|it| &it.0.sql).join(", ")))) {
            ([], _) => {}
            (_, Err(failure)) if failure.code == "closed" => {
                panic!("the port ended on {:?}", cases.iter().map(|it| &it.0.sql).format(", "))
            }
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
    pub fn try_subject(&mut self, subject: usize) {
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

    pub fn move_to(&mut self, zone: &str, seed: u64) {
        self.flush();
        self.generator = Generator::new(seed, zone == ZONE);
        for client in [&mut self.pair.port, &mut self.pair.postgres] {
            client.rows(&format!("SET TIME ZONE '{zone}'"));
        }
    }
}
