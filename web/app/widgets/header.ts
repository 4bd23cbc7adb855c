// The bar at the top, and the notices that every page must carry.

import { Child, h, svg } from "../dom";
import { Profile } from "../profile";
import { linkTo, parameter, remember } from "../route";
import { notice } from "./layout";

export interface PageTab {
  name: string;
  title: string;
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", applyTheme);

/** The reader's choice outlasts the back button, whose addresses may have an older one. */
let chosenTheme: string | null = null;

function isDark(): boolean {
  const theme = chosenTheme ?? parameter("theme");
  return theme ? theme === "dark" : prefersDark.matches;
}

export function applyTheme(): void {
  document.documentElement.dataset.theme = isDark() ? "dark" : "light";
  if (chosenTheme) remember({ theme: chosenTheme });
}

function logo(): Child {
  const square = (x: number, y: number) =>
    svg("rect", {
      x,
      y,
      width: 9,
      height: 9,
      rx: 2,
      style: { fill: `var(--${x === y ? "local" : "remote"})` },
    });
  return svg(
    "svg",
    { width: 20, height: 20, "aria-hidden": true },
    [0, 11].map((x) => [0, 11].map((y) => square(x, y))),
  );
}

function themeButton(): Child {
  const label = "Switch between light and dark";
  const onclick = () => {
    chosenTheme = isDark() ? "light" : "dark";
    applyTheme();
  };
  return h(
    "button.icon",
    { onclick, title: label, "aria-label": label, "data-key": "theme" },
    svg(
      "svg",
      { width: 16, height: 16, "aria-hidden": true },
      svg("circle", {
        cx: 8,
        cy: 8,
        r: 7,
        fill: "none",
        stroke: "currentColor",
        "stroke-width": 1.5,
      }),
      svg("path", { d: "M8 1a7 7 0 0 1 0 14z", fill: "currentColor" }),
    ),
  );
}

export function header(profile: Profile, tabs: PageTab[], current: PageTab): Child {
  const tab = (page: PageTab, i: number) =>
    h(
      "a",
      {
        href: linkTo(page.name),
        "aria-current": page === current ? "page" : null,
        "aria-keyshortcuts": i + 1,
        "data-key": `tab=${page.name}`,
        title: `Press ${i + 1}`,
      },
      page.title,
    );
  return h(
    "header.top",
    {},
    h("a.brand", { href: linkTo("overview") }, logo(), "numaprof"),
    h("nav", { "aria-label": "Pages" }, tabs.map(tab)),
    h("span.command.code", { title: profile.run.command }, profile.run.command),
    themeButton(),
  );
}

export function banners({ prediction, filter, complete }: Profile): Child {
  const banner = (title: string, text: string) => notice(h("strong", {}, title), " ", text);
  return [
    prediction && notice(prediction),
    !complete && banner("Incomplete.", "The profile was cut short. This is what it holds."),
    filter && banner("Filtered:", filter),
  ];
}
