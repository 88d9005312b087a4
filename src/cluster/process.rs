//! Runs a program that has work on other machines, such as `srun`. Such a program must be asked to stop and not just
//! killed, so that it can end its work on those machines.

use crate::error::{Error, Result};
use crate::supervisor::{TIME_TO_STOP, crash};
use rustix::process::{Pid, Signal, kill_process_group, set_parent_process_death_signal};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

const POLL_INTERVAL: Duration = Duration::from_millis(5);
/// How many of the last lines that a failed program has printed go into a warning.
const LINES_SHOWN: usize = 4;

/// A running program. It is stopped when this value is dropped, or when the thread that started it ends.
pub struct ClusterProcess {
    pub child: Child,
    program: PathBuf,
    log: File,
}

/// Where a program's input and output go. Its standard error always goes to the log.
pub enum Streams {
    /// The program has no input, and its output goes to the log.
    Logged,
    /// The program's input and output are pipes, which the caller takes from [`ClusterProcess::child`].
    Piped,
}

impl ClusterProcess {
    pub fn start(command: Command, streams: Streams) -> Result<Self> {
        let program = PathBuf::from(command.get_program());
        let log = tempfile::tempfile().map_err(Error::io(&std::env::temp_dir()))?;
        // The process that supervises the link must also ask the program to stop before it kills the program.
        crash::note_distributor();
        let child = spawn(command, streams, &log).map_err(Error::io(&program))?;
        Ok(Self { child, program, log })
    }

    /// Waits for the program to exit. Returns `None` if it still runs when `keep_waiting` no longer holds.
    pub fn wait_while(&mut self, keep_waiting: impl Fn() -> bool) -> Option<ExitStatus> {
        loop {
            let status = self.child.try_wait().ok()?;
            if status.is_some() || !keep_waiting() {
                return status;
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    /// Waits for the program to exit. Returns `None` if it still runs after `limit`.
    pub fn wait_at_most(&mut self, limit: Duration) -> Option<ExitStatus> {
        let start = Instant::now();
        self.wait_while(|| start.elapsed() < limit)
    }

    /// Returns what the program has logged. The program must have exited, because reading moves the file offset at
    /// which the program writes.
    pub fn read_log(&mut self) -> String {
        let mut bytes = Vec::new();
        if self.log.rewind().is_ok() {
            drop(self.log.read_to_end(&mut bytes));
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Returns an error which says that the program exited with `status`, and quotes the last lines of the log.
    pub fn exit_error(&mut self, status: ExitStatus) -> Error {
        let log = self.read_log();
        let lines: Vec<&str> = log.lines().collect();

        let mut cause = format!("it ended with {status}");
        for line in &lines[lines.len().saturating_sub(LINES_SHOWN)..] {
            cause += &format!("\n  {line}");
        }
        Error::input(self.program.display(), cause)
    }
}

fn spawn(mut command: Command, streams: Streams, log: &File) -> io::Result<Child> {
    match streams {
        Streams::Logged => command.stdin(Stdio::null()).stdout(log.try_clone()?),
        Streams::Piped => command.stdin(Stdio::piped()).stdout(Stdio::piped()),
    };
    command.stderr(log.try_clone()?);
    // In a process group of its own, the program does not get the terminal's Ctrl-C. srun would take a Ctrl-C as a
    // request for its status, and not as a request to stop.
    command.process_group(0);

    let stop_with_parent = || {
        _ = set_parent_process_death_signal(Some(Signal::TERM));
        Ok(())
    };
    // SAFETY: the closure makes one system call, which is safe between fork and exec.
    unsafe { command.pre_exec(stop_with_parent) };
    command.spawn()
}

impl Drop for ClusterProcess {
    /// Stops the program's process group, unless the program has exited with success. Processes that a successful
    /// program leaves running are meant to stay.
    fn drop(&mut self) {
        if let Ok(Some(status)) = self.child.try_wait()
            && status.success()
        {
            return;
        }

        // The program may have exited, but while its group has a member, no unrelated process can get the group's ID.
        let group = Pid::from_child(&self.child);
        _ = kill_process_group(group, Signal::TERM);
        // A suspended process handles SIGTERM only once it is continued.
        _ = kill_process_group(group, Signal::CONT);
        if self.wait_at_most(TIME_TO_STOP).is_none() {
            _ = kill_process_group(group, Signal::KILL);
            self.wait_at_most(TIME_TO_STOP);
        }
    }
}
