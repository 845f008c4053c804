//! `host client ident user [time] "request" status bytes "referrer" "agent" "forwarded"`, and what servers really write.
//!
//! The common, combined, `main` and `vhost_combined` formats are all parts of this line.

use std::net::Ipv4Addr;

use memchr::{memchr_iter, memchr2};

use super::client::{TrustedProxies, address, has_port};
use super::entry::{Entry, Field, is_status};
use super::trailing::{self, Trailing};

/// The last field of a format. Where the format is named, whatever follows it is ignored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LastField {
    Bytes,
    Agent,
    Forwarded,
    /// Some field of the server's own, after the agent.
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Combined {
    pub last: LastField,
    pub has_host: bool,
    /// Whether the user named the format. If not, a line that may as well be of another format does not fit.
    pub is_named: bool,
}

/// A line up to the end of its request.
struct Head<'a> {
    who: &'a str,
    time: &'a str,
    request: &'a str,
    rest: &'a str,
}

impl Combined {
    /// The format of a log that starts with `line`, if that fits at all.
    pub fn like(line: &str, proxies: &TrustedProxies) -> Combined {
        let main = Combined { last: LastField::Forwarded, has_host: false, is_named: false };
        let last = match main.parse(line, proxies) {
            Some(entry) if entry.is_whole && entry.unread.is_empty() => LastField::Forwarded,
            Some(entry) if entry.unread.is_empty() => LastField::Agent,
            _ => LastField::Other,
        };
        Combined { last, ..main }
    }

    /// A line needs everything up to its status.
    pub fn parse<'a>(self, line: &'a str, proxies: &TrustedProxies) -> Option<Entry<'a>> {
        let head = Head::of(line)?;
        let (status, rest) = word(head.rest);
        // No server writes a comma there. It is a damaged line, and no reason to ask for the decimal mark.
        let (size, rest) = Some(word(rest)).filter(|(size, _)| !size.contains(','))?;
        let mut entry = Entry::default();
        entry.offer(Field::Time, head.time);
        entry.offer(Field::Request, head.request);
        entry.offer(Field::Status, status);
        entry.offer(Field::Bytes, size);
        self.read_who(head.who.trim_ascii_end(), proxies, &mut entry)?;
        if self.last != LastField::Bytes {
            self.read_headers(rest, proxies, &mut entry)?;
        }
        if !self.is_named && (self.last == LastField::Other || !entry.unread.is_empty()) {
            read_other_fields(proxies, &mut entry)?;
        }
        Some(entry)
    }

    /// A virtual host or a syslog header may stand before the client.
    fn read_who<'a>(self, who: &'a str, proxies: &TrustedProxies, entry: &mut Entry<'a>) -> Option<()> {
        if let Some(client) = who.strip_suffix(" - -").filter(|client| !client.contains(' ')) {
            entry.offer(Field::Peer, client);
            return Some(());
        }
        let (start, user) = who.split_once(" - ").unwrap_or((word(who).0, ""));
        let by_name = || start.rsplit_once(' ').unwrap_or(("", start));
        let (before, client) = last_addresses(start).or_else(|| last_addresses(who)).unwrap_or_else(by_name);
        entry.offer(Field::Peer, client);
        entry.offer(Field::User, user);

        let (header, host) = before.rsplit_once(' ').unwrap_or(("", before));
        if !self.has_host && address(host).is_some() && !has_port(host) {
            // That is a host's address or a forwarded one, which matters only if the other is a proxy's.
            return (!address(client).is_some_and(|client| proxies.contains(client))).then_some(());
        }
        if header.is_empty() || header.ends_with(':') {
            entry.offer(Field::Host, host);
        }
        Some(())
    }

    fn read_headers<'a>(self, text: &'a str, proxies: &TrustedProxies, entry: &mut Entry<'a>) -> Option<()> {
        let ends_a_field = |rest: &str| rest.is_empty() || rest.starts_with([' ', '\t']);
        // Half a referrer would name the wrong site, while half an agent still tells the browser.
        let (referrer, rest) = quoted(text, ends_a_field).and_then(|(it, rest)| Some((it, rest?))).unwrap_or_default();
        let (agent, rest) = quoted(rest, ends_a_field).unwrap_or_default();
        // Some clients send their agent as the referrer, and none as the agent.
        let has_two_fields = rest == Some("") && !agent.starts_with("http");
        if !self.is_named && !has_two_fields && !agent.contains("Mozilla/") && text.contains("\"Mozilla/") {
            return None;
        }
        entry.offer(Field::Referrer, referrer);
        entry.offer(Field::Agent, agent);
        entry.is_whole = rest.is_some() && matches!(self.last, LastField::Agent | LastField::Other);
        entry.unread = if text.trim_ascii_start().starts_with('"') { rest.unwrap_or("") } else { text };

        // A server's format may gain the field in the middle of a file.
        let may_have_forwarded = self.last == LastField::Forwarded || !self.is_named;
        let Some((forwarded, rest)) = quoted(rest.filter(|_| may_have_forwarded).unwrap_or(""), ends_a_field) else {
            return Some(());
        };
        (entry.is_whole, entry.unread) = (rest.is_some(), rest.unwrap_or(""));
        // Other formats have the upstream server in this place.
        let last = forwarded.rsplit([',', ' ']).next().unwrap_or(forwarded);
        let is_upstream = !self.is_named && has_port(last) && address(last).is_some_and(|it| proxies.contains(it));
        if entry.is_whole && !is_upstream {
            entry.offer(Field::Forwarded, forwarded);
        }
        Some(())
    }
}

/// They matter only if the request came through a proxy, and no field so far says from whom.
fn read_other_fields(proxies: &TrustedProxies, entry: &mut Entry) -> Option<()> {
    let forwarded = entry[Field::Forwarded];
    // A proxy on the same machine may connect through a socket file.
    let peer =
        if entry[Field::Peer] == "unix:" { Some(Ipv4Addr::LOCALHOST.into()) } else { address(entry[Field::Peer]) };
    let Some(peer) = peer.filter(|peer| proxies.contains(*peer)) else { return Some(()) };
    if forwarded.rsplit([',', ' ']).next().and_then(address).is_some() {
        return Some(());
    }
    match trailing::forwarded(entry.unread, peer, proxies) {
        Trailing::Forwarded(list) => entry.set(Field::Forwarded, list),
        Trailing::Nothing => entry.is_whole = false,
        Trailing::Unclear => return None,
    }
    // A last address without a quote after it may be half written.
    entry.is_whole &= entry.unread.ends_with('"');
    Some(())
}

impl<'a> Head<'a> {
    fn of(line: &'a str) -> Option<Head<'a>> {
        let bytes = line.as_bytes();
        let mut time_ends = memchr_iter(b']', bytes).filter(|&at| bytes[at..].starts_with(b"] \""));
        let time_end = time_ends.next()?;
        let (who, time) = line[..time_end].rsplit_once('[')?;
        // A second time means that a line broke off and the next one followed. Nothing says where.
        let ends_an_offset = |at: usize| matches!(bytes[..at], [.., b' ', b'+' | b'-', _, _, _, b'0' | b'5']);
        let has_a_time =
            who.as_bytes().contains(&b'[') && who.split(" [").skip(1).any(|it| address(word(it).0).is_none());
        if time_ends.any(ends_an_offset) || has_a_time || !has_a_plain_date(time) {
            return None;
        }
        let (request, rest) = quoted(&line[time_end + 2..], |rest| rest.starts_with(' ') && is_status(word(rest).0))?;
        Some(Head { who, time, request, rest: rest? })
    }
}

/// What stands before the last address or list of addresses in `text`, and that list.
fn last_addresses(text: &str) -> Option<(&str, &str)> {
    let mut text = text;
    loop {
        let (mut before, last) = text.rsplit_once(' ').unwrap_or(("", text));
        if last.split(',').any(|item| address(item).is_some()) {
            while before.ends_with(',') {
                before = before.rsplit_once(' ').map_or("", |(before, _)| before);
            }
            return Some((before.trim_ascii_end(), text[before.len()..].trim_ascii()));
        }
        text = Some(before).filter(|before| !before.is_empty())?;
    }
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

/// `01/Mar/2024` or `2024-03-01`. Anything else is a damaged line, and no reason to ask for the order of day and month.
fn has_a_plain_date(time: &str) -> bool {
    let year = match time.as_bytes() {
        [_, _, b'/', month, _, _, b'/', year @ ..] if month.is_ascii_alphabetic() => year,
        year => year,
    };
    year.first_chunk::<4>().is_some_and(|year| year.iter().all(u8::is_ascii_digit))
}
