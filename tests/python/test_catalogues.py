"""The catalogues that source finders, LSMTool and pyradiosky write.

data/catalogues has what PyBDSF 1.14 and Aegean 2.3 found in a made-up image of TRUE_SKY, and a list that LSMTool saved.
"""

import json
from pathlib import Path

import astropy.units as u
import numpy as np
import pytest
from astropy.coordinates import FK4, FK5, SkyCoord
from astropy.io import fits
from astropy.table import Table

import sets
from program import CENTRE, Source, offset

DATA = Path(__file__).with_name("data") / "catalogues"
IMAGE_HZ = 1.1e9
TRUE_SKY = [
    Source(offset(80 / 3600, -80 / 3600), (2, 0, 0, 0), -0.7),
    Source(offset(-60 / 3600, 40 / 3600), (1, 0, 0, 0), -1.2, (24, 10, 60)),
    Source(offset(60 / 3600, 80 / 3600), (0.5, 0, 0, 0), 0.3, (16, 9, 140)),
]


@pytest.fixture
def error_of(fringekit):
    """The largest difference in Jy between a sky's model and the direct sum of some sources."""
    fringekit.configure([Source(CENTRE)], observation=dict(times=1, channel_width_hz=1e8))
    path = sets.simulate(fringekit)

    def error(sky, sources):
        result = fringekit.run("predict", path, "--sky", sky, "--overwrite")
        assert "warning" not in result.stderr
        return np.abs(sets.column(path, "MODEL_DATA") - np.array(sets.predict(path, sources, IMAGE_HZ))).max()

    return error


def facts(fringekit, path):
    return json.loads(fringekit.run("info", path, "--json").stdout)


def test_pybdsfs_catalogues_give_the_sky_that_was_imaged(fringekit, error_of):
    # As LoTSS publishes it, with other units and columns in another order.
    survey = Table.read(DATA / "pybdsf_gaul.fits")["Spec_Indx", "DC_PA", "DC_Min", "DC_Maj", "Total_flux", "DEC", "RA"]
    for name, unit in dict(DC_Maj="arcsec", DC_Min="arcsec", Total_flux="mJy").items():
        survey[name] = survey[name].to(unit)
    survey.meta = dict(FREQ0=IMAGE_HZ)
    survey.write(fringekit.folder / "survey.fits")
    for sky in [DATA / "pybdsf_gaul.fits", DATA / "pybdsf_gaul.csv", DATA / "pybdsf_srl.txt", "survey.fits"]:
        # PyBDSF's own fluxes are 0.011 Jy too high in sum, because it averages the channels.
        assert error_of(sky, TRUE_SKY) < 0.02, sky
    assert facts(fringekit, DATA / "pybdsf_gaul.fits")["gaussians"] == 2


def second_moments(major, minor, angle_deg):
    east, north = np.sin(np.radians(angle_deg)), np.cos(np.radians(angle_deg))
    return major**2 * np.outer([east, north], [east, north]) + minor**2 * np.outer([north, -east], [north, -east])


def test_aegeans_sizes_lose_the_restoring_beam(fringekit, error_of):
    sources = []
    for row in Table.read(DATA / "aegean_comp.csv"):
        moments = second_moments(*row["a", "b", "pa"]) - second_moments(*row["psf_a", "psf_b", "psf_pa"])
        squares, axes = np.linalg.eigh(moments)
        shape = (*np.sqrt(squares.clip(0))[::-1], np.degrees(np.arctan2(*axes[:, 1])))
        sources.append(Source(SkyCoord(row["ra"], row["dec"], unit="deg"), (row["int_flux"], 0, 0, 0), 0, shape))
    assert error_of(DATA / "aegean_comp.csv", sources) < 1e-3
    # Its FITS tables have positions in single precision, which are up to 0.03 arcseconds off.
    assert error_of(DATA / "aegean_comp.fits", sources) < 0.02
    assert facts(fringekit, DATA / "aegean_comp.fits")["gaussians"] == 2


@pytest.mark.parametrize("flux_column", ["NORM_COMP_PL", "S_200"])
def test_a_fits_list_of_hyperdrive_is_refused_and_not_read_without_its_shapelets(fringekit, flux_column):
    place = dict(UNQ_SOURCE_ID="a", NAME="a_C000", RA=10.0, DEC=-27.0, MAJOR_DC=0.1, MINOR_DC=0.1, PA_DC=0.0)
    components = Table([place | {"COMP_TYPE": "S", "MOD_TYPE": "pl", flux_column: 1.0, "ALPHA_PL": -0.8}])
    coefficients = Table([dict(NAME="a_C000", N1=0, N2=0, COEFF=1.0)])
    tables = map(fits.table_to_hdu, [components, coefficients])
    fits.HDUList([fits.PrimaryHDU(), *tables]).writeto(fringekit.folder / "list.fits")
    assert "hyperdrive srclist-convert" in fringekit.run("info", "list.fits", status=2).stderr


def test_a_catalogue_without_true_sizes_is_refused(fringekit):
    assert "table of islands" in fringekit.run("info", DATA / "aegean_isle.csv", status=2).stderr
    assert "line 8" in (message := fringekit.run("info", DATA / "aegean_printout.txt", status=2).stderr)
    assert "includes the restoring beam" in message
    lines = (DATA / "aegean_printout.txt").read_text().splitlines(keepends=True)
    (fringekit.folder / "unresolved.txt").write_text("".join(lines[:7]))
    assert facts(fringekit, "unresolved.txt")["total_flux_jy"] == 1.999958

    fitted = Table.read(DATA / "pybdsf_gaul.fits")["RA", "DEC", "Total_flux", "Peak_flux", "Maj", "Min", "PA"]
    fitted.write(fringekit.folder / "fitted.fits")
    assert "keep its columns DC_Maj" in fringekit.run("info", "fitted.fits", status=2).stderr


def test_a_bad_cell_of_a_fits_table_is_named(fringekit):
    Table(dict(RA=[1.0, 2.0], DEC=[3.0, 4.0], Flux=[1, np.nan])).write(fringekit.folder / "gap.fits")
    assert "row 2, column 3 (Flux): has no value" in fringekit.run("info", "gap.fits", status=2).stderr
    with fits.open(fringekit.folder / "gap.fits") as file:
        file[1].data["Flux"] = 1
        file.writeto(fringekit.folder / "whole.fits")
    whole = (fringekit.folder / "whole.fits").read_bytes()
    (fringekit.folder / "short.fits").write_bytes(whole[:-2880])
    assert "cannot be read as FITS" in fringekit.run("info", "short.fits", status=2).stderr


def test_lsmtools_text_and_fits_are_one_sky(fringekit):
    found = facts(fringekit, DATA / "lsmtool.txt")
    assert [found[key] for key in ["sources", "gaussians", "flat_polarisation", "patches"]] == [3, 1, 1, 1]
    assert facts(fringekit, DATA / "lsmtool.fits") == found | dict(brightest_dec_deg=pytest.approx(41.4))


@pytest.mark.parametrize(
    ("names", "frame"),
    [
        ("ra_j2000 dec_j2000", "icrs"),
        ("ra_b1950 dec_b1950", FK4()),
        ("ra_fk5_J1975.000 dec_fk5_J1975.000", FK5(equinox="J1975")),
        ("l_galactic b_galactic", "galactic"),
    ],
)
def test_pyradioskys_frames_are_converted(fringekit, names, frame):
    place = CENTRE.transform_to(frame).spherical
    heading = "source_id\t{} [deg]\t{} [deg]\tFlux [Jy]".format(*names.split())
    (fringekit.folder / "sky.txt").write_text(f"{heading}\ns0\t{place.lon.deg:.8f}\t{place.lat.deg:.8f}\t1.5\n")
    found = facts(fringekit, "sky.txt")
    # FK5 is 0.03 arcseconds from ICRS.
    assert (
        SkyCoord(found["brightest_ra_deg"], found["brightest_dec_deg"], unit="deg").separation(CENTRE) < 0.05 * u.arcsec
    )
    assert found["brightest_name"] == "s0"


def test_pyradioskys_spectral_types(fringekit, error_of):
    def sky(names, values):
        heading = "\t".join(["source_id", "ra_icrs [deg]", "dec_icrs [deg]", *names])
        (fringekit.folder / "catalogue.txt").write_text("\t".join(map(str, [heading + "\ns0", 150, -45, *values])))
        return "catalogue.txt"

    power_law = [Source(CENTRE, (2, 0, 0, 0), -0.7)]
    flat = sky(["Flux [Jy]", "Flux_error [Jy]", "Frequency [Hz]"], [2, 0.1, 1e8])
    assert error_of(flat, [Source(CENTRE, (2, 0, 0, 0))]) < 1e-5
    assert error_of(sky(["Flux [Jy]", "Frequency [Hz]", "Spectral_Index"], [2, IMAGE_HZ, -0.7]), power_law) < 1e-5
    fluxes = 2 * (np.array([1e9, 1.1e9, 1.2e9]) / IMAGE_HZ) ** -0.7
    assert error_of(sky(["Flux_1000_MHz [Jy]", "Flux_1.1_GHz [Jy]", "Flux_1.2_GHz [Jy]"], fluxes), power_law) < 1e-5
    elsewhere = sky(["Flux_100_MHz [Jy]", "Flux_200_MHz [Jy]"], [1, 2])
    assert "has no flux at" in fringekit.run("predict", "vis.ms", "--sky", elsewhere, "--overwrite", status=2).stderr
