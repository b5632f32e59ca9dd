//! A conversion without text.

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::sync::Arc;

use itertools::Itertools;

use super::number::Draft;
use super::{
    Applications, Argument, External, FieldType, Formula, Node, Number, Part, Range, Recipe, Table,
};
use crate::error::{Result, invalid};
use crate::shuffle::bits::Octet;
use crate::shuffle::conversion::{Contents, Conversion};
use crate::shuffle::mask::Layout;

/// Builds a [`Conversion`] from a compiler's own expressions.
///
/// ```
/// use hvx_shuffle::{ConversionBuilder, FieldType, Layout};
///
/// let (builder, byte) = (ConversionBuilder::new(Layout::new()), FieldType::unsigned(8));
/// let pixel = builder.input([byte; 3]);
/// let lift = builder.argument("lift", 0..=64);
/// let grey = (77 * pixel[0] + 150 * pixel[1] + 29 * pixel[2] + 128) >> 8;
/// builder.output([((grey + lift).min(255), byte)]);
/// assert_eq!(builder.finish()?.apply_to_record(&[10, 10, 10], &[5])?, [15]);
/// # Ok::<(), hvx_shuffle::Error>(())
/// ```
pub struct ConversionBuilder {
    layout: Layout,
    draft: Draft,
    lists: RefCell<Lists>,
}

#[derive(Default)]
struct Lists {
    /// The fields of each array.
    inputs: Vec<Vec<FieldType>>,
    outputs: Vec<Vec<(Part, FieldType)>>,
    arguments: Vec<Argument>,
    externals: Vec<External>,
}

/// A table of a [`ConversionBuilder`].
#[derive(Clone)]
pub struct LookUp<'a> {
    draft: &'a Draft,
    /// `None` if it could not be had.
    table: Option<Table>,
}

impl<'a> LookUp<'a> {
    /// The entry at `index`, whose range must lie within the table.
    pub fn at(&self, index: impl Into<Number<'a>>) -> Number<'a> {
        let index = self.draft.part(index.into());
        self.table.clone().map_or(0.into(), |table| self.draft.push(Node::Entry(table, index)))
    }
}

impl ConversionBuilder {
    /// Of `layout`, only the vector length applies.
    pub fn new(layout: Layout) -> ConversionBuilder {
        let draft = Draft::default();
        layout.validate().err().map(|error| draft.failed(error.to_string()));
        ConversionBuilder { layout, draft, lists: RefCell::default() }
    }

    /// Adds an input array, whose records have these fields from the lowest bit, and returns their values.
    pub fn input(&self, fields: impl IntoIterator<Item = FieldType>) -> Vec<Number<'_>> {
        let (fields, mut lists) = (fields.into_iter().collect_vec(), self.lists.borrow_mut());
        let first = lists.inputs.iter().map(Vec::len).sum();
        let value = |(number, own): (usize, &FieldType)| match own.bits() {
            bits @ 1..=Formula::MOST_BITS => {
                self.draft.push(Node::Field { number, bits, is_signed: own.is_signed() })
            }
            _ => self.draft.failed(format!(
                "a field has 1 to {} bits, not {}",
                Formula::MOST_BITS,
                own.bits()
            )),
        };
        let values = (first..).zip(&fields).map(value).collect();
        lists.inputs.push(fields);
        values
    }

    /// Adds an output array. Each value must fit its field.
    pub fn output<'a>(
        &'a self,
        fields: impl IntoIterator<Item = (impl Into<Number<'a>>, FieldType)>,
    ) {
        let fields =
            fields.into_iter().map(|(value, own)| (self.draft.part(value.into()), own)).collect();
        self.lists.borrow_mut().outputs.push(fields);
    }

    fn declare(&self, name: &str, range: Range, entries: Option<usize>) -> Option<Argument> {
        let len = self.layout.vector_bytes.max(1);
        let declared = is_a_name(name).and_then(|()| {
            Argument::declare(&mut self.lists.borrow_mut().arguments, name, range, entries, len)
        });
        declared.map_err(|cause| self.draft.failed(format!("the argument {name:?} {cause}"))).ok()
    }

    /// Adds a number that comes at run time.
    pub fn argument(&self, name: &str, values: RangeInclusive<i64>) -> Number<'_> {
        let range = Range::new((*values.start()).into(), (*values.end()).into());
        self.declare(name, range, None).map_or(0.into(), |own| self.draft.push(own.node()))
    }

    /// Adds a table that comes at run time.
    pub fn table_argument(&self, name: &str, entry: FieldType, entries: usize) -> LookUp<'_> {
        let range = Range::of_bits(entry.bits().max(1), entry.is_signed());
        LookUp {
            draft: &self.draft,
            table: self.declare(name, range, Some(entries)).and_then(|own| own.table()),
        }
    }

    /// A table of constants.
    pub fn table(&self, entries: impl IntoIterator<Item = i64>) -> LookUp<'_> {
        let entries: Arc<[i128]> =
            entries.into_iter().take(Table::MOST_ENTRIES + 1).map(i128::from).collect();
        if entries.len() > Table::MOST_ENTRIES {
            self.draft.failed(format!("a table has at most {} entries", Table::MOST_ENTRIES));
        }
        LookUp { draft: &self.draft, table: Some(Table::Known(entries)) }
    }

    /// What the caller's [own function](External) `name` gives for these `operands`. A float passes as its bits.
    pub fn call<'a>(
        &'a self,
        name: &str,
        result: FieldType,
        operands: impl IntoIterator<Item = (Number<'a>, FieldType)>,
    ) -> Number<'a> {
        let (parts, types): (Vec<_>, Vec<_>) =
            operands.into_iter().map(|(value, own)| (self.draft.part(value), own)).unzip();
        let externals = &mut self.lists.borrow_mut().externals;
        let declared = match externals.iter().find(|own| own.name() == name) {
            Some(known) if (known.result(), known.parameters()) == (result, &types) => {
                Ok(known.clone())
            }
            Some(_) => Err("is called with other types than before".into()),
            None => {
                is_a_name(name).and_then(|()| External::declare(externals, name, result, types))
            }
        };
        match declared {
            Ok(external) => self.draft.push(Node::Call(Arc::new(external), parts)),
            Err(cause) => self.draft.failed(format!("the function {name:?} {cause}")),
        }
    }

    /// The conversion so far.
    ///
    /// # Errors
    /// For the first operation that was not allowed, a value that may not fit its field, a record that is not whole
    /// bytes, or anything past a limit.
    pub fn finish(&self) -> Result<Conversion> {
        let (lists, formula) = (self.lists.borrow(), self.draft.formula.borrow());
        let arrays = lists.inputs.len() + lists.outputs.len();
        if let Some(fault) = self.draft.fault.get() {
            invalid!("{fault}");
        } else if lists.inputs.is_empty()
            || lists.outputs.is_empty()
            || arrays > Conversion::MOST_ARRAYS
        {
            invalid!(
                "a conversion has an input, an output, and at most {} arrays",
                Conversion::MOST_ARRAYS
            );
        } else if formula.nodes().filter(|node| !node.operands().is_empty()).count()
            > 2 * Formula::MOST_OPERATIONS
        {
            invalid!(
                "the formulas are past the limit of {} operations",
                2 * Formula::MOST_OPERATIONS
            );
        }
        let input_sizes =
            lists.inputs.iter().map(|fields| record_bytes(fields.iter().copied())).try_collect()?;
        let ends = lists
            .inputs
            .iter()
            .flatten()
            .scan(0, |end, own| Some(std::mem::replace(end, *end + own.bits())..*end));
        let fields = ends.map(Vec::from_iter).collect_vec();
        let (mut applications, mut outputs) = (Applications::default(), Vec::new());
        for (array, record) in lists.outputs.iter().enumerate() {
            record_bytes(record.iter().map(|field| field.1))?;
            let mut bits = Vec::new();
            for (number, &(part, own)) in record.iter().enumerate() {
                if let Err(cause) = formula.range(part).check_fit(own.bits(), own.is_signed()) {
                    invalid!("field {number} of output {array} {cause}");
                }
                let recipe = Recipe::new(&formula, part, own.bits());
                bits.extend(applications.bits(
                    &recipe,
                    &recipe.fields.iter().map(|&number| &fields[number][..]).collect_vec(),
                ));
            }
            outputs.push(bits.as_chunks().0.iter().copied().map(Octet).collect());
        }
        let contents = Contents {
            outputs,
            applications: applications.0.into_iter().collect(),
            arguments: lists.arguments.clone(),
            externals: lists.externals.clone(),
            may_widen: true,
        };
        Conversion::new(
            lists.text(&formula),
            Vec::new(),
            input_sizes,
            contents,
            self.layout.vector_bytes,
        )
    }
}

impl std::fmt::Debug for ConversionBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ConversionBuilder").finish_non_exhaustive()
    }
}

/// It goes into comments and prototypes. Those of fields and formulas start with `_`.
fn is_a_name(name: &str) -> Result<(), String> {
    let is_one = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_one
        .then_some(())
        .ok_or_else(|| "needs a name of letters, digits and _, which starts with a letter".into())
}

fn record_bytes(fields: impl Iterator<Item = FieldType>) -> Result<usize> {
    let mut bits = 0;
    for field in fields {
        if !(1..=Formula::MOST_BITS).contains(&field.bits()) {
            invalid!("a field has 1 to {} bits, not {}", Formula::MOST_BITS, field.bits());
        }
        bits += field.bits();
    }
    if bits == 0 || bits % 8 != 0 || bits > Conversion::MOST_BITS {
        invalid!(
            "a record has {bits} bits, but must have 1 to {} whole bytes",
            Conversion::MOST_BITS / 8
        );
    }
    Ok(bits / 8)
}

impl Lists {
    /// In the notation.
    fn text(&self, formula: &Formula) -> String {
        let roots = self.outputs.iter().flatten().map(|own| own.0).collect_vec();
        let names = &mut (0..).map(|number| format!("_{number}"));
        let (values, shared) =
            formula.spelled(&roots, &|number, _, _| format!("_f{number}"), &self.arguments, names);
        let (mut inputs, mut outputs) = (0.., 0..);
        let left = self.inputs.iter().map(|fields| {
            fields
                .iter()
                .zip(&mut inputs)
                .map(|(own, number)| format!("_f{number}:{own}"))
                .join(" ")
        });
        let right = self.outputs.iter().map(|fields| {
            fields
                .iter()
                .zip(&mut outputs)
                .map(|(own, number)| format!("_o{number}:{}", own.1))
                .join(" ")
        });
        let results =
            values.iter().enumerate().map(|(number, value)| format!("_o{number} = {value}"));
        let mut definitions = results
            .chain(shared)
            .chain(self.arguments.iter().map(Argument::definition))
            .chain(self.externals.iter().map(External::to_string));
        format!("{} -> {}, {}", left.format(", "), right.format(", "), definitions.join(", "))
    }
}
