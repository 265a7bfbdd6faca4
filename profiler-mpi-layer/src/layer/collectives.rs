//! The arithmetic of collectives. All of it is for use after the call has succeeded.
#![allow(unsafe_code)]

use super::arguments::Array;
use super::datatypes::data;
use super::handles::{Element, MPI_Comm, MPI_Datatype};
use super::query::{self, Topology};
use std::ffi::c_int;

/// On an intercommunicator the root says so itself, and a rank number means a process of the other group.
pub fn is_root(root: c_int, comm: MPI_Comm) -> bool {
    if query::is_inter(comm) { root == query::root() } else { root == query::rank(comm) }
}

/// Bytes sent plus bytes received. In place, MPI ignores the send arguments and sends what it receives.
pub fn both_ways(in_place: bool, sent: impl FnOnce() -> u64, received: u64) -> u64 {
    received.saturating_add(if in_place { received } else { sent() })
}

/// The blocks of a buffer that has one for each of several processes.
pub struct Blocks {
    count: c_int,
    /// At the edge of this Cartesian grid, some blocks belong to no process.
    grid: Option<MPI_Comm>,
}

impl Blocks {
    pub fn of_group(comm: MPI_Comm) -> Self {
        Self { count: query::size(comm), grid: None }
    }

    pub fn of_peers(comm: MPI_Comm) -> Self {
        Self { count: query::peer_count(comm), grid: None }
    }

    pub fn of_sources(comm: MPI_Comm) -> Self {
        Self::of_neighbours(comm, |sources, _| sources)
    }

    pub fn of_destinations(comm: MPI_Comm) -> Self {
        Self::of_neighbours(comm, |_, destinations| destinations)
    }

    fn of_neighbours(comm: MPI_Comm, choose: fn(c_int, c_int) -> c_int) -> Self {
        match query::topology(comm) {
            Topology::Cartesian { dimensions } => Self { count: 2 * dimensions, grid: Some(comm) },
            Topology::Graph { sources, destinations } => Self { count: choose(sources, destinations), grid: None },
        }
    }

    /// Blocks of one datatype.
    ///
    /// # Safety
    /// `counts` has an element for each block, and outlives the result.
    pub unsafe fn uniform<C: Element + Into<i64>>(
        self,
        counts: *const C,
        datatype: MPI_Datatype,
    ) -> Sizes<impl Fn(usize) -> Option<u64>> {
        // SAFETY: this function's contract.
        let counts = unsafe { Array::new(counts, self.count) };
        Sizes { blocks: self, size: move |block| Some(data(counts.get(block)?, datatype).bytes()) }
    }

    /// Blocks with a datatype each.
    ///
    /// # Safety
    /// Both arrays have an element for each block, and outlive the result.
    pub unsafe fn mixed<C: Element + Into<i64>>(
        self,
        counts: *const C,
        datatypes: *const MPI_Datatype,
    ) -> Sizes<impl Fn(usize) -> Option<u64>> {
        // SAFETY: this function's contract.
        let (counts, datatypes) = unsafe { (Array::new(counts, self.count), Array::new(datatypes, self.count)) };
        Sizes { blocks: self, size: move |block| Some(data(counts.get(block)?, datatypes.get(block)?).bytes()) }
    }

    /// How many blocks belong to a process.
    pub fn used(&self) -> u64 {
        (0..self.count).filter(|&block| self.has_process(block)).count() as u64
    }

    fn has_process(&self, block: c_int) -> bool {
        self.grid.is_none_or(|grid| query::is_process(query::cartesian_neighbours(grid, block / 2)[block as usize % 2]))
    }
}

/// The sizes of [`Blocks`] in bytes.
pub struct Sizes<F> {
    blocks: Blocks,
    size: F,
}

impl<F: Fn(usize) -> Option<u64>> Sizes<F> {
    pub fn nth(&self, block: c_int) -> Option<u64> {
        (self.size)(usize::try_from(block).ok()?)
    }

    pub fn total(&self) -> u64 {
        let used = (0..self.blocks.count).filter(|&block| self.blocks.has_process(block));
        used.filter_map(|block| self.nth(block)).fold(0, u64::saturating_add)
    }
}
