"""What the terminal's JSON says that each figure of a web page should be.

A figure on the page has a name and a value, and the `data-row` attributes above it say what it is
of, such as ["site:3", "cell:0,1"]. Each method here takes one such chain, and returns the figures
that it may have.
"""
import functools
import json
import math

from support.harness import numaprof, report
from support.web_harness import save_page

READ_FIGURES = """
return [...document.querySelectorAll('main [data-figure]')].map(figure => {
  const rows = [];
  for (let element = figure; element; element = element.parentElement)
    if (element.dataset.row) rows.unshift(element.dataset.row);
  return [rows, figure.dataset.figure, figure.dataset.value];
})"""
UNPINNED = ("unpinned_thread", "unpinned_page", "unpinned_both")
COSTS = ("cost", "memory_cost")
BINDINGS = ("unknown", "pinned", "socket-bound", "unpinned")


def ratio(part, whole):
    return part / whole if whole else None


def with_shares(row, total):
    """A row's counters, and the shares that the page works out from them."""
    figures = dict(row)
    figures["pinned"] = row["samples"] - sum(row[name] for name in UNPINNED)
    figures["unpinned"] = row["samples"] - figures["pinned"]
    figures["hbm"] = row["hbm_local"] + row["hbm_remote"]
    figures["pinned_first_touch_bytes"] = (row["first_touch_bytes"]
                                           - row["unpinned_first_touch_bytes"])
    levels = sum(value for name, value in row.items() if name.startswith("level_"))
    for name, value in list(figures.items()):
        whole = (row["first_touch_bytes"] if name.endswith("first_touch_bytes")
                 else levels if name.startswith("level_") else row["samples"])
        if isinstance(value, (int, float)):
            figures[f"{name}_part"] = ratio(value, whole)
    figures["memory_share_of_whole"] = ratio(row["memory_cost"], total["cost"])
    return figures


def hardly_uses_memory(row):
    """The terminal's tables, too, then say "cached" or "waiting" in place of a share."""
    return "memory_cost" in row and row["memory_cost"] <= 0.1 * (row["cost"] - row["waiting_cost"])


def one(rows, **wanted):
    (row,) = [row for row in rows if all(row[name] == value for name, value in wanted.items())]
    return row


def kind_of(chain):
    return "_".join(row.split(":")[0].replace("-", "_") for row in chain)


class Terminal:
    def __init__(self, profiles, span=(), baseline=None):
        """`span` has the --time option. What the page marks as "whole run" ignores it."""
        self.profiles, self.span, self.baseline = profiles, span, baseline

    @functools.cache
    def view(self, name, whole_run=False):
        return report(*self.profiles, *(() if whole_run else self.span), name, "--limit", 0)

    def rows(self, name, whole_run=False):
        return self.view(name, whole_run)["rows"]

    def summary(self, whole_run=False):
        return self.view("--by-alloc-site", whole_run)["summary"]

    def counted(self, row):
        return with_shares(row, self.summary()["total"])

    def total(self):
        sampled = [row for row in self.rows("--by-thread") if row["taken"]]
        begin, end = (map(float, self.span[1].split(":")) if self.span
                      else (0, self.summary()["duration_s"]))
        return {**self.counted(self.summary()["total"]), "sampled_threads": len(sampled),
                "span_s": end - begin}

    def time(self):
        return self.summary(True)["time"]

    def verdict(self):
        return self.summary(True)

    def quality(self):
        summary = self.view("--matrix", True)["summary"]
        return {**summary, "addressed_share": ratio(summary["addressed"], summary["samples"])}

    def finding(self, index):
        return self.rows("--advice", True)[int(index)]

    def what_if(self, name):
        return one(self.rows("--what-if", True), name=name)

    def same_row(self, view, index, *keys):
        """Ids follow the order of cost, so a range has others than the whole run and the page."""
        whole = one(self.rows(view, True), id=int(index))
        return whole, next((row for row in self.rows(view)
                            if all(row.get(key) == whole.get(key) for key in keys)), {})

    def site_row(self, index):
        whole, row = self.same_row("--by-alloc-site", index, "name", "variable", "kind", "module")
        sizes = {name: whole[name] for name in ("bytes", "peak_bytes", "allocations")}
        return {**row, **sizes, "size": whole["peak_bytes"] or whole["bytes"]}

    def thread_row(self, index):
        return self.same_row("--by-thread", index, "rank", "tid")[1]

    def total_finding(self, index):
        return self.finding(index)

    def total_verdict(self):
        return self.verdict()

    def site(self, index):
        row = self.site_row(index)
        return self.counted(row) if "samples" in row else row

    def site_finding(self, _site, index):
        return self.finding(index)

    def site_toucher(self, index, place):
        site = self.site_row(index)
        name, function = place.rsplit(":", 1)
        row = one(site["first_touches"], name=name, function=function or None)
        return {**row, "blame": ratio(row["remote_cost"], site["remote_cost"]),
                "unpinned_share": ratio(row["unpinned_bytes"], row["bytes"])}

    def site_user(self, index, place):
        site = self.site_row(index)
        name, function = place.rsplit(":", 1)
        row = one(site["users"], name=name, function=function or None)
        return {**row, "share_of_site": ratio(row["cost"], site["cost"])}

    def site_resident(self, index, node):
        return one(one(self.rows("--by-alloc-site", True), id=int(index))["node_bytes"],
                   node=int(node))

    def site_field(self, index, name):
        return one(self.rows("--by-field", True), name=self.site_row(index)["name"], field=name)

    @staticmethod
    def matrix_cell(cells, pair):
        nodes = [int(node) if int(node) < 0xffff else None for node in pair.split(",")]
        own = [cell for cell in cells if [cell["cpu_node"], cell["page_node"]] == nodes]
        traffic = "traffic_share" if "traffic_share" in cells[0] else "samples"
        return {"traffic_share": ratio(sum(cell[traffic] for cell in own),
                                       sum(cell[traffic] for cell in cells))}

    def cell(self, pair):
        return self.matrix_cell(self.rows("--matrix"), pair)

    def site_cell(self, index, pair):
        return self.matrix_cell(self.site_row(index)["matrix"], pair)

    def thread_cell(self, index, pair):
        return self.matrix_cell(self.thread_row(index)["matrix"], pair)

    def distance(self, distance):
        cells = [row for row in self.rows("--matrix") if (row["distance"] or 0) == int(distance)]
        return {name: sum(row[name] for row in cells) for name in ("samples", "traffic_share")}

    def pages(self, node):
        return one(self.view("--matrix", True)["summary"]["node_pages"], node=int(node))

    def node(self, node):
        return {name: sum(row["traffic_share"] for row in self.rows("--matrix")
                          if row[end] == int(node))
                for name, end in (("makes", "cpu_node"), ("serves", "page_node"))}

    def thread(self, index):
        row = self.thread_row(index)
        return {**self.counted(row), "binding": BINDINGS.index(row["binding"])}

    def rank(self, index):
        return {**self.counted(one(self.rows("--by-rank"), rank=int(index))),
                "duration_s": one(self.rows("--by-rank", True), rank=int(index))["duration_s"]}

    def spread(self, site=None):
        holder = (self.view("--by-rank", True)["summary"] if site is None
                  else one(self.rows("--by-alloc-site", True), id=int(site)))
        return {**holder["spread"], **holder["spread"]["remote_share"]}

    def function(self, place):
        rows = [row for row in self.rows("--by-access-site")
                if (row["function"] or row["name"]) == place.split(":", 1)[1]]
        return {f"{name}_of_total": ratio(sum(row[name] for row in rows),
                                          self.summary()["total"][name]) for name in COSTS}

    def line(self, place):
        file, line = place.rsplit(":", 1)

        def added(view, name):
            return sum(row[name] for row in self.rows(view)
                       if (row["file"], row["line"]) == (file, int(line)))

        return {"first_touch_bytes": added("--by-first-touch", "first_touch_bytes"),
                **{f"{name}_of_total": ratio(added("--by-access-site", name),
                                             self.summary()["total"][name]) for name in COSTS}}

    def line_site(self, _place, index):
        return self.site_row(index)

    @functools.cache
    def comparison(self):
        return json.loads(numaprof("diff", self.baseline, *self.profiles, "--format", "json",
                                   "--limit", 0).stdout)

    def change(self, index):
        result = self.comparison()
        row = result["summary"] if index == "total" else result["rows"][int(index)]
        change = row["remote_share_change"]
        return {**row, "points": change and 100 * change}

    def change_before(self, index):
        return self.change(index)["before"]

    def change_after(self, index):
        return self.change(index)["after"]

    def figures_of(self, chain):
        return getattr(self, kind_of(chain))(*(row.split(":", 1)[1] for row in chain if ":" in row))


def disagreements(figures, terminal):
    wrong = []
    for chain, name, text in figures:
        # Where the costliest code has no source, its assembly opens. The terminal has no such rows.
        if kind_of(chain) == "instruction":
            continue
        shown = float(text)
        try:
            expected = terminal.figures_of(chain)[name]
        except (AttributeError, KeyError, ValueError) as missing:
            wrong.append((chain, name, shown, f"not in the terminal: {missing!r}"))
            continue
        if name == "remote_memory_share" and hardly_uses_memory(terminal.figures_of(chain)):
            expected = None
        if not (math.isnan(shown) if expected is None
                else math.isclose(shown, expected, rel_tol=1e-4, abs_tol=1e-4)):
            wrong.append((chain, name, shown, expected))
    return wrong


def views_of(terminal):
    sites = [row["id"] for row in terminal.rows("--by-alloc-site", True)
             if terminal.site_row(row["id"]).get("samples")][:4]
    thread = terminal.rows("--by-thread", True)[0]["id"]
    return ["/overview?", "/allocations?", *(f"/allocations?site={site}" for site in sites),
            f"/threads?thread={thread}", "/source?",
            *(["/ranks?"] if len(terminal.profiles) > 1 else []),
            *(["/diff?"] if terminal.baseline else [])]


def check_every_page(browser, folder, profiles, baseline=None):
    """Compares the whole run and about its middle half. Returns the kinds of rows that it met."""
    page = save_page(folder / "page.html", *profiles,
                     *(["--baseline", baseline] if baseline else []))
    browser.open(page + "#/threads")
    seconds = Terminal(profiles).summary()["duration_s"]
    browser.select_range(seconds / 4, seconds * 3 / 4)
    begin, end = browser.state()["from"], browser.state()["to"]
    wrong, kinds = [], set()
    for query, span in (("", ()), (f"&from={begin}&to={end}", ("--time", f"{begin}:{end}"))):
        terminal = Terminal(profiles, span, baseline)
        for view in views_of(terminal):
            browser.go(view + query)
            figures = browser.script(READ_FIGURES)
            assert figures, f"{view} has no figures"
            kinds |= {kind_of(chain) for chain, _, _ in figures}
            wrong += [(view + query, *figure) for figure in disagreements(figures, terminal)]
    assert not wrong, "\n".join(map(str, wrong))
    return kinds
