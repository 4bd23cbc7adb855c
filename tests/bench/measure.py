"""What every benchmark shares: paired timing, and the figures that it reports."""
import statistics
import time
from dataclasses import dataclass

from support.harness import run


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str  # such as "x", "%", "ns", "MB"
    spread: tuple | None = None  # the lowest and highest of the repeats
    at_most: float | None = None
    at_least: float | None = None
    remark: str = ""

    @property
    def missed(self):
        return ((self.at_most is not None and self.value > self.at_most)
                or (self.at_least is not None and self.value < self.at_least))


def median_figure(name, values, unit, **target):
    return Figure(name, statistics.median(values), unit, (min(values), max(values)), **target)


def wall_seconds(*command, **options):
    start = time.perf_counter()
    run(*command, **{"timeout": 900, **options})
    return time.perf_counter() - start


def turning_orders(rounds, names):
    """The names in an order for each round, beginning one further on each time."""
    order = list(names)
    for _ in range(rounds):
        yield order
        order = order[1:] + order[:1]


def alternate(rounds, **forms):
    """Calls each form once a round, in turning order, and returns its results by its name."""
    results = {name: [] for name in forms}
    for order in turning_orders(rounds, forms):
        for name in order:
            results[name].append(forms[name]())
    return results


def ratios(results, name, baseline):
    """One form of alternate() over another, round by round."""
    return [value / base for value, base in zip(results[name], results[baseline])]
