//! Where the ranks of a job were when it hung, crashed or was stopped.

use std::io;

use rtau_analysis::OpenStack;
use rtau_analysis::words::{self, RankSet};

use crate::page::{Blocks, Privacy};
use crate::sheet::Sheet;
use crate::table::Table;

const MAX_STACKS: usize = 40;

pub fn sheet(stacks: &[OpenStack], privacy: Privacy) -> io::Result<Option<Blocks>> {
    let mut out = Blocks::new("stacks", "Stacks", privacy);
    out.title("Stacks", "where the ranks were at their last save; the odd ones first")?;
    for OpenStack { ranks, workers, ending, stack, functions, open_for_us, waits, .. } in stacks.iter().take(MAX_STACKS)
    {
        let ranks = ranks.iter().copied().collect::<RankSet>().to_string();
        let who = if *workers { format!("Worker threads of {ranks}") } else { words::capitalised(&ranks) };
        let stay = open_for_us.map(|time| format!("; there for {} or more", words::duration(time)));
        let peers: RankSet = waits.iter().filter_map(|wait| wait.peer).collect();
        let peers = (!peers.is_empty()).then(|| format!("; waiting for {peers}"));
        out.title(&who, &format!("saved by {ending}{}{}", stay.unwrap_or_default(), peers.unwrap_or_default()))?;
        for (heading, frames) in [("open timers, innermost first", stack), ("call stack, innermost first", functions)] {
            let mut table = Table::new([heading]);
            frames.iter().rev().for_each(|frame| table.row([], frame));
            if !frames.is_empty() {
                out.table(&table)?;
            }
        }
        if stack.is_empty() && functions.is_empty() {
            out.remark("Outside every timer.")?;
        }
    }
    out.left_out(stacks.len().saturating_sub(MAX_STACKS), "more stack")?;
    Ok((!stacks.is_empty()).then_some(out))
}
