//! Figures for Prometheus.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::Service;

type ByLabel = Family<[(&'static str, &'static str); 1], Counter>;
type Gauges = Family<Vec<(&'static str, String)>, Gauge>;

pub struct Metrics {
    pub cache_hits: Counter,
    pub cache_misses: Counter,
    refusals: Family<[(&'static str, u16); 1], Counter>,
    query_seconds: Histogram,
    reloads: ByLabel,
}

impl Default for Metrics {
    fn default() -> Metrics {
        Metrics {
            cache_hits: Counter::default(),
            cache_misses: Counter::default(),
            refusals: Family::default(),
            query_seconds: Histogram::new(exponential_buckets(0.000_25, 4.0, 10)),
            reloads: Family::default(),
        }
    }
}

impl Metrics {
    pub fn count_refusal(&self, status: u16) {
        self.refusals.get_or_create(&[("status", status)]).inc();
    }

    pub fn time_query(&self, took: Duration) {
        self.query_seconds.observe(took.as_secs_f64());
    }

    pub(super) fn count_reload(&self, outcome: &'static str) {
        self.reloads.get_or_create(&[("outcome", outcome)]).inc();
    }
}

impl Service {
    /// In the OpenMetrics text format.
    pub async fn metrics_text(&self) -> String {
        let (metrics, snapshot) = (&self.metrics, self.snapshot());
        let mut registry = Registry::with_prefix("tallycube");
        registry.register("cache_hits", "Answers that came from the cache", metrics.cache_hits.clone());
        registry.register("cache_misses", "Answers that were computed", metrics.cache_misses.clone());
        registry.register("refusals", "Requests that got an error, by HTTP status", metrics.refusals.clone());
        registry.register(
            "query_seconds",
            "Time to compute an answer, waiting included",
            metrics.query_seconds.clone(),
        );
        registry.register("snapshot_reloads", "Newly published files, by whether they loaded", metrics.reloads.clone());

        let mut gauges = |name, help, values: Vec<(Vec<(&'static str, String)>, i64)>| {
            let family = Gauges::default();
            values.iter().for_each(|(labels, value)| _ = family.get_or_create(labels).set(*value));
            registry.register(name, help, family);
        };
        let one = |value: i64| vec![(Vec::new(), value)];
        gauges("cache_bytes", "Memory that cached answers hold", one(self.cache.bytes().await as i64));
        gauges("queue_length", "Queries that run or wait", one((self.queue.length() + self.sql_queue.length()) as i64));
        gauges(
            "snapshot_published_timestamp_seconds",
            "When the snapshot in service was published",
            one(snapshot.stamp.published_at.timestamp()),
        );

        let cubes = || snapshot.cubes.iter().map(|(name, cube)| (vec![("cube", name.clone())], cube));
        gauges(
            "cube_rows",
            "Detail rows",
            cubes().map(|(labels, cube)| (labels, cube.loaded.engine.facts.timeline.rows() as i64)).collect(),
        );
        let loaded_until = cubes()
            .filter_map(|(labels, cube)| Some((labels, cube.coverage.until()?.in_zone(cube.timezone()).timestamp())));
        gauges("cube_loaded_until_timestamp_seconds", "The second up to which data is loaded", loaded_until.collect());

        let runs = self.last_runs().await;
        let by_subject = runs.iter().map(|(subject, run)| {
            (
                vec![("subject", subject.clone()), ("outcome", run.outcome.to_string())],
                run.ended_at.unwrap_or(run.started_at).timestamp(),
            )
        });
        gauges(
            "last_run_timestamp_seconds",
            "When each subject's last ingest or job ended, or started if unfinished",
            by_subject.collect(),
        );

        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry).expect("writing to memory succeeds");
        text
    }
}
