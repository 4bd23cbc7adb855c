"""Profiles made up from a script, whose language tests/support/scenario.h explains."""
import functools
import hashlib

from support.harness import BUILD, ROOT, run, workload


@functools.cache
def builder():
    sources = sorted((ROOT / "tests" / "support").glob("scenario*.c"))
    libraries = [BUILD / "release" / name / f"lib{name}.a"
                 for name in ("symbolize", "proto", "base")]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in [*sources, *libraries]))
    flags = run("pkg-config", "--cflags", "--libs", "glib-2.0", "libprotobuf-c", "libzstd").stdout
    return workload("made_up/make_profile.c", f"-DSOURCES_{digest.hexdigest()}",
                    "-Wno-missing-field-initializers", f"-I{BUILD / 'release'}", *sources,
                    *libraries, *flags.split())


def made_up(path, script):
    """Writes the scenario's profile, and returns its path."""
    run(builder(), path, input=script, timeout=900)
    return path
