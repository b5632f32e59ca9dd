//! The notation of einops, for reshapes and for patterns: `(h a) w -> a -w h, a=2`.
//!
//! An axis that is only on the right repeats. A number is an axis of that size: the same axis if it
//! stands once on each side, and otherwise one of its own.

use itertools::Itertools;

use super::token::Token;
use super::{Problem, Reading, refuse};
use crate::shuffle::pattern::{Axis, Bracket, Dimension};

const MAX_TOKENS: usize = 256;
/// A word processor makes a dash of a minus.
pub const REVERSALS: [&str; 3] = ["-", "−", "–"];

/// One axis, whose size is the product of those that it stands for.
pub const ELLIPSIS: &str = "...";
pub const TO_SLICE: &str = "To take a slice, use `--strided`, and pass a pointer to its first element with the whole tensor's strides";
const TO_JOIN: &str = "To join tensors, use `--strided`, and call the function for each with a pointer into the whole output";
const FOR_WINDOWS: &str = "For windows, give each its own axis, as in `w k -> k w`, and pass `--strided` strides that overlap";

/// What the text says, before any rule of a reshape or a pattern.
pub struct Einops<'a> {
    /// Those of the left side, in its order; then those that repeat.
    pub axes: Vec<Axis>,
    /// Where each first stands.
    pub mentions: Vec<Token<'a>>,
    pub sides: [Vec<Dimension>; 2],
}

/// What brackets mean.
#[derive(Clone, Copy, PartialEq)]
pub enum Brackets {
    Dimensions,
    /// Both sides are flat in memory, so they change nothing, and nor do commas.
    Nothing,
}

#[derive(Clone, Copy)]
struct Mention<'a> {
    token: Token<'a>,
    is_reversed: bool,
}

/// The axes of each dimension.
type Side<'a> = Vec<Vec<Mention<'a>>>;

pub fn read<'a>(tokens: &[Token<'a>], brackets: Brackets) -> Reading<Einops<'a>> {
    if let Some(first_too_many) = tokens.get(MAX_TOKENS) {
        refuse!(first_too_many.at, "the text is past the limit of {MAX_TOKENS} words and signs");
    }
    let tokens = without_a_call(tokens);
    let Ok(arrow) = tokens.iter().positions(Token::is_arrow).exactly_one() else {
        refuse!(0, "a pattern has one arrow, as in `h w -> w h`");
    };
    let before_a_size = tokens.iter().position(|token| token.is("=")).map(|at| &tokens[..at]);
    let first_size = before_a_size.map_or(tokens.len(), |before| match before {
        [rest @ .., last] if last.is(")") => {
            rest.iter().rposition(|token| token.is("(")).unwrap_or(0)
        }
        _ => before.len().saturating_sub(1),
    });
    let (text, sizes) = tokens.split_at(first_size.max(arrow + 1));
    let left = side(&text[..arrow], &text[arrow], brackets)?;
    let right = side(&text[arrow + 1..], &text[arrow], brackets)?;
    if let Some(Mention { token, .. }) = left.iter().flatten().find(|own| own.is_reversed) {
        refuse!(
            token.at,
            "the axis {} is reversed on the left; put `-` on the right",
            token.shown()
        );
    }
    let mut einops = Einops::of([left, right])?;
    let (lengths, sizes) = without_lengths(sizes);
    assign_sizes(&sizes, &mut einops.axes)?;
    lengths.into_iter().try_for_each(|length| einops.assign_length(length, brackets))?;
    Ok(einops)
}

/// What `rearrange(x, '...', c=3)` or `Rearrange('...')` is given, without the tensor.
fn without_a_call<'a, 'b>(tokens: &'b [Token<'a>]) -> &'b [Token<'a>] {
    let arguments = match tokens {
        [name, open, tensor, comma, rest @ ..]
            if name.is_word() && open.is("(") && comma.is(",") && !tensor.is_quoted() =>
        {
            rest
        }
        [name, open, rest @ ..]
            if name.is_word() && open.is("(") && rest.first().is_some_and(Token::is_quoted) =>
        {
            rest
        }
        _ => return tokens,
    };
    let is_left_open = arguments.iter().map(Token::nesting).sum::<i32>() < 0;
    match arguments {
        [within @ .., close] if is_left_open && close.is(")") => within,
        _ => arguments,
    }
}

/// `1` and `()` are dimensions without axes.
fn side<'a>(mut tokens: &[Token<'a>], arrow: &Token, brackets: Brackets) -> Reading<Side<'a>> {
    const FILLERS: [&str; 3] = [",", ";", "with"];
    while let [axes @ .., last] = tokens
        && last.is_one_of(&FILLERS)
    {
        tokens = axes;
    }
    let is_idle = |token: &Token| token.is_one_of(&FILLERS) || token.is_one_of(&["(", ")"]);
    let mut tokens =
        tokens.iter().copied().filter(|token| brackets == Brackets::Dimensions || !is_idle(token));
    let mut side = Side::new();
    let mut open = None;
    while let Some(first) = tokens.next() {
        let is_reversed = brackets == Brackets::Dimensions && first.is_one_of(&REVERSALS);
        let token = if is_reversed { tokens.next().unwrap_or(first) } else { first };
        let token = if token.is("…") { Token { text: ELLIPSIS, ..token } } else { token };
        match (token.text, open) {
            ("(", _) if is_reversed => {
                refuse!(first.at, "a bracket cannot be reversed; put `-` before each of its axes")
            }
            ("(", Some(_)) => refuse!(token.at, "brackets do not nest; each is one dimension"),
            ("(", None) => {
                open = Some(token.at);
                side.push(Vec::new());
            }
            (")", Some(_)) if !is_reversed => open = None,
            (")", None) => refuse!(token.at, "this bracket was never opened"),
            (",", _) => refuse!(
                token.at,
                "a pattern has one tensor a side, with spaces between its axes; for several arrays, \
                 give `--elem` a conversion, or use `stream`. {TO_JOIN}"
            ),
            (":" | "::" | "[" | "..", _) => {
                refuse!(token.at, "a pattern takes all of each axis. {TO_SLICE}")
            }
            ("+" | "*", _) => {
                refuse!(token.at, "axes are neither added nor packed. {TO_JOIN}. {FOR_WINDOWS}")
            }
            _ if token.is_word() || token.is_number() || token.is(ELLIPSIS) => {
                side.extend(open.is_none().then(Vec::new));
                let last = side.len() - 1;
                side[last].extend((!token.is("1")).then_some(Mention { token, is_reversed }));
            }
            _ => refuse!(
                token.at,
                "{} is no axis; axes look like `h (w c) -> c w h, c=3`",
                token.shown()
            ),
        }
    }
    match open {
        Some(at) => refuse!(at, "this bracket is never closed"),
        None if side.is_empty() => {
            refuse!(arrow.at, "there must be axes on both sides of the arrow")
        }
        None => Ok(side),
    }
}

impl<'a> Einops<'a> {
    fn of([left, right]: [Side<'a>; 2]) -> Reading<Einops<'a>> {
        let mentions: [Vec<Token>; 2] =
            [&left, &right].map(|side| side.iter().flatten().map(|own| own.token).collect());
        let is_one_axis = |token: &&Token| {
            token.is_word() || mentions[0].iter().any(|own| own.text == token.text)
        };
        for side in &mentions {
            if let Some(twice) =
                side.iter().filter(is_one_axis).duplicates_by(|own| own.text).next()
            {
                refuse!(
                    twice.at,
                    "the axis {} stands twice on one side; give each a name",
                    twice.shown()
                );
            }
        }
        let mut einops =
            Einops { axes: Vec::new(), mentions: Vec::new(), sides: Default::default() };
        for (number, side) in [left, right].into_iter().enumerate() {
            for dimension in side {
                let on_the_left = |own: &Mention| {
                    mentions[0].iter().position(|token| token.text == own.token.text)
                };
                let axes = dimension
                    .iter()
                    .map(|own| einops.axis(own, on_the_left(own).filter(|_| number == 1)));
                let axes = axes.try_collect()?;
                einops.sides[number].push(axes);
            }
        }
        Ok(einops)
    }

    /// The number of the axis, which is new unless it is `known`.
    fn axis(&mut self, mention: &Mention<'a>, known: Option<usize>) -> Reading<usize> {
        let Mention { token, is_reversed } = *mention;
        if let Some(known) = known {
            self.axes[known].is_reversed = is_reversed;
            return Ok(known);
        }
        let size = token.is_number().then(|| size(&token, token.text)).transpose()?;
        self.axes.push(Axis {
            name: token.text.into(),
            size,
            likely: Vec::new(),
            is_reversed: false,
            bracket: None,
        });
        self.mentions.push(token);
        Ok(self.axes.len() - 1)
    }

    /// `(d c)=80` fixes the true length of a padded bracket.
    fn assign_length(&mut self, tokens: &[Token], brackets: Brackets) -> Reading<()> {
        let [open, names @ .., _, _, value] = tokens else {
            unreachable!("a bracket and its length")
        };
        let is_it = |axes: &Dimension| {
            axes.iter().map(|&axis| &*self.axes[axis].name).eq(names.iter().map(|own| own.text))
        };
        let mut places =
            (0..2).filter_map(|side| Some((side, self.sides[side].iter().position(is_it)?)));
        let Some((side, dimension)) = places.next().filter(|_| brackets == Brackets::Dimensions)
        else {
            refuse!(open.at, "this bracket has a length, but is no dimension of a pattern");
        };
        let (fixed, free): (Vec<usize>, Vec<usize>) =
            self.sides[side][dimension].iter().partition(|&&axis| self.axes[axis].size.is_some());
        let is_padded =
            places.next().is_none() && fixed.iter().any(|&axis| self.axes[axis].size > Some(1));
        match free[..] {
            [axis]
                if is_padded
                    && self.axes[axis].likely.is_empty()
                    && self.axes[axis].bracket.is_none() =>
            {
                self.axes[axis].bracket =
                    Some(Bracket { side, dimension, length: size(value, &self.axes[axis].name)? });
                Ok(())
            }
            _ => refuse!(
                open.at,
                "a bracket with a length stands on one side, and has fixed axes and one without a size, as in `(m n) k -> m k n, n=32, (m n)=100`"
            ),
        }
    }

    pub fn is_on(&self, side: usize, axis: usize) -> bool {
        self.sides[side].iter().flatten().contains(&axis)
    }
}

fn size(token: &Token, axis: &str) -> Reading<usize> {
    match token.integer()?.and_then(|size| usize::try_from(size).ok()) {
        Some(size @ 1..) => Ok(size),
        _ => {
            refuse!(token.at, "the size of `{axis}` must be a number from 1, not {}", token.shown())
        }
    }
}

/// Each run of tokens such as `(d c)=80`, and the others.
fn without_lengths<'a, 'b>(mut tokens: &'b [Token<'a>]) -> (Vec<&'b [Token<'a>]>, Vec<Token<'a>>) {
    let (mut lengths, mut others) = (Vec::new(), Vec::new());
    while let [first, rest @ ..] = tokens {
        let close = tokens.iter().position(|token| token.is(")")).filter(|_| first.is("("));
        match close.filter(|&at| at + 2 < tokens.len() && tokens[at + 1].is("=")) {
            Some(at) => {
                lengths.push(&tokens[..at + 3]);
                tokens = &tokens[at + 3..];
            }
            None => {
                others.push(*first);
                tokens = rest;
            }
        }
    }
    (lengths, others)
}

/// `c=3` fixes an axis. After `c=3|4|any` or `c=3|4` it is still an argument.
fn assign_sizes(tokens: &[Token], axes: &mut [Axis]) -> Reading<()> {
    let tokens = tokens.iter().filter(|token| !token.is_one_of(&[",", ";", ")"])).collect_vec();
    let (mut rest, mut assigned) = (&tokens[..], Vec::new());
    while let [name, after @ ..] = rest {
        let [equals, _, ..] = after else { return Err(no_size(name)) };
        if !equals.is("=") || !name.is_word() {
            return Err(no_size(name));
        }
        let Some(axis) = axes.iter_mut().find(|axis| axis.name == name.text) else {
            refuse!(name.at, "{} has a size, but is no axis of the pattern", name.shown());
        };
        if assigned.contains(&name.text) {
            refuse!(name.at, "the axis {} has two sizes", name.shown());
        }
        assigned.push(name.text);
        let more = after[2..].chunks_exact(2).take_while(|pair| pair[0].is("|")).count();
        let values = after[1..].iter().step_by(2).take(1 + more).filter(|value| !value.is("any"));
        let sizes: Vec<usize> = values.map(|value| size(value, name.text)).try_collect()?;
        match sizes[..] {
            [only] if more == 0 => axis.size = Some(only),
            _ => axis.likely = sizes.into_iter().unique().collect(),
        }
        rest = &after[2 + 2 * more..];
    }
    Ok(())
}

fn no_size(token: &Token) -> Problem {
    let message = format!("{} is no size; write `c=3`, or `c=3|4|any`", token.shown());
    Problem { at: token.at, message }
}
