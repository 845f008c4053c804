use pgwire::error::{ErrorInfo, PgWireError};

use super::published::CATALOG;
use crate::query::{Code, Refusal};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub struct Error {
    pub state: State,
    /// Names the cause and the remedy.
    pub message: String,
}

/// PostgreSQL's error conditions, by which clients tell errors apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    ProtocolViolation,
    NotSupported,
    BadData,
    DivisionByZero,
    ReadOnly,
    UnknownStatement,
    NotAuthorized,
    UnknownDatabase,
    NotAllowed,
    Syntax,
    UnknownColumn,
    UnknownObject,
    Grouping,
    UnknownFunction,
    UnknownTable,
    DuplicateStatement,
    Invalid,
    Busy,
    OutOfMemory,
    TooManyConnections,
    TooLarge,
    TooComplex,
    Cancelled,
    Stopping,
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
            State::DivisionByZero => "22012",
            State::ReadOnly => "25006",
            State::UnknownStatement => "26000",
            State::NotAuthorized => "28000",
            State::UnknownDatabase => "3D000",
            State::Invalid => "42000",
            State::NotAllowed => "42501",
            State::Syntax => "42601",
            State::UnknownColumn => "42703",
            State::UnknownObject => "42704",
            State::Grouping => "42803",
            State::UnknownFunction => "42883",
            State::UnknownTable => "42P01",
            State::DuplicateStatement => "42P05",
            State::Busy => "53000",
            State::OutOfMemory => "53200",
            State::TooManyConnections => "53300",
            State::TooLarge => "54000",
            State::TooComplex => "54001",
            State::Cancelled => "57014",
            State::Stopping => "57P01",
            State::Internal => "XX000",
        }
    }
}

impl From<Error> for PgWireError {
    fn from(Error { state, message }: Error) -> PgWireError {
        let ends_connection =
            [State::NotAuthorized, State::UnknownDatabase, State::TooManyConnections].contains(&state);
        let severity = if ends_connection { "FATAL" } else { "ERROR" };
        // A zero byte would end the message's field early.
        let message = message.replace('\0', " ");
        PgWireError::UserError(Box::new(ErrorInfo::new(severity.to_owned(), state.code().to_owned(), message)))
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
        let state = match kind {
            "Out of Memory" => {
                return State::OutOfMemory
                    .because("the statement needs more memory than `sql.memory` allows. Narrow it, or raise that");
            }
            "INTERNAL" | "FATAL" | "IO" => return Refusal::from(error).into(),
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
            _ if message.starts_with("Division by zero") => {
                return State::DivisionByZero.because("division by zero. Divide by NULLIF(divisor, 0)");
            }
            _ => State::BadData,
        };
        state.because(message)
    }
}
