use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::engine::Deadline;
use crate::query::{Code, Limits, Refusal};
use crate::settings::Settings;

/// Keeps engine work off the async workers, and refuses at once what would only wait.
pub struct Queue {
    /// For the jobs that run and those that wait.
    places: Arc<Semaphore>,
    running: Arc<Semaphore>,
    capacity: usize,
    time_limit: Duration,
    most_rows: usize,
}

/// The right to work, until it is dropped.
pub struct Turn {
    _place: OwnedSemaphorePermit,
    _running: OwnedSemaphorePermit,
}

impl Queue {
    pub(super) fn new(settings: &Settings) -> Queue {
        // More than the cores, so that a quick job seldom waits for a slow one to end.
        let running = 2 * rayon::current_num_threads();
        let capacity = running + settings.queue_size as usize;
        Queue {
            places: Arc::new(Semaphore::new(capacity)),
            running: Arc::new(Semaphore::new(running)),
            capacity,
            time_limit: settings.query_timeout,
            most_rows: settings.max_rows,
        }
    }

    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(Limits) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let deadline = Deadline(Instant::now().checked_add(self.time_limit));
        let limits = Limits { most_rows: self.most_rows, deadline, kernel: None };
        let turn = self.turn().await?;
        // The turn goes with the work, which runs on even if its client leaves.
        let outcome = tokio::task::spawn_blocking(move || (work(limits), turn).0).await;
        outcome.unwrap_or_else(|_| Err(Code::Internal.because("the query failed. The server's log has the cause")))
    }

    pub async fn turn(&self) -> Result<Turn, Refusal> {
        let busy = || Code::Busy.because("the server has more queries than it can take. Try again in a moment");
        let _place = self.places.clone().try_acquire_owned().map_err(|_| busy())?;
        let running = tokio::time::timeout(self.time_limit, self.running.clone().acquire_owned()).await;
        Ok(Turn { _place, _running: running.ok().and_then(Result::ok).ok_or_else(busy)? })
    }

    /// The jobs that run or wait.
    pub fn length(&self) -> usize {
        self.capacity - self.places.available_permits()
    }
}
