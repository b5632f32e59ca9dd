//! Shuffles that come with types: an LLVM instruction, a SelectionDAG node or an MLIR operation.
//! The types give the element size, and where the second operand starts.

use itertools::Itertools;

use super::token::Token;
use super::tree::{self, Node};
use super::{Entry, Reading, Value, list, refuse};
use crate::error::quoted;
use crate::mask::{Layout, MAX_VECTORS};

#[derive(Clone, Copy)]
pub struct VectorType<'a> {
    count: usize,
    /// Elements that move together: the product of an MLIR vector's inner dimensions.
    row: usize,
    element: &'a str,
    at: usize,
}

#[derive(Clone, PartialEq)]
enum Source {
    Named(String),
    Zeros,
    Undefined,
}

struct Shuffle<'a> {
    operands: Vec<(VectorType<'a>, Source)>,
    entries: Vec<Entry>,
}

/// More than the limit on vectors allows, and few enough that no product overflows.
const LONGEST: usize = 1 << 15;

impl<'a> VectorType<'a> {
    fn new(count: &str, row: usize, element: &'a str, at: usize) -> Option<Self> {
        Some(VectorType { count: count.parse().ok()?, row, element, at })
    }

    /// `<4 x i32>`.
    pub fn of_llvm(node: &Node<'a>) -> Option<Self> {
        match node.within("<")? {
            [count, x, element]
                if x.is("x") && element.token.is_word() && element.token.special().is_none() =>
            {
                Self::new(count.token.text, 1, element.token.text, element.token.at)
            }
            _ => None,
        }
    }

    /// `v128i8`.
    fn of_dag(token: &Token<'a>) -> Option<Self> {
        let rest = token.text.strip_prefix('v')?;
        let (count, element) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        Self::new(count, 1, element, token.at)
    }

    /// `<32xf32>` or `<4x8xi16>`, after `vector`.
    fn of_mlir(node: &Node<'a>) -> Option<Self> {
        let inside = node.within("<")?;
        let mut parts = inside
            .iter()
            .flat_map(|node| node.token.text.split('x'))
            .filter(|part| !part.is_empty());
        let (count, element) = (parts.next()?, parts.next_back()?);
        let row = parts.try_fold(1usize, |row, part| row.checked_mul(part.parse().ok()?))?;
        Self::new(count, row, element, inside[0].token.at)
    }

    fn element_bytes(&self) -> Reading<usize> {
        Ok(match self.element.trim_start_matches(['s', 'u']) {
            "i8" => 1,
            "i16" | "f16" | "bf16" | "half" | "bfloat" => 2,
            "i32" | "f32" | "float" | "ptr" => 4,
            "i64" | "f64" | "double" => 8,
            _ => refuse!(
                self.at,
                "elements of {} are not allowed; they must be 8, 16, 32 or 64 bits wide",
                quoted(self.element)
            ),
        })
    }

    fn elements(&self) -> Reading<usize> {
        match self.count.checked_mul(self.row) {
            Some(elements @ 1..=LONGEST) => Ok(elements),
            _ => refuse!(self.at, "this type is empty or past the limit of {LONGEST} elements"),
        }
    }
}

pub fn is_keyword(token: &Token) -> bool {
    token.is_one_of(&["shufflevector", "vector_shuffle", "vector.shuffle"])
}

/// Reads an LLVM constant of type `vector`, and returns what follows it.
pub fn constant<'a, 'b>(
    vector: &VectorType,
    nodes: &'a [Node<'b>],
    entries: &mut Vec<Entry>,
) -> Reading<&'a [Node<'b>]> {
    let (count, mut own) = (vector.elements()?, Vec::new());
    let used = match nodes {
        [word, ..] if word.token.is_one_of(&["zeroinitializer", "poison", "undef"]) => {
            own = vec![
                Entry {
                    value: word.token.special().unwrap_or(Value::Number(0)),
                    at: word.token.at
                };
                count
            ];
            1
        }
        [splat, value, ..] if splat.is("splat") => {
            list::list(std::slice::from_ref(value), &mut own)?;
            own = own.first().map_or(Vec::new(), |&entry| vec![entry; count]);
            2
        }
        [values, ..] if values.is("<") => list::list(&nodes[..1], &mut own).map(|()| 1)?,
        _ => refuse!(vector.at, "a constant mask must follow this type"),
    };
    if own.len() != count {
        refuse!(nodes[0].token.at, "the mask has {} lanes, and its type says {count}", own.len());
    }
    entries.extend(own);
    Ok(&nodes[used..])
}

pub fn read(tokens: &[Token], keyword: usize, layout: Layout) -> Reading<(Vec<Entry>, Layout)> {
    let (before, name) = (&tokens[..keyword], &tokens[keyword]);
    // A `;` starts a comment, which runs to the end of its line.
    let mut in_comment = false;
    let after = tokens[keyword + 1..].iter().copied().filter(|token| {
        in_comment = token.is(";") || in_comment && !token.starts_line;
        !in_comment
    });
    let after = after.collect_vec();
    if let Some(second) = after.iter().find(|token| is_keyword(token)) {
        refuse!(
            second.at,
            "a second shuffle; give one at a time, or use `rewrite` on the whole module"
        );
    }
    let nodes = tree::nodes(&after)?;
    let shuffle = match () {
        () if name.is("shufflevector") => llvm(&nodes)?,
        () if name.is("vector_shuffle") => dag(before, &nodes)?,
        () => mlir(&nodes)?,
    };
    match shuffle {
        Some(shuffle) if shuffle.operands.is_empty() => Ok((shuffle.entries, layout)),
        Some(shuffle) => shuffle.over_whole_vectors(layout),
        None => refuse!(
            name.at,
            "this {} lacks its two operands, their types or its mask",
            name.shown()
        ),
    }
}

fn source(nodes: &[Node]) -> Source {
    fn spelled(nodes: &[Node]) -> String {
        nodes
            .iter()
            .map(|node| {
                node.token.text.to_owned() + &spelled(node.inside.as_deref().unwrap_or_default())
            })
            .join(" ")
    }
    let is_zero = |element: &[Node]| element.len() == 2 && element[1].is("0");
    match nodes {
        [word, ..] if word.token.is_one_of(&["poison", "undef"]) => Source::Undefined,
        [word] if word.is("zeroinitializer") => Source::Zeros,
        [.., Node { inside: Some(values), .. }]
            if values.split(|node| node.is(",")).all(is_zero) =>
        {
            Source::Zeros
        }
        _ => Source::Named(spelled(nodes)),
    }
}

/// `<4 x i16> %a, <4 x i16> %b, <4 x i32> <...>`, perhaps in the brackets of a constant expression.
fn llvm<'a>(nodes: &[Node<'a>]) -> Reading<Option<Shuffle<'a>>> {
    let nodes = nodes.first().and_then(|first| first.within("(")).unwrap_or(nodes);
    let typed = nodes
        .split(|node| node.is(","))
        .map_while(|argument| Some((VectorType::of_llvm(argument.first()?)?, &argument[1..])));
    let Some([a, b, mask]) = typed.take(3).collect_array() else { return Ok(None) };
    let mut entries = Vec::new();
    constant(&mask.0, mask.1, &mut entries)?;
    Ok(Some(Shuffle {
        operands: [a, b].map(|(vector, value)| (vector, source(value))).into(),
        entries,
    }))
}

/// `<0,u,4,6> t2, t4`, whose operands have the type of its result.
fn dag<'a>(before: &[Token<'a>], nodes: &[Node<'a>]) -> Reading<Option<Shuffle<'a>>> {
    let Some((mask, operands)) = nodes.split_first().filter(|(mask, _)| mask.is("<")) else {
        return Ok(None);
    };
    let mut entries = Vec::new();
    list::list(std::slice::from_ref(mask), &mut entries)?;
    let Some(vector) = before.iter().rev().find_map(VectorType::of_dag) else {
        return Ok(Some(Shuffle { operands: Vec::new(), entries }));
    };
    let mut sources =
        operands.split(|node| node.is(",")).filter(|operand| !operand.is_empty()).map(source);
    let operands =
        ["a", "b"].map(|unnamed| (vector, sources.next().unwrap_or(Source::Named(unnamed.into()))));
    Ok(Some(Shuffle { operands: operands.into(), entries }))
}

/// `%0, %1 [33, -1] : vector<32xf32>, vector<32xf32>`.
fn mlir<'a>(nodes: &[Node<'a>]) -> Reading<Option<Shuffle<'a>>> {
    let Some(at) = nodes.iter().position(|node| node.is("[")) else { return Ok(None) };
    let mut entries = Vec::new();
    list::list(&nodes[at..=at], &mut entries)?;
    let types = nodes[at..].iter().filter_map(VectorType::of_mlir);
    let operands = types.zip(nodes[..at].split(|node| node.is(",")).map(source)).collect_vec();
    Ok((operands.len() == 2).then_some(Shuffle { operands, entries }))
}

impl Shuffle<'_> {
    /// The lanes, when each operand that is data starts a vector of its own.
    fn over_whole_vectors(self, layout: Layout) -> Reading<(Vec<Entry>, Layout)> {
        let (first, _) = self.operands[0];
        let size = first.element_bytes()?;
        if let Some(given) = layout.element_bytes.filter(|&given| given != size) {
            refuse!(first.at, "the type has elements of {size} bytes, but {given} was asked for");
        }
        let layout = layout.element_bytes(size);
        let (mut starts, mut vectors) = (Vec::new(), 0);
        for (at, (vector, source)) in self.operands.iter().enumerate() {
            let elements = vector.elements()?;
            if vector.element_bytes()? != size || vector.row != first.row {
                refuse!(vector.at, "the operands differ in their elements");
            }
            let repeated = at == 1 && *source == self.operands[0].1;
            starts.push(if repeated { 0 } else { vectors * layout.lanes_per_vector() });
            if matches!(source, Source::Named(_)) && !repeated {
                vectors += elements.div_ceil(layout.lanes_per_vector());
            }
        }
        if vectors > MAX_VECTORS || self.entries.len() * first.row > layout.max_lanes() {
            refuse!(first.at, "this shuffle is past the limit of {MAX_VECTORS} vectors");
        }

        let count = (first.count + self.operands[1].0.count) as i64;
        let mut entries = Vec::new();
        for (lane, entry) in self.entries.into_iter().enumerate() {
            let (operand, index) = match entry.value {
                Value::Number(index) if index >= count => refuse!(
                    entry.at,
                    "lane {lane} is {index}; the operands have lanes 0 to {}",
                    count - 1
                ),
                Value::Number(index) if index >= first.count as i64 => {
                    (1, index as usize - first.count)
                }
                Value::Number(index @ 0..) => (0, index as usize),
                _ => {
                    entries.extend(std::iter::repeat_n(entry, first.row));
                    continue;
                }
            };
            let value = |offset| match self.operands[operand].1 {
                Source::Named(_) => {
                    Value::Number((starts[operand] + index * first.row + offset) as i64)
                }
                Source::Zeros => Value::Zero,
                Source::Undefined => Value::Any,
            };
            entries.extend((0..first.row).map(|offset| Entry { value: value(offset), ..entry }));
        }
        Ok((entries, layout.inputs(layout.inputs.unwrap_or(vectors.max(1)))))
    }
}
