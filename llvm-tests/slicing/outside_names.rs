//! Symbols that no bitcode uses, and that a runtime, a driver or a tool needs all the same.

use crate::support::platform::Platform;
use crate::support::{Sandbox, assert_has, assert_lacks};

#[test]
fn a_variable_that_only_a_later_file_registers_can_be_set() {
    let header = "inline __constant__ long scale; KERNEL read_scale(long *);";
    let reader = format!("{header} KERNEL read_scale(long *cell) {{ *cell = scale; }}");
    let setter = format!(
        "{header} int main() {{
          long value = 7;
          int status = RUNTIME(MemcpyToSymbol)(&scale, &value, sizeof value);
          __builtin_printf(\"%d %ld\", status, launch(read_scale));
        }}"
    );
    let sandbox = Sandbox::with(&[("reader.cpp", &reader), ("setter.cpp", &setter)]);
    for platform in [Platform::Hip, Platform::Cuda] {
        sandbox.on(platform, "compile_for reader.cpp setter.cpp");
        assert_eq!(sandbox.run_beside_peer(platform, "reader.o setter.o"), "0 7", "{platform:?}");
    }
}

#[test]
fn a_device_librarys_protected_variables_are_exported_and_not_folded() {
    let library = "@client = protected addrspace(1) global i32 1234
        @unused_client = weak protected addrspace(1) global i32 0
        @private_state = hidden addrspace(1) global i32 0
        define hidden i32 @ask() { %v = load i32, ptr addrspace(1) @client\nret i32 %v }";
    for (convention, arch, listing) in
        [("amdgpu_kernel", "gfx90a", "llvm-nm -D"), ("ptx_kernel", "sm_80", "llvm-nm -g")]
    {
        let kernel = format!(
            "declare i32 @ask()\ndefine {convention} void @k(ptr %p) {{ %v = call i32 @ask()\nstore i32 %v, ptr %p\nret void }}"
        );
        let sandbox = Sandbox::with(&[("k.ll", &kernel), ("library.ll", library)]);
        let link = format!("offlink link k.ll --device-lib library.ll --arch {arch}");
        let symbols = sandbox.sh(&format!("{link} -o image; {listing} image"));
        assert_has(&symbols, &[" client\n", " unused_client\n"]);
        assert_lacks(&symbols, &["private_state"]);
        assert_lacks(&sandbox.sh(&format!("{link} --emit ll -o -")), &["store i32 1234"]);
    }
}

#[test]
fn a_function_that_any_input_exports_is_exported_in_either_order() {
    let function = |linkage: &str| format!("define {linkage} protected i32 @f() unnamed_addr {{ ret i32 1 }}");
    let kernel = "define amdgpu_kernel void @k(ptr %p) { %v = call i32 @f()\nstore i32 %v, ptr %p\nret void }";
    let sandbox = Sandbox::with(&[
        ("once.ll", &format!("{}\n{kernel}", function("linkonce_odr"))),
        ("weak.ll", &function("weak_odr")),
    ]);
    for inputs in ["once.ll weak.ll", "weak.ll once.ll"] {
        assert_has(
            &sandbox.sh(&format!("offlink link {inputs} --arch gfx90a -o image; llvm-nm -D image")),
            &[" W f\n"],
        );
    }
}

#[test]
fn the_drivers_graph_calls_stay_undefined() {
    let source = "DEVICE void cudaGraphSetConditional(unsigned long long, unsigned);
        KERNEL again(unsigned long long handle, int *count) { cudaGraphSetConditional(handle, --*count > 0); }";
    let sandbox = Sandbox::with(&[("k.cu", source)]);
    let symbols = sandbox.sh("cudacc k.cu; offlink link k.o --arch sm_80 --emit ptx -o k.ptx
        offlink link k.o --arch sm_80 -o image; llvm-nm image");
    assert_has(&symbols, &["U cudaGraphSetConditional"]);
}

#[test]
fn a_profile_counter_is_one_for_all_kernels() {
    let source = r#"extern "C" int printf(const char *, ...);
        #pragma omp begin declare target
        extern "C" long __start___llvm_prf_cnts[], __stop___llvm_prf_cnts[];
        __attribute__((noinline)) void counted() {}
        __attribute__((no_profile_instrument_function)) static long busiest() {
          long most = 0;
          for (long *counter = __start___llvm_prf_cnts; counter < __stop___llvm_prf_cnts; counter++)
            most = *counter > most ? *counter : most;
          return most;
        }
        #pragma omp end declare target
        int main() {
          long most;
        #pragma omp target
          { counted(); counted(); }
        #pragma omp target
          counted();
        #pragma omp target map(from : most)
          most = busiest();
          printf("%ld", most);
        }"#;
    let sandbox = Sandbox::with(&[("main.cpp", source)]);
    sandbox.sh("ompcc -Xclang -fprofile-instrument=clang main.cpp");
    assert_eq!(sandbox.run_beside_peer(Platform::Cpu, "main.o"), "3");
    assert_eq!(sandbox.on(Platform::Cpu, "link_for main.o -Wl,--offlink-slice=kernel -o app; ./app"), "3");
}
