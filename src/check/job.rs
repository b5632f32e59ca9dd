//! Calls the function of a job, in both its forms, and holds it to the rules of coverage.

use itertools::Itertools;
use typed_index_collections::{TiVec, ti_vec};

use super::call::Call;
use super::core::Core;
use super::interpreter::{Interpreter, Seen};
use super::prefetches::Log;
use super::processor::{self, Outcomes, Processor};
use super::reference::{Records, Reference};
use super::steering::Steering;
use super::symbolic::{Arrays, Symbolic};
use super::vectors::Vectors;
use super::{Fault, claims};
use crate::codegen::Code;
use crate::codegen::func::{Func, Node, Shortcut};
use crate::machine::{Machine, Site, Symbol, Terms};
use crate::shuffle::bits::Octet;
use crate::shuffle::bytes::Byte;
use crate::shuffle::job::Job;

/// Beyond this, the vectors of earlier calls are forgotten.
const MOST_BYTES_HELD: usize = 64 << 20;

/// What the calls have reached of a [`Func`].
pub struct Coverage {
    /// For each site: what has been seen of it, and the arguments of the first call to enter it.
    sites: TiVec<Site, Option<(Seen, Vec<u32>)>>,
}

impl Coverage {
    fn seen(&self, node: &Node) -> Seen {
        node.site().and_then(|site| self.sites[site].as_ref()).map_or(Seen::default(), |own| own.0)
    }

    /// The nearest shortcut round each statement that has not run. It is a fault if there is none.
    pub fn unreached(&self, func: &Func) -> Result<Vec<Shortcut>, Fault> {
        let mut all = Vec::new();
        func.body.each_site(&mut Vec::new(), &mut |node, around| {
            let is_reached = node.site().is_some_and(|site| self.sites[site].is_some());
            let mut regions = node.regions().into_iter().zip(self.seen(node));
            if is_reached && regions.any(|(region, has_run)| !has_run && !region.nodes.is_empty()) {
                let mut outwards =
                    [node].into_iter().chain(around.iter().rev().map(|within| within.node));
                let shortcut = outwards
                    .find_map(|node| if let Node::If(one) = node { one.shortcut } else { None });
                all.push(
                    shortcut.ok_or_else(|| format!("no call reaches all of {:?}", node.site())),
                );
            }
        });
        all.into_iter().collect()
    }
}

/// Runs a function, on whichever symbols.
type Run<'r> = &'r mut dyn FnMut(&mut Core, &[u32]) -> Result<(), Fault>;

trait Caller {
    fn check(&mut self, call: &Call, tables: &[Vec<u8>], run: Run) -> Result<(), Fault>;
}

pub struct JobChecker<'a> {
    machine: &'a Machine,
    caller: Box<dyn Caller + 'a>,
}

impl<'a> JobChecker<'a> {
    pub fn new(job: &'a Job, machine: &'a Machine, prefetches: bool) -> JobChecker<'a> {
        let caller: Box<dyn Caller> = match job.conversion.block() {
            Some(_) => Box::new(SymbolicCaller::<Byte>::new(job, machine, prefetches)),
            None => Box::new(SymbolicCaller::<Octet>::new(job, machine, prefetches)),
        };
        JobChecker { machine, caller }
    }

    pub fn check_func(&mut self, func: &Func, calls: &[Call]) -> Result<Coverage, Fault> {
        func.verify()?;
        let mut sites: TiVec<Site, Option<(Seen, Vec<u32>)>> = ti_vec![None; func.sites];
        for call in calls {
            let run = &mut |core: &mut Core, arguments: &[u32]| {
                let mut interpreter = Interpreter::new(func, core, arguments);
                interpreter.leaps = call.leaps;
                for (known, new) in sites.iter_mut().zip(interpreter.run()?) {
                    let Some(new) = new else { continue };
                    let (seen, first) = known.get_or_insert_with(|| (new, arguments.into()));
                    if new[0] && !seen[0] {
                        *first = arguments.into();
                    }
                    *seen = [0, 1].map(|region| seen[region] | new[region]);
                }
                Ok(())
            };
            self.caller
                .check(call, &func.tables, run)
                .map_err(|fault| format!("{fault}, before registers, in {call:?}"))?;
        }
        Ok(Coverage { sites })
    }

    /// `func` has passed, with this `coverage`.
    pub fn check_code(
        &mut self,
        func: &Func,
        code: &Code,
        calls: &[Call],
        coverage: &Coverage,
    ) -> Result<(), Fault> {
        processor::check_rules(code, self.machine)?;
        let mut outcomes = Outcomes::default();
        for call in calls.iter().filter(|call| !call.leaps) {
            let run = &mut |core: &mut Core, arguments: &[u32]| {
                Processor::new(core, arguments).call(code, &mut outcomes, |_| ())
            };
            self.caller
                .check(call, &func.tables, run)
                .map_err(|fault| format!("{fault}, in {call:?}"))?;
        }
        let steering = Steering::new(func, code, self.machine);
        // Those calls have not run all of a loop's packets.
        let is_thorough = calls.iter().all(|call| !call.leaps && call.refused.is_empty());
        let mut verdicts = Vec::new();
        func.body.each_site(&mut Vec::new(), &mut |node, around| {
            let needs_steering = !is_thorough || coverage.seen(node) != [true; 2];
            if let Some((_, arguments)) = node
                .site()
                .and_then(|site| coverage.sites[site].as_ref())
                .filter(|_| needs_steering)
            {
                verdicts.push(steering.explore(node, around, arguments, &mut outcomes));
            }
        });
        verdicts.into_iter().try_collect::<_, (), _>()?;
        match processor::one_sided(code, &outcomes) {
            Some(section) => Err(format!("section {section} never goes both ways")),
            None => Ok(()),
        }
    }
}

struct SymbolicCaller<'a, S> {
    job: &'a Job,
    machine: &'a Machine,
    prefetches: bool,
    vectors: Vectors<S>,
    records: Records<S>,
}

impl<'a, S: Symbol> SymbolicCaller<'a, S> {
    fn new(job: &'a Job, machine: &'a Machine, prefetches: bool) -> Self {
        let mut vectors = Vectors::shared(machine.len);
        vectors.terms = Terms::of(&job.conversion);
        let records = Records::new(job, &mut vectors.terms);
        SymbolicCaller { job, machine, prefetches, vectors, records }
    }
}

impl<S: Symbol> Caller for SymbolicCaller<'_, S> {
    fn check(&mut self, call: &Call, tables: &[Vec<u8>], run: Run) -> Result<(), Fault> {
        let Some(arguments) = call.arguments(self.job) else { return Ok(()) };
        if self.vectors.bytes_held() > MOST_BYTES_HELD {
            self.vectors.clear();
            self.records.forget_vectors();
        }
        let tables = tables.iter().map(|table| self.vectors.hold_table(table)).collect();
        let mut reference = Reference::new(self.job, &mut self.records, &arguments);
        let mut world = Symbolic::new(&mut self.vectors, &mut reference, tables);
        world.refused = &call.refused;
        world.log = self.prefetches.then(Log::default);
        let arguments = arguments.iter().map(|&argument| argument as u32).collect_vec();
        run(&mut Core::new(self.machine, &mut world, &arguments), &arguments)?;

        let Symbolic { written, log, .. } = world;
        if !written.iter().all(|(&address, cell)| {
            reference.is_right(address, cell.lanes, cell.held, &mut self.vectors)
        }) {
            return Err("an output has a wrong byte".into());
        }
        claims::settle(&mut self.vectors.terms)?;
        let len = self.machine.len as u32;
        let corners = reference.corners().collect_vec();
        let is_missing = |byte: u32| {
            let (address, lane) = (byte / len * len, byte % len);
            (reference.writable(address).unwrap_or(0)
                & !written.get(&address).map_or(0, |cell| cell.lanes))
                >> lane
                & 1
                == 1
        };
        let is_whole = match call.leaps {
            true => !corners.into_iter().any(is_missing),
            false => {
                written.values().map(|cell| u64::from(cell.lanes.count_ones())).sum::<u64>()
                    == reference.output_bytes()
            }
        };
        if !is_whole {
            return Err("some of an output is not written".into());
        }
        match log.filter(|_| !call.leaps) {
            Some(log) if call.fetches_most && !log.has_asked_for_most() => {
                Err("most of the input is not prefetched".into())
            }
            log => log.map_or(Ok(()), |log| log.judge(call.least_lead)),
        }
    }
}
