//! Takes a client's messages one by one, until it leaves.

use pgwire::api::ConnectionHandle;
use pgwire::messages::PgWireFrontendMessage as Frontend;

use super::connection::Connection;
use super::socket::{self, Incoming, Received};
use crate::sql::error::{Result, State};

impl Connection {
    /// An error means that the client can be told nothing more.
    pub async fn serve(mut self, mut incoming: Incoming, cancels: &ConnectionHandle) -> Result<()> {
        let idle_timeout = self.runner.capacity.service.settings.sql.idle_timeout;
        // After an error in the extended protocol, all up to the next Sync is passed over.
        let mut awaits_sync = false;
        // A cancel request counts from a client's first message until the server is ready again.
        let mut cancel = None;
        loop {
            let received = tokio::select! {
                biased;
                () = self.portals.end_idle(idle_timeout) => continue,
                received = incoming.next() => received,
            };
            let (outcome, ends_exchange) = match received {
                Received::End => return Ok(()),
                Received::Malformed(cause) => {
                    let message = format!("a message cannot be read: {cause}. Connect again");
                    return self.fail(State::ProtocolViolation.because(message)).await;
                }
                Received::Message(Frontend::Sync(_)) => (Ok(()), true),
                _ if awaits_sync => continue,
                Received::Oversized { is_simple_query } => (Err(socket::oversized()), is_simple_query),
                Received::Message(message) => {
                    let is_simple_query = matches!(message, Frontend::Query(_));
                    let cancelled = match &mut cancel {
                        Some(cancelled) => cancelled,
                        none => none.insert(cancels.start_query().await),
                    };
                    // Dropping the work stops DuckDB.
                    let outcome = tokio::select! {
                        biased;
                        outcome = self.take(message) => outcome,
                        _ = cancelled => Err(State::Cancelled.because("the statement was cancelled, as the client asked")),
                        () = incoming.closed() => return Ok(()),
                    };
                    (outcome, is_simple_query)
                }
            };
            awaits_sync = outcome.is_err() && !ends_exchange;
            if let Err(error) = outcome {
                self.fail(error).await?;
            }
            if ends_exchange {
                cancel = None;
                self.ready().await?;
            }
        }
    }

    async fn take(&mut self, message: Frontend) -> Result<()> {
        match message {
            Frontend::Query(message) => self.query(&message.query).await,
            Frontend::Parse(message) => self.parse(message).await,
            Frontend::Bind(message) => self.bind(message).await,
            Frontend::Describe(message) => self.describe(message).await,
            Frontend::Execute(message) => self.execute(message).await,
            Frontend::Close(message) => self.close(message).await,
            Frontend::Flush(_) => self.out.flush().await,
            // The data of a COPY FROM that was refused.
            _ => Ok(()),
        }
    }
}
