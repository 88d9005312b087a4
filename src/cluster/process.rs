//! Runs a program that has work on other machines, such as `srun`. It must be asked to stop, and not just killed.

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
    Piped,
}

impl ClusterProcess {
    pub fn start(command: Command, streams: Streams) -> Result<Self> {
        let program = PathBuf::from(command.get_program());
        let log = tempfile::tempfile().map_err(Error::io(&std::env::temp_dir()))?;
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

    /// Returns what the program has logged. It must have exited, since it shares the log's file offset.
    pub fn read_log(&mut self) -> String {
        let mut bytes = Vec::new();
        if self.log.rewind().is_ok() {
            drop(self.log.read_to_end(&mut bytes));
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Returns the error that the program has exited with `status`, with the last lines of its log.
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
    // In a group of its own the program misses the terminal's Ctrl-C, which srun would take for a question.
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
    /// Stops the program's process group, unless it has succeeded: what it then leaves running is meant to stay.
    fn drop(&mut self) {
        if let Ok(Some(status)) = self.child.try_wait()
            && status.success()
        {
            return;
        }

        // No new process gets the ID of a group that still has a member.
        let group = Pid::from_child(&self.child);
        _ = kill_process_group(group, Signal::TERM);
        _ = kill_process_group(group, Signal::CONT);
        if self.wait_at_most(TIME_TO_STOP).is_none() {
            _ = kill_process_group(group, Signal::KILL);
            self.wait_at_most(TIME_TO_STOP);
        }
    }
}
