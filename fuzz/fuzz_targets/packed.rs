//! ParaProf's packed profiles, gzipped or not.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| rtau_fuzz::analyse([("run.ppk", data)]));
