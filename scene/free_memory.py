"""How much more memory this process can have."""

import ctypes
import math
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def free_bytes() -> float:
    """The least that the machine, a container and the process's own limits allow; infinite if unknown."""
    with suppress(OSError, ValueError, KeyError):
        if sys.platform == "linux":
            return max(min(_on_linux()), 0)
        if sys.platform == "win32":
            return _on_windows()
        # macOS compresses and swaps as needed, so what is in use does not count.
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return math.inf


def _on_linux() -> Iterator[int]:
    machine, own = _sizes_in("/proc/meminfo"), _sizes_in("/proc/self/status")
    yield machine["MemAvailable"] + machine.get("SwapFree", 0)
    limits = Path("/proc/self/limits").read_text()
    for limit, used in (("address space", "VmSize"), ("data size", "VmData")):
        if found := re.search(rf"Max {limit}\s+(\d+)", limits):
            yield int(found[1]) - own[used]
    for path in _cgroup_limits():
        with suppress(OSError, ValueError):  # No such group, or no limit.
            yield int(path.read_text()) - own["VmRSS"]


def _cgroup_limits() -> Iterator[Path]:
    """The memory limit files of this process's cgroup and its ancestors, for cgroup v1 and v2."""
    with suppress(OSError):
        for kind, name in re.findall(r"(?m)^\d+:(memory|):/(.*)$", Path("/proc/self/cgroup").read_text()):
            for group in (Path(name), *Path(name).parents):
                yield Path("/sys/fs/cgroup", kind, group, "memory.limit_in_bytes" if kind else "memory.max")


def _sizes_in(path: str) -> dict[str, int]:
    lines = re.findall(r"(\w+):\s+(\d+) kB", Path(path).read_text(errors="replace"))
    return {name: 1024 * int(size) for name, size in lines}


def _on_windows() -> float:
    """The `ullAvailPageFile` of a MEMORYSTATUSEX, which is what can still be committed."""
    status = (ctypes.c_uint64 * 8)(64)  # Its first field is its size.
    is_known = vars(ctypes)["windll"].kernel32.GlobalMemoryStatusEx(status)
    return float(status[4]) if is_known else math.inf
