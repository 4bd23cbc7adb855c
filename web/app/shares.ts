// The remote share of a row. The page adds up the rows of a time range itself, so it must also work
// out their shares, as analysis/findings/verdict.c does and by the thresholds that it hands over.

import { ShareRules } from "./profile";
import { Sums } from "./sums";

export function cachedCost({ cost, memory_cost, waiting_cost }: Sums): number {
  return Math.max(0, cost - memory_cost - waiting_cost);
}

/** The word that stands where a figure would mislead, or else null. */
export function shareWord(rules: ShareRules, sums: Sums): string | null {
  const { cost, memory_cost, waiting_cost, unplaced_memory_cost: unplaced } = sums;
  if (!cost) return "–";
  if (memory_cost <= rules.little_memory * (cost - waiting_cost))
    return waiting_cost > cachedCost(sums) ? rules.waiting : rules.cached;
  const isMostlyUnplaced =
    unplaced > rules.mostly_unplaced * memory_cost && unplaced >= rules.little_remote * cost;
  return unplaced === memory_cost || isMostlyUnplaced ? rules.unknown : null;
}

/** Of the memory cost, and NaN where a word stands for it. */
export function remoteShare(rules: ShareRules, sums: Sums): number {
  return shareWord(rules, sums) ? NaN : sums.remote_cost / sums.memory_cost;
}

/** Of those that went to memory. Fewer than were taken, where their costs differ. */
function effectiveSamples({ samples, cost, memory_cost, memory_cost_squares }: Sums): number {
  if (memory_cost_squares) return Math.round(memory_cost ** 2 / memory_cost_squares);
  return cost ? (samples * memory_cost) / cost : samples;
}

export function hasTooFew(rules: ShareRules, sums: Sums): boolean {
  return effectiveSamples(sums) < rules.enough_samples;
}

/** Wilson's 95% interval, as share_of() in the analysis gives it. */
export function remoteInterval(sums: Sums): [number, number] {
  const [share, n, z] = [sums.remote_cost / sums.memory_cost, effectiveSamples(sums), 1.959964];
  const centre = share + z ** 2 / (2 * n);
  const reach = z * Math.sqrt((share * (1 - share)) / n + z ** 2 / (4 * n ** 2));
  const scale = 1 + z ** 2 / n;
  const [low, high] = [(centre - reach) / scale, (centre + reach) / scale];
  return [share === 0 ? 0 : low, share === 1 ? 1 : high];
}
