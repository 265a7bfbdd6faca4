// The data that a page embeds. It is private to the page, which always comes from the same release.

export interface Common {
  title: string;
  subtitle: string;
  generator: string;
  sheets: Sheet[];
}

/** Of `rtau html`. */
export interface Page extends Common {
  kind: "run";
  member: { one: string; many: string };
  verdict: Verdict;
  timers: Record<number, Timer>;
  views: View[];
  /** Of the main threads, and of all. */
  lines: [HotLine[], HotLine[]];
  /** One for each metric, or none. */
  rosters: PackedRoster[];
  hosts: [firstRank: number, host: string][];
  /** Each packed bin has the shares of work, waiting, transfer and files, and then the bytes of memory. */
  course: { bin_us: number; job: string; ranks: Record<number, string> } | null;
  matrix: Matrix | null;
  metadata: { label: string; pairs: [key: string, value: string][] }[];
}

/** Of `rtau diff`. */
export interface DiffPage extends Common {
  kind: "diff";
  unit: Unit;
  /** Of the main threads, and of the workers. */
  trees: { frames: DiffFrame[]; left_out: number }[];
}

export interface DiffFrame {
  parent: number | null;
  name: string;
  short: string;
  /** Whether the exclusive value changed by more than noise, and by enough to matter. */
  is_notable: boolean;
  base: Size;
  new: Size;
}

/** Of `rtau scaling`. The first panel has ratios, and the second values. */
export interface ScalingPage extends Common {
  kind: "scaling";
  unit: Unit;
  axis: string;
  sizes: [size: number, label: string][];
  panels: { label: string; is_linear: boolean; lines: Curve[] }[];
}

export interface Curve {
  label: string;
  is_reference: boolean;
  points: [size: number, value: number][];
}

export interface Unit {
  /** Times are in microseconds. */
  is_time: boolean;
  is_bytes: boolean;
}

/** A part of the terminal's report, in finished words and figures. */
export interface Sheet {
  id: string;
  label: string;
  blocks: ({ title: string; remark: string } | { text: string; is_remark: boolean } | SheetTable)[];
}

/** The last heading is that of the names. A row's parts are the values of its figures from `first_part` on. */
export interface SheetTable {
  headings: string[];
  first_part: number;
  rows: [name: string, figures: string[], depth: number, timer: number | null, parts: number[]][];
}

/** Finished sentences, so that the page need not know the kinds of findings. Names stand between backticks. */
export interface Verdict {
  headline: string;
  figures: { label: string; value: string; meaning: string }[];
  efficiencies: { depth: number; label: string; value: string; meaning: string; fraction: number }[];
  findings: Finding[];
  notes: string[];
}

export interface Finding {
  headline: string;
  details: string[];
  saving: string | null;
  timer: number | null;
  rank: number | null;
  sections: string[];
}

export interface HotLine {
  timer: number;
  file: string;
  line: number;
  share: number;
  samples: number;
  within: string | null;
  source: [firstLine: number, lines: string[]] | null;
}

/** Each thread has three totals (work, MPI, other threads), and then `measures` values for each timer. */
export interface PackedRoster {
  timers: number[];
  /** 1 for exclusive values, or 3 with inclusive ones and calls. */
  measures: number;
  sums_workers: boolean;
  blocks: [firstRank: number, ranks: number, firstThread: number, threads: number][];
  values: string;
}

/** Neighbouring ranks that share a column; `ranks` of them have a profile. `mean` has a number for each layer. */
export interface Bin {
  first: number;
  last: number;
  ranks: number;
  mean: number[];
  busiest: Bar;
  idlest: Bar;
}

export type Kind = "compute" | "mpi" | "paused" | "startup" | "routine";

export interface Timer {
  name: string;
  short: string;
  kind: Kind;
  is_root: boolean;
}

/** A value over some ranks. Only a bin knows the rank of its min. */
export type Spread = [min: number, mean: number, max: number, maxRank: number, minRank?: number];

/** One metric, either on each rank's main thread or summed over its threads. */
export interface View extends Unit {
  metric: string;
  metric_index: number;
  /** The callee's means over ranks, the largest first. */
  edges: [caller: number, callee: number, inclusive: number, calls: number | null][];
  /** The frames are phases, each with the exclusive values of the timers in it. */
  by_phase: boolean;
  is_wall_clock: boolean;
  all_threads: boolean;
  /** The mean over ranks of all exclusive values, without start-up and pauses. */
  total: number;
  rows: Row[];
  rows_left_out: number;
  layers: Layer[];
  bins: Bin[];
  /** Each after its parent. */
  frames: Frame[];
  frames_left_out: number;
  unrooted_paths: number;
  busiest_rank: number;
}

export interface Row {
  timer: number;
  /** Null for a function that is known from samples. */
  calls: number | null;
  exclusive: Spread;
  inclusive: Spread;
  /** The exclusive max less the mean, taken before rounding. */
  excess: number;
  /** The share of its time in which the metric was counted. */
  counted: number;
  /** In a sum over threads: the thread with the most exclusive, and the same for inclusive. */
  threads: [rank: number, thread: number, value: number][] | null;
  /** One spread for each bin; `null` where the page had no room. */
  binned: { exclusive: Spread[]; inclusive: Spread[] } | null;
}

/** A slice of the stacked bars: one timer, or with `null` all other timers of a kind. */
export interface Layer {
  timer: number | null;
  kind: Kind;
}

export interface Bar {
  rank: number;
  outside_mpi: number;
  values: number[];
}

export type Size = [inclusive: number, exclusive: number];

export interface Frame {
  parent: number | null;
  /** The same in every view. */
  path: number | null;
  timer: number;
  inclusive: Spread;
  /** The mean over ranks. */
  exclusive: number;
  busiest: Size;
  /** Inclusive means, if worker threads ran below this frame without having called it. */
  handed_over: [main: number, workers: number] | null;
}

export interface Matrix {
  /** Cell `i` of an axis starts at rank `i * ranks_per_cell`. */
  ranks_per_cell: number;
  ranks: number;
  cells: Cell[];
  heaviest: Pair[];
}

export type Pair = [sender: number, receiver: number, bytes: number, messages: number];
export type Cell = [bytes: number, messages: number, heaviest: Pair];
