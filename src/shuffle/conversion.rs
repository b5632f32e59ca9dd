//! What one record of each output array holds, and so what a block of them wants.

use std::fmt;

use itertools::Itertools;

use crate::error::{Result, invalid};
use crate::shuffle::bits::{self, ANY_OCTETS, Bit, Octet, Octets};
use crate::shuffle::bytes::{Byte, MAX_LANES};
use crate::shuffle::formula::{Application, Argument, External, Formula};
use crate::shuffle::mask::{Lane, Layout, MAX_VECTORS, Mask};

/// A change of layout between arrays of records, such as `r g b -> b g r 255`.
///
/// ```
/// use hvx_shuffle::{Conversion, Layout};
///
/// let split = Conversion::parse("left:16 right:16 -> left, right", Layout::new())?;
/// assert_eq!((split.input_sizes(), split.output_sizes()), (&[4][..], &[2, 2][..]));
/// assert_eq!((split.block_records(), split.block().map(|mask| mask.inputs())), (64, Some(2)));
/// # Ok::<(), hvx_shuffle::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conversion {
    description: String,
    pub(crate) vector_bytes: usize,
    input_sizes: Vec<usize>,
    output_sizes: Vec<usize>,
    /// The bytes of the output records, end to end. Their bits name those of the input records, likewise.
    pub(crate) octets: Vec<Octet>,
    /// They may name the results of these too.
    pub(crate) applications: Vec<Application>,
    pub(crate) arguments: Vec<Argument>,
    externals: Vec<External>,
    /// Whether a function may take more records at a time than the fewest that fill whole vectors.
    pub(crate) may_widen: bool,
    block_records: usize,
    /// The named fields of the input records.
    pub(crate) fields: Vec<NamedField>,
    /// The bytes of a block that are moved whole. Those that are made of bits are don't-cares in it.
    pub(crate) whole_bytes: Mask,
    has_bit_fields: bool,
}

/// One repetition of a field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedField {
    /// As it was written.
    pub name: String,
    /// From zero.
    pub repetition: usize,
    /// They are numbered as in the records of their side together, and the lowest comes first.
    pub bits: Vec<usize>,
    /// In the order of the outputs.
    pub uses: Vec<FieldUse>,
}

/// A field of the outputs that is made from a named one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldUse {
    /// As it was written, unless it is a plain copy.
    pub function: Option<String>,
    /// Those of its value.
    pub bits: Vec<usize>,
    /// Those above them that hold its sign.
    pub sign_bits: Vec<usize>,
}

/// What the outputs hold.
#[derive(Default)]
pub(crate) struct Contents {
    /// The bytes of each record.
    pub outputs: Vec<Vec<Octet>>,
    pub applications: Vec<Application>,
    pub arguments: Vec<Argument>,
    pub externals: Vec<External>,
    pub may_widen: bool,
}

impl Conversion {
    /// Inputs and outputs together.
    pub(crate) const MOST_ARRAYS: usize = 12;
    /// Of the records of one side: those of the largest block.
    pub(crate) const MOST_BITS: usize = 1 << 18;

    pub(crate) fn new(
        description: String,
        fields: Vec<NamedField>,
        input_sizes: Vec<usize>,
        contents: Contents,
        vector_bytes: usize,
    ) -> Result<Conversion> {
        Ok(Conversion {
            fields,
            ..Conversion::with_blocks(description, input_sizes, contents, vector_bytes, 1)?
        })
    }

    /// The same work on other arrays, with a block that is widened as much.
    pub(crate) fn rearranged(
        &self,
        input_sizes: Vec<usize>,
        outputs: Vec<Vec<Octet>>,
        applications: Vec<Application>,
    ) -> Result<Conversion> {
        let contents = Contents { outputs, applications, ..self.contents() };
        Conversion::with_blocks(
            self.to_string(),
            input_sizes,
            contents,
            self.vector_bytes,
            self.widening(),
        )
    }

    /// With a block of so many `times` the fewest records.
    pub(crate) fn widened(&self, times: usize) -> Result<Conversion> {
        let (sizes, len) = (self.input_sizes.clone(), self.vector_bytes);
        let wider = Conversion::with_blocks(self.to_string(), sizes, self.contents(), len, times)?;
        Ok(Conversion { fields: self.fields.clone(), ..wider })
    }

    pub(crate) fn widening(&self) -> usize {
        self.block_records / block_records(self.sizes(), self.vector_bytes)
    }

    fn contents(&self) -> Contents {
        Contents {
            outputs: self.output_records().map(Vec::from).collect(),
            applications: self.applications.clone(),
            arguments: self.arguments.clone(),
            externals: self.externals.clone(),
            may_widen: self.may_widen,
        }
    }

    fn with_blocks(
        description: String,
        input_sizes: Vec<usize>,
        Contents { outputs, applications, arguments, externals, may_widen }: Contents,
        vector_bytes: usize,
        times: usize,
    ) -> Result<Conversion> {
        let output_sizes = outputs.iter().map(Vec::len).collect_vec();
        let records =
            times * block_records(input_sizes.iter().chain(&output_sizes).copied(), vector_bytes);
        let vectors = |sizes: &[usize]| sizes.iter().sum::<usize>() * records / vector_bytes;
        let inputs = vectors(&input_sizes);
        for (vectors, side) in [(inputs, "input"), (vectors(&output_sizes), "output")] {
            if vectors > MAX_VECTORS {
                invalid!(
                    "a block is {records} records, the fewest that fill whole vectors in every array, and has \
                     {vectors} {side} vectors; the limit is {MAX_VECTORS}"
                );
            }
        }
        let places = Places::new(&input_sizes, applications.len(), records, vector_bytes);
        let wants = places.wants(outputs.iter().map(Vec::as_slice));
        let whole = |want: &Octets| want.map(|octet| octet.as_byte().unwrap_or(Byte::ANY));
        let lanes = Lane::of_bytes(&wants.iter().map(whole).collect_vec(), vector_bytes);
        Ok(Conversion {
            description,
            vector_bytes,
            input_sizes,
            output_sizes,
            octets: outputs.concat(),
            applications,
            arguments,
            externals,
            may_widen,
            block_records: records,
            fields: Vec::new(),
            whole_bytes: Mask::new(lanes, Layout::new().vector_bytes(vector_bytes).inputs(inputs))?,
            has_bit_fields: wants.iter().any(|want| bits::as_bytes(want).is_none()),
        })
    }

    /// The bytes in a record of each input array.
    pub fn input_sizes(&self) -> &[usize] {
        &self.input_sizes
    }

    /// The bytes in a record of each output array.
    pub fn output_sizes(&self) -> &[usize] {
        &self.output_sizes
    }

    /// The fewest records that fill whole vectors in every array. The [conversion of a stream](crate::Stream::conversion)
    /// that has formulas may have two or four times as many, so that their numbers fill whole vectors too.
    pub fn block_records(&self) -> usize {
        self.block_records
    }

    /// What it is given at run time, in order.
    pub fn arguments(&self) -> &[Argument] {
        &self.arguments
    }

    /// The functions that it leaves to its caller.
    pub fn externals(&self) -> &[External] {
        &self.externals
    }

    /// Refuses to do `what`, if it needs a function of the caller's.
    pub(crate) fn check_has_no_external(&self, what: &str) -> Result<()> {
        match self.externals.first() {
            Some(own) => invalid!(
                "`{}` is a function of yours, which only C can call, so there is no {what}; ask for C, with `--emit c`",
                own.name()
            ),
            None => Ok(()),
        }
    }

    /// Whether a record depends on more than the input records.
    pub(crate) fn is_open(&self) -> bool {
        self.applications.iter().any(|own| own.formula.is_open())
    }

    /// The vectors in which a [block](crate::select_block) takes its arguments, after its other inputs: a
    /// number in every word of one, and a table as its bytes. `arguments` are each number, and each entry of a table.
    ///
    /// # Errors
    /// If they are too few or too many, or one is outside its range.
    pub fn argument_vectors(&self, arguments: &[i64]) -> Result<Vec<u8>> {
        let count: usize = self.arguments.iter().map(|own| own.entries().unwrap_or(1)).sum();
        if arguments.len() != count {
            invalid!(
                "the arguments of the conversion are {count} numbers, not {}",
                arguments.len()
            );
        }
        let (mut bytes, mut given) = (Vec::new(), arguments.iter());
        for own in &self.arguments {
            let values = given.by_ref().take(own.entries().unwrap_or(1)).collect_vec();
            if let Some(value) = values.iter().find(|value| !own.values().contains(value)) {
                invalid!("the argument `{}` is {}, not {value}", own.name(), own.range);
            }
            let once = values
                .iter()
                .flat_map(|value| value.to_le_bytes().into_iter().take(own.element_bytes()))
                .collect_vec();
            bytes.extend(
                own.lanes(self.vector_bytes).map(|at| at.map_or(0, |at| once[at - own.start])),
            );
        }
        Ok(bytes)
    }

    /// The reference: the output records, end to end, given the input records likewise. A bit that does not matter
    /// is zero. `arguments` are as for [`argument_vectors`](Self::argument_vectors).
    ///
    /// ```
    /// use hvx_shuffle::{Conversion, Layout};
    ///
    /// let darken = Conversion::parse("x -> y, y = max(x - k, 0), k = u8", Layout::new())?;
    /// assert_eq!(darken.apply_to_record(&[50], &[20])?, [30]);
    /// # Ok::<(), hvx_shuffle::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`argument_vectors`](Self::argument_vectors), or if `input` has another length than the records, or
    /// it has [externals](Self::externals).
    pub fn apply_to_record(&self, input: &[u8], arguments: &[i64]) -> Result<Vec<u8>> {
        self.check_has_no_external("reference")?;
        if input.len() != self.input_bytes() {
            invalid!("the input records have {} bytes, not {}", self.input_bytes(), input.len());
        }
        Ok(self.applied(input, &self.argument_vectors(arguments)?))
    }

    /// The same, with the argument bytes.
    pub(crate) fn applied(&self, input: &[u8], arguments: &[u8]) -> Vec<u8> {
        let value = |application: Application| {
            Bit::all_of(
                application.value(&|at| arguments[at]).expect("its fields are known"),
                Formula::MOST_BITS,
            )
        };
        let octets = self.converted(&input.iter().copied().map(Octet::known).collect_vec(), value);
        let byte = |octet: Octet| {
            octet.0.iter().positions(|&bit| bit == Bit::ONE).map(|place| 1u8 << place).sum()
        };
        octets.into_iter().map(byte).collect()
    }

    /// Those of the input records together.
    pub(crate) fn input_bytes(&self) -> usize {
        self.input_sizes.iter().sum()
    }

    /// How many [`argument_vectors`](Self::argument_vectors) there are.
    pub(crate) fn argument_vector_count(&self) -> usize {
        self.arguments.last().map_or(0, |last| last.end().div_ceil(self.vector_bytes))
    }

    /// The mask for one block, if only whole bytes move. Its inputs are the vectors of each input
    /// array in turn, and so are its outputs. [`select_block`](crate::select_block) takes any conversion.
    pub fn block(&self) -> Option<&Mask> {
        (!self.has_bit_fields).then_some(&self.whole_bytes)
    }

    pub(crate) fn places(&self) -> Places {
        Places::new(
            &self.input_sizes,
            self.applications.len(),
            self.block_records,
            self.vector_bytes,
        )
    }

    /// The bits that each output vector of a block wants.
    pub(crate) fn block_of_bits(&self) -> Vec<Octets> {
        self.places().wants(self.output_records())
    }

    /// A block in two stages: to arrays whose records have these bytes of the input records, and from
    /// those to the outputs. `None` if some array would not fill whole vectors.
    pub(crate) fn through(&self, arrays: &[Vec<usize>]) -> Option<[Vec<Octets>; 2]> {
        let (records, len) = (self.block_records(), self.vector_bytes);
        let sizes = arrays.iter().map(Vec::len).collect_vec();
        sizes.iter().all(|size| (size * records).is_multiple_of(len)).then_some(())?;
        let between = arrays.iter().map(|bytes| bytes.iter().copied().map(Octet::of).collect_vec());
        let between = between.collect_vec();
        let mut places = vec![0; self.input_sizes.iter().sum()];
        arrays.iter().flatten().enumerate().for_each(|(place, &byte)| places[byte] = place);
        let moved = |octet: &Octet| octet.relocated(|bit| Bit::of(8 * places[bit / 8] + bit % 8));
        let outputs = self.output_records().map(|octets| octets.iter().map(moved).collect_vec());
        let stage = |outputs: &[Vec<Octet>], inputs: &[usize]| {
            Places::new(inputs, 0, records, len).wants(outputs.iter().map(Vec::as_slice))
        };
        Some([stage(&between, &self.input_sizes), stage(&outputs.collect_vec(), &sizes)])
    }

    /// `x -> x`, of one byte.
    pub(crate) fn copy(vector_bytes: usize) -> Conversion {
        let outputs = Contents { outputs: vec![vec![Octet::of(0)]], ..Contents::default() };
        Conversion::new("x -> x".into(), Vec::new(), vec![1], outputs, vector_bytes)
            .expect("its block is one vector")
    }

    /// Whether its one output is its one input.
    pub(crate) fn is_a_copy(&self) -> bool {
        self.input_sizes.len() == 1
            && self.arguments.is_empty()
            && self.input_sizes == self.output_sizes
            && self.octets.iter().enumerate().all(|(at, &octet)| octet == Octet::of(at))
    }

    /// The output records, end to end, given the input records likewise, and the bits of a formula's `value`.
    pub(crate) fn converted(
        &self,
        input: &[Octet],
        value: impl FnMut(Application) -> Vec<Bit>,
    ) -> Vec<Octet> {
        let given = |bit: usize| input[bit / 8].0[bit % 8];
        let results =
            self.applications.iter().map(|own| own.relocated(given)).map(value).collect_vec();
        let held = |bit: usize| {
            Application::of_result(bit)
                .map_or_else(|| given(bit), |(number, place)| results[number][place])
        };
        self.octets.iter().map(|octet| octet.relocated(held)).collect()
    }

    /// Of every array, inputs first.
    pub(crate) fn sizes(&self) -> impl Iterator<Item = usize> + Clone {
        self.input_sizes.iter().chain(&self.output_sizes).copied()
    }

    /// Whether any output takes a byte of this input array.
    pub(crate) fn reads(&self, array: usize) -> bool {
        let start: usize = self.input_sizes[..array].iter().sum();
        let own = start..start + self.input_sizes[array];
        let fields = self.applications.iter().flat_map(|application| &application.fields).flatten();
        let used = self.octets.iter().flat_map(|octet| &octet.0).chain(fields);
        used.filter_map(|bit| bit.upright().origin()).any(|bit| own.contains(&(bit / 8)))
    }

    pub(crate) fn output_records(&self) -> impl Iterator<Item = &[Octet]> {
        let mut rest = &self.octets[..];
        self.output_sizes.iter().filter_map(move |&size| rest.split_off(..size))
    }
}

/// Where the bits of each record are in a block.
pub(crate) struct Places {
    /// For each byte of the input records: where it is in the first record, and its array's size.
    bytes: Vec<(usize, usize)>,
    applications: usize,
    records: usize,
    len: usize,
}

impl Places {
    fn new(input_sizes: &[usize], applications: usize, records: usize, len: usize) -> Places {
        let mut bytes = Vec::new();
        for &size in input_sizes {
            let start = bytes.len() * records;
            bytes.extend((0..size).map(|at| (start + at, size)));
        }
        Places { bytes, applications, records, len }
    }

    /// Counted through the input vectors, end to end.
    pub fn byte(&self, record: usize, byte: usize) -> usize {
        self.bytes[byte].0 + record * self.bytes[byte].1
    }

    /// The applications of each record in turn are numbered on.
    pub fn bit(&self, record: usize, bit: usize) -> Bit {
        match Application::of_result(bit) {
            Some((number, place)) => {
                Application::result(record * self.applications + number, place)
            }
            None => {
                let byte = self.byte(record, bit / 8);
                Bit::of(8 * (byte / self.len * MAX_LANES + byte % self.len) + bit % 8)
            }
        }
    }

    fn wants<'a>(&self, outputs: impl Iterator<Item = &'a [Octet]>) -> Vec<Octets> {
        let octets = outputs.flat_map(|octets| (0..self.records).cartesian_product(octets));
        let octets = octets.map(|(record, octet)| octet.relocated(|bit| self.bit(record, bit)));
        let vector = |lanes: &[Octet]| {
            let mut want = ANY_OCTETS;
            want[..self.len].copy_from_slice(lanes);
            want
        };
        octets.collect_vec().chunks(self.len).map(vector).collect()
    }
}

/// It is a power of two.
fn block_records(sizes: impl Iterator<Item = usize>, vector_bytes: usize) -> usize {
    sizes
        .map(|size| vector_bytes >> size.trailing_zeros().min(vector_bytes.ilog2()))
        .max()
        .unwrap_or(1)
}

/// One record in and one out, which are the mask's whole input vectors and its whole output vectors.
impl From<&Mask> for Conversion {
    fn from(mask: &Mask) -> Conversion {
        let (len, inputs, outputs) = (mask.vector_bytes(), mask.inputs(), mask.outputs());
        let octet = |&byte: &Byte| {
            byte.origin().map_or(byte.into(), |(source, lane)| Octet::of(source * len + lane))
        };
        Conversion {
            description: format!("a mask of {inputs} -> {outputs} vectors for each record"),
            vector_bytes: len,
            input_sizes: vec![inputs * len],
            output_sizes: vec![outputs * len],
            octets: mask.wants().iter().flat_map(|want| &want[..len]).map(octet).collect(),
            applications: Vec::new(),
            arguments: Vec::new(),
            externals: Vec::new(),
            may_widen: false,
            block_records: 1,
            fields: Vec::new(),
            whole_bytes: mask.clone(),
            has_bit_fields: false,
        }
    }
}

/// As it was written, in plain spelling; or a description, if it was made from a mask.
impl fmt::Display for Conversion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}
