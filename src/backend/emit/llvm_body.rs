//! A [`Func`] as a function of LLVM IR. What a node carries becomes a `phi`.

use itertools::Itertools;

use super::llvm::{self, Declarations, UNDEFINED};
use super::{put, read_values, table_of};
use crate::backend::func::{
    Carried, Func, If, Loop, Node, Region, Role, Statement, Trips, ValueId,
};
use crate::machine::{
    Access, Action, Addressing, Arch, Bank, Guard, Instruction, Kind, Op, Scalar, Type,
};

/// For a module whose function has loops.
pub const LOOP_HINT: &str =
    "!0 = distinct !{!0, !1}\n!1 = !{!\"llvm.loop.pipeline.disable\", i1 true}";

/// A type and a value.
type Typed = (String, String);

struct Writer<'a> {
    text: String,
    func: &'a Func,
    declarations: &'a mut Declarations,
    /// What each value is called, or the constant that it is.
    names: Vec<String>,
    is_read: Vec<bool>,
    /// The label of the block in hand, and how many names have been given.
    block: String,
    named: usize,
    /// Whether the loop in hand must not be pipelined.
    shuns_pipelining: bool,
}

/// `aliasing` is an attribute for its pointers.
pub fn print(
    out: &mut String,
    name: &str,
    func: &Func,
    arch: Arch,
    aliasing: &str,
    declarations: &mut Declarations,
) {
    let (names, is_read) = (vec![String::new(); func.values.len()], read_values(func));
    let mut writer = Writer {
        text: String::new(),
        func,
        declarations,
        names,
        is_read,
        block: "entry".into(),
        named: 0,
        shuns_pipelining: false,
    };
    let mut parameters = Vec::new();
    for parameter in &func.parameters {
        writer.names[parameter.value.index()] = format!("%{}", parameter.name);
        let (kind, name) = writer.typed(parameter.value);
        parameters.push(format!("{kind} {}{name}", if kind == "ptr" { aliasing } else { "" }));
    }
    writer.region(&func.body);
    let (parameters, attributes) = (parameters.join(", "), llvm::attributes(arch, func.len));
    put!(
        out,
        "define void @{name}({parameters}) {attributes} {{\nentry:\n{}  ret void\n}}\n",
        writer.text
    );
}

impl Writer<'_> {
    fn fresh(&mut self, stem: &str) -> String {
        self.named += 1;
        format!("{stem}{}", self.named)
    }

    /// Writes an instruction, and returns the name of its result.
    fn value(&mut self, instruction: String) -> String {
        let name = self.fresh("%t");
        put!(&mut self.text, "  {name} = {instruction}\n");
        name
    }

    fn start(&mut self, label: &str) {
        put!(&mut self.text, "{label}:\n");
        self.block = label.into();
    }

    fn name(&self, value: ValueId) -> String {
        self.names[value.index()].clone()
    }

    fn typed(&self, value: ValueId) -> Typed {
        let kind = match self.func.value(value).bank {
            Bank::Vector => Type::Vector.llvm(self.func.len),
            Bank::Predicate => Type::Predicate.llvm(self.func.len),
            Bank::Condition => "i1".into(),
            _ if self.func.value(value).role == Role::Address => "ptr".into(),
            _ => "i32".into(),
        };
        (kind, self.name(value))
    }

    fn number(&mut self, value: ValueId) -> String {
        match self.typed(value) {
            (kind, name) if kind == "ptr" => self.value(format!("ptrtoint ptr {name} to i32")),
            (_, name) => name,
        }
    }

    fn call(&mut self, result: &str, name: &str, arguments: &[Typed]) -> String {
        let declaration = || {
            format!(
                "declare {result} @{name}({})",
                arguments.iter().map(|argument| &argument.0).format(", ")
            )
        };
        self.declarations.entry(name.into()).or_insert_with(declaration);
        format!(
            "call {result} @{name}({})",
            arguments
                .iter()
                .format_with(", ", |(kind, value), f| f(&format_args!("{kind} {value}")))
        )
    }

    fn intrinsic(&mut self, op: Op, arguments: &[Typed]) -> Typed {
        let result = Type::of(op.spec().result).llvm(self.func.len);
        let call = self.call(&result, &Instruction(op).llvm_intrinsic(self.func.len), arguments);
        (result, self.value(call))
    }

    /// The name of an intrinsic that the instruction table does not have.
    fn unlisted(&self, name: &str) -> String {
        format!("llvm.hexagon.V6.{name}{}", if self.func.len == 128 { ".128B" } else { "" })
    }

    /// It returns the block in which it ends, and its yields.
    fn region(&mut self, region: &Region) -> (String, Vec<String>) {
        for node in &region.nodes {
            match node {
                Node::Statement(statement) => self.statement(self.func.statement(*statement)),
                Node::If(one) => self.branch(one),
                Node::Loop(one) => self.repeat(one),
            }
        }
        (self.block.clone(), region.yields.iter().map(|&value| self.name(value)).collect())
    }

    /// Gives each result the value that it has on the path by which the block in hand is entered.
    fn join(&mut self, carried: &[Carried], paths: &[(String, Vec<String>)]) {
        for (at, one) in carried
            .iter()
            .enumerate()
            .filter(|(_, one)| self.is_read[one.result.index()])
            .collect_vec()
        {
            let choices = paths
                .iter()
                .map(|(block, values)| format!("[{}, %{block}]", values[at]))
                .join(", ");
            self.names[one.result.index()] =
                self.value(format!("phi {} {choices}", self.typed(one.result).0));
        }
    }

    fn branch(&mut self, one: &If) {
        let [then, otherwise, end] = ["then", "else", "end"].map(|stem| self.fresh(stem));
        one.carried
            .iter()
            .for_each(|carried| self.names[carried.current.index()] = self.name(carried.initial));
        put!(
            &mut self.text,
            "  br i1 {}, label %{then}, label %{otherwise}\n",
            self.names[one.condition.index()]
        );
        let paths = [(then, &one.then), (otherwise, &one.otherwise)].map(|(label, region)| {
            self.start(&label);
            let path = self.region(region);
            put!(&mut self.text, "  br label %{end}\n");
            path
        });
        self.start(&end);
        self.join(&one.carried, &paths);
    }

    fn repeat(&mut self, one: &Loop) {
        let [head, end, left] = ["loop", "end", "%left"].map(|stem| self.fresh(stem));
        let entry = (
            self.block.clone(),
            one.carried.iter().map(|carried| self.name(carried.initial)).collect_vec(),
        );
        let mut paths = Vec::new();
        if let Trips::Count { count, least: 0 } = one.trips {
            let is_empty = self.value(format!("icmp eq i32 {}, 0", self.name(count)));
            put!(&mut self.text, "  br i1 {is_empty}, label %{end}, label %{head}\n");
            paths.push(entry.clone());
        } else {
            put!(&mut self.text, "  br label %{head}\n");
        }
        self.start(&head);
        one.carried
            .iter()
            .for_each(|carried| self.names[carried.current.index()] = self.fresh("%t"));
        let shuns_pipelining = super::defeats_llvm_s_pipeliner(self.func, one);
        self.shuns_pipelining = shuns_pipelining;
        let (top, (last, yields)) = (self.text.len(), self.region(&one.body));
        self.shuns_pipelining = false;

        let mut phis = String::new();
        for (carried, initial, next) in itertools::izip!(&one.carried, &entry.1, &yields) {
            let (kind, name) = self.typed(carried.current);
            put!(&mut phis, "  {name} = phi {kind} [{initial}, %{}], [{next}, %{last}]\n", entry.0);
        }
        let again = match one.trips {
            Trips::While(again) => self.name(again),
            Trips::Count { count, .. } => {
                let fewer = self.value(format!("sub nuw i32 {left}, 1"));
                put!(
                    &mut phis,
                    "  {left} = phi i32 [{}, %{}], [{fewer}, %{last}]\n",
                    self.name(count),
                    entry.0
                );
                self.value(format!("icmp ne i32 {fewer}, 0"))
            }
        };
        self.text.insert_str(top, &phis);
        let hint = if shuns_pipelining { ", !llvm.loop !0" } else { "" };
        put!(&mut self.text, "  br i1 {again}, label %{head}, label %{end}{hint}\n");
        paths.push((last, yields));
        self.start(&end);
        self.join(&one.carried, &paths);
    }

    fn statement(&mut self, statement @ Statement { action, writes, reads }: &Statement) {
        let (operands, len) =
            (reads.iter().map(|&value| self.typed(value)).collect_vec(), self.func.len);
        let result = match *action {
            Action::Set(number) | Action::Trips(number) => number.to_string(),
            Action::Truth(holds) => holds.to_string(),
            Action::TableAddress(_) | Action::Argument(_) => return,
            Action::Combine => {
                return writes
                    .iter()
                    .zip(reads)
                    .for_each(|(to, &from)| self.names[to.index()] = self.name(from));
            }
            Action::Prefetch => return self.prefetch(&operands),
            Action::Store(access, guard) => return self.store(statement, access, guard),
            Action::Load(access) => match table_of(self.func, statement) {
                Some(table) => llvm::constant(table),
                None => {
                    let address = self.address(reads[0], access);
                    self.step_on(statement, len.to_string());
                    self.value(format!(
                        "load {}, ptr {address}, align {len}",
                        Type::Vector.llvm(len)
                    ))
                }
            },
            Action::Hvx { op, immediate } => return self.hvx(statement, op, immediate),
            Action::AndNot | Action::Above => {
                let name = if *action == Action::Above { "vgtub" } else { "pred.and.n" };
                let call = self.call(&self.typed(writes[0]).0, &self.unlisted(name), &operands);
                self.value(call)
            }
            Action::CopyIf(wanted) => self.select(
                &operands[2].1,
                &operands[usize::from(wanted)],
                &operands[usize::from(!wanted)],
            ),
            Action::Add(more) => self.plus(reads[0], &more.to_string()),
            Action::Scalar(function) => self.scalar(function, reads),
            // Any vector will do; and the other actions are only on registers.
            _ => UNDEFINED.into(),
        };
        self.names[writes[writes.len() - 1].index()] = result;
    }

    fn hvx(&mut self, Statement { writes, reads, .. }: &Statement, op: Op, immediate: Option<i32>) {
        let (mut reads, mut arguments) = (reads.iter().copied(), Vec::new());
        for kind in op.spec().operands {
            arguments.push(match (kind, reads.next()) {
                (Kind::Pair, Some(low)) => self.intrinsic(
                    Op::Pair,
                    &[self.typed(reads.next().unwrap_or(low)), self.typed(low)],
                ),
                (Kind::Scalar | Kind::LowScalar, Some(value)) => ("i32".into(), self.number(value)),
                (_, Some(value)) => self.typed(value),
                (_, None) => ("i32".into(), immediate.unwrap_or(0).to_string()),
            });
        }
        let result = self.intrinsic(op, &arguments);
        match writes[..] {
            [only] => self.names[only.index()] = result.1,
            _ => {
                for (half, op) in writes
                    .iter()
                    .zip([Op::Low, Op::High])
                    .filter(|(half, _)| self.is_read[half.index()])
                    .collect_vec()
                {
                    self.names[half.index()] = self.intrinsic(op, std::slice::from_ref(&result)).1;
                }
            }
        }
    }

    fn select(&mut self, condition: &str, (kind, then): &Typed, (_, otherwise): &Typed) -> String {
        self.value(format!("select i1 {condition}, {kind} {then}, {kind} {otherwise}"))
    }

    fn plus(&mut self, value: ValueId, more: &str) -> String {
        match self.typed(value) {
            (kind, name) if kind == "ptr" => {
                self.value(format!("getelementptr i8, ptr {name}, i32 {more}"))
            }
            (_, name) => self.value(format!("add i32 {name}, {more}")),
        }
    }

    fn address(&mut self, base: ValueId, access: Access) -> String {
        let (mut address, len) = (self.name(base), self.func.len);
        if !access.is_aligned {
            let call = self.call(
                "ptr",
                "llvm.ptrmask.p0.i32",
                &[self.typed(base), ("i32".into(), format!("-{len}"))],
            );
            address = self.value(call);
        }
        match access.addressing {
            Addressing::Offset(offset) if offset != 0 => {
                self.value(format!("getelementptr i8, ptr {address}, i32 {}", offset * len as i32))
            }
            _ => address,
        }
    }

    /// Defines the base after a post-increment.
    fn step_on(&mut self, Statement { action, writes, reads }: &Statement, bytes: String) {
        if action.tied() > 0 {
            self.names[writes[0].index()] = self.plus(reads[0], &bytes);
        }
    }

    fn store(
        &mut self,
        statement @ Statement { reads, .. }: &Statement,
        access: Access,
        guard: Guard,
    ) {
        let (address, (kind, vector), len) =
            (self.address(reads[0], access), self.typed(reads[1]), self.func.len);
        let (whole, mut step) =
            (format!("store {kind} {vector}, ptr {address}, align {len}"), len.to_string());
        match guard {
            Guard::Always => put!(&mut self.text, "  {whole}\n"),
            Guard::If => {
                let condition = self.name(reads[2]);
                let [then, skip, end] = ["store", "skip", "end"].map(|stem| self.fresh(stem));
                let barrier = if self.shuns_pipelining {
                    "  call void asm sideeffect \"\", \"\"()\n"
                } else {
                    ""
                };
                put!(&mut self.text, "  br i1 {condition}, label %{then}, label %{skip}\n");
                put!(&mut self.text, "{then}:\n  {whole}\n  br label %{end}\n");
                put!(&mut self.text, "{skip}:\n{barrier}  br label %{end}\n");
                self.start(&end);
                step = self.value(format!("select i1 {condition}, i32 {len}, i32 0"));
            }
            Guard::Where(wanted) => {
                let name = self.unlisted(if wanted { "vS32b.qpred.ai" } else { "vS32b.nqpred.ai" });
                let call = self.call(
                    "void",
                    &name,
                    &[self.typed(reads[2]), ("ptr".into(), address), (kind, vector)],
                );
                put!(&mut self.text, "  {call}\n");
            }
        }
        self.step_on(statement, step);
    }

    fn prefetch(&mut self, operands: &[Typed]) {
        let [low, high] =
            [1, 2].map(|at| self.value(format!("zext i32 {} to i64", operands[at].1)));
        let high = self.value(format!("shl i64 {high}, 32"));
        let control = self.value(format!("or i64 {high}, {low}"));
        let call = self.call(
            "void",
            "llvm.hexagon.Y5.l2fetch",
            &[operands[0].clone(), ("i64".into(), control)],
        );
        put!(&mut self.text, "  {call}\n");
    }

    fn scalar(&mut self, function: Scalar, reads: &[ValueId]) -> String {
        let typed = reads.iter().map(|&value| self.typed(value)).collect_vec();
        let numbers = |writer: &mut Self| {
            [0, 1].map(|at| reads.get(at).map_or(String::new(), |&value| writer.number(value)))
        };
        let instruction = match function {
            Scalar::Choose => return self.select(&typed[0].1, &typed[1], &typed[2]),
            Scalar::Sum => return self.plus(reads[0], &typed[1].1),
            Scalar::PlusTimes(factor) => {
                let product = self.value(format!("mul i32 {}, {}", typed[1].1, factor as i32));
                return self.plus(reads[0], &product);
            }
            Scalar::Min | Scalar::Max => {
                let order = if function == Scalar::Min { "ult" } else { "ugt" };
                let is_first = self
                    .value(format!("icmp {order} {} {}, {}", typed[0].0, typed[0].1, typed[1].1));
                return self.select(&is_first, &typed[0], &typed[1]);
            }
            Scalar::Magnitude | Scalar::LeadingZeros => {
                let name =
                    if function == Scalar::Magnitude { "llvm.abs.i32" } else { "llvm.ctlz.i32" };
                self.call("i32", name, &[typed[0].clone(), ("i1".into(), "false".into())])
            }
            Scalar::HighProduct => self.call("i32", "llvm.hexagon.M2.mpyu.up", &typed),
            _ => binary(function, numbers(self)),
        };
        self.value(instruction)
    }
}

fn binary(function: Scalar, [a, b]: [String; 2]) -> String {
    let (instruction, number) = match function {
        Scalar::Difference => ("sub", None),
        Scalar::And => ("and", None),
        Scalar::Or => ("or", None),
        Scalar::ShiftDownBy => ("lshr", None),
        Scalar::Exceeds => ("icmp ugt", None),
        Scalar::Times(factor) => ("mul", Some(factor)),
        Scalar::ShiftDown(bits) => ("lshr", Some(bits)),
        Scalar::Modulo(divisor) => ("and", Some(divisor - 1)),
        Scalar::IsAbove(number) => ("icmp ugt", Some(number)),
        Scalar::IsEqual(number) => ("icmp eq", Some(number)),
        _ => ("mul", None),
    };
    format!("{instruction} i32 {a}, {}", number.map_or(b, |number| (number as i32).to_string()))
}
