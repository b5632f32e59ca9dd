//! What a block is given, and what it must make of that.

use itertools::Itertools;

use super::symbolic_inputs;
use crate::machine::{Lanes, Symbol, Terms};
use crate::shuffle::bits::Octet;
use crate::shuffle::bytes::Byte;
use crate::shuffle::conversion::Conversion;
use crate::shuffle::formula::Argument;
use crate::shuffle::mask::Mask;

pub struct Wanted<S> {
    pub inputs: Vec<Lanes<S>>,
    /// So many of those, the last, are a conversion's arguments.
    pub arguments: usize,
    pub vectors: Vec<Lanes<S>>,
    /// Those that they name.
    pub terms: Terms,
}

impl Wanted<Byte> {
    pub fn of_mask(mask: &Mask) -> Self {
        let inputs = symbolic_inputs(mask.inputs(), mask.vector_bytes());
        Wanted { inputs, arguments: 0, vectors: mask.wants(), terms: Terms::default() }
    }
}

impl Wanted<Octet> {
    pub fn of(conversion: &Conversion) -> Self {
        let (mut terms, len) = (Terms::of(conversion), conversion.vector_bytes);
        let mut arrays = vec![Vec::new(); conversion.sizes().count()];
        for record in 0..conversion.block_records() {
            let names = record * conversion.input_bytes()..(record + 1) * conversion.input_bytes();
            let given = names.map(Octet::named).collect_vec();
            let wanted = Octet::converted(conversion, &given, &mut terms);
            let mut bytes = given.into_iter().chain(wanted);
            arrays
                .iter_mut()
                .zip(conversion.sizes())
                .for_each(|(own, size)| own.extend(bytes.by_ref().take(size)));
        }
        let mut inputs = arrays.concat().chunks(len).map(vector).collect_vec();
        let vectors = inputs.split_off(conversion.whole_bytes.inputs());
        inputs.extend(conversion.arguments().iter().flat_map(|own| argument_vectors(own, len)));
        Wanted { inputs, arguments: conversion.argument_vector_count(), vectors, terms }
    }
}

fn argument_vectors<S: Symbol>(argument: &Argument, len: usize) -> Vec<Lanes<S>> {
    let bytes = argument.lanes(len).map(|byte| byte.map_or(S::GARBAGE[0], S::argument));
    bytes.collect_vec().chunks(len).map(vector).collect()
}

fn vector<S: Symbol>(lanes: &[S]) -> Lanes<S> {
    let mut vector = *S::GARBAGE;
    vector[..lanes.len()].copy_from_slice(lanes);
    vector
}
