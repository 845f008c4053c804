//! Which parts to derive ahead of the questions that a cube can be asked.

use itertools::Itertools;

use super::derived::{COLUMN_BUDGET, Part, Values};
use super::planes::bits_for;
use super::{Aggregate, CubeKey, Facts, Field, Measure};

#[derive(Debug)]
pub struct Workload {
    /// What questions group and filter by.
    pub dimensions: Vec<Field>,
    pub measures: Vec<Measure>,
    /// The id columns that the behaviour analyses follow.
    pub followed: Vec<usize>,
    pub cubes: Vec<CubeKey>,
}

impl Workload {
    /// All that an index holds, in stages. A stage needs only what the index has from those before, which bounds the memory.
    pub fn stages(&self, facts: &Facts) -> Vec<Vec<Part>> {
        let orders = self.orders(facts);
        let permutations = self.ids().into_iter().map(Part::Permutation);
        let in_time_order = orders.iter().flat_map(|&order| self.values(order, facts)).unique();
        let first = permutations.chain(in_time_order.map(|values| Part::Planes(values, None))).collect();
        std::iter::once(first).chain(orders.into_iter().map(|order| self.parts(order, facts))).collect()
    }

    /// What a server reads before it answers: the range cubes, and all that a distinct count groups and filters by.
    /// Any other part is read from the index when it is first needed.
    pub fn resident(&self, facts: &Facts) -> Vec<Part> {
        let mut orders = self.orders(facts);
        if orders.len() > 1 {
            orders.retain(Option::is_some);
        }
        let is_rare = |part: &Part| match part {
            Part::Planes(Values::FirstSlot(_), _) => true,
            Part::Planes(Values::Column(column), _) => self.ids().contains(column),
            _ => false,
        };
        let scanned = orders.into_iter().flat_map(|order| self.parts(order, facts)).filter(|part| !is_rare(part));
        scanned.chain(self.worthy_cubes(facts).cloned().map(Part::Cube)).unique().collect()
    }

    fn worthy_cubes(&self, facts: &Facts) -> impl Iterator<Item = &CubeKey> {
        self.cubes.iter().filter(|key| key.is_worth_building(facts))
    }

    fn ids(&self) -> Vec<usize> {
        let counted = self.measures.iter().filter_map(|measure| measure.aggregate.id());
        self.followed.iter().copied().chain(counted).unique().collect()
    }

    /// Time order, and as many ids' orders as their budget holds. The others are derived when they are needed.
    fn orders(&self, facts: &Facts) -> Vec<Option<usize>> {
        let (mut orders, mut bits) = (vec![None], 0);
        for id in self.ids() {
            bits += self.values(Some(id), facts).iter().map(|it| bits_for(it.cardinality(facts))).sum::<usize>();
            if bits as u64 <= COLUMN_BUDGET * 8 {
                orders.push(Some(id));
            }
        }
        orders
    }

    /// What scans in `order` read.
    fn values(&self, order: Option<usize>, facts: &Facts) -> Vec<Values> {
        let own = self.measures.iter().filter(|measure| measure.aggregate.id() == order);
        let fields = self.dimensions.iter().copied().chain(own.flat_map(Measure::fields));
        let values = fields.filter(|&field| Some(field) != order.map(Field::Column)).map(|field| field.values(facts));
        std::iter::once(Values::Slot).chain(values).unique().collect()
    }

    fn parts(&self, order: Option<usize>, facts: &Facts) -> Vec<Part> {
        let mut parts = vec![Part::Order(order)];
        parts.extend(self.values(order, facts).into_iter().map(|values| Part::Planes(values, order)));
        for measure in self.measures.iter().filter(|_| order.is_none()) {
            if let Aggregate::Sum(amount) = measure.aggregate {
                parts.push(Part::Amounts(amount));
            }
        }
        // The cubes of an order beyond the budget come with time order, since all of them must be somewhere.
        let orders = self.orders(facts);
        let stage_of = |key: &CubeKey| key.measure.aggregate.id().filter(|&id| orders.contains(&Some(id)));
        parts.extend(self.worthy_cubes(facts).filter(|key| stage_of(key) == order).cloned().map(Part::Cube));
        parts
    }
}
