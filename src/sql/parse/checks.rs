//! Refuses writes, and keeps statements within limits that bound recursion.

use std::ops::ControlFlow;

use sqlparser::ast::{Expr, Query, Select, SetExpr, Visit, Visitor};
use sqlparser::dialect::PostgreSqlDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::ParserError;
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use crate::sql::error::{Error, Result, State};

const LONGEST_STATEMENT: usize = 1 << 20;
const MOST_TOKENS: usize = 50_000;
/// SELECTs, joins and arrays.
const MOST_PARTS: usize = 200;
/// Of brackets, calls and subqueries.
pub const DEEPEST_NESTING: usize = 50;
/// `a OR b OR c` is as deep as it is long.
const DEEPEST_EXPRESSION: usize = 300;

pub fn tokens(text: &str) -> Result<Vec<TokenWithSpan>> {
    if text.len() > LONGEST_STATEMENT {
        return Err(State::TooLarge.because("a statement holds at most 1 MiB. Use fewer values"));
    }
    let tokens = Tokenizer::new(&PostgreSqlDialect {}, text).tokenize_with_location();
    let mut tokens = tokens.map_err(|error| syntax_error(error.into()))?;
    tokens.retain(|it| !matches!(it.token, Token::Whitespace(_)));
    if tokens.len() > MOST_TOKENS {
        return Err(State::TooLarge.because(format!("a statement has at most {MOST_TOKENS} tokens. Use fewer values")));
    }
    Ok(tokens)
}

pub fn check_nesting(tokens: &[TokenWithSpan]) -> Result<()> {
    let (mut depth, mut parts) = (0_usize, 0);
    for TokenWithSpan { token, .. } in tokens {
        match token {
            Token::LParen => depth += 1,
            // `int[][][]` nests, although its brackets do not.
            Token::LBracket => (depth, parts) = (depth + 1, parts + 1),
            Token::RParen | Token::RBracket => depth = depth.saturating_sub(1),
            Token::Word(word) if word.keyword == Keyword::CASE => depth += 1,
            Token::Word(word) if word.keyword == Keyword::END => depth = depth.saturating_sub(1),
            Token::Word(word) if [Keyword::SELECT, Keyword::VALUES, Keyword::JOIN].contains(&word.keyword) => {
                parts += 1
            }
            _ => {}
        }
        if depth > DEEPEST_NESTING || parts > MOST_PARTS {
            return Err(too_complex());
        }
    }
    Ok(())
}

pub fn check(tree: &impl Visit) -> Result<()> {
    tree.visit(&mut Checker { depth: 0 }).break_value().map_or(Ok(()), Err)
}

/// Finds writes inside a SELECT, and expressions that are too deep.
struct Checker {
    depth: usize,
}

impl Visitor for Checker {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<Error> {
        let writes =
            matches!(*query.body, SetExpr::Insert(_) | SetExpr::Update(_) | SetExpr::Delete(_) | SetExpr::Merge(_));
        if writes || !query.locks.is_empty() { ControlFlow::Break(read_only()) } else { ControlFlow::Continue(()) }
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<Error> {
        match select {
            Select { into: Some(_), .. } => ControlFlow::Break(read_only()),
            Select { from, .. } if from.len() > MOST_PARTS => ControlFlow::Break(too_complex()),
            _ => ControlFlow::Continue(()),
        }
    }

    fn pre_visit_expr(&mut self, _: &Expr) -> ControlFlow<Error> {
        self.depth += 1;
        if self.depth > DEEPEST_EXPRESSION { ControlFlow::Break(too_complex()) } else { ControlFlow::Continue(()) }
    }

    fn post_visit_expr(&mut self, _: &Expr) -> ControlFlow<Error> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }
}

pub fn read_only() -> Error {
    State::ReadOnly.because("this port only reads. Send a SELECT; `tallycube ingest` and `export` move data")
}

fn too_complex() -> Error {
    State::TooComplex.because("the statement is nested too deeply or has too many parts. Split it, or use IN for OR")
}

pub fn syntax_error(error: ParserError) -> Error {
    match error {
        ParserError::RecursionLimitExceeded => too_complex(),
        ParserError::TokenizerError(cause) | ParserError::ParserError(cause) => {
            State::Syntax.because(format!("syntax error: {cause}"))
        }
    }
}
