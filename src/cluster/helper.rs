//! A program that has work on other machines, and so must be asked to stop and not just killed.

use crate::error::{Error, Result};
use crate::session::{TIME_TO_STOP, crash};
use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(5);
/// Of what a program has printed, so many lines go into a warning.
const LINES_SHOWN: usize = 4;

/// It is stopped when this value goes, or the thread that started it.
pub struct Helper {
    pub child: Child,
    program: PathBuf,
    log: File,
}

impl Helper {
    /// All that it prints is kept.
    pub fn start(command: Command) -> Result<Self> {
        Self::start_with(command, |log| Ok((Stdio::null(), log.try_clone()?.into())))
    }

    /// Only its errors are kept. Its input and its output are pipes.
    pub fn start_piped(command: Command) -> Result<Self> {
        Self::start_with(command, |_| Ok((Stdio::piped(), Stdio::piped())))
    }

    fn start_with(mut command: Command, streams: fn(&File) -> std::io::Result<(Stdio, Stdio)>) -> Result<Self> {
        let program = PathBuf::from(command.get_program());
        let log = tempfile::tempfile().map_err(Error::io(&std::env::temp_dir()))?;
        crash::note_distributor();
        let stop_with_us = || {
            // SAFETY: takes no pointer.
            unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM) };
            Ok(())
        };
        // SAFETY: the closure makes one system call, which is safe between fork and exec.
        unsafe { command.pre_exec(stop_with_us) };
        let mut spawn = || {
            let (input, output) = streams(&log)?;
            // With a group of its own it misses the terminal's Ctrl-C, which srun would take for a question.
            command.stdin(input).stdout(output).stderr(log.try_clone()?).process_group(0).spawn()
        };
        Ok(Self { child: spawn().map_err(Error::io(&program))?, program, log })
    }

    /// `None` if it still runs when `goes_on` no longer holds.
    pub fn wait_while(&mut self, goes_on: impl Fn() -> bool) -> Option<ExitStatus> {
        loop {
            match self.child.try_wait() {
                Ok(None) if goes_on() => std::thread::sleep(POLL),
                status => return status.ok().flatten(),
            }
        }
    }

    pub fn wait_at_most(&mut self, limit: Duration) -> Option<ExitStatus> {
        let start = Instant::now();
        self.wait_while(|| start.elapsed() < limit)
    }

    /// Once it has ended.
    pub fn output(&mut self) -> String {
        let mut bytes = Vec::new();
        drop(self.log.rewind().and_then(|()| self.log.read_to_end(&mut bytes)));
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Says that it has ended with `status`, and its last words.
    pub fn failure(&mut self, status: ExitStatus) -> Error {
        let output = self.output();
        let lines: Vec<&str> = output.lines().collect();
        let last: String =
            lines.iter().skip(lines.len().saturating_sub(LINES_SHOWN)).flat_map(|line| ["\n  ", line]).collect();
        Error::input(self.program.display(), format!("it ended with {status}{last}"))
    }
}

impl Drop for Helper {
    /// What a program that has succeeded leaves running is meant to stay.
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_some_and(|status| status.success())) {
            return;
        }
        let group = self.child.id() as libc::pid_t;
        // SAFETY: takes no pointer, and no new process gets the number of a group that still has a member.
        let send = |signal| _ = unsafe { libc::killpg(group, signal) };
        [libc::SIGTERM, libc::SIGCONT].into_iter().for_each(send);
        if self.wait_at_most(TIME_TO_STOP).is_none() {
            send(libc::SIGKILL);
            self.wait_at_most(TIME_TO_STOP);
        }
    }
}
