//! A format as a server's configuration gives it: nginx's `log_format` or Apache's `LogFormat`.

use std::sync::LazyLock;

use regex::Regex;

use super::entry::{Entry, Field, VARIABLES, missing_part};

static NGINX_VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{([A-Za-z0-9_]+)\}|\$([A-Za-z0-9_]+)"));
/// The statuses for which it is logged, its argument and its letter.
static APACHE_DIRECTIVE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"%[<>!0-9,]*(?:\{([^}]*)\})?[<>]?(\^t[io]|[A-Za-z%])"));
static QUOTED: LazyLock<Regex> = LazyLock::new(|| pattern(r#"'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)""#));

#[derive(Clone, Debug)]
pub struct Template {
    pattern: Regex,
    /// The field of each group that is read, the preferred ones first.
    groups: Vec<(usize, Field)>,
    ends_in_a_quote: bool,
}

struct Variable {
    /// The literal text before it.
    before: String,
    field: Option<Field>,
    /// The lower, the more it is preferred to others of its field.
    rank: usize,
    /// How many spaces its value has, if it is a time.
    spaces: usize,
}

impl Template {
    pub fn new(written: &str) -> Result<Template, String> {
        let text = unquoted(written.trim());
        let (variables, end) = if NGINX_VARIABLE.is_match(&text) { of_nginx(&text) } else { of_apache(&text) };
        if let Some(part) = missing_part(|field| variables.iter().any(|variable| variable.field == Some(field))) {
            return Err(format!("the format has no {part}. Give all of it, in single quotes"));
        }
        let (mut pattern, mut groups, mut quotes) = ("^".to_owned(), Vec::new(), 0);
        for (index, variable) in variables.iter().enumerate() {
            quotes += variable.before.matches('"').count();
            let next = match variables.get(index + 1) {
                Some(next) => next.before.chars().next(),
                None => end.chars().next().or(Some(' ')),
            };
            let value = variable.pattern(quotes % 2 == 1, next);
            pattern += &regex::escape(&variable.before);
            pattern += &format!("({}{value})", if variable.field.is_some() { "" } else { "?:" });
            groups.extend(variable.field.map(|field| (variable.rank, groups.len() + 1, field)));
        }
        pattern += &format!(r"{}(?:$|[ \t])", regex::escape(&end));
        groups.sort_by_key(|(rank, ..)| *rank);
        Ok(Template {
            pattern: Regex::new(&pattern).map_err(|_| "the format is too long. Leave out its last fields")?,
            groups: groups.into_iter().map(|(_, group, field)| (group, field)).collect(),
            ends_in_a_quote: end.ends_with('"'),
        })
    }

    pub fn parse<'a>(&self, line: &'a str) -> Option<Entry<'a>> {
        let values = self.pattern.captures(line)?;
        let mut entry = Entry::default();
        for (group, field) in &self.groups {
            entry.offer(*field, values.get(*group)?.as_str());
        }
        // A load balancer logs the whole URL.
        let target = entry[Field::Request].split(' ').nth(1).filter(|target| target.starts_with("http"));
        entry.offer(Field::Host, target.and_then(|url| url.split('/').nth(2)).unwrap_or_default());
        entry.is_whole = self.ends_in_a_quote;
        Some(entry)
    }
}

impl Variable {
    fn named(name: &str, before: String) -> Variable {
        let rank = VARIABLES.iter().position(|(known, _)| known.eq_ignore_ascii_case(name));
        let field = rank.map(|rank| VARIABLES[rank].1);
        Variable { before, field, rank: rank.unwrap_or(0), spaces: usize::from(name == "time_local") }
    }

    /// `next` is the character after it, unless that is another variable's.
    fn pattern(&self, is_quoted: bool, next: Option<char>) -> String {
        let pattern = match (self.field, next) {
            (Some(Field::Status), _) => "[0-9]{3}",
            (Some(Field::Bytes), _) => "[0-9]*|-",
            (Some(Field::Seconds | Field::Milliseconds | Field::Microseconds), _) => "-?[0-9.]*",
            (Some(Field::Time), _) => return format!("[^ ]+?(?: [^ ]+?){{{}}}", self.spaces),
            (_, Some('"')) if is_quoted => r#"(?:[^"\\]|\\.)*"#,
            // An IPv6 address has colons, so its port follows the last.
            (Some(Field::Peer | Field::Forwarded), _) => r"[A-Za-z0-9_.:\[\]-]*(?:, ?[A-Za-z0-9_.:\[\]-]+)*?",
            (Some(Field::Host), None) => r"[A-Za-z0-9_.:\[\]-]*",
            (Some(Field::Path), None) => r#"[^ ?"]*"#,
            (_, None) => "[^ ]*?",
            (Some(Field::User | Field::Request | Field::Agent), Some(' ')) => ".*?",
            // nginx lists the values of several upstream servers.
            (_, Some(' ')) => "[^ ]*(?:(?:, | : )[^ ]+)*?",
            (_, Some(next)) => return format!("[^{}]*", regex::escape(&next.to_string())),
        };
        pattern.to_owned()
    }
}

/// The variables, and the text after the last.
fn of_nginx(text: &str) -> (Vec<Variable>, String) {
    let (mut variables, mut from) = (Vec::new(), 0);
    for found in NGINX_VARIABLE.captures_iter(text) {
        let (_, [name]) = found.extract();
        variables.push(Variable::named(name, text[from..found.get_match().start()].to_owned()));
        from = found.get_match().end();
    }
    (variables, text[from..].to_owned())
}

/// The directives as their nginx namesakes, and the text after the last.
fn of_apache(text: &str) -> (Vec<Variable>, String) {
    let (mut variables, mut literal, mut from) = (Vec::new(), String::new(), 0);
    for found in APACHE_DIRECTIVE.captures_iter(text) {
        literal += &text[from..found.get_match().start()];
        from = found.get_match().end();
        match (&found[2], found.get(1).map_or("", |argument| argument.as_str())) {
            ("%", _) => literal.push('%'),
            ("t", "") => {
                variables.push(Variable::named("time_local", literal + "["));
                literal = "]".to_owned();
            }
            (letter, argument) => variables.push(directive(letter, argument, std::mem::take(&mut literal))),
        }
    }
    (variables, literal + &text[from..])
}

fn directive(letter: &str, argument: &str, before: String) -> Variable {
    let unnamed =
        |field, before| Variable { before, field: Some(field), rank: 0, spaces: argument.matches(' ').count() };
    let name = match (letter, argument) {
        ("t", _) if !argument.ends_with("_frac") => return unnamed(Field::Time, before),
        ("D", _) | ("T", "us") => return unnamed(Field::Microseconds, before),
        ("T", "ms") => return unnamed(Field::Milliseconds, before),
        ("i", header) => &format!("http_{}", header.replace('-', "_")),
        ("h" | "a", _) => "remote_addr",
        ("u", _) => "remote_user",
        ("V", _) => "host",
        ("v", _) => "server_name",
        ("r", _) => "request",
        ("m", _) => "request_method",
        ("U", _) => "uri",
        ("q", _) => "args",
        ("H", _) => "server_protocol",
        ("s", _) => "status",
        ("b" | "B", _) => "body_bytes_sent",
        ("O", _) => "bytes_sent",
        ("T", _) => "request_time",
        _ => "",
    };
    Variable::named(name, before)
}

/// The format itself, also where the whole directive was pasted with its name and quotes.
fn unquoted(written: &str) -> String {
    let is_directive = ["log_format ", "LogFormat ", "'"].iter().any(|start| written.starts_with(start));
    let pieces = QUOTED.captures_iter(written).map(|piece| piece.extract::<1>().1[0]);
    let text = if is_directive { pieces.collect() } else { written.to_owned() };
    text.replace("\\\"", "\"").replace("\\'", "'").replace("\\t", "\t").trim().to_owned()
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}
