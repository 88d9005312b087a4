//! When slicing fails, the program is linked as one module, with a warning that gives the cause.

use crate::support::{FALLBACK_WARNING, Sandbox, assert_has, assert_lacks};

/// One module shows that `never` stays 0. A slice must compile the call, which NVPTX cannot.
const ONLY_WHOLE: &str = "@never = internal global i32 0
    declare void @llvm.amdgcn.s.barrier()
    define ptx_kernel void @writes() {\nstore i32 0, ptr @never\nret void\n}
    define ptx_kernel void @reads() {
      %flag = load i32, ptr @never
      %is_set = icmp ne i32 %flag, 0
      br i1 %is_set, label %foreign, label %end
    foreign:
      call void @llvm.amdgcn.s.barrier()
      br label %end
    end:
      ret void
    }";

#[test]
fn a_crash_in_a_slice_leads_to_one_module() {
    let sandbox = Sandbox::with(&[("k.ll", ONLY_WHOLE)]);
    let link = "link k.ll --arch sm_80 --slice kernel";
    sandbox.fails(&format!("offlink {link} -o out"), &["kernel `reads` of k.ll", "amdgcn.s.barrier"]);

    let (status, said) = sandbox.try_sh(&format!("$OFFLINK {link} -o image && ls -A tmp"));
    assert_eq!((status, said.lines().count()), (Some(0), 1), "{said}");
    assert_has(&said, &[FALLBACK_WARNING, "kernel `reads` of k.ll", "amdgcn.s.barrier"]);
    sandbox.sh("offlink link k.ll --arch sm_80 --slice none -o whole; cmp image whole");
}

#[test]
fn a_crash_that_one_module_does_not_mend_is_one_error_and_no_warning() {
    let sandbox = Sandbox::with(&[("k.ll", &ONLY_WHOLE.replace("store i32 0", "store i32 1"))]);
    let said = sandbox.fails("$OFFLINK link k.ll --arch sm_80 --slice kernel -o out", &["kernel `reads` of k.ll"]);
    assert_lacks(&said, &["warning"]);
}

#[test]
fn a_second_try_spares_the_children_that_the_shell_left_to_offlink() {
    let sandbox = Sandbox::with(&[("k.ll", ONLY_WHOLE)]);
    let (_, said) = sandbox.try_sh("(exec $OFFLINK link k.ll --arch sm_80 --slice kernel -o image 2> >(cat))");
    assert_has(&said, &[FALLBACK_WARNING]);
}

/// One thread crashes while another makes the temporary folder. A busy machine widens that window.
#[test]
fn a_crash_leaves_no_files_whatever_other_threads_are_doing() {
    let sandbox = Sandbox::with(&[("k.ll", ONLY_WHOLE)]);
    let link = "offlink link k.ll --arch sm_80 --slice kernel --cache off -o out 2>>log";
    let left =
        sandbox.sh(&format!("for _ in {{1..10}}; do for _ in {{1..8}}; do {link} & done; wait; done; ls -A tmp"));
    assert_eq!((left.as_str(), sandbox.sh("grep -o 'offlink: error' log | wc -l").as_str()), ("", "80\n"));
}

#[test]
fn an_undefined_symbol_leads_to_one_module_only_if_that_could_drop_its_use() {
    let guarded = r#"struct Config { const char *name; int tracing; };
        DEVICE void trace();
        static __device__ const Config config = {"release", 0};
        KERNEL a(const Config **seen) { *seen = &config; }
        DEVICE int is_tracing(const Config *config) { return config->tracing; }
        KERNEL b(int *out) { if (is_tracing(&config)) trace(); *out = 1; }"#;
    let plain = "DEVICE void trace(); KERNEL a() {} KERNEL b() { trace(); }";
    let sandbox = Sandbox::with(&[("guarded.cu", guarded), ("plain.cu", plain)]);
    for (compile, arch) in [("cudacc", "sm_80"), ("hipcc", "gfx90a")] {
        // Its own compiler must not fold the test.
        sandbox.sh(&format!("{compile} -Xclang -disable-llvm-passes guarded.cu; {compile} plain.cu"));
        let link = format!("$OFFLINK link --arch {arch} --slice kernel");
        let (status, said) = sandbox.try_sh(&format!("{link} guarded.o -o image"));
        assert_eq!(status, Some(0), "{said}");
        assert_has(&said, &[FALLBACK_WARNING, "`trace`"]);
        assert_lacks(&sandbox.fails(&format!("{link} plain.o -o out"), &["`trace`"]), &[FALLBACK_WARNING]);
    }
}

#[test]
fn a_link_that_read_a_pipe_is_not_started_again() {
    let sandbox = Sandbox::with(&[("k.ll", ONLY_WHOLE)]);
    let said = sandbox
        .fails("llvm-as <k.ll | $OFFLINK link /dev/stdin --arch sm_80 --slice kernel -o out", &["kernel `reads`"]);
    assert_lacks(&said, &[FALLBACK_WARNING]);
}

#[test]
fn only_the_target_whose_slices_fail_is_linked_again() {
    let sandbox = Sandbox::with(&[
        ("k.cu", "KERNEL first() {} KERNEL second() {} int main() {}"),
        (
            "kit/bin/ptxas",
            "#!/bin/sh\ncase \"$*\" in *sm_90*) [ $(grep -c .entry slice.ptx) = 2 ] || { echo too few; exit 1; }; esac\nexec ptxas \"$@\"\n",
        ),
    ]);
    sandbox.sh("chmod +x kit/bin/ptxas; ARCH=sm_80,sm_90 cudacc k.cu");
    let link = "gpulink k.o -Wl,--cuda-path=kit,--offlink-slice=kernel,--offlink-report=report.json";
    sandbox.fails(&format!("{link} -o out"), &["ptxas failed on kernel", "too few"]);

    let (status, said) = sandbox.try_sh(&format!("unset OFFLINK_FLAGS; {link} -o app"));
    assert_eq!((status, said.matches(FALLBACK_WARNING).count()), (Some(0), 1), "{said}");
    assert_has(&said, &["for sm_90", "too few"]);
    assert_eq!(sandbox.kernels("app"), ["sm_90: first second", "sm_80: first second"]);
    let report = sandbox.json("cat report.json");
    let kernels_in_slice =
        |target: &serde_json::Value| format!("{} {}", target["arch"], target["kernels"][0]["slice"]["kernels"]);
    let sizes: Vec<String> = report["targets"].as_array().unwrap().iter().map(kernels_in_slice).collect();
    assert_has(&sizes.join(", "), &["\"sm_90\" 2", "\"sm_80\" 1"]);
}

#[test]
fn a_fault_of_the_input_is_not_tried_twice() {
    let sandbox =
        Sandbox::with(&[("k.cu", "DEVICE int absent(); KERNEL first(int *p) { *p = absent(); } KERNEL second() {}")]);
    for (compile, arch) in [("cudacc", "sm_80"), ("hipcc", "gfx90a")] {
        let link = format!("{compile} k.cu; $OFFLINK link k.o --arch {arch} --slice kernel -o out");
        assert_lacks(&sandbox.fails(&link, &["undefined device symbol `absent`", "k.o"]), &[FALLBACK_WARNING]);
    }
}
