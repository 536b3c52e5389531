"""Gridding, degridding and the direct prediction as differentiable JAX functions.

They work under `jax.jit` and `jax.vmap`, where XLA hands them its own buffers and stream. Give the baselines and
frequencies as NumPy arrays or through a plan, since JAX rounds its own arrays to float32 unless "jax_enable_x64" is
set. This module needs JAX 0.10 or later.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from . import _gridding, _sources
from ._arrays import COMPLEX, REAL, Array, copy_of, place_of, precision_of, split_jax_arrays
from ._gridding import IMAGE_UNITS
from ._quantities import Units
from ._sources import Feeds

__all__ = ["Gridder", "degrid", "grid", "predict"]


def _jax_array(value: Array, name: str, dtype: str, unit: Units = "") -> Array:
    """The conversion is done here, where JAX sees it, so that a derivative has its argument's type."""
    place = place_of(**{name: value})
    if place.library not in ("JAX", "NumPy"):
        raise TypeError(f"{name} is an array of {place.library}; expected one of JAX or NumPy")
    # On a CPU, JAX may share the memory of a NumPy array.
    return jnp.asarray(copy_of(place.take(value, name, dtype, unit)))


def _no_derivative(name: str) -> TypeError:
    return TypeError(f"fringekit has no derivative in {name}; wrap it in jax.lax.stop_gradient")


@dataclass(frozen=True, eq=False)
class _LinearMap:
    """Two adjoint functions of an array, which may also take JAX arrays that say where the samples lie."""

    forward: Callable[..., Array]
    adjoint: Callable[..., Array]
    sampling_names: Sequence[str] = ()

    def __call__(self, data: Array, *sampling: Array) -> Array:
        return _linear.bind(data, *sampling, operator=self)


def _evaluate(*arrays: Array, operator: _LinearMap) -> Array:
    return operator.forward(*arrays)


def _result_type(*types: Any, operator: _LinearMap) -> Any:
    arrays = [jax.ShapeDtypeStruct(each.shape, each.dtype) for each in types]
    result = jax.eval_shape(lambda *traced: operator.forward(*traced), *arrays)
    return jax.core.ShapedArray(result.shape, result.dtype)


def _differentiate(arrays: Sequence[Array], tangents: Sequence[Any], *, operator: _LinearMap) -> tuple[Array, Array]:
    for name, tangent in zip(operator.sampling_names, tangents[1:], strict=True):
        if not isinstance(tangent, ad.Zero):
            raise _no_derivative(name)
    return operator(*arrays), operator(ad.instantiate_zeros(tangents[0]), *arrays[1:])


def _transpose(cotangent: Any, data: Any, *sampling: Array, operator: _LinearMap) -> list[Array | None]:
    # JAX transposes without conjugating, unlike an adjoint.
    adjoint = _LinearMap(operator.adjoint, operator.forward, operator.sampling_names)
    return [jnp.conj(adjoint(jnp.conj(ad.instantiate_zeros(cotangent)), *sampling)), *[None] * len(sampling)]


def _map_over_batch(arrays: Sequence[Array], axes: Sequence[int | None], *, operator: _LinearMap) -> tuple[Array, int]:
    batches = {k: jnp.moveaxis(arrays[k], axis, 0) for k, axis in enumerate(axes) if axis is not None}
    return jax.lax.map(lambda own: operator(*(own.get(k, array) for k, array in enumerate(arrays))), batches), 0


_linear = Primitive("fringekit_gridding")
_linear.def_impl(_evaluate)
_linear.def_abstract_eval(_result_type)
mlir.register_lowering(_linear, mlir.lower_fun(_evaluate, multiple_results=False))
ad.primitive_jvps[_linear] = _differentiate
ad.primitive_transposes[_linear] = _transpose
batching.primitive_batchers[_linear] = _map_over_batch


def _split(**values: Any) -> tuple[list[str], list[Array], Callable[[Sequence[Any]], dict[str, Any]]]:
    """The names and values of the JAX arrays, and a function that gives all the values with others in their places."""
    # The backward pass may come after the caller has changed a NumPy array.
    arrays, with_arrays = split_jax_arrays([copy_of(value) for value in values.values()])
    names = list(values)
    traced = [name for name in names if isinstance(values[name], jax.Array)]
    return traced, arrays, lambda others: dict(zip(names, with_arrays(others), strict=True))


def _transform_once(data: Array, to_image: bool, size: Any, **arguments: Any) -> Array:
    names, sampling, with_sampling = _split(**arguments)

    def grid_once(vis: Array, *arrays: Array) -> Array:
        return _gridding.grid(vis=vis, size=size, **with_sampling(arrays))

    def degrid_once(image: Array, *arrays: Array) -> Array:
        return _gridding.degrid(image=image, **with_sampling(arrays))

    forward, adjoint = (grid_once, degrid_once) if to_image else (degrid_once, grid_once)
    return _LinearMap(forward, adjoint, names)(data, *sampling)


def grid(
    uvw_m: Array,
    frequency_hz: Array,
    vis: Array,
    *,
    size: int | tuple[int, int],
    pixel_rad: float,
    weight: Array | None = None,
    tolerance: float = 1e-5,
) -> Array:
    """Does what `fringekit.grid` does, with forward and reverse derivatives of any order in `vis`.

    Parameters
    ----------
    uvw_m, frequency_hz, vis, size, pixel_rad, weight, tolerance
        As for `fringekit.grid`. Under `jax.jit`, `size`, `pixel_rad` and `tolerance` must be static.

    Returns
    -------
    Array
        The real (y, x) image.
    """
    vis = _jax_array(vis, "vis", COMPLEX[precision_of(vis)], "Jy")
    return _transform_once(
        vis, True, size, uvw_m=uvw_m, frequency_hz=frequency_hz, weight=weight, pixel_rad=pixel_rad, tolerance=tolerance
    )


def degrid(
    uvw_m: Array,
    frequency_hz: Array,
    image: Array,
    *,
    pixel_rad: float,
    weight: Array | None = None,
    tolerance: float = 1e-5,
) -> Array:
    """Does what `fringekit.degrid` does, with forward and reverse derivatives of any order in `image`.

    Parameters
    ----------
    uvw_m, frequency_hz, image, pixel_rad, weight, tolerance
        As for `fringekit.degrid`. Under `jax.jit`, `pixel_rad` and `tolerance` must be static.

    Returns
    -------
    Array
        The (row, channel) visibilities.
    """
    image = _jax_array(image, "image", REAL[precision_of(image)], IMAGE_UNITS)
    sampling = {"uvw_m": uvw_m, "frequency_hz": frequency_hz, "weight": weight}
    return _transform_once(image, False, image.shape, **sampling, pixel_rad=pixel_rad, tolerance=tolerance)


class Gridder(_gridding.Gridder):
    """A `fringekit.Gridder` whose two calls have forward and reverse derivatives of any order.

    It takes the same arguments. Make it outside `jax.jit`, and use it within.
    """

    def grid(self, vis: Array) -> Array:
        """Returns the real (y, x) image of (row, channel) visibilities."""
        return _LinearMap(super().grid, super().degrid)(_jax_array(vis, "vis", COMPLEX[self.precision], "Jy"))

    def degrid(self, image: Array) -> Array:
        """Returns the weighted (row, channel) visibilities of a real (y, x) image."""
        return _LinearMap(super().degrid, super().grid)(_jax_array(image, "image", REAL[self.precision], IMAGE_UNITS))


def predict(
    uvw_m: Array,
    frequency_hz: Array,
    lm: Array,
    flux_jy: Array,
    *,
    shape_rad: Array | None = None,
    feeds: Feeds = None,
) -> Array:
    """Does what `fringekit.predict_arrays` does, with first derivatives in `lm` and `flux_jy`, in reverse mode.

    Parameters
    ----------
    uvw_m, frequency_hz, lm, flux_jy, shape_rad, feeds
        As for `fringekit.predict_arrays`. Under `jax.jit`, `feeds` must be static.

    Returns
    -------
    Array
        The visibilities, as (row, channel), or with `feeds` as (row, channel, 2, 2).
    """
    flux_jy = _jax_array(flux_jy, "flux_jy", REAL[precision_of(flux_jy)], "Jy")
    if isinstance(lm, jax.Array):
        lm = _jax_array(lm, "lm", "float64")
    names, arrays, with_arrays = _split(
        uvw_m=uvw_m, frequency_hz=frequency_hz, lm=lm, flux_jy=flux_jy, shape_rad=shape_rad, feeds=feeds
    )

    def evaluate(*arrays: Array) -> Array:
        return _sources.predict_arrays(**with_arrays(arrays))

    def forward(*primals: Any) -> tuple[Array, list[Array]]:
        for name, primal in zip(names, primals, strict=True):
            if primal.perturbed and name not in ("lm", "flux_jy"):
                raise _no_derivative(name)
        values = [primal.value for primal in primals]
        return evaluate(*values), values

    def backward(values: list[Array], cotangent: Any) -> tuple[Array | None, ...]:
        if isinstance(cotangent, jax.custom_derivatives.SymbolicZero):
            return (None,) * len(values)
        given = with_arrays(values)
        lm_gradient, flux_gradient = _sources.predict_gradient(**given, vis_gradient=jnp.conj(cotangent))
        gradients = {"lm": lm_gradient, "flux_jy": flux_gradient.astype(given["flux_jy"].dtype)}
        return tuple(gradients.get(name) for name in names)

    differentiable = jax.custom_vjp(evaluate)
    differentiable.defvjp(forward, backward, symbolic_zeros=True)
    return differentiable(*arrays)
