//! Conversions with formulas and arguments.

use fastrand::Rng;
use hvx_shuffle::{
    Arch, Conversion, ConversionBuilder, Effort, FieldType, Layout, Options, Pattern, rearrange,
    select_block, stream,
};
use itertools::Itertools;
use rayon::prelude::*;

use crate::common::arrays::{ArrayCall, Plane, assert_writes, given};
use crate::common::conversions::Wanted;
use crate::common::formulas::{Formulas, drawn};
use crate::common::setting;
use crate::common::tools::{Call, Workshop, random_bytes, run};

fn conversion(text: &str) -> Conversion {
    Conversion::parse(text, Layout::new()).unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn refusal(text: &str) -> String {
    Conversion::parse(text, Layout::new()).expect_err(text).to_string()
}

/// Each with a generator of its own. One whose parts are too wide, or whose block is large, is drawn again.
fn samples(count: u64) -> impl ParallelIterator<Item = (Formulas, Rng)> {
    let sample = |number: u64| {
        let mut random = Rng::with_seed(setting("SEED").unwrap_or(1) << 32 | number);
        loop {
            let formulas = Formulas::random(&mut random);
            match Conversion::parse(&formulas.to_string(), Layout::new()) {
                Ok(own)
                    if own.block_records() * formulas.input_bytes().max(own.output_sizes()[0])
                        > 128 * 16 => {}
                Ok(_) => return (formulas, random),
                Err(error) => {
                    assert!(error.to_string().contains("limit of 64"), "{formulas}: {error}")
                }
            }
        }
    };
    (0..setting("CASES").unwrap_or(count)).into_par_iter().map(sample)
}

fn arguments(formulas: &Formulas, random: &mut Rng) -> Vec<i128> {
    formulas.arguments.iter().map(|values| drawn(values, random)).collect()
}

/// The input vectors of a block, and the output vectors that they must give.
fn block(formulas: &Formulas, conversion: &Conversion, random: &mut Rng) -> (Vec<u8>, Vec<u8>) {
    let (records, arguments) =
        (formulas.records(conversion.block_records(), random), arguments(formulas, random));
    let numbers = arguments.iter().map(|&own| own as i64).collect_vec();
    let vectors = conversion
        .block()
        .map_or_else(|| conversion.argument_vectors(&numbers).unwrap(), |_| Vec::new());
    ([&records[..], &vectors].concat(), formulas.converted(&records, &arguments))
}

#[test]
fn random_formulas_give_a_plain_evaluators_values_on_every_machine() {
    let faults = samples(60).filter_map(|(formulas, mut random)| {
        let arch = random.choice(Arch::all().take(5).collect_vec()).unwrap();
        let len = if arch.version() <= 65 && random.bool() { 64 } else { 128 };
        let conversion =
            Conversion::parse(&formulas.to_string(), Layout::new().vector_bytes(len)).unwrap();
        let program =
            match select_block(&conversion, &Options::new().arch(arch).effort(Effort::Fast)) {
                Ok(program) => program,
                Err(error) => return Some(format!("{arch} {len} {formulas}: {error}")),
            };
        let is_wrong = |_| {
            let (input, wanted) = block(&formulas, &conversion, &mut random);
            program.run(&input).unwrap() != wanted
        };
        (0..4).any(is_wrong).then(|| format!("{arch} {len} {formulas}: wrong"))
    });
    let faults: Vec<String> = faults.collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn an_entry_that_comes_at_run_time_may_go_into_wider_arithmetic() {
    for (entry, low, high) in [("u8", 0, 255), ("i8", -128, 127), ("i16", -32768, 32767)] {
        let text = format!(
            "x -> y:i32, y = 9 if j < 9 else (0 if j > 99 else j), j = t[x] >> k, k = 0..=7, t = {entry}[256]"
        );
        let (conversion, mut random) = (conversion(&text), Rng::with_seed(1));
        let table = (0..256).map(|_| random.i64(low..=high)).collect_vec();
        let arguments = conversion.argument_vectors(&[&[1], &table[..]].concat()).unwrap();
        let input = random_bytes(2, conversion.block_records());
        let wanted = |&x: &u8| match table[usize::from(x)] >> 1 {
            ..9 => 9,
            100.. => 0,
            j => j as i32,
        };
        let block = select_block(&conversion, &Options::new()).unwrap();
        assert_eq!(
            block.run(&[&input[..], &arguments].concat()).unwrap(),
            input.iter().map(wanted).flat_map(i32::to_le_bytes).collect_vec(),
            "{text}"
        );
    }
}

/// Calls with one array a side, whose records have these sizes.
pub fn calls(
    [from, to]: [usize; 2],
    block: usize,
    mut arguments: impl FnMut() -> Vec<isize>,
) -> Vec<ArrayCall> {
    let call = |(records, [first, second]): (usize, [usize; 2])| {
        let plane = |size: usize| Plane { start: 0, stride: 0, row_bytes: size * records, rows: 1 };
        let (input, output) =
            (plane(from).placed(0, first, true), plane(to).placed(1, second, first == 0));
        let leading = [input.start as isize, output.start as isize, records as isize];
        ArrayCall {
            arguments: [&leading[..], &arguments()].concat(),
            inputs: vec![input],
            outputs: vec![output],
        }
    };
    [0, 1, block, 2 * block + 1, 9 * block - 1]
        .into_iter()
        .cartesian_product([[0, 0], [0, 7], [77, 0], [5, 99]])
        .map(call)
        .collect()
}

/// `converted` gives the output of a call, from its input and its further arguments.
pub fn assert_converts(
    workshop: &Workshop,
    object: &str,
    calls: &[ArrayCall],
    what: &str,
    converted: impl Fn(&[u8], &[isize]) -> Vec<u8>,
) {
    assert_writes(workshop, object, calls, what, |call| {
        let output =
            converted(&call.inputs[0].addresses().map(given).collect_vec(), &call.arguments[3..]);
        call.outputs[0].addresses().zip_eq(output.into_iter().map(Wanted::exactly)).collect()
    });
}

/// What `f` of a C `source` writes on this machine, given an input and further `arguments`.
pub fn on_the_host(
    source: &str,
    input: &[u8],
    (records, output_bytes): (usize, usize),
    arguments: &str,
) -> Vec<u8> {
    let (workshop, input) = (Workshop::new(66, 128), input.iter().join(","));
    let main = format!(
        "#include <stdio.h>\nstatic unsigned char in[] = {{{input}}}, out[{output_bytes}];\n\
         int main(void) {{ f(in, out, {records}{arguments}); return !fwrite(out, sizeof out, 1, stdout); }}\n"
    );
    workshop.write("host.c", format!("{source}{main}"));
    workshop.succeed(
        "cc -O1 -Wall -Wextra -Werror -fsanitize=undefined -fno-sanitize-recover host.c -o host",
    );
    run("./host", &[], workshop.folder())
}

#[test]
#[ignore = "needs llvm-22, clang-22, lld-22 and qemu-user"]
fn random_formulas_run_under_qemu_and_on_a_host() {
    samples(24).for_each(|(formulas, mut random)| {
        let (arch, text) =
            (random.choice(Arch::all().take(4).collect_vec()).unwrap(), formulas.to_string());
        let found = stream(&conversion(&text), &Options::new().arch(arch).effort(Effort::Fast))
            .unwrap_or_else(|error| panic!("{arch}: {error}"));
        let (conversion, workshop) = (found.conversion(), Workshop::new(arch.version(), 128));
        let sizes = [conversion.input_sizes()[0], conversion.output_sizes()[0]];
        let calls = calls(sizes, conversion.block_records(), || {
            arguments(&formulas, &mut random).into_iter().map(|own| own as isize).collect()
        });
        assert_converts(
            &workshop,
            &workshop.build("f.s", &found.assembly("f").unwrap()),
            &calls,
            &text,
            |input, arguments| {
                formulas.converted(input, &arguments.iter().map(|&own| own as i128).collect_vec())
            },
        );

        // Noise has few ties and ends of ranges.
        let (inputs, wanted): (Vec<_>, Vec<_>) =
            (0..8).map(|_| block(&formulas, conversion, &mut random)).unzip();
        let call = |input| Call {
            name: "kernel".into(),
            input,
            output_bytes: wanted[0].len(),
            in_registers: false,
        };
        let kernel = workshop.build("kernel.s", &found.block().assembly("kernel").unwrap());
        assert!(
            workshop.call(&[&kernel], &inputs.into_iter().map(call).collect_vec()) == wanted,
            "{arch} {text}"
        );

        let (input, arguments) =
            (formulas.records(500, &mut random), arguments(&formulas, &mut random));
        let listed = arguments.iter().map(|&own| format!(", (int){}u", own as u32)).join("");
        let written =
            on_the_host(&found.c_source("f", "").unwrap(), &input, (500, 500 * sizes[1]), &listed);
        assert!(written == formulas.converted(&input, &arguments), "on a host: {text}");
    });
}

#[test]
#[ignore = "needs llvm-22, clang-22, lld-22 and qemu-user"]
fn a_table_that_comes_at_run_time_may_end_where_memory_does() {
    for (index, entry, count) in
        [("x", "u8", 256), ("x >> 4", "i8", 16), ("x % 100", "i16", 100), ("3*x", "u32", 766)]
    {
        let text = format!("x -> y:{entry}, y = t[{index}], t = {entry}[{count}]");
        let (found, workshop) =
            (stream(&conversion(&text), &Options::new()).unwrap(), Workshop::new(66, 128));
        let size = found.conversion().output_sizes()[0];
        let mut calls = calls([1, size], 128, Vec::new);
        for (turn, call) in calls.iter_mut().enumerate() {
            let table = Plane { start: 0, stride: 0, row_bytes: size * count, rows: 1 }.placed(
                2,
                [0, 4, 124][turn % 3],
                turn % 2 == 0,
            );
            call.arguments.push(table.start as isize);
            call.inputs.push(table);
        }
        assert_converts(
            &workshop,
            &workshop.build("f.s", &found.assembly("f").unwrap()),
            &calls,
            &text,
            |input, arguments| {
                let index = |x: usize| {
                    [(256, x), (16, x >> 4), (100, x % 100), (766, 3 * x)]
                        .into_iter()
                        .find(|own| own.0 == count)
                        .unwrap()
                        .1
                };
                input
                    .iter()
                    .flat_map(|&x| {
                        (0..size).map(move |at| {
                            given(arguments[0] as usize + size * index(x.into()) + at)
                        })
                    })
                    .collect()
            },
        );
    }
}

#[test]
#[ignore = "needs llvm-22, clang-22, lld-22 and qemu-user"]
fn images_and_tensors_take_formulas_with_arguments() {
    let element = conversion("a b -> y, y = min((a*k + b + 8) >> 4, 255), k = 0..32");
    let value = |pair: &[u8], k: usize| {
        ((usize::from(pair[0]) * k + usize::from(pair[1]) + 8) >> 4).min(255) as u8
    };
    let turn =
        Pattern::parse("h w -> w -h", Layout::new()).unwrap().converting(element.clone()).unwrap();
    let functions = [
        stream(&element, &Options::new().strided(true)).unwrap().assembly("f"),
        rearrange(&turn, &Options::new()).unwrap().assembly("f"),
    ];
    for (is_turned, assembly) in [false, true].into_iter().zip(functions) {
        let call = |(height, width): (usize, usize)| {
            let plane = |size: usize| Plane {
                start: 0,
                stride: (size * width) as isize,
                row_bytes: size * width,
                rows: height,
            };
            let (input, output) = (plane(2).placed(0, 6, true), plane(1).placed(1, 0, false));
            let arguments = match is_turned {
                true => vec![input.start, output.start, height, width, 19],
                false => vec![input.start, 2 * width, output.start, width, width, height, 19],
            };
            ArrayCall {
                arguments: arguments.into_iter().map(|own| own as isize).collect(),
                inputs: vec![input],
                outputs: vec![output],
            }
        };
        let workshop = Workshop::new(66, 128);
        assert_writes(
            &workshop,
            &workshop.build("f.s", &assembly.unwrap()),
            &[(3, 5), (130, 200), (7, 1000)].map(call),
            "",
            |call| {
                let (height, width) = (call.outputs[0].rows, call.outputs[0].row_bytes);
                let input = call.inputs[0].addresses().map(given).collect_vec();
                let source = |at: usize| {
                    if is_turned { (height - 1 - at % height) * width + at / height } else { at }
                };
                call.outputs[0]
                    .addresses()
                    .enumerate()
                    .map(|(at, address)| {
                        (address, Wanted::exactly(value(&input[2 * source(at)..], 19)))
                    })
                    .collect()
            },
        );
    }
}

#[test]
fn other_spellings_of_an_operation_cost_the_same() {
    let spellings: [(&str, u32, &[&str]); 9] = [
        ("x -> y:16", 9, &["(1023*x + 127) / 255", "4*x + (3*x + 127) / 255"]),
        (
            "a, b -> y",
            1,
            &[
                "(a + b + 1) >> 1",
                "(1 + b + a) / 2",
                "(2*a + 2*b + 2) // 4",
                "(a*128 + b*128 + 128) >> 8",
            ],
        ),
        (
            "a, b -> y",
            1,
            &[
                "min(a + b, 255)",
                "255 if a + b > 255 else a + b",
                "a + b < 256 ? a + b : 255",
                "clamp(b + a, 0, 255)",
            ],
        ),
        ("a, b -> y", 1, &["max(a - b, 0)", "a - b if a > b else 0", "0 if a <= b else a - b"]),
        ("a, b -> y", 1, &["abs(a - b)", "a - b if a > b else b - a", "max(a - b, b - a) & 255"]),
        ("a, b -> y", 1, &["min(a, b)", "a if a < b else b", "b if a >= b else a"]),
        (
            "a, b -> y",
            2,
            &["(3*a + b + 2) >> 2", "(a + b + a + a + 2) / 4", "((a << 1) + a + b + 2) >> 2"],
        ),
        (
            "x:i16 -> y",
            2,
            &[
                "clamp((x + 8) >> 4, 0, 255)",
                "max(min((x + 8) / 16, 255), 0)",
                "0 if (x + 8) >> 4 < 0 else min((x + 8) >> 4, 255)",
            ],
        ),
        (
            "a:i16, b:i16 -> y:i16",
            1,
            &["min((a*b + 16384) >> 15, 32767)", "clamp((2*a*b + 32768) >> 16, -32768, 32767)"],
        ),
    ];
    for (fields, ops, formulas) in spellings {
        for formula in formulas {
            let program = select_block(
                &conversion(&format!("{fields}, y = {formula}")),
                &Options::new().effort(Effort::Fast),
            )
            .unwrap();
            assert_eq!(program.cost().ops, ops, "{formula}");
        }
    }
}

#[test]
fn a_formula_is_read_as_people_type_it() {
    let spellings = [
        "r g b -> y, y = (77*r + 150*g + 29*b + 128) >> 8",
        "R G B → Y; Y=(77*r+150*g+29*b+0x80)>>8;",
        "r g b -> y // grey\r\n\r\n  y = sum // 256 # rounded\r\n  sum = 77*r + 150*g\r\n    + 29*b + 128 // the weights\r\n",
        "r g b -> y, n = 256, y = (w[0]*r + 150×g + 29*b + n/2) // n, w = [77, 1]",
    ];
    for (text, pixel) in spellings.iter().cartesian_product(random_bytes(1, 60).chunks(3)) {
        let wanted =
            (77 * u32::from(pixel[0]) + 150 * u32::from(pixel[1]) + 29 * u32::from(pixel[2]) + 128)
                >> 8;
        assert_eq!(conversion(text).apply_to_record(pixel, &[]).unwrap(), [wanted as u8], "{text}");
        assert_eq!(
            conversion(&conversion(text).to_string()).apply_to_record(pixel, &[]).unwrap(),
            [wanted as u8],
            "{text}"
        );
    }
    assert_eq!(
        conversion("x -> y, y = t[x >> 4], t = [i*i // 2 for i in 0..16]")
            .apply_to_record(&[0x70], &[])
            .unwrap(),
        [24]
    );
    assert_eq!(
        conversion("x -> t[x], t = [255 - i for i in range(256)] // 256")
            .apply_to_record(&[5], &[])
            .unwrap(),
        [250]
    );
}

#[test]
fn a_refusal_names_the_place_and_the_cause() {
    let cases = [
        (
            "a b -> y, y = a + b",
            "`y` may be 0 to 510, but its field holds 0 to 255; write `clamp` or `&`",
        ),
        ("a b -> y:16, y = a - b", "may be -255 to 255"),
        ("a b -> y, y = a / b", "column 17: this divides by a variable"),
        ("a b -> y, y = a // b", "divides by a variable"),
        ("a -> y, y = a % 0", "divides by zero"),
        ("a b:i8 -> y, y = a >> b", "shifts by -128 to 127"),
        ("a:64 -> y, y = a*a & 1", "limit of 64 bits"),
        ("a -> y, y = t[a], t = u8[16]", "index of 0 to 255, but the table has 16 entries"),
        ("a -> y, y = z, z = y", "is defined by itself"),
        ("a -> a, a = a >> 1", "is a field on the left"),
        ("a -> y, y = a + c", "`c` is no field on the left"),
        ("a -> y, y = a, y = 1", "defined twice"),
        ("a -> y, y = a k, k = u8", "expected an operator"),
        ("a -> y, y = k, k = u64", "at most 32 bits"),
        ("a -> y, y = k, k = 5..5", "empty range"),
        ("a -> y, y = avg(a, 1)", "`avg` is no function"),
        ("(a)*2 -> (y)*3, y = a >> 1", "repeats only 2 times"),
        ("a b -> a + b", "name the result and define it last"),
    ];
    for (text, cause) in cases {
        assert!(refusal(text).contains(cause), "{text}: {}", refusal(text));
    }
}

#[test]
fn the_limits_are_reached_and_then_refused() {
    let with_arguments = |count: usize| {
        format!(
            "x -> y:16, y = x{}{}",
            (0..count).map(|k| format!(" + k{k}")).join(""),
            (0..count).map(|k| format!(", k{k} = u8")).join("")
        )
    };
    let chain = |count: usize| {
        format!(
            "v0 -> v{count}{}",
            (1..=count).map(|k| format!(", v{k} = (v{} * 3 ^ {k}) + v0 & 255", k - 1)).join("")
        )
    };
    let options = Options::new().effort(Effort::Fast);
    assert_eq!(
        stream(&conversion(&with_arguments(16)), &options).unwrap().conversion().arguments().len(),
        16
    );
    assert!(refusal(&with_arguments(17)).contains("`k16` is past the limit of 16 arguments"));
    let longest = conversion(&chain(1024));
    let wanted =
        (0..128).map(|x| (1..=1024).fold(x, |v, k| (((v * 3) ^ k) + x) & 255) as u8).collect_vec();
    assert_eq!(
        select_block(&longest, &options).unwrap().run(&(0..128).collect_vec()).unwrap(),
        wanted
    );
    assert!(refusal(&chain(1025)).contains("limit of 1024 definitions"));
    assert!(
        refusal(&format!("x -> y, y = x{}", " ^ 1".repeat(4097)))
            .contains("limit of 4096 operations")
    );
}

#[test]
fn a_built_conversion_is_the_one_that_it_displays() {
    let (builder, byte) = (ConversionBuilder::new(Layout::new()), FieldType::unsigned(8));
    let (first, second) =
        (builder.input([byte, FieldType::signed(16)]), builder.input([FieldType::unsigned(4); 2]));
    let (gain, curve) =
        (builder.argument("gain", -4..=4), builder.table_argument("curve", byte, 16));
    let mixed = (first[1] * gain - builder.table([9, 7, 5, 3]).at(second[0] & 3)) / 10;
    builder.output([
        (mixed.clamp(-128, 127), FieldType::signed(8)),
        (first[0].exceeds(9).choose(curve.at(second[1]), 255 - first[0]), byte),
    ]);
    let built = builder.finish().unwrap();
    let arguments = [-3].into_iter().chain(100..116).collect_vec();
    for same in [&built, &conversion(&built.to_string())] {
        assert_eq!(
            same.apply_to_record(&[10, 50, 0, 0x21], &arguments).unwrap(),
            [-16i8 as u8, 102]
        );
    }
    assert_eq!(
        stream(&built, &Options::new().effort(Effort::Fast)).unwrap().conversion().arguments()[1]
            .entries(),
        Some(16)
    );
    assert!(
        built
            .argument_vectors(&[5; 17])
            .unwrap_err()
            .to_string()
            .contains("`gain` is -4 to 4, not 5")
    );

    builder.output([(first[0] + 1, byte)]);
    assert!(
        builder.finish().unwrap_err().to_string().contains("field 0 of output 1 may be 1 to 256")
    );
    let _ = first[0] / gain;
    assert!(builder.finish().unwrap_err().to_string().contains("divides by a variable"));
}
