//! `client ident user [time] "request" status bytes "referrer" "agent"`, and what servers really write.

use std::borrow::Cow;
use std::net::{IpAddr, Ipv6Addr};

use memchr::{memchr_iter, memchr2};

/// Fields are as written, with their escapes. A `-` is empty.
pub struct Line<'a> {
    /// The line up to the end of its request. It is the same however much more has been written.
    pub identity: &'a str,
    client: &'a str,
    pub user: &'a str,
    pub time: &'a str,
    request: &'a str,
    pub status: &'a str,
    pub bytes: &'a str,
    pub referrer: &'a str,
    pub agent: &'a str,
    /// Whether the agent's quote is closed, so that whatever may follow is not read.
    pub is_whole: bool,
}

impl<'a> Line<'a> {
    /// A line needs everything up to its status.
    pub fn parse(line: &'a str) -> Option<Line<'a>> {
        let bytes = line.as_bytes();
        let mut time_ends = memchr_iter(b']', bytes).filter(|&at| bytes[at..].starts_with(b"] \""));
        let time_end = time_ends.next()?;
        let (who, time) = line[..time_end].rsplit_once('[')?;
        // A second time means that a line broke off and the next one followed. Nothing says where.
        let ends_an_offset = |at: usize| matches!(bytes[..at], [.., b' ', b'+' | b'-', _, _, _, b'0' | b'5']);
        if time_ends.any(ends_an_offset) || who.contains(" [") || !has_a_plain_date(time) {
            return None;
        }
        let (client, user) = client_and_user(who.trim_ascii_end())?;
        let (request, after_request) = quoted(&line[time_end + 2..], starts_with_status)?;
        let (status, rest) = word(after_request?);
        // No server writes a comma there. It is a damaged line, and no reason to ask for the decimal mark.
        let (size, rest) = Some(word(rest)).filter(|(size, _)| !size.contains(','))?;
        let ends_a_field = |rest: &str| rest.is_empty() || rest.starts_with([' ', '\t']);
        // Half a referrer would name the wrong site, while half an agent still tells the browser.
        let (referrer, rest) = quoted(rest, ends_a_field).and_then(|(it, rest)| Some((it, rest?))).unwrap_or_default();
        let (agent, rest) = quoted(rest, ends_a_field).unwrap_or_default();
        Some(Line {
            identity: &line[..line.len() - after_request?.len()],
            client: given(client),
            user: given(user),
            time,
            request,
            status,
            bytes: given(size),
            referrer: given(referrer),
            agent: given(agent),
            is_whole: rest.is_some(),
        })
    }

    /// An IPv6 address has many spellings, one of them for each IPv4 address.
    pub fn client(&self) -> Cow<'a, str> {
        match self.client.contains(':').then(|| self.client.parse::<Ipv6Addr>()) {
            Some(Ok(address)) => address.to_canonical().to_string().into(),
            _ => self.client.into(),
        }
    }

    /// The method, the target and the protocol. There are none in `-`, or in a TLS handshake sent to a plain port.
    pub fn request_parts(&self) -> Option<(&'a str, &'a str, &'a str)> {
        let (method, rest) = self.request.split_once(' ')?;
        let (target, protocol) = rest.rsplit_once(' ').filter(|(_, it)| it.starts_with("HTTP/")).unwrap_or((rest, ""));
        let is_method = method.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'-' || byte == b'_');
        is_method.then_some((method, target.trim_ascii(), protocol))
    }
}

/// A virtual host or a syslog header may stand before the client, and a chain of proxies after it.
fn client_and_user(who: &str) -> Option<(&str, &str)> {
    if let Some(client) = who.strip_suffix(" - -").filter(|client| !client.contains(' ')) {
        return Some((client, ""));
    }
    let mut words = who.split_ascii_whitespace().map(|word| word.trim_end_matches(','));
    let client = words.clone().find(|word| word.parse::<IpAddr>().is_ok()).or_else(|| words.next())?;
    Some((client, who.split_once(" - ").map_or("", |(_, user)| user)))
}

fn starts_with_status(text: &str) -> bool {
    let (status, _) = word(text);
    text.starts_with(' ') && status.len() == 3 && status.bytes().all(|byte| byte.is_ascii_digit())
}

fn word(text: &str) -> (&str, &str) {
    let text = text.trim_ascii_start();
    text.split_at(text.bytes().position(|byte| byte == b' ').unwrap_or(text.len()))
}

/// The quoted field that starts `text`, and what follows it unless it is cut off.
/// Old servers escape nothing, so a quote ends the field only where `may_follow` agrees.
fn quoted(text: &str, may_follow: impl Fn(&str) -> bool) -> Option<(&str, Option<&str>)> {
    let text = text.trim_ascii_start().strip_prefix('"')?;
    let (bytes, mut from) = (text.as_bytes(), 0);
    while let Some(at) = bytes.get(from..).and_then(|rest| memchr2(b'"', b'\\', rest)).map(|at| from + at) {
        if bytes[at] == b'"' && may_follow(&text[at + 1..]) {
            return Some((&text[..at], Some(&text[at + 1..])));
        }
        from = at + 1 + usize::from(bytes[at] == b'\\');
    }
    Some((text, None))
}

fn given(field: &str) -> &str {
    if field == "-" { "" } else { field }
}

/// Undoes Apache's `\"` and nginx's `\x22`, unless what they hide is not text.
pub fn unescaped(field: &str) -> Cow<'_, str> {
    if !field.contains('\\') {
        return field.into();
    }
    let hex = |digits: &[u8]| u8::from_str_radix(str::from_utf8(digits.get(..2)?).ok()?, 16).ok();
    let (mut bytes, mut rest) = (Vec::with_capacity(field.len()), field.as_bytes());
    loop {
        let (byte, length) = match rest {
            [] => return readable(bytes).map_or(field.into(), Cow::Owned),
            [b'\\', byte @ (b'"' | b'\\'), ..] => (*byte, 2),
            [b'\\', b'x', digits @ ..] => hex(digits).map_or((b'\\', 1), |byte| (byte, 4)),
            [byte, ..] => (*byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

/// Control characters stay encoded, so that no request can write to a terminal.
pub fn readable(bytes: Vec<u8>) -> Option<String> {
    String::from_utf8(bytes).ok().filter(|text| !text.contains(char::is_control))
}

/// `01/Mar/2024` or `2024-03-01`. Anything else is a damaged line, and no reason to ask for the order of day and month.
fn has_a_plain_date(time: &str) -> bool {
    let year = match time.as_bytes() {
        [_, _, b'/', month, _, _, b'/', year @ ..] if month.is_ascii_alphabetic() => year,
        year => year,
    };
    year.first_chunk::<4>().is_some_and(|year| year.iter().all(u8::is_ascii_digit))
}
