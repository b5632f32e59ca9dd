//! Calls a function that rearranges a tensor.
//!
//! Each input byte is named by its address, modulo a prime. Each output byte is compared with what
//! the pattern's reference says of its address.
//!
//! Fixed sizes may be too large to run. Then the long loops are cut short, a dry run finds the
//! vectors that are touched, and every byte that is written must be right.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Fault;
use super::core::Core;
use super::form::{self, Outcomes};
use super::memory::{Memory, TABLES};
use super::prefetches::Log;
use super::processor::{self, Processor};
use super::tensor_calls::{self, Call};
use super::vectors::{Held, LaneBits, Vectors};
use crate::backend::codegen::Code;
use crate::backend::func::{Func, StatementId};
use crate::backend::nest::tensor::{Plan, Variant};
use crate::machine::{Machine, Symbol};
use crate::shuffle::bytes::{self, Byte, MAX_LANES, Vector};
use crate::shuffle::pattern::{INPUT, OUTPUT, Pattern, Shape, Tensor};

/// The greatest prime that is below the number of names.
const NAMES: u32 = 32749;
const UNWRITTEN: Byte = Byte::known(0x55);
/// Where the room of each side starts.
const HOMES: [u32; 2] = [1 << 20, TABLES / 2];
/// A call of so many vectors is run in full, though its loops could be cut short; if it is the first,
/// of so many.
const MOST_VECTORS: [usize; 2] = [1 << 10, 1 << 13];
/// What long loops are cut short to: if there are several, and if there are one or two.
const SHORT_TRIPS: [u32; 2] = [2, 7];

pub struct TensorChecker<'a> {
    pattern: &'a Pattern,
    plan: &'a Plan,
    machine: &'a Machine,
    func: &'a Func,
    trials: Vec<Trial<'a>>,
}

/// A call, laid out in memory.
struct Trial<'a> {
    call: Call,
    shape: Shape<'a>,
    tensors: [Tensor; 2],
    pointers: [u32; 2],
    most_trips: Option<u32>,
    /// Unless its loops are cut short: all its vectors.
    cells: Vec<Cell>,
}

/// An aligned vector that holds some of a tensor.
enum Cell {
    Input { address: u32 },
    Output { address: u32, lanes: LaneBits, wanted: Box<Vector> },
}

type Run<'r> = &'r mut dyn FnMut(&mut Core<Byte>, &[u32]) -> Result<(), Fault>;

fn name(address: u32) -> Byte {
    let name = (address % NAMES) as usize;
    Byte::of(name / MAX_LANES, name % MAX_LANES)
}

impl<'a> TensorChecker<'a> {
    pub fn new(pattern: &'a Pattern, plan: &'a Plan, machine: &'a Machine, func: &'a Func) -> Self {
        let trials =
            tensor_calls::all(plan).into_iter().filter_map(|call| Trial::new(pattern, plan, call));
        TensorChecker { pattern, plan, machine, func, trials: trials.collect() }
    }

    /// It returns the statements that have run.
    pub fn check_func(&self) -> Result<FxHashSet<StatementId>, Fault> {
        let (mut outcomes, mut reached) = (Outcomes::default(), FxHashSet::default());
        self.check_all(&mut |core, arguments| form::run(self.func, core, arguments, &mut outcomes))
            .map_err(|fault| format!("{fault}, before registers"))?;
        form::each_reached(&self.func.body, &outcomes, &mut |statement| {
            _ = reached.insert(statement)
        });
        Ok(reached)
    }

    pub fn check_code(&self, code: &Code) -> Result<(), Fault> {
        processor::check_rules(code, self.machine)?;
        self.check_all(&mut |core, arguments| {
            Processor::new(core, arguments).call(code, &mut Outcomes::default(), |_| ())
        })
    }

    fn check_all(&self, run: Run) -> Result<(), Fault> {
        self.trials.iter().try_for_each(|trial| {
            self.check(trial, run).map_err(|fault| format!("{fault}, in {:?}", trial.call))
        })
    }

    fn check(&self, trial: &Trial, run: Run) -> Result<(), Fault> {
        let len = self.pattern.vector_bytes;
        let touched = match trial.most_trips {
            None => Vec::new(),
            Some(_) => {
                let (memory, _) = self.call(trial, None, run)?;
                let touched = memory.touched.into_iter().flatten().unique();
                touched.filter_map(|address| trial.cell(address, len)).collect()
            }
        };
        let cells = if trial.most_trips.is_some() { &touched } else { &trial.cells };
        let (memory, vectors) = self.call(trial, Some(cells), run)?;
        for cell in cells {
            let Cell::Output { address, wanted, .. } = cell else { continue };
            let have = vectors.lanes(memory.held_at(*address, len));
            let is_right = |(&have, &want): (&Byte, &Byte)| {
                have.satisfies(want) || have == UNWRITTEN && trial.most_trips.is_some()
            };
            if !have.iter().zip(wanted.iter()).all(is_right) {
                return Err("an output has a wrong byte".into());
            }
        }
        // Each patch starts with a fetch for its first panel.
        let patches = |one: &Variant| {
            1 << one.loops().into_iter().filter(|&axis| one.has_an_edge(axis)).count()
        };
        let patches = self.plan.variants().map(patches).fold(1, usize::max);
        memory.log.map_or(Ok(()), |log| log.judge(1, patches))
    }

    /// Without `cells` it is a dry run.
    fn call(
        &self,
        trial: &Trial,
        cells: Option<&[Cell]>,
        run: Run,
    ) -> Result<(Memory, Vectors<Byte>), Fault> {
        let (len, count) = (self.pattern.vector_bytes, cells.map_or(0, <[Cell]>::len));
        let mut vectors = Vectors::once(len, 8 * count);
        let tables: Vec<Held> =
            self.func.tables.iter().map(|table| vectors.hold(Byte::known_vector(table))).collect();
        let mut memory = Memory::new(&tables, len, count);
        (memory.most_trips, memory.touched) = (trial.most_trips, cells.is_none().then(Vec::new));
        memory.log = self.plan.prefetch.map(|_| Log::default());
        let unwritten = vectors.hold([UNWRITTEN; MAX_LANES]);
        for cell in cells.into_iter().flatten() {
            match *cell {
                Cell::Input { address } => {
                    let names = bytes::vector(len, |lane| name(address + lane as u32));
                    memory.add(address, len, vectors.hold(names), 0);
                }
                Cell::Output { address, lanes, .. } => memory.add(address, len, unwritten, lanes),
            }
        }
        let side = |side: usize| {
            let strides = &trial.tensors[side].strides[..self.plan.signature.strides[side]];
            [trial.pointers[side]].into_iter().chain(strides.iter().map(|&stride| stride as u32))
        };
        let sizes = trial.call.arguments.iter().map(|&size| size as u32);
        let mut core = Core { machine: self.machine, vectors: &mut vectors, memory };
        run(&mut core, &side(INPUT).chain(side(OUTPUT)).chain(sizes).collect_vec())?;
        Ok((core.memory, vectors))
    }
}

impl<'a> Trial<'a> {
    /// `None` if no memory could hold it.
    fn new(pattern: &'a Pattern, plan: &Plan, call: Call) -> Option<Trial<'a>> {
        let (shape, len, element) =
            (Shape::new(pattern, &call.arguments), pattern.vector_bytes, pattern.element_bytes);
        let room = (HOMES[OUTPUT] - 2 * HOMES[INPUT]) as usize;
        if [INPUT, OUTPUT].iter().any(|&side| shape.bytes(side) > room) {
            return None;
        }
        let tensors = [INPUT, OUTPUT].map(|side| {
            shape.tensor(side, |dimension, least| {
                let turn = call.seed + dimension + side;
                let stride = match call.aligned.on(side) {
                    _ if dimension >= plan.signature.strides[side] => return least as isize,
                    true => least.next_multiple_of(len) + turn % 2 * len,
                    false => least + [0, element, len + 3 * element][turn % 3],
                };
                if turn % 4 == 1 { -(stride as isize) } else { stride as isize }
            })
        });
        if tensors.iter().any(|tensor| tensor.span.len() > room) {
            return None;
        }
        let pointers = [INPUT, OUTPUT].map(|side| {
            let offset = element * (1 + 29 * (call.seed + side) % (len / element - 1));
            let below = tensors[side].span.start.unsigned_abs().next_multiple_of(len);
            HOMES[side] + (below + if call.aligned.on(side) { 0 } else { offset }) as u32
        });

        let is_empty = shape.bytes(OUTPUT) == 0;
        let vectors = tensors.iter().map(|tensor| tensor.span.len() / len).fold(0, usize::max);
        let most = MOST_VECTORS[usize::from(call.seed == 0)];
        let longest = plan
            .variants()
            .filter(|one| one.is_too_long_to_check())
            .max_by_key(|one| one.fixed_vectors());
        let longest = longest.filter(|one| !is_empty && vectors.max(one.fixed_vectors()) > most);
        let most_trips = longest.map(|one| SHORT_TRIPS[usize::from(one.loops().len() <= 2)]);
        let mut trial = Trial { call, shape, tensors, pointers, most_trips, cells: Vec::new() };
        if most_trips.is_none() && !is_empty {
            let addresses = [INPUT, OUTPUT].into_iter().flat_map(|side| {
                let span = &trial.tensors[side].span;
                let [start, end] =
                    [span.start, span.end].map(|at| pointers[side].wrapping_add(at as u32));
                (start / len as u32 * len as u32..end).step_by(len)
            });
            trial.cells = addresses.filter_map(|address| trial.cell(address, len)).collect();
        }
        Some(trial)
    }

    /// The aligned vector at `address`, if it holds some of a tensor.
    fn cell(&self, address: u32, len: usize) -> Option<Cell> {
        let side = usize::from(address >= HOMES[OUTPUT]);
        let offset = |lane: usize| address as isize - self.pointers[side] as isize + lane as isize;
        if side == INPUT {
            let is_there =
                |lane| self.shape.locate((INPUT, &self.tensors[INPUT]), offset(lane), |_, _| ());
            return (0..len).find_map(is_there).map(|_| Cell::Input { address });
        }
        let (mut lanes, mut wanted) = (0, Box::new(bytes::ANY_VECTOR));
        for (lane, wanted) in wanted[..len].iter_mut().enumerate() {
            if let Some(source) = self.shape.source(&self.tensors, offset(lane)) {
                lanes |= 1 << lane;
                *wanted = source
                    .map_or(Byte::ZERO, |at| name(self.pointers[INPUT].wrapping_add(at as u32)));
            }
        }
        (lanes != 0).then_some(Cell::Output { address, lanes, wanted })
    }
}
