//! A field's bit planes, whether they are stored or depend on the question.

use std::sync::Arc;

use crate::engine::derived::Values;
use crate::engine::mask::{CHUNK, Mask};
use crate::engine::matcher::{Matcher, Registers};
use crate::engine::planes::{Planes, bits_for};
use crate::engine::{CodeSet, Engine, Field, GroupBy, Stopped, vector};

pub enum Input {
    /// The lowest `bits` of each code. For the hour of the day, those are a part of the slot.
    Stored { planes: Arc<Planes>, bits: usize },
    /// With one bucket, an id is new if it was first seen in the range.
    NewInRange { first_slots: Arc<Planes>, in_range: Matcher },
    /// `bucket_starts` has, for each slot, the first slot of its bucket.
    NewInBucket { first_slots: Arc<Planes>, slots: Arc<Planes>, bucket_starts: Vec<u32> },
}

impl Input {
    pub fn new(engine: &Engine, group_by: &GroupBy, field: Field, order: Option<usize>) -> Result<Input, Stopped> {
        let (facts, values) = (&engine.facts, field.values(&engine.facts));
        let planes = engine.planes(values, order)?;
        if let Field::Column(_) = field {
            return Ok(Input::Stored { planes, bits: bits_for(field.cardinality(facts)) });
        }
        let edges = group_by.slot_edges(facts);
        if let [start, end] = edges[..] {
            let in_range = Matcher::new(&CodeSet::run(start..end), values.cardinality(facts));
            return Ok(Input::NewInRange { first_slots: planes, in_range });
        }
        let mut bucket_starts = vec![0; facts.timeline.slot_count() as usize];
        for bucket in edges.windows(2) {
            bucket_starts[bucket[0] as usize..bucket[1] as usize].fill(bucket[0]);
        }
        Ok(Input::NewInBucket { first_slots: planes, slots: engine.planes(Values::Slot, order)?, bucket_starts })
    }

    /// Writes the chunk's one plane to `computed`, unless the planes are stored.
    pub fn compute(&self, chunk: usize, computed: &mut Mask, registers: &mut Registers) {
        match self {
            Input::Stored { planes, bits } => planes.read_ahead(chunk, 0..*bits),
            Input::NewInRange { first_slots, in_range } => {
                *computed = Mask::ALL;
                in_range.keep(first_slots.chunk(chunk), computed, registers);
            }
            Input::NewInBucket { first_slots, slots, bucket_starts } => {
                let Registers { listing, codes, other_codes, .. } = registers;
                listing.pick(&Mask::ALL);
                let first_slots = listing.codes(first_slots.chunk(chunk), codes);
                let slots = listing.codes(slots.chunk(chunk), other_codes);
                let mut flags = [0; CHUNK];
                for (flag, &mut first, &mut slot) in itertools::izip!(&mut flags, first_slots, slots) {
                    *flag = u8::from((bucket_starts[slot as usize] <= first) & (first <= slot));
                }
                vector::pack(&flags, std::slice::from_mut(computed));
            }
        }
    }

    /// `computed` is from [`Input::compute`].
    #[inline(always)]
    pub fn planes<'a>(&'a self, chunk: usize, computed: &'a Mask) -> &'a [Mask] {
        match self {
            Input::Stored { planes, bits } => &planes.chunk(chunk)[..*bits],
            _ => std::slice::from_ref(computed),
        }
    }
}
