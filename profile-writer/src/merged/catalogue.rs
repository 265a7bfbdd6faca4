//! The distinct names of some threads, with each timer's statistics. This is all that travels up the tree of ranks.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use super::statistics::Statistics;
use super::wire::{Packer, Unpacker, garbled};

/// A name and its groups.
pub(super) type Label = (Vec<u8>, Vec<u8>);

/// Numbers labels in the order in which they first come.
#[derive(Default)]
pub(super) struct Labels {
    pub(super) all: Vec<Arc<Label>>,
    ids: HashMap<Arc<Label>, u32>,
}

impl Labels {
    pub(super) fn id(&mut self, label: Label) -> u32 {
        self.ids.get(&label).copied().unwrap_or_else(|| {
            let (label, id) = (Arc::new(label), self.all.len() as u32);
            self.all.push(label.clone());
            self.ids.insert(label, id);
            id
        })
    }

    fn pack(&self, packer: &mut Packer) {
        packer.list(&self.all, |packer, label| {
            packer.bytes(&label.0);
            packer.bytes(&label.1);
        });
    }

    fn absorb(&mut self, unpacker: &mut Unpacker) -> io::Result<Vec<u32>> {
        unpacker.list(|unpacker| Ok(self.id((unpacker.bytes()?.into(), unpacker.bytes()?.into()))))
    }
}

#[derive(Default)]
pub(super) struct Catalogue {
    pub(super) threads: u64,
    pub(super) metrics: Labels,
    pub(super) timers: Labels,
    pub(super) events: Labels,
    /// By timer.
    pub(super) statistics: Vec<Statistics>,
}

impl Catalogue {
    /// Counts what some threads measured for a timer. `metrics` are the ids of the metrics in `statistics`.
    pub(super) fn count(&mut self, timer: u32, statistics: Statistics, metrics: &[u32]) {
        self.statistics.resize(self.timers.all.len(), Statistics::default());
        self.statistics[timer as usize].add(statistics.rearranged(metrics));
    }

    pub(super) fn pack(&self) -> Vec<u8> {
        let mut packer = Packer::default();
        packer.number(self.threads);
        self.metrics.pack(&mut packer);
        self.timers.pack(&mut packer);
        self.events.pack(&mut packer);
        packer.list(&self.statistics, |packer, statistics| statistics.pack(packer));
        packer.0
    }

    /// Adds a packed catalogue, and gives the ids that its names have here.
    pub(super) fn absorb(&mut self, packed: &[u8]) -> io::Result<Ids> {
        let unpacker = &mut Unpacker(packed);
        self.threads += unpacker.number()?;
        let ids = Ids {
            metrics: self.metrics.absorb(unpacker)?,
            timers: self.timers.absorb(unpacker)?,
            events: self.events.absorb(unpacker)?,
        };
        for position in 0..unpacker.number()? as usize {
            self.count(*ids.timers.get(position).ok_or_else(garbled)?, Statistics::unpack(unpacker)?, &ids.metrics);
        }
        Ok(ids)
    }
}

/// For each name of one catalogue, its id in a larger one.
#[derive(Default)]
pub(super) struct Ids {
    pub(super) metrics: Vec<u32>,
    pub(super) timers: Vec<u32>,
    pub(super) events: Vec<u32>,
}

impl Ids {
    /// Makes these a catalogue's ids in itself. They hold an earlier state of it, or nothing.
    pub(super) fn catch_up(&mut self, catalogue: &Catalogue) {
        let extend = |ids: &mut Vec<u32>, labels: &Labels| ids.extend(ids.len() as u32..labels.all.len() as u32);
        extend(&mut self.metrics, &catalogue.metrics);
        extend(&mut self.timers, &catalogue.timers);
        extend(&mut self.events, &catalogue.events);
    }

    /// Packs the ids that these names have in the catalogue that `onward` leads to.
    pub(super) fn pack_through(&self, onward: &Self) -> Vec<u8> {
        let mut packer = Packer::default();
        let mut list =
            |ids: &[u32], onward: &[u32]| packer.list(ids, |packer, &id| packer.number(onward[id as usize].into()));
        list(&self.metrics, &onward.metrics);
        list(&self.timers, &onward.timers);
        list(&self.events, &onward.events);
        packer.0
    }

    pub(super) fn unpack(packed: &[u8]) -> io::Result<Self> {
        let mut unpacker = Unpacker(packed);
        let mut list = || unpacker.list(|unpacker| Ok(unpacker.number()? as u32));
        Ok(Self { metrics: list()?, timers: list()?, events: list()? })
    }
}
