use std::fs;

use serde_json::json;

use crate::runs::{sent, solver, thread};
use crate::support::{Folder, SAMPLES, flat, with_async_worker};

fn records(csv: &str) -> Vec<csv::StringRecord> {
    csv::Reader::from_reader(csv.as_bytes()).into_records().map(Result::unwrap).collect()
}

#[test]
fn csv_has_a_row_for_each_thread_and_timer_or_path_even_without_calls() {
    let folder = Folder::new();
    folder.add("run", with_async_worker(0, 70));
    let expected = "\
rank,thread,metric,timer,calls,subrs,exclusive,inclusive,kind
0,0,TIME,.TAU application,1,0,0,1000000,timer
0,0,TIME,main,1,0,1000000,1000000,timer
0,0,TIME,.TAU application => main,1,0,1000000,1000000,path
0,1,TIME,.TAU application,1,0,0,70000,timer
0,1,TIME,fetch,0,0,70000,70000,timer
0,1,TIME,.TAU application => fetch,0,0,70000,70000,path
";
    assert_eq!(folder.rtau("export run --format csv").ok(), expected);
}

#[test]
fn csv_has_every_metric_or_the_chosen_one() {
    let folder = Folder::with_samples();
    let roots = |options: &str| -> Vec<String> {
        let rows = records(&folder.rtau(&format!("export ring-multi-metric --format csv {options}")).ok());
        let roots = rows.iter().filter(|row| &row[0] == "1" && &row[3] == ".TAU application");
        roots.map(|row| row[2].to_owned()).collect()
    };
    assert_eq!(roots(""), ["TIME", "CPU_TIME"]);
    assert_eq!(roots("--metric cpu_time"), ["CPU_TIME"]);
    let csv = folder.rtau("export ring-multi-metric --format csv").ok();
    assert!(csv.contains("\n1,0,CPU_TIME,.TAU application,1,1,223,29227,timer\n"), "{csv}");
}

#[test]
fn names_stay_text_in_every_format() {
    let folder = Folder::new();
    let names = ["=SUM(1,2)", "say \"a\", <b>&", "f<[u8; 4]>", "step 12"];
    folder.add_serial("run", &names.map(|name| (name, 1)));
    let rows = records(&folder.rtau("export run --format csv").ok());
    assert_eq!(rows[1..5].iter().map(|row| &row[3]).collect::<Vec<_>>(), ["'=SUM(1,2)", names[1], names[2], names[3]]);
    assert_eq!(folder.rtau("export run --format json").json()["threads"][0]["timers"][2]["name"], names[1]);
    let folded = folder.rtau("export run --format folded").ok();
    assert!(folded.contains(";f<[u8, 4]> 1000\n") && folded.contains(";step_12 1000\n"), "{folded}");
    let svg = folder.rtau("export run --format svg").ok();
    assert!(svg.contains("&lt;b&gt;&amp; (1,000 µs, 25.00%)") && !svg.contains("<b>"), "{svg}");
}

#[test]
fn json_has_everything_of_a_thread() {
    let folder = Folder::new();
    let [main, mut worker] = with_async_worker(0, 70);
    worker.events.push(sent(0, 2, 8.0));
    folder.add("run", [main, worker]);
    let run = folder.rtau("export run --format json").json();
    assert_eq!(run["metrics"], json!([{ "name": "TIME", "unit": "microseconds" }]));
    let worker = &run["threads"][1];
    assert_eq!((&worker["thread"], &worker["metadata"]["Hostname"]), (&json!(1.0), &json!("node0")));
    let timer = json!({
        "id": 2.0, "name": "fetch", "file": null, "line": null, "groups": "TAU_USER", "is_detail": false,
        "is_throttled": false, "kind": "timer", "calls": 0.0, "subrs": 0.0, "exclusive": [70e3], "inclusive": [70e3],
    });
    let path = json!({
        "frames": [".TAU application", "fetch"], "timer_ids": [0.0, 2.0], "kind": "timer",
        "calls": 0.0, "subrs": 0.0, "exclusive": [70e3], "inclusive": [70e3],
    });
    let event = json!({
        "name": "Message size sent to node 0", "count": 2.0, "min": 8.0, "max": 8.0, "mean": 8.0, "sum_of_squares": 128.0,
    });
    assert_eq!([&worker["timers"][1], &worker["paths"][0], &worker["events"][0]], [&timer, &path, &event]);
}

#[test]
fn folded_stacks_sum_over_ranks_and_threads() {
    let folder = Folder::new();
    folder.add("run", (0..2).flat_map(|rank| with_async_worker(rank, 70)));
    let expected = ".TAU application;fetch 140000\n.TAU application;main 2000000\n";
    assert_eq!(folder.rtau("export run --format folded").ok(), expected);
}

#[test]
fn folded_stacks_add_up_to_the_roots_with_whole_paths_cut_ones_or_none() {
    let folder = Folder::with_samples();
    for sample in SAMPLES {
        let rows = records(&folder.rtau(&format!("export {sample} --format csv --metric TIME")).ok());
        let roots = rows.iter().filter(|row| &row[3] == ".TAU application").map(|row| row[7].parse::<u64>().unwrap());
        let folded = folder.rtau(&format!("export {sample} --format folded")).ok();
        let stacks = folded.lines().map(|line| line.rsplit_once(' ').unwrap().1.parse::<u64>().unwrap());
        assert_eq!(stacks.sum::<u64>(), roots.sum::<u64>(), "{sample}");
    }
}

#[test]
fn a_name_that_starts_another_is_one_frame_of_the_flame_graph() {
    let folder = Folder::new();
    folder.add("run", [thread(0, 0, &[(0, "f", 1), (1, "h", 2), (0, "f g", 1)])]);
    let svg = folder.rtau("export run --format svg").ok();
    assert!(svg.contains("<title>f (3,000 µs, 75.00%)</title>"), "{svg}");
}

#[test]
fn a_failed_export_leaves_the_earlier_file() {
    let folder = Folder::new();
    folder.add("run", (0..2).map(|rank| flat(rank, 0, &[("f", 1)])));
    folder.rtau("export run --format csv -o out.csv").ok();
    let earlier = folder.read("out.csv");
    fs::write(folder.path("run/profile.1.0.0"), "").unwrap();
    folder.rtau("export run --format csv -o out.csv").fails(1, "profile.1.0.0:1: the file is empty");
    assert_eq!(folder.read("out.csv"), earlier);
    folder.rtau("export run --format csv --keep-going -o out.csv").fails(0, "Rank 1, thread 0 is left out");
    assert_eq!(records(&folder.read("out.csv")).len(), 3);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = Folder::with_samples();
    folder.add("run", solver());
    for line in ["csv", "json", "folded", "svg"].map(|format| format!("export ring-callpath-matrix --format {format}"))
    {
        let output = folder.rtau_into_closed_pipe(&line);
        assert_eq!((output.status, output.stderr.as_str()), (0, ""), "{line}");
    }
    assert_eq!(folder.rtau_into_closed_pipe("pprof run").stderr, "");
}

#[test]
fn csv_tells_samples_from_timers_and_keeps_text_after_a_semicolon() {
    let folder = Folder::new();
    folder.add_serial("run", &[("a;=1+1", 1), ("b; \"@c", 1), ("[SAMPLE] f", 1)]);
    let rows = records(&folder.rtau("export run --format csv").ok());
    let cells =
        Vec::from_iter(rows[1..].iter().map(|row| (row[3].trim_start_matches(".TAU application => "), &row[8])));
    let (a, b, sample) = ("a;'=1+1", "b;' \"@c", "[SAMPLE] f");
    assert_eq!(
        cells,
        [(a, "timer"), (b, "timer"), (sample, "sample"), (a, "path"), (b, "path"), (sample, "sample path")]
    );
}
