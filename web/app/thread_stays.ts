// Each thread's affinity, main node and moves, within the selected time range.

import { BINDING } from "./palette";
import { Binding } from "./profile";
import { Selection, UNKNOWN_NODE } from "./selection";
import { groupBy, Sums, total } from "./sums";

export interface Stays {
  /** Null where the thread has no sample in the range. */
  binding: Binding | null;
  main_node: number | null;
  node_changes: number;
}

/** The first of those with the greatest value. */
function foremost<T>(items: T[], value: (item: T) => number): T {
  return items.reduce((a, b) => (value(b) > value(a) ? b : a));
}

/** `slices` are the thread's rows of the table "stays", and `nodes` its samples by cpu_node. */
function staysOf(slices: Sums[] | undefined, nodes: Sums[] | undefined): Stays {
  if (!slices) return { binding: null, main_node: null, node_changes: 0 };
  const sums = total(slices);
  const node = nodes
    ? foremost(
        nodes.sort((a, b) => a.cpu_node - b.cpu_node),
        ({ samples }) => samples,
      ).cpu_node
    : foremost(slices, ({ slice }) => slice).last_node;
  return {
    binding: foremost([...BINDING.keys()], (binding) => sums[`binding_${binding}`]),
    main_node: node === UNKNOWN_NODE ? null : node,
    // The move to the first sample of the range began outside it.
    node_changes: sums.moves - foremost(slices, ({ slice }) => -slice).opening_move,
  };
}

/** By the index of the thread. */
export function threadStays(selection: Selection): Stays[] {
  const { profile, range, tables } = selection;
  if (!range) return profile.threads;
  const byThread = (rows: Sums[]) => groupBy(rows, ({ thread }) => thread);
  const slices = byThread(selection.sumBy(tables.stays, ["thread", "slice"]));
  const nodes = byThread(selection.sumBy(tables.traffic, ["thread", "cpu_node"]));
  return profile.threads.map((_, thread) => staysOf(slices.get(thread), nodes.get(thread)));
}
