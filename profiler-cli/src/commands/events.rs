//! `rtau events`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::bail;
use console::{Style, style};
use rtau_analysis::words;
use rtau_perf::{Entry, Machine, Plan, Refusal, Subject};

use crate::exit::Outcome;
use crate::terminal::{self, plain, write_paragraph};

const EXAMPLES: &str = "\
Examples:
  rtau events           The CPU, and every event but its native ones
  rtau events miss      The events about misses, native ones included
  rtau events native    All native events
  rtau events r1c0      Whether a raw code opens

The names are for TAU_METRICS and for `rtau stat -e`.";

/// List the events that can be counted, and whether each opens here
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Only events whose name, kind or meaning contains this text, in any letter case
    filter: Option<String>,
}

/// What became of an attempt to count an entry.
struct Trial {
    entry: Entry,
    status: String,
    opens: bool,
    refusals: Vec<Refusal>,
}

impl Trial {
    fn new(host: &Machine, mut entry: Entry) -> Self {
        let plan = Plan::new(host, &[&entry.name], Subject::Thread);
        let (counted, refused) = (plan.metrics(), plan.refused());
        let mut status = match refused.first() {
            Some((_, refusal)) if counted.is_empty() => format!("no: {}", refusal.summary()),
            Some(_) => format!("{} of {}", counted.len(), counted.len() + refused.len()),
            None if counted.iter().any(|metric| metric.partial) => "yes, on some cores".to_owned(),
            None if counted.iter().any(|metric| metric.kernel_refused) => "yes, user space only".to_owned(),
            None if plan.hardware_groups() > host.core_pmus().len() => "yes, multiplexed".to_owned(),
            None => "yes".to_owned(),
        };
        if let Some(stand_in) = counted.iter().find_map(|metric| metric.stand_in.as_ref()) {
            status += ", approximated";
            if entry.kind == "preset" {
                entry.meaning += &format!("; here {stand_in}");
            }
        }
        Self {
            entry,
            status,
            opens: refused.is_empty(),
            refusals: refused.iter().map(|(_, why)| why.clone()).collect(),
        }
    }
}

pub fn run(args: &Args) -> Outcome {
    let (host, native) = (Machine::detect(), rtau_perf::native_catalogue());
    let native_count = native.as_ref().map(Vec::len);
    let mut entries = rtau_perf::catalogue(&host);
    let filter = args.filter.as_deref().map(str::trim).filter(|filter| !filter.is_empty());
    if let Some(filter) = filter {
        let wanted = filter.to_lowercase();
        entries.extend(native.into_iter().flatten());
        entries.retain(|entry| {
            [&entry.name, entry.kind, &entry.meaning].iter().any(|it| it.to_lowercase().contains(&wanted))
        });
        if entries.is_empty() {
            entries.push(Entry { name: filter.to_owned(), kind: "event", meaning: String::new() });
        }
    }
    let trials: Vec<Trial> = entries.into_iter().map(|entry| Trial::new(&host, entry)).collect();
    if let [Trial { entry, refusals, .. }] = &trials[..]
        && let Some(refusal) = refusals.iter().find(|refusal| entry.meaning.is_empty() && refusal.is_bad_name())
    {
        bail!("nothing matches `{}`: {refusal}", entry.name);
    }

    let mut out = terminal::stdout();
    write_machine(&mut out, &host, native_count)?;
    for kind in trials.chunk_by(|a, b| a.entry.kind == b.entry.kind) {
        write_kind(&mut out, kind)?;
    }
    write_reasons(&mut out, &trials)?;
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn write_machine(out: &mut impl Write, host: &Machine, native_count: Option<usize>) -> io::Result<()> {
    let mut line = |label: &str, text: &str| write_paragraph(out, &format!("{label:<15}"), text, &Style::new());
    line("CPU", &host.cpu_name())?;
    if host.core_pmus().is_empty() {
        line("Counter slots", "none")?;
    }
    for (index, pmu) in host.core_pmus().iter().enumerate() {
        match rtau_perf::usable_slots(host, index) {
            Ok(slots) => line("Counter slots", &format!("{slots} usable on {}, besides fixed counters", pmu.name))?,
            Err(refusal) => line("Counter slots", &format!("unknown on {} ({})", pmu.name, refusal.summary()))?,
        }
    }
    line("Reads", if rtau_perf::allows_user_reads(host) { "in user space" } else { "by system call" })?;
    if let Some(level) = host.paranoia() {
        line("Permission", &format!("kernel.perf_event_paranoid is {level}"))?;
    }
    let native = match native_count {
        None => "none, as libpfm4 is not installed".to_owned(),
        Some(0) => "none, as this libpfm4 does not know the CPU".to_owned(),
        Some(count) => format!("{} from libpfm4; `rtau events native` lists them", words::count(count as f64)),
    };
    line("Native events", &native)
}

fn write_kind(out: &mut impl Write, trials: &[Trial]) -> io::Result<()> {
    /// A few native names are far longer, and would push every meaning off the screen.
    const WIDEST_NAME: usize = 44;
    let name_width = trials.iter().map(|trial| trial.entry.name.len()).max().unwrap_or(0).min(WIDEST_NAME);
    let status_width = trials.iter().map(|trial| trial.status.len()).max().unwrap_or(0);
    writeln!(out, "\n{}", style(trials[0].entry.kind).bold())?;
    for Trial { entry, status, opens, .. } in trials {
        let status = style(format!("{status:<status_width$}"));
        let status = if *opens { status.green() } else { status.dim() };
        writeln!(out, "  {:<name_width$}  {status}  {}", plain(&entry.name), plain(&entry.meaning))?;
    }
    Ok(())
}

/// Each cause once, with its remedy.
fn write_reasons(out: &mut impl Write, trials: &[Trial]) -> io::Result<()> {
    let mut reasons: Vec<&Refusal> = Vec::new();
    for refusal in trials.iter().flat_map(|trial| &trial.refusals) {
        // The status has said all there is to say about an event that the CPU lacks.
        if !reasons.contains(&refusal) && !matches!(refusal, Refusal::NotOnThisCpu | Refusal::NoFormula) {
            reasons.push(refusal);
        }
    }
    for reason in reasons {
        writeln!(out)?;
        write_paragraph(out, "", &format!("{}: {reason}.", words::capitalised(reason.summary())), &Style::new())?;
    }
    Ok(())
}
