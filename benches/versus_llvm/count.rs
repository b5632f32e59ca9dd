//! Counts a kernel from its disassembly, by following where the input goes.

use std::collections::HashMap;

use hvx_shuffle::Mask;
use itertools::Itertools;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Count {
    /// Instructions that depend on the input, less a load for each input and a store for each output.
    pub ops: usize,
    pub packets: usize,
    /// Whether any of them writes a scalar register.
    pub scalar: bool,
}

/// What a register holds. A result holds the last of these that any operand does.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Taint {
    #[default]
    Constant,
    Stack,
    In,
    Out,
    Data,
}

type State = HashMap<String, Taint>;

/// Each register that `text` names; `v1:0` is two.
fn registers(text: &str) -> Vec<String> {
    let words = text
        .split(|c: char| !c.is_ascii_alphanumeric() && !"_:".contains(c))
        .filter(|word| word.starts_with(['r', 'v', 'q', 'p']));
    let numbers = |word: &str| {
        word[1..].split(':').map_while(|number| number.parse::<u8>().ok()).collect_vec()
    };
    words
        .flat_map(|word| {
            numbers(word).into_iter().map(move |number| format!("{}{number}", &word[..1]))
        })
        .collect()
}

fn taint(state: &State, text: &str) -> Taint {
    registers(text)
        .iter()
        .filter_map(|register| state.get(register).copied())
        .max()
        .unwrap_or_default()
}

/// The count of the first function of an llvm-objdump listing.
pub fn count(listing: &str, mask: &Mask) -> Count {
    let mut state: State =
        [("r0", Taint::In), ("r1", Taint::Out), ("r29", Taint::Stack), ("r30", Taint::Stack)]
            .map(|(name, taint)| (name.into(), taint))
            .into();
    let (mut count, mut free) =
        (Count { ops: 0, packets: 0, scalar: false }, [mask.inputs(), mask.outputs()]);
    for packet in listing.split('{').skip(1).filter_map(|rest| rest.split('}').next()) {
        count.packets += 1;
        let lines = packet.lines().enumerate().map(|(at, line)| {
            if at == 0 { line } else { line.split_once(':').map_or("", |(_, text)| text) }
        });
        let forwards = |text: &str| text.contains(".cur =") || text.contains(".tmp =");
        let instructions = lines
            .flat_map(|line| line.split(';'))
            .map(str::trim)
            .sorted_by_key(|text| (!forwards(text), text.contains(".new")));
        let (mut seen, mut next) = (state.clone(), state.clone());
        for text in instructions {
            if text.contains(".new") {
                // Such a store may read either value of a register that its packet writes.
                seen = next
                    .iter()
                    .map(|(register, &new)| (register.clone(), new.max(taint(&seen, register))))
                    .collect();
            }
            let (written, result) = effect(text, &state, &seen);
            let base = text
                .split_once("vmem(")
                .and_then(|(_, address)| state.get(registers(address).first()?));
            let allowance = [Taint::In, Taint::Out]
                .iter()
                .position(|pointer| Some(pointer) == base)
                .filter(|_| !text.starts_with("if "));
            match allowance.filter(|&side| free[side] > 0) {
                Some(side) => free[side] -= 1,
                None if result == Taint::Data => {
                    count.ops += 1;
                    count.scalar |= written.iter().any(|register| register.starts_with('r'));
                }
                None => {}
            }
            let updates = || written.iter().map(|register| (register.clone(), result));
            seen.extend(updates().filter(|_| forwards(text)));
            next.extend(updates().filter(|_| !text.contains(".tmp =")));
        }
        state = next;
        if packet.contains("jumpr r31") || packet.contains("dealloc_return") {
            break;
        }
    }
    count
}

/// The registers that an instruction writes, and what it computes, loads or stores.
fn effect(text: &str, before: &State, seen: &State) -> (Vec<String>, Taint) {
    if text.starts_with("vshuff(") || text.starts_with("vdeal(") {
        return (registers(text)[..2].into(), taint(seen, text));
    }
    let (guard, rest) =
        text.strip_prefix("if ").and_then(|rest| rest.split_once(") ")).unwrap_or(("", text));
    let Some((left, right)) = rest.split_once("= ").filter(|_| !text.contains("dealloc_return"))
    else {
        return (Vec::new(), Taint::Constant);
    };
    let keeps_old = !guard.is_empty()
        || !left.ends_with(' ')
        || ["insert(", "vasrinto(", "vunpacko("].iter().any(|name| right.contains(name));
    let clears = (right.starts_with("vxor(") || right.starts_with("vsub("))
        && right[5..].trim_end_matches(')').split(',').all_equal();
    let result = match right.split_once('(') {
        _ if left.contains("mem") => {
            return (Vec::new(), taint(seen, guard).max(taint(seen, right)));
        }
        Some((load, address)) if load.contains("mem") => {
            let base = registers(address)
                .first()
                .and_then(|base| before.get(base).copied())
                .unwrap_or_default();
            if base == Taint::Constant { base } else { Taint::Data }
        }
        _ if keeps_old => taint(seen, text),
        _ if clears => Taint::Constant,
        _ => taint(seen, right),
    };
    (registers(left), result)
}
