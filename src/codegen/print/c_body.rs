//! A [`Func`] as the statements of a C function. A predicate travels as a vector.

use itertools::Itertools;
use typed_index_collections::{TiVec, ti_vec};

use crate::codegen::func::{Carried, Func, Loop, Node, Region, Role, Statement, Trips, ValueId};
use crate::machine::{Access, Action, Addressing, Area, Bank, Guard, Kind, Op, Scalar};
use crate::text::put;

struct Writer<'a> {
    out: &'a mut String,
    func: &'a Func,
    table: &'a dyn Fn(&[u8]) -> String,
    /// What each value is called, or the constant that it is.
    names: TiVec<ValueId, String>,
    is_read: TiVec<ValueId, bool>,
    indent: usize,
    /// Whether the loop in hand must not be pipelined.
    shuns_pipelining: bool,
}

/// `table` spells a constant vector.
pub fn print(out: &mut String, func: &Func, table: &dyn Fn(&[u8]) -> String) {
    let names = (0..func.values.len()).map(|value| format!("t{value}")).collect();
    let mut writer = Writer {
        out,
        func,
        table,
        names,
        is_read: read_values(func),
        indent: 1,
        shuns_pipelining: false,
    };
    for parameter in &func.parameters {
        match writer.is_read[parameter.value] {
            true => writer.define(
                parameter.value,
                &format!("({}){}", writer.type_of(parameter.value).trim_end(), parameter.name),
            ),
            false => writer.line(&format!("(void){};", parameter.name)),
        }
    }
    writer.region(&func.body, &[]);
}

pub fn number(value: i32) -> String {
    if i16::try_from(value).is_ok() {
        value.to_string()
    } else {
        format!("(int){:#010x}", value as u32)
    }
}

impl Writer<'_> {
    fn line(&mut self, text: &str) {
        put!(self.out, "{:1$}{text}\n", "", 2 * self.indent);
    }

    fn name(&self, value: ValueId) -> &str {
        &self.names[value]
    }

    fn is_address(&self, value: ValueId) -> bool {
        self.func.value(value).role == Role::Address
    }

    fn as_number(&self, value: ValueId) -> String {
        let needs_a_cast = self.is_address(value) || !self.name(value).starts_with('t');
        format!("{}{}", if needs_a_cast { "(size_t)" } else { "" }, self.name(value))
    }

    fn type_of(&self, value: ValueId) -> &'static str {
        match self.func.value(value).bank {
            Bank::Vector | Bank::Predicate => "hvx_shuffle_vector ",
            Bank::Condition => "int ",
            _ if self.is_address(value) => "char *",
            _ => "size_t ",
        }
    }

    fn define(&mut self, value: ValueId, expression: &str) {
        if self.is_read[value] {
            self.line(&format!("{}{} = {expression};", self.type_of(value), self.name(value)));
        }
    }

    /// It ends by handing its yields to the variables.
    fn region(&mut self, region: &Region, carried: &[Carried]) {
        region.nodes.iter().for_each(|node| self.node(node));
        let changed = carried
            .iter()
            .zip(&region.yields)
            .filter(|(one, next)| one.current != **next)
            .collect_vec();
        // One may take what another had.
        let is_overwritten = |next: ValueId| {
            changed.iter().any(|(other, _)| self.name(other.current) == self.name(next))
        };
        let kept = changed
            .iter()
            .map(|own| *own.1)
            .filter(|&next| is_overwritten(next))
            .unique()
            .collect_vec();
        for &next in &kept {
            self.line(&format!("{}{1}_ = {1};", self.type_of(next), self.name(next)));
        }
        for (one, next) in changed {
            self.line(&format!(
                "{} = {}{};",
                self.name(one.current),
                self.name(*next),
                if kept.contains(next) { "_" } else { "" }
            ));
        }
    }

    fn block(&mut self, opening: &str, region: &Region, carried: &[Carried]) {
        self.line(opening);
        self.indent += 1;
        self.region(region, carried);
        self.indent -= 1;
    }

    fn declare(&mut self, carried: &[Carried]) {
        for &Carried { initial, current, result } in carried {
            self.line(&format!(
                "{}{} = {};",
                self.type_of(current),
                self.name(current),
                self.name(initial)
            ));
            self.line(&format!("(void){};", self.name(current)));
            self.names[result] = self.name(current).into();
        }
    }

    fn node(&mut self, node: &Node) {
        match node {
            Node::Statement(statement) => return self.statement(self.func.statement(*statement)),
            Node::If(one) => {
                self.declare(&one.carried);
                self.block(
                    &format!("if ({}) {{", self.name(one.condition)),
                    &one.then,
                    &one.carried,
                );
                if !one.otherwise.nodes.is_empty() {
                    self.block("} else {", &one.otherwise, &one.carried);
                }
            }
            Node::Loop(one) => {
                self.declare(&one.carried);
                let head = match one.trips {
                    Trips::Count { count, .. } => format!(
                        "for (size_t n{0} = {1}; n{0} != 0; n{0}--)",
                        self.indent,
                        self.name(count)
                    ),
                    Trips::While { .. } => "for (;;)".into(),
                };
                self.shuns_pipelining = defeats_llvm_s_pipeliner(self.func, one);
                if self.shuns_pipelining {
                    self.line("#pragma clang loop pipeline(disable)");
                }
                self.block(&format!("{head} {{ // {}", one.name), &one.body, &one.carried);
                self.shuns_pipelining = false;
                if let Trips::While { again, .. } = one.trips {
                    self.line(&format!("  if (!{}) break;", self.name(again)));
                }
            }
        }
        self.line("}");
    }

    fn statement(&mut self, statement @ Statement { action, writes, reads }: &Statement) {
        let operand = |at: usize| self.name(reads[at]);
        let expression = match *action {
            Action::Set(value) => {
                return self.names[writes[0]] = number(value);
            }
            Action::TableAddress(_) | Action::Argument(_) => return,
            Action::Combine => {
                return writes
                    .iter()
                    .zip(reads)
                    .for_each(|(&to, &from)| self.names[to] = self.as_number(from));
            }
            Action::Prefetch { .. } => {
                let control = format!("(long long){} << 32 | {}", operand(2), operand(1));
                return self
                    .line(&format!("__builtin_HEXAGON_Y5_l2fetch({}, {control});", operand(0)));
            }
            Action::Store(access, guard) => return self.store(statement, access, guard),
            Action::Load(access) => match table_of(self.func, statement) {
                Some(table) => (self.table)(table),
                None => {
                    let loaded = format!("*{}", self.address(reads[0], access));
                    self.step_on(statement, None);
                    loaded
                }
            },
            Action::Hvx { op, immediate } if writes.len() == 2 => {
                let (call, pair) =
                    (self.call(op, reads, immediate), format!("w{}", writes[0].index()));
                self.line(&format!("hvx_shuffle_pair {pair} = {call};"));
                self.define(writes[0], &format!("Q6_V_lo_W({pair})"));
                format!("Q6_V_hi_W({pair})")
            }
            Action::Hvx { op, immediate } => self.call(op, reads, immediate),
            Action::AndNot => format!("Q6_Q_and_QQn({}, {})", operand(0), operand(1)),
            Action::Above { is_signed } => {
                let kinds = if is_signed { "VbVb" } else { "VubVub" };
                format!("Q6_Q_vcmp_gt_{kinds}({}, {})", operand(0), operand(1))
            }
            Action::Scratch(bytes) => format!("__builtin_alloca_with_align({bytes}, 1024)"),
            Action::LoadEntry(entry) => {
                let address = operand(0).to_owned();
                self.define(writes[0], &format!("{address} + {}", 4 * entry.step));
                format!("*(size_t *){address}")
            }
            Action::StoreEntry(entry) => {
                let address = operand(0).to_owned();
                self.line(&format!("*(size_t *){address} = {};", self.as_number(reads[1])));
                format!("{address} + {}", 4 * entry.step)
            }
            Action::CopyIf(wanted) => format!(
                "{} ? {} : {}",
                operand(2),
                operand(wanted.into()),
                operand((!wanted).into())
            ),
            Action::Trips(_) => operand(0).into(),
            Action::Truth(holds) => u8::from(holds).to_string(),
            Action::Add(more) if more < 0 => format!("{} - {}", operand(0), more.unsigned_abs()),
            Action::Add(more) => format!("{} + {more}", operand(0)),
            Action::Scalar(function) => self.scalar(function, reads),
            Action::Undefined => "Q6_V_vzero()".into(),
            Action::InPlace(_)
            | Action::Copy(_)
            | Action::CopyPair
            | Action::Exchange(_)
            | Action::AllocateFrame(_)
            | Action::AlignDown
            | Action::LoadWord(_)
            | Action::StoreWord(_)
            | Action::Jump(_)
            | Action::Branch(..)
            | Action::Loop(..)
            | Action::Return => unreachable!("{action:?} is only on registers"),
        };
        self.define(writes[writes.len() - 1], &expression);
    }

    fn call(&self, op: Op, reads: &[ValueId], immediate: Option<i32>) -> String {
        if let Some(number) = immediate.filter(|_| op.is_external()) {
            let external = &self.func.externals[number as usize];
            let operand = |(place, is_a_pair): (usize, bool)| match is_a_pair {
                true => format!(
                    "Q6_W_vcombine_VV({}, {})",
                    self.name(reads[place + 1]),
                    self.name(reads[place])
                ),
                false => self.name(reads[place]).into(),
            };
            return format!("{}({})", external.name(), external.places().map(operand).format(", "));
        }
        let mut reads = reads.iter().copied();
        let mut argument = |kind: &Kind| match (kind, reads.next()) {
            (Kind::Pair, Some(low)) => format!(
                "Q6_W_vcombine_VV({}, {})",
                self.name(reads.next().expect("a high half")),
                self.name(low)
            ),
            (Kind::Scalar | Kind::LowScalar, Some(value)) if self.name(value).starts_with('t') => {
                format!("(int){}", self.as_number(value))
            }
            (_, Some(value)) => self.name(value).into(),
            (_, None) => immediate.expect("an operand").to_string(),
        };
        format!(
            "{}({})",
            op.spec().c_name,
            op.spec().operands.iter().map(&mut argument).format(", ")
        )
    }

    fn address(&self, base: ValueId, access: Access) -> String {
        let (name, len) = (self.name(base), self.func.len);
        let aligned = if access.is_aligned {
            name.into()
        } else {
            format!("__builtin_align_down({name}, {len})")
        };
        match access.addressing {
            Addressing::Offset(offset) if offset != 0 => {
                format!("((hvx_shuffle_vector *){aligned} + {offset})")
            }
            _ => format!("(hvx_shuffle_vector *){aligned}"),
        }
    }

    /// Defines the base after a post-increment, which happens only on the `condition`, if there is one.
    fn step_on(
        &mut self,
        Statement { action, writes, reads }: &Statement,
        condition: Option<ValueId>,
    ) {
        if let Some(Access { addressing: Addressing::PostIncrement(vectors), .. }) = action.access()
        {
            let bytes = vectors * self.func.len as i32;
            let step = condition.map_or(bytes.to_string(), |condition| {
                format!("({} ? {bytes} : 0)", self.name(condition))
            });
            self.define(writes[0], &format!("{} + {step}", self.name(reads[0])));
        }
    }

    fn store(
        &mut self,
        statement @ Statement { reads, .. }: &Statement,
        access: Access,
        guard: Guard,
    ) {
        let (address, vector) = (self.address(reads[0], access), self.name(reads[1]));
        let otherwise = if self.shuns_pipelining { " else __asm__ volatile(\"\");" } else { "" };
        self.line(&match guard {
            Guard::Always => format!("*{address} = {vector};"),
            Guard::If => format!("if ({}) *{address} = {vector};{otherwise}", self.name(reads[2])),
            Guard::Where(wanted) => format!(
                "Q6_vmem_Q{}RIV({}, {address}, {vector});",
                if wanted { "" } else { "n" },
                self.name(reads[2])
            ),
        });
        self.step_on(statement, reads.get(2).copied());
    }

    fn scalar(&self, function: Scalar, reads: &[ValueId]) -> String {
        let [a, b] =
            [0, 1].map(|at| reads.get(at).map_or(String::new(), |&value| self.as_number(value)));
        let (first, name) = (self.name(reads[0]), |at: usize| self.name(reads[at]));
        match function {
            // An offset may be negative.
            Scalar::Sum if self.is_address(reads[0]) => format!("{first} + (ptrdiff_t){}", name(1)),
            Scalar::PlusTimes(factor) if self.is_address(reads[0]) => {
                format!("{first} + (ptrdiff_t)({b} * {factor}u)")
            }
            Scalar::Sum => format!("{a} + {b}"),
            Scalar::PlusTimes(factor) => format!("{a} + {b} * {factor}u"),
            Scalar::Difference => format!("{a} - {b}"),
            Scalar::Product => format!("{a} * {b}"),
            Scalar::HighProduct => format!("(size_t)((unsigned long long){a} * {b} >> 32)"),
            Scalar::And => format!("{a} & {b}"),
            Scalar::Both => format!("{first} && {}", name(1)),
            Scalar::Not => format!("!{first}"),
            Scalar::Or => format!("{a} | {b}"),
            Scalar::Min => format!("{a} < {b} ? {first} : {}", name(1)),
            Scalar::Max => format!("{a} > {b} ? {a} : {b}"),
            Scalar::Magnitude => format!("(ptrdiff_t){a} < 0 ? -{a} : {a}"),
            Scalar::LeadingZeros => format!("{a} ? (size_t)__builtin_clz({a}) : 32"),
            Scalar::Times(factor) => format!("{a} * {factor}u"),
            Scalar::ShiftDown(bits) => format!("{a} >> {bits}"),
            Scalar::ShiftDownBy => format!("{a} >> {b}"),
            Scalar::ShiftUpBy => format!("{a} << {b}"),
            Scalar::Modulo(divisor) => format!("{a} % {divisor}u"),
            Scalar::IsAbove(number) => format!("{a} > {number}u"),
            Scalar::IsEqual(number) => format!("{a} == {number}u"),
            Scalar::Exceeds => format!("{a} > {b}"),
            Scalar::Choose => format!("{first} ? {} : {}", name(1), name(2)),
        }
    }
}

/// Whether anything reads each value of `func`.
fn read_values(func: &Func) -> TiVec<ValueId, bool> {
    let mut is_read = ti_vec![false; func.values.len()];
    func.body
        .nodes
        .iter()
        .for_each(|node| func.each_read(node, &mut |value| is_read[value] = true));
    is_read
}

/// The table that `statement` loads, if it is such a load. A compiler places the tables itself.
fn table_of<'a>(func: &'a Func, statement: &Statement) -> Option<&'a [u8]> {
    let Action::Load(Access { area: Area::Tables, addressing: Addressing::Offset(offset), .. }) =
        statement.action
    else {
        return None;
    };
    let Action::TableAddress(base) = func.remake(statement.reads[0])?.action else { return None };
    Some(&func.tables[base.checked_add_signed(offset as isize)?])
}

/// LLVM 22's software pipeliner gives wrong values to a loop that hands a vector or a flag to its
/// next trip, so it is told to leave those alone. It loses that hint when it turns a branch into a
/// conditional store, so an empty `asm` on the other path keeps the branch.
fn defeats_llvm_s_pipeliner(func: &Func, one: &Loop) -> bool {
    let is_a_number = |bank| matches!(bank, Bank::Scalar | Bank::LowScalar);
    !one.carried.iter().all(|carried| is_a_number(func.value(carried.current).bank))
}
