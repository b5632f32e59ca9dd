//! Random loops in C: conversions, written in many ways, and loops that only look like one.

use fastrand::Rng;
use itertools::Itertools;

pub const PRELUDE: &str = "typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32;
typedef unsigned long long u64; typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;\n";

/// The opening of a loop, and the number of its record; or nothing, if it moves its pointers.
const WALKS: [(&str, Option<&str>); 11] = [
    ("for (int i = 0; i < n; i++)", Some("i")),
    ("for (unsigned i = 0; i != (unsigned)n; i++)", Some("i")),
    ("for (int i = n - 1; i >= 0; i--)", Some("i")),
    ("for (int i = n; i > 0; i--)", Some("(i - 1)")),
    ("for (i64 i = 0; i < n; i++)", Some("i")),
    ("for (int i = 3; i <= n; i++)", Some("i")),
    ("for (int i = 0; i < 2 * n; i += 2)", Some("(i / 2)")),
    ("for (int i = 0; i < n; i += 3)", None),
    ("for (int i = 0; i < 200; i++)", None),
    ("while (n-- > 0)", None),
    ("for (const char *end = (char *)c + n * C_BYTES; (char *)c < end;)", None),
];

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Flaw {
    Gap,
    Carried,
    Volatile,
    LeavesEarly,
    Sum,
}

pub struct Loop {
    /// Of `int NAME(void *, void *, void *, void *, int)`: two inputs, two outputs and a count.
    pub text: String,
    pub flaw: Option<Flaw>,
}

#[derive(Clone, Copy)]
struct Array {
    name: char,
    bits: usize,
    elements: usize,
    is_a_struct: bool,
}

impl Array {
    fn element(&self, at: usize, record: Option<&str>) -> String {
        let (Array { name, elements, .. }, record) = (self, record.unwrap_or("0"));
        match self.is_a_struct {
            true => format!("{name}[{record}].e[{at}]"),
            false => format!("{name}[{elements} * {record} + {at}]"),
        }
    }

    fn declared(&self, qualifier: &str) -> String {
        let Array { name, bits, elements, .. } = self;
        match self.is_a_struct {
            true => format!("{qualifier} struct {{ u{bits} e[{elements}]; }} *{name} = {name}0;"),
            false => format!("{qualifier} u{bits} *{name} = {name}0;"),
        }
    }
}

pub fn random(name: &str, random: &mut Rng) -> Loop {
    let mut arrays = |names: &str| {
        let count = 1 + usize::from(random.usize(..3) == 0);
        let array = |name| Array {
            name,
            bits: [8, 8, 8, 16, 16, 32, 64][random.usize(..7)],
            elements: random.usize(1..=4),
            is_a_struct: random.bool(),
        };
        names.chars().take(count).map(array).collect_vec()
    };
    let (inputs, outputs) = (arrays("ab"), arrays("cd"));
    let flaws = [Flaw::Gap, Flaw::Carried, Flaw::Volatile, Flaw::LeavesEarly, Flaw::Sum];
    let flaw = flaws.get(random.usize(..20)).copied();
    let flaw = flaw.filter(|&flaw| flaw != Flaw::Gap || outputs[0].elements > 1);
    let (opening, record) = WALKS[random.usize(..WALKS.len())];

    // Loads that all come first make the loop one that works in place.
    let (loads_first, mut body) = (random.bool(), String::new());
    let mut sources = Vec::new();
    for (array, at) in inputs.iter().flat_map(|one| (0..one.elements).map(move |at| (one, at))) {
        let mut source = array.element(at, record);
        if loads_first {
            body +=
                &format!("u{} {}{at} = {source}; ", array.bits, array.name.to_ascii_uppercase());
            source = format!("{}{at}", array.name.to_ascii_uppercase());
        }
        sources.push((source, array.bits));
    }
    let (first, has_fields) = (&sources[0].0, random.usize(..3) == 0);
    for (number, array) in outputs.iter().enumerate() {
        for at in 0..array.elements {
            let value = value(&sources, array.bits, has_fields, number + at > 0, random);
            let value = match flaw.filter(|_| number + at == 0) {
                Some(Flaw::Gap) => continue,
                Some(Flaw::Carried) => "last".into(),
                Some(Flaw::Sum) => format!("{first} * 3 + 5"),
                _ => value,
            };
            body += &format!("{} = {value}; ", array.element(at, record));
        }
    }
    if flaw == Some(Flaw::Carried) || random.bool() {
        body += &format!("last = {first}; ");
    }
    if flaw == Some(Flaw::LeavesEarly) {
        body += &format!("if ((u8){first} == 77) break; ");
    }
    for array in inputs.iter().chain(&outputs).filter(|_| record.is_none()) {
        body +=
            &format!("{} += {}; ", array.name, if array.is_a_struct { 1 } else { array.elements });
    }
    let qualifier = if flaw == Some(Flaw::Volatile) { "volatile" } else { "" };
    let declarations =
        inputs.iter().chain(&outputs).map(|array| array.declared(qualifier)).join(" ");
    let opening =
        opening.replace("C_BYTES", &(outputs[0].elements * outputs[0].bits / 8).to_string());
    let text = format!(
        "int {name}(void *a0, void *b0, void *c0, void *d0, int n) {{\n  {declarations} u32 last = 7;\n  \
         {opening} {{ {body}}}\n  return last + ((char *)c - (char *)c0);\n}}\n"
    );
    Loop { text, flaw }
}

/// An element of so many `bits`, from `sources` that have theirs.
fn value(
    sources: &[(String, usize)],
    bits: usize,
    has_fields: bool,
    may_be_constant: bool,
    random: &mut Rng,
) -> String {
    let (source, own) = &sources[random.usize(..sources.len())];
    match random.usize(..8) {
        0 if may_be_constant => random.u8(..).to_string(),
        1 => format!("{source} >> {}", 8 * random.usize(..own / 8)),
        // LLVM 14 cannot compile a vector of narrower ones.
        2 if *own == 64 => format!("__builtin_bswap64({source})"),
        3 if has_fields => format!("(i{own}){source}"),
        4 if has_fields => format!("~{source}"),
        5.. if has_fields => {
            let (other, low) = (&sources[random.usize(..sources.len())].0, random.usize(1..8));
            let (shift, sign) = (random.usize(..=own - low), ["|", "+", "^"][random.usize(..3)]);
            format!("({source} >> {shift} & {}) {sign} ((u{bits}){other} << {low})", (1 << low) - 1)
        }
        _ => source.clone(),
    }
}
