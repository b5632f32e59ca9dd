//! The C and the IR of a whole function carry its assembly, and still build as any other file does.

use itertools::Itertools;

use crate::common::command::{PROGRAM, output};
use crate::common::tools::{COMPILERS, TARGET, VECTORISE, Workshop};

/// It has tables, and a frame of vectors.
const TURN: [&str; 6] = ["rearrange", "h w -> w -h", "--elem", "2", "--name", "f"];
const MAIN: &str = "void f(const void *, void *, unsigned, unsigned);
static unsigned short in[70][90], out[90][70];
void _start(void) {
  int wrong = 0;
  for (int i = 0; i < 6300; i++) ((volatile unsigned short *)in)[i] = i;
  f(in, out, 70, 90);
  for (int i = 0; i < 6300; i++) wrong |= out[i % 90][69 - i / 90] != i;
  __asm__ volatile(\"r0 = %0; r6 = #93; trap0(#1)\" : : \"r\"(wrong) : \"r0\", \"r6\");
}";
/// Its loop is lifted to a stream with tables and a frame, between two uses of many live values.
const LIFTED: &str = "unsigned char from[5 * 640], high[640], rest[4 * 640];
static volatile int numbers[8] = {1, 2, 3, 4, 5, 6, 7, 8}, count = 640;
PLACE __attribute__((noinline)) static void split(int n) {
  for (int i = 0; i < n; i++) {
    high[i] = from[5 * i + 4];
    for (int k = 0; k < 4; k++) rest[4 * i + k] = from[5 * i + 3 - k];
  }
}
void _start(void) {
  ((volatile unsigned char *)from)[5 * 600] = 9;
  int a = numbers[0], b = numbers[1], c = numbers[2], d = numbers[3], e = numbers[4], g = numbers[5];
  split(count);
  int sum = a * numbers[5] + b * numbers[4] + c * numbers[3] + d * numbers[2] + e * numbers[1] + g * numbers[0];
  int wrong = sum != 56 || rest[4 * 600 + 3] != 9 || high[count - 1] != 0;
  __asm__ volatile(\"r0 = %0; r6 = #93; trap0(#1)\" : : \"r\"(wrong) : \"r0\", \"r6\");
}";

fn emitted(arguments: &[&str], form: &str) -> String {
    output(&[arguments, &["--emit", form]].concat(), "")
}

fn run(workshop: &Workshop, objects: &str) {
    workshop.succeed(&format!("ld.lld-22 {objects} -o main && qemu-hexagon -cpu v67 main"));
}

#[test]
#[ignore = "needs clang-22, clang-14, llvm-22, lld-22 and qemu-user"]
fn every_form_has_the_packets_of_the_assembly_and_links_in_every_way() {
    let workshop = Workshop::new(66, 128);
    let code = |object: &str| {
        workshop.succeed(&format!("llvm-objcopy-22 -O binary -j .text {object} code"));
        workshop.read("code")
    };
    let assembled = code(&workshop.build("f.s", &emitted(&TURN, "asm")));
    for (file, form) in [("f.c", "c"), ("f.ll", "llvm")] {
        assert!(code(&workshop.build(file, &emitted(&TURN, form))) == assembled, "{file}");
    }
    workshop.write("main.c", MAIN);
    let flags =
        ["-O0", "-fPIC", "-flto", "-flto=thin", "-x c++", "-ffunction-sections -fdata-sections"];
    for (compiler, flags) in COMPILERS.into_iter().cartesian_product(flags) {
        workshop.succeed(&format!(
            "{compiler} {TARGET} -c main.c && {compiler} {TARGET} {flags} -c f.c"
        ));
        run(&workshop, "main.o f.o");
    }
    workshop.succeed(&format!("clang-22 {TARGET} -w -fPIC -flto -c f.ll"));
    run(&workshop, "main.o f.o");
}

#[test]
#[ignore = "needs clang-22 and lld-22"]
fn tables_need_no_relocation_in_a_shared_library_and_another_length_is_refused() {
    let workshop = Workshop::new(66, 128);
    let swap = ["stream", "r g b -> b g r"];
    for (file, form) in [("f.c", "c"), ("f.ll", "llvm")] {
        workshop.write(file, emitted(&swap, form));
        workshop.succeed(&format!(
            "clang-22 {TARGET} -w -fPIC -c {file} && ld.lld-22 -shared -z text f.o -o f.so"
        ));
    }
    let (status, _, said) = workshop.shell(&format!("clang-22 {TARGET} -mhvx-length=64b -c f.c"));
    assert!(status == Some(1) && said.contains("128"), "{said}");
}

#[test]
fn a_frame_of_vectors_is_made_by_the_instruction_that_tests_the_stack() {
    let listing = emitted(&TURN, "asm");
    let first = |word: &str| listing.find(word).unwrap_or_else(|| panic!("there is no {word}"));
    assert!(first("allocframe") < first("vmem"));
}

fn lifted(place: &str, flags: &str) -> Workshop {
    let workshop = Workshop::new(66, 128);
    workshop.write("main.c", LIFTED.replace("PLACE", place));
    let (status, _, report) =
        workshop.shell(&format!("{PROGRAM} cc -v clang-22 {TARGET} {VECTORISE} {flags} -c main.c"));
    assert!(status == Some(0) && report.contains("loops lifted 1,"), "{report}");
    run(&workshop, "main.o");
    workshop
}

#[test]
#[ignore = "needs clang-22, lld-22 and qemu-user"]
fn a_caller_that_trusts_the_clobbers_of_a_stream_keeps_its_values() {
    lifted("", "-mllvm -enable-ipra");
}

#[test]
#[ignore = "needs clang-22, llvm-22, lld-22 and qemu-user"]
fn a_stream_lies_in_its_loop_s_section_and_owns_up_to_its_stack() {
    let workshop = lifted("__attribute__((section(\".tcm\")))", "-fdata-sections -fstack-usage");
    let symbols = workshop.succeed("llvm-objdump-22 -t main.o");
    let has =
        |words: [&str; 2]| symbols.lines().any(|line| words.iter().all(|word| line.contains(word)));
    assert!(
        has(["F .tcm", "hvx_shuffle.stream"]) && has(["O .rodata.hvx_shuffle.stream", "tables"]),
        "{symbols}"
    );
    let usage = String::from_utf8(workshop.read("main.su")).unwrap();
    let own = usage.lines().find(|line| line.contains("hvx_shuffle.stream")).unwrap();
    assert!(own.split('\t').nth(1).unwrap().parse::<u32>().unwrap() > 0, "{usage}");
}
