//! A stream as C: loops round the block's `_apply`, and a scalar version for any other machine.

use itertools::Itertools;

use crate::api::Stream;
use crate::backend::emit::{Printer, put};
use crate::error::Result;
use crate::shuffle::bits::{Bit, Octet};

const HELPERS: &str = "
#ifndef HVX_SHUFFLE_PARTS
#define HVX_SHUFFLE_PARTS
typedef long hvx_shuffle_unaligned __attribute__((vector_size(__HVX_LENGTH__), aligned(1)));

/* The aligned vector that holds byte `at` of `bytes`, or the last one if there are fewer. */
static inline __attribute__((always_inline, unused)) hvx_shuffle_vector *
hvx_shuffle_holding(const void *array, size_t at, size_t bytes) {
  return (hvx_shuffle_vector *)(((size_t)array + (at < bytes ? at : bytes - 1)) & -(size_t)__HVX_LENGTH__);
}

/* Vector `number` of an array. Lanes past its end hold anything. */
static inline __attribute__((always_inline, unused)) hvx_shuffle_vector
hvx_shuffle_load_part(const void *array, size_t number, size_t bytes) {
  size_t at = number * __HVX_LENGTH__;
  return Q6_V_valign_VVR(*hvx_shuffle_holding(array, at + __HVX_LENGTH__, bytes),
                         *hvx_shuffle_holding(array, at, bytes), (int)(size_t)array);
}

/* Stores the lanes of vector `number` that are in the array. */
static inline __attribute__((unused)) void
hvx_shuffle_store_part(void *array, size_t number, size_t bytes, hvx_shuffle_vector vector) {
  size_t at = number * __HVX_LENGTH__, start = (size_t)array % __HVX_LENGTH__;
  if (at >= bytes) return;
  size_t end = start + (bytes - at < __HVX_LENGTH__ ? bytes - at : __HVX_LENGTH__);
  hvx_shuffle_vector *to = hvx_shuffle_holding(array, at, bytes);
  hvx_shuffle_vector turned = Q6_V_vlalign_VVR(vector, vector, (int)start);
  hvx_shuffle_vector before_start = Q6_Q_vsetq_R((int)start), before_end = Q6_Q_vsetq_R((int)end);
  if (end < __HVX_LENGTH__) {
    Q6_vmem_QRIV(Q6_Q_and_QQn(before_end, before_start), to, turned);
    return;
  }
  Q6_vmem_QnRIV(before_start, to, turned);
  if (end > __HVX_LENGTH__) Q6_vmem_QRIV(before_end, to + 1, turned);
}
#endif
";

/// An array, as the C names it.
struct Array {
    pointer: String,
    size: usize,
    vectors: usize,
    /// `const ` for an input.
    qualifier: &'static str,
}

/// One loop over whole blocks, and the condition on which it is taken.
struct Case {
    name: &'static str,
    condition: String,
    vector: &'static str,
    may_overlap: bool,
}

impl Stream {
    /// The last is taken if no other is. The compiler pipelines a loop best if its arrays are apart.
    fn cases(&self) -> impl Iterator<Item = Case> {
        let (vector, may_overlap) = ("hvx_shuffle_vector", self.conversion.works_in_place());
        let bits = self.pointers().iter().map(|pointer| format!("(size_t){pointer}")).join(" | ");
        let unaligned = Case {
            name: "unaligned",
            condition: format!("({bits}) % __HVX_LENGTH__ != 0"),
            vector: "hvx_shuffle_unaligned",
            may_overlap,
        };
        let in_place =
            Case { name: "in_place", condition: "in == out".into(), vector, may_overlap };
        let aligned =
            Case { name: "aligned", condition: String::new(), vector, may_overlap: false };
        [self.loops.unaligned.map(|_| unaligned), may_overlap.then_some(in_place), Some(aligned)]
            .into_iter()
            .flatten()
    }

    /// A C and C++ source file. The compiler schedules its loops, so they are slower than those of
    /// the assembly. Without HVX it builds as plain scalar code. `command`, unless it is empty, is quoted
    /// as the way to regenerate the file.
    ///
    /// # Errors
    /// As for [`assembly`](Self::assembly).
    pub fn c_source(&self, name: &str, command: &str) -> Result<String> {
        let mut header = Printer::c_header(command);
        header.push(name, &self.block)?;
        let header = header.to_string();
        let (banner, block) = header.split_at(header.find("\n#").map_or(0, |at| at + 1));
        let (comment, declaration, signature) =
            (self.comment(name, "//")?, self.declaration(name), self.signature(name));

        let inputs = self.conversion.input_sizes().len();
        let arrays =
            self.pointers().into_iter().zip(self.conversion.sizes()).zip(self.conversion.vectors());
        let array = |(at, ((pointer, size), vectors))| Array {
            pointer,
            size,
            vectors,
            qualifier: if at < inputs { "const " } else { "" },
        };
        let arrays = arrays.enumerate().map(array).collect_vec();

        let mut text = format!(
            "{banner}#include <stddef.h>\n\n{comment}{declaration}\n#ifdef __HVX__\n{block}{HELPERS}"
        );
        let out = &mut text;
        self.cases().for_each(|case| self.whole_blocks(out, name, &case, &arrays));
        put!(out, "\n{signature} {{\n");
        self.vector_body(out, name, &arrays);
        put!(out, "}}\n\n#else\n\n{signature} {{\n");
        self.scalar_body(out, &arrays);
        out.push_str("}\n\n#endif\n");
        Ok(text)
    }

    /// One block: loads, `_apply` and stores, each as given for an array and a vector's number.
    fn block_statements(
        &self,
        out: &mut String,
        name: &str,
        arrays: &[Array],
        load: impl Fn(&Array, usize) -> String,
        store: impl Fn(&Array, usize, String) -> String,
    ) {
        let vectors = arrays
            .iter()
            .flat_map(|array| (0..array.vectors).map(move |at| (array, at)))
            .collect_vec();
        let (inputs, outputs) = vectors.split_at(self.block.mask().inputs());
        put!(out, "    hvx_shuffle_vector made[{}] = {{}};\n    {name}_apply(k", outputs.len());
        inputs.iter().for_each(|&(array, at)| put!(out, ",\n      {}", load(array, at)));
        (0..outputs.len()).for_each(|at| {
            put!(out, "{}&made[{at}]", if at % 8 == 0 { ",\n      " } else { ", " })
        });
        out.push_str(");\n");
        for (number, &(array, at)) in outputs.iter().enumerate() {
            put!(out, "    {};\n", store(array, at, format!("made[{number}]")));
        }
    }

    fn whole_blocks(&self, out: &mut String, name: &str, case: &Case, arrays: &[Array]) {
        let Case { name: suffix, vector, .. } = case;
        let restrict = if case.may_overlap { "" } else { "__restrict " };
        let parameter = |Array { pointer, qualifier, .. }: &Array| {
            format!("{qualifier}{vector} *{restrict}{pointer}")
        };
        put!(
            out,
            "\nstatic inline __attribute__((always_inline)) void\nhvx_shuffle_{name}_{suffix}(const {name}_constants *k, size_t blocks,\n"
        );
        put!(
            out,
            "    {}) {{\n  for (size_t block = 0; block < blocks; block++) {{\n",
            arrays.iter().map(parameter).format(",\n    ")
        );
        let place = |array: &Array, at| format!("{}[{at}]", array.pointer);
        self.block_statements(out, name, arrays, place, |array, at, value| {
            format!("{} = {value}", place(array, at))
        });
        arrays.iter().for_each(|array| put!(out, "    {} += {};\n", array.pointer, array.vectors));
        out.push_str("  }\n}\n");
    }

    fn vector_body(&self, out: &mut String, name: &str, arrays: &[Array]) {
        let block = self.conversion.block_records();
        put!(out, "  size_t blocks = records / {block}, left = records % {block};\n");
        put!(out, "  {name}_constants constants, *k = &constants;\n  {name}_setup(k);\n ");
        for Case { name: suffix, condition, vector, .. } in self.cases() {
            let cast = |Array { pointer, qualifier, .. }: &Array| {
                format!("({qualifier}{vector} *){pointer}")
            };
            let call = format!(
                "hvx_shuffle_{name}_{suffix}(k, blocks, {});",
                arrays.iter().map(cast).format(", ")
            );
            match condition.as_str() {
                "" => put!(out, " {call}\n"),
                _ => put!(out, " if ({condition}) {call}\n  else"),
            }
        }
        out.push_str("  if (left != 0) {\n");
        for Array { pointer, size, qualifier, .. } in arrays {
            put!(
                out,
                "    {pointer} = ({qualifier}char *){pointer} + (records - left) * {size};\n"
            );
        }
        let part = |array: &Array, at| format!("{}, {at}, left * {}", array.pointer, array.size);
        let load = |array: &Array, at| format!("hvx_shuffle_load_part({})", part(array, at));
        self.block_statements(out, name, arrays, load, |array, at, value| {
            format!("hvx_shuffle_store_part({}, {value})", part(array, at))
        });
        out.push_str("  }\n");
    }

    /// A record is read whole before any of it is written, so it works in place.
    fn scalar_body(&self, out: &mut String, arrays: &[Array]) {
        let (inputs, outputs) = arrays.split_at(self.conversion.input_sizes().len());
        put!(
            out,
            "  for (size_t i = 0; i < records; i++) {{\n    unsigned char record[{}];\n",
            inputs.iter().map(|array| array.size).sum::<usize>()
        );
        let mut start = 0;
        for Array { pointer, size, .. } in inputs {
            put!(
                out,
                "    for (size_t at = 0; at < {size}; at++) record[{start} + at] = ((const unsigned char *){pointer})[{size} * i + at];\n"
            );
            start += size;
        }
        out.push_str("    (void)record;\n");
        for (Array { pointer, size, .. }, octets) in
            outputs.iter().zip(self.conversion.output_records())
        {
            for (at, value) in octets.iter().copied().map(byte_of_record).enumerate() {
                put!(out, "    ((unsigned char *){pointer})[{size} * i + {at}] = {value};\n");
            }
        }
        out.push_str("  }\n");
    }
}

/// An expression for one byte of the output: a term for the bits that come from one byte, equally far.
fn byte_of_record(Octet(bits): Octet) -> String {
    let mut masks = indexmap::IndexMap::<(usize, i32), u8>::new();
    for (to, from) in bits.iter().enumerate().filter_map(|(to, bit)| Some((to, bit.origin()?))) {
        *masks.entry((from / 8, (from % 8) as i32 - to as i32)).or_default() |= 1 << to;
    }
    let term = |((byte, down), mask): ((usize, i32), u8)| match down {
        0 if mask == 0xff => format!("record[{byte}]"),
        0.. => format!("(record[{byte}] >> {down} & {mask:#04x})"),
        _ => format!("(record[{byte}] << {} & {mask:#04x})", -down),
    };
    let ones: u8 = bits.iter().positions(|&bit| bit == Bit::ONE).map(|place| 1 << place).sum();
    let constant = (ones != 0 || masks.is_empty()).then(|| ones.to_string());
    masks.into_iter().map(term).chain(constant).join(" | ")
}
