//! Compiles one seed's program, links it cut and uncut, runs it if an emulator can, and says what went wrong.
//!
//! The cut link divides each slice, a closed program of a few kernels, into pieces for code generation. The shell
//! functions that the steps call are in `../support/cut_steps.sh`.

use super::build::Build;
use super::comparison::{self, Finding, Image, Link};
use super::kernel_fields;
use super::program::{self, Program};
use crate::support::Sandbox;
use fastrand::Rng;
use std::collections::BTreeSet;

/// The result of one seed.
#[derive(Default)]
pub struct Outcome {
    pub is_amd: bool,
    pub was_cut: bool,
    pub was_sharded: bool,
    pub ran_right: bool,
    pub failures: Vec<Finding>,
    /// Links that `clang-linker-wrapper` refuses too, such as one whose stack is over the hardware's limit.
    pub excuses: Vec<Finding>,
}

/// Builds and checks the program of one seed, and prints its findings. Keeps the files if it fails.
pub fn try_seed(seed: u64) -> Outcome {
    let mut random = Rng::with_seed(seed);
    let build = Build::choose(seed, &mut random);
    let program = program::generate(&mut random, &build);
    let trial = Trial { sandbox: Sandbox::new(), build, program };
    trial.write_files();
    let outcome = trial.build_and_check();

    let cutting = if outcome.was_cut { "cut" } else { "not cut" };
    let verdict = if outcome.failures.is_empty() { "the same" } else { "FAILED" };
    let mut text = format!("seed {seed}, {}: {cutting}, {verdict}\n", trial.build);
    for finding in outcome.failures.iter().chain(&outcome.excuses) {
        text += &format!("    {}: {}\n", finding.kind, finding.detail);
    }
    if !outcome.failures.is_empty() {
        text += &format!("    its files and commands.sh are kept in {}\n", trial.sandbox.path("").display());
        std::mem::forget(trial.sandbox);
    }
    print!("{text}");
    outcome
}

struct Trial {
    sandbox: Sandbox,
    build: Build,
    program: Program,
}

impl Trial {
    /// Writes the sources, and `commands.sh`, which has the seed's settings and then the functions of `cut_steps.sh`.
    fn write_files(&self) {
        for (number, text) in self.program.sources.iter().enumerate() {
            self.sandbox.write(&format!("source{number}.cpp"), text);
        }

        let build = &self.build;
        let mut compile_flags = vec![format!("-O{}", build.compile_level)];
        compile_flags.extend(build.compile_flags.iter().cloned());
        let mut link_flags = vec![format!("-O{}", build.link_level)];
        if build.has_debug_info {
            link_flags.push("-g".to_owned());
        }

        let settings = [
            format!(
                "export ROOT='{}' OFFLINK_LLVM_PREFIX='{}'",
                env!("CARGO_MANIFEST_DIR"),
                env!("OFFLINK_LLVM_PREFIX")
            ),
            format!("PLATFORM={} PROCESSOR={}", build.platform.name(), build.processor),
            format!("SLICE_MODE={} PIECE_SIZE={} SHARD_SIZE={}", build.slice_mode, build.piece_size, build.shard_size),
            format!("COMPILE_FLAGS=({})", compile_flags.join(" ")),
            format!("LINK_FLAGS=({})", link_flags.join(" ")),
            format!("LLVM_OPTIONS=({})", build.llvm_options.join(" ")),
            format!("REMARKS=({})", if build.has_remarks { "-Rpass-analysis=kernel-resource-usage" } else { "" }),
        ];
        self.sandbox
            .write("commands.sh", format!("{}\n\n{}", settings.join("\n"), include_str!("../support/cut_steps.sh")));
    }

    /// Runs shell commands that may call the functions of `commands.sh`.
    fn run_step(&self, commands: &str) -> String {
        self.sandbox.sh(&format!("source commands.sh\n{commands}"))
    }

    fn read_text(&self, file: &str) -> String {
        String::from_utf8_lossy(&self.sandbox.read(file)).into_owned()
    }

    /// Compiles and links the program, compares the two links, and runs the program if an emulator can.
    fn build_and_check(&self) -> Outcome {
        if self.build.runs {
            self.run_step("compile_all; link_both_ways *.o");
        } else {
            self.run_step("compile_device; link_both_ways *.bc");
        }

        let cut = self.read_link("cut");
        let uncut = self.read_link("uncut");
        let mut outcome = Outcome { is_amd: self.build.is_amd(), was_cut: cut.was_cut(), ..Outcome::default() };
        outcome.failures = comparison::compare(&cut, &uncut);
        if self.build.shard_size > 0 {
            outcome.was_sharded = uncut.was_sharded();
            outcome.failures.extend(comparison::compare_with_unsharded(&uncut, &self.read_link("unsharded")));
        }
        self.check_control(&uncut, &mut outcome);
        if self.build.runs && cut.image.is_some() {
            self.check_run(&mut outcome);
        }
        outcome
    }

    /// Reads the log and the image of the link `name`, which is `cut`, `uncut` or `unsharded`.
    fn read_link(&self, name: &str) -> Link {
        let log = self.read_text(&format!("{name}.log"));
        if !self.sandbox.path(name).exists() {
            return Link { log, image: None };
        }
        let bytes = self.sandbox.read(name);
        let kernels = if self.build.is_amd() {
            kernel_fields::read_code_object(&bytes)
        } else {
            kernel_fields::read_cubin(&bytes, &self.read_text(&format!("{name}.usage")))
        };
        let names = self.read_text(&format!("{name}.names"));
        assert!(names.contains("::kernel0(long*)"), "no kernel is among the demangled names:\n{names}");
        let unreadable_names: BTreeSet<String> =
            names.lines().filter(|name| name.starts_with("_Z")).map(str::to_owned).collect();
        Link { log, image: Some(Image { kernels, unreadable_names }) }
    }

    /// Checks that the control was linked, was not cut, and has all that is compared. Otherwise the comparison shows nothing.
    fn check_control(&self, uncut: &Link, outcome: &mut Outcome) {
        if uncut.was_cut() {
            outcome.failures.push(Finding::new("the control was cut too", "see uncut.log"));
        }
        let Some(image) = &uncut.image else {
            let errors = format!("{:?}", uncut.errors());
            self.run_step("compile_all; link_control");
            if self.sandbox.path("control.app").exists() {
                outcome
                    .failures
                    .push(Finding::new("the uncut link fails, and clang-linker-wrapper's does not", errors));
            } else {
                outcome.excuses.push(Finding::new("the uncut link fails, as clang-linker-wrapper's does", errors));
            }
            return;
        };
        if image.kernels.len() != self.program.kernel_count {
            outcome.failures.push(Finding::new("the control lacks a kernel", format!("{:?}", image.kernels.keys())));
        }
        if self.build.has_remarks && uncut.log.matches("Function Name: ").count() < self.program.kernel_count {
            outcome.failures.push(Finding::new("the control lacks a kernel's remarks", "see uncut.log"));
        }
    }

    /// Runs the cut program. If that is wrong, runs the uncut one and `clang-linker-wrapper`'s too, to say who is to blame.
    fn check_run(&self, outcome: &mut Outcome) {
        self.run_step("run_reference; link_program cut; run_program cut");
        let Some(mistake) = self.first_mistake("cut") else {
            outcome.ran_right = true;
            return;
        };
        self.run_step("link_program uncut; run_program uncut; link_control; run_program control");
        match (self.first_mistake("uncut"), self.first_mistake("control")) {
            (None, _) => outcome.failures.push(Finding::new("only the cut program is wrong", mistake)),
            (Some(_), None) => {
                outcome
                    .failures
                    .push(Finding::new("the program is wrong uncut too, and clang-linker-wrapper's is right", mistake));
            }
            (Some(_), Some(control_mistake)) => {
                let detail = format!("{mistake}; clang-linker-wrapper's {control_mistake}");
                outcome
                    .failures
                    .push(Finding::new("the program is wrong uncut too, as clang-linker-wrapper's is", detail));
            }
        }
    }

    /// Describes how the output of the program `name` differs from what the host computed, if it does.
    fn first_mistake(&self, name: &str) -> Option<String> {
        let expected = self.read_text("expected");
        let printed = self.read_text(&format!("{name}.printed"));
        if printed == expected {
            return None;
        }
        for line in printed.lines() {
            if !expected.lines().any(|expected_line| expected_line == line) {
                return Some(format!("prints `{line}`"));
            }
        }
        Some("prints too little".to_owned())
    }
}
