//! Rules of a real core that neither the assembler nor QEMU checks, read back from assembled code.

use crate::common;

use crate::common::tools::Workshop;
use hvx_shuffle::internals::{Settings, catalogue};
use hvx_shuffle::{Convention, Options, Stream, select, stream};
use itertools::Itertools;
use rayon::prelude::*;

/// An instruction word, and how the disassembler spells it.
type Word = (u32, String);

fn streamed(name: &str) -> Stream {
    let (shuffle, _) = Settings::default().read(&format!("@{name}")).unwrap();
    stream(&shuffle.into_conversion().0, &Options::new()).unwrap()
}

/// The words of each packet, in the order of their addresses.
fn packets(assembly: &str, version: u32) -> Vec<Vec<Word>> {
    let workshop = Workshop::new(version, 128);
    let object = workshop.build("f.s", assembly);
    let listing = workshop.llvm("llvm-objdump-22", &["-d", &object]);
    let word = |line: &str| {
        let [_, _, word, text] = line.split('\t').take(4).collect_array()?;
        Some((u32::from_str_radix(word.split(' ').next()?, 16).ok()?, text.trim().to_owned()))
    };
    let words = listing.lines().filter_map(word).collect_vec();
    // These two bits end a packet; if both are clear, the word is a duplex, which does too.
    let is_last = |(word, _): &Word| matches!(word >> 14 & 3, 0 | 3);
    words.split_inclusive(is_last).map(<[Word]>::to_vec).collect()
}

/// The numbers of the vector registers in `text`.
fn vectors(text: &str) -> Vec<u32> {
    let names = text.split(|c: char| !c.is_alphanumeric() && c != ':');
    let numbers = names.filter_map(|name| name.strip_prefix('v')).flat_map(|pair| pair.split(':'));
    numbers.filter_map(|number| number.parse().ok()).collect()
}

/// A store names its producer by how many HVX instructions back it is, in bits 2:1.
fn assert_takes_its_producer(packet: &[Word], at: usize) {
    let (word, text) = &packet[at];
    let is_hvx = |(_, text): &&Word| {
        text.contains("vmem")
            || text.contains(['q']) && !text.contains("cmp.eq")
            || !vectors(text).is_empty()
    };
    let distance = (word >> 1 & 3) as usize;
    let (_, producer) = packet[..at].iter().rev().filter(is_hvx).nth(distance - 1).unwrap();
    let written = producer.split('=').next().unwrap();
    let stored = vectors(text)[0];
    assert!(vectors(written).contains(&stored) && !written.contains(".tmp"), "{packet:x?}");
}

#[test]
#[ignore = "needs llvm-22"]
fn each_new_store_is_encoded_to_take_the_result_that_was_meant() {
    let conversions = catalogue::entries().filter(|entry| {
        ["fields", "arrays", "Formulas"].iter().any(|word| entry.topic.contains(word))
    });
    let stores_checked = |name: &str| {
        let mut count = 0;
        for packet in packets(&streamed(name).assembly("f").unwrap(), 66) {
            let is_new = |(_, text): &Word| {
                text.contains("vmem") && text.split('=').nth(1).unwrap().contains(".new")
            };
            for at in packet.iter().positions(is_new) {
                assert_takes_its_producer(&packet, at);
                count += 1;
            }
        }
        count
    };
    let names = conversions.map(|entry| entry.name).collect_vec();
    assert!(names.into_par_iter().map(stores_checked).sum::<usize>() > 100);
}

#[test]
#[ignore = "needs llvm-22"]
fn on_v60_no_vector_access_is_beside_a_return() {
    let v60 = Options::new().arch("v60".parse().unwrap());
    for entry in common::catalogue().iter().step_by(4) {
        let program = select(&entry.mask, &v60.clone().convention(Convention::Kernel)).unwrap();
        let last = packets(&program.assembly("f").unwrap(), 60).pop().unwrap();
        let has = |word: &str| last.iter().any(|(_, text)| text.contains(word));
        assert!(has("jumpr") && !has("vmem"), "{}: {last:x?}", entry.name);
    }
}
