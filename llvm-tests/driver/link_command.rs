//! `offlink link`.

use crate::support::{Sandbox, assert_has, assert_lacks};

fn two_files() -> Sandbox {
    Sandbox::with(&[
        ("a.cu", "__device__ int total; DEVICE int f(int); KERNEL a(int *p) { total += f(*p); }"),
        ("b.cu", "extern __device__ int total; DEVICE int f(int x) { return 3 * x; } KERNEL b(int *p) { *p = total; }"),
    ])
}

#[test]
fn every_kind_of_output_holds_every_kernel() {
    let sandbox = two_files();
    for (compile, arch) in [("cudacc", "sm_80"), ("hipcc", "gfx90a")] {
        sandbox.sh(&format!("{compile} a.cu b.cu"));
        for (emit, show) in [
            ("ll", "llvm-as -o - out | llvm-nm -"),
            ("bc", "llvm-nm out"),
            ("obj", "llvm-nm out"),
            ("image", "llvm-nm out"),
        ] {
            let symbols = sandbox.sh(&format!("offlink link a.o b.o --arch {arch} --emit {emit} -o out && {show}"));
            assert_has(&symbols, &["T a\n", "T b\n", " total\n"]);
            assert_lacks(&symbols, &[" U total", " U f"]);
        }
    }
    assert_has(
        &sandbox.sh("offlink link a.o b.o --arch gfx90a --emit asm -o -"),
        &[".amdhsa_kernel a", ".amdhsa_kernel b"],
    );
    sandbox.fails("offlink link a.o b.o --arch gfx90a --emit ptx -o out", &["--emit asm"]);
    sandbox.fails("offlink link a.o b.o --arch gfx908 -o out", &["a.o", "gfx90a", "none for gfx908"]);
}

#[test]
fn ptx_needs_no_vendor_tool_and_ptxas_takes_it() {
    let sandbox = two_files();
    let ptx = sandbox.sh("cudacc a.cu b.cu && ar rc lib.a a.o b.o
        env -u CUDA_PATH PATH=/nowhere $OFFLINK link lib.a --arch sm_80 --emit ptx -o out.ptx && ptxas -arch sm_80 out.ptx && cat out.ptx");
    assert_has(&ptx, &[".entry a(", ".entry b(", ".target sm_80"]);
}

#[test]
fn the_level_and_the_features_are_honoured() {
    let sandbox = two_files();
    let ptx = |options: &str| sandbox.sh(&format!("offlink link a.o b.o --arch sm_80 --emit ptx {options} -o -"));
    sandbox.sh("cudacc --cuda-feature=+ptx72 a.cu b.cu");
    assert_has(&ptx("-O0"), &["call.uni"]);
    assert_lacks(&ptx("-O2"), &["call.uni"]);
    sandbox.write("k.ll", "define ptx_kernel void @k() { ret void }");
    assert_has(&sandbox.sh("offlink link k.ll --arch sm_80 --feature +ptx74 --emit ptx -o -"), &[".version 7.4"]);
    assert_has(&sandbox.sh("offlink link k.ll --arch sm_90 --feature +ptx42 --emit ptx -o -"), &[".version 7.8"]);
}

#[test]
fn a_cpu_image_is_a_shared_library() {
    let symbols = Sandbox::new()
        .sh("ompcc $FIXTURES/example/*.c && offlink link *.o --arch generic -o image && nm -D --defined-only image");
    assert_has(&symbols, &["W __omp_offloading_"]);
}

#[test]
fn an_indirect_call_in_tail_position_compiles_for_amd() {
    let source = "DEVICE void first() {} __device__ void (*hook)() = first;
        DEVICE __attribute__((noinline)) void relay() { hook(); } KERNEL k() { relay(); }";
    let sandbox = Sandbox::with(&[("k.hip", source)]);
    let listings = sandbox.sh("hipcc k.hip; offlink link k.o --arch gfx90a --emit asm -o -
        offlink link k.o --arch gfx90a -o image && llvm-objdump -d image");
    assert_has(&listings, &["relay", "s_swappc_b64"]);
    assert_lacks(&listings, &["s_setpc_b64 v"]);
}

#[test]
fn llvm_options_win_over_our_own_and_a_library_is_a_plain_path() {
    let kernel = "declare void @f()\ndefine ptx_kernel void @k() {\ncall void @f()\nret void\n}";
    let sandbox = Sandbox::with(&[("k.ll", kernel), ("x86_64=f.ll", "define void @f() { ret void }")]);
    let said = sandbox.sh("offlink link k.ll --arch sm_80 --emit ll -v -o out --device-lib x86_64=f.ll \
        --mllvm '-passes=lto<O3>' --passes 'lto<O0>' --mllvm -pass-remarks-output=b.yaml -foptimization-record-file=a.yaml
        ls *.yaml");
    assert_has(&said, &["takes x86_64=f.ll", "pipeline lto<O3>", "b.yaml"]);
    assert!(!sandbox.path("a.yaml").exists());
}
