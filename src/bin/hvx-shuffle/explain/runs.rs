//! Lanes compressed into runs, so that a vector fits a line.

use hvx_shuffle::Lane;
use itertools::Itertools;

/// `0..381:3` for a stride, `z*4` for a repeat, and `(0 128)+1*64` for a group of lanes that comes
/// 64 times, each time 1 further on.
pub fn runs(mut lanes: &[Lane]) -> Vec<String> {
    let mut words = Vec::new();
    while !lanes.is_empty() {
        let repeats = (1..=16).filter_map(|period| {
            repetition(lanes, period).map(|(step, times)| (period, step, times))
        });
        // The longest; and of equals the last, which has the shortest period.
        let (period, step, times) =
            repeats.rev().max_by_key(|&(period, _, times)| period * times).unwrap_or((1, 0, 1));
        let (first, last) = (lanes[0], lanes[period * times - 1]);
        words.push(match (period, step, times) {
            (.., 1) => first.to_string(),
            (1, 0, _) => format!("{first}*{times}"),
            (1, 1, _) => format!("{first}..{last}"),
            (1, ..) => format!("{first}..{last}:{step}"),
            _ => format!("({}){step:+}*{times}", runs(&lanes[..period]).join(" ")),
        });
        lanes = &lanes[period * times..];
    }
    words
}

/// By how much, and how often, the first `period` lanes repeat.
fn repetition(lanes: &[Lane], period: usize) -> Option<(isize, usize)> {
    let distance = |(a, b): (&Lane, &Lane)| match (*a, *b) {
        (Lane::Index(a), Lane::Index(b)) => Some(b as isize - a as isize),
        _ => None,
    };
    let pairs = || lanes.iter().zip(lanes.get(period..).unwrap_or_default());
    let step = pairs().take(period).find_map(distance).unwrap_or(0);
    let following = pairs()
        .take_while(|&pair| distance(pair).map_or(pair.0 == pair.1, |distance| distance == step))
        .count();
    let times = following / period + 1;
    (times >= if period == 1 && step == 0 { 2 } else { 3 }).then_some((step, times))
}

/// As many words as fit in `width` columns.
pub fn shortened(words: &[String], width: usize) -> String {
    let whole = words.join(" ");
    if whole.len() <= width {
        return whole;
    }
    let mut used = 3;
    let fits = |word: &&String| {
        used += word.len() + 1;
        used <= width
    };
    words.iter().take_while(fits).map(String::as_str).chain(["..."]).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strides_repeats_and_groups_are_compressed() {
        let shown = |text: &str| {
            let mask = hvx_shuffle::Mask::parse(text, hvx_shuffle::Layout::new()).unwrap();
            runs(&mask.lanes().collect_vec()).join(" ")
        };
        assert_eq!(shown("0 1 2 3 9 6 3 z z u 7"), "0..3 9..3:-3 z*2 u 7");
        assert_eq!(shown("128 * h + i for i in 0..64 for h in 0..2"), "(0 128)+1*64");
        assert_eq!(shown("0 1 2 z 3 4 5 z 6 7 8 z"), "(0..2 z)+3*3");
    }
}
