//! Device code follows the host link, in each way that people link.

use crate::support::{Sandbox, assert_has, assert_lacks};

/// `main` calls `a`, which calls `b`. Nothing calls `idle`, whose kernel cannot be linked.
fn chain() -> Sandbox {
    let sandbox = Sandbox::with(&[
        ("main.c", "int a(void); int main(void) { return a(); }"),
        ("a.cu", "KERNEL ka() {} extern \"C\" int b(); extern \"C\" int a() { return b(); }"),
        ("b.cu", "KERNEL kb() {} extern \"C\" int b() { return 0; }"),
        ("extra.cu", "KERNEL extra() {}"),
        ("idle.cu", "DEVICE void absent(); KERNEL idle() { absent(); }"),
    ]);
    sandbox.sh("clang -c main.c; hipcc *.cu; ar rcs liba.a a.o idle.o; ar rcs libb.a b.o; ar rcs libextra.a extra.o");
    sandbox
}

#[track_caller]
fn assert_links(sandbox: &Sandbox, words: &str, kernels: &str) {
    let calls = sandbox.sh(&format!("gpulink {words} -o app && ./app"));
    let mut registered: Vec<&str> =
        calls.lines().filter_map(|line| line.strip_prefix("hip kernel ")?.split(' ').next()).collect();
    registered.sort_unstable();
    assert_eq!(registered.join(" "), kernels, "{words}\n{calls}");
    assert_eq!(sandbox.kernels("app"), [format!("gfx90a: {kernels}")], "{words}");
    assert_lacks(&calls, &["warning"]);
}

#[test]
fn archives_of_every_kind_give_the_members_that_the_host_takes() {
    let sandbox = chain();
    sandbox.sh("mkdir -p thin/x y; cp a.o b.o thin/x; (cd thin; ar rcsT lib.a x/*.o); cp a.o y/m.o; cp b.o m.o; ar qcs twins y/m.o m.o");
    for words in [
        "main.o liba.a libb.a",
        "main.o -L. -la -lb -la -lb -Wl,--exclude-libs,libextra.a",
        "main.o thin/lib.a",
        "main.o -L. -l:twins",
        "main.o -Wl,--start-group libb.a liba.a libextra.a -Wl,--end-group",
        "-fuse-ld=lld libb.a liba.a main.o",
        "-fuse-ld=lld main.o -Wl,--start-lib a.o b.o idle.o -Wl,--end-lib",
        "libextra.a -Wl,-u,a liba.a libb.a main.o",
    ] {
        assert_links(&sandbox, words, "ka kb");
    }
    assert_links(
        &sandbox,
        "main.o -Wl,--push-state,--whole-archive libextra.a -Wl,--pop-state liba.a libb.a",
        "extra ka kb",
    );
}

#[test]
fn position_decides_between_two_definitions() {
    let sandbox = chain();
    sandbox.sh("hipcc b.cu -Dkb=early -o early.o; ar rcs libearly.a early.o");
    assert_links(&sandbox, "main.o libearly.a liba.a libb.a", "ka kb");
    assert_links(&sandbox, "-fuse-ld=lld main.o libearly.a liba.a libb.a", "early ka");
}

#[test]
fn a_shared_library_registers_its_own_kernels_unless_the_archive_is_chosen() {
    let sandbox = chain();
    sandbox.sh("gpulink -shared b.o -o libb.so");
    let calls = sandbox.sh("gpulink main.o -L. -la -lb -Wl,-rpath,. -o app && ./app");
    assert_eq!((calls.matches("fatbin").count(), calls.matches("kernel kb").count()), (2, 1));
    assert_eq!(sandbox.kernels("app"), ["gfx90a: ka"]);
    assert_links(&sandbox, "main.o -L. -la -Wl,-Bstatic -lb -Wl,-Bdynamic", "ka kb");
    assert_links(&sandbox, "main.o -L. -la -lb -static", "ka kb");
}

#[test]
fn scripts_sysroots_and_the_linkers_own_folders_are_followed() {
    let sandbox = chain();
    sandbox.write("libboth.so", "/* like libc.so */ SEARCH_DIR(deep) GROUP ( -lhidden liba.a )");
    sandbox.sh("mkdir -p deep root/opt root/usr/local/lib; cp libb.a deep/libhidden.a; cp libb.a root/opt/librooted.a; cp libb.a root/usr/local/lib/libbuiltin.a");
    assert_links(&sandbox, "main.o -L. -lboth", "ka kb");
    for words in ["-L=/opt -lrooted", "-lbuiltin"] {
        sandbox.sh(&format!("wrap --sysroot=$PWD/root -shared -u a liba.a {words} -o lib.so"));
        assert_eq!(sandbox.kernels("lib.so"), ["gfx90a: ka kb"], "{words}");
    }
}

#[test]
fn host_bitcode_is_read_in_objects_and_archives() {
    let sandbox = chain();
    sandbox.sh("hipcc -flto a.cu b.cu idle.cu; llvm-ar rcs lto.a b.o idle.o");
    assert_links(&sandbox, "-flto -fuse-ld=lld main.o a.o lto.a", "ka kb");
}

#[test]
fn a_member_is_taken_for_the_device_alone_and_why_says_so() {
    let sandbox = chain();
    sandbox.write("absent.cu", "DEVICE void absent() {}");
    let said = sandbox.sh("hipcc absent.cu; ar rcs libdev.a absent.o
        gpulink libdev.a main.o idle.o a.o libb.a -Wl,--offlink-why=absent,--offlink-why=kb -o app");
    assert_has(
        &said,
        &["`absent` comes from libdev.a(absent.o), which is linked because the device code of idle.o needs `absent`"],
    );
    assert_has(&said, &["`kb` comes from libb.a(b.o), which is linked because the host code of a.o needs `b`"]);
}

#[test]
fn code_that_only_the_host_linker_finds_is_an_error() {
    let sandbox = chain();
    sandbox.write("sly-ld", "#!/bin/sh\nexec ld \"$@\" b.o\n");
    sandbox.fails(
        "chmod +x sly-ld; offlink wrap --linker-path=./sly-ld -shared a.o -o out",
        &["out: the host linker took offloading code"],
    );
}

#[test]
fn a_relocatable_link_is_done_once() {
    let sandbox = chain();
    let calls = sandbox.sh("clang --offload-link $B -r b.o -o linked.o; gpulink main.o a.o linked.o -fuse-ld=lld -Wl,--gc-sections -o app && ./app");
    assert_eq!(["kernel ka", "kernel kb", "fatbin"].map(|call| calls.matches(call).count()), [1, 1, 2]);
    assert_eq!(sandbox.kernels("app"), ["gfx90a: ka", "gfx90a: kb"]);
    assert!(!sandbox.read("linked.o").windows(4).any(|bytes| bytes == b"BC\xC0\xDE"));
    let printed = sandbox.sh("ompcc $FIXTURES/example/*.c; clang ${CPU[@]} $B -r main.o physics.o -o example.o; peer omplink example.o -o app && ./app");
    assert_eq!(printed, "energy 332833500\n");
}

#[test]
fn llvm_14s_sections_are_linked_and_stripped() {
    let sandbox = Sandbox::new();
    sandbox.sh("ompcc $FIXTURES/example/*.c; S=.llvm.offloading.x86_64-pc-linux-gnu.generic
        for f in main physics; do
            offlink extract $f.o -o $f.bc
            llvm-objcopy -R .llvm.offloading --add-section $S=$f.bc --set-section-flags $S=alloc,readonly $f.o
        done; ar rcs libphysics.a physics.o");
    for words in
        ["main.o physics.o", "main.o -L. -lphysics", "main.o -Wl,--whole-archive libphysics.a -Wl,--no-whole-archive"]
    {
        let printed = sandbox.sh(&format!("omplink {words} -o app && ./app && llvm-readelf -S app"));
        assert_has(&printed, &["energy 332833500"]);
        assert_lacks(&printed, &["offloading.x86_64", "stripped"]);
    }
}
