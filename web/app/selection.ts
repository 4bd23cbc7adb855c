// The profile as seen through the time range that the reader has selected.

import * as format from "./format";
import { loadPart } from "./parts";
import { Detail, MemoryNode, Place, Profile, Table, Tables } from "./profile";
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

/** The address gives seconds, which widen to whole slices. */
function selectedRange({ slice_ns, slice_count }: Profile): SliceRange | null {
  const slices = (name: string) => Math.round(parseFloat(parameter(name) ?? "") * 1e9) / slice_ns;
  const [from, to] = [slices("from"), slices("to")];
  const first = Math.max(0, isNaN(from) ? 0 : Math.floor(from));
  const end = Math.min(slice_count, isNaN(to) ? slice_count : Math.ceil(to));
  return first < end && end - first < slice_count ? { first, end } : null;
}

let latest: Selection | null = null;

export async function currentSelection(profile: Profile): Promise<Selection> {
  const range = selectedRange(profile);
  if (latest && JSON.stringify(latest.range) === JSON.stringify(range)) return latest;
  const tables = range ? await loadPart<Tables>("slices") : profile.tables;
  if (!tables) throw new Error("This page holds no time slices.");
  return (latest = new Selection(profile, range, tables));
}
