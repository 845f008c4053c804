use std::hash::BuildHasher;
use std::hint::black_box;

use duckdb::arrow::array::{Array, StringArray};
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

/// A dictionary of up to this size stays in the processor's cache.
const MOST_CACHED_ENTRIES: usize = 8192;

/// Gives each text a dense code, in order of appearance. Code 0 is NULL.
#[derive(Clone, Debug)]
pub struct Dictionary {
    text: String,
    ends: Vec<usize>,
    /// A slot keeps half of its text's hash, so that growing the table reads no text.
    slots: HashTable<Slot>,
    hasher: RandomState,
}

#[derive(Clone, Copy, Debug)]
struct Slot {
    hash: u32,
    code: u32,
}

impl Default for Dictionary {
    fn default() -> Dictionary {
        Dictionary { text: String::new(), ends: vec![0], slots: HashTable::new(), hasher: RandomState::default() }
    }
}

impl Dictionary {
    /// The number of codes, NULL's included.
    pub fn cardinality(&self) -> u32 {
        self.ends.len() as u32
    }

    pub fn intern(&mut self, value: &str) -> u32 {
        self.intern_hashed(value, self.hash(value))
    }

    /// Appends the code of each value to `codes`.
    pub fn intern_all(&mut self, values: &StringArray, codes: &mut Vec<u32>) {
        let hashes = self.hash_and_fetch(values);
        codes.extend(values.iter().zip(hashes).map(|(value, hash)| value.map_or(0, |it| self.intern_hashed(it, hash))));
    }

    /// The code of each value; `None` for null, and for a value that has none.
    pub fn codes_of(&self, values: &StringArray) -> impl Iterator<Item = Option<u32>> {
        values.iter().zip(self.hash_and_fetch(values)).map(|(value, hash)| self.code_hashed(value?, hash))
    }

    fn hash(&self, value: &str) -> u32 {
        self.hasher.hash_one(value) as u32
    }

    /// Also brings each value's slot and text into the processor's cache. In a large dictionary nearly every look-up
    /// waits for memory, and in short loops such as these, many of them wait at once.
    fn hash_and_fetch(&self, values: &StringArray) -> Vec<u32> {
        let hashes: Vec<u32> = (0..values.len()).map(|row| self.hash(values.value(row))).collect();
        if self.slots.len() > MOST_CACHED_ENTRIES {
            let slots = hashes.iter().filter_map(|&hash| self.slots.find(spread(hash), |slot| slot.hash == hash));
            let codes: Vec<u32> = slots.map(|slot| slot.code).collect();
            let first_bytes = codes.iter().filter_map(|&code| self.text.as_bytes().get(self.ends[code as usize - 1]));
            black_box(first_bytes.fold(0, |all, byte| all ^ byte));
        }
        hashes
    }

    #[inline]
    fn intern_hashed(&mut self, value: &str, hash: u32) -> u32 {
        let next = self.cardinality();
        let Dictionary { text, ends, slots, .. } = self;
        let is_it = |slot: &Slot| slot.hash == hash && text_of(text, ends, slot.code) == value.as_bytes();
        match slots.entry(spread(hash), is_it, |slot| spread(slot.hash)) {
            Entry::Occupied(found) => found.get().code,
            Entry::Vacant(free) => {
                free.insert(Slot { hash, code: next });
                text.push_str(value);
                ends.push(text.len());
                next
            }
        }
    }

    pub fn code(&self, value: &str) -> Option<u32> {
        self.code_hashed(value, self.hash(value))
    }

    #[inline]
    fn code_hashed(&self, value: &str, hash: u32) -> Option<u32> {
        let is_it = |slot: &Slot| slot.hash == hash && text_of(&self.text, &self.ends, slot.code) == value.as_bytes();
        self.slots.find(spread(hash), is_it).map(|slot| slot.code)
    }

    pub fn value(&self, code: u32) -> Option<&str> {
        let code = code as usize;
        (code > 0).then(|| &self.text[self.ends[code - 1]..self.ends[code]])
    }

    /// Every code but NULL's, with its text.
    pub fn entries(&self) -> impl Iterator<Item = (u32, &str)> {
        (1..).zip(self.ends.windows(2).map(|ends| &self.text[ends[0]..ends[1]]))
    }
}

fn text_of<'a>(text: &'a str, ends: &[usize], code: u32) -> &'a [u8] {
    &text.as_bytes()[ends[code as usize - 1]..ends[code as usize]]
}

/// hashbrown reads both the lowest and the highest bits of a hash.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
