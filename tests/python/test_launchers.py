"""Tasks that a launcher started and MPI cannot join would each do all the work, and so are refused."""

import pytest

from program import CENTRE, Source

STEP = dict(SLURM_JOB_ID="7", SLURM_NODELIST="node", SLURM_STEP_ID="0", SLURM_NTASKS="2", SLURM_PROCID="0")


@pytest.mark.parametrize(
    ("variables", "status"),
    [
        (dict(PMI_SIZE="2", PMI_RANK="0"), 2),
        (dict(OMPI_COMM_WORLD_SIZE="2", OMPI_COMM_WORLD_RANK="1"), 2),
        (dict(PALS_RANKID="1"), 2),
        (dict(PMIX_RANK="1"), 2),
        (STEP | dict(SLURM_STEP_NUM_TASKS="2"), 2),
        (STEP | dict(SLURM_STEP_NUM_TASKS="2", FRINGEKIT_INDEPENDENT_TASKS="1"), 0),
        (dict(SLURM_JOB_ID="7", SLURM_NTASKS="2", SLURM_PROCID="0"), 0),
        (dict(PMI_SIZE="1", PMI_RANK="0"), 0),
    ],
)
def test_only_a_task_that_is_alone_or_independent_runs_without_the_others(fringekit, monkeypatch, variables, status):
    fringekit.configure([Source(CENTRE)])
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    said = fringekit.run("simulate", "run.toml", "--output", "vis.uvh5", status=status).stderr
    assert ("FRINGEKIT_INDEPENDENT_TASKS=1" in said) == (status == 2)
    assert (fringekit.folder / "vis.uvh5").exists() == (status == 0)
