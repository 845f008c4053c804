//! Prepared statements: parse, bind, describe, execute.

use std::collections::HashSet;
use std::fmt::Debug;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::{Sink, SinkExt};
use pgwire::api::portal::{Format, Portal, PortalExecutionState};
use pgwire::api::query::{ExtendedQueryHandler, send_ready_for_query};
use pgwire::api::results::{DescribePortalResponse, DescribeResponse, DescribeStatementResponse, Response};
use pgwire::api::stmt::{NoopQueryParser, StoredStatement};
use pgwire::api::store::PortalStore;
use pgwire::api::{ClientInfo, ClientPortalStore, ConnectionHandle, DEFAULT_NAME, Type};
use pgwire::error::{PgWireError, PgWireResult};
use pgwire::messages::PgWireBackendMessage;
use pgwire::messages::extendedquery::{
    Close, CloseComplete, Execute, Parse, ParseComplete, Sync as SyncMessage, TARGET_TYPE_BYTE_STATEMENT,
};
use pgwire::messages::response::TransactionStatus;

use super::connection::Connection;
use super::{parameters, rows};
use crate::sql::database::Rows;
use crate::sql::error::{Result, State};
use crate::sql::parse::{self, Statement};
use crate::sql::run::Wanted;
use crate::sql::session::Command;

/// Drivers keep some hundreds of statements. A portal can hold a whole result.
pub const MOST_STATEMENTS: usize = 1024;
const MOST_PORTALS: usize = 64;
/// pgwire makes room for as many rows as a client asks for at once.
const LARGEST_FETCH: i32 = 1 << 20;

/// A statement is kept as its text, which is far smaller than its syntax tree.
#[async_trait]
impl ExtendedQueryHandler for Connection {
    type Statement = String;
    type QueryParser = NoopQueryParser;

    fn query_parser(&self) -> Arc<NoopQueryParser> {
        Arc::new(NoopQueryParser)
    }

    async fn on_parse<C>(&self, client: &mut C, message: Parse) -> PgWireResult<()>
    where
        C: ClientInfo + ClientPortalStore + Sink<PgWireBackendMessage> + Unpin + Send + Sync,
        C::PortalStore: PortalStore<Statement = String>,
        C::Error: Debug,
        PgWireError: From<C::Error>,
    {
        let name = message.name.unwrap_or_else(|| DEFAULT_NAME.to_owned());
        let statement = parse::statement(&message.query)?;
        hold(&mut self.names().statements, &name, MOST_STATEMENTS, "prepared statements")?;
        if let Some(statement) = statement {
            let types = parameters::types(&statement, &message.type_oids, &self.runner.current()?.1);
            let stored = StoredStatement::new(name, message.query, types.into_iter().map(Some).collect());
            client.portal_store().put_statement(Arc::new(stored));
        } else {
            client.portal_store().put_empty_statement(&name);
        }
        Ok(client.feed(PgWireBackendMessage::ParseComplete(ParseComplete::new())).await?)
    }

    async fn do_describe_statement<C>(
        &self,
        _: &mut C,
        stored: &StoredStatement<String>,
    ) -> PgWireResult<DescribeStatementResponse>
    where
        C: Send,
    {
        let types: Vec<Type> = stored.parameter_types.iter().flatten().cloned().collect();
        let session = self.session().clone();
        let statement = self.prepared().resolve(parsed(stored)?)?;
        let columns = match statement {
            Statement::Select(mut query) => {
                parameters::bind_nulls(&mut query, &types);
                self.runner.answer(*query, Wanted::Columns, &session).await?
            }
            Statement::Explain(_) => Rows::of_lines("QUERY PLAN", [])?,
            Statement::Session(Command::Show(name)) => self.show(&name)?,
            _ => return Ok(DescribeStatementResponse::no_data()),
        };
        Ok(DescribeStatementResponse::new(types, rows::fields(&columns, &Format::UnifiedText)?))
    }

    /// Runs the statement, whose rows then wait for Execute. That is quicker than describing it and running it.
    async fn do_describe_portal<C>(
        &self,
        client: &mut C,
        portal: &Portal<String>,
    ) -> PgWireResult<DescribePortalResponse>
    where
        C: ClientInfo + ClientPortalStore + Unpin + Send + Sync,
        C::PortalStore: PortalStore<Statement = String>,
    {
        if let PortalExecutionState::Suspended(response) = &*portal.state.lock().await {
            return Ok(DescribePortalResponse::new(response.row_schema().to_vec()));
        }
        let statement = self.prepared().resolve(bound(portal)?)?;
        if !matches!(statement, Statement::Select(_) | Statement::Explain(_) | Statement::Session(Command::Show(_))) {
            return Ok(DescribePortalResponse::no_data());
        }
        hold(&mut self.names().portals, &portal.name, MOST_PORTALS, "open results")?;
        let handle = client.session_extensions().get::<Arc<ConnectionHandle>>().unwrap_or_default();
        let cancelled = handle.start_query().await;
        let response = tokio::select! {
            Ok(()) = cancelled => return Err(PgWireError::QueryCanceled),
            response = self.execute(client, statement, &portal.result_column_format) => response?,
        };
        let Response::Query(response) = response else { return Ok(DescribePortalResponse::no_data()) };
        let fields = response.row_schema().to_vec();
        if matches!(*portal.state.lock().await, PortalExecutionState::Finished) {
            return Ok(DescribePortalResponse::new(fields));
        }
        portal.start(response).await;
        Ok(DescribePortalResponse::new(fields))
    }

    async fn on_execute<C>(&self, client: &mut C, mut message: Execute) -> PgWireResult<()>
    where
        C: ClientInfo + ClientPortalStore + Sink<PgWireBackendMessage> + Unpin + Send + Sync,
        C::PortalStore: PortalStore<Statement = String>,
        C::Error: Debug,
        PgWireError: From<C::Error>,
    {
        if !(0..=LARGEST_FETCH).contains(&message.max_rows) {
            message.max_rows = 0;
        }
        self._on_execute(client, message).await
    }

    async fn do_query<C>(&self, client: &mut C, portal: &Portal<String>, _: usize) -> PgWireResult<Response>
    where
        C: ClientInfo + ClientPortalStore + Unpin + Send + Sync,
        C::PortalStore: PortalStore<Statement = String>,
    {
        hold(&mut self.names().portals, &portal.name, MOST_PORTALS, "open results")?;
        Ok(self.execute(client, bound(portal)?, &portal.result_column_format).await?)
    }

    async fn on_close<C>(&self, client: &mut C, message: Close) -> PgWireResult<()>
    where
        C: ClientInfo + ClientPortalStore + Sink<PgWireBackendMessage> + Unpin + Send + Sync,
        C::PortalStore: PortalStore<Statement = String>,
        C::Error: Debug,
        PgWireError: From<C::Error>,
    {
        let name = message.name.as_deref().unwrap_or(DEFAULT_NAME);
        if message.target_type == TARGET_TYPE_BYTE_STATEMENT {
            self.names().statements.remove(name);
            client.portal_store().rm_statement(name);
        } else {
            self.names().portals.remove(name);
            client.portal_store().rm_portal(name);
        }
        Ok(client.feed(PgWireBackendMessage::CloseComplete(CloseComplete::new())).await?)
    }

    async fn on_sync<C>(&self, client: &mut C, _: SyncMessage) -> PgWireResult<()>
    where
        C: ClientInfo + ClientPortalStore + Sink<PgWireBackendMessage> + Unpin + Send + Sync,
        C::PortalStore: PortalStore<Statement = String>,
        C::Error: Debug,
        PgWireError: From<C::Error>,
    {
        // Portals last as long as their transaction.
        if client.transaction_status() == TransactionStatus::Idle {
            self.names().portals.clear();
            client.portal_store().clear_portals();
        }
        send_ready_for_query(client, client.transaction_status()).await?;
        self.end_statements();
        Ok(())
    }
}

fn hold(names: &mut HashSet<String>, name: &str, most: usize, what: &str) -> Result<()> {
    if names.len() >= most && !names.contains(name) {
        return Err(State::TooLarge.because(format!("a connection holds at most {most} {what}. Close some")));
    }
    names.insert(name.to_owned());
    Ok(())
}

fn parsed(stored: &StoredStatement<String>) -> Result<Statement> {
    parse::statement(&stored.statement)?.ok_or_else(|| State::Internal.because("a prepared statement is empty"))
}

fn bound(portal: &Portal<String>) -> Result<Statement> {
    let mut statement = parsed(&portal.statement)?;
    if let Statement::Select(query) | Statement::Explain(query) = &mut statement {
        parameters::bind(query, portal)?;
    }
    Ok(statement)
}
