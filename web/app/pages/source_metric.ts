// The counter that the source page ranks and colours by.

import { Child, h } from "../dom";
import { Category, COSTS, intensity, MEMORY_COSTS } from "../palette";
import { Selection } from "../selection";
import { Sums } from "../sums";
import { counterFigure, shareFigure } from "../widgets/figures";
import { Choice, chosen, dropdown, segmented } from "../widgets/layout";

const SCALES: Choice[] = [
  ["percent", "Percent"],
  ["absolute", "Absolute"],
];

/** These lead the menu, and their bars show where the cost went. */
const SPLIT_COSTS: Record<string, Category[] | undefined> = {
  memory_cost: MEMORY_COSTS,
  cost: COSTS,
};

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
    const rank = (name: string) => Object.keys(SPLIT_COSTS).reverse().indexOf(name);
    this.choices = offered
      .sort((a, b) => rank(b.name) - rank(a.name))
      .map(({ name, label }) => [name, label]);
    this.name = chosen("metric", this.choices);
    this.colour = `var(--${COLOURS.find(([pattern]) => pattern.test(this.name))?.[1]})`;
  }

  of(sums: Sums): number {
    return sums[this.name];
  }

  private figure(sums: Sums): Child {
    const { name, selection } = this;
    // Stores without a latency have no cost, but they are not free.
    if (!this.of(sums))
      return name in SPLIT_COSTS && sums.store_weight > 0 && h("span.unsure", {}, "stores");
    if (!this.isPercent) return counterFigure(selection, name, sums);
    return shareFigure(`${name}_of_total`, this.of(sums) / this.of(selection.total));
  }

  /** The figure over a bar as long as its share of `most`. */
  gutter(sums: Sums, most: number): HTMLElement {
    const parts = SPLIT_COSTS[this.name] ?? [{ colour: this.colour, of: () => this.of(sums) }];
    const bars = parts
      .filter((part) => part.of(sums) > 0)
      .map(({ colour, of }) =>
        h("i", { style: { width: `${(100 * of(sums)) / most}%`, background: colour } }),
      );
    return h("span.gutter", {}, this.figure(sums), h("span.heat", {}, bars));
  }

  /** Custom properties that tint a whole row. */
  tint(sums: Sums, most: number): Record<string, string> {
    const costColour = sums.remote_cost > this.of(sums) / 4 ? "var(--remote)" : "var(--local)";
    return {
      "--heat": String(intensity(this.of(sums), most)),
      "--heat-colour": this.name in SPLIT_COSTS ? costColour : this.colour,
    };
  }

  controls(): Child {
    return [dropdown("metric", "Metric", this.choices), segmented("scale", "Scale", SCALES)];
  }
}
