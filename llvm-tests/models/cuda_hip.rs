//! CUDA and HIP links, and the choice of targets.

use crate::models::emulated::PEER_DEBUG;
use crate::support::platform::Platform::{self, Cuda, Hip};
use crate::support::{MAJOR, Sandbox, assert_has, assert_lacks};

/// `hipcc`, for a code object that the emulator's ROCm can load.
const HIPCC: &str = "hipcc -mcode-object-version=5";
const MODELS: [(Platform, &str); 2] = [(Cuda, "cudacc"), (Hip, HIPCC)];

/// A source that can launch kernels and print.
fn runnable(source: &str) -> String {
    let header = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/runtime/launch.h");
    format!("#include \"{header}\"\nextern \"C\" int printf(const char *, ...);\n{source}")
}

/// It prints "42 7".
fn program() -> Sandbox {
    let main = r#"DEVICE int scale(int); KERNEL first(long *p) { *p = scale(*p); } extern "C" int library();
        int main() { printf("%ld %d\n", launch(first, 21), library()); }"#;
    let library = r#"DEVICE int scale(int x) { return 2 * x; } KERNEL second(long *p) { *p = 7; }
        extern "C" int library() { return launch(second); }"#;
    Sandbox::with(&[("main.cu", &runnable(main)), ("lib.cu", &runnable(library))])
}

#[test]
fn every_form_of_device_code_links_and_runs() {
    let sandbox = program();
    let forms = [
        ("", ""),
        ("-fno-offload-lto", ""),
        ("-fno-offload-lto", "-fno-offload-lto"),
        ("-foffload-lto=thin", "-foffload-lto=thin"),
        ("-O0 -g", ""),
    ];
    for (main, library) in forms {
        for ((platform, compile), arch) in MODELS.into_iter().zip(["sm_80", "gfx90a"]) {
            sandbox.sh(&format!("{compile} {main} main.cu && {compile} {library} lib.cu"));
            let flags = if main == "-O0 -g" { PEER_DEBUG } else { "" };
            // From ThinLTO bitcode, the peer's 22 gives ptxas no file.
            if !(MAJOR == 22 && platform == Cuda && main.ends_with("thin")) {
                sandbox.assert_prints(platform, &format!("peer link_for {flags} main.o lib.o"), "42 7\n");
            }
            sandbox.assert_prints(platform, "link_for -g main.o lib.o", "42 7\n");
            assert_eq!(sandbox.kernels("app"), [format!("{arch}: first second")], "{compile} {main}");
        }
    }
}

#[test]
fn hidden_template_kernels_are_kept_and_static_ones_are_readable() {
    let source = r#"template <class T> __attribute__((visibility("hidden"))) __global__ void sort(T *p) { *p = 1; }
        static __global__ void own(long *p) { *p = 2; }
        int main() { printf("%ld %ld\n", launch(sort<long>), launch(own)); }"#;
    let sandbox = Sandbox::with(&[("k.cu", &runnable(source))]);
    for (platform, compile) in MODELS {
        sandbox.sh(&format!("{compile} k.cu"));
        sandbox.assert_both_print(platform, "link_for k.o", "1 2\n");
        let listing = sandbox.json("offlink inspect --json app");
        let kernels = listing["images"][0]["kernels"].as_array().unwrap();
        let mut names: Vec<&str> = kernels.iter().map(|kernel| kernel["name"].as_str().unwrap()).collect();
        names.sort_unstable();
        assert_eq!(names, ["own(long*)", "void sort<long>(long*)"], "{compile}");
    }
}

#[test]
fn code_without_rdc_keeps_its_own_registration() {
    let main = runnable(r#"KERNEL k(long *p) { *p = 5; } int main() { printf("%ld\n", launch(k)); }"#);
    let sandbox = Sandbox::with(&[("k.cu", "KERNEL k() {} int main() {}"), ("main.cu", &main)]);
    // clang 22 runs the wrapper while it compiles such HIP code, with --emit-fatbin-only.
    for (platform, compile) in [(Cuda, "cudacc -fno-offload-lto"), (Hip, &format!("{HIPCC} $B"))] {
        let printed = sandbox.sh(&format!("{compile} -fno-gpu-rdc k.cu && gpulink k.o -o app && ./app"));
        assert_eq!(printed.matches("kernel k").count(), 1, "{printed}");
        assert_lacks(&printed, &["offlink: warning"]);
        sandbox.assert_both_print(platform, &format!("{compile} -fno-gpu-rdc main.cu && link_for main.o"), "5\n");
    }
}

#[test]
fn the_workload_links_with_the_real_cuda_runtime() {
    let sandbox = Sandbox::new();
    let clang =
        "clang++ -O2 -w -fgpu-rdc --offload-new-driver -foffload-lto --offload-arch=sm_80,sm_90 --cuda-path=$CUDA_PATH";
    sandbox.sh(&format!("workload --model cuda --files 2 --kernels 5 --divide && {clang} -c *.cu"));
    let link = format!("{clang} --offload-link $B *.o -L$CUDA_PATH/lib64 -lcudart");
    sandbox.assert_both_print(Cuda, &link, "ok 10 kernels\n");
    let listing = sandbox.sh("cuobjdump -res-usage app");
    assert_eq!(listing.matches("Function _Z14kernel_work").count(), 20, "{listing}");
}

#[test]
fn three_models_share_one_program() {
    let sandbox = Sandbox::with(&[("k.cu", "KERNEL NAME() {}")]);
    let printed = sandbox.sh("ompcc $FIXTURES/example/*.c; cudacc -DNAME=c k.cu -o c.o; hipcc -DNAME=h k.cu -o h.o
        clang -c $FIXTURES/runtime/recorder.c; omplink *.o -o app && ./app");
    assert_has(&printed, &["cuda kernel c", "hip kernel h", "energy 332833500"]);
    assert_lacks(&printed, &["cuda kernel h", "hip kernel c", "kernel __omp", "warning"]);

    // Both files have a `launch`, each for its own runtime.
    let source = runnable(r#"KERNEL NAME(long *p) { *p = VALUE; } static int ran = printf("%ld\n", launch(NAME));"#);
    sandbox.write("k.cu", source);
    sandbox.sh(&format!(
        "rm recorder.o; cudacc -DNAME=c -DVALUE=1 k.cu -o c.o; {HIPCC} -DNAME=h -DVALUE=2 -Dlaunch=launch_hip k.cu -o h.o"
    ));
    let link = "omplink -fuse-ld=lld *.o -L$CUDA_PATH/lib64 -lcudart -L$OFFLINK_EMULATOR/rocm/lib -lamdhip64 -o app";
    // The peer's 22 shows libomptarget the other models' entries too, and the program crashes.
    for linker in if MAJOR == 19 { &["peer", ""][..] } else { &[""] } {
        sandbox.sh(&format!("{linker} {link}"));
        assert_eq!(
            sandbox.on(Cuda, "run_on $OFFLINK_EMULATOR/on-gfx90a ./app"),
            "1\n2\nenergy 332833500\n",
            "{linker}"
        );
    }
}

#[test]
fn target_ids_join_in_either_order() {
    let sandbox = program();
    sandbox.sh(
        "ARCH=gfx90a:xnack+ hipcc main.cu; hipcc lib.cu; ARCH=gfx90a:sramecc- hipcc lib.cu -o ecc.o; ar rc ecc.a ecc.o",
    );
    for (inputs, id) in [("main.o lib.o", "xnack+"), ("lib.o main.o", "xnack+"), ("main.o ecc.a", "sramecc-:xnack+")] {
        // The emulated GPU has XNACK off, so these do not run.
        let flags = sandbox
            .on(Hip, &format!("link_for {inputs} -o app && offlink extract app -o app.co && llvm-readelf -h app.co"));
        assert_eq!(sandbox.kernels("app"), [format!("gfx90a:{id}: first second")]);
        assert_has(&flags, &["xnack+"]);
    }
}

#[test]
fn generic_code_joins_every_target() {
    let sandbox = program();
    sandbox.write("scale.ll", "define i32 @scale(i32 %x) { ret i32 %x }");
    sandbox.write("host.c", "int library(void) { return 0; }");
    sandbox.sh("ARCH=sm_80,sm_90 cudacc main.cu; llvm-as scale.ll; clang -c host.c
        offlink pack --image=file=scale.bc,triple=nvptx64-nvidia-cuda,arch=generic,kind=cuda -o package; offlink embed host.o package -o generic.o");
    for inputs in ["main.o generic.o", "generic.o main.o"] {
        // The peer refuses a module that has no data layout, so there is no control.
        sandbox.assert_prints(Cuda, &format!("link_for {inputs}"), "21 0\n");
        assert_eq!(sandbox.kernels("app"), ["sm_90: first", "sm_80: first"]);
    }
}

#[test]
fn a_library_for_more_gpus_adds_none_and_one_for_other_gpus_is_reported() {
    let sandbox = program();
    sandbox.sh(&format!("{HIPCC} main.cu; ARCH=gfx908,gfx90a {HIPCC} lib.cu; ar rc wide.a lib.o"));
    assert_eq!(sandbox.on(Hip, "link_for main.o wide.a -o app"), "");
    sandbox.assert_both_print(Hip, "link_for main.o wide.a", "42 7\n");
    assert_eq!(sandbox.kernels("app"), ["gfx90a: first second"]);

    sandbox.write("plain.cu", "KERNEL first() {} extern \"C\" int library(); int main() { return library(); }");
    let said = sandbox
        .on(Hip, "hipcc plain.cu; ARCH=gfx908 hipcc lib.cu; ar rc other.a lib.o; link_for plain.o other.a -o app");
    assert_has(&said, &["warning: other.a(lib.o): the image for gfx90a lacks `second`", "has device code for gfx908"]);
}

#[test]
fn a_kernel_with_no_device_code_at_all_is_reported() {
    let said = program()
        .on(Hip, "hipcc main.cu lib.cu; llvm-objcopy -R .llvm.offloading main.o; link_for main.o lib.o -o app");
    assert_has(&said, &["warning: main.o", "`first`", "no device code"]);
}

#[test]
fn the_toolkit_is_found_by_option_or_variable_and_gets_its_arguments() {
    let sandbox = program();
    sandbox.sh("cudacc main.cu lib.cu; clang -c $FIXTURES/runtime/recorder.c");
    let link = "$OFFLINK wrap --linker-path=/usr/bin/ld -r main.o lib.o -o out --ptxas-arg=-v";
    for script in
        [format!("env -u CUDA_PATH PATH=/nowhere {link} --cuda-path=$CUDA_PATH"), format!("env PATH=/nowhere {link}")]
    {
        assert_has(&sandbox.sh(&script), &["Compiling entry function 'first'", "registers"]);
    }
}

#[test]
fn the_ptx_version_stays_within_what_ptxas_takes() {
    let sandbox = program();
    sandbox.write(
        "old/bin/ptxas",
        "#!/bin/sh\n[ $1 = --version ] && echo 'release 11.8, V11.8.89' || exec ptxas \"$@\"\n",
    );
    let ptx = sandbox.sh("chmod +x old/bin/ptxas; cudacc main.cu lib.cu; offlink link main.o lib.o --arch sm_80 --cuda-path old --save-temps -o out; cat out.*slice0.ptx");
    assert_has(&ptx, &[".version 7.8"]);
}

#[test]
fn whole_program_allocation_saves_registers_and_spares_open_slices() {
    let kernel = |name: &str| {
        format!("KERNEL {name}(double *p) {{ p[0] = p[1] / p[2] + p[3] / (p[4] + total); total = p[5] / p[6]; }}")
    };
    let open = "DEVICE int foreign(); KERNEL open(int *p) { *p = foreign(); }";
    let source = format!("__device__ double total; {} {} {open}", kernel("a"), kernel("b"));
    let sandbox = Sandbox::with(&[("k.cu", &source), ("f.cu", "DEVICE int foreign() { return 1; }")]);
    sandbox.sh("cudacc k.cu && cudacc -fno-offload-lto f.cu");
    let link = |mode: &str| {
        let said = sandbox.sh(&format!(
            "offlink link k.o f.o --arch sm_80 --slice kernel --ptxas {mode} -v -o image && cuobjdump -res-usage image"
        ));
        let registers: u32 =
            said.split_once("Function a:\n  REG:").unwrap().1.split(' ').next().unwrap().parse().unwrap();
        (registers, said.matches(" -ewp slice.ptx").count())
    };
    let ((usual, none), (whole, closed)) = (link("relocatable"), link("whole"));
    assert!(whole * 10 <= usual * 9, "{whole} against {usual}, with LLVM {MAJOR}");
    // Two kernels and the variable.
    assert_eq!((none, closed), (0, 3));
    assert_eq!(sandbox.kernels("image"), ["sm_80: a b open"]);
}

#[cfg(feature = "llvm22")]
#[test]
fn hip_for_spirv_is_one_module_beside_a_real_gpus_image() {
    let sandbox = Sandbox::with(&[
        ("main.hip", "DEVICE int magic(); __device__ int total; KERNEL k(int *p) { *p = magic() + total; }"),
        ("magic.hip", "DEVICE int magic() { return 1511506142; }"),
        ("unused.hip", "KERNEL unused() {}"),
    ]);
    let said = sandbox.sh("ARCH=amdgcnspirv,gfx90a hipcc *.hip; ar rc libparts.a magic.o unused.o
        gpulink -shared main.o libparts.a -o lib.so; llvm-objcopy --dump-section .hip_fatbin=bundle lib.so copy
        clang-offload-bundler --type=o --unbundle --targets=hip-spirv64-amd-amdhsa--amdgcnspirv --input=bundle --output=module
        spirv-dis module");
    assert_has(&said, &["OpEntryPoint Kernel %k \"k\"", " 1511506142", "\"total\""]);
    assert_eq!(sandbox.kernels("lib.so"), ["amdgcnspirv: k", "gfx90a: k"]);
    sandbox.fails("gpulink -shared main.o -o out", &["undefined device symbol `magic`"]);
}
