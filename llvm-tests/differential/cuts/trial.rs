//! Compiles one seed's program, links it cut and uncut, runs it if an emulator can, and says what went wrong.

use super::build::Build;
use super::comparison::{self, Finding, Image, Link};
use super::figures;
use super::program::{self, Program};
use crate::support::Sandbox;
use fastrand::Rng;
use std::collections::BTreeSet;

#[derive(Default)]
pub struct Outcome {
    pub is_amd: bool,
    pub was_cut: bool,
    pub ran_right: bool,
    pub faults: Vec<Finding>,
    /// Links that the peer refuses too, such as one whose stack is over the hardware's limit.
    pub excuses: Vec<Finding>,
}

pub fn try_seed(seed: u64) -> Outcome {
    let mut random = Rng::with_seed(seed);
    let build = Build::choose(seed, &mut random);
    let program = program::generate(&mut random, &build);
    let trial = Trial { sandbox: Sandbox::new(), build, program };
    trial.write_files();
    let outcome = trial.judge();

    let cutting = if outcome.was_cut { "cut" } else { "not cut" };
    let verdict = if outcome.faults.is_empty() { "the same" } else { "FAILED" };
    let mut text = format!("seed {seed}, {}: {cutting}, {verdict}\n", trial.build);
    for finding in outcome.faults.iter().chain(&outcome.excuses) {
        text += &format!("    {}: {}\n", finding.kind, finding.detail);
    }
    if !outcome.faults.is_empty() {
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
    /// `commands.sh` has the seed's settings, for the functions of `cut_steps.sh`.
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
            format!("SLICE_MODE={} PIECE_SIZE={}", build.slice_mode, build.piece_size),
            format!("COMPILE_FLAGS=({})", compile_flags.join(" ")),
            format!("LINK_FLAGS=({})", link_flags.join(" ")),
            format!("LLVM_OPTIONS=({})", build.llvm_options.join(" ")),
            format!("REMARKS=({})", if build.has_remarks { "-Rpass-analysis=kernel-resource-usage" } else { "" }),
        ];
        self.sandbox
            .write("commands.sh", format!("{}\n\n{}", settings.join("\n"), include_str!("../support/cut_steps.sh")));
    }

    fn step(&self, commands: &str) -> String {
        self.sandbox.sh(&format!("source commands.sh\n{commands}"))
    }

    fn text(&self, file: &str) -> String {
        String::from_utf8_lossy(&self.sandbox.read(file)).into_owned()
    }

    fn judge(&self) -> Outcome {
        self.step(if self.build.runs {
            "compile_all; link_both_ways *.o"
        } else {
            "compile_device; link_both_ways *.bc"
        });
        let cut = self.read_link("cut");
        let uncut = self.read_link("uncut");
        let mut outcome = Outcome { is_amd: self.build.is_amd(), was_cut: cut.was_cut(), ..Outcome::default() };
        outcome.faults = comparison::compare(&cut, &uncut);
        self.check_control(&uncut, &mut outcome);
        if self.build.runs && cut.image.is_some() {
            self.check_run(&mut outcome);
        }
        outcome
    }

    fn read_link(&self, name: &str) -> Link {
        let log = self.text(&format!("{name}.log"));
        if !self.sandbox.path(name).exists() {
            return Link { log, image: None };
        }
        let bytes = self.sandbox.read(name);
        let figures = if self.build.is_amd() {
            figures::of_code_object(&bytes)
        } else {
            figures::of_cubin(&bytes, &self.text(&format!("{name}.usage")))
        };
        let names = self.text(&format!("{name}.names"));
        assert!(names.contains("::kernel0(long*)"), "no kernel is among the demangled names:\n{names}");
        let unreadable_names: BTreeSet<String> =
            names.lines().filter(|name| name.starts_with("_Z")).map(str::to_owned).collect();
        Link { log, image: Some(Image { figures, unreadable_names }) }
    }

    /// The comparison means something only if the control is whole, uncut, and has all that is compared.
    fn check_control(&self, uncut: &Link, outcome: &mut Outcome) {
        if uncut.was_cut() {
            outcome.faults.push(Finding::new("the control was cut too", "see uncut.log"));
        }
        let Some(image) = &uncut.image else {
            let errors = format!("{:?}", uncut.errors());
            self.step("compile_all; link_program_with_peer");
            if self.sandbox.path("peer.app").exists() {
                outcome.faults.push(Finding::new("the uncut link fails, and the peer's does not", errors));
            } else {
                outcome.excuses.push(Finding::new("the uncut link fails, as the peer's does", errors));
            }
            return;
        };
        if image.figures.len() != self.program.kernel_count {
            outcome.faults.push(Finding::new("the control lacks a kernel", format!("{:?}", image.figures.keys())));
        }
        if self.build.has_remarks && uncut.log.matches("Function Name: ").count() < self.program.kernel_count {
            outcome.faults.push(Finding::new("the control lacks a kernel's remarks", "see uncut.log"));
        }
    }

    fn check_run(&self, outcome: &mut Outcome) {
        self.step("run_reference; link_program cut; run_program cut");
        let Some(mistake) = self.first_mistake("cut") else {
            outcome.ran_right = true;
            return;
        };
        self.step("link_program uncut; run_program uncut; link_program_with_peer; run_program peer");
        match (self.first_mistake("uncut"), self.first_mistake("peer")) {
            (None, _) => outcome.faults.push(Finding::new("only the cut program is wrong", mistake)),
            (Some(_), None) => {
                outcome.faults.push(Finding::new("the program is wrong uncut too, and the peer's is right", mistake));
            }
            (Some(_), Some(of_peer)) => {
                let detail = format!("{mistake}; the peer's {of_peer}");
                outcome.faults.push(Finding::new("the program is wrong uncut too, as the peer's is", detail));
            }
        }
    }

    /// Compares what the program `name` printed with what the host computed.
    fn first_mistake(&self, name: &str) -> Option<String> {
        let expected = self.text("expected");
        let printed = self.text(&format!("{name}.printed"));
        if printed == expected {
            return None;
        }
        Some(match printed.lines().find(|line| !expected.lines().any(|right| right == *line)) {
            Some(line) => format!("prints `{line}`"),
            None => "prints too little".to_owned(),
        })
    }
}
