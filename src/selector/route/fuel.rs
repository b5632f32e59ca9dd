//! A count of steps, which stands in for time so that every run gives the same result.

#[derive(Clone, Copy, Debug)]
pub struct Fuel {
    left: u32,
    pub spent: u64,
    /// Whether a step was refused.
    pub ran_out: bool,
}

impl Fuel {
    pub fn new(steps: u32) -> Fuel {
        Fuel { left: steps, spent: 0, ran_out: false }
    }

    pub fn left(&self) -> u32 {
        self.left
    }

    /// Takes `steps`; or, if there are fewer, all that is left and gives `None`.
    pub fn spend(&mut self, steps: u32) -> Option<()> {
        let taken = steps.min(self.left);
        (self.left, self.spent) = (self.left - taken, self.spent + u64::from(taken));
        self.ran_out |= taken < steps;
        (taken == steps).then_some(())
    }

    /// Whether so many `steps` are left. If not, it counts as having run out.
    pub fn promises(&mut self, steps: usize) -> Option<()> {
        let is_enough = steps <= self.left as usize;
        self.ran_out |= !is_enough;
        is_enough.then_some(())
    }

    /// Starts a further search, with `steps` of its own.
    pub fn refill(&mut self, steps: u32) {
        self.left = steps;
    }
}
