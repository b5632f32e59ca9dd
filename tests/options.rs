//! Options that could be misread or ignored, and those of `explain`.

use crate::common::command::{output, refusal, run};

#[test]
fn the_value_of_an_option_never_joins_the_text() {
    let swap = ["rearrange", "a b c -> b a c, c=128"];
    let with = |more: &[&str]| output(&[&swap, more].concat(), "");
    assert_eq!(with(&["--prefetch", "2048"]), with(&["--prefetch=2048"]));
    assert_eq!(with(&["--aligned", "in"]), with(&["--aligned=in"]));
    let refused = |more: &[&str]| refusal(&[&swap, more].concat(), "");
    assert!(refused(&["--aligned", "128"]).contains("allowed are in, out, both"));
    assert!(refused(&["--strided", "64"]).contains("`64` stands apart"));
    assert!(refused(&["--prefetch=1"]).contains("1024"));
}

#[test]
fn an_option_that_does_not_apply_is_warned_of() {
    let ran = run(&["stream", "u v -> v u", "--objective", "size"], "");
    assert!(ran.status == Some(0) && ran.err.contains("--objective does not apply to `stream`"));
    assert!(refusal(&["0,1", "--elem", "u v -> v u"], "").contains("only `rearrange` takes"));
}

#[test]
fn explain_shows_the_form_of_a_function_and_its_schedules() {
    let shown = |flag| output(&["explain", "p c -> c p, c=2", "--aligned", flag], "");
    assert!(shown("--func").contains("func(%0 = in, %1 = out, %2 = p)"));
    assert!(shown("--schedule").contains("Loop `aligned`: 2 cycles a trip (limit: loads)"));
}
