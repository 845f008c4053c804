//! The engine, and the parts that it derives from the facts: row orders, columns in those orders, and range cubes.
//!
//! A part comes from memory, or else from the index, or else it is derived. Deriving one runs on the thread that asked for
//! it, and rayon's threads never ask. So threads that wait for each other's parts can't deadlock.

use std::any::Any;
use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use moka::policy::EvictionPolicy;
use moka::sync::Cache;

use super::codes::{Code, each_width};
use super::index::{Index, Section};
use super::order::{Permutation, RowOrder};
use super::planes::Planes;
use super::range_cube::RangeCube;
use super::{Codes, CubeKey, Facts, RowSource, Stopped};

/// The memory, in bytes per row, for columns in the orders of ids, and for range cubes made on demand.
pub const COLUMN_BUDGET: u64 = 60;
const CUBE_BUDGET: u64 = 8;
const SMALLEST_BUDGET: u64 = 16 << 20;
/// A cube is made on demand once scans have cost this many nanoseconds per row: about a third of what making it costs.
const WORTH_A_CUBE: u64 = 2;
/// More cells than this get no table of their own, in a cube or in a scan.
pub const MOST_CELLS: u64 = 4 << 20;

/// An order is named by its id column. `None` is time order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Permutation(usize),
    Order(Option<usize>),
    Planes(Values, Option<usize>),
    Amounts(usize),
    Cube(CubeKey),
}

/// What a set of planes holds for each row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Values {
    Column(usize),
    Slot,
    /// The slot in which the id in this column was first seen. One past the last slot for rows without an id.
    FirstSlot(usize),
}

impl Values {
    pub fn cardinality(self, facts: &Facts) -> u32 {
        match self {
            Values::Column(column) => facts.cardinalities[column],
            Values::Slot => facts.timeline.slot_count(),
            Values::FirstSlot(_) => facts.timeline.slot_count() + 1,
        }
    }
}

pub struct Engine {
    pub facts: Arc<Facts>,
    pub index: Arc<Index>,
    /// The parts that stay for the engine's life.
    kept: Cache<Part, Arc<dyn Any + Send + Sync>>,
    reordered: Cache<Part, Arc<Planes>>,
    declared_cubes: HashSet<CubeKey>,
    other_cubes: Cache<CubeKey, Arc<RangeCube>>,
    /// The nanoseconds that scans have cost for want of each cube.
    wanted: Cache<CubeKey, Arc<AtomicU64>>,
    is_building: AtomicBool,
}

impl Engine {
    /// Derives nothing yet. The `declared` range cubes are used whenever they fit a question.
    pub fn new(facts: Arc<Facts>, index: Arc<Index>, declared: &[CubeKey]) -> Engine {
        let budget = |per_row: u64| (per_row * facts.timeline.rows() as u64).max(SMALLEST_BUDGET);
        Engine {
            kept: Cache::builder().build(),
            reordered: bounded(budget(COLUMN_BUDGET), Planes::bytes),
            declared_cubes: declared.iter().filter(|key| key.is_worth_building(&facts)).cloned().collect(),
            other_cubes: bounded(budget(CUBE_BUDGET), RangeCube::bytes),
            wanted: Cache::new(4096),
            is_building: AtomicBool::new(false),
            facts,
            index,
        }
    }

    /// `facts` have no rows, and only tell each column's cardinality.
    pub fn of_cubes(facts: Facts, cubes: Vec<(CubeKey, RangeCube)>) -> Engine {
        let keys: Vec<CubeKey> = cubes.iter().map(|(key, _)| key.clone()).collect();
        let engine =
            Engine { declared_cubes: keys.into_iter().collect(), ..Engine::new(Arc::new(facts), Arc::default(), &[]) };
        for (key, cube) in cubes {
            engine.kept.insert(Part::Cube(key), Arc::new(cube));
        }
        engine
    }

    /// Brings `parts` into memory on all cores, starting with the first.
    pub fn prepare(&self, parts: &[Part]) -> Result<(), Stopped> {
        let queue = Mutex::new(parts.iter());
        let next_part = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let work = || std::iter::from_fn(next_part).try_for_each(|part| self.bring(part));
        std::thread::scope(|scope| {
            let others: Vec<_> = (1..rayon::current_num_threads()).map(|_| scope.spawn(work)).collect();
            work()?;
            others.into_iter().try_for_each(|other| other.join().unwrap_or_else(|it| std::panic::resume_unwind(it)))
        })
    }

    fn bring(&self, part: &Part) -> Result<(), Stopped> {
        match part {
            Part::Permutation(id) => self.permutation(*id).map(drop),
            Part::Order(order) => self.order(*order).map(drop),
            Part::Planes(values, order) => self.planes(*values, *order).map(drop),
            Part::Amounts(amount) => self.amounts(*amount).map(drop),
            Part::Cube(key) => self.declared_cube(key).map(drop),
        }
    }

    pub(super) fn permutation(&self, id: usize) -> Result<Arc<Permutation>, Stopped> {
        self.keep(Part::Permutation(id), || {
            let ids = self.in_time_order(Values::Column(id))?;
            let clusters = match self.facts.clustered_by.map(|column| self.codes(column)).transpose()? {
                Some(Codes::U8(clusters)) => clusters,
                _ => Vec::new(),
            };
            Ok(Permutation::by_id(&ids, self.facts.cardinalities[id], &clusters, &self.facts.timeline))
        })
    }

    pub(super) fn order(&self, order: Option<usize>) -> Result<Arc<RowOrder>, Stopped> {
        self.keep(Part::Order(order), || match order {
            Some(id) => Ok(self.permutation(id)?.order.clone()),
            None => Ok(RowOrder::by_time(self.facts.timeline.rows())),
        })
    }

    pub(super) fn planes(&self, values: Values, order: Option<usize>) -> Result<Arc<Planes>, Stopped> {
        let (part, cardinality) = (Part::Planes(values, order), values.cardinality(&self.facts));
        let Some(id) = order else {
            return self.keep(part, || Ok(Planes::new(&self.read_codes(values)?, cardinality)));
        };
        let derive = || Ok(Planes::gathered(&self.in_time_order(values)?, cardinality, &self.permutation(id)?.rows));
        let planes = self.reordered.try_get_with_by_ref(&part, || self.read_or(&part, derive));
        planes.map_err(Arc::unwrap_or_clone)
    }

    pub(super) fn amounts(&self, amount: usize) -> Result<Arc<Vec<i64>>, Stopped> {
        self.keep(Part::Amounts(amount), || self.read_source(|source| source.amounts(amount)))
    }

    pub(super) fn range_cube(&self, key: &CubeKey) -> Result<Option<Arc<RangeCube>>, Stopped> {
        if !self.declared_cubes.contains(key) {
            return Ok(self.other_cubes.get(key));
        }
        // For one question, a scan is quicker than building a cube.
        let is_at_hand = self.index.has_file() || self.kept.contains_key(&Part::Cube(key.clone()));
        is_at_hand.then(|| self.declared_cube(key)).transpose()
    }

    fn declared_cube(&self, key: &CubeKey) -> Result<Arc<RangeCube>, Stopped> {
        self.keep(Part::Cube(key.clone()), || RangeCube::build(self, key))
    }

    fn keep<T: Section>(&self, part: Part, derive: impl FnOnce() -> Result<T, Stopped>) -> Result<Arc<T>, Stopped> {
        let kept = self.kept.try_get_with_by_ref(&part, || Ok(self.read_or(&part, derive)? as Arc<_>));
        Ok(kept.map_err(Arc::<Stopped>::unwrap_or_clone)?.downcast().expect("each kind of part has one type"))
    }

    fn read_or<T: Section>(&self, part: &Part, derive: impl FnOnce() -> Result<T, Stopped>) -> Result<Arc<T>, Stopped> {
        self.index.get_or(&format!("{part:?}"), derive).map(Arc::new)
    }

    /// A column's codes, in time order.
    pub fn codes(&self, column: usize) -> Result<Codes, Stopped> {
        self.in_time_order(Values::Column(column))
    }

    fn in_time_order(&self, values: Values) -> Result<Codes, Stopped> {
        Ok(self.planes(values, None)?.to_codes(self.facts.timeline.rows()))
    }

    fn read_codes(&self, values: Values) -> Result<Codes, Stopped> {
        match values {
            Values::Column(column) => self.read_source(|source| source.codes(column)),
            Values::Slot => Ok(self.facts.timeline.slots()),
            Values::FirstSlot(id) => Ok(first_slots(&self.codes(id)?, self.facts.cardinalities[id], &self.facts)),
        }
    }

    fn read_source<T>(&self, read: impl FnOnce(&dyn RowSource) -> anyhow::Result<T>) -> Result<T, Stopped> {
        let source = self.facts.source.as_deref().ok_or(Stopped::NotPrecomputed(super::Lack::DetailRows))?;
        read(source).map_err(|error| Stopped::Unreadable(format!("{error:#}")))
    }

    /// Notes what a scan cost for want of a cube. One that is wanted enough is made in the background, one at a time.
    pub(super) fn want(self: &Arc<Engine>, key: CubeKey, nanoseconds: u64) {
        let spent = self.wanted.get_with_by_ref(&key, Arc::default);
        let is_due =
            spent.fetch_add(nanoseconds, Ordering::Relaxed) >= WORTH_A_CUBE * self.facts.timeline.rows() as u64;
        if !is_due || !key.is_worth_building(&self.facts) || self.is_building.swap(true, Ordering::AcqRel) {
            return;
        }
        spent.store(0, Ordering::Relaxed);
        let engine = self.clone();
        let spawned = std::thread::Builder::new().name("range-cube".to_owned()).spawn(move || {
            lower_priority();
            if let Ok(cube) = RangeCube::build(&engine, &key) {
                engine.other_cubes.insert(key, Arc::new(cube));
                engine.other_cubes.run_pending_tasks();
            }
            engine.is_building.store(false, Ordering::Release);
        });
        if spawned.is_err() {
            self.is_building.store(false, Ordering::Release);
        }
    }
}

/// Lets queries go first. Only Linux gives each thread a priority of its own.
fn lower_priority() {
    // SAFETY: the call takes no pointer. If it fails, the thread keeps its priority.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::setpriority(libc::PRIO_PROCESS, 0, 19);
    }
}

fn bounded<K, V>(bytes: u64, size: fn(&V) -> usize) -> Cache<K, Arc<V>>
where
    K: std::hash::Hash + Eq + Send + Sync + 'static,
    V: Send + Sync + 'static,
{
    let kilobytes = move |_: &K, value: &Arc<V>| (size(value) / 1024 + 1) as u32;
    Cache::builder().max_capacity(bytes / 1024).weigher(kilobytes).eviction_policy(EvictionPolicy::lru()).build()
}

fn first_slots(ids: &Codes, cardinality: u32, facts: &Facts) -> Codes {
    let (timeline, never) = (&facts.timeline, facts.timeline.slot_count());
    let mut first_of_id = vec![never; cardinality as usize];
    let mut codes = Codes::with_capacity(never, timeline.rows());
    for slot in 0..never {
        each_width!(ids, ids => codes.extend(ids[timeline.rows_of(slot..slot + 1)].iter().map(|id| {
            let first = &mut first_of_id[id.index()];
            if id.index() != 0 {
                *first = slot.min(*first);
            }
            *first
        })));
    }
    codes
}
