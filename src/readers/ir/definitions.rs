//! What a module says of its metadata and of its globals.

use itertools::Itertools;

use super::{Module, Token, Types, tokens};

/// No node that is looked into has more.
const MOST_TOKENS: usize = 1 << 10;

impl<'a> Module<'a> {
    /// The tokens from `at` to the end of their first bracket.
    fn bracket(&self, at: usize) -> Vec<Token<'a>> {
        let mut depth = 0;
        let goes_on = |token: &Token| {
            depth += token.nesting();
            depth > 0 || token.nesting() == 0
        };
        tokens(self.text, at).take_while_inclusive(goes_on).take(MOST_TOKENS).collect()
    }

    /// The tokens of a node of metadata, such as `!7`.
    pub(crate) fn node(&self, name: &str) -> Vec<Token<'a>> {
        self.definitions
            .get(name)
            .filter(|_| name.starts_with('!'))
            .map_or(Vec::new(), |&at| self.bracket(at))
    }

    /// What follows `key:` in such a node.
    fn entry(&self, node: &str, key: &str) -> Option<&'a str> {
        let node = self.node(node);
        Some(node.windows(3).find(|own| own[0].text == key && own[1].text == ":")?[2].text)
    }

    /// The file and the line of a `DILocation`.
    pub(crate) fn place(&self, node: &str) -> Option<(&'a str, u32)> {
        let file = self.entry(self.entry(self.entry(node, "scope")?, "file")?, "filename")?;
        Some((
            file.trim_matches('"'),
            self.entry(node, "line")?.parse().ok().filter(|&line| line > 0)?,
        ))
    }

    /// A number that no node has, nor any after it.
    pub(crate) fn first_free_node(&self) -> u64 {
        let numbers =
            self.definitions.keys().filter_map(|name| name.strip_prefix('!')?.parse::<u32>().ok());
        numbers.max().map_or(0, |last| u64::from(last) + 1)
    }

    /// The size of a global array. `name` has its `@`.
    pub(crate) fn global_bytes(&self, name: &str, types: &Types<'a, '_>) -> Option<u32> {
        let words =
            tokens(self.text, *self.definitions.get(name).filter(|_| name.starts_with('@'))?);
        let mut words = words.take_while(|word| word.text != "=");
        words.find(|word| matches!(word.text, "global" | "constant"))?;
        let kind = words.next().filter(|open| open.text == "[")?;
        Some(types.shape(&self.bracket(kind.at))?.bytes)
    }
}
