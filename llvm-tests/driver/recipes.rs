//! The builds in `fixtures/recipes`, with the real build tools.

use crate::support::platform::Platform;
use crate::support::{Sandbox, assert_has, number_after};

/// Has `offlink` on the path, and in `$OPENMP` what Debian's 22 needs to link OpenMP.
const INSTALLED: &str = r#"mkdir -p bin rt; ln -sf $OFFLINK bin/offlink; PATH=$PWD/bin:$PATH; RECIPES=$FIXTURES/recipes
    ln -sf "$(clang -print-file-name=libomp.so.5)" rt/libomp.so
    OPENMP="-L$PWD/rt -Wl,-rpath,$LLVM/lib,--allow-shlib-undefined" ON_CPU=-fopenmp-targets=x86_64-pc-linux-gnu
    build() { cmake -GNinja -S $RECIPES/$1 -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_{C,CXX}_COMPILER=clang "${@:2}"; ninja -C build; }"#;

/// CMake asks nvcc for the toolkit's folder, and conda-forge's names one that clang cannot use. This makes `cuda`.
const TOOLKIT: &str = "mkdir -p cuda/bin; ln -s $CUDA_PATH/{include,lib64,nvvm} cuda; ln -s $CUDA_PATH/bin/{nvcc,ptxas,nvlink,fatbinary} cuda/bin";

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

/// For make, from a script of the recipes.
const MAKE_WORDS: &str = r#"-f $RECIPES/Makefile TARGET="$ON_CPU -fPIC" LDFLAGS="$OPENMP""#;

#[test]
fn a_second_machine_in_ci_compiles_nothing() {
    let script = format!(
        "{INSTALLED}\nexport OFFLINK_FLAGS+=' --offlink-stats'
        BRANCH=main $RECIPES/ci.sh {MAKE_WORDS} &>first; rm -r app cache
        BRANCH=topic $RECIPES/ci.sh {MAKE_WORDS}; ./app"
    );
    assert_has(&Sandbox::new().beside("s3", &script), &["can be read", "cache misses: 0", "energy 332833500"]);
}

#[test]
fn a_batch_job_links_on_its_nodes() {
    let script = format!(
        "{INSTALLED}\nexport OFFLINK_FLAGS+=' --offlink-stats --offlink-distribute-all'
        sbatch --wait --quiet --output=log $RECIPES/slurm.sh {MAKE_WORDS}; cat log; ./app"
    );
    let said = Sandbox::new().beside("slurm", &script);
    assert!(number_after(&said, "distributed:") > Some(0), "{said}");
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
    let (sandbox, _) = run(&format!(
        "{TOOLKIT}\nbuild cuda -DCMAKE_CUDA_COMPILER=clang++ -DCMAKE_CUDA_ARCHITECTURES='80;90' -DCUDAToolkit_ROOT=$PWD/cuda"
    ));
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

/// Builds `project`, which knows nothing of offlink, from the folder `sources` of the fixtures.
fn build_unchanged(project: &str, sources: &str, settings: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[("CMakeLists.txt", &format!("cmake_minimum_required(VERSION 3.25)\n{project}"))]);
    sandbox.sh(&format!(
        "{INSTALLED}\n{TOOLKIT}\ncp -r $FIXTURES/{{example,programs,runtime}} .; mv CMakeLists.txt {sources}
        export LAUNCH=$PWD/runtime/launch.h
        cmake -GNinja -S {sources} -B build -DCMAKE_BUILD_TYPE=Release {settings} -DCMAKE_PROJECT_INCLUDE=$(offlink prefix)/offlink.cmake
        OFFLINK_FLAGS+=' --offlink-report=reports/{{output}}.json' ninja -C build
        mv $(find build/reports -name '*.json') report.json"
    ));
    assert!(!sandbox.sliced_kernels("report.json").is_empty());
    sandbox
}

#[test]
fn one_include_gives_offlink_a_separable_cuda_project_that_gcc_would_link() {
    let project = r#"project(example CXX)
        enable_language(CUDA)
        add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:SHELL:-nogpuinc -nogpulib -w -include $ENV{LAUNCH}>")
        set_source_files_properties(main.cpp first.cpp second.cpp library.cpp PROPERTIES LANGUAGE CUDA)
        add_library(parts STATIC main.cpp first.cpp second.cpp library.cpp)
        set_target_properties(parts PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
        add_library(example::parts ALIAS parts)
        file(WRITE ${CMAKE_BINARY_DIR}/host.cpp "")
        add_library(hands_it_on SHARED ${CMAKE_BINARY_DIR}/host.cpp)
        target_link_libraries(hands_it_on INTERFACE $<BUILD_INTERFACE:example::parts>)
        file(WRITE ${CMAKE_BINARY_DIR}/lto.cpp "int by_gcc;")
        add_executable(app ${CMAKE_BINARY_DIR}/lto.cpp)
        set_target_properties(app PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
        target_link_options(app PRIVATE -Wl,--require-defined=by_gcc)
        target_link_libraries(app hands_it_on)"#;
    let settings = "-DCMAKE_CXX_COMPILER=g++ -DCMAKE_CUDA_COMPILER=clang++ -DCMAKE_CUDA_ARCHITECTURES=80 \
        -DCUDAToolkit_ROOT=$PWD/cuda -DCMAKE_CUDA_RUNTIME_LIBRARY=Shared";
    assert_eq!(
        build_unchanged(project, "programs/kernels", settings).on(Platform::Cuda, "run_on build/app"),
        "ok 18 checks\n"
    );
}

#[test]
fn one_include_leaves_alone_the_cuda_that_offlink_cannot_take() {
    let project = r#"cmake_minimum_required(VERSION 3.25)
        project(example CXX CUDA)
        add_library(finished STATIC k.cu)
        set_target_properties(finished PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_RESOLVE_DEVICE_SYMBOLS ON)
        add_library(as_cpp OBJECT k.cpp)
        target_compile_options(as_cpp PRIVATE "SHELL:-x cuda --offload-arch=sm_80 --cuda-path=${CUDAToolkit_ROOT} -w")"#;
    let kernel = "__global__ void k() {}";
    let sandbox = Sandbox::with(&[("CMakeLists.txt", project), ("k.cu", kernel), ("k.cpp", kernel)]);
    let said = sandbox.sh(&format!(
        "{INSTALLED}\n{TOOLKIT}
        cmake -GNinja -B build -DCMAKE_{{CXX,CUDA}}_COMPILER=clang++ -DCMAKE_CUDA_ARCHITECTURES=80 \
          -DCUDAToolkit_ROOT=$PWD/cuda -DCMAKE_PROJECT_INCLUDE=$(offlink prefix)/offlink.cmake
        ninja -C build as_cpp; ninja -C build -t commands finished"
    ));
    assert_has(&said, &["offlink leaves CUDA's device links to CMake", "--no-offload-new-driver", "nvlink"]);
}

#[test]
fn one_include_gives_offlink_a_project_in_the_hip_language() {
    let project = r#"project(example CXX HIP)
        add_compile_options(-fgpu-rdc -Werror "SHELL:-include $ENV{LAUNCH}")
        add_link_options(-fgpu-rdc)
        set_source_files_properties(main.cpp first.cpp second.cpp library.cpp PROPERTIES LANGUAGE HIP)
        add_library(parts STATIC second.cpp library.cpp)
        add_executable(app main.cpp first.cpp)
        target_link_libraries(app parts)"#;
    let settings = "-DCMAKE_{CXX,HIP}_COMPILER=clang++ -DCMAKE_HIP_ARCHITECTURES=gfx90a \
        -DCMAKE_HIP_COMPILER_ROCM_ROOT=$OFFLINK_EMULATOR/rocm \
        -DCMAKE_HIP_FLAGS=\"-w -nogpuinc -nogpulib -mcode-object-version=5 -L$OFFLINK_EMULATOR/rocm/lib\"";
    let sandbox = build_unchanged(project, "programs/kernels", settings);
    assert_eq!(sandbox.on(Platform::Hip, "run_on build/app"), "ok 18 checks\n");
}

#[test]
fn one_include_gives_offlink_an_openmp_project() {
    let project = "project(example C)
        add_compile_options(-fopenmp -fopenmp-targets=x86_64-pc-linux-gnu -fPIC)
        add_link_options(-fopenmp -fopenmp-targets=x86_64-pc-linux-gnu)
        add_executable(app main.c physics.c)";
    let sandbox = build_unchanged(project, "example", "-DCMAKE_C_COMPILER=clang -DCMAKE_EXE_LINKER_FLAGS=\"$OPENMP\"");
    assert_eq!(sandbox.sh("OMP_TARGET_OFFLOAD=mandatory build/app"), "energy 332833500\n");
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
