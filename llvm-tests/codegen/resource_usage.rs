//! Each kernel gets the stack and the registers that its callees need, in a cut slice and in an uncut one.
//!
//! `cuts` compares those two with each other. These tests know the right value.

use crate::support::GPUS;
use crate::support::platform::Platform;
use crate::support::{FALLBACK_WARNING, Sandbox, assert_lacks, number_after};

/// The first cuts each function off, and the second is more than any of these programs has.
const PIECE_SIZES: [u32; 2] = [1, 1_000_000];

/// `FRAME` takes 2,000 bytes, which is more than HIP gives a kernel whose stack has no known size.
const START: &str = "#include <stdio.h>
    #define APART __attribute__((host, device, noinline))
    #define FRAME volatile unsigned words[500]; words[0] = words[499] = x
    ";

/// Runs `kernel` with 5 on the emulated gfx90a, cut and uncut. `source` defines `work`, and the host calls that too.
#[track_caller]
fn assert_runs_right(source: &str, link_options: &str) {
    assert_runs_right_with(source, "", link_options);
}

#[track_caller]
fn assert_runs_right_with(source: &str, compile_flags: &str, link_options: &str) {
    let main = r#"KERNEL kernel(long *cell) { *cell = work(*cell); }
        int main() { puts(launch(kernel, 5) == work(5) ? "ok" : "wrong"); }"#;
    let sandbox = Sandbox::with(&[("k.cpp", &format!("{START}{source}\n{main}"))]);
    sandbox.on(Platform::Hip, &format!("compile_for {compile_flags} k.cpp"));
    for size in PIECE_SIZES {
        let link = format!("link_for k.o {link_options} -Wl,--offlink-piece-size={size},--wrapper-verbose 2>log");
        sandbox.assert_prints(Platform::Hip, &link, "ok\n");
        assert_eq!(sandbox.sh("cat log").contains(" pieces\n"), size == 1);
    }
}

#[test]
fn a_run_that_passes_once_through_a_cycle_has_each_frame() {
    // LLVM enters the cycle at `work`, and then meets `left` before `right`. The run takes them in the other order.
    let direct = "APART long work(long x); APART long right(long x);
        APART long left(long x) { FRAME; return (x > 99 ? right(x - 1) : 1) + words[499]; }
        APART long right(long x) { FRAME; return (x > 99 ? work(x - 1) : left(x)) + words[499]; }
        APART long work(long x) { FRAME; return (x > 99 ? left(x) : 0) + right(x) + words[499]; }";
    assert_runs_right(direct, "");

    let closed_by_a_virtual_call = "struct Step { APART virtual long run(long x, Step *next) { FRAME; return words[499]; } };
        APART long hand_on(long x, Step *next) { FRAME; return next->run(x, nullptr) + words[499]; }
        struct Relay : Step { APART long run(long x, Step *next) { FRAME; return hand_on(x, next) + words[499]; } };
        APART long work(long x) { Step last; Relay first; Step *volatile start = &first, *volatile end = &last; return start->run(x, end); }";
    assert_runs_right(closed_by_a_virtual_call, "");
}

/// LLVM 19 takes an `alloca` outside the entry block only if its size is constant.
const ALLOCA: &str = "APART long grow(long x) {
      if (x > 99) return 0;
      volatile unsigned *words = (unsigned *)__builtin_alloca_with_align(__clang_major__ > 19 ? x * 800 : 4000, 512);
      words[0] = words[999] = x;
      return words[0] + words[999] + (unsigned long)words % 64;
    }";
const ASSUME_8192: &str = "-Xoffload-linker -plugin-opt=-amdgpu-assume-dynamic-stack-object-size=8192";

#[test]
fn the_assumed_size_of_an_alloca_reaches_its_kernel() {
    assert_runs_right(&format!("{ALLOCA} APART long work(long x) {{ return grow(x) * 3; }}"), ASSUME_8192);
}

/// The peer's kernel faults here, since LLVM multiplies the address by the size of the wave.
#[test]
fn an_alloca_above_other_frames_lies_within_the_stack() {
    assert_runs_right(
        &format!("{ALLOCA} APART long work(long x) {{ FRAME; return grow(x) + words[499]; }}"),
        ASSUME_8192,
    );
}

/// From gfx942 on, the stack is always flat scratch. LLVM then takes 64 times the size of each `alloca`.
#[test]
fn a_call_after_an_alloca_lies_within_a_flat_scratch_stack() {
    let source = "APART long sum(volatile long *cells) { volatile long own[4] = {7, 7, 7, 7}; return cells[0] + cells[4] + own[3]; }
        APART long work(long x) {
          long total = 0;
          for (long round = 1; round < x; round++) {
          #if __clang_major__ > 19
            volatile long cells[x];
          #else
            auto cells = (volatile long *)__builtin_alloca(40);
          #endif
            cells[0] = round, cells[4] = total;
            total += sum(cells) + cells[0];
          }
          return total;
        }";
    assert_runs_right_with(source, "-Xclang -target-feature -Xclang +enable-flat-scratch", "");
}

/// HIP gives at most 16 KiB to a kernel that says that its stack has no known size.
#[test]
fn a_cycle_of_large_frames_is_not_cut_down_by_the_runtime() {
    let source = "#define LARGE volatile unsigned words[3000]; words[0] = words[2999] = x
        APART long work(long x);
        APART long inner(long x) { LARGE; return (x > 99 ? work(x - 1) : 1) + words[2999]; }
        APART long work(long x) { LARGE; return inner(x) + words[2999]; }";
    assert_runs_right(source, "");
}

/// A function whose address is taken, and that the kernel's pointer cannot lead to, must not fail the link.
#[test]
fn a_function_of_another_signature_does_not_exceed_a_limit() {
    let source = "APART long small(long x) { return x + 1; }
        __device__ long (*pointer)(long) = small;
        __device__ __attribute__((noinline)) long unrelated(long x, long y) { volatile char bytes[70000]; bytes[x] = y; return bytes[y]; }
        __device__ long (*other)(long, long) = unrelated;
        __device__ __attribute__((noinline)) long work(long x) { volatile char bytes[70000]; bytes[x] = 1; return pointer(x) + bytes[x]; }
        long work(long x) { return small(x) + 1; }";
    assert_runs_right(source, "");
}

/// Later LLVMs give a kernel the LDS of each function whose address is taken, and refuse this program.
#[cfg(feature = "llvm19")]
#[test]
fn a_kernel_gets_no_lds_of_a_function_of_another_signature() {
    let source = "#define APART static __device__ __attribute__((noinline))
        APART long tiled(long x) { __shared__ volatile long tile[5000]; return tile[x] = x; }
        APART long unrelated(long x, long y) { return tiled(x) + y; }
        APART long small(long x) { return x + 1; }
        __device__ long (*other)(long, long) = unrelated, (*pointer)(long) = small;
        KERNEL k(long *p) { __shared__ volatile long own[5000]; own[*p] = 1; *p = pointer(own[*p]); }";
    let sandbox = Sandbox::with(&[("k.hip", source)]);
    let notes = sandbox.sh("hipcc k.hip; offlink link k.o --arch gfx90a -o image 2>log; llvm-readelf --notes image");
    assert_eq!(number_after(&notes, ".group_segment_fixed_size:"), Some(40_000));
}

#[test]
fn a_stack_over_the_hardwares_limit_is_an_error() {
    let frames = "#define LARGE(name, rest) __device__ __attribute__((noinline)) int name(int x) { volatile int a[22000]; a[x] = x; return a[x / 2] + rest; }
        LARGE(inner, 1) LARGE(outer, inner(x))";
    for (kernel, cause) in [
        ("KERNEL k(int *p) { *p = outer(*p); }", "exceeds limit (131056) in function 'k'"),
        ("__device__ auto pointer = outer; KERNEL k(int *p) { *p = pointer(*p); }", "kernel `k` needs 176"),
    ] {
        let sandbox = Sandbox::with(&[("k.hip", &format!("{frames}\n{kernel}"))]);
        sandbox.sh("hipcc k.hip");
        for size in PIECE_SIZES {
            for program in ["offlink", "$OFFLINK"] {
                let link = format!("{program} link k.o --arch gfx90a --piece-size {size} -o out");
                assert_lacks(&sandbox.fails(&link, &[cause]), &[FALLBACK_WARNING]);
            }
        }
    }
}

/// From LLVM 21 on, the member of a cycle that is compiled last is not given the registers behind a pointer.
#[test]
fn each_member_of_a_cycle_has_the_registers_behind_a_pointer() {
    let source = r#"#define APART static __device__ __attribute__((noinline))
        APART int wide(int x) { asm volatile("" : "={v90}"(x)); asm volatile("" : "={s70}"(x)); return x; }
        __device__ int (*pointer)(int) = wide;
        APART int odd(int x);
        APART int even(int x) { return x ? odd(x - 1) * odd(x / 2) : 1; }
        APART int odd(int x) { return x ? even(x - 1) * even(x / 2) : pointer(x) + 1; }
        KERNEL __attribute__((launch_bounds(256))) from_even(int *p) { *p = even(*p); }
        KERNEL __attribute__((launch_bounds(256))) from_odd(int *p) { *p = odd(*p); }"#;
    let sandbox = Sandbox::with(&[("k.hip", source)]);
    sandbox.sh("hipcc k.hip");
    for size in PIECE_SIZES {
        let notes = sandbox
            .sh(&format!("offlink link k.o --arch gfx90a --piece-size {size} -o image; llvm-readelf --notes image"));
        let kernels: Vec<&str> = notes.split(".name:").skip(1).collect();
        assert_eq!(kernels.len(), 2, "{notes}");
        for kernel in kernels {
            assert!(number_after(kernel, ".vgpr_count:") >= Some(91), "{kernel}");
            assert!(number_after(kernel, ".sgpr_count:") >= Some(71 + 6), "{kernel}");
        }
    }
}

#[test]
fn resource_remarks_are_a_table_of_the_figures_in_the_image() {
    let source =
        "__device__ __attribute__((noinline)) int pick(int x) { volatile int a[700]; a[x] = x; return a[x / 2]; }
        __device__ auto pointer = pick;
        KERNEL by_name(int *p) { *p = pick(*p); }
        KERNEL by_pointer(int *p) { *p = pointer(*p); }";
    let sandbox = Sandbox::with(&[("k.hip", source)]);
    sandbox.sh("hipcc k.hip");
    for size in PIECE_SIZES {
        let said = sandbox.sh(&format!(
            "clang++ -O2 --offload-link -shared $B k.o -Wl,--offlink-piece-size={size},--offlink-report=r.json -o k.so \
            -Xoffload-linker -plugin-opt=-pass-remarks-analysis=kernel-resource-usage"
        ));
        assert!(said.lines().next().unwrap().contains("Function Name: by_name"), "{said}");
        for kernel in sandbox.json("cat r.json")["targets"][0]["kernels"].as_array().unwrap() {
            let table = said.split(&format!("Function Name: {} ", kernel["symbol"].as_str().unwrap())).nth(1).unwrap();
            for (label, field) in
                [("SGPRs:", "scalar_registers"), (" VGPRs:", "registers"), ("[bytes/lane]:", "stack_bytes")]
            {
                assert_eq!(number_after(table, label), Some(kernel[field].as_u64().unwrap()), "{label} {table}");
            }
            assert!(number_after(table, "[bytes/lane]:") >= Some(2800), "{table}");
            assert!(number_after(table, "[waves/SIMD]:").is_some(), "{table}");
        }
    }
}

#[cfg(feature = "llvm22")]
#[test]
fn a_kernel_has_the_named_barriers_of_its_callees() {
    let source = "DEVICE __attribute__((noinline)) void wait_for(int waves) {
          static __shared__ __amdgpu_named_workgroup_barrier_t barrier;
          __builtin_amdgcn_s_barrier_init(&barrier, waves);
          __builtin_amdgcn_s_barrier_join(&barrier);
          __builtin_amdgcn_s_barrier_wait(1);
        }
        KERNEL k(int *p) { wait_for(*p); *p = 1; }";
    let sandbox = Sandbox::with(&[("k.hip", source)]);
    sandbox.sh("ARCH=gfx1250 hipcc k.hip");
    for size in PIECE_SIZES {
        let descriptor = sandbox.sh(&format!(
            "offlink link k.o --arch gfx1250 --piece-size {size} -o image
            llvm-objdump -D --mcpu=gfx1250 --disassemble-symbols=k.kd image"
        ));
        crate::support::assert_has(&descriptor, &["named_barrier_count 1\n", "group_segment_fixed_size 0\n"]);
    }
}

/// A block of sm_62 has half the registers that one of sm_80 has.
#[test]
fn a_callee_behind_a_pointer_obeys_launch_bounds_on_each_register_file() {
    for (arch, most) in [("sm_62", 32), ("sm_80", 64)] {
        let sandbox = Sandbox::new();
        sandbox.sh(&format!(
            "ARCH={arch} cudacc -w -include $FIXTURES/runtime/launch.h -DDEMANDING_TABLE $FIXTURES/pieces/calls.cpp"
        ));
        for size in PIECE_SIZES {
            let usage = sandbox.sh(&format!(
                "offlink link calls.o --arch {arch} --piece-size {size} -o image
                cuobjdump -res-usage image | grep -A1 'Function by_pointer'"
            ));
            assert!((most - 8..=most).contains(&number_after(&usage, "REG:").unwrap()), "{arch}: {usage}");
        }
    }
}

#[test]
fn kernels_that_call_a_library_have_the_peers_occupancy_and_stack() {
    for platform in GPUS {
        let flags = match platform {
            Platform::Hip => "--offload-arch=gfx90a -nogpuinc -nogpulib library.hip unit0.hip",
            _ => "--offload-arch=sm_80 library.cu unit0.cu",
        };
        Sandbox::new().sh(&format!(
            "$ROOT/scripts/make-shape . library --size 60 --model {}
            driver() {{ clang++ -O2 -w -fPIC --cuda-path=$CUDA_PATH \"$@\"; }}
            driver -fgpu-rdc --offload-new-driver -foffload-lto -c {flags}
            driver --offload-link -shared *.o -o peer.so
            driver --offload-link -shared *.o $B -o ours.so
            offlink diff peer.so ours.so --fail-on occupancy,stack",
            platform.name()
        ));
    }
}
