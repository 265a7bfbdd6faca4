// The data that `rtau html` embeds. It is private to the page, which always comes from the same release.

export interface Page {
  title: string;
  subtitle: string;
  generator: string;
  member: { one: string; many: string };
  verdict: Verdict;
  timers: Record<number, Timer>;
  views: View[];
  kernel: Kernel | null;
  matrix: Matrix | null;
  metadata: { label: string; pairs: [key: string, value: string][] }[];
}

/** Each row has a part for each column. */
export interface Kernel {
  columns: string[];
  remark: string | null;
  is_traced: boolean;
  tables: { label: string; rows: { name: string; parts: [time: string, share: number][] }[]; left_out: number }[];
}

/** Finished sentences, so that the page need not know the kinds of findings. Names stand between backticks. */
export interface Verdict {
  headline: string;
  figures: { label: string; value: string; meaning: string }[];
  findings: { headline: string; details: string[]; saving: string | null; timer: number | null }[];
  notes: string[];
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

export type Kind = "compute" | "mpi" | "paused" | "startup";

export interface Timer {
  name: string;
  short: string;
  kind: Kind;
}

/** A value over some ranks. Only a bin knows the rank of its min. */
export type Spread = [min: number, mean: number, max: number, maxRank: number, minRank?: number];

/** One metric, either on each rank's main thread or summed over its threads. */
export interface View {
  metric: string;
  /** Times are in microseconds. */
  is_time: boolean;
  is_bytes: boolean;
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
