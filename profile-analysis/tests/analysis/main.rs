//! Reading, summarising and diagnosing, through files on disk.

mod census;
mod diagnosis;
mod interrupted;
mod kernel;
mod merged;
mod packed;
mod round_trip;
mod samples;
mod summary;
mod support;
mod text;
mod threads;
mod words;
mod xml;
