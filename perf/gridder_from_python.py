"""Times the Python package's gridder: a plan on CuPy arrays on a GPU, or whole calls beside ducc0's on a CPU.

The GPU's cases are image/wide and degrid/wide of gridder.cpp. The CPU's are the same array with fewer times and pixels.
"""

import importlib
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import fringekit as fk

FIELD_RAD = np.radians(4)
CASES = [("f32", "float32", "complex64", 1e-4), ("f64", "float64", "complex128", 1e-10)]


def imaging_uvw(stations: int, radius_m: float, times: int) -> Any:
    """The rows that workloads.cpp gives the C++ benchmarks."""
    latitude, declination = np.radians([-26.8, -45.0])
    k = np.arange(stations) * 37 % stations
    r, bearing = 25 * np.sqrt(k + 1) + radius_m * ((k + 0.5) / stations) ** 4, k * np.pi * (3 - np.sqrt(5))
    x, y, z = -np.sin(latitude) * r * np.cos(bearing), r * np.sin(bearing), np.cos(latitude) * r * np.cos(bearing)
    hour = np.linspace(-np.pi / 6, np.pi / 6, times)[:, None]
    towards, sine, cosine = np.cos(hour) * x - np.sin(hour) * y, np.sin(declination), np.cos(declination)
    uvw = np.stack([np.sin(hour) * x + np.cos(hour) * y, cosine * z - sine * towards, cosine * towards + sine * z], -1)
    p, q = np.triu_indices(stations, 1)
    return np.ascontiguousarray(uvw[:, q] - uvw[:, p]).reshape(-1, 3)


def median_ms(call: Callable[[], object], repeats: int, wait: Callable[[], object] = lambda: None) -> float:
    seconds = []
    for _ in range(repeats):
        wait()
        start = time.perf_counter()
        call()
        wait()
        seconds.append(time.perf_counter() - start)
    return 1e3 * statistics.median(seconds)


def time_on_gpu() -> None:
    cupy = importlib.import_module("cupy")
    size, wait = 4096, cupy.cuda.Device().synchronize
    rows = cupy.asarray(imaging_uvw(256, 15e3, 300)), cupy.asarray(np.array([150e6]))
    rng = np.random.default_rng(1)
    for name, real, complex_, tolerance in CASES:
        vis = cupy.asarray(rng.random((len(rows[0]), 2), dtype=np.float32).astype(real).view(complex_))
        image = cupy.asarray(rng.random((size, size), dtype=np.float32).astype(real))
        plan = fk.Gridder(*rows, size=size, pixel_rad=FIELD_RAD / size, tolerance=tolerance)
        once = partial(fk.grid, *rows, vis, size=size, pixel_rad=FIELD_RAD / size, tolerance=tolerance)
        print(f"image/wide/{name}: {median_ms(partial(plan.grid, vis), 11, wait):.2f} ms with a plan")
        print(f"degrid/wide/{name}: {median_ms(partial(plan.degrid, image), 11, wait):.2f} ms with a plan")
        print(f"image/wide/{name}: {median_ms(once, 3, wait):.2f} ms without one")


def time_on_cpu() -> None:
    ducc = importlib.import_module("ducc0.wgridder")
    size, threads = 2048, fk.build_info().threads
    uvw_m, frequency_hz, pixel_rad = imaging_uvw(256, 15e3, 30), np.array([75e6]), FIELD_RAD / size
    rng = np.random.default_rng(1)
    print(f"{len(uvw_m)} samples, {size} x {size} pixels, {threads} threads")
    for name, real, complex_, tolerance in CASES:
        vis, image = rng.random((len(uvw_m), 2)).astype(real).view(complex_), rng.random((size, size)).astype(real)
        ours: dict[str, Any] = {"pixel_rad": pixel_rad, "tolerance": tolerance}
        theirs = {"uvw": uvw_m, "freq": frequency_hz, "pixsize_x": pixel_rad, "pixsize_y": pixel_rad, "flip_v": True}
        theirs |= {"epsilon": tolerance, "do_wgridding": True, "divide_by_n": False, "nthreads": threads}
        calls = {
            "grid": (
                partial(fk.grid, uvw_m, frequency_hz, vis, size=size, **ours),
                partial(ducc.vis2dirty, vis=vis, npix_x=size, npix_y=size, **theirs),
            ),
            "degrid": (
                partial(fk.degrid, uvw_m, frequency_hz, image, **ours),
                partial(ducc.dirty2vis, dirty=image, **theirs),
            ),
        }
        for direction, (own, peer) in calls.items():
            print(f"{direction}/{name}: {median_ms(own, 3):.0f} ms, and {median_ms(peer, 3):.0f} ms with ducc0")


if __name__ == "__main__":
    if fk.build_info().threads > 0:
        time_on_cpu()
    else:
        time_on_gpu()
