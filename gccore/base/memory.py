"""How much memory this process can have."""

import os
import resource
from contextlib import suppress
from pathlib import Path

CGROUPS = Path("/sys/fs/cgroup")


def memory_limit() -> int:
    """The least of the machine's memory, a container's or a scheduler's cap, and `ulimit`'s."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    limits += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_DATA, resource.RLIMIT_AS)]
    for path in _cgroup_files():
        with suppress(OSError, ValueError):  # it is not there, or says "max"
            limits.append(int(path.read_text()))
    return min(limit for limit in limits if limit > 0)


def _cgroup_files() -> list[Path]:
    """The caps of this process's groups and of those above them, in both versions of cgroups."""
    files = []
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            group = Path(line.split(":", 2)[2].lstrip("/"))
            for each in (group, *group.parents):
                files += [CGROUPS / each / "memory.max"] * line.startswith("0::")
                files += [CGROUPS / "memory" / each / "memory.limit_in_bytes"] * ("memory" in line)
    return files
