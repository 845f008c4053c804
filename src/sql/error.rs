use pgwire::error::{ErrorInfo, PgWireError};
use serde::{Deserialize, Serialize};

use super::published::{CATALOG, SPILL_SUFFIX};
use crate::query::{Code, Refusal};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Error {
    pub state: State,
    /// Names the cause and the remedy.
    pub message: String,
}

/// PostgreSQL's error conditions, by which clients tell errors apart.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum State {
    ProtocolViolation,
    NotSupported,
    BadData,
    OutOfRange,
    DivisionByZero,
    BadOption,
    ReadOnly,
    NoTransaction,
    UnknownStatement,
    NotAuthorized,
    UnknownCursor,
    UnknownSavepoint,
    UnknownDatabase,
    NotAllowed,
    Syntax,
    UnknownColumn,
    UnknownObject,
    Grouping,
    UnknownFunction,
    UnknownTable,
    DuplicateCursor,
    DuplicateStatement,
    Invalid,
    Busy,
    DiskFull,
    OutOfMemory,
    TooManyConnections,
    TooLarge,
    TooComplex,
    UnmetPrerequisite,
    Cancelled,
    Stopping,
    SnapshotTooOld,
    Internal,
}

impl State {
    pub fn because(self, message: impl ToString) -> Error {
        Error { state: self, message: message.to_string() }
    }

    fn code(self) -> &'static str {
        match self {
            State::ProtocolViolation => "08P01",
            State::NotSupported => "0A000",
            State::BadData => "22000",
            State::OutOfRange => "22003",
            State::DivisionByZero => "22012",
            State::BadOption => "22023",
            State::ReadOnly => "25006",
            State::NoTransaction => "25P01",
            State::UnknownStatement => "26000",
            State::NotAuthorized => "28000",
            State::UnknownCursor => "34000",
            State::UnknownSavepoint => "3B001",
            State::UnknownDatabase => "3D000",
            State::Invalid => "42000",
            State::NotAllowed => "42501",
            State::Syntax => "42601",
            State::UnknownColumn => "42703",
            State::UnknownObject => "42704",
            State::Grouping => "42803",
            State::UnknownFunction => "42883",
            State::UnknownTable => "42P01",
            State::DuplicateCursor => "42P03",
            State::DuplicateStatement => "42P05",
            State::Busy => "53000",
            State::DiskFull => "53100",
            State::OutOfMemory => "53200",
            State::TooManyConnections => "53300",
            State::TooLarge => "54000",
            State::TooComplex => "54001",
            State::UnmetPrerequisite => "55000",
            State::Cancelled => "57014",
            State::Stopping => "57P01",
            State::SnapshotTooOld => "72000",
            State::Internal => "XX000",
        }
    }
}

impl Error {
    /// DuckDB passes on only a text, from which the error is read back.
    pub fn for_duckdb(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    pub fn into_info(self) -> ErrorInfo {
        // A zero byte would end the message's field early.
        ErrorInfo::new("ERROR".to_owned(), self.state.code().to_owned(), self.message.replace('\0', " "))
    }
}

impl From<Error> for PgWireError {
    fn from(error: Error) -> PgWireError {
        PgWireError::UserError(Box::new(error.into_info()))
    }
}

impl From<Refusal> for Error {
    fn from(Refusal { code, message }: Refusal) -> Error {
        let state = match code {
            Code::Busy => State::Busy,
            Code::Timeout => State::Cancelled,
            Code::Internal => State::Internal,
            Code::TooManyRows | Code::TooManyGroups | Code::TooManyValues => State::TooLarge,
            _ => State::NotSupported,
        };
        state.because(message)
    }
}

impl From<duckdb::Error> for Error {
    fn from(error: duckdb::Error) -> Error {
        let text = error.to_string();
        // DuckDB goes on to quote the rewritten statement, which the user never wrote.
        let text = text.split("\n\nLINE ").next().unwrap_or_default().replace(&format!("{CATALOG}."), "");
        let (kind, message) = text.split_once(" Error: ").unwrap_or(("", &text));
        if let Ok(own) = serde_json::from_str(message) {
            return own;
        }
        let state = match kind {
            "Out of Memory" if message.contains("max_temp_directory_size") => {
                return State::OutOfMemory
                    .because("the statement spills more to disk than `sql.memory` allows. Narrow it, or raise that");
            }
            "IO" if message.contains(SPILL_SUFFIX) => {
                tracing::error!("a SQL statement cannot spill to disk: {message}");
                let cause = message.rsplit(": ").next().unwrap_or_default();
                return State::DiskFull.because(format!(
                    "the statement cannot spill to the disk beside the warehouse: {cause}. Make room there, or narrow it"
                ));
            }
            "Out of Memory" => {
                return State::OutOfMemory
                    .because("the statement needs more memory than `sql.memory` allows. Narrow it, or raise that");
            }
            "INTERNAL" | "FATAL" | "IO" => return Refusal::from(error).into(),
            "Out of Range" => State::OutOfRange,
            "Conversion" if message.contains("out of range") => State::OutOfRange,
            "Parser" => State::Syntax,
            "Permission" => State::NotAllowed,
            "Not implemented" => State::NotSupported,
            "Catalog" => State::UnknownObject,
            "Binder" if message.contains("GROUP BY") => State::Grouping,
            "Binder" if message.starts_with("No function matches") => State::UnknownFunction,
            "Binder" if message.contains("Referenced column") || message.contains("have a column named") => {
                State::UnknownColumn
            }
            "Binder" => State::Invalid,
            _ if message.starts_with("Division by zero") => return super::values::division_by_zero(),
            _ => State::BadData,
        };
        state.because(message)
    }
}
