//! Noticing a log from behind a balancer whose clients stand where the recognised format does not look.

use std::collections::HashSet;
use std::net::IpAddr;

use anyhow::{Result, ensure};

use super::LogOptions;
use super::client::address;
use super::entry::{Entry, Field};

/// The requests that are searched, from the log's start. A format shows in any of them.
const SAMPLE: u64 = 5000;
/// One or two addresses may be the server's own.
const ENOUGH_ADDRESSES: usize = 3;

#[derive(Default)]
pub struct UnreadClients {
    requests: u64,
    /// The public addresses in lines whose client is a proxy.
    addresses: HashSet<IpAddr>,
    example: Option<(String, IpAddr)>,
}

impl UnreadClients {
    #[inline]
    pub fn add(&mut self, client: &str, line: &str, entry: &Entry, options: &LogOptions) {
        self.requests += 1;
        if self.requests > SAMPLE || options.format.is_some() {
            return;
        }
        if !address(client).is_some_and(|client| options.proxies.contains(client)) {
            return;
        }
        // A version such as Chrome/120.0.0.0 is no address, and neither is what a client asks for.
        let agent = entry[Field::Agent].split('"').next().unwrap_or_default();
        let fields = [Field::Request, Field::Target, Field::Path, Field::Query, Field::Referrer, Field::Host];
        let is_read = |word: &&str| agent.contains(word) || fields.iter().any(|&field| entry[field].contains(word));
        let words = line.split(|letter: char| !letter.is_ascii_digit() && letter != '.').filter(|word| !is_read(word));
        let mut public = words.filter_map(|word| word.parse().ok()).filter(|it| !options.proxies.contains(*it));
        if let Some(unread) = public.next() {
            self.addresses.insert(unread);
            self.example.get_or_insert((client.to_owned(), unread));
        }
    }

    pub fn check(&self) -> Result<()> {
        let Some((proxy, unread)) = &self.example else { return Ok(()) };
        ensure!(
            self.addresses.len() < ENOUGH_ADDRESSES,
            "requests from the proxy {proxy} name other addresses, such as {unread}, in a place that no recognised \
             format has. The proxy would count as their visitor. Give --log-format with the text of the server's log_format"
        );
        Ok(())
    }
}
