//! What `rewrite` writes is valid for the LLVM that wrote its input, and means the same.

use crate::common;

use crate::common::tools::{Call, Workshop, random_bytes, run, try_run};
use hvx_shuffle::{Options, rewrite};
use itertools::Itertools;

const FEATURES: &str = "+hvxv66,+hvx-length128b";

/// `template`, in which `V` is a vector of bytes and `REVERSE(%a)` reverses one.
fn module(template: &str, features: &str) -> String {
    let lanes = (0..128).rev().map(|lane| format!("i32 {lane}")).join(", ");
    let mut pieces = template.split("REVERSE(");
    let mut text = pieces.next().unwrap().to_owned();
    for (operand, rest) in pieces.map(|piece| piece.split_once(')').unwrap()) {
        text += &format!("shufflevector V {operand}, V undef, <128 x i32> <{lanes}>{rest}");
    }
    let attributes = format!(
        "attributes #0 = {{ \"target-cpu\"=\"hexagonv66\" \"target-features\"=\"{features}\" }}"
    );
    format!("target triple = \"hexagon\"\n{}\n{attributes}\n", text.replace('V', "<128 x i8>"))
}

/// Rewrites a module, which must change, and must not change again.
fn rewritten(module: &str) -> String {
    let once = rewrite(module, None, &Options::new()).unwrap();
    assert!(once.replaced() > 0, "{}", once.summary());
    assert_eq!(rewrite(once.module(), None, &Options::new()).unwrap().module(), once.module());
    once.module().into()
}

/// Runs `tool` on `module` with no target but the module's own, and returns what it prints.
fn through(tool: &str, flags: &[&str], module: &str) -> String {
    let workshop = Workshop::new(66, 128);
    workshop.write("m.ll", module);
    let printed = try_run(tool, &[&["m.ll", "-o", "-"], flags].concat(), workshop.folder());
    String::from_utf8_lossy(&printed.unwrap_or_else(|error| panic!("{tool}: {error}\n{module}")))
        .into()
}

/// What the kernel `f` of a module writes for 256 random bytes.
fn result(module: &str) -> Vec<u8> {
    let workshop = Workshop::new(66, 128);
    let call = Call {
        name: "f".into(),
        input: random_bytes(1, 256),
        output_bytes: 256,
        in_registers: false,
    };
    workshop.call(&[&workshop.build("m.ll", module)], &[call]).remove(0)
}

#[test]
#[ignore = "needs llvm-22, lld-22 and qemu-user"]
fn values_are_told_apart_as_llvm_tells_them() {
    let bodies = [
        // A quoted number is a name.
        "%0 = REVERSE(%a)\n%\"0\" = add V %a, %b\n%x = REVERSE(%0)\n%y = REVERSE(%\"0\")",
        "%\"0\" = REVERSE(%a)\n%0 = add V %a, %b\n%x = REVERSE(%0)\n%y = REVERSE(%\"0\")",
        // An escape spells the same name.
        "%r = REVERSE(%a)\n%x = REVERSE(%r)\n%y = add V %b, %\"\\72\"",
        "%\"\\68vx0.v0\" = add V %a, %b\n%x = REVERSE(%a)\n%y = REVERSE(%hvx0.v0)",
        // An unnamed instruction has a number, and exists only from where it stands.
        "%0 = REVERSE(%a)\n%x = REVERSE(%0)\nadd V %a, %b\n%y = shufflevector V %a, V %1, <128 x i32> splat (i32 129)",
        "%x = REVERSE(%a)\nadd V %a, %b\n%r = REVERSE(%0)\n%y = shufflevector V %a, V %r, <128 x i32> <MIXED>",
    ];
    let mixed = (0..128).map(|lane| format!("i32 {}", 2 * lane)).join(", ");
    for body in bodies {
        let kernel = format!(
            "define void @f(ptr %in, ptr %out) #0 {{\nentry:\n%a = load V, ptr %in\n%in1 = getelementptr V, ptr %in, i32 1\n\
             %b = load V, ptr %in1\n{}\nstore V %x, ptr %out\n%out1 = getelementptr V, ptr %out, i32 1\n\
             store V %y, ptr %out1\nret void\n}}",
            body.replace("MIXED", &mixed)
        );
        let before = module(&kernel, FEATURES);
        assert_eq!(result(&rewritten(&before)), result(&before), "{body}");
    }
}

#[test]
#[ignore = "needs llvm-22"]
fn the_output_compiles_whatever_the_features_say() {
    // A rotation of each word, which v66 does with an instruction of its own.
    let lanes = (0..128).map(|lane| format!("i32 {}", lane & !3 | (lane + 1) & 3)).join(", ");
    let kernel = format!(
        "define void @f(ptr %p) #0 {{\n%a = load V, ptr %p\n%r = shufflevector V %a, V poison, <128 x i32> <{lanes}>\nstore V %r, ptr %p\nret void\n}}"
    );
    let lists = [
        "+hvx-length128b",
        "+hvxv65,+hvx-length64b,+hvx-length128b",
        "+hvxv65,+hvx-length128b,+hvx-length64b",
        "+hvxv65,+hvx-length64b,-hvx-length64b,+hvx-length128b",
        "-hvx,+hvxv66,+hvx-length128b",
        "+hvxv66,-hvxv66,+hvx-length128b",
        "+hvxv68,+hvx-length128b,-hvxv62",
    ];
    for features in lists {
        through("llc-22", &[], &rewritten(&module(&kernel, features)));
    }
    for features in ["+hvx-length128b,-hvx,+hvxv66", "+hvxv66,+hvx-length128b,-hvx-length128b"] {
        assert_eq!(
            rewrite(&module(&kernel, features), None, &Options::new()).unwrap().replaced(),
            0
        );
    }
}

#[test]
#[ignore = "needs llvm-22"]
fn use_list_orders_and_address_spaces_stay_valid() {
    let ordered = "define V @f(V %a) #0 {\n%x = REVERSE(%a)\n%y = REVERSE(%a)\n%s = add V %x, %y\nret V %s\nuselistorder V %a, { 1, 0 }\n}";
    through("llvm-as-22", &[], &rewritten(&module(ordered, FEATURES)));
    let placed =
        module("define V @f(V %a) unnamed_addr addrspace(0) {\n%x = REVERSE(%a)\nret V %x\n}", "");
    let given = rewrite(&placed, None, &Options::new().arch("v66".parse().unwrap())).unwrap();
    assert!(through("llc-22", &[], given.module()).contains("vdelta"));
}

#[test]
#[ignore = "needs llvm-22"]
fn no_defined_byte_becomes_poison() {
    let optimised = |body: &str| {
        let function = format!(
            "define i8 @f(V %a, i8 %b) #0 {{\n{body}\n%x = xor <256 x i8> %r, splat (i8 2)\n%e = extractelement <256 x i8> %x, i32 AT\n%bit = and i8 %e, 1\nret i8 %bit\n}}"
        );
        let lanes = |lanes: &mut dyn Iterator<Item = usize>| {
            lanes.map(|lane| format!("i32 {lane}")).join(", ")
        };
        let function = function
            .replace("THEN_UNDEF", &lanes(&mut (0..128).rev().chain(128..256)))
            .replace("THEN_LAST", &lanes(&mut (0..128).rev().chain([128; 1]).chain([0; 127])));
        move |at: &str| {
            through(
                "opt-22",
                &["-O2", "-S"],
                &rewritten(&module(&function.replace("AT", at), FEATURES)),
            )
        }
    };
    let of_undef = optimised("%r = shufflevector V %a, V undef, <256 x i32> <THEN_UNDEF>");
    assert!(!of_undef("200").contains("ret i8 poison"));

    // The one defined byte shares its word with poison: of the value itself, and of the padding.
    for count in [128, 129] {
        let lanes = (0..128).map(|lane| format!("i32 {}", [count - 1, 1][lane % 2])).join(", ");
        let function = format!(
            "define V @f(i8 %b) #0 {{\n%i = insertelement <{count} x i8> poison, i8 7, i32 {}\n\
             %v = xor <{count} x i8> %i, zeroinitializer\n\
             %r = shufflevector <{count} x i8> %v, <{count} x i8> poison, <128 x i32> <{lanes}>\nret V %r\n}}",
            count - 1
        );
        let folded = through("opt-22", &["-O2", "-S"], &rewritten(&module(&function, FEATURES)));
        let call = folded
            .lines()
            .find(|line| line.contains("@llvm.hexagon") && line.contains("x i32> <i32"))
            .unwrap();
        // The word that holds the 7, whatever its other bytes have become.
        let words = call
            .split("i32 ")
            .filter_map(|rest| rest.split([',', '>', ')']).next()?.parse::<i32>().ok());
        let holds_it = words.take(32).any(|word| word.to_le_bytes()[(count - 1) % 4] == 7);
        assert!(holds_it && !call.contains("poison"), "{call}");
    }
}

#[test]
#[ignore = "needs llvm-14, clang-14, llvm-22, lld-22 and qemu-user"]
fn llvm_14_compiles_its_own_rewritten_output() {
    let numbered = "define V @f(V %0) #0 {\n%2 = REVERSE(%0)\n%3 = REVERSE(%2)\n%4 = add V %3, %0\nret V %4\n}";
    through("llc-14", &[], &rewritten(&module(numbered, FEATURES)));

    let workshop = Workshop::new(66, 128);
    workshop.write("loops.c", include_str!("fixtures/loops.c"));
    let compile = |flags: &str| {
        let command = format!(
            "--target=hexagon -mv66 -mhvx -O2 -ffreestanding -S -emit-llvm loops.c -o - {flags}"
        );
        String::from_utf8(run("clang-14", &command.split(' ').collect_vec(), workshop.folder()))
            .unwrap()
    };
    let results = |module: &str| {
        workshop.write("loops.ll", module);
        run("llc-14", &["-O2", "--filetype=obj", "loops.ll", "-o", "loops.o"], workshop.folder());
        workshop.call(&["loops.o"], &common::tools::calls_of_the_loops())
    };
    let scalar = results(&compile("-fno-vectorize"));
    // LLVM 14 cannot compile its own narrow epilogues, rewritten or not.
    let vectorise = "-fvectorize -mllvm -enable-epilogue-vectorization=false";
    for debug in ["-g0", "-g"] {
        assert!(results(&rewritten(&compile(&format!("{vectorise} {debug}")))) == scalar);
    }
}

#[test]
fn new_instructions_carry_the_location_of_their_shuffle() {
    let located = module(
        "define V @f(V %a) #0 {\n%x = REVERSE(%a), !note !1, !dbg !7\nret V %x\n}",
        FEATURES,
    );
    let after = rewritten(&located);
    let instructions =
        after.lines().filter(|line| line.trim_start().starts_with('%')).collect_vec();
    assert!(
        instructions.len() > 2 && instructions.iter().all(|line| line.ends_with(", !dbg !7")),
        "{after}"
    );
}
