"""The direct prediction and its gradient, the correlator, beam cubes and random states, against NumPy."""

import numpy as np
import pytest

import fringekit as fk
from kinds import LIGHT_SPEED, SKIES, Sky, brightness, complex_noise, envelopes, error, phasors

PRECISIONS = pytest.mark.parametrize(
    ("precision", "real", "complex_", "bound"),
    [("single", "float32", "complex64", 3e-6), ("double", "float64", "complex128", 1e-11)],
)


@PRECISIONS
@pytest.mark.parametrize("name", SKIES)
def test_a_prediction_and_its_gradient_are_the_direct_sums(kind, name, precision, real, complex_, bound):
    s = Sky(**SKIES[name])
    arguments = *map(kind.put, s.rows), kind.put(s.lm), kind.put(s.flux_jy.astype(real))
    vis, exact = kind.get(fk.predict_arrays(*arguments, **s.options)), s.exact(s.lm, s.flux_jy)
    assert vis.dtype == complex_
    assert error(vis, exact) < bound
    gradients = fk.predict_gradient(*arguments, kind.put(2 * (exact - s.data)), **s.options)
    for got, expected in zip(gradients, s.chi_square_gradients(), strict=True):
        assert error(kind.get(got), expected) < max(bound, 1e-7)


@pytest.mark.parametrize(("rows", "channels", "sources"), [(9, 70, 1100), (2100, 64, 2), (70, 4200, 1)])
def test_many_rows_channels_or_sources_go_in_blocks(rows, channels, sources):
    s = Sky(sources, by_channel=True, rows=rows, channels=channels)
    assert error(fk.predict_arrays(*s.rows, s.lm, s.flux_jy), s.exact(s.lm, s.flux_jy)) < 1e-11
    lm_gradient, flux_gradient = fk.predict_gradient(*s.rows, s.lm, s.flux_jy, s.data)
    terms = s.data.conj()[..., None] * phasors(*s.rows, s.lm)
    assert error(flux_gradient, terms.real.sum(axis=0).T) < 1e-11
    along = -2 * np.pi * np.einsum("rcs,sc,c,ra->sa", terms.imag, s.flux_jy, s.frequency_hz / LIGHT_SPEED, s.uvw_m)
    n = np.sqrt(1 - (s.lm**2).sum(axis=1, keepdims=True))
    assert error(lm_gradient, along[:, :2] - along[:, 2:] * s.lm / n) < 1e-10


@pytest.mark.parametrize("sizes", [{"sources": 0}, {"rows": 0}, {"channels": 0}])
def test_an_empty_axis_gives_zeros(kind, sizes):
    s = Sky(**sizes, by_channel=True, gaussian=True)
    arguments = *s.rows, kind.put(s.lm), kind.put(s.flux_jy)
    np.testing.assert_array_equal(kind.get(fk.predict_arrays(*arguments, **s.options)), np.zeros_like(s.vis))
    for got, like in zip(fk.predict_gradient(*arguments, s.data, **s.options), (s.lm, s.flux_jy), strict=True):
        np.testing.assert_array_equal(kind.get(got), np.zeros_like(like))


def test_what_is_not_a_position_gives_nan():
    s = Sky()
    s.uvw_m[2, 0] = np.nan
    assert np.flatnonzero(np.isnan(fk.predict_arrays(*s.rows, s.lm, s.flux_jy)).all(axis=1)).tolist() == [2]
    assert np.isnan(fk.predict_gradient(*s.rows, s.lm, s.flux_jy, s.data)[0]).all()
    s.data[2] = 0
    assert np.isfinite(fk.predict_gradient(*s.rows, s.lm, s.flux_jy, s.data)[0]).all()
    assert np.isnan(fk.predict_arrays(*s.rows, [[0.8, 0.8]], [1.0])).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"lm": np.zeros((5, 3))}, r"lm has shape \(5, 3\); expected \(source, 2\)"),
        ({"flux_jy": np.zeros((5, 4))}, r"flux_jy has shape \(5, 4\); expected \(source, channel\) = \(5, 3\)"),
        ({"feeds": "linear"}, r"flux_jy has shape \(5,\); expected \(source, 4\)"),
        ({"feeds": "XY"}, "feeds is 'XY'"),
        ({"shape_rad": np.zeros((4, 3))}, "shape_rad has shape"),
    ],
)
def test_a_bad_sky_is_named(change, message):
    s = Sky()
    with pytest.raises(ValueError, match=message):
        fk.predict_arrays(*s.rows, **{"lm": s.lm, "flux_jy": s.flux_jy, **change})


@PRECISIONS
@pytest.mark.parametrize("polarised", [False, True])
def test_the_correlator_sums_jones_terms(kind, polarised, precision, real, complex_, bound):
    rng = np.random.default_rng(3)
    jones, stokes = complex_noise(rng, 14, 37, *[2, 2] * polarised), rng.normal(size=(37, 4))
    if polarised:
        exact = np.einsum("psab,sbc,qsdc->pqad", jones, brightness(stokes, "linear"), jones.conj())
    else:
        exact = np.einsum("ps,s,qs->pq", jones, stokes[:, 0], jones.conj())
    plan = fk.Correlator(14, polarised=polarised, precision=precision)
    arguments = kind.put(jones.astype(complex_)), kind.put(stokes.astype(real))
    cross = kind.get(plan.cross_correlate(*arguments))
    assert cross.dtype == complex_
    assert error(cross, exact[np.triu_indices(14, 1)]) < bound
    assert error(kind.get(plan.auto_correlate(*arguments)), exact[np.diag_indices(14)]) < bound
    assert not kind.get(plan.cross_correlate(arguments[0][:, :0], arguments[1][:0])).any()


def test_the_correlator_smears_gaussians(kind):
    s = Sky(gaussian=True)
    xyz_m = np.random.default_rng(4).uniform(-20, 20, (7, 3))
    hour_angle, declination, frequency_hz, width_hz, integration_s = 0.4, -0.7, 1e9, 2e7, 600.0
    p, q = np.triu_indices(7, 1)

    def uvw_at(seconds):
        h = hour_angle + 2 * np.pi * seconds / 86164.098903691
        x, y, z = xyz_m.T
        towards = np.cos(h) * x - np.sin(h) * y
        sine, cosine = np.sin(declination), np.cos(declination)
        return np.column_stack(
            [np.sin(h) * x + np.cos(h) * y, cosine * z - sine * towards, cosine * towards + sine * z]
        )

    def turns_at(seconds):
        offsets = np.column_stack([s.lm, np.sqrt(1 - (s.lm**2).sum(axis=1)) - 1])
        return (uvw_at(seconds)[p] - uvw_at(seconds)[q]) @ offsets.T * frequency_hz / LIGHT_SPEED

    smearing = np.sinc(turns_at(0) * width_hz / frequency_hz) * np.sinc(
        (turns_at(0.5) - turns_at(-0.5)) * integration_s
    )
    band = np.array([frequency_hz])
    shapes = envelopes(uvw_at(0)[p] - uvw_at(0)[q], band, s.shape_rad)[:, 0]
    vis = fk.Correlator(7, polarised=False, precision="double").cross_correlate(
        kind.put(phasors(uvw_at(0), band, s.lm)[:, 0]),
        np.outer(s.flux_jy, [1, 0, 0, 0]),
        frequency_hz=frequency_hz,
        station_uvw_m=uvw_at(0),
        shape_rad=s.shape_rad,
        lm=kind.put(s.lm),
        channel_width_hz=width_hz,
        integration_s=integration_s,
        station_xyz_m=xyz_m,
        hour_angle_rad=hour_angle,
        declination_rad=declination,
    )
    assert error(kind.get(vis), (np.exp(2j * np.pi * turns_at(0)) * smearing * shapes) @ s.flux_jy) < 1e-8


def test_the_correlator_names_what_is_wrong():
    plan, jones, stokes = fk.Correlator(3), np.ones((3, 2, 2, 2)), np.ones((2, 4))
    with pytest.raises(ValueError, match=r"jones has shape \(3, 2\); expected \(station, source, 2, 2\)"):
        plan.cross_correlate(jones[..., 0, 0], stokes)
    with pytest.raises(ValueError, match="stokes_jy has shape"):
        plan.auto_correlate(jones, stokes[:1])
    with pytest.raises(TypeError, match="channel_width_hz needs station_uvw_m and lm"):
        plan.cross_correlate(jones, stokes, frequency_hz=1e9, channel_width_hz=1e6)
    for name, value in [("declination_rad", -45), ("integration_s", -8), ("channel_width_hz", -1e5)]:
        with pytest.raises(ValueError, match=f"{name} is -"):
            plan.cross_correlate(jones, stokes, **{name: value})
    with pytest.raises(ValueError, match="precision is 'half'"):
        fk.Correlator(3, precision="half")
    with pytest.raises(TypeError, match="polarised is 'no'"):
        fk.Correlator(3, polarised="no")


@PRECISIONS
def test_a_beam_cube_gives_back_a_linear_pattern(kind, precision, real, complex_, bound):
    def pattern(l, m, frequency_hz):  # noqa: E741
        return (2 + 3 * l - 5 * m + frequency_hz / 1e9)[..., None] * np.array([1, 0.5j])

    rng, planes_hz = np.random.default_rng(5), np.array([1e9, 1.2e9, 2e9])
    voltage = pattern(*np.meshgrid(np.linspace(0.2, -0.2, 5), np.linspace(-0.1, 0.3, 7), planes_hz, indexing="ij"))
    cube = fk.BeamCube(
        kind.put(voltage.astype(complex_)), l_range=(0.2, -0.2), m_range=(-0.1, 0.3), frequency_hz=kind.put(planes_hz)
    )
    lm, frequency_hz, angles = rng.uniform(-0.04, 0.04, (6, 2)), np.array([1.9e9, 1.1e9]), rng.uniform(0, 6, (3, 4))
    offsets, scaling = rng.uniform(-0.01, 0.01, (3, 4, 2, 2)), rng.uniform(0.9, 1.1, (4, 2, 2))
    got = kind.get(cube.sample(kind.put(lm), frequency_hz, angles, pointing_error=offsets, antenna_scaling=scaling))
    turned = (lm[:, None, None, None] + offsets) @ [1, 1j] * np.exp(1j * angles[..., None])
    assert got.dtype == complex_
    assert error(got, pattern(turned.real * scaling[..., 0], turned.imag * scaling[..., 1], frequency_hz)) < bound
    assert kind.get(cube.sample(kind.put(lm[:0]), frequency_hz, angles)).shape == (0, 3, 4, 2, 2)


def test_a_beam_cube_names_what_is_wrong():
    voltage, ranges = np.ones((3, 3, 2, 1)), {"l_range": (-0.1, 0.1), "m_range": (-0.1, 0.1)}
    with pytest.raises(ValueError, match=r"frequency_hz has shape \(3,\); expected \(plane,\) = \(2,\)"):
        fk.BeamCube(voltage, **ranges, frequency_hz=[1e9, 2e9, 3e9])
    with pytest.raises(ValueError, match="frequencies must be .* increasing"):
        fk.BeamCube(voltage, **ranges, frequency_hz=[2e9, 1e9])
    with pytest.raises(TypeError, match="l_range is 0.1"):
        fk.BeamCube(voltage, l_range=0.1, m_range=(0, 1), frequency_hz=[1e9, 2e9])
    with pytest.raises(ValueError, match="parallactic_angle_rad has shape"):
        fk.BeamCube(voltage, **ranges, frequency_hz=[1e9, 2e9]).sample([[0, 0]], [1e9], [0.0])


def xorwow(states):
    """Marsaglia's step, in place on rows of a counter and five words."""
    mixed = states[:, 1] ^ (states[:, 1] >> 2)
    states[:, 1:] = np.column_stack([states[:, 2:], states[:, 5] ^ (states[:, 5] << 4) ^ mixed ^ (mixed << 1)])
    states[:, 0] += 362437
    return states[:, 5] + states[:, 0]


def test_random_states_follow_xorwow(kind):
    random = fk.RandomStates(100, seed=7, like=kind.put([0.0]))
    first = random.states
    states = kind.get(first).copy()
    expected = np.array([xorwow(states) for _ in range(4)]) * 2.0**-32 + 2.0**-33
    np.testing.assert_allclose(kind.get(random.uniform(4)), expected, rtol=2e-7)
    np.testing.assert_array_equal(kind.get(random.states), states)
    np.testing.assert_array_equal(kind.get(first), fk.RandomStates(100, seed=7).states)
    skipped = fk.RandomStates(32, seed=7, first_sequence=4, sequence_step=3, offset=4)
    np.testing.assert_array_equal(skipped.states, states[4::3])


@pytest.mark.parametrize("precision", ["single", "double"])
def test_normal_pairs_are_standard_and_independent(kind, precision):
    values = kind.get(fk.RandomStates(1000, seed=1, like=kind.put([0.0])).normal_pairs(100, precision=precision))
    parts = np.array([values.real.ravel(), values.imag.ravel(), np.roll(values.real, 1, axis=1).ravel()])
    np.testing.assert_allclose(parts.mean(axis=1), 0, atol=0.015)
    np.testing.assert_allclose(np.cov(parts), np.eye(3), atol=0.02)


def test_a_bad_seed_is_named():
    with pytest.raises(ValueError, match="seed is -1"):
        fk.RandomStates(4, seed=-1)
