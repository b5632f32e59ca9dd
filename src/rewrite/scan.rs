//! Finds the functions of a module, and what each is compiled for.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::lex::{Token, tokens};
use crate::error::{Error, Result};
use crate::isa::Arch;

const MAX_ATTRIBUTE_TOKENS: usize = 1 << 16;

pub struct Function<'a> {
    pub name: &'a str,
    /// Where an attribute can be added.
    pub attributes_at: usize,
    /// Between its braces.
    pub body: Range<usize>,
    pub shuffles: usize,
    groups: Vec<&'a str>,
    pub cpu: Option<&'a str>,
    pub features: Option<&'a str>,
}

pub struct Outline<'a> {
    pub is_for_another_target: bool,
    pub functions: Vec<Function<'a>>,
}

#[derive(Clone, Copy, Default)]
struct Attributes<'a> {
    cpu: Option<&'a str>,
    features: Option<&'a str>,
}

impl<'a> Attributes<'a> {
    fn of(tokens: &[Token<'a>]) -> Self {
        let value = |key: &str| {
            tokens
                .windows(3)
                .find(|three| three[0].text == key)
                .map(|three| three[2].text.trim_matches('"'))
        };
        Attributes { cpu: value("\"target-cpu\""), features: value("\"target-features\"") }
    }
}

pub fn outline(module: &str) -> Result<Outline<'_>> {
    let mut outline = Outline { is_for_another_target: false, functions: Vec::new() };
    let mut groups = FxHashMap::default();
    let mut tokens = tokens(module, 0).peekable();
    let starts =
        ["define", "declare", "target", "source_filename", "attributes", "module", "uselistorder"];
    let is_ir = |first: &Token| {
        starts.contains(&first.text)
            || first.text.starts_with(['%', '@', '!', '$', '^', '\u{feff}'])
    };
    if let Some(first) = tokens.peek().filter(|first| !is_ir(first)) {
        return Err(Error::at(
            module,
            first.at,
            "this is not textual LLVM IR; clang -S -emit-llvm and llvm-dis write it".into(),
        ));
    }
    while let Some(token) = tokens.next() {
        match token.text {
            "define" => match function(&mut tokens) {
                Some(function) => outline.functions.push(function),
                None => {
                    return Err(Error::at(
                        module,
                        token.at,
                        "this function never ends; is the module cut short?".into(),
                    ));
                }
            },
            "attributes" => {
                let group: Vec<Token> = tokens
                    .by_ref()
                    .take_while(|token| token.text != "}")
                    .take(MAX_ATTRIBUTE_TOKENS)
                    .collect();
                groups.extend(group.first().map(|number| (number.text, Attributes::of(&group))));
            }
            "triple" => {
                let triple = tokens.nth(1).map_or("", |triple| triple.text.trim_matches('"'));
                outline.is_for_another_target = !triple.is_empty()
                    && !triple.starts_with("hexagon")
                    && !triple.starts_with("unknown");
            }
            _ => {}
        }
    }
    for function in &mut outline.functions {
        for group in function.groups.iter().filter_map(|number| groups.get(number)) {
            (function.cpu, function.features) =
                (function.cpu.or(group.cpu), function.features.or(group.features));
        }
    }
    Ok(outline)
}

/// Reads from after `define` to the closing brace.
fn function<'a>(tokens: &mut impl Iterator<Item = Token<'a>>) -> Option<Function<'a>> {
    let name = tokens.find(|token| token.text.starts_with('@'))?.text;
    let mut depth = 0;
    let mut closes = |token: &Token| {
        depth += token.nesting();
        depth <= 0
    };
    let parameters_end = tokens.find(&mut closes)?.end();
    let mut header = Vec::new();
    let open = loop {
        match tokens.next()? {
            open if open.text == "{" => break open,
            token if header.len() < MAX_ATTRIBUTE_TOKENS => header.push(token),
            _ => return None,
        }
    };
    closes(&open);
    let mut shuffles = 0;
    let close = tokens
        .inspect(|token| shuffles += usize::from(token.text == "shufflevector"))
        .find(closes)?;

    let Attributes { cpu, features } = Attributes::of(&header);
    let unnamed = header.first().filter(|first| first.text.ends_with("unnamed_addr"));
    Some(Function {
        name,
        attributes_at: unnamed.map_or(parameters_end, Token::end),
        body: open.end()..close.at,
        shuffles,
        groups: header
            .iter()
            .map(|token| token.text)
            .filter(|text| text.starts_with('#'))
            .collect(),
        cpu,
        features,
    })
}

impl Function<'_> {
    /// Its architecture and vector length, after the caller's choices; `None` if it has no HVX.
    pub fn target(
        &self,
        chosen_arch: Option<Arch>,
        chosen_len: Option<usize>,
    ) -> Option<(Arch, usize)> {
        let features = || self.features.into_iter().flat_map(|features| features.split(','));
        let arch = features()
            .filter_map(|feature| feature.strip_prefix("+hvx")?.parse::<Arch>().ok())
            .max();
        let len = features()
            .filter_map(|feature| {
                feature.strip_prefix("+hvx-length")?.strip_suffix('b')?.parse().ok()
            })
            .next_back();
        // Naming an architecture gives HVX only to a function that says nothing of its features.
        let has_hvx = len.is_some()
            || chosen_len.is_some()
            || chosen_arch.is_some() && (arch.is_some() || self.features.is_none());
        if !has_hvx || features().any(|feature| feature == "-hvx") {
            return None;
        }
        let len = chosen_len.or(len).filter(|len| matches!(len, 64 | 128)).unwrap_or(128);
        let cpu = self.cpu.and_then(|cpu| cpu.trim_end_matches('t').parse().ok());
        let arch = chosen_arch.or(arch).or(cpu).or(Arch::resolve(None, len).ok())?;
        // LLVM accepts 64 bytes on any version, and later ones have every instruction of v65.
        Some((if len == 64 { arch.min(Arch::LAST_WITH_64_BYTES) } else { arch }, len))
    }
}
