//! Calls of streams between pages that fault.

use std::fmt::Write;

use fastrand::Rng;
use itertools::Itertools;

use super::conversions::{Sample, Wanted};
use super::tools::{Workshop, random_bytes, run};

const PAGE: usize = 4096;
/// The room for one array. The pages before and after it are not mapped.
const AREA: usize = 16 * PAGE;
const FIRST_AREA: usize = 0x1000_0000;
const BESIDE: u8 = 0xa5;

impl Sample {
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
                    let wanted = wanted
                        .get(address.wrapping_sub(start))
                        .copied()
                        .unwrap_or(Wanted::exactly(before));
                    assert!(wanted.admits(byte), "{}: {call:x?}, at {address:x}", self.text);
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
