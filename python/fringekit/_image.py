"""The image command."""

import contextlib
import datetime
import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import Array, Place, place_of, to_numpy
from ._flags import Path, Quantity, command_line, existing, is_path, overrides, refuse_for_arrays
from ._report import Progress, Report
from ._visibilities import Visibilities, to_fields


class SynthesisedBeam(NamedTuple):
    """The Gaussian that fits the main lobe of the point-spread function. It is all 0 where there is no fit.

    Attributes
    ----------
    major_rad, minor_rad
        The full widths at half maximum.
    position_angle_rad
        The angle of the major axis, from north through east.
    """

    major_rad: float
    minor_rad: float
    position_angle_rad: float


@dataclass(frozen=True)
class Cleaning:
    """What CLEAN reached in one plane.

    Attributes
    ----------
    major_cycles, components
        How many of each it took.
    peak_jy, noise_jy
        The residual's strongest pixel that CLEAN may take, and its noise, in Jy/beam.
    threshold_jy
        The level to which it was cleaning, in Jy/beam.
    flux_jy
        The flux of the model.
    stopped_because
        The reason in words, such as "the peak reached the threshold".
    """

    major_cycles: int
    components: int
    peak_jy: float
    noise_jy: float
    threshold_jy: float
    flux_jy: float
    stopped_because: str


@dataclass(slots=True, kw_only=True, eq=False, repr=False)
class ImageResult:
    """The images that `image` made.

    Each is an array of (y, x), of the same kind as the visibilities. A cube has a channel axis in front of those, and
    several Stokes parameters add an axis in front of all. North is at high y and east at low x, so show an image with
    `origin="lower"`. The centre is the pixel (size / 2, size / 2). An image that was not asked for is None.

    Attributes
    ----------
    image
        The restored image if it was cleaned, or else the dirty image, in Jy/beam.
    psf
        The point-spread function. It has no Stokes axis.
    dirty, residual
        The image before cleaning, and what cleaning left, in Jy/beam.
    model
        The components, in Jy/pixel. With sub-bands it has a channel axis.
    primary_beam
        The average beam by which `image` was divided. It has no Stokes axis.
    pixel_rad
        The size of a pixel.
    centre_rad
        The ICRS right ascension and declination of the centre.
    frequency_hz
        The middle of each of the image's channels.
    beams
        The synthesised beam of each channel.
    cleaning
        What CLEAN reached in each plane, with the channels of one Stokes parameter together. It is empty without CLEAN.
    samples_used
        The number of samples that went into the image.
    """

    image: Array
    psf: Array = None
    dirty: Array = None
    model: Array = None
    residual: Array = None
    primary_beam: Array = None
    pixel_rad: float
    centre_rad: tuple[float, float]
    frequency_hz: NDArray[np.float64]
    beams: tuple[SynthesisedBeam, ...]
    cleaning: tuple[Cleaning, ...]
    samples_used: int
    _headers: Mapping[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        pixel_arcsec = np.degrees(self.pixel_rad) * 3600
        return (
            f"<ImageResult: {', '.join(self._headers)}; {tuple(self.image.shape)} pixels of {pixel_arcsec:.4g} arcsec>"
        )

    def to_hdu(self, name: Literal["image", "psf", "dirty", "model", "residual", "primary_beam"] = "image") -> Any:
        """Converts one of the images to an astropy HDU, with the header that the program gives its FITS file.

        `astropy.wcs.WCS(hdu.header).celestial` then gives the coordinates of the pixels. The header of a cube has the
        first beam that could be fitted, and `beams` has them all.

        Parameters
        ----------
        name
            The image to convert.

        Returns
        -------
        astropy.io.fits.PrimaryHDU
            Its data are (Stokes, channel, y, x), and share the memory of a NumPy image.
        """
        from astropy.io import fits

        if name not in self._headers:
            raise ValueError(f"name is {name!r}; expected one of the images that were made: {', '.join(self._headers)}")
        header = fits.Header.fromstring(self._headers[name])
        # This card refers to the table of beams, which is another HDU.
        header.remove("CASAMBM", ignore_missing=True)
        shape = [header[f"NAXIS{axis}"] for axis in (4, 3, 2, 1)]
        return fits.PrimaryHDU(to_numpy(getattr(self, name)).reshape(shape), header)


_EXTRA_IMAGES = ("psf", "dirty", "model", "residual", "beam_image")


def image(
    data: Visibilities | Path | Sequence[Visibilities] | Sequence[Path],
    *,
    size: int | None = None,
    scale: str | Quantity | None = None,
    weight: Literal["natural", "uniform", "briggs"] | None = None,
    robust: float | None = None,
    taper: str | Quantity | None = None,
    uv_range: str | tuple[float | None, float | None] | None = None,
    stokes: str | None = None,
    polarisation_frame: Literal["sky", "feeds"] | None = None,
    cube: bool = False,
    channels_per_plane: int | None = None,
    band: str | tuple[str | Quantity | None, str | Quantity | None] | Quantity | None = None,
    start: str | datetime.datetime | Quantity | None = None,
    end: str | datetime.datetime | Quantity | None = None,
    phase_centre: str | tuple[Quantity, Quantity] | Quantity | None = None,
    beam: Path | None = None,
    set: Mapping[str, Any] | None = None,
    beam_cutoff: float | None = None,
    beam_at_phase_centre: bool = False,
    tolerance: float | None = None,
    w_projection: bool = False,
    precision: Literal["single", "double"] | None = None,
    max_memory: str | int | Quantity | None = None,
    clean: bool = False,
    multiscale: bool = False,
    auto_mask: float | None = None,
    auto_threshold: float | None = None,
    threshold: float | str | Quantity | None = None,
    mask: Path | None = None,
    niter: int | None = None,
    nmiter: int | None = None,
    gain: float | None = None,
    mgain: float | None = None,
    subbands: int | None = None,
    spectral_terms: int | None = None,
    column: str | None = None,
    field: int | str | None = None,
    window: int | None = None,
    pol_convention: Literal["sum", "avg"] | None = None,
    sidereal_time: Literal["file", "utc"] | None = None,
    assume_jy: bool = False,
    output: Path | None = None,
    psf: bool | Path = False,
    dirty: bool | Path = False,
    model: bool | Path | None = None,
    residual: bool | Path | None = None,
    beam_image: bool | Path = False,
    source_list: Path | None = None,
    png: Path | None = None,
    overwrite: bool = False,
    progress: Progress = None,
) -> ImageResult:
    """Makes a dirty or cleaned image, or a spectral cube, as `fringekit image` does.

    The keywords are the command's flags, with underscores for hyphens. Flagged samples and auto-correlations are left
    out. An angle or a frequency needs its unit: give text such as "2arcsec", or an astropy quantity.

    Parameters
    ----------
    data
        `Visibilities`, or the path of a UVH5 file or Measurement Set, or a list of either that share a phase centre.
        Samples that are on the GPU are used where they lie.
    size
        The width and height in pixels, an even number. The default covers the primary beam.
    scale
        The size of a pixel. The default is a quarter of the finest fringe spacing.
    weight
        The weighting of the visibilities. The default is "natural".
    robust
        Briggs robustness, from -5 (uniform) to 5 (natural). It implies `weight="briggs"`.
    taper
        Smooths the image with a Gaussian of this full width at half maximum.
    uv_range
        Uses only baselines between two lengths in wavelengths, such as `(100, 5000)` or `(None, 5000)`.
    stokes
        The Stokes parameters to image, such as "IV" or "IQUV". The default is "I".
    polarisation_frame
        The frame that the data are in. With "feeds", parallactic rotation is removed. The default is what they say.
    cube
        Makes a cube with one plane for each channel, instead of one image of all channels.
    channels_per_plane
        Combines this many channels in each plane of a cube. It implies `cube`.
    band
        Uses only channels between two frequencies, such as `("1.2GHz", "1.3GHz")`.
    start, end
        Use only data between these UTC times. Each is text, a `datetime` or an astropy `Time`.
    phase_centre
        Centres the image here: text such as "19h39m25s,-63d42m45s", two angles, or an astropy `SkyCoord`.
    beam
        A configuration file. The image is divided by its primary beam, averaged over the data.
    set
        Keys that override those of `beam`, such as `{"beam.diameter_m": 15}`.
    beam_cutoff
        The image is NaN where that beam is weaker than this. The default is 0.1.
    beam_at_phase_centre
        Points the beams at the data's phase centre, instead of where the data say that the antennas pointed.
    tolerance
        The relative error allowed, compared with a direct Fourier sum. The default is 1e-4.
    w_projection
        Grids by W-projection, which is accurate to a few percent and takes no `tolerance`.
    precision
        The precision of the arithmetic and of the images. The default is "single".
    max_memory
        A limit on the working memory, in bytes or as text such as "8GiB". The returned images are not counted.
    clean
        Deconvolves with CLEAN, down to the noise. The keywords from here to `spectral_terms` need it.
    multiscale
        Cleans with Gaussians of several sizes too, for extended sources.
    auto_mask
        Cleans to this many times the noise, and then only where components were found. The default is 4 or less,
        unless a threshold is given.
    auto_threshold
        Stops at this many times the noise. The default is 1, unless `threshold` is given.
    threshold
        Stops at this peak, in Jy/beam or with a unit.
    mask
        The path of a FITS image. Components are put only where it is not 0.
    niter
        The most components to subtract from each plane. The default is a million.
    nmiter
        The most major cycles to run, or 0 for no limit. The default is 50.
    gain
        The part of the peak that each component takes. The default is 0.1.
    mgain
        The part of the peak that each major cycle removes. The default is 0.8.
    subbands
        Cuts the band into this many parts that are cleaned together, so that sources may have spectra.
    spectral_terms
        Fits each component's spectrum with a polynomial of this many terms.
    column, field, window, pol_convention, sidereal_time, assume_jy
        These apply only to files, and are as for `read`, except that all spectral windows are imaged by default.
    output
        A FITS file to which the image is also written.
    psf, dirty, model, residual, beam_image
        True adds that image to the result, and a path also writes it as FITS. With `clean`, the model and the residual
        are added unless you pass False. `beam_image` is the result's `primary_beam`.
    source_list
        A file to which the components are written, as a list that `predict` and DP3 read.
    png
        A file in which the image is drawn, with axes and a colour scale.
    overwrite
        Whether to replace files that exist.
    progress
        Whether to show progress and messages. By default they are shown in a notebook or a terminal. A function is
        called with the fraction done instead. CLEAN has no such fraction, and reports each major cycle as a message.

    Returns
    -------
    ImageResult
        The images, with their coordinates and their synthesised beams.

    Raises
    ------
    FileNotFoundError
        If a file of `data` is missing.
    TypeError, ValueError
        If an argument or a file is at fault. The message says which.
    RuntimeError
        If CLEAN diverges.
    OSError
        If an output cannot be written.
    """
    keywords = dict(locals())
    del keywords["data"], keywords["progress"]
    keywords["set"] = overrides(set)
    inputs: list[Any] = list(data) if isinstance(data, list | tuple) else [data]
    in_memory = bool(inputs) and all(isinstance(each, Visibilities) for each in inputs)
    if in_memory:
        refuse_for_arrays(keywords, "column", "field", "window", "pol_convention", "sidereal_time", "assume_jy")
    elif not inputs or not all(map(is_path, inputs)):
        raise TypeError(f"data is of type {type(data).__name__}; expected Visibilities, a path, or a list of either")
    files = ["data"] if in_memory else [existing(each) for each in inputs]
    windows = [to_fields(each) for each in inputs] if in_memory else []

    for name in _EXTRA_IMAGES:
        wanted = clean if keywords[name] is None and name in ("model", "residual") else keywords[name]
        # An empty name keeps an image in memory alone.
        keywords[name] = ("" if wanted else None) if isinstance(wanted, bool) else wanted
    with contextlib.ExitStack() as stack:
        if output is None:
            # The other files are written only beside an image.
            writes = any(is_path(keywords[name]) and keywords[name] for name in (*_EXTRA_IMAGES, "source_list", "png"))
            folder = stack.enter_context(tempfile.TemporaryDirectory()) if writes else None
            keywords["output"] = os.path.join(folder, "image.fits") if folder else ""
        report = stack.enter_context(Report(progress))
        made = _core.image_in_memory(command_line("image", files, keywords), windows, report)
    return _result(made, place_of(vis=inputs[0].vis if in_memory else None), cube or bool(channels_per_plane))


def _result(made: dict[str, Any], place: Place, is_cube: bool) -> ImageResult:
    def without_idle_axes(pixels: Any) -> Any:
        stokes, channels = pixels.shape[:2]
        leading = [stokes] * (stokes > 1) + [channels] * (is_cube or channels > 1)
        return place.give(pixels.reshape(*leading, *pixels.shape[2:]))

    channels = made["arrays"]["image"].shape[1]
    return ImageResult(
        **{name: without_idle_axes(pixels) for name, pixels in made["arrays"].items()},
        pixel_rad=made["pixel_rad"],
        centre_rad=made["centre_rad"],
        frequency_hz=made["frequency_hz"] + made["bandwidth_hz"] * np.arange(channels),
        beams=tuple(SynthesisedBeam(*beam) for beam in made["beams"]),
        cleaning=tuple(Cleaning(**state) for state in made["cleaning"]),
        samples_used=made["samples_used"],
        _headers=made["headers"],
    )
