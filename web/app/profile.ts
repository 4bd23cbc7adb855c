// The parts of a profile, as the C code beside this folder writes them.

/** Column by column. A column of zeros is left out. */
export interface Table {
  rows: number;
  columns: Record<string, number[] | undefined>;
}

export type Place = "local" | "remote" | "hbm_local" | "hbm_remote" | "expander" | "unplaced";

/** An index into BINDING of palette.ts. */
export type Binding = number;

export interface CounterInfo {
  name: string;
  label: string;
  meaning: string;
  unit: "samples" | "cost" | "bytes" | "events" | "cycles" | "internal";
}

export interface MemoryNode {
  id: number;
  kind: "dram" | "hbm" | "expander";
  subtype: string;
  socket: number;
  /** Its own, which a node of plain memory lacks. */
  cpus: number[];
  bytes: number;
  bandwidth_mib_s: number;
  latency_ns: number;
  /** To each node in order: the firmware's distance, and what its pages are to these CPUs. */
  distances: number[];
  places: Place[];

  peak_bytes: number;
  touched_bytes: number;
}

/** `file` is an index into Profile.files. */
export interface SourcePoint {
  name: string;
  function: string | null;
  file: number | null;
  line: number;
}

export interface Line extends SourcePoint {
  /** In Profile.routines. */
  routine: number;
}

/** The lines of one function in one file and module. */
export interface Routine {
  name: string;
  module: string | null;
  file: number | null;
  line: number;
}

export interface Site extends SourcePoint {
  kind: string;
  allocator: string | null;
  traits: string[];
  allocations: number;
  bytes: number;
  peak_bytes: number;
}

export interface Thread {
  name: string;
  pid: number;
  tid: number;
  rank: number;
  begin_ns: number;
  end_ns: number;
  binding: Binding;
  main_node: number | null;
  node_changes: number;
}

export interface Rank {
  label: string;
  path: string;
  host: string;
  duration_ns: number;
  damage: string | null;
  /** In what it stands out from the others, if it does. */
  outlier_in: string | null;
}

/** Of the remote share, across the ranks. */
export interface Spread {
  least: number;
  median: number;
  most: number;
}

export interface Finding {
  rule: string;
  title: string;
  evidence: string;
  fix: string;
  /** The costliest of `sites`. */
  site: number | null;
  sites: number[];
  cost_share: number;
  share_basis: string;
  places: (SourcePoint & { role: string })[];
}

/** Each has a `slice` column when it comes from the part "slices". */
export interface Tables {
  /** By site, line and thread: every counter. */
  sites: Table;
  lines: Table;
  threads: Table;
  /** By thread, cpu_node and page_node: a weight. */
  traffic: Table;
  /** By site and line: a weight. */
  uses: Table;
}

/** On the whole run, from analysis/findings/verdict.h. */
export interface Verdict {
  placement:
    | "too-few-samples"
    | "one-node"
    | "unknown"
    | "no-traffic"
    | "minor"
    | "good"
    | "good-if-known"
    | "remote";
  /** In words: where the time went, the placement, and what there is to win. */
  time: string;
  sentence: string;
  gain: string | null;
  /** In Profile.sites: the one with the most remote cost, and its share of that cost. */
  worst_site: number | null;
  worst_site_share: number;
}

export interface Profile {
  version: string;
  sampler: string;
  cost_unit: "ns" | "cycles" | "events";
  is_hardware: boolean;
  complete: boolean;
  prediction: string | null;
  filter: string | null;
  duration_ns: number;
  enough_samples: number;
  verdict: Verdict;
  run: {
    command: string;
    mode: string;
    host: string;
    started_unix_s: number;
    ending: string | null;
    environment: string[];
  };
  machine: { cpu_model: string; kernel: string; numa_balancing: boolean; huge_pages: string };
  nodes: MemoryNode[];
  quality: {
    reason: string;
    frequency_hz: number;
    events: string[];
    lost_samples: number;
    lost_events: number;
    throttles: number;
    migrated_pages: number;
    balancer_migrated_pages: number;
    coverage: Record<string, "none" | "approximate" | "exact">;
  };
  notes: string[];
  counters: CounterInfo[];
  files: string[];
  routines: Routine[];
  lines: Line[];
  sites: Site[];
  threads: Thread[];
  ranks: Rank[];
  rank_spread: Spread;
  spreads: (Spread & { site: number; ranks: number; outliers: number[] })[];
  findings: Finding[];
  unchecked_rules: { rule: string; reason: string }[];
  has_diff: boolean;
  slice_ns: number;
  slice_count: number;
  /** By slice: every counter. */
  timeline: Table;
  tables: Tables;
}

/** A part's tables for the whole run and, unless that was too large, slice by slice. */
export interface Detail<T> {
  tables: T;
  slices: T | null;
}

export interface SiteTables {
  /** By line, thread and node: bytes, unpinned_bytes and inherited_samples. */
  touches: Table;
  /** By stack, and by cpu_node and page_node: a weight. */
  stacks: Table;
  traffic: Table;
  /** By thread: samples. */
  threads: Table;
  /** By thread and part: samples. */
  parts: Table;
  /** By node and part: samples and touched_bytes. */
  homes: Table;
}

export interface SitePart extends Detail<SiteTables> {
  part_count: number;
  /** Frames go outermost first. */
  stacks: { allocator: string | null; allocations: number; bytes: number; frames: SourcePoint[] }[];
  policies: { text: string; samples: number }[];
  resident: { node: number; bytes: number }[];
}

export interface SourcePart {
  text: string | null;
  problem: string | null;
  is_newer: boolean;
}

export interface Instruction {
  address: string;
  text: string;
  file: number | null;
  line: number;
  /** The key in the part's table, for an instruction that was sampled. */
  location: number | null;
}

export interface AssemblyPart extends Detail<{ locations: Table }> {
  instructions: Instruction[];
  problem: string | null;
}

export interface History {
  affinities: { time_ns: number; cpus: string; nodes: string; binding: Binding; cause: string }[];
  policies: { time_ns: number; text: string; is_default: boolean }[];
  stays: { begin_ns: number; end_ns: number; node: number | null; mixed: boolean }[];
}

export interface DiffSide {
  name: string;
  samples: number;
  cost: number;
  remote_cost: number;
  memory_cost: number;
  waiting_cost: number;
  unplaced_memory_cost: number;
}

export interface DiffRow {
  site: number | null;
  function: string | null;
  before: DiffSide | null;
  after: DiffSide | null;
  /** The word that `numaprof diff` prints. */
  verdict: string;
  remote_verdict: string;
}

export interface DiffPart {
  total: DiffRow;
  /** Both profiles are of the same sampler. */
  costs_compare: boolean;
  baseline_is_complete: boolean;
  rows: DiffRow[];
}
