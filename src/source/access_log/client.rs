//! Who sent a request, behind any proxies.

use std::borrow::Cow;
use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use ipnet::IpNet;
use itertools::Itertools;
use serde::Deserialize;

/// The private, loopback and link-local networks, and the shared one from which clouds' load balancers connect.
const PRIVATE: &str = "10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,100.64.0.0/10,127.0.0.0/8,169.254.0.0/16,\
                       ::1/128,fc00::/7,fe80::/10";

/// The networks whose word on the client is believed.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Listed")]
pub struct TrustedProxies {
    networks: Vec<IpNet>,
    /// Whether the user has said nothing about them.
    pub(super) is_default: bool,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a list of networks")]
enum Listed {
    Items(Vec<String>),
    Joined(String),
}

impl TrustedProxies {
    pub(super) fn contains(&self, address: IpAddr) -> bool {
        self.networks.iter().any(|network| network.contains(&address))
    }

    /// The last address that is not trusted, or else the first, in one spelling and without a port.
    ///
    /// Each proxy appends the address that it was reached from, so what stands before that one may be made up.
    pub(super) fn client<'a>(&self, peer: &'a str, forwarded: &'a str) -> Cow<'a, str> {
        if forwarded.is_empty() && !peer.bytes().any(|byte| byte == b':' || byte == b',') {
            return peer.into();
        }
        // A proxy on the same machine may connect through a socket file.
        let hops = peer.rsplit(',').chain(forwarded.rsplit(',')).map(str::trim_ascii);
        let mut client = None;
        for hop in hops.filter(|hop| !hop.is_empty() && *hop != "unix:") {
            let Some(address) = address(hop) else { break };
            client = Some(address);
            if !self.contains(address) {
                break;
            }
        }
        client.map_or_else(|| without_port(peer).into(), |client| client.to_string().into())
    }
}

/// With or without a port. An IPv6 address has many spellings, one of them for each IPv4 address.
pub fn address(text: &str) -> Option<IpAddr> {
    let parse = |text: &str| text.trim_start_matches('[').trim_end_matches(']').parse::<IpAddr>().ok();
    parse(text).or_else(|| parse(without_port(text))).map(|address| address.to_canonical())
}

pub fn has_port(address: &str) -> bool {
    address.parse::<SocketAddr>().is_ok()
}

fn without_port(text: &str) -> &str {
    text.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(text, |(name, _)| name)
}

impl Default for TrustedProxies {
    fn default() -> TrustedProxies {
        TrustedProxies { is_default: true, ..PRIVATE.parse().expect("valid networks") }
    }
}

impl FromStr for TrustedProxies {
    type Err = String;

    fn from_str(list: &str) -> Result<TrustedProxies, String> {
        let mut networks = Vec::new();
        for item in list.split([',', ' ']) {
            match (item, item.parse::<IpNet>().or_else(|_| item.parse::<IpAddr>().map(IpNet::from))) {
                ("" | "none", _) => {}
                ("private", _) => networks.extend(TrustedProxies::default().networks),
                (_, Ok(network)) => networks.push(network),
                (_, Err(_)) => {
                    return Err(format!(
                        "`{item}` is not a network. Give one such as 198.51.100.0/24, private or none"
                    ));
                }
            }
        }
        Ok(TrustedProxies { networks: IpNet::aggregate(&networks), is_default: false })
    }
}

impl TryFrom<Listed> for TrustedProxies {
    type Error = String;

    fn try_from(listed: Listed) -> Result<TrustedProxies, String> {
        match listed {
            Listed::Items(items) => items.join(",").parse(),
            Listed::Joined(text) => text.parse(),
        }
    }
}

/// The same for every way to list the same addresses.
impl fmt::Display for TrustedProxies {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}", self.networks.iter().format(","))
    }
}
