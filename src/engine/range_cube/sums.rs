/// A sum for each of a fixed number of cells, which remembers the cells that were added to.
pub struct Sums {
    /// Twice the sum, plus one once the cell is in use.
    cells: Vec<i64>,
    used: Vec<u32>,
}

impl Sums {
    pub fn new(cells: usize) -> Sums {
        Sums { cells: vec![0; cells], used: Vec::new() }
    }

    #[inline(always)]
    pub fn add(&mut self, cell: usize, amount: i64) {
        let sum = &mut self.cells[cell];
        if *sum == 0 {
            self.used.push(cell as u32);
        }
        *sum = (*sum + (amount << 1)) | 1;
    }

    /// Hands over the cells in use, in order, and empties them.
    pub fn drain(&mut self, mut take: impl FnMut(u32, i64)) {
        if self.used.len() * 32 < self.cells.len() {
            self.used.sort_unstable();
            self.used.iter().for_each(|&cell| take(cell, std::mem::take(&mut self.cells[cell as usize]) >> 1));
        } else {
            let in_use = self.cells.iter_mut().enumerate().filter(|(_, sum)| **sum != 0);
            in_use.for_each(|(cell, sum)| take(cell as u32, std::mem::take(sum) >> 1));
        }
        self.used.clear();
    }
}
