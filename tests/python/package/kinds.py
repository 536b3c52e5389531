"""Arrays of each library on each device, and the direct sums in NumPy that the array calls are checked against."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest

KINDS = ["numpy", "cupy-gpu", "torch", "torch-gpu", "jax", "jax-gpu"]
LIGHT_SPEED = 299792458.0


def only(*names):
    """Runs a test on the kinds whose names hold one of these words."""
    return pytest.mark.parametrize("kind", [kind for kind in KINDS if any(n in kind for n in names)], indirect=True)


@dataclass
class Kind:
    library: str
    device: object
    put: Callable
    fetch: Callable

    def get(self, array):
        """A result as a NumPy array, after checking that it is of this kind and on this device."""
        assert type(array).__module__.startswith(self.library)
        assert array.device == self.device
        return self.fetch(array)


def make_kind(name):
    import fringekit as fk

    library, on_gpu = name.removesuffix("-gpu"), name.endswith("-gpu")
    if on_gpu and fk.build_info().backend not in ("Cuda", "HIP"):
        pytest.skip("the build is for a CPU")
    module = pytest.importorskip(library)
    if library == "numpy":
        return Kind(library, "cpu", np.array, np.array)
    if library == "cupy":
        return Kind(library, module.cuda.Device(), module.array, module.asnumpy)
    if library == "torch":
        if on_gpu and not module.cuda.is_available():
            pytest.skip("PyTorch has no GPU")
        device = module.device("cuda:0" if on_gpu else "cpu")
        return Kind(library, device, lambda a: module.tensor(np.array(a), device=device), lambda t: t.numpy(force=True))
    if on_gpu and module.default_backend() == "cpu":
        pytest.skip("JAX has no GPU")
    device = module.devices("gpu" if on_gpu else "cpu")[0]
    return Kind(library, device, lambda a: module.device_put(np.array(a), device), np.array)


def complex_noise(rng, *shape):
    return rng.normal(size=shape) + 1j * rng.normal(size=shape)


def error(got, exact):
    assert got.shape == exact.shape
    return np.linalg.norm(got - exact) / np.linalg.norm(exact)


def phasors(uvw_m, frequency_hz, lm):
    """exp(+2 pi i (u l + v m + w (n - 1))) as (row, channel, source)."""
    square = (lm**2).sum(axis=1)
    offsets = np.column_stack([lm, -square / (1 + np.sqrt(1 - square))])
    return np.exp(2j * np.pi * (uvw_m @ offsets.T)[:, None, :] * (frequency_hz / LIGHT_SPEED)[:, None])


def envelopes(uvw_m, frequency_hz, shape_rad):
    """The share of each Gaussian's flux that is seen, as (row, channel, source)."""
    major, minor, angle = shape_rad.T
    u, v = (uvw_m[:, axis, None, None] * (frequency_hz / LIGHT_SPEED)[:, None] for axis in (0, 1))
    along, across = u * np.sin(angle) + v * np.cos(angle), u * np.cos(angle) - v * np.sin(angle)
    return np.exp(-(np.pi**2) / (4 * np.log(2)) * ((major * along) ** 2 + (minor * across) ** 2))


def brightness(stokes, feeds):
    i, q, u, v = np.moveaxis(stokes, -1, 0)
    rows = (
        [[i + q, u + 1j * v], [u - 1j * v, i - q]] if feeds == "linear" else [[i + v, q + 1j * u], [q - 1j * u, i - v]]
    )
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


class Samples:
    """A small seeded problem whose w matters, with an image that is neither square nor even."""

    def __init__(self, rows=60, channels=3, shape=(12, 17), pixel_rad=4e-3):
        rng = np.random.default_rng(1)
        self.uvw_m = rng.uniform(-1, 1, (rows, 3)) * [25, 18, 120]
        self.frequency_hz = np.linspace(1.0e9, 1.3e9, channels)
        self.weight = rng.uniform(0.5, 2, (rows, channels))
        self.vis, self.image = complex_noise(rng, rows, channels), rng.normal(size=shape)
        self.shape, self.pixel_rad = shape, pixel_rad
        self.rows = (self.uvw_m, self.frequency_hz)
        self.options = {"size": shape, "pixel_rad": pixel_rad}

    def matrix(self):
        y, x = np.indices(self.shape).reshape(2, -1)
        lm = np.column_stack([-(x - self.shape[1] // 2), y - self.shape[0] // 2]) * self.pixel_rad
        return phasors(*self.rows, lm)

    def dirty(self, vis):
        return np.einsum("rc,rcp->p", vis, self.matrix().conj()).real.reshape(self.shape)

    def model(self, image):
        return self.matrix() @ image.ravel()


class Sky(Samples):
    """The same rows, with a few sources."""

    def __init__(self, sources=5, feeds=None, by_channel=False, gaussian=False, **samples):
        super().__init__(**samples)
        rng = np.random.default_rng(2)
        self.feeds, self.by_channel = feeds, by_channel
        self.lm = rng.uniform(-0.1, 0.1, (sources, 2))
        self.flux_jy = rng.normal(size=(sources, *[len(self.frequency_hz)] * by_channel, *[4] * bool(feeds)))
        self.shape_rad = rng.uniform([4e-3, 1e-3, 0], [8e-3, 4e-3, 3], (sources, 3)) if gaussian else None
        self.options = {"shape_rad": self.shape_rad, "feeds": feeds}
        self.data = complex_noise(rng, *self.vis.shape, *[2, 2] * bool(feeds))

    def exact(self, lm, flux_jy):
        terms = phasors(*self.rows, lm)
        if self.shape_rad is not None:
            terms = terms * envelopes(*self.rows, self.shape_rad)
        flux_jy = flux_jy if self.by_channel else np.repeat(flux_jy[:, None], len(self.frequency_hz), axis=1)
        return np.einsum("rcs,sc...->rc...", terms, brightness(flux_jy, self.feeds) if self.feeds else flux_jy)

    def chi_square_gradients(self):
        """Of sum |vis - data|^2 in the positions and the fluxes, by central differences of the direct sum."""

        def loss(lm, flux_jy):
            return np.sum(np.abs(self.exact(lm, flux_jy) - self.data) ** 2)

        return (
            differences(lambda lm: loss(lm, self.flux_jy), self.lm, 1e-8),
            differences(lambda flux_jy: loss(self.lm, flux_jy), self.flux_jy, 1e-2),
        )


SKIES = {
    "points": {},
    "spectra": {"by_channel": True, "gaussian": True},
    "linear": {"feeds": "linear", "gaussian": True},
    "circular": {"feeds": "circular", "by_channel": True},
}


def differences(loss, at, step):
    """A loss's central differences. For complex numbers they are d/dRe + i d/dIm."""
    gradient = np.zeros_like(at)
    for index in np.ndindex(at.shape):
        for direction in (1, 1j) if np.iscomplexobj(at) else (1,):
            change = np.zeros_like(at)
            change[index] = step * direction
            gradient[index] += direction * (loss(at + change) - loss(at - change)) / (2 * step)
    return gradient
