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
import { linkTo, pageName, parameter } from "./route";
import { currentSelection, Selection } from "./selection";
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
let latestSubject = "";

function pagesOf(profile: Profile): Page[] {
  return PAGES.filter((page) => page.appliesTo?.(profile) ?? true);
}

function failure(cause: unknown): Child {
  return empty("This page cannot be shown", cause instanceof Error ? cause.message : String(cause));
}

/** A change of filter or metric keeps the scroll positions and the focus; a new subject does not. */
function show(subject: string, ...content: Child[]): void {
  const keyed = (element: Element | null) => element?.getAttribute("data-key");
  const find = (key?: string | null) =>
    [...root.querySelectorAll<HTMLElement>("[data-key]")].find((element) => keyed(element) === key);
  const focused = keyed(document.activeElement);
  const offsets = [...root.querySelectorAll(".scroller")].map(
    (e) => [keyed(e), e.scrollTop] as const,
  );
  const offset = subject === latestSubject ? scrollY : 0;

  hideTooltip();
  replace(root, content);
  announceShown(root);
  for (const [key, top] of offsets) find(key)?.scrollTo({ top });
  scrollTo({ top: offset });
  find(focused)?.focus({ preventScroll: true });
  if (subject !== latestSubject) revealCurrent(!find(focused));
  latestSubject = subject;
}

function revealCurrent(takesFocus: boolean): void {
  for (const scroller of root.querySelectorAll(".scroller")) {
    const current = scroller.querySelector<HTMLElement>("[aria-current]");
    if (!current) continue;
    const top = current.getBoundingClientRect().top - scroller.getBoundingClientRect().top;
    if (top < 0 || top > scroller.clientHeight - 40)
      scroller.scrollTop += top - scroller.clientHeight / 3;
  }
  const target =
    root.querySelector<HTMLElement>(".listing [aria-current]") ?? root.querySelector("main");
  if (takesFocus) target?.focus({ preventScroll: true });
}

async function draw(profile: Profile): Promise<void> {
  const drawing = ++latestDrawing;
  const pages = pagesOf(profile);
  const page = pages.find(({ name }) => name === pageName()) ?? pages[0];
  let selection: Selection | null = null;
  let content: Child;

  root.setAttribute("aria-busy", "true");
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
  show(
    JSON.stringify([page.name, ...["site", "file", "function", "line"].map(parameter)]),
    header(profile, pages, page),
    selection && timeBar(selection),
    h("main", { tabindex: -1 }, banners(profile), content),
  );
  root.setAttribute("aria-busy", "false");
  root.dataset.drawing = String(drawing);
}

function onKey(event: KeyboardEvent, profile: Profile): void {
  if (event.ctrlKey || event.altKey || event.metaKey) return;
  if ((event.target as Element).matches("input, select")) return;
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
  addEventListener("hashchange", () => void draw(profile));
  addEventListener("keydown", (event) => onKey(event, profile));
  await draw(profile);
}

start().catch((cause) => replace(root, failure(cause)));
