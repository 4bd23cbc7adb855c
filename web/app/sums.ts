// Adds up the rows of a table, within a range of time slices.

import { Table } from "./profile";

/** Counters by the names that `report --format json` gives them, and a table's keys. */
export type Sums = Record<string, number>;

/** From slice `first` up to, but not including, `end`. */
export interface SliceRange {
  first: number;
  end: number;
}

/** These have no sum, so only a row that stands alone keeps them. */
const QUANTILES = ["latency_p50", "latency_p99"];

const ZERO_BY_DEFAULT = new Proxy<Sums>(
  {},
  { get: (_, name) => (typeof name === "string" ? 0 : undefined) },
);

/** Any counter of it reads as 0 until it is set. */
export function noSums(): Sums {
  return Object.create(ZERO_BY_DEFAULT) as Sums;
}

export function total(rows: Iterable<Sums>): Sums {
  const sums = noSums();
  for (const row of rows) for (const name of Object.keys(row)) sums[name] += row[name];
  for (const name of QUANTILES) delete sums[name];
  return sums;
}

function resolvedColumns({ columns }: Table): Record<string, number[] | undefined> {
  const entries = Object.entries(columns).map(([name, column]) => [
    name,
    typeof column === "string" ? columns[column] : column,
  ]);
  return Object.fromEntries(entries) as Record<string, number[]>;
}

/** One row for each value of `keys`, from the rows that have the values in `where`. */
export function sumBy(table: Table, keys: string[], range: SliceRange | null, where: Sums = {}) {
  const columns = resolvedColumns(table);
  const valueAt = (name: string, row: number) => columns[name]?.[row] ?? 0;
  const names = Object.keys(columns).filter((name) => !keys.includes(name));
  const conditions = Object.entries(where);
  const groups = new Map<string | number, Sums>();

  for (let row = 0; row < table.rows; row++) {
    const slice = valueAt("slice", row);
    if (range && (slice < range.first || slice >= range.end)) continue;
    if (conditions.some(([name, value]) => valueAt(name, row) !== value)) continue;

    const values = keys.map((name) => valueAt(name, row));
    const id = values.length === 1 ? values[0] : values.join();
    let group = groups.get(id);
    if (!group) {
      group = Object.fromEntries(keys.map((name, i) => [name, values[i]]));
      groups.set(id, group);
    }
    for (const name of names) {
      const value = valueAt(name, row);
      if (value) group[name] = (group[name] ?? 0) + value;
    }
  }
  return [...groups.values()].map((group) => Object.setPrototypeOf(group, ZERO_BY_DEFAULT) as Sums);
}

/** Looks rows up by one key, with zeros for a missing one. */
export function indexBy(rows: Sums[], key: string): (value: number) => Sums {
  const index = new Map(rows.map((row) => [row[key], row]));
  return (value) => index.get(value) ?? noSums();
}

export function groupBy<T, K>(items: T[], keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

export function greatest(values: number[]): number {
  return values.reduce((most, value) => (value > most ? value : most), 0);
}

export function costliestFirst(a: Sums, b: Sums): number {
  return (
    b.memory_cost - a.memory_cost ||
    b.cost - a.cost ||
    b.samples - a.samples ||
    b.first_touch_bytes - a.first_touch_bytes
  );
}
