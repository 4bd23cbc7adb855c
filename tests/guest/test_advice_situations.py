"""Faults that come from how a program is started or maps its memory: each is named, and cured."""
import pytest

from guest.cases import GuestCase
from support.advice_scenes import rules_of
from support.harness import report, run, workload

SITUATIONS = GuestCase("advice-situations", r"""
export NUMAPROF_SOCKET=/run/situations.sock
numaprofd --socket $NUMAPROF_SOCKET &
until [ -S $NUMAPROF_SOCKET ]; do sleep 0.05; done
try() { numaprof record -q -o $1.nprof -- "${@:2}" >$1.out; }
printed() { numaprof report $1.nprof --advice --limit 1 | sed -n "s/^ \{14,\}\($2.*\)/\1/p"; }
pool() { echo $2 >/sys/devices/system/node/node$1/hugepages/hugepages-2048kB/nr_hugepages; }

try populate "$APP" populate 0 2
try populate-cured "$APP" plain 0 2
try lock "$APP" lock 0 2
try lock-cured "$APP" lock-on-fault 0 2

try crowd taskset -c 0 "$APP" plain any any
try crowd-cured $(printed crowd taskset | sed 's/ COMMAND$//') "$APP" plain any any

numactl --cpunodebind=1 --membind=1 head -c 17M "$FILE" >/dev/null
try file "$APP" "$FILE" 0
printed file '\(sync\|numactl\) ' | sed 's/^sync [^&]*&& //' >reread.sh
sh -e reread.sh
try file-cured "$APP" "$FILE" 0

pool 1 8
try no-huge-pages "$APP" hugetlb 0
pool 1 0
pool 0 8
try no-huge-pages-cured "$APP" hugetlb 0
pool 0 1000
try full "$APP" plain 0
pool 0 0
try full-cured "$APP" plain 0

echo +cpuset >/sys/fs/cgroup/cgroup.subtree_control
box=/sys/fs/cgroup/situations
mkdir $box
in_box() { try $1 sh -c "echo 0 >$box/cgroup.procs && exec $APP plain 0"; }
echo 1 >$box/cpuset.mems
in_box cpuset
echo 0-1 >$box/cpuset.mems
in_box cpuset-cured
""", kernels=("6.12",), layout="two", programs=lambda: {
    "APP": workload("advice/situations.c"),
    "FILE": run("gcc", "-print-prog-name=cc1plus").stdout.strip()})


@SITUATIONS.on_each_kernel
@pytest.mark.parametrize("name, rule, words", [
    ("populate", "prefaulted", "Remove MAP_POPULATE"), ("lock", "prefaulted", "Add MCL_ONFAULT"),
    ("crowd", "crowded-cpus", "taskset -c"), ("file", "page-cache", "iflag=nocache"),
    ("no-huge-pages", "placement-refused", "nr_hugepages"),
    ("full", "placement-refused", "node was full"), ("cpuset", "placement-refused", "cpuset.mems"),
], ids=lambda value: value.split()[0])
def test_the_cause_is_named_and_its_fix_cures_it(guest, name, rule, words):
    finding = report(guest.folder / f"{name}.nprof", "--advice")["rows"][0]
    assert finding["rule"] == rule
    assert words in finding["evidence"] + finding["fix"]
    assert rule not in rules_of(report(guest.folder / f"{name}-cured.nprof", "--advice"))
    assert guest.text(f"{name}-cured.out") == guest.text(f"{name}.out") != ""
