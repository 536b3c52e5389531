"""fringekit.jax against finite differences of the direct sums."""

import importlib

import numpy as np
import pytest

import fringekit as fk
from kinds import SKIES, Samples, Sky, differences, error, only

pytestmark = only("jax")
MODES = pytest.mark.parametrize("compiled", [False, True])


@pytest.fixture
def jax():
    return pytest.importorskip("jax")


@pytest.fixture
def fkj(jax):
    return importlib.import_module("fringekit.jax")


@MODES
@pytest.mark.parametrize("sampling", ["plan", "constants", "arguments"])
def test_gridding_has_the_gradients_of_the_direct_sums(kind, jax, fkj, sampling, compiled):
    s = Samples(rows=8, channels=2, shape=(4, 5))
    options = {"pixel_rad": s.pixel_rad, "tolerance": 1e-10}
    plan = fkj.Gridder(*s.rows, size=s.shape, weight=s.weight, **options)

    def loss(vis, image, *arguments):
        *rows, weight = arguments if sampling == "arguments" else (*s.rows, s.weight)
        if sampling == "plan":
            dirty, model = plan.grid(vis), plan.degrid(image)
        else:
            dirty = fkj.grid(*rows, vis, size=s.shape, weight=weight, **options)
            model = fkj.degrid(*rows, image, weight=weight, **options)
        return ((dirty - s.image) ** 2).sum() + (abs(model - s.vis) ** 2).sum()

    gradient = jax.grad(loss, (0, 1))
    got = (jax.jit(gradient) if compiled else gradient)(*map(kind.put, (s.vis, s.image, *s.rows, s.weight)))
    # JAX's gradient in a complex number is d/dRe - i d/dIm.
    expected = differences(lambda vis: np.sum((s.dirty(s.weight * vis) - s.image) ** 2), s.vis, 1e-2)
    assert error(kind.get(got[0]), expected.conj()) < 1e-8
    expected = differences(lambda image: np.sum(np.abs(s.weight * s.model(image) - s.vis) ** 2), s.image, 1e-2)
    assert error(kind.get(got[1]), expected) < 1e-8


def test_gridding_has_forward_and_second_derivatives_and_maps_over_batches(kind, jax, fkj):
    s = Samples(rows=8, channels=2, shape=(4, 5))
    plan, image = fkj.Gridder(*s.rows, **s.options, tolerance=1e-10), kind.put(s.image)
    matrix = s.matrix().reshape(-1, s.image.size)
    assert error(kind.get(jax.jacfwd(plan.degrid)(image)).reshape(matrix.shape), matrix) < 1e-9
    hessian = jax.jit(jax.hessian(lambda image: (abs(plan.degrid(image) - s.vis) ** 2).sum()))(image)
    assert error(kind.get(hessian).reshape(s.image.size, -1), 2 * (matrix.conj().T @ matrix).real) < 1e-9
    images = kind.get(jax.vmap(plan.grid, 2)(kind.put(np.stack([s.vis, 1j * s.vis], axis=2))))
    assert error(images, np.array([s.dirty(s.vis), s.dirty(1j * s.vis)])) < 1e-9


@MODES
@pytest.mark.parametrize("name", SKIES)
def test_a_prediction_has_the_gradients_of_the_direct_sum(kind, jax, fkj, name, compiled):
    s = Sky(**SKIES[name])

    def loss(lm, flux_jy, uvw_m):
        return (abs(fkj.predict(uvw_m, s.frequency_hz, lm, flux_jy, **s.options) - s.data) ** 2).sum()

    gradient = jax.grad(loss, (0, 1))
    got = (jax.jit(gradient) if compiled else gradient)(*map(kind.put, (s.lm, s.flux_jy, s.uvw_m)))
    for array, expected in zip(got, s.chi_square_gradients(), strict=True):
        assert error(kind.get(array), expected) < 1e-7


@MODES
def test_numpy_coordinates_keep_their_precision_without_64_bits(kind, jax, fkj, compiled):
    jax.config.update("jax_enable_x64", False)
    prepare = jax.jit if compiled else lambda function: function
    s = Sky()
    s.uvw_m[:, :2] *= 1e4
    vis = kind.get(prepare(lambda image: fkj.degrid(*s.rows, image, pixel_rad=s.pixel_rad))(kind.put(s.image)))
    assert vis.dtype == np.complex64
    assert error(vis, s.model(s.image)) < 1e-5
    vis = prepare(lambda flux_jy: fkj.predict(*s.rows, s.lm, flux_jy))(kind.put(s.flux_jy))
    assert error(kind.get(vis), s.exact(s.lm, s.flux_jy)) < 1e-5

    s = Sky()
    s.lm = s.lm.astype("float32").astype("float64")
    gradient = jax.grad(lambda *sky: (abs(fkj.predict(*s.rows, *sky) - s.data) ** 2).sum(), (0, 1))
    for got, expected in zip(
        prepare(gradient)(*map(kind.put, (s.lm, s.flux_jy))), s.chi_square_gradients(), strict=True
    ):
        assert error(kind.get(got), expected) < 1e-5
    with pytest.raises(TypeError, match="vis is a JAX array.*jax_enable_x64"):
        prepare(fkj.Gridder(*s.rows, size=8, pixel_rad=s.pixel_rad, precision="double").grid)(kind.put(s.vis))


def test_calls_are_ordered_with_the_work_of_a_compiled_loop(kind, jax, fkj):
    s = Samples()
    plan, expected = fkj.Gridder(*s.rows, **s.options, tolerance=1e-10), s.image
    for _ in range(5):
        expected = expected - 1e-3 * s.dirty(s.model(expected) - s.vis)

    def step(_, image):
        return image - 1e-3 * plan.grid(plan.degrid(image) - s.vis)

    assert error(kind.get(jax.lax.fori_loop(0, 5, step, kind.put(s.image))), expected) < 1e-9


def test_the_plain_calls_work_under_jit_too(kind, jax):
    s = Sky()
    vis = jax.jit(jax.vmap(lambda flux_jy: fk.predict_arrays(*s.rows, s.lm, flux_jy)))(
        kind.put([s.flux_jy, -s.flux_jy])
    )
    assert error(kind.get(vis), np.multiply.outer([1, -1], s.exact(s.lm, s.flux_jy))) < 1e-11


def test_what_cannot_be_traced_is_refused(kind, jax, fkj):
    s = Sky()
    uvw_m, image, flux_jy = map(kind.put, (s.uvw_m, s.image, s.flux_jy))
    with pytest.raises(TypeError, match="no derivative in uvw_m"):
        jax.grad(lambda uvw_m: fkj.degrid(uvw_m, s.frequency_hz, image, pixel_rad=s.pixel_rad).real.sum())(uvw_m)
    with pytest.raises(TypeError, match="no derivative in uvw_m"):
        jax.grad(lambda uvw_m: fkj.predict(uvw_m, s.frequency_hz, s.lm, flux_jy).real.sum())(uvw_m)
    with pytest.raises(TypeError, match="uvw_m.*outside jax.jit"):
        jax.jit(lambda uvw_m: fkj.Gridder(uvw_m, s.frequency_hz, size=8, pixel_rad=s.pixel_rad).vis_shape)(uvw_m)
    with pytest.raises(ValueError, match="vis has shape"):
        jax.jit(lambda vis: fkj.grid(*s.rows, vis, size=8, pixel_rad=s.pixel_rad))(kind.put(s.vis[1:]))


@pytest.mark.parametrize("name", ["grid", "degrid", "predict"])
def test_a_later_change_to_a_numpy_array_does_not_reach_the_gradient(kind, jax, fkj, name):
    s = Sky(gaussian=True)
    options = {"pixel_rad": s.pixel_rad, "weight": s.weight}
    function, at = {
        "grid": (lambda vis: fkj.grid(*s.rows, vis, size=s.shape, **options), s.vis),
        "degrid": (lambda image: fkj.degrid(*s.rows, image, **options), s.image),
        "predict": (lambda lm: fkj.predict(*s.rows, lm, s.flux_jy, shape_rad=s.shape_rad), s.lm),
    }[name]
    result, backward = jax.vjp(function, kind.put(at))
    expected = kind.get(backward(result)[0])
    for array in (*s.rows, s.weight, s.flux_jy, s.shape_rad):
        array *= 2
    assert error(kind.get(backward(result)[0]), expected) < 1e-10
