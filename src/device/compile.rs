//! Describes a slice or a piece as a job, and finds its result in a cache, or has it run here or elsewhere.

use super::Plan;
use super::naming::Naming;
use super::parts::Part;
use super::real_names::RealNames;
use crate::bitcode::part::Selection;
use crate::bitcode::pieces::Piece;
use crate::canonical::Placeholders;
use crate::cluster::{Distributor, Parcel, Returned};
use crate::error::{Error, Result};
use crate::job::{Blobs, Compiled, Job, JobContext, KeepStage, ParallelEntry, PieceTask, SliceTask, Task};
use crate::llvm::PieceInterface;
use crate::model::openmp::specialize::PARALLEL_ENTRIES;
use crate::model::readable;
use crate::resolve::{Unit, UnitIndex};
use crate::session::trace::{self, JobKind, JobSpan};
use crate::session::{Session, cache, crash, write_atomically};
use crate::slice::Slice;
use blake3::Hash;
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::time::{Duration, Instant};

/// A generous guess at the memory that a job takes in LLVM and ptxas.
const MEMORY_PER_JOB: u64 = 64 << 20;
const MEMORY_PER_INSTRUCTION: u64 = 8 << 10;

const DEFAULT_TRACE_GRANULARITY_MICROS: u32 = 500;

/// An entry of the cache.
#[derive(Serialize, Deserialize)]
pub struct Timed {
    pub compiled: Compiled,
    pub seconds: f64,
}

/// What the jobs of a link can draw on.
#[derive(Clone, Copy)]
pub struct CompileContext<'a> {
    pub session: &'a Session,
    pub distributor: Option<&'a Distributor<'a>>,
}

pub struct Outcome {
    pub timed: Timed,
    /// How long another machine worked on it in this link, if one did.
    pub elsewhere: Option<Duration>,
}

/// A job with all that a link knows about it.
struct Order<'a> {
    means: CompileContext<'a>,
    kind: JobKind,
    plan: &'a Plan<'a>,
    /// Names it in messages.
    what: &'a str,
    /// Starts the names of the stages that are kept.
    stem: String,
    parts: Vec<Part<'a>>,
    placeholders: &'a Placeholders,
    weight: u64,
    may_read_files: bool,
}

/// One piece of an optimized slice.
pub struct PieceOf<'a> {
    pub slice: usize,
    pub number: usize,
    pub piece: &'a Piece,
    /// Of the whole slice.
    pub bitcode: &'a [u8],
    pub digest: Hash,
    pub crossings: PieceInterface,
    pub tag: String,
}

pub async fn slice(means: CompileContext<'_>, plan: &Plan<'_>, number: usize, naming: &Naming) -> Result<Outcome> {
    let (slice, Naming { placeholders, disguises, kernels, bindings, cutting }) = (&plan.slices[number], naming);
    let what = &format!("{} for {}", slice.label, plan.link.target);
    let parts = slice.parts.iter().enumerate().map(|(at, (&unit, selection))| {
        let Unit { input, digest, .. } = &plan.program.units[unit];
        Part { name: &input.name, bitcode: &input.image, digest: *digest, selection, disguise: disguises.get(at) }
    });
    let (stem, &Slice { weight, may_read_files, .. }) = (format!("slice{number}"), slice);
    let (kind, parts) = (JobKind::Slice, parts.collect());
    let order = Order { means, kind, plan, what, stem, parts, placeholders, weight, may_read_files };
    let describe = |parts| {
        Task::Slice(Box::new(SliceTask {
            parts,
            bindings: bindings.clone(),
            kernels: kernels.clone(),
            entry_points: slice.entry_points.clone(),
            parallel_entry: PARALLEL_ENTRIES.into_iter().find_map(|name| private_entry(plan, slice, name)),
            is_whole_program: plan.is_whole_program(number),
            cutting: cutting.clone(),
            register_limit: plan.register_limit_of(number),
        }))
    };
    order.fill(describe).await
}

pub async fn piece(
    means: CompileContext<'_>,
    plan: &Plan<'_>,
    of: PieceOf<'_>,
    placeholders: &Placeholders,
) -> Result<Outcome> {
    let PieceOf { slice, number, piece, bitcode, digest, crossings, tag } = of;
    let name = &plan.slices[slice].label;
    let title = match &piece.title {
        None => "variables".to_owned(),
        Some((first, 0)) => format!("`{}`", readable(&placeholders.restored(first.clone()))),
        Some((first, more)) => format!("`{}` and {more} more", readable(&placeholders.restored(first.clone()))),
    };
    let what = &format!("piece {number} ({title}) of {name} for {}", plan.link.target);
    let parts = vec![Part { name, bitcode, digest, selection: &piece.selection, disguise: None }];
    let (kind, stem) = (JobKind::Piece, format!("slice{slice}.piece{number}"));
    let weight = piece.weight;
    let register_limit = plan.register_limit_of(slice);
    let order = Order { means, kind, plan, what, stem, parts, placeholders, weight, may_read_files: false };
    order.fill(|parts| Task::Piece(PieceTask { bitcode: parts[0], crossings, tag, register_limit })).await
}

/// `None` unless `slice` defines the function `name`, and nothing outside it can call that.
fn private_entry(plan: &Plan, slice: &Slice, name: &str) -> Option<ParallelEntry> {
    let id = plan.program.prevailing_definition(name).filter(|_| !slice.bindings.roles.contains_key(name))?;
    let defines_it =
        |(&unit, part): (&UnitIndex, &Selection)| unit == id.unit && part.defined.contains(&id.symbol.raw());
    Some(ParallelEntry { name: name.to_owned(), part: slice.parts.iter().position(defines_it)? })
}

impl Order<'_> {
    /// `describe` is given the hashes of the parts.
    async fn fill(&self, describe: impl FnOnce(Vec<Hash>) -> Task) -> Result<Outcome> {
        let Self { means: CompileContext { session, distributor }, plan, what, .. } = *self;
        let mut span = self.span();
        let digests = self.parts.iter().map(|part| plan.parts.digest(session, part)).collect::<Result<_>>()?;
        let job = Job { build: cache::build(), settings: plan.settings.clone(), task: describe(digests) };

        let against_caching = self.reason_against_caching();
        let is_cacheable = against_caching.is_none();
        let leaves_files = plan.link.options.save_temps.is_some() || session.options.job_folder.is_some();
        let is_only_its_result = is_cacheable && !leaves_files;
        if is_only_its_result && let Some(timed) = session.cache.get(&job.key()) {
            span.end_cached();
            return Ok(Outcome { timed, elsewhere: None });
        }
        if is_only_its_result && session.has_remote_cache() {
            if let Some(timed) = session.fetch(&job.key()).await {
                self.span().end_fetched();
                return Ok(Outcome { timed, elsewhere: None });
            }
            span = self.span();
        }

        session.runner.explain(|| format!("offlink: cache miss: {what}"));
        if let Some(reason) = against_caching {
            session.runner.explain(|| format!("offlink: not cached: {what}, since {reason}"));
        } else if leaves_files {
            session
                .runner
                .explain(|| format!("offlink: not looked up in the cache: {what}, since its stages are saved"));
        }
        let (job, blobs) = self.with_inputs(job).map_err(|error| error.about(what))?;
        if let Some(distributor) = distributor.filter(|_| is_only_its_result) {
            if let Some(returned) = distributor.offer(Parcel::new(&job, &blobs, self.weight)).await {
                return Ok(self.receive(&job, returned));
            }
            span = self.span();
        }

        let compile = || crash::while_busy(&format!("compiling {what}"), || self.run(&job, &blobs));
        let memory = MEMORY_PER_JOB + self.weight * MEMORY_PER_INSTRUCTION;
        let timed = session.workers.with_memory(memory, compile).map_err(|error| error.about(what))?;
        distributor.inspect(|distributor| distributor.note_local_job(self.weight, timed.seconds));
        if is_cacheable {
            session.keep(&job.key(), &timed);
        }
        span.end_compiled();
        Ok(Outcome { timed, elsewhere: None })
    }

    /// What a job prints, and what it reads from files that are not in its key, come only from a real run on this machine.
    fn reason_against_caching(&self) -> Option<&str> {
        if self.may_read_files {
            return Some("its assembly is more than instructions, and may include a file");
        }
        self.plan.restrictions.against_caching.as_deref()
    }

    /// A job's time starts anew after each wait.
    fn span(&self) -> JobSpan {
        JobSpan::begin(self.kind, self.what)
    }

    /// The job as it will run: with the hashes of the parts as they are cut now, not as the cache remembered them.
    fn with_inputs(&self, job: Job) -> Result<(Job, Blobs)> {
        let mut blobs = Blobs::default();
        let hashes = self.parts.iter().map(|part| Ok(blobs.add(self.plan.parts.bitcode(part)?)));
        Ok((job.with_blobs(hashes.collect::<Result<_>>()?), blobs))
    }

    fn receive(&self, job: &Job, Returned { compiled, start, seconds, machine, process }: Returned) -> Outcome {
        let (session, timed) = (self.means.session, Timed { compiled, seconds });
        session.runner.explain(|| format!("offlink: compiled on {machine}: {}", self.what));
        session.keep(&job.key(), &timed);
        self.span().end_distributed(&machine, process, start, seconds);
        Outcome { timed, elsewhere: Some(Duration::from_secs_f64(seconds)) }
    }

    fn run(&self, job: &Job, blobs: &Blobs) -> Result<Timed> {
        let (session, plan, start) = (self.means.session, self.plan, Instant::now());
        let real_names = RealNames { placeholders: self.placeholders, family: plan.link.target.family() };
        let save_stage = |stage: &str, bytes: &[u8]| {
            plan.save(&format!("{}.{stage}", self.stem), real_names.in_stage(bytes).as_deref().unwrap_or(bytes))
        };
        let job_context = JobContext {
            label: self.what,
            runner: &session.runner,
            assembler: plan.assembler.as_ref().map(|assembler| &assembler.tool),
            memo: &plan.memo,
            keep_stage: plan.link.options.save_temps.is_some().then_some(&save_stage as KeepStage),
        };
        let restore = |text| self.placeholders.restored(text);
        let run = || {
            crash::with_rewording(&restore, || job.run(blobs, &job_context)).map_err(|error| real_names.in_error(error))
        };
        let options = &session.options;
        let granularity = options.time_trace_granularity.unwrap_or(DEFAULT_TRACE_GRANULARITY_MICROS);
        let compiled = match options.time_trace {
            Some(_) => trace::passes(granularity, run, restore)?,
            None => run()?,
        };
        if let Some(folder) = &options.job_folder {
            save_job(folder, job, blobs, &compiled)?;
        }
        Ok(Timed { compiled, seconds: start.elapsed().as_secs_f64() })
    }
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
