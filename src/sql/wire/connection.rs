//! Runs the statements of one connection.

use std::collections::HashSet;
use std::fmt::Debug;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use futures_util::Sink;
use pgwire::api::portal::Format;
use pgwire::api::query::SimpleQueryHandler;
use pgwire::api::results::{Response, Tag};
use pgwire::api::store::PortalStore;
use pgwire::api::{ClientInfo, ClientPortalStore};
use pgwire::error::{PgWireError, PgWireResult};
use pgwire::messages::PgWireBackendMessage;
use pgwire::messages::response::TransactionStatus;
use pgwire::messages::simplequery::Query;
use tokio::sync::{OwnedRwLockReadGuard, RwLock};

use super::prepared::Prepared;
use super::rows;
use crate::sql::database::Rows;
use crate::sql::error::{Result, State};
use crate::sql::parse::{self, Statement};
use crate::sql::run::{Runner, Wanted};
use crate::sql::session::{Command, Session};

/// Each statement reads it until its rows are sent. Asking to write it waits for those, and refuses new ones.
pub type InFlight = Arc<RwLock<()>>;

pub struct Connection {
    pub runner: Arc<Runner>,
    session: Mutex<Session>,
    names: Mutex<Names>,
    prepared: Mutex<Prepared>,
    in_flight: InFlight,
    flying: Mutex<Option<OwnedRwLockReadGuard<()>>>,
}

/// Of what the client has prepared and bound, and not yet closed.
#[derive(Default)]
pub struct Names {
    pub statements: HashSet<String>,
    pub portals: HashSet<String>,
}

impl Connection {
    pub fn new(runner: Arc<Runner>, in_flight: InFlight) -> Connection {
        let (session, names, prepared, flying) = Default::default();
        Connection { runner, session, names, prepared, in_flight, flying }
    }

    fn begin_statement(&self) -> Result<()> {
        let mut flying = self.flying.lock().unwrap_or_else(PoisonError::into_inner);
        let guard = flying.take().map_or_else(|| self.in_flight.clone().try_read_owned(), Ok);
        *flying = Some(guard.map_err(|_| State::Stopping.because("the server is stopping. Connect again"))?);
        Ok(())
    }

    /// For when the client has been sent all that it asked for.
    pub fn end_statements(&self) {
        self.flying.lock().unwrap_or_else(PoisonError::into_inner).take();
    }

    pub fn session(&self) -> MutexGuard<'_, Session> {
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn names(&self) -> MutexGuard<'_, Names> {
        self.names.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn prepared(&self) -> MutexGuard<'_, Prepared> {
        self.prepared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn execute<C>(&self, client: &mut C, statement: Statement, format: &Format) -> Result<Response>
    where
        C: ClientInfo + ClientPortalStore<PortalStore: PortalStore>,
    {
        self.begin_statement()?;
        // A client that leaves takes its statement with it.
        client.set_cancel_on_disconnect(true);
        let session = self.session().clone();
        let rows = match statement {
            Statement::Select(query) => self.runner.answer(*query, Wanted::Rows, &session).await?,
            Statement::Explain(query) => self.runner.answer(*query, Wanted::Explanation, &session).await?,
            Statement::Prepare { name, text, .. } => {
                return self.prepared().keep(name, text).map(|()| Response::Execution(Tag::new("PREPARE")));
            }
            Statement::Execute { name, arguments } => {
                let query = self.prepared().bound(&name, arguments)?;
                self.runner.answer(*query, Wanted::Rows, &session).await?
            }
            Statement::Session(command) => return self.obey(client, command, format),
        };
        rows::response(rows, format, self.runner.timezone()).map(Response::Query)
    }

    pub fn show(&self, name: &str) -> Result<Rows> {
        let session = self.session();
        let (name, value) = session.show(name, self.runner.timezone())?;
        Rows::of_lines(name, [value.to_owned()])
    }

    fn obey<C>(&self, client: &C, command: Command, format: &Format) -> Result<Response>
    where
        C: ClientInfo + ClientPortalStore<PortalStore: PortalStore>,
    {
        let forget_all = || {
            *self.prepared() = Prepared::default();
            self.names().statements.drain().for_each(|name| client.portal_store().rm_statement(&name));
        };
        let tag = match command {
            Command::Begin => return Ok(Response::TransactionStart(Tag::new("BEGIN"))),
            Command::End(tag) => {
                self.session().end_transaction();
                return Ok(Response::TransactionEnd(Tag::new(tag)));
            }
            Command::Show(name) => {
                return rows::response(self.show(&name)?, format, self.runner.timezone()).map(Response::Query);
            }
            Command::Set { is_local: true, .. } if client.transaction_status() == TransactionStatus::Idle => "SET",
            Command::Set { name, value, is_local } => {
                self.session().set(&name, value.as_deref(), is_local, self.runner.timezone())?;
                "SET"
            }
            Command::ResetAll(tag) => {
                self.session().reset();
                if tag != "RESET" {
                    forget_all();
                }
                tag
            }
            Command::Deallocate(name) if name.eq_ignore_ascii_case("all") => {
                forget_all();
                "DEALLOCATE ALL"
            }
            Command::Deallocate(name) => {
                self.prepared().forget(&name);
                self.names().statements.remove(&name);
                client.portal_store().rm_statement(&name);
                "DEALLOCATE"
            }
            Command::Nothing(tag) => tag,
        };
        Ok(Response::Execution(Tag::new(tag)))
    }
}

#[async_trait]
impl SimpleQueryHandler for Connection {
    async fn on_query<C>(&self, client: &mut C, query: Query) -> PgWireResult<()>
    where
        C: ClientInfo + ClientPortalStore + Sink<PgWireBackendMessage> + Unpin + Send + Sync,
        C::PortalStore: PortalStore,
        C::Error: Debug,
        PgWireError: From<C::Error>,
    {
        let outcome = self._on_query(client, query).await;
        self.end_statements();
        outcome
    }

    async fn do_query<C>(&self, client: &mut C, query: &str) -> PgWireResult<Vec<Response>>
    where
        C: ClientInfo + ClientPortalStore + Unpin + Send + Sync,
        C::PortalStore: PortalStore,
    {
        let Some(statement) = parse::statement(query)? else { return Ok(vec![Response::EmptyQuery]) };
        Ok(vec![self.execute(client, statement, &Format::UnifiedText).await?])
    }
}
