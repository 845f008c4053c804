//! Runs statements, and sends their rows.

use std::time::Duration;

use duckdb::arrow::array::Array;
use pgwire::api::portal::Format;
use pgwire::api::results::FieldInfo;
use pgwire::messages::PgWireBackendMessage as Backend;
use pgwire::messages::data::{DataRow, RowDescription};
use pgwire::messages::response::EmptyQueryResponse;

use super::connection::Connection;
use super::rows;
use crate::sql::capacity::within;
use crate::sql::database::Rows;
use crate::sql::error::{Result, State};
use crate::sql::parse::{self, ALL, Statement};
use crate::sql::run::Wanted;
use crate::sql::stream::Stream;
use crate::sql::transaction::Block;

impl Connection {
    /// The simple protocol. The first error ends the message.
    pub async fn query(&mut self, text: &str) -> Result<()> {
        let statements = self.runner.capacity.chore(|| parse::statements(text)).await?;
        if statements.is_empty() {
            return self.out.put(Backend::EmptyQueryResponse(EmptyQueryResponse::new())).await;
        }
        let is_alone = statements.len() == 1;
        for statement in statements {
            self.begin_statement()?;
            within(self.time_limit(), Duration::ZERO, self.run_simply(statement?, is_alone)).await?;
        }
        Ok(())
    }

    /// The session's own limit, which unlike the server's covers the sending of rows.
    pub fn time_limit(&self) -> Duration {
        self.session.time_limit().unwrap_or(Duration::MAX)
    }

    async fn run_simply(&mut self, statement: Statement, is_alone: bool) -> Result<()> {
        if let Statement::Fetch(fetch) = &statement {
            let format = self.portals.get(&fetch.name)?.format.clone();
            if !fetch.is_move {
                let fields = self.cursor_fields(&fetch.name, &format).await?;
                self.describe_rows(&fields).await?;
            }
            return self.fetch(fetch.clone(), &format, ALL).await.map(drop);
        }
        if !statement.is_query() {
            return self.run(statement, is_alone).await;
        }
        let is_show = matches!(statement, Statement::Show(_));
        let mut stream = self.open(statement, Wanted::Rows).await?;
        stream.complete(self.runner.capacity.service.settings.max_rows).await?;
        self.describe_rows(&rows::fields(&stream, &Format::UnifiedText)?).await?;
        let sent = self.send_rows(&mut stream, &Format::UnifiedText, ALL).await?;
        self.complete(if is_show { "SHOW".to_owned() } else { format!("SELECT {sent}") }).await
    }

    /// For the statements that send no rows of their own.
    pub async fn run(&mut self, statement: Statement, is_alone: bool) -> Result<()> {
        let tag = match statement {
            Statement::Copy(copy) => return self.copy(copy).await,
            Statement::Declare(declare) => {
                if is_alone && !declare.is_held && self.transaction.block == Block::Implicit {
                    return Err(State::NoTransaction
                        .because("a cursor lasts as long as its transaction. Send BEGIN first, or add WITH HOLD"));
                }
                self.declare(declare).await?;
                "DECLARE CURSOR"
            }
            Statement::Prepare { name, text, .. } => self.prepared.keep(name, text).map(|()| "PREPARE")?,
            Statement::Session(command) => self.obey(command)?,
            _ => return Err(State::Internal.because("a query was taken for a command")),
        };
        self.complete(tag).await
    }

    pub async fn open(&self, statement: Statement, wanted: Wanted) -> Result<Stream> {
        let (query, wanted) = match statement {
            Statement::Select(query) => (query, wanted),
            Statement::Explain(_) if wanted == Wanted::Columns => return Ok(Rows::of_lines("QUERY PLAN", [])?.into()),
            Statement::Explain(query) => (query, Wanted::Explanation),
            Statement::Execute { name, arguments } => {
                (self.runner.capacity.chore(|| self.prepared.bound(&name, arguments)).await?, wanted)
            }
            Statement::Show(name) => {
                let (name, value) = self.session.show(&name, self.runner.timezone())?;
                return Ok(Rows::of_lines(name, [value.to_owned()])?.into());
            }
            _ => return Err(State::UnmetPrerequisite.because("this statement has no rows to fetch. Execute it")),
        };
        self.runner.answer(*query, wanted, &self.session).await
    }

    pub async fn describe_rows(&mut self, fields: &[FieldInfo]) -> Result<()> {
        self.out.put(Backend::RowDescription(RowDescription::new(fields.iter().map(Into::into).collect()))).await
    }

    /// Gives how many there were.
    pub async fn send_rows(&mut self, stream: &mut Stream, format: &Format, most: u64) -> Result<u64> {
        self.send_each(stream, &rows::fields(stream, format)?, most, Backend::DataRow).await
    }

    pub async fn send_each(
        &mut self,
        stream: &mut Stream,
        fields: &[FieldInfo],
        most: u64,
        message: impl Fn(DataRow) -> Backend + Sync,
    ) -> Result<u64> {
        let (mut sent, zone) = (0, self.zone());
        while sent < most
            && let Some(batch) = stream.next(most - sent).await?
        {
            let encode = || {
                rows::encode(&batch, &stream.outputs, fields, zone).map(|rows| rows.into_iter().map(&message).collect())
            };
            let messages: Vec<Backend> = self.runner.capacity.chore(encode).await?;
            for message in messages {
                self.out.put(message).await?;
            }
            sent += batch.len() as u64;
        }
        Ok(sent)
    }
}
