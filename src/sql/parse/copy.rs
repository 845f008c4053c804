//! `COPY … TO STDOUT`, with its options in brackets or in the older form without them.

use itertools::Itertools;
use sqlparser::ast::{Ident, Query};
use sqlparser::dialect::PostgreSqlDialect;
use sqlparser::parser::{IsOptional, Parser};
use sqlparser::tokenizer::Token;

use super::words::{Parsed, name, take};
use crate::sql::error::{Result, State};
use crate::sql::syntax::folded;

#[derive(Clone, Debug)]
pub struct CopyOut {
    pub query: Box<Query>,
    /// Each name, with its value or its columns. `*` has none.
    options: Vec<(String, Vec<String>)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum CopyFormat {
    Text,
    Csv,
    Binary,
}

pub struct CopyOptions {
    pub format: CopyFormat,
    pub delimiter: u8,
    pub null: String,
    pub has_header: bool,
    pub quote: u8,
    pub escape: u8,
    /// The columns that are always quoted. An empty list stands for all.
    pub force_quote: Option<Vec<String>>,
}

/// `None` for a COPY from anywhere, or to the server's own files.
pub fn copy(parser: &mut Parser) -> Parsed<Option<CopyOut>> {
    let query = if parser.consume_token(&Token::LParen) {
        let query = parser.parse_query()?;
        parser.expect_token(&Token::RParen)?;
        query
    } else {
        let table = parser.parse_object_name(false)?;
        let columns = parser.parse_parenthesized_column_list(IsOptional::Optional, false)?;
        let columns = if columns.is_empty() { "*".to_owned() } else { columns.iter().join(", ") };
        Parser::new(&PostgreSqlDialect {}).try_with_sql(&format!("SELECT {columns} FROM {table}"))?.parse_query()?
    };
    if !take(parser, "TO STDOUT") {
        return Ok(None);
    }
    take(parser, "WITH");
    let mut options = Vec::new();
    if parser.consume_token(&Token::LParen) {
        options = parser.parse_comma_separated(|parser| Ok((name(parser)?, values(parser)?)))?;
        parser.expect_token(&Token::RParen)?;
    } else {
        while parser.peek_token_ref().token != Token::EOF {
            options.push(older_option(parser)?);
        }
    }
    Ok(Some(CopyOut { query, options }))
}

fn older_option(parser: &mut Parser) -> Parsed<(String, Vec<String>)> {
    if take(parser, "FORCE QUOTE") {
        let columns = if parser.consume_token(&Token::Mul) { Vec::new() } else { columns(parser)? };
        return Ok(("force_quote".to_owned(), columns));
    }
    let name = name(parser)?;
    Ok(match name.as_str() {
        "csv" | "binary" => ("format".to_owned(), vec![name]),
        "header" => (name, Vec::new()),
        _ => {
            take(parser, "AS");
            (name, values(parser)?)
        }
    })
}

fn values(parser: &mut Parser) -> Parsed<Vec<String>> {
    if matches!(parser.peek_token_ref().token, Token::Comma | Token::RParen) {
        return Ok(Vec::new());
    }
    let next = parser.next_token();
    Ok(match next.token {
        Token::Mul => Vec::new(),
        Token::LParen => {
            let columns = columns(parser)?;
            parser.expect_token(&Token::RParen)?;
            columns
        }
        Token::Word(word) => vec![folded(&word.into_ident(next.span))],
        Token::SingleQuotedString(text) | Token::EscapedStringLiteral(text) | Token::Number(text, _) => vec![text],
        _ => return parser.expected("the option's value", next),
    })
}

fn columns(parser: &mut Parser) -> Parsed<Vec<String>> {
    let columns: Vec<Ident> = parser.parse_comma_separated(Parser::parse_identifier)?;
    Ok(columns.iter().map(folded).collect())
}

impl CopyOut {
    pub fn options(&self) -> Result<CopyOptions> {
        let format = match self.text("format")? {
            None | Some("text") => CopyFormat::Text,
            Some("csv") => CopyFormat::Csv,
            Some("binary") => CopyFormat::Binary,
            Some(other) => return invalid(format!("COPY has no format `{other}`. Use text, csv or binary")),
        };
        self.check_names(format)?;
        if self.text("encoding")?.is_some_and(|name| !name.replace('-', "").eq_ignore_ascii_case("utf8")) {
            return Err(State::NotSupported.because("COPY writes only UTF8 here. Convert the file afterwards"));
        }
        let has_header = match self.list("header").map(|values| values.concat().to_lowercase()).as_deref() {
            None | Some("false" | "off" | "0") => false,
            Some("" | "true" | "on" | "1") => true,
            Some(other) => return invalid(format!("HEADER cannot be `{other}`. Give true or false")),
        };
        let is_csv = format == CopyFormat::Csv;
        let delimiter = self.byte("delimiter")?.unwrap_or(if is_csv { b',' } else { b'\t' });
        let quote = self.byte("quote")?.unwrap_or(b'"');
        let null = self.text("null")?.unwrap_or(if is_csv { "" } else { r"\N" }).to_owned();
        // In the text format, these mean something else after a backslash.
        let is_reserved = matches!(delimiter, b'\\' | b'.' | b'a'..=b'z' | b'0'..=b'9');
        if b"\r\n".contains(&delimiter) || if is_csv { delimiter == quote } else { is_reserved } {
            return invalid(format!("{:?} cannot be the delimiter. Choose another", char::from(delimiter)));
        }
        if null.bytes().any(|byte| [b'\r', b'\n', delimiter].contains(&byte) || (is_csv && byte == quote)) {
            return invalid("the text for NULL holds a line break, the delimiter or the quote. Choose another");
        }
        let (escape, force_quote) = (self.byte("escape")?.unwrap_or(quote), self.list("force_quote").cloned());
        Ok(CopyOptions { format, delimiter, null, has_header, quote, escape, force_quote })
    }

    fn check_names(&self, format: CopyFormat) -> Result<()> {
        let known: &[&str] = match format {
            CopyFormat::Text => &["format", "encoding", "delimiter", "null", "header"],
            CopyFormat::Csv => &["format", "encoding", "delimiter", "null", "header", "quote", "escape", "force_quote"],
            CopyFormat::Binary => &["format", "encoding"],
        };
        let mut names = self.options.iter().map(|(name, _)| name.as_str());
        if let Some(name) = names.clone().duplicates().next() {
            return Err(State::Syntax.because(format!("the option `{name}` is given twice. Keep one")));
        }
        if let Some(name) = names.find(|name| !known.contains(name)) {
            let known = known.join(", ");
            return Err(State::Syntax.because(format!("COPY has no option `{name}` in this format. Use {known}")));
        }
        Ok(())
    }

    fn list(&self, name: &str) -> Option<&Vec<String>> {
        self.options.iter().find(|(known, _)| known == name).map(|(_, values)| values)
    }

    fn text(&self, name: &str) -> Result<Option<&str>> {
        match self.list(name).map(Vec::as_slice) {
            None => Ok(None),
            Some([value]) => Ok(Some(value)),
            Some(_) => Err(State::Syntax.because(format!("the option `{name}` takes one value. Give it in quotes"))),
        }
    }

    fn byte(&self, name: &str) -> Result<Option<u8>> {
        match self.text(name)?.map(str::as_bytes) {
            None => Ok(None),
            Some(&[byte]) => Ok(Some(byte)),
            Some(_) => invalid(format!("the option `{name}` takes a single byte. Give one ASCII character")),
        }
    }
}

fn invalid<T>(message: impl ToString) -> Result<T> {
    Err(State::BadOption.because(message))
}
