//! Hands compile jobs to a distributor that speaks the protocol of LLVM's DTLTO: `PROGRAM ARG... FILE.json`.
//!
//! A *job* compiles one *slice*, a group of kernels that is optimized as one module, or one *piece*, a group of
//! functions that is cut from a large slice after optimization.
//!
//! Such a distributor takes all its jobs at once. But the jobs for the pieces of a slice are known only when that slice
//! has come back optimized. So the distributor is run once for each batch of jobs that become ready together.

use super::job_files::{JobDirectory, result_path};
use super::process::{ClusterProcess, Streams};
use super::queue::{Event, Offer};
use super::{Distributor, thread_spawn_error};
use crate::error::{Error, Result};
use serde_json::json;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::Receiver;
use std::time::Duration;

/// How long a batch waits for the jobs that other threads are still preparing.
const TIME_TO_GATHER: Duration = Duration::from_millis(20);

/// Runs `program` on each batch of offered jobs, until the queue is closed. Batches run side by side.
pub fn dispatch(
    distributor: &Distributor,
    directory: &JobDirectory,
    events: &Receiver<Event>,
    program: &Path,
) -> Result<()> {
    let queue = &distributor.queue;
    std::thread::scope(|scope| {
        while !queue.is_closed() {
            if !queue.has_complete_batch() {
                drop(events.recv());
                continue;
            }

            std::thread::sleep(TIME_TO_GATHER);
            let mut offers = Vec::new();
            while let Some(offer) = queue.take_largest() {
                offers.push(offer);
            }
            if offers.is_empty() {
                continue;
            }

            let directory = directory.get_or_create()?;
            let batch_file = write_batch(distributor, directory, &offers)?;
            let mut command = Command::new(program);
            command.args(&distributor.session.options.distributor_args).arg(batch_file);
            let run = move || run_batch(distributor, directory, command, offers);
            std::thread::Builder::new().spawn_scoped(scope, run).map_err(thread_spawn_error)?;
        }
        Ok(())
    })
}

/// Writes the files of the jobs and the JSON file that lists them, and returns the path of the JSON file.
fn write_batch(distributor: &Distributor, directory: &Path, offers: &[Offer]) -> Result<PathBuf> {
    let mut jobs = Vec::new();
    for offer in offers {
        let inputs = offer.files.write(directory, offer.id)?;
        let inputs: Vec<String> = inputs.iter().map(to_utf8).collect::<Result<_>>()?;
        let output = to_utf8(result_path(directory, offer.id))?;
        // `inputs[0]` is the job's own file, which names the other inputs.
        jobs.push(json!({"args": [inputs[0], "-o", output], "inputs": inputs, "outputs": [output]}));
    }

    let mut args: Vec<String> =
        distributor.worker_command_line("run-job")?.iter().map(to_utf8).collect::<Result<_>>()?;
    // With this option the result file has the checksum, the time and the machine's name that the link expects.
    args.push("--for-link".into());
    let linker_output = distributor.session.options.output.to_string_lossy();
    let batch = json!({"common": {"linker_output": linker_output, "args": args, "inputs": []}, "jobs": jobs});

    // A job is in only one batch, so the ID of the first job gives the file a unique name.
    let path = directory.join(format!("{}.json", offers[0].id));
    std::fs::write(&path, batch.to_string()).map_err(Error::io(&path))?;
    Ok(path)
}

fn to_utf8(path: impl AsRef<Path>) -> Result<String> {
    let path = path.as_ref();
    path.to_str().map(str::to_owned).ok_or_else(|| Error::input(path.display(), "JSON cannot hold this path"))
}

/// Runs the distributor, and then tells the link where to look for the result of each job. The link looks even if the
/// distributor has failed, since some of the jobs may have finished.
fn run_batch(distributor: &Distributor, directory: &Path, command: Command, offers: Vec<Offer>) {
    if let Err(error) = run_until_queue_closes(distributor, command) {
        distributor.give_up(&error);
    }
    for offer in offers {
        let result_file = result_path(directory, offer.id);
        offer.complete(result_file);
    }
}

/// Runs `command` to its end, or stops it once the link wants no more results. Stopping it is not an error.
fn run_until_queue_closes(distributor: &Distributor, command: Command) -> Result<()> {
    let mut process = ClusterProcess::start(command, Streams::Logged)?;
    match process.wait_while(|| !distributor.queue.is_closed()) {
        Some(status) if !status.success() => Err(process.exit_error(status)),
        _ => Ok(()),
    }
}
