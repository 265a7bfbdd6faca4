//! `rtau html`: the command, the numbers that it embeds, and the page in Chromium.

mod browser;
mod command;
mod large;
mod numbers;
mod page;
mod runs;
#[path = "../../../tests/skipping.rs"]
mod skipping;
