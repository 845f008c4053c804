//! Slows the guessing of passwords.

use std::net::{IpAddr, Ipv6Addr};
use std::sync::Arc;
use std::time::Duration;

use moka::sync::Cache;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::{Instant, sleep_until};

/// After a wrong password, no other from its address is looked at for so long. Delaying only the refusal would not do,
/// since a guesser can open many connections, and need not wait to be refused.
const PAUSE: Duration = Duration::from_millis(250);
const MOST_ADDRESSES: u64 = 100_000;

/// For each address, when its next password may be checked.
pub struct Throttle(Cache<IpAddr, Arc<Mutex<Instant>>>);

/// The right to check one password.
pub struct Attempt(OwnedMutexGuard<Instant>);

impl Throttle {
    pub fn new() -> Throttle {
        Throttle(Cache::builder().max_capacity(MOST_ADDRESSES).time_to_idle(Duration::from_secs(60)).build())
    }

    pub async fn attempt(&self, address: IpAddr) -> Attempt {
        let next = self.0.get_with(origin(address), || Arc::new(Mutex::new(Instant::now()))).lock_owned().await;
        if *next > Instant::now() {
            sleep_until(*next).await;
        }
        Attempt(next)
    }
}

impl Attempt {
    pub async fn failed(mut self) {
        *self.0 = Instant::now() + PAUSE;
        sleep_until(*self.0).await;
    }
}

/// One IPv6 host can choose any address of its /64.
pub fn origin(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_wrong_password_holds_up_its_own_address_even_if_the_client_leaves() {
        let (throttle, before) = (Throttle::new(), Instant::now());
        let address = |text: &str| text.parse().unwrap();
        assert!(throttle.attempt(address("2001:db8::1")).await.failed().now_or_never().is_none());
        assert!(*throttle.attempt(address("2001:db8::2")).await.0 >= before + PAUSE);
        assert!(Instant::now() >= before + PAUSE);
        throttle.attempt(address("192.0.2.1")).await.failed().now_or_never();
        assert!(throttle.attempt(address("192.0.2.2")).now_or_never().is_some());
    }
}
