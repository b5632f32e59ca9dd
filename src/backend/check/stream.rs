//! Calls a function that converts whole arrays.
//!
//! The input bytes are named by their places in a row. The names come round every seven blocks, and
//! each row starts three blocks on, so that a slip of a trip or a row shows. A large block is slow to
//! run, and few are under way at once: its names come round every three, and its rows start one on.

use itertools::{Itertools, izip};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Fault;
use super::calls::{self, Call, Strides};
use super::core::Core;
use super::form::{self, Outcomes};
use super::memory::{Memory, Piece, Plane};
use super::prefetches::Log;
use super::processor::{self, Processor};
use super::vectors::{Held, Vectors};
use crate::backend::codegen::Code;
use crate::backend::func::Func;
use crate::backend::nest::{Arrays, Prefetch};
use crate::machine::packet::{self, Inst};
use crate::machine::{Machine, Symbol};
use crate::shuffle::bits::Octet;
use crate::shuffle::bytes::Byte;
use crate::shuffle::conversion::Conversion;

/// With more vectors than this, a block is large.
const SMALL_BLOCK: usize = 24;
/// Beyond this, what is known of earlier calls is forgotten.
const MOST_BYTES_HELD: usize = 64 << 20;

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub conversion: &'a Conversion,
    pub arrays: &'a Arrays,
    pub prefetch: Option<Prefetch>,
    pub machine: &'a Machine,
    pub func: &'a Func,
    pub code: &'a Code,
}

struct Checker<'a, S> {
    subject: Subject<'a>,
    /// For each of [`Arrays::all`]: its bytes, or what they must become, until the names come round.
    contents: Vec<Vec<S>>,
    vectors: Vectors<S>,
    tables: Vec<Held>,
    /// By array and place in its contents: the vectors that start there, and those found right there.
    given: FxHashMap<(usize, usize), Held>,
    right: FxHashSet<(usize, usize, std::ops::Range<usize>, Held)>,
}

impl Subject<'_> {
    pub fn is_large(&self) -> bool {
        self.conversion.whole_bytes.inputs() + self.conversion.whole_bytes.outputs() > SMALL_BLOCK
    }

    fn blocks_named(&self) -> usize {
        if self.is_large() { 3 } else { 7 }
    }
}

pub fn check_stream(subject: Subject) -> Result<(), Fault> {
    match subject.conversion.block() {
        Some(_) => check::<Byte>(subject),
        None => check::<Octet>(subject),
    }
}

fn check<S: Symbol>(subject: Subject) -> Result<(), Fault> {
    let Subject { func, code, .. } = subject;
    processor::check_rules(code, subject.machine)?;
    let (mut checker, mut of_func, mut of_code) =
        (Checker::<S>::new(subject), Outcomes::default(), Outcomes::default());
    for call in calls::all(&subject) {
        let as_func =
            |core: &mut Core<S>, arguments: &[u32]| form::run(func, core, arguments, &mut of_func);
        checker
            .check(&call, as_func)
            .map_err(|fault| format!("{fault}, before registers, in {call:?}"))?;
        let as_code = |core: &mut Core<S>, arguments: &[u32]| {
            Processor::new(core, arguments).call(code, &mut of_code, |_| ())
        };
        checker.check(&call, as_code).map_err(|fault| format!("{fault}, in {call:?}"))?;
    }
    match processor::one_sided(code, &of_code) {
        Some(section) => Err(format!(
            "section {section} never goes both ways: {:?}",
            code.sections[section].packets.last()
        )),
        None if form::is_covered(&func.body, &of_func) => Ok(()),
        None => Err("some branch never goes both ways, before registers".into()),
    }
}

/// The packets and stalls of aligned calls of these widths and heights.
pub fn cycles_of_a_call<const N: usize>(
    subject: Subject,
    sizes: [(usize, usize); N],
) -> Result<[u32; N], Fault> {
    let (mut checker, mut all) = (Checker::<Byte>::new(subject), [0; N]);
    for ((width, height), cycles) in sizes.into_iter().zip(&mut all) {
        let mut before: &[Inst] = &[];
        let count = |packet| {
            *cycles +=
                1 + u32::from(packet::stalls_after(std::mem::replace(&mut before, packet), packet))
        };
        let run = |core: &mut Core<Byte>, arguments: &[u32]| {
            Processor::new(core, arguments).call(subject.code, &mut Outcomes::default(), count)
        };
        checker.call(&Call::aligned(width, height), run)?;
    }
    Ok(all)
}

impl<'a, S: Symbol> Checker<'a, S> {
    fn new(subject: Subject<'a>) -> Self {
        let (conversion, len) = (subject.conversion, subject.machine.len);
        let (records, mut first_vector) =
            (subject.blocks_named() * subject.arrays.block_records, 0);
        let mut named = |(&size, vectors): (&usize, usize)| {
            let first = first_vector;
            first_vector += vectors;
            let name = move |at: usize| {
                let number = at / len / vectors * conversion.whole_bytes.inputs()
                    + first
                    + at / len % vectors;
                // Past the last name they go on from the second, so as not to fall in step with a block.
                Byte::of((number + number / Byte::MAX_SOURCES) % Byte::MAX_SOURCES, at % len).into()
            };
            (0..size * records).map(name).collect::<Vec<S>>()
        };
        let mut contents =
            conversion.input_sizes().iter().zip(conversion.vectors()).map(&mut named).collect_vec();
        let (mut vectors, inputs) = (Vectors::shared(len), contents.len());
        contents.resize(conversion.sizes().count(), Vec::new());
        for record in 0..records {
            let given = izip!(&contents, conversion.input_sizes());
            let given = given.flat_map(|(bytes, size)| &bytes[record * size..][..*size]).copied();
            let mut wanted =
                S::converted(conversion, &given.collect_vec(), &mut vectors.gates).into_iter();
            for (bytes, &size) in izip!(&mut contents[inputs..], conversion.output_sizes()) {
                bytes.extend(wanted.by_ref().take(size));
            }
        }
        let contents = subject
            .arrays
            .all
            .iter()
            .map(|array| std::mem::take(&mut contents[array.number]))
            .collect();
        let (tables, given, right) = Default::default();
        Checker { subject, contents, vectors, tables, given, right }
    }

    /// Where lane 0 of `piece` is in the contents of `array`.
    fn place(&self, array: usize, piece: &Piece, call: &Call) -> usize {
        let (period, row) = (
            self.contents[array].len(),
            if call.strides == Strides::Repeating { 0 } else { piece.row },
        );
        let blocks = self.subject.blocks_named();
        (piece.first_byte + (row * (blocks / 2) * period / blocks) as isize)
            .rem_euclid(period as isize) as usize
    }

    /// It returns the memory as the call left it, and where the arrays are.
    fn call(
        &mut self,
        call: &Call,
        run: impl FnOnce(&mut Core<S>, &[u32]) -> Result<(), Fault>,
    ) -> Result<(Memory, Vec<Plane>), Fault> {
        let Subject { arrays, machine, func, prefetch, .. } = self.subject;
        if self.tables.is_empty() && self.given.is_empty()
            || self.vectors.bytes_held() > MOST_BYTES_HELD
        {
            self.vectors.clear();
            (self.given, self.right) = Default::default();
            self.tables =
                func.tables.iter().map(|table| self.vectors.hold(S::known_vector(table))).collect();
        }
        let planes = call.planes(&arrays.all, machine.len);
        let cells =
            planes.iter().map(|plane| plane.rows * (plane.row_bytes / machine.len + 2)).sum();
        let mut memory = Memory::new(&self.tables, machine.len, cells);
        memory.log = prefetch.map(|_| Log::default());
        // An input that is not read is nowhere.
        let mut pointers = vec![[1; 2]; arrays.pointers[0] + arrays.pointers[1]];
        for (number, (array, plane)) in izip!(&arrays.all, &planes).enumerate() {
            pointers[array.number] = [plane.start, plane.stride as u32];
            for piece in plane.pieces(machine.len) {
                match array.is_input {
                    true => memory.give(
                        &piece,
                        self.input(number, self.place(number, &piece, call)),
                        &mut self.vectors,
                    ),
                    false => memory.allow_writing(&piece),
                }
            }
        }
        let sizes = [call.width as u32, call.height as u32];
        let arguments = pointers
            .iter()
            .chain([&sizes])
            .flat_map(|two| &two[..1 + usize::from(arrays.has_rows)])
            .copied()
            .collect_vec();
        let mut core = Core { machine, vectors: &mut self.vectors, memory };
        run(&mut core, &arguments)?;
        Ok((core.memory, planes))
    }

    fn input(&mut self, array: usize, place: usize) -> Held {
        let (contents, len) = (&self.contents[array], self.vectors.len);
        let lane = |lane: usize| {
            if lane < len { contents[(place + lane) % contents.len()] } else { S::GARBAGE[0] }
        };
        *self
            .given
            .entry((array, place))
            .or_insert_with(|| self.vectors.hold(std::array::from_fn(lane)))
    }

    fn check(
        &mut self,
        call: &Call,
        run: impl FnOnce(&mut Core<S>, &[u32]) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let ((memory, planes), arrays) = (self.call(call, run)?, self.subject.arrays);
        for (number, plane) in
            planes.iter().enumerate().filter(|(number, _)| !arrays.all[*number].is_input)
        {
            for piece in plane.pieces(self.vectors.len) {
                let (place, held, wanted) =
                    (self.place(number, &piece, call), memory.held(&piece), &self.contents[number]);
                let lanes = self.vectors.lanes(held);
                let is_right =
                    |lane: usize| lanes[lane].satisfies(wanted[(place + lane) % wanted.len()]);
                if self.right.insert((number, place, piece.lanes.clone(), held))
                    && !piece.lanes.clone().all(is_right)
                {
                    return Err("an output has a wrong byte".into());
                }
            }
        }
        let Some((log, prefetch)) = memory.log.zip(self.subject.prefetch) else { return Ok(()) };
        // A step has more than half of its records, and a pass starts with fetches for its first.
        let inputs = arrays.all.iter().filter(|array| array.is_input).count();
        let least_lead = (inputs * prefetch.step_records / arrays.block_records / 4).max(1);
        let passes = if call.height == 1 || call.strides == Strides::Packed {
            2
        } else {
            call.width.div_ceil(prefetch.strip_records)
        };
        log.judge(least_lead, inputs.min(Prefetch::MOST_PENDING) * passes)
    }
}
