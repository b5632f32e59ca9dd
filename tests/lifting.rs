//! Loops and nests that are jobs get a function, through `cc` and `rewrite`, and still compute the same.

use fastrand::Rng;
use hvx_shuffle::{Conversion, Layout, Options, rewrite};
use itertools::{Itertools, iproduct};

use crate::common::command::PROGRAM;
use crate::common::loops::{self, CLAMPS, Loop, PRELUDE};
use crate::common::tools::{COMPILERS, TARGET, VECTORISE, Workshop, random_bytes};
use crate::common::{nests, setting};

/// `body` runs for each `%i` below `%n`.
fn module(body: &str) -> String {
    format!(
        "%pixel = type {{ i8, [3 x i8], i16 }}
define void @f(ptr %s, ptr %d, i32 %n) #0 {{
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  {body}
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}}
attributes #0 = {{ nounwind \"target-features\"=\"+hvxv66,+hvx-length128b\" }}
!0 = distinct !{{!0, !1}}
!1 = !{{!\"llvm.loop.mustprogress\"}}
"
    )
}

const PICK: &str = "%from = getelementptr inbounds %pixel, ptr %s, i32 %i, i32 1, i32 2
  %x = load i8, ptr %from, align 1
  %to = getelementptr i8, ptr %d, i32 %i
  store i8 %x, ptr %to";

fn lifted(module: &str, options: &Options) -> Vec<String> {
    let once = rewrite(module, None, options).unwrap();
    assert_eq!(rewrite(once.module(), None, options).unwrap().module(), once.module());
    assert_eq!(once.module() == module, once.lifted() == 0);
    let text = |conversion: &Conversion| {
        let read = Conversion::parse(&conversion.to_string(), Layout::new()).unwrap();
        let arguments = conversion
            .arguments()
            .iter()
            .flat_map(|own| vec![*own.values().end() / 3; own.entries().unwrap_or(1)])
            .collect_vec();
        for record in random_bytes(1, 600).chunks_exact(conversion.input_sizes().iter().sum()) {
            assert_eq!(
                read.apply_to_record(record, &arguments),
                conversion.apply_to_record(record, &arguments),
                "{read}"
            );
        }
        conversion.to_string()
    };
    once.functions().iter().flat_map(|one| one.lifted()).map(text).collect()
}

#[test]
fn a_loop_is_said_as_a_conversion() {
    let cases = [
        ("store i8 %x", "_:24 a _:16 -> a"),
        ("%y = ashr i8 %x, 3\n store i8 %y", "_:27 a:5 _:16 -> a:s8"),
        ("%y = lshr i8 %x, 4\n %z = add i8 %y, -8\n store i8 %z", "_:28 a:3 b:1 _:16 -> a ~b:s5"),
        (
            "%y = call i8 @llvm.fshl.i8(i8 %x, i8 %x, i8 3)\n store i8 %y",
            "_:24 a:5 b:3 _:16 -> b a",
        ),
        ("%y = and i8 %x, 15\n %z = mul i8 %y, 17\n store i8 %z", "_:24 a:4 _:20 -> a a"),
        (
            "%y = icmp slt i8 %x, 0\n %z = select i1 %y, i8 -1, i8 1\n store i8 %z",
            "_:31 a:1 _:16 -> 1:1 a:s7",
        ),
        ("%y = add i8 %x, 5\n store i8 %y", "_:24 a _:16 -> b, b = (a + 5) & 255"),
        (
            "%y = call i8 @llvm.uadd.sat.i8(i8 %x, i8 9)\n store i8 %y",
            "_:24 a _:16 -> b, b = min(a + 9, 255)",
        ),
        ("%y = sdiv i8 %x, 3\n store i8 %y", "_:24 a:i8 _:16 -> b:i8, b = (a + (a < 0) * 2) / 3"),
        (
            "%k = trunc i32 %n to i8\n %y = xor i8 %x, %k\n store i8 %y",
            "_:24 a _:16 -> b, b = a ^ k0, k0 = 0..=255",
        ),
    ];
    for (ending, conversion) in cases {
        let module = module(&PICK.replace("store i8 %x", ending));
        assert_eq!(lifted(&module, &Options::new()), [conversion]);
    }
    assert_eq!(lifted(&module(PICK).replace('\n', " ; note\r\n"), &Options::new()).len(), 1);
}

#[test]
fn any_other_loop_stays_byte_for_byte_and_has_its_reason() {
    let changes = [
        ("ptr %d, i32 %i", "ptr %d, i32 %n", "stores to one place"),
        ("ptr %d, i32 %i", "ptr %s, i32 %i", "arrays overlap"),
        (
            "%to = getelementptr i8, ptr %d, i32 %i",
            "%j = mul i32 %n, %i\n %to = getelementptr i8, ptr %d, i32 %j",
            "do not follow each other",
        ),
        (
            "%to = getelementptr i8, ptr %d, i32 %i",
            "%j = mul i32 %i, %i\n %to = getelementptr i8, ptr %d, i32 %j",
            "no sum of its counters",
        ),
        (
            "%to = getelementptr i8, ptr %d, i32 %i",
            "%j = mul i32 %i, -2\n %to = getelementptr i8, ptr %d, i32 %j",
            "leaves gaps",
        ),
        ("load i8", "load volatile i8", "volatile"),
        ("store i8 %x, ptr %to", "store atomic i8 %x, ptr %to unordered, align 1", "atomic"),
        ("store i8 %x, ptr %to", "store i8 %x, ptr %to store i8 0, ptr %s", "stores to one place"),
        ("store i8 %x", "%y = trunc i32 %i to i8\n store i8 %y", "depends on its counter"),
        ("store i8 %x", "%y = udiv i8 200, %x\n store i8 %y", "divides by a variable"),
        ("store i8 %x", "%f = uitofp i8 %x to float\n store i8 %x", "floats"),
        ("store i8 %x", "call void @g()\n store i8 %x", "calls a function"),
        ("store i8 %x", "store i8 7", "comes from no array"),
        ("icmp ult i32 %next, %n", "icmp ult i8 %x, 9", "is not known when it starts"),
        ("icmp ult i32 %next, %n", "icmp ult i32 %next, 4", "too short"),
        ("icmp ult i32 %next, %n", "icmp ult i32 %next, 12", "too short"),
        ("  br label %loop\n", "  %few = and i32 %n, 7\n  br label %loop\n", "too short"),
        ("nounwind", "optsize", "optimised for size"),
        ("+hvxv66,+hvx-length128b", "+v66", "no HVX"),
        ("+hvxv66,", "+hvxv66,+reserved-r19,", "register is reserved"),
        ("mustprogress\"", "isvectorized\", i32 1", "vectorised already"),
        ("mustprogress\"", "vectorize.width\", i32 1", "pragma"),
    ];
    let carried = module(&format!("%last = phi i8 [ 0, %entry ], [ %x, %loop ]\n {PICK}"))
        .replace("store i8 %x", "store i8 %last");
    let modules = changes.map(|(old, new, reason)| {
        let changed = module(PICK).replace(old, new);
        (
            if changed.contains("%few") {
                changed.replace("%next, %n\n", "%next, %few\n")
            } else {
                changed
            },
            reason,
        )
    });
    for (module, reason) in modules.into_iter().chain([(carried, "carries a value")]) {
        let rewritten = rewrite(&module, None, &Options::new()).unwrap();
        assert_eq!(rewritten.module(), module);
        assert!(
            matches!(rewritten.left_loops(), [only] if only.reason.contains(reason)),
            "{module}{:?}",
            rewritten.left_loops()
        );
    }
    for options in [Options::new().lift_loops(false), Options::new().skip_function("f")] {
        assert_eq!(lifted(&module(PICK), &options), [""; 0]);
    }
}

/// Writes `loops.c` with these functions, and returns what the host makes of the driver's calls.
fn expected(workshop: &Workshop, text: &str, names: &[String]) -> Vec<u8> {
    let list = format!(
        "int (*const loops[])(void *, void *, void *, void *, int) = {{{}, 0}};",
        names.join(", ")
    );
    workshop.write("loops.c", format!("{PRELUDE}{text}{list}\n"));
    workshop.write("driver.c", include_str!("fixtures/loop_driver.c"));
    workshop.succeed(&format!("clang-22 {TARGET} -c driver.c"));
    workshop.succeed(
        "clang-22 -w -O1 -fno-strict-aliasing -fwrapv loops.c driver.c -o host && ./host > hashes",
    );
    workshop.read("hashes")
}

/// Links the objects with the driver, and names the first function that gives other bytes than on the host.
fn first_wrong(
    workshop: &Workshop,
    objects: &str,
    expected: &[u8],
    functions: usize,
) -> Option<usize> {
    workshop.succeed(&format!(
        "ld.lld-22 driver.o {objects} -o run && qemu-hexagon -cpu v67 run > hashes"
    ));
    let hashes = workshop.read("hashes");
    let wrong = hashes.iter().zip_eq(expected).position(|(got, wanted)| got != wanted);
    wrong.map(|at| at * functions / expected.len())
}

#[test]
#[ignore = "needs clang-22, clang-14, llvm-22, lld-22 and qemu-user"]
fn random_loops_compute_what_they_do_on_the_host() {
    compare_with_the_host(loops::random, 24);
}

#[test]
#[ignore = "needs clang-22, clang-14, llvm-22, lld-22 and qemu-user"]
fn so_do_random_nests() {
    compare_with_the_host(nests::random, 12);
}

/// Files of so many functions, by each route in turn.
fn compare_with_the_host(draw: fn(&str, &mut Rng) -> Loop, count: usize) {
    let through_rewrite = format!(
        "clang-22 {TARGET} -w -fno-strict-aliasing -fwrapv -fno-unroll-loops -S -emit-llvm loops.c && \
         {PROGRAM} rewrite --effort fast loops.ll -o fast.ll && llc-22 -hexagon-small-data-threshold=0 -slot1-store-slot0-load=false --filetype=obj fast.ll -o loops.o"
    );
    let through_cc = |compiler| {
        format!(
            "{PROGRAM} cc -v --effort fast {compiler} {TARGET} {VECTORISE} -g -w -fno-strict-aliasing -fwrapv -c loops.c"
        )
    };
    let routes = COMPILERS.map(through_cc).into_iter().chain([through_rewrite]).collect_vec();
    let first = setting("SEED").unwrap_or(0);
    for seed in first..first + setting("LOOP_FILES").unwrap_or(3) {
        let (mut random, workshop) = (Rng::with_seed(seed), Workshop::new(66, 128));
        let names = (0..count).map(|number| format!("f{number}")).collect_vec();
        let loops = names.iter().map(|name| draw(name, &mut random)).collect_vec();
        let expected = expected(&workshop, &loops.iter().map(|one| &one.text).join(""), &names);

        let route = &routes[seed as usize % routes.len()];
        let (status, _, report) = workshop.shell(route);
        assert!(status == Some(0) && !report.contains("failed"), "{seed}: {report}");
        let mut missed = Vec::new();
        for (name, one) in names.iter().zip(&loops) {
            let said = report.lines().filter(|line| line.contains(&format!("@{name}:"))).join("\n");
            match one.flaw {
                Some(flaw) => {
                    let is_explained = flaw.reasons().iter().any(|own| said.contains(own))
                        || route.contains("rewrite");
                    assert!(is_explained && !said.contains(&one.mark), "{seed}: {}{said}", one.text)
                }
                None if said.contains(&one.mark) => {}
                None => missed.push(format!("{}{said}\n", one.text)),
            }
        }
        // LLVM may have made a `memcpy` of a loop, which leaves nothing to lift; and a call may not pay.
        assert!(missed.len() <= count / 6, "{seed}: {}", missed.concat());
        if let Some(wrong) = first_wrong(&workshop, "loops.o", &expected, count) {
            panic!("{seed}: {}{report}", loops[wrong].text);
        }
    }
}

#[test]
#[ignore = "needs clang-22 and clang-14"]
fn every_idiom_of_a_clamp_is_one_clamp_and_one_function() {
    let workshop = Workshop::new(66, 128);
    let row = |clamp| {
        format!(
            "void f_{clamp}(i16 *s, u8 *d, int n) {{ for (int i = 0; i < n; i++) d[i] = {clamp}(s[i]); }}\n"
        )
    };
    workshop.write("clamps.c", format!("{PRELUDE}{}", CLAMPS.map(row).concat()));
    for compiler in COMPILERS {
        let (_, assembly, report) = workshop
            .shell(&format!("{PROGRAM} cc -v {compiler} {TARGET} {VECTORISE} -w -S clamps.c -o -"));
        assert_eq!(
            report.matches("lifted `a:i16 -> b, b = min(max(a, 0), 255)`").count(),
            CLAMPS.len(),
            "{report}"
        );
        assert_eq!(
            assembly
                .lines()
                .filter(|line| line.starts_with("hvx_shuffle.stream") && !line.contains("tables"))
                .count(),
            1
        );
    }
}

#[test]
#[ignore = "needs clang-22 and clang-14"]
fn a_report_gives_the_line_and_the_reason_of_each_loop_that_is_left() {
    let workshop = Workshop::new(66, 128);
    workshop.write("sum.h", "static inline int sum(char *s, int n) {\n  int all = 0;\n  while (n--) all += *s++;\n  return all;\n}\n");
    workshop.write(
        "rows.c",
        "#include \"sum.h\"\nint f(char *s, int n) { return sum(s, n); }\n\
         void g(char *s, char *d, int n) {\n  for (int i = 0; i < n; i++) d[i] = s[3 * i];\n}\n",
    );
    for compiler in COMPILERS {
        let report = |flags: &str| {
            workshop
                .shell(&format!(
                    "{PROGRAM} cc -v {compiler} {TARGET} {VECTORISE} {flags} -c rows.c"
                ))
                .2
        };
        let (plain, reserved, bad) = (report(""), report("-ffixed-r19"), report("--no-such-flag"));
        assert!(plain.contains("sum.h:3: @f: a loop is left: it stores nothing"), "{plain}");
        assert!(
            reserved.contains("rows.c:4: @g: a loop is left: a register is reserved"),
            "{reserved}"
        );
        assert!(
            bad.contains("rows.c: unchanged: the compiler refuses the command: ")
                && !bad.contains("not clang"),
            "{bad}"
        );
        let build = |own: &str| {
            workshop.succeed(&format!(
                "{PROGRAM} cc {own} {compiler} {TARGET} {VECTORISE} -S rows.c -o -"
            ))
        };
        assert!(build("") == build("--report report") && !build("").contains(".loc"));
    }
}

#[test]
#[ignore = "needs clang-22"]
fn a_loop_is_lifted_although_llvm_would_make_short_vectors_of_its_trip() {
    let workshop = Workshop::new(66, 128);
    let text = "__attribute__((noinline)) void unpack(u8 *restrict s, u8 *restrict d, int n) {
      for (; n > 0; n--, s += 18, d += 32)
        for (int k = 0; k < 16; k++) d[k] = (s[k + 2] & 15) - 8, d[k + 16] = (s[k + 2] >> 4) - 8;
    }
    int f(void *a, void *b, void *c, void *e, int n) { unpack(a, (u8 *)a + 8192, n); return 0; }\n";
    let expected = expected(&workshop, text, &["f".into()]);
    let (_, _, report) =
        workshop.shell(&format!("{PROGRAM} cc -v clang-22 {TARGET} {VECTORISE} -w -c loops.c"));
    assert!(report.contains("loops lifted 1,"), "{report}");
    assert_eq!(first_wrong(&workshop, "loops.o", &expected, 1), None);
}

const ROWS: [(&str, &str); 3] = [
    (
        "raw10",
        "for (int x = 0; x < n; x++, s += 5) for (int k = 0; k < 4; k++) *w++ = s[k] << 2 | (s[4] >> 2 * k & 3);",
    ),
    (
        "copies",
        "for (int x = 0; x < n; x++) __builtin_memmove(d + 7 * x, s + 8 * x + 1, 6), d[7 * x + 6] = 9;",
    ),
    (
        "image",
        "for (int y = 0; y < 3; y++) for (int x = 0; x < n; x++) d[500 * y + x] = s[1700 * y + 3 * x];",
    ),
];

#[test]
#[ignore = "needs clang-22, clang-14, llvm-22, lld-22 and qemu-user"]
fn objects_link_with_each_other_in_every_form() {
    let function = |(name, body): (&str, &str)| {
        format!(
            "int {name}(void *a, void *b, void *c, void *e, int n) {{ u8 *s = a, *d = c; u16 *w = c; {body} return 0; }}\n"
        )
    };
    let workshop = Workshop::new(66, 128);
    let (text, names) = (ROWS.map(function).concat(), ROWS.map(|row| row.0.to_owned()));
    let expected = expected(&workshop, &text, &names);
    // A second object, whose streams have the same names and do something else.
    let other = function(("other", "while (n--) *d++ = s[2], *d++ = s[0], s += 5;"));
    workshop.write("other.c", format!("{PRELUDE}{other}"));
    let forms = ["-c", "-c -flto", "-c -flto=thin", "-c -O3 -fPIC -ffunction-sections", "-S"];
    for (compiler, form) in iproduct!(COMPILERS, forms) {
        let flags = format!("{compiler} {TARGET} {VECTORISE} -w -fno-strict-aliasing");
        let mut line = format!(
            "rm -f report; {PROGRAM} cc --effort fast --report report {flags} {form} loops.c other.c"
        );
        if form == "-S" {
            line += &format!(" && {flags} -c loops.s other.s");
        }
        workshop.succeed(&line);
        let report = String::from_utf8(workshop.read("report")).unwrap();
        assert_eq!(
            report.lines().filter(|line| line.contains("lifted `")).count(),
            4,
            "{line}: {report}"
        );
        assert_eq!(workshop.read("loops.o").starts_with(b"BC"), form.contains("lto"));
        let objects = "other.o loops.o --undefined=other";
        assert_eq!(first_wrong(&workshop, objects, &expected, names.len()), None, "{line}");
        assert!(
            workshop.succeed("llvm-nm-22 run").matches("hvx_shuffle.stream").count() >= 4,
            "{line}"
        );
    }
}

/// Builds a program through `cc`, in which so many `loops` are lifted, and runs it.
fn lift_and_run(program: &str, loops: usize) {
    let workshop = Workshop::new(66, 128);
    workshop.write("main.c", program);
    workshop
        .succeed(&format!("{PROGRAM} cc --report report clang-22 {TARGET} {VECTORISE} -c main.c"));
    let report = String::from_utf8(workshop.read("report")).unwrap();
    assert!(report.contains(&format!("loops lifted {loops},")), "{report}");
    workshop.succeed("ld.lld-22 main.o -o main && qemu-hexagon -cpu v67 main");
}

#[test]
#[ignore = "needs clang-22, lld-22 and qemu-user"]
fn a_stream_reads_no_page_that_the_loop_would_not() {
    lift_and_run(include_str!("fixtures/page_edges.c"), 3);
}

#[test]
#[ignore = "needs clang-22, lld-22 and qemu-user"]
fn many_arrays_reach_their_stream_only_if_they_are_apart() {
    lift_and_run(include_str!("fixtures/many_planes.c"), 1);
}

#[test]
#[ignore = "needs clang-22, lld-22 and qemu-user"]
fn an_array_that_is_only_loaded_is_tested_for_overlap_too() {
    lift_and_run(include_str!("fixtures/reloads.c"), 2);
}

#[test]
#[ignore = "needs clang-22, llvm-22, lld-22 and qemu-user"]
fn a_few_whole_vectors_are_left_to_llvm_s_vector_loop() {
    let workshop = Workshop::new(66, 128);
    workshop.write(
        "swap.c",
        "void swap(unsigned char *restrict d, const unsigned char *restrict s, int n) {
           for (int i = 0; i < n; i++) for (int k = 0; k < 4; k++) d[4 * i + k] = s[4 * i + 3 - k];
         }",
    );
    workshop.succeed(&format!("{PROGRAM} cc clang-22 {TARGET} {VECTORISE} -c swap.c"));
    let calls_the_stream = |records: usize| {
        workshop.write(
            "main.c",
            format!(
                "void swap(void *, void *, int); char a[8192], b[8192];
                 void _start(void) {{ swap(a, b, {records}); __asm__ volatile(\"r0 = #0; r6 = #93; trap0(#1)\"); }}"
            ),
        );
        let run = "ld.lld-22 main.o swap.o -o main && qemu-hexagon -cpu v67 -d exec -D log main && cat log";
        workshop
            .succeed(&format!("clang-22 {TARGET} -c main.c && {run}"))
            .contains("hvx_shuffle.stream")
    };
    assert_eq!([32, 64, 128, 2048].map(calls_the_stream), [false, false, false, true]);
}

#[test]
#[ignore = "needs clang-22, lld-22 and qemu-user"]
fn values_in_memory_tables_and_gaps_are_safe_from_stores_and_from_pages() {
    lift_and_run(include_str!("fixtures/members.c"), 5);
}

#[test]
#[ignore = "needs clang-22, llvm-22, lld-22 and qemu-user"]
fn a_loop_that_is_left_still_loads_whole_vectors() {
    const LOOP: &str = "_Pragma(\"clang loop vectorize_width(64)\") for (int i = 0; i < n; i++)";
    let workshop = Workshop::new(66, 128);
    let row = |name: &str, body: &str| {
        format!(
            "int {name}(void *a, void *b, void *c, void *e, int n) {{ u8 *s = a, *d = c; u16 *w = a; u32 all = 0; {LOOP} {{ {body} }} return all; }}\n"
        )
    };
    let rows = [
        ("lumas", "all += d[i] = s[4 * i] + s[4 * i + 2];"),
        ("halves", "all += w[3 * i + 1] ^ w[3 * i];"),
    ];
    let expected = expected(
        &workshop,
        &rows.map(|(name, body)| row(name, body)).concat(),
        &rows.map(|own| own.0.to_owned()),
    );
    let scalar_loads = |launcher: &str, flags: &str| {
        let assembly = workshop.succeed(&format!(
            "{launcher} clang-22 {TARGET} {VECTORISE} -w -fno-strict-aliasing -S {flags} -o -"
        ));
        assembly.matches("= memub").count()
            + assembly.matches("= memuh").count()
            + assembly.matches("= memh").count()
    };
    workshop.write("floats.c", format!("void f(unsigned char *restrict s, float *restrict d, int n) {{ {LOOP} d[i] = 0.3f * s[4 * i] + 0.6f * s[4 * i + 1]; }}"));
    for flags in ["loops.c", "-mv73 -mhvx=v73 -mhvx-qfloat floats.c"] {
        let [before, after] =
            ["", &format!("{PROGRAM} cc")].map(|launcher| scalar_loads(launcher, flags));
        assert!(before >= 128 && after <= before / 6, "{flags}: {before} and {after}");
    }
    workshop.succeed(&format!(
        "{PROGRAM} cc clang-22 {TARGET} {VECTORISE} -w -fno-strict-aliasing -c loops.c"
    ));
    assert_eq!(first_wrong(&workshop, "loops.o", &expected, rows.len()), None);
}
