//! The inputs on which a formula is tried: all of them, or else those at which arithmetic goes wrong.
//!
//! A sum wraps first at a corner of its operands' ranges, a rounding shows at a tie, and a comparison
//! near a constant or another operand. Uniform numbers would seldom be any of those.

use fastrand::Rng;

use crate::shuffle::formula::Range;

/// Every corner is tried first, if there are at most so many variables.
const MOST_VARIABLES_CORNERED: usize = 10;

#[derive(Clone, Copy)]
enum Style {
    Uniform,
    Corner,
    NearAnEnd,
    Small,
    Tie,
    NearAConstant,
    LikeAnother,
}

const STYLES: [Style; 7] = [
    Style::Uniform,
    Style::Corner,
    Style::NearAnEnd,
    Style::Small,
    Style::Tie,
    Style::NearAConstant,
    Style::LikeAnother,
];

pub struct Sampler {
    ranges: Vec<Range>,
    constants: Vec<i128>,
    exhaustive_count: Option<usize>,
    drawn: usize,
    random: Rng,
}

impl Sampler {
    /// It goes through all inputs in turn, if they are at most `most`.
    pub fn new(ranges: Vec<Range>, mut constants: Vec<i128>, most: usize) -> Sampler {
        let times = |count: usize, range: &Range| {
            count.checked_mul((range.high - range.low + 1).try_into().ok()?)
        };
        let exhaustive_count = ranges.iter().try_fold(1, times).filter(|&count| count <= most);
        constants.push(0);
        Sampler { ranges, constants, exhaustive_count, drawn: 0, random: Rng::with_seed(1) }
    }

    pub fn exhaustive_count(&self) -> Option<usize> {
        self.exhaustive_count
    }

    /// A value for each range.
    pub fn next(&mut self) -> Vec<i128> {
        let (turn, count) = (self.drawn, self.ranges.len());
        self.drawn += 1;
        let (mut values, mut rest) = (Vec::with_capacity(count), turn as i128);
        for at in 0..count {
            let range @ Range { low, high } = self.ranges[at];
            let value = if self.exhaustive_count.is_some() {
                let digit = rest % (high - low + 1);
                rest /= high - low + 1;
                low + digit
            } else if count <= MOST_VARIABLES_CORNERED && turn < 1 << count {
                if turn >> at & 1 == 1 { high } else { low }
            } else {
                // On half of the turns, all have one style.
                let style = STYLES
                    .get(turn % (2 * STYLES.len()))
                    .copied()
                    .or_else(|| self.random.choice(STYLES));
                self.draw(style.expect("there are styles"), range, &values)
            };
            values.push(range.nearest(value));
        }
        values
    }

    fn draw(&mut self, style: Style, range: Range, earlier: &[i128]) -> i128 {
        let random = &mut self.random;
        let (uniform, bits) = (random.i128(range.low..=range.high), random.usize(..=range.bits()));
        let end = if random.bool() { range.low } else { range.high };
        let nudge = [-1, 0, 0, 1][random.usize(..4)];
        match style {
            Style::Uniform => uniform,
            Style::Corner => end,
            Style::NearAnEnd => end + random.i128(-2..=2),
            Style::Small => uniform >> bits,
            Style::Tie => ((uniform >> bits | 1) << bits) + nudge,
            Style::NearAConstant => self.constants[random.usize(..self.constants.len())] + nudge,
            Style::LikeAnother => random.choice(earlier).map_or(uniform, |other| other + nudge),
        }
    }
}
