//! The processes of the machine, as `/proc` shows them.

use libc::{pid_t, uid_t};
use std::fs;

pub struct Process {
    pub id: pid_t,
    pub parent: pid_t,
    /// The real user, against whose `ulimit -u` it counts.
    pub user: uid_t,
    pub threads: u64,
}

/// A process that ends meanwhile is left out.
pub fn all() -> Vec<Process> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| read(entry.file_name().to_str()?.parse().ok()?)).collect()
}

fn read(id: pid_t) -> Option<Process> {
    // The name of a process need not be UTF-8.
    let status = fs::read(format!("/proc/{id}/status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let parent = field(&status, "PPid:")? as pid_t;
    Some(Process { id, parent, user: field(&status, "Uid:")? as uid_t, threads: field(&status, "Threads:")? })
}

/// The number after `name` on the line that starts with that word. Many of the kernel's files have this form.
pub fn field(text: &str, name: &str) -> Option<u64> {
    for line in text.lines() {
        let mut words = line.split_whitespace();
        if words.next() == Some(name) {
            return words.next()?.parse().ok();
        }
    }
    None
}
