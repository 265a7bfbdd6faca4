//! Runs real programs and checks the files that they leave.

mod cluster;
mod control;
mod counter_commands;
mod earlier_runs;
mod endings;
mod files;
mod harmless;
mod kernel;
mod mpi_collectives;
mod mpi_endings;
mod mpi_examples;
mod mpi_jobs;
mod mpi_merged;
mod mpi_messages;
mod mpi_traces;
mod names;
mod network_files;
mod openmp;
mod readers;
mod reports;
mod run_libraries;
mod run_mpi;
mod run_serial;
mod sampling;
mod saves;
mod serial;
mod stacks;
mod streams;
mod structure;
mod support;
mod threads;
mod timeline;
mod torture;
mod traces;
mod waiting;

const SCENARIOS: &str = env!("CARGO_BIN_EXE_serial-scenarios");
