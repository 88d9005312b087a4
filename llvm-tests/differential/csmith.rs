//! Csmith's programs give the same checksum as device code as they do natively. `trial.rs` says how to try other seeds.
//!
//! Csmith proves a program free of undefined behaviour for one run of `func_1`, from the start. So that run is split
//! into steps, with one kernel for each, and another kernel takes the checksum. The kernels share every variable.

use crate::differential::trial::{Program, Source, try_seeds};
use crate::support::platform::Platform;
use crate::support::{MAJOR, Sandbox};
use fastrand::Rng;
use std::ops::Range;

/// The builds for different versions of LLVM test different programs.
const USUAL_SEEDS: Range<u64> = match MAJOR {
    19 => 0..10,
    23 => 22..34,
    _ => 10..22,
};

const MAX_STEPS: usize = 4;

#[test]
fn programs_of_even_seeds_keep_their_checksum() {
    try_seeds(USUAL_SEEDS, 0, write_program);
}

#[test]
fn programs_of_odd_seeds_keep_their_checksum() {
    try_seeds(USUAL_SEEDS, 1, write_program);
}

/// Draws Csmith's seeds until one gives a program that ends soon and has enough statements to split. Writes that as a
/// program with kernels, and returns it with its checksum.
fn write_program(random: &mut Rng, _: Platform, sandbox: &Sandbox) -> (Program, String) {
    loop {
        let first_seed = random.u32(..1 << 30);
        let checksum = sandbox
            .sh(&format!("source \"$ROOT/llvm-tests/differential/support/find_csmith_program.sh\" {first_seed}"));

        let text = String::from_utf8(sandbox.read("original.cc")).unwrap();
        let original = CsmithProgram::parse(&text);
        if !checksum.is_empty() && original.statements.len() > 2 {
            let program = original.split_into_kernels(random);
            program.write(sandbox);
            return (program, checksum);
        }
    }
}

/// The text of a program as Csmith wrote it, taken apart.
struct CsmithProgram<'a> {
    /// The types, the global variables, and all functions but `func_1` and `main`.
    shared_definitions: String,
    /// The definitions of the local variables of `func_1`.
    locals: Vec<&'a str>,
    /// The top-level statements of `func_1`.
    statements: Vec<String>,
    /// What `main` does after it has called `func_1`.
    checksum_code: &'a str,
}

/// The device function that one kernel calls.
struct Step {
    name: String,
    body: String,
}

fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}

impl<'a> CsmithProgram<'a> {
    /// Takes `text` apart, relying on Csmith's indentation.
    fn parse(text: &'a str) -> Self {
        let (before_main, main) = text.split_once("int main (void)").unwrap();
        let (before_func_1, rest) = before_main.split_once(" func_1(void)\n{").unwrap();
        let (body, after_func_1) = rest.split_once("\n}\n").unwrap();
        let shared_definitions = format!("{}\n{after_func_1}", before_func_1.rsplit_once('\n').unwrap().0);
        let checksum_code = main.split_once("func_1();").unwrap().1.split_once("platform_main_end").unwrap().0;

        let mut locals = Vec::new();
        let mut statements: Vec<String> = Vec::new();
        for line in body.lines().filter(|line| !line.trim().is_empty()) {
            let code = &line["    ".len()..];
            if starts_with_any(code, &["const ", "struct ", "int", "uint"]) {
                locals.push(code);
            } else if starts_with_any(code, &[" ", "{", "}", "else"]) {
                *statements.last_mut().unwrap() += &format!("{line}\n");
            } else {
                statements.push(format!("{line}\n"));
            }
        }
        Self { shared_definitions, locals, statements, checksum_code }
    }

    /// Returns a program that launches a kernel for each step, passing each one the result of the one before.
    fn split_into_kernels(&self, random: &mut Rng) -> Program {
        let mut device = self.device_definitions(random);
        let mut host = String::new();
        let mut launches = String::from("1");
        let mut kernels = Vec::new();
        for Step { name, body } in self.steps() {
            let kernel = format!("{name}_kernel");
            device += &format!("static D long {name}(long goes_on) {{\n{body}\n}}\n");
            host += &format!("KERNEL_HEAD({kernel}) SINGLE({name})\n");
            launches = format!("LAUNCH({kernel}, {launches})");
            kernels.push(kernel);
        }

        let device = device.replace("#include \"csmith.h\"", "");
        let text = format!(
            "#include \"program.h\"\nBEGIN_DEVICE\n{device}END_DEVICE\n{host}int main() {{ printf(\"%ld\\n\", {launches}); }}\n"
        );
        let header = "#include \"csmith.h\"\n#pragma clang diagnostic ignored \"-Wc++11-narrowing\"\n".into();
        Program { header, linked: vec![Source { name: "main".into(), text }], archived: Vec::new(), kernels }
    }

    /// Returns the variables and functions that the steps share, as device code. Some functions may not be inlined.
    fn device_definitions(&self, random: &mut Rng) -> String {
        let mut device = String::new();
        for line in self.shared_definitions.lines() {
            let inlining = if line.contains(" func_") && random.bool() { "NOINLINE " } else { "" };
            match line.strip_prefix("static ") {
                Some(declaration) => device += &format!("static D {inlining}{declaration}\n"),
                None => device += &format!("{line}\n"),
            }
        }

        // The locals become globals. Living longer is harmless, and Csmith gives each a unique name and a constant value.
        for local in &self.locals {
            device += &format!("static D {local}\n");
        }
        device
    }

    /// Returns the statements of `func_1` as a few steps, and then a step that computes the checksum.
    fn steps(&self) -> Vec<Step> {
        let mut steps = Vec::new();
        for (number, statements) in self.statements.chunks(self.statements.len().div_ceil(MAX_STEPS)).enumerate() {
            // A step's result says whether the run goes on. A `return` in `func_1` ends the run.
            let code = statements.concat().replace("return ", "return 0; (void)");
            steps.push(Step {
                name: format!("step{number}"),
                body: format!("if (!goes_on) return 0;\n{code}return 1;"),
            });
        }

        let body = format!("int i, j, k, print_hash_value = 0;{}return crc32_context;", self.checksum_code);
        steps.push(Step { name: "checksum".into(), body });
        steps
    }
}
