//! The shapes of real libraries, from `scripts/make-shape`: what is optimized together, and what is compiled again.

use crate::driver::direct_links::OLD_DRIVER;
use crate::support::GPUS;
use crate::support::platform::Platform;
use crate::support::{Sandbox, assert_has, number_after};

/// Each with a small size, and the count of its kernels.
const SHAPES: [(&str, u32, u32); 5] =
    [("library", 60, 64), ("table", 80, 16), ("constants", 48, 48), ("templates", 24, 24), ("one-file", 80, 80)];

/// Compiles the files of a shape that have changed. HIP's declare what they need, and CUDA's use the toolkit's headers.
fn compile(sandbox: &Sandbox, platform: Platform, shape: &str) {
    let (suffix, flags) = match platform {
        Platform::Hip => ("hip", "--offload-arch=gfx90a -mcode-object-version=5 -nogpuinc -nogpulib"),
        _ => ("cu", "--offload-arch=sm_80 --cuda-path=$CUDA_PATH"),
    };
    sandbox.sh(&format!(
        "$ROOT/scripts/make-shape . {shape} --model {}
        for source in *.{suffix}; do
          [[ ${{source%.*}}.o -nt $source ]] || clang++ -O2 -w -fgpu-rdc --offload-new-driver -foffload-lto {flags} -c $source
        done",
        platform.name()
    ));
}

struct Counts {
    slices: u64,
    hits: u64,
    misses: u64,
}

fn link(sandbox: &Sandbox, platform: Platform, options: &str) -> Counts {
    let said = sandbox.on(platform, &format!("link_for *.o -Wl,--offlink-stats {options}"));
    let [slices, hits, misses] =
        ["offlink: slices:", "cache hits:", "misses:"].map(|label| number_after(&said, label).unwrap());
    Counts { slices, hits, misses }
}

fn image_size(sandbox: &Sandbox, program: &str) -> usize {
    sandbox.sh(&format!("offlink extract {program} -o app.image"));
    sandbox.read("app.image").len()
}

#[test]
fn each_shape_gives_right_answers_in_an_image_about_as_small_as_the_peers() {
    for ((shape, size, kernels), platform) in SHAPES.into_iter().flat_map(|shape| GPUS.map(|gpu| (shape, gpu))) {
        let (sandbox, expected) = (Sandbox::new(), format!("ok {kernels} kernels\n"));
        compile(&sandbox, platform, &format!("{shape} --size {size}"));
        sandbox.assert_prints(platform, "peer link_for *.o", &expected);
        let peers = image_size(&sandbox, "app");
        sandbox.assert_prints(platform, "link_for *.o", &expected);
        let ours = image_size(&sandbox, "app");
        assert!(ours * 10 <= peers * 13, "{shape}, {platform:?}: {ours} bytes, and the peer's {peers}");
    }
}

#[test]
fn each_shape_gives_right_answers_through_the_old_hip_driver() {
    for (shape, size, kernels) in SHAPES {
        let sandbox = Sandbox::new();
        sandbox.sh(&format!(
            "{OLD_DRIVER}\n$ROOT/scripts/make-shape . {shape} --size {size} --model hip; old -fgpu-rdc -c *.hip"
        ));
        sandbox.assert_prints(
            Platform::Hip,
            &format!("{OLD_DRIVER}\nold_link -fgpu-rdc *.o"),
            &format!("ok {kernels} kernels\n"),
        );
        assert!(sandbox.path("cache").exists(), "offlink did not link {shape}");
    }
}

#[test]
fn an_edit_of_a_library_compiles_one_slice_and_one_piece_to_the_bytes_of_a_cold_link() {
    // For NVIDIA, direct calls make all of `library` one object.
    for (shape, platform) in [("library", Platform::Hip), ("table", Platform::Hip), ("table", Platform::Cuda)] {
        let sandbox = Sandbox::new();
        compile(&sandbox, platform, &format!("{shape} --size 80"));
        let cold = link(&sandbox, platform, "-o app");
        assert!(cold.slices <= 2 && cold.misses >= cold.slices + 6, "{shape}, {platform:?}");
        assert_eq!(link(&sandbox, platform, "-o app").hits, cold.misses);

        compile(&sandbox, platform, &format!("{shape} --size 80 --edit 1"));
        assert_eq!(link(&sandbox, platform, "-o app").misses, 2, "{shape}, {platform:?}");
        link(&sandbox, platform, "-Wl,--offlink-cache=off,--wrapper-jobs=7 -o cold");
        sandbox.sh("cmp app cold");
    }
}

#[test]
fn the_instances_of_a_cuda_template_do_not_share_one_slice() {
    let source = "template <int N> __global__ void kernel(long *p) { *p += N; }
        extern __device__ int flag;
        const void *uses[] = {(void *)kernel<1>, (void *)kernel<2>, (void *)kernel<3>, &flag};";
    let sandbox = Sandbox::with(&[("k.cu", source), ("flag.cu", "__device__ int flag;")]);
    sandbox.sh("cudacc k.cu flag.cu; ar rc libflag.a flag.o");
    let said = sandbox.sh("offlink link k.o libflag.a --arch sm_80 --slice kernel --save-temps --stats -o image");
    assert_has(&sandbox.sh("llvm-dis image.*.input0.bc -o -"), &["@__clang_gpu_used_external"]);
    assert_eq!(number_after(&said, "offlink: slices:"), Some(4));
    assert_has(&sandbox.sh("llvm-nm --defined-only image"), &["flag", "kernelILi1E", "kernelILi2E", "kernelILi3E"]);
}

#[test]
fn a_very_large_file_gets_larger_slices_rather_than_more() {
    let kernel =
        |number| format!("define amdgpu_kernel void @k{number}(ptr %p) {{\nstore i32 {number}, ptr %p\nret void\n}}\n");
    let sandbox = Sandbox::with(&[("k.ll", &(0..10_000).map(kernel).collect::<String>())]);
    let said = sandbox.sh("offlink link k.ll --arch gfx90a --dry-run -o image");
    assert!((64..128).contains(&said.matches(": slice ").count()), "{said}");
}

#[test]
fn the_statistics_say_what_more_cores_would_give() {
    let sandbox = Sandbox::new();
    compile(&sandbox, Platform::Hip, "templates --size 24");
    let said = sandbox.on(Platform::Hip, "link_for *.o -Wl,--offlink-stats,--wrapper-jobs=1 -o app");
    let [work, path, counts] = said.lines().rev().take(3).collect::<Vec<_>>().into_iter().rev().collect::<Vec<_>>()[..]
    else {
        panic!("{said}")
    };
    let seconds = |line: &str, start: &str| line.strip_prefix(start)?.strip_suffix(" s")?.parse::<f64>().ok();
    let (work, path) = (seconds(work, "offlink: work: ").unwrap(), seconds(path, "offlink: critical path: ").unwrap());
    assert!(0.0 < path && path < work && counts.starts_with("offlink: slices: "), "{said}");
}
