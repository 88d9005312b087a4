//! Kernels, variables and inline functions of different files that have one name, and kernels under a second name.

use crate::driver::direct_links::OLD_DRIVER;
use crate::support::GPUS;
use crate::support::platform::Platform::{self, Cpu, Cuda, Hip};
use crate::support::{SLICE_MODES, Sandbox};

/// `run` returns `N` from a static kernel. `run_template` launches a kernel that all files share.
const KERNELS: &str = r#"
#ifdef _OPENMP
static long run() {
  long r;
#pragma omp target map(from: r)
  r = N;
  return r;
}
template <class T> T run_template() {
  T r;
#pragma omp target map(from: r)
  r = N;
  return r;
}
#else
static __global__ void own(long *p) { *p = N; }
static inline long run() { return launch(own); }
template <class T> __global__ void shared_template(T *p) { *p = N; }
template <class T> T run_template() { return launch(shared_template<T>); }
#endif
"#;

/// `run` adds `N` to a static device variable, which the host sets to 100, and returns the sum.
const REGISTERED_VARIABLE: &str = r#"
#ifdef _OPENMP
static long total = 100;
#pragma omp declare target link(total)
static long run() {
#pragma omp target map(tofrom: total)
  total += N;
  return total;
}
#else
static __device__ long total;
// Clang must see the host's use first, or the kernel refers to the variable by the wrong name.
static long set_total(long start) { return RUNTIME(MemcpyToSymbol)(&total, &start, sizeof start); }
static __global__ void own(long *p) { *p = total += N; }
static long run() {
  static long is_set = set_total(100);
  return launch(own);
}
#endif
"#;

const MAIN: &str = r#"extern "C" int printf(const char *, ...);
    long x(), y();
    int main() { long first = x(), second = y(); printf("%ld %ld\n", first, second); }"#;

/// Compiles as recursive make does, so that both objects get one unit ID. Clang 19, and OpenMP, go by the header's inode.
const COMPILE_BOTH: &str = r#"both() { for folder in x y; do (cd $folder; "$@" util.cpp); done; }"#;

/// `x/util.cpp` and `y/util.cpp` each include `header` with their own `N`, and define `x()` or `y()` as their own expression.
fn two_files(header: &str, [x, y]: [(u32, &str); 2]) -> Sandbox {
    let source = |name: &str, (number, expression): (u32, &str)| {
        format!("#define N {number}\n#include \"../kernels.h\"\nlong {name}() {{ return {expression}; }}")
    };
    Sandbox::with(&[
        ("kernels.h", header),
        ("x/util.cpp", &source("x", x)),
        ("y/util.cpp", &source("y", y)),
        ("main.cpp", MAIN),
    ])
}

fn two_different_kernels() -> Sandbox {
    two_files(KERNELS, [(1, "run()"), (2, "run()")])
}

impl Sandbox {
    #[track_caller]
    fn compile_both(&self, platform: Platform, flags: &str) {
        self.on(platform, &format!("{COMPILE_BOTH}; both compile_for {flags}; [[ -e main.o ]] || clang++ -c main.cpp"));
    }

    #[track_caller]
    fn link_and_run(&self, platform: Platform, arguments: &str) -> String {
        self.on(platform, &format!("link_for main.o {arguments} -o app; run_on ./app"))
    }

    fn kernel_count(&self, file: &str) -> usize {
        self.kernels(file)[0].split(' ').count() - 1
    }
}

#[test]
fn each_file_runs_its_own_static_kernel_and_templates_stay_shared() {
    let sum = "10 * run() + run_template<long>()";
    for &platform in Platform::ALL {
        let sandbox = two_files(KERNELS, [(1, sum), (2, sum)]);
        sandbox.compile_both(platform, "");
        assert_eq!(sandbox.link_and_run(platform, "x/util.o y/util.o"), "11 21\n", "{platform:?}");
        assert_eq!(sandbox.kernel_count("app"), 3, "{platform:?}");
    }
}

#[test]
fn each_file_has_its_own_static_device_variable() {
    for &platform in Platform::ALL.iter().filter(|platform| [Cpu, Hip, Cuda].contains(platform)) {
        let sandbox = two_files(REGISTERED_VARIABLE, [(1, "run()"), (1, "(run(), run(), run())")]);
        sandbox.compile_both(platform, "");
        assert_eq!(sandbox.link_and_run(platform, "x/util.o y/util.o"), "101 103\n", "{platform:?}");
    }
}

#[test]
fn a_global_link_variable_stays_one_though_its_name_seems_to_hold_an_inode() {
    let header = "#if N == 1\nlong total_1 = 100;\n#endif\n".to_owned()
        + &REGISTERED_VARIABLE.replace("static long total = 100", "extern long total").replace("total", "total_1");
    if Platform::ALL.contains(&Cpu) {
        let sandbox = two_files(&header, [(1, "run()"), (2, "run()")]);
        sandbox.compile_both(Cpu, "");
        assert_eq!(sandbox.link_and_run(Cpu, "x/util.o y/util.o"), "101 103\n");
        assert_eq!(sandbox.sh("llvm-nm app | grep -c ' total_._decl_tgt_ref_ptr'"), "1\n");
    }
}

#[test]
fn equal_kernels_are_shared_unless_they_use_a_static_variable() {
    let counter = "static __device__ long count; static __global__ void own(long *p) { *p = ++count; }
        static long run() { return launch(own); }";
    for (header, kernels) in [(KERNELS, 1), (counter, 2)] {
        let sandbox = two_files(header, [(1, "run()"), (1, "run()")]);
        sandbox.compile_both(Cuda, "");
        assert_eq!(sandbox.link_and_run(Cuda, "x/util.o y/util.o"), "1 1\n");
        assert_eq!(sandbox.kernel_count("app"), kernels);
        assert_eq!(sandbox.link_and_run(Cuda, "x/util.o y/util.o -Wl,--gc-sections"), "1 1\n");
    }
    if Platform::ALL.contains(&Cpu) {
        let sandbox = two_files(KERNELS, [(1, "run()"), (1, "run()")]);
        sandbox.compile_both(Cpu, "");
        assert_eq!(sandbox.link_and_run(Cpu, "x/util.o y/util.o"), "1 1\n");
        assert_eq!(sandbox.kernel_count("app"), 1);
    }
}

#[test]
fn a_kernel_that_its_file_never_launches_does_not_take_the_name() {
    let sandbox = two_files(KERNELS, [(1, "0"), (2, "run()")]);
    sandbox.compile_both(Cuda, "");
    assert_eq!(sandbox.link_and_run(Cuda, "x/util.o y/util.o"), "0 2\n");
}

#[test]
fn the_host_linker_gets_the_renamed_object_however_it_was_named() {
    let sandbox = two_different_kernels();
    sandbox.compile_both(Cuda, "");
    sandbox.sh("ar qc libboth.a x/util.o y/util.o; ar qcT libthin.a x/util.o y/util.o
        echo 'GROUP(y/util.o)' >y.ld; echo 'INPUT(x/util.o y/util.o)' >list.ld; echo 'GROUP(x/util.o y/util.o)' >both.ld");
    for inputs in [
        "libboth.a libboth.a -fuse-ld=bfd -Wl,--allow-shlib-undefined",
        "-L. -lthin -Wl,--gc-sections",
        "-L. -Wl,--whole-archive,-l,both,--no-whole-archive",
        "x/util.o y.ld",
        "list.ld",
        "x/util.o y/util.o y/util.o -Wl,-z,muldefs",
    ] {
        assert_eq!(sandbox.link_and_run(Cuda, inputs), "1 2\n", "{inputs}");
    }
    let link = "PLATFORM=cuda; link_for main.o both.ld -o out";
    sandbox.fails(link, &["two different kernels", "`own(long*)`", "in x/util.o", "in y/util.o", "-cuid="]);
}

#[test]
fn host_bitcode_and_compiled_device_code_are_renamed_too() {
    for (platform, compile, link) in [(Hip, "-flto -g", "-flto"), (Cuda, "-fno-offload-lto", "")] {
        let sandbox = two_different_kernels();
        sandbox.compile_both(platform, compile);
        assert_eq!(sandbox.link_and_run(platform, &format!("x/util.o y/util.o {link}")), "1 2\n", "{compile}");
    }
}

#[test]
fn coff_objects_are_renamed_too() {
    let sandbox =
        two_files("static __global__ void own(int *p) { *p = N; }", [(1, "(long long)own"), (2, "(long long)own")]);
    sandbox.sh(&format!(
        "{COMPILE_BOTH}; RDC=(${{RDC[@]/-fPIC}}); both hipcc --target=x86_64-pc-windows-msvc
        offlink wrap --host-triple=x86_64-pc-windows-msvc --linker-path=$LLVM/bin/lld-link /dll /noentry /nodefaultlib \
          /force:unresolved x/util.o y/util.o /out:a.dll"
    ));
    assert_eq!(sandbox.kernel_count("a.dll"), 2);
}

#[test]
fn a_link_with_no_host_code_refuses_different_kernels_of_one_name() {
    let sandbox = two_different_kernels();
    sandbox.compile_both(Cuda, "");
    let link = "offlink link x/util.o y/util.o --arch sm_80 -o out";
    sandbox.fails(link, &["two different kernels for sm_80", "`own(long*)`", "in y/util.o, from util.cpp", "-cuid="]);

    // The old HIP driver links the host objects itself, so they cannot be renamed.
    sandbox.sh(&format!("{OLD_DRIVER}\n{COMPILE_BOTH}; both old -fgpu-rdc ${{LAUNCH[@]}} -c -cuid=same"));
    let link = format!("{OLD_DRIVER}\nold_link -fgpu-rdc main.o x/util.o y/util.o -o out");
    sandbox.fails(&link, &["duplicate device symbol `__hip_cuid_", "-cuid="]);

    let sandbox = two_files(KERNELS, [(1, "run()"), (1, "run()")]);
    sandbox.compile_both(Cuda, "");
    assert_eq!(sandbox.sh("offlink link x/util.o y/util.o x/util.o --arch sm_80 -o image"), "");
}

#[cfg(feature = "llvm22")]
#[test]
fn different_sycl_kernels_of_one_name_do_not_pass_in_silence() {
    // DPC++ makes the kernel of a lambda in `static void run()` weak, and names it after the lambda's type.
    let kernel = |source: &str, value: u32| {
        format!(
            "source_filename = \"{source}\"\ntarget triple = \"spir64-unknown-unknown\"\n@other{value} = addrspace(1) global i8 0
            define weak_odr spir_kernel void @_ZTSZL3runvEUlvE_(ptr addrspace(1) %p) {{
            store i32 {value}, ptr addrspace(1) %p\nret void\n}}"
        )
    };
    let sandbox = Sandbox::with(&[
        ("a.ll", &kernel("k.cpp", 1)),
        ("macros.ll", &kernel("k.cpp", 2)),
        ("header.ll", &kernel("other.cpp", 1).replace("@other", "@another")),
        ("other.ll", &kernel("other.cpp", 2)),
    ]);
    let link = "offlink link --emit sycl-table -o out a.ll";
    sandbox.fails(&format!("{link} macros.ll"), &["two different kernels", "run()", "in a.ll", "in macros.ll", "-D"]);
    assert_eq!(sandbox.sh(&format!("{link} header.ll")), "");
    crate::support::assert_has(
        &sandbox.sh(&format!("{link} other.ll")),
        &["warning: two kernels", "in a.ll", "in other.ll"],
    );
}

#[test]
fn an_alias_of_a_kernel_is_a_kernel() {
    let aliases = "@first = alias void (ptr), ptr @library.scale
        @second = weak alias void (ptr), ptr @between
        @between = internal alias void (ptr), ptr @first
        @other = alias void (ptr), ptr @exported
        define private CONVENTION void @library.scale(ptr %out) {\nstore i32 7, ptr %out\nret void\n}
        define CONVENTION void @exported(ptr %out) {\nstore i32 8, ptr %out\nret void\n}";
    for (gpu, convention) in [("sm_80", "ptx_kernel"), ("gfx90a", "amdgpu_kernel")] {
        let sandbox = Sandbox::with(&[("k.ll", &aliases.replace("CONVENTION", convention))]);
        for mode in SLICE_MODES {
            sandbox.sh(&format!("offlink link k.ll --arch {gpu} --slice {mode} -o image"));
            assert_eq!(sandbox.kernels("image"), [format!("{gpu}: exported first other second")], "{mode}");
        }
    }
}

#[test]
fn the_host_launches_a_kernel_by_its_alias() {
    let program = r#"extern "C" int printf(const char *, ...);
        #if defined __CUDA_ARCH__ || defined __HIP_DEVICE_COMPILE__
        KERNEL scale(long *p);
        #else
        KERNEL scale(long *p) {}
        #endif
        int main() { printf("%ld\n", launch(scale, 6)); }"#;
    let kernel = "KERNEL __attribute__((launch_bounds(64))) body(long *p) { *p *= 7; }";
    for platform in GPUS {
        let sandbox = Sandbox::with(&[("main.cpp", program), ("kernel.cpp", kernel)]);
        let printed = sandbox.on(
            platform,
            "compile_for -g main.cpp; compile_for -g kernel.cpp --offload-device-only -S -emit-llvm -o kernel.ll
            echo '@scale = alias void (ptr), ptr @body' >>kernel.ll; opt kernel.ll -o kernel.bc
            link_for -g main.o -Xoffload-linker kernel.bc -o app; run_on ./app",
        );
        assert_eq!(printed, "42\n", "{platform:?}");
    }
    let sandbox = Sandbox::with(&[("kernel.cpp", kernel)]);
    let ptx = sandbox.on(
        Cuda,
        "compile_for kernel.cpp --offload-device-only -S -emit-llvm -o kernel.ll
        echo '@scale = alias void (ptr), ptr @body' >>kernel.ll; offlink link kernel.ll --arch sm_80 --emit ptx -o -",
    );
    assert_eq!(ptx.matches(".maxntid 64").count(), 2, "{ptx}");
}

/// Bodies of an inline function `void (ptr %p, i32 %n)`, in which one file has `A` and the other `B` in the place of `?`.
const UNEQUAL_BODIES: [(&str, &str, &str); 14] = [
    ("%v = atomicrmw ? ptr %p, i32 5 monotonic", "add", "sub"),
    ("%v = atomicrmw add ptr %p, i32 5 ? monotonic", "", "syncscope(\"agent\")"),
    ("store atomic i32 1, ptr %p ?, align 4", "release", "monotonic"),
    ("store ? i32 1, ptr %p", "volatile", ""),
    ("store i32 1, ptr %p ?", "", ", !nontemporal !{i32 1}"),
    ("%v = add ? i32 %n, 1\nstore i32 %v, ptr %p", "", "nsw"),
    ("%v = load float, ptr %p\n%w = fadd ? float %v, 0.0\nstore float %w, ptr %p", "", "nsz"),
    ("%v = getelementptr [? x i32], ptr %p, i32 %n\nstore i32 1, ptr %v", "2", "3"),
    ("%v = load {i32, i32}, ptr %p\n%w = extractvalue {i32, i32} %v, ?\nstore i32 %w, ptr %p", "0", "1"),
    (
        "%v = load <2 x i32>, ptr %p\n%w = shufflevector <2 x i32> %v, <2 x i32> %v, <2 x i32> <?>\nstore <2 x i32> %w, ptr %p",
        "i32 0, i32 0",
        "i32 1, i32 1",
    ),
    ("%a = add i32 %n, 1\n%b = mul i32 %n, 3\n%v = sub i32 ?\nstore i32 %v, ptr %p", "%a, %b", "%b, %a"),
    ("switch i32 %n, label %no [i32 ?, label %yes]\nyes:\nstore i32 1, ptr %p\nbr label %no\nno:", "1", "2"),
    ("call void @use(ptr %p, ?)", "i32 signext %n", "i32 zeroext %n"),
    (
        "?\n%v = sub i32 %a, %b\nstore i32 %v, ptr %p",
        "%a = load i32, ptr @one\n%b = load i32, ptr @two",
        "%a = load i32, ptr @two\n%b = load i32, ptr @one",
    ),
];

#[test]
fn a_slice_takes_its_own_copy_of_an_inline_function_only_if_that_is_equal() {
    // The names of local values are no part of a function's meaning, so they show whose copy a slice took.
    let file = |name: &str, bodies: &[String]| {
        let mut text =
            "@one = private constant i32 1\n@two = private constant i32 2\ndeclare void @use(ptr, i32)\n".to_owned();
        let mut calls = String::new();
        for (number, body) in bodies.iter().enumerate() {
            text += &format!(
                "define linkonce_odr hidden void @f{number}(ptr %p, i32 %n) {{\nof_{name}:\n{body}\nret void\n}}\n"
            );
            calls += &format!("call void @f{number}(ptr %p, i32 %n)\n");
        }
        text + &format!("define amdgpu_kernel void @{name}(ptr %p, i32 %n) {{\n{calls}ret void\n}}\n")
    };
    let first = UNEQUAL_BODIES.map(|(body, a, _)| body.replace('?', a));
    let second = UNEQUAL_BODIES.map(|(body, _, b)| body.replace('?', b));
    let sandbox = Sandbox::with(&[
        ("a.ll", &(file("a", &first) + "@unrelated = global {i8, i64} zeroinitializer")),
        ("equal.ll", &file("equal", &first)),
        ("unequal.ll", &file("unequal", &second)),
        ("use.ll", "define void @use(ptr %p, i32 %n) { ret void }"),
    ]);
    let linked =
        sandbox.sh("offlink link a.ll equal.ll unequal.ll use.ll --arch gfx90a --slice kernel -O0 --emit ll -o -");
    let copies = ["of_a:", "of_equal:", "of_unequal:"].map(|label| linked.matches(label).count());
    assert_eq!(copies, [2 * first.len(), first.len(), 0], "{linked}");
}
