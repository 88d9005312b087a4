//! The limits of the control groups that this process is in, such as a container's or a Slurm job's.
//!
//! A limit applies to the total of a group and all groups below it. Slurm sets the limit on the job's group, and runs a
//! program in a group some levels down. So the limits of all ancestors are read too.

use super::processes::numeric_field;
use std::fs;
use std::path::{Path, PathBuf};

/// The files that limit memory. In cgroup version 2, the kernel kills processes at `memory.max` and throttles them at
/// `memory.high`. Version 1 has `memory.limit_in_bytes`.
const MEMORY_LIMITS: [&str; 3] = ["memory.max", "memory.high", "memory.limit_in_bytes"];
/// The fields of `memory.stat` for memory that the kernel cannot free by dropping cached files, as `[private, shared]`.
/// The first pair is that of version 1, and the second that of version 2.
const MEMORY_IN_USE: [[&str; 2]; 2] = [["total_rss", "total_shmem"], ["anon", "shmem"]];

/// The directories of the process's own groups and of their ancestors.
pub struct ControlGroups(Vec<PathBuf>);

impl ControlGroups {
    pub fn for_this_process() -> Self {
        let read = |path| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
        Self::find(&read("/proc/self/cgroup"), &read("/proc/self/mountinfo"))
    }

    /// Finds the groups from the texts of `/proc/self/cgroup` and `/proc/self/mountinfo`.
    fn find(memberships: &str, mounts: &str) -> Self {
        let mut directories = Vec::new();
        for membership in memberships.lines() {
            // Each line is `ID:CONTROLLERS:GROUP`.
            let [_, controllers, group] = membership.splitn(3, ':').collect::<Vec<_>>()[..] else { continue };
            for mount in mounts.lines() {
                let Some((root, mount_point)) = hierarchy_mount(mount, controllers) else { continue };
                // A container may have only its own part of the hierarchy mounted.
                if let Ok(below_root) = Path::new(group).strip_prefix(root) {
                    directories.extend(below_root.ancestors().map(|ancestor| mount_point.join(ancestor)));
                }
            }
        }
        Self(directories)
    }

    /// Returns how many more bytes the tightest group allows, or `None` if no group has a limit.
    pub fn free_memory(&self) -> Option<u64> {
        self.0.iter().filter_map(|group| free_memory_in(group)).min()
    }

    /// Returns how many more threads and processes the tightest group allows, or `None` if no group has a limit.
    pub fn free_tasks(&self) -> Option<u64> {
        self.0.iter().filter_map(|group| free_tasks_in(group)).min()
    }
}

fn free_memory_in(group: &Path) -> Option<u64> {
    let limit = MEMORY_LIMITS.iter().filter_map(|name| read_number(group, name)).min()?;
    Some(limit.saturating_sub(memory_in_use(group)))
}

fn free_tasks_in(group: &Path) -> Option<u64> {
    let limit = read_number(group, "pids.max")?;
    Some(limit.saturating_sub(read_number(group, "pids.current")?))
}

/// Returns the root and the mount point from a line of `mountinfo`, if the line mounts the hierarchy of `controllers`.
/// Version 2 has one hierarchy, which lists no controllers.
fn hierarchy_mount(line: &str, controllers: &str) -> Option<(PathBuf, PathBuf)> {
    let (mount, file_system) = line.split_once(" - ")?;
    let is_wanted = match file_system.split(' ').collect::<Vec<_>>()[..] {
        ["cgroup2", ..] => controllers.is_empty(),
        ["cgroup", _, options] => controllers.split(',').all(|wanted| options.split(',').any(|found| found == wanted)),
        _ => false,
    };
    if !is_wanted {
        return None;
    }
    // The root and the mount point are the fourth and fifth fields. The kernel writes a space or a backslash in octal.
    let mut paths = mount.split(' ').skip(3).map(|path| path.replace("\\040", " ").replace("\\134", "\\").into());
    Some((paths.next()?, paths.next()?))
}

/// Reads a file that holds one number. Returns `None` also for `max`, which means that there is no limit.
fn read_number(directory: &Path, name: &str) -> Option<u64> {
    fs::read_to_string(directory.join(name)).ok()?.trim().parse().ok()
}

fn memory_in_use(directory: &Path) -> u64 {
    let statistics = fs::read_to_string(directory.join("memory.stat")).unwrap_or_default();
    for [private, shared] in MEMORY_IN_USE {
        if let Some(bytes) = numeric_field(&statistics, private) {
            return bytes + numeric_field(&statistics, shared).unwrap_or(0);
        }
    }
    0
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Makes `files` in a directory, which `MOUNT` in `mounts` stands for. Returns the free memory and tasks.
    fn free(memberships: &str, mounts: &str, files: &[(&str, &str)]) -> (Option<u64>, Option<u64>) {
        let directory = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = directory.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let groups = ControlGroups::find(memberships, &mounts.replace("MOUNT", directory.path().to_str().unwrap()));
        (groups.free_memory(), groups.free_tasks())
    }

    const VERSION_2: &str = "35 24 0:30 / MOUNT rw,nosuid shared:9 - cgroup2 cgroup2 rw,nsdelegate";

    #[test]
    fn a_slurm_task_has_what_is_left_of_its_jobs_limit() {
        let files = [
            ("slurm/memory.max", "9000\n"),
            ("slurm/job_7/memory.max", "4000\n"),
            ("slurm/job_7/memory.stat", "anon 700\nfile 3000\nshmem 300\nanon_thp 0\n"),
            ("slurm/job_7/pids.max", "100\n"),
            ("slurm/job_7/pids.current", "40\n"),
            ("slurm/job_7/step_0/task_0/memory.max", "max\n"),
            ("slurm/job_8/memory.max", "10\n"),
        ];
        assert_eq!(free("0::/slurm/job_7/step_0/task_0\n", VERSION_2, &files), (Some(3000), Some(60)));
        assert_eq!(free("0::/elsewhere\n", VERSION_2, &files), (None, None));
    }

    #[test]
    fn a_container_sees_its_own_group_at_the_mount_point() {
        let files = [("memory.max", "4000\n"), ("memory.high", "2000\n")];
        assert_eq!(free("0::/\n", VERSION_2, &files).0, Some(2000));
        let mount = "40 36 0:36 /docker/abc MOUNT ro - cgroup cgroup rw,memory";
        assert_eq!(free("4:memory:/docker/abc\n", mount, &[("memory.limit_in_bytes", "512\n")]).0, Some(512));
    }

    #[test]
    fn version_1_has_a_hierarchy_for_each_controller() {
        let mounts = "37 36 0:33 / MOUNT/cpu rw - cgroup cgroup rw,cpu,cpuacct
40 36 0:36 / MOUNT/memory rw - cgroup cgroup rw,memory
46 36 0:42 / MOUNT/unified rw - cgroup2 cgroup2 rw";
        let files = [
            ("memory/job_7/memory.limit_in_bytes", "4000\n"),
            ("memory/job_7/memory.stat", "rss 0\nshmem 0\ntotal_cache 2000\ntotal_rss 900\ntotal_shmem 100\n"),
            ("memory/job_7/step_0/memory.limit_in_bytes", "9223372036854771712\n"),
            ("memory/other/memory.limit_in_bytes", "10\n"),
        ];
        assert_eq!(free("4:memory:/job_7/step_0\n2:cpu,cpuacct:/other\n0::/\n", mounts, &files).0, Some(3000));
    }
}
