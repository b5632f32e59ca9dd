//! Text to [`Mask`]. Each form is read whole, and what fits no form is refused, never skipped.

mod assembler;
mod call;
mod comment;
mod conversion;
mod declaration;
mod einops;
mod formula;
mod list;
mod macros;
mod pattern;
mod reshape;
mod scan;
mod table;
mod token;
mod tree;
mod typed;

use itertools::Itertools;

use crate::error::{Error, Result, Warning, invalid};
use crate::shuffle::conversion::Conversion;
use crate::shuffle::mask::{Lane, Layout, Mask};

/// The longest text that is read.
const MAX_TEXT_BYTES: usize = 2 << 20;

/// How deep brackets and expressions may nest.
const MAX_NESTING: usize = 64;

/// What is wrong, or probably wrong, at this byte of the text.
struct Problem {
    at: usize,
    message: String,
}

type Reading<T> = Result<T, Problem>;

/// Returns a [`Problem`] with a formatted message.
macro_rules! refuse {
    ($at:expr, $($message:tt)*) => {
        return Err($crate::readers::notation::Problem { at: $at, message: format!($($message)*) })
    };
}
use refuse;

/// What is legal, but probably a slip. Each message is kept once, where it first applies.
#[derive(Default)]
struct Slips(Vec<Problem>);

impl Slips {
    fn note(&mut self, at: usize, message: &str) {
        if self.0.iter().all(|slip| slip.message != message) {
            self.0.push(Problem { at, message: message.into() });
        }
    }

    fn into_warnings(self, text: &str) -> Vec<Warning> {
        self.0.into_iter().map(|Problem { at, message }| Warning::at(text, at, message)).collect()
    }
}

/// A lane as it was written.
#[derive(Clone, Copy, PartialEq)]
enum Written {
    /// An index, or -1 for a don't-care.
    Number(i64),
    Zero,
    Any,
    /// It may be signed or unsigned, so it takes 65 bits.
    Fill(i128),
}

/// A lane, and where it was written.
#[derive(Clone, Copy)]
struct Entry {
    value: Written,
    at: usize,
}

impl Mask {
    /// Reads a mask from text: a list as people type it or as C, Rust, Python, Halide, LLVM or MLIR
    /// print it; a formula; a reshape; or a [`Conversion`] of whole bytes, as one block. Types in
    /// the text set the element size and the inputs.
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
        Mask::parse_with_warnings(text, layout).map(|(mask, _)| mask)
    }

    /// [`parse`](Self::parse), with a warning for what is legal but probably a slip.
    ///
    /// ```
    /// use hvx_shuffle::{Layout, Mask};
    ///
    /// let (mask, warnings) = Mask::parse_with_warnings("i - 1 for i in 0..3", Layout::new())?;
    /// assert_eq!(mask.to_string(), "u,0,1");
    /// assert!(warnings[0].to_string().contains("lane 0 comes to -1"));
    /// # Ok::<(), hvx_shuffle::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`parse`](Self::parse).
    pub fn parse_with_warnings(text: &str, layout: Layout) -> Result<(Mask, Vec<Warning>)> {
        match parse(text, layout)? {
            (Shuffle::Mask(mask), warnings) => Ok((mask, warnings)),
            (Shuffle::Conversion(conversion), warnings) => match conversion.block() {
                Some(mask) => Ok((mask.clone(), warnings)),
                None => invalid!(
                    "a mask moves whole bytes, and this conversion moves bits; read it with `Conversion::parse`"
                ),
            },
        }
    }
}

/// Whatever a text says.
#[derive(Clone, Debug)]
pub enum Shuffle {
    /// A list, a formula or a reshape.
    Mask(Mask),
    /// Records with named fields.
    Conversion(Box<Conversion>),
}

#[cfg(feature = "internals")]
impl Shuffle {
    /// The mask, or for bit fields the whole bytes of a block. Its sizes are those of the shuffle.
    pub fn whole_bytes(&self) -> &Mask {
        match self {
            Shuffle::Mask(mask) => mask,
            Shuffle::Conversion(conversion) => &conversion.whole_bytes,
        }
    }

    /// A mask converts records that are all its input vectors. Few expect that, so it is warned of.
    pub fn into_conversion(self) -> (Conversion, Option<String>) {
        let conversion = match self {
            Shuffle::Conversion(conversion) => return (*conversion, None),
            Shuffle::Mask(mask) => Conversion::from(&mask),
        };
        let warning = format!(
            "this is a mask, so a record is all its vectors, {} bytes in and {} out; \
             to count smaller records, write a conversion such as `r g b -> r, g, b`",
            conversion.input_sizes()[0],
            conversion.output_sizes()[0]
        );
        (conversion, Some(warning))
    }

    /// The conversion, if no mask can stand for it.
    pub fn bit_fields(&self) -> Option<&Conversion> {
        match self {
            Shuffle::Conversion(conversion) if conversion.block().is_none() => Some(conversion),
            _ => None,
        }
    }
}

/// A form that has been read.
enum Form {
    Lanes(Vec<Entry>, Layout),
    Conversion(Box<Conversion>),
}

/// [`Mask::parse_with_warnings`], but a conversion stays one.
pub fn parse(text: &str, layout: Layout) -> Result<(Shuffle, Vec<Warning>)> {
    layout.validate()?;
    let (text, mut slips) = (checked(text)?, Slips::default());
    let located = |Problem { at, message }| Error::at(text, at, message);
    let shuffle = match read(text, layout, &mut slips).map_err(located)? {
        Form::Conversion(conversion) => Shuffle::Conversion(conversion),
        Form::Lanes(entries, layout) => {
            let lanes = lanes(&entries, layout).map_err(located)?;
            Shuffle::Mask(Mask::new(lanes, layout.without_zero_index())?)
        }
    };
    Ok((shuffle, slips.into_warnings(text)))
}

/// The numbers of a list or formula, which need not be indices.
pub fn numbers(text: &str) -> Result<Vec<i64>> {
    let text = checked(text)?;
    let number = |entry: &Entry| match entry.value {
        Written::Number(number) => Ok(number),
        _ => refuse!(entry.at, "a control holds only numbers"),
    };
    let numbers = |form| match form {
        Form::Lanes(entries, _) => entries.iter().map(number).collect(),
        Form::Conversion(_) => refuse!(0, "a control holds only numbers"),
    };
    read(text, Layout::new(), &mut Slips::default())
        .and_then(numbers)
        .map_err(|Problem { at, message }| Error::at(text, at, message))
}

#[cfg(feature = "internals")]
pub fn has_an_arrow(text: &str) -> bool {
    scan::scan(text, &mut Slips::default()).tokens.iter().any(token::Token::is_arrow)
}

/// How many pairs of braces have no others within them.
pub fn inner_braces(text: &str) -> usize {
    let tokens = scan::scan(text, &mut Slips::default()).tokens;
    let braces = tokens.iter().map(|token| token.text).filter(|text| matches!(*text, "{" | "}"));
    braces.tuple_windows().filter(|&two: &(_, _)| two == ("{", "}")).count()
}

fn checked(text: &str) -> Result<&str> {
    if text.len() > MAX_TEXT_BYTES {
        invalid!("the text has {} bytes; the limit is {MAX_TEXT_BYTES}", text.len());
    }
    Ok(text.trim_start_matches('\u{feff}'))
}

/// Tells the forms apart, and hands the text to the reader of its own.
fn read(text: &str, layout: Layout, slips: &mut Slips) -> Reading<Form> {
    let scanned = scan::scan(text, slips);
    // The code round a typed shuffle is no business of ours, and need not scan cleanly.
    if let Some(keyword) = typed::keyword(&scanned.tokens)? {
        let (entries, layout) = typed::read(text, &scanned.tokens, keyword, layout)?;
        return Ok(Form::Lanes(entries, layout));
    }
    let tokens = scanned.finish()?;
    let (whole, (title, tokens)) = (&tokens, table::split_title(&tokens, slips));
    let entries = if conversion::has_formulas(tokens)
        && einops::read(tokens, einops::Brackets::Nothing).is_err()
    {
        return records(whole, layout, slips)
            .map_err(|problem| pattern::instead(tokens, layout).unwrap_or(problem));
    } else if tokens.iter().any(|token| token.is("for")) {
        formula::read(tokens, layout, slips)?
    } else if tokens.iter().any(token::Token::is_arrow) {
        return match reshape::read(tokens, layout) {
            Ok((entries, layout)) => Ok(Form::Lanes(with_zeros(entries, layout), layout)),
            Err(_) if conversion::is_likely(tokens) => records(whole, layout, slips),
            Err(problem) => Err(problem),
        }
        .map_err(|problem| pattern::instead(tokens, layout).unwrap_or(problem));
    } else if assembler::has_data(tokens) {
        assembler::read(tokens)?
    } else {
        let entries = declaration::statement(&tree::nodes(tokens)?)?;
        table::inspect(title, tokens, layout, slips)?;
        entries
    };
    Ok(Form::Lanes(with_zeros(entries, layout), layout))
}

fn records(tokens: &[token::Token], layout: Layout, slips: &mut Slips) -> Reading<Form> {
    let conversion = conversion::read(tokens, layout, slips)?;
    let (block, at) = (&conversion.whole_bytes, tokens[0].at);
    if layout.element_bytes.is_some_and(|size| size != 1)
        || layout.inputs.is_some_and(|count| count != block.inputs())
    {
        refuse!(
            at,
            "a conversion sets its own element size and inputs; give a field its width, as in `x:16`"
        );
    }
    conversion::note_axes(tokens, slips);
    Ok(Form::Conversion(Box::new(conversion)))
}

/// Turns the number that the caller says stands for zero into zero.
fn with_zeros(mut entries: Vec<Entry>, layout: Layout) -> Vec<Entry> {
    let zero = layout.zero_index.map(Written::Number);
    for entry in entries.iter_mut().filter(|entry| Some(entry.value) == zero) {
        entry.value = Written::Zero;
    }
    entries
}

fn lanes(entries: &[Entry], layout: Layout) -> Reading<Vec<Lane>> {
    if let Some(first_too_many) = entries.get(layout.max_lanes()) {
        refuse!(first_too_many.at, "{}", layout.too_many_lanes());
    }
    let (indices, most) = (layout.indices() as i64, i128::from(layout.element_mask()));
    let lane = |(lane, entry): (usize, &Entry)| match entry.value {
        Written::Zero => Ok(Lane::Zero),
        Written::Fill(value) if (-(most / 2 + 1)..=most).contains(&value) => {
            Ok(Lane::Fill((value & most) as u64))
        }
        Written::Fill(value) => refuse!(entry.at, "{}", layout.unfit_fill(lane, value)),
        Written::Any | Written::Number(-1) => Ok(Lane::Any),
        Written::Number(index) if index >= indices => {
            refuse!(entry.at, "{}", layout.out_of_range(lane, index))
        }
        Written::Number(index @ 0..) => Ok(Lane::Index(index as usize)),
        Written::Number(index) => refuse!(entry.at, "lane {lane} is {index}; {}", list::ALLOWED),
    };
    entries.iter().enumerate().map(lane).collect()
}
