//! The columns that a source can declare, made from a line's entry.

use anyhow::{Result, anyhow};
use csv::StringRecord;
use foldhash::HashMap;

use super::agent::Agent;
use super::entry::{Entry, Field};
use super::escapes::unescaped;
use super::geoip::Place;
use super::relays::Relays;
use super::unread_clients::UnreadClients;
use super::{LogOptions, urls};

/// The first is the line as it was logged, and has no name.
pub const NAMES: [&str; 22] = [
    "",
    "remote_addr",
    "remote_user",
    "time_local",
    "request_method",
    "request_uri",
    "uri",
    "server_protocol",
    "status",
    "body_bytes_sent",
    "http_referer",
    "referer_host",
    "http_user_agent",
    "agent_browser",
    "agent_os",
    "agent_device",
    "host",
    "request_time_us",
    "geoip_country",
    "geoip_province",
    "geoip_iso_code",
    "geoip_city",
];
/// Clients choose their agents and referrers, and could fill the memory with them.
const MAX_REMEMBERED_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Columns {
    agents: Remembered<Agent>,
    referrer_hosts: Remembered<String>,
    hosts: Remembered<String>,
    places: Remembered<Result<Place>>,
    nowhere: Place,
    pub relays: Relays,
    pub unread_clients: UnreadClients,
}

impl Columns {
    /// In the order of [`NAMES`].
    pub fn fill(&mut self, record: &mut StringRecord, line: &str, entry: &Entry, options: &LogOptions) -> Result<()> {
        let (method, target, protocol) = entry.request();
        let (target, referrer) = (unescaped(&target), unescaped(entry[Field::Referrer]));
        let client = options.proxies.client(entry[Field::Peer], entry[Field::Forwarded]);
        self.relays.add(&client, entry[Field::Forwarded], &options.proxies);
        self.unread_clients.add(&client, line, entry, options);
        let header = unescaped(entry[Field::Agent]);
        let agent = self.agents.get(&header, Agent::parse);
        let host = match entry[Field::Host] {
            "" => "",
            host => self.hosts.get(host, urls::host_name),
        };
        let place = match &options.geoip {
            Some(geoip) => self.places.get(&client, |it| geoip.place(it)).as_ref().map_err(|it| anyhow!("{it:#}"))?,
            None => &self.nowhere,
        };
        let microseconds = entry.microseconds().map(|it| it.to_string()).unwrap_or_default();
        let values: [&str; NAMES.len()] = [
            line,
            &client,
            entry[Field::User],
            entry[Field::Time],
            method,
            &target,
            &urls::path(&target),
            protocol,
            entry[Field::Status],
            entry[Field::Bytes],
            &referrer,
            self.referrer_hosts.get(urls::origin(&referrer), urls::host),
            &header,
            &agent.browser,
            &agent.os,
            agent.device,
            host,
            &microseconds,
            &place.country,
            &place.province,
            &place.iso_code,
            &place.city,
        ];
        record.extend(values);
        Ok(())
    }
}

/// Parses each distinct text once.
struct Remembered<T> {
    places: HashMap<String, usize>,
    parsed: Vec<T>,
    bytes: usize,
}

impl<T> Default for Remembered<T> {
    fn default() -> Remembered<T> {
        Remembered { places: HashMap::default(), parsed: Vec::new(), bytes: 0 }
    }
}

impl<T> Remembered<T> {
    fn get(&mut self, text: &str, parse: impl FnOnce(&str) -> T) -> &T {
        if let Some(&place) = self.places.get(text) {
            return &self.parsed[place];
        }
        if self.bytes > MAX_REMEMBERED_BYTES {
            *self = Remembered::default();
        }
        self.bytes += text.len() + size_of::<(String, T)>();
        self.places.insert(text.to_owned(), self.parsed.len());
        self.parsed.push(parse(text));
        &self.parsed[self.parsed.len() - 1]
    }
}
