//! Trying things on one kernel.

use crate::support::{Sandbox, assert_has, assert_lacks};

fn three_kernels() -> Sandbox {
    let sandbox = Sandbox::with(&[(
        "k.cu",
        "static __device__ int setting = 3; __device__ int absent();
        KERNEL reader(int *p) { *p = setting * *p; } KERNEL writer(int x) { setting = x; }
        __global__ void other(float *p) { *p = absent(); }",
    )]);
    sandbox.sh("cudacc k.cu; hipcc k.cu -o h.o");
    sandbox
}

#[test]
fn only_the_chosen_kernels_are_linked_and_as_in_the_whole_program() {
    let sandbox = three_kernels();
    for (object, arch) in [("k.o", "sm_80"), ("h.o", "gfx90a")] {
        sandbox.sh(&format!("offlink link {object} --arch {arch} --kernel '^(read|writ)er$' -o image"));
        assert_eq!(sandbox.kernels("image"), [format!("{arch}: reader writer")]);
    }
    let module = sandbox.sh("offlink link k.o --arch sm_80 --kernel reader --emit ll -o -");
    assert_has(&module, &["@reader(", "@_ZL7setting"]);
    assert_lacks(&module, &["@writer"]);
    sandbox.fails("offlink link k.o --arch sm_80 --kernel 'other(float*)' -o out", &["absent()"]);
    sandbox.fails("offlink link k.o --arch sm_80 --kernel raeder -o out", &["no kernel for sm_80 matches `raeder`"]);
}

#[test]
fn dumps_come_slice_by_slice_and_a_mistyped_pass_is_named() {
    let sandbox = three_kernels();
    let link = "offlink link k.o --arch sm_80 --kernel er$ --slice kernel --emit ptx -o out";
    let dumps = sandbox.sh(&format!("{link} -j4 --mllvm=-print-after=instcombine"));
    assert_has(&dumps, &["; offlink: kernel `reader`", "IR Dump After InstCombinePass on writer"]);
    assert_eq!(dumps, sandbox.sh(&format!("{link} -j1 --mllvm=-print-after=instcombine")));
    assert_has(
        &sandbox.sh(&format!("{link} --mllvm=-print-after=finalize-isel")),
        &["Machine code for function reader"],
    );
    sandbox.fails(&format!("{link} --mllvm=-print-after=sroa,instcombin"), &["no pass named `instcombin`"]);
}

#[test]
fn a_pass_plugin_loads_and_runs_on_every_link() {
    let sandbox = three_kernels();
    let link = "offlink link k.o --arch sm_80 --kernel reader --passes 'function(greet)' -o out";
    sandbox.sh("clang++ $(llvm-config --cxxflags) -w -shared -fPIC $FIXTURES/report/plugin.cpp -o greet.so");
    assert_eq!(
        sandbox.sh(&format!("for _ in 1 2; do {link} --pass-plugin greet.so; done")),
        "hello reader\n".repeat(2)
    );
    assert_has(
        &sandbox.sh(&format!("{link} --pass-plugin greet.so -v")),
        &["not sliced, since offlink does not know what the pass plugin", "greet.so does"],
    );
    sandbox.fails(link, &["greet"]);
    sandbox.fails(&format!("{link} --pass-plugin k.cu"), &["k.cu: "]);
}
