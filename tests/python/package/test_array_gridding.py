"""grid, degrid and Gridder against direct sums, each other and ducc0."""

import numpy as np
import pytest

import fringekit as fk
from kinds import Samples, error

PRECISIONS = pytest.mark.parametrize(
    ("real", "complex_", "tolerance"), [("float32", "complex64", 1e-5), ("float64", "complex128", 1e-10)]
)


@PRECISIONS
def test_grid_is_the_direct_sum(kind, real, complex_, tolerance):
    s = Samples()
    rows, vis, weight = map(kind.put, s.rows), kind.put(s.vis.astype(complex_)), kind.put(s.weight.astype(real))
    image = kind.get(fk.grid(*rows, vis, **s.options, weight=weight, tolerance=tolerance))
    assert image.dtype == real
    assert error(image, s.dirty(s.weight * s.vis)) < tolerance


@PRECISIONS
def test_degrid_is_the_direct_sum(kind, real, complex_, tolerance):
    s = Samples()
    rows, image = map(kind.put, s.rows), kind.put(s.image.astype(real))
    vis = kind.get(fk.degrid(*rows, image, pixel_rad=s.pixel_rad, tolerance=tolerance))
    assert vis.dtype == complex_
    assert error(vis, s.model(s.image)) < tolerance


@pytest.mark.parametrize("batch_samples", [1000, 70])
def test_a_plan_is_adjoint_to_rounding_and_can_be_used_again(kind, batch_samples):
    s = Samples()
    plan = fk.Gridder(
        *s.rows, **s.options, weight=kind.put(s.weight), tolerance=1e-3, precision="double", batch_samples=batch_samples
    )
    for scale in (1, -3):
        image = kind.get(plan.grid(kind.put(scale * s.vis)))
        vis = kind.get(plan.degrid(kind.put(s.image)))
        assert error(image, s.dirty(scale * s.weight * s.vis)) < 1e-3
        assert np.vdot(image, s.image) == pytest.approx(np.vdot(vis, scale * s.vis).real, rel=1e-12)


@pytest.mark.parametrize(("tolerance", "dtype"), [(1e-5, "float32"), (1e-6, "float64")])
def test_a_plans_precision_follows_its_tolerance(tolerance, dtype):
    s = Samples()
    image = fk.Gridder(*s.rows, **s.options, tolerance=tolerance).grid(s.vis)
    assert image.dtype == dtype
    assert error(image, s.dirty(s.vis)) < tolerance


def test_a_plan_does_not_depend_on_its_arrays_afterwards():
    s = Samples()
    exact = s.dirty(s.weight * s.vis)
    plan = fk.Gridder(*s.rows, **s.options, weight=s.weight, tolerance=1e-8)
    for array in (s.uvw_m, s.frequency_hz, s.weight):
        array[:] = np.nan
    assert error(plan.grid(s.vis), exact) < 1e-8


def test_a_point_to_the_north_east_is_up_and_to_the_left():
    s = Samples(rows=400)
    vis = fk.predict_arrays(*s.rows, [[3 * s.pixel_rad, 5 * s.pixel_rad]], [2.0])
    image = fk.grid(*s.rows, vis, size=32, pixel_rad=s.pixel_rad) / vis.size
    assert np.unravel_index(image.argmax(), image.shape) == (16 + 5, 16 - 3)
    assert image.max() == pytest.approx(2, rel=1e-5)


def test_both_directions_agree_with_ducc0():
    wgridder = pytest.importorskip("ducc0.wgridder")
    s = Samples(rows=3000, shape=(96, 128), pixel_rad=1e-3)
    common = {"uvw": s.uvw_m, "freq": s.frequency_hz, "wgt": s.weight, "epsilon": 1e-11, "do_wgridding": True}
    common |= {"pixsize_x": s.pixel_rad, "pixsize_y": s.pixel_rad, "flip_v": True, "divide_by_n": False}
    options = {"pixel_rad": s.pixel_rad, "weight": s.weight, "tolerance": 1e-9}
    theirs = wgridder.vis2dirty(vis=s.vis, npix_x=128, npix_y=96, **common)
    assert error(fk.grid(*s.rows, s.vis, size=s.shape, **options), theirs.T) < 1e-9
    theirs = wgridder.dirty2vis(dirty=s.image.T.copy(), **common)
    assert error(fk.degrid(*s.rows, s.image, **options), theirs) < 1e-9


def test_a_sample_of_no_weight_may_hold_anything(kind):
    s = Samples()
    s.weight[3], s.weight[5, 1] = 0, 0
    dirty, model = s.dirty(s.weight * s.vis), s.weight * s.model(s.image)
    s.uvw_m[3], s.vis[3], s.vis[5, 1] = np.nan, np.inf, np.nan
    plan = fk.Gridder(*map(kind.put, s.rows), **s.options, weight=kind.put(s.weight), tolerance=1e-8)
    assert error(kind.get(plan.grid(kind.put(s.vis))), dirty) < 1e-8
    assert error(kind.get(plan.degrid(kind.put(s.image))), model) < 1e-8


def test_a_nan_that_counts_shows_in_the_result_and_does_not_spoil_the_plan(kind):
    s = Samples()
    plan = fk.Gridder(*s.rows, **s.options)
    vis, image = s.vis.copy(), s.image.copy()
    vis[7, 1] = image[2, 3] = np.nan
    assert np.isnan(kind.get(plan.grid(kind.put(vis)))).all()
    assert np.isnan(kind.get(plan.degrid(kind.put(image)))).all()
    assert error(kind.get(plan.grid(kind.put(s.vis))), s.dirty(s.vis)) < 1e-5
    assert error(kind.get(plan.degrid(kind.put(s.image))), s.model(s.image)) < 1e-5


@pytest.mark.parametrize(("rows", "channels"), [(0, 3), (4, 0)])
def test_no_samples_give_an_empty_sky(kind, rows, channels):
    s = Samples(rows, channels)
    image = fk.grid(*map(kind.put, s.rows), kind.put(s.vis), **s.options, weight=kind.put(s.weight))
    np.testing.assert_array_equal(kind.get(image), np.zeros(s.shape))
    assert kind.get(fk.degrid(*s.rows, kind.put(s.image), pixel_rad=s.pixel_rad)).shape == (rows, channels)


@pytest.mark.parametrize(
    ("change", "exception", "message"),
    [
        ({"uvw_m": np.zeros((3, 60))}, ValueError, r"uvw_m has shape \(3, 60\); expected \(row, 3\)"),
        ({"uvw_m": np.full((60, 3), np.nan)}, ValueError, "uvw.* not finite"),
        ({"uvw_m": np.full((60, 3), 1e300)}, ValueError, "phases reach"),
        ({"uvw_m": None}, TypeError, "uvw_m has dtype object"),
        ({"uvw_m": [[1, 2, 3], [4]]}, TypeError, "uvw_m cannot be read as an array"),
        ({"frequency_hz": 1e9}, ValueError, r"frequency_hz has shape \(\); expected \(channel,\)"),
        ({"frequency_hz": [1e9, np.inf, 2e9]}, ValueError, "frequency_hz holds inf"),
        ({"vis": np.zeros((60, 3, 4))}, ValueError, r"vis has .*; expected \(row, channel\) = \(60, 3\)"),
        ({"vis": "data.ms"}, TypeError, "vis has dtype"),
        ({"vis": np.ma.masked_equal(np.zeros((60, 3)), 0)}, TypeError, "vis has masked values"),
        ({"weight": np.ones(60)}, ValueError, "weight has shape"),
        ({"weight": np.ones((60, 3), complex)}, TypeError, "weight has dtype complex128; expected real"),
        ({"size": 0}, ValueError, "size is 0"),
        ({"size": 2**70}, ValueError, "size is"),
        ({"size": 64.0}, TypeError, "size is 64.0; expected an integer"),
        ({"size": (4, 4, 4)}, TypeError, "size is"),
        ({"pixel_rad": -1e-3}, ValueError, "pixel_rad is -0.001"),
        ({"pixel_rad": np.nan}, ValueError, "pixel_rad is nan"),
        ({"pixel_rad": 0.2}, ValueError, "pixel_rad.*horizon"),
        ({"pixel_rad": "2arcsec"}, TypeError, "pixel_rad is '2arcsec'"),
        ({"tolerance": 1e-13}, ValueError, "tolerance is 1e-13"),
        ({"tolerance": 1e-6, "vis": np.zeros((60, 3), "complex64")}, ValueError, "tolerance.*single precision"),
    ],
)
def test_a_bad_argument_is_named(change, exception, message):
    s = Samples()
    with pytest.raises(exception, match=message):
        fk.grid(**{"uvw_m": s.uvw_m, "frequency_hz": s.frequency_hz, "vis": s.vis, **s.options, **change})


def test_a_bad_image_is_named(kind):
    s = Samples()
    with pytest.raises(TypeError, match="image has dtype .*complex128; expected real"):
        fk.degrid(*s.rows, kind.put(s.image + 0j), pixel_rad=s.pixel_rad)
    with pytest.raises(ValueError, match=r"image has shape \(0, 4\)"):
        fk.degrid(*s.rows, kind.put(np.zeros((0, 4))), pixel_rad=s.pixel_rad)
    with pytest.raises(ValueError, match=r"image has shape \(17, 12\); expected \(y, x\) = \(12, 17\)"):
        fk.Gridder(*s.rows, **s.options).degrid(kind.put(s.image.T))
