//! Which names a function may have. One rule serves every language, so a batch suits them all.

use crate::error::{Result, invalid, quoted};

const LONGEST: usize = 200;

/// What a C header appends to a name.
const SUFFIXES: [&str; 4] = ["_constants", "_setup", "_apply", "_tables"];

/// Hexagon registers, in any case; and the letters that a number turns into one.
const REGISTERS: &str = "sp fp lr pc gp ugp usr upcycle upcyclelo upcyclehi utimer utimerlo utimerhi \
    pktcount pktcountlo pktcounthi framelimit framekey vtmp gelr gsr gosp gbadva gpcyclelo gpcyclehi \
    stid elr ssr ccr htid badva imask gevb evb modectl syscfg vid iad iel iahl cfgbase diag rev \
    pcyclelo pcyclehi isdbst isdbmbxin isdbmbxout isdben isdbgpr pmuevtcfg pmucfg";
const NUMBERED: &str =
    "r v q p c m g s z lc sa cs sgp badva vid gpmucnt pmucnt isdbcfg brkptpc brkptcfg";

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
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let registers = if stem.len() < name.len() { NUMBERED } else { REGISTERS };
    if lists(registers, &stem.to_ascii_lowercase()) {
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
    let clashes = |suffix| {
        is_taken(&format!("{name}{suffix}")) || name.strip_suffix(suffix).is_some_and(&is_taken)
    };
    if let Some(suffix) = SUFFIXES.into_iter().find(|&suffix| clashes(suffix)) {
        invalid!(
            "the name {} differs from another only by {suffix}, which a C header appends; choose another",
            shown()
        );
    }
    Ok(())
}
