//! Changes to the text of a module.

use std::ops::Range;

use crate::readers::ir::{Module, Name, Token};

/// Bytes of the module, and the text that takes their place.
pub type Edit = (Range<usize>, String);

/// Any edit makes the use-list orders invalid, so they go too.
pub fn applied(
    Module { text: module, use_list_orders, .. }: &Module,
    mut edits: Vec<Edit>,
) -> String {
    if !edits.is_empty() {
        let orders = use_list_orders.iter().cloned();
        edits.extend(orders.map(|order| (whole_line(module, order), String::new())));
    }
    let line_end = if module.contains("\r\n") { "\r\n" } else { "\n" };
    edits.sort_by_key(|(span, _)| span.start);
    let (mut text, mut copied) = (String::with_capacity(module.len()), 0);
    for (span, replacement) in edits {
        // Only text that is not valid IR can make two edits overlap.
        text += module.get(copied..span.start).unwrap_or_default();
        text += &replacement.replace("\r\n", "\n").replace('\n', line_end);
        copied = copied.max(span.end);
    }
    text + &module[copied..]
}

/// `span`, with the rest of its line if that is blank.
pub fn whole_line(module: &str, span: Range<usize>) -> Range<usize> {
    let before = module[..span.start].trim_end_matches([' ', '\t']);
    match module[span.end..].trim_start_matches([' ', '\t', '\r']).strip_prefix('\n') {
        Some(after) if before.ends_with('\n') => before.len()..module.len() - after.len(),
        _ => span,
    }
}

/// The first `n` after which no value or label of a function starts with `hvx{n}.`.
pub fn first_free_number(parameters: &[Name], tokens: &[Token]) -> u64 {
    let number = |name: &[u8]| {
        let digits = name.strip_prefix(b"hvx")?.split(|&byte| byte == b'.').next()?;
        str::from_utf8(digits).ok()?.parse::<u32>().ok()
    };
    let of_name = |name: &Name| if let Name::Named(name) = name { number(name) } else { None };
    let of_token = |token: &Token| match token.local() {
        Some(name) => of_name(&name),
        None => number(token.text.trim_matches('"').as_bytes()),
    };
    let taken = parameters.iter().filter_map(of_name).chain(tokens.iter().filter_map(of_token));
    taken.max().map_or(0, |last| u64::from(last) + 1)
}
