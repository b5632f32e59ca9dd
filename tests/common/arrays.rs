//! Random conversions with a reference of their own, and calls of streams between pages that fault.

use std::fmt::Write;

use fastrand::Rng;
use itertools::Itertools;

use super::tools::{Workshop, random_bytes, run};

const PAGE: usize = 4096;
/// The room for one array. The pages before and after it are not mapped.
const AREA: usize = 16 * PAGE;
const FIRST_AREA: usize = 0x1000_0000;
const BESIDE: u8 = 0xa5;

#[derive(Clone, Copy)]
enum Origin {
    /// An input array, and a byte of its record.
    Input(usize, usize),
    Constant(u8),
    Any,
}

pub struct Sample {
    pub text: String,
    inputs: Vec<usize>,
    outputs: Vec<Vec<Origin>>,
}

impl Sample {
    pub fn random(random: &mut Rng) -> Sample {
        // One in four can work in place, and one in eight has many arrays.
        let (input_arrays, output_arrays, most_fields) = match random.u8(..8) {
            0 | 1 => (1, 1, 5),
            2 => (random.usize(4..=6), random.usize(4..=6), 1),
            _ => (random.usize(1..=3), random.usize(1..=3), 3),
        };
        let unit = 1 << random.u8(..3);
        let (mut fields, mut inputs, mut left) = (Vec::new(), Vec::new(), Vec::new());
        for array in 0..input_arrays {
            let count = random.usize(1..=most_fields);
            left.push(
                (0..count).map(|at| format!("f{}:{}", fields.len() + at, 8 * unit)).join(" "),
            );
            fields.extend((0..count).map(|at| (array, at * unit)));
            inputs.push(count * unit);
        }
        let (mut outputs, mut right) = (Vec::new(), Vec::new());
        for _ in 0..output_arrays {
            let count = if most_fields == 5 { fields.len() } else { random.usize(1..=most_fields) };
            let field = |_| {
                let (number, constant, bits) =
                    (random.usize(..fields.len()), random.u8(..), 8 * unit);
                let (array, start) = fields[number];
                let bytes = (start..start + unit).map(move |at| Origin::Input(array, at));
                let zeros = |count| vec![Origin::Constant(0); count];
                match random.u8(..12) {
                    0 => (format!("_:{bits}"), vec![Origin::Any; unit]),
                    1 => (
                        format!("{constant}:{bits}"),
                        [vec![Origin::Constant(constant)], zeros(unit - 1)].concat(),
                    ),
                    2 if most_fields < 5 => {
                        (format!("f{number}:{}", 2 * bits), bytes.chain(zeros(unit)).collect())
                    }
                    _ => (format!("f{number}"), bytes.collect()),
                }
            };
            let (words, origins): (Vec<_>, Vec<_>) = (0..count).map(field).unzip();
            right.push(words.join(" "));
            outputs.push(origins.concat());
        }
        Sample { text: format!("{} -> {}", left.join(", "), right.join(", ")), inputs, outputs }
    }

    fn sizes(&self) -> Vec<usize> {
        self.inputs.iter().copied().chain(self.outputs.iter().map(Vec::len)).collect()
    }

    /// Calls with few and many records, aligned and not, against either end of their pages.
    pub fn calls(&self, block: usize, aligned: bool, random: &mut Rng) -> Vec<ArrayCall> {
        let sizes = self.sizes();
        let counts =
            [0, 1, block - 1, block, 2 * block + 1, 11 * block, random.usize(..14 * block)];
        let call = |(records, kind): (usize, u8)| {
            let at_end = random.bool();
            let start = |(array, size): (usize, &usize)| {
                let offset = if aligned || kind == 0 || random.u8(..4) == 0 {
                    0
                } else {
                    random.usize(..128)
                };
                let spare = if at_end { (AREA - offset - size * records) / 128 * 128 } else { 0 };
                FIRST_AREA + 2 * AREA * array + spare + offset
            };
            let mut starts = sizes.iter().enumerate().map(start).collect_vec();
            if kind == 2 && sizes.len() == 2 && sizes[0] == sizes[1] {
                starts[1] = starts[0];
            }
            ArrayCall { records, starts }
        };
        counts.into_iter().cartesian_product(0..3).map(call).collect()
    }

    /// The output arrays for these inputs; `None` where anything will do.
    pub fn converted(&self, inputs: &[&[u8]], records: usize) -> Vec<Vec<Option<u8>>> {
        let byte = |(record, origin): (usize, &Origin)| match *origin {
            Origin::Input(array, at) => Some(inputs[array][record * self.inputs[array] + at]),
            Origin::Constant(value) => Some(value),
            Origin::Any => None,
        };
        self.outputs
            .iter()
            .map(|origins| (0..records).cartesian_product(origins).map(byte).collect())
            .collect()
    }

    /// Makes each call of `f` in `object` under QEMU, and checks its outputs and the bytes beside them.
    pub fn assert_converts(&self, workshop: &Workshop, object: &str, calls: &[ArrayCall]) {
        let (sizes, noise) = (self.sizes(), random_bytes(1, 2 * AREA));
        let mut code = String::new();
        let mut printed_ranges = Vec::new();
        for ArrayCall { records, starts } in calls {
            let around = |array: usize| {
                let (start, area) = (starts[array], starts[array] / (2 * AREA) * (2 * AREA));
                (start / 128 * 128).saturating_sub(128).max(area)
                    ..(start + sizes[array] * records + 128).next_multiple_of(128).min(area + AREA)
            };
            // Inputs last, since one may also be the output.
            for array in (0..sizes.len()).rev() {
                let (range, from) = (
                    around(array),
                    if array < self.inputs.len() {
                        format!(".Lnoise+{}", PAGE * array + around(array).start % (2 * AREA))
                    } else {
                        ".Lbeside".into()
                    },
                );
                writeln!(
                    code,
                    "r0 = ##{}\nr1 = ##{from}\nr2 = ##{}\ncall .Lcopy",
                    range.start,
                    range.len() / 128
                )
                .unwrap();
            }
            for (at, argument) in starts.iter().chain([records]).enumerate() {
                match at.checked_sub(6) {
                    None => writeln!(code, "r{at} = ##{argument}"),
                    Some(place) => {
                        writeln!(code, "r8 = ##{argument}\nmemw(r29+#{}) = r8", 4 * place)
                    }
                }
                .unwrap();
            }
            code += "call f\n";
            for range in (self.inputs.len()..sizes.len()).map(around) {
                writeln!(
                    code,
                    "r0 = #1\nr1 = ##{}\nr2 = ##{}\nr6 = #64\ntrap0(#1)",
                    range.start,
                    range.len()
                )
                .unwrap();
                printed_ranges.push(range);
            }
        }
        let printed = self.run_driver(workshop, object, &code, &noise);

        let given = |array: usize, address: usize| &noise[PAGE * array + address % (2 * AREA)..];
        let (mut rest, mut ranges) = (&printed[..], printed_ranges.into_iter());
        for call @ ArrayCall { records, starts } in calls {
            let inputs =
                (0..self.inputs.len()).map(|array| given(array, starts[array])).collect_vec();
            for ((wanted, &start), range) in self
                .converted(&inputs, *records)
                .iter()
                .zip(&starts[inputs.len()..])
                .zip(&mut ranges)
            {
                for (address, &byte) in range.clone().zip(rest.split_off(..range.len()).unwrap()) {
                    let before = if start == starts[0] { given(0, address)[0] } else { BESIDE };
                    let wanted =
                        wanted.get(address.wrapping_sub(start)).copied().unwrap_or(Some(before));
                    assert!(
                        wanted.is_none_or(|wanted| wanted == byte),
                        "{}: {call:x?}, at {address:x}",
                        self.text
                    );
                }
            }
        }
    }

    fn run_driver(&self, workshop: &Workshop, object: &str, code: &str, noise: &[u8]) -> Vec<u8> {
        let map = |array: usize| {
            // mmap2, of fixed and anonymous pages.
            let address = FIRST_AREA + 2 * AREA * array;
            format!(
                "r0 = ##{address}\nr1 = ##{AREA}\nr2 = #3\nr3 = #0x32\nr4 = #-1\nr5 = #0\nr6 = #222\ntrap0(#1)\n"
            )
        };
        workshop.write("noise.bin", noise);
        let driver = format!(
            ".globl _start\n_start:\nr29 = add(r29,#-64)\n{}{code}r0 = #0\nr6 = #93\ntrap0(#1)\n\
             .Lcopy: loop0(.Lnext,r2)\n.Lnext: {{ v0 = vmem(r1++#1) }}\n{{ vmem(r0++#1) = v0 }}:endloop0\njumpr r31\n\
             .data\n.p2align 7\n.Lnoise: .incbin \"noise.bin\"\n.Lbeside: .fill {AREA},1,{BESIDE}\n",
            (0..self.sizes().len()).map(map).join("")
        );
        let driver = workshop.build("driver.s", &driver);
        run("ld.lld-22", &[&driver, object, "-o", "driver"], workshop.folder());
        run("qemu-hexagon", &["-cpu", "v67", "driver"], workshop.folder())
    }
}

#[derive(Debug)]
pub struct ArrayCall {
    records: usize,
    starts: Vec<usize>,
}
