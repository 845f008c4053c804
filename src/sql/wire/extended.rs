//! The extended protocol: parse, bind, describe, execute.

use std::sync::Arc;
use std::time::Duration;

use pgwire::api::Type;
use pgwire::api::portal::{Format, Portal as Binding};
use pgwire::api::results::FieldInfo;
use pgwire::api::stmt::StoredStatement;
use pgwire::messages::PgWireBackendMessage as Backend;
use pgwire::messages::data::{NoData, ParameterDescription};
use pgwire::messages::extendedquery::{
    Bind, BindComplete, Close, CloseComplete, Describe, Execute, Parse, ParseComplete, PortalSuspended,
    TARGET_TYPE_BYTE_STATEMENT,
};
use pgwire::messages::response::EmptyQueryResponse;

use super::connection::Connection;
use super::portals::Progress;
use super::prepared::MOST_STATEMENTS;
use super::{parameters, rows};
use crate::sql::capacity::within;
use crate::sql::error::{Result, State};
use crate::sql::parse::{self, ALL, Fetch, Statement};
use crate::sql::run::Wanted;
use crate::sql::stream::Stream;

impl Connection {
    pub async fn parse(&mut self, message: Parse) -> Result<()> {
        let name = message.name.unwrap_or_default();
        if self.statements.len() >= MOST_STATEMENTS && !self.statements.contains_key(&name) {
            let message = format!("a connection holds at most {MOST_STATEMENTS} prepared statements. Close some");
            return Err(State::TooLarge.because(message));
        }
        self.statements.remove(&name);
        let types = || match parse::statement(&message.query)? {
            Some(statement) => {
                Result::Ok(parameters::types(&statement, &message.type_oids, &self.runner.current()?.1, &self.session))
            }
            None => Ok(Vec::new()),
        };
        let types: Result<Vec<Type>> = self.runner.capacity.chore(types).await;
        let stored = StoredStatement::new(name.clone(), message.query, types?.into_iter().map(Some).collect());
        self.statements.insert(name, Arc::new(stored));
        self.out.put(Backend::ParseComplete(ParseComplete::new())).await
    }

    pub async fn bind(&mut self, message: Bind) -> Result<()> {
        let stored = self.stored(message.statement_name.as_deref().unwrap_or_default())?;
        let binding = Binding::try_new(&message, stored).map_err(|error| State::ProtocolViolation.because(error))?;
        let format = binding.result_column_format.clone();
        self.portals.add(message.portal_name.unwrap_or_default(), Progress::Bound(binding), format, false)?;
        self.out.put(Backend::BindComplete(BindComplete::new())).await
    }

    pub async fn describe(&mut self, message: Describe) -> Result<()> {
        self.begin_statement()?;
        let (name, limit) = (message.name.unwrap_or_default(), self.time_limit());
        let fields = match message.target_type {
            TARGET_TYPE_BYTE_STATEMENT => within(limit, Duration::ZERO, self.describe_statement(&name)).await?,
            _ => within(limit, Duration::ZERO, self.describe_portal(&name)).await?,
        };
        match fields {
            Some(fields) => self.describe_rows(&fields).await,
            None => self.out.put(Backend::NoData(NoData::new())).await,
        }
    }

    pub async fn execute(&mut self, message: Execute) -> Result<()> {
        self.begin_statement()?;
        let name = message.name.unwrap_or_default();
        let most = u64::try_from(message.max_rows).ok().filter(|most| *most > 0).unwrap_or(ALL);
        let spent = match &self.portals.get(&name)?.progress {
            Progress::Open(stream) if stream.position() == 0 => stream.spent,
            _ => Duration::ZERO,
        };
        within(self.time_limit(), spent, self.execute_portal(&name, most)).await
    }

    pub async fn close(&mut self, message: Close) -> Result<()> {
        let name = message.name.unwrap_or_default();
        // Closing what does not exist is no error.
        if message.target_type == TARGET_TYPE_BYTE_STATEMENT {
            self.statements.remove(&name);
        } else {
            let _ = self.portals.close(&name);
        }
        self.out.put(Backend::CloseComplete(CloseComplete::new())).await
    }

    /// The statement with its parameters put in; `None` for an empty one.
    pub async fn bound(&self, binding: &Binding<String>) -> Result<Option<Statement>> {
        let bind = || {
            let mut statement = parse::statement(&binding.statement.statement)?;
            if let Some(query) = statement.as_mut().and_then(Statement::query_mut) {
                parameters::bind(query, binding)?;
            }
            Ok(statement)
        };
        self.runner.capacity.chore(bind).await
    }

    fn stored(&self, name: &str) -> Result<Arc<StoredStatement<String>>> {
        let unknown = || State::UnknownStatement.because(format!("no statement is named `{name}`. Prepare it first"));
        self.statements.get(name).cloned().ok_or_else(unknown)
    }

    async fn describe_statement(&mut self, name: &str) -> Result<Option<Vec<FieldInfo>>> {
        let stored = self.stored(name)?;
        let types: Vec<Type> = stored.parameter_types.iter().flatten().cloned().collect();
        let with_nulls = || {
            let mut statement = parse::statement(&stored.statement)?;
            if let Some(query) = statement.as_mut().and_then(Statement::query_mut) {
                parameters::bind_nulls(query, &types);
            }
            Ok(statement)
        };
        let statement: Result<Option<Statement>> = self.runner.capacity.chore(with_nulls).await;
        let fields = match statement? {
            Some(Statement::Fetch(Fetch { name, is_move: false, .. })) if self.portals.get(&name).is_ok() => {
                Some(self.cursor_fields(&name, &Format::UnifiedText).await?)
            }
            Some(statement) if statement.is_query() => {
                Some(rows::fields(&self.open(statement, Wanted::Columns).await?, &Format::UnifiedText)?)
            }
            _ => None,
        };
        let described = ParameterDescription::new(types.iter().map(Type::oid).collect());
        self.out.put(Backend::ParameterDescription(described)).await?;
        Ok(fields)
    }

    /// Starts a query, whose rows then wait for Execute. That is quicker than describing it and running it.
    async fn describe_portal(&mut self, name: &str) -> Result<Option<Vec<FieldInfo>>> {
        let format = self.portals.get(name)?.format.clone();
        let progress = match self.portals.take(name)? {
            Progress::Bound(binding) => match self.bound(&binding).await? {
                Some(Statement::Fetch(fetch)) => Progress::Fetching(fetch),
                Some(statement) if statement.is_query() => Progress::Open(self.open(statement, Wanted::Rows).await?),
                _ => Progress::Bound(binding),
            },
            other => other,
        };
        let fields = match &progress {
            Progress::Open(stream) => Some(rows::fields(stream, &format)?),
            Progress::Fetching(fetch) if !fetch.is_move => Some(self.cursor_fields(&fetch.name, &format).await?),
            _ => None,
        };
        self.portals.put_back(name, progress);
        Ok(fields)
    }

    async fn execute_portal(&mut self, name: &str, most: u64) -> Result<()> {
        let format = self.portals.get(name)?.format.clone();
        let progress = match self.portals.take(name)? {
            Progress::Bound(binding) => match self.bound(&binding).await? {
                None => return self.out.put(Backend::EmptyQueryResponse(EmptyQueryResponse::new())).await,
                Some(Statement::Fetch(fetch)) => Progress::Fetching(fetch),
                Some(statement) if statement.is_query() => Progress::Open(self.open(statement, Wanted::Rows).await?),
                Some(statement) => return self.run(statement, true).await,
            },
            other => other,
        };
        let left = match progress {
            Progress::Open(stream) => Some(Progress::Open(self.execute_query(stream, &format, most).await?)),
            Progress::Fetching(fetch) => self.fetch(fetch, &format, most).await?.map(Progress::Fetching),
            _ => None,
        };
        left.into_iter().for_each(|left| self.portals.put_back(name, left));
        Ok(())
    }

    async fn execute_query(&mut self, mut stream: Stream, format: &Format, most: u64) -> Result<Stream> {
        if most == ALL && stream.position() == 0 {
            stream.complete(self.runner.capacity.service.settings.max_rows).await?;
        }
        match self.send_rows(&mut stream, format, most).await? {
            sent if sent == most => self.out.put(Backend::PortalSuspended(PortalSuspended::new())).await?,
            sent => self.complete(format!("SELECT {sent}")).await?,
        }
        Ok(stream)
    }
}
