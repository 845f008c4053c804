//! From text to statements of the kinds that the port takes.

mod checks;
mod copy;
mod cursor;
mod words;

use itertools::Itertools;
use sqlparser::ast::{self, Expr, Query};
use sqlparser::dialect::PostgreSqlDialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Location, Token, TokenWithSpan};

pub use self::checks::read_only;
use self::checks::{DEEPEST_NESTING, check, check_nesting, syntax_error, tokens};
pub use self::copy::{CopyFormat, CopyOptions, CopyOut};
pub use self::cursor::{ALL, Declare, Direction, Fetch};
use self::words::take;
use super::error::{Error, Result, State};
use super::session::Command;
use super::syntax::folded;

/// The first words of the statements that are worth parsing.
const FIRST_WORDS: &str = "select with values explain show set reset begin start commit end rollback abort savepoint \
     release discard prepare execute deallocate close";
const WRITING_WORDS: &str = "insert update delete merge truncate create alter drop grant revoke comment attach \
     detach install load export import vacuum analyze checkpoint call pragma use do";

#[derive(Clone, Debug)]
pub enum Statement {
    Select(Box<Query>),
    Explain(Box<Query>),
    /// `PREPARE`, with its whole text.
    Prepare {
        name: String,
        types: Vec<ast::DataType>,
        query: Box<Query>,
        text: String,
    },
    Execute {
        name: String,
        arguments: Vec<Expr>,
    },
    Show(String),
    Declare(Declare),
    Fetch(Fetch),
    Copy(CopyOut),
    Session(Command),
}

impl Statement {
    /// Whether it has rows of its own, which a portal can give in parts.
    pub fn is_query(&self) -> bool {
        matches!(self, Statement::Select(_) | Statement::Explain(_) | Statement::Execute { .. } | Statement::Show(_))
    }

    /// The part that can have parameters.
    pub fn query(&self) -> Option<&Query> {
        match self {
            Statement::Select(query) | Statement::Explain(query) => Some(query),
            Statement::Declare(Declare { query, .. }) | Statement::Copy(CopyOut { query, .. }) => Some(query),
            _ => None,
        }
    }

    pub fn query_mut(&mut self) -> Option<&mut Query> {
        match self {
            Statement::Select(query) | Statement::Explain(query) => Some(query),
            Statement::Declare(Declare { query, .. }) | Statement::Copy(CopyOut { query, .. }) => Some(query),
            _ => None,
        }
    }
}

/// As in PostgreSQL, a syntax error anywhere refuses them all, and any other refusal waits for its statement's turn.
pub fn statements(text: &str) -> Result<Vec<Result<Statement>>> {
    let mut places = text.char_indices().scan(Location::new(1, 1), |next, (offset, letter)| {
        let here = *next;
        *next =
            if letter == '\n' { Location::new(here.line + 1, 1) } else { Location::new(here.line, here.column + 1) };
        Some((here, offset))
    });
    let (mut statements, mut start) = (Vec::new(), 0);
    for tokens in tokens(text)?.split_inclusive(|it| it.token == Token::SemiColon) {
        let (tokens, end) = match tokens.split_last() {
            Some((last, tokens)) if last.token == Token::SemiColon => {
                (tokens, places.find(|(place, _)| *place == last.span.start).map_or(text.len(), |(_, end)| end))
            }
            _ => (tokens, text.len()),
        };
        if !tokens.is_empty() {
            match parse(tokens, text.get(start..end).unwrap_or_default()) {
                Err(error) if error.state == State::Syntax => return Err(error),
                statement => statements.push(statement),
            }
        }
        start = end + 1;
    }
    Ok(statements)
}

/// The one statement that can be prepared; `None` for a text of nothing but comments and semicolons.
pub fn statement(text: &str) -> Result<Option<Statement>> {
    let several = |_| State::Syntax.because("several statements cannot be prepared as one. Prepare each by itself");
    statements(text)?.into_iter().at_most_one().map_err(several)?.transpose()
}

fn parse(tokens: &[TokenWithSpan], text: &str) -> Result<Statement> {
    check_nesting(tokens)?;
    let parser = Parser::new(&PostgreSqlDialect {}).with_recursion_limit(DEEPEST_NESTING);
    let parser = &mut parser.with_tokens_with_locations(tokens.to_vec());
    let statement = if take(parser, "DECLARE") {
        Statement::Declare(cursor::declare(parser).map_err(syntax_error)?)
    } else if take(parser, "FETCH") {
        Statement::Fetch(cursor::fetch(parser, false).map_err(syntax_error)?)
    } else if take(parser, "MOVE") {
        Statement::Fetch(cursor::fetch(parser, true).map_err(syntax_error)?)
    } else if take(parser, "COPY") {
        Statement::Copy(copy::copy(parser).map_err(syntax_error)?.ok_or_else(only_to_client)?)
    } else if take(parser, "UNLISTEN") {
        // Pools send it when they take a connection back. Nothing is ever listened to.
        parser.advance_token();
        Statement::Session(Command::Nothing("UNLISTEN"))
    } else if take(parser, "SET SESSION AUTHORIZATION DEFAULT") || take(parser, "SET ROLE NONE") {
        Statement::Session(Command::Nothing("SET"))
    } else {
        match &parser.peek_token_ref().token {
            Token::Word(word) if is_among(&word.value, WRITING_WORDS) => return Err(read_only()),
            Token::Word(word) if !is_among(&word.value, FIRST_WORDS) => {
                return Err(State::Syntax.because(format!("no statement here starts with `{word}`. Send a SELECT")));
            }
            _ => classify(parser.parse_statement().map_err(syntax_error)?, text)?,
        }
    };
    let next = parser.peek_token();
    if next.token != Token::EOF {
        return Err(State::Syntax.because(format!("syntax error at `{next}`{}", next.span.start)));
    }
    if let Statement::Declare(Declare { query, .. }) | Statement::Copy(CopyOut { query, .. }) = &statement {
        check(query)?;
    }
    Ok(statement)
}

fn classify(parsed: ast::Statement, text: &str) -> Result<Statement> {
    check(&parsed)?;
    match parsed {
        ast::Statement::Query(query) => Ok(Statement::Select(query)),
        ast::Statement::Explain { statement, analyze: false, options: None, .. } => match *statement {
            ast::Statement::Query(query) => Ok(Statement::Explain(query)),
            _ => Err(read_only()),
        },
        ast::Statement::Explain { .. } => {
            Err(State::NotSupported.because("EXPLAIN takes no options here. Write EXPLAIN SELECT …"))
        }
        ast::Statement::Prepare { name, data_types: types, statement } => match *statement {
            ast::Statement::Query(query) => {
                Ok(Statement::Prepare { name: folded(&name), types, query, text: text.to_owned() })
            }
            _ => Err(read_only()),
        },
        ast::Statement::Execute { name: Some(name), parameters: arguments, .. } => match &name.0[..] {
            [ast::ObjectNamePart::Identifier(name)] => Ok(Statement::Execute { name: folded(name), arguments }),
            _ => Err(State::Syntax.because("a prepared statement has no schema. Give its name alone")),
        },
        ast::Statement::ShowVariable { variable } => {
            Ok(Statement::Show(match variable.iter().map(|word| word.value.to_lowercase()).join(".").as_str() {
                "transaction.isolation.level" => "transaction_isolation".to_owned(),
                "time.zone" => "timezone".to_owned(),
                name => name.to_owned(),
            }))
        }
        other => Command::new(other).map(Statement::Session),
    }
}

pub fn is_among(word: &str, words: &str) -> bool {
    words.split_ascii_whitespace().any(|it| it.eq_ignore_ascii_case(word))
}

fn only_to_client() -> Error {
    State::ReadOnly.because("this port only reads, and writes no files. Use COPY … TO STDOUT, or psql's \\copy")
}
