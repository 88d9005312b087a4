//! Gets the result of one job: from a cache, from another machine, or by compiling it on this thread.
//!
//! A *job* is the compiling of one slice (a few kernels with all that they reach) or of one piece (some functions of a
//! large optimized slice). A job's inputs are *parts*: the bitcode that the job takes from each module. The
//! *distributor* sends jobs to other machines. A job tries these sources in order, and [`JobState`] records where it
//! has paused:
//!
//! 1. The local cache.
//! 2. The remote cache. The job frees its thread until the lookup ends.
//! 3. The distributor. The job is offered and then deferred, so all ready jobs are offered before any is compiled here.
//! 4. This thread, if the job is handed back, or an idle thread withdraws the offer. A small job then waits to share
//!    a run of the external assembler with others.

use super::assembler_queue::{AssemblerQueue, AssemblerReply, QueuedText};
use super::naming::Naming;
use super::original_names::OriginalNames;
use super::parts::{Part, PartMemo};
use super::{Plan, SliceIndex};
use crate::bitcode::part::Selection;
use crate::bitcode::pieces::Piece;
use crate::cache;
use crate::canonical::{Placeholders, RenameMap};
use crate::cluster::{Distributor, OfferStatus, PendingOffer, RemoteResult};
use crate::error::{Error, Result};
use crate::files::write_atomically;
use crate::job::{Blobs, Compiled, Job, JobContext, KeepStage, Task};
use crate::model::kernel_label;
use crate::resolve::{Unit, UnitIndex};
use crate::session::Session;
use crate::slice::ShardIndex;
use crate::supervisor::crash;
use crate::threads::{Pause, Reply, ReplyStatus, TaskHandle};
use crate::trace::{self, CpuStopwatch, JobKind, JobSpan};
use blake3::Hash;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

const MEMORY_PER_JOB: u64 = 64 << 20;
const MEMORY_PER_INSTRUCTION: u64 = 8 << 10;

/// Returns a generous guess at the bytes of memory that LLVM and ptxas take to compile `weight` instructions.
pub fn memory_for(weight: u64) -> u64 {
    MEMORY_PER_JOB + weight * MEMORY_PER_INSTRUCTION
}

/// A job's weight is in instructions that are both optimized and compiled. Optimizing alone takes about one in this
/// many parts of that time.
const OPTIMIZING_SHARE: u64 = 4;
/// The same for declaring a shard's functions, and for the job on a slice's skeletons.
const DECLARING_SHARE: u64 = 16;

/// A time trace leaves out each of LLVM's events that is shorter than this, unless the user gives another limit.
const DEFAULT_TRACE_GRANULARITY_MICROS: u32 = 500;

/// The result of a job, as the caches hold it.
#[derive(Serialize, Deserialize)]
pub struct JobResult {
    pub compiled: Compiled,
    /// The CPU time that compiling took. For a cached result, this is the time in the earlier link that compiled it.
    pub seconds: f64,
}

/// What one step of a job can draw on.
#[derive(Clone, Copy)]
pub struct CompileContext<'a> {
    pub session: &'a Session,
    pub distributor: Option<&'a Distributor<'a>>,
    /// The scheduler's task for the job. A reply from the remote cache or the distributor puts the task back in the
    /// queue.
    pub task: &'a TaskHandle,
    pub assembler_queue: Option<&'a AssemblerQueue<'a>>,
    /// Holds each of the job's parts once it is extracted, in the order of the parts.
    pub part_memos: &'a [PartMemo],
}

/// How far a job has come.
pub enum JobState {
    NotStarted,
    /// The job has been looked up in the remote cache, which replies with the entry if it has one.
    InRemoteLookup {
        job: Box<Job>,
        reply: Reply<Vec<u8>>,
    },
    /// The job has been offered to the distributor. `blobs` are the job's parts, which are kept in case it must be
    /// compiled here after all.
    Offered {
        job: Box<Job>,
        blobs: Blobs,
        offer: PendingOffer,
    },
    /// LLVM has compiled the job on this machine, and the text in `result` waits in the [`AssemblerQueue`].
    InAssemblerQueue {
        job: Box<Job>,
        blobs: Blobs,
        result: Box<JobResult>,
        reply: Reply<AssemblerReply>,
    },
}

/// What one step of a job has led to.
pub enum JobStep<T> {
    Finished {
        result: T,
        /// How long another machine worked on the job in this link, if one did.
        remote_time: Option<Duration>,
    },
    Paused(Pause, JobState),
}

impl<T> JobStep<T> {
    /// Returns the last step of a job on which no other machine has worked in this link.
    pub fn finished(result: T) -> Self {
        Self::Finished { result, remote_time: None }
    }

    /// Converts the result, if the job has finished.
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> JobStep<U> {
        match self {
            Self::Finished { result, remote_time } => JobStep::Finished { result: convert(result), remote_time },
            Self::Paused(pause, state) => JobStep::Paused(pause, state),
        }
    }
}

/// One shard of a slice.
pub struct ShardInput<'a> {
    pub slice_index: SliceIndex,
    pub index: ShardIndex,
    /// What the job takes from the results of other jobs. It follows the parts of the inputs.
    pub other_parts: Vec<Part<'a>>,
    /// Whether the job only declares the shard's functions, and does not optimize them.
    pub is_declaring: bool,
}

/// One piece of an optimized slice.
pub struct PieceInput<'a> {
    pub slice_index: SliceIndex,
    pub piece_index: usize,
    pub piece: &'a Piece,
    /// The piece's bitcode, followed by the bodies of its functions if those are skeletons.
    pub parts: Vec<Part<'a>>,
}

/// What the link knows about a job beyond the [`Job`] value, which holds only what decides the result.
pub struct JobRequest<'a> {
    context: CompileContext<'a>,
    kind: JobKind,
    plan: &'a Plan<'a>,
    /// The name of the job in messages.
    label: String,
    /// The start of the names of the job's files under `--save-temps`.
    file_stem: String,
    parts: Vec<Part<'a>>,
    /// Maps the *canonical names*, under which the job is compiled and cached, back to the original names. A canonical
    /// name has a placeholder for each inode, line number or hash that an unrelated edit would change.
    placeholders: &'a Placeholders,
    /// The size of the job, in instructions.
    weight: u64,
    /// Why the result must not be cached, if so.
    reason_against_caching: Option<&'a str>,
}

/// Returns the part that each of `selections` takes from its unit (input module). `rename_maps` and `memos` are in the
/// same order. There may be no rename maps, and one memo for all parts.
fn parts_of_units<'a>(
    plan: &'a Plan,
    selections: &'a BTreeMap<UnitIndex, Selection>,
    rename_maps: &'a [RenameMap],
    memos: &'a [PartMemo],
) -> Vec<Part<'a>> {
    let mut parts = Vec::new();
    for ((index, (&unit, selection)), memo) in selections.iter().enumerate().zip(memos.iter().cycle()) {
        let Unit { input, digest, .. } = &plan.program.units[unit];
        let rename_map = rename_maps.get(index);
        parts.push(Part {
            name: &input.name,
            bitcode: &input.image,
            digest: *digest,
            selection: Some(selection),
            rename_map,
            memo,
        });
    }
    parts
}

impl<'a> JobRequest<'a> {
    /// Describes the job of the slice at `index`. The slice has one part for each unit (input module) that it uses.
    pub fn for_slice(context: CompileContext<'a>, plan: &'a Plan<'a>, index: SliceIndex, naming: &'a Naming) -> Self {
        let parts = parts_of_units(plan, &plan.slices[index].parts, &naming.rename_maps, context.part_memos);
        Self::for_slice_with_parts(context, plan, index, naming, parts)
    }

    /// Describes the job that links the skeletons of a slice's shards, which are its `parts`.
    pub fn for_skeletons(
        context: CompileContext<'a>,
        plan: &'a Plan<'a>,
        index: SliceIndex,
        naming: &'a Naming,
        parts: Vec<Part<'a>>,
    ) -> Self {
        let mut request = Self::for_slice_with_parts(context, plan, index, naming, parts);
        request.weight /= DECLARING_SHARE;
        request
    }

    fn for_slice_with_parts(
        context: CompileContext<'a>,
        plan: &'a Plan<'a>,
        index: SliceIndex,
        naming: &'a Naming,
        parts: Vec<Part<'a>>,
    ) -> Self {
        let slice = &plan.slices[index];
        Self {
            context,
            kind: JobKind::Slice,
            plan,
            label: format!("{} for {}", slice.label, plan.link.target),
            file_stem: format!("slice{index}"),
            parts,
            placeholders: &naming.placeholders,
            weight: slice.weight,
            reason_against_caching: plan.reason_against_caching(index),
        }
    }

    /// Describes one of the two jobs of a shard.
    pub fn for_shard(
        context: CompileContext<'a>,
        plan: &'a Plan<'a>,
        input: ShardInput<'a>,
        naming: &'a Naming,
    ) -> Self {
        let ShardInput { slice_index, index, other_parts, is_declaring } = input;
        let slice = &plan.slices[slice_index];
        let shard = &slice.shards[index];
        let mut parts = parts_of_units(plan, &shard.parts, &naming.shards[index].rename_maps, context.part_memos);
        parts.extend(other_parts);

        let label = format!("shard {index} ({}) of {} for {}", shard.title, slice.label, plan.link.target);
        Self {
            context,
            kind: JobKind::Shard,
            plan,
            label: if is_declaring { format!("the declarations of {label}") } else { label },
            file_stem: format!("slice{slice_index}.shard{index}"),
            parts,
            placeholders: &naming.placeholders,
            weight: if is_declaring { shard.weight / DECLARING_SHARE } else { shard.weight / OPTIMIZING_SHARE },
            reason_against_caching: plan.reason_against_caching(slice_index),
        }
    }

    /// Describes the job of a piece.
    pub fn for_piece(
        context: CompileContext<'a>,
        plan: &'a Plan<'a>,
        input: PieceInput<'a>,
        placeholders: &'a Placeholders,
    ) -> Self {
        let PieceInput { slice_index, piece_index, piece, parts } = input;
        let name = &plan.slices[slice_index].label;
        // A title is the piece's first function and the number of its other functions. The piece that holds the slice's
        // variables has none.
        let title = match &piece.title {
            None if piece.is_whole_slice => "all functions".to_owned(),
            None => "variables".to_owned(),
            Some((first, 0)) => format!("`{}`", kernel_label(&placeholders.restored(first.clone()))),
            Some((first, more)) => format!("`{}` and {more} more", kernel_label(&placeholders.restored(first.clone()))),
        };
        Self {
            context,
            kind: JobKind::Piece,
            plan,
            label: format!("piece {piece_index} ({title}) of {name} for {}", plan.link.target),
            file_stem: format!("slice{slice_index}.piece{piece_index}"),
            parts,
            placeholders,
            weight: piece.weight,
            reason_against_caching: plan.restrictions.against_caching.as_deref(),
        }
    }

    /// Takes the job from `state` as far as it can go without waiting.
    ///
    /// `make_task` is called when the job starts, with the hashes of its parts.
    pub fn advance(&self, state: JobState, make_task: impl FnOnce(Vec<Hash>) -> Task) -> Result<JobStep<JobResult>> {
        match state {
            JobState::NotStarted => self.start(make_task),
            JobState::InRemoteLookup { job, reply } => self.check_remote_lookup(job, reply),
            JobState::Offered { job, blobs, offer } => self.check_offer(job, blobs, offer),
            JobState::InAssemblerQueue { job, blobs, result, reply } => {
                self.wait_for_assembler(job, blobs, result, reply)
            }
        }
    }

    /// Describes the job, and looks it up in the caches.
    fn start(&self, make_task: impl FnOnce(Vec<Hash>) -> Task) -> Result<JobStep<JobResult>> {
        let session = self.context.session;
        let span = self.begin_span();
        let digests = self.parts.iter().map(|part| part.digest(session)).collect::<Result<_>>()?;
        let job = Job { build: cache::build_hash(), settings: self.plan.settings.clone(), task: make_task(digests) };

        if !self.must_run_here() {
            let key = job.key();
            if let Some(result) = session.cache.get(&key) {
                span.end_cached();
                return Ok(JobStep::finished(result));
            }
            if let Some(reply) = session.start_remote_lookup(&key, self.context.task) {
                return self.check_remote_lookup(Box::new(job), reply);
            }
        }
        self.handle_cache_miss(job, span)
    }

    /// Finishes the job if the remote cache has replied with its result, and pauses it if there is no reply yet.
    /// Otherwise handles the miss.
    fn check_remote_lookup(&self, job: Box<Job>, reply: Reply<Vec<u8>>) -> Result<JobStep<JobResult>> {
        let entry = match reply.try_take() {
            ReplyStatus::Pending => {
                return Ok(JobStep::Paused(Pause::UntilReply, JobState::InRemoteLookup { job, reply }));
            }
            ReplyStatus::Arrived(entry) => Some(entry),
            ReplyStatus::Declined => None,
        };
        if let Some(result) = self.context.session.finish_remote_lookup(&job.key(), entry) {
            self.begin_span().end_fetched();
            return Ok(JobStep::finished(result));
        }
        self.handle_cache_miss(*job, self.begin_span())
    }

    /// Extracts the job's inputs. Then offers the job to the distributor if that is possible, or compiles it here.
    fn handle_cache_miss(&self, job: Job, span: JobSpan) -> Result<JobStep<JobResult>> {
        self.explain_cache_miss();
        let (job, blobs) = self.attach_inputs(job).map_err(|error| error.with_subject(&self.label))?;

        if let Some(distributor) = self.context.distributor
            && !self.must_run_here()
        {
            return match distributor.offer(&job, &blobs, self.weight, self.context.task) {
                Some(offer) => {
                    Ok(JobStep::Paused(Pause::UntilIdle, JobState::Offered { job: Box::new(job), blobs, offer }))
                }
                None => self.compile_here(job, blobs, self.begin_span()),
            };
        }
        self.compile_here(job, blobs, span)
    }

    /// Takes the result from another machine, or pauses the job while that machine works. Compiles the job here if the
    /// `offer` is handed back or withdrawn.
    fn check_offer(&self, job: Box<Job>, blobs: Blobs, offer: PendingOffer) -> Result<JobStep<JobResult>> {
        let distributor = self.context.distributor.expect("the job was offered to a distributor");
        match distributor.collect_or_withdraw(&offer) {
            OfferStatus::Pending => Ok(JobStep::Paused(Pause::UntilReply, JobState::Offered { job, blobs, offer })),
            OfferStatus::Compiled(remote) => Ok(self.accept_remote_result(&job, *remote)),
            OfferStatus::HandedBack => self.compile_here(*job, blobs, self.begin_span()),
        }
    }

    /// Caches the result that another machine has compiled, and records that machine's time in the trace.
    fn accept_remote_result(&self, job: &Job, remote: RemoteResult) -> JobStep<JobResult> {
        let RemoteResult { compiled, start, seconds, machine, process } = remote;
        let session = self.context.session;
        session.runner.explain(|| format!("offlink: compiled on {machine}: {}", self.label));

        let result = JobResult { compiled, seconds };
        session.put_in_caches(&job.key(), &result);
        self.begin_span().end_distributed(&machine, process, start, seconds);
        JobStep::Finished { result, remote_time: Some(Duration::from_secs_f64(seconds)) }
    }

    /// Compiles the job on this thread once there is memory for it. A small job leaves its text to the assembler's
    /// queue.
    fn compile_here(&self, job: Job, blobs: Blobs, span: JobSpan) -> Result<JobStep<JobResult>> {
        let session = self.context.session;
        let queue = self.context.assembler_queue.filter(|queue| queue.accepts(self.weight) && job.may_leave_assembly());
        let run = || self.run(&job, &blobs, queue.is_some());
        let compile = || crash::with_activity(&format!("compiling {}", self.label), run);
        let result = session.workers.with_memory(memory_for(self.weight), || {
            let start = Instant::now();
            let result = compile();
            self.record_local_time(self.weight, start.elapsed());
            result
        });
        let mut result = result.map_err(|error| error.with_subject(&self.label))?;
        span.end_compiled();

        if let Some(queue) = queue
            && let Some(object) = result.compiled.generated_object()
        {
            let queued = QueuedText { label: self.label.clone(), text: object.code.clone(), weight: self.weight };
            let reply = queue.add(session, self.context.task, queued);
            let state = JobState::InAssemblerQueue { job: Box::new(job), blobs, result: Box::new(result), reply };
            return Ok(JobStep::Paused(Pause::Last, state));
        }
        self.finish_here(&job, &blobs, result)
    }

    /// Finishes the job if its text has been assembled, and pauses it while another thread assembles the text.
    fn wait_for_assembler(
        &self,
        job: Box<Job>,
        blobs: Blobs,
        mut result: Box<JobResult>,
        reply: Reply<AssemblerReply>,
    ) -> Result<JobStep<JobResult>> {
        let mut status = reply.try_take();
        if let ReplyStatus::Pending = status {
            // The job runs without a reply only if this thread has nothing else to do, so no more texts are in sight.
            self.context.assembler_queue.expect("the job's text was queued").flush(self.context.session);
            status = reply.try_take();
        }

        let AssemblerReply { assembled, cpu_time, wall_time } = match status {
            ReplyStatus::Arrived(reply) => reply,
            ReplyStatus::Pending => {
                return Ok(JobStep::Paused(
                    Pause::UntilReply,
                    JobState::InAssemblerQueue { job, blobs, result, reply },
                ));
            }
            ReplyStatus::Declined => return Err(Error::compile(&self.label, "the assembler gave no result for it")),
        };
        let assembled =
            assembled.map_err(|error| self.original_names().restore_in_error(error).with_subject(&self.label))?;
        result.compiled.generated_object().expect("the job has generated the text").set_assembled(assembled);
        result.seconds += cpu_time.as_secs_f64();
        // The job's weight was recorded with LLVM's time.
        self.record_local_time(0, wall_time);
        self.finish_here(&job, &blobs, *result)
    }

    /// Tells the distributor that `weight` instructions took `wall_time` here. It estimates how long the user would
    /// wait for the remaining jobs, so a busy machine must count as a slow one.
    fn record_local_time(&self, weight: u64, wall_time: Duration) {
        if let Some(distributor) = self.context.distributor {
            distributor.record_local_job(weight, wall_time.as_secs_f64());
        }
    }

    /// Caches the `result` of a job that was compiled on this machine, and saves the job if the user asked for that.
    fn finish_here(&self, job: &Job, blobs: &Blobs, result: JobResult) -> Result<JobStep<JobResult>> {
        let session = self.context.session;
        if let Some(directory) = &session.options.job_directory {
            save_job(directory, job, blobs, &result.compiled)?;
        }

        if self.reason_against_caching.is_none() {
            session.put_in_caches(&job.key(), &result);
        }
        Ok(JobStep::finished(result))
    }

    /// Returns whether the job must bypass the caches and the distributor. That is so if it may print, read files that
    /// its cache key does not cover, or write files for the user.
    fn must_run_here(&self) -> bool {
        self.reason_against_caching.is_some() || self.saves_files()
    }

    fn saves_files(&self) -> bool {
        self.plan.link.options.save_temps.is_some() || self.context.session.options.job_directory.is_some()
    }

    /// Prints, under `-v`, that the job is not taken from a cache, and the reason if the caches were bypassed.
    fn explain_cache_miss(&self) {
        let runner = &self.context.session.runner;
        let label = &self.label;
        runner.explain(|| format!("offlink: cache miss: {label}"));
        if let Some(reason) = self.reason_against_caching {
            runner.explain(|| format!("offlink: not cached: {label}, since {reason}"));
        } else if self.saves_files() {
            runner.explain(|| format!("offlink: not looked up in the cache: {label}, since its stages are saved"));
        }
    }

    /// Starts to time the job. The time starts anew after each wait.
    fn begin_span(&self) -> JobSpan {
        JobSpan::begin(self.kind, &self.label)
    }

    /// Extracts the parts, and returns the job together with their bytes.
    ///
    /// So far `job` may name its parts by hashes that the cache remembered from an earlier link. The returned job names
    /// them by the hashes of the bytes that were just extracted.
    fn attach_inputs(&self, job: Job) -> Result<(Job, Blobs)> {
        let mut blobs = Blobs::default();
        let mut hashes = Vec::new();
        for part in &self.parts {
            hashes.push(blobs.add(part.bitcode()?));
        }
        Ok((job.with_blobs(hashes), blobs))
    }

    /// Runs and times the job, under LLVM's profiler if a trace is wanted. With `leaves_assembly`, the job stops before
    /// the external assembler.
    fn run(&self, job: &Job, blobs: &Blobs, leaves_assembly: bool) -> Result<JobResult> {
        let start = CpuStopwatch::start();
        let options = &self.context.session.options;
        let compiled = if options.time_trace.is_some() {
            let granularity = options.time_trace_granularity.unwrap_or(DEFAULT_TRACE_GRANULARITY_MICROS);
            let run = || self.run_with_original_names_in_messages(job, blobs, leaves_assembly);
            trace::profile_passes(granularity, run, |json| self.placeholders.restored(json))?
        } else {
            self.run_with_original_names_in_messages(job, blobs, leaves_assembly)?
        };
        Ok(JobResult { compiled, seconds: start.elapsed().as_secs_f64() })
    }

    fn original_names(&self) -> OriginalNames<'_> {
        OriginalNames { placeholders: self.placeholders, family: self.plan.link.target.family() }
    }

    /// Runs the job, and puts the original names back into its errors, its crash message and its saved stages.
    fn run_with_original_names_in_messages(&self, job: &Job, blobs: &Blobs, leaves_assembly: bool) -> Result<Compiled> {
        let plan = self.plan;
        let original_names = self.original_names();
        let save_stage = |stage: &str, bytes: &[u8]| {
            let restored = original_names.restore_in_stage(bytes);
            plan.save_temp(&format!("{}.{stage}", self.file_stem), restored.as_deref().unwrap_or(bytes))
        };
        let job_context = JobContext {
            label: &self.label,
            runner: &self.context.session.runner,
            assembler: plan.assembler.as_ref().map(|assembler| &assembler.tool),
            memo: &plan.memo,
            keep_stage: if plan.link.options.save_temps.is_some() { Some(&save_stage as KeepStage) } else { None },
        };

        let restore_names = |text| self.placeholders.restored(text);
        let run = if leaves_assembly { Job::run_until_assembler } else { Job::run };
        let compiled = crash::with_error_rewriter(&restore_names, || run(job, blobs, &job_context));
        compiled.map_err(|error| original_names.restore_in_error(error))
    }
}

/// Writes the files that `offlink run-job` reads, and the result that the command must give.
fn save_job(directory: &Path, job: &Job, blobs: &Blobs, compiled: &Compiled) -> Result<()> {
    std::fs::create_dir_all(directory).map_err(Error::io(directory))?;
    for (hash, bytes) in blobs.iter() {
        write_atomically(&directory.join(format!("{hash}.blob")), bytes)?;
    }
    write_atomically(&directory.join(format!("{}.job", job.key())), &job.to_bytes())?;
    write_atomically(&directory.join(format!("{}.result", job.key())), &compiled.to_bytes())
}
