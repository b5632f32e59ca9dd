//! Holds `l2fetch` to the rules of a core. An emulator ignores the instruction, so nothing else would.
//!
//! Time is counted in loads. Fetches are served in order, so one is known to be done once all its
//! lines have been loaded, or any line of a later one. Until then it counts as pending.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Fault;
use crate::backend::nest::Prefetch;

/// Lines are aligned vectors.
#[derive(Default)]
pub struct Log {
    pub loads: Vec<u32>,
    asked: FxHashSet<u32>,
    /// When each was issued, and the lines that it was the first to ask for.
    fetches: Vec<(usize, Vec<u32>)>,
}

impl Log {
    pub fn fetch(
        &mut self,
        start: u32,
        fields @ [width, height, stride]: [u32; 3],
        starts_inside: bool,
        len: usize,
    ) -> Result<(), Fault> {
        if !starts_inside {
            return Err("a prefetch starts outside the input".into());
        }
        if fields.contains(&0)
            || stride > 0xffff
            || (width * height) as usize > Prefetch::MOST_BYTES
        {
            return Err(format!("a prefetch has the width, height and stride {fields:?}"));
        }
        let rows = (0..height).map(|row| start.wrapping_add(row * stride));
        let lines =
            rows.flat_map(|row| row / len as u32..=row.wrapping_add(width - 1) / len as u32);
        self.fetches
            .push((self.loads.len(), lines.filter(|&line| self.asked.insert(line)).collect()));
        Ok(())
    }

    /// All but `cold_starts` of the fetches must come `least_lead` loads before any of their lines.
    pub fn judge(&self, least_lead: usize, cold_starts: usize) -> Result<(), Fault> {
        let first_loads: FxHashMap<u32, usize> =
            self.loads.iter().copied().zip(0..self.loads.len()).rev().collect();
        // When the first and the last of its lines are loaded.
        let span = |(issued, lines): &(usize, Vec<u32>)| {
            lines
                .iter()
                .filter_map(|line| first_loads.get(line).copied())
                .filter(|load| load >= issued)
                .minmax()
                .into_option()
        };
        let spans = self.fetches.iter().map(span).collect_vec();
        let mut late = 0;
        for (number, &(issued, _)) in self.fetches.iter().enumerate() {
            late +=
                usize::from(spans[number].is_some_and(|(first, _)| first < issued + least_lead));
            let served = spans[..number]
                .iter()
                .rposition(|span| span.is_some_and(|(first, _)| first < issued))
                .unwrap_or(0);
            let pending =
                spans[served..number].iter().flatten().filter(|(_, last)| *last >= issued).count();
            if pending >= Prefetch::MOST_PENDING {
                return Err("too many prefetches are pending".into());
            }
        }
        if late > cold_starts {
            Err("lines are asked for too shortly before their loads".into())
        } else {
            Ok(())
        }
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
                log.fetch(1024 * step, [128, 8, 128], true, 128)?;
            }
            log.loads.extend(
                step.checked_sub(ahead).into_iter().flat_map(|step| 8 * step..8 * step + 8),
            );
        }
        log.judge(4, 1)
    }

    #[test]
    fn a_fetch_may_be_neither_late_nor_one_of_four() {
        assert!(verdict(0).unwrap_err().contains("too shortly"));
        assert_eq!((verdict(1), verdict(2)), (Ok(()), Ok(())));
        assert!(verdict(3).unwrap_err().contains("too many"));
    }
}
