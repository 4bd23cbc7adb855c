// The counter that the source page ranks and colours by.

import { Child, h } from "../dom";
import * as format from "../format";
import { intensity } from "../palette";
import { Selection } from "../selection";
import { Sums } from "../sums";
import { Choice, chosen, dropdown, segmented } from "../widgets/layout";

const SCALES: Choice[] = [
  ["percent", "Percent"],
  ["absolute", "Absolute"],
];

/** The first pattern that a counter's name matches gives its colour. */
const COLOURS: [RegExp, string][] = [
  [/^remote/, "remote"],
  [/^hbm_local/, "hbm_local"],
  [/^hbm_remote/, "hbm_remote"],
  [/^local/, "local"],
  [/^expander/, "expander"],
  [/^unpinned|^socket_bound/, "unpinned"],
  [/./, "shade-5"],
];

export class Metric {
  readonly name: string;
  readonly colour: string;
  private readonly choices: Choice[];
  private readonly isPercent = chosen("scale", SCALES) === "percent";

  constructor(private readonly selection: Selection) {
    const { counters } = selection.profile;
    const offered = counters.filter(
      ({ name, unit }) => unit !== "internal" && (name === "cost" || selection.total[name] > 0),
    );
    this.choices = offered
      .sort((a, b) => Number(b.name === "cost") - Number(a.name === "cost"))
      .map(({ name, label }) => [name, label]);
    this.name = chosen("metric", this.choices);
    this.colour = `var(--${COLOURS.find(([pattern]) => pattern.test(this.name))?.[1]})`;
  }

  of(sums: Sums): number {
    return sums[this.name];
  }

  text(value: number): string {
    if (!value) return "";
    if (this.isPercent) return format.percent(value / this.of(this.selection.total));
    return this.selection.counter(this.name, value);
  }

  /** The figure over a bar as long as its share of `most`. Cost shows its remote part. */
  gutter(sums: Sums, most: number): HTMLElement {
    const value = this.of(sums);
    const bar = (part: number, colour: string) =>
      h("i", { style: { width: `${(100 * part) / most}%`, background: colour } });
    const { remote_cost, unplaced_cost } = sums;
    const bars =
      this.name === "cost"
        ? [
            bar(value - remote_cost - unplaced_cost, "var(--local)"),
            bar(remote_cost, "var(--remote)"),
            bar(unplaced_cost, "var(--unknown)"),
          ]
        : bar(value, this.colour);
    return h(
      "span.gutter",
      { "data-value": value || null },
      // Stores without a latency have no cost, but they are not free.
      this.name === "cost" && !value && sums.store_weight > 0
        ? h("span.unsure", {}, "stores")
        : h("span", {}, this.text(value)),
      h("span.heat", {}, value > 0 && bars),
    );
  }

  /** Custom properties that tint a whole row. */
  tint(sums: Sums, most: number): Record<string, string> {
    const costColour = sums.remote_cost > sums.cost / 4 ? "var(--remote)" : "var(--local)";
    return {
      "--heat": String(intensity(this.of(sums), most)),
      "--heat-colour": this.name === "cost" ? costColour : this.colour,
    };
  }

  controls(): Child {
    return [dropdown("metric", "Metric", this.choices), segmented("scale", "Scale", SCALES)];
  }
}
