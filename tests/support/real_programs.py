"""Programs from Debian with work for them, for a test and for a benchmark.

Each of PROGRAMS takes a folder, the words to put before its command, and a size from 1 up. It
returns an answer that must not depend on those words.
"""
import random
import socket
import subprocess
from functools import partial

from support.harness import run

QUERIES = """
create table item(id integer primary key, shelf integer, label text);
with recursive n(i) as (select 1 union all select i + 1 from n where i < {rows})
  insert into item select i, i * 7919 % 1000, printf('%08x', i * 2654435761 % 4294967296) from n;
create index by_label on item(label);
select count(*), sum(b.shelf) from item a join item b on a.label = b.label;
select shelf, max(label) from item group by shelf order by 2 limit 3;
"""

ARRAYS = """
import numpy
values = numpy.random.default_rng(1).random(2_000_000)
order = numpy.random.default_rng(2).permutation(len(values))
for _ in range({rounds}):
    values = values[order] * 0.5 + numpy.roll(values, 1) * 0.5
counts = {{str(n): n for n in range(20_000 * {rounds})}}
print(round(values.sum(), 3), sum(counts[key] for key in sorted(counts)))
"""


def sqlite(folder, size):
    return ["/usr/bin/sqlite3", ":memory:", QUERIES.format(rows=100_000 * size)]


def numpy(folder, size):
    return ["env", "OPENBLAS_NUM_THREADS=1", "/usr/bin/python3", "-c",
            ARRAYS.format(rounds=5 * size)]


def xz(folder, size):
    chance = random.Random(1)
    words = [chance.randbytes(4).hex() for _ in range(5000)]
    (folder / "words").write_text(" ".join(chance.choices(words, k=150_000 * size)))
    return ["/usr/bin/xz", "-T2", "--block-size=1MiB", "--stdout", folder / "words"]


def output_of(command, folder, prefix, size):
    words = [str(word) for word in (*prefix, *command(folder, size))]
    return subprocess.check_output(words, timeout=900)


def start_redis(folder, prefix):
    """Starts a server on a free port of loopback, and waits until it says that it listens."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    server = subprocess.Popen([*map(str, prefix), "/usr/bin/redis-server", "--bind", "127.0.0.1",
                               "--port", port, "--save", "", "--dir", folder],
                              stdout=subprocess.PIPE, text=True)
    assert any("Ready to accept" in line for line in server.stdout), "Redis did not start"
    return server, ["-h", "127.0.0.1", "-p", port]


def redis(folder, prefix, size):
    server, address = start_redis(folder, prefix)
    with server:
        try:
            run("/usr/bin/redis-benchmark", *address, "-q", "-t", "set,get,lpush", "-P", 16, "-r",
                1_000_000, "-n", 80_000 * size, timeout=900)
            answer = run("/usr/bin/redis-cli", *address, "llen", "mylist").stdout
        finally:
            run("/usr/bin/redis-cli", *address, "shutdown", "nosave", check=False)
        server.stdout.read()
    assert server.returncode == 0
    return answer


COMMANDS = {"sqlite3": sqlite, "xz -T2": xz, "Python with numpy": numpy}
PROGRAMS = {"Redis": redis,
            **{name: partial(output_of, command) for name, command in COMMANDS.items()}}
