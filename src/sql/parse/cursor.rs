//! DECLARE, FETCH and MOVE.

use sqlparser::ast::Query;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::words::{Parsed, expect, name, take};

/// More rows than any result has.
pub const ALL: u64 = u64::MAX;

#[derive(Clone, Debug)]
pub struct Declare {
    pub name: String,
    pub is_binary: bool,
    pub is_scrollable: bool,
    /// WITH HOLD: it outlasts its transaction.
    pub is_held: bool,
    pub query: Box<Query>,
}

#[derive(Clone, Debug)]
pub struct Fetch {
    pub name: String,
    pub direction: Direction,
    /// MOVE sends no rows.
    pub is_move: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Direction {
    /// So many rows, or with 0 the current one again.
    Forward(u64),
    /// The one row that is so far ahead.
    Relative(u64),
    /// The one row of this number.
    Absolute(u64),
    /// Also any row that is counted from the end.
    Backward,
}

pub fn declare(parser: &mut Parser) -> Parsed<Declare> {
    let (name, mut is_binary, mut is_scrollable) = (name(parser)?, false, false);
    while !take(parser, "CURSOR") {
        if take(parser, "BINARY") {
            is_binary = true;
        } else if take(parser, "SCROLL") {
            is_scrollable = true;
        } else if !["NO SCROLL", "INSENSITIVE", "ASENSITIVE"].iter().any(|words| take(parser, words)) {
            return parser.expected("CURSOR", parser.peek_token());
        }
    }
    let is_held = !take(parser, "WITHOUT HOLD") && take(parser, "WITH HOLD");
    expect(parser, "FOR")?;
    Ok(Declare { name, is_binary, is_scrollable, is_held, query: parser.parse_query()? })
}

pub fn fetch(parser: &mut Parser, is_move: bool) -> Parsed<Fetch> {
    let direction = direction(parser)?;
    let _ = take(parser, "FROM") || take(parser, "IN");
    Ok(Fetch { name: name(parser)?, direction, is_move })
}

fn direction(parser: &mut Parser) -> Parsed<Direction> {
    let ahead = |count: i128, direction: fn(u64) -> Direction| count.try_into().map_or(Direction::Backward, direction);
    Ok(if take(parser, "NEXT") {
        Direction::Forward(1)
    } else if take(parser, "FIRST") {
        Direction::Absolute(1)
    } else if take(parser, "PRIOR") || take(parser, "LAST") {
        Direction::Backward
    } else if take(parser, "ABSOLUTE") {
        ahead(number(parser)?, Direction::Absolute)
    } else if take(parser, "RELATIVE") {
        ahead(number(parser)?, Direction::Relative)
    } else if take(parser, "BACKWARD") {
        ahead(-count(parser)?, Direction::Forward)
    } else {
        take(parser, "FORWARD");
        ahead(count(parser)?, Direction::Forward)
    })
}

fn count(parser: &mut Parser) -> Parsed<i128> {
    if take(parser, "ALL") {
        return Ok(ALL.into());
    }
    if matches!(parser.peek_token_ref().token, Token::Word(_)) { Ok(1) } else { number(parser) }
}

fn number(parser: &mut Parser) -> Parsed<i128> {
    let is_negative = !parser.consume_token(&Token::Plus) && parser.consume_token(&Token::Minus);
    let size = i128::from(parser.parse_literal_uint()?);
    Ok(if is_negative { -size } else { size })
}
