//! What the edits that people make cost the cache, and that a hit shows the names and lines of today.

use crate::support::GPUS;
use crate::support::platform::Platform;
use crate::support::{Sandbox, assert_has, assert_lacks, number_after};

/// Starts each placeholder in a canonical name.
pub const PLACEHOLDER: &str = "OfflinkN";

impl Sandbox {
    /// Links `app` with the cache and without, checks that both give the same, and returns what the first said.
    #[track_caller]
    pub fn relink(&self, platform: Platform, arguments: &str) -> String {
        let link = format!("link_for {arguments} -o app -Wl,--offlink-stats,--wrapper-verbose");
        let said = self.on(platform, &format!("{link},--offlink-cache=off >/dev/null 2>&1; mv app cold; {link}"));
        let program = self.read("app");
        assert!(program == self.read("cold"), "{platform:?}: the cached link differs from a cold one");
        assert!(memchr::memmem::find(&program, PLACEHOLDER.as_bytes()).is_none(), "{platform:?}");
        assert_lacks(&said, &[PLACEHOLDER]);
        assert_eq!(said.matches("offlink: cache miss: ").count() as u64, misses(&said), "{said}");
        said
    }
}

pub fn misses(said: &str) -> u64 {
    number_after(said, "cache misses:").unwrap()
}

/// One file of 32 kernels from `scripts/make-workload`, in a folder of its own. Those of CUDA and HIP are static.
struct Workload {
    sandbox: Sandbox,
    platform: Platform,
    model: &'static str,
    kernels: &'static str,
    compiler: &'static str,
}

impl Workload {
    fn new(platform: Platform) -> Self {
        let (model, kernels, compiler) = match platform {
            Platform::Hip => (
                "hip",
                "unit0.hip",
                "clang++ $RDC --offload-arch=gfx90a -mcode-object-version=5 -nogpuinc -nogpulib -c",
            ),
            Platform::Cuda => ("cuda", "unit0.cu", "clang++ $RDC --offload-arch=sm_80 --cuda-path=$CUDA_PATH -c"),
            _ => ("openmp", "unit0.cpp", "compile_for"),
        };
        let workload = Self { sandbox: Sandbox::new(), platform, model, kernels, compiler };
        workload.write("first", "");
        workload
    }

    fn write(&self, folder: &str, options: &str) {
        let Self { model, kernels, .. } = self;
        self.sandbox.sh(&format!(
            "$ROOT/scripts/make-workload {folder} --model {model} --files 1 --kernels 32 {options}
            sed -i 's/^__global__/static &/' {folder}/{kernels}"
        ));
    }

    /// Compiles what has changed, links, and runs the program. Returns what the link said.
    #[track_caller]
    fn build(&self, folder: &str, flags: &str) -> String {
        let Self { sandbox, platform, compiler, kernels, .. } = self;
        let suffix = kernels.trim_start_matches("unit0");
        sandbox.on(
            *platform,
            &format!(
                "RDC='-O2 -w -fgpu-rdc --offload-new-driver -foffload-lto'; cd {folder}
            for source in *{suffix}; do [[ ${{source%.*}}.o -nt $source ]] || {compiler} {flags} $PWD/$source; done"
            ),
        );
        let said = sandbox.relink(*platform, &format!("{folder}/*.o"));
        assert_eq!(sandbox.on(*platform, "run_on ./app"), "ok 32 kernels\n", "{platform:?}");
        said
    }

    /// Saves as many editors do, by renaming a new file.
    fn put_first(&self, text: &str) {
        let path = format!("first/{}", self.kernels);
        let old = String::from_utf8(self.sandbox.read(&path)).unwrap();
        self.sandbox.write("new", old.replacen('\n', &format!("\n{text}\n"), 1));
        self.sandbox.sh(&format!("mv new {path}"));
    }
}

fn check_counts(platform: Platform) {
    let workload = Workload::new(platform);
    assert!(misses(&workload.build("first", "")) >= 8);

    workload.put_first(&"// A comment.\n".repeat(700));
    assert_eq!(misses(&workload.build("first", "")), 0, "a comment");

    workload.write("second", "");
    assert_eq!(misses(&workload.build("second", "-DUNUSED")), 0, "another folder");

    // It is the first to use what the others use, and in another order.
    let body = "*out = launches + helper23(*out, table[3]) + helper7(*out, 1);";
    workload.put_first(&match workload.model {
        "openmp" => format!("void added(unsigned *out) {{\n#pragma omp target map(out[:1])\n{body}\n}}"),
        _ => format!("static __global__ void added(unsigned *out) {{ {body} }}\nvoid *use = (void *)added;"),
    });
    let said = workload.build("first", "");
    assert!((1..=4).contains(&misses(&said)), "one more kernel: {said}");
    assert_has(&said, &["cache miss: kernel `added(unsigned int*)"]);

    workload.sandbox.sh(&format!("touch second/{}", workload.kernels));
    workload.build("second", "-gline-tables-only");
    workload.write("second", "--edit 1000");
    let said = workload.build("second", "-gline-tables-only");
    assert!((1..=2).contains(&misses(&said)), "one constant: {said}");
}

#[test]
fn ordinary_edits_of_hip_miss_only_what_they_touch() {
    check_counts(Platform::Hip);
}

#[test]
fn ordinary_edits_of_cuda_miss_only_what_they_touch() {
    check_counts(Platform::Cuda);
}

#[test]
#[cfg(feature = "llvm19")]
fn ordinary_edits_of_openmp_for_amd_miss_only_what_they_touch() {
    check_counts(Platform::OpenMpAmd);
}

#[test]
#[cfg(feature = "llvm19")]
fn ordinary_edits_of_openmp_for_nvidia_miss_only_what_they_touch() {
    check_counts(Platform::OpenMpNvidia);
}

const ONE_KERNEL: &str = r#"#include "generated.h"
    BEGIN_DEVICE
    NOINLINE D long twice(long x) { return x + x; }
    D long place(long at) { return at ? __LINE__ : sizeof __FILE__ + __FILE__[at]; }
    END_DEVICE
    static KERNEL_HEAD(doubling) LOOP(twice)
    static KERNEL_HEAD(placing) SINGLE(place)
    int main() { printf("%ld %ld %ld\n", LAUNCH(doubling, 4), LAUNCH(placing, 1), LAUNCH(placing, 0)); }"#;

fn build_one_kernel(sandbox: &Sandbox, platform: Platform, source: &str, flags: &str, options: &str) -> String {
    sandbox.on(platform, &format!("compile_for -I$FIXTURES/generated {flags} {source} -o k.o"));
    sandbox.relink(platform, &format!("k.o -Wl,--offlink-slice=kernel {options}"))
}

#[test]
fn a_line_or_a_file_name_that_the_program_reads_stays_in_the_key() {
    for platform in Platform::gpus() {
        let sandbox = Sandbox::with(&[("k.cpp", ONE_KERNEL), ("other.cpp", &format!("\n{ONE_KERNEL}"))]);
        build_one_kernel(&sandbox, platform, "k.cpp", "", "");
        assert_eq!(sandbox.on(platform, "run_on ./app"), "8 4 113\n");
        let said = build_one_kernel(&sandbox, platform, "other.cpp", "", "");
        assert_eq!(sandbox.on(platform, "run_on ./app"), "8 5 121\n");
        assert_has(&said, &["cache miss: kernel `placing("]);
        assert_lacks(&said, &["cache miss: kernel `doubling("]);
    }
}

#[test]
fn all_that_people_look_at_has_the_real_names_after_a_hit() {
    for platform in Platform::gpus() {
        let sandbox = Sandbox::with(&[("k.cpp", ONE_KERNEL)]);
        let options = "-fsave-optimization-record -Wl,--pass-remarks-missed=inline,--offlink-report=report.json";
        build_one_kernel(&sandbox, platform, "k.cpp", "-gline-tables-only", options);
        let old = sandbox.kernels("app");
        sandbox.sh("cp k.cpp new; mv new k.cpp");
        let said = build_one_kernel(&sandbox, platform, "k.cpp", "-gline-tables-only -DUNUSED", options);
        assert_eq!(misses(&said), 0, "{platform:?}: {said}");
        assert_ne!(sandbox.kernels("app"), old);

        let kernels = sandbox.kernels("app").concat();
        let symbol = kernels.split(' ').find(|symbol| symbol.contains("doubling")).unwrap();
        assert_has(&said, &[symbol]);
        let traced = "-Wl,--save-temps,--wrapper-time-trace=trace.json,--wrapper-time-trace-granularity=0";
        sandbox.on(
            platform,
            &format!("link_for k.o -Wl,--offlink-slice=kernel {traced} -o kept; offlink extract app -o app.image"),
        );
        for show in [
            "cat report.json",
            "cat *.opt.yaml",
            "cat trace.json",
            "for f in kept.*.preopt.bc; do llvm-dis $f -o -; done",
            "for f in kept.*.postopt.bc; do llvm-dis $f -o -; done",
            "shopt -s nullglob; cat kept.*.slice*.{o,cubin,ptx}",
            "cat app.image",
        ] {
            let text = sandbox.sh(show);
            // PTX spells a text as numbers.
            let as_numbers = Vec::from_iter(PLACEHOLDER.bytes().map(|byte| byte.to_string())).join(", ");
            assert!(text.contains(symbol), "{platform:?}: {show}");
            assert!(!text.contains(PLACEHOLDER) && !text.contains(&as_numbers), "{platform:?}: {show}");
        }
    }
}

#[test]
fn line_tables_hold_no_time_or_checksum_that_could_go_stale() {
    for platform in GPUS {
        let sandbox = Sandbox::with(&[("sub folder/k.cpp", ONE_KERNEL)]);
        build_one_kernel(&sandbox, platform, "'sub folder/k.cpp'", "-gline-tables-only", "");
        sandbox.sh("seq -f '// %g' 5000 >>'sub folder/k.cpp'; touch -d 2001-01-01 'sub folder/k.cpp'");
        assert_eq!(misses(&build_one_kernel(&sandbox, platform, "'sub folder/k.cpp'", "-gline-tables-only", "")), 0);
        let table = sandbox.sh("offlink extract app -o app.image; llvm-dwarfdump --debug-line app.image || true");
        assert_has(&table, &["k.cpp\"", format!("\"{}", sandbox.path("").display()).trim_end_matches('/')]);
        assert_lacks(&table, &["md5_checksum"]);
        assert!(table.lines().filter(|line| line.contains("mod_time")).all(|line| line.ends_with("0x00000000")));
    }
}

#[test]
fn full_debug_information_is_compiled_under_its_real_names() {
    for &platform in Platform::ALL {
        let sandbox = Sandbox::with(&[("k.cpp", ONE_KERNEL)]);
        for flags in ["-O0 -g", "-O0 -gline-tables-only"] {
            let said = build_one_kernel(&sandbox, platform, "k.cpp", flags, "");
            assert_lacks(&said, &["compiling under the real names"]);
        }
    }
}

/// LLVM keeps `tail` as the end of the kernel's symbol, and `.kd` after that.
#[test]
fn a_symbol_that_is_the_end_of_another_keeps_its_name() {
    let module = "@tail = protected addrspace(1) global i32 0
        define protected amdgpu_kernel void @k.intern.12.tail() {\ncall void @l()\nret void\n}
        define internal void @l() noinline {\nstore volatile i32 1, ptr addrspace(1) @tail\nret void\n}";
    let sandbox = Sandbox::with(&[("k.ll", module)]);
    let symbols = sandbox.sh("offlink link k.ll --arch gfx90a -o image; llvm-nm -j image");
    assert_has(&symbols, &["\nk.intern.12.tail\n", "\nk.intern.12.tail.kd\n", "\nl\n", "\ntail\n"]);
}

/// The backend writes this table into a section whose layout offlink does not know.
#[test]
fn an_object_with_a_name_in_an_unknown_section_is_compiled_under_its_real_names() {
    let module = "define protected amdgpu_kernel void @k.intern.12() {\nret void\n}
        !llvm.commandline = !{!0}
        !0 = !{!\"k.intern.12\"}";
    let sandbox = Sandbox::with(&[("k.ll", module)]);
    let said = sandbox.sh("offlink link k.ll --arch gfx90a -v -o image");
    assert_has(&said, &["compiling under the real names: section `.GCC.command.line`"]);
    assert_lacks(&String::from_utf8_lossy(&sandbox.read("image")), &[PLACEHOLDER]);
    assert_eq!(sandbox.kernels("image"), ["gfx90a: k.intern.12"]);
}

#[test]
fn a_name_in_assembly_is_left_as_it_is() {
    let module = "@v__static__12 = protected addrspace(1) global i32 0
        define protected amdgpu_kernel void @k() {
        call void asm sideeffect \"s_add_u32 s0, s0, v__static__12@rel32@lo+4\", \"\"()\nret void\n}";
    let sandbox = Sandbox::with(&[("k.ll", module)]);
    assert_has(&sandbox.sh("offlink link k.ll --arch gfx90a -o image; llvm-nm image"), &[" v__static__12\n"]);
}

#[test]
fn ptxas_reads_no_source_by_a_relative_path_either() {
    let sandbox = Sandbox::with(&[("k.cpp", ONE_KERNEL)]);
    let flags = format!("-gline-tables-only -fdebug-prefix-map=$PWD={}$PWD", "../".repeat(20));
    build_one_kernel(&sandbox, Platform::Cuda, "$PWD/k.cpp", &flags, "");
    sandbox.sh("touch -d 2001-01-01 k.cpp");
    sandbox.relink(Platform::Cuda, "k.o -Wl,--offlink-slice=kernel");
    assert_has(
        &sandbox.sh("offlink extract app -o app.image; llvm-dwarfdump --debug-line app.image || true"),
        &["\"../../"],
    );
}

#[test]
fn a_fatal_error_of_llvm_has_the_real_names() {
    let module = "define ptx_kernel void @k__intern__12(ptr %p) {\n%x = load double, ptr %p
        %y = call double @llvm.sin.f64(double %x)\nstore double %y, ptr %p\nret void\n}";
    Sandbox::with(&[("k.ll", module)]).fails("offlink link k.ll --arch sm_80 -o out", &["In function: k__intern__12"]);
}

#[test]
fn the_order_in_which_clang_lists_used_variables_costs_nothing() {
    let link = |order: [&str; 2]| {
        let module = format!(
            "@a = addrspace(1) global i32 1\n@b = addrspace(1) global i32 2
            @llvm.compiler.used = appending global [2 x ptr addrspace(1)] [ptr addrspace(1) @{}, ptr addrspace(1) @{}]",
            order[0], order[1]
        );
        format!("echo '{module}' >k.ll; offlink link k.ll --arch gfx90a --stats -o image")
    };
    let sandbox = Sandbox::new();
    assert_eq!([["a", "b"], ["b", "a"]].map(|order| misses(&sandbox.sh(&link(order)))), [1, 0]);
}

#[test]
#[cfg(feature = "llvm19")]
fn one_more_region_in_a_function_of_many_leaves_the_other_slices_alone() {
    let region = |number| {
        format!("#pragma omp target teams distribute parallel for\nfor (int i = 0; i < n; i++) p[i] += {number};\n")
    };
    let sandbox = Sandbox::new();
    let [_, more] = [2, 1].map(|first| {
        let regions: String = (first..26).map(region).collect();
        sandbox.write("k.cpp", format!("void my_omp_outlined(int *p, int n) {{\n{regions}}}\nint main() {{}}"));
        sandbox.on(Platform::OpenMpAmd, "compile_for k.cpp");
        misses(&sandbox.relink(Platform::OpenMpAmd, "k.o"))
    });
    assert!((1..=3).contains(&more), "{more}");
}
