mod published;

use std::fs;

use tempfile::TempDir;

use super::*;

/// A made-up machine: its `/proc/cpuinfo`, and files in its directory of PMUs.
fn machine(cpuinfo: &str, files: &[(&str, &str)]) -> (TempDir, Machine) {
    let root = TempDir::new().unwrap();
    let pmu_files = files.iter().map(|(name, text)| (format!("sys/bus/event_source/devices/{name}"), *text));
    for (name, text) in pmu_files.chain([("proc/cpuinfo".to_owned(), cpuinfo)]) {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{text}\n")).unwrap();
    }
    let machine = Machine::at(root.path().to_str().unwrap());
    (root, machine)
}

fn zen4() -> (TempDir, Machine) {
    let files = [
        ("cpu/type", "4"),
        ("cpu/format/event", "config:0-7,32-35"),
        ("cpu/format/umask", "config:8-15"),
        ("cpu/format/edge", "config:18"),
        ("cpu/format/ldlat", "config1:0-15"),
        ("cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3"),
        ("power/type", "9"),
        ("power/cpumask", "0"),
        ("power/events/energy-pkg", "event=0x02"),
    ];
    machine("processor\t: 0\nvendor_id\t: AuthenticAMD\ncpu family\t: 25\nmodel\t\t: 17\nmodel name\t: EPYC", &files)
}

fn alder_lake() -> (TempDir, Machine) {
    let files = [("cpu_core/type", "4"), ("cpu_core/cpus", "0-7"), ("cpu_atom/type", "10"), ("cpu_atom/cpus", "8-11")];
    machine("processor : 0\nvendor_id : GenuineIntel\ncpu family : 6\nmodel : 151", &files)
}

fn recipe(machine: &Machine, name: &str) -> Recipe {
    resolve(machine, name, Subject::Thread).unwrap()
}

/// The weight, type and first configuration word of each event.
fn codes(machine: &Machine, name: &str) -> Vec<(i64, u32, u64)> {
    recipe(machine, name).sums.concat().iter().map(|&(weight, event)| (weight, event.kind, event.config[0])).collect()
}

fn refusal(machine: &Machine, name: &str) -> String {
    resolve(machine, name, Subject::Thread).unwrap_err().to_string()
}

#[test]
fn lists_split_as_in_tau_and_keep_names_whole() {
    let cases: [(&str, &[&str]); 9] = [
        ("TIME:PAPI_TOT_CYC", &["TIME", "PAPI_TOT_CYC"]),
        (" TIME , A:B |cycles,\r\n", &["TIME", "A:B", "cycles"]),
        ("A:B,", &["A:B"]),
        ("TIME:cycles:u:faults", &["TIME", "cycles:u", "faults"]),
        ("TIME:mem:0x10/8:w:cs", &["TIME", "mem:0x10/8:w", "cs"]),
        ("mem:0x10/8:w,cs", &["mem:0x10/8:w", "cs"]),
        ("cpu/event=1,umask=2/u,cs", &["cpu/event=1,umask=2/u", "cs"]),
        ("TIME:cpu/event=1,umask=2/", &["TIME", "cpu/event=1,umask=2/"]),
        (" ", &[]),
    ];
    for (list, names) in cases {
        assert_eq!(split_tau_metrics(list), names, "{list:?}");
    }
    assert_eq!(split_events("A:B"), ["A:B"]);
}

#[test]
fn names_in_any_case_get_their_usual_spelling_once() {
    let names = ["time", "CPU-Cycles", "IPC", "papi_l1_dcm", "l1-DCACHE-load-misses:U", "cpu_time", "R1A8"];
    let resolved: Vec<_> = resolve_all(&zen4().1, &names, Subject::Thread).into_iter().map(|(name, _)| name).collect();
    assert_eq!(resolved, ["cycles", "instructions", "PAPI_L1_DCM", "L1-dcache-load-misses:u", THREAD_CPU_TIME, "r1a8"]);
}

#[test]
fn generic_events_have_the_kernels_codes() {
    let (_root, machine) = zen4();
    assert_eq!(codes(&machine, "branch-misses"), [(1, 0, 5)]);
    assert_eq!(codes(&machine, "faults"), [(1, 1, 2)]);
    assert_eq!(codes(&machine, "LLC-store-misses"), [(1, 3, 0x1_0102)]);
    assert_eq!(codes(&machine, "dTLB-prefetches"), [(1, 3, 0x0203)]);
}

#[test]
fn every_member_of_a_set_is_a_name() {
    let (_root, machine) = alder_lake();
    for member in SETS.iter().flat_map(|(.., members)| *members) {
        assert_eq!(recipe(&machine, member).name, *member);
    }
}

#[test]
fn terms_fill_the_bits_that_sysfs_gives() {
    let (_root, machine) = zen4();
    assert_eq!(codes(&machine, "CPU/event=0x1c2, umask=3,edge/"), [(1, 4, 0x1_0004_03c2)]);
    let event = recipe(&machine, "cpu/mem-loads,ldlat=30/k").sums[0][0].1;
    assert_eq!((event.config, event.mode, event.core), ([0x1cd, 30, 0], Mode::Kernel, Some(0)));
    assert_eq!(codes(&machine, "Mem-Loads"), [(1, 4, 0x1cd)]);
    assert_eq!(recipe(&machine, "cpu/config=7,name=Mine/").name, "Mine");
}

#[test]
fn a_wrong_term_is_named() {
    let (_root, machine) = zen4();
    assert_eq!(refusal(&machine, "cpu/umask=256/"), "256 does not fit in the 8 bits of umask");
    assert_eq!(refusal(&machine, "cpu/umask=x/"), "\"x\" is not a number");
    assert!(refusal(&machine, "cpu/mask=1/").contains("no event or term \"mask\"; its terms are edge, event"));
    assert!(refusal(&machine, "cpu/event=1").contains("both slashes"));
    assert!(refusal(&machine, "gpu/event=1/").ends_with("it has cpu, power"));
    assert!(refusal(&machine, "power/energy-pkg/").contains("whole socket"));
}

#[test]
fn breakpoints_are_spelt_as_in_perf() {
    let (_root, machine) = zen4();
    let parsed =
        |name| recipe(&machine, name).sums[0].first().map(|(_, event)| (event.config, event.breakpoint_access));
    assert_eq!(parsed("mem:0x1000"), Some(([0, 0x1000, 4], abi::HW_BREAKPOINT_RW)));
    assert_eq!(parsed("MEM:4096/8:W:u"), Some(([0, 0x1000, 8], abi::HW_BREAKPOINT_W)));
    for wrong in ["mem:", "mem:0x10/9", "mem:0x10:wx", "mem:here"] {
        assert!(refusal(&machine, wrong).starts_with("a breakpoint is"), "{wrong}");
    }
}

#[test]
fn a_misspelt_name_gets_the_nearest() {
    let (_root, machine) = zen4();
    for (wrong, right) in [("cylces", "cycles"), ("page_faults", "page-faults"), ("L1_DCM", "PAPI_L1_DCM")] {
        assert!(refusal(&machine, wrong).contains(&format!("did you mean {right}?")), "{}", refusal(&machine, wrong));
    }
    assert!(!refusal(&machine, &"é".repeat(100_000)).contains("did you mean"));
}

#[test]
fn presets_follow_the_cpu() {
    let (_root, machine) = zen4();
    assert_eq!(codes(&machine, "PAPI_FP_OPS"), [(1, 4, 0x1f03)]);
    assert_eq!(recipe(&machine, "PAPI_FP_OPS").stand_in, None);
    assert_eq!(resolve(&machine, "PAPI_L3_TCA", Subject::Thread), Err(Refusal::NoFormula));
}

#[test]
fn amd_has_its_fills_from_dram_for_l3_misses_and_says_so() {
    let (_root, machine) = zen4();
    assert_eq!(codes(&machine, "PAPI_L3_TCM"), [(1, 4, 0x4843)]);
    assert_eq!(recipe(&machine, "PAPI_L3_TCM:u").stand_in.unwrap(), "demand fills from DRAM, without prefetches");
}

#[test]
fn an_unknown_intel_core_gets_generic_events_that_are_marked() {
    let (_root, haswell) = machine("vendor_id : GenuineIntel\ncpu family : 6\nmodel : 63", &[("cpu/type", "4")]);
    let expected = [
        ("PAPI_LD_INS", 0x0_0000, "L1-dcache-loads"),
        ("PAPI_SR_INS", 0x0_0100, "L1-dcache-stores"),
        ("PAPI_L1_DCA", 0x0_0000, "L1-dcache-loads"),
        ("PAPI_L1_DCM", 0x1_0000, "L1-dcache-load-misses"),
        ("PAPI_L3_TCA", 0x0_0002, "LLC-loads"),
        ("PAPI_L3_TCM", 0x1_0002, "LLC-load-misses"),
        ("PAPI_TLB_DM", 0x1_0003, "dTLB-load-misses"),
        ("PAPI_TLB_IM", 0x1_0004, "iTLB-load-misses"),
    ];
    for (preset, code, generic) in expected {
        assert_eq!(codes(&haswell, preset), [(1, 3, code)], "{preset}");
        assert_eq!(recipe(&haswell, preset).stand_in, Some(format!("the kernel's generic {generic}")));
    }
    assert_eq!(codes(&haswell, "PAPI_TOT_INS"), [(1, 0, 1)]);
    assert_eq!(recipe(&haswell, "PAPI_TOT_INS").stand_in, None);
    assert_eq!(resolve(&haswell, "PAPI_FP_OPS", Subject::Thread), Err(Refusal::NoFormula));
}

#[test]
fn an_unknown_hybrid_cpu_gets_the_generic_event_of_each_core_type() {
    let files = [("cpu_core/type", "4"), ("cpu_core/cpus", "0-7"), ("cpu_atom/type", "10"), ("cpu_atom/cpus", "8-11")];
    let (_root, meteor_lake) = machine("vendor_id : GenuineIntel\ncpu family : 6\nmodel : 170", &files);
    assert_eq!(codes(&meteor_lake, "PAPI_L3_TCM"), [(1, 3, 4 << 32 | 0x1_0002), (1, 3, 10 << 32 | 0x1_0002)]);
}

#[test]
fn an_unknown_amd_core_gets_no_generic_event_that_means_something_else_there() {
    let (_root, zen1) = machine("vendor_id : AuthenticAMD\ncpu family : 23\nmodel : 1", &[("cpu/type", "4")]);
    assert_eq!(codes(&zen1, "PAPI_L1_DCM"), [(1, 3, 0x1_0000)]);
    for preset in ["PAPI_LD_INS", "PAPI_L1_ICM", "PAPI_L3_TCM"] {
        assert_eq!(resolve(&zen1, preset, Subject::Thread), Err(Refusal::NoFormula), "{preset}");
    }
}

/// An Arm core that lists these events.
fn arm(implementer: u32, part: u32, events: &[&str]) -> (TempDir, Machine) {
    let events: Vec<String> = events.iter().map(|event| format!("armv8/events/{event}")).collect();
    let mut files = vec![("armv8/type", "8"), ("armv8/cpus", "0-1")];
    files.extend(events.iter().map(|event| (event.as_str(), "")));
    machine(&format!("processor : 0\nCPU implementer : {implementer:#x}\nCPU part : {part:#x}"), &files)
}

#[test]
fn a_hit_in_the_system_cache_of_a_neoverse_is_no_l3_miss() {
    let (_root, machine) = arm(0x41, 0xd4f, &["l3d_cache", "l3d_cache_refill", "ll_cache_rd", "ll_cache_miss_rd"]);
    assert_eq!(["PAPI_L3_TCA", "PAPI_L3_TCM"].map(|name| codes(&machine, name)), [[(1, 8, 0x36)], [(1, 8, 0x37)]]);
    let (_root, machine) = arm(0x41, 0xd4f, &["l3d_cache_refill"]);
    assert_eq!(resolve(&machine, "PAPI_L3_TCM", Subject::Thread), Err(Refusal::NoFormula));
}

#[test]
fn a64fx_has_formulas_of_its_own() {
    let (_root, machine) = arm(0x46, 1, &["l2d_cache_refill", "l1i_tlb_refill", "l2i_tlb_refill", "br_pred"]);
    for name in ["PAPI_L2_DCM", "PAPI_L2_TCM"] {
        assert_eq!(codes(&machine, name), [(1, 8, 0x17), (-1, 8, 0x325), (-1, 8, 0x326)]);
    }
    let singles = ["PAPI_TLB_IM", "PAPI_BR_INS", "PAPI_LST_INS"].map(|name| codes(&machine, name));
    assert_eq!(singles, [[(1, 8, 0x2e)], [(1, 8, 0x12)], [(1, 8, 0x72)]]);
}

#[test]
fn a_hybrid_cpu_gets_a_sum_for_each_core_type_that_has_the_event() {
    let (_root, machine) = alder_lake();
    assert_eq!(codes(&machine, "instructions"), [(1, 0, 4 << 32 | 1), (1, 0, 10 << 32 | 1)]);
    assert_eq!(codes(&machine, "PAPI_BR_CN"), [(1, 4, 0x11c4), (1, 10, 0x7ec4)]);
    assert_eq!(codes(&machine, "PAPI_L1_DCM"), [(1, 4, 0x151)]);
    assert!(!crate::allows_user_reads(&machine));
}

#[test]
fn an_arm_preset_needs_the_core_to_list_its_events() {
    let (_root, machine) = arm(0x41, 0xd40, &["l1d_cache_refill"]);
    assert_eq!(codes(&machine, "PAPI_L1_DCM"), [(1, 8, 3)]);
    assert_eq!(codes(&machine, "PAPI_FP_OPS"), [(2, 8, 0x80c0), (1, 8, 0x80c1)]);
    assert_eq!(resolve(&machine, "PAPI_L3_TCM", Subject::Thread), Err(Refusal::NoFormula));
}

#[test]
fn each_core_type_is_known_by_its_own_paragraph_of_cpuinfo() {
    let cpuinfo = [(0, 0xd40), (1, 0xd40), (2, 0xd4f), (3, 0xd0c)]
        .map(|(cpu, part)| format!("processor\t: {cpu}\nCPU implementer\t: 0x41\nCPU part\t: {part:#x}\n\n"));
    let files = [("a/type", "9"), ("a/cpus", "2"), ("b/type", "8"), ("b/cpus", "0-1")];
    let (_root, machine) = machine(&cpuinfo.concat(), &files);
    assert_eq!(codes(&machine, "PAPI_FP_OPS"), [(2, 8, 0x80c0), (1, 8, 0x80c1), (1, 9, 0x80c0), (1, 9, 0x80c1)]);
}

#[test]
fn a_list_past_the_limit_is_cut_with_a_reason() {
    let names: Vec<String> = (0..10_000).map(|code| format!("r{code:x}")).collect();
    let resolved = resolve_all(&zen4().1, &names.iter().map(String::as_str).collect::<Vec<_>>(), Subject::Thread);
    assert_eq!(resolved.iter().filter(|(_, recipe)| recipe.is_ok()).count(), MAX_METRICS);
    assert!(resolved[MAX_METRICS].1.clone().unwrap_err().to_string().starts_with("at most 128"));
}
