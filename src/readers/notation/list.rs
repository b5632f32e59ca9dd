//! Lists of lanes, with any brackets, casts and known calls among them.

use super::call::{Call, is_integer_type};
use super::declaration::type_length;
use super::token::Token;
use super::tree::Node;
use super::{Entry, Reading, Written, refuse};

pub const ALLOWED: &str = "a lane is an index from 0, u or -1 (don't care), z (zero) or fill(N)";

/// No mask has more lanes, whatever its element size.
const MOST_LANES: usize = 1 << 15;

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    /// As people type, and as programs print.
    Loose,
    /// In a declaration or a call, where `4 | 1` and `4 -1` between commas would be arithmetic.
    Code,
}

#[derive(Clone, Copy, PartialEq)]
enum Item {
    Separator,
    Lane,
    /// Brackets or a call.
    Group,
}

/// Reads all of `nodes`.
pub fn list(nodes: &[Node], dialect: Dialect, entries: &mut Vec<Entry>) -> Reading<()> {
    let has_operators = dialect == Dialect::Code && nodes.iter().any(|node| node.is(","));
    let (mut rest, mut previous) = (nodes, None);
    while let [node, after @ ..] = rest {
        let token = &node.token;
        if entries.len() > MOST_LANES {
            refuse!(token.at, "the list is past the limit of {MOST_LANES} lanes");
        }
        let follows_lane = previous == Some(Item::Lane);
        let subtracts = token.is_sign() && follows_lane && (has_operators || token.gap.is_empty());
        if subtracts || has_operators && token.is("|") {
            refuse!(
                token.at,
                "{} would have to be worked out; give the lane as a number",
                token.shown()
            );
        }
        if nodes.len() > 1
            && dialect == Dialect::Loose
            && matches!(node.within("("), Some([only]) if only.token.is_number())
        {
            refuse!(
                token.at,
                "a number in round brackets may be a spreadsheet's negative number; write it plainly"
            );
        }
        let item;
        (item, rest) = if token.is_separator() {
            if leaves_a_cell_empty(previous, token, after) {
                refuse!(token.at, "lane {} is empty; {ALLOWED}", entries.len());
            }
            (Item::Separator, after)
        } else {
            next_item(rest, dialect, entries)?
        };
        let mixes = matches!(
            (previous, item),
            (Some(Item::Group), Item::Lane) | (Some(Item::Lane), Item::Group)
        );
        let indexes = previous == Some(Item::Group)
            && token.gap.is_empty()
            && matches!(node.within("["), Some([_]));
        if mixes && !token.starts_line || indexes {
            refuse!(
                token.at,
                "brackets stand here with no comma, so they may be an index and not lanes"
            );
        }
        previous = Some(item);
    }
    Ok(())
}

/// Whether a lane follows `separator` in its line, and none comes directly before it.
fn leaves_a_cell_empty(previous: Option<Item>, separator: &Token, after: &[Node]) -> bool {
    // A row of a table may start with a bar.
    let starts_row = separator.is("|") && (separator.starts_line || previous.is_none());
    previous.is_none_or(|previous| previous == Item::Separator)
        && !starts_row
        && after.first().is_some_and(|next| !next.token.starts_line && !next.token.is_separator())
}

/// Reads a lane or a group, and returns what follows it.
fn next_item<'a, 'b>(
    nodes: &'a [Node<'b>],
    dialect: Dialect,
    entries: &mut Vec<Entry>,
) -> Reading<(Item, &'a [Node<'b>])> {
    let nodes = without_prefixes(nodes);
    if let [kind, constant @ ..] = nodes
        && let Some(count) = llvm_vector_length(kind)
    {
        return Ok((Item::Group, llvm_constant(kind, count, constant, entries)?));
    }
    if let Some(inside) = &nodes[0].inside {
        refuse_repeat(&nodes[0])?;
        if let [key, colon, ..] = &inside[..]
            && key.token.is_word()
            && colon.is(":")
        {
            refuse!(
                key.token.at,
                "this is a JSON object, not a mask; give one whole object, or use a batch"
            );
        }
        list(inside, dialect, entries)?;
        return Ok((Item::Group, &nodes[1..]));
    }
    if let [word, arguments, after @ ..] = nodes
        && word.is("fill")
        && let Some(value) = arguments.within("(")
    {
        entries.push(Entry { value: fill(word, value)?, at: word.token.at });
        return Ok((Item::Lane, after));
    }
    if let Some(call) = Call::at(nodes) {
        list(call.lanes()?, Dialect::Code, entries)?;
        return Ok((if call.is_cast() { Item::Lane } else { Item::Group }, call.after));
    }
    let after = lane(nodes, entries)?;
    Ok((Item::Lane, suffixes(after, entries)))
}

fn fill(word: &Node, value: &[Node]) -> Reading<Written> {
    let (negative, digits) = match value {
        [sign, digits] if sign.token.is_sign() => (!sign.is("+"), digits.token.unsigned()?),
        [digits] => (false, digits.token.unsigned()?),
        _ => (false, None),
    };
    // `1.0` is a whole number elsewhere, but here it would look like the bits of a float.
    match digits.map(i128::from).filter(|_| !value.iter().any(|node| node.token.text.contains('.')))
    {
        Some(number) => Ok(Written::Fill(if negative { -number } else { number })),
        None => refuse!(
            word.token.at,
            "a fill is one integer, such as fill(255); for a float, give its bits in hex"
        ),
    }
}

/// Drops what changes no lane: `i32 5`, `(uint8_t)5`, `&[5]`, `(v4si){5}`.
fn without_prefixes<'a, 'b>(nodes: &'a [Node<'b>]) -> &'a [Node<'b>] {
    let is_type = |node: &Node| node.token.is_word() && is_integer_type(node.token.text);
    match nodes {
        [first, ..] if first.token.is_number() => nodes,
        [_, next, ..] if next.token.is_separator() => nodes,
        [kind, next, ..] if is_type(kind) && (next.token.is_lane() || next.token.is_sign()) => {
            &nodes[1..]
        }
        [borrow, next, ..] if borrow.is("&") && next.is("[") => &nodes[1..],
        [cast, _, ..]
            if cast
                .within("(")
                .is_some_and(|words| !words.is_empty() && words.iter().all(is_type)) =>
        {
            &nodes[1..]
        }
        _ => &nodes[type_length(nodes)..],
    }
}

/// Reads what may follow a lane: Rust's `as u8`, and gdb's `<repeats 16 times>`.
fn suffixes<'a, 'b>(nodes: &'a [Node<'b>], entries: &mut Vec<Entry>) -> &'a [Node<'b>] {
    if let [word, kind, after @ ..] = nodes
        && word.is("as")
        && is_integer_type(kind.token.text)
    {
        return after;
    }
    if let Some([repeats, count, _]) = nodes.first().and_then(|first| first.within("<"))
        && repeats.is("repeats")
        && let (Ok(count @ 1..=MOST_LANES), Some(&last)) =
            (count.token.text.parse(), entries.last())
    {
        entries.extend(std::iter::repeat_n(last, count - 1));
        return &nodes[1..];
    }
    nodes
}

fn refuse_repeat(group: &Node) -> Reading<()> {
    if let Some([value @ .., semicolon, count]) = group.within("[")
        && semicolon.is(";")
        && value.iter().filter(|node| !node.token.is_sign()).count() == 1
    {
        refuse!(
            semicolon.token.at,
            "this may be two lanes, or {} copies of one; use commas or a formula",
            count.token.shown()
        );
    }
    Ok(())
}

/// The 4 of `<4 x i32>`.
fn llvm_vector_length(node: &Node) -> Option<usize> {
    match node.within("<")? {
        [count, x, element] if x.is("x") && element.token.is_word() && !element.token.is_lane() => {
            count.token.text.parse().ok()
        }
        _ => None,
    }
}

/// Reads the constant that follows the type `kind`, and returns what follows it.
fn llvm_constant<'a, 'b>(
    kind: &Node,
    count: usize,
    nodes: &'a [Node<'b>],
    entries: &mut Vec<Entry>,
) -> Reading<&'a [Node<'b>]> {
    if !(1..=MOST_LANES).contains(&count) {
        refuse!(kind.token.at, "this type is empty or past the limit of {MOST_LANES} elements");
    }
    let mut own = Vec::new();
    let (used, times) = match nodes {
        [word, ..] if word.token.is_one_of(&["zeroinitializer", "poison", "undef"]) => {
            own.push(Entry {
                value: word.token.special().unwrap_or(Written::Number(0)),
                at: word.token.at,
            });
            (1, count)
        }
        [splat, _, ..] if splat.is("splat") => {
            list(&nodes[1..2], Dialect::Loose, &mut own).map(|()| (2, count))?
        }
        [values, ..] if values.is("<") => {
            list(&nodes[..1], Dialect::Loose, &mut own).map(|()| (1, 1))?
        }
        _ => refuse!(kind.token.at, "a constant mask must follow this type"),
    };
    if own.len() * times != count {
        refuse!(
            nodes[0].token.at,
            "the mask has {} lanes, and its type says {count}",
            own.len() * times
        );
    }
    entries.extend(own.repeat(times));
    Ok(&nodes[used..])
}

/// Reads one lane, and returns what follows it.
fn lane<'a, 'b>(nodes: &'a [Node<'b>], entries: &mut Vec<Entry>) -> Reading<&'a [Node<'b>]> {
    let token = &nodes[0].token;
    // A sign touches its number: `1 - 3` is not a list.
    let signed = token.is_sign() && nodes.get(1).is_some_and(|next| token.touches(&next.token));
    let word = &nodes[usize::from(signed)].token;
    let value = match (word.integer()?, word.special()) {
        (Some(number), _) => {
            Written::Number(if signed && !token.is("+") { -number } else { number })
        }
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
