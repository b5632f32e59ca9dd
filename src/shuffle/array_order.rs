//! One order for the arrays of a conversion, however they were written. A stream is planned in it, so
//! the caller's order cannot change its loops.
//!
//! ```text
//! u, y -> y u, u        and        y, u -> u, y u        are planned alike
//! ```
//!
//! Outputs go by what they read, and inputs by where they are used, until no more can be told apart.

use itertools::Itertools;

use super::bits::Bit;
use super::conversion::Conversion;
use super::formula::Application;

/// For each place in the order, the number of the caller's array. Inputs come first, in both.
pub struct ArrayOrder(pub Vec<usize>);

/// A bit of an output, and the bit of an input that it is made from. Each is an array and a place.
type Link = [(usize, usize); 2];

impl ArrayOrder {
    pub fn of(conversion: &Conversion) -> ArrayOrder {
        let (inputs, links) = (conversion.input_sizes().len(), links(conversion));
        // What is not read from an input also tells outputs apart.
        let own = |bit: &Bit| bit.upright().origin().map_or(*bit, |_| Bit::ANY);
        let constants = conversion
            .output_records()
            .map(|octets| octets.iter().flat_map(|octet| &octet.0).map(own).collect_vec());
        let constants = std::iter::repeat_n(Vec::new(), inputs).chain(constants).collect_vec();
        let sizes = conversion.sizes().collect_vec();
        let mut ranks = (0..sizes.len()).map(|array| usize::from(array >= inputs)).collect_vec();
        loop {
            let mut company = vec![Vec::new(); sizes.len()];
            for &[(output, to), (input, from)] in &links {
                company[output].push((ranks[input], from, to));
                company[input].push((ranks[output], to, from));
            }
            company.iter_mut().for_each(|links| links.sort_unstable());
            let key =
                |array: usize| (ranks[array], &company[array], sizes[array], &constants[array]);
            let order = (0..sizes.len()).sorted_by_key(|&array| key(array)).collect_vec();
            let mut finer = vec![0; sizes.len()];
            for (at, &array) in order.iter().enumerate().skip(1) {
                let is_alike = key(array) == key(order[at - 1]);
                finer[array] = if is_alike { finer[order[at - 1]] } else { at };
            }
            if finer == ranks {
                // Of arrays that nothing tells apart, any may be last; and that may tell others apart.
                let Some(at) = (1..order.len()).rfind(|&at| finer[order[at]] < at) else {
                    return ArrayOrder(order);
                };
                finer[order[at]] = at;
            }
            ranks = finer;
        }
    }

    /// `conversion`, with its arrays in this order.
    pub fn applied(&self, conversion: &Conversion) -> Conversion {
        let (inputs, outputs) = self.0.split_at(conversion.input_sizes().len());
        let sizes = conversion.input_sizes();
        let bytes = positions(inputs, sizes);
        let mut places = vec![0; bytes.len()];
        bytes.iter().enumerate().for_each(|(place, &byte)| places[byte] = place);
        let moved = |bit: usize| match Application::of_result(bit) {
            Some(_) => Bit::of(bit),
            None => Bit::of(8 * places[bit / 8] + bit % 8),
        };
        let records = conversion.output_records().collect_vec();
        let record = |&output: &usize| {
            records[output - inputs.len()].iter().map(|octet| octet.relocated(moved)).collect()
        };
        let applications = conversion.applications.iter().map(|one| one.relocated(moved));
        let sizes = inputs.iter().map(|&input| sizes[input]).collect();
        conversion
            .rearranged(sizes, outputs.iter().map(record).collect(), applications.collect())
            .expect("it has the same block")
    }

    pub fn is_the_callers(&self) -> bool {
        self.0.is_sorted()
    }

    /// The caller's number for each input vector of a block in this order, and for each output vector. Each
    /// array has its own of the `counts`, and so many of all are inputs.
    pub fn vectors(&self, counts: &[usize], input_vectors: usize) -> [Vec<usize>; 2] {
        let mut inputs = positions(&self.0, counts);
        let outputs = inputs.split_off(input_vectors);
        let outputs = outputs.into_iter().map(|vector| vector - inputs.len()).collect();
        [inputs, outputs]
    }
}

/// The numbers of the items of `arrays` in turn, if all arrays lie end to end with these `counts`.
fn positions(arrays: &[usize], counts: &[usize]) -> Vec<usize> {
    let start = |array: usize| counts[..array].iter().sum::<usize>();
    arrays.iter().flat_map(|&array| start(array)..start(array + 1)).collect()
}

fn links(conversion: &Conversion) -> Vec<Link> {
    let sizes = conversion.input_sizes().iter().enumerate();
    let bytes =
        sizes.flat_map(|(input, &size)| (0..size).map(move |byte| (input, byte))).collect_vec();
    // A formula's result stands for the first bit of its fields.
    let source = |bit: &Bit| {
        let mut number = bit.upright().origin()?;
        if let Some((application, _)) = Application::of_result(number) {
            let mut fields = conversion.applications[application].fields.iter().flatten();
            number = fields.find_map(|bit| bit.upright().origin())?;
        }
        Some((bytes[number / 8].0, 8 * bytes[number / 8].1 + number % 8))
    };
    let mut links = Vec::new();
    for (output, octets) in (conversion.input_sizes().len()..).zip(conversion.output_records()) {
        let bits = octets.iter().flat_map(|octet| &octet.0).enumerate();
        links.extend(bits.filter_map(|(to, bit)| Some([(output, to), source(bit)?])));
    }
    links
}
