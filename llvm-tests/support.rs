//! A temporary folder in which tests run shell commands, as a user would.

use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use tempfile::TempDir;

pub const MAJOR: u32 = match u32::from_str_radix(env!("OFFLINK_LLVM_MAJOR"), 10) {
    Ok(major) => major,
    Err(_) => panic!("build.rs gives a number"),
};
pub const SLICE_MODES: [&str; 3] = ["auto", "kernel", "none"];
pub const FALLBACK_WARNING: &str = "offlink: warning: linking as one module: ";

/// The shell functions that tests use. `*cc` compile; `*link` link with offlink, or with the peer if `B` is empty.
const PRELUDE: &str = concat!(include_str!("prelude.sh"), include_str!("platforms.sh"));

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(TempDir::new().unwrap());
        fs::create_dir(sandbox.path("tmp")).unwrap();
        sandbox
    }

    /// Starts with these files, each a name and a text.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let sandbox = Self::new();
        files.iter().for_each(|(name, text)| sandbox.write(name, text));
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The exit status, and both output streams as one.
    pub fn try_sh(&self, script: &str) -> (Option<i32>, String) {
        let output = Command::new("bash")
            .args(["-c", &format!("{PRELUDE}\n{script}")])
            .current_dir(self.0.path())
            .env("OFFLINK", program_under_test())
            .env("ROOT", env!("CARGO_MANIFEST_DIR"))
            .env("V", MAJOR.to_string())
            .env("OFFLINK_LLVM_PREFIX", env!("OFFLINK_LLVM_PREFIX"))
            .env("SANDBOX", self.0.path())
            .env("TMPDIR", self.path("tmp"))
            .env("OFFLINK_CACHE_DIR", self.path("cache"))
            .env_remove("MAKEFLAGS")
            .env_remove("CARGO_MAKEFLAGS")
            .output()
            .unwrap();
        (output.status.code(), String::from_utf8_lossy(&output.stdout).into_owned())
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let (status, output) = self.try_sh(script);
        assert_eq!(status, Some(0), "{script}\n{output}");
        assert_lacks(&output, &[FALLBACK_WARNING]);
        output
    }

    /// Checks that `script` fails as bad input should: status 1, one error that says each of `parts`, and no litter.
    #[track_caller]
    pub fn fails(&self, script: &str, parts: &[&str]) -> String {
        drop(fs::remove_file(self.path("out")));
        let (status, output) = self.try_sh(script);
        assert_eq!(status, Some(1), "{script}\n{output}");
        assert_eq!(output.matches("offlink: error: ").count(), 1, "{output}");
        assert_has(&output, parts);
        assert!(!self.path("out").exists(), "an output was left");
        assert_eq!(fs::read_dir(self.path("tmp")).unwrap().count(), 0, "temporary files were left");
        output
    }

    pub fn json(&self, script: &str) -> Value {
        serde_json::from_str(&self.sh(script)).unwrap()
    }

    /// Each image of `file` as `arch: kernel kernel ...`.
    pub fn kernels(&self, file: &str) -> Vec<String> {
        let describe = |image: &Value| {
            let mut names: Vec<&str> = image["kernels"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|kernel| kernel["symbol"].as_str().unwrap())
                .collect();
            names.sort_unstable();
            format!("{}: {}", image["arch"].as_str().unwrap(), names.join(" "))
        };
        self.json(&format!("offlink inspect --json {file}"))["images"]
            .as_array()
            .unwrap()
            .iter()
            .map(describe)
            .collect()
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.disable_cleanup(true);
            println!("the test's files are kept in {}", self.0.path().display());
        }
    }
}

/// `OFFLINK_UNDER_TEST` names another build for the same LLVM, such as a release build or an older one.
fn program_under_test() -> PathBuf {
    env::var_os("OFFLINK_UNDER_TEST").unwrap_or(env!("CARGO_BIN_EXE_offlink").into()).into()
}

pub fn fixture(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name)).unwrap()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

#[track_caller]
pub fn assert_lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "`{part}` is in:\n{text}");
    }
}

/// The number that follows the first `label`, if one does.
pub fn number_after(text: &str, label: &str) -> Option<u64> {
    text.split_once(label)?.1.trim_start().split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
