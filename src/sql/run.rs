//! Answers a SELECT: plans it, has the engine count what it can, and has DuckDB do the rest.

use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use chrono_tz::Tz;
use duckdb::arrow::array::{ArrayRef, AsArray, RecordBatch};
use duckdb::arrow::datatypes::{Decimal128Type, Int64Type};
use sqlparser::ast;

use super::capacity::{Capacity, within};
use super::database::{self, Database, Rows};
use super::dialect;
use super::error::{Result, State};
use super::published::Published;
use super::session::Session;
use super::stream::Stream;
use super::translate::{Count, Step, Translation, Translator};
use crate::calendar::Grain;
use crate::model::{Filter, NOT_SET, Op};
use crate::query::{Aggregation, Limits, MOST_FILTER_VALUES, Plan, Predicate, Selection, Snapshot, Term};
use crate::serve::{Cached, Key, Service};

/// The groups that the engine hands over for one SELECT. With more, DuckDB reads the rows itself.
const MOST_GROUPS: usize = 1_000_000;

pub struct Runner {
    pub capacity: Arc<Capacity>,
    /// For each snapshot that is still in use.
    published: Mutex<Vec<(Weak<Snapshot>, Arc<Published>)>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Rows,
    Columns,
    Explanation,
}

/// A statement on its way.
struct Run<'a> {
    runner: &'a Runner,
    snapshot: Arc<Snapshot>,
    published: Arc<Published>,
    session: &'a Session,
    database: Database,
}

impl Runner {
    pub fn new(service: Arc<Service>) -> Runner {
        Runner { capacity: Arc::new(Capacity::new(service)), published: Mutex::default() }
    }

    pub fn timezone(&self) -> Tz {
        super::published::timezone(&self.capacity.service.snapshot())
    }

    /// The snapshot in service, with its tables. The first statement on a snapshot makes them, which is slow.
    pub fn current(&self) -> Result<(Arc<Snapshot>, Arc<Published>)> {
        let snapshot = self.capacity.service.snapshot();
        let published = self.published_of(&snapshot).map_err(|error| {
            tracing::error!("cannot publish the warehouse's tables for SQL: {error:#}");
            State::Internal.because("the warehouse could not be read. The server's log has the cause")
        })?;
        Ok((snapshot, published))
    }

    fn published_of(&self, snapshot: &Arc<Snapshot>) -> anyhow::Result<Arc<Published>> {
        let mut known = self.published.lock().unwrap_or_else(PoisonError::into_inner);
        known.retain(|(snapshot, _)| snapshot.strong_count() > 0);
        if let Some((_, published)) = known.iter().find(|(known, _)| known.as_ptr() == Arc::as_ptr(snapshot)) {
            return Ok(published.clone());
        }
        let published = Arc::new(Published::create(snapshot, &self.capacity.service.settings)?);
        known.push((Arc::downgrade(snapshot), published.clone()));
        Ok(published)
    }

    /// The result keeps the snapshot's file open, but not its cubes in memory.
    pub async fn answer(&self, query: ast::Query, wanted: Wanted, session: &Session) -> Result<Stream> {
        let started = Instant::now();
        let prepare = || -> Result<_> {
            let (snapshot, published) = self.current()?;
            let typed = dialect::analyse(&query, &published, session)?;
            Ok((
                Run { runner: self, database: Database::new(snapshot.connect()?), snapshot, published, session },
                typed,
            ))
        };
        let (run, (query, outputs)) = self.capacity.chore(prepare).await?;
        let limit = self.capacity.service.settings.query_timeout;
        let mut stream = within(limit, Duration::ZERO, run.answer(query, wanted)).await?;
        stream.spent = started.elapsed();
        if wanted != Wanted::Explanation {
            stream.outputs = outputs;
        }
        Ok(stream)
    }
}

impl Run<'_> {
    async fn answer(&self, query: ast::Query, wanted: Wanted) -> Result<Stream> {
        let mut plan = self.plan(query.clone(), wanted != Wanted::Columns && self.session.uses_engine()).await?;
        if wanted != Wanted::Rows {
            self.in_duckdb(move |db| database::check(db, &dialect::render(query))).await?;
            let lines = if wanted == Wanted::Columns { Vec::new() } else { plan.explain(&self.snapshot) };
            return Rows::of_lines("QUERY PLAN", lines).map(Stream::from);
        }
        let read = plan.counts().map(|count| &count.cube).chain(&plan.scanned);
        read.filter_map(|table| self.snapshot.cubes.get(table)).try_for_each(|cube| cube.require_sources(&[]))?;
        let is_answered = match self.take_steps(std::mem::take(&mut plan.steps)).await {
            Err(error) if error.state == State::TooLarge => false,
            outcome => outcome?,
        };
        if !is_answered {
            plan = self.plan(query, false).await?;
        }
        let (data_version, is_scan) = (&self.snapshot.stamp.data_version, !plan.scanned.is_empty());
        Stream::open(&self.runner.capacity, self.database.clone(), data_version, plan.sql, is_scan).await
    }

    async fn plan(&self, query: ast::Query, uses_engine: bool) -> Result<Translation> {
        let (snapshot, published) = (self.snapshot.clone(), self.published.clone());
        self.in_duckdb(move |db| Ok(Translator::new(&snapshot, &published, db).plan(query, uses_engine))).await
    }

    /// Whether the engine's answers are sure to be SQL's.
    async fn take_steps(&self, steps: Vec<Step>) -> Result<bool> {
        for step in steps {
            match step {
                Step::Keep { table, sql } => self.in_duckdb(move |db| database::keep(db, &table, &sql)).await?,
                Step::Narrow(window) => {
                    self.in_duckdb(move |db| database::view(db, &window.table, &window.sql)).await?
                }
                Step::Count(mut count) => {
                    self.narrow(&mut count).await?;
                    let groups = self.count(&count).await?;
                    if !self.in_duckdb(move |db| store(db, &count, groups)).await? {
                        return Ok(false);
                    }
                }
            }
        }
        Ok(true)
    }

    /// Turns the values that a join lets through into filters.
    async fn narrow(&self, count: &mut Count) -> Result<()> {
        for (dimension, sql) in std::mem::take(&mut count.among) {
            let values = self.in_duckdb(move |db| database::texts(db, &sql, MOST_FILTER_VALUES / 2)).await?;
            if let Some(mut values) = values {
                values.retain(|value| !value.is_empty() && value != NOT_SET);
                count.range = count.range.filter(|_| !values.is_empty());
                let term = Term::of_filter(Filter { dimension, op: Op::In, values }, self.snapshot.cube(&count.cube)?)?;
                count.predicate = count.predicate.and(&Predicate::from_iter([term]));
            }
        }
        Ok(())
    }

    /// The groups; `None` where no row can match.
    async fn count(&self, count: &Count) -> Result<Option<RecordBatch>> {
        let Count { cube, range: Some(range), predicate, measures, by, grain, order, limit, .. } = count.clone() else {
            return Ok(None);
        };
        let (service, snapshot) = (&self.runner.capacity.service, self.snapshot.clone());
        let selection = Selection::new(snapshot.cube(&cube)?, range, predicate)?;
        let plan = Plan::Aggregate(Aggregation::of_groups(selection, measures, by, grain, &order, limit)?);
        let key = Arc::new(Key::new(&snapshot.stamp.data_version, plan, None));
        let compute = async {
            let (started, key) = (Instant::now(), key.clone());
            let work = move |limits| key.compute(&snapshot, Limits { most_rows: MOST_GROUPS, ..limits });
            service.sql_queue.run(work).await.inspect(|_| service.metrics.time_query(started.elapsed()))
        };
        let (groups, is_hit) = if self.session.uses_cache() {
            service.cache.get_or(&key, compute).await?
        } else {
            (compute.await?, false)
        };
        if is_hit { &service.metrics.cache_hits } else { &service.metrics.cache_misses }.inc();
        let Cached::Columns(mut groups) = groups else { unreachable!("the key names no format") };
        if grain != Grain::All {
            // SQL has no use for `period`.
            groups.remove_column(0);
        }
        Ok(Some(groups))
    }

    async fn in_duckdb<T: Send + 'static>(
        &self,
        work: impl FnOnce(&duckdb::Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.database.run(&self.runner.capacity.service.sql_queue, work).await
    }
}

/// Stores nothing, and says so, where a sum is in doubt.
fn store(db: &duckdb::Connection, count: &Count, groups: Option<RecordBatch>) -> Result<bool> {
    if groups.iter().any(|groups| count.doubtful.iter().any(|&column| has_zero(groups.column(column)))) {
        return Ok(false);
    }
    database::store(db, &count.table, &count.columns, groups).map(|()| true)
}

fn has_zero(sums: &ArrayRef) -> bool {
    match sums.as_primitive_opt::<Decimal128Type>() {
        Some(amounts) => amounts.iter().any(|sum| sum == Some(0)),
        None => sums.as_primitive::<Int64Type>().iter().any(|sum| sum == Some(0)),
    }
}
