//! The reverse question: the mask that an instruction performs under a given control.

use itertools::Itertools;

use crate::error::{Result, invalid};
use crate::machine::{self, Argument, Class, Instruction, Kind, Op};
use crate::readers::notation;
use crate::shuffle::bytes::{self, Byte, Vector};
use crate::shuffle::mask::{Lane, Layout, Mask};

/// The byte mask that `instruction` performs under `control`, if it only moves bytes.
///
/// The control is text as [`Mask::parse`] takes it: one number for a scalar, a 0 or 1 for each lane of a
/// predicate, and nothing for an instruction without one. A vector is a table of bytes, halfwords or
/// words, or one word that fills it. `[2]` after an array of several tables picks the third. Of two
/// vector operands, the second, which is the low one, is input 0.
///
/// ```
/// use hvx_shuffle::{Instruction, decode};
///
/// let vdeal = Instruction::from_name("vdealvdd").unwrap();
/// assert!(decode(vdeal, "-2", 128)?.to_string().starts_with("0,1,4,5,8,9,"));
/// # Ok::<(), hvx_shuffle::Error>(())
/// ```
///
/// # Errors
/// For an instruction that does more than move bytes, or a control that cannot be read or has the
/// wrong size.
pub fn decode(instruction: Instruction, control: &str, vector_bytes: usize) -> Result<Mask> {
    let (layout, len, op) = (Layout::new().vector_bytes(vector_bytes), vector_bytes, instruction.0);
    layout.validate()?;
    let (kinds, place) = (op.spec().operands, control_place(op));
    let data = kinds.len() - usize::from(place.is_some());
    let is_data = |(at, &kind): (usize, &Kind)| Some(at) == place || kind == Kind::Vector;
    if data == 0
        || op.class() == Class::Free
        || op.accumulates()
        || !kinds.iter().enumerate().all(is_data)
    {
        invalid!(
            "{instruction:?} cannot be decoded: it is no move of whole vectors under one control"
        );
    }
    let vector = match place.map(|at| kinds[at]) {
        Some(Kind::Vector) => table(control, len)?,
        Some(Kind::Predicate) => predicate(control, len)?,
        None if !control.trim().is_empty() => invalid!("{instruction:?} has no control"),
        _ => bytes::ANY_VECTOR,
    };
    let inputs = (0..data).rev().map(|input| bytes::identity(input, len)).collect_vec();
    let mut operands = inputs.iter().map(Argument::Vector).collect_vec();
    match place.map(|at| (at, kinds[at])) {
        Some((at, Kind::Vector | Kind::Predicate)) => {
            operands.insert(at, Argument::Vector(&vector))
        }
        Some((_, kind)) => operands.push(Argument::Scalar(scalar(control, kind)?)),
        None => {}
    }
    let halves = 1 + usize::from(op.spec().result == Kind::Pair);
    let lanes = Lane::of_bytes(&machine::execute(op, &operands, len)[..halves], len);
    if lanes.contains(&Lane::Any) || op.spec().result == Kind::Predicate {
        invalid!(
            "{instruction:?} cannot be decoded: with this control it does more than move bytes"
        );
    }
    Mask::new(lanes, layout.inputs(data))
}

/// [`decode`] for a control as it lies in memory: the bytes of a vector, a 0 or 1 for each lane of a
/// predicate, or the four bytes of a scalar, lowest first.
///
/// ```
/// use hvx_shuffle::{Instruction, decode_bytes};
///
/// let [vdelta, vror] = ["vdelta", "vror"].map(|name| Instruction::from_name(name).unwrap());
/// assert!(decode_bytes(vdelta, &[1; 128], 128)?.to_string().starts_with("1,0,3,2,"));
/// assert!(decode_bytes(vror, &5_i32.to_le_bytes(), 128)?.to_string().starts_with("5,6,7,"));
/// assert!(decode_bytes(vdelta, &[1; 64], 128).is_err());
/// # Ok::<(), hvx_shuffle::Error>(())
/// ```
///
/// # Errors
/// As for [`decode`].
pub fn decode_bytes(instruction: Instruction, control: &[u8], vector_bytes: usize) -> Result<Mask> {
    let size = match control_place(instruction.0).map(|at| instruction.0.spec().operands[at]) {
        Some(Kind::Vector | Kind::Predicate) => vector_bytes,
        Some(_) => 4,
        None => 0,
    };
    if control.len() != size {
        invalid!("the control has {} bytes; {instruction:?} takes {size}", control.len());
    }
    let text = match control.try_into() {
        Ok(word) => i32::from_le_bytes(word).to_string(),
        Err(_) => control.iter().join(","),
    };
    decode(instruction, &text, vector_bytes)
}

/// Which operand is the control, if any is.
pub fn control_place(op: Op) -> Option<usize> {
    use Op::*;
    match op {
        Delta | ReverseDelta | And | Or | ShiftEachH | ShiftEachW | RotateEachW | PickEach
        | TimesEachH | TimesHighH => Some(1),
        _ => op.spec().operands.iter().position(|&kind| kind != Kind::Vector && kind != Kind::Pair),
    }
}

fn fits(number: i64, bytes: usize) -> bool {
    (-(1 << (8 * bytes - 1))..1 << (8 * bytes)).contains(&number)
}

fn scalar(control: &str, kind: Kind) -> Result<i32> {
    match notation::numbers(control)?[..] {
        [number] if kind == Kind::Immediate && !(0..8).contains(&number) => {
            invalid!("the control is {number}; allowed are 0 to 7")
        }
        [number] if fits(number, 4) => Ok(number as i32),
        _ => invalid!("this control is one 32-bit number, such as -4"),
    }
}

fn predicate(control: &str, len: usize) -> Result<Vector> {
    let lanes = notation::numbers(control)?;
    if lanes.len() != len {
        invalid!(
            "the control has {} values; a predicate needs one for each of {len} lanes",
            lanes.len()
        );
    }
    Ok(bytes::vector(len, |lane| Byte::known((lanes[lane] != 0).into())))
}

/// The text before a last `[row]`, and that row.
pub fn split_row(control: &str) -> (&str, Option<usize>) {
    let split = || {
        let (text, row) = control.trim_end().strip_suffix(']')?.rsplit_once('[')?;
        Some((text, Some(row.parse().ok()?))).filter(|_| !text.trim().is_empty())
    };
    split().unwrap_or((control, None))
}

fn table(control: &str, len: usize) -> Result<Vector> {
    let (text, row) = split_row(control);
    let mut numbers = notation::numbers(text)?;
    if let Some(row) = row {
        numbers = one_row(text, &numbers, row, len)?;
    } else if let [word] = numbers[..] {
        // It could be a byte or a halfword, unless its digits say otherwise.
        if word != 0
            && fits(word, 2)
            && !text.split(['x', 'X']).nth(1).is_some_and(|digits| digits.starts_with("0000"))
        {
            invalid!(
                "a control of one value is a word, which fills the vector; write all its digits, as in 0x04040404"
            );
        }
        numbers = vec![word; len / 4];
    }
    let Some(size) = [1, 2, 4].into_iter().find(|size| size * numbers.len() == len) else {
        let (count, halfwords, words) = (numbers.len(), len / 2, len / 4);
        let hint = if count % words == 0 {
            "; if it is several tables, pick one with [0] after it"
        } else {
            ""
        };
        invalid!(
            "the control has {count} values; it needs {len} bytes, {halfwords} halfwords or {words} words{hint}"
        );
    };
    if let Some((at, number)) = numbers.iter().enumerate().find(|(_, number)| !fits(**number, size))
    {
        invalid!("value {at} of the control is {number}, which does not fit in {} bits", 8 * size);
    }
    Ok(bytes::vector(len, |lane| Byte::known(numbers[lane / size].to_le_bytes()[lane % size])))
}

/// Inner braces say how long a row is. Without them, the values are of the least size that holds all.
fn one_row(text: &str, numbers: &[i64], row: usize, len: usize) -> Result<Vec<i64>> {
    let size = [1, 2].into_iter().find(|&size| numbers.iter().all(|&number| fits(number, size)));
    let length = match notation::inner_braces(text) {
        rows @ 2.. => numbers.len().div_ceil(rows),
        _ => len / size.unwrap_or(4),
    };
    if length == 0 || !numbers.len().is_multiple_of(length) {
        invalid!("the control has {} values, which are not whole tables", numbers.len());
    }
    match numbers.chunks(length).nth(row) {
        Some(row) => Ok(row.to_vec()),
        None => invalid!(
            "the control has {} tables, from [0]; there is no [{row}]",
            numbers.len() / length
        ),
    }
}
