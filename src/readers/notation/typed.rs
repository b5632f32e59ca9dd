//! Shuffles that come with types: an LLVM instruction, a SelectionDAG node or an MLIR operation.
//! The types give the element size, and where the second operand starts.

use itertools::Itertools;

use super::list::{self, Dialect};
use super::token::{Token, lines};
use super::tree::{self, Node};
use super::{Entry, Problem, Reading, Written, refuse, with_zeros};
use crate::error::quoted;
use crate::readers::ir;
use crate::shuffle::mask::{Layout, MAX_VECTORS};

#[derive(Clone, Copy)]
struct VectorType<'a> {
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
        match ir::element_bytes(self.element) {
            Some(bytes) => Ok(bytes),
            None => refuse!(
                self.at,
                "elements of {} are not allowed; they must be 8, 16, 32 or 64 bits wide",
                quoted(self.element)
            ),
        }
    }

    fn elements(&self) -> Reading<usize> {
        match self.count.checked_mul(self.row) {
            Some(elements @ 1..=LONGEST) => Ok(elements),
            _ => refuse!(self.at, "this type is empty or past the limit of {LONGEST} elements"),
        }
    }
}

/// The tokens outside comments that start with `;`.
fn uncommented<'a, 'b>(tokens: &'b [Token<'a>]) -> impl Iterator<Item = &'b Token<'a>> {
    lines(tokens).flat_map(|line| line.iter().take_while(|token| token.text != ";"))
}

/// The name of the one typed shuffle among `tokens`, if there is one.
pub fn keyword<'a>(tokens: &[Token<'a>]) -> Reading<Option<Token<'a>>> {
    let names = ["shufflevector", "vector_shuffle", "vector.shuffle"];
    let mut keywords = uncommented(tokens).filter(|token| token.is_one_of(&names));
    match (keywords.next(), keywords.next()) {
        (_, Some(second)) => {
            refuse!(
                second.at,
                "a second shuffle; give one at a time, or use `rewrite` on the whole module"
            )
        }
        (first, None) => Ok(first.copied()),
    }
}

pub fn read(
    text: &str,
    tokens: &[Token],
    name: Token,
    layout: Layout,
) -> Reading<(Vec<Entry>, Layout)> {
    let (before, from_name) =
        tokens.split_at(tokens.iter().position(|token| token.at == name.at).unwrap_or(0));
    let nodes = || tree::nodes(&own_statement(from_name));
    let shuffle = match () {
        () if name.is("shufflevector") => Some(llvm(text, name)?),
        () if name.is("vector_shuffle") => dag(before, &nodes()?)?,
        () => mlir(&nodes()?)?,
    };
    let Some(Shuffle { operands, entries }) = shuffle else {
        refuse!(name.at, "this {} lacks its two operands, their types or its mask", name.shown())
    };
    let entries = with_zeros(entries, layout);
    if operands.is_empty() {
        return Ok((entries, layout));
    }
    Shuffle { operands, entries }.over_whole_vectors(layout)
}

/// What follows the first of `tokens`, up to a line that starts something new.
fn own_statement<'a>(tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let (mut own, mut depth) = (Vec::<Token>::new(), 0);
    for &token in uncommented(tokens).skip(1) {
        let goes_on = own.last().is_none_or(|last| last.is_one_of(&[",", ":"]))
            || token.is_one_of(&[",", ":", "["]);
        if token.starts_line && depth == 0 && !goes_on {
            break;
        }
        depth += token.nesting() + i32::from(token.is("<")) - i32::from(token.is(">"));
        own.push(token);
    }
    own
}

fn source(nodes: &[Node]) -> Source {
    match nodes {
        [word, ..] if word.token.is_one_of(&["poison", "undef"]) => Source::Undefined,
        [word] if word.is("zeroinitializer") => Source::Zeros,
        _ => Source::Named(nodes.iter().map(|node| node.token.text).join(" ")),
    }
}

/// `<4 x i16> %a, <4 x i16> %b, <4 x i32> <...>`, perhaps in the brackets of a constant expression.
fn llvm<'a>(text: &'a str, name: Token) -> Reading<Shuffle<'a>> {
    let start = name.at + name.text.len();
    let tokens = ir::tokens(text, start).collect_vec();
    let mut cursor = ir::Cursor::new(text, &tokens, start);
    cursor.eat("(");
    let shuffle = cursor.shuffle().map_err(|ir::Fault { at, message }| Problem { at, message })?;
    let entry = |(lane, word): (usize, &ir::Token)| {
        let token = Token { text: word.text, at: word.at, starts_line: false, gap: "" };
        let value = match (token.integer()?, word.text) {
            (Some(index), _) => Some(Written::Number(index)),
            (_, "zeroinitializer") => Some(Written::Number(0)),
            (_, "-1") => Some(Written::Number(-1)),
            _ => token.special(),
        };
        match value {
            Some(value) => Ok(Entry { value, at: word.at }),
            None => refuse!(word.at, "lane {lane} is {}; {}", token.shown(), list::ALLOWED),
        }
    };
    let ir::VectorType { count, element, .. } = shuffle.operand_type;
    let source = |operand| match operand {
        ir::Operand::Undefined => Source::Undefined,
        ir::Operand::Zeros => Source::Zeros,
        ir::Operand::Local(name, _) => Source::Named(format!("{name:?}")),
        ir::Operand::Constant(spelling) => Source::Named(spelling.into()),
    };
    let vector = VectorType { count, row: 1, element, at: name.at };
    Ok(Shuffle {
        entries: shuffle.lanes.iter().enumerate().map(entry).try_collect()?,
        operands: shuffle.operands.map(|operand| (vector, source(operand))).into(),
    })
}

/// `<0,u,4,6> t2, t4`, whose operands have the type of its result.
fn dag<'a>(before: &[Token<'a>], nodes: &[Node<'a>]) -> Reading<Option<Shuffle<'a>>> {
    let Some((mask, operands)) = nodes.split_first().filter(|(mask, _)| mask.is("<")) else {
        return Ok(None);
    };
    let mut entries = Vec::new();
    list::list(std::slice::from_ref(mask), Dialect::Loose, &mut entries)?;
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
    list::list(&nodes[at..=at], Dialect::Loose, &mut entries)?;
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
                Written::Number(index) if index >= count => refuse!(
                    entry.at,
                    "lane {lane} is {index}; the operands have lanes 0 to {}",
                    count - 1
                ),
                Written::Number(index) if index >= first.count as i64 => {
                    (1, index as usize - first.count)
                }
                Written::Number(index @ 0..) => (0, index as usize),
                _ => {
                    entries.extend(std::iter::repeat_n(entry, first.row));
                    continue;
                }
            };
            let value = |offset| match self.operands[operand].1 {
                Source::Named(_) => {
                    Written::Number((starts[operand] + index * first.row + offset) as i64)
                }
                Source::Zeros => Written::Zero,
                Source::Undefined => Written::Any,
            };
            entries.extend((0..first.row).map(|offset| Entry { value: value(offset), ..entry }));
        }
        Ok((entries, layout.inputs(layout.inputs.unwrap_or(vectors.max(1)))))
    }
}
