//! Where the rows of a sampled stack belong in a tree of functions.
//!
//! ```text
//! root => [CONTEXT] root => [UNWIND] main {80} => [UNWIND] pack {40} => [SAMPLE] memcpy
//! root =>                            main      =>          pack      =>          memcpy
//! ```

use rtau_writer::groups;
use rtau_writer::names::{CALL_SITE_MARK, CALLED_AT, CONTEXT_MARK, SAMPLE_MARK, UNWIND_MARK, are_alike};

use super::class::{Class, Origin};
use super::{Names, PathId, TimerId, TimerName};

/// What a row of a stack stands for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Graft {
    /// The path of the timers that were open.
    pub base: PathId,
    /// That path, and then the functions.
    pub path: PathId,
    /// The innermost of those that is the program's own.
    pub owner: TimerId,
    /// The owner's frame, which has the line.
    pub frame: Option<TimerId>,
    /// The routine of a library that the owner has called there.
    pub routine: Option<TimerId>,
    /// For a sample of a thread that waits for others, the row that gets its time in place of the owner.
    pub wait: Option<TimerId>,
    /// For a call site, the timer of the call. `path` is then that of its caller.
    pub call: Option<TimerId>,
}

impl Names {
    /// `None` unless a thread that was read has had this row grafted.
    pub(crate) fn known_graft(&self, row: PathId) -> Option<Graft> {
        *self.grafts.get(&row)?
    }

    /// `None` for a row that is no part of a stack, or whose timers' path was cut short.
    pub(crate) fn graft(&mut self, row: PathId) -> Option<Graft> {
        if let Some(&known) = self.grafts.get(&row) {
            return known;
        }
        let graft = self.new_graft(row);
        *self.grafts.entry(row).or_insert(graft)
    }

    fn new_graft(&mut self, row: PathId) -> Option<Graft> {
        let (frame, parent) = (self.leaf(row), self.parent(row)?);
        let below_timer = Graft {
            base: parent,
            path: parent,
            owner: self.leaf(parent),
            frame: None,
            routine: None,
            wait: None,
            call: None,
        };
        let above = if self.class(below_timer.owner).is_repeat() { self.graft(parent)? } else { below_timer };
        let TimerName { name, class, .. } = self.timer(frame);
        let name = match class.origin {
            Origin::SampleContext => {
                return are_alike(name.strip_prefix(CONTEXT_MARK)?, &self.timer(above.owner).name).then_some(above);
            }
            Origin::CallSite => {
                let (call, _) = name.strip_prefix(CALL_SITE_MARK)?.split_once(CALLED_AT)?;
                let located = || self.timer_ids().find(|&id| self.timer(id).name == call && self.class(id).is_region());
                return Some(Graft { call: Some(self.find_timer(call).or_else(located)?), ..above });
            }
            _ => name.strip_prefix(SAMPLE_MARK).or_else(|| name.strip_prefix(UNWIND_MARK))?.to_owned(),
        };
        // A stack starts with the innermost function that has a timer open.
        if above.frame.is_none() && self.frames(above.base).iter().any(|&open| are_alike(&self.timer(open).name, &name))
        {
            return Some(Graft { frame: Some(frame), ..above });
        }
        let function = self.function_of(frame, name);
        let path =
            if self.leaf(above.path) == function { above.path } else { self.intern_path(Some(above.path), function) };
        Some(match self.class(function).origin {
            Origin::Routine => Graft { path, routine: above.routine.or(Some(function)), ..above },
            _ if self.class(function).is_threading() => Graft { path, wait: Some(function), ..above },
            _ => Graft { path, owner: function, frame: Some(frame), routine: None, ..above },
        })
    }

    fn function_of(&mut self, frame: TimerId, name: String) -> TimerId {
        let TimerName { location, group, .. } = self.timer(frame);
        let (location, is_routine) =
            (location.as_ref().map(|(file, _)| (file.clone(), 0)), groups::has(group, groups::LIBRARY));
        let file = location.as_ref().map(|(file, _)| format!(" [{{{file}}}]")).unwrap_or_default();
        let full = format!("{name}{file} [{}]", if is_routine { "library" } else { "sampled" });
        *self.timer_ids.entry(full).or_insert_with_key(|full| {
            let (class, group) =
                (Class::of_function(&name, is_routine), format!("{}|{}", groups::SAMPLE, groups::ESTIMATED));
            self.timers.push(TimerName { full: full.clone(), name, location, group, class, throttled: false });
            TimerId(self.timers.len() as u32 - 1)
        })
    }

    /// Whether any row has been one of a stack.
    pub(crate) fn has_stacks(&self) -> bool {
        self.has_stacks
    }

    pub(crate) fn path_below(&mut self, caller: PathId, timer: TimerId) -> PathId {
        self.intern_path(Some(caller), timer)
    }
}
