//! `cc`: builds through the launcher behave as without it, and compute the same.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::common::command::PROGRAM;
use crate::common::tools::{COMPILERS, Call, TARGET, VECTORISE, Workshop, calls_of_the_loops};
use itertools::Itertools;

fn project() -> Workshop {
    let workshop = Workshop::new(66, 128);
    workshop.write("loops.c", include_str!("fixtures/loops.c"));
    workshop.write("main.c", "#include \"loops.c\"\n");
    workshop
}

/// `line` reports a replacement, and makes an `object` that gives what scalar code does.
fn assert_builds(workshop: &Workshop, line: &str, object: &str) -> String {
    let (status, _, report) = workshop.shell(line);
    assert!(
        status == Some(0)
            && report.contains("main.c: @split3: replaced")
            && !report.contains("@split3: replaced 0"),
        "{line}: {report}"
    );
    workshop.succeed(&format!("clang-22 {TARGET} -fno-vectorize -c main.c -o scalar.o"));
    let results = |object| workshop.call(&[object], &calls_of_the_loops());
    assert!(results(object) == results("scalar.o"), "{line}");
    report
}

#[test]
#[ignore = "needs clang-22, clang-14, llvm-22, lld-22, qemu-user and make"]
fn a_makefile_needs_only_cc() {
    for compiler in COMPILERS {
        let workshop = project();
        workshop.write("flags.rsp", TARGET.replace(' ', "\n"));
        workshop.write(
            "Makefile",
            "CFLAGS = @flags.rsp $(MORE) -g -MD -MP\nall: main.o\n-include main.d\n",
        );
        workshop.succeed(&format!("make CC={compiler} && mv main.d plain.d && rm main.o"));
        let line = format!("make CC='{PROGRAM} cc -v {compiler}' MORE='{VECTORISE}'");
        assert_builds(&workshop, &line, "main.o");
        assert_eq!(workshop.read("main.d"), workshop.read("plain.d"));
        let debug = workshop.succeed("llvm-dwarfdump-22 main.o");
        assert!(debug.contains("(\"main.c\")") && debug.contains("(\"split3\")"), "{debug}");
    }
}

#[test]
#[ignore = "needs clang-22, clang-14, llvm-22, lld-22, qemu-user, make and cmake"]
fn cmake_needs_only_a_launcher() {
    for compiler in COMPILERS {
        let workshop = project();
        workshop.write(
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.16)\nset(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)\n\
             project(loops C CXX)\nadd_library(loops OBJECT main.c more.cpp)\n",
        );
        workshop.write("more.cpp", "void parity(char *__restrict to, const char *from) { for (int i = 0; i < 1024; i++) to[i] = from[3 * i] ^ from[3 * i + 1] ^ from[3 * i + 2]; }");
        // The manual's own line, made to report.
        let manual =
            include_str!("../docs/builds.md").lines().find(|line| line.starts_with("cmake "));
        let line = manual.unwrap().replace("hvx-shuffle;cc", &format!("{PROGRAM};cc;-v"));
        let configure = format!(
            "{line} -DCMAKE_SYSTEM_NAME=Generic -DCMAKE_C_COMPILER={compiler} -DCMAKE_CXX_COMPILER={compiler} \
             '-DCMAKE_C_FLAGS={TARGET} {VECTORISE}' '-DCMAKE_CXX_FLAGS={TARGET} {VECTORISE}'"
        );
        workshop.succeed(&configure);
        let report = assert_builds(
            &workshop,
            "cmake --build build",
            "build/CMakeFiles/loops.dir/main.c.obj",
        );
        assert!(report.contains("more.cpp: @"), "{report}");
    }
}

#[test]
#[ignore = "needs clang-22, clang-14 and llvm-22"]
fn without_shuffles_everything_is_as_without_the_launcher() {
    let workshop = project();
    workshop.write("fine.c", "int twice(int x) { return 2 * x; }\n");
    workshop.write("warns.c", "int f(int x) { int unused; return x; }\n");
    workshop.write("fails.c", "int f(int x) { return y; }\n");
    workshop.write("bad_asm.c", "void f(void) { __asm__(\"no such instruction\"); }\n");
    workshop.write(
        "asm_twice.c",
        "static void h(void) { __asm__ volatile(\"nop\"); }\nvoid e(void), g(void);\n\
         void f(int x) { h(); e(); if (x) h(); g(); }\nvoid k(void) { h(); }\nvoid g(void) { h(); e(); h(); }\n",
    );
    workshop.write(
        "late.c",
        "void old(char *) __attribute__((warning(\"old\")));\nvoid f(void) { char a[900]; old(a); }\n",
    );
    workshop.write("database.rsp", "-MJ out");
    workshop.write("host.c", "int main(void) { return 0; }\n");
    let lines = [
        "TARGET -c fine.c -o out",
        "TARGET -S fine.c -o -",
        "TARGET -g -c fine.c -o out",
        "TARGET -O0 -S fine.c -o out",
        "TARGET -x c++ -c fine.c -o out",
        "TARGET -Wall -c warns.c -o out",
        "TARGET -Wall -Werror -c warns.c -o out",
        "TARGET -c fails.c -o out",
        "TARGET -c bad_asm.c -o out",
        "TARGET -c asm_twice.c -o out",
        "TARGET -Wframe-larger-than=100 -c late.c -o out",
        "TARGET -c late.c -o out",
        "TARGET -frecord-command-line -S fine.c -o out",
        "TARGET -g -grecord-command-line -S fine.c -o out",
        "TARGET -fsave-optimization-record -foptimization-record-file=out -c asm_twice.c",
        "TARGET -c fine.c -fproc-stat-report=stat && wc -l < stat > out && rm stat",
        "TARGET -c fine.c -gen-cdb-fragment-path cdb && ls cdb | wc -l > out && rm -r cdb",
        "TARGET -c fine.c @database.rsp",
        "TARGET -c fine.c -ftime-trace && grep -o 'Total Frontend' fine.json > out",
        "TARGET -c missing.c -o out",
        "TARGET -c fine.c -lunused -o out",
        "TARGET -c fine.c --no-such-option",
        "TARGET -c fine.c -o no/such/folder.o",
        "TARGET -x c -S - -o out < fine.c",
        "TARGET -E main.c",
        "TARGET -M main.c",
        "TARGET -flto -c fine.c -o bits && llvm-dis-22 < bits > out",
        "TARGET -flto=thin -c fine.c -o bits && llvm-dis-22 < bits | grep -v hash: > out",
        "TARGET -flto -fsanitize-coverage=trace-pc -c fine.c -o out",
        "TARGET -save-temps -c main.c -o out",
        "TARGET -fsyntax-only -Wall warns.c",
        "-O2 -c main.c -o out",
        "-O2 host.c -o out",
        "--version",
    ];
    for (compiler, line) in COMPILERS.into_iter().cartesian_product(lines) {
        let outcome = |launcher: &str| {
            let line =
                format!("rm -f out; {launcher} {compiler} {}", line.replace("TARGET", TARGET));
            (workshop.shell(&line), workshop.read("out"))
        };
        let (ours, plain) = (outcome(&format!("{PROGRAM} cc")), outcome(""));
        assert_eq!(ours.0, plain.0, "{compiler} {line}");
        assert!(ours.1 == plain.1, "{compiler} {line}");
    }
}

#[test]
#[ignore = "needs clang-22, llvm-22, lld-22 and qemu-user"]
fn it_is_silent_unless_asked_and_gives_assembly_too() {
    let workshop = project();
    let compile = format!("clang-22 {TARGET} {VECTORISE} -S main.c");
    let assemble = format!("clang-22 {TARGET} -Wno-unused-command-line-argument -c main.s");
    let line = format!("{PROGRAM} cc -v --skip merge3 {compile} && {assemble}");
    let report = assert_builds(&workshop, &line, "main.o");
    assert!(report.contains("@merge3: replaced 0"), "{report}");
    let lines = |line: String| workshop.succeed(&line).lines().count();
    assert!(
        2 * lines(format!("{PROGRAM} cc --no-lift {compile} -o -"))
            < lines(format!("{compile} -o -"))
    );
}

#[test]
#[ignore = "needs clang-22"]
fn if_the_rewritten_module_fails_the_original_is_compiled() {
    let workshop = project();
    // A compiler that runs its own jobs, and refuses to read IR.
    let script = "#!/bin/bash\ncase \"$*\" in\n\
        *-###*) clang-22 \"$@\" 2>&1 | sed 's|^ \"[^\"]*\"| \"./picky\"|' >&2;;\n\
        *'-x ir'*) echo 'no IR here' >&2; exit 1;;\n*) exec clang-22 \"$@\";;\nesac\n";
    fs::set_permissions(workshop.write("picky", script), fs::Permissions::from_mode(0o755))
        .unwrap();
    let (status, _, warning) =
        workshop.shell(&format!("{PROGRAM} cc ./picky {TARGET} {VECTORISE} -c main.c"));
    assert_eq!(warning, "warning: hvx-shuffle: main.c is compiled as it was: no IR here\n");
    workshop.succeed(&format!("clang-22 {TARGET} {VECTORISE} -c main.c -o plain.o"));
    assert!(status == Some(0) && workshop.read("main.o") == workshop.read("plain.o"));
    let missing = workshop.shell(&format!("{PROGRAM} cc no-such-compiler -c main.c"));
    assert!(missing.0 == Some(2) && missing.2.contains("cannot run no-such-compiler"));
}

#[test]
#[ignore = "needs clang-22 and ccache"]
fn a_cache_never_gives_a_stale_object() {
    for compiler in ["ccache clang-22", "links/clang-22"] {
        let workshop = project();
        workshop.succeed("mkdir links && ln -s \"$(command -v ccache)\" links/clang-22");
        let compile = |object: &str| {
            let launcher = format!("CCACHE_DIR=cache {PROGRAM} cc {compiler}");
            workshop.succeed(&format!("{launcher} {TARGET} -c f.c -o {object}"))
        };
        for version in ["int f(void) { return 1; }", "int f(void) { return 2; }"] {
            workshop.write("f.c", version);
            compile("one.o");
        }
        compile("two.o");
        workshop.succeed(&format!("clang-22 {TARGET} -c f.c -o plain.o"));
        assert!(["one.o", "two.o", "plain.o"].map(|name| workshop.read(name)).iter().all_equal());
    }
}

#[test]
#[ignore = "needs clang-22 and ccache"]
fn a_file_that_is_not_changed_is_cached() {
    let workshop = project();
    workshop.write("f.c", "int f(void) { return 1; }");
    let compile = format!("{PROGRAM} cc ccache clang-22 {TARGET} -c f.c");
    let counts = workshop
        .succeed(&format!("export CCACHE_DIR=cache; {compile}; {compile}; ccache --print-stats"));
    assert!(counts.contains("direct_cache_hit\t1"), "{counts}");
}

#[test]
#[ignore = "needs clang-22"]
fn a_signal_leaves_nothing_behind() {
    for (signal, half) in ["INT", "TERM"].into_iter().cartesian_product(["-emit-llvm", "-x ir"]) {
        let workshop = project();
        // A compiler that runs its own jobs, and signals the launcher during one half.
        let script = format!(
            "#!/bin/bash\ncase \"$*\" in\n\
             *-###*) clang-22 \"$@\" 2>&1 | sed 's|^ \"[^\"]*\"| \"./rude\"|' >&2;;\n\
             *'{half}'*) kill -{signal} $PPID;;\n*) exec clang-22 \"$@\";;\nesac\n"
        );
        fs::set_permissions(workshop.write("rude", script), fs::Permissions::from_mode(0o755))
            .unwrap();
        let line = format!(
            "mkdir tmp && TMPDIR=tmp exec env --default-signal {PROGRAM} cc ./rude {TARGET} -c main.c"
        );
        assert_eq!(workshop.shell(&line).0, None);
        assert_eq!(workshop.folder().join("tmp").read_dir().unwrap().count(), 0);
    }
}

#[test]
#[ignore = "needs clang-22, clang-14, llvm-22, lld-22 and qemu-user"]
fn bitcode_is_rewritten_before_the_link() {
    for (compiler, kind) in COMPILERS.into_iter().cartesian_product(["full", "thin"]) {
        let workshop = project();
        workshop.write(
            "pick.c",
            "typedef unsigned char V __attribute__((vector_size(128)));\n\
             #define F(i) (i) * 37 % 256, (i + 1) * 37 % 256, (i + 2) * 37 % 256, (i + 3) * 37 % 256\n\
             #define G(i) F(i), F(i + 4), F(i + 8), F(i + 12), F(i + 16), F(i + 20), F(i + 24), F(i + 28)\n\
             void pick(V *in, V *out) { *out = __builtin_shufflevector(in[0], in[1], G(0), G(32), G(64), G(96)); }\n",
        );
        let line = format!("{PROGRAM} cc -v {compiler} {TARGET} -flto={kind} -c pick.c");
        assert!(workshop.shell(&line).2.contains("@pick: replaced 1"), "{line}");
        let module = workshop.succeed("llvm-bcanalyzer-22 --dump pick.o");
        assert!(
            module.contains("llvm.hexagon.V6") && module.contains("GLOBALVAL_SUMMARY"),
            "{line}"
        );
        let input = (0..=255).collect_vec();
        let call = Call { name: "pick".into(), input, output_bytes: 128, in_registers: false };
        let picked = (0..128).map(|lane: u8| lane.wrapping_mul(37)).collect_vec();
        assert_eq!(workshop.call(&["pick.o"], &[call]), [picked], "{line}");
    }
}

#[test]
#[ignore = "needs clang-22"]
fn each_file_is_told_why_nothing_was_done() {
    let workshop = project();
    workshop.write("f.c", "void f(char *d, char *s, int n) { while (n--) *d++ = *s, s += 4; }\n");
    workshop.write("g.c", "int g(int x) { return x; }\n");
    let cases = [
        ("CC -fvectorize -c f.c", "f.c: loops lifted 1,"),
        ("CC -fvectorize -fsanitize-coverage=trace-pc -c f.c", "f.c: loops lifted 0,"),
        ("CC -fvectorize -c g.c", "g.c: unchanged: no loop is lifted"),
        ("CC -c f.c", "f.c: unchanged: without -fvectorize"),
        ("CC -fvectorize -Os -c f.c", "f.c: unchanged: -Os and -Oz"),
        ("CC -fvectorize -Oz -c f.c", "f.c: unchanged: -Os and -Oz"),
        ("--no-lift CC -fvectorize -c f.c", "; --no-lift leaves loops alone"),
        ("--no-lift CC -fvectorize -c g.c", "g.c: unchanged: --no-lift"),
        ("CC -fvectorize -save-temps -c f.c", "f.c: unchanged: -save-temps"),
        ("CC -fvectorize -fembed-bitcode -c f.c", "f.c: unchanged: -fembed-bitcode"),
        ("CC -fvectorize -ftime-trace -c f.c", "f.c: unchanged: -ftime-trace"),
        ("CC -fsyntax-only f.c", "f.c: unchanged: the command makes no object"),
        ("clang-22 --target=hexagon -O2 -c f.c", "f.c: unchanged: there is no HVX"),
        ("clang-22 -O2 -c f.c", "f.c: unchanged: the target is not Hexagon"),
        ("cc -c f.c", "f.c: unchanged: the compiler is not clang"),
    ];
    for (command, said) in cases {
        let command = command.replace("CC", "clang-22 --target=hexagon -mv66 -mhvx -O2");
        let (status, _, report) = workshop.shell(&format!("{PROGRAM} cc -v {command}"));
        assert!(status == Some(0) && report.contains(said), "{command}: {report}");
        if said.contains("unchanged") {
            let plain = command.trim_start_matches("--no-lift");
            workshop.succeed(&format!("cp f.o ours.o && {plain} && cmp f.o ours.o"));
        }
    }
}

#[test]
#[ignore = "needs clang-22"]
fn a_parallel_build_shares_one_report() {
    let workshop = project();
    workshop.write("report", "earlier\n");
    (0..8).for_each(|file| _ = workshop.write(&format!("{file}.c"), "int f(void) { return 1; }\n"));
    let launcher = format!("{PROGRAM} cc --report report clang-22 {TARGET} -c");
    workshop.succeed(&format!("ls ?.c | xargs -n1 -P8 {launcher}"));
    let report = String::from_utf8(workshop.read("report")).unwrap();
    let mut starts =
        report.lines().map(|line| line.split(": unchanged: ").next().unwrap()).sorted();
    assert_eq!(starts.join(" "), "0.c 1.c 2.c 3.c 4.c 5.c 6.c 7.c earlier");
    let (status, _, error) =
        workshop.shell(&format!("{PROGRAM} cc --report no/folder clang-22 -c 0.c"));
    assert!(status == Some(2) && error.contains("cannot write no/folder"), "{error}");
}
