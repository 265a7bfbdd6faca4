//! Gives each call of MPI, of OpenMP or of a file routine a site of its own for each call stack that it is made from. The tree
//! keeps such sites apart, so their calls and times are as exact as any timer's.
//!
//! A walk takes microseconds, so each is remembered with the words of the stack that it rested on: the return addresses,
//! and the frame pointers of frames whose size can vary. If those are the same again, so is the stack. The return
//! address and the stack pointer alone would not do, since two callers can have frames of one size.

use std::ptr;

use super::stacks::{self, CUT, End, Frames, Walk};
use super::{mappings, python};
use crate::record::meter::Counter;
use crate::record::site::Site;
use crate::record::table::{Entry, Table, address, mix};
use crate::sys::memory::{OptionalLink, leak_slice};
use crate::sys::peek::{Own, StackWords};
use crate::sys::registers::Registers;

/// For each thread, of walks and of stacks.
const MAX_KEPT: usize = 16_384;

/// Where a call is made.
#[derive(Clone, Copy)]
pub(crate) struct Caller {
    pub(crate) site: &'static Site,
    /// The stack pointer and the frame pointer's register in the function that stands in for the called one.
    pub(crate) position: usize,
    pub(crate) frame_pointer: usize,
}

/// The calls of one function from one stack.
pub(crate) struct CallSite {
    key: u64,
    pub(super) site: Site,
    pub(super) epoch: u32,
    /// Innermost first.
    pub(super) frames: &'static [u64],
    pub(super) bytes: Counter,
}

struct Walked {
    site: &'static Site,
    words: StackWords,
    /// If the walk rested on that register.
    frame_pointer: Option<usize>,
    epoch: u32,
    /// Unless Python's frames come on top, which are read each time.
    call_site: Option<&'static CallSite>,
    /// The one that came after this last time.
    successor: OptionalLink<Walked>,
    hash: u64,
    key: u64,
}

impl Entry for CallSite {
    fn hash(&self) -> u64 {
        self.key
    }
}

impl Entry for Walked {
    fn hash(&self) -> u64 {
        self.hash
    }
}

impl Walked {
    #[inline(always)]
    fn is_of(&self, caller: Caller) -> bool {
        ptr::eq(self.site, caller.site)
            && self.epoch == mappings::epoch()
            && self.frame_pointer.is_none_or(|pointer| pointer == caller.frame_pointer)
            && self.words.are_unchanged(caller.position)
    }
}

/// Those of one thread.
pub(crate) struct CallSites {
    latest: OptionalLink<Walked>,
    open: OptionalLink<CallSite>,
    walks: Table<Walked>,
    sites: Table<CallSite>,
}

impl Default for CallSites {
    fn default() -> Self {
        Self { latest: OptionalLink::none(), open: OptionalLink::none(), walks: Table::new(), sites: Table::new() }
    }
}

fn add_frame(key: u64, frame: u64) -> u64 {
    mix(key as usize, frame as usize)
}

impl CallSites {
    /// The site to enter, if the call comes from the stack that followed the latest one last time.
    #[inline(always)]
    pub(crate) fn predicted(&self, caller: Caller) -> Option<&'static Site> {
        let walked = self.latest.get()?.successor.get().filter(|walked| walked.is_of(caller))?;
        let call_site = walked.call_site?;
        self.latest.set(Some(walked));
        Some(self.open(call_site))
    }

    /// The same for any stack that was met before.
    pub(super) fn known(&self, caller: Caller, thread: &python::Identity) -> Option<&'static Site> {
        self.open.set(None);
        let walked = self.walks.find(mix(address(caller.site), caller.position), |walked| walked.is_of(caller))?;
        self.latest.get().unwrap_or(walked).successor.set(Some(walked));
        self.latest.set(Some(walked));
        let in_python = || {
            let (python, mut key) = (python::get()?, walked.key);
            let frame = python.innermost_frame(thread, &mut Own::new())?;
            python.walk(frame, &mut python.interpreter.own_frames(), &mut |frame| key = add_frame(key, frame))?;
            self.sites.find(key, |known| known.key == key)
        };
        walked.call_site.or_else(in_python).map(|call_site| self.open(call_site))
    }

    pub(super) fn is_full(&self) -> bool {
        self.walks.len().max(self.sites.len()) >= MAX_KEPT
    }

    /// Walks the stack. `refresh` looks for new libraries.
    pub(super) fn add(
        &self,
        caller: Caller,
        registers: Registers,
        thread: &python::Identity,
        refresh: fn(),
    ) -> &'static Site {
        let (mut frames, mut words, mut memory) = (Frames::new(), Vec::new(), Own::new());
        let script = python::get().and_then(|python| Some((python, python.innermost_frame(thread, &mut memory)?)));
        let mut walk = |frames: &mut Frames, words: &mut Vec<_>| {
            frames.clear();
            words.clear();
            let uses = &mut |address, value| words.push((address, value));
            let last_function = script.map_or(0, |(python, _)| python.interpreter.evaluator);
            Walk { position: caller.position as u64, last_function, ..Walk::new(&mut memory, uses) }
                .run(registers, frames)
        };
        let mut end = walk(&mut frames, &mut words);
        if stacks::objects::take_doubt() {
            refresh();
            end = walk(&mut frames, &mut words);
        }
        frames.extend((end == End::Cut && script.is_none()).then_some(CUT));

        let (epoch, native) = (mappings::epoch(), frames.len());
        let native_key = frames.iter().copied().fold(mix(address(caller.site), epoch as usize), add_frame);
        if script.is_some_and(|(python, frame)| python.walk(frame, &mut memory, &mut |it| frames.push(it)).is_none()) {
            frames.push(CUT);
        }
        let key = frames[native..].iter().copied().fold(native_key, add_frame);
        let call_site = self.sites.find(key, |known| known.key == key).unwrap_or_else(|| {
            let (site, frames) =
                (caller.site.for_stack(self.sites.len() as u32 + 1), leak_slice(frames.iter().copied()));
            self.sites.insert(CallSite { key, site, epoch, frames, bytes: Counter::new() })
        });
        let hash = mix(address(caller.site), caller.position);
        if self.walks.find(hash, |walked| walked.is_of(caller)).is_none() {
            let is_register = |&(address, value): &(u64, u64)| {
                address < caller.position as u64 && value == caller.frame_pointer as u64
            };
            self.walks.insert(Walked {
                site: caller.site,
                words: StackWords::new(caller.position, &words),
                frame_pointer: words.iter().any(is_register).then_some(caller.frame_pointer),
                epoch,
                call_site: script.is_none().then_some(call_site),
                successor: OptionalLink::none(),
                hash,
                key: native_key,
            });
        }
        self.open(call_site)
    }

    #[inline(always)]
    fn open(&self, call_site: &'static CallSite) -> &'static Site {
        self.open.set(Some(call_site));
        &call_site.site
    }

    /// That of the latest call.
    pub(crate) fn latest(&self) -> Option<&'static CallSite> {
        self.open.get()
    }

    /// The site to enter for work that another thread has handed over from there.
    pub(crate) fn adopt(&self, foreign: &CallSite) -> Option<&'static Site> {
        let &CallSite { key, epoch, frames, .. } = foreign;
        let add = || {
            let site = foreign.site.for_stack(self.sites.len() as u32 + 1);
            (!self.is_full()).then(|| self.sites.insert(CallSite { key, site, epoch, frames, bytes: Counter::new() }))
        };
        self.sites.find(key, |known| known.key == key).or_else(add).map(|call_site| &call_site.site)
    }

    /// For the call that is open.
    #[inline(always)]
    pub(crate) fn count_bytes(&self, bytes: u64) {
        self.open.get().map(|call_site| call_site.bytes.add(bytes));
    }

    /// Indexed by [`Site::stack`], less 1.
    pub(super) fn all(&self) -> Vec<Option<&'static CallSite>> {
        let mut all = vec![None; self.sites.len()];
        for call_site in self.sites.iter() {
            all.get_mut(call_site.site.stack as usize - 1).map(|place| place.insert(call_site));
        }
        all
    }
}
