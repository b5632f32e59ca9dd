//! Vectors that LLVM builds from scalar loads become whole loads and a shuffle. It builds them so if a record has
//! a byte that is never read, whatever the arithmetic that follows.
//!
//! ```text
//! insert s[0], s[4], .. s[508]        load s[0..128], s[128..256], s[256..384], s[383..511]
//! insert s[2], s[6], .. s[510]        two shuffles of those
//! ```
//!
//! Nothing is loaded before the first byte that was, or past the last. The scalar loads stay, unused.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::edits::{self, Edit, first_free_number};
use super::loops::trace::{Operands, Sum, Values};
use super::target;
use crate::options::Options;
use crate::readers::ir::{
    Cursor, Graph, Instruction, Local, Module, Name, Scalars, Statement, Types, VectorType,
};
use crate::text::put;

/// Whole loads must replace so many scalar ones each.
const LEAST_SAVING: usize = 4;
/// So the bytes that are loaded anew lie less than a page from some that were.
const MOST_VECTORS: usize = 32;

/// A scalar load.
#[derive(Clone)]
struct Load {
    /// Its place in its block, and how many statements before it may write.
    at: usize,
    writes_before: usize,
    pointer: Local,
    address: Sum,
}

/// A vector whose every element is loaded.
struct Gather<'a, 'b> {
    /// The last `insertelement`.
    statement: Statement<'a, 'b>,
    kind: VectorType<'a>,
    loads: Vec<Load>,
}

/// `None` if nothing changes.
pub fn widen(module: &Module, vector_bytes: Option<usize>, options: &Options) -> Option<String> {
    let (types, mut edits) = (Types::new(module.text, &module.definitions), Vec::new());
    for function in module
        .functions
        .iter()
        .filter(|own| module.text[own.body.clone()].contains("insertelement"))
    {
        let (Ok((_, len)), Some(tokens)) =
            (target::of(function, module, vector_bytes, options), function.tokens(module.text))
        else {
            continue;
        };
        let graph = Graph::of(module.text, &tokens);
        let scalars = Scalars::of(&graph, &types);
        let mut numbers = first_free_number(&function.parameters, &tokens)..;
        for block in 0..graph.blocks.len() {
            for (bytes, group) in groups(gathers(&graph, &scalars, block)) {
                let (vectors, loads) = (
                    (bytes.end - bytes.start) as usize,
                    group.iter().map(|own| own.loads.len()).sum::<usize>(),
                );
                if vectors >= len && vectors.div_ceil(len) <= MOST_VECTORS.min(loads / LEAST_SAVING)
                {
                    let prefix = format!("%hvx{}", numbers.next().expect("they never end"));
                    edits.extend(replacements(
                        &group,
                        bytes,
                        (&graph.blocks[block].statements, &scalars),
                        &prefix,
                        len,
                    ));
                }
            }
        }
    }
    (!edits.is_empty()).then(|| edits::applied(module, edits))
}

fn gathers<'a, 'b>(
    graph: &Graph<'a, 'b>,
    scalars: &Scalars<'a>,
    block: usize,
) -> Vec<Gather<'a, 'b>> {
    let mut operands = Operands {
        scalars,
        is_open: &|_| true,
        values: Values::default(),
        known: FxHashMap::default(),
    };
    let (mut loads, mut writes_before) = (FxHashMap::<Local, (usize, usize, Local)>::default(), 0);
    // The vectors so far, with the load for each element that has one.
    let (mut partial, mut whole) = (FxHashMap::<Name, Vec<Option<Load>>>::default(), Vec::new());
    for (at, statement) in graph.blocks[block].statements.iter().enumerate() {
        if let Instruction::Load { result, address, .. } = scalars.blocks[block][at] {
            loads.insert(result, (at, writes_before, address));
        }
        let is_harmless = matches!(scalars.blocks[block][at], Instruction::Idle)
            || statement.result.is_some() && statement.opcode != "call";
        writes_before += usize::from(
            !is_harmless
                || statement.has("volatile")
                || statement.has("atomic")
                || statement.opcode.contains("atomic")
                || statement.opcode == "cmpxchg",
        );
        let ("insertelement", [vector @ [.., earlier], [_, element], [_, index]]) =
            (statement.opcode, &statement.parts()[..])
        else {
            continue;
        };
        let Ok(kind) = Cursor::new(graph.module, vector, 0).vector_type() else { continue };
        let mut elements = earlier
            .local()
            .and_then(|name| partial.remove(&name))
            .filter(|own| own.len() == kind.count)
            .unwrap_or_else(|| vec![None; kind.count]);
        let Some(place) = index.text.parse().ok().and_then(|index: usize| elements.get_mut(index))
        else {
            continue;
        };
        let load = element.local().and_then(|name| loads.get(scalars.names.get(&name)?));
        *place = load.map(|&(at, writes_before, pointer)| {
            let address = operands.get(pointer);
            Load { at, writes_before, pointer, address: operands.values.sum(address) }
        });
        match (elements.iter().all(Option::is_some), statement.result.and_then(|name| name.local()))
        {
            (true, Some(_)) => whole.push(Gather {
                statement: *statement,
                kind,
                loads: elements.into_iter().flatten().collect(),
            }),
            (_, name) => partial.extend(name.map(|name| (name, elements))),
        }
    }
    whole
}

/// Those that can share their loads, with the bytes that they span, as constants of their addresses.
fn groups<'a, 'b>(mut gathers: Vec<Gather<'a, 'b>>) -> Vec<(Range<i64>, Vec<Gather<'a, 'b>>)> {
    let key = |load: &Load| (load.writes_before, load.address.factors.clone());
    gathers.retain(|own| own.loads.iter().map(key).all_equal());
    let alone = |own: Gather<'a, 'b>| {
        let (first, last) = own
            .loads
            .iter()
            .map(|load| load.address.constant)
            .minmax()
            .into_option()
            .expect("an element");
        (first..last + own.kind.element_bytes as i64, vec![own])
    };
    let sorted = gathers
        .into_iter()
        .map(alone)
        .sorted_by_key(|(bytes, own)| (key(&own[0].loads[0]), bytes.start));
    let joined = sorted.coalesce(|mut one, next| {
        if key(&one.1[0].loads[0]) != key(&next.1[0].loads[0]) || next.0.start > one.0.end {
            return Err((one, next));
        }
        one.1.extend(next.1);
        Ok((one.0.start..one.0.end.max(next.0.end), one.1))
    });
    joined.collect()
}

fn replacements(
    group: &[Gather],
    bytes: Range<i64>,
    (statements, scalars): (&[Statement], &Scalars),
    prefix: &str,
    len: usize,
) -> Vec<Edit> {
    let first = group.iter().flat_map(|own| &own.loads).min_by_key(|load| load.at).expect("a load");
    let (pointer, span) = (&scalars.all[first.pointer], (bytes.end - bytes.start) as usize);
    let (mut text, mut names) = (String::new(), 0..);
    let mut value = |instruction: String| {
        let name = format!("{prefix}.{}", names.next().expect("they never end"));
        put!(&mut text, "{name} = {instruction}\n  ");
        name
    };
    let (plain, to_a_vector) = if pointer.kind == "ptr" {
        ("ptr", "ptr".into())
    } else {
        ("i8*", format!("<{len} x i8>*"))
    };
    let base = value(format!("bitcast {} {} to {plain}", pointer.kind, pointer.spelling));
    // The last vector ends with the last byte.
    let starts = (0..span).step_by(len).map(|start| start.min(span - len)).collect_vec();
    let load = |&start: &usize| {
        let address = value(format!(
            "getelementptr i8, {plain} {base}, i32 {}",
            bytes.start + start as i64 - first.address.constant
        ));
        let address = value(format!("bitcast {plain} {address} to {to_a_vector}"));
        value(format!("load <{len} x i8>, {to_a_vector} {address}, align 1"))
    };
    let (mut vectors, mut width) = (starts.iter().map(load).collect_vec(), len);
    while vectors.len() > 1 {
        let join = |two: &[String]| {
            value(shuffle(
                width,
                [&two[0], two.get(1).map_or("undef", String::as_str)],
                0..2 * width,
            ))
        };
        (vectors, width) = (vectors.chunks(2).map(join).collect(), 2 * width);
    }
    let start = statements[first.at].tokens[0].at;
    let gathered = |(number, Gather { statement, kind, loads }): (usize, &Gather)| {
        let offsets = loads.iter().flat_map(|load| {
            (0..kind.element_bytes)
                .map(|byte| (load.address.constant - bytes.start) as usize + byte)
        });
        let lanes = offsets.map(|offset| offset / len * len + offset - starts[offset / len]);
        let (name, end) = (statement.tokens[0], statement.tokens[statement.tokens.len() - 1].end());
        let own = format!("{prefix}.gather{number}");
        let text = format!(
            "{own} = {}\n  {} = bitcast <{} x i8> {own} to {kind}",
            shuffle(width, [&vectors[0], "undef"], lanes),
            name.text,
            kind.bytes()
        );
        (name.at..end, text)
    };
    group.iter().enumerate().map(gathered).chain([(start..start, text)]).collect()
}

fn shuffle(width: usize, [first, second]: [&str; 2], lanes: impl Iterator<Item = usize>) -> String {
    let lanes = lanes.map(|lane| format!("i32 {lane}")).collect_vec();
    format!(
        "shufflevector <{width} x i8> {first}, <{width} x i8> {second}, <{} x i32> <{}>",
        lanes.len(),
        lanes.join(", ")
    )
}
