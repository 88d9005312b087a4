//! Builds the `srun` command that starts the workers, one for each CPU.
//!
//! In Slurm's terms, an *allocation* is a set of reserved CPUs, a *step* is one run of `srun` within an allocation, and
//! a *task* is one process of a step. Each worker is a task.

use super::Distributor;
use super::process::{ClusterProcess, Streams};
use crate::error::{Error, Result};
use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

/// The most CPUs that are allocated, unless the user passes `--ntasks`.
const MAX_ALLOCATED_CPUS: usize = 256;
/// The prefixes of environment variables that the link may inherit from an enclosing allocation or step. They describe
/// the user's own tasks. They are removed, since srun would apply them to the workers.
const INHERITED_VARIABLES: &[&str] = &[
    // The number of tasks, in all and for each node, socket, core or GPU, and the nodes that they go to.
    "SLURM_NTASKS",
    "SLURM_NPROCS",
    "SLURM_NNODES",
    "SLURM_JOB_NUM_NODES",
    "SLURM_DIST",
    "SLURM_HOSTFILE",
    "SLURM_OVERCOMMIT",
    // The CPUs of a task, and its binding to CPUs and memory.
    "SLURM_CPU",
    "SRUN_CPUS_PER_TASK",
    "SLURM_HINT",
    "SLURM_THREADS_PER_CORE",
    "SLURM_NCORES_PER_SOCKET",
    "SLURM_NSOCKETS_PER_NODE",
    "SLURM_MEM_BIND",
    // GPUs and other generic resources.
    "SLURM_GPU",
    "SLURM_GRES",
    "SLURM_TRES",
    "SLURM_MEM_PER_GPU",
    // The standard streams, which carry the workers' protocol. srun also refuses `SLURM_DEBUG` with `--quiet`.
    "SLURM_STD",
    "SRUN_INPUT",
    "SRUN_OUTPUT",
    "SRUN_ERROR",
    "SLURM_LABELIO",
    "SLURM_UNBUFFEREDIO",
    "SLURM_DEBUG",
];
const FIXED_OPTIONS: [&str; 10] = [
    "--job-name=offlink",
    "--cpus-per-task=1",
    "--cpu-bind=none",
    "--mpi=none",
    "--export=ALL",
    "--input=all",
    "--quiet",
    // The other workers go on if a worker or a node dies.
    "--kill-on-bad-exit=0",
    "--no-kill",
    "--wait=0",
];

/// Returns the command that starts the workers, or `None` if the link has ended meanwhile.
///
/// `wanted_workers` is how many workers the waiting jobs could keep busy. An existing allocation is used in full.
pub fn command(distributor: &Distributor, directory: &Path, wanted_workers: usize) -> Result<Option<Command>> {
    let user_args = &distributor.session.options.distributor_args;
    let mut srun = Command::new("srun");
    srun.args(FIXED_OPTIONS);

    // Slurm sets this variable inside an allocation. Outside one, srun makes an allocation of its own.
    if env::var_os("SLURM_JOB_ID").is_some() {
        // The workers must share CPUs with other steps, since the build itself and its other links may be steps that
        // hold all the CPUs of the allocation.
        srun.arg("--overlap");
        // A step gets the allocation's GPUs unless it says otherwise. With `--gpus-per-task`, each worker would even
        // need a GPU of its own.
        srun.arg("--gres=none");
        // Without these limits, which may be those of an enclosing step, the workers share the allocation's memory.
        srun.env_remove("SLURM_MEM_PER_CPU").env_remove("SLURM_MEM_PER_NODE");
        // With `--cpus-per-task` and no `--ntasks`, srun starts as many tasks as fit. `SLURM_JOB_CPUS_PER_NODE` would
        // not give that number, since it may count hardware threads that `--threads-per-core` rules out.
    } else {
        let Some(partitions) = list_partitions(distributor)? else { return Ok(None) };
        let cpus = available_cpus(&partitions, chosen_partitions(user_args).as_deref()).unwrap_or(1);
        srun.arg(format!("--ntasks={}", wanted_workers.min(cpus).clamp(1, MAX_ALLOCATED_CPUS)));
    }

    for (name, _) in env::vars_os() {
        if INHERITED_VARIABLES.iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes())) {
            srun.env_remove(name);
        }
    }
    // With its temporary files in the shared directory, a worker that Slurm kills leaves nothing on its node.
    let directory = std::path::absolute(directory).map_err(Error::io(directory))?;
    srun.env("TMPDIR", &directory);

    srun.args(user_args).args(distributor.worker_command_line("serve-jobs")?).arg(directory);
    Ok(Some(srun))
}

/// Returns a line from `sinfo` for each partition, or `None` if the link has ended meanwhile.
///
/// A line such as `main* 2/4/0/6` has a star for the default partition, and the allocated, idle, other and total CPUs.
fn list_partitions(distributor: &Distributor) -> Result<Option<String>> {
    let mut command = Command::new("sinfo");
    command.args(["--noheader", "--format=%P %C"]);
    let mut sinfo = ClusterProcess::start(command, Streams::Logged)?;
    match sinfo.wait_while(|| !distributor.queue.is_closed()) {
        Some(status) if status.success() => Ok(Some(sinfo.read_log())),
        Some(status) => Err(sinfo.exit_error(status)),
        None => Ok(None),
    }
}

/// Returns the comma-separated partitions that the last `-p` or `--partition` in `args` names, or else
/// `SLURM_PARTITION`.
fn chosen_partitions(args: &[OsString]) -> Option<String> {
    let args: Vec<_> = args.iter().map(|arg| arg.to_string_lossy()).collect();
    for (index, arg) in args.iter().enumerate().rev() {
        let value = match &**arg {
            "-p" | "--partition" => args.get(index + 1).map(|next| &**next),
            arg => arg.strip_prefix("--partition=").or_else(|| arg.strip_prefix("-p")),
        };
        if let Some(value) = value {
            return Some(value.to_owned());
        }
    }
    env::var("SLURM_PARTITION").ok()
}

/// Returns the most CPUs that can be had from one of the `chosen` partitions, or from the default one.
fn available_cpus(sinfo_output: &str, chosen: Option<&str>) -> Option<usize> {
    sinfo_output.lines().filter_map(|line| available_cpus_in_partition(line, chosen)).max()
}

/// Returns how many CPUs to ask of the partition that one `line` from `sinfo` describes. That is the number of idle
/// CPUs, so that the workers start at once. If no CPU is idle, it is the number of allocated CPUs, which may become
/// idle. Returns `None` for a partition that is not to be used.
fn available_cpus_in_partition(line: &str, chosen: Option<&str>) -> Option<usize> {
    let (name, counts) = line.split_once(' ')?;
    let is_used = match chosen {
        Some(list) => list.split(',').any(|wanted| wanted == name.trim_end_matches('*')),
        None => name.ends_with('*'),
    };
    if !is_used {
        return None;
    }

    let mut counts = counts.trim().split('/');
    let allocated: usize = counts.next()?.parse().ok()?;
    let idle: usize = counts.next()?.parse().ok()?;
    Some(if idle > 0 { idle } else { allocated })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_more_is_asked_for_than_the_partition_has() {
        let partitions = "main* 2/4/2/8\nfull 16/0/0/16\nsinfo: a warning\n";
        let cpus = |args: &[&str]| {
            let args: Vec<OsString> = args.iter().map(Into::into).collect();
            available_cpus(partitions, chosen_partitions(&args).as_deref())
        };
        assert_eq!(cpus(&["--account=x", "-pmain"]), Some(4));
        assert_eq!(cpus(&["-p", "main", "--partition=full"]), Some(16));
        assert_eq!(cpus(&["--partition", "none"]), None);
        assert_eq!(available_cpus(partitions, None), Some(4));
    }
}
