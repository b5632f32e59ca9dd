//! A table in assembly: `.byte 5, 1`, with any labels and alignment round it.

use super::list::{self, Dialect};
use super::token::{Token, lines};
use super::{Entry, Reading, refuse, tree};

const DATA: [&str; 9] = ["byte", "half", "hword", "short", "2byte", "word", "long", "int", "4byte"];
const HARMLESS: [&str; 11] = [
    "section", "data", "rodata", "text", "globl", "global", "type", "size", "align", "p2align",
    "balign",
];

pub fn has_data(tokens: &[Token]) -> bool {
    tokens.windows(2).any(|pair| pair[0].text == "." && pair[1].is_one_of(&DATA))
}

pub fn read(tokens: &[Token]) -> Reading<Vec<Entry>> {
    let (mut entries, mut first_directive) = (Vec::new(), None);
    for line in lines(tokens) {
        let label = line.iter().take(3).position(|token| token.is(":"));
        if let Some(at) = label.filter(|_| !entries.is_empty()) {
            refuse!(line[at].at, "a second table; give one mask at a time");
        }
        match &line[label.map_or(0, |colon| colon + 1)..] {
            [] => {}
            [dot, name, ..] if dot.is(".") && name.is_one_of(&HARMLESS) => {}
            [dot, name, values @ ..] if dot.is(".") && name.is_one_of(&DATA) => {
                if !name.is(first_directive.get_or_insert(name.text)) {
                    refuse!(name.at, "these values differ in size from those before them");
                }
                if let Some(semicolon) = values.iter().find(|token| token.is(";")) {
                    refuse!(
                        semicolon.at,
                        "this `;` may start a comment or a statement; use // or a new line"
                    );
                }
                list::list(&tree::nodes(values)?, Dialect::Code, &mut entries)?;
            }
            [first, rest @ ..] => {
                let word = rest.first().filter(|_| first.is(".")).unwrap_or(first);
                refuse!(
                    word.at,
                    "{} would have to be assembled; list every value with .byte",
                    word.shown()
                )
            }
        }
    }
    Ok(entries)
}
