//! Translates PostgreSQL's regular expressions, and the patterns of LIKE and SIMILAR TO, for the `regex` crate.

use std::iter::Peekable;
use std::str::Chars;

use super::datum::bad;
use crate::sql::error::{Error, Result, State};

const DEEPEST_GROUP: usize = 50;
const WORD: &str = r"\p{Alphabetic}0-9_";
/// Without the spaces that must not break a line.
const SPACE: &str = r"[\s--\x{85}\x{A0}\x{2007}\x{202F}]";

pub struct Translated {
    pub source: String,
    pub has_greedy: bool,
    pub has_lazy: bool,
    pub has_choice: bool,
}

struct Reader<'a> {
    rest: Peekable<Chars<'a>>,
    /// Whether each choice gets its alternatives in the opposite order. Groups then have their numbers as names.
    is_reversed: bool,
    groups: usize,
    found: Translated,
}

pub fn unsupported(what: &str) -> Error {
    State::NotSupported.because(format!("regular expressions with {what} are not supported. Write it another way"))
}

fn invalid(what: &str) -> Error {
    bad(format!("a regular expression has {what}. Correct it"))
}

pub fn translate(pattern: &str, is_reversed: bool) -> Result<Translated> {
    let found = Translated { source: String::new(), has_greedy: false, has_lazy: false, has_choice: false };
    let mut reader = Reader { rest: pattern.chars().peekable(), is_reversed, groups: 0, found };
    let source = reader.choice(0)?;
    if reader.rest.next().is_some() {
        Err(invalid("a `)` too many"))
    } else {
        Ok(Translated { source, ..reader.found })
    }
}

fn plain(letter: char) -> String {
    format!(r"\x{{{:x}}}", u32::from(letter))
}

impl Reader<'_> {
    fn takes(&mut self, letter: char) -> bool {
        self.rest.next_if_eq(&letter).is_some()
    }

    fn choice(&mut self, depth: usize) -> Result<String> {
        let mut alternatives = Vec::new();
        loop {
            let mut sequence = String::new();
            while let Some(first) = self.rest.next_if(|next| !"|)".contains(*next)) {
                let (atom, can_repeat) = self.atom(first, depth)?;
                sequence += &atom;
                if can_repeat {
                    sequence += &self.quantifier()?;
                }
            }
            alternatives.push(sequence);
            if !self.takes('|') {
                break;
            }
            self.found.has_choice = true;
        }
        if self.is_reversed {
            alternatives.reverse();
        }
        Ok(alternatives.join("|"))
    }

    fn atom(&mut self, first: char, depth: usize) -> Result<(String, bool)> {
        let atom = match first {
            '^' | '$' => return Ok((first.to_string(), false)),
            '*' | '+' | '?' => return Err(invalid("a quantifier with nothing to repeat")),
            '{' if self.rest.peek().is_some_and(char::is_ascii_digit) => return Err(invalid("a stray bound")),
            '.' => ".".to_owned(),
            '[' => self.set()?,
            '(' => {
                let is_plain = self.takes('?');
                if is_plain && !self.takes(':') || depth > DEEPEST_GROUP {
                    return Err(unsupported("look-around, inner options or very deep groups"));
                }
                self.groups += usize::from(!is_plain);
                let open = if is_plain { "(?:".to_owned() } else { format!("(?<g{}>", self.groups) };
                let inner = self.choice(depth + 1)?;
                if self.takes(')') { format!("{open}{inner})") } else { return Err(invalid("an open `(`")) }
            }
            '\\' => {
                let anchors = [('A', r"\A"), ('Z', r"\z"), ('m', r"\<"), ('M', r"\>"), ('y', r"\b"), ('Y', r"\B")];
                match anchors.into_iter().find(|(letter, _)| self.takes(*letter)) {
                    Some((_, anchor)) => return Ok((anchor.to_owned(), false)),
                    None => self.escape()?,
                }
            }
            other => plain(other),
        };
        Ok((atom, true))
    }

    fn quantifier(&mut self) -> Result<String> {
        let is_bound = self.rest.peek() == Some(&'{') && self.rest.clone().nth(1).is_some_and(|it| it.is_ascii_digit());
        let mut written = String::from_iter(self.rest.next_if(|next| is_bound || "*+?".contains(*next)));
        if is_bound {
            written.extend(std::iter::from_fn(|| self.rest.next_if(|next| next.is_ascii_digit() || *next == ',')));
            if !self.takes('}') || written[1..].split(',').any(|it| !it.is_empty() && it.parse::<u8>().is_err()) {
                return Err(invalid("a bad bound"));
            }
            written.push('}');
        }
        let is_lazy = !written.is_empty() && self.takes('?');
        // A fixed count prefers neither more nor less.
        if !written.is_empty() && (!is_bound || written.contains(',')) {
            *if is_lazy { &mut self.found.has_lazy } else { &mut self.found.has_greedy } = true;
        }
        Ok(if is_lazy { written + "?" } else { written })
    }

    fn escape(&mut self) -> Result<String> {
        Ok(match self.rest.next().ok_or_else(|| invalid("a backslash at its end"))? {
            'd' => "[0-9]".to_owned(),
            'D' => "[^0-9]".to_owned(),
            's' => SPACE.to_owned(),
            'S' => format!("[^{SPACE}]"),
            'w' => format!("[{WORD}]"),
            'W' => format!("[^{WORD}]"),
            'b' => plain('\u{8}'),
            letter @ ('a' | 'f' | 'n' | 'r' | 't' | 'v') => format!(r"\{letter}"),
            'u' => format!(r"\u{}", self.rest.by_ref().take(4).filter(char::is_ascii_hexdigit).collect::<String>()),
            letter if letter.is_alphanumeric() => return Err(unsupported(&format!(r"\{letter}"))),
            other => plain(other),
        })
    }

    fn set(&mut self) -> Result<String> {
        let mut set = if self.takes('^') { "[^" } else { "[" }.to_owned();
        let start = set.len();
        loop {
            let item = match self.rest.next().ok_or_else(|| invalid("an open `[`"))? {
                ']' if set.len() > start => return Ok(set + "]"),
                '[' if self.takes(':') => self.class()?.to_owned(),
                '[' if self.takes('.') || self.takes('=') => return Err(unsupported("collating elements")),
                '-' if set.len() > start && self.rest.peek() != Some(&']') => match set.rsplit_once(r"\x") {
                    _ if set.ends_with([']', '-']) => return Err(invalid("a bad range")),
                    Some((before, _)) if before.ends_with('-') => return Err(invalid("a bad range")),
                    _ => "-".to_owned(),
                },
                '\\' => self.escape()?,
                other => plain(other),
            };
            set += &item;
        }
    }

    fn class(&mut self) -> Result<&'static str> {
        let name: String = self.rest.by_ref().take_while(|next| *next != ']').collect();
        Ok(match name.as_str() {
            "alpha:" => r"[\p{Alphabetic}]",
            "alnum:" => r"[\p{Alphabetic}0-9]",
            "word:" => r"[\p{Alphabetic}0-9_]",
            "digit:" => "[0-9]",
            "xdigit:" => "[0-9a-fA-F]",
            "upper:" => r"[\p{Uppercase}]",
            "lower:" => r"[\p{Lowercase}]",
            "punct:" => r"[\p{P}\p{S}]",
            "space:" => SPACE,
            "blank:" => r"[ \t]",
            "ascii:" => "[[:ascii:]]",
            _ => return Err(unsupported(&format!("[:{name}]"))),
        })
    }
}

fn escape_letter(escape: &str) -> Result<Option<char>> {
    let mut letters = escape.chars();
    let first = letters.next();
    if letters.next().is_some() { Err(bad("ESCAPE is too long. Give one character, or none")) } else { Ok(first) }
}

/// A pattern of LIKE, with a backslash as its escape character.
pub fn like_pattern(pattern: &str, escape: &str) -> Result<String> {
    let (escape, mut letters, mut out) = (escape_letter(escape)?, pattern.chars(), String::new());
    while let Some(letter) = letters.next() {
        match letter {
            _ if Some(letter) == escape => {
                out.extend([
                    '\\',
                    letters.next().ok_or_else(|| bad("a LIKE pattern ends with its escape. Double it"))?,
                ]);
            }
            '\\' => out += r"\\",
            _ => out.push(letter),
        }
    }
    Ok(out)
}

/// The regular expression that a pattern of SIMILAR TO stands for.
pub fn similar_pattern(pattern: &str, escape: &str) -> Result<String> {
    let (escape, mut letters) = (escape_letter(escape)?, pattern.chars());
    let (mut out, mut open_sets) = ("^(?:".to_owned(), 0);
    while let Some(letter) = letters.next() {
        match letter {
            _ if Some(letter) == escape => match letters.next() {
                Some('"') => return Err(unsupported("marks for a substring")),
                Some(next) => out.extend(['\\', next]),
                None => {}
            },
            '\\' => out += r"\\",
            '[' | ']' => {
                open_sets = if letter == '[' { open_sets + 1 } else { 0.max(open_sets - 1) };
                out.push(letter);
            }
            _ if open_sets > 0 => out.push(letter),
            '%' => out += ".*",
            '_' => out += ".",
            '(' => out += "(?:",
            '.' | '^' | '$' => out.extend(['\\', letter]),
            _ => out.push(letter),
        }
    }
    Ok(out + ")$")
}
