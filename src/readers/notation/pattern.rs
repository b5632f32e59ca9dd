//! Patterns for whole tensors: `(h a) w -> a -w h, a=2`.

use itertools::Itertools;

use super::einops::{self, Brackets, ELLIPSIS, Einops, REVERSALS, TO_SLICE};
use super::token::Token;
use super::{Problem, Reading, Slips, checked, refuse, scan};
use crate::error::{Error, Result, invalid};
use crate::shuffle::mask::Layout;
use crate::shuffle::pattern::{Axis, Element, Fill, INPUT, MOST_AXES, OUTPUT, Pattern, product};

/// Each choice of likely sizes, or of none, is a function of its own.
const MOST_CASES: usize = 16;

impl Pattern {
    /// Reads a pattern. Of `layout`, the vector length applies, and the element size, which may be any.
    ///
    /// # Errors
    /// [`Error::Syntax`], which names the axis, for text that cannot be read or is past a limit.
    pub fn parse(text: &str, layout: Layout) -> Result<Pattern> {
        if layout.element_bytes == Some(0) {
            invalid!("an element has at least one byte");
        }
        layout.element_bytes(1).validate()?;
        let text = checked(text)?;
        let tokens = scan::scan(text, &mut Slips::default()).finish();
        tokens
            .and_then(|tokens| read(&tokens, layout))
            .map_err(|Problem { at, message }| Error::at(text, at, message))
    }
}

/// For text that is no mask or conversion: what to say, if it is a pattern.
pub fn instead(tokens: &[Token], layout: Layout) -> Option<Problem> {
    // Names and numbers alone are more likely fields.
    tokens.iter().find(|token| token.is_one_of(&["(", "="]) || token.is_one_of(&REVERSALS))?;
    let subtracts =
        |(one, next): (&Token, &Token)| one.is_number() && next.is_sign() && one.touches(next);
    (!tokens.iter().tuple_windows().any(subtracts)).then_some(())?;
    let pattern = read(tokens, layout).ok()?;
    let is_a_number = |axis: &Axis| axis.name.starts_with(|first: char| first.is_ascii_digit());
    (!pattern.axes.iter().any(|axis| axis.is_reversed && is_a_number(axis))).then_some(())?;
    let needs_a_function = |axis: &&Axis| axis.size.is_none() || axis.is_reversed;
    let axis = pattern.axes.iter().find(needs_a_function)?;
    let cause = match axis.size {
        None => format!("has no size; add one, as in `, {}=4`, or", axis.name),
        Some(_) => "is reversed; for that,".into(),
    };
    let at = tokens.iter().find(|token| token.text == axis.name)?.at;
    Some(Problem {
        at,
        message: format!(
            "the axis `{}` {cause} use `rearrange`, which takes whole tensors",
            axis.name
        ),
    })
}

fn read(tokens: &[Token], layout: Layout) -> Reading<Pattern> {
    let einops = einops::read(tokens, Brackets::Dimensions)?;
    for (number, (axis, token)) in einops.axes.iter().zip(&einops.mentions).enumerate() {
        match (einops.is_on(INPUT, number), einops.is_on(OUTPUT, number), axis.size) {
            _ if token.text.contains('.') && token.text != ELLIPSIS => {
                refuse!(token.at, "{} is no axis", token.shown())
            }
            (true, true, _) | (false, _, Some(_)) | (_, false, Some(1)) => {}
            _ if token.text == ELLIPSIS => refuse!(token.at, "`...` must stand on both sides"),
            (false, ..) => refuse!(
                token.at,
                "the axis {} is only on the right; to repeat, give it one size, as in `, {}=2`",
                token.shown(),
                token.text
            ),
            (_, false, _) => refuse!(token.at, "{}", only_on_the_left(token, &einops)),
        }
    }
    check_limits(&einops, layout.element_bytes.unwrap_or(1))?;
    Ok(Pattern {
        sides: einops.sides,
        axes: einops.axes,
        element: Element::Bytes(layout.element_bytes.unwrap_or(1)),
        vector_bytes: layout.vector_bytes,
        is_padded: false,
        fill: Fill::Constant(0),
    })
}

fn only_on_the_left(token: &Token, einops: &Einops) -> String {
    let letters = |name: &str| name.to_lowercase().chars().sorted_unstable().collect_vec();
    let spaced = |name: &str| name.chars().join(" ");
    match &einops.mentions[..] {
        [left, right] if letters(left.text) == letters(right.text) => format!(
            "{} is read as one axis; part axes with spaces, as in `{} -> {}`",
            token.shown(),
            spaced(left.text),
            spaced(right.text)
        ),
        _ => format!(
            "the axis {} is only on the left; every element must go somewhere. {TO_SLICE}",
            token.shown()
        ),
    }
}

fn check_limits(einops: &Einops, element_bytes: usize) -> Reading<()> {
    for side in &einops.sides {
        if let Some(&axis) = side.iter().flatten().nth(MOST_AXES) {
            let token = einops.mentions[axis];
            refuse!(token.at, "the axis {} is past the limit of {MOST_AXES} a side", token.shown());
        }
        if side.len() > MOST_AXES {
            refuse!(0, "a side has {} dimensions; the limit is {MOST_AXES}", side.len());
        }
    }
    let (mut cases, mut bytes) = (1, element_bytes);
    for (axis, token) in einops.axes.iter().zip(&einops.mentions) {
        (cases, bytes) =
            (cases * (axis.likely.len() + 1), product([bytes, axis.longest()].into_iter()));
        if cases > MOST_CASES {
            refuse!(
                token.at,
                "with the axis {}, the likely sizes give {cases} cases; the limit is {MOST_CASES}",
                token.shown()
            );
        }
        if bytes > Pattern::MOST_BYTES {
            refuse!(
                token.at,
                "with the axis {}, the tensor is past the limit of 1 GiB",
                token.shown()
            );
        }
    }
    Ok(())
}
