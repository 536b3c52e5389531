"""The measurement equation and its adjoint, term by term, on what a UVH5 file stores.

UVH5's baseline is antenna2 - antenna1, and its samples are the conjugates of the IAU's: XY = U - iV.
"""

import numpy as np

LIGHT_M_S = 299792458.0


def cosines(position, centre):
    frame = centre.skyoffset_frame()
    n, east, north = position.transform_to(frame).cartesian.xyz.value
    return np.array([east, north, n - 1])


def wavelengths(data):
    """uvw as (row, channel, 3)."""
    return data.uvw_array[:, None, :] * data.freq_array[None, :, None] / LIGHT_M_S


def fringe(source, uvw, centre, frequency_ratio):
    """For 1 Jy. A list for the spectral index is a polynomial in the logarithm of the frequency."""
    term = np.exp(2j * np.pi * uvw @ cosines(source.position, centre))
    term *= 10 ** np.polyval([*np.ravel(source.spectral_index)[::-1], 0], np.log10(frequency_ratio))
    if source.shape:
        major, minor, angle = np.radians(np.divide(source.shape, [3600, 3600, 1]))
        along = major * uvw @ [np.sin(angle), np.cos(angle), 0]
        across = minor * uvw @ [np.cos(angle), -np.sin(angle), 0]
        term *= np.exp(-(np.pi**2) * (along**2 + across**2) / np.log(16))
    return term


def predict(data, sources, centre, reference_hz):
    uvw = wavelengths(data)
    total = np.zeros(data.data_array.shape, complex)
    for source in sources:
        term = fringe(source, uvw, centre, data.freq_array / reference_hz)
        i, q, u, v = source.stokes
        by_code = {-5: i + q, -6: i - q, -7: u - 1j * v, -8: u + 1j * v}
        total += term[..., None] * [by_code[code] for code in data.polarization_array]
    return total


def dirty(data, positions, centre):
    """Stokes I at `positions`, for data whose XX and YY have the same weights and flags."""
    xx, yy = (list(data.polarization_array).index(code) for code in (-5, -6))
    used = ~data.flag_array[..., xx] & (data.ant_1_array != data.ant_2_array)[:, None]
    stokes_i = (data.data_array[..., xx] + data.data_array[..., yy])[used] / 2
    weight = data.nsample_array[..., xx][used]
    fringes = np.exp(-2j * np.pi * wavelengths(data)[used] @ cosines(positions, centre))
    return ((weight * stokes_i) @ fringes).real / weight.sum()
