//! Lifts the nests of loops that are jobs: each gets a function to call.
//!
//! ```text
//! loops ─ trace ─▶ values ─ record ─▶ a conversion ─┬─ job ─▶ Job ─ planner ─▶ a function ─ worth ─▶ call
//!                         └─ space ─▶ arrays, axes ─┴─ guard ─▶ tests ─ trial
//! ```
//!
//! An outer loop is tried first; if it stays, those within it have their turns.

mod body;
mod call;
mod convention;
mod functions;
mod guard;
mod job;
mod nest;
mod obstacle;
mod record;
mod space;
pub(super) mod trace;
mod trial;
mod worth;
mod writer;

use rustc_hash::{FxHashMap, FxHashSet};

use super::edits::{self, Edit, first_free_number};
use super::report::{FunctionReport, LeftLoop, Rewritten};
use super::target;
use crate::error::{Error, Result};
use crate::options::Options;
use crate::readers::ir::{Function, Loop, Module, Types};
use body::Body;
use call::{Editor, Lift};
use functions::{Functions, Target};
use nest::Nest;
use obstacle::{Attempt, Obstacle};
use worth::{Vectors, Worth};

/// The first half of [`rewrite`](super::rewrite). If LLVM is yet to vectorise the module, `preview` is
/// what it would make of it; otherwise it is empty.
pub fn lift(
    module: &Module,
    preview: &Module,
    vector_bytes: Option<usize>,
    options: &Options,
) -> Result<Rewritten> {
    let mut lifter = Lifter {
        module,
        types: &Types::new(module.text, &module.definitions),
        previews: preview.functions.iter().map(|one| (one.name, one)).collect(),
        preview: preview.text,
        is_hopeless: !preview.text.is_empty() && !is_hopeful(preview, options),
        functions: Functions::new(module, options),
        next_node: module.first_free_node(),
    };
    // A function's turn comes again once all that it has asked for is made.
    let mut outcomes: Vec<Option<Outcome>> = module.functions.iter().map(|_| None).collect();
    while outcomes.iter().any(Option::is_none) {
        lifter.functions.make()?;
        for (function, outcome) in
            module.functions.iter().zip(&mut outcomes).filter(|own| own.1.is_none())
        {
            *outcome =
                lifter.function(function, target_of(function, module, vector_bytes, options))?;
        }
    }
    let (mut edits, mut reports, mut left_loops) = (Vec::new(), Vec::new(), Vec::new());
    for outcome in outcomes.into_iter().flatten() {
        edits.extend(outcome.edits);
        reports.extend(outcome.report.filter(|own| !own.lifted.is_empty()));
        left_loops.extend(outcome.left_loops);
    }
    edits.extend(
        lifter.functions.definitions().map(|text| (module.text.len()..module.text.len(), text)),
    );
    Ok(Rewritten { module: edits::applied(module, edits), reports, left_loops })
}

/// Whether a loop could perhaps have been lifted, before LLVM vectorised and unrolled the module.
pub fn is_hopeful(module: &Module, options: &Options) -> bool {
    let (types, is_vectorised) = (
        Types::new(module.text, &module.definitions),
        module.text.contains("llvm.loop.isvectorized"),
    );
    let has_a_plain_loop = |function: &Function| {
        let tokens = function.tokens(module.text).unwrap_or_default();
        Body::of(module, &types, &tokens).is_some_and(|body| body.has_a_plain_loop())
    };
    let mut open = module
        .functions
        .iter()
        .filter(|own| own.has_stores && target_of(own, module, None, options).is_ok());
    open.any(|function| is_vectorised || has_a_plain_loop(function))
}

fn target_of<'a>(
    function: &Function<'a>,
    module: &Module,
    vector_bytes: Option<usize>,
    options: &Options,
) -> Attempt<Target<'a>> {
    let (arch, len) = target::of(function, module, vector_bytes, options)
        .map_err(|own| Obstacle::Function(own.words()))?;
    Err(Obstacle::Function(match function.attributes {
        _ if !options.lifts_loops => "loops are not to be lifted",
        own if own.shuns_speed => "the function is optimised for size, or not at all",
        own if own.features.is_some_and(|list| list.contains("+reserved-r")) => {
            "a register is reserved, and a call may use any"
        }
        own => return Ok(Target { arch, len, section: own.section }),
    }))
}

#[derive(Default)]
struct Outcome {
    edits: Vec<Edit>,
    report: Option<FunctionReport>,
    left_loops: Vec<LeftLoop>,
}

enum Verdict<'a, 'b> {
    Lifted(Box<Nest<'a, 'b>>, Worth, usize),
    Left(Obstacle),
    /// For its function.
    Waits,
}

struct Lifter<'a, 'b> {
    module: &'b Module<'a>,
    types: &'b Types<'a, 'b>,
    preview: &'b str,
    previews: FxHashMap<&'b str, &'b Function<'b>>,
    /// Whether the preview has no loop left that could be lifted.
    is_hopeless: bool,
    functions: Functions<'a>,
    /// A number for metadata.
    next_node: u64,
}

impl<'a> Lifter<'a, '_> {
    /// `None` if it must wait.
    fn function(
        &mut self,
        function: &Function<'a>,
        target: Attempt<Target<'a>>,
    ) -> Result<Option<Outcome>> {
        let tokens = function.tokens(self.module.text).unwrap_or_default();
        let Some(body) = Body::of(self.module, self.types, &tokens) else {
            return Ok(Some(Outcome::default()));
        };
        let preview = self.previews.get(function.name).zip(target.ok());
        let vectors = preview
            .map_or(Vectors::None, |(later, target)| Vectors::of(later, self.preview, target.len));
        let (mut lifts, mut left_loops, mut is_waiting) = (Vec::new(), Vec::new(), false);
        let (mut taken, first_number) =
            (FxHashSet::<usize>::default(), first_free_number(&function.parameters, &tokens));
        for root in &body.loops.all {
            if taken.contains(&root.header) || body.is_lifted(root) {
                taken.extend(&root.blocks);
                continue;
            }
            match target.map_or_else(
                |own| Ok(Verdict::Left(own)),
                |target| self.verdict(root, &body, target, vectors),
            )? {
                Verdict::Left(obstacle) => {
                    left_loops.push(LeftLoop::new(function, body.place(root), obstacle.words()));
                    continue;
                }
                Verdict::Lifted(nest, worth, function) => lifts.push(Lift {
                    nest: *nest,
                    worth,
                    function,
                    prefix: format!("hvx{}", first_number + lifts.len() as u64),
                }),
                Verdict::Waits => is_waiting = true,
            }
            taken.extend(&root.blocks);
        }
        Ok((!is_waiting).then(|| {
            let mut report = FunctionReport::of(function);
            for Lift { nest, .. } in &lifts {
                report.lifted.push((*nest.job.conversion).clone());
                report.depths.push(nest.trace.findings.levels.len());
            }
            Outcome { edits: self.edits(&body, &lifts), report: Some(report), left_loops }
        }))
    }

    fn verdict<'c>(
        &mut self,
        root: &'c Loop,
        body: &Body<'a, '_>,
        target: Target<'a>,
        vectors: Vectors,
    ) -> Result<Verdict<'a, 'c>> {
        let nest = body.check_hints(root).and_then(|()| Nest::of(root, body, target.len));
        let nest = match nest.and_then(|nest| worth::at_a_glance(&nest, vectors).map(|()| nest)) {
            Ok(_) if self.is_hopeless => return Ok(Verdict::Left(Obstacle::Unrolled)),
            Ok(nest) => nest,
            Err(obstacle) => return Ok(Verdict::Left(obstacle)),
        };
        let mismatch = |how| {
            Error::Internal(format!("a loop is not its job: {how}")).about(&*nest.job.conversion)
        };
        if !trial::run(&nest, &body.scalars).map_err(mismatch)? {
            return Ok(Verdict::Left(nest.why_no_call_passes()));
        }
        let number = self.functions.want(&nest.job, target);
        Ok(match self.functions.get(number) {
            None => Verdict::Waits,
            Some(None) => Verdict::Left(Obstacle::NoFunction),
            Some(Some(function)) => worth::of(&nest, function, vectors)
                .map_or_else(Verdict::Left, |worth| Verdict::Lifted(Box::new(nest), worth, number)),
        })
    }

    fn edits<'c>(&mut self, body: &'c Body<'a, '_>, lifts: &'c [Lift<'a, 'c>]) -> Vec<Edit> {
        let mut editor = Editor::new(body, lifts);
        for lift in lifts {
            editor.add(lift, &self.functions.call(lift.function, call::pointer_type(body)));
            // Its vector loop would only be more code, and take long to compile.
            let is_kept_scalar = !lift.worth.has_a_rival && !self.preview.is_empty();
            for &latch in lift.nest.innermost_latches().iter().filter(|_| is_kept_scalar) {
                editor.keep_scalar(body.branch(latch), self.next_node);
                self.next_node += 1;
            }
        }
        editor.finish().collect()
    }
}
