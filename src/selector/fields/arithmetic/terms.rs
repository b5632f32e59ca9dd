//! Sorts the wanted bits into terms, each of which one instruction moves.
//!
//! ```text
//! by distance    bits of one operand that go equally far       a shift, or a multiply
//! by element     the same, with a distance for each element    a shift by a vector
//! by following   the same, but always as far beyond another    that shift, then a multiply
//! by field       the same bits, to several places              a multiply
//! ```

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::bench::{Control, each};
use crate::machine::Op;
use crate::shuffle::bits::{Octets, VECTOR_BITS, bit};

/// An instruction that might do the move. Whether bits cross its elements shows when it is run.
pub type Mover = (Op, Control);

#[derive(Clone, Copy)]
pub struct Move {
    pub from: usize,
    pub to: usize,
}

impl Move {
    fn down(self) -> i32 {
        self.from as i32 - self.to as i32
    }
}

pub struct Term {
    pub operand: usize,
    pub moves: Vec<Move>,
    /// How far the operand is shifted down first, since a multiply moves bits only up.
    pub first_down: i32,
    /// Empty if the bits are in place.
    pub movers: Vec<Mover>,
    /// Another term's mover, and those that could finish the move from its result.
    pub following: Option<(Mover, Vec<Mover>)>,
}

/// Moves by their operand, and by one more key.
type Groups<K> = IndexMap<(usize, K), Vec<Move>, FxBuildHasher>;

/// The first grouping always works. The others are given only if they have fewer terms.
pub fn groupings(want: &Octets, len: usize) -> Vec<Vec<Term>> {
    let mut by_distance = Groups::default();
    for (to, origin) in (0..8 * len).filter_map(|to| Some((to, bit(want, to).origin()?))) {
        let one = Move { from: origin % VECTOR_BITS, to };
        by_distance.entry((origin / VECTOR_BITS, one.down())).or_default().push(one);
    }
    let others = [
        by_element(&by_distance, 16, len),
        by_element(&by_distance, 32, len),
        by_field(&by_distance, len),
    ];
    let mut groupings =
        others.into_iter().flatten().filter(|terms| terms.len() < by_distance.len()).collect_vec();
    groupings.push(
        by_distance
            .into_iter()
            .map(|((operand, down), moves)| shifted(operand, moves, down))
            .collect(),
    );
    // The first term cannot be accumulated, and those that go up are the best at that.
    let farthest_up =
        |term: &Term| term.moves.iter().map(|one| one.down()).min().map(|down| (down != 0, -down));
    groupings.iter_mut().for_each(|terms| terms.sort_by_key(farthest_up));
    groupings
}

pub fn shifters(down: i32) -> Vec<Mover> {
    let with =
        |ops: &[Op], amount: i32| ops.iter().map(|&op| (op, Control::Scalar(amount))).collect_vec();
    match down {
        0 => Vec::new(),
        1.. => with(
            &[Op::ShiftDownB, Op::ShiftDownH, Op::ShiftDownW, Op::SignShiftH, Op::SignShiftW],
            down,
        ),
        _ => [by_a_byte(1 << -down), with(&[Op::ShiftUpH, Op::ShiftUpW], -down)].concat(),
    }
}

fn by_a_byte(factor: u32) -> Vec<Mover> {
    let ops = [(Op::TimesByteH, 1 << 7), (Op::TimesByteW, 1 << 8)]
        .into_iter()
        .filter(|&(_, limit)| factor < limit);
    ops.map(|(op, _)| (op, Control::Scalar((factor * 0x0101_0101) as i32))).collect()
}

fn shifted(operand: usize, moves: Vec<Move>, down: i32) -> Term {
    Term { operand, moves, first_down: 0, movers: shifters(down), following: None }
}

/// Term `n` of an operand takes, in each element, the `n`th distance that occurs there.
fn by_element(by_distance: &Groups<i32>, width: usize, len: usize) -> Option<Vec<Term>> {
    let all = by_distance
        .iter()
        .flat_map(|(&(operand, _), moves)| moves.iter().map(move |&one| (operand, one)));
    let (mut groups, mut seen) =
        (Groups::default(), IndexMap::<_, Vec<i32>, FxBuildHasher>::default());
    for (operand, one) in all.sorted_by_key(|(_, one)| one.to) {
        (one.from / width == one.to / width).then_some(())?;
        let distances = seen.entry((operand, one.to / width)).or_default();
        if !distances.contains(&one.down()) {
            distances.push(one.down());
        }
        let rank = distances.iter().position(|&down| down == one.down());
        groups.entry((operand, rank)).or_default().push(one);
    }
    let downs_of = |moves: &[Move]| {
        let mut downs = vec![None; 8 * len / width];
        moves.iter().for_each(|one| downs[one.to / width] = Some(one.down()));
        downs
    };
    let shift_each = |downs: &[Option<i32>]| {
        // The elements that it has no bits for are cleared, which may save a mask.
        let amounts = downs.iter().map(|down| down.or(Some(-(width as i32)))).collect_vec();
        (if width == 16 { Op::ShiftEachH } else { Op::ShiftEachW }, each(&amounts, width, 8))
    };
    let term = |(&(operand, rank), moves): (&(usize, Option<usize>), &Vec<Move>)| {
        if let Ok(down) = moves.iter().map(|one| one.down()).all_equal_value() {
            return shifted(operand, moves.clone(), down);
        }
        let (downs, first) = (downs_of(moves), downs_of(&groups[&(operand, Some(0))]));
        let mut beyond =
            downs.iter().zip(&first).filter_map(|(own, first)| Some((*own)? - (*first)?));
        let beyond = beyond
            .all_equal_value()
            .ok()
            .filter(|beyond| rank > Some(0) && beyond.unsigned_abs() < width as u32);
        let following = beyond.map(|beyond| (shift_each(&first), shifters(beyond)));
        let mut movers = vec![shift_each(&downs)];
        if width == 16 && downs.iter().all(|&down| down <= Some(0)) {
            let factors =
                downs.iter().map(|down| Some(down.map_or(0, |down| 1 << -down))).collect_vec();
            movers.push((Op::TimesEachH, each(&factors, 16, 16)));
        }
        Term { operand, moves: moves.clone(), first_down: 0, movers, following }
    };
    Some(groups.iter().map(term).collect())
}

/// `None` if some factor is too large for every multiply.
fn by_field(by_distance: &Groups<i32>, len: usize) -> Option<Vec<Term>> {
    let mut fields = Groups::default();
    for (&(operand, _), moves) in by_distance {
        fields
            .entry((operand, moves.iter().map(|one| one.from).collect_vec()))
            .or_default()
            .extend(moves);
    }
    let term = |((operand, _), moves): ((usize, _), Vec<Move>)| {
        let downs = moves.iter().map(|one| one.down()).dedup().collect_vec();
        if let [down] = downs[..] {
            return Some(shifted(operand, moves, down));
        }
        let first_down = downs.iter().copied().fold(0, i32::max);
        let factor = downs.iter().map(|down| 1u64 << (first_down - down)).sum::<u64>();
        let factor = u32::from(u16::try_from(factor).ok()?);
        let mut movers = by_a_byte(factor);
        movers.push((Op::TimesEachH, each(&vec![Some(factor as i32); len / 2], 16, 16)));
        movers.push((Op::TimesW, Control::Scalar((factor * 0x0001_0001) as i32)));
        Some(Term { operand, moves, first_down, movers, following: None })
    };
    fields.into_iter().map(term).collect()
}
