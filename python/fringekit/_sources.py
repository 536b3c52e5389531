"""The direct sum over a sky's points and Gaussians, and its gradient."""

from typing import Literal, TypeAlias

from ._arguments import kernels_in
from ._arrays import COMPLEX, REAL, Array, Axes, Place, place_of, precision_of
from ._gridding import take_rows
from ._quantities import COSINES

Feeds: TypeAlias = Literal["linear", "circular"] | None


def take_shapes(place: Place, axes: Axes, shape_rad: Array | None) -> Array | None:
    if shape_rad is not None:
        shape_rad = place.take(shape_rad, "shape_rad", "float64", "rad")
        axes.check("shape_rad", shape_rad, "source", 3)
    return shape_rad


class _Problem:
    """The checked arguments that the prediction and its gradient share."""

    def __init__(
        self,
        uvw_m: Array,
        frequency_hz: Array,
        lm: Array,
        flux_jy: Array,
        shape_rad: Array | None,
        feeds: Feeds,
        **others: Array,
    ) -> None:
        if feeds not in (None, "linear", "circular"):
            raise ValueError(f"feeds is {feeds!r}; expected 'linear', 'circular' or None")
        place = place_of(flux_jy=flux_jy, lm=lm, uvw_m=uvw_m, frequency_hz=frequency_hz, shape_rad=shape_rad, **others)
        self.place, self.axes, self.precision = place, Axes(), precision_of(flux_jy)
        if not place.holds_doubles:
            self.precision = "single"
        rows = take_rows(place, self.axes, uvw_m, frequency_hz)
        lm = place.take(lm, "lm", "float64", COSINES)
        self.axes.check("lm", lm, "source", 2)

        flux_jy = place.take(flux_jy, "flux_jy", REAL[self.precision], "Jy")
        stokes = [4] if feeds else []
        by_channel = flux_jy.ndim > 1 + len(stokes)
        self.axes.check("flux_jy", flux_jy, "source", *(["channel"] if by_channel else []), *stokes)
        self.flux_shape = tuple(flux_jy.shape)
        flux_jy = flux_jy.reshape((self.axes["source"], self.axes["channel"] if by_channel else 1, 4 if feeds else 1))

        self.vis_axes: tuple[str | int, ...] = ("row", "channel", 2, 2) if feeds else ("row", "channel")
        self.vis_shape = (self.axes["row"], self.axes["channel"], *([2, 2] if feeds else []))
        self.arguments = (*rows, lm, flux_jy, take_shapes(place, self.axes, shape_rad), feeds == "circular")


def predict_arrays(
    uvw_m: Array,
    frequency_hz: Array,
    lm: Array,
    flux_jy: Array,
    *,
    shape_rad: Array | None = None,
    feeds: Feeds = None,
) -> Array:
    """Predicts the visibilities of points and Gaussians, by the direct sum.

    With (u, v, w) in wavelengths and n = sqrt(1 - l**2 - m**2), a sky of points gives::

        vis[row, channel] = sum of flux_jy * exp(+2j * pi * (u * l + v * m + w * (n - 1)))

    Parameters
    ----------
    uvw_m
        The baselines in metres, as (row, 3).
    frequency_hz
        The channels' frequencies, as (channel,).
    lm
        The sources' direction cosines, east and north of the phase centre, as (source, 2). A source with
        l**2 + m**2 > 1 makes the result NaN.
    flux_jy
        The fluxes, as (source,), or as (source, channel) for spectra. With `feeds`, there is a last axis of Stokes I,
        Q, U and V. float32 is summed in single precision, and float64 in double.
    shape_rad
        For Gaussians, (source, 3): the major and minor full widths at half maximum, and the angle of the major axis
        from the m axis towards the l axis. A major axis of 0 is a point.
    feeds
        "linear" gives [[XX, XY], [YX, YY]] for each sample, and "circular" gives [[RR, RL], [LR, LL]]. The default
        gives the one visibility of an unpolarised sky.

    Returns
    -------
    Array
        The visibilities, as (row, channel), or with `feeds` as (row, channel, 2, 2). They are on a GPU if any argument
        is, and of that argument's kind.

    Raises
    ------
    TypeError, ValueError
        If an argument has the wrong type, shape or device. The message names it.
    """
    problem = _Problem(uvw_m, frequency_hz, lm, flux_jy, shape_rad, feeds)
    results = [(problem.vis_shape, COMPLEX[problem.precision])]
    return problem.place.compute(kernels_in(problem.precision).predict, results, *problem.arguments)[0]


def predict_gradient(
    uvw_m: Array,
    frequency_hz: Array,
    lm: Array,
    flux_jy: Array,
    vis_gradient: Array,
    *,
    shape_rad: Array | None = None,
    feeds: Feeds = None,
) -> tuple[Array, Array]:
    """Takes the gradient of a real loss back through `predict_arrays`, to the sources' positions and fluxes.

    This is for fitting with NumPy or CuPy. `fringekit.torch` and `fringekit.jax` call it for you.

    Parameters
    ----------
    uvw_m, frequency_hz, lm, flux_jy, shape_rad, feeds
        As they were given to `predict_arrays`.
    vis_gradient
        The loss's derivative in the real part of each visibility, plus 1j times that in the imaginary part. For
        `sum(weight * abs(vis - data)**2)` it is `2 * weight * (vis - data)`.

    Returns
    -------
    lm_gradient : Array
        The loss's derivatives in `lm`, of its shape.
    flux_gradient : Array
        The loss's derivatives in `flux_jy`, of its shape. Both results are float64, unless they are JAX's and it has
        no 64-bit numbers.

    Raises
    ------
    TypeError, ValueError
        If an argument has the wrong type, shape or device. The message names it.
    """
    problem = _Problem(uvw_m, frequency_hz, lm, flux_jy, shape_rad, feeds, vis_gradient=vis_gradient)
    vis_gradient = problem.place.take(vis_gradient, "vis_gradient", COMPLEX[problem.precision])
    problem.axes.check("vis_gradient", vis_gradient, *problem.vis_axes)
    results = [((problem.axes["source"], 2), "float64"), (problem.flux_shape, "float64")]
    kernel = kernels_in(problem.precision).predict_gradient
    lm_gradient, flux_gradient = problem.place.compute(kernel, results, *problem.arguments, vis_gradient)
    return lm_gradient, flux_gradient
