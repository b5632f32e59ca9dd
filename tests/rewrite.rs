//! `rewrite`: what it replaces, what it leaves, and that the result still computes the same.

use crate::common;

use crate::common::masks::Shape;
use crate::common::tools::{Call, Workshop, random_bytes};
use fastrand::Rng;
use hvx_shuffle::{Lane, Options, Rewritten, rewrite};
use itertools::{Itertools, iproduct};

const HVX: &str = r#""target-cpu"="hexagonv66" "target-features"="+hvxv66,+hvx-length128b""#;

fn lanes(lanes: impl IntoIterator<Item = usize>) -> String {
    let lanes = lanes.into_iter().map(|lane| format!("i32 {lane}")).collect_vec();
    format!("<{} x i32> <{}>", lanes.len(), lanes.join(", "))
}

/// Rewrites a module, and sees that doing so again changes nothing.
fn rewritten(module: &str) -> Rewritten {
    let once = rewrite(module, None, &Options::new()).unwrap();
    assert_eq!(rewrite(once.module(), None, &Options::new()).unwrap().module(), once.module());
    once
}

fn reversal(kind: &str, count: usize, attributes: &str) -> String {
    let vector = format!("<{count} x {kind}>");
    let mask = lanes((0..count).rev());
    format!(
        "define {vector} @f({vector} %a) {attributes} {{\n  %r = shufflevector {vector} %a, {vector} poison, {mask}\n  ret {vector} %r\n}}\n"
    )
}

#[test]
fn what_cannot_be_improved_stays_byte_for_byte() {
    let splat = format!(
        "define <32 x i32> @f(i32 %x) {HVX} {{\n %v = insertelement <32 x i32> poison, i32 %x, i32 0\n \
         %r = shufflevector <32 x i32> %v, <32 x i32> poison, <32 x i32> zeroinitializer\n ret <32 x i32> %r\n}}"
    );
    let insertion = |lane: usize| {
        let into = lane.checked_sub(1).map_or("poison".into(), |last| format!("%v{last}"));
        format!("%v{lane} = insertelement <32 x i32> {into}, i32 %x, i32 {lane}\n")
    };
    let of_scalars = reversal("i32", 32, HVX)
        .replace("(<32 x i32> %a)", "(i32 %x)")
        .replace("%a", "%v31")
        .replace("%r =", &((0..32).map(insertion).join("") + "%r ="));
    let cases = [
        (reversal("i1", 128, HVX), "8- to 64-bit"),
        (reversal("i8", 8, HVX), "shorter than half"),
        (reversal("i8", 128, ""), "no HVX"),
        (reversal("i8", 128, r#""target-features"="+v66""#), "no HVX"),
        (format!("target triple = \"x86_64-linux\"\n{}", reversal("i8", 128, HVX)), "no HVX"),
        (reversal("i8", 128, HVX).replace(&lanes((0..128).rev()), &lanes(0..128)), "whole vectors"),
        (reversal("i8", 128, HVX).replace("ret <128 x i8> %r", "ret <128 x i8> %a"), "unused"),
        (splat, "splat"),
        (of_scalars, "built from scalars"),
        (reversal("i64", 8192, HVX), "size limit"),
    ];
    for (module, reason) in cases {
        let result = rewritten(&module);
        assert_eq!((result.module(), result.replaced(), result.left()), (module.as_str(), 0, 1));
        assert!(result.summary().contains(reason), "{}", result.summary());
    }
    let decoy = format!(
        "; {}\n@s = constant [2 x i8] c\"define shufflevector {{\"\n",
        reversal("i8", 128, HVX).replace('\n', " ")
    );
    assert_eq!(rewritten(&decoy).module(), decoy);
}

#[test]
fn the_target_comes_from_attributes_unless_it_is_given() {
    let module = reversal("i8", 128, "#1")
        + "attributes #1 = { \"target-features\"=\"+hvx-length64b,+hvxv60\" }\n";
    let short = rewritten(&module);
    assert!(
        short.summary().contains("ops 2") && !short.module().contains("128B"),
        "{}",
        short.module()
    );
    assert!(rewrite(&module, Some(128), &Options::new()).unwrap().summary().contains("ops 1"));
    let bare =
        rewrite(&reversal("i8", 128, ""), None, &Options::new().arch("v73".parse().unwrap()))
            .unwrap();
    assert!(bare.module().contains("+hvxv73,+hvx-length128b"));
}

#[test]
fn line_ends_are_kept_and_broken_modules_refused() {
    let module = reversal("i16", 64, HVX);
    assert_eq!(
        rewritten(&module.replace('\n', "\r\n")).module(),
        rewritten(&module).module().replace('\n', "\r\n")
    );
    let refusal = |module: &str| rewrite(module, None, &Options::new()).unwrap_err().to_string();
    assert!(
        refusal(module.trim_end_matches(['}', '\n']))
            .contains("line 1, column 1: this function never ends")
    );
    assert!(refusal("int main() {}").contains("not textual LLVM IR"));
}

#[test]
fn shuffles_of_one_source_are_solved_together_and_chains_fold() {
    let plane = |c: usize| {
        format!(
            "%p{c} = shufflevector <384 x i8> %a, <384 x i8> poison, {}\nstore volatile <128 x i8> %p{c}, ptr %to\n",
            lanes((0..128).map(|i| 3 * i + c))
        )
    };
    let split = format!(
        "define void @f(<384 x i8> %a, ptr %to) {HVX} {{\n{}ret void\n}}",
        (0..3).map(plane).join("")
    );
    assert!(rewritten(&split).summary().starts_with("@f: replaced 3 (ops 6)"));

    let back = format!(
        "%w = bitcast <128 x i8> %r to <32 x i32>\n%b = bitcast <32 x i32> %w to <128 x i8>\n%s = shufflevector <128 x i8> %b, <128 x i8> poison, {}\nret <128 x i8> %s",
        lanes((0..128).rev())
    );
    let there_and_back = reversal("i8", 128, HVX).replace("ret <128 x i8> %r", &back);
    assert!(rewritten(&there_and_back).summary().starts_with("@f: replaced 2 (ops 0)"));
}

#[test]
fn constant_operands_become_fills() {
    let mask = lanes((0..512).map(|i| if i % 4 == 3 { 128 } else { i / 4 }));
    let grey = format!(
        "define <512 x i8> @f(<128 x i8> %y) {HVX} {{\n%r = shufflevector <128 x i8> %y, <128 x i8> splat (i8 -1), {mask}\nret <512 x i8> %r\n}}"
    );
    assert!(rewritten(&grey).summary().starts_with("@f: replaced 1 (ops 4)"));
}

#[test]
fn halide_names_its_target_in_module_flags() {
    let flags = "!0 = !{i32 2, !\"halide_mcpu_target\", !\"hexagonv65\"}\n\
        !1 = !{i32 2, !\"halide_mattrs\", !\"+hvx-length128b,+long-calls,+hvxv65\"}\n";
    let result = rewritten(&(reversal("i8", 128, "") + flags));
    assert_eq!(result.replaced(), 1);
    assert!(result.module().contains("\"+hvxv65,+hvx-length128b,+long-calls\""));
}

#[test]
fn each_function_is_reported_and_may_be_skipped() {
    let named = |name| reversal("i8", 128, HVX).replace("@f", name);
    let module = ["@keep", "@keep_too", "@other"].map(named).concat();
    let outcomes = |skipped: &str| {
        let result = rewrite(&module, None, &Options::new().skip_function(skipped)).unwrap();
        let functions = result.functions().iter();
        functions
            .map(|one| format!("{} {} {}", one.name(), one.ops(), one.left().join("")))
            .join(",")
    };
    let skipped = "0 the function is skipped";
    assert_eq!(outcomes("keep"), format!("keep {skipped},keep_too 1 ,other 1 "));
    assert_eq!(outcomes("@keep*"), format!("keep {skipped},keep_too {skipped},other 1 "));
}

#[test]
fn what_llvm_does_as_cheaply_is_left() {
    let evens = reversal("i8", 128, HVX)
        .replace("(<128 x i8> %a)", "(<128 x i8> %a, <128 x i8> %b)")
        .replace("poison", "%b")
        .replace(&lanes((0..128).rev()), &lanes((0..128).map(|lane| 2 * lane)));
    let result = rewritten(&evens);
    assert_eq!(result.module(), evens);
    assert!(result.summary().contains("LLVM does it as cheaply"), "{}", result.summary());
}

/// A kernel that shuffles two operands of `count` elements; and the bytes that it must give.
fn random_kernel(name: &str, random: &mut Rng) -> (String, Call, Vec<Option<u8>>) {
    let (kind, size) = random
        .choice([
            ("i8", 1),
            ("i16", 2),
            ("half", 2),
            ("i32", 4),
            ("float", 4),
            ("i64", 8),
            ("double", 8),
        ])
        .unwrap();
    let [count, results] = [(); 2].map(|()| {
        random.choice([64, 72, 128, 128, 200, 256, 384, 512]).unwrap() / size
            + usize::from(random.u8(..6) == 0)
    });
    let mut input = random_bytes(random.u64(..), 2048);
    let second = match random.u8(..6) {
        0 => "zeroinitializer".into(),
        1 => "poison".into(),
        5 => {
            // No float is to be a NaN, whose bits LLVM need not keep.
            input[1024..].iter_mut().skip(size - 1).step_by(size).for_each(|top| *top &= 0xbf);
            let element = |bytes: &[u8]| {
                let bits = bytes.iter().rev().fold(0u64, |sum, &byte| sum << 8 | u64::from(byte));
                match kind {
                    "half" => format!("half 0xH{bits:04X}"),
                    "float" => {
                        format!("float {:#018X}", f64::from(f32::from_bits(bits as u32)).to_bits())
                    }
                    "double" => format!("double {:.17e}", f64::from_bits(bits)),
                    _ => format!("{kind} {bits}"),
                }
            };
            format!("<{}>", input[1024..].chunks(size).take(count).map(element).join(", "))
        }
        _ => String::from("%\"b b\""),
    };
    if second == "zeroinitializer" {
        input[1024..].fill(0);
    }
    let pattern = Shape { size, ..Shape::bytes(8, 5) }.any(random);
    let lane = |lane| if let Lane::Index(index) = lane { Some(index % (2 * count)) } else { None };
    let mask =
        pattern.lanes().map(lane).collect_vec().into_iter().cycle().take(results).collect_vec();
    let byte = |(lane, byte): (&Option<usize>, usize)| {
        lane.filter(|&lane| lane < count || second != "poison")
            .map(|lane| input[lane / count * 1024 + lane % count * size + byte])
    };
    let expected = iproduct!(&mask, 0..size).map(byte).collect_vec();
    let mask = mask
        .iter()
        .map(|lane| lane.map_or("i32 poison".into(), |lane| format!("i32 {lane}")))
        .join(",\n ");
    let vector = format!("<{count} x {kind}>");
    let function = format!(
        "define void @{name}(ptr %in, ptr %out) #0 {{\n  %hvx0.v0 = load {vector}, ptr %in, align 128\n  \
         %1 = getelementptr i8, ptr %in, i32 1024\n  %\"b b\" = load {vector}, ptr %1, align 128\n  \
         %2 = shufflevector {vector} %hvx0.v0, {vector} {second}, <{results} x i32> <{mask}>, !note !{{}} ; shuffled\n  \
         store <{results} x {kind}> %2, ptr %out, align 128\n  ret void\n}}\n"
    );
    (
        function,
        Call { name: name.into(), input, output_bytes: expected.len(), in_registers: false },
        expected,
    )
}

#[test]
#[ignore = "needs llvm-22, lld-22 and qemu-user"]
fn any_element_type_width_and_operand_gives_the_right_bytes() {
    let mut random = Rng::with_seed(common::setting("SEED").unwrap_or(1));
    let (functions, calls, expected): (Vec<_>, Vec<_>, Vec<_>) =
        (0..150).map(|n| random_kernel(&format!("f{n}"), &mut random)).multiunzip();
    let result = rewritten(&format!(
        "target triple = \"hexagon\"\n{}attributes #0 = {{ {HVX} }}\n",
        functions.join("")
    ));
    assert!(result.replaced() > 110, "{}", result.summary());
    let workshop = Workshop::new(66, 128);
    workshop.write("kernels.ll", result.module());
    // LLVM would put the constants of the shuffles that are left in small data, which lld cannot link.
    common::tools::run(
        "llc-22",
        &["--filetype=obj", "--hexagon-small-data-threshold=0", "kernels.ll", "-o", "kernels.o"],
        workshop.folder(),
    );
    for ((function, expected), output) in
        functions.iter().zip(expected).zip(workshop.call(&["kernels.o"], &calls))
    {
        assert!(
            expected
                .iter()
                .zip(output)
                .all(|(expected, got)| expected.is_none_or(|byte| byte == got)),
            "{function}"
        );
    }
}

#[test]
#[ignore = "needs llvm-22, clang-22, lld-22 and qemu-user"]
fn vectorised_loops_compute_the_same_before_and_after() {
    let workshop = Workshop::new(66, 128);
    workshop.write("loops.c", include_str!("fixtures/loops.c"));
    let compiled = |flags: &[&str]| {
        workshop.llvm("clang-22", &[&["loops.c", "-S", "-emit-llvm", "-o", "-"], flags].concat())
    };
    let calls = common::tools::calls_of_the_loops();
    let results = |module: &str| workshop.call(&[&workshop.build("loops.ll", module)], &calls);
    let scalar = results(&compiled(&["-fno-vectorize", "-fno-slp-vectorize"]));
    for debug in ["-g0", "-g"] {
        let before = compiled(&["-fvectorize", "-mllvm", "-hexagon-autohvx", debug]);
        let after = rewritten(&before);
        assert!(after.replaced() >= 15, "{}", after.summary());
        assert!(results(&before) == scalar, "before rewriting");
        assert!(results(after.module()) == scalar, "after rewriting");
    }
}
