//! Finds, merges and replaces the shuffles of a textual LLVM module. Everything else is copied
//! byte for byte.

mod body;
mod chains;
mod choose;
mod estimate;
mod instruction;
mod lift;
mod poison;
mod replace;
mod report;
mod scan;
mod target;

use std::ops::Range;

use itertools::Itertools;

use crate::backend::emit::llvm::{Declarations, UNDEFINED};
use crate::error::Result;
use crate::machine::{Arch, Convention};
use crate::readers::ir::{self, Name};
use crate::selector::search::Options;
use crate::shuffle::mask::Layout;
use chains::Fate;
use report::Reason;
pub use report::{FunctionReport, Rewritten};
use scan::{Attributes, Function};

/// Bytes of the module, and the text that takes their place.
type Edit = (Range<usize>, String);

/// Replaces the shuffles of `module` with sequences of HVX intrinsics, where that promises a gain.
///
/// A shuffle is any chain of instructions that only moves bytes. Those of the same sources in one
/// block are solved together. Each function's target comes from its attributes or Halide's module
/// flags, unless `vector_bytes` or [`Options::arch`] says otherwise.
///
/// ```
/// use hvx_shuffle::{Options, rewrite};
///
/// let module = r#"
/// define <32 x float> @broadcast(<32 x float> %a) "target-features"="+hvxv66,+hvx-length128b" {
///   %r = shufflevector <32 x float> %a, <32 x float> poison, <32 x i32> splat (i32 7)
///   ret <32 x float> %r
/// }"#;
/// let rewritten = rewrite(module, None, &Options::new())?;
/// assert_eq!((rewritten.replaced(), rewritten.left()), (1, 0));
/// assert!(!rewritten.module().contains("shufflevector"));
/// # Ok::<(), hvx_shuffle::Error>(())
/// ```
///
/// # Errors
/// If the text is not a whole module, an option is not allowed, or a selection fails.
pub fn rewrite(module: &str, vector_bytes: Option<usize>, options: &Options) -> Result<Rewritten> {
    let len = vector_bytes.unwrap_or(128);
    Layout::new().vector_bytes(len).validate()?;
    options.machine(len)?;
    let outline = scan::outline(module)?;
    let mut rewriter = Rewriter { module, edits: Vec::new(), declarations: Declarations::new() };
    let mut reports = Vec::new();
    for function in outline.functions.iter().filter(|function| function.has_vectors) {
        let own = Attributes { cpu: function.cpu, features: function.features };
        let stated = if own.features.is_some() {
            own
        } else {
            Attributes { cpu: own.cpu.or(outline.flags.cpu), ..outline.flags }
        };
        let name = &function.name[1..];
        let outcome = match target::of(stated, options.arch, vector_bytes) {
            _ if outline.is_for_another_target => Err(Reason::AnotherTarget),
            _ if options.skips(name.trim_matches('"')) => Err(Reason::Skipped),
            None => Err(Reason::NoHvx),
            Some((arch, len)) => {
                let report = rewriter.function(
                    function,
                    len,
                    &options.clone().arch(arch).convention(Convention::Kernel),
                )?;
                // The intrinsics compile only for HVX, so a function that named no target is given one.
                let is_known = options.arch.is_some() || stated.features.is_some();
                if own.features.is_none()
                    && is_known
                    && report.as_ref().is_some_and(|report| report.replaced > 0)
                {
                    rewriter.name_target(function, arch, len, stated.features);
                }
                report.ok_or(Reason::TooLarge)
            }
        };
        let untouched = |reason| FunctionReport {
            name: name.into(),
            replaced: 0,
            ops: 0,
            left: vec![reason; function.shuffles],
        };
        reports.extend(
            Some(outcome.unwrap_or_else(untouched))
                .filter(|report| report.replaced + report.left.len() > 0),
        );
    }
    if !rewriter.edits.is_empty() {
        let orders = outline.use_list_orders.into_iter();
        rewriter.edits.extend(orders.map(|order| (whole_line(module, order), String::new())));
    }
    Ok(Rewritten { module: rewriter.finish(), reports })
}

struct Rewriter<'a> {
    module: &'a str,
    edits: Vec<Edit>,
    declarations: Declarations,
}

impl Rewriter<'_> {
    /// `None` if the function is past a limit.
    fn function(
        &mut self,
        function: &Function,
        len: usize,
        options: &Options,
    ) -> Result<Option<FunctionReport>> {
        let tokens = ir::tokens(self.module, function.body.start)
            .take_while(|token| token.at < function.body.end);
        let tokens = tokens.take(body::MAX_TOKENS).collect_vec();
        let Some(body) = body::read(self.module, function.parameters.clone(), &tokens) else {
            return Ok(None);
        };
        let found = chains::find(&body, len);
        let mut report = FunctionReport {
            name: function.name[1..].into(),
            replaced: 0,
            ops: 0,
            left: Vec::new(),
        };
        let is_shuffle = |&at: &usize| body.definitions[at].opcode == "shufflevector";
        for at in (0..found.fates.len()).filter(is_shuffle) {
            if let Fate::Kept(reason) = found.fates[at] {
                report.left.push(reason);
            }
        }

        let mut numbers = first_free_number(&body.parameters, &tokens)..;
        for (chain, programs) in found.chains.iter().zip(choose::programs(&body, &found, options)?)
        {
            let shuffles = chain.definitions.iter().copied().filter(is_shuffle).count();
            let Some(programs) = programs else {
                report.left.extend(vec![Reason::NoGain; shuffles]);
                continue;
            };
            report.replaced += shuffles.max(1);
            for ((group, program), number) in chain.groups.iter().zip(programs).zip(&mut numbers) {
                report.ops += program.cost().ops;
                let prefix = format!("%hvx{number}.");
                let has_spacer = choose::needs_a_spacer(&body, &found, chain, &program);
                let texts = replace::replacements(
                    &body,
                    &found.lifting,
                    group,
                    &program,
                    has_spacer,
                    prefix,
                    &mut self.declarations,
                );
                let roots = group
                    .roots
                    .iter()
                    .filter_map(|&root| body.definitions[root].instruction.as_ref());
                self.edits.extend(roots.map(|root| root.span.clone()).zip(texts));
            }
            let absorbed =
                chain.definitions.iter().filter(|&&at| found.fates[at] == Fate::Absorbed);
            absorbed.for_each(|&at| self.remove(&body.definitions[at]));
        }
        Ok(Some(report))
    }

    /// `others` are the features that the module's flags give.
    fn name_target(&mut self, function: &Function, arch: Arch, len: usize, others: Option<&str>) {
        let cpu =
            function.cpu.map_or(format!(" \"target-cpu\"=\"hexagon{arch}\""), |_| String::new());
        let others = others
            .unwrap_or("")
            .split(',')
            .filter(|feature| !feature.is_empty() && !feature.contains("hvx"));
        let (at, others) =
            (function.attributes_at, others.map(|feature| format!(",{feature}")).join(""));
        self.edits.push((
            at..at,
            format!("{cpu} \"target-features\"=\"+hvx{arch},+hvx-length{len}b{others}\""),
        ));
    }

    fn remove(&mut self, definition: &body::Definition) {
        let Some(instruction) = &definition.instruction else { return };
        let span = instruction.span.start..instruction.end;
        self.edits.push(match definition.is_numbered {
            // LLVM 16 and earlier allow no gap among numbered values, so a dead one keeps the number.
            true => (span, format!("{} = bitcast i8 {UNDEFINED} to i8", definition.spelling)),
            false => (whole_line(self.module, span), String::new()),
        });
        self.edits
            .extend(definition.debug_uses.iter().map(|debug| (debug.clone(), UNDEFINED.into())));
    }

    fn finish(mut self) -> String {
        let module = self.module;
        let mut tokens = ir::tokens(module, 0);
        while !self.declarations.is_empty() && tokens.any(|token| token.text == "declare") {
            let name = tokens.find(|token| token.text.starts_with('@'));
            name.and_then(|name| self.declarations.remove(name.text[1..].trim_matches('"')));
        }
        if !self.declarations.is_empty() {
            self.edits.push((
                module.len()..module.len(),
                format!("\n{}\n", self.declarations.values().join("\n")),
            ));
        }
        let line_end = if module.contains("\r\n") { "\r\n" } else { "\n" };
        self.edits.sort_by_key(|(span, _)| span.start);
        let (mut text, mut copied) = (String::with_capacity(module.len()), 0);
        for (span, replacement) in self.edits {
            // Only text that is not valid IR can make two edits overlap.
            text += module.get(copied..span.start).unwrap_or_default();
            text += &replacement.replace("\r\n", "\n").replace('\n', line_end);
            copied = copied.max(span.end);
        }
        text + &module[copied..]
    }
}

/// The first `n` after which no value or label of a function starts with `hvx{n}.`.
fn first_free_number(parameters: &[Name], tokens: &[ir::Token]) -> u64 {
    let number = |name: &[u8]| {
        let digits = name.strip_prefix(b"hvx")?.split(|&byte| byte == b'.').next()?;
        str::from_utf8(digits).ok()?.parse::<u32>().ok()
    };
    let of_name = |name: &Name| if let Name::Named(name) = name { number(name) } else { None };
    let of_token = |token: &ir::Token| match token.local() {
        Some(name) => of_name(&name),
        None => number(token.text.trim_matches('"').as_bytes()),
    };
    let taken = parameters.iter().filter_map(of_name).chain(tokens.iter().filter_map(of_token));
    taken.max().map_or(0, |last| u64::from(last) + 1)
}

/// `span`, with the rest of its line if that is blank.
fn whole_line(module: &str, span: Range<usize>) -> Range<usize> {
    let before = module[..span.start].trim_end_matches([' ', '\t']);
    match module[span.end..].trim_start_matches([' ', '\t', '\r']).strip_prefix('\n') {
        Some(after) if before.ends_with('\n') => before.len()..module.len() - after.len(),
        _ => span,
    }
}
