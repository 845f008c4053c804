//! One client's state, and the ending of its transactions.

use std::collections::HashMap;
use std::sync::Arc;

use pgwire::api::stmt::StoredStatement;
use pgwire::messages::PgWireBackendMessage as Backend;
use pgwire::messages::response::{CommandComplete, ReadyForQuery, TransactionStatus};
use pgwire::messages::startup::ParameterStatus;
use tokio::sync::{OwnedRwLockReadGuard, RwLock};

use super::portals::Portals;
use super::prepared::Prepared;
use super::socket::Outgoing;
use crate::sql::error::{Error, Result, State};
use crate::sql::run::Runner;
use crate::sql::session::{Command, Session};
use crate::sql::transaction::{Block, Mark, Transaction};
use crate::sql::values::zone::Zone;

/// Each statement reads it until its rows are sent. Asking to write it waits for those, and refuses new ones.
pub type InFlight = Arc<RwLock<()>>;

pub struct Connection {
    pub runner: Arc<Runner>,
    pub out: Outgoing,
    pub session: Session,
    pub transaction: Transaction,
    /// Those of Parse messages. Each is kept as its text, which is far smaller than its syntax tree.
    pub statements: HashMap<String, Arc<StoredStatement<String>>>,
    pub prepared: Prepared,
    pub portals: Portals,
    /// What the client was last told of its settings.
    reported: Vec<(String, String)>,
    in_flight: InFlight,
    flying: Option<OwnedRwLockReadGuard<()>>,
}

impl Connection {
    pub fn new(runner: Arc<Runner>, out: Outgoing, session: Session, in_flight: InFlight) -> Connection {
        let (transaction, statements, prepared, portals, flying) = Default::default();
        let reported = session.reported(runner.timezone());
        Connection { runner, out, session, transaction, statements, prepared, portals, reported, in_flight, flying }
    }

    pub fn zone(&self) -> Zone {
        self.session.zone(self.runner.timezone())
    }

    pub fn begin_statement(&mut self) -> Result<()> {
        if self.flying.is_none() {
            let guard = self.in_flight.clone().try_read_owned();
            self.flying = Some(guard.map_err(|_| State::Stopping.because("the server is stopping. Connect again"))?);
        }
        if self.transaction.start.is_none() {
            self.transaction.start = Some(self.mark());
            self.session.began_at = Some(chrono::Utc::now().timestamp_micros());
        }
        Ok(())
    }

    pub async fn complete(&mut self, tag: impl Into<String>) -> Result<()> {
        self.out.put(Backend::CommandComplete(CommandComplete::new(tag.into()))).await
    }

    pub async fn fail(&mut self, error: Error) -> Result<()> {
        match self.transaction.block {
            Block::Implicit => self.roll_back(),
            _ => self.transaction.block = Block::Failed,
        }
        self.out.put(Backend::ErrorResponse(error.into_info().into())).await?;
        self.out.flush().await
    }

    /// For when the client has been sent all that it asked for.
    pub async fn ready(&mut self) -> Result<()> {
        let status = match self.transaction.block {
            Block::Implicit => {
                self.commit();
                TransactionStatus::Idle
            }
            Block::Explicit => TransactionStatus::Transaction,
            Block::Failed => TransactionStatus::Error,
        };
        let before = std::mem::replace(&mut self.reported, self.session.reported(self.runner.timezone()));
        for (name, value) in self.reported.iter().filter(|setting| !before.contains(setting)) {
            self.out.put(Backend::ParameterStatus(ParameterStatus::new(name.clone(), value.clone()))).await?;
        }
        self.out.put(Backend::ReadyForQuery(ReadyForQuery::new(status))).await?;
        self.out.flush().await?;
        self.flying = None;
        Ok(())
    }

    /// Gives the command's tag.
    pub fn obey(&mut self, command: Command) -> Result<&'static str> {
        let tag = command.tag();
        match command {
            Command::Begin if self.transaction.block == Block::Implicit => self.transaction.block = Block::Explicit,
            Command::Begin | Command::Nothing(_) => {}
            Command::Commit => self.commit(),
            Command::Rollback => self.roll_back(),
            Command::Savepoint(name) => self.transaction.save(name, self.mark())?,
            Command::Release(name) => self.transaction.release(&name)?,
            Command::RollbackTo(name) => {
                let mark = self.transaction.roll_back_to(&name)?;
                self.restore(mark);
            }
            Command::Set { name, value, is_local } => {
                self.session.set(&name, value.as_deref(), is_local, self.runner.timezone())?;
            }
            Command::ResetAll => self.session.reset(),
            Command::DiscardAll => {
                self.session.reset();
                self.obey(Command::Deallocate(None))?;
                self.obey(Command::Close(None))?;
            }
            Command::Deallocate(Some(name)) => {
                self.prepared.forget(&name);
                self.statements.remove(&name);
            }
            Command::Deallocate(None) => {
                self.prepared = Prepared::default();
                self.statements.retain(|name, _| name.is_empty());
            }
            Command::Close(Some(name)) => self.portals.close(&name)?,
            Command::Close(None) => self.portals.close_after(0),
        }
        Ok(tag)
    }

    fn commit(&mut self) {
        self.transaction = Transaction::default();
        self.session.end_transaction();
        self.portals.end_transaction();
    }

    fn roll_back(&mut self) {
        if let Some(start) = self.transaction.start.take() {
            self.restore(start);
        }
        self.commit();
    }

    fn mark(&self) -> Mark {
        Mark { session: self.session.clone(), portals: self.portals.opened }
    }

    fn restore(&mut self, mark: Mark) {
        self.session = mark.session;
        self.portals.close_after(mark.portals);
    }
}
