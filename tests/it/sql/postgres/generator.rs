//! Makes typed expressions. Their operands are columns, literals, and earlier expressions that both servers answered
//! for every row. So an error always comes from the outermost call, whatever the order of evaluation.

use std::collections::HashMap;

use itertools::Itertools;
use rand::prelude::*;
use tallycube::sql::{Kind, Parameter, Signature, SqlType};

use super::vocabulary::{COLUMNS, FORMS, TYPES, literals, special};

const NUMBERS: [&str; 7] = ["int2", "int4", "int8", "numeric", "numeric", "float4", "float8"];
const ITEMS: [&str; 4] = ["text", "int4", "numeric", "date"];
const LONGEST_OPERAND: usize = 160;

/// How far two right answers can differ.
#[derive(Clone, Copy, PartialEq)]
pub enum Leeway {
    None,
    /// Either of two equal values can be chosen, such as 1.0 and 1.00.
    Ties,
    /// Floats are added up in any order.
    Rounding,
}

pub struct Generator {
    pub random: StdRng,
    /// Whether the session's zone is the subject's, in which the cube's time is a `timestamp` like any other.
    is_at_home: bool,
    answered: HashMap<String, Vec<String>>,
}

/// As in `pg_type`, or with `[]`.
pub fn type_name(kind: &SqlType) -> String {
    kind.item().map_or(kind.sent_as().name().to_owned(), |item| type_name(item) + "[]")
}

impl Generator {
    pub fn new(seed: u64, is_at_home: bool) -> Generator {
        Generator { random: StdRng::seed_from_u64(seed), is_at_home, answered: HashMap::new() }
    }

    pub fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices.choose(&mut self.random).unwrap()
    }

    pub fn any_type(&mut self) -> &'static str {
        self.pick(&TYPES.split(' ').collect_vec())
    }

    pub fn keep(&mut self, expression: &str, oid: u32) {
        let kind = pgwire::api::Type::from_oid(oid).as_ref().and_then(SqlType::of_wire).unwrap();
        if expression.len() < LONGEST_OPERAND && !expression.contains(" OVER ") && !expression.contains("SELECT") {
            self.answered.entry(type_name(&kind)).or_default().push(format!("({expression})"));
        }
    }

    fn column(&mut self, kind: &str) -> Option<String> {
        let columns = COLUMNS.iter().filter(|(_, own)| own.split('(').next() == Some(kind));
        Some(match columns.choose(&mut self.random)?.0 {
            "sold" if !self.is_at_home => "(sold::text::timestamp)".to_owned(),
            name => name.to_owned(),
        })
    }

    /// Of exactly this type.
    pub fn value(&mut self, kind: &str) -> String {
        let earlier = self.answered.get(kind).and_then(|all| all.choose(&mut self.random)).cloned();
        let literal = self.pick(literals(kind));
        match (self.random.random_range(0..40), earlier, self.column(kind)) {
            (0, ..) => format!("(NULL::{kind})"),
            (1..14, Some(earlier), _) => earlier,
            (..28, _, Some(column)) => column,
            _ if kind == "int4" || kind == "numeric" && literal.contains('.') => format!("({literal})"),
            _ => format!("('{literal}'::{kind})"),
        }
    }

    /// Now and then of another type, or of none, which leaves the choice of a function to the server.
    fn argument(&mut self, kind: &str) -> String {
        let wanted = SqlType::named(kind).unwrap();
        let narrower = TYPES.split(' ').filter(|it| SqlType::named(it).unwrap().converts_to(&wanted));
        match (self.random.random_range(0..20), narrower.choose(&mut self.random)) {
            // A string with a zone means more to the port, as `zones.rs` tests.
            (0, _) => format!("'{}'", self.pick(literals(if kind == "timestamptz" { "timestamp" } else { kind }))),
            (1..4, Some(narrower)) => self.value(narrower),
            _ => self.value(kind),
        }
    }

    pub fn form(&mut self, number: usize) -> (String, Leeway) {
        let (form, own) = (FORMS[number], self.any_type());
        let mut pieces = form.split(['{', '}']);
        let mut out = pieces.next().unwrap().to_owned();
        for (hole, rest) in pieces.tuples() {
            let number = self.pick(&NUMBERS);
            out += &match hole {
                "U" => self.any_type().to_owned(),
                "T" if form.contains("SELECT") => self.value(own),
                "T" => self.argument(own),
                "N" => self.value(number),
                kind => self.value(kind),
            };
            out += rest;
        }
        (out, if form.starts_with("greatest") || form.starts_with("least") { Leeway::Ties } else { Leeway::None })
    }

    /// The type of each argument.
    pub fn kinds(&mut self, signature: &Signature) -> Vec<String> {
        let has_arrays = signature.parameters.contains(&Parameter::Items);
        let item = if has_arrays { self.pick(&ITEMS) } else { self.any_type() };
        let more = if signature.is_variadic { self.random.random_range(0..4) } else { 0 };
        let parameters = signature.parameters_for(signature.parameters.len() + more).unwrap();
        let kinds = parameters.into_iter().map(|parameter| match parameter {
            Parameter::Exact(kind) => type_name(kind),
            Parameter::Item => item.to_owned(),
            Parameter::Items => format!("{item}[]"),
            _ => self.any_type().to_owned(),
        });
        kinds.collect()
    }

    /// Without OVER.
    pub fn call(&mut self, signature: &Signature) -> (String, Leeway) {
        let (name, kinds) = (signature.name, self.kinds(signature));
        let is_over_rows = matches!(signature.kind, Kind::Aggregate | Kind::Ordered);
        let is_float = matches!(signature.result, Parameter::Exact(SqlType::Float4 | SqlType::Float8));
        let each = kinds.iter().enumerate().map(|(place, kind)| match special(name, place, &kinds) {
            Some(choices) => self.pick(choices).to_owned(),
            // Sums of huge and tiny floats would differ by more than rounding.
            None if is_over_rows && is_float => self.column(kind).unwrap(),
            None if is_over_rows || signature.kind == Kind::Window => self.value(kind),
            None => self.argument(kind),
        });
        let arguments = each.collect_vec();
        let call = match (&arguments[..], signature.kind) {
            ([only], _) if !name.contains(char::is_alphabetic) => format!("{name} {only}"),
            ([left, right], _) if !name.contains(char::is_alphabetic) => format!("{left} {name} {right}"),
            ([unit, time], _) if name == "extract" => format!("extract({} FROM {time})", unit.trim_matches('\'')),
            ([text, part, from], _) if name == "overlay" => format!("overlay({text} PLACING {part} FROM {from})"),
            ([text, part, from, count], _) if name == "overlay" => {
                format!("overlay({text} PLACING {part} FROM {from} FOR {count})")
            }
            ([], _) if name == "count" => "count(*)".to_owned(),
            ([direct @ .., sorted], Kind::Ordered) => {
                format!("{name}({}) WITHIN GROUP (ORDER BY {sorted} {})", direct.join(", "), self.pick(&["", "DESC"]))
            }
            _ => format!("{name}({})", arguments.join(", ")),
        };
        let leeway = match name {
            _ if is_over_rows && is_float => Leeway::Rounding,
            "min" | "max" | "mode" | "percentile_disc" => Leeway::Ties,
            _ => Leeway::None,
        };
        (if name == "random" { format!("{call} BETWEEN 0 AND 1") } else { call }, leeway)
    }

    /// One whose order leaves no ties.
    pub fn window(&mut self) -> String {
        let partition = self.pick(&["", "PARTITION BY city", "PARTITION BY flag"]);
        let frame = self.pick(&["", "", "ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING", "RANGE 3 PRECEDING"]);
        format!("OVER ({partition} ORDER BY id {} {frame})", self.pick(&["", "DESC"]))
    }

    /// As in a query with GROUP BY.
    pub fn aggregate(&mut self, signature: &Signature) -> (String, Leeway) {
        let (mut call, leeway) = self.call(signature);
        if signature.name.ends_with("_agg") {
            call.insert_str(call.len() - 1, " ORDER BY id DESC");
        } else if ["count", "bit_or", "max"].contains(&signature.name) && !call.contains('*') && self.random.random() {
            call = call.replacen('(', "(DISTINCT ", 1);
        }
        if self.random.random_bool(0.2) {
            call += &format!(" FILTER (WHERE {})", self.value("bool"));
        }
        (call, leeway)
    }

    /// A statement with these aggregates, whose order leaves no ties.
    pub fn grouped(&mut self, aggregates: &str) -> String {
        let time = self.column("timestamp").unwrap();
        let for_engine = ["city".to_owned(), format!("date_trunc('month', {time})"), format!("{time}::date")];
        let keys = (0..self.random.random_range(0..3)).map(|_| match self.any_type() {
            kind if kind != "interval" && self.random.random_bool(0.4) => self.value(kind),
            _ => for_engine.choose(&mut self.random).unwrap().clone(),
        });
        let keys = keys.unique().collect_vec();
        let condition = match self.random.random_range(0..4) {
            0 => self.value("bool"),
            1 => format!("{time} {} {}", self.pick(&["<", ">="]), self.value("timestamptz")),
            _ => format!("{time} IS NOT NULL"),
        };
        let places = (1..=keys.len()).join(", ");
        let order =
            (1..=keys.len()).map(|place| format!("{place} {}", self.pick(&["", "DESC", "NULLS FIRST"]))).join(", ");
        let (having, page) = (self.pick(&["", "", "HAVING count(*) > 1"]), self.pick(&["", "", "LIMIT 3 OFFSET 1"]));
        let groups =
            if keys.is_empty() { String::new() } else { format!("GROUP BY {places} {having} ORDER BY {order} {page}") };
        format!(
            "SELECT {}{aggregates} FROM things WHERE {condition} {groups}",
            keys.iter().map(|key| format!("{key}, ")).join("")
        )
    }
}
