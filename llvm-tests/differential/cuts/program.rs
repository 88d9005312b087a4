//! Generates a small CUDA or HIP program from the building blocks in `fixtures/cuts/parts.h`.
//!
//! A program is a few call trees, each in a namespace with its own kernels, functions and variables. A function calls
//! later ones freely. It calls itself or an earlier one only while its argument `depth` is positive, so each run ends,
//! and a run with a depth of zero goes once through each cycle.
//!
//! Tests name seeds that once found a bug. Any change to the order of the random choices gives those seeds other programs.

use super::build::Build;
use fastrand::Rng;

/// Something that a program may do. Each program has only some features, since one often hides what another does to a
/// kernel's resource usage.
#[derive(Clone, Copy, PartialEq)]
enum Feature {
    Frames,
    AlignedFrames,
    StackOverLimit,
    Alloca,
    RegisterPressure,
    NamedRegisters,
    MemoryTraffic,
    Division,
    ConstantTables,
    StructCopies,
    DeviceVariables,
    SharedMemory,
    DynamicSharedMemory,
    Barriers,
    ThreadIds,
    PointersToStack,
    VariadicCalls,
    TailCalls,
    Cycles,
    TableCalls,
    VirtualCalls,
    CallsBetweenTrees,
    LaunchBounds,
}
use Feature::*;

/// Each feature, and the percentage of programs that may have it.
const FEATURES: &[(Feature, u32)] = &[
    (Frames, 75),
    (AlignedFrames, 25),
    (StackOverLimit, 4),
    (Alloca, 20),
    (RegisterPressure, 45),
    (NamedRegisters, 40),
    (MemoryTraffic, 25),
    (Division, 15),
    (ConstantTables, 30),
    (StructCopies, 20),
    (DeviceVariables, 30),
    (SharedMemory, 35),
    (DynamicSharedMemory, 8),
    (Barriers, 30),
    (ThreadIds, 30),
    (PointersToStack, 20),
    (VariadicCalls, 20),
    (TailCalls, 40),
    (Cycles, 40),
    (TableCalls, 25),
    (VirtualCalls, 20),
    (CallsBetweenTrees, 25),
    (LaunchBounds, 55),
];

impl Feature {
    /// Returns whether a program for `build` can have this feature.
    fn suits(self, build: &Build) -> bool {
        match self {
            StackOverLimit => !build.runs,
            // Division starts from an approximate reciprocal, whose last bits the emulators do not model.
            Division => !build.runs,
            NamedRegisters => build.is_amd(),
            Alloca => build.has_alloca() && build.has_flat_addresses(),
            PointersToStack | VariadicCalls | VirtualCalls | StructCopies => build.has_flat_addresses(),
            _ => true,
        }
    }
}

pub struct Program {
    /// The text of each source file. The first has `main`, which prints the result of each kernel.
    pub sources: Vec<String>,
    /// The number of kernels. Each kernel has `kernel` in its name, and no other function does.
    pub kernel_count: usize,
}

/// Returns a random program that suits `build`.
pub fn generate(random: &mut Rng, build: &Build) -> Program {
    let mut features = Vec::new();
    for &(feature, percentage) in FEATURES {
        if random.u32(..100) < percentage && feature.suits(build) {
            features.push(feature);
        }
    }

    // ptxas and nvlink see each direct call, so offlink can cut NVIDIA's code only between trees that do not call each other.
    let tree_count = if build.is_amd() { random.usize(1..=2) } else { random.usize(2..=3) };
    let file_count = if tree_count > 1 && random.u32(..4) == 0 { 2 } else { 1 };

    let mut start = String::new();
    if features.contains(&VariadicCalls) {
        start += "#define VARIADIC\n";
    }
    start += "#include \"parts.h\"\n";
    let mut definitions = vec![String::new(); file_count];
    let mut kernels = Vec::new();
    for number in 0..tree_count {
        let function_count = if build.is_amd() { random.usize(2..=5) } else { random.usize(1..=3) };
        let kernel_count = if tree_count == 1 { random.usize(2..=3) } else { random.usize(1..=4 / tree_count) };
        start += &format!("namespace tree{number} {{\nAPART Number f0(Number, int);\n");
        for kernel in 0..kernel_count {
            start += &format!("__global__ void kernel{kernel}(long *);\n");
            kernels.push(format!("tree{number}::kernel{kernel}"));
        }
        start += "}\n";
        let is_last = number + 1 == tree_count;
        let tree = Tree { random, build, features: &features, number, is_last, function_count, data: Vec::new() };
        definitions[number % file_count] += &tree.write(kernel_count);
    }
    definitions[0] += &main_function(random, build, &features, &kernels);
    Program { sources: definitions.iter().map(|text| format!("{start}{text}")).collect(), kernel_count: kernels.len() }
}

/// Returns the text of `main`, which launches each kernel twice and prints the results.
fn main_function(random: &mut Rng, build: &Build, features: &[Feature], kernels: &[String]) -> String {
    let depth = u32::from(features.contains(&Cycles) && random.u32(..3) == 0);
    let mut text = "\nint main() {\n".to_owned();
    // Where no linker can know the stack, the program asks for it. All other programs must do with what their kernels declare.
    let has_unknown_callees = [Cycles, TableCalls, VirtualCalls].iter().any(|feature| features.contains(feature));
    if depth > 0 || features.contains(&Alloca) || (has_unknown_callees && !build.is_amd()) {
        text += "  ON_GPU(RUNTIME(DeviceSetLimit)(STACK_SIZE_LIMIT, 65536));\n";
    }
    for kernel in kernels {
        for _ in 0..2 {
            let argument = depth << 16 | random.u32(..1 << 16);
            text += &format!("  printf(\"{kernel} %ld\\n\", launch({kernel}, {argument}, 1, 64));\n");
        }
    }
    text + "}\n"
}

/// The generator of one call tree.
struct Tree<'a> {
    random: &'a mut Rng,
    build: &'a Build,
    features: &'a [Feature],
    number: usize,
    is_last: bool,
    function_count: usize,
    /// The definitions of the variables and classes that the functions use.
    data: Vec<String>,
}

impl Tree<'_> {
    /// Decides whether to use `feature` here: never if the program lacks it, and otherwise once in `odds` times.
    fn uses(&mut self, feature: Feature, odds: u32) -> bool {
        self.features.contains(&feature) && self.random.u32(..odds) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    /// Adds a definition of a variable or class, unless the tree has it already.
    fn define(&mut self, definition: String) {
        if !self.data.contains(&definition) {
            self.data.push(definition);
        }
    }

    /// Returns the text of the tree's namespace.
    fn write(mut self, kernel_count: usize) -> String {
        let mut declarations = String::new();
        let mut code = String::new();
        for function in 0..self.function_count {
            // Another file may call the first function.
            let linkage = if function == 0 { "" } else { self.pick(&["", "static ", "static ", "inline "]) };
            let signature = format!("{linkage}APART Number f{function}(Number x, int depth)");
            declarations += &format!("{signature};\n");
            code += &format!("{signature} {{\n{}}}\n", self.function_body(function));
        }
        for kernel in 0..kernel_count {
            code += &self.kernel(kernel);
        }
        format!("\nnamespace tree{} {{\n{declarations}{}\n{code}}}\n", self.number, self.data.join("\n"))
    }

    /// Returns the body of the function with the index `function`, which calls at least the next function if there is one.
    fn function_body(&mut self, function: usize) -> String {
        let next = function + 1;
        let is_last = next == self.function_count;
        if is_last && self.random.u32(..4) == 0 {
            // With no addition or comparison, this leaf needs no VCC.
            return format!("  return x ^ {};\n", self.random.u32(1..64));
        }
        let frame = self.frame();
        let mut statements = self.local_statements();
        if self.uses(Cycles, if is_last { 1 } else { 3 }) {
            let earlier = self.random.usize(..=function);
            statements.push(format!("if (depth > 0) x ^= 3 * {};", self.call(earlier, "depth - 1")));
        }
        if !is_last && self.random.u32(..3) == 0 {
            let later = self.random.usize(next..self.function_count);
            statements.push(format!("x += {};", self.call(later, "depth")));
        }
        if !self.is_last && self.uses(CallsBetweenTrees, 3) {
            statements.push(format!("x += tree{}::f0(x, 0);", self.number + 1));
        }
        let mut result = format!("x * {}", 2 * self.random.u32(1..50) + 1);
        if !is_last && self.uses(TailCalls, 2) {
            result = self.call(next, "depth");
        } else if !is_last {
            statements.push(format!("x ^= {};", self.call(next, "depth")));
        }
        self.random.shuffle(&mut statements);
        format!("{}  return {result};\n", format_body(frame, &statements))
    }

    /// Returns the definition of the kernel with the index `kernel`.
    fn kernel(&mut self, kernel: usize) -> String {
        let attributes = self.kernel_attributes();
        let mut frame = None;
        let mut statements = Vec::new();
        if self.random.u32(..3) == 0 {
            frame = self.frame();
            statements = self.local_statements();
        }
        // The first kernel reaches all functions. Another enters the tree anywhere, or calls nothing.
        if kernel == 0 {
            statements.push(format!("x += {};", self.call(0, "depth")));
        } else if self.random.u32(..8) != 0 {
            let callee = self.random.usize(..self.function_count);
            statements.push(format!("x ^= {};", self.call(callee, "depth")));
        }
        let body = format_body(frame, &statements);
        format!(
            "__global__ void {attributes}kernel{kernel}(long *cell) {{\n  Number x = *cell;\n  int depth = x >> 16;\n\
             {body}  *cell = x;\n}}\n"
        )
    }

    /// Returns a kernel's launch bounds and similar attributes, if it gets any.
    fn kernel_attributes(&mut self) -> String {
        let mut attributes = Vec::new();
        if self.uses(LaunchBounds, 2) {
            let threads = self.pick(&[64, 96, 128, 256, 512, 640, 1024]);
            if self.build.is_amd() {
                attributes.push(format!("amdgpu_flat_work_group_size(1, {threads})"));
            } else if self.random.bool() {
                // Each processor can hold 1,024 threads.
                attributes.push(format!("launch_bounds({threads}, {})", self.random.u32(1..=1024 / threads)));
            } else {
                attributes.push(format!("launch_bounds({threads})"));
            }
        }
        if self.build.is_amd() && self.uses(LaunchBounds, 3) {
            attributes.push(format!("amdgpu_waves_per_eu({})", self.pick(&["1, 2", "2", "4", "4, 4", "4, 8", "8"])));
        }
        attributes.iter().map(|attribute| format!("ON_GPU(__attribute__(({attribute}))) ")).collect()
    }

    /// Returns an expression that calls `callee`: by name, through a table or through a virtual function.
    fn call(&mut self, callee: usize, depth: &str) -> String {
        // The other target is never an earlier function, so that the run still ends.
        let other = self.random.usize(callee..self.function_count);
        if self.uses(TableCalls, 2) {
            self.define(format!("__device__ Function table{callee}_{other}[] = {{f{callee}, f{other}}};"));
            return format!("table{callee}_{other}[x >> 1 & 1](x, {depth})");
        }
        if self.uses(VirtualCalls, 2) {
            for target in [callee, other] {
                self.define(format!(
                    "struct Derived{target} : Base {{\n  \
                     __device__ Number step(Number x, int depth) const override {{ return f{target}(x, depth) + 1; }}\n\
                     }};\n__device__ Derived{target} object{target};"
                ));
            }
            self.define(format!("__device__ Base *objects{callee}_{other}[] = {{&object{callee}, &object{other}}};"));
            return format!("objects{callee}_{other}[x >> 1 & 1]->step(x, {depth})");
        }
        format!("f{callee}(x, {depth})")
    }

    /// Decides whether a function gets an array on its stack, and how large and how aligned that is.
    fn frame(&mut self) -> Option<Frame> {
        let most_alignment = if self.build.runs { 128 } else { 1024 };
        let alignment = if self.uses(AlignedFrames, 2) { self.pick(&[32, 64, 256, most_alignment]) } else { 4 };
        if self.uses(StackOverLimit, 2) {
            // Two or three of these exceed the 128 or 256 KiB that an AMD lane may have.
            return Some(Frame { words: self.random.u32(17_000..32_000), alignment });
        }
        if self.features.contains(&Frames) && self.random.u32(..3) != 0 {
            // A run that recurses must fit in the stack that the runtime grants.
            let most = self.pick(&[16, 100, if self.build.runs { 300 } else { 700 }]);
            return Some(Frame { words: self.random.u32(4..most), alignment });
        }
        None
    }

    /// Returns random statements that call none of the tree's functions.
    fn local_statements(&mut self) -> Vec<String> {
        let mut statements = Vec::new();
        self.use_registers(&mut statements);
        self.use_stack(&mut statements);
        self.use_variables(&mut statements);
        self.use_work_group(&mut statements);
        statements
    }

    fn use_registers(&mut self, statements: &mut Vec<String>) {
        if self.uses(RegisterPressure, 3) {
            statements.push(format!("x = pressure<{}>(x);", self.pick(&[6, 12, 20, 28, 36, 50, 70])));
        }
        if self.uses(NamedRegisters, 2) {
            // Naming a register raises the count at no cost in compile time. Launch bounds may leave only 64.
            let most_vector = if self.features.contains(&LaunchBounds) && self.build.runs { 60 } else { 128 };
            let mut registers = vec![
                format!("v{}", self.random.u32(8..most_vector)),
                format!("s{}", self.random.u32(36..96)),
                "vcc".to_owned(),
            ];
            if self.build.has_accumulation_registers() && !self.build.runs {
                registers.push(format!("a{}", self.random.u32(..60)));
            }
            let register = &registers[self.random.usize(..registers.len())];
            statements.push(format!("IN_DEVICE_PASS(asm volatile(\"\" ::: \"{register}\"));"));
        }
        if self.uses(Division, 3) {
            statements.push(self.pick(&["x += 1000003 / (x | 1);", "x += 1e9 / (double)(x | 1);"]).to_owned());
        }
        if self.random.u32(..8) == 0 {
            statements.push("x ^= without_carry(x);".to_owned());
        }
    }

    fn use_stack(&mut self, statements: &mut Vec<String>) {
        if self.uses(Alloca, 3) {
            let bytes = if self.build.has_alloca_of_any_size() { "((unsigned)x & 7) * 16 + 16" } else { "48" };
            statements.push(format!("ALLOCA({bytes})"));
        }
        if self.uses(PointersToStack, 3) {
            statements.push("{ volatile unsigned word = x; through_pointer(&word); x += word; }".to_owned());
        }
        if self.uses(VariadicCalls, 2) {
            let live = self.pick(&[1, 4, 24]);
            statements.push(format!("x += variadic<{live}>(1 + (x & 1), (unsigned)x, 7u);"));
        }
        if self.uses(StructCopies, 3) {
            self.define("static __device__ const Record record = {{3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5}};".to_owned());
            let read = self.pick(&["by_value(copy, x >> 2)", "copy.words[x >> 2 & 7]"]);
            statements.push(format!("{{ Record copy = record; copy.words[x & 7] = x; x += {read}; }}"));
        }
    }

    fn use_variables(&mut self, statements: &mut Vec<String>) {
        if self.uses(MemoryTraffic, 3) {
            self.define("__device__ unsigned cells[1024];".to_owned());
            statements.push(format!("x = memory_traffic<{}>(x, cells);", self.pick(&[4, 10, 24])));
        }
        if self.uses(ConstantTables, 2) {
            let (name, kind) = self.pick(&[("primes", "static __device__ const"), ("settings", "__constant__")]);
            self.define(format!("{kind} unsigned {name}[8] = {{2, 3, 5, 7, 11, 13, 17, 19}};"));
            statements.push(format!("x += {name}[x & 7];"));
        }
        if self.uses(DeviceVariables, 2) {
            let (name, linkage) = self.pick(&[("total", ""), ("own_total", "static ")]);
            self.define(format!("{linkage}__device__ Number {name} = 5;"));
            statements.push(format!("x += {name}++;"));
        }
    }

    fn use_work_group(&mut self, statements: &mut Vec<String>) {
        if self.uses(SharedMemory, 2) {
            let words = self.pick(&[4, 64, 1000]);
            self.define(format!("static __shared__ unsigned shared{words}[{words}];"));
            statements.push(format!("THROUGH_SHARED(shared{words}, {} - (x & 3));", words - 1));
        }
        if self.uses(DynamicSharedMemory, 3) {
            self.define("ON_GPU(extern) __shared__ unsigned sized_at_launch[UNLESS_ON_GPU(4)];".to_owned());
            statements.push("THROUGH_SHARED(sized_at_launch, x & 3);".to_owned());
        }
        if self.build.has_named_barriers() && self.random.u32(..4) == 0 {
            let barrier = format!("barrier{}", self.random.u32(..6));
            self.define(format!("IN_DEVICE_PASS(static __shared__ __amdgpu_named_workgroup_barrier_t {barrier};)"));
            statements.push(format!("IN_DEVICE_PASS(NAMED_BARRIER({barrier}));"));
        }
        if self.uses(Barriers, 3) {
            if self.build.is_amd() || self.build.runs {
                statements.push("ON_GPU(BARRIER());".to_owned());
            } else {
                statements.push(format!("IN_DEVICE_PASS(__nvvm_bar_sync({}));", self.random.u32(..16)));
            }
        }
        if self.uses(ThreadIds, 3) {
            // Each of these is zero in a launch of one thread. On AMD each takes an input that the descriptor enables.
            let id = self.pick(if self.build.is_amd() {
                &[
                    "__builtin_amdgcn_workitem_id_y()",
                    "__builtin_amdgcn_workitem_id_z()",
                    "__builtin_amdgcn_workgroup_id_y()",
                    "__builtin_amdgcn_workgroup_size_x() - 1",
                    "__builtin_amdgcn_grid_size_x() - 1",
                ][..]
            } else {
                &["__nvvm_read_ptx_sreg_tid_y()", "__nvvm_read_ptx_sreg_ctaid_x()"]
            });
            statements.push(format!("IN_DEVICE_PASS(x += {id});"));
        }
    }
}

/// An array on the stack that is live across all of a function's statements.
struct Frame {
    words: u32,
    alignment: u32,
}

/// Returns `statements` as indented lines, between the definition of `frame` and a last read of it.
fn format_body(frame: Option<Frame>, statements: &[String]) -> String {
    let body: String = statements.iter().map(|statement| format!("  {statement}\n")).collect();
    match frame {
        Some(Frame { words, alignment }) => format!("  FRAME({words}, {alignment});\n{body}  READ_FRAME({words});\n"),
        None => body,
    }
}
