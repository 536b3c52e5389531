"""simulate, image, predict and read, against direct sums and against the program."""

import dataclasses
import datetime
import inspect
import logging
import os
import pickle
import re
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pytest

import fringekit as fk
from observations import (
    CENTRE_DEG,
    GRID,
    GRID_FLAGS,
    SPEED_OF_LIGHT,
    assert_close,
    configuration,
    stokes_i_by_direct_sum,
    write_configuration,
)

BEAM = dict(type="gaussian", fwhm_deg=0.5, reference_frequency_hz=1e9)
ARRAYS = "uvw_m", "frequency_hz", "vis", "integration_s", "antenna1", "antenna2", "flagged"


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def program(request):
    path = request.config.getoption("--program")
    return lambda *arguments: subprocess.run([path, *arguments], check=True, capture_output=True, text=True).stdout


@pytest.fixture
def data():
    return fk.simulate(configuration())


def pixels_of(path, shape):
    """The first HDU of a FITS file of floats."""
    content = Path(path).read_bytes()
    end = next(card for card in range(0, len(content), 80) if content[card : card + 80].rstrip() == b"END")
    return np.frombuffer(content, ">f4", np.prod(shape), (end // 2880 + 1) * 2880).reshape(shape)


def test_a_simulation_is_the_direct_sum():
    data = fk.simulate(configuration(), precision="double")
    assert data.vis.dtype == np.complex128
    assert data.vis.shape == (12 * 45, 3, 4)
    assert data.correlations == ("xx", "xy", "yx", "yy")
    assert data.frequency_hz.tolist() == [1e9, 1.02e9, 1.04e9]
    assert data.phase_centre_rad == pytest.approx(np.radians(CENTRE_DEG))
    assert data.time_jd[0] == pytest.approx([2458543.5, (20 * 3600 + 300) / 86400], abs=1e-12)
    assert_close(data.vis[..., [0, 3]].mean(-1), stokes_i_by_direct_sum(data.uvw_m, data.frequency_hz), 1e-9)


@pytest.mark.parametrize("name", ["run.uvh5", "run.ms"])
def test_a_dict_a_file_and_the_program_give_the_same_samples(program, name):
    changes = dict(noise=dict(sefd_jy=400.0, seed=3), beam=BEAM)
    program("simulate", write_configuration(**changes), "--output", name)
    assert fk.simulate(configuration(**changes), output="own-" + name) is None
    expected = fk.read(name)
    for data in (fk.simulate(configuration(**changes)), fk.simulate(Path("run.toml")), fk.read("own-" + name)):
        for array in ARRAYS:
            np.testing.assert_array_equal(getattr(data, array), getattr(expected, array), array)


def test_keys_may_be_overridden_and_be_of_numpys_types():
    start = datetime.datetime(2019, 3, 1, 23, tzinfo=datetime.timezone(datetime.timedelta(hours=2)))
    keys = {"observation.times": np.int64(2), "observation": {"start": start}, "sky.files": [Path("sky.txt")]}
    data = fk.simulate(write_configuration(), set=keys)
    assert len(data.vis) == 2 * 45
    assert data.time_jd[0, 1] == pytest.approx((21 * 3600 + 300) / 86400, abs=1e-12)


def scheduled(*fields):
    unused = dict.fromkeys(["ra_deg", "dec_deg", "times", "first_frequency_hz", "channel_width_hz", "channels"])
    window = dict(channel_width_hz=1e7, channels=2)
    return configuration(
        observation=unused,
        field={name: dict(ra_deg=CENTRE_DEG[0], dec_deg=CENTRE_DEG[1] + k) for k, name in enumerate(sorted({*fields}))},
        window=dict(low=window | dict(first_frequency_hz=1e9), high=window | dict(first_frequency_hz=1.5e9)),
        scan=[dict(field=name, duration_s=1200.0, gap_s=600.0) for name in fields],
    )


def test_scans_and_windows_of_one_field_lie_side_by_side():
    data = fk.simulate(scheduled("a", "a"))
    assert data.frequency_hz.tolist() == [1e9, 1.01e9, 1.5e9, 1.51e9]
    assert len(data.vis) == 4 * 45
    assert_close(data.vis[..., [0, 3]].mean(-1), stokes_i_by_direct_sum(data.uvw_m, data.frequency_hz), 1e-5)


def test_several_fields_go_through_a_file():
    with pytest.raises(ValueError, match="2 fields.*`output`"):
        fk.simulate(scheduled("a", "b"))
    fk.simulate(scheduled("a", "b"), output="two.ms")
    with pytest.raises(ValueError, match="2 spectral windows; choose one with `window`"):
        fk.read("two.ms", field="b")
    windows = [fk.read("two.ms", field="b", window=window) for window in (0, 1)]
    assert np.degrees(windows[0].phase_centre_rad[1]) == pytest.approx(CENTRE_DEG[1] + 1)
    assert_close(fk.image(windows, **GRID).image, fk.image("two.ms", field="b", **GRID).image, 1e-5)


def test_a_dirty_image_is_the_direct_sum(data):
    data.flagged[::3] = True
    data.weight[:] = np.random.default_rng(2).uniform(0.5, 2, (len(data.vis), 3, 1))
    result = fk.image(data, size=32, scale="10arcsec", tolerance=1e-5)
    offsets = (np.arange(32) - 16) * result.pixel_rad
    east, north = np.meshgrid(-offsets, offsets)
    lmn = np.stack([east, north, np.sqrt(1 - east**2 - north**2) - 1]).reshape(3, -1)
    turns = (data.uvw_m @ lmn)[:, None] * data.frequency_hz[:, None] / SPEED_OF_LIGHT
    weight = data.weight[..., 0] * ~data.flagged[..., 0]
    expected = np.einsum("rc,rcp", weight * data.vis[..., [0, 3]].mean(-1), np.exp(-2j * np.pi * turns)).real
    assert result.image.dtype == np.float32
    assert result.samples_used == np.count_nonzero(weight)
    assert_close(result.image, expected.reshape(32, 32) / weight.sum(), 1e-4)


def test_a_cleaned_image_is_the_programs(program):
    fk.simulate(configuration(noise=dict(sefd_jy=400.0, seed=3)), output="run.uvh5")
    names = ["psf", "dirty", "model", "residual"]
    files = [f"--{name}={name}.fits" for name in names]
    program("image", "run.uvh5", *GRID_FLAGS, "--clean", "--robust=-0.5", "--niter=60", "--output=image.fits", *files)
    for data in ("run.uvh5", fk.read("run.uvh5")):
        result = fk.image(data, **GRID, clean=True, robust=-0.5, niter=60, psf=True, dirty=True)
        for name in ["image", *names]:
            scale = np.abs(result.image).max()
            np.testing.assert_allclose(getattr(result, name), pixels_of(f"{name}.fits", (128, 128)), atol=1e-4 * scale)
        assert result.cleaning[0].components == 60
        assert result.cleaning[0].flux_jy == pytest.approx(result.model.sum(), rel=1e-4)
        assert result.beams[0].major_rad >= result.beams[0].minor_rad > 0


@pytest.mark.parametrize(
    ("keywords", "leading"),
    [({}, ()), (dict(cube=True), (3,)), (dict(stokes="IV"), (2,)), (dict(stokes="IQUV", channels_per_plane=3), (4, 1))],
)
def test_an_image_has_the_axes_that_were_asked_for(data, keywords, leading):
    result = fk.image(data, **GRID, **keywords, output="image.fits")
    np.testing.assert_array_equal(result.image, pixels_of("image.fits", (*leading, 128, 128)))
    assert result.frequency_hz == pytest.approx(data.frequency_hz if "cube" in keywords else [1.02e9])
    assert result.psf is result.model is result.residual is None


def test_only_the_files_that_are_named_are_written(data):
    before = set(os.listdir())
    result = fk.image(data, **GRID, clean=True, psf="psf.fits", dirty=True, model=False, png=Path("a.png"))
    assert set(os.listdir()) - before == {"psf.fits", "a.png"}
    np.testing.assert_array_equal(result.psf, pixels_of("psf.fits", (128, 128)))
    assert result.model is None
    with pytest.raises(FileExistsError, match="psf.fits.*`overwrite`"):
        fk.image(data, **GRID, psf="psf.fits")


def test_an_image_of_arrays_is_divided_by_the_beam():
    data = fk.simulate(write_configuration(beam=BEAM))
    result = fk.image(data, **GRID, beam="run.toml", beam_image=True)
    assert 0.1 < result.primary_beam[0, 0] < 0.5 < 0.99 < result.primary_beam[64, 64]
    assert_close(result.image * result.primary_beam, fk.image(data, **GRID, polarisation_frame="feeds").image, 1e-4)


@pytest.mark.parametrize("precision", ["single", "double"])
def test_predicting_repeats_a_simulation_through_its_beam(precision):
    data = fk.simulate(write_configuration(beam=BEAM), precision=precision)
    kept = data.vis.copy()
    tolerance = 1e-5 if precision == "single" else 1e-9
    for mode, factor in (("write", 1), ("add", 2), ("subtract", 0)):
        result = fk.predict(data, sky="sky.txt", beam="run.toml", mode=mode)
        assert result.vis.dtype == kept.dtype
        assert result.polarisation_frame == data.polarisation_frame == "feeds"
        np.testing.assert_allclose(result.vis, factor * kept, rtol=0, atol=3 * tolerance)
    np.testing.assert_array_equal(data.vis, kept)


def test_set_overrides_the_keys_of_a_beam():
    keys = {"gains.phase_rms_deg": 20, "beam.type": "isotropic"}
    data = fk.simulate(write_configuration(), set=keys)
    assert_close(fk.predict(data, sky="sky.txt", beam="run.toml", set=keys).vis, data.vis, 1e-5)
    np.testing.assert_allclose(fk.image(data, **GRID, beam="run.toml", set=keys, beam_image=True).primary_beam, 1, 1e-5)


@pytest.mark.parametrize("keywords", [{}, dict(polarisation_frame="feeds"), dict(min_flux=1.5, smearing=True)])
def test_predicting_into_a_file_gives_what_predicting_in_memory_does(data, keywords):
    data.write("run.ms")
    assert fk.predict("run.ms", sky=[Path("sky.txt")], **keywords) is None
    stored, result = fk.read("run.ms", column="MODEL_DATA"), fk.predict(data, sky="sky.txt", **keywords)
    assert_close(result.vis, stored.vis, 1e-5)
    assert result.polarisation_frame == stored.polarisation_frame
    assert (np.abs(result.vis - data.vis).max() > 0.1) == bool(keywords)


def test_a_clean_model_predicts_what_clean_removed(data):
    result = fk.image(data, **GRID, clean=True, niter=50, model="model.fits")
    left = fk.predict(data, model="model.fits", mode="subtract")
    np.testing.assert_allclose(fk.image(left, **GRID).image, result.residual, atol=1e-3)


def test_predict_takes_a_sky_as_arrays(data):
    arrays = data.uvw_m, data.frequency_hz, np.array([[1e-3, -2e-3]]), np.array([2.0])
    np.testing.assert_array_equal(fk.predict(*arrays), fk.predict_arrays(*arrays))
    with pytest.raises(TypeError, match="smearing needs data to be Visibilities"):
        fk.predict(*arrays, smearing=True)


@pytest.mark.parametrize("name", ["copy.uvh5", "copy.ms"])
def test_what_is_written_is_read_back(data, name):
    data.flagged[5, 1, 2] = True
    data.weight[:] = np.random.default_rng(2).uniform(0.5, 2, data.vis.shape)
    data.write(name)
    copy = fk.read(name)
    for array in (*ARRAYS, "weight"):
        np.testing.assert_array_equal(getattr(copy, array), getattr(data, array), array)
    np.testing.assert_allclose(copy.time_jd, data.time_jd, rtol=0, atol=1e-9)
    assert copy.phase_centre_rad == pytest.approx(data.phase_centre_rad)
    assert [each["name"] for each in copy.telescope["antennas"]] == [
        each["name"] for each in data.telescope["antennas"]
    ]
    with pytest.raises(FileExistsError, match="`overwrite`"):
        data.write(name)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_weight_that_is_not_finite_spoils_no_other(data, bad):
    data.metadata["has_noise_weights"] = True
    data.weight[:] = 50
    data.weight[0, 0, 0] = bad
    data.write("copy.uvh5")
    assert (fk.read("copy.uvh5").weight[1:] == 1).all()


@pytest.mark.parametrize("name", ["patch", "soltab"])
def test_an_empty_selection_is_not_taken_for_everything(data, tmp_path, name):
    (tmp_path / "sky.txt").write_text("150 -45 1\n")
    with pytest.raises(ValueError, match=f"{name} is empty"):
        fk.predict(data, sky=tmp_path / "sky.txt", **{name: []})


def test_visibilities_can_be_made_from_plain_arrays(data):
    own = fk.Visibilities(
        uvw_m=np.asfortranarray(data.uvw_m),
        frequency_hz=list(data.frequency_hz),
        channel_width_hz=2e7,
        vis=data.vis[:, :, ::3],
        correlations=["xx", "yy"],
        time_jd=data.time_jd.sum(axis=1),
        integration_s=600,
        antenna1=data.antenna1.astype(np.int64),
        antenna2=data.antenna2.tolist(),
        phase_centre_rad=np.radians(CENTRE_DEG),
    )
    assert_close(fk.image(own, **GRID).image, fk.image(data, **GRID).image, 1e-5)
    with warnings.catch_warnings(action="error"):
        assert_close(fk.predict(own, sky="sky.txt").vis, own.vis, 1e-5)
    with pytest.raises(ValueError, match="telescope has no antennas"):
        own.write("own.ms")


def test_results_survive_pickling(data):
    result = pickle.loads(pickle.dumps(fk.image(data, **GRID)))
    assert_close(fk.image(pickle.loads(pickle.dumps(data)), **GRID).image, result.image, 1e-5)


@pytest.mark.parametrize("others", ["host", "beside"])
def test_results_are_arrays_of_the_datas_kind(data, kind, others):
    data.flagged[::3] = True
    names = ["vis"] + ["weight", "flagged", "antenna1", "antenna2"] * (others == "beside")
    moved = dataclasses.replace(data, **{name: kind.put(getattr(data, name)) for name in names})
    result, expected = (fk.image(each, **GRID, clean=True, niter=20) for each in (moved, data))
    left = fk.predict(moved, sky="sky.txt", mode="subtract", min_flux=1.5)
    assert_close(kind.get(result.model), expected.model, 1e-3)
    assert_close(kind.get(result.image), expected.image, 1e-4)
    assert_close(kind.get(left.vis), fk.predict(data, sky="sky.txt", mode="subtract", min_flux=1.5).vis, 1e-5)
    np.testing.assert_array_equal(kind.get(moved.vis), data.vis)
    moved.write("moved.uvh5")
    np.testing.assert_array_equal(fk.read("moved.uvh5").vis, data.vis)


@pytest.mark.parametrize(("command", "left_out"), [("simulate", {"dry_run"}), ("image", set()), ("predict", set())])
def test_the_keywords_are_the_commands_flags(program, command, left_out):
    flags = {flag.replace("-", "_") for flag in re.findall(r"^  --([a-z-]+)", program(command, "--help"), re.MULTILINE)}
    parameters = inspect.signature(getattr(fk, command)).parameters.values()
    keywords = {each.name.rstrip("_") for each in parameters if each.kind is each.KEYWORD_ONLY}
    assert keywords - {"progress"} == flags - left_out


@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        (dict(size=3), ValueError, "`size` is '3'; expected an even number"),
        (dict(scale=2.0), ValueError, "`scale` is '2.0'; expected an angle above 0 with its unit"),
        (dict(size=[64]), TypeError, "size is of type list"),
        (dict(weight=np.ones(3)), TypeError, "weight is of type ndarray"),
        (dict(clean="no"), TypeError, "clean is 'no'; expected True or False"),
        (dict(auto_mask=3), ValueError, "`auto_mask` needs `clean`"),
        (dict(stokes="I\0"), ValueError, "stokes holds a null"),
        (dict(band=("2GHz", None)), ValueError, "data: .*channel"),
        (dict(column="DATA"), ValueError, "column applies only to a file"),
        (dict(field=0), ValueError, "field applies only to a file"),
        (dict(size=2**22), ValueError, "size|memory|pixels"),
        (dict(output="missing/image.fits"), (OSError, ValueError), "missing"),
        (dict(progress="yes"), TypeError, "progress is 'yes'"),
    ],
)
def test_a_bad_keyword_is_named(data, keywords, error, words):
    with pytest.raises(error, match=words):
        fk.image(data, **GRID | keywords)


@pytest.mark.parametrize(
    ("name", "change", "error"),
    [
        ("vis", lambda vis: vis[..., 0], ValueError),
        ("vis", lambda vis: None, TypeError),
        ("uvw_m", lambda uvw: uvw[1:], ValueError),
        ("uvw_m", lambda uvw: uvw.T, ValueError),
        ("uvw_m", lambda uvw: uvw * 1j, TypeError),
        ("weight", lambda weight: weight[..., :2], ValueError),
        ("flagged", lambda flagged: flagged[0], ValueError),
        ("frequency_hz", lambda hz: hz[:2], ValueError),
        ("frequency_hz", lambda hz: hz * np.nan, ValueError),
        ("time_jd", lambda time: time.sum(1) - 2400000.5, ValueError),
        ("antenna1", lambda antenna: antenna + 0.5, ValueError),
        ("correlations", lambda names: names[:2], ValueError),
        ("correlations", lambda names: ["xx", "xy", "yx", "zz"], ValueError),
        ("phase_centre_rad", lambda centre: CENTRE_DEG, ValueError),
        ("polarisation_frame", lambda frame: 3, TypeError),
        ("frequency_hz", lambda hz: hz / 1e6, ValueError),
        ("telescope", lambda telescope: {"antennas": telescope["antennas"]}, ValueError),
        ("telescope", lambda telescope: telescope | {"antennas": [{"name": "a", "xyz_m": [1, 2, 3]}]}, ValueError),
    ],
)
def test_a_bad_array_is_named(data, name, change, error):
    bad = dataclasses.replace(data, **{name: change(getattr(data, name))})
    for call in (lambda: fk.image(bad, **GRID), lambda: bad.write("bad.uvh5")):
        with pytest.raises(error, match=name):
            call()


def test_an_antenna_outside_the_telescope_is_refused(data):
    data.antenna2[7] = 10
    for call in (lambda: fk.image(data, **GRID), lambda: fk.predict(data, sky="sky.txt"), lambda: data.write("a.ms")):
        with pytest.raises(ValueError, match="row 7 joins antennas"):
            call()


def test_bad_configurations_and_missing_files_are_named(data):
    with pytest.raises(ValueError, match="^unknown key 'observation.timse'; did you mean 'observation.times'"):
        fk.simulate(configuration(observation=dict(timse=3)))
    with pytest.raises(ValueError, match="^observation.ra_deg is missing"):
        fk.simulate({})
    with pytest.raises(TypeError, match="observation.times is of type set"):
        fk.simulate(configuration(observation=dict(times={3})))
    with pytest.raises(ValueError, match="`parts` and `resume` need `output`"):
        fk.simulate(configuration(), resume=True)
    for call in (fk.simulate, fk.image, fk.read, lambda path: fk.predict(data, sky=path)):
        with pytest.raises(FileNotFoundError, match="absent"):
            call("absent")
    Path(os.fsdecode(b"\xff.uvh5")).write_bytes(b"\xfe" * 100)
    with pytest.raises(ValueError, match=r"\\xff.uvh5"):
        fk.read(os.fsdecode(b"\xff.uvh5"))


def test_visibilities_that_cannot_fit_in_memory_are_refused():
    tables = configuration(observation=dict(times=1, channels=100_000, channel_width_hz=1e3))
    np.savetxt("array.txt", np.random.default_rng(1).uniform(-1e4, 1e4, (3000, 3)) * [1, 1, 0], fmt="%.4f")
    with pytest.raises(ValueError, match="the visibilities would take 21.3 TiB of memory.*keep them in a file"):
        fk.simulate(tables)


def test_a_warning_is_pythons_and_points_at_the_caller(data):
    data.vis[0] = np.nan
    with pytest.warns(fk.FringekitWarning, match="3 unflagged samples were left out") as caught:
        fk.image(data, **GRID)
    assert [each.filename for each in caught] == [__file__]
    # The tests turn warnings into errors.
    with pytest.raises(fk.FringekitWarning):
        fk.image(data, **GRID)


def test_a_job_is_silent_in_a_script_but_logs_and_calls_back(capfd, caplog):
    fractions = []
    with caplog.at_level(logging.INFO, "fringekit"):
        fk.image(fk.simulate(configuration(), progress=fractions.append), size=64)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    assert "simulated 540 rows of 3 channels from 2 sources" in caplog.text
    assert "proposed from the data: `scale`" in caplog.text
    assert capfd.readouterr() == ("", "")


def test_a_beam_needs_a_telescope(data):
    Path("beam.toml").write_text('[beam]\ntype = "gaussian"\nfwhm_deg = 0.5\nreference_frequency_hz = 1e9\n')
    expected = fk.predict(data, sky="sky.txt", beam="beam.toml").vis
    known, data.telescope = data.telescope, {}
    for call in (lambda: fk.predict(data, sky="sky.txt", beam="beam.toml"), lambda: fk.image(data, beam="beam.toml")):
        with warnings.catch_warnings(action="error"), pytest.raises(ValueError, match="a beam needs antennas"):
            call()
    antennas = [{key: each[key] for key in ("name", "itrf_m", "mount")} for each in known["antennas"]]
    data.telescope = {"centre_itrf_m": known["centre_itrf_m"], "antennas": antennas}
    assert_close(fk.predict(data, sky="sky.txt", beam="beam.toml").vis, expected, 1e-6)


def test_results_can_be_scaled_in_place(data):
    result = fk.image(data, **GRID)
    data.vis *= 2
    result.image *= 2
    assert_close(fk.image(data, **GRID).image, result.image, 1e-5)
    with pytest.raises(AttributeError, match="flags"):
        data.flags = data.flagged


def test_a_prediction_shares_nothing_with_its_data(data, kind):
    data.vis, data.weight = kind.put(data.vis), kind.put(data.weight)
    model = fk.predict(data, sky="sky.txt")
    if kind.library != "jax":
        model.weight[:] = 7
    assert (kind.get(data.weight) == 1).all()
    for name in set(ARRAYS) - {"vis"} | {"time_jd", "channel_width_hz"}:
        np.testing.assert_array_equal(getattr(model, name), getattr(data, name))
        assert not np.shares_memory(getattr(model, name), getattr(data, name)), name
    model.telescope["antennas"][0]["name"] = "changed"
    assert data.telescope["antennas"][0]["name"] != "changed"


def test_mistakes_are_told_as_what_they_are(data):
    pixels = np.ones((128, 128))
    for name in ("mask", "model"):
        with pytest.raises(TypeError, match=f"{name} is of type ndarray; expected the path of a file"):
            fk.image(data, **GRID, clean=True, **{name: pixels})
    with pytest.raises(TypeError, match="model is of type ndarray; expected the path of a file"):
        fk.predict(data, model=pixels)
    with pytest.raises(ValueError, match="no name to be there twice"):
        fk.image(dataclasses.replace(data, correlations=["xx", "xx", "yx", "yy"]), **GRID)
    for name in ("there.fits", "there.uvh5"):
        Path(name).write_text("mine")
    with pytest.raises(FileExistsError, match="there.fits"):
        fk.image(data, **GRID, output="there.fits")
    with pytest.raises(FileExistsError, match="there.uvh5"):
        fk.simulate(configuration(), output="there.uvh5")
