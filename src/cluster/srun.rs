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
/// that step's tasks. They are removed, since srun would apply them to the workers.
const INHERITED_VARIABLES: [&str; 10] = [
    "SLURM_CPU_BIND",
    "SLURM_CPUS_PER_TASK",
    "SLURM_DISTRIBUTION",
    "SLURM_LABELIO",
    "SLURM_NNODES",
    "SLURM_NPROCS",
    "SLURM_NTASKS",
    "SLURM_STD",
    "SLURM_TRES_PER_TASK",
    "SRUN_CPUS_PER_TASK",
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
        if let Ok(list) = env::var("SLURM_JOB_CPUS_PER_NODE")
            && let Some(cpus) = total_cpus(&list)
        {
            srun.arg(format!("--ntasks={cpus}"));
        }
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

/// Adds up Slurm's list of the CPUs on each node. `72(x2),36` means two nodes with 72 CPUs and one with 36.
fn total_cpus(list: &str) -> Option<usize> {
    let mut total = 0;
    for item in list.split(',') {
        let (cpus, nodes) = item.trim_end_matches(')').split_once("(x").unwrap_or((item, "1"));
        total += cpus.parse::<usize>().ok()?.checked_mul(nodes.parse().ok()?)?;
    }
    Some(total)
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
    fn the_cpus_of_an_allocation_are_added_up() {
        assert_eq!(["72(x2),36", "4", "", "2(x"].map(total_cpus), [Some(180), Some(4), None, None]);
    }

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
