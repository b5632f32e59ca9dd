//! Packets, as the assembler spells them.

use std::fmt;

use itertools::Itertools;

use crate::codegen::Code;
use crate::machine::packet::{Forward, Inst, Reg, Section};
use crate::machine::{Access, Action, Addressing, Bank, Guard, Kind, Label, Scalar};
use crate::text::put;

/// What the instructions of one function can name.
pub struct Symbols<'a> {
    pub function: &'a str,
    pub tables: &'a str,
    /// In bytes from that label.
    pub first_table: usize,
    pub len: usize,
}

impl Symbols<'_> {
    /// No name has a dot, so the output of several runs can be joined.
    fn label(&self, label: Label) -> String {
        format!(".L{}.{}", self.function, label.index())
    }
}

/// A whole function, from its symbol to its size.
pub fn function(out: &mut String, code: &Code, symbols: &Symbols) {
    let name = symbols.function;
    put!(out, "\t.globl {name}\n\t.type {name},@function\n\t.p2align 4\n{name}:\n");
    body(out, code, symbols);
    put!(out, "\t.size {name},.-{name}\n");
}

pub fn body(out: &mut String, code: &Code, symbols: &Symbols) {
    for section in &code.sections {
        match (section.label, section.starts_loop) {
            (Some(label), Some(name)) => put!(
                out,
                "\t.p2align {}\n{}: // {name}\n",
                head_alignment(section),
                symbols.label(label)
            ),
            (Some(label), None) => put!(out, "{}:\n", symbols.label(label)),
            (None, _) => {}
        }
        for (at, insts) in section.packets.iter().enumerate() {
            let ends_loop = section.ends_loop.filter(|_| at + 1 == section.packets.len());
            packet(
                out,
                insts,
                ends_loop.map_or("", |level| [":endloop0", ":endloop1"][level]),
                symbols,
            );
        }
    }
}

/// As a power of two. A core fetches 32 bytes at a time, which matters most to a small inner loop.
fn head_alignment(section: &Section) -> u32 {
    let words: u32 = section.packets.iter().flatten().map(|inst| inst.action.words()).sum();
    if section.ends_loop.is_some() && words <= 8 { 5 } else { 4 }
}

pub fn packet(out: &mut String, insts: &[Inst], suffix: &str, symbols: &Symbols) {
    out.push_str(if insts.is_empty() { "\t{ nop" } else { "\t{ " });
    for (at, inst) in insts.iter().enumerate() {
        out.push_str(if at == 0 { "" } else { "\n\t  " });
        instruction(out, inst, symbols);
    }
    out.extend([" }", suffix, "\n"]);
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Reg::V(number) => write!(f, "v{number}"),
            Reg::Q(number) => write!(f, "q{number}"),
            Reg::R(number) => write!(f, "r{number}"),
            Reg::P(number) => write!(f, "p{number}"),
        }
    }
}

/// One register, or a pair as `v1:0`.
fn registers(out: &mut String, regs: &[Reg]) {
    match regs {
        [Reg::V(low) | Reg::R(low), high] => put!(out, "{high}:{low}"),
        _ => regs.iter().for_each(|reg| put!(out, "{reg}")),
    }
}

fn instruction(out: &mut String, inst: &Inst, symbols: &Symbols) {
    let (writes, reads) = (&inst.writes, &inst.reads);
    let extender = if inst.action.words() == 2 { "#" } else { "" };
    let forward = match inst.forward {
        Forward::No => "",
        Forward::Cur => ".cur",
        Forward::Tmp => ".tmp",
        Forward::New => ".new",
    };
    match inst.action {
        Action::Hvx { op, immediate } => {
            let spec = op.spec();
            // Only an accumulator is ever a pair, and the template does not name it.
            let skew = usize::from(spec.operands.first() == Some(&Kind::Pair));
            let mut pieces = spec.assembly.split('$');
            out.extend(pieces.next());
            for piece in pieces {
                match piece.as_bytes()[0] {
                    b'd' => registers(out, writes),
                    digit => match (reads.get(usize::from(digit - b'0') + skew), immediate) {
                        (Some(reg), _) => put!(out, "{reg}"),
                        (None, value) => put!(out, "#{}", value.expect("an operand")),
                    },
                }
                out.push_str(&piece[1..]);
            }
        }
        Action::InPlace(op) => {
            put!(out, "{}({})", op.in_place().expect("a form in place"), reads.iter().format(","))
        }
        Action::AndNot => put!(out, "{} = and({},!{})", writes[0], reads[0], reads[1]),
        Action::Above { is_signed } => {
            let kind = if is_signed { "b" } else { "ub" };
            put!(out, "{} = vcmp.gt({}.{kind},{}.{kind})", writes[0], reads[0], reads[1])
        }
        Action::CopyIf(wanted) => {
            put!(out, "if ({}{}) {} = {}", negation(wanted), reads[2], writes[0], reads[1])
        }
        Action::Copy(Bank::Predicate | Bank::Condition) => {
            put!(out, "{} = or({1},{1})", writes[0], reads[0])
        }
        Action::Copy(_) | Action::Trips(_) | Action::Add(0) => {
            put!(out, "{} = {}", writes[0], reads[0])
        }
        Action::CopyPair | Action::Combine => {
            registers(out, writes);
            put!(
                out,
                " = {}combine({},{})",
                if inst.action == Action::CopyPair { "v" } else { "" },
                reads[1],
                reads[0]
            );
        }
        Action::Exchange(_) => {
            put!(out, "{} = {}; {} = {}", writes[0], reads[0], writes[1], reads[1])
        }
        Action::Load(access) => {
            put!(out, "{}{forward} = ", writes[writes.len() - 1]);
            address(out, reads[0], access);
        }
        Action::Store(access, guard) => {
            match guard {
                Guard::Always => {}
                Guard::If => put!(out, "if ({}) ", reads[2]),
                Guard::Where(wanted) => put!(out, "if ({}{}) ", negation(wanted), reads[2]),
            }
            address(out, reads[0], access);
            put!(out, " = {}{forward}", reads[1]);
        }
        Action::Set(value) if inst.action.words() == 2 => {
            // Clang warns of a number that does not fit a signed word.
            let sign = if value < 0 { "-" } else { "" };
            put!(out, "{} = ##{sign}{:#010x}", writes[0], value.unsigned_abs())
        }
        Action::Set(value) => put!(out, "{} = #{value}", writes[0]),
        Action::Truth(holds) => {
            put!(out, "{} = cmp.{}(r29,r29)", writes[0], if holds { "eq" } else { "gtu" })
        }
        Action::Add(bytes) => put!(out, "{} = add({},#{extender}{bytes})", writes[0], reads[0]),
        Action::Scalar(function) => {
            put!(out, "{} = {}", writes[0], spelling(function, reads, extender))
        }
        Action::Scratch(bytes) => put!(out, "{} = add({},#-{bytes})", writes[0], reads[0]),
        Action::LoadEntry(entry) => {
            put!(out, "{} = memw({}++#{})", writes[1], reads[0], 4 * entry.step)
        }
        Action::StoreEntry(entry) => {
            put!(out, "memw({}++#{}) = {}", reads[0], 4 * entry.step, reads[1])
        }
        Action::AllocateFrame(bytes) => put!(out, "allocframe(#{bytes})"),
        Action::AlignDown => put!(out, "{} = and({},#-128)", writes[0], reads[0]),
        Action::TableAddress(index) => {
            match (symbols.tables, symbols.first_table + index * symbols.len) {
                (label, 0) => put!(out, "{} = add(pc,##{label}@PCREL)", writes[0]),
                (label, offset) => put!(out, "{} = add(pc,##{label}@PCREL+{offset})", writes[0]),
            }
        }
        Action::LoadWord(offset) => {
            registers(out, writes);
            put!(out, " = mem{}({}+#{extender}{offset})", ["w", "d"][writes.len() - 1], reads[0])
        }
        Action::StoreWord(offset) => {
            put!(out, "mem{}({}+#{extender}{offset}) = ", ["w", "d"][reads.len() - 2], reads[0]);
            registers(out, &reads[1..])
        }
        Action::Prefetch { .. } => {
            put!(out, "l2fetch({},", reads[0]);
            registers(out, &reads[1..]);
            out.push(')');
        }
        Action::Jump(label) => put!(out, "jump {}", symbols.label(label)),
        Action::Branch(wanted, label) => {
            // Only a loop branches on truth, and it mostly goes round.
            let hint = if wanted { "t" } else { "nt" };
            put!(
                out,
                "if ({}{}{forward}) jump:{hint} {}",
                negation(wanted),
                reads[0],
                symbols.label(label)
            )
        }
        Action::Loop(level, label) => {
            put!(out, "loop{level}(##{},{})", symbols.label(label), reads[0])
        }
        Action::Return => out.push_str("jumpr r31"),
        Action::Undefined | Action::Argument(_) => unreachable!("the allocator leaves neither"),
    }
}

fn negation(wanted: bool) -> &'static str {
    if wanted { "" } else { "!" }
}

fn address(out: &mut String, base: Reg, access: Access) {
    match access.addressing {
        Addressing::Offset(offset) => put!(out, "vmem({base}+#{offset})"),
        Addressing::PostIncrement(step) => put!(out, "vmem({base}++#{step})"),
    }
}

fn spelling(function: Scalar, reads: &[Reg], extender: &str) -> String {
    let of_registers = |name| format!("{name}({})", reads.iter().format(","));
    let with_number = |name, reg: Reg, number| format!("{name}({reg},#{extender}{number})");
    match function {
        Scalar::Sum => of_registers("add"),
        Scalar::Difference => of_registers("sub"),
        Scalar::Product => of_registers("mpyi"),
        Scalar::HighProduct => of_registers("mpyu"),
        Scalar::And | Scalar::Both => of_registers("and"),
        Scalar::Not => of_registers("not"),
        Scalar::Or => of_registers("or"),
        Scalar::Min => of_registers("minu"),
        Scalar::Max => of_registers("maxu"),
        Scalar::Magnitude => of_registers("abs"),
        Scalar::LeadingZeros => of_registers("cl0"),
        Scalar::ShiftDownBy => of_registers("lsr"),
        Scalar::ShiftUpBy => of_registers("asl"),
        Scalar::Exceeds => of_registers("cmp.gtu"),
        Scalar::Choose => of_registers("mux"),
        Scalar::Times(factor) if factor.is_power_of_two() => {
            with_number("asl", reads[0], factor.ilog2())
        }
        Scalar::Times(factor) => with_number("+mpyi", reads[0], factor),
        Scalar::PlusTimes(factor) => {
            format!("add({},{})", reads[0], with_number("mpyi", reads[1], factor))
        }
        Scalar::ShiftDown(bits) => with_number("lsr", reads[0], bits),
        Scalar::Modulo(divisor) => with_number("and", reads[0], divisor - 1),
        Scalar::IsAbove(number) => with_number("cmp.gtu", reads[0], number),
        Scalar::IsEqual(number) => with_number("cmp.eq", reads[0], number),
    }
}
