use std::ops::Range;

use super::index::{Section, SectionReader, SectionWriter};

/// A column of small integers, in the narrowest width that holds them.
#[derive(Clone, Debug)]
pub enum Codes {
    U8(Vec<u8>),
    U16(Vec<u16>),
    U32(Vec<u32>),
}

pub trait Code: Copy + Ord + Into<u32> + Send + Sync {
    fn truncate(code: u32) -> Self;

    #[inline(always)]
    fn index(self) -> usize {
        self.into() as usize
    }
}

macro_rules! code_for {
    ($($width:ty),*) => {$(
        impl Code for $width {
            #[inline(always)]
            fn truncate(code: u32) -> Self {
                code as $width
            }
        }
    )*};
}
code_for!(u8, u16, u32);

/// Compiles `$body` once for each width, with `$values` as the vector inside.
macro_rules! each_width {
    ($codes:expr, $values:ident => $body:expr) => {
        match $codes {
            $crate::engine::Codes::U8($values) => $body,
            $crate::engine::Codes::U16($values) => $body,
            $crate::engine::Codes::U32($values) => $body,
        }
    };
}
pub(super) use each_width;

impl Codes {
    /// An empty column for codes up to `largest`.
    pub fn with_capacity(largest: u32, capacity: usize) -> Codes {
        match largest {
            0..=0xff => Codes::U8(Vec::with_capacity(capacity)),
            0x100..=0xffff => Codes::U16(Vec::with_capacity(capacity)),
            _ => Codes::U32(Vec::with_capacity(capacity)),
        }
    }

    pub fn narrowest(codes: &[u32]) -> Codes {
        let mut narrow = Codes::with_capacity(codes.iter().copied().max().unwrap_or(0), codes.len());
        narrow.extend(codes.iter().copied());
        narrow
    }

    /// The codes must fit the column's width.
    pub fn extend(&mut self, codes: impl Iterator<Item = u32>) {
        fn extend<T: Code>(values: &mut Vec<T>, codes: impl Iterator<Item = u32>) {
            values.extend(codes.map(T::truncate));
        }
        each_width!(self, values => extend(values, codes))
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> u32 {
        each_width!(self, values => values[row].index() as u32)
    }

    pub fn len(&self) -> usize {
        each_width!(self, values => values.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn bytes(&self) -> usize {
        each_width!(self, values => size_of_val(values.as_slice()))
    }

    /// The first of `rows`, whose codes must be in order, with a code of `least` or more. Their end if there is none.
    pub(super) fn first_at_least(&self, rows: Range<usize>, least: u32) -> usize {
        rows.start + each_width!(self, values => values[rows].partition_point(|code| code.index() < least as usize))
    }

    /// Puts these runs of rows one after the other.
    pub fn rearranged(&self, runs: &[Range<usize>]) -> Codes {
        match self {
            Codes::U8(values) => Codes::U8(rearranged(values, runs)),
            Codes::U16(values) => Codes::U16(rearranged(values, runs)),
            Codes::U32(values) => Codes::U32(rearranged(values, runs)),
        }
    }
}

pub fn rearranged<T: Copy>(values: &[T], runs: &[Range<usize>]) -> Vec<T> {
    runs.iter().map(|run| &values[run.clone()]).collect::<Vec<_>>().concat()
}

impl Section for Codes {
    fn write<'a>(&'a self, out: &mut SectionWriter<'a>) {
        out.value::<u8>(match self {
            Codes::U8(_) => &8,
            Codes::U16(_) => &16,
            Codes::U32(_) => &32,
        });
        each_width!(self, values => out.slice(values));
    }

    fn read(stored: &mut SectionReader) -> Option<Codes> {
        match stored.value::<u8>()? {
            8 => stored.vec().map(Codes::U8),
            16 => stored.vec().map(Codes::U16),
            _ => stored.vec().map(Codes::U32),
        }
    }
}

/// The codes that a filter lets through, as runs of neighbours.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CodeSet(Vec<Range<u32>>);

impl CodeSet {
    pub fn of(codes: impl IntoIterator<Item = u32>) -> CodeSet {
        let mut runs: Vec<Range<u32>> = Vec::new();
        for code in itertools::sorted(codes) {
            match runs.last_mut() {
                Some(run) if code <= run.end => run.end = code + 1,
                _ => runs.push(code..code + 1),
            }
        }
        CodeSet(runs)
    }

    pub fn run(run: Range<u32>) -> CodeSet {
        CodeSet(Some(run).into_iter().filter(|run| !run.is_empty()).collect())
    }

    /// The other codes below `cardinality`.
    pub fn complement(&self, cardinality: u32) -> CodeSet {
        let starts = std::iter::once(0).chain(self.0.iter().map(|run| run.end));
        let ends = self.0.iter().map(|run| run.start).chain([cardinality]);
        CodeSet(starts.zip(ends).map(|(start, end)| start..end).filter(|run| !run.is_empty()).collect())
    }

    pub fn intersection(&self, other: &CodeSet) -> CodeSet {
        CodeSet::of(self.codes().filter(|&code| other.contains(code)))
    }

    pub fn runs(&self) -> &[Range<u32>] {
        &self.0
    }

    pub fn codes(&self) -> impl Iterator<Item = u32> {
        self.0.iter().cloned().flatten()
    }

    pub fn contains(&self, code: u32) -> bool {
        self.0.get(self.0.partition_point(|run| run.end <= code)).is_some_and(|run| run.contains(&code))
    }

    pub fn has_several(&self) -> bool {
        self.codes().nth(1).is_some()
    }
}
