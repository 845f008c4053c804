//! The SQL port, which speaks PostgreSQL's protocol. docs/sql.md is its manual.
//!
//! A statement is parsed, typed as PostgreSQL would type it, and relieved of each aggregate that the engine can answer. DuckDB
//! runs what is left, once the guard has passed it.

mod capacity;
mod catalog;
mod database;
mod dialect;
mod error;
mod functions;
mod guard;
mod parse;
mod published;
mod run;
mod session;
mod stream;
mod syntax;
mod transaction;
mod translate;
mod types;
mod values;
mod wire;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::runtime::Runtime;
use tokio::time::timeout;

pub use self::functions::{Kind, Parameter, SIGNATURES, Signature, Source};
use self::run::Runner;
pub use self::types::SqlType;
use self::wire::{Door, InFlight};
use crate::serve::Service;
use crate::settings::Settings;

/// The one database that clients can name.
const DATABASE: &str = "tallycube";
/// Syntax trees are walked and dropped by recursion, within the limits of `parse`.
const STACK_BYTES: usize = 64 << 20;

/// A port that is taken, and not yet served.
pub struct Port {
    listener: std::net::TcpListener,
    door: Door,
}

/// Serves until it is dropped.
pub struct Serving {
    runtime: Option<Runtime>,
    in_flight: InFlight,
    grace: Duration,
}

impl Port {
    /// `None` where the settings ask for no SQL port.
    pub fn bind(settings: &Settings) -> Result<Option<Port>> {
        let Some(listen) = &settings.sql.listen else { return Ok(None) };
        let key = settings.api_key.as_deref();
        let key = key.context("the SQL port needs an API key, which is its password. Set TALLYCUBE_API_KEY")?;
        let door = Door::new(key, &settings.sql)?;
        let listener = std::net::TcpListener::bind(listen).with_context(|| {
            format!("cannot listen on `{listen}`. Give --sql-listen a free HOST:PORT, such as 127.0.0.1:5433")
        })?;
        listener.set_nonblocking(true)?;
        Ok(Some(Port { listener, door }))
    }

    pub fn serve(self, service: Arc<Service>) -> Result<Serving> {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        // Each unfinished result keeps a thread, and `sql.memory` is what limits those.
        builder.max_blocking_threads(u16::MAX.into());
        let runtime = builder.thread_name("sql").thread_stack_size(STACK_BYTES).enable_all().build()?;
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(self.listener) })?;
        tracing::info!("answering SQL at postgresql://{}/{DATABASE}", listener.local_addr()?);
        let (in_flight, grace) = (InFlight::default(), service.settings.grace());
        runtime.spawn(wire::accept(listener, self.door, Runner::new(service), in_flight.clone()));
        Ok(Serving { runtime: Some(runtime), in_flight, grace })
    }
}

impl Serving {
    /// Waits for the statements in flight.
    pub fn finish(self) {
        let Some(runtime) = &self.runtime else { return };
        let _ = runtime.block_on(async { timeout(self.grace, self.in_flight.write()).await });
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
