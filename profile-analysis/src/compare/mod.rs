//! Compares runs: before and after a change, or over rank counts.

mod diff;
mod gate;
mod matching;
mod noise;
mod run;
mod scaling;

pub use diff::{Diff, DiffRow, Judgement};
pub use gate::{Check, Gate, Outcome};
pub use noise::{Change, Noise};
pub use run::{Measure, Run, Threads};
pub use scaling::{Curve, FactorCurve, Mode, Point, Scaling, TimerCurve};
