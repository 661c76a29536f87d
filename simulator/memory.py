"""How much memory may be used, and refusing what will not fit before it is allocated."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from simulator.errors import InputError

MEBIBYTE = 2**20
PROCESS_BYTES = 300 * MEBIBYTE  # Python and the libraries
NEGLIGIBLE_BYTES = MEBIBYTE // 2  # reading the limits would take as long as such a job
MAPPED_BYTES = 760 * MEBIBYTE  # that the libraries map on two cores and never touch, which `ulimit -v` counts too
OWN_CGROUPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
CGROUP_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # by controller, in versions 2 and 1
SPLIT = "Split the tasks among several files."

Limit = tuple[int, str]  # bytes, and who says so


def shared_memory() -> int:
    """What this process and its workers may use together."""
    return min(_shared_limits())[0]


def machine_memory() -> int:
    """What one process may use."""
    return _tightest()[0]


def memory_on_offer() -> str:
    """Such as "the machine has 8.6 GB"."""
    return f"{_tightest()[1]} {gigabytes(machine_memory())}"


def gigabytes(size: int) -> str:
    return f"{size / 1e9:,.1f} GB"


def check_memory(size: int, job: str, fix: str) -> None:
    if size > NEGLIGIBLE_BYTES and PROCESS_BYTES + size > machine_memory():
        raise InputError(
            f"Too large: {job} needs about {gigabytes(PROCESS_BYTES + size)} of memory, and {memory_on_offer()}. {fix}"
        )


def _tightest() -> Limit:
    return min([*_shared_limits(), *_process_limits()])


def _shared_limits() -> Iterator[Limit]:
    yield psutil.virtual_memory().total, "the machine has"
    yield from ((size, "the container or job is limited to") for size in _cgroup_limits())
    per_node, per_cpu, cpus = map(_slurm, ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE"))
    if granted := per_node or per_cpu * cpus:
        yield granted * MEBIBYTE, "SLURM grants the job"


def _slurm(name: str) -> int:
    value = os.environ.get(f"SLURM_{name}", "")
    return int(value) if value.isdecimal() else 0


def _cgroup_limits() -> Iterator[int]:
    """Those of the process's control group, and of every group above it."""
    if not OWN_CGROUPS.exists():
        return
    for line in OWN_CGROUPS.read_text().splitlines():
        _, controller, path = line.split(":", 2)
        if controller not in CGROUP_LIMIT_FILES:
            continue
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents):
            with suppress(OSError, ValueError):  # it is not mounted here, or says "max"
                yield int((CGROUPS / controller / group / CGROUP_LIMIT_FILES[controller]).read_text())


def _process_limits() -> Iterator[Limit]:
    if sys.platform == "win32":
        return
    import resource

    for option, name, mapped in (("-v", resource.RLIMIT_AS, MAPPED_BYTES), ("-d", resource.RLIMIT_DATA, 0)):
        limit = resource.getrlimit(name)[0]
        if limit != resource.RLIM_INFINITY:
            yield max(limit - mapped, 0), f"`ulimit {option}` of {gigabytes(limit)} leaves"
