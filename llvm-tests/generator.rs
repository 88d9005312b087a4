//! Writes seeded programs of several files, full of what is hard to slice.

use fastrand::Rng;

const VARIABLES: usize = 8;
const FUNCTIONS: usize = 10;
/// The first functions call no others, so any pointer may hold them and every program ends.
const LEAVES: usize = 4;
/// How many there are of each rarer thing: pointers, tables, weak functions and so on.
const FEW: usize = 2;
/// `main.cpp` and `file1.cpp` are always named on the link line. The others may be in the archive.
pub const NAMED_FILES: usize = 2;

pub struct Program {
    /// Names and texts. The first is the header, and the last is an archive member that nothing needs.
    pub files: Vec<(String, String)>,
    pub kernels: Vec<String>,
    /// Part of each mutable variable's symbol, and the most variables that have it.
    pub variables: Vec<(String, usize)>,
}

#[derive(Default)]
struct File {
    device: String,
    host: String,
}

struct Writer {
    random: Rng,
    header: String,
    files: Vec<File>,
    kernels: Vec<String>,
    main: Vec<String>,
}

pub fn program(seed: u64) -> Program {
    let mut random = Rng::with_seed(seed);
    let files = (0..random.usize(3..=4)).map(|_| File::default()).collect();
    let mut writer = Writer { random, header: String::new(), files, kernels: Vec::new(), main: Vec::new() };
    writer.write_file_statics();
    writer.write_variables();
    writer.write_functions();
    writer.write_kernels();
    writer.finish()
}

impl Writer {
    fn any_file(&mut self) -> usize {
        self.random.usize(..self.files.len())
    }

    fn define(&mut self, file: usize, declaration: &str, rest: &str) {
        self.header += &format!("extern D {declaration};\n");
        self.files[file].device += &format!("D {declaration} {rest}\n");
    }

    fn define_anywhere(&mut self, declaration: &str, rest: &str) {
        let file = self.any_file();
        self.define(file, declaration, rest);
    }

    /// Every file has its own, under the same names.
    fn write_file_statics(&mut self) {
        for (number, file) in self.files.iter_mut().enumerate() {
            file.device += &format!(
                "static D unsigned file_count = {number};
                static D const unsigned file_table[] = {{{number}, 7, 11, 13}};
                NOINLINE static D unsigned file_step(unsigned x) {{ static unsigned calls; return x * {number} + ++calls; }}\n"
            );
        }
    }

    fn write_variables(&mut self) {
        for number in 0..VARIABLES {
            let start = if self.random.bool() { self.random.u32(..99) } else { 0 };
            self.define_anywhere(&format!("unsigned variable{number}"), &format!("= {start};"));
        }
        for number in 0..FEW {
            let [variable, first, second] = [VARIABLES, LEAVES, LEAVES].map(|count| self.random.usize(..count));
            self.define_anywhere(&format!("unsigned *pointer{number}"), &format!("= &variable{variable};"));
            self.define_anywhere(&format!("Function *callback{number}"), &format!("= function{first};"));
            self.define_anywhere(
                &format!("Function *const jumps{number}[2]"),
                &format!("= {{function{first}, function{second}}};"),
            );
            self.define_anywhere(&format!("const unsigned table{number}[4]"), "= {2, 3, 5, 7};");
            self.define_anywhere(&format!("const void *seen{number}"), ";");
            self.define_anywhere(&format!("Shape *shape{number}"), ";");
            self.define_anywhere(&format!("Room room{number}"), ";");
        }
    }

    fn write_functions(&mut self) {
        for number in 0..FUNCTIONS {
            let (file, body) = (self.any_file(), self.body(if number < LEAVES { 0 } else { number }));
            let inlining = if self.random.bool() { "NOINLINE" } else { "" };
            self.define(file, &format!("{inlining} unsigned function{number}(unsigned x)"), &body);
        }
        for number in 0..FEW {
            let (file, body) = (self.any_file(), self.body(0));
            self.files[file].device += &format!("extern \"C\" D unsigned aliased{number}(unsigned x) {body}\n");
            self.define(file, &format!("unsigned alias{number}(unsigned x)"), &format!("ALIAS(aliased{number});"));

            self.header += &format!("D unsigned weak{number}(unsigned x);\n");
            let strong = self.random.usize(..=NAMED_FILES);
            for file in 0..NAMED_FILES {
                let (binding, body) = (if file == strong { "" } else { "WEAK" }, self.body(0));
                self.files[file].device += &format!("{binding} D unsigned weak{number}(unsigned x) {body}\n");
            }

            let (next, step) = ((number + 1) % FEW, self.statement(0));
            self.define_anywhere(
                &format!("unsigned recurse{number}(unsigned x, unsigned depth)"),
                &format!("{{ {step} return depth ? recurse{next}(x, depth - 1) * 3 + x : x; }}"),
            );
        }
    }

    /// A block that turns `x` into its result. It may call the first `callable` functions.
    fn body(&mut self, callable: usize) -> String {
        let statements: Vec<String> = (0..self.random.usize(1..=3)).map(|_| self.statement(callable)).collect();
        format!("{{ {} return x + {}; }}", statements.join(" "), self.random.u32(1..999))
    }

    fn statement(&mut self, callable: usize) -> String {
        let [variable, leaf, few] = [VARIABLES, LEAVES, FEW].map(|count| self.random.usize(..count));
        let (corners, address) = (self.random.usize(3..5), self.address());
        let callee = self.random.usize(..callable.max(1));
        match self.random.usize(..if callable == 0 { 9 } else { 24 }) {
            0 | 1 => format!("x += variable{variable} += x;"),
            2 => format!("x ^= variable{variable};"),
            3 => "x += file_count += x;".into(),
            4 => "x = file_step(x);".into(),
            5 => format!("x += comdat<{corners}>() += x;"),
            6 => format!("x += table{few}[x % 4] * file_table[x % 4];"),
            7 => format!("x += \"literal{few}\"[x % 8];"),
            8 => format!("x += *pointer{few} += x;"),
            9..=12 => format!("x = function{callee}(x);"),
            13 => format!("x = alias{few}(x);"),
            14 => format!("x = weak{few}(x);"),
            15 => format!("x = recurse{few}(x, x % 4);"),
            16 => format!("x = callback{few}(x);"),
            17 => format!("callback{few} = x % 2 ? function{leaf} : file_step;"),
            18 => format!("x = jumps{few}[x % 2](x);"),
            19 => format!("pointer{few} = x % 2 ? &variable{variable} : &file_count;"),
            20 => format!("shape{few} = new (&room{few}) Polygon<{corners}>;"),
            21 => format!("if (shape{few}) x = shape{few}->scale(x);"),
            22 => format!("x += seen{few} == {address}; seen{few} = {address};"),
            _ => format!("x += callback{few} == function{leaf};"),
        }
    }

    fn address(&mut self) -> String {
        let few = self.random.usize(..FEW);
        let things = [
            format!("&variable{few}"),
            format!("function{few}"),
            format!("table{few}"),
            format!("weak{few}"),
            format!("alias{few}"),
            format!("&comdat<{}>()", few + 3),
            "file_table".into(),
            "file_step".into(),
        ];
        format!("(const void *){}", things[self.random.usize(..things.len())])
    }

    fn add_kernel(&mut self, file: usize, parameter: &str, body: &str) -> String {
        let name = format!("kernel{}", self.kernels.len());
        self.files[file].device += &format!("static D long {name}_body({parameter} x) {body}\n");
        self.files[file].host += &format!("DEFINE_LAUNCH({name}, {name}_body)\n");
        self.kernels.push(name.clone());
        name
    }

    fn write_kernels(&mut self) {
        for file in 0..self.files.len() {
            // With none, only device code can pull the file from the archive.
            let count = self.random.usize(usize::from(file < NAMED_FILES)..=3);
            for _ in 0..count {
                let body = self.body(FUNCTIONS);
                let name = self.add_kernel(file, "unsigned", &body);
                self.main.extend([1, 2, 3].map(|input| format!("SHOW(LAUNCH({name}, {input}));")));
            }
            if count > 0 && self.random.bool() {
                // Additions give the same sum in any order of construction.
                let variable = self.random.usize(..VARIABLES);
                self.files[file].device += &format!(
                    "#ifndef GPU_LANGUAGE\nstatic struct Start{file} {{ Start{file}() {{ variable{variable} += {}; }} }} start;\n#endif\n",
                    file + 1
                );
            }
        }
        // An address that goes through the host must be the same in the next kernel.
        let address = self.address();
        let [giver, taker] = [(); 2].map(|()| self.random.usize(..NAMED_FILES));
        let gives = self.add_kernel(giver, "long", &format!("{{ return (long){address}; }}"));
        let takes = self.add_kernel(taker, "long", &format!("{{ return x == (long){address}; }}"));
        self.main.push(format!("SHOW(LAUNCH({takes}, LAUNCH({gives}, 0)));"));
        self.random.shuffle(&mut self.main);
    }

    fn finish(mut self) -> Program {
        self.files[0].host += &format!("int main() {{\n{}\n}}\n", self.main.join("\n"));
        let count = self.files.len();
        self.files.push(File {
            device: "static D long spoil(long) { return ++variable0; }\n#ifndef GPU_LANGUAGE\nlong spoiled = spoil(0);\n#endif\n".into(),
            host: "DEFINE_LAUNCH(unwanted, spoil)\n".into(),
        });
        let launches: String = self.kernels.iter().map(|name| format!("DECLARE_LAUNCH({name});\n")).collect();
        let header = format!("#include \"generated.h\"\nBEGIN_DEVICE\n{}END_DEVICE\n{launches}", self.header);
        let sources = self.files.iter().enumerate().map(|(number, File { device, host })| {
            let name = if number == 0 { "main.cpp".into() } else { format!("file{number}.cpp") };
            (name, format!("#include \"program.h\"\nBEGIN_DEVICE\n{device}END_DEVICE\n{host}"))
        });
        let single =
            (0..VARIABLES).map(|number| format!("variable{number}")).chain((0..FEW).flat_map(|number| {
                ["pointer", "callback", "seen", "shape", "room"].map(|kind| format!("{kind}{number}"))
            }));
        let comdats = [3, 4].map(|number| format!("ILi{number}EERjvE12shared_count"));
        Program {
            files: [("program.h".into(), header)].into_iter().chain(sources).collect(),
            kernels: self.kernels,
            variables: (single.chain(comdats).map(|name| (name, 1)))
                .chain([("file_count".into(), count), ("5calls".into(), count)])
                .collect(),
        }
    }
}
