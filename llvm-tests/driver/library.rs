//! Tests of `DeviceLink`, the public Rust API that links device code from memory.

use crate::support::{Sandbox, assert_has, assert_lacks};
use offlink::{DeviceLink, Emit, Error};

const KERNEL: &str = "
declare i32 @triple(i32)

define ptx_kernel void @k(ptr %p) {
  %v = call i32 @triple(i32 14)
  store i32 %v, ptr %p
  ret void
}";

const LIBRARY: &str = "
define i32 @triple(i32 %x) {
  %v = mul i32 %x, 3
  ret i32 %v
}

define i32 @unneeded() {
  ret i32 0
}";

/// Starts a link with no fallback to one module, which would hide a fault.
fn link_for(arch: &str) -> DeviceLink {
    DeviceLink::new(arch).fallback(false)
}

#[test]
fn a_library_is_linked_as_far_as_needed_and_optimized() {
    let link = link_for("sm_80").input("k.ll", KERNEL).library("library.ll", LIBRARY).emit(Emit::Ptx);
    let linked = link.run().unwrap();
    assert_eq!(linked.kernels, ["k"]);
    assert_eq!(linked.messages, "");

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

    let unreadable = link_for("sm_80").input("junk.o", "junk").run().unwrap_err();
    assert_has(&unreadable.to_string(), &["junk.o"]);
}
