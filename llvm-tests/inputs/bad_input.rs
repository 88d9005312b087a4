//! Each fault gives one error that names its file, status 1, and leaves nothing behind.

use crate::support::{Sandbox, assert_has};

/// Holds `k.o`, and its device code as `k.bc`.
fn compiled() -> Sandbox {
    let sandbox = Sandbox::with(&[("k.cu", "KERNEL k(int *p) { *p = 1; } int main() {}")]);
    sandbox.sh("cudacc k.cu && offlink extract k.o -o k.bc && clang -x c -c /dev/null -o empty.o");
    sandbox
}

/// Makes `bad.o` around `image`.
fn embed(image: &str, arch: &str) -> String {
    format!(
        "offlink pack --image=file={image},triple=nvptx64-nvidia-cuda,arch={arch},kind=cuda -o package && offlink embed empty.o package -o bad.o"
    )
}

#[test]
fn damaged_files_are_named() {
    let sandbox = compiled();
    let mut object = sandbox.read("k.o");
    let container = object.windows(4).position(|bytes| bytes == b"\x10\xFF\x10\xAD").unwrap();
    object[container + 66] = 0x7F;
    sandbox.write("container.o", &object);
    sandbox.fails("gpulink container.o -o out", &["container.o: damaged offload container"]);
    sandbox.fails("head -c 900 k.o >cut.o; gpulink cut.o -o out", &["cut.o: damaged object"]);
    sandbox.fails("ar rc whole.a k.o; head -c 900 whole.a >cut.a; gpulink cut.a -o out", &["cut.a: damaged archive"]);
    sandbox.fails("cp k.o gone.o; ar rcT thin.a gone.o; rm gone.o; gpulink thin.a -o out", &["thin.a(gone.o)"]);
    sandbox.fails(&format!("{}; gpulink bad.o -o out", embed("k.cu", "sm_80")), &["bad.o", "neither bitcode nor"]);
    sandbox.fails("echo 'define' >bad.ll; offlink link bad.ll --arch sm_80 -o out", &["bad.ll:"]);
    sandbox.fails("offlink link absent.o --arch sm_80 -o out", &["absent.o"]);
    sandbox.fails("echo @loop >loop; wrap @loop", &["loop: response files nest"]);
    sandbox.fails("echo k.o | iconv -t UTF-16 >wide; wrap @wide", &["wide", "UTF-16"]);
    sandbox.fails("echo 'INPUT(self.ld)' >self.ld; wrap self.ld -o out", &["self.ld"]);
}

#[test]
fn damaged_bitcode_never_crashes_raw() {
    let sandbox = compiled();
    let whole = sandbox.read("k.bc");
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..40 {
        let mut bitcode = whole.clone();
        (0..4).for_each(|_| bitcode[random.usize(40..whole.len() / 2)] = random.u8(..));
        sandbox.write(&format!("damaged{round}.bc"), bitcode);
    }
    let outcomes = sandbox.sh("for f in damaged*.bc; do
        (ulimit -v 8000000; offlink link $f --arch sm_80 --emit ptx -o out 2>log) && echo linked || { echo $? $(grep -c \"^offlink: error: .*$f\" log); }
        done; ls -A tmp");
    assert!(outcomes.lines().all(|line| ["linked", "1 1"].contains(&line)), "{outcomes}");
    assert_has(&outcomes, &["1 1"]);
}

#[test]
fn damaged_objects_and_programs_are_linked_or_named() {
    let sandbox = compiled();
    sandbox.sh("cudacc -fno-offload-lto k.cu -o cubin.o; hipcc k.cu -o hip.o; gpulink k.o hip.o -Wl,-z,muldefs -o app");
    let mut random = fastrand::Rng::with_seed(11);
    let mut script = String::new();
    for round in 0..120 {
        let (name, command) = [
            ("k.o", "link --arch sm_80 --emit ptx -o out"),
            ("cubin.o", "link --arch sm_80 -o out"),
            ("hip.o", "inspect"),
            ("app", "report"),
        ][round % 4];
        let mut bytes = sandbox.read(name);
        // Most zeros are padding.
        let places: Vec<usize> = (1..bytes.len()).filter(|&at| bytes[at - 1] != 0).collect();
        (0..8).for_each(|_| bytes[places[random.usize(..places.len())]] = [0, 0xFF, random.u8(..)][random.usize(..3)]);
        sandbox.write(&format!("damaged{round}"), bytes);
        script += &format!("try damaged{round} {command}\n");
    }
    let faults = sandbox.sh(&format!(
        "ulimit -d 4000000 -t 20
        try() {{ offlink \"${{@:2}}\" $1 >log 2>&1 || {{ [ $? = 1 ] && grep -aq $1 log && ! grep -aq 'internal error' log; }} || echo $1: $(cat log); }}
        {script} ls -A tmp"
    ));
    assert_eq!(faults, "");
}

#[test]
fn a_fatal_error_in_llvm_names_the_kernel() {
    let module = "declare void @llvm.amdgcn.s.barrier()\ndefine ptx_kernel void @unlucky() {\ncall void @llvm.amdgcn.s.barrier()\nret void\n}";
    Sandbox::with(&[("k.ll", module)])
        .fails("offlink link k.ll --arch sm_80 -o out", &["kernel `unlucky` of k.ll", "amdgcn.s.barrier"]);
}

#[test]
fn an_unknown_architecture_is_named() {
    let sandbox = compiled();
    sandbox.fails(
        &format!("{}; gpulink bad.o -o out", embed("k.bc", "sm_999")),
        &["bad.o: unknown architecture `sm_999`"],
    );
    sandbox.fails("offlink link k.bc --arch sm_999 -o out", &["unknown architecture `sm_999`"]);
}

#[test]
fn missing_and_failing_tools_are_named() {
    let sandbox = compiled();
    if !std::path::Path::new("/usr/local/cuda/bin/ptxas").exists() {
        sandbox.fails(
            "env -u CUDA_PATH -u CUDA_HOME -u CUDA_ROOT PATH=/nowhere $OFFLINK link k.o --arch sm_80 -o out",
            &["ptxas was not found", "CUDA toolkit"],
        );
    }
    sandbox.fails("offlink wrap --linker-path=/nowhere/ld k.o -o out", &["/nowhere/ld was not found"]);
    sandbox.fails(
        "offlink link k.o --arch sm_80 --ptxas-arg=--no-such -o out",
        &["ptxas failed on kernel `k` of k.o", "no-such"],
    );
    sandbox.fails("gpulink k.o -Xoffload-linker -lnothing -o out", &["-lnothing"]);
    sandbox.fails("gpulink k.o -o no-folder/out", &["ld failed on no-folder/out"]);
}

#[test]
fn objects_of_the_old_driver_are_refused() {
    compiled()
        .fails("hipcc --no-offload-new-driver k.cu -o old.o; gpulink old.o -o out", &["old.o", "--offload-new-driver"]);
}

#[cfg(feature = "llvm19")]
#[test]
fn newer_bitcode_goes_to_the_other_build_or_says_what_to_install() {
    let sandbox = compiled();
    sandbox.sh("clang() { clang-22 \"$@\"; }; hipcc k.cu -o new.o; mkdir bin; cp $OFFLINK bin/offlink");
    let link = "bin/offlink link new.o --arch gfx90a -o out";
    sandbox.fails(link, &["new.o", "too new", "LLVM 22", "LLVM 19", "llvm22"]);
    sandbox.write("bin/offlink-22", "#!/bin/sh\necho handed \"$@\"\n");
    assert_eq!(sandbox.sh(&format!("chmod +x bin/offlink-22; {link}")), "handed link new.o --arch gfx90a -o out\n");
}

#[cfg(feature = "llvm19")]
#[test]
fn a_newer_build_takes_bitcode_whose_own_is_not_installed() {
    let sandbox = compiled();
    sandbox.write("bin/offlink-22", "#!/bin/sh\necho handed");
    let said = sandbox.sh("chmod +x bin/*; cp $OFFLINK bin/offlink; PATH=$(offlink_llvm 20)/bin:$PATH hipcc k.cu
        bin/offlink link k.o --arch gfx90a -o out");
    assert_eq!(said, "handed\n");
}

#[cfg(feature = "llvm22")]
#[test]
fn older_bitcode_links_unless_it_is_openmp_for_a_gpu() {
    let sandbox = compiled();
    sandbox.sh("clang-19 -fopenmp --offload-arch=sm_80 -foffload-lto -w -c $FIXTURES/example/main.c; mkdir bin; cp $OFFLINK bin/offlink");
    sandbox.fails("bin/offlink link main.o --arch sm_80 -o out", &["main.o", "LLVM 19", "LLVM 22", "llvm19"]);
    sandbox.sh("(clang() { clang-19 \"$@\"; }; cudacc k.cu -o old.o); gpulink old.o -o app");
    assert_eq!(sandbox.kernels("app"), ["sm_80: k"]);
}

#[cfg(feature = "llvm19")]
#[test]
fn sycl_needs_the_other_build() {
    let sandbox = Sandbox::new();
    sandbox.sh("clang++-22 -fsycl -c $FIXTURES/sycl/upstream.cpp");
    let needs = "SYCL needs offlink's llvm22 build";
    sandbox.fails("clang++-22 -fsycl $B upstream.o -o out", &["upstream.o: ", needs]);
    sandbox.fails("offlink link $FIXTURES/sycl/kernels.ll --emit sycl-table -o out", &["kernels.ll: ", needs]);
}

#[test]
fn a_header_that_contradicts_its_code_is_named() {
    let sandbox = compiled();
    sandbox.write("good.cu", "KERNEL good() {}");
    sandbox.sh("hipcc k.cu -o hip.o; hipcc good.cu; offlink extract hip.o -o hip.bc");
    for (triple, arch, cause) in [
        ("amdgcn-amd-emdhsa", "gfx90a", "header says amdgcn-amd-emdhsa, and its device code is for amdgcn-amd-amdhsa"),
        ("amdgcn-emd-amdhsa", "gfx90a", "header says amdgcn-emd-amdhsa"),
        ("amdgcn", "gfx90a", "header says amdgcn,"),
        ("amdgcn-amd-amdhsa", "gfx90c", "compiled for gfx90a, not for gfx90c"),
    ] {
        let pack = format!("offlink pack --image=file=hip.bc,triple={triple},arch={arch},kind=hip -o package");
        sandbox.fails(
            &format!("{pack}; offlink embed empty.o package -o bad.o; gpulink good.o bad.o -o out"),
            &["bad.o: ", cause],
        );
    }
}
