"""The command line as a whole: usage, the manual pages and completion."""
import re

import pytest

from support.harness import NUMAPROF, PREFIX, numaprof, run


def commands():
    return re.findall(r"^  ([a-z]+)  ", numaprof("--help").stdout, re.M)


def test_wrong_usage_is_status_2_on_stderr():
    for arguments in [(), ("profile",), *((command, "--no-such") for command in commands())]:
        result = numaprof(*arguments, check=False)
        assert (result.returncode, result.stdout, "--help" in result.stderr) == (2, "", True)


def test_the_manual_has_every_command_and_option():
    manual = (PREFIX / "share/man/man1/numaprof.1").read_text().replace("\\-", "-")
    assert len(commands()) >= 11
    for command in commands():
        assert f"{command}\\f" in manual
        options = re.findall(r"^  (?:-., )?(--[a-z0-9-]+)", numaprof(command, "--help-all").stdout,
                             re.M)
        assert [option for option in options if option not in manual + "--help-all"] == []


@pytest.mark.parametrize("line, offers", [
    ("re", ["record", "report"]),
    ("report --by-al", ["--by-alloc-site"]),
    ("record --sampler p", ["pebs"]),
    ("report r", ["run.nprof"]),
])
def test_completion(tmp_path, line, offers):
    (tmp_path / "run.nprof").touch()
    (tmp_path / "readme").touch()
    script = f"""
        source /usr/share/bash-completion/bash_completion
        source "$1/share/bash-completion/completions/numaprof"
        COMP_WORDS=("$2" {line}) COMP_LINE="$2 {line}"
        COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)) COMP_POINT=${{#COMP_LINE}}
        _numaprof; echo "${{COMPREPLY[@]}}"
    """
    assert run("bash", "-c", script, "-", PREFIX, NUMAPROF, cwd=tmp_path).stdout.split() == offers
