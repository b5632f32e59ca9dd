//! What may stand before a list: a declaration in C, C++, Rust or Python, a label, or gdb's `$1 =`.

use super::list::{self, Dialect};
use super::tree::Node;
use super::{Entry, Reading, refuse};

/// A list, perhaps with a declaration before it.
pub fn statement(nodes: &[Node]) -> Reading<Vec<Entry>> {
    let (nodes, stated_length) = without_length(nodes);
    let (declaration, value) = split(nodes)?;
    if let Some(stray) = stray(declaration) {
        refuse!(
            stray.token.at,
            "{} is no part of a declaration; give one mask, by itself",
            stray.token.shown()
        );
    }
    let dialect = if declaration.is_empty() { Dialect::Loose } else { Dialect::Code };
    if let [initialiser, semicolon, more, ..] = value
        && dialect == Dialect::Code
        && initialiser.inside.is_some()
        && semicolon.is(";")
        && !more.is(";")
    {
        refuse!(
            more.token.at,
            "{} follows the declaration; give one mask at a time",
            more.token.shown()
        );
    }
    let mut entries = Vec::new();
    list::list(value, dialect, &mut entries)?;

    // C fills a short initialiser with zeros, which is more likely a paste that was cut short.
    match (declared_length(declaration).or(stated_length), value.first()) {
        (Some(declared), Some(first)) if declared != entries.len() as i64 => {
            refuse!(
                first.token.at,
                "the array is declared with {declared} values and has {}",
                entries.len()
            )
        }
        _ => Ok(entries),
    }
}

/// Parts an array from a declaration of its length after it, as `xxd -i` writes: `int m_len = 4;`.
fn without_length<'a, 'b>(nodes: &'a [Node<'b>]) -> (&'a [Node<'b>], Option<i64>) {
    let is_list = |node: &Node| node.inside.is_some();
    if let Some(end) = nodes.windows(2).position(|two| is_list(&two[0]) && two[1].is(";"))
        && let [name @ .., equals, number, semicolon] = &nodes[end + 2..]
        && (equals.is("=")
            && semicolon.is(";")
            && name.iter().all(|node| node.token.is_word() || node.is(":")))
        && let Ok(length @ Some(_)) = number.token.integer()
    {
        return (&nodes[..end + 2], length);
    }
    (nodes, None)
}

fn split<'a, 'b>(nodes: &'a [Node<'b>]) -> Reading<(&'a [Node<'b>], &'a [Node<'b>])> {
    let mut assignments = nodes.iter().enumerate().filter(|(_, node)| node.is("="));
    Ok(match (assignments.next(), assignments.next(), nodes) {
        (_, Some((_, second)), _) => {
            refuse!(second.token.at, "a second assignment; give one mask at a time")
        }
        (Some((at, _)), ..) => (&nodes[..at], &nodes[at + 1..]),
        (.., [label, colon, value @ ..]) if label.token.is_word() && colon.is(":") => {
            (&nodes[..0], value)
        }
        // A notebook's prompt: `Out[12]:`.
        (.., [label, number, colon, value @ ..])
            if label.is("out") && number.is("[") && colon.is(":") =>
        {
            (&nodes[..0], value)
        }
        _ => nodes.split_at(type_length(nodes)),
    })
}

/// How many nodes are the type before a braced list: `std::array<int, 4> m{...}`, `(uint8_t[]){...}`.
pub fn type_length(nodes: &[Node]) -> usize {
    let names_a_type = |node: &Node| {
        let first = node.within("(").and_then(<[_]>::first).unwrap_or(node);
        first.token.is_word() && first.token.special().is_none()
    };
    if !nodes.first().is_some_and(names_a_type) {
        return 0;
    }
    let end = nodes.iter().position(|node| node.is("{") || node.is(",") || node.token.is_number());
    end.filter(|&end| nodes[end].is("{") && stray(&nodes[..end]).is_none()).unwrap_or(0)
}

/// Anything that could be lanes which would be lost, or an operation on the array.
fn stray<'a, 'b>(declaration: &'a [Node<'b>]) -> Option<&'a Node<'b>> {
    if matches!(declaration, [dollar, _] if dollar.is("$")) {
        return None;
    }
    let is_slice = |node: &Node| {
        node.within("[")
            .is_some_and(|inside| inside.iter().any(|node| node.token.is_one_of(&[":", "::"])))
    };
    let last =
        declaration.last().filter(|last| last.token.is_one_of(&["*", "&"]) || is_slice(last));
    let is_list = |node: &Node| matches!(node.inside.as_deref(), Some([first, comma, ..]) if first.token.is_number() && comma.is(","));
    let belongs = |node: &Node| {
        node.token.is_word()
            || node
                .token
                .is_one_of(&["::", ":", "*", "&", ";", ",", "'", "%", "@", "$", "(", "[", "<"])
                && !is_list(node)
    };
    declaration.iter().find(|node| !belongs(node)).or(last)
}

/// The number of values in `m[2][4]`, `[u8; 8]` or `std::array<int, 8>`, if it is spelled out.
fn declared_length(declaration: &[Node]) -> Option<i64> {
    let length = |node: &Node| node.token.integer().ok().flatten();
    let dimension = |(at, node): (usize, &Node)| match (node.token.text, node.inside.as_deref()?) {
        ("[", [element @ .., semicolon, count]) if semicolon.is(";") => {
            Some(length(count).zip(declared_length(element).or(Some(1))))
        }
        ("[", [count]) if count.token.is_number() => Some(length(count).zip(Some(1))),
        ("[", _) => Some(None),
        ("<", [element @ .., comma, count])
            if comma.is(",") && at > 0 && declaration[at - 1].is("array") =>
        {
            Some(length(count).zip(declared_length(element).or(Some(1))))
        }
        _ => None,
    };
    let lengths = declaration.iter().enumerate().filter_map(dimension);
    lengths
        .map(|lengths| lengths.and_then(|(outer, inner)| outer.checked_mul(inner)))
        .reduce(|a, b| a?.checked_mul(b?))?
}
