//! Who sends how much to whom.

use std::io;
use std::num::NonZero;

use anyhow::Result;
use console::style;
use rtau_analysis::binning::{Matrix, Pair};
use rtau_analysis::{Source, words};
use serde::Serialize;

use super::Section;
use super::run::Run;
use crate::sheet::Sheet;
use crate::table::Table;
use crate::terminal;

const MAX_SIDE: usize = 32;
/// Each stands for a quarter of the range up to the largest cell.
const SHADES: [&str; 4] = ["░", "▒", "▓", "█"];
const CELL_WIDTH: usize = 2;

pub struct Messages(Option<Matrix>);

#[derive(Serialize)]
struct Pairs<'a> {
    pairs: &'a [Pair],
}

impl Messages {
    pub fn new(run: &Run, source: &mut Source) -> Result<Self> {
        let args = run.args;
        let room = terminal::width().map_or(MAX_SIDE, |width| width.saturating_sub(12) / CELL_WIDTH);
        let pairs = if args.wants_everything() { usize::MAX } else { args.top.map_or(8, NonZero::get) };
        let side = room.clamp(4, MAX_SIDE) as u64;
        Ok(Self(Matrix::read(source, &run.summary, |id| args.selects(id), side, pairs)?))
    }
}

impl Section for Messages {
    fn write_text(&self, out: &mut dyn Sheet) -> io::Result<()> {
        out.title("Messages", "point-to-point bytes, from each row's rank to each column's")?;
        let Some(matrix) = &self.0 else {
            return out.remark("None were recorded by receiver. TAU does that only with TAU_COMM_MATRIX=1.");
        };
        write_heat_map(out, matrix)?;
        writeln!(out)?;
        let (bytes, messages) =
            matrix.cells.iter().fold((0.0, 0.0), |(bytes, count), cell| (bytes + cell.bytes, count + cell.messages));
        let total = format!("of {} in {}", words::bytes(bytes), words::counted(messages as usize, "message"));
        out.title("Heaviest pairs", &total)?;
        let mut table = Table::new(["bytes", "messages", "mean size", "ranks"]);
        for Pair { sender, receiver, bytes, messages } in &matrix.heaviest {
            let figures = [words::bytes(*bytes), words::count(*messages), words::bytes(bytes / messages)];
            table.row(figures, &format!("{sender} → {receiver}"));
        }
        out.table(&table)
    }

    fn json(&self) -> (&'static str, Box<dyn erased_serde::Serialize + '_>) {
        ("matrix", Box::new(Pairs { pairs: self.0.as_ref().map_or(&[], |matrix| &matrix.heaviest) }))
    }
}

fn write_heat_map(out: &mut dyn Sheet, matrix: &Matrix) -> io::Result<()> {
    let step = matrix.ranks_per_cell;
    let side = matrix.ranks.div_ceil(step) as usize;
    let mut grid = vec![vec![None; side]; side];
    for cell in &matrix.cells {
        let [row, column] =
            [cell.heaviest.sender, cell.heaviest.receiver].map(|rank| (u64::from(rank) / step) as usize);
        grid[row][column] = Some(cell.bytes);
    }
    let largest = matrix.cells.iter().map(|cell| cell.bytes).fold(0.0, f64::max);
    let shade =
        |bytes: f64| SHADES[((bytes / largest * SHADES.len() as f64).ceil() as usize).clamp(1, SHADES.len()) - 1];

    let digits = ((side as u64 - 1) * step).to_string().len();
    let cells_per_label = (digits + 1).div_ceil(CELL_WIDTH).next_power_of_two();
    let label = |column: usize| format!("{:<1$}", column as u64 * step, cells_per_label * CELL_WIDTH);
    let labels: String = (0..side).step_by(cells_per_label).map(label).collect();
    writeln!(out, "  {:digits$} {}", "", style(labels.trim_end()).dim())?;
    for (first_rank, row) in (0..).map(|row| row * step).zip(&grid) {
        let cell = |bytes: &Option<f64>| match *bytes {
            Some(bytes) => style(shade(bytes).repeat(CELL_WIDTH)).cyan().to_string(),
            None => style("· ").dim().to_string(),
        };
        let cells: String = row.iter().map(cell).collect();
        writeln!(out, "  {} {}", style(format!("{first_rank:>digits$}")).dim(), cells.trim_end())?;
    }

    let bound = |quarters: usize| words::bytes(largest * quarters as f64 / SHADES.len() as f64);
    let legend: Vec<_> = (1..).zip(SHADES).map(|(quarters, shade)| format!("{shade} ≤ {}", bound(quarters))).collect();
    out.remark(&format!("· none  {}", legend.join("  ")))?;
    if step > 1 {
        out.remark(&format!("Each cell sums {step} senders by {step} receivers."))?;
    }
    Ok(())
}
