//! Csmith's programs give the same checksum as device code as they do natively. `trial.rs` says how to try others.
//!
//! Csmith proves a program free of undefined behaviour for one run of `func_1`, from the start. So that run is cut
//! into steps, with one kernel for each, and another kernel takes the checksum. They share every variable.

use crate::differential::trial::{Program, try_seeds};
use crate::support::platform::Platform;
use crate::support::{MAJOR, Sandbox};
use fastrand::Rng;
use std::ops::Range;

/// Each build has programs of its own.
const USUAL_SEEDS: Range<u64> = if MAJOR == 19 { 0..10 } else { 10..22 };

const LIMITS: &str = "--max-funcs 5 --max-block-size 4 --max-block-depth 3 --max-expr-complexity 5 \
    --max-array-dim 2 --max-array-len-per-dim 4 --max-struct-fields 4";
/// A jump could cross steps, and GPUs fault on a packed field's address. For OpenMP, clang rejects some static
/// variables with bit-fields. The rest mean something else in C++.
const DIALECT: &str = "--lang-cpp --concise --no-argc --no-hash-value-printf --no-jumps --no-packed-struct \
    --no-bitfields --no-unions --no-volatiles --no-const-struct-union-fields";
const SOURCE_BYTES: Range<usize> = 5_000..20_000;
const LOOP_TURNS: u32 = 3_000;
const MOST_STEPS: usize = 4;

#[test]
fn programs_of_even_seeds_keep_their_checksum() {
    try_seeds(USUAL_SEEDS, 0, write_program);
}

#[test]
fn programs_of_odd_seeds_keep_their_checksum() {
    try_seeds(USUAL_SEEDS, 1, write_program);
}

/// Draws Csmith's seeds until one gives a program of a good size that ends soon.
fn write_program(random: &mut Rng, _: Platform, sandbox: &Sandbox) -> (Program, String) {
    let Range { start: least, end: most } = SOURCE_BYTES;
    loop {
        // Most are too small, so one shell tries many.
        let checksum = sandbox.sh(&format!(
            "for ((seed = {}; ; seed++)); do
              csmith --seed $seed {LIMITS} {DIALECT} >original.cc
              bytes=$(wc -c <original.cc); ((bytes < {least} || bytes >= {most})) || break
            done
            g++ -w -Wno-narrowing -DLOOP_TURNS={LOOP_TURNS} -I\"$FIXTURES/generated\" original.cc -o plain; ./plain",
            random.u32(..1 << 30)
        ));
        let original = String::from_utf8(sandbox.read("original.cc")).unwrap();
        let parts = Parts::of(&original);
        if !checksum.is_empty() && parts.statements.len() > 2 {
            let program = parts.into_program(random);
            program.write(sandbox);
            return (program, checksum);
        }
    }
}

/// The pieces of a program's text, found by Csmith's indentation.
struct Parts<'a> {
    /// Types, variables and all other functions.
    shared: String,
    /// Those of `func_1`.
    locals: Vec<&'a str>,
    statements: Vec<String>,
    /// What `main` does after it has called `func_1`.
    checksum: &'a str,
}

impl<'a> Parts<'a> {
    fn of(text: &'a str) -> Self {
        let (before_main, main) = text.split_once("int main (void)").unwrap();
        let (head, rest) = before_main.split_once(" func_1(void)\n{").unwrap();
        let (body, tail) = rest.split_once("\n}\n").unwrap();
        let shared = format!("{}\n{tail}", head.rsplit_once('\n').unwrap().0);
        let checksum = main.split_once("func_1();").unwrap().1.split_once("platform_main_end").unwrap().0;

        let (mut locals, mut statements) = (Vec::new(), Vec::<String>::new());
        for line in body.lines().filter(|line| !line.trim().is_empty()) {
            let code = &line["    ".len()..];
            let starts_with = |words: &[&str]| words.iter().any(|word| code.starts_with(word));
            if starts_with(&["const ", "struct ", "int", "uint"]) {
                locals.push(code);
            } else if starts_with(&[" ", "{", "}", "else"]) {
                *statements.last_mut().unwrap() += &format!("{line}\n");
            } else {
                statements.push(format!("{line}\n"));
            }
        }
        Self { shared, locals, statements, checksum }
    }

    fn into_program(self, random: &mut Rng) -> Program {
        let mut device = String::new();
        for line in self.shared.lines() {
            let inlining = if line.contains(" func_") && random.bool() { "NOINLINE " } else { "" };
            device += &match line.strip_prefix("static ") {
                Some(declaration) => format!("static D {inlining}{declaration}\n"),
                None => format!("{line}\n"),
            };
        }
        // Living longer is harmless, and Csmith gives each a name of its own and a constant value.
        self.locals.iter().for_each(|local| device += &format!("static D {local}\n"));

        let mut functions = Vec::new();
        for (number, step) in self.statements.chunks(self.statements.len().div_ceil(MOST_STEPS)).enumerate() {
            // A step tells the host whether to go on. A `return` in `func_1` ends the run.
            let code = step.concat().replace("return ", "return 0; (void)");
            functions.push((format!("step{number}"), format!("if (!goes_on) return 0;\n{code}return 1;")));
        }
        let checksum = format!("int i, j, k, print_hash_value = 0;{}return crc32_context;", self.checksum);
        functions.push(("checksum".into(), checksum));

        let (mut host, mut launches, mut kernels) = (String::new(), String::from("1"), Vec::new());
        for (name, body) in functions {
            let kernel = format!("{name}_kernel");
            device += &format!("static D long {name}(long goes_on) {{\n{body}\n}}\n");
            host += &format!("KERNEL_HEAD({kernel}) SINGLE({name})\n");
            launches = format!("LAUNCH({kernel}, {launches})");
            kernels.push(kernel);
        }
        let device = device.replace("#include \"csmith.h\"", "");
        let main = format!(
            "#include \"program.h\"\nBEGIN_DEVICE\n{device}END_DEVICE\n{host}int main() {{ printf(\"%ld\\n\", {launches}); }}\n"
        );
        let header = "#include \"csmith.h\"\n#pragma clang diagnostic ignored \"-Wc++11-narrowing\"\n".into();
        Program { header, named: vec![("main".into(), main)], archived: Vec::new(), kernels }
    }
}
