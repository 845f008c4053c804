//! Columns as bit planes: for each chunk of rows, one mask for each bit of the codes.
//!
//! A column takes only the bits that its codes need, and a test of 512 codes takes a few instructions.

use std::ops::{AddAssign, Mul, Range};

use super::Codes;
use super::codes::{Code, each_width};
use super::index::{Section, SectionReader, SectionWriter};
use super::mask::{CHUNK, Mask, WORDS};
use super::vector::{self, Bytes, vectorized};

#[derive(Debug)]
pub struct Planes {
    bits: usize,
    /// Chunk after chunk, the lowest bit first.
    masks: Vec<Mask>,
}

/// The bits that the codes below `cardinality` need.
pub fn bits_for(cardinality: u32) -> usize {
    (u32::BITS - cardinality.saturating_sub(1).leading_zeros()) as usize
}

impl Planes {
    pub fn new(codes: &Codes, cardinality: u32) -> Planes {
        let mut planes = Planes::with_capacity(bits_for(cardinality), codes.len());
        each_width!(codes, codes => codes.chunks(CHUNK).for_each(|chunk| planes.push(chunk)));
        planes
    }

    /// The codes of `rows`, in that order.
    pub fn gathered(codes: &Codes, cardinality: u32, rows: &[u32]) -> Planes {
        fn gather<T: Code>(planes: &mut Planes, codes: &[T], rows: &[u32]) {
            let mut chunk = Vec::with_capacity(CHUNK);
            for rows in rows.chunks(CHUNK) {
                chunk.clear();
                chunk.extend(rows.iter().map(|&row| codes[row as usize]));
                planes.push(&chunk);
            }
        }
        let mut planes = Planes::with_capacity(bits_for(cardinality), rows.len());
        each_width!(codes, codes => gather(&mut planes, codes, rows));
        planes
    }

    fn with_capacity(bits: usize, rows: usize) -> Planes {
        Planes { bits, masks: Vec::with_capacity(bits * rows.div_ceil(CHUNK)) }
    }

    fn push<T: Code>(&mut self, codes: &[T]) {
        let (start, mut bytes) = (self.masks.len(), [0; CHUNK]);
        self.masks.resize(start + self.bits, Mask::NONE);
        for (byte, planes) in self.masks[start..].chunks_mut(8).enumerate() {
            vectorized!(for (out, &code) in bytes.iter_mut().zip(codes) {
                *out = (code.into() >> (8 * byte)) as u8;
            });
            vector::pack(&bytes, planes);
        }
    }

    /// The first `rows` codes.
    pub fn to_codes(&self, rows: usize) -> Codes {
        let mut codes = Codes::with_capacity(((1_u64 << self.bits) - 1) as u32, rows);
        let (mut listing, mut chunk) = (Listing::default(), listed());
        listing.pick(&Mask::ALL);
        for start in (0..rows).step_by(CHUNK) {
            let all = listing.codes(self.chunk(start / CHUNK), &mut chunk);
            codes.extend(all[..CHUNK.min(rows - start)].iter().copied());
        }
        codes
    }

    #[inline(always)]
    pub fn chunk(&self, chunk: usize) -> &[Mask] {
        &self.masks[chunk * self.bits..][..self.bits]
    }

    /// Asks for some planes of the chunk after `chunk`, so that they arrive while this one is worked on.
    #[inline(always)]
    pub fn read_ahead(&self, chunk: usize, planes: Range<usize>) {
        let next = (chunk + 1) * self.bits;
        vector::prefetch(self.masks.get(next + planes.start..next + planes.end).unwrap_or_default());
    }

    /// Slow, since each bit lies in another cache line. A [`Listing`] reads many rows quickly.
    pub fn get(&self, position: usize) -> u32 {
        let bit = |plane: &Mask| (plane.0[position / 64 % WORDS] >> (position % 64) & 1) as u32;
        self.chunk(position / CHUNK).iter().rev().fold(0, |code, plane| code << 1 | bit(plane))
    }

    pub fn bytes(&self) -> usize {
        size_of_val(self.masks.as_slice())
    }
}

impl Section for Planes {
    fn write<'a>(&'a self, out: &mut SectionWriter<'a>) {
        out.value(&self.bits);
        out.slice(&self.masks);
    }

    fn read(stored: &mut SectionReader) -> Option<Planes> {
        Some(Planes { bits: stored.value()?, masks: stored.vec()? })
    }
}

/// A value for each picked row of a chunk.
pub type Listed<T> = Box<[T; CHUNK]>;

pub fn listed<T: Copy + Default>() -> Listed<T> {
    Box::new([T::default(); CHUNK])
}

/// The number of a cell. Half the width is twice the speed, where it is enough.
pub trait Cell: Copy + Default + Ord + Send + Sync + From<u32> + Into<u64> + AddAssign + Mul<Output = Self> {
    fn truncate(number: u64) -> Self;
}

impl Cell for u32 {
    #[inline(always)]
    fn truncate(number: u64) -> u32 {
        number as u32
    }
}

impl Cell for u64 {
    #[inline(always)]
    fn truncate(number: u64) -> u64 {
        number
    }
}

/// Turns the planes of some rows of a chunk into lists of numbers.
pub struct Listing {
    picked: Mask,
    /// A bit for each word of `picked` that is not 0.
    words: u64,
    count: usize,
    bytes: Box<[Bytes; 2]>,
}

impl Default for Listing {
    fn default() -> Listing {
        Listing { picked: Mask::NONE, words: 0, count: 0, bytes: Box::new([[0; CHUNK + 64]; 2]) }
    }
}

impl Listing {
    /// Sets the rows that the other methods read, and returns their number.
    pub fn pick(&mut self, rows: &Mask) -> usize {
        vectorized!({
            let mut words = 0;
            for word in 0..WORDS {
                words |= u64::from(rows.0[word] != 0) << word;
            }
            (self.picked, self.words, self.count) = (*rows, words, rows.count());
        });
        self.count
    }

    pub fn picked(&self) -> &Mask {
        &self.picked
    }

    /// For each row, 1 if it is in `mask`, or else 0.
    pub fn flags(&mut self, mask: &Mask) -> &[u8] {
        self.bytes(std::slice::from_ref(mask))
    }

    pub fn codes<'a>(&mut self, planes: &[Mask], out: &'a mut Listed<u32>) -> &'a mut [u32] {
        let codes = &mut out[..self.count];
        self.write::<u32, false>(planes, 1, codes);
        codes
    }

    /// Sets each row's cell to its code times `stride`, or with `ADDS` adds that to it.
    pub fn write<C: Cell, const ADDS: bool>(&mut self, planes: &[Mask], stride: u64, cells: &mut [C]) {
        let (low, high) = planes.split_at(planes.len().min(16));
        self.write_16_bits::<C, ADDS>(low, stride, cells);
        if !high.is_empty() {
            self.write_16_bits::<C, true>(high, stride << 16, cells);
        }
    }

    fn write_16_bits<C: Cell, const ADDS: bool>(&mut self, planes: &[Mask], stride: u64, cells: &mut [C]) {
        const ZEROS: &Bytes = &[0; CHUNK + 64];
        let mut halves = [ZEROS; 2];
        for ((half, planes), bytes) in halves.iter_mut().zip(planes.chunks(8)).zip(&mut *self.bytes) {
            vector::unpack(planes, &self.picked, self.words, bytes);
            *half = bytes;
        }
        vectorized!(write_cells::<C, ADDS>(cells, halves, C::truncate(stride)));
    }

    /// The codes of 1 to 8 planes.
    pub fn bytes(&mut self, planes: &[Mask]) -> &[u8] {
        vector::unpack(planes, &self.picked, self.words, &mut self.bytes[0]);
        &self.bytes[0][..self.count]
    }
}

#[inline(always)]
fn write_cells<C: Cell, const ADDS: bool>(cells: &mut [C], [low, high]: [&Bytes; 2], stride: C) {
    for ((cell, &low), &high) in cells.iter_mut().zip(low).zip(high) {
        let mut own = C::from(u32::from(u16::from_le_bytes([low, high]))) * stride;
        if ADDS {
            own += *cell;
        }
        *cell = own;
    }
}
