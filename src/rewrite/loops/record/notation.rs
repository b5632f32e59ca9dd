//! Says a lifted conversion as text, for people.
//!
//! The outputs are cut into runs of neighbouring bits, and the inputs wherever a run or a field starts or ends.
//!
//! ```text
//! d[i] = s[2 * i + 1] >> 4 | 0x80         _:12 a:4 -> a 8:4
//! d[i] = s[2 * i] + k >> 1                a _ -> b, b = (a + k0) >> 1, k0 = 0..=255
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use itertools::Itertools;

use crate::shuffle::bits::Bit;
use crate::shuffle::conversion::Contents;
use crate::shuffle::formula::{self, Application, Formula, Node, Part};

pub struct Formulas<'a> {
    pub whole: &'a Formula,
    /// For each application.
    pub parts: &'a [Part],
    /// The bits of the inputs that each field has.
    pub fields: &'a [Vec<usize>],
}

enum Run {
    Gap(usize),
    Known(u64, usize),
    /// Bits of the inputs or of a result, and then so many copies of the last.
    Field {
        bits: Range<usize>,
        is_inverted: bool,
        sign_bits: usize,
    },
}

/// The fields of the inputs.
struct Cuts {
    ends: BTreeSet<usize>,
    /// Of those that are used, by their first bits.
    names: BTreeMap<usize, String>,
    /// The first bits of those that formulas take only as signed numbers.
    signed: BTreeSet<usize>,
}

pub fn of(input_sizes: &[usize], contents: &Contents, formulas: &Formulas) -> String {
    let ends = [0]
        .into_iter()
        .chain(input_sizes.iter().scan(0, |end, size| {
            *end += 8 * size;
            Some(*end)
        }))
        .collect_vec();
    let outputs = contents
        .outputs
        .iter()
        .map(|octets| runs(octets.iter().flat_map(|own| own.0)))
        .collect_vec();
    let mut names = (0..).map(|number: u32| {
        char::from_u32(u32::from('a') + number)
            .filter(|_| number < 26)
            .map_or(format!("x{number}"), String::from)
    });
    let cuts = Cuts::new(&ends, &outputs, formulas, &mut names);

    // For each result: its name, and its application's part with the bits of that.
    let mut results = Vec::<(String, Part, Range<usize>)>::new();
    let mut output = |run: &Run| match *run {
        Run::Gap(bits) => sized("_", bits),
        Run::Known(number, bits) => sized(&number.to_string(), bits),
        Run::Field { ref bits, is_inverted, sign_bits } => match Application::of_result(bits.start)
        {
            None => cuts.moved(bits, is_inverted, sign_bits),
            Some((number, first)) => {
                let (name, part) = (names.next().expect("they never end"), formulas.parts[number]);
                results.push((name.clone(), part, first..first + bits.len()));
                if is_signed(formulas.whole, part, first..first + bits.len()) {
                    format!("{name}:i{}", bits.len())
                } else {
                    sized(&name, bits.len())
                }
            }
        },
    };
    let right = outputs.iter().map(|runs| runs.iter().map(&mut output).join(" ")).collect_vec();

    let roots = results.iter().map(|own| own.1).collect_vec();
    let field = |number: usize, bits: usize, is_signed| {
        cuts.value(&formulas.fields[number][..bits], is_signed)
    };
    let (values, shared) = formulas.whole.spelled(&roots, &field, &contents.arguments, &mut names);
    let definition = |((name, part, bits), value): ((String, Part, Range<usize>), String)| {
        let fits = is_signed(formulas.whole, part, bits.clone())
            || formula::Range::of_bits(bits.end, false).holds(formulas.whole.range(part));
        let value = if bits.start == 0 { value } else { format!("({value}) >> {}", bits.start) };
        if fits {
            format!("{name} = {value}")
        } else {
            format!("{name} = ({value}) & {}", (1u128 << bits.len()) - 1)
        }
    };
    let definitions = results
        .into_iter()
        .zip(values)
        .map(definition)
        .chain(shared)
        .chain(contents.arguments.iter().map(|own| own.definition()));
    let left =
        ends.iter().tuple_windows().map(|(&start, &end)| cuts.declared(start..end)).join(", ");
    format!("{left} -> {}", right.into_iter().chain(definitions).join(", "))
}

/// Whether these `bits` of a part are to be a signed field.
fn is_signed(formula: &Formula, part: Part, bits: Range<usize>) -> bool {
    formula.range(part).is_signed() && formula.range(part).bits() <= bits.end
}

impl Cuts {
    fn new(
        ends: &[usize],
        outputs: &[Vec<Run>],
        formulas: &Formulas,
        names: &mut impl Iterator<Item = String>,
    ) -> Cuts {
        let moved = outputs.iter().flatten().filter_map(|run| match run {
            Run::Field { bits, .. } if Application::of_result(bits.start).is_none() => {
                Some(bits.clone())
            }
            _ => None,
        });
        let read = formulas.whole.reached(formulas.parts).into_keys().filter_map(|part| {
            match *formulas.whole.node(part) {
                Node::Field { number, bits, is_signed } => {
                    Some((&formulas.fields[number][..bits], is_signed))
                }
                _ => None,
            }
        });
        let read = read.collect_vec();
        let runs = moved.chain(read.iter().flat_map(|own| neighbours(own.0))).collect_vec();
        let ends: BTreeSet<usize> =
            ends.iter().copied().chain(runs.iter().flat_map(|run| [run.start, run.end])).collect();
        let used: BTreeSet<usize> =
            runs.into_iter().flat_map(|run| ends.range(run).copied()).collect();
        let mut cuts =
            Cuts { names: used.into_iter().zip(names).collect(), ends, signed: BTreeSet::new() };
        let (signed, others): (Vec<_>, Vec<_>) = read
            .into_iter()
            .partition(|&(bits, is_signed)| is_signed && cuts.pieces(bits).len() == 1);
        cuts.signed = signed
            .into_iter()
            .map(|own| own.0[0])
            .filter(|first| !others.iter().any(|own| own.0.contains(first)))
            .collect();
        cuts
    }

    fn within(&self, bits: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        self.ends.range(bits.start..=bits.end).tuple_windows().map(|(&start, &end)| start..end)
    }

    fn pieces(&self, bits: &[usize]) -> Vec<Range<usize>> {
        neighbours(bits).flat_map(|run| self.within(run)).collect()
    }

    fn declared(&self, record: Range<usize>) -> String {
        let field = |bits: Range<usize>| match self.names.get(&bits.start) {
            Some(name) if self.signed.contains(&bits.start) => format!("{name}:i{}", bits.len()),
            name => sized(name.map_or("_", String::as_str), bits.len()),
        };
        self.within(record).map(field).join(" ")
    }

    fn moved(&self, run: &Range<usize>, is_inverted: bool, sign_bits: usize) -> String {
        let field = |bits: Range<usize>| {
            let width = if bits.end == run.end && sign_bits > 0 {
                format!(":s{}", bits.len() + sign_bits)
            } else {
                String::new()
            };
            format!("{}{}{width}", if is_inverted { "~" } else { "" }, self.names[&bits.start])
        };
        self.within(run.clone()).map(field).join(" ")
    }

    /// The number that has these `bits`, as an operand.
    fn value(&self, bits: &[usize], is_signed: bool) -> String {
        let mut places = self.pieces(bits).into_iter().scan(0, |place, own| {
            Some((&self.names[&own.start], std::mem::replace(place, *place + own.len())))
        });
        let first = places.next().expect("a field has bits").0;
        let others = places.map(|(name, place)| format!(" | {name} << {place}")).join("");
        let plain = if others.is_empty() { first.clone() } else { format!("({first}{others})") };
        let half = 1u64 << (bits.len() - 1);
        if is_signed && !self.signed.contains(&bits[0]) {
            format!("(({plain} ^ {half}) - {half})")
        } else {
            plain
        }
    }
}

fn neighbours(bits: &[usize]) -> impl Iterator<Item = Range<usize>> {
    bits.chunk_by(|low, high| low + 1 == *high).map(|run| run[0]..run[0] + run.len())
}

fn sized(field: &str, bits: usize) -> String {
    if bits == 8 { field.into() } else { format!("{field}:{bits}") }
}

fn runs(bits: impl Iterator<Item = Bit>) -> Vec<Run> {
    let mut runs = Vec::new();
    for bit in bits {
        let (origin, inverted) = (bit.upright().origin(), bit != bit.upright());
        let result = origin.and_then(Application::of_result);
        match (runs.last_mut(), origin) {
            (Some(Run::Gap(bits)), None) if bit == Bit::ANY => *bits += 1,
            (_, None) if bit == Bit::ANY => runs.push(Run::Gap(1)),
            (Some(Run::Known(number, bits @ ..32)), None) => {
                *number |= u64::from(bit == Bit::ONE) << *bits;
                *bits += 1;
            }
            (Some(Run::Field { bits, is_inverted, sign_bits: 0 }), Some(at))
                if *is_inverted == inverted
                    && at == bits.end
                    && result.is_none_or(|own| own.1 > 0) =>
            {
                bits.end += 1
            }
            (Some(Run::Field { bits, is_inverted, sign_bits }), Some(at))
                if *is_inverted == inverted && at + 1 == bits.end && result.is_none() =>
            {
                *sign_bits += 1
            }
            (_, Some(at)) => {
                runs.push(Run::Field { bits: at..at + 1, is_inverted: inverted, sign_bits: 0 })
            }
            (_, None) => runs.push(Run::Known(u64::from(bit == Bit::ONE), 1)),
        }
    }
    runs
}
