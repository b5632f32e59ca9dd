//! Reshapes in the style of einops, for one block: `(p c) -> (c p), p=128, c=3`.

use itertools::Itertools;

use super::einops::{self, Brackets};
use super::token::Token;
use super::{Entry, Reading, Written, refuse};
use crate::shuffle::mask::Layout;
use crate::shuffle::pattern::{OUTPUT, product};

pub fn read(tokens: &[Token], layout: Layout) -> Reading<(Vec<Entry>, Layout)> {
    let einops = einops::read(tokens, Brackets::Nothing)?;
    let [left, right] = einops.sides.each_ref().map(|side| side.concat());
    let mut sizes = einops.axes.iter().map(|axis| axis.size).collect_vec();
    // With the number of inputs, one size on the left follows from the others.
    let others = product(left.iter().filter_map(|&axis| sizes[axis]));
    if let Some(&unknown) = left.iter().find(|&&axis| sizes[axis].is_none())
        && layout.inputs.is_some()
        && layout.indices().is_multiple_of(others)
    {
        sizes[unknown] = Some(layout.indices() / others);
    }
    if let Some(axis) = sizes.iter().position(Option::is_none).map(|axis| einops.mentions[axis]) {
        refuse!(
            axis.at,
            "the axis {} has no size; add one, as in `, {}=4`",
            axis.shown(),
            axis.text
        );
    }
    let sizes = sizes.into_iter().flatten().collect_vec();
    let total = |axes: &[usize]| product(axes.iter().map(|&axis| sizes[axis]));
    if total(&left).max(total(&right)) > layout.max_lanes() {
        refuse!(tokens[0].at, "{}", layout.too_many_lanes());
    }
    if let Some(&dropped) = left.iter().find(|&&axis| !einops.is_on(OUTPUT, axis)) {
        let axis = einops.mentions[dropped];
        refuse!(
            axis.at,
            "the axis {} is not on the right; to pick some lanes, use a formula",
            axis.shown()
        );
    }

    let mut indices = vec![0];
    for &axis in &right {
        let place = left.iter().position(|&own| own == axis);
        let stride = place.map_or(0, |place| total(&left[place + 1..]));
        let steps = indices.into_iter().cartesian_product(0..sizes[axis]);
        indices = steps.map(|(start, step)| start + step * stride).collect();
    }
    let inputs = layout.inputs.unwrap_or(total(&left).div_ceil(layout.lanes_per_vector()));
    let entry = |index| Entry { value: Written::Number(index as i64), at: tokens[0].at };
    Ok((indices.into_iter().map(entry).collect(), layout.inputs(inputs)))
}
