//! Every instruction with a scalar control or none, under every control that moves whole bytes.
//!
//! What each one does comes from running it, so the instruction table stays the only definition.

use std::ops::Range;
use std::sync::OnceLock;

use arrayvec::ArrayVec;

use super::{Holder, Match, probes, scattered_lanes};
use crate::machine::{self, Argument, Kind, Op, OpSet};
use crate::selector::stack::{OpRef, ResultStack};
use crate::shuffle::bytes::{self, ANY_VECTOR, Byte, LaneSet, MAX_LANES, Vector};

/// One vector of the result of an instruction with a fixed control.
pub struct Move {
    pub op: Op,
    pub control: Option<i32>,
    /// Its vector length, and its place in the list for that.
    place: (usize, usize),
    /// Which half of a pair it is. The two halves are neighbours in the list, low half first.
    pub half: Option<usize>,
    /// The result, with the operands as sources 0 and 1. No byte appears twice.
    pub result: Vector,
    /// For each operand, the lanes of the result that it supplies.
    pub supplies: [LaneSet; 2],
    reads: OnceLock<Box<Reads>>,
    pub zeros: LaneSet,
}

/// For each operand of a move: its lanes that are read, and where each goes, or -1.
pub struct Reads {
    pub lanes: [LaneSet; 2],
    pub destinations: [[i8; MAX_LANES]; 2],
}

pub struct Moves {
    len: usize,
    /// Those that leave the permute unit free come first.
    pub all: Vec<Move>,
    /// For each instruction, where its moves are.
    places: Vec<Range<usize>>,
    pub making_zeros: OpSet,
    /// For each lane of the result, built on first use.
    carriers: [OnceLock<Carriers>; MAX_LANES],
}

/// Places in the list of moves.
type MoveSet = bitvec::BitArr!(for 5 * MAX_LANES + 64, in u64);

/// What the moves put in one lane of their results.
struct Carriers {
    /// For each operand, the moves that do not take the lane from it.
    sparing: [MoveSet; 2],
    moves: Vec<u16>,
    /// Where the moves that read each operand lane start.
    starts: [u16; MAX_LANES + 2],
}

fn controls(op: Op, len: usize) -> Vec<Option<i32>> {
    use Op::*;
    let values = match op {
        ShuffEvenB | ShuffEvenH | ShuffOddB | ShuffOddH | ShuffBothB | ShuffBothH | ExtendB
        | ExtendH | ShuffB | ShuffH | DealB | DealH | DealEven | PackEvenB | PackEvenH
        | PackOddB | PackOddH | UnpackB | UnpackH => {
            return vec![None];
        }
        ShiftUpH | ShiftDownH | Narrow => vec![8],
        ShiftUpW | ShiftDownW => vec![8, 16, 24],
        PickOfTwo => vec![0x0100, 0x0100_0000, 0x0001_0100, 0x0100_0001],
        PickOfFour => vec![0x0100, 0x0001_0000],
        PlaceLowH => vec![0x0100],
        Align => (1..len as i32).collect(),
        ShuffPair | DealPair => (1..len as i32).collect(),
        _ => Vec::new(),
    };
    values.into_iter().map(Some).collect()
}

impl Moves {
    pub fn of(len: usize) -> &'static Moves {
        static BY_LENGTH: [OnceLock<Moves>; 2] = [const { OnceLock::new() }; 2];
        BY_LENGTH[len / MAX_LANES].get_or_init(|| Moves::build(len))
    }

    fn build(len: usize) -> Moves {
        let mut ops = Op::ALL.to_vec();
        ops.sort_by_key(|op| {
            (op.class().permutes(), op.spec().result == Kind::Pair, op.spec().operands.len())
        });
        let sources = [0, 1].map(|source| bytes::identity(source, len));
        let mut all = Vec::with_capacity(5 * len + 64);
        let mut places = vec![0..0; ops.len()];
        for op in ops {
            let start = all.len();
            for control in controls(op, len) {
                let vectors = sources.iter().take(vector_operands(op)).map(Argument::Vector);
                let operands: ArrayVec<Argument, 3> =
                    vectors.chain(control.map(Argument::Scalar)).collect();
                let [low, high] = machine::execute(op, &operands, len);
                if op.spec().result == Kind::Pair {
                    all.extend([
                        Move::new(op, control, Some(0), low, (len, all.len())),
                        Move::new(op, control, Some(1), high, (len, all.len() + 1)),
                    ]);
                } else {
                    all.push(Move::new(op, control, None, low, (len, all.len())));
                }
            }
            places[op as usize] = start..all.len();
        }
        let making_zeros =
            all.iter().filter(|one| !one.zeros.is_empty()).map(|one| one.op).collect();
        Moves { len, all, places, making_zeros, carriers: [const { OnceLock::new() }; MAX_LANES] }
    }

    /// The moves of one instruction.
    pub fn of_op(&self, op: Op) -> &[Move] {
        &self.all[self.places[op as usize].clone()]
    }

    fn carriers(&self, to: usize) -> &Carriers {
        self.carriers[to].get_or_init(|| Carriers::new(&self.all, to))
    }

    /// The places in the list of the moves that carry lane `from` of an operand to lane `to`.
    pub fn carrying(&self, to: usize, from: usize) -> &[u16] {
        let carriers = self.carriers(to);
        let range = usize::from(carriers.starts[from])..usize::from(carriers.starts[from + 1]);
        &carriers.moves[range]
    }

    /// The moves that might give `want` with one operand as it stands, judged by a few bytes.
    pub fn with_an_operand_unmoved(&self, want: &Vector) -> Vec<&Move> {
        const PROBES: usize = 6;
        let mut hopeful = [!MoveSet::ZERO; 2];
        for (to, _, from) in probes(want, self.len).take(PROBES) {
            let mut carrying = MoveSet::ZERO;
            self.carrying(to, from).iter().for_each(|&at| carrying.set(at.into(), true));
            for (hopeful, sparing) in hopeful.iter_mut().zip(self.carriers(to).sparing) {
                for word in 0..hopeful.data.len() {
                    hopeful.data[word] &= sparing.data[word] | carrying.data[word];
                }
            }
        }
        let mut moves = Vec::with_capacity(64);
        for (at, some) in self.all.chunks(64).enumerate() {
            let mut either = hopeful[0].data[at] | hopeful[1].data[at];
            while let Some(one) = some.get(either.trailing_zeros() as usize) {
                moves.push(one);
                either &= either - 1;
            }
        }
        moves
    }

    /// The moves that might give `want`. One byte names a few, and some more rule out most of those.
    fn hopeful(&'static self, want: &Vector) -> impl Iterator<Item = &'static Move> {
        let mut probes = probes(want, self.len);
        let (first, second) = (probes.next(), probes.next());
        let carries_second = move |one: &&Move| {
            second.is_none_or(|(to, _, from)| one.result[to].shares_lane_with(Byte::of(0, from)))
        };
        let places = first.map_or(&[][..], |(to, _, from)| self.carrying(to, from));
        let moves = places.iter().map(|&at| &self.all[usize::from(at)]);
        moves.filter(carries_second).filter(|one| one.may_give(want, self.len))
    }

    /// Every move that gives `want` from whole sources and a constant.
    pub fn matches(&'static self, want: &Vector) -> impl Iterator<Item = Match> {
        self.hopeful(want).filter_map(|one| {
            let mut operands = [Holder::Nothing; 2];
            one.bind(want, &mut operands).then_some(Match::Move(one, operands))
        })
    }

    /// Every move that gives the first want, and whose other half gives the second.
    pub fn pair_matches(&'static self, wants: [&Vector; 2]) -> impl Iterator<Item = Match> {
        self.hopeful(wants[0]).filter_map(move |one| {
            let other = one.other_half().filter(|other| other.may_give(wants[1], self.len))?;
            let mut operands = [Holder::Nothing; 2];
            let fits = other.bind(wants[1], &mut operands) && one.bind(wants[0], &mut operands);
            fits.then_some(Match::Move(one, operands))
        })
    }
}

impl Carriers {
    fn new(all: &[Move], to: usize) -> Carriers {
        let origins =
            || (0usize..).zip(all).filter_map(|(at, one)| Some((at, one.result[to].origin()?)));
        // A counting sort, which keeps the order of the list.
        let mut starts = [0; MAX_LANES + 2];
        origins().for_each(|(_, (_, lane))| starts[lane + 2] += 1);
        (2..starts.len()).for_each(|lane| starts[lane] += starts[lane - 1]);
        let (mut moves, mut sparing) = (vec![0; all.len()], [!MoveSet::ZERO; 2]);
        for (at, (operand, lane)) in origins() {
            moves[usize::from(starts[lane + 1])] = at as u16;
            starts[lane + 1] += 1;
            sparing[operand].data[at / 64] ^= 1 << (at % 64);
        }
        Carriers { sparing, moves, starts }
    }
}

fn vector_operands(op: Op) -> usize {
    op.spec().operands.iter().filter(|&&kind| kind == Kind::Vector).count()
}

impl Move {
    fn new(
        op: Op,
        control: Option<i32>,
        half: Option<usize>,
        result: Vector,
        place: (usize, usize),
    ) -> Move {
        let first = bytes::lanes_from(&result, 0);
        // These are nearly all the moves, and each lane of theirs is from one operand or the other.
        let (second, zeros) = match op {
            Op::Align | Op::ShuffPair | Op::DealPair => {
                (LaneSet::below(place.0) - first, LaneSet::default())
            }
            _ => (
                bytes::lanes_from(&result, 1),
                bytes::lanes_where(&result, |byte| byte == Byte::ZERO),
            ),
        };
        Move {
            op,
            control,
            place,
            half,
            result,
            supplies: [first, second],
            reads: OnceLock::new(),
            zeros,
        }
    }

    pub fn reads(&self) -> &Reads {
        self.reads.get_or_init(|| {
            let destinations = bytes::destinations(&self.result);
            Box::new(Reads { lanes: bytes::lanes_taken(&destinations), destinations })
        })
    }

    /// False if one of a few lanes wants a byte of another lane than it gets.
    fn may_give(&self, want: &Vector, len: usize) -> bool {
        const GLANCES: usize = 4;
        let fits = |lane: usize| {
            want[lane].origin().is_none() || self.result[lane].shares_lane_with(want[lane])
        };
        scattered_lanes(len).skip(2).take(GLANCES).all(fits)
    }

    fn bind(&self, want: &Vector, operands: &mut [Holder; 2]) -> bool {
        let binds = |(operand, first): (&mut Holder, Byte)| {
            first == Byte::ANY || Holder::of(first, 0).is_some_and(|value| operand.bind(value))
        };
        bytes::whole_operands(&self.result, want)
            .is_some_and(|firsts| operands.iter_mut().zip(firsts).all(binds))
    }

    pub fn other_half(&self) -> Option<&'static Move> {
        let (len, at) = self.place;
        self.half.map(|half| &Moves::of(len).all[at + 1 - 2 * half])
    }

    /// What the operands must hold for this half to satisfy the first want, and the other any second.
    pub fn operands_for(&self, wants: &[&Vector]) -> [Vector; 2] {
        if let (Op::ShuffPair | Op::DealPair, Some(control), Some(half)) =
            (self.op, self.control, self.half)
        {
            // Each undoes the other, and the second operand is the low half.
            let halves = [half, 1 - half].map(|at| wants.get(at).copied().unwrap_or(&ANY_VECTOR));
            let [v, u] = machine::exchange(halves, control as usize, self.op == Op::ShuffPair);
            return [u, v];
        }
        let mut operands = [ANY_VECTOR; 2];
        self.ask(wants[0], &mut operands);
        if let Some((other, want)) = self.other_half().zip(wants.get(1)) {
            other.ask(want, &mut operands);
        }
        operands
    }

    /// Puts each byte of `want` where this move would take it from.
    fn ask(&self, want: &Vector, operands: &mut [Vector; 2]) {
        if let (Op::Align, Some(offset), MAX_LANES) = (self.op, self.control, self.place.0) {
            let (low, high) = want.split_at(MAX_LANES - offset as usize);
            operands[1][offset as usize..].copy_from_slice(low);
            return operands[0][..offset as usize].copy_from_slice(high);
        }
        bytes::demands(&self.result)
            .for_each(|(to, operand, from)| operands[operand & 1][from] = want[to]);
    }

    /// Pushes the instruction, and returns this half of it, then the other.
    pub fn push(&self, stack: &mut ResultStack, [u, v]: [OpRef; 2]) -> [OpRef; 2] {
        if let (Op::Align, Some(offset)) = (self.op, self.control) {
            return [stack.align(u, v, offset as usize), OpRef::Undefined];
        }
        let vectors = [u, v].into_iter().take(vector_operands(self.op));
        let control = self.control.map(|control| stack.scalar(self.op, control));
        let results = stack.push_any(self.op, &vectors.chain(control).collect::<ArrayVec<_, 3>>());
        match self.half {
            Some(half) => [results.halves[half], results.halves[1 - half]],
            None => [results.whole, OpRef::Undefined],
        }
    }
}
