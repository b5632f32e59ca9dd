//! Finds, merges and replaces the shuffles of a textual LLVM module. Everything else is copied
//! byte for byte.

mod body;
mod fold;
mod poison;
mod replace;
mod report;
mod scan;
mod target;

use std::ops::Range;

use itertools::Itertools;

use crate::api::select_all;
use crate::codegen::Convention;
use crate::emit::llvm::{Declarations, UNDEFINED};
use crate::error::Result;
use crate::ir::{self, Name};
use crate::mask::{Layout, Mask};
use crate::search::Options;
use fold::Reason;
use report::FunctionReport;
pub use report::Rewritten;
use scan::Function;

/// Bytes of the module, and the text that takes their place.
type Edit = (Range<usize>, String);

/// Replaces the `shufflevector` instructions of `module` with sequences of HVX intrinsics.
///
/// Chains of shuffles are folded, and shuffles of the same sources in one block are solved together.
/// Each function's target comes from its attributes, unless `vector_bytes` or [`Options::arch`]
/// says otherwise. Rewriting the result changes nothing more.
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
    for function in outline.functions.iter().filter(|function| function.shuffles > 0) {
        let target = target::of(function, options.arch, vector_bytes)
            .filter(|_| !outline.is_for_another_target);
        let target = target
            .map(|(arch, len)| (len, options.clone().arch(arch).convention(Convention::Kernel)));
        reports.push(rewriter.function(function, target)?);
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
    fn function(
        &mut self,
        function: &Function,
        target: Option<(usize, Options)>,
    ) -> Result<FunctionReport> {
        let untouched = |reason| FunctionReport {
            name: function.name.into(),
            replaced: 0,
            ops: 0,
            left: vec![reason; function.shuffles],
        };
        let Some((len, options)) = target else { return Ok(untouched(Reason::NoHvx)) };
        let tokens = ir::tokens(self.module, function.body.start)
            .take_while(|token| token.at < function.body.end);
        let tokens = tokens.take(body::MAX_TOKENS).collect_vec();
        let Some(body) = body::read(self.module, function.parameters.clone(), &tokens) else {
            return Ok(untouched(Reason::TooLarge));
        };

        let mut ops = 0;
        let folding = fold::fold(&body, len);
        let mask = |group: &fold::Group| {
            let inputs = group
                .sources
                .iter()
                .map(|source| source.vector_type.bytes().div_ceil(len))
                .sum::<usize>();
            Mask::new(
                group.lanes.iter().copied(),
                Layout::new().vector_bytes(len).inputs(inputs.max(1)),
            )
        };
        let masks: Vec<Mask> = folding.groups.iter().map(mask).try_collect()?;
        let first_number = first_free_number(&body.parameters, &tokens);

        for ((group, program), number) in
            folding.groups.iter().zip(select_all(&masks, &options)).zip(first_number..)
        {
            let program = program?;
            ops += program.cost().ops;
            let texts = replace::replacements(
                &body,
                group,
                &program,
                format!("%hvx{number}."),
                &mut self.declarations,
            );
            let shuffles = group
                .members
                .iter()
                .filter_map(|&member| body.definitions[member].rearrangement.as_ref());
            self.edits.extend(shuffles.map(|shuffle| shuffle.span.clone()).zip(texts));
        }
        folding.removed.iter().for_each(|&index| self.remove(&body.definitions[index]));
        // The intrinsics compile only for HVX, so a function that named no target is given one.
        if let (None, Some(arch), false) =
            (function.features, options.arch, folding.groups.is_empty())
        {
            let cpu = if function.cpu.is_none() {
                format!(" \"target-cpu\"=\"hexagon{arch}\"")
            } else {
                String::new()
            };
            let at = function.attributes_at;
            self.edits.push((
                at..at,
                format!("{cpu} \"target-features\"=\"+hvx{arch},+hvx-length{len}b\""),
            ));
        }
        let shuffles = body
            .definitions
            .iter()
            .filter(|definition| definition.opcode == "shufflevector")
            .count();
        Ok(FunctionReport {
            name: function.name.into(),
            replaced: shuffles - folding.left.len(),
            ops,
            left: folding.left,
        })
    }

    fn remove(&mut self, definition: &body::Definition) {
        let Some(body::Rearrangement { span, end, result, .. }) = &definition.rearrangement else {
            return;
        };
        self.edits.push(if definition.is_numbered {
            // LLVM 16 and earlier allow no gap among numbered values, so a dead one keeps the number.
            (
                span.start..*end,
                format!("{} = bitcast {result} {UNDEFINED} to {result}", definition.spelling),
            )
        } else {
            (whole_line(self.module, span.start..*end), String::new())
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
