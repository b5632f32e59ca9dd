//! Entries of tables. An index is a byte, so a slab has a lane for each.
//!
//! ```text
//! t[x], x:4      a vlut32 that heeds only the low five bits, so the others need no mask
//! t[x], x:8      eight vlut32, each ORed into the last
//! t[x]:16        vlut16, which gives the entries for the even lanes and for the odd as two vectors
//! ```

use itertools::Itertools;

use super::{Lowering, Value, Want};
use crate::effort::Effort;
use crate::machine::{Op, REACH, entry_place};
use crate::selector::formulas::normal::{Id, Node};
use crate::selector::stack::{OpRef, Results};
use crate::shuffle::bytes::{self, ANY_VECTOR, Byte};
use crate::shuffle::formula::{Operator, Range, Table};

/// A table that only adds to its index, or flips its bits.
pub fn as_arithmetic(lowering: &mut Lowering, id: Id, want: Want) -> Option<Value> {
    let Node::Entry(Table::Known(entries), index) = lowering.graph.node(id).clone() else {
        return None;
    };
    let is_all = |operator: &Operator| {
        entries.iter().zip(0..).all(|(entry, at)| {
            operator.apply(at, entries[0]).is_some_and(|own| (entry - own) % (1 << want.bits) == 0)
        })
    };
    let (operator, first) = (
        [Operator::Add, Operator::Xor].into_iter().find(is_all)?,
        lowering.graph.constant(entries[0]),
    );
    let whole = if operator == Operator::Add {
        lowering.graph.plus(index, first)
    } else {
        lowering.graph.logic(operator, [index, first])
    };
    lowering.at(whole, want)
}

pub fn entry(lowering: &mut Lowering, id: Id, want: Want) -> Option<Value> {
    let Node::Entry(table, index) = lowering.graph.node(id).clone() else { return None };
    (lowering.style.narrowest == 1).then_some(())?;
    let indices = lowering.graph.range(index).within(Range::new(0, table.count() as i128 - 1));
    // A known table may be widened, but one that comes at run time has only its own bytes.
    let bytes = match table {
        Table::Known(_) => lowering.least_for(id, want).bytes,
        Table::Given { range, .. } => lowering.least_for(id, want).bytes.min(range.bits() / 8),
    };
    let bits = lowering.graph.range(index).bits().max(1);
    if bytes == 1 && 1 << bits <= REACH && lowering.machine().has(Op::Lut32Any) {
        let entries = vector(lowering, &table, (0..1 << bits).cycle().take(REACH), 0..1)?;
        let (index, entries) =
            (lowering.at(index, Want { bytes, bits })?, lowering.repeated(entries, 1));
        return lowering.each(Op::Lut32Any, &[&index, &entries], Some(0));
    }
    let index = lowering.at(index, Want::whole(1))?.vectors[0];
    let low = look_up(lowering, &table, (index, indices), 0..bytes.min(2))?;
    if bytes < 4 {
        return Some(Value { bytes, vectors: low.halves[..bytes].iter().copied().collect() });
    }
    let high = look_up(lowering, &table, (index, indices), 2..4)?;
    let [high, low] =
        [high, low].map(|own| Value { bytes: 2, vectors: own.halves.into_iter().collect() });
    Some(lowering.widened(Op::ShuffBothH, None, &[&high, &low], None)?.0)
}

/// So many `bytes` of each entry, one or two, for an `index` that lies among `indices`.
fn look_up(
    lowering: &mut Lowering,
    table: &Table,
    (index, indices): (OpRef, Range),
    bytes: std::ops::Range<usize>,
) -> Option<Results> {
    const IMMEDIATES: usize = 8;
    let (machine, reach, mut sum) = (lowering.machine(), REACH / bytes.len(), None::<Results>);
    let in_a_vector = machine.len / bytes.len();
    for part in indices.low as usize / reach..=indices.high as usize / reach {
        let first = part * reach / in_a_vector * in_a_vector;
        let entries = vector(lowering, table, first..first + in_a_vector, bytes.clone())?;
        let [immediate, register] = match (bytes.len(), sum) {
            (1, None) => [Op::Lut32Imm, Op::Lut32],
            (1, _) => [Op::Lut32OrImm, Op::Lut32Or],
            (_, None) => [Op::Lut16Imm, Op::Lut16],
            _ => [Op::Lut16OrImm, Op::Lut16Or],
        };
        let op = if part < IMMEDIATES && machine.has(immediate) { immediate } else { register };
        let operands = sum.map(|sum| sum.whole).into_iter().chain([index, entries]);
        sum = Some(lowering.push(op, operands, Some(part as i32))?);
    }
    sum
}

/// Those `bytes` of the entries at `indices`, where the look-ups reach them.
fn vector(
    lowering: &mut Lowering,
    table: &Table,
    indices: impl Iterator<Item = usize>,
    bytes: std::ops::Range<usize>,
) -> Option<OpRef> {
    let (len, mut want) = (lowering.machine().len, ANY_VECTOR);
    for ((place, index), byte) in indices
        .enumerate()
        .filter(|own| own.1 < table.count())
        .collect_vec()
        .into_iter()
        .cartesian_product(bytes.clone())
    {
        want[entry_place(place, bytes.len(), len) * bytes.len() + byte - bytes.start] = match *table
        {
            Table::Known(ref entries) => Byte::known(entries[index].to_le_bytes()[byte]),
            Table::Given { start, range, .. } => {
                let at = start % len + index * range.bits() / 8 + byte;
                Byte::of(at / len, at % len)
            }
        };
    }
    let Table::Given { start, .. } = *table else {
        return Some(lowering.stack.table(bytes::Table::from_fn(len, |lane| want[lane].value())));
    };
    let sources = (start / len..)
        .take(Byte::MAX_SOURCES)
        .map(|number| OpRef::Argument(number as u32))
        .collect_vec();
    let plan = lowering.shuffler.shortest(&[want], Effort::Fast, u32::MAX)?;
    Some(lowering.stack.splice(&plan.graph, &sources)[0])
}
