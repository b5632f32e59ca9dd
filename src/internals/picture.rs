//! The steps as an SVG picture: a row of lanes for each value. The hue of a lane says which input
//! it comes from, and it darkens towards that input's last lane.

use itertools::Itertools;

use super::values::{Row, Values};
use crate::api::Program;
use crate::error::{Result, invalid};
use crate::shuffle::mask::Lane;

const LABELS: usize = 290;
const LANES: usize = 768;
const MARGIN: usize = 16;

/// Beyond this many rows they are thin, and each layer of steps gets one label.
const ROOMY_ROWS: usize = 48;

/// A row is up to 8 KB of text, and a viewer slows down long before it runs out of memory.
const MAX_ROWS: usize = 1024;

struct Canvas {
    svg: String,
    y: usize,
    inputs: usize,
}

/// A program's name and sizes, on one line.
pub fn title(name: &str, program: &Program) -> String {
    let mask = program.mask();
    format!(
        "{}: {} -> {} vectors of {} bytes, {}-byte elements, {}",
        name.replace(char::is_control, " "),
        mask.inputs(),
        mask.outputs(),
        mask.vector_bytes(),
        mask.element_bytes(),
        program.arch()
    )
}

pub fn picture(name: &str, program: &Program) -> Result<String> {
    let values = Values::of(program);
    let rows = values.inputs.len() + values.steps.iter().map(|step| step.rows.len()).sum::<usize>();
    if rows > MAX_ROWS {
        invalid!("the picture would have {rows} rows of lanes, and the limit is {MAX_ROWS}");
    }
    let mut canvas = Canvas { svg: String::new(), y: MARGIN, inputs: values.inputs.len() };
    canvas.text(
        MARGIN,
        "font-weight=\"bold\"",
        &format!("{}; ops {}", title(name, program), program.cost().ops),
    );
    canvas.y += 28;
    let inputs = values.inputs.iter().collect_vec();
    if rows <= ROOMY_ROWS {
        canvas.block(&["inputs".into()], &inputs, true);
        values.steps.iter().for_each(|step| {
            canvas.block(std::slice::from_ref(&step.text), &step.rows.iter().collect_vec(), true)
        });
    } else {
        canvas.block(&[format!("in0 to in{}", inputs.len() - 1)], &inputs, false);
        for (depth, steps) in
            &values.steps.iter().sorted_by_key(|step| step.depth).chunk_by(|step| step.depth)
        {
            let steps = steps.collect_vec();
            let rows = steps
                .iter()
                .flat_map(|step| &step.rows)
                .sorted_by_key(|row| row.outputs.first())
                .collect_vec();
            let outputs = rows.iter().filter(|row| !row.outputs.is_empty()).count();
            let mut labels = vec![
                format!("layer {depth}: {} steps, such as", steps.len()),
                steps[0].text.clone(),
            ];
            labels.extend((outputs > 0).then(|| format!("{outputs} outputs, in order")));
            canvas.block(&labels, &rows, false);
        }
    }
    canvas.text(
        MARGIN,
        "fill=\"#555\"",
        "hue: which input; darker: a later lane of it; black: zero; brown: a fill; grey: anything",
    );
    let (width, height) = (LABELS + LANES + 130, canvas.y + 2 * MARGIN);
    Ok(format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
         font-family=\"monospace\" font-size=\"12\" shape-rendering=\"crispEdges\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{}</svg>\n",
        canvas.svg
    ))
}

impl Canvas {
    fn text(&mut self, x: usize, style: &str, text: &str) {
        let text = text
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
            .replace(['\u{fffe}', '\u{ffff}'], " ");
        self.svg += &format!("<text x=\"{x}\" y=\"{}\" {style}>{text}</text>\n", self.y + 12);
    }

    /// Rows with `labels` on their left; and, if they are `roomy`, their names on their right.
    fn block(&mut self, labels: &[String], rows: &[&Row], roomy: bool) {
        let top = self.y;
        for label in labels {
            self.text(MARGIN, "", label);
            self.y += 16;
        }
        let labels_end = std::mem::replace(&mut self.y, top);
        for row in rows {
            self.lanes(&row.lanes, if roomy { 16 } else { 5 });
            if roomy {
                self.text(
                    LABELS + LANES + 8,
                    if row.outputs.is_empty() { "" } else { "font-weight=\"bold\"" },
                    &row.label(),
                );
            }
            self.y += if roomy { 18 } else { 5 };
        }
        self.y = self.y.max(labels_end) + 10;
    }

    fn lanes(&mut self, lanes: &[Lane], height: usize) {
        let (width, mut x) = (LANES / lanes.len(), LABELS);
        for (count, colour) in
            lanes.iter().map(|&lane| colour(lane, lanes.len(), self.inputs)).dedup_with_count()
        {
            self.svg += &format!(
                "<rect x=\"{x}\" y=\"{}\" width=\"{}\" height=\"{height}\" fill=\"{colour}\"/>",
                self.y,
                count * width
            );
            x += count * width;
        }
        self.svg.push('\n');
    }
}

fn colour(lane: Lane, per_vector: usize, inputs: usize) -> String {
    match lane {
        Lane::Index(index) => {
            let hue = (210 + 330 * (index / per_vector) / inputs.max(2)) % 360;
            hex(hue, 80 - 3 * (16 * (index % per_vector) / per_vector))
        }
        Lane::Zero => "black".into(),
        Lane::Fill(_) => "#664400".into(),
        _ => "#ddd".into(),
    }
}

/// The colour with this hue in degrees and lightness in percent. Not every renderer knows `hsl()`.
fn hex(hue: usize, lightness: usize) -> String {
    const SATURATION: f64 = 0.7;
    let lightness = lightness as f64 / 100.0;
    let reach = SATURATION * lightness.min(1.0 - lightness);
    let [red, green, blue] = [0.0, 8.0, 4.0].map(|turn: f64| {
        let hour = (turn + hue as f64 / 30.0) % 12.0;
        (255.0 * (lightness - reach * (hour - 3.0).min(9.0 - hour).clamp(-1.0, 1.0))).round() as u8
    });
    format!("#{red:02x}{green:02x}{blue:02x}")
}

#[cfg(test)]
mod tests {
    #[test]
    fn hues_become_the_colours_that_css_gives_them() {
        assert_eq!([0, 120, 210].map(|hue| super::hex(hue, 50)), ["#d92626", "#26d926", "#2680d9"]);
    }
}
