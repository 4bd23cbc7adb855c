"""What record, attach and top draw, as a terminal shows it."""
import re
import shlex
import shutil

import pytest

from support.recording_tools import STEERED, steered, tell, wait_until
from support.harness import NUMAPROF, line_of, needs_root, numaprof, report, run, workload

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")


class Terminal:
    def __init__(self, folder):
        self.folder = folder

    def tmux(self, *arguments, **options):
        return run("tmux", "-u", "-f", "/dev/null", "-S", "tmux", *arguments, cwd=self.folder,
                   **options).stdout

    def start(self, *command):
        """Runs the command, prints its status, and keeps the window open."""
        script = f'trap : INT; {shlex.join(map(str, command))}; echo "status $?"; exec cat'
        self.tmux("new-session", "-d", "-x", 80, "-y", 20, "sh", "-c", script)

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def shows(self, pattern):
        try:
            return wait_until(lambda: re.search(pattern, self.screen(), re.MULTILINE), pattern)
        except AssertionError as error:
            raise AssertionError(f"{error}; the screen:\n{self.screen()}") from None

    def press(self, *keys):
        self.tmux("send-keys", *keys)


@pytest.fixture
def terminal(tmp_path):
    terminal = Terminal(tmp_path)
    yield terminal
    terminal.tmux("kill-server", check=False)


def test_attach_shows_its_status_and_ctrl_c_completes_the_profile(terminal):
    with steered() as target:
        tell(target, "spin", wait=False)
        terminal.start(NUMAPROF, "attach", target.pid, "-o", "a.nprof")
        terminal.shows(r"^numaprof: \d+ s, [1-9]\d+ samples, \d+% off-node, .*\(Ctrl-C ends\)")
        terminal.press("C-c")
        terminal.shows("status 0")
        assert target.poll() is None
    assert "Ctrl-C ends" not in terminal.screen()
    assert report(terminal.folder / "a.nprof")["summary"]["complete"]


def test_record_keeps_its_status_out_of_the_commands_output(terminal):
    terminal.start(NUMAPROF, "record", "-o", "a.nprof", "sh", "-c",
                   'printf "prompt: "; read go; seq 40; printf "half "; read go; echo end')
    terminal.shows(r"\Aprompt:\n+numaprof: \d+ s, \d+ samples.*\n\Z")
    terminal.press("Enter")
    terminal.shows(r"^40\nhalf\nnumaprof: \d+ s.*\n\Z")
    terminal.press("Enter")
    terminal.shows("status 0")
    history = terminal.tmux("capture-pane", "-p", "-S", "-")
    numbers = "".join(f"{number}\n" for number in range(1, 41))
    assert history.startswith(f"prompt:\n{numbers}half\nend\nnumaprof: wrote a.nprof")
    assert terminal.tmux("display", "-p", "#{scroll_region_lower}") == "19\n"


def test_ctrl_c_reaches_a_recorded_command(terminal):
    terminal.start(NUMAPROF, "record", "-o", "a.nprof", workload(STEERED))
    terminal.shows("ready")
    terminal.press("C-c")
    terminal.shows("status 130")
    assert report(terminal.folder / "a.nprof")["summary"]["complete"]


@needs_root
def test_top_shows_a_process_its_threads_and_its_sites(terminal, tmp_path):
    program = shutil.copy(workload(STEERED), tmp_path / "app\x1b[2J")
    with steered(program) as target:
        terminal.start(NUMAPROF, "top", target.pid, "--interval", 1)
        terminal.shows("No samples")
        terminal.press("c")
        terminal.shows("adding up")
        tell(target, "allocate", "threads")
        terminal.shows(rf"%\s+\d+\s+0%\s+mapping\s+area \(steered.c:"
                       rf"{line_of(STEERED, 'mmap')}\)$")
        terminal.shows(r"^\s*\d+\s+\d+ .* new-thread$")
        terminal.shows(r"^CPUS \\ PAGES +node 0.*\nnode \d+ +[\d,]+")
        terminal.press("Left")
        terminal.shows(rf"^\s*{target.pid} .* 3 .* app\S+\[2J$")
        terminal.tmux("resize-window", "-x", 20, "-y", 3)
        terminal.shows(r"\Anumaprof top: timer\n.*\nUp, Down: choose")
        terminal.tmux("resize-window", "-x", 80, "-y", 20)
        terminal.press("Enter")
        terminal.shows("ALLOCATION SITE")
        terminal.press("q")
        terminal.shows("status 0")
        assert "numaprof top" not in terminal.screen()
        tell(target, "work")


def test_top_refuses_a_pipe():
    result = numaprof("top", 99999999, check=False)
    assert result.returncode == 2 and "top needs a terminal" in result.stderr
