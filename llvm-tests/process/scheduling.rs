//! Threads, the jobserver, progress and traces.

use crate::support::{Sandbox, assert_has};
use std::collections::BTreeSet;

fn many_slices() -> Sandbox {
    let kernels: String =
        (0..8).map(|number| format!("KERNEL k{number}(int *p) {{ *p = count += {number}; }}\n")).collect();
    let sandbox = Sandbox::with(&[("k.cu", &format!("static __device__ int count;\n{kernels}"))]);
    // Notes how many copies of itself are running.
    sandbox.write("slow/bin/ptxas", "#!/bin/bash\ncd $SANDBOX; touch running.$$; sleep 0.2; echo running.* | wc -w >>counts; rm running.$$; cd ~-; exec ptxas \"$@\"\n");
    sandbox.sh("chmod +x slow/bin/ptxas; cudacc k.cu; sed 's/KERNEL k/KERNEL h/' k.cu >h.cu; hipcc h.cu");
    sandbox
}

const SLOW_LINK: &str = "link k.o --arch sm_80 --slice kernel --cache off --cuda-path slow -o image";

#[test]
fn the_output_is_the_same_on_any_number_of_threads() {
    many_slices().sh("for jobs in 1 2 7; do
        gpulink -shared k.o h.o -Wl,--wrapper-jobs=$jobs,--offlink-slice=kernel,--offlink-cache=off -o $jobs.so; cmp 1.so $jobs.so; done");
}

#[test]
fn ptx_inside_a_cubin_does_not_depend_on_threads_or_addresses() {
    let kernel = |n| {
        format!(
            "__device__ int *t{n}[] = {{&a, &b, &c, &d}}; KERNEL k{n}(int (*f)()) {{ *t{n}[f()] = prototype_99(); }}"
        )
    };
    let kernels: String = (0..6).map(kernel).collect();
    let source = format!(
        r#"extern __device__ int a, b, c, d; DEVICE __attribute__((noinline)) int prototype_99() {{ return a++; }}
        {kernels} KERNEL apart() {{ b = prototype_99(); }} KERNEL also() {{ c = prototype_99(); }}"#
    );
    Sandbox::with(&[("k.cu", &source), ("v.cu", "__device__ int a, b, c, d;")]).sh("cudacc -gline-tables-only k.cu v.cu
        for jobs in 1 2 3 4; do offlink link k.o v.o --arch sm_80 -g --slice kernel --cache off -j $jobs -o $jobs; cmp 1 $jobs; done");
}

#[test]
fn makes_jobserver_bounds_the_slices_in_flight() {
    let sandbox = many_slices();
    sandbox.write("Makefile", format!("all:\n\t+@$(OFFLINK) {SLOW_LINK} -j 8\n"));
    assert_eq!(sandbox.sh("make -j3; sort -n counts | tail -n 1"), "3\n");
    assert_eq!(sandbox.sh(&format!("rm counts; offlink {SLOW_LINK} -j 1; sort -n counts | tail -n 1")), "1\n");
}

#[test]
fn the_jobserver_gets_its_tokens_back_however_the_link_ends() {
    // Larger slices start first.
    let stores = "store volatile i32 1, ptr %p\n".repeat(20);
    let kernel = |name: &str| format!("define ptx_kernel void @{name}(ptr %p) {{\n{stores}ret void\n}}\n");
    let good = ["a", "b", "c"].map(kernel).concat();
    let bad = "define ptx_kernel void @bad() {\ncall void @llvm.amdgcn.s.barrier()\nret void\n}";
    // The first three slices hang in ptxas, so both tokens are held when the link meets its fate.
    let ptxas = "#!/bin/bash\n[ $1 != --version ] || exec ptxas $1
        echo $PPID >>$SANDBOX/started; until [ -e $SANDBOX/go ]; do sleep 0.02; done
        if mkdir $SANDBOX/first 2>/dev/null; then exec ptxas \"$@\"; fi; exec sleep 100";
    let sandbox = Sandbox::with(&[("k.ll", &(good + bad)), ("kit/bin/ptxas", ptxas)]);
    for (fate, said) in [
        ("kill -TERM $link", "interrupted"),
        ("kill -KILL $(head -n 1 started)", "killed by signal 9"),
        ("kill -ABRT $(head -n 1 started)", "LLVM aborted"),
        ("touch go", "that was a second attempt"),
    ] {
        let output = sandbox.sh(&format!(
            "chmod +x kit/bin/*; rm -rf jobs go first; : >started; mkfifo jobs; exec 8<>jobs; printf xy >&8
            MAKEFLAGS=--jobserver-auth=fifo:$PWD/jobs $OFFLINK link k.ll --arch sm_80 --slice kernel --cache off \
              --cuda-path kit -j 8 -o out & link=$!
            until [ $(wc -l <started) = 3 ]; do kill -0 $link; sleep 0.02; done
            {fate}; wait $link 2>/dev/null || true
            echo >&8; read -r tokens <&8; echo tokens: $(fold -w 1 <<<$tokens | sort)."
        ));
        assert_has(&output, &[said, "tokens: x y."]);
    }
}

#[test]
fn progress_shows_only_on_a_terminal() {
    let sandbox = many_slices();
    assert_has(&sandbox.sh(&format!("TERM=xterm script -qec \"$OFFLINK {SLOW_LINK} -j 1\" /dev/null")), &[" jobs, "]);
    assert_eq!(sandbox.sh(&format!("offlink {SLOW_LINK} -j 1")), "");
}

#[test]
fn the_trace_and_the_statistics_show_slices_and_passes() {
    let sandbox = many_slices();
    let statistics = sandbox.sh("gpulink -shared k.o -Wl,--offlink-stats,--wrapper-time-trace=trace.json,--wrapper-time-trace-granularity=0 -o lib.so");
    assert_has(&statistics, &["resolve", "ptxas", "host link", "slowest slices", "kernel `k0` ", "cache hits: 0"]);
    let trace = sandbox.json("cat trace.json");
    let names: BTreeSet<&str> =
        trace["traceEvents"].as_array().unwrap().iter().map(|event| event["name"].as_str().unwrap()).collect();
    assert!(names.is_superset(&["InstCombinePass", "ptxas"].into()), "{names:?}");
    assert!(names.iter().any(|name| name.starts_with("kernel `k") && name.ends_with("more of k.o for sm_80")));
}

#[test]
fn kernels_that_steer_amds_scheduler_do_not_depend_on_threads() {
    let source = "typedef float Tile __attribute__((ext_vector_type(16)));
        typedef _Float16 Four __attribute__((ext_vector_type(4)));
        template <int Rows> __global__ void multiply(Four *in, Tile *out) {
          __builtin_amdgcn_iglp_opt(0);
          Tile sum = {};
          for (int row = 0; row < Rows; row++) sum = __builtin_amdgcn_mfma_f32_32x32x8f16(in[row], in[row + 9], sum, 0, 0, 0);
          *out = sum;
        }
        template __global__ void multiply<2>(Four *, Tile *);
        template __global__ void multiply<3>(Four *, Tile *);
        KERNEL apart() {}";
    let steps = Sandbox::with(&[("k.cu", source)]).sh("ARCH=gfx90a,gfx908 hipcc k.cu
        for jobs in 1 4; do gpulink -shared k.o -Wl,--wrapper-jobs=$jobs,--offlink-slice=kernel,--offlink-cache=off -o $jobs.so; done
        cmp 1.so 4.so; offlink link k.o --arch gfx90a --slice kernel --dry-run -o image");
    assert_has(&steps, &["and 1 more of k.o (together, since", "uses `iglp_opt`", "kernel `apart` of k.o\n"]);
}
