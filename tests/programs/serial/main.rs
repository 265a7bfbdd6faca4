//! Small programs without MPI. The first argument picks one.

mod control;
mod pools;
mod shapes;
mod structure;
mod threads;

use std::process::Command;

fn main() {
    let scenario = std::env::args().nth(1).expect("name a scenario");
    match scenario.as_str() {
        "nothing" => rtau::metadata("unused", 1),
        "nested" => shapes::nested(),
        "awkward-names" => shapes::awkward_names(),
        "deep-recursion" => shapes::deep_recursion(),
        "long-paths" => shapes::long_paths(),
        "many-names" => shapes::many_names(),
        "threads-in-turn" => threads::in_turn(),
        "threads-at-once" => threads::at_once(),
        "threads-still-running" => threads::still_running(),
        "only-a-worker" => threads::only_a_worker(),
        "pool-skewed" => pools::share(1400, 600),
        "pool-even" => pools::share(800, 800),
        "pool-serial" => (pools::prepare(), pools::share(800, 800)).1,
        "pool-mutex" => pools::contend(),
        "slow-wait" => pools::serve(500),
        "no-wait" => pools::serve(0),
        "pauses" => control::pauses(),
        "hot-and-tiny" => control::hot_and_tiny(),
        "phases" => structure::phases(),
        "parameters" => structure::parameters(),
        "handovers" => structure::handovers(),
        "exit" => within_timers(|| std::process::exit(3)),
        "panic" => within_timers(|| panic!("as planned")),
        "chdir" => within_timers(|| std::env::set_current_dir("/").unwrap()),
        "print" => within_timers(|| eprintln!("the program runs")),
        "child" => within_timers(|| assert!(itself("nested").status().unwrap().success())),
        "orphan" => within_timers(|| drop(itself("outlive-parent").env_clear().spawn().unwrap())),
        "outlive-parent" => outlive_parent(),
        other => panic!("there is no scenario {other}"),
    }
}

fn within_timers(act: impl FnOnce()) {
    rtau::scope!("outer");
    rtau::scope!("inner");
    act();
}

fn itself(scenario: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.arg(scenario);
    command
}

fn outlive_parent() {
    while !std::path::Path::new("profile.0.0.0").exists() {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    shapes::nested();
}
