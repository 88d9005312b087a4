//! COFF objects, cross-linked with lld-link.

use crate::support::{Sandbox, assert_has};
use object::{Object, ObjectSection};

const STUBS: &str = "int atexit() { return 0; } int __hipRegisterFatBinary() { return 0; } int __hipUnregisterFatBinary() { return 0; }
    int __hipRegisterFunction() { return 0; } int __hipRegisterVar() { return 0; } int __hipPopCallConfiguration() { return 0; }
    int hipLaunchKernel() { return 0; } int _fltused;";

fn compiled() -> Sandbox {
    let sandbox = Sandbox::with(&[
        ("main.cu", "KERNEL first() {} extern \"C\" int library(); int main() { return library(); }"),
        ("lib.cu", "KERNEL second() {} extern \"C\" int library() { return 0; }"),
        ("idle.cu", "KERNEL idle() {}"),
        ("stubs.c", STUBS),
    ]);
    sandbox.sh("T=--target=x86_64-pc-windows-msvc; RDC=(${RDC[@]/-fPIC}); for f in main lib idle; do hipcc $T $f.cu -o $f.obj; done
        clang $T -w -c stubs.c -o stubs.obj; mkdir libs; llvm-lib /out:libs/k.lib lib.obj idle.obj; llvm-lib /out:libs/idle.lib idle.obj");
    sandbox
}

const LINK: &str = "offlink wrap --host-triple=x86_64-pc-windows-msvc --linker-path=$LLVM/bin/lld-link /entry:main /subsystem:console /nodefaultlib:libcmt main.obj stubs.obj";

#[test]
fn libraries_are_found_in_either_letter_case() {
    let sandbox = compiled();
    for (words, kernels) in [
        ("-out:a.exe -libpath:libs k.lib", "first second"),
        ("/OUT:a.exe /LIBPATH:libs /DEFAULTLIB:k", "first second"),
        ("/Out:a.exe $PWD/lib.obj /WHOLEARCHIVE:libs/idle.lib", "first idle second"),
        ("/out:a.exe /wholearchive libs/k.lib", "first idle second"),
    ] {
        assert_eq!(sandbox.sh(&format!("rm -f a.exe; {LINK} {words}")), "");
        assert_eq!(sandbox.kernels("a.exe"), [format!("gfx90a: {kernels}")], "{words}");
    }
}

#[test]
fn the_records_lie_between_their_bounds() {
    let sandbox = compiled();
    let map = sandbox.sh(&format!("{LINK} lib.obj /out:a.exe /lldmap:map && cat map"));
    let order: String =
        map.lines().filter_map(|line| line.split_once("_entries$O")).map(|(_, rest)| &rest[..1]).collect();
    assert_eq!(order, "AEEZ");
    assert_has(&map, &[".CRT$XCA00101"]);
    let program = sandbox.read("a.exe");
    let file = object::File::parse(&program[..]).unwrap();
    let sizes: Vec<u64> = file
        .sections()
        .filter(|section| matches!(section.name(), Ok("hip_offl" | "llvm_off")))
        .map(|section| section.size())
        .collect();
    assert_eq!(sizes, [if crate::support::MAJOR == 19 { 64 } else { 112 }]);
}

#[test]
fn embed_adds_to_a_coff_object() {
    let sandbox = compiled();
    let listing = sandbox.sh(&format!(
        "offlink extract idle.obj -o idle.bc; offlink pack --image=file=idle.bc,triple=amdgcn-amd-amdhsa,arch=gfx90a,kind=hip -o package
        offlink embed stubs.obj package -o stubs.obj; llvm-readobj --sections stubs.obj; {LINK} lib.obj /out:a.exe"
    ));
    assert_has(&listing, &["Name: .llvm.offloading", "IMAGE_SCN_LNK_REMOVE"]);
    assert_eq!(sandbox.kernels("a.exe"), ["gfx90a: first idle second"]);
}
