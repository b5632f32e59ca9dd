//! Reshapes in the style of einops: `(p c) -> (c p), p=128, c=3`.
//!
//! Both sides are flat in memory, so brackets change nothing and only the order of the axes counts.
//! An axis that is only on the right repeats. A number is an axis of that size, and the same axis
//! if it stands once on each side.

use super::conversion::ARROWS;
use super::token::Token;
use super::{Entry, Reading, Written, refuse};
use crate::shuffle::mask::Layout;

const MAX_TOKENS: usize = 256;

/// What stands before the arrow, after it, and from the first size on.
pub struct Parts<'a, 'b> {
    pub left: &'b [Token<'a>],
    pub right: &'b [Token<'a>],
    pub sizes: &'b [Token<'a>],
}

/// `tokens` hold an arrow.
pub fn parts<'a, 'b>(tokens: &'b [Token<'a>]) -> Reading<Parts<'a, 'b>> {
    if let Some(first_too_many) = tokens.get(MAX_TOKENS) {
        refuse!(first_too_many.at, "the reshape is past the limit of {MAX_TOKENS} words and signs");
    }
    let arrow = tokens.iter().position(|token| token.is_one_of(&ARROWS)).unwrap_or(0);
    // In `rearrange(x, '...')`, the pattern starts after the first argument.
    let start = match tokens {
        [name, open, _, comma, ..]
            if name.is_word() && open.is("(") && comma.is(",") && arrow > 3 =>
        {
            4
        }
        _ => 0,
    };
    let sizes_start = tokens
        .iter()
        .position(|token| token.is("="))
        .map_or(tokens.len(), |at| at.saturating_sub(1))
        .max(arrow + 1);
    let (left, right) = (&tokens[start..arrow], &tokens[arrow + 1..sizes_start]);
    Ok(Parts { left, right, sizes: &tokens[sizes_start..] })
}

pub fn read(tokens: &[Token], layout: Layout) -> Reading<(Vec<Entry>, Layout)> {
    let parts = parts(tokens)?;
    let (left, right) = (axes(parts.left)?, axes(parts.right)?);
    if left.is_empty() || right.is_empty() {
        refuse!(
            tokens[0].at,
            "a reshape needs axes on both sides, as in `(p c) -> (c p), p=128, c=3`"
        );
    }
    let mut sizes = sizes(parts.sizes, &[&left[..], &right].concat())?;

    let most = layout.max_lanes();
    let given = |sizes: &[(&str, usize)], axis: &Token| {
        let named = sizes.iter().find(|size| size.0 == axis.text).map(|size| size.1);
        named.or_else(|| axis.text.parse().ok().filter(|&size| size > 0))
    };
    // With the number of inputs, one size on the left follows from the others.
    if let Some(unknown) =
        left.iter().find(|axis| given(&sizes, axis).is_none()).filter(|_| layout.inputs.is_some())
    {
        let others =
            left.iter().filter_map(|axis| given(&sizes, axis)).fold(1, usize::saturating_mul);
        sizes.extend(
            layout
                .indices()
                .is_multiple_of(others)
                .then_some((unknown.text, layout.indices() / others)),
        );
    }
    let size = |axis: &Token| match given(&sizes, axis) {
        Some(size) => Ok(size),
        None => refuse!(
            axis.at,
            "the axis {} has no size; add one, as in `, {}=4`",
            axis.shown(),
            axis.text
        ),
    };
    let total = |side: &[Token]| match side
        .iter()
        .try_fold(1usize, |total, axis| Ok(total.saturating_mul(size(axis)?)))?
    {
        total if total > most => refuse!(side[0].at, "{}", layout.too_many_lanes()),
        total => Ok(total),
    };
    let (inputs, _) = (total(&left)?.div_ceil(layout.lanes_per_vector()), total(&right)?);
    for axis in left.iter().filter(|axis| !axis.is("1")) {
        let count = |side: &[Token]| side.iter().filter(|other| other.text == axis.text).count();
        match (count(&left), count(&right)) {
            (1, 1) => {}
            (_, 0) => refuse!(
                axis.at,
                "the axis {} is not on the right; to pick some lanes, use a formula",
                axis.shown()
            ),
            _ => refuse!(axis.at, "several axes are called {}; give them names", axis.shown()),
        }
    }

    let mut indices = vec![0];
    for axis in &right {
        let place = left.iter().position(|other| other.text == axis.text);
        let (stride, size) = (place.map_or(Ok(0), |place| total(&left[place + 1..]))?, size(axis)?);
        indices = indices
            .into_iter()
            .flat_map(|start| (0..size).map(move |step| start + step * stride))
            .collect();
    }
    let entry = |index| Entry { value: Written::Number(index as i64), at: tokens[0].at };
    Ok((indices.into_iter().map(entry).collect(), layout.inputs(layout.inputs.unwrap_or(inputs))))
}

fn axes<'a>(tokens: &[Token<'a>]) -> Reading<Vec<Token<'a>>> {
    let mut axes: Vec<Token> = Vec::new();
    for token in tokens.iter().filter(|token| !token.is_one_of(&["(", ")", ",", ";", "with"])) {
        if !token.is_word() && !token.is_number() {
            refuse!(
                token.at,
                "{} is no axis; a reshape looks like `(p c) -> (c p), p=128, c=3`",
                token.shown()
            );
        }
        if token.is_word() && axes.iter().any(|axis| axis.text == token.text) {
            refuse!(token.at, "the axis {} stands twice on one side", token.shown());
        }
        axes.push(*token);
    }
    Ok(axes)
}

fn sizes<'a>(tokens: &[Token<'a>], axes: &[Token]) -> Reading<Vec<(&'a str, usize)>> {
    let tokens: Vec<&Token> =
        tokens.iter().filter(|token| !token.is_one_of(&[",", ";", ")"])).collect();
    let mut sizes: Vec<(&str, usize)> = Vec::new();
    for assignment in tokens.chunks(3) {
        let name = assignment[0];
        let size = match assignment {
            [_, equals, size] if equals.is("=") => size.integer()?.filter(|&size| size > 0),
            _ => None,
        };
        let Some(size) = size else {
            refuse!(name.at, "a size is an axis, `=` and a number from 1, as in `c=3`")
        };
        if !axes.iter().any(|axis| axis.is_word() && axis.text == name.text)
            || sizes.iter().any(|size| size.0 == name.text)
        {
            refuse!(name.at, "{} is not an axis, or has two sizes", name.shown());
        }
        sizes.push((name.text, usize::try_from(size).unwrap_or(usize::MAX)));
    }
    Ok(sizes)
}
