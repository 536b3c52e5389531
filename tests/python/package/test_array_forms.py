"""The forms that an array may take, its device and stream, threads, and Ctrl-C."""

import concurrent.futures
import os
import signal
import threading
import time

import numpy as np
import pytest

import fringekit as fk
from kinds import Samples, error, only


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def shifted(array, by_bytes):
    memory = np.empty(array.nbytes + 64, np.uint8)
    start = -memory.ctypes.data % 16 + by_bytes
    result = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    result[...] = array
    return result


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


FORMS = {
    "read-only": read_only,
    "Fortran order": np.asfortranarray,
    "reversed": lambda array: array[::-1].copy()[::-1],
    "with gaps": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder(">")),
    "at an odd address": lambda array: shifted(array, 1),
    "at half of a complex number": lambda array: shifted(array, 8),
    "masked nowhere": np.ma.array,
    "a list": np.ndarray.tolist,
    "another library's": OnlyDlpack,
}


@pytest.mark.parametrize("name", FORMS)
def test_a_host_array_may_have_any_form(name):
    s, form = Samples(), FORMS[name]
    rows, options = list(map(form, s.rows)), {"pixel_rad": s.pixel_rad, "weight": form(s.weight), "tolerance": 1e-9}
    assert error(fk.grid(*rows, form(s.vis), size=s.shape, **options), s.dirty(s.weight * s.vis)) < 1e-9
    assert error(fk.degrid(*rows, form(s.image), **options), s.weight * s.model(s.image)) < 1e-9


def test_a_big_endian_image_of_floats_keeps_its_precision():
    s = Samples()
    assert fk.degrid(*s.rows, s.image.astype(">f4"), pixel_rad=s.pixel_rad).dtype == np.complex64


def test_views_and_other_types_are_converted(kind):
    s = Samples()
    counts = np.arange(s.vis.size).reshape(s.vis.shape)
    uvw_m = kind.put(s.uvw_m.T.copy()).T
    image = fk.grid(uvw_m, s.frequency_hz, kind.put(counts), **s.options, weight=kind.put(counts % 3 > 0))
    assert error(kind.get(image), s.dirty(counts * (counts % 3 > 0))) < 1e-5
    later_rows = kind.put(np.concatenate([s.vis[:1], s.vis]).astype("complex64"))[1:]
    assert error(kind.get(fk.grid(*s.rows, later_rows, **s.options)), s.dirty(s.vis)) < 1e-5


def test_quantities_are_converted():
    u = pytest.importorskip("astropy.units")
    s = Samples()
    rows = (s.uvw_m * u.m).to("km"), (s.frequency_hz * u.Hz).to("MHz")
    image = fk.grid(*rows, s.vis, size=s.shape, pixel_rad=(s.pixel_rad * u.rad).to("arcsec"))
    assert error(image, s.dirty(s.vis)) < 1e-5
    with pytest.raises(ValueError, match="frequency_hz"):
        fk.grid(s.uvw_m, s.frequency_hz * u.m, s.vis, **s.options)


@only("torch")
def test_a_lazily_conjugated_or_negated_tensor_has_its_own_values(kind):
    s = Samples()
    vis = kind.put(s.vis.conj()).conj()
    image = kind.put(-1j * s.image).conj().imag
    assert vis.is_conj()
    assert image.is_neg()
    assert error(kind.get(fk.grid(*s.rows, vis, **s.options)), s.dirty(s.vis)) < 1e-5
    assert error(kind.get(fk.degrid(*s.rows, image, pixel_rad=s.pixel_rad)), s.model(s.image)) < 1e-5


@only("torch")
def test_a_tensor_that_cannot_be_taken_is_named(kind):
    s = Samples()
    with pytest.raises(TypeError, match="vis requires a gradient.*fringekit.torch"):
        fk.grid(*s.rows, kind.put(s.vis).requires_grad_(), **s.options)
    with pytest.raises(TypeError, match="vis is a sparse"):
        fk.grid(*s.rows, kind.put(s.vis).to_sparse(), **s.options)
    with pytest.raises(ValueError, match="vis is on the device 'meta'"):
        fk.grid(*s.rows, kind.put(s.vis).to("meta"), **s.options)


@only("gpu")
def test_an_array_on_a_gpu_is_refused_beside_data_on_the_host(kind):
    s = Samples()
    with pytest.raises(ValueError, match="uvw_m is on a GPU, but vis is on the host"):
        fk.grid(kind.put(s.uvw_m), s.frequency_hz, s.vis, **s.options)


@only("cupy")
def test_a_plan_allocates_only_its_result(kind):
    import cupy

    s, sizes = Samples(rows=4096, shape=(64, 64), pixel_rad=1e-3), []
    plan, vis = fk.Gridder(*s.rows, **s.options), kind.put(s.vis.astype("complex64"))
    with cupy.cuda.using_allocator(lambda size: sizes.append(size) or cupy.get_default_memory_pool().malloc(size)):
        plan.degrid(plan.grid(vis))
    assert sizes == [64 * 64 * 4, vis.nbytes]


def streams_of(kind):
    """A function that makes a new stream's context, one that keeps it busy, and one that tells if it still is."""
    if kind.library == "torch":
        import torch

        return (
            lambda: torch.cuda.stream(torch.cuda.Stream()),
            lambda: torch.cuda._sleep(400_000_000),
            lambda: not torch.cuda.current_stream().query(),
        )
    import cupy

    source = 'extern "C" __global__ void spin() { for (long long t = clock64(); clock64() - t < 400000000;) {} }'
    return (
        lambda: cupy.cuda.Stream(non_blocking=True),
        lambda: cupy.RawKernel(source, "spin")((1,), (1,), ()),
        lambda: not cupy.cuda.get_current_stream().done,
    )


@only("cupy", "torch-gpu")
def test_a_plan_is_ordered_with_any_stream_and_does_not_wait(kind):
    new_stream, keep_busy, is_busy = streams_of(kind)
    s = Samples()
    with new_stream():
        plan = fk.Gridder(*map(kind.put, s.rows), **s.options)
    # The first round loads the kernels, which waits for the GPU.
    for scale in (1, 2, 3):
        with new_stream():
            values, vis = kind.put((scale * s.vis).astype("complex64")), kind.put(np.zeros_like(s.vis, "complex64"))
            keep_busy()
            vis += values
            image = plan.grid(vis)
            assert is_busy() or scale == 1
            vis *= 0
            image *= 2
            assert error(kind.get(image), 2 * scale * s.dirty(s.vis)) < 1e-5


def test_threads_may_share_a_plan(kind):
    s = Samples()
    plan = fk.Gridder(*s.rows, **s.options)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        images = list(pool.map(lambda scale: kind.get(plan.grid(kind.put(scale * s.vis))), range(1, 13)))
    for scale, image in enumerate(images, 1):
        assert error(image, scale * s.dirty(s.vis)) < 1e-5


def long_gridding():
    """Some hundred thousand planes of w."""
    s = Samples(rows=100_000, channels=1, shape=(1024, 1024), pixel_rad=5e-4)
    plan = fk.Gridder(s.uvw_m * [1, 1, 1e4], s.frequency_hz, **s.options)
    return lambda: plan.grid(s.vis)


def long_prediction():
    return lambda: fk.predict_arrays(np.ones((10**6, 3)), np.full(4, 1e9), np.zeros((10**6, 2)), np.ones(10**6))


def long_gradient():
    rows, sky = (np.ones((10**6, 3)), np.full(4, 1e9)), (np.zeros((10**6, 2)), np.ones(10**6))
    return lambda: fk.predict_gradient(*rows, *sky, np.ones((10**6, 4), complex))


@pytest.mark.parametrize("prepare", [long_gridding, long_prediction, long_gradient])
def test_ctrl_c_stops_a_long_call(prepare):
    call = prepare()
    # A job in a shell's background starts with the signal ignored. The timer's thread needs the GIL to send it.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    start = time.monotonic()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)
    s = Samples()
    assert error(fk.grid(*s.rows, s.vis, **s.options), s.dirty(s.vis)) < 1e-5
    assert time.monotonic() - start < 10


@only("numpy", "torch", "jax")
@pytest.mark.parametrize("bad", [0, -1e9, np.nan, np.inf])
def test_a_frequency_on_the_host_must_be_positive(kind, bad):
    s = Samples(rows=4)
    cube = fk.BeamCube(np.ones((2, 2, 2, 1)), l_range=(0, 1), m_range=(0, 1), frequency_hz=[1e9, 2e9])
    frequency_hz = np.array([1e9, bad, 2e9])
    for call in (
        lambda: fk.grid(s.uvw_m, frequency_hz, kind.put(s.vis), **s.options),
        lambda: fk.degrid(s.uvw_m, frequency_hz, kind.put(s.image), pixel_rad=s.pixel_rad),
        lambda: fk.Gridder(kind.put(s.uvw_m), frequency_hz, **s.options),
        lambda: fk.predict_arrays(s.uvw_m, frequency_hz, [[0, 0]], kind.put([1.0])),
        lambda: cube.sample(kind.put([[0.0, 0.0]]), frequency_hz, [[0]]),
    ):
        with pytest.raises(ValueError, match="frequency_hz holds"):
            call()
