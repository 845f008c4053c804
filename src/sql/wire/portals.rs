//! A connection's open results. Cursors, and the portals that Bind makes, share one set of names.

use std::collections::HashMap;
use std::time::Duration;

use pgwire::api::portal::{Format, Portal as Binding};
use tokio::time::Instant;

use crate::sql::error::{Error, Result, State};
use crate::sql::parse::Fetch;
use crate::sql::stream::Stream;

const MOST_PORTALS: usize = 64;

#[derive(Default)]
pub struct Portals {
    by_name: HashMap<String, Portal>,
    /// How many there have been.
    pub opened: u64,
}

pub struct Portal {
    pub progress: Progress,
    pub format: Format,
    is_held: bool,
    number: u64,
    used: Instant,
}

pub enum Progress {
    Bound(Binding<String>),
    Open(Stream),
    /// A FETCH that is itself read in parts, with what is left of it.
    Fetching(Fetch),
    /// It has no rows to give, for this reason.
    Ended(Error),
}

impl Portals {
    /// Only the unnamed one is replaced.
    pub fn check_room(&self, name: &str) -> Result<()> {
        if !name.is_empty() && self.by_name.contains_key(name) {
            return Err(State::DuplicateCursor.because(format!("the cursor `{name}` is open already. CLOSE it first")));
        }
        if self.by_name.len() >= MOST_PORTALS && !self.by_name.contains_key(name) {
            let message = format!("a connection holds at most {MOST_PORTALS} open results. Close some");
            return Err(State::TooLarge.because(message));
        }
        Ok(())
    }

    pub fn add(&mut self, name: String, progress: Progress, format: Format, is_held: bool) -> Result<()> {
        self.check_room(&name)?;
        self.by_name.insert(name, Portal { progress, format, is_held, number: self.opened, used: Instant::now() });
        self.opened += 1;
        Ok(())
    }

    pub fn get(&self, name: &str) -> Result<&Portal> {
        self.by_name.get(name).ok_or_else(|| unknown(name))
    }

    /// Unless it is put back, the portal has ended. So an error or a cancel request can never leave a gap in its rows.
    pub fn take(&mut self, name: &str) -> Result<Progress> {
        let portal = self.by_name.get_mut(name).ok_or_else(|| unknown(name))?;
        if let Progress::Ended(error) = &portal.progress {
            return Err(error.clone());
        }
        let ended =
            State::UnmetPrerequisite.because(format!("the portal `{name}` has failed or is done. Open it again"));
        Ok(std::mem::replace(&mut portal.progress, Progress::Ended(ended)))
    }

    pub fn put_back(&mut self, name: &str, progress: Progress) {
        if let Some(portal) = self.by_name.get_mut(name) {
            (portal.progress, portal.used) = (progress, Instant::now());
        }
    }

    pub fn close(&mut self, name: &str) -> Result<()> {
        self.by_name.remove(name).map(drop).ok_or_else(|| unknown(name))
    }

    /// Closes all but the first `count` that were opened.
    pub fn close_after(&mut self, count: u64) {
        self.by_name.retain(|_, portal| portal.number < count);
    }

    pub fn end_transaction(&mut self) {
        self.by_name.retain(|_, portal| portal.is_held);
    }

    /// Waits until a result has not been read for `limit`, and frees what it holds.
    pub async fn end_idle(&mut self, limit: Duration) {
        let open = self.by_name.values_mut().filter(|portal| matches!(portal.progress, Progress::Open(_)));
        let Some(portal) = open.min_by_key(|portal| portal.used) else { return std::future::pending().await };
        tokio::time::sleep(limit.saturating_sub(portal.used.elapsed())).await;
        portal.progress = Progress::Ended(State::UnmetPrerequisite.because(format!(
            "the result was closed, since it was not read for {limit:?}. Run it again, or raise sql.idle_timeout"
        )));
    }
}

fn unknown(name: &str) -> Error {
    State::UnknownCursor
        .because(format!("there is no cursor `{name}`. One ends with its transaction, unless it is declared WITH HOLD"))
}
