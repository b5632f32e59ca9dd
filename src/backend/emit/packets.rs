//! Packets, as the assembler spells them.

use std::fmt;

use itertools::Itertools;

use super::put;
use crate::machine::packet::{Action, Forward, Inst, Reg};
use crate::machine::{Kind, Label, Scalar};

/// What the instructions of one function can name.
pub struct Symbols<'a> {
    pub function: &'a str,
    pub tables: &'a str,
    /// In bytes from that label.
    pub first_table: usize,
    pub len: usize,
}

impl Symbols<'_> {
    pub fn label(&self, label: Label) -> String {
        let suffix = match label {
            Label::AlignedLoop => "aligned_loop",
            Label::Unaligned => "unaligned",
            Label::UnalignedLoop => "unaligned_loop",
            Label::Rest => "rest",
            Label::Exit => "exit",
        };
        // No name has a dot, so the output of several runs can be joined.
        format!(".L{}.{suffix}", self.function)
    }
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
        [low, high] => put!(out, "{high}:{}", low.index()),
        _ => regs.iter().for_each(|reg| put!(out, "{reg}")),
    }
}

fn instruction(out: &mut String, inst: &Inst, symbols: &Symbols) {
    let (writes, reads) = (&inst.writes, &inst.reads);
    let extender = if inst.words() == 2 { "#" } else { "" };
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
                        (None, value) => put!(out, "#{}", value.unwrap_or(0)),
                    },
                }
                out.push_str(&piece[1..]);
            }
        }
        Action::InPlace(op) => {
            put!(out, "{}({})", op.in_place().unwrap_or(""), reads.iter().format(","))
        }
        Action::Copy => put!(out, "{} = {}", writes[0], reads[0]),
        Action::CopyPair => {
            registers(out, writes);
            put!(out, " = vcombine({},{})", reads[1], reads[0]);
        }
        Action::Exchange => put!(out, "{} = {}; {} = {}", writes[0], reads[0], writes[1], reads[1]),
        Action::Load { offset, .. } => {
            put!(out, "{}{forward} = vmem({}+#{offset})", writes[0], reads[0])
        }
        Action::Store { offset, .. } => {
            put!(out, "vmem({}+#{offset}) = {}{forward}", reads[0], reads[1])
        }
        Action::Set(value) if inst.words() == 2 => {
            put!(out, "{} = ##{:#010x}", writes[0], value as u32)
        }
        Action::Set(value) => put!(out, "{} = #{value}", writes[0]),
        Action::Add(bytes) => put!(out, "{} = add({},#{extender}{bytes})", writes[0], reads[0]),
        Action::AlignDown => put!(out, "{} = and({},#-128)", writes[0], reads[0]),
        Action::TableAddress(index) => {
            match (symbols.tables, symbols.first_table + index * symbols.len) {
                (label, 0) => put!(out, "{} = add(pc,##{label}@PCREL)", writes[0]),
                (label, offset) => put!(out, "{} = add(pc,##{label}@PCREL+{offset})", writes[0]),
            }
        }
        Action::Return => out.push_str("jumpr r31"),
        Action::LoadNext => put!(out, "{}{forward} = vmem({}++#1)", writes[0], reads[0]),
        Action::StoreNext => put!(out, "vmem({}++#1) = {}{forward}", reads[0], reads[1]),
        Action::StoreIf(offset) => {
            put!(out, "if ({}) vmem({}+#{offset}) = {}", reads[2], reads[0], reads[1])
        }
        Action::StoreWhere(wanted) => {
            put!(
                out,
                "if ({}{}) vmem({}+#0) = {}",
                if wanted { "" } else { "!" },
                reads[2],
                reads[0],
                reads[1]
            )
        }
        Action::CopyIf => put!(out, "if ({}) {} = {}", reads[2], writes[0], reads[1]),
        Action::AndNot => put!(out, "{} = and({},!{})", writes[0], reads[0], reads[1]),
        Action::Scalar(function) => {
            put!(out, "{} = {}", writes[0], spelling(function, reads, extender))
        }
        Action::LoadWord(offset) => put!(out, "{} = memw(r30+#{offset})", writes[0]),
        Action::StoreWord(offset) => put!(out, "memw(r30+#{offset}) = {}", reads[0]),
        Action::FrameAddress(offset) => put!(out, "{} = add(r30,#{offset})", writes[0]),
        Action::Enter(bytes) => put!(out, "allocframe(#{bytes})"),
        Action::Leave => out.push_str("dealloc_return"),
        Action::Jump(label) => put!(out, "jump {}", symbols.label(label)),
        Action::JumpUnless(label) => {
            put!(out, "if (!{}) jump:nt {}", reads[0], symbols.label(label))
        }
        Action::Loop(label) => put!(out, "loop0(##{},{})", symbols.label(label), reads[0]),
    }
}

fn spelling(function: Scalar, reads: &[Reg], extender: &str) -> String {
    let of_registers = |name| format!("{name}({})", reads.iter().format(","));
    let with_number = |name, reg: Reg, number| format!("{name}({reg},#{extender}{number})");
    match function {
        Scalar::Sum => of_registers("add"),
        Scalar::Difference => of_registers("sub"),
        Scalar::Or => of_registers("or"),
        Scalar::Min => of_registers("minu"),
        Scalar::Choose => of_registers("mux"),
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
