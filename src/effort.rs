//! How hard to search, and the fuel that a search spends.

/// How hard to search. Budgets count steps, never time, and more effort never gives a dearer result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Effort {
    /// The direct strategies, and no search for longer compositions.
    Fast,
    /// Adds searches of up to a few milliseconds.
    #[default]
    Default,
    /// Adds searches of up to about a second.
    Max,
}

impl Effort {
    pub(crate) const ALL: [Effort; 3] = [Effort::Fast, Effort::Default, Effort::Max];

    /// Each effort starts from what the one below has found.
    pub(crate) fn with_lesser(self) -> impl Iterator<Item = Effort> {
        Effort::ALL.into_iter().filter(move |&effort| effort <= self)
    }
}

/// A count of steps, which stands in for time so that every run gives the same result.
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
