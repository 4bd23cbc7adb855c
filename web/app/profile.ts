// The parts of a profile, as the C code beside this folder writes them.

/** Column by column. A column of zeros is left out, and a copy of another is that one's name. */
export interface Table {
  rows: number;
  columns: Record<string, number[] | string | undefined>;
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
  variable: string | null;
  statement: string | null;
  allocator: string | null;
  /** Innermost first: the wrappers that were passed, and the callers on the costliest path. */
  through: SourcePoint[];
  callers: SourcePoint[];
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
}

/** Of the remote part of all cost, across the ranks. */
export interface Spread {
  text: string;
  ranks: number;
  min: number | null;
  median: number | null;
  max: number | null;
  has_too_few_samples: boolean;
  left_out: number;
  outliers: { rank: number; reason: string }[];
}

/** The most that a fix could win, as a share of the run time and in seconds. */
export interface Gain {
  gain_high: number | null;
  gain_high_s: number | null;
}

export interface Finding extends Gain {
  rule: string;
  title: string;
  evidence: string;
  fix: string;
  /** The costliest first. */
  sites: number[];
  cost_share: number | null;
  share_basis: string;
  places: (SourcePoint & { role: string })[];
}

export interface WhatIf {
  name: string;
  title: string;
  remote_memory_share: number | null;
  busiest_node_share: number | null;
  gain_high: number | null;
  gain_text: string;
}

export interface Candidate {
  name: string;
  verdict: string;
  failure: string | null;
  time_s: number | null;
  speedup: number | null;
  speedup_low: number | null;
  speedup_high: number | null;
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
  /** By thread, and only in slices: the values of RUN_STAYS in web/tables.h. */
  stays: Table;
}

/** The thresholds of analysis/findings/verdict.h, and its words for a share that is no figure. */
export interface ShareRules {
  enough_samples: number;
  little_remote: number;
  little_memory: number;
  mostly_unplaced: number;
  cached: string;
  waiting: string;
  unknown: string;
}

export interface TimeShare {
  name: string;
  label: string;
  share: number;
}

/** On the whole run, from analysis/findings/verdict.h. The gain is that of a perfect placement. */
export interface Verdict extends Gain {
  /** Those that the profile knows. */
  time: TimeShare[];
  limit: string;
  time_text: string;
  placement_text: string;
  gain_text: string | null;
  /** In Profile.sites: the one with the most remote cost. */
  worst_site: number | null;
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
  /** What --time has left of the run. */
  from_ns: number;
  until_ns: number | null;
  share_rules: ShareRules;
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
  spreads: (Spread & { site: number })[];
  findings: Finding[];
  unchecked_rules: { rule: string; reason: string }[];
  /** The text of a plan file. */
  plan: string | null;
  what_if?: { rows: WhatIf[]; limits: string };
  tuning?: { conclusion: string; baseline_s: number | null; confidence: number; rows: Candidate[] };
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
  /** By line, thread and node: bytes, unpinned_bytes, inherited_samples and remote_cost. */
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

/** A field of the structs in an array, over the whole run. */
export interface SiteField {
  struct: string | null;
  name: string;
  type: string | null;
  offset: number;
  samples: number;
  stores: number;
  site_share: number;
}

export interface SitePart extends Detail<SiteTables> {
  part_count: number;
  /** Frames go outermost first. */
  stacks: { allocator: string | null; allocations: number; bytes: number; frames: SourcePoint[] }[];
  fields: SiteField[];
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
  sums: Record<string, number>;
}

export interface DiffRow {
  site: number | null;
  function: string | null;
  before: DiffSide | null;
  after: DiffSide | null;
  /** The words that `numaprof diff` prints. */
  verdict: string;
  memory_cost_verdict: string;
}

export interface DiffPart {
  headline: string;
  before: string;
  after: string;
  remarks: { subject: string; text: string }[];
  total: DiffRow;
  costs_compare: boolean;
  baseline_is_complete: boolean;
  rows: DiffRow[];
}
