//! Each option of LTO takes effect or is named as ignored, and what LLVM has to say reaches the user.

use crate::support::{Sandbox, assert_has, assert_lacks};

fn link_with(sandbox: &Sandbox, option: &str) -> String {
    sandbox.sh(&format!("gpulink -shared k.o -Xoffload-linker {option} -Wl,--wrapper-verbose -o lib.so"))
}

fn compiled() -> Sandbox {
    let sandbox = Sandbox::with(&[("k.hip", "KERNEL k(int *p) { *p = 1; }")]);
    sandbox.sh("hipcc k.hip");
    sandbox
}

#[test]
fn an_option_takes_effect_or_is_named() {
    let sandbox = compiled();
    for option in
        ["--lto-debug-pass-manager", "--lto-emit-asm", "--thinlto-emit-imports-files", "--opt-remarks-format=bitstream"]
    {
        assert_has(&link_with(&sandbox, option), &[&format!("warning: {option} is ignored")]);
    }
    assert_has(
        &link_with(&sandbox, "-mllvm=-lto-embed-bitcode=optimized"),
        &["warning: -lto-embed-bitcode=optimized is ignored"],
    );
    for (option, effect) in [
        ("-plugin-opt=O1", "lto<O1>"),
        ("--lto-O3", "lto<O3>"),
        ("'--lto-newpm-passes=default<O1>'", "default<O1>"),
        ("--lto-partitions=4", "slices for"),
    ] {
        let said = link_with(&sandbox, option);
        assert_has(&said, &[effect]);
        assert_lacks(&said, &["warning"]);
    }
    link_with(&sandbox, "--save-temps");
    link_with(&sandbox, "--opt-remarks-filename=record.yaml");
    assert_has(&sandbox.sh("ls; cat record.yaml"), &["slice0.postopt.bc", "--- !"]);
}

#[test]
fn llvm_lists_its_options() {
    let sandbox = compiled();
    for command in
        ["gpulink k.o -Wl,-mllvm,--help", "offlink wrap -mllvm --help", "offlink wrap --offload-opt=--help-hidden"]
    {
        assert_has(&sandbox.sh(command), &["--amdgpu-"]);
    }
}

#[test]
fn a_warning_comes_with_its_reason() {
    let source = "int main(int count, char **) {
        int cells[64];
        #pragma omp target map(from : cells)
        #pragma omp simd
        for (int i = 0; i < 63 + count; i++) { int value = i; asm volatile(\"\" : \"+r\"(value)); cells[i] = value; }
        }";
    let sandbox = Sandbox::with(&[("k.cpp", source)]);
    let cold = sandbox.sh("ompcc -gline-tables-only -w k.cpp; omplink k.o -o app");
    assert_has(
        &cold,
        &["unable to perform the requested transformation", "k.cpp:5:", "instruction cannot be vectorized"],
    );
    assert_eq!(sandbox.sh("omplink k.o -o app"), cold);
}
