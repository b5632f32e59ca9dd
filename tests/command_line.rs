//! The command, as users run it.

use crate::common;

use std::fs;
use std::process::{Command, Stdio};

use crate::common::command::{PROGRAM, output, refusal, run};
use crate::common::masks::Shape;
use itertools::Itertools;
use serde_json::{Value, json};

const BATCH: &str = include_str!("fixtures/batch_v1.jsonl");
const RESULTS: &str = include_str!("fixtures/results_v1.jsonl");

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn request(result: &Value) -> Value {
    json!([result["name"], result["hvx"], result["elem"], result["inputs"], result["mask"]])
}

#[test]
fn a_mask_may_start_with_a_minus_and_be_several_words() {
    let read = |arguments: &[&str]| {
        request(&lines(&output(&[arguments, &["--emit", "json"]].concat(), ""))[0])
    };
    assert_eq!(read(&["-1,2,z", "--elem", "I16"]), json!(["shuffle", 128, 2, 1, [-1, 2, "z"]]));
    assert_eq!(
        read(&["--hvx", "64", "-1", "64,", "-1", "--name", "f"]),
        json!(["f", 64, 1, 2, [-1, 64, -1]])
    );
    assert_eq!(read(&["@Splat-F16", "--inputs=4"]), json!(["splat_f16", 128, 2, 4, vec![0; 64]]));
}

#[test]
fn version_1_batches_and_results_still_open() {
    let (stored, fresh) =
        (lines(RESULTS), lines(&output(&["batch", "-", "--emit", "json"], BATCH)));
    assert_eq!(request(&stored[0]), json!(["window", 128, 4, 3, [31, 32, -1, 34]]));
    let reopened = lines(&output(&["batch", "-", "--emit", "json"], RESULTS));
    for ((stored, fresh), reopened) in stored.iter().zip_eq(&fresh).zip_eq(&reopened) {
        assert_eq!((request(fresh), request(reopened)), (request(stored), request(stored)));
        assert_eq!(fresh["format"], 1);
        // A later release may find a cheaper sequence and add keys, but may drop none.
        assert!(fresh["cost"]["ops"].as_u64() <= stored["cost"]["ops"].as_u64());
        for path in ["", "/cost", "/steps/0"] {
            for (key, old) in stored.pointer(path).unwrap().as_object().unwrap() {
                let new = &fresh.pointer(path).unwrap()[key];
                assert_eq!(
                    std::mem::discriminant(new),
                    std::mem::discriminant(old),
                    "{path}/{key}"
                );
            }
        }
    }
}

#[test]
fn files_give_the_same_result_however_they_were_saved() {
    let savings: [fn(&str) -> Vec<u8>; 6] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\n  \n# a comment\n{}", text.replace('\n', "  \n\n\t ")).into(),
        |text| text.trim_end().into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    let named = BATCH.lines().take(3).map(|line| format!("{line}\n")).join("");
    for (arguments, text) in [(["--file", "-"], "5, 3,\nz, u,\n200\n"), (["batch", "-"], &named)] {
        for save in savings {
            assert_eq!(output(&arguments, save(text)), output(&arguments, text));
        }
    }
    let loose = r#"{"Name": " f ", "ELEM": "2", "inputs": 2.0, "hvx": null, "mask": ["64", 1.0, null, "u", "Zero"]},"#;
    assert_eq!(
        request(&lines(&output(&["batch", "-", "--emit", "json"], loose))[0]),
        json!(["f", 128, 2, 2, [64, 1, -1, -1, "z"]])
    );
}

#[test]
fn the_output_is_the_same_on_any_number_of_threads() {
    let mut random = fastrand::Rng::with_seed(1);
    let shapes =
        (1..=20).map(|vectors| Shape::bytes(vectors, vectors)).chain([Shape::bytes(2, 1); 40]);
    let batch =
        shapes.map(|shape| json!({ "mask": shape.any(&mut random).to_string() })).join("\n");
    for emit in ["asm", "c"] {
        let [one, eight] = ["1", "8"].map(|jobs| {
            output(&["batch", "-", "--kernel", "--jobs", jobs, "--emit", emit], &batch)
        });
        assert_eq!(one, eight);
    }
}

#[test]
fn every_bad_line_is_reported_and_the_output_file_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("out.s");
    fs::write(&file, "precious").unwrap();
    let bad = [
        (r#"{"name": "f", "mask": [0]}"#, ""),
        (
            r#"{"mask": [0, 128], "inputs": 1}"#,
            "line 2: lane 1 is 128; with 1 input vector, an index is 0 to 127",
        ),
        (r#"{"mask": [0"#, "line 3: EOF"),
        (r#"{"name": "f", "mask": [1]}"#, "line 4: the name `f` is used twice"),
        (r#"{"mask": [0, 1.5]}"#, "line 5: lane 1 is 1.5"),
        (r#"{"mask": [0], "elem": 3}"#, "line 6: elements of 3 bytes; allowed are 1, 2, 4 and 8"),
        (r#"{"lanes": [0]}"#, "line 7: \"mask\" is missing"),
        (r#"{"mask": "i for i in"}"#, "line 8: in \"mask\": line 1, column 11"),
        (r#"{"name": "f_apply", "mask": [0]}"#, "line 9: the name `f_apply` differs"),
        (r#"{"mask": [0], "hvx": 64}"#, "line 10: v66 has no 64-byte vectors"),
        (r#"{"mask": [0], "mask": [1]}"#, "line 11: \"mask\" is given twice"),
    ];
    let message = refusal(
        &["batch", "-", "--arch", "v66", "-o", file.to_str().unwrap()],
        bad.iter().map(|line| line.0).join("\n"),
    );
    assert!(
        message.contains("10 bad lines") && bad.iter().all(|line| message.contains(line.1)),
        "{message}"
    );
    assert_eq!(fs::read_to_string(&file).unwrap(), "precious");

    assert_eq!(output(&["1,0", "-o", file.to_str().unwrap()], ""), "");
    assert_eq!(fs::read_to_string(&file).unwrap(), output(&["1,0"], ""));
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn bad_arguments_are_refused_by_name() {
    let cases: [(&[&str], &str); 15] = [
        (
            &["0,1O"],
            "line 1, column 3: lane 1 is `1O`; a lane is an index from 0, u or -1 (don't care), z (zero) or fill(N)\n  0,1O\n    ^",
        ),
        (&["0", "--elem", "3"], "allowed are 1, 2, 4 and 8"),
        (&["0", "--hvx", "32"], "allowed are 128 and 64"),
        (&["0", "--arch", "v61"], "v60, v62, v65"),
        (&["0", "--inputs", "257"], "1 to 256"),
        (&["i for i in 0..4224"], "--kernel"),
        (&["@rgb_spilt"], "did you mean @rgb_split?"),
        (&["--file", "no/such/file"], "cannot read no/such/file"),
        (&["0", "-o", "no/such/folder/f.s"], "cannot write"),
        (&["0", "--name", "a b"], "not an identifier"),
        (&["0", "--name", "R7"], "register"),
        (&["0", "--name", "class"], "keyword"),
        (&["decode", "vdelta"], "one control"),
        (&["decode", "vnormamt", "3"], "is no instruction"),
        (&["decode", "vaddh", "3"], "does more than move bytes"),
    ];
    for (arguments, named) in cases {
        let message = refusal(arguments, "");
        assert!(message.contains(named), "{arguments:?}: {message}");
    }
}

#[test]
fn options_take_the_names_that_people_use() {
    let read = |arguments: &[&str], input| {
        request(&lines(&output(&[arguments, &["--emit", "json"]].concat(), input))[0])
    };
    for (kind, bytes) in [("unsigned char", 1), ("uh", 2), ("float", 4), ("sf", 4), ("double", 8)] {
        assert_eq!(read(&["0", "--elem", kind], "")[2], bytes);
    }
    for name in ["p010", "v210", "q8", "r32", "c25"] {
        assert_eq!(read(&["0", "--name", name], "")[0], name);
    }
    assert_eq!(read(&["1,128", "--zero", "0x80"], "")[4], json!([1, "z"]));
    assert_eq!(
        read(&["batch", "-", "--zero", "-128"], r#"{"mask": [1, -128, -1]}"#)[4],
        json!([1, "z", -1])
    );
    assert_eq!(
        read(&["--file", "-"], "{\n\"name\": \"g\", \"elem\": 4, \"mask\": [33]}"),
        json!(["g", 128, 4, 2, [33]])
    );
}

#[test]
fn fills_pass_through_batches_results_and_explain() {
    let result = output(
        &["batch", "-", "--emit", "json"],
        r#"{"elem": 2, "mask": [1, "fill(-1)", "Fill(0x100)"]}"#,
    );
    assert_eq!(lines(&result)[0]["mask"], json!([1, "fill(65535)", "fill(256)"]));
    assert_eq!(output(&["batch", "-", "--emit", "json"], &result), result);
    assert!(
        refusal(&["batch", "-"], r#"{"mask": [1, "fill(256)"]}"#)
            .contains("lane 1 is fill(256); an element of 8 bits")
    );
    assert!(output(&["explain", "@xyz_to_xyzw"], "").contains("(0..2 fill(1065353216))+3*8"));
}

#[test]
fn explain_says_why_each_strategy_gave_nothing() {
    let text = output(&["explain", "i * i / 3 % 128 for i in 0..128", "--effort", "fast"], "");
    let reason = |name: &str| {
        text.split_once(name)
            .unwrap()
            .0
            .rsplit_once(':')
            .unwrap()
            .0
            .rsplit('\n')
            .next()
            .unwrap()
            .trim()
            .to_owned()
    };
    assert_eq!([reason("funnels"), reason("compose")], ["does not apply", "out of budget"]);
    assert!(hvx_shuffle::internals::strategies().all(|name| text.contains(name)), "{text}");
    assert!(output(&["explain", "@transpose_32x32_u32"], "").contains("cannot win:"));
}

#[test]
fn slips_are_warned_of_and_read_as_before() {
    let batch = [
        (
            r#"{"mask": [0], "elem_size": 2}"#,
            r#"line 1: the key "elem_size" is ignored; did you mean "elem"?"#,
        ),
        (r#"{"mask": [0], "arch": "v73"}"#, r#"line 2: "arch" is "v73", but v66 is used"#),
        (
            r#"{"mask": "i - 1 for i in 0..2"}"#,
            r#"line 3: in "mask": line 1, column 3: lane 0 comes to -1"#,
        ),
        (
            r#"{"mask": [0], "effort": "max"}"#,
            r#"line 4: the key "effort" is ignored; use --effort"#,
        ),
    ];
    let ran = run(&["batch", "-", "--emit", "json"], batch.map(|line| line.0).join("\n"));
    assert!(batch.iter().all(|line| ran.err.contains(line.1)), "{}", ran.err);
    assert_eq!((ran.status, &lines(&ran.out)[0]["elem"]), (Some(0), &json!(1)));
    assert!(run(&["i - 1 for i in 0..2"], "").err.starts_with("warning: line 1, column 3: lane 0"));
    assert_eq!(run(&["batch", "-"], RESULTS).err, "");
}

#[test]
fn input_past_a_limit_is_refused() {
    assert!(refusal(&["--file", "-"], vec![b' '; 3 << 20]).contains("limit of 2 MiB"));
    assert!(
        refusal(&["batch", "-"], "{\"mask\": [0]}\n".repeat(70_000))
            .contains("limit of 65536 masks")
    );
    assert!(
        refusal(&["batch", "-"], "{\"elem\": 8, \"mask\": \"i for i in 0..4096\"}\n".repeat(300))
            .contains("limit of 65536 output vectors")
    );
    let wide = ["explain", "(a b) -> (b a), a=256, b=128", "--effort", "fast", "--svg", "-"];
    assert!(refusal(&wide, "").contains("the limit is 1024"));
    assert!(refusal(&["rewrite", "-"], b"BC\xc0\xde").contains("llvm-dis"));
}

#[test]
fn every_catalogue_entry_is_built_in_and_listed() {
    let (catalogue, list) = (common::catalogue(), output(&["list"], ""));
    let batch =
        catalogue.iter().map(|entry| json!({ "mask": format!("@{}", entry.name) })).join("\n");
    for (entry, result) in catalogue
        .iter()
        .zip_eq(lines(&output(&["batch", "-", "--kernel", "--emit", "json"], batch)))
    {
        assert_eq!(result["cost"]["ops"], json!(entry.ops), "{}", entry.name);
        assert!(list.contains(&format!("@{} ", entry.name)));
    }
}

#[test]
fn bit_fields_go_wherever_a_mask_does() {
    let batch = "{\"mask\": \"@up2\"}\n{\"mask\": \"@u4_to_u8\"}\n{\"mask\": \"@down2\"}\n";
    let results = output(&["batch", "-", "--emit", "json"], batch);
    assert_eq!(lines(&results)[1]["mask"], "(x:4)*2 -> (x:8)*2");
    assert_eq!(output(&["batch", "-", "--emit", "json"], &results), results);

    let explained = output(&["explain", "b:5 g:6 r:5 -> 0:3 r 0:2 g, b:s8"], "");
    let fields = explained.lines().filter(|line| line.contains(" -> out"));
    assert_eq!(
        fields.map(|line| line.split_whitespace().join(" ")).collect_vec(),
        [
            "b:5 in 0..4 -> out1 0..4, its sign out1 5..7",
            "g:6 in 5..10 -> out0 10..15",
            "r:5 in 11..15 -> out0 3..7"
        ]
    );
}

#[test]
fn decode_applies_two_passes_in_turn() {
    let mask = Shape::bytes(1, 1).permutation(&mut fastrand::Rng::with_seed(1)).to_string();
    let result = &lines(&output(&[&mask, "--emit", "json"], ""))[0];
    let pass = |step: &Value| {
        let table =
            &result["constants"][step["operands"][1]["constant"].as_u64().unwrap() as usize];
        [step["op"].as_str().unwrap().to_owned(), table.to_string()]
    };
    let passes = result["steps"].as_array().unwrap().iter().flat_map(pass).collect_vec();
    assert_eq!(
        output(&["decode"].into_iter().chain(passes.iter().map(String::as_str)).collect_vec(), "")
            .trim(),
        mask
    );
    assert!(output(&["decode", "vshuff", "-4", "--elem", "4"], "").starts_with("0,32,1,33,"));
}

#[test]
fn decode_takes_any_chain_a_splat_and_a_row() {
    let agree = |steps: &[&str], formula: &str| {
        let decoded = output(&[&["decode"], steps].concat(), "");
        assert_eq!(decoded.trim(), common::parse(formula).to_string(), "{steps:?}");
    };
    agree(&["vror", "3"], "(i + 3) % 128 for i in 0..128");
    agree(&["valign", "5", "Q6_V_vror_VR", "1"], "(i + 1) % 128 + 5 for i in 0..128");
    agree(&["vdelta", "0x04040404"], "i ^ 4 for i in 0..128");
    agree(
        &["vdelta", "0x01010101", "vshuff", "-1"],
        "128 * h + (i ^ 1) for i in 0..128 for h in 0..2",
    );
    agree(&["vpackeb", "vpackob"], "4 * i + 2 for i in 0..128");
    let tables =
        format!("uint8_t t[2][128] = {{{{{}}}, {{{}}}}};", "1,".repeat(128), "8,".repeat(128));
    agree(&["vrdelta", &format!("{tables}[1]")], "i ^ 8 for i in 0..128");
    assert!(refusal(&["decode", "vrdelta", &tables], "").contains("pick one with [0]"));
    assert!(refusal(&["decode", "vrdelta", &format!("{tables}[2]")], "").contains("no [2]"));
    assert!(refusal(&["decode", "vdelta", "-", "vror", "1"], " \n").contains("is empty"));
    assert!(refusal(&["decode", "vdelta", "4"], "").contains("0x04040404"));
    assert!(refusal(&["decode", "vaslh", "3"], "").contains("more than move bytes"));
}

#[test]
fn rewrite_can_be_quiet_and_shows_only_its_own_options() {
    let module = "define <32 x i32> @f(<32 x i32> %a) {\n\
        %r = shufflevector <32 x i32> %a, <32 x i32> poison, <32 x i32> splat (i32 7)\n\
        ret <32 x i32> %r\n}\n";
    assert!(run(&["rewrite", "-"], module).err.contains("--hvx 128"));
    let quiet = run(&["rewrite", "-", "-q", "--hvx", "128"], module);
    assert!(quiet.err.is_empty() && !quiet.out.contains("shufflevector"), "{}", quiet.err);
    assert_eq!(output(&["rewrite", "-", "--hvx", "128", "--skip", "f"], module), module);
    let help = output(&["rewrite", "--help"], "");
    assert!(help.contains("--arch") && !help.contains("--elem"), "{help}");
}

#[test]
fn explain_fits_a_terminal_and_keeps_a_name_as_text() {
    let folder = tempfile::tempdir().unwrap();
    let picture = folder.path().join("steps.svg");
    for name in ["@rgb_split", "@zigzag", "@transpose_16x16_u32"] {
        let text =
            output(&["explain", name, "--name", "<b>&", "--svg", picture.to_str().unwrap()], "");
        assert!(
            text.contains(" wins") && text.contains("= out0") && !text.contains('\x1b'),
            "{text}"
        );
        assert!(text.lines().all(|line| line.len() <= 100), "{text}");
        let picture = fs::read_to_string(&picture).unwrap();
        assert!(picture.contains(">&lt;b&gt;&amp;: ") && !picture.contains("hsl("));
    }
}

#[test]
fn the_command_in_a_c_header_regenerates_it() {
    let header = output(&["--file", "-", "--emit", "c"], "1, /* it's */ 0 # \\\n2");
    let command = header
        .lines()
        .nth(1)
        .unwrap()
        .strip_prefix("//   ")
        .unwrap()
        .replace("hvx-shuffle", PROGRAM);
    let again = Command::new("bash").args(["-c", &command]).output().unwrap();
    assert_eq!(String::from_utf8(again.stdout).unwrap(), header);
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let mut command = Command::new(PROGRAM);
    let mut child = command
        .args(["--file", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    std::io::Write::write_all(&mut child.stdin.take().unwrap(), b"1,0").unwrap();
    let ended = child.wait_with_output().unwrap();
    assert_eq!((ended.status.code(), ended.stderr), (Some(0), Vec::new()));
}

#[test]
fn help_has_examples_and_shells_get_completions() {
    assert!(output(&["--help"], "").contains("hvx-shuffle @rgb_split"));
    for shell in ["bash", "zsh", "fish"] {
        assert!(output(&["completions", shell], "").contains("objective"));
    }
    assert_eq!(run(&["batch", "-"], BATCH).err, "", "no progress bar without a terminal");
}

#[test]
fn a_stream_is_asked_for_in_every_way_that_a_mask_is() {
    let asked = |arguments: &[&str], input: &str| {
        lines(&output(&[&["stream", "--emit", "json", "--name", "f"], arguments].concat(), input))
            .remove(0)
    };
    let result = asked(&["r g b -> b g r 255"], "");
    assert_eq!(
        (&result["stream"]["input_bytes"], &result["stream"]["output_bytes"]),
        (&json!([3]), &json!([4]))
    );
    assert_eq!(asked(&["@rgb_to_bgra"], ""), result);
    assert_eq!(asked(&["--file", "-"], &result.to_string()), result);
    assert_eq!(
        asked(&["@rgb_to_bgra", "--aligned"], "")["stream"]["unaligned_cycles"],
        Value::Null
    );
    // An ordinary mask is one record, and a reshape is no conversion.
    for mask in ["@rgb_split", "(p c) -> (c p), p=128, c=3"] {
        assert_eq!(asked(&[mask], "")["stream"]["output_bytes"], json!([384]));
        assert!(run(&["stream", mask], "").err.contains("384 bytes in and 384 out"));
    }
}

#[test]
fn a_stream_and_its_header_go_to_different_files() {
    let folder = tempfile::tempdir().unwrap();
    let [code, header] =
        ["f.s", "f.h"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    refusal(&["stream", "a b -> b, a", "-o", &code, "--header", &code], "");
    refusal(&["stream", "a b -> c", "-o", &code, "--header", &header], "");
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    output(&["stream", "a b -> b, a", "--name", "f", "-o", &code, "--header", &header], "");
    let prototype = "\nvoid f(const void *in, void *out0, void *out1, size_t records);";
    assert!(std::fs::read_to_string(header).unwrap().contains(prototype));
}

#[test]
fn a_header_declares_each_function_that_takes_pointers() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("f.h");
    let header = |arguments: &[&str], input: &str| {
        output(&[arguments, &["--header", path.to_str().unwrap()]].concat(), input);
        fs::read_to_string(&path).unwrap()
    };
    let strided = "(const void *in, ptrdiff_t in_stride, void *out, ptrdiff_t out_stride";
    assert!(header(&["@down2", "--strided"], "").contains(&format!("void down2{strided});")));
    assert!(
        header(&["stream", "a b -> b a", "--strided"], "")
            .contains(&format!("void shuffle{strided}, size_t width, size_t height);"))
    );
    assert!(
        header(&["batch", "-", "--kernel"], BATCH)
            .contains("void window(const void *in, void *out);")
    );
    assert!(refusal(&["@down2", "--header", path.to_str().unwrap()], "").contains("add --kernel"));
}

#[test]
fn the_comment_and_the_json_give_the_stack_that_the_code_takes() {
    let transpose = ["(r c) -> (c r), r=128, c=128", "--kernel"];
    let result = &lines(&output(&[&transpose[..], &["--emit", "json"]].concat(), ""))[0];
    let (bytes, assembly) = (&result["cost"]["stack_bytes"], output(&transpose, ""));
    assert!(assembly.contains(&format!("stack bytes {bytes}\n")));
    assert!(assembly.contains(&format!("allocframe(#{})", bytes.as_u64().unwrap() - 8)));
}

#[test]
fn a_stream_of_a_mask_says_what_a_record_is() {
    assert!(run(&["stream", "@rgb_split"], "").err.contains("384 bytes in and 384 out"));
}

#[test]
fn rearrange_prints_in_every_language_and_explains() {
    let turn =
        |more: &[&str]| output(&[&["rearrange", "h (w c) -> -h (-w c), c=3"], more].concat(), "");
    let prototype = "void turn(const void *in, ptrdiff_t in_stride_h, void *out, ptrdiff_t out_stride_h, size_t h, size_t w)";
    assert!(turn(&["--strided", "--name", "turn"]).contains(prototype));
    assert!(
        turn(&["--emit", "c"]).contains("#else")
            && turn(&["--emit", "llvm"]).contains("@rearrange(ptr")
    );
    let json: serde_json::Value =
        serde_json::from_str(&output(&["rearrange", "@to_d32", "--emit", "json"], "")).unwrap();
    assert_eq!(
        serde_json::json!([json["name"], json["arguments"], json["pad"], json["floor"]]),
        serde_json::json!(["to_d32", ["h", "w", "d"], true, 4])
    );
    assert!(output(&["explain", "n p c -> n c p, c=3"], "").contains("p by 128, with an edge"));
    assert!(output(&["explain", "a b -> a -b", "--tensor"], "").contains("Loops"));
    assert!(refusal(&["rearrange", "h w -> w"], "").contains("`h` is only on the left"));
    for reshape in ["(h a) w -> a h w, a=2", "h w -> w -h", "h (w c) -> c h w", "@to_d32"] {
        assert!(refusal(&["stream", reshape], "").contains("`rearrange`"), "{reshape}");
    }
}
