use std::hash::{Hash, Hasher};
use std::sync::Arc;

use bytes::Bytes;
use duckdb::arrow::array::RecordBatch;
use moka::future::Cache;
use xxhash_rust::xxh3::Xxh3Default;

use crate::query::{Format, Limits, Plan, Refusal, Snapshot};

/// Answers, within a number of bytes.
pub struct AnswerCache(Cache<Arc<Key>, Cached, foldhash::fast::RandomState>);

/// An answer in the form that its key names.
#[derive(Clone)]
pub enum Cached {
    /// In an `Arc`, so that others can refer to it without keeping it.
    Rendered(Arc<Bytes>),
    Columns(RecordBatch),
}

impl Cached {
    fn bytes(&self) -> usize {
        match self {
            Cached::Rendered(body) => body.len(),
            Cached::Columns(columns) => columns.get_array_memory_size(),
        }
    }
}

/// Names one answer. Servers of the same snapshot agree on its `fingerprint`.
#[derive(Debug, PartialEq, Eq)]
pub struct Key {
    pub fingerprint: u128,
    pub data_version: String,
    pub plan: Plan,
    /// `None` for typed columns, as SQL takes them.
    pub format: Option<Format>,
    bytes: usize,
}

impl Key {
    pub fn new(data_version: &str, plan: Plan, format: Option<Format>) -> Key {
        let mut hasher = Measuring { hash: Xxh3Default::new(), bytes: 0 };
        (data_version, &plan, format).hash(&mut hasher);
        Key {
            fingerprint: hasher.hash.digest128(),
            data_version: data_version.to_owned(),
            plan,
            format,
            bytes: hasher.bytes,
        }
    }

    pub fn compute(&self, snapshot: &Snapshot, limits: Limits) -> Result<Cached, Refusal> {
        let answer = self.plan.run(snapshot, limits)?;
        Ok(match self.format {
            Some(format) => Cached::Rendered(Arc::new(answer.render(format).into_boxed_slice().into())),
            None => Cached::Columns(answer.to_arrow()),
        })
    }

    /// About the memory that the key holds.
    fn bytes(&self) -> usize {
        2 * size_of::<Key>() + self.bytes
    }
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.fingerprint.hash(state);
    }
}

/// Hashing visits all that a key holds, so it measures the key too.
struct Measuring {
    hash: Xxh3Default,
    bytes: usize,
}

impl Hasher for Measuring {
    fn write(&mut self, bytes: &[u8]) {
        self.hash.update(bytes);
        self.bytes += bytes.len() + size_of::<usize>();
    }

    fn finish(&self) -> u64 {
        self.hash.digest()
    }
}

impl AnswerCache {
    pub(super) fn new(bytes: u64) -> AnswerCache {
        let weight = |key: &Arc<Key>, answer: &Cached| (key.bytes() + answer.bytes()).try_into().unwrap_or(u32::MAX);
        AnswerCache(Cache::builder().max_capacity(bytes).weigher(weight).build_with_hasher(Default::default()))
    }

    /// The answer, and whether it was there already. Equal requests in flight share one run of `compute`.
    pub async fn get_or(
        &self,
        key: &Arc<Key>,
        compute: impl Future<Output = Result<Cached, Refusal>>,
    ) -> Result<(Cached, bool), Refusal> {
        if let Some(answer) = self.0.get(key).await {
            return Ok((answer, true));
        }
        let entry =
            Box::pin(self.0.entry_by_ref(key).or_try_insert_with(compute)).await.map_err(Arc::unwrap_or_clone)?;
        let was_there = !entry.is_fresh();
        Ok((entry.into_value(), was_there))
    }

    pub async fn put(&self, key: Arc<Key>, answer: Cached) {
        Box::pin(self.0.insert(key, answer)).await;
    }

    pub(super) fn clear(&self) {
        self.0.invalidate_all();
    }

    pub async fn bytes(&self) -> u64 {
        self.0.run_pending_tasks().await;
        self.0.weighted_size()
    }
}
