//! Matches PostgreSQL's regular expressions. Of the matches that start first they take the longest, where the `regex`
//! crate takes the one that the order of the alternatives prefers.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use regex::Regex;
use regex_automata::{Anchored, Input, MatchKind, meta};

use super::datum::bad;
pub use super::regex_flavour::{like_pattern, similar_pattern};
use super::regex_flavour::{translate, unsupported};
use crate::sql::error::{Result, State};

/// For each thread. A statement uses the same few patterns for all its rows.
const MOST_KEPT: usize = 16;
/// Of a text after its replacements, beyond its own length.
const MOST_ADDED_BYTES: usize = 64 << 10;

pub struct Pattern {
    written: (String, String),
    regex: Regex,
    longest: Option<meta::Regex>,
    /// With the alternatives in the opposite order.
    reversed: Option<Regex>,
    is_lazy: bool,
    /// PostgreSQL has rules of its own for what such a pattern prefers.
    is_mixed: bool,
    pub is_global: bool,
}

/// The whole match, and then each group.
type Groups = Vec<Option<Range<usize>>>;

impl Pattern {
    pub fn new(pattern: &str, flags: &str) -> Result<Rc<Pattern>> {
        thread_local!(static KEPT: RefCell<Vec<Rc<Pattern>>> = RefCell::default());
        KEPT.with_borrow_mut(|kept| {
            if let Some(known) = kept.iter().find(|it| it.written.0 == pattern && it.written.1 == flags) {
                return Ok(known.clone());
            }
            kept.truncate(MOST_KEPT - 1);
            kept.insert(0, Rc::new(Pattern::compile(pattern, flags)?));
            Ok(kept[0].clone())
        })
    }

    /// For a function that takes no flag `g`.
    pub fn single(pattern: &str, flags: &str) -> Result<Rc<Pattern>> {
        if flags.contains('g') {
            Err(bad("this function takes no flag g. Leave it out"))
        } else {
            Pattern::new(pattern, flags)
        }
    }

    fn compile(pattern: &str, flags: &str) -> Result<Pattern> {
        if let Some(flag) = flags.chars().find(|flag| !"gic".contains(*flag)) {
            return Err(unsupported(&format!("the flag {flag}")));
        }
        let bare = pattern.strip_prefix("(?i)");
        let options = if bare.is_some() || flags.rfind('i') > flags.rfind('c') { "(?si)" } else { "(?s)" };
        let invalid = || bad(format!("the regular expression `{pattern}` is invalid or too large. Correct it"));
        // Where case is ignored, `[:upper:]` and `[:lower:]` take every letter, even one that has no case.
        let widened = |source: &str| source.replace("Uppercase", "Alphabetic").replace("Lowercase", "Alphabetic");
        let build = |source: &str| {
            let source = if options.contains('i') { widened(source) } else { source.to_owned() };
            Regex::new(&format!("{options}{source}")).map_err(|_| invalid())
        };
        let found = translate(bare.unwrap_or(pattern), false)?;
        let regex = build(&found.source)?;
        let all = meta::Config::new().match_kind(MatchKind::All);
        let longest = || meta::Builder::new().configure(all).build(regex.as_str()).map_err(|_| invalid());
        let has_groups = regex.captures_len() > 1;
        let reversed = || build(&translate(bare.unwrap_or(pattern), true)?.source);
        Ok(Pattern {
            written: (pattern.to_owned(), flags.to_owned()),
            longest: (found.has_choice || found.has_greedy).then(longest).transpose()?,
            reversed: (found.has_choice && has_groups).then(reversed).transpose()?,
            is_lazy: found.has_lazy,
            is_mixed: found.has_lazy && (found.has_greedy || found.has_choice),
            is_global: flags.contains('g'),
            regex,
        })
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.regex.is_match(text)
    }

    fn find_at(&self, text: &str, from: usize) -> Result<Option<Groups>> {
        if self.is_mixed {
            return Err(unsupported("lazy quantifiers beside greedy ones or `|`"));
        }
        let groups = |regex: &Regex| {
            let found = regex.captures_at(text, from)?;
            let named = (1..found.len()).map(|number| found.name(&format!("g{number}")));
            Some([found.get(0)].into_iter().chain(named).map(|it| Some(it?.range())).collect::<Groups>())
        };
        let Some(first) = groups(&self.regex) else { return Ok(None) };
        let start = first[0].as_ref().map_or(from, |it| it.start);
        let input = Input::new(text).range(start..).anchored(Anchored::Yes);
        let longest = self.longest.as_ref().filter(|_| !self.is_lazy).and_then(|regex| regex.search_half(&input));
        let whole = longest.map(|end| start..end.offset()).or(first[0].clone());
        if first.len() == 1 {
            return Ok(Some(vec![whole]));
        }
        // The groups are sure where all orders of the alternatives that reach the longest match agree on them.
        let mut fitting =
            [Some(first), self.reversed.as_ref().and_then(groups)].into_iter().flatten().filter(|it| it[0] == whole);
        match (fitting.next(), fitting.next()) {
            (Some(one), other) if other.as_ref().is_none_or(|other| *other == one) => Ok(Some(one)),
            _ => Err(unsupported("groups that can share a text in several ways")),
        }
    }

    /// Only the first, unless `is_global`.
    fn find_all(&self, text: &str, is_global: bool) -> Result<Vec<(Range<usize>, Groups)>> {
        let (mut all, mut from) = (Vec::new(), 0);
        while from <= text.len()
            && let Some(groups) = self.find_at(text, from)?
        {
            let whole = groups[0].clone().unwrap_or_default();
            let next_letter = || text[whole.end..].chars().next().map_or(1, char::len_utf8);
            from = if !is_global { usize::MAX } else { whole.end + if whole.is_empty() { next_letter() } else { 0 } };
            all.push((whole, groups));
        }
        Ok(all)
    }

    /// For each match, its groups, or all of it where the pattern has none.
    pub fn matches<'t>(&self, text: &'t str) -> Result<Vec<Vec<Option<&'t str>>>> {
        let texts = |groups: Groups| {
            let skipped = usize::from(groups.len() > 1);
            groups.into_iter().skip(skipped).map(|range| Some(&text[range?])).collect()
        };
        Ok(self.find_all(text, self.is_global)?.into_iter().map(|(_, groups)| texts(groups)).collect())
    }

    pub fn count(&self, text: &str) -> Result<i64> {
        Ok(self.find_all(text, true)?.len() as i64)
    }

    pub fn replace(&self, text: &str, replacement: &str) -> Result<String> {
        let (mut out, mut copied) = (String::new(), 0);
        for (whole, groups) in self.find_all(text, self.is_global)? {
            out += &text[copied..whole.start];
            copied = whole.end;
            let mut letters = replacement.chars().peekable();
            while let Some(letter) = letters.next() {
                match letters.next_if(|next| letter == '\\' && matches!(next, '1'..='9' | '&' | '\\')) {
                    None | Some('\\') => out.push(letter),
                    Some(group) => {
                        let range = groups.get(group.to_digit(10).unwrap_or(0) as usize).cloned().flatten();
                        out += &text[range.unwrap_or_default()];
                    }
                }
                if out.len() > text.len() + MOST_ADDED_BYTES {
                    return Err(State::TooLarge.because("replacements add at most 64 KiB to a text. Use shorter ones"));
                }
            }
        }
        Ok(out + &text[copied..])
    }

    pub fn split<'t>(&self, text: &'t str) -> Result<Vec<&'t str>> {
        let (mut parts, mut from) = (Vec::new(), 0);
        for (whole, _) in self.find_all(text, true)? {
            // An empty match parts nothing at either end, or right after another match.
            if whole.start < text.len() && whole.end > from {
                parts.push(&text[from..whole.start]);
                from = whole.end;
            }
        }
        parts.push(&text[from..]);
        Ok(parts)
    }
}
