//! The text of a program while it grows, and the choices that every feature makes.

use crate::differential::trial::{Program, Source, UNWANTED_KERNEL};
use crate::support::platform::Platform;
use fastrand::Rng;

/// `main.cpp` and `file1.cpp` are on the link's command line. Any other file is in the archive.
pub const LINKED_FILES: usize = 2;

/// The device code and the host code of one source file or header.
#[derive(Default)]
pub struct File {
    pub device: String,
    pub host: String,
}

impl File {
    fn text(&self, included_header: &str) -> String {
        format!("#include \"{included_header}\"\nBEGIN_DEVICE\n{}END_DEVICE\n{}", self.device, self.host)
    }
}

pub struct Writer {
    pub random: Rng,
    pub platform: Platform,
    /// The header that every file includes.
    pub header: File,
    pub files: Vec<File>,
    /// Statements that the host runs, in any order and from any file.
    pub host_steps: Vec<String>,
    /// Expressions for the addresses of variables that exist once in the whole program, or once in each file.
    pub variable_addresses: Vec<String>,
    /// Expressions for the addresses of such functions.
    pub function_addresses: Vec<String>,
}

impl Writer {
    pub fn new(mut random: Rng, platform: Platform) -> Self {
        let files = (0..LINKED_FILES + random.usize(..=1)).map(|_| File::default()).collect();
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

    /// Returns the index of a random file.
    pub fn any_file(&mut self) -> usize {
        self.random.usize(..self.files.len())
    }

    /// Returns a small random number that is not zero.
    pub fn number(&mut self) -> u32 {
        self.random.u32(1..999)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    /// Returns, at random, the attribute that forbids inlining or an empty text.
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

    /// Adds device code to a random file.
    pub fn add_anywhere(&mut self, text: &str) {
        let file = self.any_file();
        self.add(file, text);
    }

    /// Defines a variable or function that every file can use. `rest` is its initializer or body.
    pub fn define_in(&mut self, file: usize, declaration: &str, rest: &str) {
        self.declare(&format!("extern D {declaration};"));
        self.add(file, &format!("D {declaration} {rest}"));
    }

    /// Defines, in a random file, a variable or function that every file can use.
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

    /// Returns the body of a `Function` that calls nothing, and that differs from all others.
    pub fn leaf_body(&mut self) -> String {
        let variable = self.variable();
        let number = self.number();
        let operator = self.pick(&["+=", "^=", "*"]);
        format!("{{ return ({variable} {operator} x) + {number}; }}")
    }

    /// Returns the name of one of the variables that every program has.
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

    /// Writes `main` and returns the finished program. Some programs get an archive member that must not be extracted.
    pub fn finish(mut self, kernels: Vec<String>) -> Program {
        self.write_main();
        if self.random.u32(..5) == 0 {
            self.files.push(File {
                device: "static D long spoil(long) { return ++variable0; }\n".into(),
                host: format!("KERNEL_HEAD({UNWANTED_KERNEL}) SINGLE(spoil)\n"),
            });
        }

        let mut linked = Vec::new();
        for (number, file) in self.files.iter().enumerate() {
            let name = if number == 0 { "main".into() } else { format!("file{number}") };
            linked.push(Source { name, text: file.text("program.h") });
        }
        let archived = linked.split_off(LINKED_FILES);
        Program { header: self.header.text("generated.h"), linked, archived, kernels }
    }
}

/// Converts string literals to owned strings.
pub fn strings<const N: usize>(uses: [&str; N]) -> Vec<String> {
    uses.map(String::from).into()
}
