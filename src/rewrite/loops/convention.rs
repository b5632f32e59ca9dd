//! The instruction that calls a lifted function.
//!
//! A plain call costs the calls that never reach it too: what lives across it goes to the callee-saved registers, which
//! the caller saves on entry. So a piece of assembly makes the call, and keeps all but the arguments' registers itself.

use itertools::Itertools;

use crate::emit::special_clobbers;
use crate::machine::packet::Reg;

const IN_REGISTERS: usize = 6;
/// With more, the operands alone would need the callee-saved registers.
const MOST_ARGUMENTS: usize = 12;
/// `r7:6` to `r15:14`.
const KEPT_PAIRS: usize = 5;
/// The most that it takes: a frame's own two words, the pairs, and the arguments that go there.
pub const STACK_BYTES: u32 = (8 + 8 * KEPT_PAIRS + 4 * (MOST_ARGUMENTS - IN_REGISTERS)) as u32;

/// Each of the `arguments` is a type and a value. A call that `is_last` in its function may become a jump.
pub fn call(callee: &str, arguments: &[(&str, String)], is_last: bool, prefix: &str) -> String {
    let list = arguments.iter().map(|(kind, value)| format!("{kind} {value}")).join(", ");
    let in_registers = arguments.len().min(IN_REGISTERS);
    let on_the_stack = arguments.len() - in_registers;
    if arguments.len() > MOST_ARGUMENTS || is_last && on_the_stack == 0 {
        return format!("call void {callee}({list})");
    }
    // The operands are the outputs, the arguments and the callee.
    let (room, last) = (4 * on_the_stack.next_multiple_of(2), IN_REGISTERS + arguments.len());
    let pairs = (0..KEPT_PAIRS).map(|at| {
        (
            format!("memd(r29+#{})", room + 8 * at),
            format!("r{}:{}", IN_REGISTERS + 2 * at + 1, IN_REGISTERS + 2 * at),
        )
    });
    let passed = (0..on_the_stack)
        .map(|at| format!("memw(r29+#{}) = ${}", 4 * at, last - on_the_stack + at));
    let before = passed
        .chain(pairs.clone().map(|(place, pair)| format!("{place} = {pair}")))
        .chain([format!("call ${last}")]);
    let after =
        pairs.map(|(place, pair)| format!("{pair} = {place}")).chain(["deallocframe".into()]);
    let packets = |all: Vec<String>| {
        all.chunks(2).map(|two| format!("\\0A{{ {} }}", two.join("; "))).join("")
    };
    let text = format!(
        "allocframe(#{}){}{}",
        room + 8 * KEPT_PAIRS,
        packets(before.collect()),
        packets(after.collect())
    );

    let register = |number: usize| format!("{{{}}}", Reg::R(number as u8));
    let constraints = (0..IN_REGISTERS)
        .map(|at| format!("={}", register(at)))
        .chain((0..in_registers).map(register))
        .chain(vec!["r".into(); on_the_stack])
        .chain(["i".into()])
        .chain(special_clobbers().map(|name| format!("~{{{name}}}")));
    let kinds = arguments.iter().map(|own| own.0).join(", ");
    let pointer = if arguments[0].0 == "ptr" { "ptr".into() } else { format!("void ({kinds})*") };
    format!(
        "%{prefix}.lost = call {{ {} }} asm sideeffect \"{text}\", \"{}\"({list}, {pointer} {callee}) nounwind",
        ["i32"; IN_REGISTERS].join(", "),
        constraints.format(",")
    )
}
