//! Calls of streams between pages that fault.

use std::fmt::Write;
use std::ops::Range;

use fastrand::Rng;
use itertools::{Itertools, izip};

use super::conversions::{Sample, Wanted};
use super::tools::{Workshop, random_bytes, run};

const PAGE: usize = 4096;
/// The room for one array. The pages before and after it are not mapped.
const AREA: usize = 64 * PAGE;
const FIRST_AREA: usize = 0x1000_0000;
const BESIDE: u8 = 0xa5;

/// What a stream takes, and what its caller has promised.
#[derive(Clone, Copy)]
pub struct Signature {
    pub block: usize,
    pub has_rows: bool,
    /// The inputs, and the outputs.
    pub aligned: [bool; 2],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plane {
    pub start: usize,
    pub stride: isize,
    pub row_bytes: usize,
    pub rows: usize,
}

/// A call of `f`, and the arrays that it is given.
#[derive(Debug)]
pub struct ArrayCall {
    pub arguments: Vec<isize>,
    pub inputs: Vec<Plane>,
    pub outputs: Vec<Plane>,
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Aligned,
    Packed,
    Mixed,
    InPlace,
}

impl Plane {
    /// In area `number`: `offset` bytes into its first vector, or into the last that leaves it room.
    pub fn placed(self, number: usize, offset: usize, at_end: bool) -> Plane {
        let reach = self.stride.unsigned_abs() * self.rows.saturating_sub(1);
        let spare = if at_end { (AREA - offset - reach - self.row_bytes) / 128 * 128 } else { 0 };
        Plane {
            start: FIRST_AREA
                + 2 * AREA * number
                + spare
                + offset
                + if self.stride < 0 { reach } else { 0 },
            ..self
        }
    }

    /// The address of each byte, row by row.
    pub fn addresses(self) -> impl Iterator<Item = usize> {
        (0..self.rows as isize)
            .map(move |row| self.start.strict_add_signed(row * self.stride))
            .flat_map(move |start| start..start + self.row_bytes)
    }

    fn area(self) -> usize {
        (self.start - FIRST_AREA) / (2 * AREA)
    }

    /// Whole vectors, with one to spare on either side where the area has it.
    fn around(self) -> Range<usize> {
        let (area, last) = (
            FIRST_AREA + 2 * AREA * self.area(),
            self.start.strict_add_signed(self.rows.saturating_sub(1) as isize * self.stride),
        );
        (self.start.min(last) / 128 * 128 - 128).max(area)
            ..(self.start.max(last) + self.row_bytes + 128).next_multiple_of(128).min(area + AREA)
    }
}

/// What an input holds at `address`.
pub fn given(address: usize) -> u8 {
    static NOISE: std::sync::LazyLock<Vec<u8>> = std::sync::LazyLock::new(noise);
    NOISE[place_in_the_noise(address)]
}

fn noise() -> Vec<u8> {
    random_bytes(1, 2 * AREA)
}

fn place_in_the_noise(address: usize) -> usize {
    (address - FIRST_AREA) / (2 * AREA) * PAGE + address % (2 * AREA)
}

impl Sample {
    /// Calls with few and many records and rows, aligned and not, against either end of their pages.
    pub fn calls(&self, signature: Signature, random: &mut Rng) -> Vec<ArrayCall> {
        let block = signature.block;
        let widths = [
            0,
            1,
            block - 1,
            block,
            2 * block + 1,
            11 * block,
            random.usize(..4 * block),
            random.usize(..40 * block),
        ];
        let styles = [Style::Aligned, Style::Packed, Style::Mixed, Style::Mixed, Style::InPlace];
        widths
            .into_iter()
            .cartesian_product(styles)
            .map(|(width, style)| self.call(signature, width, style, random))
            .collect()
    }

    fn call(
        &self,
        signature: Signature,
        width: usize,
        style: Style,
        random: &mut Rng,
    ) -> ArrayCall {
        let (sizes, inputs, at_end) = (self.sizes(), self.inputs.len(), random.bool());
        let largest = *sizes.iter().max().unwrap();
        let width = width.min((AREA - 1024) / largest);
        let rows = if signature.has_rows {
            [random.usize(..2), 2, random.usize(3..24)][random.usize(..3)]
        } else {
            1
        };
        let rows = rows.min(AREA / (width * largest + 512));
        let plane = |(number, size): (usize, &usize)| {
            let is_aligned = signature.aligned[usize::from(number >= inputs)]
                || style == Style::Aligned
                || random.u8(..4) == 0;
            let (row_bytes, offset) =
                (width * size, if is_aligned { 0 } else { random.usize(..128) });
            let stride = match style {
                Style::Packed if !signature.aligned.contains(&true) => row_bytes,
                Style::Mixed if number < inputs && random.u8(..8) == 0 => 0,
                _ if is_aligned || random.bool() => {
                    row_bytes.next_multiple_of(128) + 128 * random.usize(..2)
                }
                _ => row_bytes + random.usize(..200),
            };
            let sign = if style != Style::Packed && random.u8(..4) == 0 { -1 } else { 1 };
            Plane { start: 0, stride: sign * stride as isize, row_bytes, rows }
                .placed(number, offset, at_end)
        };
        let mut planes = sizes.iter().enumerate().map(plane).collect_vec();
        let twin = (0..inputs)
            .cartesian_product(inputs..sizes.len())
            .find(|&(input, output)| sizes[input] == sizes[output]);
        if let Some((input, output)) =
            twin.filter(|_| style == Style::InPlace && (signature.has_rows || sizes.len() == 2))
        {
            let stricter = planes[if signature.aligned[0] { input } else { output }];
            (planes[input], planes[output]) = (stricter, stricter);
        }
        let pairs = planes
            .iter()
            .map(|plane| [plane.start as isize, plane.stride])
            .chain([[width as isize, rows as isize]]);
        let arguments = pairs
            .flat_map(|pair| pair.into_iter().take(1 + usize::from(signature.has_rows)))
            .collect();
        ArrayCall { arguments, outputs: planes.split_off(inputs), inputs: planes }
    }

    /// Makes each call of `f` in `object` under QEMU, and checks its outputs and the bytes beside them.
    pub fn assert_converts(&self, workshop: &Workshop, object: &str, calls: &[ArrayCall]) {
        assert_writes(workshop, object, calls, &self.text, |call| {
            let inputs = call
                .inputs
                .iter()
                .map(|plane| plane.addresses().map(given).collect_vec())
                .collect_vec();
            let converted = self.converted(
                &inputs.iter().map(Vec::as_slice).collect_vec(),
                inputs[0].len() / self.inputs[0],
            );
            izip!(&call.outputs, converted)
                .flat_map(|(plane, bytes)| plane.addresses().zip(bytes))
                .collect()
        });
    }
}

/// Makes each call under QEMU, and checks that it writes the bytes that are `wanted`, and no others.
pub fn assert_writes(
    workshop: &Workshop,
    object: &str,
    calls: &[ArrayCall],
    what: &str,
    wanted: impl Fn(&ArrayCall) -> Vec<(usize, Wanted)>,
) {
    let printed = run_driver(workshop, object, calls);
    let mut rest = &printed[..];
    for call in calls {
        let wanted: rustc_hash::FxHashMap<usize, Wanted> = wanted(call).into_iter().collect();
        for plane in &call.outputs {
            for (address, &byte) in
                plane.around().zip(rest.split_off(..plane.around().len()).unwrap())
            {
                let before = if call.inputs.contains(plane) { given(address) } else { BESIDE };
                let wanted = wanted.get(&address).copied().unwrap_or(Wanted::exactly(before));
                assert!(wanted.admits(byte), "{what}, {object}: {call:x?}, at {address:x}");
            }
        }
    }
}

/// It fills the arrays, makes the call, and prints the outputs.
fn code_for(call: &ArrayCall) -> String {
    let mut code = String::new();
    // Inputs last, since one may also be an output.
    let outputs = call.outputs.iter().map(|plane| (plane.around(), ".Lbeside".to_owned()));
    let inputs = call.inputs.iter().map(|plane| {
        (plane.around(), format!(".Lnoise+{}", place_in_the_noise(plane.around().start)))
    });
    for (range, from) in outputs.chain(inputs) {
        writeln!(
            code,
            "r0 = ##{}\nr1 = ##{from}\nr2 = ##{}\ncall .Lcopy",
            range.start,
            range.len() / 128
        )
        .unwrap();
    }
    for (at, argument) in call.arguments.iter().enumerate() {
        match at.checked_sub(6) {
            None => writeln!(code, "r{at} = ##{argument}"),
            Some(place) => writeln!(code, "r8 = ##{argument}\nmemw(r29+#{}) = r8", 4 * place),
        }
        .unwrap();
    }
    (16..28).for_each(|saved| writeln!(code, "r{saved} = #{saved}").unwrap());
    code += "call f\ncall .Lcheck_saved\n";
    for range in call.outputs.iter().map(|plane| plane.around()) {
        writeln!(
            code,
            "r0 = #1\nr1 = ##{}\nr2 = ##{}\nr6 = #64\ntrap0(#1)",
            range.start,
            range.len()
        )
        .unwrap();
    }
    code
}

fn run_driver(workshop: &Workshop, object: &str, calls: &[ArrayCall]) -> Vec<u8> {
    let map = |area: usize| {
        // mmap2, of fixed and anonymous pages.
        let address = FIRST_AREA + 2 * AREA * area;
        format!(
            "r0 = ##{address}\nr1 = ##{AREA}\nr2 = #3\nr3 = #0x32\nr4 = #-1\nr5 = #0\nr6 = #222\ntrap0(#1)\n"
        )
    };
    let check_saved = |saved| format!("p0 = cmp.eq(r{saved},#{saved})\nif (!p0) jump .Lfail\n");
    workshop.write("noise.bin", noise());
    let driver = format!(
        ".globl _start\n_start:\nr29 = add(r29,#-128)\n{}{}r0 = #0\nr6 = #93\ntrap0(#1)\n\
         .Lcopy: loop0(.Lnext,r2)\n.Lnext: {{ v0 = vmem(r1++#1) }}\n{{ vmem(r0++#1) = v0 }}:endloop0\njumpr r31\n\
         .Lcheck_saved: {}jumpr r31\n.Lfail: r0 = #1\nr6 = #93\ntrap0(#1)\n\
         .data\n.p2align 7\n.Lnoise: .incbin \"noise.bin\"\n.Lbeside: .fill {AREA},1,{BESIDE}\n",
        (0..calls[0].inputs.len() + calls[0].outputs.len()).map(map).join(""),
        calls.iter().map(code_for).join(""),
        (16..28).map(check_saved).join("")
    );
    let driver = workshop.build("driver.s", &driver);
    run("ld.lld-22", &[&driver, object, "-o", "driver"], workshop.folder());
    run("qemu-hexagon", &["-cpu", "v67", "driver"], workshop.folder())
}
