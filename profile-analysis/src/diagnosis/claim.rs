//! What a rule returns.

use super::evidence::Evidence;
use crate::TimerId;

/// A finding as numbers and ids, before it is ranked and put into words.
pub(super) trait Claim {
    fn subject(&self) -> Subject;

    /// The most wall time that a cure could save, if that can be told.
    fn saving_us(&self) -> Option<f64> {
        None
    }

    /// The ranks that cause it, in ascending order.
    fn ranks(&self) -> Vec<u32> {
        Vec::new()
    }

    fn timer(&self) -> Option<Blamed> {
        None
    }

    /// Decides nothing: whatever took a threshold is in `self` already.
    fn words(&self, evidence: &Evidence) -> Words;
}

/// What a claim is about. That is all that the ranking and the report's headline know of it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Subject {
    /// How the job ended.
    Ending,
    /// A lack of CPUs, which distorts all else.
    Machine,
    /// Ranks that hold up the others.
    SlowRanks,
    /// A share of the run that is lost.
    Run,
    /// Why one function takes the time that it does, which holds whatever the ranks' loads are.
    Function,
    /// What may end a longer run, but costs this one no time.
    Memory,
}

/// The timer to look at.
pub(super) enum Blamed {
    Timer(TimerId),
    /// A trace and an open stack give only names.
    Named(String),
}

pub(super) struct Words {
    pub headline: String,
    pub details: Vec<String>,
    /// What the report's headline says, if that is not `headline`.
    pub gist: Option<String>,
}
