//! A plan's open groups, and the two ways to read them.

use std::io;
use std::sync::Arc;

use crate::group::{Group, TIMES};
use crate::page::Page;
use crate::sys::{CpuClock, Process};

/// One thread's running counters. The descriptors close when the last clone and [`Reader`] are gone.
#[derive(Clone, Debug)]
pub struct Counters(Arc<Sources>);

#[derive(Debug)]
struct Sources {
    groups: Vec<Group>,
    cpu_clock: Option<CpuClock>,
    process: Process,
    /// How many of the first groups may be read in user space.
    user_readable: usize,
}

impl Counters {
    pub(crate) fn new(groups: Vec<Group>, cpu_clock: Option<CpuClock>, user_readable: usize) -> Self {
        Self(Arc::new(Sources { groups, cpu_clock, process: Process::current(), user_readable }))
    }

    /// Reads from any thread, with system calls for each group. `readings` has [`Plan::width`](crate::Plan::width)
    /// places. It fails in a forked child, and once the program has closed a descriptor.
    pub fn read(&self, readings: &mut [u64]) -> io::Result<()> {
        if !self.0.groups.iter().all(Group::is_open) {
            return Err(io::ErrorKind::NotFound.into());
        }
        self.0.read(&[], readings)
    }

    /// The quickest way to read. Call this on the counted thread.
    pub fn reader(&self) -> Reader {
        let readable = &self.0.groups[..self.0.user_readable];
        // Scaling needs the time of each reading. A lone group can do without, as it keeps its slots.
        let suffices = |pages: &Vec<Page>| readable.len() == 1 || pages[0].has_fresh_times();
        let mut pages = Vec::new();
        for group in readable {
            pages.push(group.map_pages().filter(suffices).unwrap_or_default());
        }
        Reader { sources: Arc::clone(&self.0), pages }
    }
}

impl Sources {
    #[inline]
    fn read(&self, pages: &[Vec<Page>], mut readings: &mut [u64]) -> io::Result<()> {
        if !self.process.is_current() {
            return Err(io::ErrorKind::NotFound.into());
        }
        for (index, group) in self.groups.iter().enumerate() {
            let own = readings.split_off_mut(..group.width()).ok_or(io::ErrorKind::InvalidInput)?;
            if pages.get(index).and_then(|pages| read_pages(pages, own)).is_none() {
                group.read(own)?;
            }
        }
        if let Some(clock) = self.cpu_clock {
            *readings.first_mut().ok_or(io::ErrorKind::InvalidInput)? = clock.nanoseconds()?;
        }
        Ok(())
    }
}

#[inline]
fn read_pages(pages: &[Page], readings: &mut [u64]) -> Option<()> {
    let (leader, members) = pages.split_first()?;
    let (count, times) = leader.read(true)?;
    readings[..TIMES].copy_from_slice(&times);
    readings[TIMES] = count;
    for (page, reading) in members.iter().zip(&mut readings[TIMES + 1..]) {
        *reading = page.read(false)?.0;
    }
    Some(())
}

/// Reads [`Counters`] on the counted thread: in user space where the kernel allows it, else as they do.
pub struct Reader {
    /// For each of the first groups, its events' pages or none.
    pages: Vec<Vec<Page>>,
    sources: Arc<Sources>,
}

impl Reader {
    /// As [`Counters::read`], but it does not ask whether a descriptor's number has been reused. It allocates nothing.
    #[inline]
    pub fn read(&self, readings: &mut [u64]) -> io::Result<()> {
        self.sources.read(&self.pages, readings)
    }

    /// Whether some group can be read without a system call just now.
    #[inline]
    pub fn reads_in_user_space(&self) -> bool {
        self.pages.iter().flatten().any(|page| page.read(false).is_some())
    }
}
