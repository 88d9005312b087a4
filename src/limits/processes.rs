//! Lists the processes of the machine, as `/proc` shows them.

use rustix::process::{Pid, RawPid, RawUid};
use std::fs;

pub struct Process {
    pub id: Pid,
    /// The parent, unless the process has none in our PID namespace.
    pub parent: Option<Pid>,
    /// The real user, against whose `ulimit -u` the process counts.
    pub user: RawUid,
    pub threads: u64,
}

/// Returns all processes, except any that ends while they are being listed.
pub fn list() -> Vec<Process> {
    let Ok(entries) = fs::read_dir("/proc") else { return Vec::new() };
    entries.flatten().filter_map(|entry| read_process(entry.file_name().to_str()?.parse().ok()?)).collect()
}

fn read_process(id: RawPid) -> Option<Process> {
    // The name of a process need not be UTF-8.
    let status = fs::read(format!("/proc/{id}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    Some(Process {
        id: Pid::from_raw(id)?,
        parent: Pid::from_raw(numeric_field(&status, "PPid:")? as RawPid),
        user: numeric_field(&status, "Uid:")? as RawUid,
        threads: numeric_field(&status, "Threads:")?,
    })
}

/// Returns the number after `name` on the line that starts with that word. Many of the kernel's files have this form.
pub(super) fn numeric_field(text: &str, name: &str) -> Option<u64> {
    for line in text.lines() {
        let mut words = line.split_whitespace();
        if words.next() == Some(name) {
            return words.next()?.parse().ok();
        }
    }
    None
}
