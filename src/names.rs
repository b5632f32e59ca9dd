//! Which names a function may have. One rule serves every language, so a batch suits them all.

use crate::error::{Result, invalid, quoted};

const LONGEST: usize = 200;

/// What a C header appends to a name.
const SUFFIXES: [&str; 4] = ["_constants", "_setup", "_apply", "_tables"];

/// What the assembler takes for a register, in any letter case: these words, and these stems with a
/// number below the count.
const REGISTERS: &str = "sp fp lr pc gp ugp usr upcycle upcyclelo upcyclehi utimer utimerlo utimerhi \
    pktcount pktcountlo pktcounthi framelimit framekey vtmp gelr gsr gosp gbadva gpcyclelo gpcyclehi \
    stid elr ssr ccr htid badva imask evb modectl syscfg vid cfgbase diag rev pcyclelo pcyclehi \
    isdbst isdbmbxin isdbmbxout isdben isdbgpr pmuevtcfg pmucfg c30 c31";
const NUMBERED: [(&str, u8); 7] = [
    ("r v g", 32),
    ("q p pmucnt", 4),
    ("c", 20),
    ("s", 81),
    ("gpmucnt", 8),
    ("m lc sa cs sgp badva", 2),
    ("isdbcfg brkptpc brkptcfg", 2),
];

/// C and C++ keywords, and the names that a compiler or a standard header takes for itself.
const KEYWORDS: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char \
    char8_t char16_t char32_t class co_await co_return co_yield compl concept const const_cast \
    consteval constexpr constinit continue decltype default delete do double dynamic_cast else enum \
    explicit export extern false float for friend goto if inline int long main mutable namespace new \
    noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast \
    requires restrict return short signed sizeof static static_assert static_cast struct switch \
    template this thread_local throw true try typedef typeid typename typeof typeof_unqual union \
    unsigned using virtual void volatile wchar_t while xor xor_eq linux unix std NULL";
const PREFIXES: [&str; 5] = ["__", "Q6_", "HVX_", "hvx_shuffle_", "HEXAGON_"];

fn lists(words: &str, word: &str) -> bool {
    words.contains(word)
        && words.as_bytes().split(|&byte| byte == b' ').any(|listed| listed == word.as_bytes())
}

fn is_register(name: &str) -> bool {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let digits = &name[stem.len()..];
    let number = digits.parse::<u8>().ok().filter(|_| digits == "0" || !digits.starts_with('0'));
    let numbers = |&(stems, count): &(&str, u8)| {
        number.is_some_and(|number| number < count) && lists(stems, stem)
    };
    lists(REGISTERS, name) || NUMBERED.iter().any(numbers)
}

pub fn check(name: &str, is_taken: impl Fn(&str) -> bool) -> Result<()> {
    let shown = || quoted(name);
    let is_identifier = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_identifier || name.len() > LONGEST {
        invalid!(
            "the name {} is not an identifier: up to {LONGEST} letters, digits and _, not starting with a digit",
            shown()
        );
    }
    if is_register(&name.to_ascii_lowercase()) {
        invalid!("the name {} is a Hexagon register; choose another", shown());
    }
    let reserved = name
        .strip_prefix('_')
        .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase()));
    if reserved || PREFIXES.iter().any(|prefix| name.starts_with(prefix)) || lists(KEYWORDS, name) {
        invalid!("the name {} is a keyword or is reserved in C; choose another", shown());
    }
    if is_taken(name) {
        invalid!("the name {} is used twice; each shuffle needs its own", shown());
    }
    let clashes = |suffix: &str| {
        is_taken(&[name, suffix].concat()) || name.strip_suffix(suffix).is_some_and(&is_taken)
    };
    if let Some(suffix) = SUFFIXES.into_iter().find(|&suffix| clashes(suffix)) {
        invalid!(
            "the name {} differs from another only by {suffix}, which a C header appends; choose another",
            shown()
        );
    }
    Ok(())
}

/// Parameters for the axes with these names, which clash with nothing in C or in IR.
pub fn parameter_names<'a>(axes: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut names = Vec::new();
    for (number, axis) in axes.enumerate() {
        let is_plain = axis.starts_with(|c: char| c.is_ascii_alphabetic())
            && axis.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && !PREFIXES.iter().any(|prefix| axis.starts_with(prefix));
        let stem = axis.trim_end_matches(|c: char| c.is_ascii_digit());
        // The pointers, their strides, types, and the variables of a loop in C.
        let is_taken = lists(KEYWORDS, axis)
            || lists("in out", stem)
            || axis == "padding"
            || axis.contains("_stride")
            || axis.ends_with("_t")
            || axis.ends_with('_')
            || stem != axis && lists("t w n", stem);
        let mut name = match (is_plain, is_taken) {
            (true, false) => axis.into(),
            (true, true) => format!("{axis}_size"),
            (false, _) if axis == "..." => "batch".into(),
            (false, _) => format!("axis_{number}"),
        };
        while names.contains(&name) {
            name += "_again";
        }
        names.push(name);
    }
    names
}

/// Likewise for the arguments of a conversion, which follow parameters whose names are `taken`.
pub fn argument_names<'a>(
    arguments: impl Iterator<Item = &'a str> + Clone,
    taken: &[&str],
) -> Vec<String> {
    let plain = parameter_names(arguments.clone());
    let mut names = Vec::new();
    for (number, (written, plain)) in arguments.zip(plain).enumerate() {
        let mut name = if plain == written { plain } else { format!("argument{number}") };
        while taken.contains(&&*name) || names.contains(&name) {
            name += "_again";
        }
        names.push(name);
    }
    names
}
