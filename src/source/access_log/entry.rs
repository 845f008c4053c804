//! What a line says about one request, whatever its format.

use std::borrow::Cow;
use std::ops::Index;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Field {
    /// The address that the connection came from, or a list that ends in it.
    Peer,
    /// The addresses that proxies passed on, the client's first.
    Forwarded,
    User,
    Time,
    Host,
    /// The method, the target and the protocol in one.
    Request,
    Method,
    Target,
    /// The target without its query.
    Path,
    Query,
    Protocol,
    Status,
    Bytes,
    Referrer,
    Agent,
    Seconds,
    Milliseconds,
    Microseconds,
}

/// The variables of nginx that are read. Of several for one field, the first that has a value counts.
pub const VARIABLES: [(&str, Field); 27] = [
    ("remote_addr", Field::Peer),
    ("http_x_forwarded_for", Field::Forwarded),
    ("proxy_add_x_forwarded_for", Field::Forwarded),
    ("http_x_real_ip", Field::Forwarded),
    ("http_cf_connecting_ip", Field::Forwarded),
    ("http_true_client_ip", Field::Forwarded),
    ("proxy_protocol_addr", Field::Forwarded),
    ("remote_user", Field::User),
    ("time_local", Field::Time),
    ("time_iso8601", Field::Time),
    ("msec", Field::Time),
    ("http_host", Field::Host),
    ("host", Field::Host),
    ("server_name", Field::Host),
    ("request", Field::Request),
    ("request_method", Field::Method),
    ("request_uri", Field::Target),
    ("uri", Field::Path),
    ("args", Field::Query),
    ("query_string", Field::Query),
    ("server_protocol", Field::Protocol),
    ("status", Field::Status),
    ("body_bytes_sent", Field::Bytes),
    ("bytes_sent", Field::Bytes),
    ("http_referer", Field::Referrer),
    ("http_user_agent", Field::Agent),
    ("request_time", Field::Seconds),
];

/// The values of a format that has to decode them.
pub type Decoded = Vec<(Field, String)>;

/// Values have a server's escapes. What is not logged, or is `-`, is empty.
#[derive(Default)]
pub struct Entry<'a> {
    values: [&'a str; Field::Microseconds as usize + 1],
    /// Whether nothing that is read can still follow.
    pub is_whole: bool,
    /// What follows the fields that the line's format knows.
    pub unread: &'a str,
}

impl<'a> Index<Field> for Entry<'a> {
    type Output = &'a str;

    fn index(&self, field: Field) -> &&'a str {
        &self.values[field as usize]
    }
}

impl<'a> Entry<'a> {
    /// `None` unless the values are those of a request.
    pub fn of(values: &'a Decoded) -> Option<Entry<'a>> {
        let mut entry = Entry::default();
        for (field, value) in values {
            entry.offer(*field, value);
        }
        let has = |field| values.iter().any(|(it, _)| *it == field);
        (missing_part(has).is_none() && is_status(entry[Field::Status])).then_some(entry)
    }

    /// A field keeps its first value.
    pub fn offer(&mut self, field: Field, value: &'a str) {
        if self[field].is_empty() && value != "-" {
            self.set(field, value);
        }
    }

    pub fn set(&mut self, field: Field, value: &'a str) {
        self.values[field as usize] = value;
    }

    /// The method, the target and the protocol. There are none in `-`, or in a TLS handshake sent to a plain port.
    pub fn request(&self) -> (&'a str, Cow<'a, str>, &'a str) {
        if let Some((method, rest)) = self[Field::Request].split_once(' ') {
            let with_protocol = rest.rsplit_once(' ').filter(|(_, it)| it.starts_with("HTTP/"));
            let (target, protocol) = with_protocol.unwrap_or((rest, ""));
            let is_method = method.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'-' || byte == b'_');
            return if is_method { (method, target.trim_ascii().into(), protocol) } else { Default::default() };
        }
        let target = match (self[Field::Target], self[Field::Path], self[Field::Query].trim_start_matches('?')) {
            ("", path, "") => path.into(),
            ("", path, query) => format!("{path}?{query}").into(),
            (target, ..) => target.into(),
        };
        (self[Field::Method], target, self[Field::Protocol])
    }

    /// How long the response took. A load balancer writes -1 where it does not know.
    pub fn microseconds(&self) -> Option<u64> {
        let units = [(Field::Microseconds, 1.0), (Field::Milliseconds, 1e3), (Field::Seconds, 1e6)];
        let (field, unit) = units.into_iter().find(|(field, _)| !self[*field].is_empty())?;
        let microseconds = self[field].parse::<f64>().ok()? * unit;
        (0.0..1e13).contains(&microseconds).then(|| microseconds.round() as u64)
    }
}

/// What a format with these fields lacks, for traffic to be counted.
pub fn missing_part(has: impl Fn(Field) -> bool) -> Option<&'static str> {
    let parts: [(&str, &[Field]); 4] = [
        ("time ($time_local or %t)", &[Field::Time]),
        ("client ($remote_addr or %h)", &[Field::Peer, Field::Forwarded]),
        ("request ($request or %r)", &[Field::Request, Field::Target, Field::Path]),
        ("status ($status or %>s)", &[Field::Status]),
    ];
    parts.into_iter().find(|(_, fields)| !fields.iter().any(|field| has(*field))).map(|(name, _)| name)
}

pub fn is_status(text: &str) -> bool {
    text.len() == 3 && text.bytes().all(|byte| byte.is_ascii_digit())
}
