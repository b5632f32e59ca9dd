//! Text to [`Mask`]: one tokeniser, and a few rules that find the lanes in what people paste.

mod formula;
mod list;
mod reshape;
mod token;
mod tree;
mod typed;

use crate::error::{Error, Result, invalid};
use crate::mask::{Lane, Layout, Mask};
use token::Token;

/// The longest text that is read.
const MAX_TEXT_BYTES: usize = 2 << 20;

/// How deep brackets and expressions may nest.
const MAX_NESTING: usize = 64;

/// What is wrong, at this byte of the text.
struct Problem {
    at: usize,
    message: String,
}

type Reading<T> = Result<T, Problem>;

/// Returns a [`Problem`] with a formatted message.
macro_rules! refuse {
    ($at:expr, $($message:tt)*) => {
        return Err($crate::notation::Problem { at: $at, message: format!($($message)*) })
    };
}
use refuse;

#[derive(Clone, Copy, PartialEq)]
enum Value {
    /// An index, or -1 for a don't-care.
    Number(i64),
    Zero,
    Any,
}

/// A lane as it was written, and where.
#[derive(Clone, Copy)]
struct Entry {
    value: Value,
    at: usize,
}

impl Mask {
    /// Reads a mask from text: a list as people type it or as C, Rust, Python, Halide, LLVM or MLIR
    /// print it; a formula; or a reshape. Types in the text set the element size and the inputs.
    ///
    /// ```
    /// use hvx_shuffle::{Layout, Mask};
    ///
    /// let read = |text| Mask::parse(text, Layout::new()).map(|mask| mask.to_string());
    /// assert_eq!(read("[5, -1, zero, 0x10]")?, "5,u,z,16");
    /// assert_eq!(read("z if i == 2 else 2 * i for i in 0..4")?, "0,2,z,6");
    /// assert_eq!(read("(p c) -> (c p), p=2, c=3")?, "0,3,1,4,2,5");
    /// assert!(read("0, 1O").unwrap_err().to_string().starts_with("line 1, column 4"));
    /// # Ok::<(), hvx_shuffle::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Syntax`], with the line and column, for text that cannot be read, is ambiguous or is
    /// past a limit; otherwise as for [`Mask::new`].
    pub fn parse(text: &str, layout: Layout) -> Result<Mask> {
        layout.validate()?;
        let (lanes, layout) = located(text, |tokens| {
            let (entries, layout) = read(tokens, layout)?;
            Ok((lanes(&entries, layout)?, layout))
        })?;
        Mask::new(lanes, layout)
    }
}

/// The numbers of a list or formula, which need not be indices.
pub fn numbers(text: &str) -> Result<Vec<i64>> {
    located(text, |tokens| {
        let number = |entry: &Entry| match entry.value {
            Value::Number(number) => Ok(number),
            Value::Zero | Value::Any => refuse!(entry.at, "a control holds only numbers"),
        };
        read(tokens, Layout::new())?.0.iter().map(number).collect()
    })
}

/// Runs `reader` on the tokens, and gives its problem a line and column.
fn located<T>(text: &str, reader: impl FnOnce(&[Token]) -> Reading<T>) -> Result<T> {
    if text.len() > MAX_TEXT_BYTES {
        invalid!("the text has {} bytes; the limit is {MAX_TEXT_BYTES}", text.len());
    }
    let text = text.trim_start_matches('\u{feff}');
    let read = token::tokens(text).and_then(|tokens| reader(&tokens));
    read.map_err(|Problem { at, message }| Error::at(text, at, message))
}

fn read(tokens: &[Token], layout: Layout) -> Reading<(Vec<Entry>, Layout)> {
    if let Some(keyword) = tokens.iter().position(typed::is_keyword) {
        typed::read(tokens, keyword, layout)
    } else if tokens.iter().any(|token| token.is("for")) {
        Ok((formula::read(tokens, layout)?, layout))
    } else if tokens.iter().any(|token| token.is("->")) {
        reshape::read(tokens, layout)
    } else {
        Ok((list::statement(&tree::nodes(tokens)?)?, layout))
    }
}

fn lanes(entries: &[Entry], layout: Layout) -> Reading<Vec<Lane>> {
    if let Some(first_too_many) = entries.get(layout.max_lanes()) {
        refuse!(first_too_many.at, "{}", layout.too_many_lanes());
    }
    let indices = layout.indices() as i64;
    let lane = |(lane, entry): (usize, &Entry)| match entry.value {
        Value::Zero => Ok(Lane::Zero),
        Value::Any | Value::Number(-1) => Ok(Lane::Any),
        Value::Number(index) if index >= indices => {
            refuse!(entry.at, "{}", layout.out_of_range(lane, index))
        }
        Value::Number(index @ 0..) => Ok(Lane::Index(index as usize)),
        Value::Number(index) => refuse!(entry.at, "lane {lane} is {index}; {}", list::ALLOWED),
    };
    entries.iter().enumerate().map(lane).collect()
}
