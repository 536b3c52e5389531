#!/usr/bin/env bash
# Runs the benchmarks on every GPU of a job, one rank to each, and points out the slow cards:
#
#   sbatch --partition=gpu --nodes=8 --ntasks-per-node=4 partition.sbatch [FOLDER [FLAGS OF fringekit-bench run...]]
#
# Give as many tasks to a node as it has GPUs. fringekit-bench must be on the PATH, and every node must see FOLDER.
# The job fails if a card is slow, gives a wrong result or gives none.
#
#SBATCH --job-name=fringekit-bench
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=2
#SBATCH --mem-per-cpu=4G
#SBATCH --time=00:30:00
set -euo pipefail

fail() {
  echo "error: $*" >&2
  exit 2
}

[[ -n ${SLURM_JOB_ID:-} ]] || fail "submit this script with sbatch"
[[ -n ${SLURM_NTASKS:-} ]] || fail "give sbatch --ntasks-per-node, as many as a node has GPUs"
bench=$(command -v fringekit-bench) || fail "fringekit-bench is not on the PATH"
folder=${1:-fringekit-bench-$SLURM_JOB_ID}
[[ $folder != -* ]] || fail "name a folder before the flag $folder"
mkdir -p "$folder"
[[ -z $(ls -A "$folder") ]] || fail "$folder is not empty"

# The kernels alone: sweeps add little, and what writes files would time the file system.
flags=(--size full --filter '^(?!sweep|simulate|predict_file|job)' --no-report "${@:2}")

# The ranks do not talk to each other, and one that fails must not end the rest.
# shellcheck disable=SC2016 # Each rank expands its own.
srun --mpi=none --kill-on-bad-exit=0 --wait=0 --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" bash -c '
  own=$1/$SLURMD_NODENAME-rank$SLURM_PROCID
  mkdir "$own" && exec "$0" run "$own" "${@:2}" >"$own/log.txt" 2>&1' "$bench" "$folder" "${flags[@]}" ||
  echo "Some ranks failed; each has a log.txt under $folder" >&2

"$bench" cards "$folder" --expect "$SLURM_NTASKS" | tee "$folder/cards.md"
