//! The forwarded addresses among the fields that a server's own format adds to the end of a line.

use std::net::IpAddr;

use itertools::Itertools;

use super::client::{TrustedProxies, address, has_port};

pub enum Trailing<'a> {
    Nothing,
    Forwarded(&'a str),
    /// An address that may be the client's, the server's or an upstream server's.
    Unclear,
}

/// `text` is what follows the known fields of a request that came from the proxy `peer`.
pub fn forwarded<'a>(text: &'a str, peer: IpAddr, proxies: &TrustedProxies) -> Trailing<'a> {
    let (mut certain, mut is_unclear) = (Vec::new(), false);
    for (list, last) in address_lists(text) {
        let Some(last_address) = address(last) else { continue };
        match (proxies.contains(last_address), has_port(last)) {
            // That is how an upstream server is logged.
            (true, true) => {}
            (true, false) if list == last => is_unclear |= last_address != peer,
            (false, true) => is_unclear = true,
            (_, false) => certain.push(list),
        }
    }
    match certain.first() {
        Some(first) if certain.iter().map(|list| proxies.client("", list)).all_equal() => Trailing::Forwarded(first),
        None if !is_unclear => Trailing::Nothing,
        _ => Trailing::Unclear,
    }
}

/// Each word, or list of words between commas, with its last item. It may be quoted, and have a name as in `xff=…`.
fn address_lists(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut before = ' ';
    let ends_a_list = move |letter: char| {
        let is_in_list = std::mem::replace(&mut before, letter) == ',' && letter == ' ';
        matches!(letter, ' ' | '\t' | '"' | '=' | '|') && !is_in_list
    };
    // The shortest address that a client can have is like 1.2.3.4.
    let lists = text.split(ends_a_list).filter(|list| list.len() >= 7);
    lists.map(|list| (list, list.rsplit([',', ' ']).next().unwrap_or(list)))
}
