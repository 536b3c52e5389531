"""An observation with every random term, and its outputs as bytes."""

import time

import h5py
import numpy as np

import sets
from program import Source, offset, scattered

ENDINGS = ["uvh5", "ms"]
SMALL_MEMORY = "4MiB"  # Cuts the observations of these tests into many blocks.
ROW_COLUMNS = ["ANTENNA1", "ANTENNA2", "TIME", "INTERVAL", "UVW"]
ROW_DATASETS = ["ant_1_array", "ant_2_array", "time_array", "lst_array", "uvw_array", "phase_center_app_ra"]


def configure(fringekit, sources=12, antennas=12, **observation):
    places = np.random.default_rng(5).uniform(-1, 1, (sources, 2))
    fringekit.configure(
        [Source(offset(*place), (1, 0.2, -0.1, 0.05), -0.7) for place in places],
        scattered(antennas, 1500),
        observation=dict(times=7, channels=40, channel_width_hz=1e6, smearing=True, autocorrelations=True)
        | observation,
        beam=dict(type="gaussian", fwhm_deg=2.0, reference_frequency_hz=1e9),
        gains=dict(amplitude_rms=0.1, phase_rms_deg=5.0, interval_s=1000.0, seed=2),
        noise=dict(sefd_jy=4000.0, seed=1),
    )


def configure_long(fringekit, times=200):
    """Long enough to be caught running."""
    configure(fringekit, sources=150, antennas=20, times=times, integration_s=1.0)


def arrays(path):
    if path.suffix == ".ms":
        return [sets.column(path, name) for name in ["DATA", "FLAG", "WEIGHT", *ROW_COLUMNS]]
    with h5py.File(path) as file:
        assert file["Header/Ntimes"][()] == len(np.unique(file["Header/time_array"]))
        names = [f"Data/{name}" for name in file["Data"]] + [f"Header/{name}" for name in ROW_DATASETS]
        return [file[name][()] for name in names]


def bits(*paths):
    """Of the samples and rows of these files, joined."""
    return [np.concatenate(pieces).tobytes() for pieces in zip(*map(arrays, paths), strict=True)]


def history(path):
    if path.suffix == ".ms":
        return "\n".join(sets.column(path / "HISTORY", "MESSAGE"))
    with h5py.File(path) as file:
        return file["Header/history"][()].decode()


def least_memory(fringekit, *flags):
    """The limit below which a run is refused."""
    return fringekit.least_memory("simulate", "run.toml", "--dry-run", *flags)


def blocks_in_journal(output):
    try:
        return output.with_name(output.name + ".partial").joinpath("journal").read_text().count("block ")
    except FileNotFoundError:
        return 0


def has_blocks(output, count):
    """A condition for `launcher.held`."""
    return lambda: blocks_in_journal(output) >= count


def wait_for_blocks(process, output, count):
    """Returns early if the process ends."""
    deadline = time.monotonic() + 300
    while process.poll() is None and blocks_in_journal(output) < count:
        assert time.monotonic() < deadline
        time.sleep(0.001)
