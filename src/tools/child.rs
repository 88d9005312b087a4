//! Runs a command to its end, and counts its CPU time as the calling thread's.
//!
//! `Command::output` and `Command::status` would do the rest, but they drop the resource usage that the kernel reports
//! with a child's status.

use crate::trace;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fd::OwnedFd;
use rustix::io::retry_on_intr;
use std::io::{self, ErrorKind};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::time::Duration;

/// The most bytes that one read takes from a pipe.
const READ_SIZE: usize = 16 << 10;

/// Runs `command` on our own standard streams, like `Command::status`.
pub fn status(command: &mut Command) -> io::Result<ExitStatus> {
    reap(command.spawn()?)
}

/// Runs `command` with no input and collects what it prints, like `Command::output`.
pub fn output(command: &mut Command) -> io::Result<Output> {
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let stdout = child.stdout.take().expect("the stream is piped");
    let stderr = child.stderr.take().expect("the stream is piped");

    // The child is reaped even if its output cannot be read.
    let printed = read_to_end([stdout.into(), stderr.into()]);
    let status = reap(child)?;
    let [stdout, stderr] = printed?;
    Ok(Output { status, stdout, stderr })
}

/// Reads both `pipes` as their data arrives, since a child that fills one would wait forever to close the other.
fn read_to_end(pipes: [OwnedFd; 2]) -> io::Result<[Vec<u8>; 2]> {
    let mut contents = [Vec::new(), Vec::new()];
    let mut open = vec![0, 1];
    let mut buffer = [0; READ_SIZE];
    while !open.is_empty() {
        let mut polled: Vec<PollFd> = open.iter().map(|&index| PollFd::new(&pipes[index], PollFlags::IN)).collect();
        retry_on_intr(|| poll(&mut polled, None))?;

        for (index, state) in open.clone().into_iter().zip(polled) {
            if state.revents().is_empty() {
                continue;
            }
            let length = retry_on_intr(|| rustix::io::read(&pipes[index], &mut buffer))?;
            contents[index].extend_from_slice(&buffer[..length]);
            if length == 0 {
                open.retain(|&other| other != index);
            }
        }
    }
    Ok(contents)
}

/// Waits for `child` to end. Its CPU time includes that of its own children, such as the program that a script starts.
fn reap(child: Child) -> io::Result<ExitStatus> {
    let mut status = 0;
    // SAFETY: all zeros is a valid `rusage`.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to locals. This function owns `child`, so nothing uses its ID once it is reaped.
    while unsafe { libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage) } < 0 {
        let error = io::Error::last_os_error();
        if error.kind() != ErrorKind::Interrupted {
            return Err(error);
        }
    }

    for time in [usage.ru_utime, usage.ru_stime] {
        trace::add_tool_time(Duration::from_secs(time.tv_sec as u64) + Duration::from_micros(time.tv_usec as u64));
    }
    Ok(ExitStatus::from_raw(status))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_streams_may_hold_more_than_a_pipe_does() {
        let script = "seq 100000 >&2; seq 100000; exec >&-; seq 100000 >&2; exit 3";
        let printed = output(Command::new("sh").args(["-c", script])).unwrap();

        let numbers: Vec<String> = (1..=100_000).map(|number| format!("{number}\n")).collect();
        assert!(printed.stdout == numbers.concat().as_bytes());
        assert!(printed.stderr == numbers.concat().repeat(2).as_bytes());
        assert_eq!(printed.status.code(), Some(3));
    }
}
