//! Cursors. They go only forward, since no row is kept once it is sent.

use std::time::Duration;

use duckdb::arrow::array::Array;
use pgwire::api::portal::Format;
use pgwire::api::results::FieldInfo;
use pgwire::messages::PgWireBackendMessage as Backend;
use pgwire::messages::extendedquery::PortalSuspended;

use super::connection::Connection;
use super::portals::Progress;
use super::rows;
use crate::sql::capacity::within;
use crate::sql::error::{Result, State};
use crate::sql::parse::{Declare, Direction, Fetch, Statement};
use crate::sql::run::Wanted;
use crate::sql::stream::Stream;

impl Connection {
    pub async fn declare(&mut self, declare: Declare) -> Result<()> {
        if declare.is_scrollable {
            return Err(State::NotSupported.because("cursors go only forward here. Leave out SCROLL"));
        }
        self.portals.check_room(&declare.name)?;
        let stream = self.open(Statement::Select(declare.query), Wanted::Rows).await?;
        let format = if declare.is_binary { Format::UnifiedBinary } else { Format::UnifiedText };
        self.portals.add(declare.name, Progress::Open(stream), format, declare.is_held)
    }

    pub async fn cursor_fields(&mut self, name: &str, format: &Format) -> Result<Vec<FieldInfo>> {
        let stream = self.take_stream(name).await?;
        let fields = rows::fields(&stream, format);
        self.portals.put_back(name, Progress::Open(stream));
        fields
    }

    /// Sends at most `most` rows. Gives what is left of the FETCH, if that stopped it.
    pub async fn fetch(&mut self, fetch: Fetch, format: &Format, most: u64) -> Result<Option<Fetch>> {
        let mut stream = self.take_stream(&fetch.name).await?;
        let Some((skipped, wanted)) = steps(&fetch, &stream) else {
            self.portals.put_back(&fetch.name, Progress::Open(stream));
            return Err(
                State::UnmetPrerequisite.because("cursors go only forward here. Declare it again to start over")
            );
        };
        // No client holds up the passing over of rows, so the time limit covers all of it.
        let limit = self.runner.capacity.service.settings.query_timeout;
        within(limit, Duration::ZERO, skip(&mut stream, skipped)).await?;
        let count = match fetch.is_move {
            true if wanted == 0 => stream.is_on_row().into(),
            true => within(limit, Duration::ZERO, skip(&mut stream, wanted)).await?,
            false => self.send_rows(&mut stream, format, wanted.min(most)).await?,
        };
        self.portals.put_back(&fetch.name, Progress::Open(stream));
        if !fetch.is_move && count == most && count < wanted {
            self.out.put(Backend::PortalSuspended(PortalSuspended::new())).await?;
            return Ok(Some(Fetch { direction: Direction::Forward(wanted - count), ..fetch }));
        }
        self.complete(format!("{} {count}", if fetch.is_move { "MOVE" } else { "FETCH" })).await?;
        Ok(None)
    }

    async fn take_stream(&mut self, name: &str) -> Result<Stream> {
        match self.portals.take(name)? {
            Progress::Open(stream) => Ok(stream),
            Progress::Bound(binding) => match self.bound(&binding).await? {
                Some(statement) => self.open(statement, Wanted::Rows).await,
                None => Err(State::UnmetPrerequisite.because(format!("`{name}` is empty. Fetch from a SELECT"))),
            },
            _ => Err(State::UnmetPrerequisite.because(format!("`{name}` is itself a FETCH. Fetch from its cursor"))),
        }
    }
}

/// The rows to pass over, and the rows to take after those; `None` where that needs a row that is gone.
fn steps(fetch: &Fetch, stream: &Stream) -> Option<(u64, u64)> {
    match fetch.direction {
        Direction::Forward(0) | Direction::Relative(0) => (fetch.is_move || !stream.is_on_row()).then_some((0, 0)),
        Direction::Forward(count) => Some((0, count)),
        Direction::Relative(ahead) => Some((ahead - 1, 1)),
        Direction::Absolute(0) => (stream.position() == 0).then_some((0, 0)),
        Direction::Absolute(row) => Some((row.checked_sub(stream.position() + 1)?, 1)),
        Direction::Backward => None,
    }
}

async fn skip(stream: &mut Stream, most: u64) -> Result<u64> {
    let mut skipped = 0;
    while skipped < most
        && let Some(batch) = stream.next(most - skipped).await?
    {
        skipped += batch.len() as u64;
    }
    Ok(skipped)
}
