"""Between visibilities and images."""

import math
from typing import Any, Literal, NamedTuple

from ._arguments import finite_number, kernels_in, pair, whole_number
from ._arrays import COMPLEX, REAL, Array, Axes, Place, place_of, precision_of, take_frequencies

_MOST_PIXELS = 2**17
BATCH_SAMPLES = 2**26
IMAGE_UNITS = ("Jy", "Jy/pix")
_FINEST_TOLERANCE = {"single": 1e-5, "double": 1e-12}


def image_shape(size: Any) -> tuple[int, int]:
    """The (y, x) extents that a `size` argument stands for."""
    height, width = pair(size, "size", "an integer, or two") if isinstance(size, tuple | list) else (size, size)
    return whole_number(height, "size", 1, _MOST_PIXELS), whole_number(width, "size", 1, _MOST_PIXELS)


class _Settings(NamedTuple):
    """The compiled plan's plain arguments, in their order."""

    height: int
    width: int
    pixel_rad: float
    tolerance: float
    batch_samples: int


def _settings(size: Any, pixel_rad: Any, tolerance: Any, precision: str, batch_samples: Any) -> _Settings:
    height, width = image_shape(size)
    pixel_rad = finite_number(pixel_rad, "pixel_rad", "rad")
    if pixel_rad <= 0:
        raise ValueError(f"pixel_rad is {pixel_rad}; expected more than 0")
    if math.hypot(height // 2, width // 2) * pixel_rad >= 1:
        raise ValueError(
            f"pixel_rad is {pixel_rad}, which puts the corners of {height} x {width} pixels past the horizon"
        )
    tolerance = finite_number(tolerance, "tolerance", "")
    if not _FINEST_TOLERANCE[precision] <= tolerance <= 0.1:
        raise ValueError(
            f"tolerance is {tolerance}; expected {_FINEST_TOLERANCE[precision]} to 0.1 in {precision} precision"
        )
    return _Settings(height, width, pixel_rad, tolerance, whole_number(batch_samples, "batch_samples", 1, 2**30))


def take_rows(place: Place, axes: Axes, uvw_m: Array, frequency_hz: Array) -> tuple[Array, Array]:
    """Takes the two arrays that say where the samples lie, and so sets the axes "row" and "channel"."""
    uvw_m = place.take(uvw_m, "uvw_m", "float64", "m")
    axes.check("uvw_m", uvw_m, "row", 3)
    return uvw_m, take_frequencies(place, axes, frequency_hz)


def _take_sampling(
    place: Place, axes: Axes, precision: str, uvw_m: Array, frequency_hz: Array, weight: Array | None
) -> tuple[Array, Array, Array | None]:
    uvw_m, frequency_hz = take_rows(place, axes, uvw_m, frequency_hz)
    if weight is not None:
        weight = place.take(weight, "weight", REAL[precision])
        axes.check("weight", weight, "row", "channel")
    return uvw_m, frequency_hz, weight


class Gridder:
    """A plan that grids and degrids many times for one set of samples and one image.

    It sorts the samples once and holds all the working memory, so each call does only the transform. It keeps its own
    record of the three arrays, which you may then change or drop. It takes arrays of any kind afterwards, from any
    thread or stream.

    Parameters
    ----------
    uvw_m
        The baselines in metres, as (row, 3).
    frequency_hz
        The channels' frequencies, as (channel,).
    size
        The image's pixels on a side, or its shape (y, x).
    pixel_rad
        The width of a pixel.
    weight
        The samples' weights, as (row, channel). A sample of weight 0 is left out, and may hold NaN. The default is 1.
    tolerance
        The relative L2 error that is allowed against the direct sum: from 0.1 down to 1e-5 in single precision, or to
        1e-12 in double.
    precision
        "single" works on complex64 and float32, and "double" on complex128 and float64. Arrays of other types are
        converted in each call. The default is single if the tolerance allows it.
    batch_samples
        The most samples that are sorted at once, each of which takes about 40 bytes in single precision and 70 in
        double. With more samples than this, every call sorts each batch again and repeats its FFTs.

    Attributes
    ----------
    image_shape
        The images' (y, x).
    vis_shape
        The visibilities' (row, channel).
    precision
        "single" or "double".

    Raises
    ------
    TypeError, ValueError
        If an argument has the wrong type, shape, device or value. The message names it.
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
        batch_samples: int = BATCH_SAMPLES,
    ) -> None:
        if precision is None:
            precision = (
                "single" if finite_number(tolerance, "tolerance", "") >= _FINEST_TOLERANCE["single"] else "double"
            )
        kernels = kernels_in(precision)
        settings = _settings(size, pixel_rad, tolerance, precision, batch_samples)
        place, axes = place_of(uvw_m=uvw_m, weight=weight, frequency_hz=frequency_hz), Axes()
        sampling = _take_sampling(place, axes, precision, uvw_m, frequency_hz, weight)
        self._plan = place.call(kernels.Gridder, *sampling, *settings)
        self.image_shape: tuple[int, int] = (settings.height, settings.width)
        self.vis_shape: tuple[int, int] = (axes["row"], axes["channel"])
        self.precision: str = precision

    def grid(self, vis: Array) -> Array:
        """Makes the image of visibilities, as `fringekit.grid` does.

        Parameters
        ----------
        vis
            The visibilities, as (row, channel).

        Returns
        -------
        Array
            The real (y, x) image, in the plan's precision, and of the kind and on the device of `vis`.
        """
        place = place_of(vis=vis)
        place.require_precision(self.precision)
        vis = place.take(vis, "vis", COMPLEX[self.precision], "Jy")
        Axes(row=self.vis_shape[0], channel=self.vis_shape[1]).check("vis", vis, "row", "channel")
        return place.compute(self._plan.grid, [(self.image_shape, REAL[self.precision])], vis)[0]

    def degrid(self, image: Array) -> Array:
        """Predicts the visibilities of an image, as `fringekit.degrid` does. They are multiplied by the weights.

        Parameters
        ----------
        image
            The real (y, x) image, in Jy for each pixel.

        Returns
        -------
        Array
            The (row, channel) visibilities, in the plan's precision, and of the kind and on the device of `image`.
        """
        place = place_of(image=image)
        place.require_precision(self.precision)
        image = place.take(image, "image", REAL[self.precision], IMAGE_UNITS)
        Axes(y=self.image_shape[0], x=self.image_shape[1]).check("image", image, "y", "x")
        return place.compute(self._plan.degrid, [(self.vis_shape, COMPLEX[self.precision])], image)[0]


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
    """Makes the dirty image of visibilities, without dividing by the sum of their weights.

    With (u, v, w) in wavelengths, and an image of (ny, nx) pixels::

        image[y, x] = sum of weight * Re(vis * exp(-2j * pi * (u * l + v * m + w * (n - 1))))
        l = -(x - nx // 2) * pixel_rad,   m = (y - ny // 2) * pixel_rad,   n = sqrt(1 - l**2 - m**2)

    A `Gridder` is quicker if the same samples are gridded again.

    Parameters
    ----------
    uvw_m
        The baselines in metres, as (row, 3).
    frequency_hz
        The channels' frequencies, as (channel,).
    vis
        The visibilities in Jy, as (row, channel). complex64 is gridded in single precision, and complex128 in double.
    size
        The image's pixels on a side, or its shape (y, x).
    pixel_rad
        The width of a pixel.
    weight
        The samples' weights, as (row, channel). A sample of weight 0 is left out, and may hold NaN. The default is 1.
    tolerance
        The relative L2 error that is allowed against the sum above: from 0.1 down to 1e-5 in single precision, or to
        1e-12 in double.

    Returns
    -------
    Array
        The real (y, x) image, of the kind and precision of `vis` and on its device.

    Raises
    ------
    TypeError, ValueError
        If an argument has the wrong type, shape, device or value. The message names it.
    """
    place, axes, precision = place_of(vis=vis), Axes(), precision_of(vis)
    settings = _settings(size, pixel_rad, tolerance, precision, BATCH_SAMPLES)
    sampling = _take_sampling(place, axes, precision, uvw_m, frequency_hz, weight)
    vis = place.take(vis, "vis", COMPLEX[precision], "Jy")
    axes.check("vis", vis, "row", "channel")

    def plan_and_grid(stream: int | None, *arrays: Any) -> None:
        kernels_in(precision).Gridder(stream, arrays[0], arrays[1], arrays[2], *settings).grid(stream, *arrays[3:])

    return place.compute(plan_and_grid, [((settings.height, settings.width), REAL[precision])], *sampling, vis)[0]


def degrid(
    uvw_m: Array,
    frequency_hz: Array,
    image: Array,
    *,
    pixel_rad: float,
    weight: Array | None = None,
    tolerance: float = 1e-5,
) -> Array:
    """Predicts the visibilities of an image. This is the adjoint of `grid`, and has its l, m and n::

        vis[row, channel] = weight * sum of image[y, x] * exp(+2j * pi * (u * l + v * m + w * (n - 1)))

    A `Gridder` is quicker if the same samples are predicted again.

    Parameters
    ----------
    uvw_m
        The baselines in metres, as (row, 3).
    frequency_hz
        The channels' frequencies, as (channel,).
    image
        The real (y, x) image, in Jy for each pixel. float32 is degridded in single precision, and float64 in double.
    pixel_rad
        The width of a pixel.
    weight
        A factor for each sample, as (row, channel). The default is 1.
    tolerance
        The relative L2 error that is allowed against the sum above: from 0.1 down to 1e-5 in single precision, or to
        1e-12 in double.

    Returns
    -------
    Array
        The (row, channel) visibilities, of the kind and precision of `image` and on its device.

    Raises
    ------
    TypeError, ValueError
        If an argument has the wrong type, shape, device or value. The message names it.
    """
    place, axes, precision = place_of(image=image), Axes(), precision_of(image)
    image = place.take(image, "image", REAL[precision], IMAGE_UNITS)
    axes.check("image", image, "y", "x")
    if not all(1 <= pixels <= _MOST_PIXELS for pixels in image.shape):
        raise ValueError(f"image has shape {tuple(image.shape)}; expected 1 to {_MOST_PIXELS} pixels on a side")
    settings = _settings(tuple(image.shape), pixel_rad, tolerance, precision, BATCH_SAMPLES)
    sampling = _take_sampling(place, axes, precision, uvw_m, frequency_hz, weight)

    def plan_and_degrid(stream: int | None, *arrays: Any) -> None:
        kernels_in(precision).Gridder(stream, arrays[0], arrays[1], arrays[2], *settings).degrid(stream, *arrays[3:])

    return place.compute(plan_and_degrid, [((axes["row"], axes["channel"]), COMPLEX[precision])], *sampling, image)[0]
