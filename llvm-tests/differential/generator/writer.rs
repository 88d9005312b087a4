//! The text of a program while it grows, and the choices that every feature makes.

use crate::differential::trial::{Program, UNWANTED_KERNEL};
use crate::support::platform::Platform;
use fastrand::Rng;

/// `main.cpp` and `file1.cpp` are named on the link line. Any other file is in the archive.
pub const NAMED_FILES: usize = 2;

#[derive(Default)]
pub struct File {
    pub device: String,
    pub host: String,
}

pub struct Writer {
    pub random: Rng,
    pub platform: Platform,
    /// What every file includes.
    pub header: File,
    pub files: Vec<File>,
    /// Statements that the host runs, in any order and from any file.
    pub host_steps: Vec<String>,
    /// Expressions for what has one address in the whole program, or one in each file.
    pub variable_addresses: Vec<String>,
    pub function_addresses: Vec<String>,
}

impl Writer {
    pub fn new(mut random: Rng, platform: Platform) -> Self {
        let files = (0..NAMED_FILES + random.usize(..=1)).map(|_| File::default()).collect();
        Self {
            random,
            platform,
            header: File::default(),
            files,
            host_steps: Vec::new(),
            variable_addresses: Vec::new(),
            function_addresses: Vec::new(),
        }
    }

    pub fn is_openmp(&self) -> bool {
        !matches!(self.platform, Platform::Cuda | Platform::Hip)
    }

    pub fn is_nvptx(&self) -> bool {
        matches!(self.platform, Platform::Cuda | Platform::OpenMpNvidia)
    }

    pub fn any_file(&mut self) -> usize {
        self.random.usize(..self.files.len())
    }

    pub fn number(&mut self) -> u32 {
        self.random.u32(1..999)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    pub fn inlining(&mut self) -> &'static str {
        self.pick(&["", "NOINLINE"])
    }

    /// Adds device code to the header.
    pub fn declare(&mut self, text: &str) {
        self.header.device += &format!("{text}\n");
    }

    /// Adds device code to one file.
    pub fn add(&mut self, file: usize, text: &str) {
        self.files[file].device += &format!("{text}\n");
    }

    pub fn add_anywhere(&mut self, text: &str) {
        let file = self.any_file();
        self.add(file, text);
    }

    /// Defines a variable or function that every file can use. `rest` is its initializer or body.
    pub fn define_in(&mut self, file: usize, declaration: &str, rest: &str) {
        self.declare(&format!("extern D {declaration};"));
        self.add(file, &format!("D {declaration} {rest}"));
    }

    pub fn define(&mut self, declaration: &str, rest: &str) {
        let file = self.any_file();
        self.define_in(file, declaration, rest);
    }

    /// Defines a function, and chooses whether it may be inlined.
    pub fn define_function(&mut self, declaration: &str, body: &str) {
        let inlining = self.inlining();
        self.define(&format!("{inlining} {declaration}"), body);
    }

    /// Defines a function that the compiler must not copy. Unless it is weak, `openmp-opt` gives its file a private one.
    pub fn define_single_function(&mut self, declaration: &str, body: &str) {
        let binding = if self.is_openmp() { "WEAK" } else { "" };
        self.declare(&format!("D {declaration};"));
        self.add_anywhere(&format!("{binding} D {declaration} {body}"));
    }

    /// The body of a `Function` that calls nothing, and that differs from all others.
    pub fn leaf_body(&mut self) -> String {
        let (variable, number) = (self.variable(), self.number());
        let operator = self.pick(&["+=", "^=", "*"]);
        format!("{{ return ({variable} {operator} x) + {number}; }}")
    }

    /// One of the variables that every program has.
    pub fn variable(&mut self) -> String {
        format!("variable{}", self.random.usize(..super::data::VARIABLES))
    }

    /// Spreads the host's steps over the files, so that each names kernels and variables of the others.
    fn write_main(&mut self) {
        self.random.shuffle(&mut self.host_steps);
        let mut calls = String::new();
        for (number, steps) in std::mem::take(&mut self.host_steps).chunks(5).enumerate() {
            let file = self.any_file();
            self.header.host += &format!("void steps{number}();\n");
            self.files[file].host += &format!("void steps{number}() {{\n{}\n}}\n", steps.join("\n"));
            calls += &format!("steps{number}(); ");
        }
        self.files[0].host += &format!("int main() {{ {calls}}}\n");
    }

    pub fn finish(mut self, kernels: Vec<String>) -> Program {
        self.write_main();
        if self.random.u32(..5) == 0 {
            self.files.push(File {
                device: "static D long spoil(long) { return ++variable0; }\n".into(),
                host: format!("KERNEL_HEAD({UNWANTED_KERNEL}) SINGLE(spoil)\n"),
            });
        }
        let text = |include: &str, File { device, host }: &File| {
            format!("#include \"{include}\"\nBEGIN_DEVICE\n{device}END_DEVICE\n{host}")
        };
        let mut named: Vec<(String, String)> = (self.files.iter().enumerate())
            .map(|(number, file)| {
                (if number == 0 { "main".into() } else { format!("file{number}") }, text("program.h", file))
            })
            .collect();
        let archived = named.split_off(NAMED_FILES);
        Program { header: text("generated.h", &self.header), named, archived, kernels }
    }
}

pub fn strings<const N: usize>(uses: [&str; N]) -> Vec<String> {
    uses.map(String::from).into()
}
