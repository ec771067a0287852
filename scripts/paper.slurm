#!/usr/bin/env bash
# Trains the `paper` preset on 16 GPUs. Build with `cargo build --release --features vulkan,mpi`, and from the root of the
# repository run `sbatch scripts/paper.slurm DATA RUN`. Both folders, and HF_HOME, must be seen by every node.
#
#SBATCH --job-name=worldflow
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
# For the node and not for each task, since a rank picks its GPU by its local number.
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=8
#SBATCH --time=24:00:00
# Ten minutes before the limit the ranks get SIGTERM and save. Submit the same command again to go on.
#SBATCH --signal=TERM@600
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

data=${1:?give the folder for the data} run=${2:?give the folder for the run}
worldflow=(srun --mpi=pmix --kill-on-bad-exit --cpus-per-task="$SLURM_CPUS_PER_TASK" target/release/worldflow)

"${worldflow[@]}" generate --config paper --out "$data"
"${worldflow[@]}" train --stage all --config paper --data "$data" --out "$run" --device wgpu
"${worldflow[@]}" eval --data "$data" --checkpoint "$run" --device wgpu --out "$run/dev-replies.jsonl"
