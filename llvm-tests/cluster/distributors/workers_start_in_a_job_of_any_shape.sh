# Slurm hands the options of a job, or of a step, on to each srun inside. Whatever those are, a link starts one worker
# for each CPU that the job may use, and the workers hold none of the job's GPUs.

# shellcheck source=llvm-tests/cluster/support/slurm.sh
source "$SUPPORT/slurm.sh"

echo 'KERNEL k(int *p) { *p = 1; }' >k.hip
hipcc k.hip
offlink link k.o --arch gfx90a --cache off -o local.image

# Slurm runs this as each worker starts, in the worker's environment.
cat >record <<'END'
#!/bin/sh
echo "$SLURM_STEP_NUM_TASKS workers, GPUs: ${SLURM_STEP_GPUS:-none}" >>workers
END
# An enclosing step has set the variable to its own GPUs.
cat >job <<'END'
#!/bin/sh
env -u SLURM_STEP_GPUS "$OFFLINK" link ../k.o --arch gfx90a --cache off --fallback off --distributor slurm \
  --distribute-all --distributor-arg="--task-prolog=$SANDBOX/record" -v -o image >log 2>&1
END
chmod +x record job

# Each node has 2 cores of 2 threads, and 2 GPUs.
start_server gpu_slurm

# expect_workers COUNT COMMAND...: the link that the command runs has that many workers.
expect_workers() {
  echo "checking: ${*:2}"
  cd "$(mktemp -d -p "$SANDBOX")" || exit
  run "${@:2}" "$SANDBOX/job"
  wait_until slurm_is_idle
  run cat log
  expect_has 'compiled on n'
  expect_lacks warning
  cmp image ../local.image
  expect_equal "$(sort -u workers)" "$1 workers, GPUs: none"
}

expect_workers 4 sbatch --exclusive --ntasks=1 --gpus-per-task=1
expect_workers 2 sbatch --exclusive --ntasks=1 --threads-per-core=1
expect_workers 2 sbatch --exclusive --ntasks=1 --hint=nomultithread
expect_workers 8 sbatch --nodes=2 --gpus-per-node=2 --cpus-per-gpu=2 --mem-per-gpu=1000 --gpu-bind=closest
expect_workers 4 sbatch --nodes=1 --gpus=2 --ntasks-per-gpu=2
expect_workers 4 sbatch --nodes=1 --sockets-per-node=1 --gpus-per-socket=1 --ntasks-per-socket=4 --ntasks=4
expect_workers 4 sbatch --gres=gpu:2 --ntasks=2 --cpus-per-task=2 --mem-per-cpu=900 --mem-bind=local
expect_workers 4 sbatch --nodes=1 --ntasks=2 --ntasks-per-core=1 --mem=100
expect_workers 6 sbatch --ntasks=3 --cpus-per-task=2 --nodes=2 --distribution=plane=2
expect_workers 2 sbatch --nodes=1 --ntasks=8 --overcommit
expect_workers 4 salloc --nodes=2 --exclusive --ntasks-per-node=1 --gpus-per-task=2 --threads-per-core=1
expect_workers 2 salloc --exclusive --ntasks=1 --hint=nomultithread --gres=gpu:1
expect_workers 4 srun --ntasks=1 --cpus-per-task=4 --gpus-per-task=1 --cpu-bind=cores --unbuffered --verbose
# The step is smaller than its job in every way.
expect_workers 12 salloc --nodes=3 --exclusive --gpus=6 --mem=0 \
  srun --nodes=1 --ntasks=1 --gpus=1 --threads-per-core=1 --mem-per-cpu=3000 --exact
