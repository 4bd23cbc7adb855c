// Starts the page, and draws it again whenever the address changes.

import { announceShown, Child, h, replace } from "./dom";
import { allocationsPage } from "./pages/allocations";
import { diffPage } from "./pages/diff";
import { overviewPage } from "./pages/overview";
import { ranksPage } from "./pages/ranks";
import { sourcePage } from "./pages/source";
import { threadsPage } from "./pages/threads";
import { loadPart } from "./parts";
import { Profile } from "./profile";
import { arrive, leave, settle } from "./reading_place";
import { linkTo, pageName } from "./route";
import { currentSelection, selectedRange, Selection } from "./selection";
import { applyTheme, banners, header, PageTab } from "./widgets/header";
import { empty } from "./widgets/layout";
import { timeBar } from "./widgets/time_bar";
import { hideTooltip, installTooltip } from "./widgets/tooltip";

interface Page extends PageTab {
  draw(selection: Selection): Child | Promise<Child>;
  appliesTo?(profile: Profile): boolean;
}

const PAGES: Page[] = [
  { name: "overview", title: "Overview", draw: overviewPage },
  { name: "allocations", title: "Allocations", draw: allocationsPage },
  { name: "source", title: "Source", draw: sourcePage },
  { name: "threads", title: "Threads", draw: threadsPage },
  { name: "ranks", title: "Ranks", draw: ranksPage, appliesTo: ({ ranks }) => ranks.length > 1 },
  { name: "diff", title: "Diff", draw: diffPage, appliesTo: ({ has_diff }) => has_diff },
];

const root = h("div.app", { "aria-busy": true });
let latestDrawing = 0;

function pagesOf(profile: Profile): Page[] {
  return PAGES.filter((page) => page.appliesTo?.(profile) ?? true);
}

function failure(cause: unknown): Child {
  return empty("This page cannot be shown", cause instanceof Error ? cause.message : String(cause));
}

async function draw(profile: Profile): Promise<void> {
  const drawing = ++latestDrawing;
  const pages = pagesOf(profile);
  const page = pages.find(({ name }) => name === pageName()) ?? pages[0];
  let selection: Selection | null = null;
  let content: Child;

  root.setAttribute("aria-busy", "true");
  arrive();
  try {
    selection = await currentSelection(profile);
    content = await page.draw(selection);
  } catch (cause) {
    content = failure(cause);
  }
  if (drawing !== latestDrawing) return;

  applyTheme();
  document.title = `${page.title} · ${profile.run.command} · numaprof`;
  root.dataset.page = page.name;
  hideTooltip();
  replace(
    root,
    header(profile, pages, page),
    // The strip needs no slices, so a range whose figures cannot be had can still be cleared.
    timeBar(selection ?? new Selection(profile, selectedRange(profile), profile.tables)),
    h("main", { tabindex: -1 }, banners(profile), content),
  );
  announceShown(root);
  settle(root);
  root.setAttribute("aria-busy", "false");
  root.dataset.drawing = String(drawing);
}

function onKey(event: KeyboardEvent, profile: Profile): void {
  if (event.ctrlKey || event.altKey || event.metaKey) return;
  const target = event.target as HTMLElement;
  if (target.matches("input, select")) {
    if (event.key !== "Escape") return;
    event.preventDefault();
    return target.blur();
  }
  const page = /^\d$/.test(event.key) && pagesOf(profile)[Number(event.key) - 1];
  const search = event.key === "/" && root.querySelector<HTMLElement>("input.search");
  if (page) location.hash = linkTo(page.name);
  if (search) search.focus();
  if (page || search) event.preventDefault();
}

async function start(): Promise<void> {
  applyTheme();
  document.body.append(root);
  installTooltip();
  const profile = await loadPart<Profile>("profile");
  if (!profile) throw new Error("The page holds no profile.");
  addEventListener("hashchange", ({ oldURL }) => {
    if (root.getAttribute("aria-busy") === "false") leave(root, new URL(oldURL).hash);
    void draw(profile);
  });
  addEventListener("keydown", (event) => onKey(event, profile));
  await draw(profile);
}

start().catch((cause) => replace(root, failure(cause)));
