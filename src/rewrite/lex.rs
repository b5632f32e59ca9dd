//! Tokens of textual LLVM IR. Only as much is understood as finding shuffles safely needs.

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    /// Its first byte in the module.
    pub at: usize,
}

impl<'a> Token<'a> {
    pub fn end(&self) -> usize {
        self.at + self.text.len()
    }

    /// The name of a local value, however it is quoted.
    pub fn local(&self) -> Option<&'a str> {
        self.text.strip_prefix('%').map(|name| name.trim_matches('"'))
    }

    /// 1 for an opening bracket, and -1 for a closing one.
    pub fn nesting(&self) -> i32 {
        match self.text {
            "(" | "[" | "{" | "<" => 1,
            ")" | "]" | "}" | ">" => -1,
            _ => 0,
        }
    }
}

/// Every token outside comments. A string, with any sigil before it, is one token.
pub fn tokens(module: &str, start: usize) -> impl Iterator<Item = Token<'_>> {
    let mut at = start;
    let in_word = |c: char| c.is_ascii_alphanumeric() || "_.$-+".contains(c);
    std::iter::from_fn(move || {
        let mut rest = module[at..].trim_start();
        while rest.starts_with(';') || rest.starts_with("/*") {
            let (close, skip) = if rest.starts_with(';') { ("\n", 1) } else { ("*/", 2) };
            rest = rest[skip..].split_once(close).map_or("", |(_, after)| after).trim_start();
        }
        let first = rest.chars().next()?;
        let sigil = usize::from("%@!#".contains(first));
        let length = match rest[sigil..].strip_prefix('"') {
            Some(string) => string.find('"').map_or(rest.len(), |close| sigil + close + 2),
            None => (sigil + rest[sigil..].find(|c| !in_word(c)).unwrap_or(rest.len() - sigil))
                .max(first.len_utf8()),
        };
        let token = Token { text: &rest[..length], at: module.len() - rest.len() };
        at = token.end();
        Some(token)
    })
}

/// How many tokens the bracket that starts `tokens` spans, with the one that closes it.
pub fn bracketed(tokens: &[Token]) -> Option<usize> {
    let mut depth = 0;
    let closes = |token: &Token| {
        depth += token.nesting();
        depth <= 0
    };
    tokens.iter().position(closes).map(|last| last + 1)
}
