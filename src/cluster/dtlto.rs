//! Hands jobs to a distributor that speaks the protocol of LLVM's DTLTO: `PROGRAM ARG... FILE.json`.
//!
//! A distributor takes all its jobs at once, and a piece is known only when its slice has come back. So it is run once
//! for each batch of jobs that become ready together.

use super::helper::Helper;
use super::parcel::{JobFolder, result_file};
use super::queue::{Event, Offer};
use super::{Distributor, no_thread};
use crate::error::{Error, Result};
use serde_json::json;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::Receiver;
use std::time::Duration;

/// Lets the other threads add the jobs that they are describing.
const TIME_TO_GATHER: Duration = Duration::from_millis(20);

pub fn serve(distributor: &Distributor, folder: &JobFolder, events: &Receiver<Event>, program: &Path) -> Result<()> {
    let queue = &distributor.queue;
    std::thread::scope(|scope| {
        while !queue.has_ended() {
            if !queue.has_whole_batch() {
                drop(events.recv());
                continue;
            }
            std::thread::sleep(TIME_TO_GATHER);
            let offers: Vec<Offer> = std::iter::from_fn(|| queue.take_largest()).collect();
            if offers.is_empty() {
                continue;
            }
            let folder = folder.path()?;
            let mut command = Command::new(program);
            command.args(&distributor.session.options.distributor_args).arg(describe(distributor, folder, &offers)?);
            let run = move || run_batch(distributor, folder, command, offers);
            std::thread::Builder::new().spawn_scoped(scope, run).map_err(no_thread)?;
        }
        Ok(())
    })
}

/// Writes the jobs, and returns the file that lists them.
fn describe(distributor: &Distributor, folder: &Path, offers: &[Offer]) -> Result<PathBuf> {
    let text = |path: &Path| {
        path.to_str().map(str::to_owned).ok_or_else(|| Error::input(path.display(), "JSON cannot hold this path"))
    };
    let job = |offer: &Offer| {
        let inputs = offer.parcel.write(folder, offer.number)?;
        let inputs: Vec<String> = inputs.iter().map(|input| text(input)).collect::<Result<_>>()?;
        let output = text(&result_file(folder, offer.number))?;
        Ok(json!({"args": [inputs[0], "-o", output], "inputs": inputs, "outputs": [output]}))
    };
    let jobs: Vec<_> = offers.iter().map(job).collect::<Result<_>>()?;
    let words = distributor.worker_words("run-job")?.into_iter().chain(["--for-link".into()]);
    let args: Vec<String> = words.map(|word| text(word.as_ref())).collect::<Result<_>>()?;
    let linker_output = distributor.session.options.output.to_string_lossy();
    let description = json!({"common": {"linker_output": linker_output, "args": args, "inputs": []}, "jobs": jobs});

    let path = folder.join(format!("{}.json", offers[0].number));
    std::fs::write(&path, description.to_string()).map_err(Error::io(&path))?;
    Ok(path)
}

/// The results that a failed run has left still count.
fn run_batch(distributor: &Distributor, folder: &Path, command: Command, offers: Vec<Offer>) {
    let run = |mut helper: Helper| match helper.wait_while(|| !distributor.queue.has_ended()) {
        Some(status) if !status.success() => Err(helper.failure(status)),
        _ => Ok(()),
    };
    Helper::start(command).and_then(run).unwrap_or_else(|error| distributor.give_up(&error));
    for offer in offers {
        let result = result_file(folder, offer.number);
        offer.fulfil(result);
    }
}
