"""The array calls convert an astropy unit in every form, or refuse it."""

import importlib

import numpy as np
import pytest

import fringekit as fk
from kinds import Samples, Sky, error

u = pytest.importorskip("astropy.units")

from astropy.table import Column, MaskedColumn  # noqa: E402
from astropy.utils.masked import Masked  # noqa: E402

FORMS = {
    "quantity": lambda quantity: quantity,
    "column": Column,
    "masked nowhere": lambda quantity: MaskedColumn(quantity.value, unit=quantity.unit),
    "rows": list,
    "items": lambda quantity: [tuple(row) if row.ndim else row for row in quantity],
}


@pytest.fixture(params=["fringekit", "fringekit.torch", "fringekit.jax"])
def module(request):
    pytest.importorskip(request.param.rpartition(".")[2])
    return importlib.import_module(request.param)


@pytest.mark.parametrize("name", FORMS)
def test_units_are_converted(module, name):
    s = Sky(gaussian=True)

    def given(array, unit, other):
        return FORMS[name]((array * unit).to(other))

    rows = given(s.uvw_m, u.m, u.km), given(s.frequency_hz, u.Hz, u.MHz)
    vis, image = given(s.vis, u.Jy, u.mJy), given(s.image, u.Jy / u.pix, u.mJy / u.pix)
    options = {"pixel_rad": s.pixel_rad, "weight": given(s.weight, u.one, u.percent)}
    plan = module.Gridder(*rows, size=s.shape, **options)
    for dirty in (module.grid(*rows, vis, size=s.shape, **options), plan.grid(vis)):
        assert error(np.asarray(dirty), s.dirty(s.weight * s.vis)) < 1e-5
    for model in (module.degrid(*rows, image, **options), plan.degrid(image)):
        assert error(np.asarray(model), s.weight * s.model(s.image)) < 1e-5
    sky = given(s.lm, u.rad, u.deg), given(s.flux_jy, u.Jy, u.mJy)
    model = module.predict(*rows, *sky, shape_rad=given(s.shape_rad, u.rad, u.arcsec))
    assert error(np.asarray(model), s.exact(s.lm, s.flux_jy)) < 1e-5


@pytest.mark.parametrize("name", FORMS)
def test_units_that_do_not_fit_are_refused(module, name):
    s, form = Samples(rows=4), FORMS[name]
    with pytest.raises(ValueError, match="vis: expected a quantity that converts to Jy, but its unit is 'K'"):
        module.grid(*s.rows, form(s.vis * u.K), **s.options)
    with pytest.raises(ValueError, match="image: expected a quantity"):
        module.degrid(*s.rows, form(s.image * u.Jy / u.beam), pixel_rad=s.pixel_rad)
    with pytest.raises(ValueError, match="weight: expected plain numbers"):
        module.grid(*s.rows, s.vis, weight=form(s.weight / u.mJy**2), **s.options)


def test_terms_of_the_instrument_have_no_unit():
    with pytest.raises(ValueError, match="jones: expected plain numbers"):
        fk.Correlator(2, polarised=False).auto_correlate(np.ones((2, 1)) * u.V, np.ones((1, 4)))
    with pytest.raises(ValueError, match="voltage: expected plain numbers"):
        fk.BeamCube(np.ones((2, 2, 2, 1)) * u.dB, l_range=(0, 1), m_range=(0, 1), frequency_hz=[1e9, 2e9])


def test_a_masked_flux_is_refused():
    s = Sky()
    mask = np.arange(5) == 2
    for flux in (MaskedColumn(s.flux_jy, unit="mJy", mask=mask), Masked(s.flux_jy * u.mJy, mask=mask)):
        with pytest.raises(TypeError, match="flux_jy has masked values"):
            fk.predict_arrays(*s.rows, s.lm, flux)
