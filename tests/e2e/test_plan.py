"""`plan` on made-up runs: each fault gets its entry, and a healthy run gets none."""
import shlex

from support.advice_scenes import MAIN, TEAM, WORKER, Array
from support.harness import numaprof
from support.made_up import made_up


def plan_of(tmp_path, script):
    profile = made_up(tmp_path / "scene.nprof", TEAM + script)
    numaprof("plan", profile, "-o", tmp_path / "a.plan")
    # Whatever it writes must be a plan that `run` accepts.
    numaprof("run", "--plan", tmp_path / "a.plan", "--", "true")
    return (tmp_path / "a.plan").read_text()


def entries(text):
    """Each as its action and the keys that matter here."""
    lines = [shlex.split(line, comments=True) for line in text.splitlines()]
    return [" ".join([words[0], *(word for word in words[1:]
                                  if word.startswith(("at=", "split=", "nodes=")))])
            for words in lines if words and words[0] not in ("numaprof-plan", "binary")]


def test_a_healthy_run_gets_no_entries(tmp_path):
    assert entries(plan_of(tmp_path, Array().healthy())) == []


def test_every_array_of_a_cause_is_partitioned_and_the_healthy_one_is_not(tmp_path):
    text = plan_of(tmp_path, Array(1).serial(256) + Array(2).serial() + Array(3).healthy())
    assert entries(text) == ["partition at=app.c:1", "partition at=app.c:2", "pin-threads"]
    assert "variable=grid" in text and "(serial-first-touch)" in text


def test_an_uneven_or_swapped_split_is_written_out(tmp_path):
    first, second = Array(1), Array(2)
    script = (first.alloc() + first.touch() + first.use(MAIN, (0, 0.25))
              + first.use(WORKER, (0.25, 1), 384) + second.alloc() + second.touch()
              + second.use(WORKER, (0, 0.5)) + second.use(MAIN, (0.5, 1)))
    assert entries(plan_of(tmp_path, script))[:2] == ["partition split=0:8,1:24 at=app.c:1",
                                                      "partition split=1:16,0:16 at=app.c:2"]


def test_a_shared_table_is_interleaved_and_a_handed_over_array_is_bound(tmp_path):
    table, handed = Array(1), Array(2)
    script = (table.alloc() + table.touch() + table.use_everywhere()
              + handed.alloc() + handed.touch() + handed.use(WORKER))
    assert entries(plan_of(tmp_path, script)) == ["interleave at=app.c:1",
                                                  "bind nodes=1 at=app.c:2"]


def test_a_profile_is_not_written_over(tmp_path):
    profile = made_up(tmp_path / "scene.nprof", TEAM + Array().serial())
    before = profile.read_bytes()
    assert numaprof("plan", "-o", profile, cwd=tmp_path, check=False).returncode == 2
    assert profile.read_bytes() == before
