//! A rank that only hands out work, and so is idle by design.

use crate::diagnosis::claim::{Blamed, Claim, Subject, Words};
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::phrases;
use crate::waiting::sites::Site;
use crate::words::percent;

pub(super) struct Dispatcher<'a> {
    ranks: &'a [u32],
    site: &'a Site<'a>,
    /// The shares of the run that they and the others spend in MPI.
    in_mpi: [f64; 2],
    saving: f64,
}

pub(super) fn find<'a>(Evidence { summary, load, patterns, .. }: &'a Evidence) -> Option<Dispatcher<'a>> {
    let ranks = Some(&patterns.dispatchers[..]).filter(|ranks| !ranks.is_empty())?;
    let site = patterns.sites.iter().max_by(|a, b| a.from_any_us.total_cmp(&b.from_any_us))?;
    let in_mpi = [true, false].map(|is_one| {
        let side = summary.ranks.iter().filter(|times| ranks.binary_search(&times.rank).is_ok() == is_one);
        side.clone().map(|times| times.mpi).sum::<f64>() / side.count() as f64 / load.run
    });
    let saving = (in_mpi[0] - in_mpi[1]) * load.run * ranks.len() as f64 / summary.ranks.len() as f64;
    Some(Dispatcher { ranks, site, in_mpi, saving })
}

impl Claim for Dispatcher<'_> {
    fn subject(&self) -> Subject {
        Subject::Run
    }

    fn saving_us(&self) -> Option<f64> {
        Some(self.saving)
    }

    fn ranks(&self) -> Vec<u32> {
        self.ranks.to_vec()
    }

    fn timer(&self) -> Option<Blamed> {
        Some(Blamed::Timer(self.site.rows.0))
    }

    fn words(&self, Evidence { slow, .. }: &Evidence) -> Words {
        let (who, [own, others]) = (phrases::capitalised_ranks(self.ranks.iter().copied()), self.in_mpi.map(percent));
        let (hands, spends) = if self.ranks.len() == 1 { ("hands", "it spends") } else { ("hand", "they spend") };
        let even = if slow.is_none() { ", and the others are evenly busy" } else { "" };
        Words {
            headline: format!(
                "Dispatcher: {} only {hands} out work, and {spends} {own} of the run in MPI.",
                who.to_lowercase()
            ),
            details: vec![
                format!(
                    "That is mostly waiting for any rank's message, in {}. The other ranks spend {others} in MPI.",
                    phrases::site(self.site)
                ),
                "To use that core, give it work between requests, or start one more rank than there are cores."
                    .to_owned(),
            ],
            gist: Some(format!("{who} only {hands} out work{even}.")),
        }
    }
}
