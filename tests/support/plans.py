"""What the tests of plans share."""
from collections import namedtuple

from support.harness import line_of, workload

BLOCKS = "placing/blocks.c"
Block = namedtuple("Block", "policy nodes flag")


def blocks_program(*flags):
    return workload(BLOCKS, "-lnuma", *flags)


def plan_text(*entries):
    """In an entry, @NAME stands for the site of that marker in blocks.c."""
    def spell(word):
        return f"at=blocks.c:{line_of(BLOCKS, word[1:])}" if word.startswith("@") else word
    lines = [" ".join(map(spell, entry.split(" "))) for entry in entries]
    return "\n".join(["numaprof-plan 1", *lines, ""])


def parse_blocks(output):
    """What blocks.c has printed, by the blocks' names."""
    return {name: Block(*rest) for name, *rest in map(str.split, output.splitlines())}
