"""Shapelets against a finely sampled image of them."""

import json

import astropy.units as u
import numpy as np
import pytest
from scipy.special import eval_hermite, factorial

import rays
import sets
import simulated
from program import CENTRE, FIRST_HZ, offset, read_strictly, scattered
from test_predict_instrument import model_error

PLACE = offset(6, -4)
MAJOR, MINOR, ANGLE_DEG = 90.0, 50.0, 25.0
TERMS = [(0, 0, 0.8), (1, 0, 0.3), (0, 1, -0.5), (2, 1, 0.2), (3, 3, -0.1), (0, 4, 0.15), (40, 7, 0.05)]
FLUX = dict(freq=FIRST_HZ, i=2.0, q=0.3, u=-0.4, v=0.5)
DISH = dict(type="gaussian", fwhm_deg=12.0, reference_frequency_hz=1e9)


def component(kind, place=PLACE):
    return dict(ra=place.ra.deg, dec=place.dec.deg, comp_type=kind, flux_type=dict(power_law=dict(si=-0.7, fd=FLUX)))


def shapelet(terms=TERMS, place=PLACE):
    coeffs = [dict(n1=n1, n2=n2, value=value) for n1, n2, value in terms]
    return component(dict(shapelet=dict(maj=MAJOR, min=MINOR, pa=ANGLE_DEG, coeffs=coeffs)), place)


def configure(fringekit, components, **changes):
    fringekit.configure([], scattered(5, 400), sky=dict(files=["sky.json"]), **changes)
    (fringekit.folder / "sky.json").write_text(json.dumps(dict(source=components)))


def transformed_image(path):
    """(row, channel): the sum over pixels about the source, in its own tangent plane."""
    axes = [rays.tangent_axes(place.ra.rad, place.dec.rad) for place in (PLACE, CENTRE)]
    east, north, _ = axes[0] @ axes[1].T @ sets.column(path, "UVW").T
    per_m = rays.frequencies(path) / 299792458
    angle, samples = np.radians(ANGLE_DEG), np.linspace(-16, 16, 801)

    def along(order, fwhm_arcsec, baseline_m):
        sigma = (fwhm_arcsec * u.arcsec).to_value("rad") / np.sqrt(8 * np.log(2))
        profile = eval_hermite(order, samples) * np.exp(-(samples**2) / 2) / np.sqrt(2.0**order * factorial(order))
        fringes = np.exp(2j * np.pi * (baseline_m[:, None] * per_m)[..., None] * sigma * samples)
        return fringes @ profile * (samples[1] - samples[0]) / np.sqrt(2 * np.pi)

    major_m, minor_m = east * np.sin(angle) + north * np.cos(angle), north * np.sin(angle) - east * np.cos(angle)
    return sum(value * along(n1, MAJOR, major_m) * along(n2, MINOR, minor_m) for n1, n2, value in TERMS)


@pytest.mark.parametrize("precision", ["single", "double"])
@pytest.mark.parametrize(
    "changes",
    [
        dict(),
        dict(beam=DISH, observation=dict(channels=9, smearing=True, autocorrelations=True, integration_s=8.0)),
        dict(beam=DISH, pointing=dict(constant_rms_arcsec=900.0), observation=dict(higher_antenna_first=True)),
    ],
)
def test_a_shapelet_is_a_point_times_the_transform_of_its_image(fringekit, changes, precision):
    others = [component("point", offset(1, 1)), component(dict(gaussian=dict(maj=30, min=20, pa=5)), offset(-1, 0))]
    configure(fringekit, others, **changes)
    rest = rays.matrices(fringekit)
    configure(fringekit, [component("point")], **changes)
    point = rays.matrices(fringekit)
    configure(fringekit, [others[0], shapelet(), others[1]], **changes)
    got = rays.matrices(fringekit, precision=precision)
    path = fringekit.folder / "vis.ms"
    envelope = transformed_image(path)
    assert np.abs(envelope.imag).max() > 0.1
    # A Measurement Set holds single precision.
    assert rays.worst(got, rest + point * envelope[..., None, None]) < (1e-5 if precision == "single" else 1e-6)
    fringekit.run("predict", path, "--sky", "sky.json", *(["--beam", "run.toml"] if changes else []))
    assert model_error(path) < 1e-5


def test_the_first_term_is_the_gaussian_in_a_drift_scan_too(fringekit):
    drift = dict(observation=dict(mode="drift"))
    configure(fringekit, [shapelet([(0, 0, 1)])], **drift)
    got = read_strictly(fringekit.simulate()).data_array
    configure(fringekit, [component(dict(gaussian=dict(maj=MAJOR, min=MINOR, pa=ANGLE_DEG)))], **drift)
    assert rays.worst(got, read_strictly(fringekit.simulate()).data_array) < 1e-5


def test_many_shapelets_are_summed_beside_a_drawn_sky_with_the_same_bits_in_any_blocks(fringekit):
    places = [offset(*place) for place in np.random.default_rng(1).uniform(-0.3, 0.3, (90, 2))]
    components = [
        shapelet(TERMS[: 1 + k % 5], place) if k < 70 else component("point", place) for k, place in enumerate(places)
    ]
    configure(fringekit, components, observation=dict(channels=20, channel_width_hz=1e6))
    plan = fringekit.run("simulate", "run.toml", "--dry-run", "--method", "drawn").stdout
    assert "20 drawn" in plan
    assert "70 summed directly" in plan
    drawn = rays.matrices(fringekit, "--method", "drawn", precision="single")
    whole = rays.matrices(fringekit, precision="single")
    assert rays.worst(drawn, whole) < 1e-5
    assert np.array_equal(
        rays.matrices(fringekit, "--max-memory", simulated.least_memory(fringekit), precision="single"), whole
    )
    assert json.loads(fringekit.run("info", "--json", "sky.json").stdout)["shapelets"] == 70
