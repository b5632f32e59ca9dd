//! What each instruction does, on symbolic bytes. Known bytes make it an ordinary interpreter.
//!
//! A control that does not move whole bytes (a shift by 3 bits, a weight of 2) gives garbage, and
//! so do the instructions for bit fields and formulas. `bitwise` knows those.

use super::arithmetic::{halfword, pick, shifted, shifted_into, sum, times};
use super::{Lanes, Op};
use crate::shuffle::bytes::{self, ANY_VECTOR, Byte, Vector, vector};

/// An operand. A predicate is a vector of known zeros and ones.
#[derive(Clone, Copy)]
pub enum Argument<'a, S = Byte> {
    Scalar(i32),
    Vector(&'a Lanes<S>),
    /// The low half, then the high half.
    Pair(&'a Lanes<S>, &'a Lanes<S>),
}

/// The result, low half first; a single vector or predicate is the low half.
pub fn execute(op: Op, operands: &[Argument], len: usize) -> [Vector; 2] {
    use Op::*;
    let vector_at = |index: usize| match operands.get(index) {
        Some(Argument::Vector(bytes) | Argument::Pair(bytes, _)) => *bytes,
        _ => &ANY_VECTOR,
    };
    let (u, v, w) = (vector_at(0), vector_at(1), vector_at(2));
    let high_of_first =
        if let Some(Argument::Pair(_, high)) = operands.first() { *high } else { &ANY_VECTOR };
    let control =
        if let Some(Argument::Scalar(value)) = operands.last() { *value as u32 } else { 0 };
    let (amount, weights) = (control as usize & (len - 1), control.to_le_bytes());
    // The second operand of a two-source permute supplies the low half.
    let joined = |at: usize| if at < len { v[at] } else { u[at - len] };
    let select = |on: &Vector, off: &Vector| vector(len, |i| choose(u[i], on[i], off[i]));
    let zeros = &[Byte::ZERO; 128];
    let evens_or_odds = |u: &Vector, v: &Vector, size: usize, odd: usize| {
        vector(len, |i| (if i & size == 0 { v } else { u })[i & !size | (odd * size)])
    };
    let pack =
        |size: usize, odd: usize| vector(len, |i| joined(2 * i - (i & (size - 1)) + odd * size));
    let unpack = |size: usize, start: usize| {
        vector(
            len,
            |i| if i & size == 0 { u[start + (i + (i & (size - 1))) / 2] } else { Byte::ZERO },
        )
    };
    let shift = |size: usize, down: &dyn Fn(usize) -> Option<i32>| {
        vector(len, |i| down(i & !(size - 1)).map_or(Byte::ANY, |bits| shifted(u, i, size, bits)))
    };
    let shift_each = |size: usize| {
        // The amount is signed, and one bit wider than a bit's place in the element.
        let unused = 4 - size.ilog2();
        shift(size, &|at| v[at].value().map(|bits| i32::from((bits << unused) as i8 >> unused)))
    };

    let single = match op {
        Align | AlignImm => vector(len, |i| joined(i + amount)),
        LeftAlign | LeftAlignImm => vector(len, |i| joined(i + len - amount)),
        Rotate => vector(len, |i| u[(i + amount) & (len - 1)]),
        Delta => delta(u, v, len, true),
        ReverseDelta => delta(u, v, len, false),
        ShuffPair => return exchange([v, u], amount, false),
        DealPair => return exchange([v, u], amount, true),
        ShuffB => vector(len, |i| u[i / 2 + i % 2 * len / 2]),
        ShuffH => vector(len, |i| u[i / 4 * 2 + i % 2 + i / 2 % 2 * len / 2]),
        DealB => vector(len, |i| u[2 * i % len + 2 * i / len]),
        DealH => vector(len, |i| u[i / 2 * 4 % len + 2 * i / len * 2 + i % 2]),
        DealEven => vector(len, |i| {
            let quarter = i / (len / 4);
            joined(quarter / 2 * len + 4 * (i % (len / 4)) + quarter % 2 * 2)
        }),
        PackEvenB => pack(1, 0),
        PackEvenH => pack(2, 0),
        PackOddB => pack(1, 1),
        PackOddH => pack(2, 1),
        UnpackB => return [unpack(1, 0), unpack(1, len / 2)],
        UnpackH => return [unpack(2, 0), unpack(2, len / 2)],

        Lut32 | Lut32Imm => look_up(u, v, control, 1, 0, len),
        Lut32Or | Lut32OrImm => or(u, &look_up(v, w, control, 1, 0, len), len),
        Lut16 | Lut16Imm => return [0, 1].map(|half| look_up(u, v, control, 2, half, len)),
        Lut16Or | Lut16OrImm => {
            let old = [u, high_of_first];
            return [0, 1].map(|half| or(old[half], &look_up(v, w, control, 2, half, len), len));
        }

        ShuffEvenB => evens_or_odds(u, v, 1, 0),
        ShuffEvenH => evens_or_odds(u, v, 2, 0),
        ShuffOddB => evens_or_odds(u, v, 1, 1),
        ShuffOddH => evens_or_odds(u, v, 2, 1),
        ShuffBothB => return [0, 1].map(|odd| evens_or_odds(u, v, 1, odd)),
        ShuffBothH => return [0, 1].map(|odd| evens_or_odds(u, v, 2, odd)),
        ExtendB => return [0, 1].map(|odd| evens_or_odds(zeros, u, 1, odd)),
        ExtendH => return [0, 1].map(|odd| evens_or_odds(zeros, u, 2, odd)),
        Mux => select(v, w),
        Swap => return [select(v, w), select(w, v)],
        KeepWhere => select(v, zeros),
        KeepUnless => select(zeros, v),
        And => vector(len, |i| bitwise(u[i], v[i], 0xff, |a, b| a & b)),
        Or => or(u, v, len),

        ShiftUpH => shift(2, &|_| Some(-((control % 16) as i32))),
        ShiftUpW => shift(4, &|_| Some(-((control % 32) as i32))),
        ShiftDownH => shift(2, &|_| Some((control % 16) as i32)),
        ShiftDownW => shift(4, &|_| Some((control % 32) as i32)),
        ShiftEachH => shift_each(2),
        ShiftEachW => shift_each(4),
        Narrow => vector(len, |i| {
            shifted(if i & 2 == 0 { v } else { u }, i & !2, 4, (control % 16) as i32)
        }),
        RotateEachW => vector(len, |i| match v[i & !3].value() {
            Some(bits) if bits % 8 == 0 => u[i & !3 | (i + usize::from(bits / 8)) & 3],
            _ => Byte::ANY,
        }),
        PickOfTwo => vector(len, |i| pick(u, i, 2, |at| Some(weights[at % 4]))),
        PickOfFour => vector(len, |i| pick(u, i, 4, |at| Some(weights[at % 4]))),
        PickEach => vector(len, |i| pick(u, i, 4, |at| v[at].value())),
        PlaceLowH => vector(len, |i| match (control & 0xffff, i % 4) {
            (1, 0 | 1) => u[i],
            (256, 1 | 2) => u[i - 1],
            (0 | 1 | 256, _) => Byte::ZERO,
            _ => Byte::ANY,
        }),
        TimesW => vector(len, |i| times(u, i, 4, Some(control >> (i / 4 % 2 * 16)))),
        TimesEachH => vector(len, |i| times(u, i, 2, halfword(v, i & !1))),
        TimesHighH => vector(len, |i| {
            if i & 2 == 0 { Byte::ZERO } else { times(u, i - 2, 2, halfword(v, i & !1)) }
        }),

        AddShiftUpH | AddShiftUpW | AddPickOfTwo | AddPickOfFour | AddPlaceLowH => {
            op.addend().map_or(ANY_VECTOR, |(addend, size)| {
                sum(u, &execute(addend, &operands[1..], len)[0], size, len)
            })
        }
        ShiftInto => {
            return [0, 4].map(|half| vector(len, |i| shifted_into(u, v, w, i & !3, half + i % 4)));
        }

        Zero => vector(len, |_| Byte::ZERO),
        SplatW => vector(len, |i| Byte::known(weights[i % 4])),
        SplatH => vector(len, |i| Byte::known(weights[i % 2])),
        SplatB => vector(len, |_| Byte::known(weights[0])),
        Prefix => vector(len, |i| Byte::known(u8::from(i < amount))),
        ToPredicate => vector(len, |i| {
            u[i].value().map_or(Byte::ANY, |bits| Byte::known(u8::from(bits & weights[i % 4] != 0)))
        }),
        Pair => return [*v, *u],
        Low => *u,
        High => *high_of_first,
        _ => ANY_VECTOR,
    };
    [single, ANY_VECTOR]
}

/// The places of the set `bits`, each of which names the stage with that stride.
fn stages(bits: usize, descends: bool) -> impl Iterator<Item = usize> {
    let places = (0..7).map(move |step| if descends { 6 - step } else { step });
    places.filter(move |place| bits >> place & 1 == 1)
}

fn choose(predicate: Byte, on: Byte, off: Byte) -> Byte {
    match predicate.value() {
        Some(0) => off,
        Some(_) => on,
        None => Byte::ANY,
    }
}

fn delta(data: &Vector, control: &Vector, len: usize, descends: bool) -> Vector {
    // With a known stride, a stage is a few vector instructions.
    fn stage<const STRIDE: usize>(from: &mut [u8; 128], control: &[u8; 128]) {
        let across = bytes::across::<STRIDE>(from);
        for ((from, across), control) in from.iter_mut().zip(across).zip(control) {
            *from = if control & STRIDE as u8 == 0 { *from } else { across };
        }
    }
    let each =
        [stage::<1>, stage::<2>, stage::<4>, stage::<8>, stage::<16>, stage::<32>, stage::<64>];
    if !control[..len].iter().fold(true, |all, byte| all & byte.is_constant()) {
        return ANY_VECTOR;
    }
    let control = control.map(|byte| byte.value().unwrap_or(0));
    let mut from: [u8; 128] = std::array::from_fn(|lane| lane as u8);
    stages(len - 1, descends).for_each(|place| each[place](&mut from, &control));
    vector(len, |i| data[usize::from(from[i] & 127)])
}

/// A vshuff of a pair, low half first; or, if it `descends`, a vdeal.
pub fn exchange([low, high]: [&Vector; 2], control: usize, descends: bool) -> [Vector; 2] {
    fn stage<const STRIDE: usize>([low, high]: &mut [Vector; 2]) {
        let [low, high] =
            [low, high].map(|half| half.as_chunks_mut::<STRIDE>().0.as_chunks_mut().0);
        low.iter_mut().zip(high).for_each(|([_, odd], [even, _])| std::mem::swap(odd, even));
    }
    let each =
        [stage::<1>, stage::<2>, stage::<4>, stage::<8>, stage::<16>, stage::<32>, stage::<64>];
    let mut pair = [*low, *high];
    stages(control, descends).for_each(|place| each[place](&mut pair));
    pair
}

/// vlut32 for elements of `size` 1, and one `half` of vlut16 for `size` 2.
fn look_up(
    indices: &Vector,
    table: &Vector,
    control: u32,
    size: usize,
    half: usize,
    len: usize,
) -> Vector {
    let (control, reach) = (control as usize, 32 / size);
    let odd = if len == 128 { control >> 1 & 1 } else { control & 1 };
    vector(len, |i| match indices[i & !(size - 1) | half].value().map(usize::from) {
        Some(k) if k / reach == control % (256 / reach) => {
            table[(2 * (k % (len / size / 2)) + odd) * size + i % size]
        }
        Some(_) => Byte::ZERO,
        None => Byte::ANY,
    })
}

fn or(a: &Vector, b: &Vector, len: usize) -> Vector {
    vector(len, |i| bitwise(a[i], b[i], 0, |a, b| a | b))
}

/// AND or OR: `neutral` leaves the other byte as it is, and its complement overrides it.
fn bitwise(a: Byte, b: Byte, neutral: u8, apply: fn(u8, u8) -> u8) -> Byte {
    match (a.value(), b.value()) {
        (Some(a), Some(b)) => Byte::known(apply(a, b)),
        (Some(known), _) if known == neutral => b,
        (_, Some(known)) if known == neutral => a,
        (Some(known), _) | (_, Some(known)) if known == !neutral => Byte::known(known),
        _ if a == b => a,
        _ => Byte::ANY,
    }
}
