//! Noticing a CDN or a public load balancer, whose few addresses would pass for all the visitors.

use std::net::IpAddr;

use anyhow::{Result, ensure};

use super::client::{TrustedProxies, address};

/// One client that makes up a forwarded address shows nothing.
const ENOUGH_SENDERS: usize = 3;

/// The requests whose client says that it forwards them for someone else.
#[derive(Default)]
pub struct Relays {
    requests: u64,
    relayed: u64,
    /// The first such client.
    example: String,
    /// The first few for whom they say so.
    senders: Vec<IpAddr>,
}

impl Relays {
    #[inline]
    pub fn add(&mut self, client: &str, forwarded: &str, proxies: &TrustedProxies) {
        self.requests += 1;
        if forwarded.is_empty() || forwarded.starts_with(client) || !proxies.is_default {
            return;
        }
        let first = forwarded.split(',').next().and_then(|first| address(first.trim_ascii()));
        let Some(sender) = first.filter(|it| !proxies.contains(*it) && Some(*it) != address(client)) else { return };
        self.relayed += 1;
        if self.example.is_empty() {
            self.example = client.to_owned();
        }
        if self.senders.len() < ENOUGH_SENDERS && !self.senders.contains(&sender) {
            self.senders.push(sender);
        }
    }

    pub fn check(&self) -> Result<()> {
        ensure!(
            2 * self.relayed <= self.requests || self.senders.len() < ENOUGH_SENDERS,
            "{} of its {} requests came through public proxies such as {}, which would count as the visitors. Give \
             --trusted-proxies private,NETWORK with the networks of your CDN or load balancer, or just private if \
             you have none",
            self.relayed,
            self.requests,
            self.example
        );
        Ok(())
    }
}
