//! Holds `l2fetch` to the rules of a core. An emulator ignores the instruction, so nothing else would.
//!
//! Time is counted in loads. Fetches are served in order, so one is known to be done once all its
//! lines have been loaded, or any line of a later one. Until then it counts as pending.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Fault;
use super::core::Fetch;
use crate::machine::Machine;

/// Lines are aligned vectors.
#[derive(Default)]
pub struct Log {
    pub loads: Vec<u32>,
    asked: FxHashSet<u32>,
    fetches: Vec<Issued>,
}

struct Issued {
    at: usize,
    /// Those that it was the first to ask for.
    lines: Vec<u32>,
    is_cold: bool,
}

impl Log {
    pub fn fetch(
        &mut self,
        Fetch { start, width, height, stride, is_cold }: Fetch,
        len: u32,
    ) -> Result<(), Fault> {
        let fields = [width, height, stride];
        if fields.contains(&0)
            || stride > 0xffff
            || (width * height) as usize > Machine::MOST_FETCHED_BYTES
        {
            return Err(format!("a prefetch has the width, height and stride {fields:?}"));
        }
        let rows = (0..height).map(|row| start.wrapping_add(row * stride));
        let lines = rows.flat_map(|row| row / len..=row.wrapping_add(width - 1) / len);
        let lines = lines.filter(|&line| self.asked.insert(line)).collect();
        self.fetches.push(Issued { at: self.loads.len(), lines, is_cold });
        Ok(())
    }

    pub fn has_asked_for_most(&self) -> bool {
        let missed = self.loads.iter().filter(|line| !self.asked.contains(line));
        4 * missed.count() <= self.loads.len()
    }

    /// A fetch must come `least_lead` loads before any of its lines, unless it is cold, or follows two that are.
    pub fn judge(&self, least_lead: usize) -> Result<(), Fault> {
        let first_loads: FxHashMap<u32, usize> =
            self.loads.iter().copied().zip(0..self.loads.len()).rev().collect();
        // When the first and the last of its lines are loaded.
        let span = |Issued { at: issued, lines, .. }: &Issued| {
            lines
                .iter()
                .filter_map(|line| first_loads.get(line).copied())
                .filter(|load| load >= issued)
                .minmax()
                .into_option()
        };
        let spans = self.fetches.iter().map(span).collect_vec();
        for (number, &Issued { at: issued, is_cold, .. }) in self.fetches.iter().enumerate() {
            let is_third =
                number >= 2 && self.fetches[number - 2..number].iter().all(|one| one.is_cold);
            if !is_cold
                && !is_third
                && spans[number].is_some_and(|(first, _)| first < issued + least_lead)
            {
                return Err("lines are asked for too shortly before their loads".into());
            }
            let served = spans[..number]
                .iter()
                .rposition(|span| span.is_some_and(|(first, _)| first < issued))
                .unwrap_or(0);
            let pending =
                spans[served..number].iter().flatten().filter(|(_, last)| *last >= issued).count();
            if pending >= Machine::MOST_PENDING_FETCHES {
                return Err("too many prefetches are pending".into());
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ten steps of eight lines, each of which is asked for so many steps `ahead`.
    fn verdict(ahead: u32) -> Result<(), Fault> {
        let mut log = Log::default();
        for step in 0..10 + ahead {
            if step < 10 {
                log.fetch(
                    Fetch {
                        start: 1024 * step,
                        width: 128,
                        height: 8,
                        stride: 128,
                        is_cold: step == 0,
                    },
                    128,
                )?;
            }
            log.loads.extend(
                step.checked_sub(ahead).into_iter().flat_map(|step| 8 * step..8 * step + 8),
            );
        }
        log.judge(4)
    }

    #[test]
    fn a_fetch_may_be_neither_late_nor_one_of_four() {
        assert!(verdict(0).unwrap_err().contains("too shortly"));
        assert_eq!((verdict(1), verdict(2)), (Ok(()), Ok(())));
        assert!(verdict(3).unwrap_err().contains("too many"));
    }
}
