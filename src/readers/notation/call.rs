//! The calls whose arguments are known to be lanes. Any other would have to be run.

use super::declaration::type_length;
use super::tree::Node;
use super::{Reading, refuse};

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

/// Shuffles that take their operands, and then their lanes as one list.
const WITH_A_LIST: [&str; 5] =
    ["__builtin_shuffle", "simd_swizzle", "simd_shuffle", "make", "shuffle"];

pub struct Call<'a, 'b> {
    /// Such as `Shuffle::make` or `vec!`.
    path: &'a [Node<'b>],
    arguments: &'a [Node<'b>],
    pub after: &'a [Node<'b>],
}

/// Whether `word` is an integer type of C, Rust, LLVM or numpy, or a part of one.
pub fn is_integer_type(word: &str) -> bool {
    let name = word.rsplit('.').next().unwrap_or(word).to_ascii_lowercase();
    let name = name.trim_end_matches("_t");
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    matches!(
        stem,
        "int"
            | "uint"
            | "char"
            | "short"
            | "long"
            | "signed"
            | "unsigned"
            | "size"
            | "usize"
            | "isize"
            | "uchar"
    ) || matches!(stem, "i" | "u") && matches!(&name[1..], "8" | "16" | "32" | "64")
}

impl<'a, 'b> Call<'a, 'b> {
    /// The call that `nodes` start with.
    pub fn at(nodes: &'a [Node<'b>]) -> Option<Self> {
        nodes.first().filter(|first| first.token.is_word() && first.token.special().is_none())?;
        let in_path = |at: usize| {
            nodes[at].token.is_one_of(&["::", "!", "<"])
                || nodes[at].token.is_word() && nodes[at - 1].is("::")
        };
        let end = (1..nodes.len()).find(|&at| !in_path(at))?;
        let is_macro = nodes[end - 1].is("!");
        let arguments = nodes[end].within("(").or(nodes[end].within("[").filter(|_| is_macro))?;
        // A macro's own brackets are those of its list: `vec![0; 8]` is not two lanes.
        let arguments = if nodes[0].is("vec") && is_macro { &nodes[end..=end] } else { arguments };
        Some(Call { path: &nodes[..end], arguments, after: &nodes[end + 1..] })
    }

    fn name(&self) -> String {
        let last = self.path.iter().rfind(|node| node.token.is_word());
        last.map_or(String::new(), |node| node.token.text.to_ascii_lowercase())
    }

    /// Whether it only converts one lane, as `np.int64(5)` does.
    pub fn is_cast(&self) -> bool {
        is_integer_type(&self.name()) || self.name() == "static_cast"
    }

    /// The arguments that are lanes.
    pub fn lanes(&self) -> Reading<&'a [Node<'b>]> {
        let (name, arguments) = (self.name(), self.arguments);
        let each: Vec<&[Node]> = arguments.split(|node| node.is(",")).collect();
        let from = |first: usize| &arguments[each[..first].iter().map(|one| one.len() + 1).sum()..];
        let is_option = |argument: &&[Node]| {
            argument.first().is_none_or(|first| first.token.is_word() && !first.token.is_lane())
        };
        let is_wrapper = WRAPPERS.contains(&name.rsplit('.').next().unwrap_or(""));
        let is_shuffle =
            WITH_A_LIST.contains(&name.as_str()) && (name != "make" || self.path[0].is("shuffle"));
        let first_number = each.iter().position(|argument| starts_with_number(argument));
        Ok(match first_number {
            _ if self.is_cast() && each.len() == 1 => arguments,
            // After the list come only options, such as `dtype=int16`.
            _ if is_wrapper && is_list(each[0]) && each[1..].iter().all(is_option) => each[0],
            _ if (name == "__builtin_shufflevector" || is_wasm_shuffle(&name))
                && each.len() > 2 =>
            {
                from(2)
            }
            Some(first @ 1..) if is_shuffle && first + 1 == each.len() && is_list(each[first]) => {
                each[first]
            }
            // Halide's, which has any number of operands. `u` and `x` may be operands or lanes.
            Some(first @ 1..) if name == "shuffle" => {
                let is_lane =
                    |argument: &&&[Node]| matches!(argument, [word] if word.token.is_lane());
                if let Some([word]) = each[..first].iter().skip(2).find(is_lane) {
                    refuse!(
                        word.token.at,
                        "{} may be an operand or a lane; write -1 for a don't-care",
                        word.token.shown()
                    );
                }
                from(first)
            }
            _ if is_shuffle && each.len() > 1 && is_list(each[each.len() - 1]) => {
                each[each.len() - 1]
            }
            _ => refuse!(
                self.path[0].token.at,
                "{} would have to be run; give a list of lanes or a formula",
                self.path[0].token.shown()
            ),
        })
    }
}

/// `wasm_i8x16_shuffle` and its like, which take their lanes as clang's built-in does.
fn is_wasm_shuffle(name: &str) -> bool {
    let shape = name.trim_start_matches("wasm_").strip_suffix("_shuffle").unwrap_or("");
    matches!(shape.get(1..), Some("8x16" | "16x8" | "32x4" | "64x2"))
}

fn is_list(argument: &[Node]) -> bool {
    match &argument[type_length(argument)..] {
        [only] | [Node { inside: None, .. }, only] if only.inside.is_some() => true,
        rest => Call::at(rest).is_some_and(|call| call.after.is_empty()),
    }
}

fn starts_with_number(argument: &[Node]) -> bool {
    match &argument[type_length(argument)..] {
        [first, ..] if first.token.is_number() || first.is("-") => true,
        [Node { inside: Some(inside), .. }] => starts_with_number(inside),
        _ => false,
    }
}
