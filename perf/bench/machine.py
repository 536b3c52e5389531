"""This machine, and the programs that were installed beside this one."""

import os
import platform
import sys
from datetime import datetime, timezone
from pathlib import Path

from bench.results import InputError, Results


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def program(name: str) -> Path:
    path = Path(sys.argv[0]).resolve().with_name(name)
    if not path.is_file():
        raise InputError(f"{path} is missing; it must lie beside fringekit-bench")
    return path


def kernel_field(file: str, key: str) -> str | None:
    """The first value of `key` in one of the kernel's lists of `key: value`."""
    pairs = (line.partition(":") for line in Path("/proc", file).read_text().splitlines())
    return next((value.strip() for name, _, value in pairs if name.strip() == key), None)


def memory_bytes(key: str) -> int:
    return 1024 * int((kernel_field("meminfo", key) or "0").split()[0])


def empty_results(size: str) -> Results:
    machine = {
        "host": platform.node(),
        "cpu": kernel_field("cpuinfo", "model name") or platform.machine(),
        "usable_cpus": str(len(os.sched_getaffinity(0))),
        "cpu_cores_per_socket": kernel_field("cpuinfo", "cpu cores") or "unknown",
        "cpu_threads_per_socket": kernel_field("cpuinfo", "siblings") or "unknown",
        "memory_bytes": str(memory_bytes("MemTotal")),
    }
    date = datetime.now(timezone.utc).isoformat(timespec="seconds")  # noqa: UP017 - Python 3.10 has no `UTC`.
    return Results(date, size, machine, {"system": platform.platform()})


def add_context(results: Results, context: dict[str, object]) -> None:
    """Takes what `fringekit_perf` says of the device and the build."""
    for key in ("device", "device_uuid", "device_bus", "device_bytes", "threads"):
        if key in context:
            results.machine[key] = str(context[key])
    for key in ("fringekit_version", "backend", "compiler", "build_type", "vector_bytes"):
        if key in context:
            results.software[key] = str(context[key])
    kokkos = int(str(context["kokkos_version"]))
    results.software["kokkos_version"] = f"{kokkos // 10000}.{kokkos // 100 % 100}.{kokkos % 100}"
    for key in ("cuda_version", "cuda_driver_version"):
        if key in context:
            cuda = int(str(context[key]))
            results.software[key] = f"{cuda // 1000}.{cuda // 10 % 100}"
