//! Calls between the pieces of a slice: each kernel covers its callees, and each callee obeys its callers.

use crate::support::GPUS;
use crate::support::platform::Platform;
use crate::support::{MAJOR, Sandbox, assert_has, assert_lacks, number_after};
use object::{Object, ObjectSection, ObjectSymbol};

const CALLS: &str = "$FIXTURES/pieces/calls.cpp";
const ALL_RIGHT: &str = "ok 12 checks\n";
/// Each function is then a piece.
const FINEST: &str = "-Wl,--offlink-piece-size=1";

#[test]
fn calls_between_pieces_give_right_answers() {
    for (platform, flags) in GPUS.into_iter().flat_map(|gpu| ["", "-g", "-O0"].map(|flags| (gpu, flags))) {
        let sandbox = Sandbox::new();
        sandbox.on(platform, &format!("compile_for {flags} {CALLS}"));
        sandbox.assert_prints(platform, "peer link_for calls.o 2>log", ALL_RIGHT);
        for slicing in ["auto", "kernel"] {
            let link = format!("link_for calls.o {FINEST},--offlink-slice={slicing},--wrapper-verbose 2>log");
            sandbox.assert_prints(platform, &link, ALL_RIGHT);
            assert_has(&sandbox.sh("cat log"), &[" pieces\n"]);
        }
    }
}

/// The peer is no control here. For AMD its kernel overruns the stack, and for NVIDIA ptxas refuses the callee's registers.
#[test]
fn a_call_through_a_table_has_its_stack_and_obeys_launch_bounds() {
    let whole = "-Wl,--offlink-slice=none";
    let links = [
        (Platform::Hip, "", FINEST),
        (Platform::Hip, "", whole),
        (Platform::Hip, "-O0", whole),
        (Platform::Cuda, "", FINEST),
        (Platform::Cuda, "", whole),
    ];
    for (platform, level, slicing) in links {
        let sandbox = Sandbox::new();
        sandbox.on(platform, &format!("compile_for {level} -DDEMANDING_TABLE {CALLS}"));
        sandbox.assert_prints(platform, &format!("link_for calls.o {slicing} 2>log"), ALL_RIGHT);
    }
}

/// The bits for the stack and the vector registers. LLVM 19 writes others that its own disassembler refuses.
fn budget_in_descriptor(image: &[u8], symbol: &str) -> [u8; 6] {
    let file = object::File::parse(image).unwrap();
    let address = file.symbol_by_name(symbol).unwrap().address();
    let bytes = file.section_by_name(".rodata").unwrap().data_range(address, 64).unwrap().unwrap();
    [bytes[4], bytes[5], bytes[44] & 0x3F, bytes[48] & 0x3F, bytes[52] & 1, bytes[57] & 8]
}

/// The emulator is of one processor. For the others, LLVM's own sums for one object are the control.
#[test]
fn pieces_get_the_budgets_of_one_object_on_each_generation() {
    let source = r#"#define APART static __device__ __attribute__((noinline))
        APART int wide(int at) {
          volatile int frame[100];
          asm volatile("" : "={v70}"(frame[1]), "={s60}"(frame[2]));
        #if defined __gfx908__ || defined __gfx90a__ || defined __gfx942__
          asm volatile("" : "={a20}"(frame[3]));
        #endif
          return frame[at];
        }
        APART int aligned(int at) { alignas(256) volatile int frame[8]; frame[at] = at; return wide(frame[1]) + at; }
        APART int lean(int x) { return x * x + 3; }
        KERNEL __attribute__((launch_bounds(256))) a(int *p) { *p = aligned(*p) + p[1]; }
        KERNEL b(int *p) { int kept = p[1]; *p = lean(*p) * kept; }"#;
    let sandbox = Sandbox::with(&[("k.hip", source)]);
    for (arch, version) in [("gfx803", 5), ("gfx908", 4), ("gfx90a", 5), ("gfx942", 5), ("gfx1030", 5), ("gfx1201", 5)]
    {
        sandbox.sh(&format!("ARCH={arch} hipcc -mcode-object-version={version} k.hip"));
        let budgets = |options: &str| {
            let noted = sandbox.sh(&format!(
                "offlink link k.o --arch {arch} {options} -o image 2>log
                llvm-readelf --notes image | grep -E 'private_segment_fixed_size|dynamic_stack|[va]gpr_count' | sort"
            ));
            (noted, ["a.kd", "b.kd"].map(|symbol| budget_in_descriptor(&sandbox.read("image"), symbol)))
        };
        let whole = budgets("--slice none");
        assert_has(&whole.0, &["vgpr_count"]);
        assert_eq!(budgets("--piece-size 1"), whole, "{arch}");
        assert_has(&sandbox.sh("llvm-nm image"), &["_offlink_"]);
    }
}

/// offlink adds passes of its own to AMD's backend, and narrows the masks of calls for one of LLVM's.
#[test]
fn the_code_around_calls_is_that_of_llc() {
    for (arch, flags) in [("gfx90a", ""), ("gfx90a", "-DDEMANDING_TABLE"), ("gfx1030", "")] {
        let sandbox = Sandbox::new();
        sandbox.sh(&format!(
            "ARCH={arch} hipcc -include $FIXTURES/runtime/launch.h {flags} {CALLS}
            offlink link calls.o --arch {arch} -O2 --slice none --save-temps -o image
            llc -O2 -mcpu={arch} -relocation-model=pic -filetype=obj image.*.slice0.postopt.bc -o control.o
            cp image.*.slice0.o ours.o"
        ));
        let [ours, control] = ["ours.o", "control.o"]
            .map(|object| sandbox.sh(&format!("llvm-objdump --disassemble --mcpu={arch} - <{object}")));
        assert_has(&ours, &["s_swappc_b64"]);
        assert!(ours == control, "{arch} {flags}");
    }
}

#[test]
fn a_callee_obeys_each_kind_of_launch_bound_and_the_users_limit() {
    let sandbox = Sandbox::new();
    for (bounds, option, most) in [
        ("1024", "", 64),
        ("640", "", 96),
        ("512,4", "", 32),
        ("96,7", "", 80),
        ("1024", "--ptxas-arg -maxrregcount=40", 40),
    ] {
        sandbox.sh(&format!("sed 's/bounds(1024)/bounds({bounds})/' {CALLS} >k.cpp"));
        sandbox.on(Platform::Cuda, "compile_for k.cpp");
        sandbox.sh(&format!("offlink link k.o --arch sm_80 --piece-size 1 {option} -o image"));
        let usage = sandbox.sh("cuobjdump -res-usage image | grep -A1 'Function bounded'");
        assert!((most - 8..=most).contains(&number_after(&usage, "REG:").unwrap()), "{bounds}: {usage}");
    }
}

#[test]
fn what_cannot_be_shown_safe_stays_in_one_object() {
    let start = "#define APART static __device__ __attribute__((noinline))
        KERNEL k(long *p);";
    for (rest, is_cut) in [
        ("APART long f(long x) { return x * x; }", true),
        (
            "struct V { __device__ virtual long g() { return 1; } }; __device__ V v, *to = &v; APART long f(long) { return to->g(); }",
            true,
        ),
        ("extern __shared__ long cells[]; APART long f(long x) { return cells[x]; }", false),
        (r#"APART long f(long x) { asm volatile(".set seen, 1"); return x * x; }"#, false),
        (r#"APART __attribute__((section("own"))) long f(long x) { return x * x; }"#, false),
        (r#"APART long g(int x) { return x * x; } APART long f(long x) { return ((long (*)(long))g)(x); }"#, false),
        (
            "KERNEL other(long *) {} __device__ auto kept = other; APART long f(long x) { return x + (long)kept; }",
            false,
        ),
    ] {
        let sandbox = Sandbox::with(&[("k.hip", &format!("{start}\n{rest}\nKERNEL k(long *p) {{ *p = f(*p) + 1; }}"))]);
        let said = sandbox.sh("hipcc -foffload-lto k.hip; offlink link k.o --arch gfx90a --piece-size 1 -v -o image");
        assert_eq!(said.contains(" pieces\n"), is_cut, "{rest}: {said}");
    }
}

/// ptxas allocates registers across the calls within one object.
#[test]
fn no_direct_call_crosses_a_piece_for_nvidia() {
    let source = "#define APART static __device__ __attribute__((noinline))
        APART long square(long x) { return x * x; }
        APART long cube(long x) { return square(x) * x; }
        APART long twice(long x) { return 2 * x; }
        __device__ long (*pointer)(long) = twice;
        KERNEL k(long *p) { *p = cube(*p) + pointer(*p); }";
    let sandbox = Sandbox::with(&[("k.cu", source)]);
    let defined = sandbox.sh("cudacc k.cu; offlink link k.o --arch sm_80 --piece-size 1 --save-temps -o image
        for piece in image.*.piece*.cubin; do llvm-nm --defined-only $piece | grep -cE ' [Tt] (k|.*(square|cube|twice).*)$' || true; done");
    let mut counts: Vec<&str> = defined.lines().filter(|&count| count != "0").collect();
    counts.sort_unstable();
    assert_eq!(counts, ["1", "3"]);
}

/// The backend turns a copy from a constant into stores of its values, if it sees those.
#[test]
fn a_constant_that_several_pieces_copy_gives_the_code_of_one_object() {
    let source = r#"struct Record { unsigned char bytes[24]; };
        static __device__ const Record start = {{1, 2, 3, 4, 5, 6, 7, 8, 9}};
        #define COPY(name, at) DEVICE __attribute__((noinline)) void name(Record *to) { to[at] = start; }
        COPY(first, 1) COPY(second, 2)
        KERNEL k(Record *to) { first(to); second(to); }"#;
    let sandbox = Sandbox::with(&[("k.hip", source)]);
    sandbox.sh("hipcc k.hip");
    let [cut, uncut] = ["1", "1000000"].map(|size| {
        sandbox.sh(&format!(
            "offlink link k.o --arch gfx90a --piece-size {size} -o image
            llvm-readelf --notes image | grep gpr_count; llvm-objdump -d image | grep -oE '(flat|global|s)_load\\w+' | sort"
        ))
    });
    assert_has(&cut, &["vgpr_count"]);
    assert_eq!(cut, uncut);
}

/// The backend replaces each variadic function by another, which once was given the register mask of an unrelated one.
#[test]
fn calls_to_variadic_functions_of_other_pieces_give_one_right_program() {
    let sandbox = Sandbox::new();
    sandbox.on(Platform::Hip, "compile_for -Xclang -fcuda-allow-variadic-functions $FIXTURES/pieces/variadic.cpp");
    let link = format!("link_for variadic.o {FINEST},--offlink-cache=off");
    sandbox.assert_prints(Platform::Hip, &format!("{link},--wrapper-verbose 2>log"), "ok\n");
    assert_has(&sandbox.sh("cat log"), &[" pieces\n"]);
    sandbox
        .on(Platform::Hip, &format!("for jobs in 1 3 8; do {link},--wrapper-jobs=$jobs -o again; cmp app again; done"));
}

#[test]
fn a_warning_names_a_function_as_in_one_object() {
    let source = "static __device__ __attribute__((noinline)) int large(int x) { volatile int a[700]; a[x] = x; return a[x / 2]; }
        KERNEL k(int *p) { *p = large(*p); }";
    let sandbox = Sandbox::with(&[("k.hip", source)]);
    sandbox.sh("hipcc -Xclang -fwarn-stack-size=1000 k.hip");
    let [cut, uncut] = ["1", "1000000"]
        .map(|size| sandbox.sh(&format!("offlink link k.o --arch gfx90a --piece-size {size} -o image")));
    assert_has(&cut, &["exceeds limit (1000) in function '_ZL5largei'"]);
    assert_eq!(cut, uncut);
}

#[test]
fn a_report_is_the_same_as_for_one_object() {
    for platform in GPUS {
        let sandbox = Sandbox::new();
        sandbox.on(platform, &format!("compile_for -gline-tables-only {CALLS}"));
        let kernels = |options: &str| {
            sandbox.on(platform, &format!("link_for calls.o {options} -Wl,--offlink-report=r.json -o app"));
            let report = sandbox.json("cat r.json");
            let kernels = report["targets"][0]["kernels"].as_array().unwrap().iter();
            kernels
                .map(|kernel| ["symbol", "calls", "remarks"].map(|field| kernel[field].to_string()).concat())
                .collect()
        };
        let (cut, whole): (String, String) = (kernels(FINEST), kernels("-Wl,--offlink-piece-size=1000000"));
        assert_has(&cut, &["two_frames", "NeverInline"]);
        assert_lacks(&cut, &["_offlink_"]);
        assert_eq!(cut, whole, "{platform:?}, LLVM {MAJOR}");
    }
}

/// Unoptimized callers keep the library's functions for other processors, and functions with no name.
#[test]
fn the_device_library_links_when_it_is_hardly_optimized() {
    let source = "DEVICE int __ockl_wfred_add_i32(int); KERNEL k(long *p) { *p = __ockl_wfred_add_i32(*p); }";
    let sandbox = Sandbox::with(&[("k.hip", source)]);
    sandbox.sh(
        "clang++ -O0 -nogpuinc -fgpu-rdc --offload-new-driver -include $FIXTURES/runtime/gpu.h --offload-arch=gfx90a \
        --rocm-device-lib-path=$ROCM_DEVICE_LIB_PATH -c k.hip",
    );
    for options in ["-O1", "-O1 --piece-size 1", "-O0 --piece-size 1"] {
        sandbox.sh(&format!("offlink link k.o --arch gfx90a {options} -o image"));
        assert_eq!(sandbox.kernels("image"), ["gfx90a: k"]);
    }
}
