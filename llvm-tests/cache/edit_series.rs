//! After each of a series of random edits, renames and moves, a cached link gives a cold link's bytes and the right answers.
//!
//! The programs are made for a cache to confuse. Their kernels are static, and have few names and few bodies among them.
//! Their files share a name. `OFFLINK_TEST_SEEDS=FIRST..END` tries other seeds than the usual ones.

use crate::cache::edits::misses;
use crate::differential::trial::chosen_seeds;
use crate::support::Sandbox;
use crate::support::platform::Platform;
use fastrand::Rng;

const NAMES: [&str; 6] = ["alpha", "beta", "gamma", "delta", "step_l2", "step_l21"];
const FILES: usize = 2;

#[derive(Clone, Copy)]
struct Kernel {
    name: &'static str,
    /// Kernels of one form and one constant differ only in name.
    form: u8,
    constant: i64,
}

#[derive(Clone)]
struct File {
    folder: u32,
    comment_lines: usize,
    /// A macro that nothing uses.
    definition: u32,
    kernels: Vec<Kernel>,
}

#[derive(Clone, Copy, Debug)]
enum Edit {
    Comment,
    Move,
    Define,
    Swap,
    SwapNames,
    Rename,
    Add,
    Remove,
    Constant,
    SwapFiles,
}

impl Edit {
    const ALL: [Self; 10] = {
        use Edit::*;
        [Comment, Move, Define, Swap, SwapNames, Rename, Add, Remove, Constant, SwapFiles]
    };

    fn apply(self, random: &mut Rng, files: &mut [File]) {
        let file = &mut files[random.usize(..FILES)];
        let (one, other) = (random.usize(..file.kernels.len()), random.usize(1..file.kernels.len()));
        let other = (one + other) % file.kernels.len();
        match self {
            Self::Comment => file.comment_lines += random.usize(1..120),
            Self::Move => file.folder += FILES as u32,
            Self::Define => file.definition += 1,
            Self::Swap => file.kernels.swap(one, other),
            Self::SwapNames => {
                (file.kernels[one].name, file.kernels[other].name) = (file.kernels[other].name, file.kernels[one].name);
            }
            Self::Rename => file.kernels[one].name = file.new_kernel(random).name,
            Self::Add => file.kernels.insert(one, file.new_kernel(random)),
            Self::Remove => drop(file.kernels.remove(one)),
            Self::Constant => file.kernels[one].constant += 1,
            Self::SwapFiles => files.swap(0, 1),
        }
    }
}

impl File {
    fn new(random: &mut Rng, folder: u32) -> Self {
        let mut file = Self { folder, comment_lines: 0, definition: 0, kernels: Vec::new() };
        for _ in 0..3 {
            file.kernels.push(file.new_kernel(random));
        }
        file.kernels.push(Kernel { name: file.new_kernel(random).name, ..file.kernels[0] });
        file
    }

    fn new_kernel(&self, random: &mut Rng) -> Kernel {
        let is_free = |name: &&str| self.kernels.iter().all(|kernel| kernel.name != *name);
        let name = random.choice(Vec::from_iter(NAMES.into_iter().filter(is_free))).unwrap();
        Kernel { name, form: random.u8(..3), constant: random.i64(1..3) }
    }

    /// Which of the files it is, wherever it has moved.
    fn number(&self) -> u32 {
        self.folder % FILES as u32
    }

    fn text(&self) -> String {
        let mut text = "//\n".repeat(self.comment_lines);
        text += r#"#include "generated.h"
            BEGIN_DEVICE
            static NOINLINE D long apart(long x) { return x * 3; }
            static NOINLINE D long letter(const char *text, long at) { return text[at & 1]; }
            template <int K> D long form0(long x) { return x + K; }
            template <int K> static D long form1(long x) { return apart(x) + apart(K); }
            template <int K> static D long form2(long x) { return letter("ab", x) + K; }
            END_DEVICE
        "#;
        let mut launches = String::new();
        for Kernel { name, form, constant } in &self.kernels {
            text += &format!("static KERNEL_HEAD({name}) SINGLE(form{form}<{constant}>)\n");
            launches += &format!("printf(\"{name} %ld\\n\", LAUNCH({name}, 5));");
        }
        text + &format!("void run{}() {{ {launches} }}\n", self.number())
    }

    fn expected(&self) -> String {
        let line = |&Kernel { name, form, constant }: &Kernel| {
            format!("{name} {}\n", [5 + constant, 15 + 3 * constant, i64::from(b'b') + constant][usize::from(form)])
        };
        self.kernels.iter().map(line).collect()
    }
}

fn try_seed(seed: u64) {
    let (mut random, platform) = (Rng::with_seed(seed), Platform::ALL[seed as usize % Platform::ALL.len()]);
    let sandbox = Sandbox::with(&[("main.cpp", "void run0(), run1(); int main() { run0(); run1(); }")]);
    let flags = random.choice(["-O2", "-O2", "-O1 -gline-tables-only", "-O0"]).unwrap();
    let options = ["", "-Wl,--offlink-slice=kernel", "-Wl,--offlink-piece-size=1"][random.usize(..3)];
    let mut files: Vec<File> = (0..FILES as u32).map(|folder| File::new(&mut random, folder)).collect();
    let (mut edits, mut compiled) = (Edit::ALL, vec![String::new(); FILES]);
    random.shuffle(&mut edits);
    sandbox.sh("clang++ -c main.cpp");

    for edit in std::iter::once(None).chain(edits.map(Some)) {
        println!("seed {seed}, {platform:?}, {flags} {options}: {edit:?}");
        edit.into_iter().for_each(|edit| edit.apply(&mut random, &mut files));
        for file @ File { folder, definition, .. } in &files {
            let command = format!(
                "mkdir -p {folder}; mv new {folder}/k.cpp
                compile_for {flags} -I$FIXTURES/generated -DUNUSED={definition} {folder}/k.cpp -o {}.o",
                file.number()
            );
            let recipe = command.clone() + &file.text();
            if std::mem::replace(&mut compiled[file.number() as usize], recipe.clone()) != recipe {
                sandbox.write("new", file.text());
                sandbox.on(platform, &command);
            }
        }
        let said =
            sandbox.relink(platform, &format!("main.o {}.o {}.o {options}", files[0].number(), files[1].number()));
        let mut in_order = files.clone();
        in_order.sort_by_key(File::number);
        assert_eq!(sandbox.on(platform, "run_on ./app"), String::from_iter(in_order.iter().map(File::expected)));
        // Line tables hold lines and folders, and an image for the CPU holds its kernels' names as data.
        let hides_places = !flags.contains("-g") && platform != Platform::Cpu;
        if hides_places && matches!(edit, Some(Edit::Comment | Edit::Move | Edit::Define)) {
            assert_eq!(misses(&said), 0, "{said}");
        }
    }
}

#[test]
fn after_any_edit_a_cached_link_equals_a_cold_one() {
    chosen_seeds().unwrap_or(0..Platform::ALL.len() as u64 + 2).for_each(try_seed);
}
