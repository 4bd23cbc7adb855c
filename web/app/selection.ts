// The profile as seen through the time range that the reader has selected.

import * as format from "./format";
import { loadPart } from "./parts";
import { Detail, MemoryNode, Place, Profile, ShareRules, Table, Tables } from "./profile";
import { parameter } from "./route";
import { indexBy, SliceRange, sumBy, Sums, total } from "./sums";

export interface Narrowed<T> {
  tables: T;
  sumBy(table: Table, keys: string[], where?: Sums): Sums[];
  /** A range is selected, but these tables cannot follow it. */
  ignoresRange: boolean;
}

export class Selection {
  readonly site: (index: number) => Sums;
  readonly line: (index: number) => Sums;
  readonly thread: (index: number) => Sums;
  readonly total: Sums;
  readonly rules: ShareRules;

  constructor(
    readonly profile: Profile,
    readonly range: SliceRange | null,
    readonly tables: Tables,
  ) {
    const threads = this.sumBy(tables.threads, ["thread"]);
    this.site = indexBy(this.sumBy(tables.sites, ["site"]), "site");
    this.line = indexBy(this.sumBy(tables.lines, ["line"]), "line");
    this.thread = indexBy(threads, "thread");
    this.total = total(threads);
    this.rules = profile.share_rules;
  }

  /** The start and the end of what the figures cover, in nanoseconds. */
  span(): [number, number] {
    const { from_ns, until_ns, duration_ns, slice_ns } = this.profile;
    const { first, end } = this.range ?? { first: 0, end: Infinity };
    const from = Math.max(from_ns, first * slice_ns);
    return [from, Math.max(from, Math.min(until_ns ?? Infinity, duration_ns, end * slice_ns))];
  }

  /** What the page shows without a range, which --time may have cut. */
  wholeName(): string {
    const { from_ns, until_ns, duration_ns } = this.profile;
    if (!from_ns && until_ns === null) return "Whole run";
    return `${format.instant(from_ns)} to ${format.instant(until_ns ?? duration_ns)}`;
  }

  sumBy(table: Table, keys: string[], where?: Sums): Sums[] {
    return sumBy(table, keys, this.range, where);
  }

  narrow<T>(detail: Detail<T>): Narrowed<T> {
    const slices = this.range && detail.slices;
    return {
      tables: slices ?? detail.tables,
      sumBy: (table, keys, where) => sumBy(table, keys, slices ? this.range : null, where),
      ignoresRange: this.range !== null && !slices,
    };
  }

  node(id: number): MemoryNode | undefined {
    return this.profile.nodes.find((node) => node.id === id);
  }

  nodeName(id: number | null): string {
    return id === null || id === UNKNOWN_NODE ? "an unknown node" : `node ${id}`;
  }

  place(cpuNode: number, pageNode: number): Place {
    const column = this.profile.nodes.findIndex((node) => node.id === pageNode);
    return this.node(cpuNode)?.places[column] ?? "unplaced";
  }

  threadName(index: number): string {
    const { name, tid, rank } = this.profile.threads[index];
    const prefix = this.profile.ranks.length > 1 ? `${this.profile.ranks[rank].label} · ` : "";
    return `${prefix}${name} ${tid}`;
  }

  cost(value: number): string {
    const unit = this.profile.cost_unit;
    return unit === "ns" ? format.duration(value) : `${format.compact(value)} ${unit}`;
  }

  counter(name: string, value: number): string {
    const unit = this.profile.counters.find((counter) => counter.name === name)?.unit;
    if (unit === "cost") return this.cost(value);
    if (unit === "bytes") return format.bytes(value);
    return unit === "events" ? format.compact(value) : format.count(value);
  }
}

export const UNKNOWN_NODE = 65535;

/** Widens seconds to whole slices. NaN leaves an end open, and the whole run is null. */
export function sliceRange(profile: Profile, from: number, to: number): SliceRange | null {
  const { slice_ns, slice_count } = profile;
  const slices = (seconds: number) => Math.round(seconds * 1e9) / slice_ns;
  const first = Math.max(0, isNaN(from) ? 0 : Math.floor(slices(from)));
  const end = Math.min(slice_count, isNaN(to) ? slice_count : Math.ceil(slices(to)));
  return first < end && end - first < slice_count ? { first, end } : null;
}

export function selectedRange(profile: Profile): SliceRange | null {
  const seconds = (name: string) => parseFloat(parameter(name) ?? "");
  return sliceRange(profile, seconds("from"), seconds("to"));
}

let latest: Selection | null = null;

export async function currentSelection(profile: Profile): Promise<Selection> {
  const range = selectedRange(profile);
  if (latest && JSON.stringify(latest.range) === JSON.stringify(range)) return latest;
  const tables = range ? await loadPart<Tables>("slices") : profile.tables;
  if (!tables) throw new Error("This page holds no time slices.");
  return (latest = new Selection(profile, range, tables));
}
