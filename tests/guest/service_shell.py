"""What the guest scripts of the service's tests begin with."""
from support.harness import ROOT, workload

# The checkout may lie where ordinary users cannot go, so they get copies.
PRELUDE = r"""
mkdir -p /opt/case
cp "$RESIDENT" /opt/case/
[ -d /opt/case/prefix ] || cp -r "$PREFIX" /opt/case/prefix
rm -rf /run/out && mkdir -m 777 /run/out
HERE=$PWD
trap 'cp -r /run/out/. "$HERE"' EXIT
cd /run/out
PATH=/opt/case/prefix/bin:$PATH
AS_A="setpriv --reuid=1001 --regid=1001 --clear-groups"
AS_B="setpriv --reuid=1002 --regid=1002 --clear-groups"

await() {
  local deadline=$((SECONDS + 150))
  until "$@"; do
    [ $SECONDS -lt $deadline ] || { echo "waited in vain for: $*"; return 1; }
    sleep 0.2
  done
  echo "$SECONDS s: $*"
}
launch() { # command...: returns once it is ready, with its pid in $!
  rm -f ready && mkfifo ready
  "$@" >ready &
  read -r _ <ready
  rm ready
}
has_sample() { # profile, pattern
  numaprof dump "$1" 2>/dev/null | grep -q "^sample .*${2:-}"
}
scenes() { /usr/bin/python3 -BS "$SCENES" "$NUMAPROF_SOCKET" "$@" >scenes.json; }
"""

START_SERVICE = r"""
export NUMAPROF_SOCKET=/run/case.sock
rm -f $NUMAPROF_SOCKET
echo 'max_clients_per_user = 3' >limits.conf
numaprofd --socket $NUMAPROF_SOCKET --config limits.conf 2>service.log &
export SERVICE_PID=$!
await test -S $NUMAPROF_SOCKET
"""

CHECKSUM = sum(range(1 << 19))


def programs(**sources):
    """The scripts' variables, with more workloads by their names."""
    sources["RESIDENT"] = "resident.c"
    return {"SCENES": ROOT / "tests/guest/service_scenes.py",
            **{name: workload(f"service/{source}") for name, source in sources.items()}}
