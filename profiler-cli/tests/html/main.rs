//! `rtau html`: the command, the numbers that it embeds, and pages in Chromium and Firefox.

mod browser;
mod chromium;
mod command;
mod comparisons;
mod evidence;
mod firefox;
mod large;
mod navigation;
mod numbers;
mod page;
mod runs;
#[path = "../../../tests/skipping.rs"]
mod skipping;
