//! The public Rust API.

use crate::support::{Sandbox, assert_has, assert_lacks};
use offlink::{DeviceLink, Emit, Error};

const KERNEL: &str = "declare i32 @triple(i32)
    define ptx_kernel void @k(ptr %p) {\n%v = call i32 @triple(i32 14)\nstore i32 %v, ptr %p\nret void\n}";
const LIBRARY: &str = "define i32 @triple(i32 %x) {\n%v = mul i32 %x, 3\nret i32 %v\n}
    define i32 @unneeded() { ret i32 0 }";

fn link_for(arch: &str) -> DeviceLink {
    DeviceLink::new(arch).fallback(false)
}

#[test]
fn a_library_is_linked_as_far_as_needed_and_optimized() {
    let link = link_for("sm_80").input("k.ll", KERNEL).library("library.ll", LIBRARY).emit(Emit::Ptx);
    let linked = link.run().unwrap();
    assert_eq!((&linked.kernels[..], linked.messages.as_str()), (&["k".to_owned()][..], ""));
    let ptx = String::from_utf8(linked.bytes).unwrap();
    assert_has(&ptx, &["42"]);
    assert_lacks(&ptx, &["unneeded", "triple"]);
}

#[test]
fn links_on_several_threads_give_what_the_command_gives() {
    let sandbox = Sandbox::with(&[("k.cu", "KERNEL a(int *p) { *p = 1; } KERNEL b(int *p) { *p = 2; }")]);
    sandbox.sh("hipcc k.cu; offlink link k.o --arch gfx90a -o image");
    let link = link_for("gfx90a").input("k.o", sandbox.read("k.o"));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert!(link.run().unwrap().bytes == sandbox.read("image")));
        }
    });
}

#[test]
fn errors_go_by_the_given_name() {
    let undefined = link_for("sm_80").input("mine.ll", KERNEL).emit(Emit::Ptx).run().unwrap_err();
    assert!(matches!(undefined, Error::Symbols(_)));
    assert_has(&undefined.to_string(), &["triple", "mine.ll"]);
    assert_has(&link_for("sm_80").input("junk.o", "junk").run().unwrap_err().to_string(), &["junk.o"]);
}
