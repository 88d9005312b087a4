//! Has jobs compiled on other machines: by workers that Slurm starts, or through a distributor of LLVM's DTLTO.
//!
//! Both carry the same files, and run `offlink` on them. Whatever does not come back is compiled here, so a job that
//! fails does so as in a local link.

mod dtlto;
mod helper;
mod parcel;
mod protocol;
mod queue;
mod slurm;
mod srun;
pub mod worker;

pub use parcel::{Parcel, Returned};

use crate::error::{Error, Result};
use crate::session::{Engine, Session, limits, until_idle};
use parcel::JobFolder;
use queue::Queue;
use std::ffi::OsString;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub struct Distributor<'s> {
    session: &'s Session,
    queue: Queue,
    assembler: Option<&'s Path>,
    /// A core here that has nothing else to do takes back a job that has not been sent.
    uses_local_cores: bool,
    has_warned: AtomicBool,
}

/// Runs `work` with the session's distributor, if it has one. Nothing of that is left when this returns.
pub fn with_distributor<T>(
    session: &Session,
    assembler: Option<&Path>,
    work: impl FnOnce(Option<&Distributor>) -> T,
) -> T {
    let Some(engine) = &session.options.distributor else { return work(None) };
    let (queue, events) = Queue::new();
    let uses_local_cores = *engine == Engine::Slurm && !session.options.distributes_all;
    let distributor = &Distributor { session, queue, assembler, uses_local_cores, has_warned: false.into() };
    if limits::spare_threads(1) == 0 {
        // Its threads and programs would take the room that the tools of the link itself need.
        distributor.warn("the limit on processes leaves no room for a distributor");
        return work(None);
    }
    // It outlasts the engine, whose last results may still be unread.
    let folder = &JobFolder::default();
    std::thread::scope(|scope| {
        let engine_thread = std::thread::Builder::new().spawn_scoped(scope, move || {
            let served = match engine {
                Engine::Slurm => slurm::serve(distributor, folder, &events),
                Engine::Program(program) => dtlto::serve(distributor, folder, &events, program),
            };
            served.unwrap_or_else(|error| distributor.give_up(&error));
        });
        if let Err(cause) = engine_thread {
            distributor.give_up(&no_thread(cause));
        }
        let _ends = Ending(&distributor.queue);
        work(Some(distributor))
    })
}

fn no_thread(cause: std::io::Error) -> Error {
    Error::input("a thread cannot be started", cause)
}

/// Stops the engine also after a panic, which would otherwise wait for it forever.
struct Ending<'q>(&'q Queue);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.end();
    }
}

impl Distributor<'_> {
    /// `None` if the job is to be compiled here after all.
    pub async fn offer(&self, parcel: Parcel) -> Option<Returned> {
        let (key, weight) = (parcel.key(), parcel.weight);
        let (ticket, mut reply) = self.queue.add(parcel)?;
        let result_file = match until_idle(&mut reply).await {
            Some(early) => early,
            None if self.uses_local_cores && self.queue.withdraw(ticket) => return None,
            None => {
                self.queue.note_idle_core();
                reply.await
            }
        };
        let returned = Returned::take(&result_file.ok()?, &key);
        match &returned {
            Some(returned) => self.queue.note_ended_job(weight, returned.seconds),
            None => self.warn("a result from another machine is missing or damaged"),
        }
        returned
    }

    /// Tells how long a job took here, from which the rest is estimated.
    pub fn note_local_job(&self, weight: u64, seconds: f64) {
        self.queue.note_ended_job(weight, seconds);
    }

    /// Only the first cause is told, unless the user has asked for each step.
    fn warn(&self, cause: &str) {
        if !self.has_warned.swap(true, Relaxed) || self.session.options.verbose {
            self.session.warn(&format!("compiling here instead: {cause}"));
        }
    }

    fn give_up(&self, error: &Error) {
        self.warn(&error.to_string());
        self.queue.refuse_all();
    }

    /// The words that start this build's `command` on another machine.
    fn worker_words(&self, command: &str) -> Result<Vec<OsString>> {
        let program = std::env::current_exe().map_err(Error::io(Path::new("offlink")))?;
        let assembler = self.assembler.into_iter().flat_map(|path| ["--assembler".into(), path.into()]);
        Ok([program.into(), command.into()].into_iter().chain(assembler).collect())
    }
}
