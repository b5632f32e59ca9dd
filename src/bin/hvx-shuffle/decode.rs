//! `decode`: the mask that a series of instructions performs.

use std::path::Path;

use hvx_shuffle::{Instruction, Lane, Mask};
use itertools::Itertools;

use crate::args::Flags;
use crate::output::Output;
use crate::{Outcome, files};

pub fn run(words: &[String], flags: &Flags, output: &Output) -> Outcome {
    let len = flags.hvx.unwrap_or(128);
    let (steps, []) = words.as_chunks() else {
        return Err("give each instruction one control, in quotes if it has spaces: decode vdelta '{1, 1, ...}'".into());
    };
    let mut bytes: Option<Vec<usize>> = None;
    for [name, control] in steps {
        let text = if control == "-" || Path::new(control).is_file() {
            output.must_spare(Path::new(control))?;
            files::read_text(Path::new(control), files::MASK_LIMIT_MIB)?
        } else {
            control.clone()
        };
        let mask = hvx_shuffle::decode(instruction(name)?, &text, len)
            .map_err(|error| format!("{name}: {error}"))?;
        let step = mask
            .lanes()
            .filter_map(|lane| if let Lane::Index(index) = lane { Some(index) } else { None })
            .collect_vec();
        bytes = Some(match bytes {
            Some(before) if before.len() != step.len() => {
                return Err("delta passes and pair shuffles cannot be mixed".into());
            }
            Some(before) => step.into_iter().map(|index| before[index]).collect(),
            None => step,
        });
    }

    let size = flags.elem.unwrap_or(1);
    let element = |(lane, bytes): (usize, &[usize])| {
        let whole =
            bytes[0].is_multiple_of(size) && bytes.iter().copied().eq(bytes[0]..bytes[0] + size);
        whole.then_some(bytes[0] / size).ok_or_else(|| {
            format!("lane {lane} is not a whole element of {size} bytes; use a smaller --elem")
        })
    };
    let lanes: Vec<usize> =
        bytes.unwrap_or_default().chunks(size).enumerate().map(element).try_collect()?;
    let mask = Mask::new(lanes, crate::args::layout(Some(len), Some(size), None))?;
    output.write(format_args!("{mask}\n"))
}

fn instruction(name: &str) -> Outcome<Instruction> {
    let own = match name.to_ascii_lowercase().as_str() {
        "vdelta" | "q6_v_vdelta_vv" => "vdelta",
        "vrdelta" | "q6_v_vrdelta_vv" => "vrdelta",
        "vshuff" | "vshuffvdd" | "q6_w_vshuff_vvr" => "vshuffvdd",
        "vdeal" | "vdealvdd" | "q6_w_vdeal_vvr" => "vdealvdd",
        _ => "",
    };
    Instruction::from_name(own).ok_or_else(|| {
        format!("{name:.40?} cannot be decoded; allowed are vdelta, vrdelta, vshuff and vdeal")
            .into()
    })
}
