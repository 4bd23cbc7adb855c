"""A profile's records as `numaprof dump` gives them, for checks that bypass the analysis."""
from collections import defaultdict
from pathlib import Path

from support.harness import dump, line_of, numaprof

HEAP, MAPPING, ARENA, NAMED, STACK, TLS = range(6)
SHORT_LIVED = 1 << 4
BLOCK_END = 1


class RawProfile:
    def __init__(self, path):
        self.path = path
        self.records = defaultdict(list)
        for record in dump(path):
            self.records[record["record"]].append(record)
        self.stacks = {stack["id"]: stack for stack in self.records["stack"]}
        self.frames = {symbol["location"]: symbol["frames"] for symbol in self.records["symbol"]}
        self.notes = {note["code"]: note["text"] for note in self.records["note"]}
        self.blocks = [block for block in self.records["block"] if not block["flags"] & BLOCK_END]
        self.ends = [block for block in self.records["block"] if block["flags"] & BLOCK_END]

    def locations_at(self, source, marker):
        wanted = Path(source).name, line_of(source, marker)
        return {location for location, frames in self.frames.items()
                if any((Path(frame["file"]).name, frame["line"]) == wanted for frame in frames)}

    def stacks_through(self, source, marker):
        locations = self.locations_at(source, marker)
        return {number for number, stack in self.stacks.items()
                if locations.intersection(stack["locations"])}

    def blocks_from(self, source, marker):
        stacks = self.stacks_through(source, marker)
        return [block for block in self.blocks if block["stack"] in stacks]

    def small_totals(self, source, marker):
        """The allocations and the bytes of the small blocks from a line."""
        stacks = self.stacks_through(source, marker)
        totals = [total for total in self.records["small_blocks"] if total["stack"] in stacks]
        return sum(t["allocations"] for t in totals), sum(t["bytes"] for t in totals)

    def samples_at(self, source, marker):
        locations = self.locations_at(source, marker)
        return [sample for sample in self.records["sample"]
                if sample["location"] in locations and sample["operation"]]

    def lost_by_agent(self):
        return sum(loss["count"] for loss in self.records["loss"] if loss["what"] == "agent_events")


def record(folder, *command, **options):
    """Records a command, and returns the profile's path and how the command ended."""
    path = folder / "run.nprof"
    return path, numaprof("record", "-q", "-o", path, "--", *command, **options)


def record_raw(folder, *command, **options):
    path, result = record(folder, *command, **options)
    return RawProfile(path), result


def named_share(result):
    """The part of a --by-alloc-site report's addressed samples that has a name."""
    nameless = sum(row["samples"] for row in result["rows"]
                   if row["kind"] in ("unknown", "before-attach"))
    return 1 - nameless / result["summary"]["addressed"]
