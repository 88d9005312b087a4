//! Generates what is a seed's own: a main file with more routes into the library, and a link line with its roots.

use super::kernels::kernel_value;
use super::library::{Library, SPLIT_SECTIONS};
use super::program::{DIRECT_FILES, Function, Kernels, LIBRARY_FILES, MAIN_FILE, Program, Reach};
use super::routes::{GUARDED, PROLOGUE, ROUTES, Route};
use crate::support::{MAJOR, Sandbox};
use fastrand::Rng;

#[derive(Clone, Copy, PartialEq)]
enum Linker {
    Gnu,
    Lld,
    Mold,
}

pub struct Link {
    /// The library's program with the main file.
    pub program: Program,
    /// What `main` and the roots of the link line reach.
    pub reach: Reach,
    /// What the program must print.
    pub expected: String,
    random: Rng,
    linker: Linker,
    is_shared: bool,
    /// The statements of `main`.
    statements: String,
    compile_command: String,
    /// The arguments for clang. `$OBJECTS` is the directory of the library's objects.
    arguments: Vec<String>,
    /// The names and texts of the scripts that the arguments name.
    scripts: Vec<(&'static str, String)>,
    /// The symbols that must be exported for the program to run.
    exports: Vec<String>,
    /// The one of `exports` that a shared library refers to, and that a program therefore exports unasked.
    called_back: Option<String>,
    /// Whether `--offlink-gc-kernels=on` stands in place of `--gc-sections`.
    collects_only_kernels: bool,
    /// Whether offlink may keep every kernel.
    is_in_doubt: bool,
}

impl Link {
    pub fn generate(library: &Library, seed: u64) -> Self {
        let mut linker = [Linker::Lld, Linker::Gnu, Linker::Mold][seed as usize % 3];
        // conda-forge's LLVM 20 has no LTO plugin for the other linkers.
        if MAJOR == 20 && library.lto_flag.is_some() {
            linker = Linker::Lld;
        }
        let mut random = Rng::with_seed(seed);
        let mut link = Self {
            program: library.program.clone(),
            reach: Reach::default(),
            expected: String::new(),
            is_shared: random.u32(..3) == 0,
            random,
            linker,
            statements: String::new(),
            compile_command: String::new(),
            arguments: Vec::new(),
            scripts: Vec::new(),
            exports: Vec::new(),
            called_back: None,
            collects_only_kernels: false,
            is_in_doubt: !library.has_split_sections,
        };
        link.choose_compiler(library);
        link.add_inputs(library);
        // A program that launches nothing may be left with no kernel at all.
        if !link.one_in(12) {
            link.add_uses(library);
        }
        link.add_exports();
        link.add_collection();
        link
    }

    /// Returns the kernels that offlink must drop. That is none if it may be in doubt.
    pub fn dead_kernels(&self) -> Kernels {
        if self.is_in_doubt {
            return Kernels::new();
        }
        let all: Kernels = (0..self.program.kernels.len()).collect();
        // The device link may extract a member that the host link does not. Its kernels have no stubs, and so stay.
        let mut may_stay = &all - &self.linked_kernels();
        may_stay.extend(&self.reach.referenced);
        may_stay.extend(&self.program.roots.referenced);
        &all - &self.program.with_children(&may_stay)
    }

    /// Returns the kernels of the files that the host link is sure to take.
    pub fn linked_kernels(&self) -> Kernels {
        let kernels = &self.program.kernels;
        (0..kernels.len()).filter(|&number| self.reach.files.contains(&kernels[number].file)).collect()
    }

    pub fn write(&self, sandbox: &Sandbox, directory: &str) {
        let declarations =
            "extern \"C\" int printf(const char *, ...);\nextern \"C\" void *dlsym(void *, const char *);\n";
        let source = &self.program.sources[MAIN_FILE];
        let main = format!("{PROLOGUE}{declarations}{source}int main() {{\n{}}}\n", self.statements);
        sandbox.write(&format!("{directory}/main.cpp"), main);
        sandbox.write(&format!("{directory}/expected"), &self.expected);
        for (name, text) in &self.scripts {
            sandbox.write(&format!("{directory}/{name}"), text);
        }
    }

    /// Returns the shell's definitions that `unused_kernel_steps.sh` needs from a seed.
    pub fn definitions(&self) -> String {
        let mut script = format!("IS_SHARED={}\n", self.is_shared);
        if self.collects_only_kernels {
            script += "OFFLINK_OPTIONS=(-Wl,--offlink-gc-kernels=on)\nORACLE_FLAGS=(-Wl,--gc-sections)\n";
        } else {
            script += "OFFLINK_OPTIONS=()\nORACLE_FLAGS=()\n";
        }
        script += &format!("compile_main() {{ {} -w -fPIC -c main.cpp; }}\n", self.compile_command);
        script + &format!("link_objects() {{ link_for {} \"$@\"; }}\n", self.arguments.join(" "))
    }

    pub fn describe(&self) -> String {
        format!("{}, {}", self.linker_name(), if self.is_shared { "shared library" } else { "program" })
    }

    fn linker_name(&self) -> &'static str {
        match self.linker {
            Linker::Gnu => "bfd",
            Linker::Lld => "lld",
            Linker::Mold => "mold",
        }
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    fn choose<const N: usize>(&mut self, texts: [&'static str; N]) -> &'static str {
        self.random.choice(texts).unwrap()
    }

    /// Passes `options`, which commas separate, to the host linker.
    fn pass(&mut self, options: &str) {
        self.arguments.push(format!("'-Wl,{options}'"));
    }

    /// Makes `main` print `expression`, which must come to `value`.
    fn print(&mut self, expression: &str, value: usize) {
        self.statements += &format!("  printf(\"%ld\\n\", {expression});\n");
        self.expected += &format!("{value}\n");
    }

    /// Returns a function that is `suitable`, and that the link has even if nothing extracts an archive member.
    fn pick_linked(&mut self, suitable: fn(&Function) -> bool) -> Option<Function> {
        let files = &self.reach.files;
        self.program.pick(&mut self.random, |function| files.contains(&function.file) && suitable(function))
    }

    /// Returns a function that is `suitable`, and declares it in the main file.
    fn pick_and_declare(&mut self, suitable: impl Fn(&Function) -> bool) -> Function {
        let function = self.program.pick(&mut self.random, suitable).expect("each library has leaf functions");
        self.program.declare(MAIN_FILE, &function);
        function
    }

    fn choose_compiler(&mut self, library: &Library) {
        let mut compiler = self.choose(["g++", "g++", "clang++"]).to_owned();
        if let Some(flag) = library.lto_flag
            && self.random.bool()
        {
            compiler = format!("clang++ {flag}");
        }
        let level = self.choose(["-O0", "-O0 -g", "-O2", "-O2 -g"]);
        let sections = if library.has_split_sections || self.random.bool() { SPLIT_SECTIONS } else { "" };
        self.compile_command = format!("{compiler} {level} {sections}");
    }

    fn add_inputs(&mut self, library: &Library) {
        self.arguments.push(format!("-fuse-ld={}", self.linker_name()));
        self.arguments.extend(library.lto_flag.map(str::to_owned));
        // This spares GNU ld from reading all that the runtimes load.
        self.pass("--allow-shlib-undefined");
        // With `-no-pie`, LTO makes its offload entries read-only. mold 1.10 gives those an output section of their
        // own.
        let needs_pie = self.linker == Linker::Mold && library.lto_flag.is_some();
        if self.is_shared {
            self.arguments.push("-shared".to_owned());
        } else if self.one_in(4) && !needs_pie {
            self.arguments.push("-no-pie".to_owned());
        }

        let mut objects = vec!["main.o", "$OBJECTS/file0.o", "$OBJECTS/file1.o"];
        self.reach.files.extend(DIRECT_FILES.chain([MAIN_FILE]));
        let mut archive = "";
        match self.random.u32(..8) {
            0 => archive = "$OBJECTS/librest.a",
            1 => archive = "-L$OBJECTS -Wl,--start-group -lrest -Wl,--end-group",
            2 => archive = "$OBJECTS/libthin.a",
            3 if self.linker != Linker::Gnu => archive = "-Wl,--start-lib $OBJECTS/file[23].o -Wl,--end-lib",
            4 => {
                archive = "-Wl,--whole-archive $OBJECTS/librest.a -Wl,--no-whole-archive";
                self.reach.files.extend(LIBRARY_FILES);
            }
            _ => {
                objects.extend(["$OBJECTS/file2.o", "$OBJECTS/file3.o"]);
                self.reach.files.extend(LIBRARY_FILES);
            }
        }
        self.random.shuffle(&mut objects);
        self.arguments.extend([objects.join(" "), archive.to_owned()]);
    }

    /// Makes the program reach the library by calls, and in a few of the less direct ways.
    fn add_uses(&mut self, library: &Library) {
        self.add_calls();

        let features: [fn(&mut Self); 9] = [
            Self::look_up_function,
            Self::look_up_cxx_function,
            Self::look_up_kernel,
            Self::override_weak_function,
            Self::add_undefined,
            Self::add_entry_point,
            Self::add_wrap,
            Self::add_defsym,
            Self::add_linker_script,
        ];
        for add_feature in features {
            if self.one_in(5) {
                add_feature(self);
            }
        }
        if self.one_in(5) {
            self.call_through_shared_library(&library.called_back);
        }
    }

    /// Adds routes to the main file, and makes `main` call some functions. The others are dead.
    fn add_calls(&mut self) {
        let routes: Vec<&Route> = ROUTES.iter().filter(|route| !route.needs_two_files()).collect();
        for _ in 0..self.random.usize(1..5) {
            let route = self.random.choice(&routes).unwrap();
            let function = self.add_route(route);
            if self.random.bool() {
                self.call(&function);
            }
        }
        for _ in 0..self.random.usize(..5) {
            let function = self.pick_and_declare(|function| !function.is_leaf);
            self.call(&function);
        }
        if self.random.bool() {
            let function = self.pick_and_declare(|function| function.is_leaf);
            self.call(&function);
        }
    }

    fn add_route(&mut self, route: &Route) -> Function {
        let mut callees = Vec::new();
        for _ in 0..route.callee_count() {
            callees.push(self.pick_and_declare(|function| route.accepts(function)));
        }
        route.add(&mut self.program, &mut self.random, MAIN_FILE, &callees)
    }

    fn call(&mut self, function: &Function) {
        self.print(&format!("{}()", function.name), function.value);
        self.reach.add_call(&function.reach);
    }

    /// Makes `main` call `function` by the name `symbol`, with no relocation that leads to it.
    fn call_by_dlsym(&mut self, symbol: &str, function: &Function) {
        self.print(&format!("((long (*)())dlsym(nullptr, \"{symbol}\"))()"), function.value);
        self.reach.add_call(&function.reach);
        self.exports.push(symbol.to_owned());
    }

    fn look_up_function(&mut self) {
        if let Some(function) = self.pick_linked(|function| !function.is_hidden) {
            self.call_by_dlsym(&function.name, &function);
        }
    }

    fn look_up_cxx_function(&mut self) {
        let callee = self.pick_and_declare(|_| true);
        self.program.write(MAIN_FILE, &format!("namespace api {{ long entry() {{ return {}(); }} }}", callee.name));
        self.call_by_dlsym(CXX_ENTRY, &callee);
    }

    /// Makes `main` launch a kernel whose handle it gets from `dlsym`.
    fn look_up_kernel(&mut self) {
        let mut candidates = Vec::new();
        for (number, kernel) in self.program.kernels.iter().enumerate() {
            if let Some(handle) = &kernel.handle
                && self.reach.files.contains(&kernel.file)
            {
                candidates.push((number, handle.clone()));
            }
        }
        if let Some((number, handle)) = self.random.choice(candidates) {
            self.program.write(MAIN_FILE, "FUNCTION launch_handle(void *);");
            self.print(&format!("launch_handle(dlsym(nullptr, \"{handle}\"))"), kernel_value(number));
            self.reach.launched.insert(number);
            self.reach.referenced.insert(number);
            self.exports.push(handle);
        }
    }

    /// Gives a weak function of the library a strong definition, which leads to another kernel.
    fn override_weak_function(&mut self) {
        let Some(weak) = self.pick_linked(|function| function.is_overridable) else { return };
        let callee = self.pick_and_declare(|function| function.is_leaf);
        let text = format!("FUNCTION {}() {{ return {}() - {}; }}", weak.name, callee.name, callee.value);
        self.program.define(MAIN_FILE, &weak, &text);
        self.reach.add_reference(&callee.reach);
    }

    fn add_undefined(&mut self) {
        let function = self.program.pick(&mut self.random, |_| true).unwrap();
        let name = &function.name;
        match (self.random.u32(..3), self.linker) {
            (0, Linker::Lld) => {
                self.pass(&format!("--undefined-glob={}", as_glob(name)));
                self.is_in_doubt = true;
            }
            (0, _) => self.pass(&format!("--require-defined={name}")),
            (1, _) => self.pass(&format!("--undefined={name}")),
            _ => self.pass(&format!("-u,{name}")),
        }
        self.reach.add_reference(&function.reach);
    }

    fn add_entry_point(&mut self) {
        let mut options = Vec::new();
        // A program must start in the C library.
        if self.is_shared {
            options.extend(["--entry=", "-e,"]);
        }
        // mold 1.10 collects these functions.
        if self.linker != Linker::Mold {
            options.extend(["-init,", "--init=", "-fini="]);
        }
        let Some(option) = self.random.choice(options) else { return };
        let function = self.add_route(&GUARDED);
        self.pass(&format!("{option}{}", function.name));
        self.reach.add_reference(&function.reach);
    }

    /// Wraps a function in one that launches a second kernel. Linkers differ in which calls they redirect, so the
    /// wrapper returns the same value.
    fn add_wrap(&mut self) {
        let Some(wrapped) = self.pick_linked(|function| function.is_leaf && function.is_hidden) else { return };
        let extra = self.pick_and_declare(|function| function.is_leaf && function.name != wrapped.name);
        let name = &wrapped.name;
        let body = format!("return __real_{name}() + {}() - {};", extra.name, extra.value);
        self.program.write(MAIN_FILE, &format!("FUNCTION __real_{name}();\nFUNCTION __wrap_{name}() {{ {body} }}"));
        self.program.declare(MAIN_FILE, &wrapped);
        self.call(&wrapped);
        self.reach.add_reference(&extra.reach);
        self.pass(&format!("--wrap={name}"));
    }

    fn add_defsym(&mut self) {
        // mold 1.10 collects the target of `--defsym`.
        if self.linker == Linker::Mold {
            return;
        }
        let Some(target) = self.pick_linked(|function| !function.is_hidden) else { return };
        self.program.write(MAIN_FILE, "FUNCTION defined_by_option();");
        self.print("defined_by_option()", target.value);
        self.reach.add_call(&target.reach);
        self.pass(&format!("--defsym=defined_by_option={}", target.name));
    }

    fn add_linker_script(&mut self) {
        // mold reads only the simplest scripts.
        if self.linker == Linker::Mold {
            return;
        }
        let Some(function) = self.pick_linked(|_| true) else { return };
        let name = &function.name;
        if self.random.bool() {
            let text = self.choose(["EXTERN($F)\n", "named_by_script = $F;\n"]);
            self.scripts.push(("roots.ld", text.replace("$F", name)));
            self.arguments.push("roots.ld".to_owned());
        } else {
            let text = format!("SECTIONS {{ .kept : {{ KEEP(*(.text.{name})) }} }} INSERT AFTER .text;\n");
            self.scripts.push(("keep.ld", text));
            self.pass("-T,keep.ld");
        }
        self.is_in_doubt = true;
    }

    /// Makes `main` call a shared library, which calls `function` in turn.
    fn call_through_shared_library(&mut self, function: &Function) {
        self.program.write(MAIN_FILE, "FUNCTION call_back();");
        self.print("call_back()", function.value);
        self.reach.add_call(&function.reach);
        let library = self.choose(["../library/libcaller.so", "-L../library -lcaller -Wl,-rpath,../library"]);
        self.arguments.push(library.to_owned());
        self.exports.push(function.name.clone());
        self.called_back = Some(function.name.clone());
    }

    /// Exports what the program looks up, in one of the ways that linkers have, and perhaps everything else.
    fn add_exports(&mut self) {
        if self.is_shared {
            self.exports.push("main".to_owned());
            match self.random.u32(..8) {
                0 => self.export_all(),
                1 => {
                    // This only says which symbols can be preempted.
                    self.add_dynamic_list();
                    self.export_all();
                }
                2 => {
                    self.add_version_script("");
                    self.export_all();
                }
                _ => self.add_version_script("local: *;"),
            }
            return;
        }

        let way = self.random.u32(..8);
        if way == 0 {
            self.pass("-E");
            self.exports.push("main".to_owned());
            self.add_version_script("local: *;");
            return;
        }
        self.exports.retain(|symbol| Some(symbol) != self.called_back.as_ref());
        if way == 1 {
            let option = self.choose(["-E", "--export-dynamic"]);
            self.pass(option);
            self.export_all();
        } else if way < 5 && !self.exports.is_empty() {
            self.add_dynamic_list();
        } else {
            for symbol in self.exports.clone() {
                let pattern = if self.random.bool() { as_glob(&symbol) } else { symbol };
                self.pass(&format!("--export-dynamic-symbol={pattern}"));
            }
        }
    }

    /// Notes that each symbol with default visibility is a root.
    fn export_all(&mut self) {
        for function in &self.program.functions {
            if !function.is_hidden {
                self.reach.add_reference(&function.reach);
            }
        }
        for (number, kernel) in self.program.kernels.iter().enumerate() {
            if !kernel.is_local {
                self.reach.referenced.insert(number);
            }
        }
    }

    /// Returns the patterns for the exports, in the syntax that version scripts and dynamic lists share.
    fn export_patterns(&mut self) -> String {
        let mut patterns = String::new();
        for symbol in self.exports.clone() {
            if symbol == CXX_ENTRY {
                patterns += self.choose(["extern \"C++\" { api::*; }; ", "extern \"C++\" { \"api::entry()\"; }; "]);
            } else if self.one_in(3) {
                patterns += &format!("{}; ", as_glob(&symbol));
            } else {
                patterns += &format!("{symbol}; ");
            }
        }
        patterns
    }

    fn add_dynamic_list(&mut self) {
        let text = format!("{{ {}}};\n", self.export_patterns());
        self.scripts.push(("exports.list", text));
        self.pass("--dynamic-list=exports.list");
    }

    fn add_version_script(&mut self, locals: &str) {
        let version = self.choose(["", "VERSION_1 "]);
        let text = format!("{version}{{ global: {}{locals} }};\n", self.export_patterns());
        self.scripts.push(("exports.map", text));
        let option = self.choose(["--version-script=exports.map", "--version-script,exports.map"]);
        self.pass(option);
    }

    fn add_collection(&mut self) {
        match self.random.u32(..24) {
            0 => {
                self.pass("--gc-sections,--no-gc-sections");
                self.is_in_doubt = true;
            }
            1 => self.collects_only_kernels = true,
            2 => self.pass("--no-gc-sections,-gc-sections"),
            3 | 4 if self.linker == Linker::Gnu => {
                self.pass("--gc-sections,--gc-keep-exported");
                self.is_in_doubt = true;
            }
            3..10 if self.linker == Linker::Lld => self.pass("--gc-sections,-z,nostart-stop-gc"),
            _ => self.pass("--gc-sections"),
        }
    }
}

/// The symbol of `api::entry()`.
const CXX_ENTRY: &str = "_ZN3api5entryEv";

/// Returns a pattern that matches `symbol`, and no other symbol of these programs.
fn as_glob(symbol: &str) -> String {
    format!("{}*{}", &symbol[..2], &symbol[3..])
}
