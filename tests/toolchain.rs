//! Whole programs, built by LLVM and run under QEMU.

use crate::common;

use crate::common::masks::Shape;
use crate::common::tools::{Call, Workshop, random_bytes, run};
use crate::common::{assert_permutes, parse, solved};
use fastrand::Rng;
use hvx_shuffle::{Arch, Convention, Effort, Mask, Module, Objective, Options};
use itertools::Itertools;
use rayon::prelude::*;

/// Seeded random programs, and only those that fit if they are in the register convention.
fn random_module(
    arch: Arch,
    len: usize,
    convention: Convention,
    count: u64,
    largest: usize,
) -> Module {
    let program = |number: u64| {
        let mut random = Rng::with_seed(
            number
                + 1000 * u64::from(arch.version())
                + 100_000 * common::setting("SEED").unwrap_or(1),
        );
        let most = if number.is_multiple_of(16) { largest } else { 4 };
        let shape = Shape {
            len,
            size: 1 << random.u8(..4),
            inputs: random.usize(1..=most),
            outputs: random.usize(1..=most),
        };
        let objective = random
            .choice([Objective::Loop, Objective::Throughput, Objective::Once, Objective::Size])
            .unwrap();
        let options = Options::new()
            .arch(arch)
            .convention(convention)
            .objective(objective)
            .effort(random.choice([Effort::Fast, Effort::Default]).unwrap());
        let options = if random.u8(..5) == 0 {
            options.vector_registers(random.usize(6..12)).predicate_registers(random.usize(..3))
        } else {
            options
        };
        solved(&shape.any(&mut random), &options)
    };
    let programs: Vec<_> = (0..count)
        .into_par_iter()
        .map(program)
        .filter(|program| program.convention() == convention)
        .collect();
    assert!(programs.len() as u64 > count * 3 / 4);
    let mut module = Module::new();
    programs
        .into_iter()
        .enumerate()
        .for_each(|(number, program)| module.push(&format!("f{number}"), program).unwrap());
    module
}

fn assert_runs(
    workshop: &Workshop,
    objects: &[&str],
    functions: &[(&str, &Mask)],
    in_registers: bool,
) {
    let call = |(seed, &(name, mask)): (usize, &(&str, &Mask))| Call {
        name: name.into(),
        input: random_bytes(seed as u64, 128 * mask.inputs()),
        output_bytes: 128 * mask.outputs(),
        in_registers,
    };
    let calls = functions.iter().enumerate().map(call).collect_vec();
    for ((call, (name, mask)), output) in
        calls.iter().zip(functions).zip(workshop.call(objects, &calls))
    {
        assert_permutes(mask, &call.input, &output, name);
    }
}

fn functions(module: &Module) -> Vec<(&str, &Mask)> {
    module.programs().map(|(name, program)| (name, program.mask())).collect()
}

/// Each architecture at 128 bytes, and those that have it at 64.
fn targets() -> impl Iterator<Item = (Arch, usize)> {
    Arch::all().map(|arch| (arch, 128)).chain(Arch::all().take(3).map(|arch| (arch, 64)))
}

#[test]
#[ignore = "needs llvm-22, lld-22 and qemu-user"]
fn random_programs_assemble_and_run_on_every_architecture() {
    for ((arch, len), convention) in
        targets().cartesian_product([Convention::Kernel, Convention::Registers])
    {
        let module = random_module(
            arch,
            len,
            convention,
            64,
            if convention == Convention::Kernel { 70 } else { 32 },
        );
        let workshop = Workshop::new(arch.version(), len);
        let object = workshop.build("random.s", &module.assembly().unwrap());
        if len == 128 {
            assert_runs(
                &workshop,
                &[&object],
                &functions(&module),
                convention == Convention::Registers,
            );
        }
    }
}

#[test]
#[ignore = "needs llvm-22, clang-22, lld-22 and qemu-user"]
fn c_and_llvm_kernels_compile_without_warnings_and_run() {
    for (arch, len) in targets() {
        let module = random_module(arch, len, Convention::Kernel, 32, 12);
        let (workshop, header) = (
            Workshop::new(arch.version(), len),
            module.c_header("a command that ends in \\").unwrap(),
        );
        workshop.write("shuffles.h", &header);
        let twice = "#include \"shuffles.h\"\n#include \"shuffles.h\"\n";
        for (file, text) in
            [("main.c", twice), ("main.cpp", &header), ("main.ll", &module.llvm_ir())]
        {
            let object = workshop.build(file, text);
            if len == 128 {
                assert_runs(&workshop, &[&object], &functions(&module), false);
            }
        }
    }
}

#[test]
#[ignore = "needs llvm-22, clang-22, lld-22 and qemu-user"]
fn strided_kernels_touch_only_their_rows() {
    for (file, count, largest) in [("tiles.s", 128, 100), ("tiles.c", 32, 12), ("tiles.ll", 32, 12)]
    {
        let module =
            random_module("v66".parse().unwrap(), 128, Convention::Strided, count, largest);
        let text = match file {
            "tiles.s" => module.assembly().unwrap(),
            "tiles.c" => module.c_header("").unwrap(),
            _ => module.llvm_ir(),
        };
        // Every other vector is an input. Every third is an output, and those run backwards.
        let (mut callers, mut calls) = (String::new(), Vec::new());
        for (seed, (name, mask)) in (0..).zip(functions(&module)) {
            let last_row = 384 * (mask.outputs() - 1);
            callers += &format!(
                ".globl call_{name}\ncall_{name}:\nr2 = add(r1,##{last_row})\nr1 = #256\nr3 = #-384\njump {name}\n"
            );
            calls.push(Call {
                name: format!("call_{name}"),
                input: random_bytes(seed, 256 * mask.inputs()),
                output_bytes: 384 * mask.outputs(),
                in_registers: false,
            });
        }
        let workshop = Workshop::new(66, 128);
        let objects = [workshop.build(file, &text), workshop.build("callers.s", &callers)];
        let outputs = workshop.call(&[&objects[0], &objects[1]], &calls);
        for ((name, mask), call, output) in itertools::izip!(functions(&module), calls, outputs) {
            let input = call.input.chunks(128).step_by(2).collect_vec().concat();
            let rows = output.chunks(128).step_by(3).rev().collect_vec().concat();
            assert_permutes(mask, &input, &rows, name);
            assert!(output.chunks(384).all(|three| three[128..] == [0xa5; 256]), "{name}");
        }
    }
}

#[test]
#[ignore = "needs llvm-22, clang-22, lld-22 and qemu-user"]
fn small_functions_are_called_from_c_and_link_into_a_shared_object() {
    let mut module = Module::new();
    let (mut random, mut caller) =
        (Rng::with_seed(1), String::from("#include <hexagon_types.h>\n"));
    for (number, (inputs, outputs)) in (1..=16).cartesian_product(1..=2).enumerate() {
        let mask = Shape::bytes(inputs, outputs).gather(&mut random);
        module
            .push(
                &format!("f{number}"),
                solved(&mask, &Options::new().convention(Convention::Registers)),
            )
            .unwrap();
        let result = ["HVX_Vector", "HVX_VectorPair"][outputs - 1];
        let (parameters, arguments) = (
            vec!["HVX_Vector"; inputs].join(", "),
            (0..inputs).map(|input| format!("in[{input}]")).join(", "),
        );
        caller += &format!(
            "{result} f{number}({parameters});\nvoid call_f{number}(const HVX_Vector *in, void *out) {{\n\
             {result} r = f{number}({arguments});\nfor (int i = 0; i < {outputs}; i++) ((HVX_Vector *)out)[i] = ((HVX_Vector *)&r)[i];\n}}\n"
        );
    }
    let workshop = Workshop::new(66, 128);
    let objects = [
        workshop.build("small.s", &module.assembly().unwrap()),
        workshop.build("caller.c", &caller),
    ];
    let names = module.programs().map(|(name, _)| format!("call_{name}")).collect_vec();
    let callers = names
        .iter()
        .zip(module.programs())
        .map(|(name, (_, program))| (name.as_str(), program.mask()))
        .collect_vec();
    assert_runs(&workshop, &[&objects[0], &objects[1]], &callers, false);
    run(
        "ld.lld-22",
        &["-shared", "-z", "text", &objects[0], &objects[1], "-o", "libsmall.so"],
        workshop.folder(),
    );
}

#[test]
#[ignore = "needs llvm-22, clang-22, lld-22 and qemu-user"]
fn inline_c_and_llvm_functions_work_without_a_kernel() {
    let (workshop, mask) = (Workshop::new(66, 128), parse("(p c) -> (c p), p=128, c=3"));
    let mut module = Module::new();
    module.push("split", solved(&mask, &Options::new().convention(Convention::Registers))).unwrap();
    let c = format!(
        "#include <hexagon_types.h>\n{}void user(const HVX_Vector *in, HVX_Vector *out) {{\n\
         split_constants k;\nsplit_setup(&k);\nsplit_apply(&k, in[0], in[1], in[2], out, out + 1, out + 2);\n}}\n",
        module.c_header("").unwrap()
    );
    let in_place = c.replace(
        "split_apply(&k, in[0], in[1], in[2], out, out + 1, out + 2);",
        "for (int i = 0; i < 3; i++) out[i] = in[i];\nsplit_apply_array(&k, out, out);",
    );
    assert_ne!(in_place, c);
    let (vector, three) = ("<32 x i32>", "{ <32 x i32>, <32 x i32>, <32 x i32> }");
    let take = |n| format!("%in{n} = extractvalue {three} %all, {n}\n");
    let ir = format!(
        "{}define void @user(ptr %in, ptr %out) {{\n%all = load {three}, ptr %in, align 128\n{}\
         %r = call {three} @split({vector} %in0, {vector} %in1, {vector} %in2)\nstore {three} %r, ptr %out, align 128\nret void\n}}\n",
        module.llvm_ir(),
        (0..3).map(take).join("")
    );
    for (file, text) in [
        ("user.c", &c),
        ("arrays.c", &in_place),
        ("user.cpp", &c.replace("void user", "extern \"C\" void user")),
        ("user.ll", &ir),
    ] {
        assert_runs(&workshop, &[&workshop.build(file, text)], &[("user", &mask)], false);
    }
    // Every size must at least compile.
    let any_size = random_module("v66".parse().unwrap(), 128, Convention::Registers, 48, 24);
    workshop.build("any.ll", &any_size.llvm_ir());
    workshop.build("any.c", &any_size.c_header("").unwrap());
}

#[test]
#[ignore = "needs llvm-22 and clang-22"]
fn every_name_that_is_accepted_builds() {
    let words = "jump jumpr call callr nop loop0 endloop0 vmem vdelta add sub memw trap0 immext allocframe dealloc_return barrier \
        text data rodata word globl size type pause new tmp cur nt t b h w uh sat rnd lo hi in out k t0 in0 out0 from to bytes vector none \
        define ptr i32 poison _ _a A a r v q p0x v32x zero vzero if_ R_0 defined PCREL p010 v210 q8 iad gevb a_apply_array in_apply_array";
    let numbered = ('a'..='z')
        .cartesian_product([0, 1, 4, 31, 32, 99])
        .map(|(letter, number)| format!("{letter}{number}"));
    let letters =
        ('a'..='z').cartesian_product('a'..='z').map(|(first, second)| format!("{first}{second}"));
    let (mut module, program) =
        (Module::new(), solved(&parse("i * 5 % 128 for i in 0..128"), &Options::new()));
    let names = words.split(' ').map(str::to_owned).chain(numbered).chain(letters);
    let accepted = names.filter(|name| module.push(name, program.clone()).is_ok()).count();
    assert!(accepted > 700);
    let workshop = Workshop::new(66, 128);
    workshop.build("names.s", &module.assembly().unwrap());
    workshop.build("names.ll", &module.llvm_ir());
    for file in ["names.c", "names.cpp"] {
        workshop.build(file, &module.c_header("").unwrap());
    }
}

#[test]
#[ignore = "needs llvm-22"]
fn a_name_is_refused_as_a_register_only_if_the_assembler_takes_it_for_one() {
    let stems = "r v q p c m g s z lc sa cs sgp badva vid gpmucnt pmucnt isdbcfg brkptpc brkptcfg"
        .split(' ');
    let numbers = (0..100).map(|number| number.to_string()).chain(["00".into(), "01".into()]);
    let names = stems
        .cartesian_product(numbers)
        .map(|(stem, number)| format!("{stem}{number}"))
        .collect_vec();
    let workshop = Workshop::new(81, 128);
    let verdicts = Module::check_names(names.iter().map(String::as_str));
    let (accepted, refused): (Vec<_>, Vec<_>) =
        names.iter().zip(verdicts).partition(|(_, verdict)| verdict.is_ok());
    // A register can be read or written, and a symbol needs a `#` for either.
    let transfer = |name: &str| match name.as_bytes() {
        [b'v', b'0'..=b'9', ..] => format!("{{ v0 = {name} }}\n"),
        [b'q', ..] => format!("{{ q0 = not({name}) }}\n"),
        _ => format!("{{ r0 = {name} }}\n"),
    };
    workshop.build("registers.s", &refused.iter().map(|(name, _)| transfer(name)).join(""));
    for (name, _) in accepted.iter().step_by(7) {
        workshop.write("symbol.s", transfer(name));
        assert!(workshop.try_llvm("llvm-mc-22", &["symbol.s"]).is_err(), "{name} is a register");
    }
}
