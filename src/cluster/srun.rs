//! The `srun` command that starts the workers, one for each CPU.

use super::Distributor;
use super::helper::Helper;
use crate::error::{Error, Result};
use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

/// Without `--ntasks` of the user's own, no more CPUs are allocated.
const MOST_ALLOCATED: usize = 256;
/// An allocation or a step hands these down for the tasks of its own program. They would shape ours.
const INHERITED_SHAPE: [&str; 10] = [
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
const OUR_OPTIONS: [&str; 10] = [
    "--job-name=offlink",
    "--cpus-per-task=1",
    "--cpu-bind=none",
    "--mpi=none",
    "--export=ALL",
    "--input=all",
    "--quiet",
    // The others go on if a worker or a node dies.
    "--kill-on-bad-exit=0",
    "--no-kill",
    "--wait=0",
];

/// `wanted` is how many workers the waiting jobs could keep busy. `None` if the link has ended meanwhile.
pub fn command(distributor: &Distributor, folder: &Path, wanted: usize) -> Result<Option<Command>> {
    let users_args = &distributor.session.options.distributor_args;
    let mut srun = Command::new("srun");
    srun.args(OUR_OPTIONS);
    if env::var_os("SLURM_JOB_ID").is_some() {
        // The build itself, and its other links, may be steps that hold those CPUs.
        srun.arg("--overlap");
        let cpus = env::var("SLURM_JOB_CPUS_PER_NODE").ok().and_then(|list| total_cpus(&list));
        srun.args(cpus.map(|cpus| format!("--ntasks={cpus}")));
    } else {
        let Some(partitions) = list_partitions(distributor)? else { return Ok(None) };
        let cpus = cpus_to_be_had(&partitions, partition_in(users_args).as_deref()).unwrap_or(1);
        srun.arg(format!("--ntasks={}", wanted.min(cpus).clamp(1, MOST_ALLOCATED)));
    }
    for (name, _) in env::vars_os() {
        if INHERITED_SHAPE.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes())) {
            srun.env_remove(name);
        }
    }
    // A worker that Slurm kills then leaves nothing on its node.
    let folder = std::path::absolute(folder).map_err(Error::io(folder))?;
    srun.env("TMPDIR", &folder).args(users_args).args(distributor.worker_words("serve-jobs")?).arg(folder);
    Ok(Some(srun))
}

/// Of a list such as `72(x2),36`.
fn total_cpus(list: &str) -> Option<usize> {
    let of_nodes = |item: &str| {
        let (cpus, nodes) = item.trim_end_matches(')').split_once("(x").unwrap_or((item, "1"));
        cpus.parse::<usize>().ok()?.checked_mul(nodes.parse().ok()?)
    };
    list.split(',').map(of_nodes).sum()
}

/// A line for each, such as `main* 2/4/0/6`: a star for the default, and the allocated, idle, other and all CPUs.
fn list_partitions(distributor: &Distributor) -> Result<Option<String>> {
    let mut sinfo = Command::new("sinfo");
    sinfo.args(["--noheader", "--format=%P %C"]);
    let mut sinfo = Helper::start(sinfo)?;
    match sinfo.wait_while(|| !distributor.queue.has_ended()) {
        Some(status) if !status.success() => Err(sinfo.failure(status)),
        status => Ok(status.map(|_| sinfo.output())),
    }
}

fn partition_in(args: &[OsString]) -> Option<String> {
    let words: Vec<_> = args.iter().map(|arg| arg.to_string_lossy()).collect();
    let value = |at: usize| match &*words[at] {
        "-p" | "--partition" => words.get(at + 1).map(|next| &**next),
        word => word.strip_prefix("--partition=").or_else(|| word.strip_prefix("-p")),
    };
    (0..words.len()).rev().find_map(value).map(str::to_owned).or_else(|| env::var("SLURM_PARTITION").ok())
}

/// Those that are idle, so that the workers start at once. With none idle, those that may become so.
fn cpus_to_be_had(partitions: &str, chosen: Option<&str>) -> Option<usize> {
    let cpus = |line: &str| {
        let (name, counts) = line.split_once(' ')?;
        let is_named = |list: &str| list.split(',').any(|wanted| wanted == name.trim_end_matches('*'));
        let mut counts = counts.trim().split('/').map(|count| count.parse::<usize>().ok());
        let (allocated, idle) = (counts.next()??, counts.next()??);
        chosen.map_or(name.ends_with('*'), is_named).then_some(if idle > 0 { idle } else { allocated })
    };
    partitions.lines().filter_map(cpus).max()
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
            cpus_to_be_had(partitions, partition_in(&args).as_deref())
        };
        assert_eq!(cpus(&["--account=x", "-pmain"]), Some(4));
        assert_eq!(cpus(&["-p", "main", "--partition=full"]), Some(16));
        assert_eq!(cpus(&["--partition", "none"]), None);
        assert_eq!(cpus_to_be_had(partitions, None), Some(4));
    }
}
