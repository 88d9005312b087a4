//! Runs each `llvm-tests/<subject>/<topic>/<name>.sh` as the test `<subject>::<topic>::<name>`.
//!
//! `README.md` describes the directives and the shell functions that such a file can use.

#[path = "support/platform.rs"]
mod platform;
#[path = "support/sandbox.rs"]
mod sandbox;

use clap::Parser;
use libtest_mimic::Trial;
use platform::Platform;
use sandbox::{FALLBACK_WARNING, MAJOR, Sandbox};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use tempfile::NamedTempFile;

/// Every platform that `platforms.sh` knows, whether or not the LLVM under test has a runtime for it.
const KNOWN_PLATFORMS: [Platform; 5] =
    [Platform::Cpu, Platform::Hip, Platform::Cuda, Platform::OpenMpAmd, Platform::OpenMpNvidia];

/// The arguments of Rust's own test harness. That takes several filters, and libtest-mimic only one.
#[derive(Parser)]
struct CommandLine {
    #[command(flatten)]
    harness: libtest_mimic::Arguments,
    more_filters: Vec<String>,
}

/// The environment variables that `FOR-EACH` directives set for one run of a script, as names and values.
type Variant = Vec<(String, String)>;

/// What the directives of a script ask for.
struct Directives {
    /// The script runs once for each. It has none if it needs another LLVM.
    variants: Vec<Variant>,
    is_ignored: bool,
}

fn main() -> ExitCode {
    let CommandLine { mut harness, more_filters: mut filters } = CommandLine::parse();
    filters.extend(harness.filter.take());

    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("llvm-tests");
    let scripts = find_scripts(&root);
    assert!(!scripts.is_empty(), "{} has no test scripts", root.display());

    let mut trials = Vec::new();
    for script in scripts {
        let directives = read_directives(&script);
        for variant in directives.variants {
            let name = test_name(script.strip_prefix(&root).unwrap(), &variant);
            let matches = |filter: &String| if harness.exact { name == *filter } else { name.contains(filter) };
            if filters.is_empty() || filters.iter().any(matches) {
                let script = script.clone();
                let trial = Trial::test(name, move || {
                    run(&script, &variant);
                    Ok(())
                });
                trials.push(trial.with_ignored_flag(directives.is_ignored));
            }
        }
    }
    libtest_mimic::run(&harness, trials).exit_code()
}

/// All test scripts. Those in a folder named `support` are only used by other tests.
fn find_scripts(root: &Path) -> Vec<PathBuf> {
    let pattern = format!("{}/*/*/*.sh", glob::Pattern::escape(root.to_str().unwrap()));
    let mut scripts = Vec::new();
    for script in glob::glob(&pattern).unwrap() {
        let script = script.unwrap();
        if !script.parent().unwrap().ends_with("support") {
            scripts.push(script);
        }
    }
    scripts
}

fn test_name(relative_path: &Path, variant: &Variant) -> String {
    let mut name = relative_path.with_extension("").to_str().unwrap().replace('/', "::");
    for (_, value) in variant {
        name += &format!("::{value}");
    }
    name
}

/// Reads the lines such as `# REQUIRES: llvm19` in the comment that opens `script`.
fn read_directives(script: &Path) -> Directives {
    let mut directives = Directives { variants: vec![Variant::new()], is_ignored: false };
    let text = fs::read_to_string(script).unwrap();
    for line in text.lines().take_while(|line| line.starts_with('#')) {
        let words: Vec<&str> = line.split_whitespace().skip(1).collect();
        match words.as_slice() {
            ["REQUIRES:", alternatives @ ..] => {
                let mut is_met = false;
                for feature in alternatives.iter().filter(|&&word| word != "||") {
                    is_met |= has_feature(feature).unwrap_or_else(|| panic!("{}: bad REQUIRES", script.display()));
                }
                if !is_met {
                    directives.variants.clear();
                }
            }
            ["FOR-EACH:", variable, values @ ..] if !values.is_empty() => {
                directives.variants = with_each_value(&directives.variants, variable, values);
            }
            ["IGNORED:", ..] => directives.is_ignored = true,
            [word, ..] if word.ends_with(':') && !word.contains(char::is_lowercase) => {
                panic!("{}: `{line}` is not a known directive", script.display());
            }
            _ => {}
        }
    }
    directives
}

/// Returns whether the build under test has `feature`, a word of a `REQUIRES` line. Returns `None` for an unknown word.
fn has_feature(feature: &str) -> Option<bool> {
    if feature == "openmp-gpu" {
        return Some(Platform::ALL.contains(&Platform::OpenMpAmd));
    }

    let version = feature.strip_prefix("llvm")?;
    match version.strip_suffix('+') {
        Some(oldest) => Some(MAJOR >= oldest.parse().ok()?),
        None => Some(MAJOR == version.parse::<u32>().ok()?),
    }
}

/// Each of `variants` with each of the `values` of `variable`, less the platforms that this LLVM has no runtime for.
fn with_each_value(variants: &[Variant], variable: &str, values: &[&str]) -> Vec<Variant> {
    let mut extended = Vec::new();
    for &value in values {
        if variable == "PLATFORM" {
            let platform = KNOWN_PLATFORMS.iter().find(|platform| platform.name() == value);
            if !Platform::ALL.contains(platform.unwrap_or_else(|| panic!("there is no platform `{value}`"))) {
                continue;
            }
        }
        for variant in variants {
            let mut variant = variant.clone();
            variant.push((variable.to_owned(), value.to_owned()));
            extended.push(variant);
        }
    }
    extended
}

/// Runs `script` in a new sandbox, and panics if it fails.
fn run(script: &Path, variant: &Variant) {
    let sandbox = Sandbox::new();
    // A failure inside `$(...)` or a background job does not stop the script, so each is also written to this file.
    let failures = NamedTempFile::new().unwrap();
    let output = sandbox
        .shell("source \"$ROOT/llvm-tests/support/assertions.sh\"\nsource \"$TEST_SCRIPT\"")
        .env("TEST_SCRIPT", script)
        .env("TEST_FAILURES", failures.path())
        .envs(variant.iter().cloned())
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    let failures = fs::read(failures.path()).unwrap();
    let failures = String::from_utf8_lossy(&failures);
    let has_passed = output.status.success() && failures.is_empty() && !printed.contains(FALLBACK_WARNING);
    assert!(has_passed, "{} ({})\n{printed}\n{failures}", script.display(), output.status);
}
