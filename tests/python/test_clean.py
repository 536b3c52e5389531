"""`image --clean` against known skies, direct sums and WSClean."""

import re
import signal

import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS

import direct_sum
import launcher
import sets
from program import CENTRE, Source, offset, read_strictly, scattered

SIZE = 128
PIXEL_DEG = 5 / 3600
SIZED = ["--size", SIZE, "--scale", "5arcsec"]
PRECISIONS = ["single", "double"]


def at_pixels(east, north, flux, *rest):
    return Source(
        offset(east * PIXEL_DEG, north * PIXEL_DEG), flux if isinstance(flux, tuple) else (flux, 0, 0, 0), *rest
    )


POINTS = [at_pixels(20.4, -31.3, 1.0), at_pixels(-44.5, 38.5, 0.3), at_pixels(55.2, 50.7, 0.1)]
BLOB = at_pixels(-15, -10, 1.5, 0, (90, 60, 30))


def observe(fringekit, sources, sefd_jy=20000.0, **changes):
    observation = dict(times=24, integration_s=900.0, channels=4) | changes.pop("observation", {})
    noise = dict(noise=dict(sefd_jy=sefd_jy, seed=3)) if sefd_jy else {}
    layout = scattered(20, 1400) * np.linspace(0.05, 1, 20)[:, None] ** [1, 1, 2]
    fringekit.configure(sources, layout, observation=observation, **noise, **changes)


def clean(fringekit, path, *flags, status=0):
    """Returns what the program said. Its images are sky.fits, model.fits and residual.fits."""
    outputs = ["--output", "sky.fits", "--model", "model.fits", "--residual", "residual.fits", "--overwrite"]
    sized = [] if "--size" in flags else SIZED
    return fringekit.run("image", path, "--clean", *sized, *outputs, *flags, status=status).stderr


def pixels(fringekit, name):
    return fits.getdata(fringekit.folder / f"{name}.fits", memmap=False).astype(float)


def header(fringekit, name="sky"):
    return fits.getheader(fringekit.folder / f"{name}.fits")


def beam_about(head, x, y):
    """The restoring beam on all pixels, by the header's own numbers."""
    rows, columns = np.indices((head["NAXIS2"], head["NAXIS1"]))
    east, north, angle = (x - columns) * head["CDELT2"], (rows - y) * head["CDELT2"], np.radians(head["BPA"])
    along, across = east * np.sin(angle) + north * np.cos(angle), east * np.cos(angle) - north * np.sin(angle)
    return 16.0 ** -((along / head["BMAJ"]) ** 2 + (across / head["BMIN"]) ** 2)


def point_flux(image, head, source):
    beam = beam_about(head, *WCS(head).celestial.world_to_pixel(source.position))
    return np.nansum(image * beam) / (beam**2).sum()


def thermal_rms(fringekit, *flags):
    """Of an image of the noise alone."""
    (fringekit.folder / "none.txt").write_text("150 -45 1e-12\n")
    fringekit.run("simulate", "run.toml", "--set", 'sky.files=["none.txt"]', "--output", "noise.uvh5", "--overwrite")
    return fringekit.image("noise.uvh5", *flags, size=SIZE).pixels.astype(float).std()


@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_point_on_a_pixel_is_taken_geometrically(fringekit, precision):
    observe(fringekit, [at_pixels(0, 0, 2.0)], sefd_jy=0)
    said = clean(fringekit, fringekit.simulate(), "--niter", 30, "--threshold", 0, "--precision", precision)
    model = pixels(fringekit, "model")[0, 0]
    assert model[SIZE // 2, SIZE // 2] == pytest.approx(2 * (1 - 0.9**30), rel=1e-4)
    assert np.count_nonzero(model) == 1
    assert "the limit on iterations" in said
    assert header(fringekit, "model")["BUNIT"] == "Jy/pixel"
    assert "BMAJ" not in header(fringekit, "model")


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize(
    "flags", [[], ["--multiscale", "--subbands", 2, "--spectral-terms", 2]], ids=["points", "scales"]
)
def test_the_residual_is_a_direct_sum_and_the_image_adds_the_restored_model(fringekit, precision, flags):
    observe(fringekit, [*POINTS, BLOB], observation=dict(times=6, integration_s=3600.0))
    path = fringekit.simulate()
    clean(fringekit, path, "--niter", 150, "--dirty", "dirty.fits", "--precision", precision, *flags)
    data, head, model = read_strictly(path), header(fringekit), pixels(fringekit, "model")[0]
    wcs = WCS(head).celestial
    y, x = np.random.default_rng(2).integers(0, SIZE, (2, 60))
    dirty = direct_sum.dirty(data, wcs.pixel_to_world(x, y), CENTRE)
    assert np.abs(pixels(fringekit, "dirty")[0, 0, y, x] - dirty).max() < 1e-4

    rows, columns = np.nonzero(np.abs(model).max(axis=0) > 1e-8)
    cosines = direct_sum.cosines(wcs.pixel_to_world(columns, rows), CENTRE)
    for channel, uvw in enumerate(direct_sum.wavelengths(data).transpose(1, 0, 2)):
        flux = model[channel * len(model) // 4, rows, columns]
        data.data_array[:, channel] -= (np.exp(2j * np.pi * uvw @ cosines) @ flux)[:, None]
    residual = pixels(fringekit, "residual")[0, 0]
    assert np.abs(residual[y, x] - direct_sum.dirty(data, wcs.pixel_to_world(x, y), CENTRE)).max() < 1e-4

    restored = [(beam_about(head, *place) * model.mean(axis=0)).sum() for place in zip(x, y, strict=True)]
    assert np.abs(pixels(fringekit, "sky")[0, 0, y, x] - residual[y, x] - restored).max() < 1e-5


@pytest.mark.parametrize("precision", PRECISIONS)
def test_points_between_pixels_are_restored_to_the_noise(fringekit, precision):
    observe(fringekit, POINTS)
    sigma = thermal_rms(fringekit, "--robust", 0)
    said = clean(fringekit, fringekit.simulate(), "--robust", 0, "--precision", precision, "--auto-mask", 3)
    image = pixels(fringekit, "sky")[0, 0]
    for source in POINTS:
        assert point_flux(image, header(fringekit), source) == pytest.approx(source.stokes[0], abs=3 * sigma)
    assert pixels(fringekit, "residual").std() == pytest.approx(sigma, rel=0.05)
    assert len(re.findall(r"major cycle \d+: peak .*, noise .*, flux .* in \d+ components", said)) > 3
    assert "CLEAN stopped because the peak reached the threshold" in said


def test_an_extended_source_is_restored_to_the_noise_with_several_scales(fringekit):
    observe(fringekit, [*POINTS, BLOB])
    sigma = thermal_rms(fringekit)
    clean(fringekit, fringekit.simulate(), "--multiscale", "--auto-mask", 3)
    head, image = header(fringekit), pixels(fringekit, "sky")[0, 0]
    x, y = WCS(head).celestial.world_to_pixel(BLOB.position)
    near = np.hypot(*(np.indices(image.shape) - np.array([y, x])[:, None, None])) < 27
    beam_pixels = beam_about(head, x, y).sum()
    assert image[near].sum() / beam_pixels == pytest.approx(1.5, abs=3 * sigma * np.sqrt(near.sum() / beam_pixels))
    assert pixels(fringekit, "residual").std() < 1.05 * sigma


def test_a_crowded_field_is_cleaned_beneath_its_own_sidelobes(fringekit):
    random = np.random.default_rng(6)
    fluxes = 0.005 / random.uniform(0.05, 1, 120)
    observe(fringekit, [at_pixels(*random.uniform(-110, 110, 2), flux) for flux in fluxes], sefd_jy=2000.0)
    clean(fringekit, fringekit.simulate(), "--size", 256, "--scale", "5arcsec", "--robust", 0)
    assert pixels(fringekit, "model").sum() == pytest.approx(fluxes.sum(), rel=0.02)


def test_the_list_of_sources_predicts_the_model_with_its_spectra(fringekit):
    observe(fringekit, [at_pixels(20.4, -31.3, 1.0, -2.0), BLOB], observation=dict(channel_width_hz=5e7))
    path = sets.simulate(fringekit)
    clean(fringekit, path, "--multiscale", "--subbands", 4, "--spectral-terms", 3, "--source-list", "list.txt")
    fringekit.run("predict", path, "--sky", "list.txt", "--column", "LIST")
    fringekit.run("predict", path, "--model", "model.fits", "--column", "IMAGE")
    listed, imaged = sets.column(path, "LIST"), sets.column(path, "IMAGE")
    assert np.abs(listed - imaged).max() < 2e-3 * np.abs(imaged).max()
    corner = pixels(fringekit, "model")[0, :, 28:38, 39:49].sum(axis=(1, 2))
    assert corner == pytest.approx((1 + 0.05 * np.arange(4)) ** -2.0, abs=0.02)


def test_every_plane_of_a_cube_is_cleaned_and_one_without_data_is_blank(fringekit):
    source = at_pixels(10.3, 7.6, (1, 0.3, -0.2, 0.1))
    observe(fringekit, [source], sefd_jy=2000.0)
    path = sets.simulate(fringekit)
    with sets.table(path, writable=True) as main:
        main.putcol("FLAG", main.getcol("FLAG") | (np.arange(4) == 1)[:, None])
    said = clean(fringekit, path, "--cube", "--stokes", "IQUV")
    cube, beams = pixels(fringekit, "sky"), fits.getdata(fringekit.folder / "sky.fits", "BEAMS")
    assert np.isnan(cube[:, 1]).all()
    assert not pixels(fringekit, "model")[:, 1].any()
    assert "in 12 planes because the peak reached the threshold, and in 4 planes because there are no data" in said
    head = header(fringekit)
    for channel in [0, 2, 3]:
        head.update(BMAJ=beams["BMAJ"][channel] / 3600, BMIN=beams["BMIN"][channel] / 3600, BPA=beams["BPA"][channel])
        assert [point_flux(plane, head, source) for plane in cube[:, channel]] == pytest.approx(source.stokes, abs=5e-3)


def test_polarisation_that_cancels_over_the_band_is_still_cleaned(fringekit):
    observe(fringekit, [at_pixels(10, 7, (1, 0.5, 0, 0))], sefd_jy=2000.0)
    path = sets.simulate(fringekit)
    with sets.table(path, writable=True) as main:
        data = main.getcol("DATA")
        data[:, 2:] = data[:, 2:, ::-1]
        main.putcol("DATA", data)
    clean(fringekit, path, "--stokes", "Q", "--subbands", 2)
    assert pixels(fringekit, "model")[0].sum(axis=(1, 2)) == pytest.approx([0.5, -0.5], abs=0.01)


@pytest.mark.parametrize("kind", [fits.PrimaryHDU, fits.CompImageHDU])
def test_a_mask_on_other_pixels_confines_the_components(fringekit, kind):
    observe(fringekit, POINTS)
    path = fringekit.simulate()
    coarse = fringekit.image(path, "--phase-centre", "150.05deg,-45.02deg", size=40, scale="20arcsec")
    places = coarse.wcs.celestial.pixel_to_world(*np.indices((40, 40))[::-1])
    for radius_arcsec, expected_jy in [(40, 1), (0, 0)]:
        inside = places.separation(POINTS[0].position).arcsec < radius_arcsec
        kind(inside[None, None].astype(np.int16), coarse.header).writeto(fringekit.folder / "mask.fits", overwrite=True)
        said = clean(fringekit, path, "--mask", "mask.fits", "--threshold", "20mJy")
        model = pixels(fringekit, "model")[0, 0]
        used = WCS(header(fringekit)).celestial.pixel_to_world(*np.nonzero(model)[::-1])
        assert (used.separation(POINTS[0].position).arcsec < 55).all()
        assert model.sum() == pytest.approx(expected_jy, abs=0.1)
        assert ("the mask is empty" in said) == (radius_arcsec == 0)


def test_data_without_noise_end_with_the_right_fluxes(fringekit):
    observe(fringekit, POINTS, sefd_jy=0)
    clean(fringekit, fringekit.simulate(), "--robust", 0)
    image = pixels(fringekit, "sky")[0, 0]
    assert [point_flux(image, header(fringekit), each) for each in POINTS] == pytest.approx([1, 0.3, 0.1], rel=0.01)


@pytest.mark.parametrize("threshold_jy", [1e-3, 2e-4])
def test_a_threshold_is_reached_in_the_residual_from_the_visibilities(fringekit, threshold_jy):
    observe(fringekit, POINTS, sefd_jy=0)
    assert "reached the threshold" in clean(fringekit, fringekit.simulate(), "--mgain", 1, "--threshold", threshold_jy)
    assert np.abs(pixels(fringekit, "residual")).max() <= 1.1 * threshold_jy


def test_weights_beyond_single_precision_are_cleaned_once_in_double(fringekit):
    observe(fringekit, [at_pixels(0, 0, 2.0)], sefd_jy=0)
    path = sets.simulate(fringekit)
    with sets.table(path, writable=True) as main:
        main.putcol("WEIGHT", main.getcol("WEIGHT") * 1e30)
    assert clean(fringekit, path, "--niter", 30).count("major cycle 0:") == 1
    assert pixels(fringekit, "model").sum() == pytest.approx(2 * (1 - 0.9**30), rel=1e-4)


def test_a_run_that_diverges_fails(fringekit):
    # Over so wide a field, four antennas have a PSF that holds nowhere but at the centre.
    sources = [Source(offset(east, north)) for east, north in [(9, 10), (-11, 4), (3, -12)]]
    fringekit.configure(sources, scattered(4, 25), observation=dict(times=2, channels=1))
    flags = ["--size", 128, "--scale", "0.25deg", "--mgain", 1, "--gain", 1, "--threshold", 0, "--nmiter", 100]
    assert "it diverged" in clean(fringekit, fringekit.simulate(), *flags, status=1)
    assert "it diverged" in clean(fringekit, "vis.uvh5", *flags[:-1], 1, status=1)
    assert "it diverged" in " ".join(header(fringekit)["HISTORY"])


def heed_interrupts():
    """A shell starts its background jobs with SIGINT ignored, and the program leaves it so."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_an_interrupt_writes_what_has_been_reached(fringekit, interrupter):
    observe(fringekit, [*POINTS, BLOB])
    path = fringekit.simulate()
    flags = ["--threshold", 0, "--niter", "1e12", "--mgain", 0.3, "--nmiter", 1000, "--model", "model.fits"]
    command = "image", path, *SIZED, "--clean", "--output", "sky.fits", *flags
    log = fringekit.folder / "log"

    def is_far_enough():
        return "major cycle 8:" in log.read_text()

    with (
        log.open("w") as file,
        launcher.held(fringekit, interrupter, command, is_far_enough, stderr=file, preexec_fn=heed_interrupts) as run,
    ):
        run.send_signal(signal.SIGINT)
    assert run.wait(launcher.TIMEOUT_S) == 1
    assert "it was interrupted" in log.read_text()
    assert pixels(fringekit, "model").sum() > 1
    assert point_flux(pixels(fringekit, "sky")[0, 0], header(fringekit), POINTS[0]) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    "flags", [["--subbands", 2, "--robust", 0], ["--cube", "--stokes", "IV"]], ids=["bands", "cube"]
)
def test_neither_memory_nor_ranks_change_the_result(fringekit, flags):
    observe(fringekit, POINTS, observation=dict(times=96, integration_s=200.0), beam=dict(type="airy", diameter_m=60.0))
    path = fringekit.simulate()
    flags = [
        *flags,
        "--niter",
        60,
        "--threshold",
        0,
        "--beam",
        "run.toml",
        "--tolerance",
        1e-9,
        "--precision",
        "double",
    ]
    said = clean(fringekit, path, *flags)
    expected = [pixels(fringekit, name) for name in ["sky", "model", "residual"]]

    def assert_same(other):
        assert re.search(r"from \d+ samples", said)[0] in other
        for name, wanted in zip(["sky", "model", "residual"], expected, strict=True):
            np.testing.assert_allclose(pixels(fringekit, name), wanted, atol=1e-7, rtol=0)
            (fringekit.folder / f"{name}.fits").unlink()

    least = re.search(r"needs (\d+) MiB", clean(fringekit, path, *flags, "--max-memory", "1kB", status=2))[1]
    assert_same(clean(fringekit, path, *flags, "--max-memory", f"{least}MiB"))
    outputs = ["--output", "sky.fits", "--model", "model.fits", "--residual", "residual.fits"]
    assert_same("\n".join(launcher.run(fringekit, 3, "image", path, "--clean", *SIZED, *outputs, *flags)))


def test_the_first_steps_are_wscleans(fringekit):
    observe(fringekit, [at_pixels(10.4, -11.3, 1.0), at_pixels(-14.5, 8.2, 0.6), at_pixels(3, 5, 1.5, 0, (40, 20, 30))])
    path = sets.simulate(fringekit)
    # Later steps feel sidelobes that lie beyond WSClean's PSF, which is half as wide.
    clean(fringekit, path, "--niter", 100, "--threshold", "10mJy", "--mgain", 1)
    sets.wsclean(path, "-size", SIZE, SIZE, "-scale", "5asec", "-weight", "natural", "-niter", 100, "-threshold", 0.01)
    theirs = pixels(fringekit, "wsclean-model")
    assert np.abs(pixels(fringekit, "model") - theirs).max() < 1e-4 * theirs.max()


@pytest.mark.parametrize("scales", [[], ["multiscale"]], ids=["points", "scales"])
@pytest.mark.parametrize(("archive", "arcsec"), [(sets.VLA, 0.4), (sets.LOFAR, 3)], ids=["vla", "lofar"])
def test_real_data_leave_no_more_than_in_wsclean(fringekit, public_data, archive, arcsec, scales):
    path = sets.unpack(public_data, archive, fringekit.folder)
    shared = ["niter", 3000], ["mgain", 0.8], ["auto-mask", 3], ["auto-threshold", 1], *([scale] for scale in scales)
    ours, theirs = ([word for flag, *value in shared for word in [dash + flag, *value]] for dash in ["--", "-"])
    clean(fringekit, path, "--size", 256, "--scale", f"{arcsec}arcsec", *ours)
    sets.wsclean(path, "-size", 256, 256, "-scale", f"{arcsec}asec", "-weight", "natural", *theirs)
    assert pixels(fringekit, "residual").std() < 1.03 * fits.getdata(path.parent / "wsclean-residual.fits").std()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--multiscale"], "--multiscale needs --clean"),
        (["--model", "m.fits"], "--model needs --clean"),
        (["--clean", "--gain", 2], "--gain is '2'"),
        (["--clean", "--threshold", "3K"], "Jy, mJy or uJy"),
        (["--clean", "--auto-mask", 1, "--auto-threshold", 3], "expected more than the automatic threshold"),
        (["--clean", "--subbands", 4], "no more than there are channels"),
        (["--clean", "--subbands", 2, "--cube"], "a cube cannot have sub-bands"),
        (["--clean", "--spectral-terms", 2], "need as many sub-bands"),
        (["--clean", "--cube", "--source-list", "s.txt"], "cannot hold a cube"),
        (["--clean", "--w-projection"], "not accurate enough"),
        (["--clean", "--residual", "./a.fits"], "is named for both"),
    ],
)
def test_flags_that_make_no_sense_are_refused(fringekit, flags, words):
    fringekit.configure(POINTS)
    assert words in fringekit.run("image", fringekit.simulate(), "--output", "a.fits", *flags, status=2).stderr
    assert not list(fringekit.folder.glob("*.fits"))
