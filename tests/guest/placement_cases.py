"""Recordings in the guest that the tests of placement and of the web view share."""
from guest.cases import GuestCase
from support.harness import workload

BALANCER = GuestCase(
    "placement-balancer",
    'numaprof record -o balanced.nprof -- "$BALANCED" in-a-guest >balanced.times',
    programs=lambda: {"BALANCED": workload("placement/balanced.c", "-lnuma")})

FORKED = GuestCase(
    "placement-forked", 'numaprof record -o forked.nprof -- "$FORKED" >forked.times',
    programs=lambda: {"FORKED": workload("placement/forked.c")})

START_SETTLED = """
"$SETTLED" >ready &
until [ -s ready ]; do sleep 0.1; done
"""

ATTACH = GuestCase(
    "placement-attach", START_SETTLED + "numaprof attach $! --duration 2 -o attach.nprof",
    programs=lambda: {"SETTLED": workload("placement/settled.c", "-lnuma")})

# With and without the right to see page frames.
SECCOMP = GuestCase("placement-seccomp", START_SETTLED + """
"$CONFINE" numaprof attach $! --duration 2 -o frames.nprof
setpriv --bounding-set -sys_admin,-bpf "$CONFINE" numaprof attach $! --duration 2 -o blind.nprof
""", kernels=("6.1",), programs=lambda: {**ATTACH.programs(),
                                         "CONFINE": workload("placement/confine.c")})
