//! The comparison as an SVG chart: a panel of bars for each figure, on a logarithmic scale.

use std::fmt::Write;

const COLOURS: [&str; 2] = ["#1f6fb2", "#b8bcc2"];
const PANEL: f64 = 250.0;
const LABELS: f64 = 190.0;
const ROW: f64 = 30.0;

/// A label, and for ops, packets and milliseconds: ours, then LLVM's.
pub type Row = (String, [[f64; 2]; 3]);

pub fn draw(rows: &[Row]) -> String {
    let (width, height) = (LABELS + 3.0 * PANEL, 70.0 + ROW * rows.len() as f64 + 20.0);
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" font-family=\"sans-serif\" font-size=\"11\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n"
    );
    let bar = |svg: &mut String, x: f64, y: f64, length: f64, side: usize, label: &str| {
        let _ = write!(
            svg,
            "<rect x=\"{x}\" y=\"{y}\" width=\"{length:.0}\" height=\"11\" fill=\"{}\"/>",
            COLOURS[side]
        );
        let _ =
            writeln!(svg, "<text x=\"{:.0}\" y=\"{}\">{label}</text>", x + length + 4.0, y + 10.0);
    };
    bar(&mut svg, LABELS, 10.0, 14.0, 0, "hvx-shuffle");
    bar(
        &mut svg,
        LABELS + 100.0,
        10.0,
        14.0,
        1,
        "LLVM 22, in its best spelling. Shorter is better; the scales are logarithmic.",
    );
    for (panel, title) in ["ops", "packets", "milliseconds to compile"].into_iter().enumerate() {
        let x = LABELS + PANEL * panel as f64;
        let _ = writeln!(
            svg,
            "<text x=\"{x}\" y=\"52\" font-size=\"13\" font-weight=\"bold\">{title}</text>"
        );
        let (least, most) = (
            [0.7, 0.7, 0.005][panel],
            rows.iter().flat_map(|row| row.1[panel]).fold(2.0, f64::max),
        );
        for (row, (_, figures)) in rows.iter().enumerate() {
            for (side, figure) in figures[panel].into_iter().enumerate() {
                let length = (PANEL - 56.0) * (figure / least).ln().max(0.0) / (most / least).ln();
                let digits = if panel == 2 && figure < 10.0 {
                    2
                } else {
                    usize::from(figure < 100.0 && figure.fract() != 0.0)
                };
                bar(
                    &mut svg,
                    x,
                    62.0 + ROW * row as f64 + 12.0 * side as f64,
                    length,
                    side,
                    &format!("{figure:.digits$}"),
                );
            }
        }
    }
    for (row, (label, _)) in rows.iter().enumerate() {
        let _ = writeln!(
            svg,
            "<text x=\"{}\" y=\"{}\" font-size=\"12\" text-anchor=\"end\">{label}</text>",
            LABELS - 10.0,
            78.0 + ROW * row as f64
        );
    }
    svg + "</svg>\n"
}
