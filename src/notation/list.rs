//! Lists of lanes, in whatever declaration, brackets or call they come.
//!
//! Everything that is not a lane must be something known to leave the lanes as they are. An unknown
//! word or operator is refused, never skipped: `range(4)` and `[0, 1] * 2` are not their numbers.

use super::token::Token;
use super::tree::Node;
use super::typed::{self, VectorType};
use super::{Entry, Reading, Value, refuse};

pub const ALLOWED: &str = "a lane is an index from 0, u or -1 (don't care), or z (zero)";

/// No mask has more lanes, whatever its element size.
const MOST_LANES: usize = 1 << 15;

/// Calls that give back the list in their first argument.
const WRAPPERS: [&str; 11] = [
    "array",
    "asarray",
    "tensor",
    "list",
    "tuple",
    "vec",
    "from",
    "from_array",
    "to_array",
    "some",
    "vector",
];

/// A list, perhaps with a declaration before it.
pub fn statement(nodes: &[Node]) -> Reading<Vec<Entry>> {
    let mut assignments = nodes.iter().enumerate().filter(|(_, node)| node.is("="));
    let (declaration, value) = match (assignments.next(), assignments.next(), nodes) {
        (_, Some((_, second)), _) => {
            refuse!(second.token.at, "a second assignment; give one mask at a time")
        }
        (Some((at, _)), ..) => (&nodes[..at], &nodes[at + 1..]),
        (.., [label, colon, value @ ..]) if label.token.is_word() && colon.is(":") => {
            (&nodes[..0], value)
        }
        _ => nodes.split_at(0),
    };
    // Anything before a declaration could be lanes that would be lost.
    if let Some(stray) = declaration.iter().find(|node| node.token.is_number() || node.is("{")) {
        refuse!(
            stray.token.at,
            "{} stands before the declaration; give one mask at a time",
            stray.token.shown()
        );
    }
    let mut entries = Vec::new();
    list(value, &mut entries)?;

    // C fills a short initialiser with zeros, which is more likely a paste that was cut short.
    let lengths = declaration.iter().filter_map(|node| node.within("["));
    let lengths = lengths
        .map(|inside| if let [length] = inside { length.token.integer().ok()? } else { None });
    let declared = lengths.reduce(|a, b| a?.checked_mul(b?)).flatten();
    match (declared, value.first()) {
        (Some(declared), Some(first)) if first.is("{") && declared != entries.len() as i64 => {
            refuse!(
                first.token.at,
                "the array is declared with {declared} values and has {}",
                entries.len()
            )
        }
        _ => Ok(entries),
    }
}

pub fn list(nodes: &[Node], entries: &mut Vec<Entry>) -> Reading<()> {
    let mut rest = without_type(nodes);
    let mut previous: Option<&Token> = None;
    while let [node, after @ ..] = rest {
        let token = &node.token;
        if entries.len() > MOST_LANES {
            refuse!(token.at, "the list is past the limit of {MOST_LANES} lanes");
        }
        rest = if is_separator(token) {
            let on_same_line = |next: &Node| !next.token.starts_line && !is_separator(&next.token);
            // A row of a table may start with a bar.
            if previous
                .map_or(!token.is("|"), |previous| is_separator(previous) && !token.starts_line)
                && after.first().is_some_and(on_same_line)
            {
                refuse!(token.at, "lane {} is empty; {ALLOWED}", entries.len());
            }
            after
        } else if let Some(vector) = VectorType::of_llvm(node) {
            typed::constant(&vector, after, entries)?
        } else if let Some(inside) = &node.inside {
            if let (true, [_, semicolon, count]) = (node.is("["), &inside[..])
                && semicolon.is(";")
            {
                refuse!(
                    semicolon.token.at,
                    "this may be two lanes, or {} copies of one; use commas or a formula",
                    count.token.shown()
                );
            }
            list(inside, entries)?;
            after
        } else if token.is_one_of(&["i8", "i16", "i32", "i64", "&"]) && !after.is_empty() {
            after
        } else if let Some((name, arguments, after)) = call_at(rest) {
            call(name, arguments, entries)?;
            after
        } else {
            lane(rest, previous, entries)?
        };
        previous = Some(&nodes[nodes.len() - rest.len() - 1].token);
    }
    Ok(())
}

fn is_separator(token: &Token) -> bool {
    matches!(token.text, "," | ";" | "|" | "，")
}

/// Drops the type before a braced list: `std::array<int, 4> m{...}` or `(uint8_t[]){...}`.
fn without_type<'a, 'b>(nodes: &'a [Node<'b>]) -> &'a [Node<'b>] {
    let names_a_type = |node: &Node| {
        let first = node.within("(").and_then(<[_]>::first).unwrap_or(node);
        first.token.is_word() && first.token.special().is_none()
    };
    let is_list_part = |node: &Node| node.token.is_number() || node.is(",");
    match nodes.iter().position(|node| node.is("{")) {
        Some(at) if names_a_type(&nodes[0]) && !nodes[..at].iter().any(is_list_part) => {
            &nodes[at..]
        }
        _ => nodes,
    }
}

/// A path such as `Shuffle::make` or `vec!`, its arguments, and what follows.
fn call_at<'a, 'b>(
    nodes: &'a [Node<'b>],
) -> Option<(&'a [Node<'b>], &'a [Node<'b>], &'a [Node<'b>])> {
    nodes.first().filter(|first| first.token.is_word() && first.token.special().is_none())?;
    let in_path = |at: usize| {
        let node = &nodes[at];
        node.is("::")
            || node.is("!")
            || node.is("<")
            || node.token.is_word() && nodes[at - 1].is("::")
    };
    let end = (1..nodes.len()).find(|&at| !in_path(at))?;
    let arguments = nodes[end]
        .within("(")
        .or_else(|| nodes[end].within("[").filter(|_| nodes[end - 1].is("!")))?;
    Some((&nodes[..end], arguments, &nodes[end + 1..]))
}

fn call(path: &[Node], arguments: &[Node], entries: &mut Vec<Entry>) -> Reading<()> {
    let words = || {
        path.iter()
            .filter(|node| node.token.is_word())
            .map(|node| node.token.text.to_ascii_lowercase())
    };
    let last = words().next_back().unwrap_or_default();
    let name = last.rsplit('.').next().unwrap_or_default();
    let is_integer_type =
        ["int", "uint"].contains(&name.trim_end_matches(|c: char| c.is_ascii_digit()));

    let lanes = if words().any(|word| word.contains("shuffle") || word.contains("swizzle")) {
        // Operands come first. `u` and `x` may be operands as well as lanes, hence the counts.
        let least = if name == "__builtin_shufflevector" { 2 } else { 1 };
        let mut start = 0;
        for (count, argument) in arguments.split(|node| node.is(",")).enumerate() {
            if (count >= least || name != "__builtin_shufflevector") && starts_with_number(argument)
            {
                break;
            }
            if count >= least.max(2) && matches!(argument, [word] if word.token.special().is_some())
            {
                refuse!(
                    argument[0].token.at,
                    "{} may be an operand or a lane; write -1 for a don't-care",
                    argument[0].token.shown()
                );
            }
            start += argument.len() + 1;
        }
        arguments.get(start..).unwrap_or_default()
    } else if WRAPPERS.contains(&name) || is_integer_type {
        // After a list come only options, such as `dtype=int16`.
        match arguments {
            [first, comma, option, ..]
                if first.inside.is_some() && comma.is(",") && option.token.is_word() =>
            {
                &arguments[..1]
            }
            _ => arguments,
        }
    } else {
        refuse!(
            path[0].token.at,
            "{} would have to be run; give a list of lanes or a formula",
            path[0].token.shown()
        );
    };
    list(lanes, entries)
}

fn starts_with_number(argument: &[Node]) -> bool {
    match without_type(argument) {
        [first, ..] if first.token.is_number() || first.is("-") => true,
        [Node { inside: Some(inside), .. }] => starts_with_number(inside),
        _ => false,
    }
}

/// Reads one lane, and returns what follows it.
fn lane<'a, 'b>(
    nodes: &'a [Node<'b>],
    previous: Option<&Token>,
    entries: &mut Vec<Entry>,
) -> Reading<&'a [Node<'b>]> {
    let token = &nodes[0].token;
    // A sign touches its number and nothing before it: `1-3` and `1 - 3` are not lists.
    let signed = nodes.get(1).is_some_and(|next| token.touches(&next.token))
        && token.is_one_of(&["-", "−", "+"])
        && previous.is_none_or(|previous| is_separator(previous) || !previous.touches(token));
    let word = &nodes[usize::from(signed)].token;
    let value = match (word.integer()?, word.special()) {
        (Some(number), _) => Value::Number(if signed && !token.is("+") { -number } else { number }),
        (None, Some(special)) if !signed => special,
        _ if word.is_one_of(&["...", "…"]) => {
            refuse!(word.at, "`...` leaves lanes out; print the whole list, or use a formula")
        }
        _ if word.is("..") => {
            refuse!(word.at, "a range needs a formula, such as `i for i in 0..128`")
        }
        _ => refuse!(word.at, "lane {} is {}; {ALLOWED}", entries.len(), word.shown()),
    };
    entries.push(Entry { value, at: token.at });
    Ok(&nodes[1 + usize::from(signed)..])
}
