//! As much of the C preprocessor as a pasted header needs: macros without arguments, and an include
//! guard. Any other conditional is refused, since its arms would run together.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::token::Token;
use super::{Reading, refuse};
use crate::error::quoted;

pub struct Macros<'a> {
    text: &'a str,
    /// Each macro's tokens, its name first.
    defined: IndexMap<&'a str, Vec<Token<'a>>, FxBuildHasher>,
    tokens: usize,
    /// Whether the macro in hand takes arguments, and so is never expanded.
    takes_arguments: bool,
    /// Without an `#endif`, `# if ...` is a comment. This is worked out on first use.
    has_endif: Option<bool>,
}

/// The word after the `#`, and the one after that.
fn directive_of(line: &str) -> Option<(&str, &str)> {
    let mut words = line.trim_start().strip_prefix('#')?.split([' ', '\t', '(']);
    let mut next = || words.find(|word| !word.is_empty());
    Some((next()?, next().unwrap_or("")))
}

impl<'a> Macros<'a> {
    pub fn new(text: &'a str) -> Self {
        Macros {
            text,
            defined: IndexMap::default(),
            tokens: 0,
            takes_arguments: false,
            has_endif: None,
        }
    }

    /// How many tokens the macros have held.
    pub fn tokens(&self) -> usize {
        self.tokens
    }

    pub fn body(&self, name: &str) -> Option<&[Token<'a>]> {
        self.defined.get(name).map(|tokens| &tokens[1..])
    }

    /// Looks at the text after a `#define`, before it is scanned.
    pub fn check_define(&mut self, rest: &str) {
        let after_name =
            rest.trim_start().trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
        self.takes_arguments = after_name.starts_with('(');
    }

    /// `tokens` are the name and the body.
    pub fn define(&mut self, tokens: Vec<Token<'a>>) {
        if let Some(name) = tokens.first().filter(|name| name.is_word() && !self.takes_arguments) {
            self.tokens += tokens.len();
            self.defined.insert(name.text, tokens);
        }
    }

    /// Judges a line that starts with `#`, at byte `at`.
    pub fn directive(&mut self, line: &str, at: usize, in_brackets: bool) -> Reading<()> {
        let Some((name, argument)) = directive_of(line) else { return Ok(()) };
        let directives = |text: &'a str| text.split(['\n', '\r']).filter_map(directive_of);
        let touches = line[1..].starts_with(name);
        let is_conditional = matches!(name, "if" | "ifdef" | "ifndef" | "elif" | "else")
            && *self
                .has_endif
                .get_or_insert_with(|| directives(self.text).any(|(name, _)| name == "endif"));
        let is_guard = || {
            name == "ifndef" && directives(&self.text[at..]).nth(1) == Some(("define", argument))
        };
        let hides_lanes =
            in_brackets && touches && matches!(name, "include" | "if" | "ifdef" | "ifndef");
        if is_conditional && !is_guard() || hides_lanes {
            refuse!(
                at,
                "{} needs the C preprocessor; keep only the lanes that apply",
                quoted(&format!("#{name}"))
            );
        }
        if name == "undef" {
            self.defined.swap_remove(argument);
        }
        Ok(())
    }

    /// The mask of a text that has nothing but macros: the body of the one that is a list.
    pub fn only_list(self) -> Reading<Vec<Token<'a>>> {
        let is_list = |tokens: &Vec<Token>| tokens.iter().any(|token| token.is(","));
        let mut lists = self.defined.into_values().filter(is_list);
        match (lists.next(), lists.next()) {
            (_, Some(second)) => {
                refuse!(second[0].at, "a second macro with a list; give one mask at a time")
            }
            (Some(mut only), _) => Ok(only.split_off(1)),
            _ => Ok(Vec::new()),
        }
    }
}
