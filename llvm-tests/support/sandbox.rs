//! A temporary folder in which a test runs shell commands, as a user would.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};
use tempfile::TempDir;

/// The major version of the LLVM that the offlink under test was built with.
pub const MAJOR: u32 = match u32::from_str_radix(env!("OFFLINK_LLVM_MAJOR"), 10) {
    Ok(major) => major,
    Err(_) => panic!("build.rs gives a number"),
};

/// offlink prints this when slicing failed. That hides a fault, so no test may print it unasked.
pub const FALLBACK_WARNING: &str = "offlink: warning: linking as one module: ";

pub struct Sandbox {
    folder: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self { folder: TempDir::new().unwrap() };
        fs::create_dir(sandbox.path("tmp")).unwrap();
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A bash that runs `script` in this folder after `prelude.sh`, with its own cache and temporary folder.
    pub fn shell(&self, script: &str) -> Command {
        let mut bash = Command::new("bash");
        bash.args(["-c", &format!("source \"$ROOT/llvm-tests/support/prelude.sh\"\n{script}")])
            .current_dir(self.folder.path())
            .env("OFFLINK", program_under_test())
            .env("ROOT", env!("CARGO_MANIFEST_DIR"))
            .env("V", MAJOR.to_string())
            .env("OFFLINK_LLVM_PREFIX", env!("OFFLINK_LLVM_PREFIX"))
            .env("SANDBOX", self.folder.path())
            .env("TMPDIR", self.path("tmp"))
            .env("OFFLINK_CACHE_DIR", self.path("cache"))
            .env_remove("MAKEFLAGS")
            .env_remove("CARGO_MAKEFLAGS");
        bash
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.folder.disable_cleanup(true);
            println!("the test's files are kept in {}", self.folder.path().display());
        }
    }
}

/// `OFFLINK_UNDER_TEST` names another build for the same LLVM, such as a release build or an older one.
fn program_under_test() -> PathBuf {
    env::var_os("OFFLINK_UNDER_TEST").unwrap_or(env!("CARGO_BIN_EXE_offlink").into()).into()
}
