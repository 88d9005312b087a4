//! Describes a slice as a job, and finds its result in the cache or runs it.

use super::Plan;
use crate::bitcode::part::Selection;
use crate::error::{Error, Result};
use crate::job::{Blobs, Compiled, Job, KeepStage, ParallelEntry, Workshop};
use crate::model::openmp::specialize::PARALLEL_ENTRIES;
use crate::session::trace::{self, SliceSpan};
use crate::session::{Session, cache, crash, write_atomically};
use crate::slice::Slice;
use blake3::Hash;
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::time::Instant;

/// A generous guess at the memory that a slice takes in LLVM and ptxas.
const MEMORY_PER_SLICE: u64 = 64 << 20;
const MEMORY_PER_INSTRUCTION: u64 = 8 << 10;

const DEFAULT_TRACE_GRANULARITY_MICROS: u32 = 500;

/// An entry of the cache.
#[derive(Default, Serialize, Deserialize)]
pub struct Timed {
    pub compiled: Compiled,
    pub seconds: f64,
}

pub fn slice(session: &Session, plan: &Plan, number: usize) -> Result<Timed> {
    let slice = &plan.slices[number];
    let what = format!("{} for {}", slice.label, plan.link.target);
    let span = SliceSpan::begin(&what);
    let digests = slice.parts.iter().map(|(&unit, part)| plan.parts.digest(session, &plan.program.units[unit], part));
    let job = describe(plan, number, digests.collect::<Result<_>>()?);

    // What plugins and LLVM's debugging options do, and what is in other files, come only from a real run.
    let reads_other_files = job.loads_plugins() || slice.may_read_files || plan.options_name_files;
    let is_cacheable = !reads_other_files && !session.options.is_experiment();
    let leaves_files = plan.link.options.save_temps.is_some() || session.options.job_folder.is_some();
    if is_cacheable
        && !leaves_files
        && let Some(cached) = session.cache.get(&job.key())
    {
        span.end_cached();
        return Ok(cached);
    }

    let compile = || crash::while_busy(&format!("compiling {what}"), || cut_and_run(session, plan, number, job, &what));
    let memory = MEMORY_PER_SLICE + slice.weight * MEMORY_PER_INSTRUCTION;
    let (job, timed) = session.workers.with_memory(memory, compile).map_err(|error| error.about(&what))?;
    if is_cacheable {
        session.cache.put(&job.key(), &timed);
    }
    span.end_compiled();
    Ok(timed)
}

fn describe(plan: &Plan, number: usize, parts: Vec<Hash>) -> Job {
    let slice = &plan.slices[number];
    Job {
        build: cache::build(),
        settings: plan.settings.clone(),
        parts,
        bindings: slice.bindings.clone(),
        kernels: slice.kernels.clone(),
        entry_points: slice.entry_points.clone(),
        parallel_entry: PARALLEL_ENTRIES.into_iter().find_map(|name| private_entry(plan, slice, name)),
        is_whole_program: plan.is_whole_program(number),
    }
}

/// `None` unless `slice` defines the function `name`, and nothing outside it can call that.
fn private_entry(plan: &Plan, slice: &Slice, name: &str) -> Option<ParallelEntry> {
    let id = plan.program.definition(name).filter(|_| !slice.bindings.roles.contains_key(name))?;
    let defines_it =
        |(&unit, part): (&usize, &Selection)| unit == id.unit && part.defined.contains(&(id.symbol as u32));
    Some(ParallelEntry { name: name.to_owned(), part: slice.parts.iter().position(defines_it)? })
}

/// Returns the job as it ran: with the hashes of the parts as they were cut now, not as the cache remembered them.
fn cut_and_run(session: &Session, plan: &Plan, number: usize, job: Job, what: &str) -> Result<(Job, Timed)> {
    let (start, mut blobs, mut parts) = (Instant::now(), Blobs::default(), Vec::new());
    for (&unit, selection) in &plan.slices[number].parts {
        parts.push(blobs.add(plan.parts.bitcode(&plan.program.units[unit], selection)?));
    }
    let job = Job { parts, ..job };
    let save_stage = |stage: &str, bytes: &[u8]| plan.save(&format!("slice{number}.{stage}"), bytes);
    let workshop = Workshop {
        label: what,
        runner: &session.runner,
        assembler: plan.assembler.as_ref().map(|assembler| &assembler.tool),
        memo: &plan.memo,
        keep_stage: plan.link.options.save_temps.is_some().then_some(&save_stage as KeepStage),
    };
    let run = || job.run(&blobs, &workshop);
    let options = &session.options;
    let compiled = match options.time_trace {
        Some(_) => trace::passes(options.time_trace_granularity.unwrap_or(DEFAULT_TRACE_GRANULARITY_MICROS), run)?,
        None => run()?,
    };
    if let Some(folder) = &options.job_folder {
        save_job(folder, &job, &blobs, &compiled)?;
    }
    Ok((job, Timed { compiled, seconds: start.elapsed().as_secs_f64() }))
}

/// Writes what `offlink run-job` reads, and what it must give.
fn save_job(folder: &Path, job: &Job, blobs: &Blobs, compiled: &Compiled) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(Error::io(folder))?;
    for (hash, bytes) in blobs.iter() {
        write_atomically(&folder.join(format!("{hash}.blob")), bytes)?;
    }
    write_atomically(&folder.join(format!("{}.job", job.key())), &job.to_bytes())?;
    write_atomically(&folder.join(format!("{}.result", job.key())), &compiled.to_bytes())
}
