"""Many processes at once, through the service: numaprof top, and attach --cgroup."""
import re

from guest.cases import GuestCase
from support.harness import report, workload

TOP = GuestCase("top", r"""
show() { # pattern, file
  for _ in $(seq 300); do
    tmux -S /tmp/top.tmux capture-pane -p >"$2"
    if grep -Eq "$1" "$2"; then return; fi
    sleep 0.2
  done
  cat "$2"; false
}
numaprofd --socket /tmp/top.sock &
until [ -S /tmp/top.sock ]; do sleep 0.1; done
cp "$APP" /tmp/near; cp "$APP" /tmp/far
echo spin | numactl --cpunodebind=0 --membind=0 /tmp/near >/dev/null &
echo spin | numactl --cpunodebind=1 --membind=0 /tmp/far >/dev/null &
group=$(cut -d: -f3 /proc/self/cgroup)/job
mkdir "/sys/fs/cgroup$group"
echo $! >"/sys/fs/cgroup$group/cgroup.procs"
NUMAPROF_SOCKET=/tmp/top.sock numaprof attach --cgroup "$group" --duration 2 -o job.nprof
NUMAPROF_SOCKET=/tmp/top.sock LANG=C.UTF-8 tmux -S /tmp/top.tmux -f /dev/null \
  new-session -d -x 80 -y 24 'numaprof top --interval 1; echo "status $?"; exec cat'
show 'numaprof top' first
tmux -S /tmp/top.tmux send-keys c
show '[0-9] +(9[0-9]|100)% .* far$' processes
show '[0-9] +[0-9.]+% +[0-9.]+% .* near$' processes
tmux -S /tmp/top.tmux send-keys Up Up Up Up Up Up Up Up Enter
show 'ALLOCATION SITE' process
tmux -S /tmp/top.tmux send-keys q
show 'status 0' last
""", programs=lambda: {"APP": workload("recording/steered.c")}, kernels=("6.12",))


@TOP.on_each_kernel
def test_top_tells_the_remote_process_from_the_local_one(guest):
    screen = guest.text("processes")
    remote = {name: float(share) for share, name in
              re.findall(r"^ *\d+ +[\d,]+ +([\d.]+)% .* (near|far)$", screen, re.MULTILINE)}
    assert remote["near"] < 10 and remote["far"] >= 90, screen
    assert re.search(r"CPUS \\ PAGES +node 0 +node 1 +HBM 2 +unplaced", screen)
    assert re.search(r"pinned +(near|far)$", guest.text("process"), re.MULTILINE)


@TOP.on_each_kernel
def test_a_cgroup_is_attached_by_the_name_that_proc_gives_it(guest):
    rows = report(guest.folder / "job.nprof", "--by-thread")["rows"]
    assert {row["name"] for row in rows} == {"far"}
