//! One test for each rule of what a slice may copy.

use crate::support::{SLICE_MODES, Sandbox, assert_has, assert_lacks, fixture};

/// Runs a program of `fixtures/slicing` on the CPU target, sliced in each way.
fn check_answers(name: &str) {
    let source = fixture(&format!("slicing/{name}.cpp"));
    let expected = source.lines().next().unwrap().strip_prefix("// expect: ").unwrap();
    let sandbox = Sandbox::new();
    for level in ["-O0", "-O2"] {
        sandbox.sh(&format!(
            "for part in 1 2; do ompcc {level} -DPART=$part $FIXTURES/slicing/{name}.cpp -o $part.o; done"
        ));
        for mode in SLICE_MODES {
            let printed = sandbox.sh(&format!("omplink {level} 1.o 2.o -Wl,--offlink-slice={mode} -o app && ./app"));
            assert_eq!(printed.trim(), expected, "{level}, {mode}");
        }
    }
}

/// Links by kernel, and returns the kept file of each slice for `stage`, as text.
fn slices(sandbox: &Sandbox, arguments: &str, stage: &str) -> Vec<String> {
    let show = if stage.ends_with("bc") { "llvm-dis -o -" } else { "cat" };
    let script = format!(
        "offlink link {arguments} --slice kernel --save-temps -o out; for f in out.*.{stage}; do {show} $f; echo @@@@; done; rm out.*"
    );
    sandbox.sh(&script).split_terminator("@@@@\n").map(str::to_owned).collect()
}

fn count(slices: &[String], text: &str) -> usize {
    slices.iter().filter(|slice| slice.contains(text)).count()
}

#[test]
fn mutable_variables_have_one_owner() {
    check_answers("variables");
}

#[test]
fn constants_whose_address_is_seen_have_one_owner() {
    check_answers("constants");
}

#[test]
fn functions_whose_address_escapes_have_one_identity() {
    check_answers("function_addresses");
}

#[test]
fn constructors_and_assembly_are_linked_once() {
    check_answers("constructors");
}

#[test]
fn the_workload_is_right_in_every_mode() {
    let sandbox = Sandbox::new();
    sandbox.sh("workload --files 3 --kernels 5 && ompcc *.cpp");
    for mode in SLICE_MODES {
        assert_eq!(sandbox.sh(&format!("omplink *.o -Wl,--offlink-slice={mode} -o app && ./app")), "ok 15 kernels\n");
    }
}

#[test]
fn outlined_regions_do_not_tie_kernels_together() {
    let sandbox = Sandbox::new();
    let steps = sandbox
        .sh("ompcc $FIXTURES/example/*.c && workload --files 1 --kernels 3 && ompcc unit0.cpp helpers.cpp
        omplink *.o -Wl,--offlink-slice=kernel,--dry-run -o app");
    assert_eq!(steps.matches(": kernel `").count(), 4, "{steps}");
    assert_lacks(&steps, &["together"]);
}

#[test]
fn functions_strings_and_shared_memory_are_copied() {
    let source = r#"__shared__ int tile[32];
        DEVICE __attribute__((noinline)) int helper(int i) { tile[i] += "a literal"[i]; return tile[0]; }
        KERNEL a(int *p) { *p = helper(*p); }
        KERNEL b(int *p) { *p = helper(*p + 1); }"#;
    let sandbox = Sandbox::with(&[("k.cu", source)]);
    sandbox.sh("cudacc k.cu && hipcc k.cu -o hip.o");
    for arguments in ["k.o --arch sm_80", "hip.o --arch gfx90a"] {
        let slices = slices(&sandbox, arguments, "preopt.bc");
        for copied in ["define internal", "@tile = internal", "c\"a literal"] {
            assert_eq!(count(&slices, copied), 2, "{copied} in {slices:?}");
        }
    }
}

#[test]
fn constants_fold_unless_the_host_may_set_them() {
    let module = r#"target triple = "nvptx64-nvidia-cuda"
        @fixed = addrspace(1) constant i32 1234
        @settable = addrspace(4) externally_initialized constant i32 5678
        define ptx_kernel void @a(ptr %p) {
          %v = load i32, ptr addrspace(1) @fixed
          store i32 %v, ptr %p
          ret void
        }
        define ptx_kernel void @b(ptr %p) {
          %v = load i32, ptr addrspace(4) @settable
          store i32 %v, ptr %p
          ret void
        }"#;
    let slices = slices(&Sandbox::with(&[("k.ll", module)]), "k.ll --arch sm_80", "ptx");
    assert_has(
        &slices[0],
        &[".visible .global .align 4 .u32 fixed = 1234", ".visible .const .align 4 .u32 settable = 5678"],
    );
    assert_has(&slices[1], &["1234"]);
    assert_lacks(&slices[1], &["ld.global"]);
    assert_has(&slices[2], &[".extern .const", "ld.const"]);
    assert_lacks(&slices[2], &["5678"]);
}

#[test]
fn imported_variables_take_the_memory_and_size_of_their_definitions() {
    let user = "extern __device__ const int table[]; extern __device__ struct Opaque opaque;
        KERNEL k(const void **p) { p[0] = &table[(long)p[2]]; p[1] = &opaque; }";
    let owner = "extern __device__ const int table[] = {1, 2}; __device__ struct Opaque { long a, b; } opaque;";
    let sandbox = Sandbox::with(&[("user.cu", user), ("owner.cu", owner)]);
    sandbox.sh("cudacc user.cu owner.cu");
    let slices = slices(&sandbox, "user.o owner.o --arch sm_80", "ptx");
    assert_has(&slices[1], &[".extern .const .align 4 .b8 table[8]", ".extern .global .align 8 .b8 opaque[16]"]);
    sandbox.fails(
        "cudacc -fno-offload-lto owner.cu; offlink link user.o owner.o --arch sm_80 -o out",
        &["nvlink failed", "'table' in 'owner.o'", "kernel `k` of user.o"],
    );
}

#[test]
fn indirect_callers_stay_with_all_they_may_call() {
    let source = r#"static __device__ int callback(int x) { return x * x; }
        __device__ int (*pointer)(int);
        KERNEL sets() { pointer = callback; }
        KERNEL calls(int *p) { *p = pointer(*p); }
        KERNEL apart(int *p) { *p = 1; }"#;
    let sandbox = Sandbox::with(&[("k.cu", source)]);
    sandbox.sh("cudacc k.cu && hipcc k.cu -o hip.o");
    for arguments in ["k.o --arch sm_80", "hip.o --arch gfx90a"] {
        let slices = slices(&sandbox, arguments, "postopt.bc");
        assert_has(&slices[0], &["void @sets(", "void @calls(", "callback"]);
        assert_eq!((count(&slices, "callback"), slices[0].contains("@apart")), (1, false));
    }
}

#[test]
fn what_compiled_objects_name_is_kept_once_with_their_callers() {
    let bitcode = r#"__shared__ int state;
        DEVICE int from_cubin(int);
        DEVICE int from_bitcode(int x) { return state + x; }
        KERNEL calls(int *p) { state = *p; *p = from_cubin(*p); }
        KERNEL apart(int *p) { *p = from_bitcode(*p); }"#;
    let cubin = "DEVICE int from_bitcode(int); DEVICE int from_cubin(int x) { return from_bitcode(x) + 1; }";
    let sandbox = Sandbox::with(&[("a.cu", bitcode), ("b.cu", cubin)]);
    sandbox.sh("cudacc a.cu && cudacc -fno-offload-lto b.cu");
    let slices = slices(&sandbox, "a.o b.o --arch sm_80", "ptx");
    assert_has(&slices[0], &[".entry calls", ") from_bitcode("]);
    assert_eq!(count(&slices, ".visible .func"), 1);
    assert_eq!(sandbox.kernels("out"), ["sm_80: apart calls"]);
}

#[test]
fn cuda_functions_that_nothing_reaches_stay_only_in_relocatable_output() {
    let sandbox = Sandbox::with(&[("k.cu", "DEVICE int unreached(int x) { return x; } KERNEL k() {}")]);
    assert_lacks(&sandbox.sh("cudacc k.cu && offlink link k.o --arch sm_80 --emit ptx -o -"), &["unreached"]);
    assert_has(&sandbox.sh("offlink link k.o --arch sm_80 --emit obj -o k.cubin && llvm-nm k.cubin"), &["unreached"]);
}

#[test]
fn one_note_holds_the_formats_of_buffered_printf() {
    let module = |name: &str| {
        format!(
            "target triple = \"amdgcn-amd-amdhsa\"\ndefine amdgpu_kernel void @{name}() {{ ret void }}\n!llvm.printf.fmts = !{{!0}}\n!0 = !{{!\"0:0:1,from {name}\"}}"
        )
    };
    let sandbox = Sandbox::with(&[("a.ll", &module("a")), ("b.ll", &module("b"))]);
    let notes =
        sandbox.sh("offlink link a.ll b.ll --arch gfx90a --slice kernel -o image && llvm-readelf --notes image");
    assert_eq!(notes.matches("amdhsa.printf").count(), 1);
    assert_has(&notes, &["from a", "from b"]);
}

#[test]
fn statics_of_one_name_stay_apart_on_gpus() {
    let source = "static __device__ int count; KERNEL A(int *p) { *p = ++count; } KERNEL B(int *p) { *p = --count; }";
    let sandbox = Sandbox::with(&[("k.cu", source)]);
    for (compile, arch) in [("cudacc", "sm_80"), ("hipcc", "gfx90a")] {
        let symbols = sandbox.sh(&format!(
            "{compile} k.cu -DA=a -DB=b -o 1.o; {compile} k.cu -DA=c -DB=d -o 2.o
            offlink link 1.o 2.o --arch {arch} --slice kernel -o image; llvm-nm --defined-only image"
        ));
        assert_eq!(symbols.matches("count").count(), 2, "{symbols}");
    }
}
