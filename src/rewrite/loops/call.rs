//! The blocks that go before a lifted loop. The stream takes all trips but the last, and the loop
//! does that one; so the values that it leaves, and a last record that is cut short, need no care.
//!
//! ```text
//! count:   n = the trips that are sure to go round again; too few? on to rest
//! test:    do the arrays overlap? on to rest
//! call:    stream(arrays, n)
//! rest:    each counter moves on by the trips that are done, and the loop begins
//! ```

use std::fmt::Display;

use itertools::Itertools;

use super::find::{Condition, Counter, Loop};
use super::memory::{Array, PAGE_BYTES};
use super::sum::{Sum, Term};
use super::worth::{Counts, VectorLoop};
use crate::readers::ir::{Graph, scalar_bits};
use crate::rewrite::edits::Edit;
use crate::text::put;

/// How the label of the last block ends.
pub const REST: &str = ".rest";

struct Writer<'a, 'b, 'c, 'd> {
    one: &'d Loop<'a, 'b, 'c>,
    module: &'a str,
    /// Of each name, without the `%`.
    prefix: &'d str,
    /// `ptr`, or `i8*` before LLVM 15.
    pointer: &'static str,
    text: String,
    names: usize,
}

/// The bytes of an array that the stream may touch.
struct Span {
    start: String,
    end: String,
}

/// A module has typed pointers throughout, or none.
pub fn pointer_type(one: &Loop) -> &'static str {
    if one.trip.opaques.keys().any(|[kind, _]| *kind == "ptr") { "ptr" } else { "i8*" }
}

/// Calls the function `stream` if it would take one of these `counts` of records.
pub fn edits<'a>(
    one: &Loop<'a, '_, '_>,
    graph: &Graph<'a, '_>,
    (stream, counts): (&str, Counts),
    prefix: &str,
) -> Option<Vec<Edit>> {
    let pointer = pointer_type(one);
    let mut writer =
        Writer { one, module: graph.module, prefix, pointer, text: String::new(), names: 0 };
    let label = graph.blocks[one.header].label?;

    put!(&mut writer.text, "{prefix}.count:\n");
    let (count, is_enough) = writer.count(counts);
    put!(
        &mut writer.text,
        "  br i1 {is_enough}, label %{prefix}.test, label %{prefix}{REST}\n\n{prefix}.test:\n"
    );
    let arrays = one.record.inputs.iter().chain(&one.record.outputs);
    let spans: Vec<Span> = arrays.map(|array| writer.span(array, &count)).collect::<Option<_>>()?;
    let is_safe = writer.is_safe(&spans)?;
    let arguments = spans.iter().map(|span| format!("{pointer} {}, ", span.start)).join("");
    put!(
        &mut writer.text,
        "  br i1 {is_safe}, label %{prefix}.call, label %{prefix}{REST}\n\n{prefix}.call:\n  \
         call void {stream}({arguments}i32 {count})\n  br label %{prefix}{REST}\n\n{prefix}{REST}:\n"
    );
    let done = writer.value(format_args!(
        "phi i32 [ 0, %{prefix}.count ], [ 0, %{prefix}.test ], [ {count}, %{prefix}.call ]"
    ));

    let mut edits = vec![(one.entry.target.at..one.entry.target.end(), format!("%{prefix}.count"))];
    for counter @ Counter { start, source, .. } in &one.counters {
        let [_, value] = start.spans();
        edits.push((value, writer.moved_on(counter, &done)?));
        edits.push((source.at..source.end(), format!("%{prefix}{REST}")));
    }
    edits.push((label.at..label.at, format!("{}  br label %{}\n\n", writer.text, label.text)));
    Some(edits)
}

impl Writer<'_, '_, '_, '_> {
    fn value(&mut self, instruction: impl Display) -> String {
        self.names += 1;
        let name = format!("%{}.{}", self.prefix, self.names);
        put!(&mut self.text, "  {name} = {instruction}\n");
        name
    }

    fn all(&mut self, flags: Vec<String>) -> String {
        let both = |earlier: String, (at, flag): (usize, String)| {
            let earlier = if at > 1 && at % 2 == 1 { self.hidden(&earlier) } else { earlier };
            // Unlike `and`, this keeps a later flag that is poison from mattering.
            self.value(format_args!("select i1 {earlier}, i1 {flag}, i1 false"))
        };
        let mut flags = flags.into_iter().enumerate();
        flags.next().map_or("true".into(), |(_, first)| flags.fold(first, both))
    }

    /// The same flag, which the optimiser cannot see through. It would make vectors of four tests or more,
    /// and LLVM 22 gets those wrong.
    fn hidden(&mut self, flag: &str) -> String {
        let word = self.resized(flag, 1, 32);
        let same = self.value(format_args!("call i32 asm \"\", \"=r,0\"(i32 {word}) nounwind"));
        self.value(format_args!("icmp ne i32 {same}, 0"))
    }

    fn resized(&mut self, value: &str, from: usize, to: usize) -> String {
        match from.cmp(&to) {
            std::cmp::Ordering::Less => self.value(format_args!("zext i{from} {value} to i{to}")),
            std::cmp::Ordering::Equal => value.into(),
            std::cmp::Ordering::Greater => {
                self.value(format_args!("trunc i{from} {value} to i{to}"))
            }
        }
    }

    /// Its value in the first trip, as an integer.
    fn integer(&mut self, sum: &Sum) -> String {
        let (bits, mut total) = (sum.bits, sum.constant.to_string());
        for (&term, factor) in &sum.factors {
            let Term::Opaque(number) = term else { continue };
            let typed = self.one.trip.opaques[number];
            let [kind, value] = typed.spans().map(|span| &self.module[span]);
            let own = match typed.is_a_pointer() {
                true => self.value(format_args!("ptrtoint {kind} {value} to i{bits}")),
                false => self.resized(value, scalar_bits(typed.kind).unwrap_or(bits), bits),
            };
            let product = if *factor == 1 {
                own
            } else {
                self.value(format_args!("mul i{bits} {own}, {factor}"))
            };
            total = if total == "0" {
                product
            } else {
                self.value(format_args!("add i{bits} {product}, {total}"))
            };
        }
        total
    }

    fn cast(&mut self, value: &str, from: &str, to: &str) -> String {
        if from == to {
            value.into()
        } else {
            self.value(format_args!("bitcast {from} {value} to {to}"))
        }
    }

    fn offset(&mut self, address: &str, bytes: impl Display) -> String {
        let pointer = self.pointer;
        self.value(format_args!("getelementptr i8, {pointer} {address}, i32 {bytes}"))
    }

    /// Its value in the first trip, as a pointer.
    fn address(&mut self, sum: &Sum) -> Option<String> {
        let (number, offset) = self.one.trip.base(sum)?;
        let [kind, value] = self.one.trip.opaques[number].spans().map(|span| &self.module[span]);
        let (base, offset) = (self.cast(value, kind, self.pointer), self.integer(&offset));
        Some(self.offset(&base, offset))
    }

    /// The trips that go round again, and whether they are one of the `counts`.
    fn count(&mut self, Counts { range: counts, vector_loop }: Counts) -> (String, String) {
        let Condition { counter, predicate, bound } = &self.one.condition;
        let (bits, step, mut flags) = (counter.bits, counter.step(), Vec::new());
        if *predicate != "ne" {
            let (counter, bound) = (self.integer(counter), self.integer(bound));
            flags.push(self.value(format_args!("icmp {predicate} i{bits} {counter}, {bound}")));
        }
        let distance = self.integer(&self.one.condition.distance());
        if bits > 32 {
            flags.push(self.value(format_args!("icmp ule i{bits} {distance}, {}", u32::MAX)));
        }
        let distance = self.resized(&distance, bits, 32);
        let steps = self.value(format_args!("udiv i32 {distance}, {}", step.abs()));
        let count = self.value(format_args!("add i32 {steps}, {}", u8::from(*predicate != "ne")));
        let surplus = self.value(format_args!("sub i32 {count}, {}", counts.start()));
        flags.push(
            self.value(format_args!("icmp ule i32 {surplus}, {}", counts.end() - counts.start())),
        );
        if let Some(VectorLoop { block_records, beaten_from, least_left_over }) = vector_loop {
            let is_long = self.value(format_args!("icmp uge i32 {count}, {beaten_from}"));
            let trips = self.value(format_args!("add i32 {count}, 1"));
            let left = self.value(format_args!("urem i32 {trips}, {block_records}"));
            let leaves_many = self.value(format_args!("icmp uge i32 {left}, {least_left_over}"));
            flags.push(self.value(format_args!("or i1 {is_long}, {leaves_many}")));
        }
        (count, self.all(flags))
    }

    fn span(&mut self, array: &Array, count: &str) -> Option<Span> {
        let step = array.address.step();
        let near = self.address(&array.address.offset((-step).max(0)))?;
        let bytes = self.value(format_args!("mul i32 {count}, {step}"));
        let far = self.offset(&near, bytes);
        Some(if step > 0 { Span { start: near, end: far } } else { Span { start: far, end: near } })
    }

    fn is_safe(&mut self, spans: &[Span]) -> Option<String> {
        let (record, pointer, mut flags) = (&self.one.record, self.pointer, Vec::new());
        for (at, output) in spans.iter().enumerate().skip(record.inputs.len()) {
            for other in &spans[..at] {
                let [below, above] = [(other, output), (output, other)].map(|(low, high)| {
                    self.value(format_args!("icmp ule {pointer} {}, {}", low.end, high.start))
                });
                let mut is_apart = self.value(format_args!("or i1 {below}, {above}"));
                if record.works_in_place {
                    let is_same = self
                        .value(format_args!("icmp eq {pointer} {}, {}", other.start, output.start));
                    is_apart = self.value(format_args!("or i1 {is_apart}, {is_same}"));
                }
                flags.push(is_apart);
            }
        }
        // The first record may have bytes beyond all that the loop reads. They must not be on another page.
        for array in &record.inputs {
            let (low, high) = match array.address.step() > 0 {
                true => (0, *array.used.first()?),
                false => (*array.used.last()?, array.record_bytes() - 1),
            };
            if low < high {
                let address = self.integer(&array.address.offset(high));
                let place = self.value(format_args!("and i32 {address}, {}", PAGE_BYTES - 1));
                flags.push(self.value(format_args!("icmp uge i32 {place}, {}", high - low)));
            }
        }
        Some(self.all(flags))
    }

    /// A counter's value after the trips that are `done`.
    fn moved_on(&mut self, counter: &Counter, done: &str) -> Option<String> {
        let bits = scalar_bits(counter.start.kind)?;
        let [kind, start] = counter.start.spans().map(|span| &self.module[span]);
        if counter.step == 0 {
            return Some(start.into());
        }
        let done = self.resized(done, 32, bits);
        let distance = self.value(format_args!("mul i{bits} {done}, {}", counter.step));
        if !counter.start.is_a_pointer() {
            return Some(self.value(format_args!("add i{bits} {start}, {distance}")));
        }
        let start = self.cast(start, kind, self.pointer);
        let moved = self.offset(&start, distance);
        Some(self.cast(&moved, self.pointer, kind))
    }
}
