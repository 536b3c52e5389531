# mypy: disable-error-code="untyped-decorator"
"""Gridding, degridding and the direct prediction as PyTorch operators.

They have gradients, they run on the current stream, and `torch.compile` takes them without a break in its graph. This
module needs PyTorch 2.8 or later.
"""

import copy
import itertools
import weakref
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from . import _gridding, _sources
from ._arguments import finite_number
from ._arrays import COMPLEX, REAL, Array, place_of, precision_of
from ._gridding import IMAGE_UNITS
from ._quantities import COSINES, Units, in_unit
from ._sources import Feeds

__all__ = ["Gridder", "degrid", "grid", "predict"]

# PyTorch's gradient in a complex number is that in its real part plus i times that in its imaginary part. So the
# gradient of each transform is the other, with no conjugation.

# The work is queued from another thread and may wait, which a captured CUDA graph does not allow.
_OPTIONS: dict[str, Any] = {"mutates_args": (), "tags": (torch.Tag.cudagraph_unsafe,)}


def _is_plain(value: Array) -> bool:
    if isinstance(value, list | tuple):
        return all(_is_plain(each) for each in value)
    return type(value) is np.ndarray or isinstance(value, int | float | complex)


def _tensor(value: Array, name: str, dtype: str, unit: Units = "") -> Tensor:
    """A tensor stays as it is, and anything else becomes one on the host."""
    if isinstance(value, Tensor):
        # PyTorch would drop the tangent of an operator's argument without a word.
        if torch.autograd.forward_ad.unpack_dual(value).tangent is not None:
            raise TypeError(f"{name} has a forward-mode derivative; fringekit.torch has only reverse mode")
        return value
    if torch.compiler.is_compiling():
        if not _is_plain(value):
            # torch.compile cannot follow astropy's code.
            value = torch.compiler.disable(in_unit)(value, unit, name)
        return torch.as_tensor(value, dtype=getattr(torch, dtype))
    host = place_of(**{name: value})
    if host.library != "NumPy":
        raise TypeError(f"{name} is an array of {host.library}; expected a tensor or a NumPy array")
    array = host.take(value, name, dtype, unit)
    # Autograd would not see a change to a NumPy array before the backward pass.
    is_shared = not torch.is_grad_enabled() and array.flags.writeable and min(array.strides, default=0) >= 0
    return torch.from_numpy(array if is_shared else array.copy())


def _precision(value: Array) -> str:
    """torch.compile cannot read the type of a NumPy array."""
    is_hidden = torch.compiler.is_compiling() and type(value) is np.ndarray
    return precision_of(torch.as_tensor(value) if is_hidden else value)


def _constant(value: Array, name: str, unit: Units = "") -> Tensor:
    tensor = _tensor(value, name, "float64", unit)
    if tensor.requires_grad and torch.is_grad_enabled():
        raise TypeError(f"{name} requires a gradient, but fringekit has none for it; detach() it")
    return tensor


def _visibilities(vis: Array) -> Tensor:
    """The conversion is done here, where autograd sees it, so that a real tensor gets a real gradient."""
    dtype = COMPLEX[_precision(vis)]
    return _tensor(vis, "vis", dtype, "Jy").to(getattr(torch, dtype))


def _empty(like: Tensor, shape: Any, dtype: str) -> Tensor:
    return like.new_empty(shape, dtype=getattr(torch, dtype))


# Gridding with a plan for each call.


@torch.library.custom_op("fringekit::grid", **_OPTIONS)
def _grid(
    vis: Tensor,
    uvw_m: Tensor,
    frequency_hz: Tensor,
    weight: Tensor | None,
    pixel_rad: float,
    tolerance: float,
    height: int,
    width: int,
) -> Tensor:
    image: Tensor = _gridding.grid(
        uvw_m, frequency_hz, vis.detach(), size=(height, width), pixel_rad=pixel_rad, weight=weight, tolerance=tolerance
    )
    return image


@torch.library.custom_op("fringekit::degrid", **_OPTIONS)
def _degrid(
    image: Tensor, uvw_m: Tensor, frequency_hz: Tensor, weight: Tensor | None, pixel_rad: float, tolerance: float
) -> Tensor:
    vis: Tensor = _gridding.degrid(
        uvw_m, frequency_hz, image.detach(), pixel_rad=pixel_rad, weight=weight, tolerance=tolerance
    )
    return vis


@_grid.register_fake
def _empty_image(vis: Tensor, *others: Any) -> Tensor:
    return _empty(vis, others[-2:], REAL[precision_of(vis)])


@_degrid.register_fake
def _empty_vis(image: Tensor, uvw_m: Tensor, frequency_hz: Tensor, *others: Any) -> Tensor:
    return _empty(image, (*uvw_m.shape[:1], *frequency_hz.shape[:1]), COMPLEX[precision_of(image)])


def _keep_sampling(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[1:4])
    ctx.settings, ctx.input_shape = inputs[4:6], inputs[0].shape


def _grid_backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    return _degrid(gradient, *ctx.saved_tensors, *ctx.settings), *[None] * 7


def _degrid_backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    return _grid(gradient, *ctx.saved_tensors, *ctx.settings, *ctx.input_shape), *[None] * 5


_grid.register_autograd(_grid_backward, setup_context=_keep_sampling)
_degrid.register_autograd(_degrid_backward, setup_context=_keep_sampling)


def _sampling(uvw_m: Array, frequency_hz: Array, weight: Array | None, pixel_rad: Any, tolerance: Any) -> list[Any]:
    return [
        _constant(uvw_m, "uvw_m", "m"),
        _constant(frequency_hz, "frequency_hz", "Hz"),
        None if weight is None else _constant(weight, "weight"),
        pixel_rad if isinstance(pixel_rad, float) else finite_number(pixel_rad, "pixel_rad", "rad"),
        tolerance if isinstance(tolerance, float) else finite_number(tolerance, "tolerance", ""),
    ]


def grid(
    uvw_m: Array,
    frequency_hz: Array,
    vis: Tensor,
    *,
    size: int | tuple[int, int],
    pixel_rad: float,
    weight: Array | None = None,
    tolerance: float = 1e-5,
) -> Tensor:
    """Does what `fringekit.grid` does, with derivatives of any order in `vis`.

    Parameters
    ----------
    uvw_m, frequency_hz, vis, size, pixel_rad, weight, tolerance
        As for `fringekit.grid`. Only `vis` may require a gradient.

    Returns
    -------
    Tensor
        The real (y, x) image, on the device of `vis`.
    """
    sampling = _sampling(uvw_m, frequency_hz, weight, pixel_rad, tolerance)
    image: Tensor = _grid(_visibilities(vis), *sampling, *_gridding.image_shape(size))
    return image


def degrid(
    uvw_m: Array,
    frequency_hz: Array,
    image: Tensor,
    *,
    pixel_rad: float,
    weight: Array | None = None,
    tolerance: float = 1e-5,
) -> Tensor:
    """Does what `fringekit.degrid` does, with derivatives of any order in `image`.

    Parameters
    ----------
    uvw_m, frequency_hz, image, pixel_rad, weight, tolerance
        As for `fringekit.degrid`. Only `image` may require a gradient.

    Returns
    -------
    Tensor
        The (row, channel) visibilities, on the device of `image`.
    """
    sampling = _sampling(uvw_m, frequency_hz, weight, pixel_rad, tolerance)
    vis: Tensor = _degrid(_tensor(image, "image", REAL[_precision(image)], IMAGE_UNITS), *sampling)
    return vis


# Gridding with a lasting plan. An operator cannot take a Python object, so it takes a tensor that holds the plan's
# number. The plan lives for as long as that tensor does, which a pending backward pass keeps too.

_plans: dict[int, _gridding.Gridder] = {}
_plan_numbers = itertools.count()


@torch.library.custom_op("fringekit::apply_plan", **_OPTIONS)
def _apply_plan(data: Tensor, key: Tensor, to_image: bool, shape: list[int], precision: str) -> Tensor:
    transform = _gridding.Gridder.grid if to_image else _gridding.Gridder.degrid
    result: Tensor = transform(_plans[int(key)], data.detach())
    return result


@_apply_plan.register_fake
def _empty_result(data: Tensor, key: Tensor, to_image: bool, shape: list[int], precision: str) -> Tensor:
    return _empty(data, shape, (REAL if to_image else COMPLEX)[precision])


def _keep_plan(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    data, key, to_image, _, precision = inputs
    ctx.save_for_backward(key)
    ctx.adjoint = (not to_image, list(data.shape), precision)


def _plan_backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    return _apply_plan(gradient, *ctx.saved_tensors, *ctx.adjoint), *[None] * 4


_apply_plan.register_autograd(_plan_backward, setup_context=_keep_plan)


class Gridder(_gridding.Gridder):
    """A `fringekit.Gridder` whose two calls have derivatives of any order.

    Make it outside the function that you give to `torch.compile`.

    Parameters
    ----------
    uvw_m, frequency_hz, size, pixel_rad, weight, tolerance, precision, batch_samples
        As for `fringekit.Gridder`. None of them may require a gradient.
    """

    def __init__(
        self,
        uvw_m: Array,
        frequency_hz: Array,
        *,
        size: int | tuple[int, int],
        pixel_rad: float,
        weight: Array | None = None,
        tolerance: float = 1e-5,
        precision: Literal["single", "double"] | None = None,
        batch_samples: int = _gridding.BATCH_SAMPLES,
    ) -> None:
        super().__init__(
            _constant(uvw_m, "uvw_m", "m"),
            _constant(frequency_hz, "frequency_hz", "Hz"),
            size=size,
            pixel_rad=pixel_rad,
            weight=None if weight is None else _constant(weight, "weight"),
            tolerance=tolerance,
            precision=precision,
            batch_samples=batch_samples,
        )
        number = next(_plan_numbers)
        _plans[number] = copy.copy(self)
        self._key = torch.tensor([number], device="cpu")
        weakref.finalize(self._key.untyped_storage(), _plans.pop, number)

    def grid(self, vis: Tensor) -> Tensor:
        """Returns the real (y, x) image of (row, channel) visibilities, on their device."""
        image: Tensor = _apply_plan(_visibilities(vis), self._key, True, list(self.image_shape), self.precision)
        return image

    def degrid(self, image: Tensor) -> Tensor:
        """Returns the weighted (row, channel) visibilities of a real (y, x) image, on its device."""
        image = _tensor(image, "image", REAL[self.precision], IMAGE_UNITS)
        vis: Tensor = _apply_plan(image, self._key, False, list(self.vis_shape), self.precision)
        return vis


# The direct prediction.


@torch.library.custom_op("fringekit::predict", **_OPTIONS)
def _predict(
    uvw_m: Tensor, frequency_hz: Tensor, lm: Tensor, flux_jy: Tensor, shape_rad: Tensor | None, feeds: str | None
) -> Tensor:
    options: dict[str, Any] = {"shape_rad": shape_rad, "feeds": feeds}
    vis: Tensor = _sources.predict_arrays(uvw_m, frequency_hz, lm.detach(), flux_jy.detach(), **options)
    return vis


@torch.library.custom_op("fringekit::predict_gradient", **_OPTIONS)
def _predict_gradient(
    gradient: Tensor,
    uvw_m: Tensor,
    frequency_hz: Tensor,
    lm: Tensor,
    flux_jy: Tensor,
    shape_rad: Tensor | None,
    feeds: str | None,
) -> tuple[Tensor, Tensor]:
    options: dict[str, Any] = {"shape_rad": shape_rad, "feeds": feeds}
    return _sources.predict_gradient(uvw_m, frequency_hz, lm.detach(), flux_jy.detach(), gradient.detach(), **options)


@_predict.register_fake
def _empty_prediction(
    uvw_m: Tensor, frequency_hz: Tensor, lm: Tensor, flux_jy: Tensor, shape_rad: Tensor | None, feeds: str | None
) -> Tensor:
    on_gpu = [array for array in (flux_jy, lm, uvw_m, frequency_hz, shape_rad) if array is not None and array.is_cuda]
    shape = (*uvw_m.shape[:1], *frequency_hz.shape[:1], *([2, 2] if feeds else []))
    return _empty([*on_gpu, flux_jy][0], shape, COMPLEX[precision_of(flux_jy)])


@_predict_gradient.register_fake
def _empty_gradients(
    gradient: Tensor, uvw_m: Tensor, frequency_hz: Tensor, lm: Tensor, flux_jy: Tensor, *others: Any
) -> tuple[Tensor, Tensor]:
    return _empty(gradient, lm.shape, "float64"), _empty(gradient, flux_jy.shape, "float64")


def _keep_sky(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.save_for_backward(*inputs[:5])
    ctx.feeds = inputs[5]


def _predict_backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    arrays = ctx.saved_tensors
    lm_gradient, flux_gradient = _predict_gradient(gradient, *arrays, ctx.feeds)
    return None, None, lm_gradient.to(arrays[2]), flux_gradient.to(arrays[3]), None, None


_predict.register_autograd(_predict_backward, setup_context=_keep_sky)


def predict(
    uvw_m: Array,
    frequency_hz: Array,
    lm: Tensor,
    flux_jy: Tensor,
    *,
    shape_rad: Array | None = None,
    feeds: Feeds = None,
) -> Tensor:
    """Does what `fringekit.predict_arrays` does, with first derivatives in `lm` and `flux_jy`.

    Parameters
    ----------
    uvw_m, frequency_hz, lm, flux_jy, shape_rad, feeds
        As for `fringekit.predict_arrays`. Only `lm` and `flux_jy` may require a gradient.

    Returns
    -------
    Tensor
        The visibilities, as (row, channel), or with `feeds` as (row, channel, 2, 2).
    """
    vis: Tensor = _predict(
        _constant(uvw_m, "uvw_m", "m"),
        _constant(frequency_hz, "frequency_hz", "Hz"),
        _tensor(lm, "lm", "float64", COSINES),
        _tensor(flux_jy, "flux_jy", REAL[_precision(flux_jy)], "Jy"),
        None if shape_rad is None else _constant(shape_rad, "shape_rad", "rad"),
        feeds,
    )
    return vis
