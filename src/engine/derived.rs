//! The engine, and what it derives from the facts to answer quickly: row orders, reordered columns and range cubes.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use rayon::prelude::*;

use super::codes::{Code, each_width};
use super::entity_order::EntityOrder;
use super::range_cube::RangeCube;
use super::{Codes, CubeKey, Facts, Field};

/// The memory, in bytes per row, for reordered columns and for range cubes made on demand.
const COLUMN_BUDGET: u64 = 60;
const CUBE_BUDGET: u64 = 10;
const SMALLEST_BUDGET: u64 = 16 << 20;
/// A cube is made on demand once scans have cost this many nanoseconds per row: about a quarter of what making it costs.
const WORTH_A_CUBE: u64 = 5;
/// More cells than this get no table of their own, in a cube or in a scan.
pub const MOST_CELLS: u64 = 4 << 20;

pub struct Engine {
    pub facts: Facts,
    /// Without detail rows, only the declared cubes answer.
    pub(super) has_rows: bool,
    /// By id column.
    orders: Vec<OnceLock<EntityOrder>>,
    columns: Cache<(Field, Option<usize>), Arc<Codes>>,
    declared_cubes: HashMap<CubeKey, Arc<RangeCube>>,
    cubes: Cache<CubeKey, Arc<RangeCube>>,
    /// The nanoseconds that scans have cost for want of each cube.
    wanted: Cache<CubeKey, Arc<AtomicU64>>,
    is_building: AtomicBool,
}

impl Engine {
    /// Builds the `declared` range cubes, which stay for the engine's life.
    pub fn new(facts: Facts, declared: &[CubeKey]) -> Engine {
        let budget = |per_row: u64| (per_row * facts.timeline.rows() as u64).max(SMALLEST_BUDGET);
        let mut engine = Engine {
            orders: facts.columns.iter().map(|_| OnceLock::new()).collect(),
            columns: bounded(budget(COLUMN_BUDGET), Codes::bytes),
            declared_cubes: HashMap::new(),
            cubes: bounded(budget(CUBE_BUDGET), RangeCube::bytes),
            wanted: Cache::new(4096),
            is_building: AtomicBool::new(false),
            has_rows: true,
            facts,
        };
        let declared = declared.iter().unique().filter(|key| key.groups(&engine.facts) <= MOST_CELLS).collect_vec();
        let ids = declared.iter().filter_map(|key| key.measure.aggregate.id()).unique().collect_vec();
        ids.par_iter().with_max_len(1).for_each(|&id| _ = engine.order(id));
        let build = |key: &CubeKey| (key.clone(), Arc::new(RangeCube::build(&engine, key)));
        engine.declared_cubes = declared.into_par_iter().with_max_len(1).map(build).collect();
        engine
    }

    /// `facts` have no rows, and only tell each column's cardinality.
    pub fn of_cubes(facts: Facts, cubes: Vec<RangeCube>) -> Engine {
        let declared_cubes = cubes.into_iter().map(|cube| (cube.key.clone(), Arc::new(cube))).collect();
        Engine { has_rows: false, declared_cubes, ..Engine::new(facts, &[]) }
    }

    pub(super) fn order(&self, id: usize) -> &EntityOrder {
        self.orders[id].get_or_init(|| EntityOrder::build(&self.facts, id))
    }

    pub(super) fn order_if_built(&self, id: usize) -> Option<&EntityOrder> {
        self.orders[id].get()
    }

    /// A field's codes in the order of an id column, or in time order. For `IsNew`, the slot of each id's first row.
    pub(super) fn codes(&self, field: Field, order: Option<usize>) -> Arc<Codes> {
        let in_time_order = || match field {
            Field::Column(column) => self.facts.columns[column].codes.clone(),
            Field::IsNew(id) => Arc::new(first_seen(&self.facts, id)),
        };
        match (field, order) {
            (Field::Column(_), None) => in_time_order(),
            (_, None) => self.columns.get_with((field, None), in_time_order),
            (_, Some(id)) => self.columns.get_with((field, order), || {
                let is_outside_the_pool = rayon::current_thread_index().is_none();
                Arc::new(in_time_order().gather_on(&self.order(id).rows, is_outside_the_pool))
            }),
        }
    }

    pub(super) fn has_in_order(&self, field: Field, id: usize) -> bool {
        self.columns.contains_key(&(field, Some(id)))
    }

    pub(super) fn range_cube(&self, key: &CubeKey) -> Option<Arc<RangeCube>> {
        self.declared_cubes.get(key).cloned().or_else(|| self.cubes.get(key))
    }

    /// Notes what a scan cost for want of a cube. One that is wanted enough is made in the background, one at a time.
    pub(super) fn want(self: &Arc<Engine>, key: CubeKey, nanoseconds: u64) {
        let spent = self.wanted.get_with_by_ref(&key, Arc::default);
        let is_due =
            spent.fetch_add(nanoseconds, Ordering::Relaxed) >= WORTH_A_CUBE * self.facts.timeline.rows() as u64;
        if !is_due || key.groups(&self.facts) > MOST_CELLS || self.is_building.swap(true, Ordering::AcqRel) {
            return;
        }
        spent.store(0, Ordering::Relaxed);
        let engine = self.clone();
        let spawned = std::thread::Builder::new().name("range-cube".to_owned()).spawn(move || {
            lower_priority();
            engine.cubes.insert(key.clone(), Arc::new(RangeCube::build(&engine, &key)));
            engine.cubes.run_pending_tasks();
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

/// For each row, the slot of its id's first row; one past the last slot for rows without an id.
fn first_seen(facts: &Facts, id: usize) -> Codes {
    let (timeline, ids) = (&facts.timeline, &facts.columns[id]);
    let never = timeline.hours().len() as u32;
    let mut first = vec![never; ids.cardinality as usize];
    let mut codes = Codes::with_capacity(never, timeline.rows());
    each_width!(&*ids.codes, ids => codes.extend(ids.iter().enumerate().map(|(row, id)| {
        let first = &mut first[id.index()];
        if id.index() != 0 {
            *first = timeline.slots.get(row).min(*first);
        }
        *first
    })));
    codes
}
