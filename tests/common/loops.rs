//! Random loops in C: conversions, written in many ways, and loops that only look like one.

use fastrand::Rng;
use itertools::Itertools;

pub const PRELUDE: &str = "typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32;
typedef unsigned long long u64; typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;
static volatile int zero;
static inline int by_signs(int x) { x &= -(x >= 0); return (-(x >= 255) | x) & 255; }
static inline int by_shifts(int x) { x &= ~(x >> 31); return ((255 - x) >> 31 | x) & 255; }
static inline u8 by_a_mask(int x) { return x & ~255 ? ~x >> 31 : x; }
static inline int by_ifs(int x) { if (x > 255) return 255; if (x < 0) return 0; return x; }
static inline int by_choices(int x) { return x < 0 ? 0 : x < 256 ? x : 255; }\n";

/// Each of those clamps to a byte.
pub const CLAMPS: [&str; 5] = ["by_signs", "by_shifts", "by_a_mask", "by_ifs", "by_choices"];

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
    Carried,
    Volatile,
    LeavesEarly,
    StoresSometimes,
    Counter,
    Divides,
    Accumulates,
    Triangle,
}

impl Flaw {
    /// `cc -v` is to say one of these. LLVM may merge two ways out into one.
    pub fn reasons(self) -> &'static [&'static str] {
        match self {
            Flaw::Carried => &["carries a value"],
            Flaw::Volatile => &["volatile"],
            Flaw::LeavesEarly => &["may leave before", "is not known when it starts"],
            Flaw::StoresSometimes => &["only some trips make one"],
            Flaw::Counter => &["depends on its counter"],
            Flaw::Divides => &["divides by a variable"],
            Flaw::Accumulates => &["stores to one place"],
            Flaw::Triangle => &["is not known when it starts", "only some trips enter"],
        }
    }
}

pub struct Loop {
    /// Of `int NAME(void *, void *, void *, void *, int)`: two inputs, two outputs and a count.
    pub text: String,
    pub flaw: Option<Flaw>,
    /// What the report has if it is lifted whole.
    pub mark: String,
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
    let has_arithmetic = random.bool();
    let mut arrays = |names: &str| {
        let count = 1 + usize::from(random.usize(..3) == 0);
        let array = |name| Array {
            name,
            bits: [8, 8, 8, 16, 16, 32, 64][random.usize(..7 - usize::from(has_arithmetic))],
            elements: random.usize(1..=4),
            is_a_struct: random.bool(),
        };
        names.chars().take(count).map(array).collect_vec()
    };
    let (inputs, outputs) = (arrays("ab"), arrays("cd"));
    let flaws = [
        Flaw::Carried,
        Flaw::Volatile,
        Flaw::LeavesEarly,
        Flaw::StoresSometimes,
        Flaw::Counter,
        Flaw::Divides,
        Flaw::Accumulates,
    ];
    let flaw = flaws.get(random.usize(..28)).copied();
    let has_gaps = random.usize(..4) == 0;
    let (opening, record) = WALKS[random.usize(..WALKS.len())];

    // Loads that all come first make the loop one that works in place.
    let (loads_first, mut body) = (random.bool(), String::new());
    let mut sources = Vec::new();
    // The first array may also be read in its next record.
    let reach = |one: &Array| {
        one.elements
            + usize::from(has_arithmetic && one.name == 'a' && !one.is_a_struct && !loads_first)
    };
    for (array, at) in inputs.iter().flat_map(|one| (0..reach(one)).map(move |at| (one, at))) {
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
            let (is_first, place) = (number + at == 0, array.element(at, record));
            let value = match has_arithmetic {
                true => formula(&sources, 2, random),
                false => value(&sources, array.bits, has_fields, !is_first, random),
            };
            body += &match flaw.filter(|_| is_first) {
                Some(Flaw::Carried) => format!("{place} = last; "),
                Some(Flaw::StoresSometimes) => format!("if ({first} & 4) {place} = {value}; "),
                Some(Flaw::Counter) => format!("{place} = {first} + trips++; "),
                Some(Flaw::Divides) => format!("{place} = 1000 / ((u8){first} + 1); "),
                Some(Flaw::Accumulates) => {
                    format!("{place} = {first}; ((u8 *)d0)[16000] += {first}; ")
                }
                _ if has_gaps && at > 0 && random.bool() => continue,
                _ if has_arithmetic && random.usize(..5) == 0 => {
                    format!(
                        "{{ int x = {value}; if (x < 9) {place} = 9; else if (x > 99) {place} = 0; else {place} = x; }} "
                    )
                }
                _ => format!("{place} = {value}; "),
            };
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
        "int {name}(void *a0, void *b0, void *c0, void *d0, int n) {{\n  {declarations} u32 last = 7, trips = 0;\n  \
         u8 small = n + zero, *table = (u8 *)b0 + 13000; i16 *members = (i16 *)b0 + 100; int large = n * 0x1234567 + zero;\n  \
         {opening} {{ {body}}}\n  return last + ((char *)c - (char *)c0);\n}}\n"
    );
    Loop { text, flaw, mark: "lifted `".into() }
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

/// Of type `int`. It takes some of the `sources`, and may take values in registers and in memory, and a table.
fn formula(sources: &[(String, usize)], depth: usize, random: &mut Rng) -> String {
    let (source, bits) = &sources[random.usize(..sources.len())];
    let Some(depth) = depth.checked_sub(1) else {
        return format!("(int)({}{bits}){source}", ["u", "i"][random.usize(..2)]);
    };
    let (x, constant, by) =
        (formula(sources, depth, random), random.i32(1..300), random.usize(1..12));
    let y = match random.usize(..6) {
        0 => ["small", "large", "members[1]", "members[4]"][random.usize(..4)].into(),
        1 => constant.to_string(),
        _ => formula(sources, depth, random),
    };
    match random.usize(..16) {
        0 | 1 => format!("({x} * {constant} + {y} >> {by})"),
        2 => format!("({x} * {y})"),
        3 => format!("({x} {} {y})", ["-", "^", "|", "+"][random.usize(..4)]),
        4..=6 => format!("{}({x} - {y} >> {})", CLAMPS[random.usize(..CLAMPS.len())], by / 4),
        7 => format!("({x} {} {})", ["/", "%"][random.usize(..2)], constant + 1),
        8 => format!("(int)((u32){x} / {constant})"),
        9 => format!("({x} < {y} ? {x} : {y})"),
        10 => format!("({x} > {constant} ? {x} - {constant} : {constant} - {x})"),
        11 => format!("table[{x} & {}]", [15, 255][random.usize(..2)]),
        12 => format!("(int)({})({x} + {y})", ["i8", "u8", "i16", "u16"][random.usize(..4)]),
        13 => format!("({x} >> (small & 7))"),
        14 => format!("(int)((i64){x} * {y} + (1 << 30) >> 31)"),
        _ => format!("({x} + {y} + 1 >> 1)"),
    }
}
