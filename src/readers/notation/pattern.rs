//! Patterns for whole tensors: `(h a) w -> a -w h, a=2`.

use itertools::Itertools;

use super::conversion::ARROWS;
use super::reshape::{self, Parts};
use super::token::Token;
use super::{Problem, Reading, Slips, checked, refuse, scan};
use crate::error::{Error, Result};
use crate::shuffle::mask::Layout;
use crate::shuffle::pattern::{Axis, Dimension, INPUT, MOST_AXES, OUTPUT, Pattern, product};

/// Each choice of likely sizes, or of none, is a function of its own.
const MOST_CASES: usize = 16;

/// An axis, where it stands.
#[derive(Clone, Copy)]
struct Mention<'a> {
    token: Token<'a>,
    is_reversed: bool,
}

type Side<'a> = Vec<Vec<Mention<'a>>>;

impl Pattern {
    /// Reads a pattern. Of `layout`, the element size and the vector length apply.
    ///
    /// # Errors
    /// [`Error::Syntax`], which names the axis, for text that cannot be read or is past a limit.
    pub fn parse(text: &str, layout: Layout) -> Result<Pattern> {
        layout.validate()?;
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
    tokens.iter().find(|token| token.is_one_of(&["(", "=", "-", "−"]))?;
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
    let mut arrows = tokens.iter().filter(|token| token.is_one_of(&ARROWS));
    let (Some(arrow), None) = (arrows.next(), arrows.next()) else {
        refuse!(0, "a pattern has one arrow, as in `h w -> w h`");
    };
    let Parts { left, right, sizes } = reshape::parts(tokens)?;
    let is_a_call = left.first().is_some_and(|first| first.at > tokens[0].at);
    let right = match right {
        [axes @ .., close] if is_a_call && sizes.is_empty() && close.is(")") => axes,
        _ => right,
    };
    let sides = [side(left, arrow)?, side(right, arrow)?];
    let mentions = sides.each_ref().map(|side| side.concat());
    if let Some(reversed) = mentions[INPUT].iter().find(|mention| mention.is_reversed) {
        let axis = reversed.token;
        refuse!(axis.at, "the axis {} is reversed on the left; put `-` on the right", axis.shown());
    }

    let named = mentions.concat().into_iter().unique_by(|mention| mention.token.text).collect_vec();
    let number =
        |mention: &Mention| named.iter().position(|own| own.token.text == mention.token.text);
    let is_in =
        |side: usize, axis: &Axis| mentions[side].iter().find(|own| own.token.text == axis.name);
    let mut axes: Vec<Axis> = named.iter().map(|mention| axis(mention.token)).try_collect()?;
    assign_sizes(sizes, &mut axes)?;
    for (axis, Mention { token, .. }) in axes.iter_mut().zip(&named) {
        match (is_in(INPUT, axis), is_in(OUTPUT, axis), axis.size) {
            (Some(_), Some(mention), _) => axis.is_reversed = mention.is_reversed,
            (None, _, Some(_)) | (_, None, Some(1)) => {}
            (None, ..) => refuse!(
                token.at,
                "the axis {} is only on the right; to repeat, give it one size, as in `, {}=2`",
                token.shown(),
                token.text
            ),
            (_, None, _) => refuse!(
                token.at,
                "the axis {} is only on the left; every element must go somewhere",
                token.shown()
            ),
        }
    }
    let dimension = |axes: &Vec<Mention>| axes.iter().filter_map(number).collect::<Dimension>();
    let pattern = Pattern {
        sides: sides.each_ref().map(|side| side.iter().map(dimension).collect()),
        axes,
        element_bytes: layout.element_bytes.unwrap_or(1),
        vector_bytes: layout.vector_bytes,
        is_padded: false,
    };
    check_limits(&pattern, &named)?;
    Ok(pattern)
}

/// `1` and `()` are dimensions without axes.
fn side<'a>(mut tokens: &[Token<'a>], arrow: &Token) -> Reading<Side<'a>> {
    while let [axes @ .., last] = tokens
        && last.is_one_of(&[",", ";", "with"])
    {
        tokens = axes;
    }
    let (mut side, mut open) = (Side::new(), None);
    let mut tokens = tokens.iter().copied();
    while let Some(first) = tokens.next() {
        let is_reversed = first.is_one_of(&["-", "−"]);
        let token = if is_reversed { tokens.next().unwrap_or(first) } else { first };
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
                "a pattern has one tensor a side, with spaces between its axes; for several arrays use `stream`"
            ),
            ("..." | "…", _) => refuse!(
                token.at,
                "`...` has no fixed number of axes; name it as one axis, whose size is their product"
            ),
            _ if token.is_word() && !token.text.contains('.') || token.is_number() => {
                let earlier = || side.iter().flatten();
                if earlier().any(|mention| mention.token.text == token.text) {
                    refuse!(token.at, "the axis {} stands twice on one side", token.shown());
                }
                if earlier().count() == MOST_AXES && !token.is("1") {
                    refuse!(
                        token.at,
                        "the axis {} is past the limit of {MOST_AXES} a side",
                        token.shown()
                    );
                }
                side.extend(open.is_none().then(Vec::new));
                let last = side.len() - 1;
                side[last].extend((!token.is("1")).then_some(Mention { token, is_reversed }));
            }
            _ => refuse!(
                token.at,
                "{} is no axis; a pattern looks like `h (w c) -> c w -h, c=3`",
                token.shown()
            ),
        }
        if side.len() > 2 * MOST_AXES {
            refuse!(token.at, "this dimension is past the limit of {} a side", 2 * MOST_AXES);
        }
    }
    match open {
        Some(at) => refuse!(at, "this bracket is never closed"),
        None if side.is_empty() => refuse!(arrow.at, "a pattern needs axes on both sides"),
        None => Ok(side),
    }
}

fn axis(token: Token) -> Reading<Axis> {
    let size = if token.is_number() { Some(size(&token, token.text)?) } else { None };
    Ok(Axis { name: token.text.into(), size, likely: Vec::new(), is_reversed: false })
}

fn size(token: &Token, axis: &str) -> Reading<usize> {
    match token.integer()?.and_then(|size| usize::try_from(size).ok()) {
        Some(size @ 1..) => Ok(size),
        _ => {
            refuse!(token.at, "the size of `{axis}` must be a number from 1, not {}", token.shown())
        }
    }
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

fn check_limits(pattern: &Pattern, named: &[Mention]) -> Reading<()> {
    let (mut cases, mut bytes) = (1, pattern.element_bytes);
    for (axis, Mention { token, .. }) in pattern.axes.iter().zip(named) {
        let longest = axis.likely.iter().copied().chain(axis.size).max().unwrap_or(1);
        (cases, bytes) = (cases * (axis.likely.len() + 1), product([bytes, longest].into_iter()));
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
