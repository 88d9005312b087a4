//! Calls that appear only when the code is compiled reach the program's own definitions.

use crate::support::platform::Platform;
use crate::support::{SLICE_MODES, Sandbox};

const MAIN: &str = r#"extern "C" int printf(const char *, ...);
    int main(int count, char **) {
      double sine = count, twice = count;
      char bytes[8] = "abc";
    #pragma omp target map(sine)
      sine = __builtin_sin(sine);
    #pragma omp target map(twice)
      twice = __builtin_sin(2 * twice);
    #pragma omp target map(bytes)
      __builtin_memmove(bytes, bytes + 1, count);
      printf("%.0f %.0f %s", sine, twice, bytes);
    }"#;

const OWN_LIBRARY: &str = r#"#pragma omp begin declare target device_type(nohost)
    extern "C" double sin(double x) { return 41 + x; }
    extern "C" void *memmove(void *to, const void *, __SIZE_TYPE__) { return *(char *)to = 'X', to; }
    #pragma omp end declare target"#;

#[test]
fn the_programs_own_library_functions_win() {
    let sandbox = Sandbox::with(&[("main.cpp", MAIN), ("own.cpp", OWN_LIBRARY)]);
    sandbox.sh("ompcc -fno-math-errno main.cpp; ompcc -fno-builtin -fvisibility=hidden own.cpp; ar rc libown.a own.o");
    assert_eq!(sandbox.run_beside_peer(Platform::Cpu, "main.o own.o -lm"), "42 43 Xbc");
    for (inputs, mode) in ["own.o", "libown.a"].into_iter().flat_map(|own| SLICE_MODES.map(|mode| (own, mode))) {
        let script = format!("link_for main.o {inputs} -lm -Wl,--offlink-slice={mode} -o app; ./app");
        assert_eq!(sandbox.on(Platform::Cpu, &script), "42 43 Xbc", "{inputs}, {mode}");
    }
}

/// LLVM 19's backend adds no such calls.
#[cfg(feature = "llvm22")]
#[test]
fn a_kernels_registers_cover_what_the_sanitizer_calls() {
    let module = r#"target triple = "amdgcn-amd-amdhsa"
        @tile = internal addrspace(3) global [64 x i32] poison
        define amdgpu_kernel void @k(i32 %at) sanitize_address {
          %cell = getelementptr i32, ptr addrspace(3) @tile, i32 %at
          store volatile i32 1, ptr addrspace(3) %cell
          ret void
        }
        define hidden i64 @__asan_malloc_impl(i64 %size, i64 %caller) {
          %memory = call i64 asm sideeffect "v_mov_b32 v99, 0", "=v,~{v99}"()
          ret i64 %memory
        }
        define hidden void @__asan_free_impl(i64, i64) { ret void }
        define hidden void @__asan_poison_region(i64, i64) { ret void }
        define protected void @__asan_report_store4(i64) { ret void }
        !llvm.module.flags = !{!0}
        !0 = !{i32 4, !"nosanitize_address", i32 1}"#;
    let notes = Sandbox::with(&[("k.ll", module)])
        .sh("offlink link k.ll --arch gfx90a:xnack+ -o image; llvm-readelf --notes image");
    assert!(crate::support::number_after(&notes, ".vgpr_count:") >= Some(100), "{notes}");
}
