//! CUDA and HIP links, and the choice of targets.

use crate::support::{MAJOR, Sandbox, assert_has, assert_lacks};

fn program() -> Sandbox {
    Sandbox::with(&[
        (
            "main.cu",
            "DEVICE int scale(int); KERNEL first(int *p) { *p = scale(*p); } extern \"C\" int library(); int main() { return library(); }",
        ),
        (
            "lib.cu",
            "DEVICE int scale(int x) { return 2 * x; } KERNEL second() {} extern \"C\" int library() { return 0; }",
        ),
    ])
}

#[test]
fn every_form_of_device_code_links() {
    let sandbox = program();
    let forms = [
        ("", ""),
        ("-fno-offload-lto", ""),
        ("-fno-offload-lto", "-fno-offload-lto"),
        ("-foffload-lto=thin", "-foffload-lto=thin"),
        ("-O0 -g", ""),
    ];
    for (main, library) in forms {
        for (compile, arch) in [("cudacc", "sm_80"), ("hipcc", "gfx90a")] {
            sandbox.sh(&format!(
                "{compile} {main} main.cu && {compile} {library} lib.cu && gpulink -g main.o lib.o -o app"
            ));
            assert_eq!(sandbox.kernels("app"), [format!("{arch}: first second")], "{compile} {main}");
        }
    }
}

#[test]
fn hidden_template_kernels_are_kept_and_static_ones_are_readable() {
    let sandbox = Sandbox::with(&[(
        "k.cu",
        "template <class T> __attribute__((visibility(\"hidden\"))) __global__ void sort(T *p) { *p = 1; }
        static __global__ void own() {}
        void *launched[] = {(void *)sort<int>, (void *)own}; int main() {}",
    )]);
    for compile in ["cudacc", "hipcc"] {
        let listing = sandbox.json(&format!("{compile} k.cu && gpulink k.o -o app && offlink inspect --json app"));
        let kernels = listing["images"][0]["kernels"].as_array().unwrap();
        let mut names: Vec<&str> = kernels.iter().map(|kernel| kernel["name"].as_str().unwrap()).collect();
        names.sort_unstable();
        assert_eq!(names, ["own()", "void sort<int>(int*)"], "{compile}");
    }
}

#[test]
fn code_without_rdc_keeps_its_own_registration() {
    let sandbox = Sandbox::with(&[("k.cu", "KERNEL k() {} int main() {}")]);
    // clang 22 runs the wrapper while it compiles such HIP code, with --emit-fatbin-only.
    for compile in ["cudacc -fno-offload-lto", "hipcc $B"] {
        let printed = sandbox.sh(&format!("{compile} -fno-gpu-rdc k.cu && gpulink k.o -o app && ./app"));
        assert_eq!(printed.matches("kernel k").count(), 1, "{printed}");
        assert_lacks(&printed, &["offlink: warning"]);
    }
}

#[test]
fn the_workload_links_with_the_real_cuda_runtime() {
    let sandbox = Sandbox::new();
    let listing = sandbox.sh("workload --model cuda --files 2 --kernels 5
        clang++ -O2 -w -fgpu-rdc --offload-new-driver -foffload-lto --offload-arch=sm_80,sm_90 --cuda-path=$CUDA_PATH $B *.cu -L$CUDA_PATH/lib64 -lcudart -o app
        cuobjdump -res-usage app");
    assert_eq!(listing.matches("Function _Z14kernel_work").count(), 20, "{listing}");
}

#[test]
fn three_models_share_one_program() {
    let sandbox = Sandbox::with(&[("k.cu", "KERNEL NAME() {}")]);
    let printed = sandbox.sh("ompcc $FIXTURES/example/*.c; cudacc -DNAME=c k.cu -o c.o; hipcc -DNAME=h k.cu -o h.o
        clang -c $FIXTURES/runtime/recorder.c; omplink *.o -o app && ./app");
    assert_has(&printed, &["cuda kernel c", "hip kernel h", "energy 332833500"]);
    assert_lacks(&printed, &["cuda kernel h", "hip kernel c", "kernel __omp", "warning"]);
}

#[test]
fn target_ids_join_in_either_order() {
    let sandbox = program();
    sandbox.sh(
        "ARCH=gfx90a:xnack+ hipcc main.cu; hipcc lib.cu; ARCH=gfx90a:sramecc- hipcc lib.cu -o ecc.o; ar rc ecc.a ecc.o",
    );
    for (inputs, id) in [("main.o lib.o", "xnack+"), ("lib.o main.o", "xnack+"), ("main.o ecc.a", "sramecc-:xnack+")] {
        let flags =
            sandbox.sh(&format!("gpulink {inputs} -o app && offlink extract app -o app.co && llvm-readelf -h app.co"));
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
        sandbox.sh(&format!("gpulink {inputs} -o app"));
        assert_eq!(sandbox.kernels("app"), ["sm_90: first", "sm_80: first"]);
    }
}

#[test]
fn a_library_for_more_gpus_adds_none_and_one_for_other_gpus_is_reported() {
    let sandbox = program();
    sandbox.sh("hipcc main.cu; ARCH=gfx908,gfx90a hipcc lib.cu; ar rc wide.a lib.o");
    assert_eq!(sandbox.sh("gpulink main.o wide.a -o app"), "");
    assert_eq!(sandbox.kernels("app"), ["gfx90a: first second"]);

    sandbox.write("plain.cu", "KERNEL first() {} extern \"C\" int library(); int main() { return library(); }");
    let said =
        sandbox.sh("hipcc plain.cu; ARCH=gfx908 hipcc lib.cu; ar rc other.a lib.o; gpulink plain.o other.a -o app");
    assert_has(&said, &["warning: other.a(lib.o): the image for gfx90a lacks `second`", "has device code for gfx908"]);
}

#[test]
fn a_kernel_with_no_device_code_at_all_is_reported() {
    let said =
        program().sh("hipcc main.cu lib.cu; llvm-objcopy -R .llvm.offloading main.o; gpulink main.o lib.o -o app");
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
