//! Random nests in C: rows, mirrors, transposes, turns and tilings, in any order of loops.

use fastrand::Rng;
use itertools::Itertools;

use super::loops::{Flaw, Loop};

/// The counter of each axis, and its size: at most 100, 24 and 3.
const AXES: [(&str, &str); 3] = [("x", "w"), ("y", "h"), ("z", "p")];

/// Elements between rows. The last makes them overlap in some calls.
const GAPS: [&str; 4] = ["0", "0", "n % 5", "n % 2 - 1"];

/// The declarations of an array's strides, and its element at any point.
fn array(
    name: char,
    axes: &[(&str, &str)],
    is_along_rows: bool,
    random: &mut Rng,
) -> (String, String) {
    let mut order = axes.to_vec();
    random.shuffle(&mut order[usize::from(is_along_rows)..]);
    let (mut declarations, mut terms, mut stride) = (String::new(), Vec::new(), "1".to_owned());
    for (depth, (counter, size)) in order.into_iter().enumerate() {
        let is_mirrored = random.usize(..4) == 0;
        terms.push(if is_mirrored {
            format!("({size} - 1 - {counter}) * {stride}")
        } else {
            format!("{counter} * {stride}")
        });
        let gap = if depth == 0 { GAPS[random.usize(..GAPS.len())] } else { "0" };
        declarations += &format!(
            "int {name}{counter} = {stride} * {size} + {gap}{}; ",
            if gap == "0" { "" } else { " + zero" }
        );
        stride = format!("{name}{counter}");
    }
    (declarations, format!("{name}[{}]", terms.join(" + ")))
}

pub fn random(name: &str, random: &mut Rng) -> Loop {
    let mut axes = AXES[..random.usize(2..=3)].to_vec();
    let bits = if axes.len() == 2 { [8, 16, 32][random.usize(..3)] } else { 8 };
    let is_along_rows = random.bool();
    let [(from, source), (to, place)] =
        ['a', 'c'].map(|name| array(name, &axes, is_along_rows, random));
    let value = match random.usize(..4) {
        0 => format!("(u16){source} * 3 + small >> 2"),
        1 => format!("~{source}"),
        _ => source,
    };
    let flaw = [Flaw::Triangle, Flaw::Counter].get(random.usize(..12)).copied();
    random.shuffle(&mut axes);
    let (outermost, last) = (axes[0].0, axes.len() - 1);
    let opening = |(depth, (i, size)): (usize, &(&str, &str))| match random.usize(..4) {
        _ if depth == last && flaw == Some(Flaw::Triangle) => {
            format!("for (int {i} = 0; {i} < ({size} * {outermost} >> 7) + 2; {i}++)")
        }
        0 => format!("for (int {i} = {size} - 1; {i} >= 0; {i}--)"),
        _ => format!("for (int {i} = 0; {i} < {size}; {i}++)"),
    };
    let loops = axes.iter().enumerate().map(opening).join(" ");
    let value =
        if flaw == Some(Flaw::Counter) { format!("({value}) + {outermost}") } else { value };
    // LLVM unrolls a loop of three trips, so the report does not count it.
    let is_unrolled = flaw.is_none() && random.bool();
    let planes = if is_unrolled { "3" } else { "2 + n % 2 + zero" };
    let mark = if is_unrolled { "` from ".into() } else { format!("` from {} loops", axes.len()) };
    let text = format!(
        "int {name}(void *a0, void *b0, void *c0, void *d0, int n) {{\n  \
         u{bits} *a = a0, *c = c0; u8 small = n + zero; int w = n / 4 + zero, h = n % 13 + 12 + zero, p = {planes};\n  \
         {from}{to}\n  {loops} {place} = {value};\n  return 0;\n}}\n"
    );
    Loop { text, flaw, mark }
}
