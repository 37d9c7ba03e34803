"""What this process may compute on."""

import os
from collections.abc import Iterator
from pathlib import Path


def cpu_limit(root: Path = Path("/")) -> int:
    """The cores that the affinity mask and the cgroup quota allow; a fraction rounds down."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, int(min([cores or 1, *_quotas(root)])))


def has_vnni() -> bool:
    """Whether the CPU sums products of bytes in 32 bits."""
    return not {"avx512_vnni", "avx_vnni"}.isdisjoint(_words(Path("/proc/cpuinfo")))


def has_bf16() -> bool:
    """Whether the CPU multiplies bfloat16 numbers itself."""
    return "avx512_bf16" in _words(Path("/proc/cpuinfo"))


def _quotas(root: Path) -> Iterator[float]:
    mount = root / "sys/fs/cgroup"
    own = [line[3:] for line in _words(root / "proc/self/cgroup") if line.startswith("0::")]
    group = Path(own[0].lstrip("/") if own else "")
    limits = [_words(mount / level / "cpu.max") for level in (group, *group.parents)]
    limits.append(_words(mount / "cpu/cpu.cfs_quota_us") + _words(mount / "cpu/cpu.cfs_period_us"))
    for limit in limits:
        if len(limit) == 2 and limit[0].isdigit():  # no limit reads "max" in v2 and -1 in v1
            yield int(limit[0]) / int(limit[1])


def _words(path: Path) -> list[str]:
    return path.read_text().split() if path.exists() else []
