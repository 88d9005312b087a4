//! After each of a series of random edits, renames and moves, a cached link gives a cold link's bytes and the right answers.
//!
//! The programs are made to confuse a cache. Their kernels are static, and have few names and few bodies among them.
//! Their two files are both named `k.cpp`. `OFFLINK_TEST_SEEDS=FIRST..END` tries other seeds than the usual ones.

use crate::differential::trial::chosen_seeds;
use crate::support::platform::Platform;
use crate::support::{Sandbox, assert_lacks, number_after};
use fastrand::Rng;

const KERNEL_NAMES: [&str; 6] = ["alpha", "beta", "gamma", "delta", "step_l2", "step_l21"];
const FILE_COUNT: usize = 2;

/// A job is compiled under canonical names, in which a placeholder replaces each part that edits and moves change.
/// Every placeholder starts with this text, and none may reach the user.
const PLACEHOLDER: &str = "OfflinkN";

/// The start of each source file. A kernel calls one of the three templates.
const DEVICE_FUNCTIONS: &str = r#"#include "generated.h"
            BEGIN_DEVICE
            static NOINLINE D long apart(long x) { return x * 3; }
            static NOINLINE D long letter(const char *text, long at) { return text[at & 1]; }
            template <int K> D long form0(long x) { return x + K; }
            template <int K> static D long form1(long x) { return apart(x) + apart(K); }
            template <int K> static D long form2(long x) { return letter("ab", x) + K; }
            END_DEVICE
        "#;

/// Kernels with the same form and the same constant differ only in name.
#[derive(Clone, Copy)]
struct Kernel {
    name: &'static str,
    /// The number of the template in `DEVICE_FUNCTIONS` that the kernel calls.
    form: u8,
    constant: i64,
}

impl Kernel {
    /// Returns what the kernel computes from the argument 5.
    fn expected_result(&self) -> i64 {
        match self.form {
            0 => 5 + self.constant,
            1 => 15 + 3 * self.constant,
            _ => i64::from(b'b') + self.constant,
        }
    }
}

#[derive(Clone)]
struct SourceFile {
    /// The directory's name is this number.
    directory: u32,
    comment_lines: usize,
    /// The value of a macro on the compiler's command line that nothing uses.
    unused_macro: u32,
    kernels: Vec<Kernel>,
}

impl SourceFile {
    /// Creates a file of four kernels, of which the first and the last differ only in name.
    fn new(random: &mut Rng, directory: u32) -> Self {
        let mut file = Self { directory, comment_lines: 0, unused_macro: 0, kernels: Vec::new() };
        for _ in 0..3 {
            file.kernels.push(file.new_kernel(random));
        }
        file.kernels.push(Kernel { name: file.new_kernel(random).name, ..file.kernels[0] });
        file
    }

    /// Returns a random kernel whose name this file does not have yet.
    fn new_kernel(&self, random: &mut Rng) -> Kernel {
        let mut free_names = KERNEL_NAMES.to_vec();
        free_names.retain(|&name| self.kernels.iter().all(|kernel| kernel.name != name));
        let name = random.choice(free_names).unwrap();
        Kernel { name, form: random.u8(..3), constant: random.i64(1..3) }
    }

    /// Returns which of the program's files this is, wherever it has moved.
    fn number(&self) -> usize {
        self.directory as usize % FILE_COUNT
    }

    fn text(&self) -> String {
        let mut text = "//\n".repeat(self.comment_lines) + DEVICE_FUNCTIONS;
        let mut launches = String::new();
        for Kernel { name, form, constant } in &self.kernels {
            text += &format!("static KERNEL_HEAD({name}) SINGLE(form{form}<{constant}>)\n");
            launches += &format!("printf(\"{name} %ld\\n\", LAUNCH({name}, 5));");
        }
        text + &format!("void run{}() {{ {launches} }}\n", self.number())
    }

    /// Returns the commands that save the file `new` as this file, by renaming it as many editors do, and compile it.
    fn save_and_compile_commands(&self, flags: &str) -> String {
        let Self { directory, unused_macro, .. } = self;
        format!(
            "mkdir -p {directory}; mv new {directory}/k.cpp
            compile_for {flags} -I$FIXTURES/generated -DUNUSED={unused_macro} {directory}/k.cpp -o {}.o",
            self.number()
        )
    }
}

#[derive(Clone, Copy, Debug)]
enum Edit {
    AddComment,
    MoveFile,
    ChangeUnusedMacro,
    SwapKernels,
    SwapKernelNames,
    RenameKernel,
    AddKernel,
    RemoveKernel,
    ChangeConstant,
    SwapLinkOrder,
}

impl Edit {
    const ALL: [Self; 10] = [
        Self::AddComment,
        Self::MoveFile,
        Self::ChangeUnusedMacro,
        Self::SwapKernels,
        Self::SwapKernelNames,
        Self::RenameKernel,
        Self::AddKernel,
        Self::RemoveKernel,
        Self::ChangeConstant,
        Self::SwapLinkOrder,
    ];

    /// Makes this edit to a random file and, where the edit needs them, to one or two of its kernels.
    fn apply(self, random: &mut Rng, files: &mut [SourceFile]) {
        let file = &mut files[random.usize(..FILE_COUNT)];
        let kernel_count = file.kernels.len();
        let one = random.usize(..kernel_count);
        let other = (one + random.usize(1..kernel_count)) % kernel_count;

        match self {
            Self::AddComment => file.comment_lines += random.usize(1..120),
            Self::MoveFile => file.directory += FILE_COUNT as u32,
            Self::ChangeUnusedMacro => file.unused_macro += 1,
            Self::SwapKernels => file.kernels.swap(one, other),
            Self::SwapKernelNames => {
                let name = file.kernels[one].name;
                file.kernels[one].name = file.kernels[other].name;
                file.kernels[other].name = name;
            }
            Self::RenameKernel => file.kernels[one].name = file.new_kernel(random).name,
            Self::AddKernel => file.kernels.insert(one, file.new_kernel(random)),
            Self::RemoveKernel => {
                file.kernels.remove(one);
            }
            Self::ChangeConstant => file.kernels[one].constant += 1,
            Self::SwapLinkOrder => files.swap(0, 1),
        }
    }

    fn leaves_code_unchanged(self) -> bool {
        matches!(self, Self::AddComment | Self::MoveFile | Self::ChangeUnusedMacro)
    }
}

/// One seed's program, and how it is built.
struct Project {
    sandbox: Sandbox,
    platform: Platform,
    compile_flags: &'static str,
    link_options: &'static str,
    /// The files in link order.
    files: Vec<SourceFile>,
    /// The commands and the text from which each object was last compiled, by the file's number.
    last_compiled: [String; FILE_COUNT],
}

impl Project {
    /// Compiles what has changed, links, and checks what the program prints. Returns what the cached link printed.
    fn build_and_run(&mut self) -> String {
        self.compile_changed_files();
        let link_output = self.link_cold_and_cached();
        assert_eq!(self.sandbox.on(self.platform, "run_on ./app"), self.expected_output());
        link_output
    }

    fn compile_changed_files(&mut self) {
        for file in &self.files {
            let commands = file.save_and_compile_commands(self.compile_flags);
            let inputs = commands.clone() + &file.text();
            if self.last_compiled[file.number()] != inputs {
                self.sandbox.write("new", file.text());
                self.sandbox.on(self.platform, &commands);
                self.last_compiled[file.number()] = inputs;
            }
        }
    }

    /// Links `app` without the cache and with it, checks that both give the same bytes, and returns what the second printed.
    fn link_cold_and_cached(&self) -> String {
        let objects = format!("main.o {}.o {}.o", self.files[0].number(), self.files[1].number());
        let link = format!("link_for {objects} {} -o app -Wl,--offlink-stats,--wrapper-verbose", self.link_options);
        self.sandbox.on(self.platform, &format!("{link},--offlink-cache=off; mv app cold"));
        let output = self.sandbox.on(self.platform, &link);

        let program = self.sandbox.read("app");
        assert!(program == self.sandbox.read("cold"), "the cached link differs from a cold one");
        assert!(memchr::memmem::find(&program, PLACEHOLDER.as_bytes()).is_none(), "the program has a placeholder");
        assert_lacks(&output, &[PLACEHOLDER]);
        assert_eq!(output.matches("offlink: cache miss: ").count() as u64, cache_misses(&output), "{output}");
        output
    }

    fn expected_output(&self) -> String {
        let mut files = self.files.clone();
        files.sort_by_key(SourceFile::number);

        let mut output = String::new();
        for file in &files {
            for kernel in &file.kernels {
                output += &format!("{} {}\n", kernel.name, kernel.expected_result());
            }
        }
        output
    }
}

fn cache_misses(link_output: &str) -> u64 {
    number_after(link_output, "cache misses:").unwrap()
}

/// Builds one seed's program, and again after each kind of edit, in a random order.
fn try_seed(seed: u64) {
    let mut random = Rng::with_seed(seed);
    let platform = Platform::ALL[seed as usize % Platform::ALL.len()];
    let compile_flags = random.choice(["-O2", "-O2", "-O1 -gline-tables-only", "-O0"]).unwrap();
    let link_options = ["", "-Wl,--offlink-slice=kernel", "-Wl,--offlink-piece-size=1"][random.usize(..3)];
    let mut files = Vec::new();
    for directory in 0..FILE_COUNT as u32 {
        files.push(SourceFile::new(&mut random, directory));
    }
    let mut edits = Edit::ALL;
    random.shuffle(&mut edits);

    let sandbox = Sandbox::with(&[("main.cpp", "void run0(), run1(); int main() { run0(); run1(); }")]);
    sandbox.sh("clang++ -c main.cpp");
    let mut project =
        Project { sandbox, platform, compile_flags, link_options, files, last_compiled: Default::default() };
    println!("seed {seed}, {platform:?}, {compile_flags} {link_options}");
    project.build_and_run();

    // Line tables hold lines and directories, and an image for the CPU holds its kernels' names as data.
    let depends_on_source_locations = compile_flags.contains("-g") || platform == Platform::Cpu;
    for edit in edits {
        println!("    {edit:?}");
        edit.apply(&mut random, &mut project.files);
        let link_output = project.build_and_run();
        if edit.leaves_code_unchanged() && !depends_on_source_locations {
            assert_eq!(cache_misses(&link_output), 0, "{link_output}");
        }
    }
}

#[test]
fn after_any_edit_a_cached_link_equals_a_cold_one() {
    let usual_seeds = 0..Platform::ALL.len() as u64 + 2;
    for seed in chosen_seeds().unwrap_or(usual_seeds) {
        try_seed(seed);
    }
}
