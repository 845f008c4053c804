//! PostgreSQL's protocol. Only this module knows its messages.
//!
//! pgwire encodes and decodes them, and runs TLS and SCRAM. Its own loop over a client's messages is not used, since that
//! reads any message whole, and gathers a portal's rows before it sends them.

mod connection;
mod copy;
mod cursors;
mod dialogue;
mod extended;
mod login;
mod parameters;
mod portals;
mod prepared;
mod rows;
mod socket;
mod statements;
mod throttle;

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use tokio::net::TcpListener;
use tokio::task::AbortHandle;
use tokio::time::timeout;

use self::connection::Connection;
pub use self::connection::InFlight;
use self::login::Admitted;
pub use self::login::Door;
use super::run::Runner;

/// So many more logins than connections can be under way.
const SPARE_LOGINS: usize = 64;
const LOGIN_TIME: Duration = Duration::from_secs(30);

pub async fn accept(listener: TcpListener, door: Door, runner: Runner, in_flight: InFlight) {
    let (door, runner) = (Arc::new(door), Arc::new(runner));
    let mut logins: Vec<(IpAddr, AbortHandle)> = Vec::new();
    loop {
        let (socket, peer) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!("cannot accept a SQL connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        make_room(&mut logins, door.most_connections + SPARE_LOGINS);
        let (door, runner, in_flight) = (door.clone(), runner.clone(), in_flight.clone());
        let login = tokio::spawn(async move {
            match timeout(LOGIN_TIME, door.log_in(socket, runner.timezone())).await {
                Ok(Ok(Some(admitted))) => drop(tokio::spawn(serve(admitted, runner, in_flight))),
                Ok(Ok(None)) => {}
                Ok(Err(error)) => tracing::debug!("a SQL login from {peer} broke: {error}"),
                Err(_) => tracing::debug!("a SQL login from {peer} was not finished in {LOGIN_TIME:?}"),
            }
        });
        logins.push((throttle::origin(peer.ip()), login.abort_handle()));
    }
}

/// Ends the oldest login from the address that has the most, so that unfinished ones never keep a new client out.
fn make_room(logins: &mut Vec<(IpAddr, AbortHandle)>, most: usize) {
    logins.retain(|(_, login)| !login.is_finished());
    if logins.len() >= most {
        let counts = logins.iter().counts_by(|(origin, _)| *origin);
        let oldest = logins.iter().position_min_by_key(|(origin, _)| std::cmp::Reverse(counts[origin]));
        logins.remove(oldest.unwrap_or(0)).1.abort();
    }
}

async fn serve(admitted: Admitted, runner: Arc<Runner>, in_flight: InFlight) {
    let Admitted { socket, unread, session, cancels, place: _place, registration: _registration } = admitted;
    let (incoming, outgoing) = socket::split(socket, unread, runner.capacity.service.settings.sql.idle_timeout);
    if let Err(error) = Connection::new(runner, outgoing, session, in_flight).serve(incoming, &cancels).await {
        tracing::debug!("a SQL connection broke: {}", error.message);
    }
}
