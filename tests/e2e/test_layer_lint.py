"""scripts/check-layers on small trees that keep the layers, and that break them."""
import pytest

from support.harness import ROOT, run

SOUND = {"daemon/service/a.c": "daemon/worker/b.h", "daemon/worker/b.c": "collector/bpf/c.h",
         "daemon/worker/b.h": "daemon/access/d.h", "cli/e.c": "collector/topology/f.h",
         "symbolize/g.c": "symbolize/x86/h.h", "symbolize/x86/h.c": "symbolize/g.h"}


def check(folder, includes):
    for source, header in includes.items():
        (folder / source).parent.mkdir(parents=True, exist_ok=True)
        (folder / source).write_text(f'#include "config.h"\n#include "{header}"\n')
    return run(ROOT / "scripts/check-layers", folder, check=False)


def test_a_sound_tree_passes(tmp_path):
    result = check(tmp_path, SOUND)
    assert (result.returncode, result.stdout) == (0, "")


@pytest.mark.parametrize("source, header", [
    ("base/x.c", "proto/x.h"), ("analysis/model/x.h", "symbolize/x.h"), ("web/x.c", "cli/x.h"),
    ("cli/x.c", "collector/sampler/sampler.h"), ("cli/x.c", "cli/../daemon/x.h"),
    ("proto/x.c", "tests/support/unit.h")])
def test_an_include_that_goes_the_wrong_way_is_refused(source, header, tmp_path):
    result = check(tmp_path, {**SOUND, source: header})
    assert result.returncode == 1
    assert result.stdout.startswith(f"{source}:2: includes {header}, which")


def test_a_cycle_among_subfolders_is_refused_with_each_of_its_steps(tmp_path):
    result = check(tmp_path, {**SOUND, "daemon/access/d.c": "daemon/service/a.h"})
    assert result.returncode == 1
    assert {line.split(":")[0].strip() for line in result.stdout.splitlines()[1:]} == {
        "daemon/service/a.c", "daemon/worker/b.h", "daemon/access/d.c"}
