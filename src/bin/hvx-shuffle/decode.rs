//! `decode`: the mask that a series of instructions performs.

use std::path::Path;

use hvx_shuffle::internals::{self, elements, has_a_control, split_row};
use hvx_shuffle::{Instruction, Lane, Layout, Mask};
use itertools::Itertools;

use crate::args::Flags;
use crate::output::Output;
use crate::{Outcome, files};

/// Names in assembly that stand for one instruction here.
const MNEMONICS: [(&str, &str); 4] = [
    ("vshuff", "vshuffvdd"),
    ("vdeal", "vdealvdd"),
    ("valign", "valignb"),
    ("vlalign", "vlalignb"),
];

pub fn run(words: &[String], flags: &Flags, output: &Output) -> Outcome {
    let (len, mut words) = (flags.settings.vector_bytes.unwrap_or(128), words.iter());
    let mut chain = Mask::new(0..len, Layout::new().vector_bytes(len))?;
    while let Some(name) = words.next() {
        let instruction = instruction(name)?;
        let control = match has_a_control(instruction) {
            true => control(words.next().ok_or(LACKS_A_CONTROL)?, output)?,
            false => String::new(),
        };
        let step = hvx_shuffle::decode(instruction, &control, len)
            .map_err(|error| format!("{name}: {error}"))?;
        chain = followed_by(&chain, &step)?;
    }
    let size = flags.settings.element_bytes().unwrap_or(1);
    let element = |(lane, bytes): (usize, &[Lane])| {
        elements(bytes, size).ok_or_else(|| {
            format!("lane {lane} is not a whole element of {size} bytes; use a smaller --elem")
        })
    };
    let lanes: Vec<Vec<Lane>> =
        chain.lanes().collect_vec().chunks(size).enumerate().map(element).try_collect()?;
    let mask = Mask::new(
        lanes.concat(),
        hvx_shuffle::Layout::new().vector_bytes(len).element_bytes(size),
    )?;
    output.write(format_args!("{mask}\n"))
}

const LACKS_A_CONTROL: &str =
    "give each instruction one control, in quotes if it has spaces: decode vdelta '{1, 1, ...}'";

fn instruction(name: &str) -> Outcome<Instruction> {
    let mnemonic = MNEMONICS.into_iter().find(|(mnemonic, _)| mnemonic.eq_ignore_ascii_case(name));
    internals::instruction(mnemonic.map_or(name, |(_, own)| own)).ok_or_else(|| {
        format!("{name:.40?} is no instruction; name one as in C or LLVM, such as Q6_V_vror_VR or vpackeb").into()
    })
}

fn control(word: &str, output: &Output) -> Outcome<String> {
    let (file, row) = if Path::new(word).is_file() { (word, None) } else { split_row(word) };
    if file != "-" && !Path::new(file).is_file() {
        return Ok(word.into());
    }
    output.must_spare(Path::new(file))?;
    let text = files::read_text(Path::new(file), files::MASK_LIMIT_MIB)?;
    if text.trim().is_empty() {
        return Err(
            format!("{} is empty; it must hold a control", files::shown(Path::new(file))).into()
        );
    }
    Ok(row.map_or(text.clone(), |row| format!("{text}\n[{row}]")))
}

/// Each is repeated on further vectors until the first gives as many as the second takes.
fn followed_by(first: &Mask, second: &Mask) -> Outcome<Mask> {
    let (given, taken) = (first.outputs(), second.inputs());
    let between = given.max(taken);
    let (first, second) = (repeated(first, between / given)?, repeated(second, between / taken)?);
    Ok(first.then(&second)?)
}

fn repeated(mask: &Mask, times: usize) -> Outcome<Mask> {
    let (len, inputs) = (mask.vector_bytes(), mask.inputs());
    let moved = |copy: usize| {
        mask.lanes().map(move |lane| {
            if let Lane::Index(index) = lane {
                Lane::Index(index + copy * inputs * len)
            } else {
                lane
            }
        })
    };
    Ok(Mask::new(
        (0..times).flat_map(moved),
        Layout::new().vector_bytes(len).inputs(times * inputs),
    )?)
}
