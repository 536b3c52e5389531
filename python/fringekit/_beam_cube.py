"""A tabulated voltage beam."""

from typing import Any

from ._arguments import finite_number, kernels_in, pair
from ._arrays import COMPLEX, Array, Axes, place_of, precision_of, take_frequencies, to_numpy
from ._quantities import COSINES, Units, in_unit


def _ends(value: Any, name: str) -> list[float]:
    ends = pair(in_unit(value, COSINES, name), name, "the first and last samples' coordinates")
    return [finite_number(end, name, "") for end in ends]


class BeamCube:
    """A voltage beam that is tabulated in l, m and frequency, to be sampled towards sources.

    The modulus and the phase are interpolated apart. A position beyond the cube takes the value at its edge, and beyond
    its frequencies the beam's width goes as 1 / frequency. These are the rules of codex-africanus's `beam_cube_dde`.

    Parameters
    ----------
    voltage
        The beam, as (l, m, plane, correlation), with two samples or more on each of the first three axes. complex64 is
        sampled in single precision, and complex128 in double. The plan keeps its own rearranged copy.
    l_range, m_range
        The direction cosines of the first and last samples on each axis. They may descend.
    frequency_hz
        The planes' frequencies, which must rise.

    Raises
    ------
    TypeError, ValueError
        If an argument, here or in a call, has the wrong type, shape, device or value. The message names it.
    """

    def __init__(
        self, voltage: Array, *, l_range: tuple[float, float], m_range: tuple[float, float], frequency_hz: Array
    ) -> None:
        place, axes = place_of(voltage=voltage), Axes()
        self._precision = precision_of(voltage)
        voltage = place.take(voltage, "voltage", COMPLEX[self._precision])
        axes.check("voltage", voltage, "l", "m", "plane", "correlation")
        frequency_hz = take_frequencies(place, axes, frequency_hz, "plane")
        ends = _ends(l_range, "l_range") + _ends(m_range, "m_range")
        self._correlations = axes["correlation"]
        self._plan = place.call(kernels_in(self._precision).BeamCube, voltage, *ends, to_numpy(frequency_hz).tolist())

    def sample(
        self,
        lm: Array,
        frequency_hz: Array,
        parallactic_angle_rad: Array,
        *,
        pointing_error: Array | None = None,
        antenna_scaling: Array | None = None,
    ) -> Array:
        """Gives the beam's voltage towards each source, for each time, antenna and channel.

        Parameters
        ----------
        lm
            The sources' direction cosines, as (source, 2).
        frequency_hz
            The channels' frequencies, as (channel,), in any order.
        parallactic_angle_rad
            The angles q, as (time, antenna). A source is looked up at (l cos q - m sin q, l sin q + m cos q).
        pointing_error
            Added to (l, m) before they are turned, as (time, antenna, channel, 2).
        antenna_scaling
            Multiplies (l, m) after they are turned, as (antenna, channel, 2).

        Returns
        -------
        Array
            The voltages, as (source, time, antenna, channel, correlation), of the kind and on the device of `lm`.
        """
        place, axes = place_of(lm=lm), Axes()
        place.require_precision(self._precision)

        def take(value: Array, name: str, unit: Units, *shape: str | int) -> Array:
            array = place.take(value, name, "float64", unit)
            axes.check(name, array, *shape)
            return array

        lm = take(lm, "lm", COSINES, "source", 2)
        frequency_hz = take_frequencies(place, axes, frequency_hz)
        angles = take(parallactic_angle_rad, "parallactic_angle_rad", "rad", "time", "antenna")
        if pointing_error is not None:
            pointing_error = take(pointing_error, "pointing_error", COSINES, "time", "antenna", "channel", 2)
        if antenna_scaling is not None:
            antenna_scaling = take(antenna_scaling, "antenna_scaling", "", "antenna", "channel", 2)
        shape = (axes["source"], axes["time"], axes["antenna"], axes["channel"], self._correlations)
        results = [(shape, COMPLEX[self._precision])]
        return place.compute(self._plan.sample, results, lm, frequency_hz, angles, pointing_error, antenna_scaling)[0]
