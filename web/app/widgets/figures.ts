// Figures. Each carries its exact value and the name that `report --format json` has for it, and
// the nearest data-row attributes above it say what it is of.

import { Child, h } from "../dom";
import * as format from "../format";
import { Selection } from "../selection";
import { hasTooFew, remoteInterval, remoteShare, shareWord } from "../shares";
import { Sums } from "../sums";

export function figure(name: string, value: number | null, text: string): HTMLElement {
  return h("span", { "data-figure": name, "data-value": value ?? NaN }, text);
}

export function countFigure(name: string, value: number): HTMLElement {
  return figure(name, value, format.count(value));
}

export function bytesFigure(name: string, value: number): HTMLElement {
  return figure(name, value, value ? format.bytes(value) : "–");
}

export function shareFigure(name: string, share: number | null): HTMLElement {
  return figure(name, share, format.percent(share ?? NaN));
}

export function secondsFigure(name: string, seconds: number | null): HTMLElement {
  return figure(name, seconds, seconds === null ? "–" : format.duration(seconds * 1e9));
}

export function counterFigure(selection: Selection, name: string, sums: Sums): HTMLElement {
  return figure(name, sums[name], sums[name] ? selection.counter(name, sums[name]) : "–");
}

/** A share; a share with a "~" where the samples are few; or a word such as "unknown". */
export function remoteFigure({ rules }: Selection, sums: Sums): HTMLElement {
  const [share, word] = [remoteShare(rules, sums), shareWord(rules, sums)];
  const isRough = !word && hasTooFew(rules, sums);
  const text = word ?? `${isRough ? "~" : ""}${format.percent(share)}`;
  const element = figure("remote_memory_share", share, text);
  element.classList.toggle("unsure", isRough || word !== null);
  if (isRough) element.title = "Too few samples to conclude from";
  return element;
}

/** Nothing where the remote share is no figure. */
export function intervalFigures({ rules }: Selection, sums: Sums): Child {
  const [low, high] = remoteInterval(sums);
  return (
    !shareWord(rules, sums) && [
      shareFigure("remote_memory_share_low", low),
      " to ",
      shareFigure("remote_memory_share_high", high),
    ]
  );
}
