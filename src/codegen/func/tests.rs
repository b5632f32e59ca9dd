//! The builder, the verifier and the printer.

use super::*;
use crate::machine::{Access, Area, Guard, Op};
use crate::shuffle::job::ParameterKind;

/// Loads a vector, puts it through a chain of so many `permutes`, and stores it; `count` times.
pub fn chain(permutes: usize) -> Func {
    let mut builder = Builder::new(128);
    let from = builder.parameter("from", ParameterKind::Input);
    let to = builder.parameter("to", ParameterKind::Output);
    let count = builder.parameter("count", ParameterKind::Size);
    builder.repeat(Repeat::new("chain", count), &[from, to], |builder, at| {
        let mut vector = builder.data(Action::Load(Access::aligned(Area::Input, 0)), &[at[0]]);
        for _ in 0..permutes {
            vector = builder.data(Action::hvx(Op::Align), &[vector, vector, count]);
        }
        let store = Action::Store(Access::aligned(Area::Output, 0), Guard::Always);
        builder.emit(store, &[], &[at[1], vector]);
        at.iter().map(|&pointer| builder.value(pointer + 128)).collect()
    });
    builder.finish(Vec::new())
}

pub fn only_loop(func: &Func) -> &Loop {
    let Some(Node::Loop(one)) = func.body.nodes.last() else { panic!("{func}") };
    one
}

#[test]
fn an_expression_of_numbers_is_folded() {
    let mut builder = Builder::new(128);
    for (number, divisor) in
        itertools::iproduct!([0, 1, 41, 42, 1000, (1 << 31) - 1], [1, 3, 7, 42, 128])
    {
        let parts = [Expr::from(number) / divisor, Expr::from(number) % divisor];
        let parts = parts.map(|part| builder.value(part)).map(|part| builder.known(part));
        assert_eq!(
            parts,
            [number / divisor, number % divisor].map(|part: usize| Some(part as u32))
        );
    }
}

#[test]
fn a_function_is_printed_with_its_loops() {
    let text = chain(1).to_string();
    let lines: Vec<&str> = text.lines().collect();
    assert_eq!(lines[0], "func(%0 = from, %1 = to, %2 = count)");
    assert!(lines[1].starts_with("  loop `chain` %2 times, carrying "), "{text}");
    assert!(lines[3].starts_with("    %") && lines[3].contains(" = valignb "), "{text}");
    assert!(lines[lines.len() - 1].starts_with("    yield "), "{text}");
}

#[test]
fn the_verifier_names_the_rule_that_is_broken() {
    let sound = chain(2);
    assert_eq!(sound.verify(), Ok(()));
    let is_a_permute = |one: &Statement| one.action == Action::hvx(Op::Align);
    let first = sound.statements.position(is_a_permute).unwrap();
    let broken = |change: &dyn Fn(&mut Statement)| {
        let mut func = sound.clone();
        change(&mut func.statements[first]);
        func.verify().unwrap_err()
    };
    assert!(broken(&|one| one.reads[0] = one.writes[0]).contains("read where it does not exist"));
    assert!(broken(&|one| one.writes[0] = one.reads[0]).contains("written twice"));
    assert!(broken(&|one| one.reads[0] = one.reads[2]).contains("is no Vector"));
    assert!(broken(&|one| _ = one.reads.pop()).contains("has 2 operands"));
}
