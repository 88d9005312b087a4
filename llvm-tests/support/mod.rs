//! What the tests that are written in Rust share: running shell commands in a [`Sandbox`], and checking their output.

pub mod platform;
mod sandbox;

pub use sandbox::{FALLBACK_WARNING, MAJOR, Sandbox};

use platform::Platform;
use serde_json::Value;
use std::fs;

impl Sandbox {
    /// Starts with these files, each a name and a text.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let sandbox = Self::new();
        for (name, text) in files {
            sandbox.write(name, text);
        }
        sandbox
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Runs `script`. Returns its exit status, and both output streams as one.
    pub fn try_sh(&self, script: &str) -> (Option<i32>, String) {
        let output = self.shell(script).output().unwrap();
        (output.status.code(), String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Runs `script`, which must succeed without the fallback to one module. Returns its output.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let (status, output) = self.try_sh(script);
        assert_eq!(status, Some(0), "{script}\n{output}");
        assert_lacks(&output, &[FALLBACK_WARNING]);
        output
    }

    /// Checks that `script` fails as bad input should: status 1, one error that says each of `parts`, and no files left.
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

    /// Runs `script`, in which `compile_for`, `link_for` and `run_on` are those of `platform`.
    #[track_caller]
    pub fn on(&self, platform: Platform, script: &str) -> String {
        self.sh(&format!("PLATFORM={}\n{script}", platform.name()))
    }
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
