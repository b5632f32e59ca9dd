//! Options that could be misread or ignored, and those of `explain`.

use crate::common::command::{output, refusal, run};

#[test]
fn the_value_of_an_option_never_joins_the_text() {
    let swap = ["rearrange", "a b c -> b a c, c=128"];
    // The first lines repeat the command.
    let with = |more: &[&str]| {
        output(&[&swap, more].concat(), "").split_once(".text").unwrap().1.to_owned()
    };
    assert_eq!(with(&["--prefetch", "2048"]), with(&["--prefetch=2048"]));
    assert_eq!(with(&["--aligned", "in"]), with(&["--aligned=in"]));
    let refused = |more: &[&str]| refusal(&[&swap, more].concat(), "");
    assert!(refused(&["--aligned", "128"]).contains("allowed are in, out, both"));
    assert!(refused(&["--strided", "64"]).contains("`64` stands apart"));
    assert!(refused(&["--prefetch=1"]).contains("1024"));
}

#[test]
fn an_option_that_does_not_apply_is_warned_of() {
    let ran = run(&["stream", "u v -> v u", "--objective", "once"], "");
    assert!(
        ran.status == Some(0) && ran.err.contains("--objective once does not apply to `stream`")
    );
    assert!(refusal(&["0,1", "--elem", "u v -> v u"], "").contains("only `rearrange` takes"));
}

#[test]
fn explain_shows_the_form_of_a_function_and_its_schedules() {
    let shown = |flag| output(&["explain", "p c -> c p, c=2", "--aligned", flag], "");
    assert!(shown("--func").contains("func(%0 = in, %1 = out, %2 = p)"));
    assert!(shown("--schedule").contains("Loop `aligned`: 2 cycles a trip (limit: loads)"));
}

#[test]
fn padding_takes_a_value_however_it_is_typed() {
    let value = |more: &[&str]| {
        let pack = ["rearrange", "(d c) -> d c, c=128", "--emit", "json"];
        let json = output(&[&pack[..1], more, &pack[1..]].concat(), "");
        serde_json::from_str::<serde_json::Value>(&json).unwrap()["pad_value"].to_string()
    };
    let typed: [&[&str]; 4] = [&["--pad"], &["--pad", "-128"], &["--pad=0x7f"], &["--pad", "ANY"]];
    assert_eq!(typed.map(value), ["0", "-128", "127", "\"any\""]);
    assert!(refusal(&["rearrange", "(d c) -> d c, c=4", "--pad=0.5"], "").contains("whole number"));
}

#[test]
fn explain_takes_sizes_by_place_or_by_name() {
    let explain = ["explain", "--tensor", "a b -> b a", "--elem", "128", "--sizes"];
    let [by_place, by_name] =
        ["3,50", "b=50, a=3"].map(|sizes| output(&[&explain[..], &[sizes]].concat(), ""));
    assert!(by_place == by_name && by_name.contains("floor 150"), "{by_name}");
    assert!(refusal(&[&explain[..], &["a=3,k=50"]].concat(), "").contains('k'));
}
