"""A made-up program for the web view's tests: its profile and its source.

It runs for 10 s, and each thread uses its own part of four arrays. The main thread first touches
the even arrays, so they live on node 0, and each thread its part of the odd ones. Array 1 is used
only in the last 5 s. Of more than two threads, the last is unpinned after 2.5 s, takes an
interleave policy, and wanders. Array N is allocated at line 10 * N + 2 of unit.c, first touched
two lines on, and used from the three lines after that.
"""
from shlex import quote

from support.made_up import made_up

ARRAYS = 4
ARRAY_BYTES = 64 << 20
MAIN_TID = 100

KERNEL = """\
static double kernel{n}(long count) {{ /* {comment} */
    double sum = 0, *array = malloc(count * sizeof *array);
    for (long i = 0; i < count; i++) {{
        array[i] = {n}.5;
        sum += array[index_of(i)];
        sum += 0.25 * array[i / 2];
        array[i] = sum;
    }}
    return finish(sum, "kernel {n}");
}}
"""


def write_source(folder, comment="made up"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "unit.c").write_text("".join(KERNEL.format(n=n, comment=comment)
                                           for n in range(ARRAYS)))
    return folder / "unit.c"


def first_numbers(count):
    return ",".join(map(str, range(count)))


def write_profile(path, source="/nowhere/unit.c", *, sockets=2, nodes_in_socket=1, threads=4,
                  sampler="timer", rank=0, parallel=False, prefix="", last_line=""):
    """`parallel` places all arrays well, and `prefix` goes before every name."""
    nodes = sockets * nodes_in_socket
    part = ARRAY_BYTES // threads // 4096 * 4096
    wanderer = threads - 1 if threads > 2 else None

    def code(array, line):
        return f"{prefix}kernel{array}@{source}:{10 * array + line}"

    def home(thread):
        return thread * nodes // threads

    def toucher(array, thread):
        return thread if parallel or array % 2 else 0

    def address(array, thread):
        return (1 << 40) + 2 * ARRAY_BYTES * array + part * thread

    def set_up():
        yield f"machine sockets={sockets} nodes={nodes_in_socket} cpus=8"
        yield f"sampler kind={sampler}"
        yield f"run rank={rank} command={quote(prefix + 'app')} host={quote(prefix + 'host')}"
        for thread in range(threads):
            yield f"start tid={MAIN_TID + thread} name={quote(prefix + 'worker')}"
            yield f"affinity tid={MAIN_TID + thread} cpus={8 * home(thread)}"
        for array in range(ARRAYS):
            stack = quote(f"{code(array, 2)};{prefix}main@{source}:9")
            yield f"alloc addr={address(array, 0)} bytes={ARRAY_BYTES} stack={stack}"
            for thread in range(threads):
                first = toucher(array, thread)
                yield (f"touch tid={MAIN_TID + first} addr={address(array, thread)} bytes={part} "
                       f"node={home(first)} code={quote(code(array, 4))}")

    def use(thread, node, array):
        page_node = home(toucher(array, thread))
        for line in (5, 6, 7):
            count = 8 * (ARRAYS - array) * (8 - line)
            latency = 10 * line + thread + (100 if page_node == node else 300)
            yield (f"sample tid={MAIN_TID + thread} cpu={8 * node} node={page_node} count={count} "
                   f"addr={address(array, thread)} stride={part // count} us={900 // threads} "
                   f"code={quote(code(array, line))} store={int(line == 7)}"
                   + (f" level=memory latency={latency}" if sampler == "pebs" else ""))

    def half_second(tick):
        yield f"at ms={500 * tick + 10}"
        if tick == 5 and wanderer:
            yield f"affinity tid={MAIN_TID + wanderer} cpus={first_numbers(8 * nodes)}"
            yield f"policy tid={MAIN_TID + wanderer} mode=interleave nodes={first_numbers(nodes)}"
        for thread in range(threads):
            node = tick // 3 % nodes if thread == wanderer and tick >= 5 else home(thread)
            for array in range(ARRAYS):
                if array != 1 or tick >= 10:
                    yield from use(thread, node, array)

    lines = [*set_up(), *(line for tick in range(20) for line in half_second(tick))]
    return made_up(path, "\n".join([*lines, "at ms=10000", last_line]))
