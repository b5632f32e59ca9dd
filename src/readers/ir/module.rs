//! Finds the functions of a module, and what each is compiled for.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Name, Token, tokens};
use crate::error::{Error, Result};

const MAX_ATTRIBUTE_TOKENS: usize = 1 << 16;
const MAX_BODY_TOKENS: usize = 1 << 22;

pub struct Function<'a> {
    pub name: &'a str,
    pub parameters: Vec<Name<'a>>,
    /// Where an attribute can be added.
    pub attributes_at: usize,
    /// Between its braces.
    pub body: Range<usize>,
    pub shuffles: usize,
    pub has_vectors: bool,
    pub has_stores: bool,
    groups: Vec<&'a str>,
    pub attributes: Attributes<'a>,
}

impl Function<'_> {
    /// Those of its body; `None` past the limit.
    pub fn tokens<'a>(&self, module: &'a str) -> Option<Vec<Token<'a>>> {
        let within = tokens(module, self.body.start).take_while(|token| token.at < self.body.end);
        Some(within.take(MAX_BODY_TOKENS).collect_vec()).filter(|all| all.len() < MAX_BODY_TOKENS)
    }
}

/// A module, without the statements of its functions.
pub struct Module<'a> {
    pub(crate) text: &'a str,
    pub(crate) is_for_another_target: bool,
    pub(crate) functions: Vec<Function<'a>>,
    /// What Halide's module flags say, for functions that name no target.
    pub(crate) flags: Attributes<'a>,
    /// The `uselistorder` directives, which any change to the uses of a value makes invalid.
    pub(crate) use_list_orders: Vec<Range<usize>>,
    /// Where the definition of each named type, global and node of metadata starts, by its spelling.
    pub(crate) definitions: FxHashMap<&'a str, usize>,
}

#[derive(Clone, Copy, Default)]
pub struct Attributes<'a> {
    pub cpu: Option<&'a str>,
    pub features: Option<&'a str>,
    /// In quotes.
    pub section: Option<&'a str>,
    /// Whether the function is to be small, or not optimised at all.
    pub shuns_speed: bool,
}

impl<'a> Attributes<'a> {
    fn of(tokens: &[Token<'a>]) -> Self {
        let after = |key: &str, distance: usize| {
            let at = tokens.iter().position(|token| token.text == key)?;
            Some(tokens.get(at + distance)?.text)
        };
        let value = |key: &str| after(key, 2).map(|text| text.trim_matches('"'));
        Attributes {
            cpu: value("\"target-cpu\""),
            features: value("\"target-features\""),
            section: after("section", 1).or(after("\"implicit-section-name\"", 2)),
            shuns_speed: tokens
                .iter()
                .any(|word| ["optsize", "minsize", "optnone"].contains(&word.text)),
        }
    }

    pub fn or(self, others: Self) -> Self {
        Attributes {
            cpu: self.cpu.or(others.cpu),
            features: self.features.or(others.features),
            section: self.section.or(others.section),
            shuns_speed: self.shuns_speed || others.shuns_speed,
        }
    }
}

impl<'a> Module<'a> {
    /// It refuses what is no whole module.
    pub fn parse(text: &'a str) -> Result<Module<'a>> {
        let mut module = Module {
            text,
            is_for_another_target: false,
            functions: Vec::new(),
            flags: Attributes::default(),
            use_list_orders: use_list_orders(text),
            definitions: FxHashMap::default(),
        };
        let mut groups = FxHashMap::default();
        let mut tokens = tokens(text, 0).peekable();
        let starts = [
            "define",
            "declare",
            "target",
            "source_filename",
            "attributes",
            "module",
            "uselistorder",
        ];
        let is_ir = |first: &Token| {
            starts.contains(&first.text)
                || first.text.starts_with(['%', '@', '!', '$', '^', '\u{feff}'])
        };
        if let Some(first) = tokens.peek().filter(|first| !is_ir(first)) {
            return Err(Error::at(
                text,
                first.at,
                "this is not textual LLVM IR; clang -S -emit-llvm and llvm-dis write it".into(),
            ));
        }
        let flag = |value: Token| text[value.at..value.end()].trim_matches(['!', '"']);
        while let Some(token) = tokens.next() {
            match token.text {
                "define" => match function(&mut tokens) {
                    Some(function) => module.functions.push(function),
                    None => {
                        return Err(Error::at(
                            text,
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
                    groups
                        .extend(group.first().map(|number| (number.text, Attributes::of(&group))));
                }
                "!\"halide_mcpu\"" | "!\"halide_mcpu_target\"" => {
                    module.flags.cpu = tokens.nth(1).map(flag)
                }
                "!\"halide_mattrs\"" => module.flags.features = tokens.nth(1).map(flag),
                "triple" => {
                    let triple = tokens.nth(1).map_or("", |triple| triple.text.trim_matches('"'));
                    module.is_for_another_target = !triple.is_empty()
                        && !triple.starts_with("hexagon")
                        && !triple.starts_with("unknown");
                }
                name if name.starts_with(['%', '!', '@'])
                    && tokens.next_if(|next| next.text == "=").is_some() =>
                {
                    tokens.next_if(|next| matches!(next.text, "type" | "distinct"));
                    module.definitions.extend(tokens.peek().map(|start| (name, start.at)));
                }
                _ => {}
            }
        }
        for function in &mut module.functions {
            for group in function.groups.iter().filter_map(|number| groups.get(number)) {
                function.attributes = function.attributes.or(*group);
            }
        }
        Ok(module)
    }
}

/// Reads from after `define` to the closing brace.
fn function<'a>(tokens: &mut impl Iterator<Item = Token<'a>>) -> Option<Function<'a>> {
    let name = tokens.find(|token| token.text.starts_with('@'))?.text;
    let mut depth = 0;
    let mut closes = |token: &Token| {
        depth += token.nesting();
        depth <= 0
    };
    let mut parameters = Vec::new();
    let parameters_end =
        tokens.inspect(|token| parameters.extend(token.local())).find(&mut closes)?.end();
    let mut header = Vec::new();
    let open = loop {
        match tokens.next()? {
            open if open.text == "{" => break open,
            token if header.len() < MAX_ATTRIBUTE_TOKENS => header.push(token),
            _ => return None,
        }
    };
    closes(&open);
    let (mut shuffles, mut has_vectors, mut has_stores) = (0, false, false);
    let count = |token: &Token| {
        shuffles += usize::from(token.text == "shufflevector");
        has_vectors |= token.text == "<";
        has_stores |= token.text == "store" || token.text.starts_with("@llvm.mem");
    };
    let close = tokens.inspect(count).find(closes)?;

    // Attributes come after `unnamed_addr` and `addrspace(0)`.
    let unnamed =
        usize::from(header.first().is_some_and(|first| first.text.ends_with("unnamed_addr")));
    let has_address_space = header.get(unnamed).is_some_and(|next| next.text == "addrspace");
    let last_before =
        header.iter().take(unnamed + if has_address_space { 4 } else { 0 }).next_back();
    Some(Function {
        name,
        parameters,
        attributes_at: last_before.map_or(parameters_end, Token::end),
        body: open.end()..close.at,
        shuffles,
        has_vectors,
        has_stores,
        groups: header
            .iter()
            .map(|token| token.text)
            .filter(|text| text.starts_with('#'))
            .collect(),
        attributes: Attributes::of(&header),
    })
}

/// Each directive ends with its list of indices, as in `uselistorder i32 %x, { 1, 0 }`.
fn use_list_orders(module: &str) -> Vec<Range<usize>> {
    let (mut orders, mut tokens) = (Vec::new(), tokens(module, 0).peekable());
    let has_any = module.contains("uselistorder");
    while has_any
        && let Some(start) =
            tokens.find(|token| matches!(token.text, "uselistorder" | "uselistorder_bb"))
    {
        if tokens.next_if(|next| next.text == ":").is_some() {
            continue;
        }
        let mut previous = "";
        let ends = |token: &Token<'_>| {
            let after_index = previous.parse::<u32>().is_ok() && token.text == "}";
            previous = &module[token.at..token.end()];
            after_index
        };
        orders.extend(tokens.find(ends).map(|close| start.at..close.end()));
    }
    orders
}
