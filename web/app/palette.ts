// What each colour means, on every page. styles/theme.css has the values, for light and dark.

import { Place, TimeShare } from "./profile";
import { cachedCost } from "./shares";
import { Sums } from "./sums";

export interface Category {
  name: string;
  label: string;
  colour: string;
  of: (sums: Sums) => number;
}

function counted(name: string, label: string, colour = name): Category {
  return { name, label, colour: `var(--${colour})`, of: (sums) => sums[name] };
}

export const PLACE: Record<Place, Category> = {
  local: counted("local", "Local"),
  hbm_local: counted("hbm_local", "Local HBM"),
  remote: counted("remote", "Remote"),
  hbm_remote: counted("hbm_remote", "Remote HBM"),
  expander: counted("expander", "Expander"),
  unplaced: counted("unplaced", "Unplaced", "unknown"),
};

export const PLACES = Object.values(PLACE);

export const MEMORY_COSTS: Category[] = [
  {
    name: "local_cost",
    label: "Local",
    colour: "var(--local)",
    of: (sums) => Math.max(0, sums.memory_cost - sums.remote_cost - sums.unplaced_memory_cost),
  },
  counted("remote_cost", "Remote", "remote"),
  counted("unplaced_memory_cost", "Unplaced", "unknown"),
];

export const COSTS: Category[] = [
  ...MEMORY_COSTS,
  { name: "cached_cost", label: "Cached", colour: "var(--cache)", of: cachedCost },
  counted("waiting_cost", "Waiting", "waiting"),
];

export function timeUses(shares: TimeShare[]): Category[] {
  return shares.map(({ name, label }) => counted(name, label));
}

export const INTENTS: Category[] = [
  {
    name: "pinned",
    label: "Pinned",
    colour: "var(--pinned)",
    of: (sums) => sums.samples - sums.unpinned_thread - sums.unpinned_page - sums.unpinned_both,
  },
  counted("unpinned_thread", "Unpinned thread", "unpinned-light"),
  counted("unpinned_page", "Unpinned page", "unpinned"),
  counted("unpinned_both", "Both unpinned", "unpinned-strong"),
];

export const TOUCHES: Category[] = [
  {
    name: "pinned_first_touch_bytes",
    label: "Pinned",
    colour: "var(--pinned)",
    of: (sums) => sums.first_touch_bytes - sums.unpinned_first_touch_bytes,
  },
  counted("unpinned_first_touch_bytes", "Unpinned", "unpinned"),
];

export const OPERATIONS = [
  counted("loads", "Loads", "shade-4"),
  counted("stores", "Stores", "shade-2"),
];

export const LEVELS: Category[] = [
  counted("level_l1", "L1", "shade-1"),
  counted("level_fill_buffer", "Fill buffer", "shade-2"),
  counted("level_l2", "L2", "shade-3"),
  counted("level_l3", "L3", "shade-4"),
  counted("level_other_cache", "Another cache", "shade-5"),
  counted("level_memory", "Memory", "shade-6"),
  {
    name: "level_unknown",
    label: "Unknown",
    colour: "var(--unknown)",
    // The timer knows no level at all, which is not worth a chart.
    of: (sums) => (sums.level_unknown < sums.samples ? sums.level_unknown : 0),
  },
];

/** By the Binding of analysis/model.h. */
export const BINDING = [
  { label: "Unknown", colour: "var(--unknown)" },
  { label: "Pinned", colour: "var(--pinned)" },
  { label: "Socket-bound", colour: "var(--unpinned-light)" },
  { label: "Unpinned", colour: "var(--unpinned)" },
];

/** A thread or a page counts as being on a node when this share of its samples is. */
export const MOSTLY = 0.8;
export const MIXED = { label: "On several nodes", colour: "var(--shade-4)" };

/** An opacity for a heat map. The root keeps small values in sight beside the greatest. */
export function intensity(value: number, greatest: number): number {
  return value > 0 ? 0.1 + 0.9 * Math.sqrt(value / greatest) : 0;
}
