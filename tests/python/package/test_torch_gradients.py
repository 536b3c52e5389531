"""fringekit.torch against finite differences of the direct sums."""

import gc
import importlib
import re
from pathlib import Path

import numpy as np
import pytest

from kinds import SKIES, Samples, Sky, differences, error, only

# PyTorch 2.11 warns of its own code when its compiler is imported.
pytestmark = [only("torch"), pytest.mark.filterwarnings("ignore:`torch.jit.script_method` is deprecated")]
MODES = pytest.mark.parametrize("compiled", [False, True])


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def fkt(torch):
    return importlib.import_module("fringekit.torch")


def prepared(torch, loss, compiled):
    """The back end traces both passes as the default one does, but needs no C++ compiler and little time."""
    torch.compiler.reset()
    return torch.compile(loss, fullgraph=True, backend="aot_eager") if compiled else loss


def transforms(fkt, kind, s, planned):
    options = {"pixel_rad": s.pixel_rad, "weight": kind.put(s.weight), "tolerance": 1e-10}
    if planned:
        plan = fkt.Gridder(*s.rows, size=s.shape, **options)
        return plan.grid, plan.degrid
    rows = kind.put(s.uvw_m), s.frequency_hz
    return lambda vis: fkt.grid(*rows, vis, size=s.shape, **options), lambda image: fkt.degrid(*rows, image, **options)


@MODES
@pytest.mark.parametrize("planned", [False, True])
def test_gridding_has_the_gradients_of_the_direct_sums(kind, torch, fkt, planned, compiled):
    s = Samples(rows=8, channels=2, shape=(4, 5))
    grid, degrid = transforms(fkt, kind, s, planned)
    data, target = kind.put(s.vis), kind.put(s.image)

    def loss(vis, image):
        return (grid(vis) - target).square().sum() + (degrid(image) - data).abs().square().sum()

    vis, image = data.clone().requires_grad_(), target.clone().requires_grad_()
    prepared(torch, loss, compiled)(vis, image).backward()
    expected = differences(lambda vis: np.sum((s.dirty(s.weight * vis) - s.image) ** 2), s.vis, 1e-2)
    assert error(kind.get(vis.grad), expected) < 1e-8
    expected = differences(lambda image: np.sum(np.abs(s.weight * s.model(image) - s.vis) ** 2), s.image, 1e-2)
    assert error(kind.get(image.grad), expected) < 1e-8


@pytest.mark.parametrize("planned", [False, True])
def test_gridding_has_second_derivatives(kind, torch, fkt, planned):
    s = Samples(rows=4, channels=1, shape=(2, 3))
    grid, degrid = transforms(fkt, kind, s, planned)
    for function, at in ((grid, s.vis), (grid, s.vis.real), (degrid, s.image)):
        inputs = [kind.put(at).requires_grad_()]
        assert torch.autograd.gradgradcheck(function, inputs, nondet_tol=1e-9, fast_mode=True)


@MODES
@pytest.mark.parametrize("name", SKIES)
def test_a_prediction_has_the_gradients_of_the_direct_sum(kind, torch, fkt, name, compiled):
    s = Sky(**SKIES[name])
    rows, data = list(map(kind.put, s.rows)), kind.put(s.data)

    def loss(lm, flux_jy):
        return (fkt.predict(*rows, lm, flux_jy, **s.options) - data).abs().square().sum()

    lm, flux_jy = kind.put(s.lm).requires_grad_(), kind.put(s.flux_jy).requires_grad_()
    prepared(torch, loss, compiled)(lm, flux_jy).backward()
    for tensor, expected in zip((lm, flux_jy), s.chi_square_gradients(), strict=True):
        assert error(kind.get(tensor.grad), expected) < 1e-7


def test_single_precision_has_gradients_of_its_own_type(kind, torch, fkt):
    s = Sky()
    s.lm = s.lm.astype("float32").astype("float64")
    lm, flux_jy = (kind.put(array.astype("float32")).requires_grad_() for array in (s.lm, s.flux_jy))
    (fkt.predict(*s.rows, lm, flux_jy) - kind.put(s.data)).abs().square().sum().backward()
    for tensor, expected in zip((lm, flux_jy), s.chi_square_gradients(), strict=True):
        assert error(kind.get(tensor.grad), expected) < 1e-5

    image = kind.put(s.image).requires_grad_()
    fkt.Gridder(*s.rows, size=s.shape, pixel_rad=s.pixel_rad).degrid(image).real.sum().backward()
    assert error(kind.get(image.grad), s.dirty(np.ones_like(s.vis))) < 1e-5


@MODES
def test_a_plan_lasts_until_the_backward_pass_and_no_longer(kind, torch, fkt, compiled):
    s = Samples()
    gc.collect()
    before = set(fkt._plans)
    plan, image = fkt.Gridder(*s.rows, **s.options), kind.put(s.image).requires_grad_()
    loss = prepared(torch, lambda plan, image: plan.degrid(image).real.sum(), compiled)(plan, image)
    del plan
    gc.collect()
    loss.backward()
    assert error(kind.get(image.grad), s.dirty(np.ones_like(s.vis))) < 1e-5
    del loss
    gc.collect()
    assert set(fkt._plans) <= before


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # Forward mode loads parts of PyTorch that it has deprecated.
def test_a_gradient_that_is_not_offered_is_refused(kind, torch, fkt):
    s = Sky(gaussian=True)
    with pytest.raises(TypeError, match="flux_jy has a forward-mode derivative"):
        torch.func.jvp(lambda flux_jy: fkt.predict(*s.rows, s.lm, flux_jy), *[(kind.put(s.flux_jy),)] * 2)
    with pytest.raises(TypeError, match="uvw_m requires a gradient"):
        fkt.degrid(kind.put(s.uvw_m).requires_grad_(), s.frequency_hz, kind.put(s.image), pixel_rad=s.pixel_rad)
    with pytest.raises(TypeError, match="shape_rad requires a gradient"):
        fkt.predict(*s.rows, s.lm, kind.put(s.flux_jy), shape_rad=kind.put(s.shape_rad).requires_grad_())
    with pytest.raises(ValueError, match="vis has shape"):
        fkt.grid(*s.rows, kind.put(s.vis[1:]), size=8, pixel_rad=s.pixel_rad)


def test_the_manuals_example_fits_its_sources(kind, torch):
    page = (Path(__file__).parents[3] / "docs/gradients.md").read_text()
    data, fit, *_ = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    names = {}
    exec(data + fit, names)
    np.testing.assert_allclose(names["offsets"].tolist(), names["true_lm"] / names["unit_rad"], atol=1e-3)


def test_a_later_change_to_a_numpy_array_does_not_reach_the_gradient(kind, torch, fkt):
    s = Samples(rows=8, channels=2, shape=(4, 5))

    def gradient(scale_afterwards):
        uvw_m = s.uvw_m.copy()
        image = kind.put(np.ones(s.shape)).requires_grad_()
        loss = fkt.degrid(uvw_m, s.frequency_hz, image, pixel_rad=s.pixel_rad).real.sum()
        uvw_m *= scale_afterwards
        loss.backward()
        return kind.get(image.grad)

    assert error(gradient(2), gradient(1)) < 1e-12


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_compiled_functions_take_numpy_arrays(kind, torch, fkt, dtype):
    s = Sky()
    flux_jy, image, vis = s.flux_jy.astype(dtype), s.image.astype(dtype), s.vis.real.astype(dtype)
    frequencies = s.frequency_hz.tolist()

    def transforms(lm):
        return (
            fkt.predict(s.uvw_m, frequencies, lm, flux_jy),
            fkt.degrid(*s.rows, image, pixel_rad=s.pixel_rad),
            fkt.grid(*s.rows, vis, size=s.shape, pixel_rad=s.pixel_rad),
        )

    results = prepared(torch, transforms, True)(kind.put(s.lm))
    for got, expected in zip(results, (s.exact(s.lm, flux_jy), s.model(image), s.dirty(vis)), strict=True):
        assert got.real.dtype == getattr(torch, dtype)
        assert error(got.numpy(force=True), expected) < 1e-5


def test_a_compiled_function_converts_a_quantity(kind, torch, fkt):
    s = Sky()
    flux = s.flux_jy * 1e3 * pytest.importorskip("astropy.units").mJy
    torch.compiler.reset()
    predict = torch.compile(lambda lm: fkt.predict(*s.rows, lm, flux), backend="aot_eager")
    assert error(kind.get(predict(kind.put(s.lm))), s.exact(s.lm, s.flux_jy)) < 1e-9
