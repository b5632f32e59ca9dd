//! A comparison as an SVG chart: a panel of bars for each figure, on a logarithmic scale.

use std::fmt::Write;

const COLOURS: [&str; 3] = ["#1f6fb2", "#b8bcc2", "#d9822b"];
const PANEL: f64 = 250.0;
const LABELS: f64 = 190.0;

/// A label, and for each panel a figure for each side.
pub type Row = (String, Vec<Vec<f64>>);

/// Each panel has a title, and the figure at which its bars start.
pub fn draw(sides: &[&str], panels: &[(&str, f64)], rows: &[Row]) -> String {
    let pitch = 6.0 + 12.0 * sides.len() as f64;
    let (width, height) = (LABELS + PANEL * panels.len() as f64, 90.0 + pitch * rows.len() as f64);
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
    let mut x = 10.0;
    for (side, name) in sides.iter().enumerate() {
        bar(&mut svg, x, 10.0, 14.0, side, name);
        x += 30.0 + 6.0 * name.len() as f64;
    }
    let _ = writeln!(
        svg,
        "<text x=\"{x}\" y=\"20\">Shorter is better; the scales are logarithmic.</text>"
    );
    for (panel, &(title, least)) in panels.iter().enumerate() {
        let x = LABELS + PANEL * panel as f64;
        let _ = writeln!(
            svg,
            "<text x=\"{x}\" y=\"52\" font-size=\"13\" font-weight=\"bold\">{title}</text>"
        );
        let most = rows.iter().flat_map(|row| &row.1[panel]).copied().fold(2.0, f64::max);
        for (row, (_, figures)) in rows.iter().enumerate() {
            for (side, &figure) in figures[panel].iter().enumerate() {
                let length = (PANEL - 56.0) * (figure / least).ln().max(0.0) / (most / least).ln();
                let digits = if least < 0.1 && figure < 10.0 {
                    2
                } else {
                    usize::from(figure < 100.0 && figure.fract() != 0.0)
                };
                bar(
                    &mut svg,
                    x,
                    62.0 + pitch * row as f64 + 12.0 * side as f64,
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
            78.0 + pitch * row as f64
        );
    }
    svg + "</svg>\n"
}
