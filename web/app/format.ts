// Numbers and names as a reader wants them.

const integers = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

export function count(value: number): string {
  return integers.format(value);
}

export function plural(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

function scaled(value: number, step: number, units: string[]): string {
  let unit = 0;
  for (; Math.abs(value) >= step && unit < units.length - 1; unit++) value /= step;
  const size = Math.abs(value);
  const digits = unit === 0 || size >= 100 ? 0 : size >= 10 ? 1 : 2;
  return `${Number(value.toFixed(digits))}${units[unit]}`;
}

export function compact(value: number): string {
  return value < 10_000 ? count(value) : scaled(value, 1000, ["", "k", "M", "G", "T", "P"]);
}

export function bytes(value: number): string {
  return scaled(value, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB"]);
}

export function duration(ns: number): string {
  return ns === 0 ? "0 s" : scaled(ns, 1000, [" ns", " µs", " ms", " s"]);
}

/** An instant of the run, exact to the millisecond, as the time filters of `report` take it. */
export function instant(ns: number): string {
  return `${Number((ns / 1e9).toFixed(3))} s`;
}

/** NaN, the share of nothing, is a dash. Rounding never claims none or all. */
export function percent(share: number): string {
  if (!Number.isFinite(share)) return "–";
  if (share === 0 || share === 1) return `${share * 100}%`;
  if (share < 0.001) return "<0.1%";
  if (share > 0.999 && share < 1) return ">99.9%";
  return `${(share * 100).toFixed(1)}%`;
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** Sorted numbers as "0-3, 8". */
export function ranges(values: number[]): string {
  const runs: [number, number][] = [];
  for (const value of values) {
    const last = runs[runs.length - 1];
    if (last && value === last[1] + 1) last[1] = value;
    else runs.push([value, value]);
  }
  return runs.map(([from, to]) => (from === to ? `${from}` : `${from}-${to}`)).join(", ");
}

export function ellipsis(text: string, length: number): string {
  if (length < 3) return "";
  return text.length <= length ? text : `${text.slice(0, length - 1)}…`;
}

/** For a name whose two ends both tell it from others, such as a rank and a thread id. */
export function middleEllipsis(text: string, length: number): string {
  if (text.length <= length || length < 3) return ellipsis(text, length);
  const tail = Math.min(7, Math.floor((length - 1) / 2));
  return `${text.slice(0, length - 1 - tail)}…${text.slice(-tail)}`;
}
