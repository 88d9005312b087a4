//! What the host linker's line means for device code: nvcc's objects, options that decide symbols, and the CPU's image.

use crate::support::platform::Platform::{self, Cpu, Cuda};
use crate::support::{Sandbox, assert_has};

const VENDOR: &str = r#"extern "C" { __device__ long factor = 2; }
    extern "C" __device__ long scale(long x) { return x * factor; }
    extern "C" __global__ void set_factor(long value) { factor = value; }
    extern "C" void configure(long value) { set_factor<<<1, 1>>>(value); }"#;

fn user_of_vendor(statement: &str) -> Sandbox {
    let main = format!(
        r#"extern "C" int printf(const char *, ...);
        extern "C" void configure(long);
        DEVICE long scale(long);
        KERNEL scaling(long *cell) {{ *cell = scale(*cell); }}
        int main() {{ {statement} printf("%ld\n", launch(scaling, 5)); }}"#
    );
    let sandbox = Sandbox::with(&[("vendor.cu", VENDOR), ("main.cpp", &main)]);
    sandbox.on(Cuda, "compile_for main.cpp");
    sandbox
}

#[test]
fn a_library_of_nvcc_shares_one_image_and_its_state_with_the_program() {
    let sandbox = user_of_vendor("configure(7);");
    for code in ["-arch=sm_80", "-arch=sm_80 --compress-mode=size", "-gencode arch=compute_70,code=compute_70"] {
        sandbox.sh(&format!("nvcc -w -Wno-deprecated-gpu-targets -dc {code} vendor.cu; ar rc libvendor.a vendor.o"));
        sandbox.assert_prints(Cuda, "link_for main.o -L. -lvendor", "35\n");
    }
    assert_has(&sandbox.sh("nvcc -dc -arch=sm_90 vendor.cu; offlink inspect vendor.o"), &["sm_90", "set_factor"]);
    sandbox.fails("PLATFORM=cuda link_for main.o vendor.o -o out", &["vendor.o: ", "none for sm_80"]);
}

#[test]
fn a_member_that_only_device_code_needs_is_linked_and_registered() {
    let sandbox = user_of_vendor("");
    sandbox.sh("nvcc -dc -arch=sm_80 vendor.cu; ar rc libvendor.a vendor.o");
    sandbox.assert_prints(Cuda, "link_for main.o -L. -lvendor -lcudadevrt", "10\n");
    assert_has(&sandbox.sh("llvm-nm app"), &["T configure"]);
    assert!(sandbox.kernels("app").contains(&"sm_80: scaling set_factor".to_owned()));

    // A cubin also serves the later GPUs of its generation.
    sandbox.sh("nvcc -dc -gencode arch=compute_80,code=sm_80 vendor.cu; ARCH=sm_86 cudacc -include $FIXTURES/runtime/launch.h main.cpp");
    sandbox.on(Cuda, "link_for main.o vendor.o -o app");
    assert!(sandbox.kernels("app").contains(&"sm_86: scaling set_factor".to_owned()));
}

#[test]
fn a_library_with_a_device_link_of_its_own_keeps_its_own_image() {
    let main = r#"extern "C" void configure(long);
        KERNEL own(long *cell) { ++*cell; }
        int main() { configure(7); return launch(own, 1) != 2; }"#;
    let sandbox = Sandbox::with(&[("vendor.cu", VENDOR), ("main.cpp", main)]);
    sandbox.on(Cuda, "compile_for main.cpp; nvcc -dc -arch=sm_80 vendor.cu; nvcc -dlink -arch=sm_80 vendor.o -o linked.o -L$CUDA_PATH/lib64
        ar rc libvendor.a vendor.o linked.o; link_for main.o libvendor.a -o app");
    assert!(sandbox.kernels("app").contains(&"sm_80: own".to_owned()));
}

#[cfg(feature = "llvm22")]
#[test]
fn the_device_runtime_comes_from_the_host_line() {
    let source = "DEVICE void *__cudaCDP2GetParameterBuffer(unsigned long, unsigned long);
        KERNEL parent(void **buffer) { *buffer = __cudaCDP2GetParameterBuffer(8, 8); }
        int main() {}";
    let sandbox = Sandbox::with(&[("k.cu", source)]);
    let symbols =
        sandbox.on(Cuda, "cudacc k.cu; link_for k.o -lcudadevrt -o app; cuobjdump -symbols app | grep -v ' U '");
    assert_has(&symbols, &[" parent\n", " __cudaCDP2GetParameterBuffer\n"]);
}

/// Each of `functions` is in a file of its own, for the host and the device.
fn with_functions(platform: Platform, functions: &[&str]) -> Sandbox {
    let start = "#include \"generated.h\"\n#ifdef GPU_LANGUAGE\n#define BOTH __host__ D\n#else\n#define BOTH\n#endif\n";
    let in_both = |code: &str| format!("{start}BEGIN_DEVICE extern \"C\" {{ {code} }} END_DEVICE\n");
    let main = in_both("BOTH long value(long);")
        + r#"KERNEL_HEAD(kernel) SINGLE(value)
        int main() { printf("%ld %ld\n", value(0), LAUNCH(kernel, 0)); }"#;
    let sandbox = Sandbox::with(&[("main.cpp", &main)]);
    functions.iter().enumerate().for_each(|(number, code)| sandbox.write(&format!("f{number}.cpp"), in_both(code)));
    sandbox.on(platform, "compile_for -I$FIXTURES/generated *.cpp");
    sandbox
}

#[test]
fn options_that_decide_symbols_act_on_both_sides() {
    for &platform in Platform::ALL {
        let sandbox = with_functions(
            platform,
            &[
                "BOTH long value(long) { return 1; }",
                "BOTH long value(long) { return 2; }",
                "BOTH long __real_value(long); BOTH long __wrap_value(long x) { return __real_value(x) + 10; }",
                "BOTH long other(long) { return 4; }",
            ],
        );
        sandbox.write("host.c", "void __wrap_free(void *p) {} int only_for_the_host;");
        sandbox.sh("clang -c host.c");
        for (words, expected) in [
            ("f1.o f0.o -Wl,--allow-multiple-definition", "2 2\n"),
            ("f0.o f1.o -Wl,-z,muldefs", "1 1\n"),
            ("f0.o main.o -Wl,-z,muldefs", "1 1\n"),
            ("f0.o f2.o host.o -Wl,--wrap=value,--wrap=free", "11 11\n"),
            ("f3.o host.o -Wl,--defsym=value=other,--defsym=alias=only_for_the_host", "4 4\n"),
        ] {
            sandbox.assert_prints(platform, &format!("link_for main.o {words}"), expected);
        }
    }
}

#[test]
fn sanitizers_check_the_cpus_image() {
    let source = "int main(int count, char **) {
        static int cells[4096];
        #pragma omp target map(cells[0 : 3000])
        cells[count > 1 ? 3000 : 7] = count + (count > 2 ? __INT_MAX__ : 0);
        }";
    let sandbox = Sandbox::with(&[("k.cpp", source)]);
    for (sanitizer, arguments, finding) in
        [("address", "past", "heap-buffer-overflow"), ("undefined", "too large", "signed integer overflow")]
    {
        let said = sandbox.sh(&format!(
            "ompcc -fsanitize={sanitizer} k.cpp; omplink -fsanitize={sanitizer} k.o -o app
            export ASAN_OPTIONS=detect_leaks=0:symbolize=0 UBSAN_OPTIONS=symbolize=0; ./app; echo right; ./app {arguments} || true"
        ));
        assert!(said.starts_with("right\n") && said.contains(finding), "{said}");
    }
}

#[test]
fn the_cpus_image_is_linked_by_any_host_linker_and_with_host_lto() {
    let sandbox = with_functions(Cpu, &[]);
    // Only host code defines it, so the image takes it from the archive, as bitcode.
    sandbox.write("value.c", "long value(long x) { return x + 3; }");
    sandbox.sh(
        "clang -fPIC -c value.c; ar rc libplain.a value.o; clang -fPIC -flto -c value.c; llvm-ar rc liblto.a value.o",
    );
    for linker in ["bfd", "gold", "lld", "mold"] {
        for words in ["libplain.a", "-flto liblto.a"] {
            sandbox.assert_prints(Cpu, &format!("omplink -fuse-ld={linker} main.o {words}"), "3 3\n");
        }
    }
}
