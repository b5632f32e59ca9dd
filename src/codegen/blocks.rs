//! Basic blocks on real registers, in the order in which they are laid out.

use super::{list, sink};
use crate::machine::packet::{self, Inst, Packet, Section};
use crate::machine::{Action, Arch, Label};

#[derive(Clone, Default)]
pub struct Block {
    /// Its label and its ends, and the packets that are scheduled already.
    pub section: Section,
    /// What follows those, and is still to be scheduled.
    pub insts: Vec<Inst>,
    pub exit: Option<Inst>,
    /// If it is one of the endings of a loop: the label at which those, and nothing else, join.
    pub ends_in: Option<Label>,
    /// The vector registers that are not read after it, as bits.
    pub dead_vectors: u32,
}

#[derive(Default)]
pub struct Blocks {
    pub closed: Vec<Block>,
    pub open: Block,
    labels: usize,
}

impl Blocks {
    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label::new(self.labels)
    }

    fn close(&mut self) {
        self.closed.push(std::mem::take(&mut self.open));
    }

    pub fn start(&mut self, label: Label) {
        self.close();
        self.open.section.label = Some(label);
    }

    pub fn start_loop(&mut self, label: Label, name: &'static str) {
        self.start(label);
        self.open.section.starts_loop = Some(name);
    }

    pub fn leave(&mut self, exit: Inst) {
        self.open.exit = Some(exit);
        self.close();
    }

    pub fn jump(&mut self, label: Label) {
        self.leave(Inst::new(Action::Jump(label), &[], &[]));
    }

    pub fn end_loop(&mut self, level: usize) {
        self.open.section.ends_loop = Some(level);
        self.close();
    }

    pub fn scheduled(&mut self, packets: Vec<Packet>) {
        if !self.open.insts.is_empty() {
            self.close();
        }
        self.open.section.packets.extend(packets);
    }

    pub fn into_sections(mut self, arch: Arch) -> Vec<Section> {
        sink::into_endings(&mut self.closed);
        let section = |Block { mut section, insts, exit, dead_vectors, .. }| {
            section.packets = list::pack_after(section.packets, insts, !dead_vectors);
            exit.into_iter().for_each(|exit| list::end_with(&mut section.packets, exit, arch));
            if section.packets.is_empty() && section.ends_loop.is_some() {
                section.packets.push(Packet::new());
            }
            debug_assert!(section.packets.iter().all(|packet| packet::fits(packet)));
            section
        };
        self.closed
            .into_iter()
            .map(section)
            .filter(|section| *section != Section::default())
            .collect()
    }
}
