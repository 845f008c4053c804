//! What every port of the server shares: the current snapshot, the queue before the engine, and the schedule.

mod cache;
mod live;
mod metrics;
mod queue;
mod schedule;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

pub use self::cache::{AnswerCache, Cached, Key};
use self::live::Live;
pub use self::metrics::Metrics;
pub use self::queue::{Queue, Turn};
pub use self::schedule::Schedule;
use crate::query::Snapshot;
use crate::settings::Settings;
use crate::warehouse::history::{LastRun, last_runs};

pub struct Service {
    pub settings: Settings,
    pub cache: AnswerCache,
    pub queue: Queue,
    /// SQL has turns of its own, since its statements can be as slow as a user likes.
    pub sql_queue: Queue,
    pub metrics: Metrics,
    live: Live,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    /// After the requests and statements in flight.
    Gracefully,
    AtOnce,
}

impl Service {
    /// Loads the warehouse, and from then on follows it.
    pub fn start(settings: Settings) -> Result<Arc<Service>> {
        let service = Arc::new(Service {
            live: Live::open(&settings.db)?,
            cache: AnswerCache::new(settings.cache_size.as_u64()),
            queue: Queue::new(&settings),
            sql_queue: Queue::new(&settings),
            metrics: Metrics::default(),
            settings,
        });
        live::follow(&service)?;
        Ok(service)
    }

    /// By subject. They are read from a file that other processes write.
    pub async fn last_runs(&self) -> BTreeMap<String, LastRun> {
        let warehouse = self.settings.db.clone();
        tokio::task::spawn_blocking(move || last_runs(&warehouse)).await.unwrap_or_default()
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.live.current()
    }
}
