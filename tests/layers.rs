//! Imports run one way. `src/lib.rs` declares the parts in groups, and each may use only those of earlier groups.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::common::ROOT;

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.with_extension("rs")],
    }
}

/// The first names of its paths from the crate's root. `depth` is how many `super`s lead there.
fn imports(text: &str, depth: usize) -> Vec<String> {
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let code = code.lines().filter(|line| !line.trim_start().starts_with("//")).join("\n");
    let code = code.replace(&"super::".repeat(depth), "crate::");
    let name = |rest: &str| rest.chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect();
    code.split("crate::").skip(1).map(name).collect()
}

#[test]
fn no_part_imports_one_beside_or_above_it() {
    let src = Path::new(ROOT).join("src");
    let root = fs::read_to_string(src.join("lib.rs")).unwrap();
    let part = |line: &str| Some(line.split_once("mod ")?.1.strip_suffix(';')?.to_owned());
    let groups = root.split("\n\n").map(|group| group.lines().filter_map(part).collect_vec());
    let (mut below, mut seen) = (Vec::new(), 0);
    for group in groups {
        for (part, file) in group
            .iter()
            .flat_map(|part| sources(&src.join(part)).into_iter().map(move |file| (part, file)))
        {
            let path = file.strip_prefix(&src).unwrap();
            if path.to_string_lossy().contains("tests") {
                continue;
            }
            let depth = path.iter().count() - usize::from(path.ends_with("mod.rs"));
            for import in imports(&fs::read_to_string(&file).unwrap(), depth) {
                assert!(
                    import == *part || below.contains(&import),
                    "{path:?} imports `crate::{import}`"
                );
                seen += 1;
            }
        }
        below.extend(group);
    }
    assert!(below.len() > 10 && seen > 500, "{below:?} {seen}");
}
