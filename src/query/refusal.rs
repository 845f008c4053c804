use itertools::Itertools;
use serde::Serialize;
use utoipa::ToSchema;

use crate::engine::Stopped;

/// Why a request gets no answer.
#[derive(Clone, Debug, Serialize, ToSchema, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub code: Code,
    /// Names the cause and the remedy.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ErrorCode)]
pub enum Code {
    InvalidBody,
    InvalidParameter,
    InvalidPeriod,
    UnknownParameter,
    UnknownDimension,
    UnknownMeasure,
    UnknownCube,
    UnknownSubject,
    UnknownReport,
    UnknownTable,
    NoData,
    NotFound,
    MethodNotAllowed,
    Unauthorized,
    ForbiddenHost,
    BodyTooLarge,
    TooManyValues,
    TooManyGroups,
    TooManyRows,
    NotPrecomputed,
    Busy,
    Timeout,
    Internal,
}

impl Code {
    pub fn because(self, message: impl ToString) -> Refusal {
        Refusal { code: self, message: message.to_string() }
    }

    pub(super) fn unknown(
        self,
        noun: &str,
        name: &str,
        mut known: impl Iterator<Item = impl std::fmt::Display>,
    ) -> Refusal {
        match known.join(", ") {
            known if known.is_empty() => self.because(format!("there is no {noun} `{name}`, nor any other")),
            known => self.because(format!("there is no {noun} `{name}`. Use one of {known}")),
        }
    }
}

impl From<Stopped> for Refusal {
    fn from(stopped: Stopped) -> Refusal {
        match stopped {
            Stopped::OutOfTime => Code::Timeout.because(stopped),
            Stopped::TooManyGroups => Code::TooManyGroups.because(stopped),
            Stopped::NotPrecomputed(_) => Code::NotPrecomputed.because(stopped),
            Stopped::Unreadable(cause) => unreadable(cause),
        }
    }
}

impl From<duckdb::Error> for Refusal {
    fn from(error: duckdb::Error) -> Refusal {
        unreadable(error)
    }
}

fn unreadable(error: impl std::fmt::Display) -> Refusal {
    tracing::error!(%error, "cannot read the warehouse");
    Code::Internal.because("the warehouse could not be read. The server's log has the cause")
}
