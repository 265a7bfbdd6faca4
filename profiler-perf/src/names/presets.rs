//! PAPI's presets as weighted sums of each core's own events.
//!
//! Where PAPI's table defines a preset for a core, the sum here counts the same; the tests compare the two, and check
//! each x86 code against libpfm4 by the name beside it. Unit masks of equal weight share a counter.
//!
//! The presets for cycles, instructions, branches and mispredictions work wherever perf's generic events do. The
//! others have formulas for these cores:
//!
//! | Cores | Presets that they lack |
//! |---|---|
//! | Intel Skylake to Granite Rapids; the P-cores of Alder Lake and Raptor Lake | |
//! | The E-cores of those two | L1 misses, all L2 presets but `L2_TCM`, floating point |
//! | AMD Zen 2 to Zen 5 | `L3_TCA`, `DP_OPS`, `SP_OPS`; `L3_TCM` is approximated |
//! | Arm Neoverse N1 to V3 | `BR_CN`, `L2_ICM`, `DP_OPS`, `SP_OPS`; `FP_OPS` on N1 |
//! | Fujitsu A64FX | `BR_CN`, `L2_ICM`, L3 |
//! | Other Arm cores | Those of N1, loads and stores, and any event that the core does not list in sysfs |
//!
//! Where PAPI defines a preset for one of these x86 cores or for A64FX, rtau counts the same events, except for Zen
//! 2's `L1_DCA`. Where it does not, rtau uses the nearest event, such as loads plus stores for `L1_DCA` on Intel.
//! Arm's loads, stores and operations include speculative ones, and its SVE operations assume the core's full vector
//! length.
//!
//! On Arm, `L3_TCA` and `L3_TCM` are the reads that reach and that miss the last level (`LL_CACHE_RD`,
//! `LL_CACHE_MISS_RD`). On Neoverse that is the system cache, provided that the firmware sets `CPUECTLR.EXTLLC`. rtau
//! cannot see that bit, so distrust counts that stay 0 or that equal each other. `L3D_CACHE_REFILL` is not used,
//! because it includes hits in the system cache.
//!
//! | Cores | Preset | Counted as |
//! |---|---|---|
//! | Zen 2 to Zen 5 | `L3_TCM` | Demand fills of the L1 data cache from DRAM, local or remote. Prefetched lines are left out, so it is no measure of bandwidth |
//! | Any that is not in the table above, such as Haswell, Zen 1, or Meteor Lake and newer | `L1_DCA`, `L1_DCM` | `L1-dcache-loads`, `L1-dcache-load-misses` |
//! | | `TLB_DM`, `TLB_IM` | `dTLB-load-misses`, `iTLB-load-misses` |
//! | Of those, Intel's | `L3_TCA`, `L3_TCM` | `LLC-loads`, `LLC-load-misses` |
//! | | `LD_INS`, `SR_INS` | `L1-dcache-loads`, `L1-dcache-stores` |
//!
//! The kernel decides what a generic event counts on each core, and may lack it. Its load events often leave stores
//! out. On Haswell the L1 misses include those of stores and the accesses do not, so the miss rate is too high. These
//! cores have no L2 or floating-point presets.

use super::{Recipe, Sum, generic, sysfs};
use crate::cpu::Core::{self, *};
use crate::event::Event;
use crate::machine::Machine;
use crate::refusal::Refusal;
use crate::text::same;

/// An event's raw code, and its name in libpfm4.
pub(super) type Native = (u64, &'static str);
pub(super) type Formula = &'static [(i64, Native)];

pub(super) struct Preset {
    pub(super) name: &'static str,
    pub(super) meaning: &'static str,
    /// The first that lists a core applies.
    formulas: &'static [(&'static [Core], Formula)],
    /// The generic event that means the same, for all other cores.
    generic: Option<&'static str>,
}

const INTEL: &[Core] = &[Skylake, IceLake, SapphireRapids, GoldenCove, Gracemont];
const INTEL_BIG: &[Core] = &[Skylake, IceLake, SapphireRapids, GoldenCove];
const INTEL_512: &[Core] = &[Skylake, IceLake, SapphireRapids];
const LAKES: &[Core] = &[Skylake, IceLake];
const SINCE_ICE_LAKE: &[Core] = &[IceLake, SapphireRapids, GoldenCove];
const COVES: &[Core] = &[SapphireRapids, GoldenCove];
const ZEN: &[Core] = &[Zen2, Zen3, Zen4, Zen5];
const ZEN_2_TO_4: &[Core] = &[Zen2, Zen3, Zen4];
const ZEN_3_TO_5: &[Core] = &[Zen3, Zen4, Zen5];
const ARM: &[Core] = &[NeoverseN1, NeoverseV1, NeoverseV2, A64fx, OtherArm];
const ARM_SERVER: &[Core] = &[NeoverseN1, NeoverseV1, NeoverseV2, A64fx];
const NEOVERSE: &[Core] = &[NeoverseN1, NeoverseV1, NeoverseV2];

const LOADS: Native = (0x81d0, "MEM_INST_RETIRED:ALL_LOADS");
const STORES: Native = (0x82d0, "MEM_INST_RETIRED:ALL_STORES");
const ATOM_LOADS: Native = (0x81d0, "MEM_UOPS_RETIRED:ALL_LOADS");
const ATOM_STORES: Native = (0x82d0, "MEM_UOPS_RETIRED:ALL_STORES");
const L1_FILLS: Native = (0x0151, "L1D:REPLACEMENT");
const L2_CODE_READS: Native = (0xe424, "L2_RQSTS:ALL_CODE_RD");
const L2_CODE_MISSES: Native = (0x2424, "L2_RQSTS:CODE_RD_MISS");
const L2_DEMANDS: Native = (0xe724, "L2_RQSTS:ALL_DEMAND_REFERENCES");
const LLC_REFERENCES: Native = (0x4f2e, "LLC_REFERENCES");
// Intel counts a fused multiply-add twice, so the weights are just the lanes.
const SCALARS: Native = (0x03c7, "FP_ARITH_INST_RETIRED:SCALAR_DOUBLE:SCALAR_SINGLE");
const FOUR_LANES: Native = (0x18c7, "FP_ARITH_INST_RETIRED:128B_PACKED_SINGLE:256B_PACKED_DOUBLE");
const EIGHT_LANES: Native = (0x60c7, "FP_ARITH_INST_RETIRED:256B_PACKED_SINGLE:512B_PACKED_DOUBLE");
const DOUBLE: Native = (0x01c7, "FP_ARITH_INST_RETIRED:SCALAR_DOUBLE");
const DOUBLE_128: Native = (0x04c7, "FP_ARITH_INST_RETIRED:128B_PACKED_DOUBLE");
const DOUBLE_256: Native = (0x10c7, "FP_ARITH_INST_RETIRED:256B_PACKED_DOUBLE");
const DOUBLE_512: Native = (0x40c7, "FP_ARITH_INST_RETIRED:512B_PACKED_DOUBLE");
const SINGLE: Native = (0x02c7, "FP_ARITH_INST_RETIRED:SCALAR_SINGLE");
const SINGLE_128: Native = (0x08c7, "FP_ARITH_INST_RETIRED:128B_PACKED_SINGLE");
const SINGLE_256: Native = (0x20c7, "FP_ARITH_INST_RETIRED:256B_PACKED_SINGLE");
const SINGLE_512: Native = (0x80c7, "FP_ARITH_INST_RETIRED:512B_PACKED_SINGLE");

const ZEN_ACCESSES: Native = (0x0729, "LS_DISPATCH:LD_ST_DISPATCH:STORE_DISPATCH:LD_DISPATCH");
const ZEN_L1_MISSES: Native = (0xe860, "REQUESTS_TO_L2_GROUP1:RD_BLK_L:RD_BLK_X:LS_RD_BLK_C_S:CHANGE_TO_X");
const ZEN5_L1_MISSES: Native = (0xe060, "REQUESTS_TO_L2_GROUP1:RD_BLK_L:RD_BLK_X:LS_RD_BLK_C_S");
const ZEN_CODE_READS: Native = (0x1060, "REQUESTS_TO_L2_GROUP1:CACHEABLE_IC_READ");
/// AMD counts its L3 only for groups of cores. This is the nearest event of a single one.
const ZEN_DRAM_FILLS: u64 = 0x4843;
const ZEN_ITLB_HITS: Native = (0x0084, "L1_ITLB_MISS_L2_ITLB_HIT");
const ZEN_DTLB_MISSES: Native = (
    0xff45,
    "L1_DTLB_MISS:TLB_RELOAD_1G_L2_MISS:TLB_RELOAD_2M_L2_MISS:TLB_RELOAD_COALESCED_PAGE_MISS:TLB_RELOAD_4K_L2_MISS:\
     TLB_RELOAD_1G_L2_HIT:TLB_RELOAD_2M_L2_HIT:TLB_RELOAD_COALESCED_PAGE_HIT:TLB_RELOAD_4K_L2_HIT",
);

/// Arm's events below this code are listed in `/sys` by the cores that have them.
const ARM_COMMON_EVENTS: u64 = 0x40;
const ARM_L1I_REFILLS: Native = (0x01, "L1I_CACHE_REFILL");
const ARM_L1D_REFILLS: Native = (0x03, "L1D_CACHE_REFILL");
const ARM_L2: Native = (0x16, "L2D_CACHE");
const ARM_L2_REFILLS: Native = (0x17, "L2D_CACHE_REFILL");
/// A refill is counted again when a demand and a prefetch meet on the same line.
const A64FX_L2_MISSES: Formula =
    &[(1, ARM_L2_REFILLS), (-1, (0x325, "L2D_SWAP_DM")), (-1, (0x326, "L2D_CACHE_MIBMCH_PRF"))];
const ARM_LOADS: Native = (0x70, "LD_SPEC");
const ARM_STORES: Native = (0x71, "ST_SPEC");
// Scalable operations are counted for each 128 bits of a vector.
const ARM_SCALABLE: Native = (0x80c0, "FP_SCALE_OPS_SPEC");
const ARM_FIXED: Native = (0x80c1, "FP_FIXED_OPS_SPEC");

const fn preset(name: &'static str, meaning: &'static str, formulas: &'static [(&[Core], Formula)]) -> Preset {
    Preset { name, meaning, formulas, generic: None }
}

impl Preset {
    const fn or_generic(self, name: &'static str) -> Self {
        Self { generic: Some(name), ..self }
    }
}

/// Generic events that come near a preset on a core without formulas. On AMD, the kernel's L1 loads include stores,
/// its last level can be L2, and many versions have a wrong code for L1 instruction misses.
const NEAREST: [(&str, &[Core], &str); 8] = [
    ("PAPI_LD_INS", &[OtherIntel], "L1-dcache-loads"),
    ("PAPI_SR_INS", &[OtherIntel], "L1-dcache-stores"),
    ("PAPI_L1_DCA", &[OtherIntel, Other], "L1-dcache-loads"),
    ("PAPI_L1_DCM", &[OtherIntel, Other], "L1-dcache-load-misses"),
    ("PAPI_L3_TCA", &[OtherIntel], "LLC-loads"),
    ("PAPI_L3_TCM", &[OtherIntel], "LLC-load-misses"),
    ("PAPI_TLB_DM", &[OtherIntel, Other], "dTLB-load-misses"),
    ("PAPI_TLB_IM", &[OtherIntel, Other], "iTLB-load-misses"),
];

#[rustfmt::skip]
pub(super) const PRESETS: &[Preset] = &[
    preset("PAPI_TOT_CYC", "Core clock cycles", &[]).or_generic("cycles"),
    preset("PAPI_REF_CYC", "Cycles of a clock that ignores frequency scaling", &[]).or_generic("ref-cycles"),
    preset("PAPI_TOT_INS", "Instructions completed", &[]).or_generic("instructions"),
    preset("PAPI_BR_INS", "Branches", &[
        (NEOVERSE, &[(1, (0x21, "BR_RETIRED"))]),
        (&[A64fx], &[(1, (0x12, "BR_PRED"))]),
    ]).or_generic("branches"),
    preset("PAPI_BR_CN", "Conditional branches", &[
        (&[Skylake], &[(1, (0x01c4, "BR_INST_RETIRED:CONDITIONAL"))]),
        (SINCE_ICE_LAKE, &[(1, (0x11c4, "BR_INST_RETIRED:COND"))]),
        (&[Gracemont], &[(1, (0x7ec4, "BR_INST_RETIRED:COND"))]),
        (ZEN, &[(1, (0x00d1, "RETIRED_CONDITIONAL_BRANCH_INSTRUCTIONS"))]),
    ]),
    preset("PAPI_BR_MSP", "Mispredicted branches (on Intel, the conditional ones)", &[
        (&[Skylake], &[(1, (0x01c5, "BR_MISP_RETIRED:CONDITIONAL"))]),
        (SINCE_ICE_LAKE, &[(1, (0x11c5, "BR_MISP_RETIRED:COND"))]),
        (&[Gracemont], &[(1, (0x7ec5, "BR_MISP_RETIRED:COND"))]),
        (&[NeoverseV2], &[(1, (0x22, "BR_MIS_PRED_RETIRED"))]),
    ]).or_generic("branch-misses"),
    preset("PAPI_LD_INS", "Loads", &[
        (INTEL_BIG, &[(1, LOADS)]),
        (&[Gracemont], &[(1, ATOM_LOADS)]),
        (ZEN, &[(1, (0x0129, "LS_DISPATCH:LD_DISPATCH"))]),
        (ARM_SERVER, &[(1, ARM_LOADS)]),
    ]),
    preset("PAPI_SR_INS", "Stores", &[
        (INTEL_BIG, &[(1, STORES)]),
        (&[Gracemont], &[(1, ATOM_STORES)]),
        (ZEN, &[(1, (0x0229, "LS_DISPATCH:STORE_DISPATCH"))]),
        (ARM_SERVER, &[(1, ARM_STORES)]),
    ]),
    preset("PAPI_LST_INS", "Loads and stores", &[
        (INTEL_BIG, &[(1, LOADS), (1, STORES)]),
        (&[Gracemont], &[(1, ATOM_LOADS), (1, ATOM_STORES)]),
        (ZEN, &[(1, ZEN_ACCESSES)]),
        (NEOVERSE, &[(1, ARM_LOADS), (1, ARM_STORES)]),
        (&[A64fx], &[(1, (0x72, "LDST_SPEC"))]),
    ]),
    preset("PAPI_L1_DCA", "L1 data cache accesses", &[
        (INTEL_BIG, &[(1, LOADS), (1, STORES)]),
        (&[Gracemont], &[(1, ATOM_LOADS), (1, ATOM_STORES)]),
        (ZEN, &[(1, ZEN_ACCESSES)]),
        (ARM, &[(1, (0x04, "L1D_CACHE"))]),
    ]),
    preset("PAPI_L1_DCM", "L1 data cache misses", &[
        (INTEL_BIG, &[(1, L1_FILLS)]),
        (ZEN_2_TO_4, &[(1, ZEN_L1_MISSES)]),
        (&[Zen5], &[(1, ZEN5_L1_MISSES)]),
        (ARM, &[(1, ARM_L1D_REFILLS)]),
    ]),
    preset("PAPI_L1_ICM", "L1 instruction cache misses", &[
        (INTEL_BIG, &[(1, L2_CODE_READS)]),
        (ZEN, &[(1, ZEN_CODE_READS)]),
        (ARM, &[(1, ARM_L1I_REFILLS)]),
    ]),
    preset("PAPI_L1_TCM", "L1 cache misses", &[
        (INTEL_BIG, &[(1, L1_FILLS), (1, L2_CODE_READS)]),
        (ZEN_2_TO_4, &[(1, ZEN_L1_MISSES), (1, ZEN_CODE_READS)]),
        (&[Zen5], &[(1, ZEN5_L1_MISSES), (1, ZEN_CODE_READS)]),
        (ARM, &[(1, ARM_L1D_REFILLS), (1, ARM_L1I_REFILLS)]),
    ]),
    preset("PAPI_L2_DCA", "L2 data cache accesses", &[
        (LAKES, &[(1, L2_DEMANDS)]),
        (COVES, &[(1, L1_FILLS)]),
        (ZEN_2_TO_4, &[(1, ZEN_L1_MISSES)]),
        (&[Zen5], &[(1, ZEN5_L1_MISSES)]),
        (ARM, &[(1, ARM_L2)]),
    ]),
    preset("PAPI_L2_DCM", "L2 data cache misses", &[
        (LAKES, &[(1, LLC_REFERENCES), (-1, L2_CODE_MISSES)]),
        (COVES, &[(1, (0x0821, "OFFCORE_REQUESTS:DATA_RD"))]),
        (ZEN, &[(1, (0x0864, "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:LS_RD_BLK_C"))]),
        (&[A64fx], A64FX_L2_MISSES),
        (ARM, &[(1, ARM_L2_REFILLS)]),
    ]),
    preset("PAPI_L2_ICM", "L2 instruction cache misses", &[
        (INTEL_BIG, &[(1, L2_CODE_MISSES)]),
        (ZEN, &[(1, (0x0164, "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:IC_FILL_MISS"))]),
    ]),
    preset("PAPI_L2_TCA", "L2 cache accesses", &[
        (LAKES, &[(1, L2_DEMANDS), (1, L2_CODE_READS)]),
        (COVES, &[(1, L1_FILLS), (1, L2_CODE_READS)]),
        (ZEN_2_TO_4, &[(1, ZEN_L1_MISSES), (1, ZEN_CODE_READS)]),
        (&[Zen5], &[(1, ZEN5_L1_MISSES), (1, ZEN_CODE_READS)]),
        (ARM, &[(1, ARM_L2)]),
    ]),
    preset("PAPI_L2_TCM", "L2 cache misses", &[
        (INTEL, &[(1, LLC_REFERENCES)]),
        (ZEN, &[(1, (0x0964, "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:LS_RD_BLK_C:IC_FILL_MISS"))]),
        (&[A64fx], A64FX_L2_MISSES),
        (ARM, &[(1, ARM_L2_REFILLS)]),
    ]),
    preset("PAPI_L3_TCA", "L3 cache accesses (on Arm, reads of the last level)", &[
        (INTEL, &[(1, LLC_REFERENCES)]),
        (ARM, &[(1, (0x36, "LL_CACHE_RD"))]),
    ]),
    preset("PAPI_L3_TCM", "L3 cache misses (on Arm, reads that miss the last level)", &[
        (INTEL, &[(1, (0x412e, "LLC_MISSES"))]),
        (&[Zen2], &[(1, (ZEN_DRAM_FILLS, "DATA_CACHE_REFILLS_FROM_SYSTEM:LS_MABRESP_LCL_DRAM:LS_MABRESP_RMT_DRAM"))]),
        (&[Zen3], &[(1, (ZEN_DRAM_FILLS, "DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM:MEM_IO_LCL:MEM_IO_RMT"))]),
        (&[Zen4, Zen5], &[(1, (ZEN_DRAM_FILLS, "DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM:DRAM_IO_NEAR:DRAM_IO_FAR"))]),
        // `L3D_CACHE_REFILL` counts whatever comes from outside the core's cluster, hits in the system cache too.
        (ARM, &[(1, (0x37, "LL_CACHE_MISS_RD"))]),
    ]),
    preset("PAPI_TLB_DM", "Data TLB misses (on AMD, of the first level)", &[
        (&[Skylake], &[
            (1, (0x0108, "DTLB_LOAD_MISSES:MISS_CAUSES_A_WALK")), (1, (0x0149, "DTLB_STORE_MISSES:MISS_CAUSES_A_WALK")),
        ]),
        (&[IceLake, Gracemont], &[
            (1, (0x0e08, "DTLB_LOAD_MISSES:WALK_COMPLETED")), (1, (0x0e49, "DTLB_STORE_MISSES:WALK_COMPLETED")),
        ]),
        (COVES, &[
            (1, (0x0e12, "DTLB_LOAD_MISSES:WALK_COMPLETED")), (1, (0x0e13, "DTLB_STORE_MISSES:WALK_COMPLETED")),
        ]),
        (ZEN, &[(1, ZEN_DTLB_MISSES)]),
        (ARM, &[(1, (0x2d, "L2D_TLB_REFILL"))]),
    ]),
    preset("PAPI_TLB_IM", "Instruction TLB misses", &[
        (&[Skylake], &[(1, (0x0185, "ITLB_MISSES:MISS_CAUSES_A_WALK"))]),
        (&[IceLake, Gracemont], &[(1, (0x0e85, "ITLB_MISSES:WALK_COMPLETED"))]),
        (COVES, &[(1, (0x0e11, "ITLB_MISSES:WALK_COMPLETED"))]),
        (&[Zen2], &[(1, ZEN_ITLB_HITS), (1, (0x0785, "L1_ITLB_MISS_L2_ITLB_MISS:IF1G:IF2M:IF4K"))]),
        (ZEN_3_TO_5, &[(1, ZEN_ITLB_HITS), (1, (0x0f85, "L1_ITLB_MISS_L2_ITLB_MISS:COALESCED4K:IF1G:IF2M:IF4K"))]),
        (&[A64fx], &[(1, (0x2e, "L2I_TLB_REFILL"))]),
        (ARM, &[(1, (0x02, "L1I_TLB_REFILL"))]),
    ]),
    preset("PAPI_FP_OPS", "Floating-point operations", &[
        (INTEL_512, &[(1, SCALARS), (2, DOUBLE_128), (4, FOUR_LANES), (8, EIGHT_LANES), (16, SINGLE_512)]),
        (&[GoldenCove], &[(1, SCALARS), (2, DOUBLE_128), (4, FOUR_LANES), (8, SINGLE_256)]),
        (&[Zen2, Zen3, Zen5], &[(1, (0x0f03, "RETIRED_SSE_AVX_FLOPS:ANY"))]),
        (&[Zen4], &[(1, (0x1f03, "RETIRED_SSE_AVX_FLOPS:ANY"))]),
        (&[NeoverseV2], &[(1, ARM_SCALABLE), (1, ARM_FIXED)]),
        (&[NeoverseV1], &[(2, ARM_SCALABLE), (1, ARM_FIXED)]),
        (&[A64fx], &[(4, ARM_SCALABLE), (1, ARM_FIXED)]),
    ]),
    preset("PAPI_DP_OPS", "Double-precision operations", &[
        (INTEL_512, &[(1, DOUBLE), (2, DOUBLE_128), (4, DOUBLE_256), (8, DOUBLE_512)]),
        (&[GoldenCove], &[(1, DOUBLE), (2, DOUBLE_128), (4, DOUBLE_256)]),
        (&[A64fx], &[(4, (0x80c6, "FP_DP_SCALE_OPS_SPEC")), (1, (0x80c7, "FP_DP_FIXED_OPS_SPEC"))]),
    ]),
    preset("PAPI_SP_OPS", "Single-precision operations", &[
        (INTEL_512, &[(1, SINGLE), (4, SINGLE_128), (8, SINGLE_256), (16, SINGLE_512)]),
        (&[GoldenCove], &[(1, SINGLE), (4, SINGLE_128), (8, SINGLE_256)]),
        (&[A64fx], &[(4, (0x80c4, "FP_SP_SCALE_OPS_SPEC")), (1, (0x80c5, "FP_SP_FIXED_OPS_SPEC"))]),
    ]),
];

impl Preset {
    pub(super) fn formula(&self, core: Core) -> Option<Formula> {
        self.formulas.iter().find(|(cores, _)| cores.contains(&core)).map(|&(_, formula)| formula)
    }

    /// The events on one type of core, and what they count if that only comes near the preset.
    fn sum(&self, machine: &Machine, index: usize) -> Option<(Sum, Option<String>)> {
        let pmu = &machine.cores[index];
        let core = machine.core(pmu);
        let exists = |&(_, (code, name)): &(i64, Native)| {
            !ARM.contains(&core) || code >= ARM_COMMON_EVENTS || sysfs::lists(machine, &pmu.name, name)
        };
        if let Some(formula) = self.formula(core).filter(|formula| formula.iter().all(exists)) {
            let mut sum = Vec::new();
            for &(weight, (code, _)) in formula {
                sum.push((weight, Event::new(pmu.kind, code).on_core(index)));
            }
            let is_dram_fills = matches!(formula, [(_, (ZEN_DRAM_FILLS, _))]);
            return Some((sum, is_dram_fills.then(|| "demand fills from DRAM, without prefetches".to_owned())));
        }
        let nearest = NEAREST.iter().find(|row| row.0 == self.name && row.1.contains(&core)).map(|row| row.2);
        let sum = generic::find(machine, self.generic.or(nearest)?)?.sums.swap_remove(index);
        Some((sum, nearest.map(|name| format!("the kernel's generic {name}"))))
    }
}

pub(super) fn find(machine: &Machine, name: &str) -> Option<Result<Recipe, Refusal>> {
    let preset = PRESETS.iter().find(|preset| same(preset.name, name))?;
    let mut recipe = Recipe::new(preset.name, Vec::new());
    for index in 0..machine.cores.len() {
        if let Some((sum, stand_in)) = preset.sum(machine, index) {
            recipe.sums.push(sum);
            recipe.stand_in = recipe.stand_in.or(stand_in);
        }
    }
    Some(match recipe.sums.is_empty() {
        false => Ok(recipe),
        true if machine.has_pmu() => Err(Refusal::NoFormula),
        true => Err(Refusal::NoPmu),
    })
}
