//! `cc`: builds through the launcher behave as without it, and compute the same.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::common::command::PROGRAM;
use crate::common::tools::{Workshop, calls_of_the_loops};
use itertools::Itertools;

const COMPILERS: [&str; 2] = ["clang-22", "clang-14"];
const TARGET: &str = "--target=hexagon -mv66 -mhvx -O2 -ffreestanding";
/// LLVM 14 cannot compile its own narrow epilogues, rewritten or not.
const VECTORISE: &str = "-fvectorize -mllvm -enable-epilogue-vectorization=false";

fn project() -> Workshop {
    let workshop = Workshop::new(66, 128);
    workshop.write("loops.c", include_str!("fixtures/loops.c"));
    workshop.write("main.c", "#include \"loops.c\"\n");
    workshop
}

/// The exit status, standard output and standard error of a line of shell.
fn shell(workshop: &Workshop, line: &str) -> (Option<i32>, String, String) {
    let ran =
        Command::new("sh").args(["-c", line]).current_dir(workshop.folder()).output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    (ran.status.code(), text(&ran.stdout), text(&ran.stderr))
}

fn succeed(workshop: &Workshop, line: &str) -> String {
    let (status, out, err) = shell(workshop, line);
    assert_eq!((status, err.as_str()), (Some(0), ""), "{line}\n{out}");
    out
}

fn read(workshop: &Workshop, name: &str) -> Vec<u8> {
    fs::read(workshop.folder().join(name)).unwrap_or_default()
}

/// `line` reports a replacement, and makes an `object` that gives what scalar code does.
fn assert_builds(workshop: &Workshop, line: &str, object: &str) -> String {
    let (status, _, report) = shell(workshop, line);
    assert!(
        status == Some(0)
            && report.contains("main.c: @split3: replaced")
            && !report.contains("@split3: replaced 0"),
        "{line}: {report}"
    );
    succeed(workshop, &format!("clang-22 {TARGET} -fno-vectorize -c main.c -o scalar.o"));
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
        succeed(&workshop, &format!("make CC={compiler} && mv main.d plain.d && rm main.o"));
        let line = format!("make CC='{PROGRAM} cc -v {compiler}' MORE='{VECTORISE}'");
        assert_builds(&workshop, &line, "main.o");
        assert_eq!(read(&workshop, "main.d"), read(&workshop, "plain.d"));
        let debug = succeed(&workshop, "llvm-dwarfdump-22 main.o");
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
        succeed(&workshop, &configure);
        let report = assert_builds(
            &workshop,
            "cmake --build build",
            "build/CMakeFiles/loops.dir/main.c.obj",
        );
        assert!(report.contains("more.cpp: @"), "{report}");
    }
}

#[test]
#[ignore = "needs clang-22 and clang-14"]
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
        "TARGET -flto -c main.c -o out",
        "TARGET -fsyntax-only -Wall warns.c",
        "-O2 -c main.c -o out",
        "-O2 host.c -o out",
        "--version",
    ];
    for (compiler, line) in COMPILERS.into_iter().cartesian_product(lines) {
        let outcome = |launcher: &str| {
            let line =
                format!("rm -f out; {launcher} {compiler} {}", line.replace("TARGET", TARGET));
            (shell(&workshop, &line), read(&workshop, "out"))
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
    let assemble = format!("clang-22 {TARGET} -w -c main.s");
    let line = format!("{PROGRAM} cc -v --skip merge3 {compile} && {assemble}");
    let report = assert_builds(&workshop, &line, "main.o");
    assert!(report.contains("@merge3: replaced 0"), "{report}");
    let lines = |line: String| succeed(&workshop, &line).lines().count();
    assert!(2 * lines(format!("{PROGRAM} cc {compile} -o -")) < lines(format!("{compile} -o -")));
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
        shell(&workshop, &format!("{PROGRAM} cc ./picky {TARGET} {VECTORISE} -c main.c"));
    assert_eq!(warning, "warning: hvx-shuffle: main.c is compiled as it was: no IR here\n");
    succeed(&workshop, &format!("clang-22 {TARGET} {VECTORISE} -c main.c -o plain.o"));
    assert!(status == Some(0) && read(&workshop, "main.o") == read(&workshop, "plain.o"));
    let missing = shell(&workshop, &format!("{PROGRAM} cc no-such-compiler -c main.c"));
    assert!(missing.0 == Some(2) && missing.2.contains("cannot run no-such-compiler"));
}

#[test]
#[ignore = "needs clang-22 and ccache"]
fn a_cache_never_gives_a_stale_object() {
    for compiler in ["ccache clang-22", "links/clang-22"] {
        let workshop = project();
        succeed(&workshop, "mkdir links && ln -s \"$(command -v ccache)\" links/clang-22");
        let compile = |object: &str| {
            let launcher = format!("CCACHE_DIR=cache {PROGRAM} cc {compiler}");
            succeed(&workshop, &format!("{launcher} {TARGET} -c f.c -o {object}"))
        };
        for version in ["int f(void) { return 1; }", "int f(void) { return 2; }"] {
            workshop.write("f.c", version);
            compile("one.o");
        }
        compile("two.o");
        succeed(&workshop, &format!("clang-22 {TARGET} -c f.c -o plain.o"));
        assert!(["one.o", "two.o", "plain.o"].map(|name| read(&workshop, name)).iter().all_equal());
    }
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
        assert_eq!(shell(&workshop, &line).0, None);
        assert_eq!(workshop.folder().join("tmp").read_dir().unwrap().count(), 0);
    }
}
