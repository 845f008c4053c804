//! PostgreSQL's protocol. Only this module knows its messages.

mod connection;
mod extended;
mod login;
mod parameters;
mod prepared;
mod rows;

use std::sync::Arc;
use std::time::Duration;

use pgwire::api::PgWireServerHandlers;
use pgwire::api::auth::StartupHandler;
use pgwire::api::cancel::{CancelHandler, DefaultCancelHandler};
use pgwire::api::query::{ExtendedQueryHandler, SimpleQueryHandler};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use self::connection::Connection;
pub use self::connection::InFlight;
pub use self::login::Door;
use self::login::Login;
use super::run::Runner;

/// Sockets beyond the limit on connections, for cancelling and for being told of the limit.
const SPARE_SOCKETS: usize = 64;

struct Handlers {
    login: Arc<Login>,
    connection: Arc<Connection>,
    cancel: Arc<DefaultCancelHandler>,
}

pub async fn accept(listener: TcpListener, door: Door, runner: Runner, in_flight: InFlight) {
    let sockets = Arc::new(Semaphore::new(door.most_connections + SPARE_SOCKETS));
    let cancel = Arc::new(DefaultCancelHandler::new(door.connections.clone()));
    let (door, runner) = (Arc::new(door), Arc::new(runner));
    while let Ok(place) = sockets.clone().acquire_owned().await {
        let socket = match listener.accept().await {
            Ok((socket, _)) => socket,
            Err(error) => {
                tracing::warn!("cannot accept a SQL connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let connection = Arc::new(Connection::new(runner.clone(), in_flight.clone()));
        let login = Arc::new(Login::new(door.clone(), connection.clone()));
        let (tls, handlers) = (door.tls.clone(), Handlers { login, connection, cancel: cancel.clone() });
        tokio::spawn(async move {
            if let Err(error) = pgwire::tokio::process_socket(socket, tls, handlers).await {
                tracing::debug!("a SQL connection broke: {error}");
            }
            drop(place);
        });
    }
}

impl PgWireServerHandlers for Handlers {
    fn startup_handler(&self) -> Arc<impl StartupHandler> {
        self.login.clone()
    }

    fn simple_query_handler(&self) -> Arc<impl SimpleQueryHandler> {
        self.connection.clone()
    }

    fn extended_query_handler(&self) -> Arc<impl ExtendedQueryHandler> {
        self.connection.clone()
    }

    fn cancel_handler(&self) -> Arc<impl CancelHandler> {
        self.cancel.clone()
    }
}
