//! OpenMP for GPUs, with the real device runtime. Debian has that only for LLVM 19.

use crate::differential::{generated, trial};
use crate::report::figures::{assert_agrees_with_cuobjdump, assert_agrees_with_metadata};
use crate::support::platform::Platform::{OpenMpAmd, OpenMpNvidia};
use crate::support::{SLICE_MODES, Sandbox, assert_has, assert_lacks};

const CLANG: &str =
    "clang++ -O2 -fopenmp -foffload-lto --rocm-device-lib-path=$ROCM_DEVICE_LIB_PATH -w -Wl,--allow-shlib-undefined";

/// What `fixtures/example` prints.
const ENERGY: &str = "energy 332833500\n";

#[test]
fn the_workload_links_for_two_gpus_at_once_with_every_kernel() {
    let sandbox = Sandbox::new();
    let clang = format!("{CLANG} --offload-arch=sm_80,gfx90a");
    sandbox.sh(&format!("workload --files 2 --kernels 3 && {clang} -c *.cpp && ar rc libunits.a unit*.o"));
    let names = sandbox.kernels("main.o libunits.a");
    let mut wanted: Vec<&str> =
        names.iter().filter_map(|image| image.strip_prefix("sm_80: ")).flat_map(|image| image.split(' ')).collect();
    wanted.sort_unstable();
    assert_eq!(wanted.len(), 7);
    let run_on_both = |program: &str| {
        for platform in [OpenMpNvidia, OpenMpAmd] {
            assert_eq!(sandbox.on(platform, &format!("run_on ./{program}")), "ok 6 kernels\n", "{platform:?}");
        }
    };
    sandbox.sh(&format!("{clang} main.o helpers.o libunits.a -o control"));
    run_on_both("control");
    for mode in SLICE_MODES {
        let said = sandbox.sh(&format!("{clang} $B main.o helpers.o libunits.a -Wl,--offlink-slice={mode} -o app"));
        assert_eq!(said, "");
        assert_eq!(sandbox.kernels("app"), ["sm_80", "gfx90a"].map(|arch| format!("{arch}: {}", wanted.join(" "))));
        let listing = sandbox.sh("offlink inspect app");
        assert_eq!(listing.matches("__omp_rtl_device_environment").count(), 2);
        assert_eq!(listing.matches("_kernel_environment").count(), 14);
        run_on_both("app");
    }
}

#[test]
fn the_workloads_report_agrees_with_its_images() {
    let sandbox = Sandbox::new();
    for (platform, arch) in [(OpenMpNvidia, "sm_80"), (OpenMpAmd, "gfx90a")] {
        let clang = format!("{CLANG} --offload-arch={arch}");
        sandbox.sh(&format!("workload --files 2 --kernels 4 && {clang} -c *.cpp"));
        sandbox.assert_prints(platform, &format!("{clang} *.o"), "ok 8 kernels\n");
        sandbox.assert_prints(platform, &format!("{clang} $B *.o -Wl,--offlink-report=r.json"), "ok 8 kernels\n");
        sandbox.sh("offlink extract app -o app.image");
        let report = sandbox.json("cat r.json");
        if arch == "sm_80" {
            assert_agrees_with_cuobjdump(&report, &sandbox.sh("cuobjdump -res-usage app.image"));
        } else {
            assert_agrees_with_metadata(&report, &sandbox.sh("llvm-readelf --notes app.image"));
        }
        let kernels = report["targets"][0]["kernels"].as_array().unwrap();
        assert_eq!((kernels.len(), &kernels[8]["mode"], &kernels[8]["file"]), (9, &"spmd".into(), &"unit1.cpp".into()));
    }
}

#[test]
fn kernels_use_no_more_registers_than_the_peers() {
    let sandbox = Sandbox::new();
    let clang = format!("{CLANG} --offload-arch=sm_80");
    sandbox.sh(&format!("workload --files 1 --kernels 6 && {clang} -c *.cpp"));
    let registers = |flag: &str| -> u32 {
        sandbox.assert_prints(OpenMpNvidia, &format!("{clang} {flag} *.o"), "ok 6 kernels\n");
        let usage = sandbox.sh("offlink extract app -o app.cubin && cuobjdump -res-usage app.cubin");
        usage.split("REG:").skip(1).map(|rest| rest.split(' ').next().unwrap().parse::<u32>().unwrap()).sum()
    };
    let (ours, peers) = (registers("$B"), registers(""));
    assert!(0 < ours && ours <= peers, "{ours} against {peers}");
}

#[test]
fn generic_kernels_still_become_spmd_and_remarks_say_where() {
    let source = "int main(int n, char **) {\n#pragma omp target teams\n{ int x = n;\n#pragma omp parallel firstprivate(x)\n(void)x; helper(); }\nshow(); }";
    let helper = "#pragma omp declare target\nint g; void helper() {\n#pragma omp parallel\ng = 1;\n}\n#pragma omp end declare target\nvoid show() {\n#pragma omp target update from(g)\n__builtin_printf(\"%d\\n\", g); }";
    let sandbox = Sandbox::with(&[("a.cpp", &format!("void helper(), show();\n{source}")), ("b.cpp", helper)]);
    let clang = format!("{CLANG} --offload-arch=sm_80 -Rpass=openmp-opt");
    sandbox.sh(&format!("{clang} -c a.cpp b.cpp"));
    assert_has(
        &sandbox.sh(&format!("{clang} $B a.o b.o -o app")),
        &["a.cpp:3:1: remark: Transformed generic-mode kernel to SPMD-mode"],
    );
    sandbox.assert_both_print(OpenMpNvidia, &format!("{clang} $B a.o b.o"), "1\n");
}

#[test]
fn cubins_link_with_the_bitcode_runtime() {
    let sandbox = Sandbox::new();
    let link = format!(
        "{CLANG} --libomptarget-nvptx-bc-path=$LLVM/lib -fno-offload-lto --offload-arch=sm_80 -x c $FIXTURES/example/*.c $B"
    );
    sandbox.assert_both_print(OpenMpNvidia, &link, ENERGY);
    assert_has(&sandbox.kernels("app")[0], &["sm_80: __omp_offloading_"]);
}

#[test]
fn a_relocatable_link_finds_the_runtime_and_is_not_repeated() {
    let sandbox = Sandbox::new();
    let clang = format!("{CLANG} --offload-arch=sm_80 $B");
    sandbox.sh(&format!("{clang} -x c -c $FIXTURES/example/*.c && {clang} -r main.o physics.o -o linked.o"));
    assert_lacks(&sandbox.sh(&format!("{clang} linked.o -Wl,--wrapper-verbose -o app")), &["ptxas"]);
    assert_eq!(sandbox.kernels("app").len(), 1);
    assert_eq!(sandbox.on(OpenMpNvidia, "run_on ./app"), ENERGY);
    // The peer's relocatable link does not find the runtime, so the control is linked in one step.
    sandbox.assert_prints(OpenMpNvidia, "peer link_for main.o physics.o", ENERGY);
}

#[test]
fn the_jit_gets_one_optimized_module() {
    let sandbox = Sandbox::new();
    // This does not run, nor does the peer's link: the JIT of Debian's libomptarget has no targets.
    let module = sandbox.sh(&format!(
        "workload --files 2 --kernels 1 && {CLANG} --offload-arch=sm_90 -fopenmp-target-jit $B *.cpp -o app
        llvm-objdump --offloading app; offlink extract app -o app.bc && llvm-dis app.bc -o -"
    ));
    assert_has(&module, &["llvm ir", "@launches = protected"]);
    assert_eq!(module.matches("define weak_odr protected").count(), 3);
}

#[test]
fn amdgpu_slices_with_shared_memory_join_into_one_object() {
    let sandbox = Sandbox::new();
    let object = sandbox.sh(&format!(
        "cp $FIXTURES/example/main.c a.c; sed s/main/other/ a.c >b.c; {CLANG} --offload-arch=gfx90a -x c -c a.c b.c $FIXTURES/example/physics.c
        offlink link *.o --device-lib $LLVM/lib/libomptarget.devicertl.a --arch gfx90a --emit obj -o joined && llvm-readelf --notes joined"
    ));
    assert_eq!(object.matches(".symbol:").count(), 2);
    assert_lacks(&object, &[".group_segment_fixed_size: 0"]);
}

#[test]
fn invalid_code_that_clang_writes_and_nothing_uses_is_no_error() {
    let source = "int own;\n#pragma omp threadprivate(own)\nint main() {\nown = 1;\n#pragma omp target\n{}\n}";
    let sandbox = Sandbox::with(&[("k.c", source)]);
    sandbox.sh(&format!("{CLANG} --offload-arch=gfx90a -xc -c k.c"));
    sandbox.assert_both_print(OpenMpAmd, &format!("{CLANG} --offload-arch=gfx90a $B k.o"), "");
    assert_has(
        &sandbox.sh("offlink extract k.o -o k.bc; opt -disable-output k.bc || true"),
        &["return type does not match"],
    );
    assert_has(&sandbox.kernels("app")[0], &["main_l5"]);
}

#[test]
fn a_callee_gets_the_thread_number_that_its_spmd_guard_needs() {
    // SPMD form lets only thread 0 store to `calls`. Clang has marked both callees as not needing a thread's number.
    let source = r#"int printf(const char *, ...);
        #pragma omp begin declare target
        int calls, threads;
        __attribute__((noinline)) static void count(void) { calls++; }
        __attribute__((noinline)) static void count_twice(void) { count(); count(); }
        void fan_out(void);
        #pragma omp end declare target
        int main() {
            #pragma omp target
            { count_twice(); fan_out(); }
            #pragma omp target update from(calls)
            printf("%d\n", calls);
        }"#;
    let other_file = r#"#pragma omp begin declare target
        extern int threads;
        void fan_out(void) {
            #pragma omp parallel
            #pragma omp atomic
            threads++;
        }
        #pragma omp end declare target"#;
    let sandbox = Sandbox::with(&[("main.c", source), ("fan.c", other_file)]);
    sandbox.sh(&format!("{CLANG} --offload-arch=gfx90a -xc -c main.c fan.c"));
    // There is no control: the peer's link has the fault too.
    for mode in SLICE_MODES {
        let link = format!("{CLANG} --offload-arch=gfx90a $B main.o fan.o -Wl,--offlink-slice={mode} -o app");
        let said = sandbox.on(OpenMpAmd, &format!("{link}; LIBOMPTARGET_INFO=16 run_on ./app"));
        assert_has(&said, &["Generic-SPMD mode"]);
        assert_eq!(said.lines().last(), Some("2"));
    }
}

#[test]
fn an_unoptimized_kernel_has_the_shared_memory_of_one_runtime() {
    let sandbox = Sandbox::new();
    sandbox.on(OpenMpNvidia, "workload --model openmp --files 2 --kernels 3; compile_for -O0 *.cpp");
    let shared = |slicing: &str| {
        let link = format!("link_for -O0 *.o -Wl,--offlink-slice={slicing} -o app; offlink extract app -o app.cubin");
        sandbox
            .on(OpenMpNvidia, &format!("{link}; cuobjdump -res-usage app.cubin | grep -o 'SHARED:[1-9][0-9]*' | sort"))
    };
    assert_eq!(shared("kernel"), shared("none"));
}

#[test]
fn an_outlined_function_in_another_piece_is_no_kernel() {
    // The bounds of a distributed loop would be passed with other types than the callee's, and then nothing is cut.
    let source = "int main() {\nint cells[64];\n#pragma omp target parallel map(from: cells)\ncells[0] = 1;\n}";
    let sandbox = Sandbox::with(&[("k.cpp", source)]);
    sandbox.on(OpenMpAmd, "compile_for -O0 k.cpp");
    sandbox.on(
        OpenMpAmd,
        "link_for *.o -Wl,--offlink-piece-size=1 -o app; link_for *.o -Wl,--offlink-slice=none -o whole",
    );
    assert_has(&sandbox.sh("offlink extract app -o app.image; llvm-nm app.image"), &["_omp_outlined_offlink_"]);
    assert_eq!(sandbox.kernels("app"), sandbox.kernels("whole"));
}

/// There is no control: the peer's link hangs on NVIDIA, and gives wrong sums on both.
#[test]
fn reductions_and_barriers_are_right_in_a_team_that_is_part_of_its_block() {
    // Kernels that share a slice share the runtime's reduction too. That takes five times as long to optimize.
    for (platform, slicing) in [(OpenMpNvidia, "auto"), (OpenMpAmd, "kernel")] {
        let sandbox = Sandbox::new();
        sandbox.on(platform, "compile_for $FIXTURES/programs/teams/*.cpp");
        sandbox.assert_prints(platform, &format!("link_for *.o -Wl,--offlink-slice={slicing}"), "ok 61 checks\n");
        let launches = sandbox.on(platform, "LIBOMPTARGET_INFO=16 run_on ./app");
        let launch = launches.lines().find(|line| line.contains("constant_count") && line.contains(" mode")).unwrap();
        assert_has(launch, &["Generic-SPMD mode"]);
    }
}

#[test]
fn a_team_that_is_part_of_a_warp_is_right_however_it_is_asked_for_and_linked() {
    let source = r#"extern "C" int printf(const char *, ...);
        extern "C" void omp_set_num_threads(int);
        int main(int one, char **) {
          int sum = 0;
          #pragma omp target map(tofrom : sum)
          {
            omp_set_num_threads(37 * one);
            #pragma omp parallel for reduction(+ : sum)
            for (int i = 1; i <= 100; i++) sum += i;
          }
          // Clang launches this with 100 threads.
          #pragma omp target map(tofrom : sum)
          #pragma omp teams num_teams(1) thread_limit(100)
          #pragma omp parallel for num_threads(5 * one) reduction(+ : sum)
          for (int i = 1; i <= 100; i++) sum += i;
          printf("%d\n", sum);
        }"#;
    let sandbox = Sandbox::with(&[("main.cpp", source)]);
    sandbox.on(OpenMpNvidia, "compile_for main.cpp; compile_for -O0 main.cpp -o unoptimized.o");
    for link in ["main.o", "main.o -Wl,--offlink-slice=none", "-O0 unoptimized.o"] {
        sandbox.assert_prints(OpenMpNvidia, &format!("link_for {link}"), "10100\n");
    }
}

#[test]
fn a_team_that_fills_its_block_keeps_the_runtimes_own_barriers_and_shuffles() {
    let source = "int sum_with(int n) { int sum = 0;
        #pragma omp target teams distribute parallel for CLAUSE reduction(+ : sum)
        for (int i = 0; i < n; i++) sum += i;
        return sum; }";
    let sandbox = Sandbox::with(&[("k.cpp", source)]);
    let is_changed = |clause: &str| {
        let link = format!(
            "compile_for '-DCLAUSE={clause}' k.cpp
            offlink link k.o --device-lib $LLVM/lib/libomptarget.devicertl.a --arch sm_80 --emit ll -o -"
        );
        let code = sandbox.on(OpenMpNvidia, &link);
        assert_has(&code, &["shfl.sync.down"]);
        code.contains("__offlink_team")
    };
    assert_eq!(
        ["", "thread_limit(n)", "num_threads(100)", "num_threads(n)"].map(is_changed),
        [false, false, false, true]
    );
}

#[test]
fn a_target_region_gets_the_lds_that_it_reaches_through_a_pointer() {
    let source = r#"#include <omp.h>
        extern "C" int printf(const char *, ...);
        #pragma omp begin declare target
        #define APART static __attribute__((noinline))
        APART long stage(long x) {
          volatile long tile[64];
          #pragma omp allocate(tile) allocator(omp_pteam_mem_alloc)
          tile[x] = x + 1;
          return tile[x];
        }
        APART long uses(long x) { return stage(x) * 2; }
        APART long other(long x) { return x; }
        long (*table[])(long) = {other, uses};
        APART long inner(long x) { return table[x & 1](x) + 1; }
        APART long outer(long x) { return inner(x) + 1; }
        #pragma omp end declare target
        int main(int one, char **) {
          long x = one;
          #pragma omp target map(tofrom : x)
          x = outer(x);
          printf("%ld\n", x);
        }"#;
    let sandbox = Sandbox::with(&[("k.cpp", source)]);
    sandbox.on(OpenMpAmd, "compile_for k.cpp");
    sandbox.assert_prints(OpenMpAmd, "link_for k.o", "6\n");
}

/// It takes a program with enough regions that the runtime's entry is not inlined. These seeds give such ones for AMD.
#[test]
fn the_runtime_that_a_nested_region_enters_again_saves_its_registers() {
    for seed in [1708, 1783] {
        trial::assert_right(seed, generated::write_program);
    }
}
