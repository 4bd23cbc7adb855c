"""Applies the fixes of `report --advice` as they are printed, the way a person would.

As a program: printed_fix.py ADVICE.json SOURCE FIXED_SOURCE
"""
import json
import re
import shlex
import sys
from pathlib import Path

IMPORT = re.compile(r"#include <numaprof.h>|use numaprof|mod numaprof;|import numaprof")
PLACED = re.compile(r".*?(?:/\*|//|!|#) "
                    r"(before|after|in braces with, and after) (\S+):(\d+)(?: \*/)?")


def code_of(finding):
    """The lines of a fix that are code or commands."""
    return [line.strip() for line in finding["fix"].splitlines() if line.startswith("  ")]


def setting_of(finding):
    """The words of the first command that needs no plan, to put before the program."""
    command = next(line for line in code_of(finding)
                   if line.endswith(" COMMAND") and not line.startswith("numaprof"))
    return ["env", *shlex.split(command)[:-1]]


def with_fixes(source, findings):
    """The text of the source with the findings' lines added."""
    lines = [[line] for line in Path(source).read_text().splitlines()]
    imports = set()
    for code in (code for finding in findings for code in code_of(finding)):
        placed = PLACED.fullmatch(code)
        if IMPORT.fullmatch(code):
            imports.add(code)
        elif placed and placed[2] == Path(source).name:
            statement = lines[int(placed[3]) - 1]
            if placed[1] == "before":
                lines[int(placed[3]) - 2].append(code)
            elif placed[1] == "after":
                indent = re.match(r"\s*", statement[0])[0] if placed[2].endswith(".py") else ""
                statement.append(indent + code)
            else:
                statement[:] = ["{", *statement, code, "}"]
        elif code.startswith("char padding"):
            next(line for line in lines if "@last-member" in line[0]).append(code)
    next(line for line in lines if "@imports" in line[0]).extend(imports)
    return "".join(line + "\n" for group in lines for line in group)


if __name__ == "__main__":
    advice, source, fixed = sys.argv[1:]
    Path(fixed).write_text(with_fixes(source, json.loads(Path(advice).read_text())["rows"]))
