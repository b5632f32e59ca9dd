//! A function for whole tensors, planned and checked.

use itertools::{Itertools, izip};

use crate::backend::check::{Fault, TensorChecker};
use crate::backend::codegen::{self, Code, Tuning};
use crate::backend::emit;
use crate::backend::func::Func;
use crate::backend::nest::tensor::{MOST_VECTORS, Plan};
use crate::error::{Error, Result, invalid};
use crate::machine::{Arch, Machine, Op};
use crate::selector::search::{Contender, Options, TilePlanner};
use crate::shuffle::pattern::{INPUT, OUTPUT, Pattern};

/// A worker thread has 16 KB.
const MOST_STACK_BYTES: u32 = 13 * 1024;

/// What the ends of rows may need.
const NEEDED: [Op; 9] = [
    Op::Align,
    Op::LeftAlign,
    Op::Prefix,
    Op::ToPredicate,
    Op::SplatW,
    Op::Zero,
    Op::And,
    Op::Delta,
    Op::ReverseDelta,
];

/// A function that rearranges a whole tensor: `void f(const void *in, void *out, size_t ...)`, with
/// the pattern's [arguments](Pattern::arguments). If it is [strided](Options::strided), each pointer
/// is followed by a `ptrdiff_t` stride in bytes for each of its dimensions but the last.
///
/// It is right for any sizes and any alignment to the element, and writes exactly the bytes of its
/// output. Its cycles are those of the assembly, in a model of the pipeline without caches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rearrangement {
    pub(crate) pattern: Pattern,
    pub(crate) arch: Arch,
    pub(crate) plan: Plan,
    /// For the general tile, with the winner first.
    pub(crate) contenders: Vec<Contender>,
    pub(crate) func: Func,
    pub(crate) code: Code,
}

/// The quickest function found for `pattern`, checked against it.
///
/// Of the options, the objective and the convention do not apply.
///
/// ```
/// use hvx_shuffle::{Layout, Options, Pattern, rearrange};
///
/// let to_planes = rearrange(&Pattern::parse("n p c -> n c p, c=3", Layout::new())?, &Options::new())?;
/// assert_eq!(to_planes.cycles(), to_planes.floor());
/// println!("{}", to_planes.assembly("to_nchw")?);
/// # Ok::<(), hvx_shuffle::Error>(())
/// ```
///
/// # Errors
/// If an option is not allowed, or the caller's restrictions leave no function.
pub fn rearrange(pattern: &Pattern, options: &Options) -> Result<Rearrangement> {
    // Each row of a tile has an address, so more scalars are worth saving.
    let machine = &options.machine(pattern.vector_bytes)?.with_saved_scalars();
    let prefetch = options.prefetch_distance()?;
    if let Some(op) = NEEDED.into_iter().find(|&op| !machine.has(op)) {
        invalid!("a tensor needs the instruction `{}`, for its edges", op.spec().name);
    }
    if machine.predicate_registers == 0 {
        invalid!("a tensor needs a predicate register, for its edges");
    }
    // A smaller tile needs less stack, and fewer registers.
    let mut most_vectors = MOST_VECTORS[0];
    while most_vectors > 0 {
        let Some((plan, contenders)) =
            TilePlanner { pattern, options, machine, prefetch, most_vectors }.plan()
        else {
            most_vectors /= 2;
            continue;
        };
        most_vectors = plan.variants().map(|one| one.tile.most_vectors()).fold(0, usize::max) / 2;
        let built = build(pattern, plan, machine, options)
            .map_err(|fault| Error::Internal(format!("the function for `{pattern}`: {fault}")))?;
        if let Some((plan, func, code)) = built {
            return Ok(Rearrangement {
                pattern: pattern.clone(),
                arch: machine.arch,
                plan,
                contenders,
                func,
                code,
            });
        }
    }
    Err(Error::NoSequence)
}

/// `None` if it does not fit. A version that no check reaches is left out, and a later one takes its calls.
fn build(
    pattern: &Pattern,
    mut plan: Plan,
    machine: &Machine,
    options: &Options,
) -> Result<Option<(Plan, Func, Code)>, Fault> {
    let names = emit::parameter_names(pattern.arguments());
    loop {
        let (func, stores) = plan.func(pattern, &names);
        let checker = TensorChecker::new(pattern, &plan, machine, &func);
        let reached = checker.check_func()?;
        // A version without a store has been found to suit no call.
        let has_run = |store: &Option<_>| store.is_none_or(|store| reached.contains(&store));
        if stores.iter().flatten().all(has_run) {
            let code =
                codegen::compile(&func, machine, Tuning { effort: options.effort, hints: &[] });
            let Some(code) = code.filter(|code| code.stack_bytes <= MOST_STACK_BYTES) else {
                return Ok(None);
            };
            checker.check_code(&code)?;
            return Ok(Some((plan, func, code)));
        }
        let mut has_run = stores.iter().map(|stores| stores.iter().map(has_run).collect_vec());
        plan.keep_only(&mut has_run).ok_or("some code is never reached")?;
    }
}

impl Rearrangement {
    /// The pattern that it performs.
    pub fn pattern(&self) -> &Pattern {
        &self.pattern
    }

    /// The tile, for sizes that are neither likely nor short: how many indices it has of each axis.
    /// Axes that stay neighbours are one, as in `(h w)`, which may count the bytes of an `element` too.
    pub fn tile(&self) -> impl Iterator<Item = (String, usize)> {
        let general = self.plan.general();
        izip!(&general.space.axes, &general.tile.extents)
            .map(|(axis, &extent)| (axis.name(), extent))
    }

    /// The cycles that one more such tile adds, at the best alignment.
    pub fn cycles(&self) -> u32 {
        let pace = self.code.pace(self.plan.general().versions[0].name());
        pace.map_or(self.contenders[0].cycles, |pace| pace.cycles)
    }

    /// The cycles that its loads or its stores take, whichever are more.
    pub fn floor(&self) -> u32 {
        let tile = &self.plan.general().tile;
        tile.vectors(INPUT).max(tile.vectors(OUTPUT)) as u32
    }

    /// The bytes of stack that the assembly takes.
    pub fn stack_bytes(&self) -> u32 {
        self.code.stack_bytes
    }
}
