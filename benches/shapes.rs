//! Hunts for cliffs: it draws patterns and sizes as networks and cameras have them, and prints how far their
//! calls are over the floor, in the model.
//!
//! ```sh
//! cargo bench --bench shapes           # or with `-- SEED`
//! ```

use fastrand::Rng;
use hvx_shuffle::{Layout, Options, Pattern, rearrange};
use itertools::Itertools;
use rayon::prelude::*;

const CALLS: usize = 200;
const WORST: usize = 10;
/// Of a tensor. A smaller one is mostly the call's set-up.
const BYTES: std::ops::Range<usize> = 16 << 10..4 << 20;

const NETWORKS: [&str; 16] = [
    "n h w c -> n c h w",
    "n c h w -> n h w c",
    "h w c -> w h c",
    "n (g c) h w -> n (c g) h w",
    "n h w (g c) -> n h w (c g)",
    "n (h a) (w b) c -> n h w (a b c)",
    "n (c a b) h w -> n c (h a) (w b)",
    "n c (h p) (w q) -> n (h w) (p q c)",
    "n (h p) (w q) c -> (n h w) (p q) c",
    "n s heads d -> n heads s d",
    "n s heads d -> n heads d s",
    "n s (g heads d) -> g n heads s d",
    "s (d a) -> s (a d)",
    "o c y x -> y x c o",
    "o c y x -> o y x c",
    "s d -> d s",
];
const CAMERAS: [&str; 8] = [
    "rows columns colours -> colours rows columns",
    "colours rows columns -> rows columns colours",
    "rows columns colours -> columns -rows colours",
    "rows columns colours -> rows -columns colours",
    "rows columns colours -> rows columns -colours",
    "rows columns -> -columns rows",
    "(rows a) (columns b) -> a b rows columns",
    "(rows p) (columns q) -> rows columns p q",
];

fn sizes_of(axis: &str) -> &'static [usize] {
    match axis {
        "n" => &[1, 1, 1, 2, 4],
        "h" | "w" => &[7, 13, 14, 19, 28, 38, 56, 75, 112, 224],
        "c" => &[1, 3, 3, 4, 8, 16, 24, 32, 40, 58, 64, 96, 144, 256, 512],
        "o" => &[16, 32, 64, 96, 128, 512],
        "g" | "a" | "b" => &[2, 2, 3, 4],
        "p" | "q" => &[4, 7, 8, 14, 16],
        "y" | "x" => &[1, 3, 3, 5, 7],
        "s" => &[1, 49, 77, 128, 197, 384, 1500],
        "heads" => &[3, 6, 8, 12, 32],
        "d" => &[32, 40, 64, 80, 128],
        "rows" => &[30, 120, 224, 240, 360, 480, 720],
        "columns" => &[40, 160, 224, 320, 426, 640, 1280],
        "colours" => &[1, 2, 3, 3, 4],
        _ => unreachable!("{axis} has sizes"),
    }
}

struct Call {
    text: &'static str,
    element_bytes: usize,
    sizes: Vec<(String, usize)>,
}

impl Call {
    fn random(random: &mut Rng) -> Call {
        let text = random.choice(NETWORKS.into_iter().chain(CAMERAS).collect_vec()).unwrap();
        let open = Pattern::parse(text, Layout::new()).unwrap();
        loop {
            let element_bytes = random.choice([1, 1, 2, 4]).unwrap();
            let size = |axis: &str| (axis.into(), *random.choice(sizes_of(axis)).unwrap());
            let sizes: Vec<(String, usize)> = open.arguments().map(size).collect();
            if BYTES.contains(&sizes.iter().fold(element_bytes, |bytes, own| bytes * own.1)) {
                return Call { text, element_bytes, sizes };
            }
        }
    }

    fn with_its_sizes(&self) -> String {
        let sizes = self.sizes.iter().map(|(axis, size)| format!(", {axis}={size}"));
        format!("{}{}", self.text, sizes.format(""))
    }

    /// Its cycles over the floor, and the kilobytes of its function.
    fn measure(&self, is_sized: bool) -> [f64; 2] {
        let text = if is_sized { self.with_its_sizes() } else { self.text.into() };
        let pattern = Pattern::parse(&text, Layout::new().element_bytes(self.element_bytes));
        let function = rearrange(&pattern.unwrap(), &Options::new()).unwrap();
        let arguments = self.sizes.iter().filter(|_| !is_sized).map(|own| own.1).collect_vec();
        let cost = function.cost_of_a_call(&arguments).unwrap();
        [f64::from(cost.cycles) / f64::from(cost.floor), f64::from(function.code_bytes()) / 1024.0]
    }
}

impl std::fmt::Display for Call {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "'{}' --elem {}", self.with_its_sizes(), self.element_bytes)
    }
}

fn spread(figures: impl Iterator<Item = f64>) -> String {
    let all = figures.sorted_by(f64::total_cmp).collect_vec();
    let mean = (all.iter().map(|one| one.ln()).sum::<f64>() / all.len() as f64).exp();
    let [least, median, most_of_them, most] =
        [0, 50, 90, 100].map(|percent| all[(all.len() - 1) * percent / 100]);
    format!(
        "mean {mean:.1}; least {least:.1}, median {median:.1}, 90% {most_of_them:.1}, most {most:.1}"
    )
}

fn main() {
    let seed = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(1);
    let mut random = Rng::with_seed(seed);
    let calls = (0..CALLS).map(|_| Call::random(&mut random)).collect_vec();
    for (title, is_sized) in [("Sizes at run time", false), ("Sizes in the pattern", true)] {
        let figures: Vec<_> = calls.par_iter().map(|call| call.measure(is_sized)).collect();
        println!("{title}");
        println!("  over the floor: {}", spread(figures.iter().map(|own| own[0])));
        println!("  kilobytes:      {}", spread(figures.iter().map(|own| own[1])));
        let largest = figures.iter().position_max_by(|a, b| a[1].total_cmp(&b[1])).unwrap();
        println!("  the largest:    {}", calls[largest]);
        let worst =
            figures.iter().zip(&calls).k_largest_by(WORST, |a, b| a.0[0].total_cmp(&b.0[0]));
        for ([ratio, _], call) in worst {
            println!("  {ratio:5.1}  {call}");
        }
    }
}
