//! The examples in the README and docs/ run, and print what they show. Those in Rust are doctests.

use std::path::Path;
use std::process::Command;

use crate::common::command::{PROGRAM, output};
use crate::common::tools::Workshop;
use crate::common::{ROOT, parse};
use hvx_shuffle::{Conversion, Layout, Mask};
use itertools::Itertools;

fn page(name: impl AsRef<Path>) -> String {
    std::fs::read_to_string(Path::new(ROOT).join(name)).unwrap()
}

/// Whether `printed` is `shown`, in which a line `...` stands for any lines.
fn agrees(printed: &[&str], shown: &[&str]) -> bool {
    match shown {
        [] => printed.is_empty(),
        ["...", rest @ ..] => (0..=printed.len()).any(|skipped| agrees(&printed[skipped..], rest)),
        [line, rest @ ..] => printed.first() == Some(line) && agrees(&printed[1..], rest),
    }
}

#[test]
fn each_console_example_prints_what_it_shows() {
    assert!(run_the_examples("```console") >= 8);
}

#[test]
#[ignore = "needs clang-22"]
fn so_does_each_that_needs_a_compiler() {
    assert!(run_the_examples("```terminal") >= 1);
}

/// Runs the commands of the blocks that open with `fence`, and counts them.
fn run_the_examples(fence: &str) -> usize {
    let docs = Path::new(ROOT).join("docs").read_dir().unwrap().map(|file| file.unwrap().path());
    let pages = docs
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .map(page)
        .chain([page("README.md")]);
    let path = format!(
        "{}:{}",
        Path::new(PROGRAM).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let mut count = 0;
    for text in pages {
        let folder = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(
            Path::new(ROOT).join("examples"),
            folder.path().join("examples"),
        )
        .unwrap();
        let blocks = text.split(fence).skip(1).map(|rest| rest.split("\n```").next().unwrap());
        for example in blocks.flat_map(|block| block.split("\n$ ").skip(1)) {
            let (command, shown) = example.split_once('\n').unwrap_or((example, ""));
            let ran = Command::new("bash")
                .args(["-c", &format!("exec 2>&1; {command}")])
                .env("PATH", &path)
                .current_dir(&folder)
                .output();
            let printed = String::from_utf8(ran.unwrap().stdout).unwrap();
            assert!(
                agrees(&printed.lines().collect_vec(), &shown.lines().collect_vec()),
                "$ {command}\n{printed}"
            );
            count += 1;
        }
    }
    count
}

#[test]
fn the_tables_of_masks_are_read_as_they_say() {
    let text = page("docs/masks.md");
    let rows = |heading: &str| {
        let table = text
            .split_once(heading)
            .unwrap()
            .1
            .lines()
            .skip(2)
            .take_while(|line| line.starts_with('|'));
        let rows = table.map(|row| row.split('`').skip(1).step_by(2).collect_vec()).collect_vec();
        assert!(rows.len() >= 2, "{heading}");
        rows
    };
    for row in [rows("| Formula | Lanes |"), rows("| Reshape | Lanes |")].concat() {
        assert_eq!(parse(row[0]).to_string(), row[1]);
    }
    for row in rows("| From | Example |") {
        assert!(
            ["5,", "133,", "65,"]
                .iter()
                .any(|start| parse(row[row.len() - 1]).to_string().starts_with(start)),
            "{row:?}"
        );
    }
    for row in (page("docs/streams.md") + &page("docs/formulas.md"))
        .lines()
        .filter(|line| line.starts_with("| `") && line.contains(" -> "))
    {
        Conversion::parse(row.split('`').nth(1).unwrap(), Layout::new()).unwrap();
    }
    for text in rows("| Text | Why |").concat() {
        assert!(Mask::parse(text, Layout::new()).is_err(), "{text}");
    }
    let [indices, dont_cares, zeros, fills] =
        rows("| Lane | Spellings, in any letter case |").try_into().unwrap();
    assert!(fills.iter().all(|word| parse(word).to_string() == "fill(255)"));
    assert_eq!(parse(&indices.join(" ")).to_string(), "5,31,5,15,5,5,5,5");
    assert!(
        dont_cares.iter().all(|word| parse(word) == parse("u"))
            && zeros.iter().all(|word| parse(word) == parse("z"))
    );
}

#[test]
fn the_picture_in_the_readme_is_current() {
    let folder = tempfile::tempdir().unwrap();
    let picture = folder.path().join("picture.svg");
    output(&["explain", "@rgb_split", "--svg", picture.to_str().unwrap()], "");
    assert!(
        page(picture) == page("docs/rgb_split.svg"),
        "run: hvx-shuffle explain @rgb_split --svg docs/rgb_split.svg"
    );
}

#[test]
#[ignore = "needs clang-22"]
fn the_example_with_qfloat_intrinsics_compiles() {
    let (text, workshop) = (page("docs/formulas.md"), Workshop::new(68, 128));
    let command = text.lines().find(|line| line.ends_with("-o q4_0.h")).unwrap();
    workshop.succeed(&command.replacen("$ hvx-shuffle", PROGRAM, 1));
    workshop.write("own.c", text.split("```c\n").nth(1).unwrap().split("```").next().unwrap());
    let assembly = workshop.succeed(
        "clang-22 --target=hexagon -mv68 -mhvx -O2 -ffreestanding -Wall -Werror -S own.c -o -",
    );
    assert!(assembly.contains(".qf16 = vmpy("));
}
