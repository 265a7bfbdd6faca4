//! One program, with and without the attribute. `rtau cargo` is tested on the same one.

include!("program.rs");

program!(mod plain { fn });
program!(#[rtau::profiled] mod on_blocks { fn });
program!(mod on_functions { #[rtau::profiled] fn });
program!(#[rtau::profiled] mod on_both { #[rtau::profiled(group = "OWN")] fn });
program!(#[rtau::profiled] mod skipped { #[rtau::profiled(skip)] fn });

#[test]
fn a_fragment_means_the_same_with_the_attribute() {
    for annotated in [on_blocks::values(), on_functions::values(), on_both::values(), skipped::values()] {
        assert_eq!(annotated, plain::values());
    }
}

#[test]
fn functions_with_fragments_are_timed() {
    let timed = |values: fn() -> String| {
        let profile = crate::support::record(|| drop(values()));
        profile.timers.iter().filter(|timer| timer.name.contains("::")).count()
    };
    // The block also covers `values`, `ready`, `both` and the two `item`s.
    assert_eq!([plain::values, on_functions::values, on_blocks::values, skipped::values].map(timed), [0, 15, 20, 5]);
}
