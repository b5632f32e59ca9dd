//! Converts the records that the pipelined loops leave, a block or part of one at a time.
//!
//! Loads are clamped to the input's last vector. An output of `m` vectors touches up to `m + 1`
//! aligned ones: the first and the last are stored under masks, and those between on a condition.
//!
//! ```text
//! aligned vectors    . . a a | a a b b | b . . . | . . . .
//! stored             masked    whole     masked    not at all
//! ```

use rustc_hash::FxHashMap;

use super::frame::Frame;
use super::{Access, inst, jumping, scalar, straight};
use crate::backend::codegen::{self, Bank, Lowering, VirtualId, base_and_offset, pack};
use crate::machine::packet::{Action, Area, Reg, Section};
use crate::machine::{Convention, Label, Machine, Op, Scalar};
use crate::selector::sequence::{Arg, Sequence};
use crate::shuffle::conversion::Conversion;

/// From the label [`Label::Rest`] to the return.
pub fn sections(
    sequence: &Sequence,
    conversion: &Conversion,
    frame: Frame,
    access: Access,
    machine: &Machine,
) -> Option<Vec<Section>> {
    let [records, done, left, block] = [0, 1, 2, 3].map(Reg::R);
    let count_what_is_left = [
        inst(Action::LoadWord(frame.records()), &[records], &[]),
        inst(Action::LoadWord(Frame::DONE), &[done], &[]),
        scalar(Scalar::Difference, left, &[records, done]),
    ];
    let test = [scalar(Scalar::IsAbove(0), Reg::P(0), &[left])];
    let test = jumping(
        [&count_what_is_left[..], &test].concat(),
        inst(Action::JumpUnless(Label::Exit), &[], &[Reg::P(0)]),
    );
    let advance = [
        inst(Action::Set(conversion.block_records() as i32), &[block], &[]),
        scalar(Scalar::Min, left, &[left, block]),
        scalar(Scalar::Sum, done, &[done, left]),
        inst(Action::StoreWord(Frame::DONE), &[], &[done]),
    ];
    let code = Part::lowered(sequence, conversion, frame, access).code;
    let insts = codegen::allocate(&code, Convention::Kernel, machine)?.insts;
    Some(vec![
        Section { label: Some(Label::Rest), ..test },
        Section { label: None, packets: pack(insts, 0), repeats: false },
        jumping(
            [&count_what_is_left[..], &advance].concat(),
            inst(Action::Jump(Label::Rest), &[], &[]),
        ),
        Section { label: Some(Label::Exit), ..straight(vec![inst(Action::Leave, &[], &[])]) },
    ])
}

/// One block, or the part of it that there is.
struct Part<'a> {
    lowering: Lowering<'a>,
    conversion: &'a Conversion,
    frame: Frame,
    access: Access,
    len: usize,
    /// The scalars and predicates so far, which the allocator can make again.
    known: Vec<(Action, Vec<VirtualId>, VirtualId)>,
    /// By array and number.
    loaded: FxHashMap<(usize, usize), VirtualId>,
}

/// An output array, as its vectors are made.
struct Output {
    array: usize,
    made: Vec<Option<VirtualId>>,
    /// The aligned vector that is the last, if it is among those so far.
    last: Option<VirtualId>,
}

impl<'a> Part<'a> {
    fn lowered(
        sequence: &'a Sequence,
        conversion: &'a Conversion,
        frame: Frame,
        access: Access,
    ) -> Lowering<'a> {
        let (known, loaded) = Default::default();
        let mut part = Part {
            lowering: Lowering::new(sequence),
            conversion,
            frame,
            access,
            len: sequence.len,
            known,
            loaded,
        };
        let (vectors, inputs) = (conversion.vectors(), conversion.input_sizes().len());
        // The array of each of a block's vectors, and its number there.
        let places: Vec<(usize, usize)> = vectors
            .iter()
            .enumerate()
            .flat_map(|(array, &count)| (0..count).map(move |at| (array, at)))
            .collect();
        let mut outputs: Vec<Output> = (inputs..vectors.len())
            .map(|array| Output { array, made: vec![None; vectors[array]], last: None })
            .collect();

        for next in sequence.setup_steps..=sequence.steps.len() {
            for (&output, &(array, at)) in sequence.outputs.iter().zip(&places[sequence.inputs..]) {
                let ready = if let Some(Arg::Step(step)) = output { step + 1 } else { 0 };
                if ready.max(sequence.setup_steps) == next {
                    let vector = match output {
                        Some(arg) => part.value(arg, &places),
                        None => part.constant(Bank::Vector, hvx(Op::Zero), &[]),
                    };
                    part.put(&mut outputs[array - inputs], at, vector);
                }
            }
            if let Some(step) = sequence.steps.get(next) {
                step.args.iter().for_each(|&arg| part.load_if_input(arg, &places));
                part.lowering.value(Arg::Step(next));
            }
        }
        part.lowering
    }

    fn value(&mut self, arg: Arg, places: &[(usize, usize)]) -> VirtualId {
        self.load_if_input(arg, places);
        self.lowering.value(arg)[0]
    }

    fn load_if_input(&mut self, arg: Arg, places: &[(usize, usize)]) {
        let Arg::Input(input) = arg else { return };
        if !self.lowering.has_value(arg) {
            let (array, at) = places[input];
            let mut vector = self.load(array, at);
            if self.access == Access::Unaligned {
                let operands = [self.load(array, at + 1), vector, self.amount(array)];
                vector = self.data(hvx(Op::Align), &operands);
            }
            self.lowering.define_input(input, vector);
        }
    }

    /// Aligned vector `at` of an input, or its last if it has fewer.
    fn load(&mut self, array: usize, at: usize) -> VirtualId {
        if let Some(&vector) = self.loaded.get(&(array, at)) {
            return vector;
        }
        let mut address = self.start(array);
        if at > 0 {
            let choices = [self.plus(address, (at * self.len) as i32), self.last_byte(array)];
            address = self.scalar(Scalar::Min, &choices);
        }
        let vector = self.data(Action::Load { area: Area::Arrays, offset: 0 }, &[address]);
        self.loaded.insert((array, at), vector);
        vector
    }

    /// Stores what can be stored, now that vector `at` of an output is made.
    fn put(&mut self, output: &mut Output, at: usize, vector: VirtualId) {
        output.made[at] = Some(vector);
        if self.access == Access::Aligned {
            self.store(output, at, vector);
        } else {
            // Beyond either end, any vector will do.
            let made = |at: usize| output.made.get(at).copied().unwrap_or(Some(vector));
            for (at, high, low) in
                [(at, Some(vector), made(at.wrapping_sub(1))), (at + 1, made(at + 1), Some(vector))]
            {
                if let Some((high, low)) = high.zip(low) {
                    let amount = self.amount(output.array);
                    let aligned = self.data(
                        Action::Hvx { op: Op::LeftAlign, immediate: None },
                        &[high, low, amount],
                    );
                    self.store(output, at, aligned);
                }
            }
        }
        if let Some(last) = output.last.filter(|_| output.made.iter().all(Option::is_some)) {
            self.store_last(output.array, last);
        }
    }

    /// Stores aligned vector `at` if the output goes on past it, and keeps it if it is the last.
    fn store(&mut self, output: &mut Output, at: usize, vector: VirtualId) {
        let array = output.array;
        if self.conversion.works_in_place() {
            self.load(0, at);
        }
        let (start, whole) = (self.start(array), self.ends_passed(array));
        if at == 0 && self.access == Access::Unaligned {
            let goes_on = self.scalar(Scalar::IsAbove(0), &[whole]);
            let spare =
                self.constant(Bank::Scalar, Action::FrameAddress(self.frame.spare_vector()), &[]);
            let address = self.scalar(Scalar::Choose, &[goes_on, start, spare]);
            let before = self.lanes_before(start);
            self.lowering.emit(Action::StoreWhere(false), &[], &[address, vector, before]);
        } else if at < output.made.len() {
            let (base, offset) = base_and_offset(at);
            let base = self.plus(start, (base * self.len) as i32);
            let goes_on = self.scalar(Scalar::IsAbove(at as u32), &[whole]);
            self.lowering.emit(Action::StoreIf(offset), &[], &[base, vector, goes_on]);
        }
        output.last = Some(match output.last {
            None => vector,
            Some(earlier) => {
                let is_last = self.scalar(Scalar::IsEqual(at as u32), &[whole]);
                self.data(Action::CopyIf, &[earlier, vector, is_last])
            }
        });
    }

    /// Stores the lanes before the output's end; none, if that is aligned.
    fn store_last(&mut self, array: usize, vector: VirtualId) {
        let end = self.end(array);
        let mut lanes = self.lanes_before(end);
        if self.access == Access::Unaligned {
            // The last vector may be the first too.
            let whole = self.ends_passed(array);
            let choices =
                [self.scalar(Scalar::IsAbove(0), &[whole]), self.number(0), self.start(array)];
            let first = self.scalar(Scalar::Choose, &choices);
            let before = self.lanes_before(first);
            lanes = self.constant(Bank::Predicate, Action::AndNot, &[lanes, before]);
        }
        let address = self.last_byte(array);
        self.lowering.emit(Action::StoreWhere(true), &[], &[address, vector, lanes]);
    }

    /// The address of the block's first byte.
    fn start(&mut self, array: usize) -> VirtualId {
        let done = self.word(Frame::DONE);
        let terms = [self.bytes(array, done), self.word(self.frame.pointer(array))];
        self.scalar(Scalar::Sum, &terms)
    }

    /// The same, where valign can read it.
    fn amount(&mut self, array: usize) -> VirtualId {
        let start = self.start(array);
        self.lowering.code.values[start.index()].bank = Bank::LowScalar;
        start
    }

    /// The bytes that the array has in this block.
    fn length(&mut self, array: usize) -> VirtualId {
        let terms = [self.word(self.frame.records()), self.word(Frame::DONE)];
        let choices =
            [self.scalar(Scalar::Difference, &terms), self.number(self.conversion.block_records())];
        let records = self.scalar(Scalar::Min, &choices);
        self.bytes(array, records)
    }

    fn end(&mut self, array: usize) -> VirtualId {
        let terms = [self.length(array), self.start(array)];
        self.scalar(Scalar::Sum, &terms)
    }

    fn last_byte(&mut self, array: usize) -> VirtualId {
        let end = self.end(array);
        self.plus(end, -1)
    }

    /// How many aligned vectors the array fills to their ends.
    fn ends_passed(&mut self, array: usize) -> VirtualId {
        let mut reach = self.length(array);
        if self.access == Access::Unaligned {
            let start = self.start(array);
            let offset = self.scalar(Scalar::Modulo(self.len as u32), &[start]);
            reach = self.scalar(Scalar::Sum, &[reach, offset]);
        }
        self.scalar(Scalar::ShiftDown(self.len.ilog2()), &[reach])
    }

    fn bytes(&mut self, array: usize, records: VirtualId) -> VirtualId {
        match self.conversion.sizes().nth(array) {
            Some(size @ 2..) => self.scalar(Scalar::Times(size as u32), &[records]),
            _ => records,
        }
    }

    fn lanes_before(&mut self, address: VirtualId) -> VirtualId {
        self.constant(Bank::Predicate, hvx(Op::Prefix), &[address])
    }

    fn plus(&mut self, address: VirtualId, bytes: i32) -> VirtualId {
        if bytes == 0 {
            address
        } else {
            self.constant(Bank::Scalar, Action::Add(bytes), &[address])
        }
    }

    fn word(&mut self, offset: i32) -> VirtualId {
        self.constant(Bank::Scalar, Action::LoadWord(offset), &[])
    }

    fn number(&mut self, number: usize) -> VirtualId {
        self.constant(Bank::Scalar, Action::Set(number as i32), &[])
    }

    fn scalar(&mut self, function: Scalar, operands: &[VirtualId]) -> VirtualId {
        let bank = if function.gives_a_condition() { Bank::Condition } else { Bank::Scalar };
        self.constant(bank, Action::Scalar(function), operands)
    }

    fn constant(&mut self, bank: Bank, action: Action, reads: &[VirtualId]) -> VirtualId {
        if let Some(known) = self.known.iter().find(|known| known.1 == reads && known.0 == action) {
            return known.2;
        }
        let value = self.lowering.remakeable(bank, false, action, reads);
        self.known.push((action, reads.to_vec(), value));
        value
    }

    fn data(&mut self, action: Action, reads: &[VirtualId]) -> VirtualId {
        let value = self.lowering.fresh(Bank::Vector, true, None);
        self.lowering.emit(action, &[value], reads);
        value
    }
}

fn hvx(op: Op) -> Action {
    Action::Hvx { op, immediate: None }
}
