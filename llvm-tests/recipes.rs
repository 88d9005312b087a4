//! The builds in `fixtures/recipes`, with the real build tools.

use crate::support::{Sandbox, assert_has};

/// Has `offlink` on the path, and in `$OPENMP` what Debian's 22 needs to link OpenMP.
const INSTALLED: &str = r#"mkdir -p bin rt; ln -sf $OFFLINK bin/offlink; PATH=$PWD/bin:$PATH; RECIPES=$FIXTURES/recipes
    ln -sf "$(clang -print-file-name=libomp.so.5)" rt/libomp.so
    OPENMP="-L$PWD/rt -Wl,-rpath,$LLVM/lib,--allow-shlib-undefined" ON_CPU=-fopenmp-targets=x86_64-pc-linux-gnu
    build() { cmake -GNinja -S $RECIPES/$1 -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_{C,CXX}_COMPILER=clang "${@:2}"; ninja -C build; }"#;

/// Runs `script`, and checks by the cache that it was offlink that linked.
fn run(script: &str) -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    let said = sandbox.sh(&format!("{INSTALLED}\n{script}"));
    assert!(sandbox.path("cache").exists(), "{said}");
    (sandbox, said)
}

#[test]
fn make_builds_openmp() {
    let (_, said) =
        run("offlink run -- make -j2 -f $RECIPES/Makefile TARGET=\"$ON_CPU -fPIC\" LDFLAGS=\"$OPENMP\"; ./app");
    assert_has(&said, &["energy 332833500"]);
}

#[test]
fn cmake_builds_openmp() {
    let (_, said) =
        run("LDFLAGS=$OPENMP build openmp -DOFFLOAD_TARGET=$ON_CPU -DCMAKE_POSITION_INDEPENDENT_CODE=ON; build/app");
    assert_has(&said, &["energy 332833500"]);
}

#[cfg(feature = "llvm19")]
#[test]
fn make_and_cmake_build_openmp_for_a_gpu() {
    let (sandbox, _) = run("offlink run -- make -f $RECIPES/Makefile; build openmp");
    assert_eq!(sandbox.kernels("app"), sandbox.kernels("build/app"));
    assert_has(&sandbox.kernels("app")[0], &["sm_90: __omp_offloading_", "_main_l"]);
}

#[test]
fn cmake_builds_cuda() {
    // CMake asks nvcc for the toolkit's folder, and conda-forge's names one that clang cannot use.
    let (sandbox, _) = run("mkdir -p cuda/bin; ln -s $CUDA_PATH/{include,lib64,nvvm} cuda; ln -s $CUDA_PATH/bin/{nvcc,ptxas,nvlink,fatbinary} cuda/bin
        build cuda -DCMAKE_CUDA_COMPILER=clang++ -DCMAKE_CUDA_ARCHITECTURES='80;90' -DCUDAToolkit_ROOT=$PWD/cuda");
    let mut images = sandbox.kernels("build/app");
    images.sort();
    assert_eq!(images, ["sm_80: energies", "sm_90: energies"]);
}

#[test]
fn cmake_builds_hip() {
    let (sandbox, said) = run("clang -fPIC -c $FIXTURES/runtime/recorder.c
        CXXFLAGS=\"-nogpuinc -nogpulib\" build hip -DCMAKE_CXX_STANDARD_LIBRARIES=$PWD/recorder.o \\
          -DCMAKE_CXX_FLAGS_RELEASE=\"-O2 -include $FIXTURES/runtime/gpu.h\"; build/app");
    assert_eq!(sandbox.kernels("build/app"), ["gfx90a: energies"]);
    assert_has(&said, &["energies"]);
}

/// flang 19 has no `-B`, and its CPU target calls the GPU runtime.
#[cfg(feature = "llvm19")]
#[test]
fn flang_links_for_gpus() {
    for arch in ["sm_80", "gfx90a"] {
        let (sandbox, _) = run(&format!(
            "flags='-O2 -fopenmp --offload-arch={arch}'; flang-new $flags -c $RECIPES/{{physics,main}}.f90
            flang-new $flags physics.o main.o -o peer; offlink run -- flang-new $flags physics.o main.o -o app"
        ));
        assert_eq!(sandbox.kernels("app"), sandbox.kernels("peer"));
        assert_has(&sandbox.kernels("app")[0], &[arch, "QQmain_l5"]);
    }
}

/// Debian has no device runtime for 22, so this is as far as that flang goes.
#[cfg(feature = "llvm22")]
#[test]
fn flang_objects_link_up_to_the_device_runtime() {
    let (_, said) = run("flang -O2 -fopenmp --offload-arch=gfx90a -nogpulib -c $RECIPES/{physics,main}.f90
        offlink link physics.o main.o --arch gfx90a --allow-undefined --emit asm -o -");
    assert_has(&said, &["QQmain_l5:", "__kmpc_target_init"]);
}
