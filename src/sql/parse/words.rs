//! Reads the statements that sqlparser knows only in part, word by word.

use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use crate::sql::syntax::short_name;

pub type Parsed<T> = Result<T, ParserError>;

/// Moves past `words` if they all come next.
pub fn take(parser: &mut Parser, words: &str) -> bool {
    let is_next = |(ahead, wanted): (usize, &str)| match &parser.peek_nth_token_ref(ahead).token {
        Token::Word(word) => word.quote_style.is_none() && word.value.eq_ignore_ascii_case(wanted),
        _ => false,
    };
    let has_all = words.split(' ').enumerate().all(is_next);
    if has_all {
        words.split(' ').for_each(|_| parser.advance_token());
    }
    has_all
}

pub fn expect(parser: &mut Parser, words: &str) -> Parsed<()> {
    if take(parser, words) { Ok(()) } else { parser.expected(words, parser.peek_token()) }
}

pub fn name(parser: &mut Parser) -> Parsed<String> {
    Ok(short_name(&parser.parse_identifier()?))
}
