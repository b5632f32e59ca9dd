//! Random chains of every form that `rewrite` reads as a shuffle, run before and after, and against a model.

use crate::common;

use std::collections::BTreeSet;

use crate::common::masks::Shape;
use crate::common::models;
use crate::common::tools::{Call, Workshop, random_bytes};
use fastrand::Rng;
use hvx_shuffle::{Lane, Options, rewrite};
use itertools::Itertools;

/// A vector of integers, with the bytes that it holds for the test's input.
#[derive(Clone)]
struct Value {
    name: String,
    size: usize,
    bytes: Vec<u8>,
}

impl Value {
    fn count(&self) -> usize {
        self.bytes.len() / self.size
    }

    fn kind(&self) -> String {
        vector(self.size, self.bytes.len())
    }

    fn typed(&self) -> String {
        format!("{} {}", self.kind(), self.name)
    }

    fn elements(&self) -> std::slice::Chunks<'_, u8> {
        self.bytes.chunks(self.size)
    }
}

fn vector(size: usize, bytes: usize) -> String {
    format!("<{} x i{}>", bytes / size, 8 * size)
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
}

fn constant(size: usize, bytes: Vec<u8>) -> Value {
    let elements =
        bytes.chunks(size).map(|one| format!("i{} {}", 8 * size, number(one))).join(", ");
    Value { name: format!("<{elements}>"), size, bytes }
}

struct Builder {
    random: Rng,
    text: String,
    declarations: BTreeSet<String>,
    /// Those that later instructions may read.
    values: Vec<Value>,
    /// LLVM cannot select an interleave of three or four.
    llvm_can_compile: bool,
}

impl Builder {
    fn named(&mut self, instruction: String) -> String {
        let name = format!("%v{}", self.text.len());
        self.text += &format!("  {name} = {instruction}\n");
        name
    }

    fn define(&mut self, instruction: String, size: usize, bytes: Vec<u8>) -> Value {
        Value { name: self.named(instruction), size, bytes }
    }

    fn call(&mut self, result: &str, name: &str, arguments: &[String]) -> String {
        let kind = |argument: &String| match argument.split_once('>') {
            Some((kind, _)) => format!("{kind}>"),
            None => "i32".into(),
        };
        let kinds = arguments.iter().map(kind).join(", ");
        self.declarations.insert(format!("declare {result} @llvm.{name}({kinds})"));
        format!("call {result} @llvm.{name}({})", arguments.join(", "))
    }

    fn shuffled(&mut self, [a, b]: [&Value; 2], lanes: Vec<usize>) -> Value {
        let both = a.elements().chain(b.elements()).collect_vec();
        let bytes = lanes.iter().flat_map(|&lane| both[lane]).copied().collect();
        let mask =
            constant(4, lanes.iter().flat_map(|&lane| (lane as u32).to_le_bytes()).collect());
        let instruction = format!("shufflevector {}, {}, {}", a.typed(), b.typed(), mask.typed());
        self.define(instruction, a.size, bytes)
    }

    /// An earlier value, most often the last, cut or repeated to so many bytes.
    fn operand(&mut self, size: usize, bytes: usize) -> Value {
        let back = if self.random.bool() { 0 } else { self.random.usize(..self.values.len()) };
        let mut value = self.values[self.values.len() - 1 - back].clone();
        if value.size != size {
            let cast = format!("bitcast {} to {}", value.typed(), vector(size, value.bytes.len()));
            value = self.define(cast, size, value.bytes);
        }
        if value.bytes.len() == bytes {
            return value;
        }
        self.shuffled([&value; 2], (0..bytes / size).map(|lane| lane % value.count()).collect())
    }

    fn binary(
        &mut self,
        opcode: &str,
        a: &Value,
        b: &Value,
        meaning: fn(u64, u64) -> u64,
    ) -> Value {
        let element = |(x, y)| meaning(number(x), number(y)).to_le_bytes().into_iter().take(a.size);
        let bytes = a.elements().zip(b.elements()).flat_map(element).collect();
        self.define(format!("{opcode} {}, {}", a.typed(), b.name), a.size, bytes)
    }

    fn shuffle(&mut self, size: usize, bytes: usize) -> Value {
        let [a, b] = [(); 2].map(|()| self.operand(size, bytes));
        let pattern = Shape { size, ..Shape::bytes(2, 2) }.any(&mut self.random);
        let lane = |lane| if let Lane::Index(index) = lane { index % (2 * a.count()) } else { 0 };
        let lanes = pattern.lanes().map(lane).collect_vec();
        let count = self.random.choice([32, 64, 128, 128, 256]).unwrap() / size;
        self.shuffled([&a, &b], lanes.into_iter().cycle().take(count).collect())
    }

    fn cast(&mut self, size: usize, bytes: usize) -> Value {
        let (value, to) =
            (self.operand(size, bytes), if size == 2 { 1 << (2 * self.random.u8(..2)) } else { 2 });
        let element = |one| number(one).to_le_bytes().into_iter().take(to);
        let result = value.elements().flat_map(element).collect_vec();
        let opcode = if to < size { "trunc" } else { "zext" };
        self.define(
            format!("{opcode} {} to {}", value.typed(), vector(to, result.len())),
            to,
            result,
        )
    }

    /// Now and then by a part of a byte, which ends a chain.
    fn shift(&mut self, size: usize, bytes: usize) -> Value {
        let bits = 8 * self.random.usize(..size) + 3 * usize::from(self.random.u8(..4) == 0);
        let amounts = constant(size, bits.to_le_bytes()[..size].repeat(bytes / size));
        let value = self.operand(size, bytes);
        match self.random.bool() {
            true => self.binary("shl", &value, &amounts, |x, y| x << y),
            false => self.binary("lshr", &value, &amounts, |x, y| x >> y),
        }
    }

    /// Two values under byte masks, joined. Now and then the masks overlap, or split a byte.
    fn merge(&mut self, size: usize, bytes: usize) -> Value {
        let period = self.random.usize(2..9);
        let first = (0..bytes).map(|at| if at % period == 0 { 0xff } else { 0 }).collect_vec();
        let mut second = first.iter().map(|byte| !byte).collect_vec();
        second[0] = self.random.choice([0, 0, 0, 0, 0xff, 0x0f]).unwrap();
        let [a, b] = [first, second].map(|mask| {
            let value = self.operand(size, bytes);
            self.binary("and", &value, &constant(size, mask), |x, y| x & y)
        });
        self.binary("or", &a, &b, |x, y| x | y)
    }

    fn sum(&mut self, size: usize, bytes: usize) -> Value {
        let [a, b] = [(); 2].map(|()| self.operand(size, bytes));
        self.binary("add", &a, &b, u64::wrapping_add)
    }

    fn select(&mut self, size: usize, bytes: usize) -> Value {
        let [a, b] = [(); 2].map(|()| self.operand(size, bytes));
        let coins = (0..a.count()).map(|_| self.random.bool()).collect_vec();
        let chosen = itertools::izip!(&coins, a.elements(), b.elements());
        let result = chosen.flat_map(|(&coin, a, b)| if coin { a } else { b }).copied().collect();
        let condition = coins.iter().map(|coin| format!("i1 {coin}")).join(", ");
        let operands = format!("{}, {}", a.typed(), b.typed());
        self.define(format!("select <{} x i1> <{condition}>, {operands}", a.count()), size, result)
    }

    fn elements(&mut self, size: usize, bytes: usize) -> Value {
        let [from, mut value] = [(); 2].map(|()| self.operand(size, bytes));
        for _ in 0..self.random.usize(1..12) {
            let [source, place] = [(); 2].map(|()| self.random.usize(..from.count()));
            let element = self.named(format!("extractelement {}, i32 {source}", from.typed()));
            let insertion =
                format!("insertelement {}, i{} {element}, i32 {place}", value.typed(), 8 * size);
            value.bytes[place * size..][..size]
                .copy_from_slice(&from.bytes[source * size..][..size]);
            value = self.define(insertion, size, value.bytes);
        }
        value
    }

    fn interleave(&mut self, size: usize, bytes: usize) -> Value {
        let factor = self.random.choice([2, 2, 3, 4]).unwrap();
        self.llvm_can_compile &= factor == 2;
        let (part, whole) = (vector(size, bytes), vector(size, factor * bytes));
        let suffix = format!("interleave{factor}.v{}i{}", factor * bytes / size, 8 * size);
        if self.random.bool() {
            let parts = (0..factor).map(|_| self.operand(size, bytes)).collect_vec();
            let element = |lane: usize| &parts[lane % factor].bytes[lane / factor * size..][..size];
            let result = (0..factor * bytes / size).flat_map(element).copied().collect();
            let arguments = parts.iter().map(Value::typed).collect_vec();
            let call = self.call(&whole, &format!("vector.{suffix}"), &arguments);
            return self.define(call, size, result);
        }
        let (value, member) = (self.operand(size, factor * bytes), self.random.usize(..factor));
        let members = format!("{{ {} }}", vec![part; factor].join(", "));
        let call = self.call(&members, &format!("vector.de{suffix}"), &[value.typed()]);
        let all = self.named(call);
        let result = value.elements().skip(member).step_by(factor).flatten().copied().collect();
        self.define(format!("extractvalue {members} {all}, {member}"), size, result)
    }

    fn intrinsic(&mut self, _: usize, _: usize) -> Value {
        // Each intrinsic, the model of it, and its vector operands.
        let (intrinsic, name, vectors) = self
            .random
            .choice([
                ("vror", "vror", 1),
                ("valignb", "valign", 2),
                ("vlalignb", "vlalign", 2),
                ("vshuffvdd", "vshuff", 2),
                ("vdealvdd", "vdeal", 2),
                ("vpackeb", "vpack", 2),
                ("vshuffb", "vshuff single", 1),
                ("vdelta", "", 1),
            ])
            .unwrap();
        let operands = (0..vectors).map(|_| self.operand(4, 128)).collect_vec();
        let mut arguments = operands.iter().rev().map(Value::typed).collect_vec();
        let control = self.random.usize(..128);
        let find = |models: Vec<models::Model>, control| {
            models.into_iter().find(|model| (model.name, model.control) == (name, control))
        };
        let (low, high) = (models::input(0, 128), models::input(1, 128));
        let lanes = if let Some(model) = find(models::controlled(128), control) {
            arguments.push(format!("i32 {control}"));
            (model.apply)(&low, &high)
        } else if let Some(model) = find(models::fixed(128), 1) {
            (model.apply)(&low, &high)
        } else {
            arguments.push(constant(4, vec![control as u8; 128]).typed());
            (0..128).map(|lane| Lane::Index(lane ^ control)).collect()
        };
        let byte = |lane: &Lane| match *lane {
            Lane::Index(index) => operands[index / 128].bytes[index % 128],
            _ => 0,
        };
        let call =
            self.call(&vector(4, lanes.len()), &format!("hexagon.V6.{intrinsic}.128B"), &arguments);
        self.define(call, 4, lanes.iter().map(byte).collect())
    }
}

const FORMS: [fn(&mut Builder, usize, usize) -> Value; 11] = [
    Builder::shuffle,
    Builder::shuffle,
    Builder::cast,
    Builder::shift,
    Builder::merge,
    Builder::sum,
    Builder::select,
    Builder::elements,
    Builder::interleave,
    Builder::intrinsic,
    Builder::intrinsic,
];

struct Kernel {
    text: String,
    declarations: BTreeSet<String>,
    call: Call,
    expected: Vec<u8>,
    llvm_can_compile: bool,
}

/// It loads three values, adds a few more, and stores two: so an inner value may have other uses.
fn kernel(seed: u64) -> Kernel {
    let (random, input, name) = (Rng::with_seed(seed), random_bytes(seed, 768), format!("f{seed}"));
    let (text, declarations, values) = Default::default();
    let mut builder = Builder { random, text, declarations, values, llvm_can_compile: true };
    for at in [0, 256, 512] {
        let address = builder.named(format!("getelementptr i8, ptr %in, i32 {at}"));
        let load = format!("load <256 x i8>, ptr {address}, align 128");
        let value = builder.define(load, 1, input[at..][..256].into());
        builder.values.push(value);
    }
    for _ in 0..builder.random.usize(1..7) {
        let form = builder.random.choice(FORMS).unwrap();
        let size = builder.random.choice([1, 2, 4]).unwrap();
        let bytes = builder.random.choice([64, 128, 128, 256]).unwrap();
        let value = form(&mut builder, size, bytes);
        builder.values.push(value);
    }
    let (inner, mut expected) = (builder.random.usize(..builder.values.len()), Vec::new());
    for value in [builder.values[inner].clone(), builder.values.pop().unwrap()] {
        expected.resize(expected.len().next_multiple_of(128), 0xa5);
        let address = builder.named(format!("getelementptr i8, ptr %out, i32 {}", expected.len()));
        builder.text += &format!("  store {}, ptr {address}, align 128\n", value.typed());
        expected.extend(value.bytes);
    }
    Kernel {
        text: format!(
            "define void @{name}(ptr %in, ptr %out) #0 {{\n{}  ret void\n}}\n",
            builder.text
        ),
        declarations: builder.declarations,
        call: Call { name, input, output_bytes: expected.len(), in_registers: false },
        expected,
        llvm_can_compile: builder.llvm_can_compile,
    }
}

fn module(kernels: &[&Kernel]) -> String {
    format!(
        "target triple = \"hexagon\"\n{}{}\nattributes #0 = {{ \"target-features\"=\"+hvxv66,+hvx-length128b\" }}\n",
        kernels.iter().map(|kernel| &kernel.text).join(""),
        kernels.iter().flat_map(|kernel| &kernel.declarations).unique().join("\n")
    )
}

/// The names of the kernels that do not give what the model does.
fn wrong(module: &str, kernels: &[&Kernel]) -> Vec<String> {
    let workshop = Workshop::new(66, 128);
    workshop.write("m.ll", module);
    // LLVM would put some constants in small data, which lld cannot link.
    workshop.llvm(
        "llc-22",
        &["--filetype=obj", "--hexagon-small-data-threshold=0", "m.ll", "-o", "m.o"],
    );
    let calls = kernels.iter().map(|kernel| kernel.call.clone()).collect_vec();
    let results = kernels.iter().zip(workshop.call(&["m.o"], &calls));
    let wrong = results.filter(|(kernel, output)| kernel.expected != *output);
    wrong.map(|(kernel, _)| kernel.call.name.clone()).collect()
}

#[test]
#[ignore = "needs llvm-22, lld-22 and qemu-user"]
fn random_chains_compute_the_same_before_and_after() {
    let first = 1000 * common::setting("SEED").unwrap_or(1);
    let kernels = (first..first + 300).map(kernel).collect_vec();
    let all = kernels.iter().collect_vec();
    let after = rewrite(&module(&all), None, &Options::new()).unwrap();
    let changed = after.functions().iter().filter(|function| function.replaced() > 0).count();
    assert!(changed > 150, "{changed}");

    // LLVM 22 miscompiles about one in ten by itself, which is why there is a model.
    let compilable = kernels.iter().filter(|kernel| kernel.llvm_can_compile).collect_vec();
    let wrong_before = wrong(&module(&compilable), &compilable);
    assert!(wrong_before.len() < compilable.len() / 5, "{wrong_before:?}");
    let mut wrong_after = wrong(after.module(), &all);
    wrong_after.retain(|name| !wrong_before.contains(name));
    assert_eq!(wrong_after, [""; 0]);
}
