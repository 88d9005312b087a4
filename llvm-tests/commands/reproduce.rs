//! A packed link replays after its inputs are gone, and gives the same device code.

use crate::support::{Sandbox, assert_has, assert_lacks};

const UNPACK: &str = "mkdir elsewhere; tar xf case.tar -C elsewhere; rm -rf project";

fn project() -> Sandbox {
    let sandbox = Sandbox::with(&[
        ("project/k.cu", "DEVICE int a(int); DEVICE int b(int); KERNEL k(int *p) { *p = a(b(*p)); } int main() {}"),
        ("project/odd name/a.cu", "DEVICE int a(int x) { return x + 1; }"),
        ("project/lib/b.cu", "DEVICE int b(int x) { return x * 3; }"),
    ]);
    sandbox.sh("cd project; cudacc k.cu; (cd odd*; cudacc a.cu); cd lib; cudacc b.cu; ar rcT thin.a $PWD/b.o
        echo \"INPUT($PWD/thin.a)\" >libscript.so");
    sandbox
}

#[test]
fn absolute_paths_scripts_and_thin_archives_replay() {
    let sandbox = project();
    sandbox.sh("cd project; gpulink k.o \"$PWD/odd name/a.o\" -L$PWD/lib -lscript -Wl,--offlink-reproduce=../case.tar -o app; mv app ..");
    let opened =
        sandbox.sh(&format!("{UNPACK}; strace -fe openat -o log elsewhere/case/replay.sh; grep -v ENOENT log"));
    assert_lacks(&opened, &["\"/usr/lib/gcc"]);
    sandbox.sh("cmp app $(find elsewhere -name app)");
}

#[test]
fn an_openmp_program_replays_and_runs() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir project; cd project; ompcc $FIXTURES/example/*.c; omplink *.o -Wl,--offlink-reproduce=../case.tar -o app");
    assert_eq!(
        sandbox.sh(&format!("{UNPACK}; elsewhere/case/replay.sh; $(find elsewhere -name app)")),
        "energy 332833500\n"
    );
}

#[test]
fn a_device_link_replays_with_further_options() {
    let sandbox = project();
    sandbox.sh("offlink link $PWD/project/k.o project/odd*/a.o --device-lib project/lib/thin.a --arch sm_80 --reproduce case.tar -o image");
    assert_has(&sandbox.sh(&format!("{UNPACK}; elsewhere/case/replay.sh --verbose")), &["slice 0: kernel `k`"]);
    sandbox.sh("cmp image $(find elsewhere -name image)");
}

#[test]
fn a_link_that_fails_is_packed_and_fails_the_same_way() {
    let sandbox = project();
    let undefined = sandbox.fails("offlink link project/k.o --arch sm_80 --reproduce=case.tar -o out", &["undefined"]);
    sandbox.fails(
        "head -c 900 project/k.o >project/cut.o; wrap project/cut.o --offlink-reproduce=cut.tar -o out",
        &["cut.o"],
    );
    assert_eq!(sandbox.fails(&format!("{UNPACK}; elsewhere/case/replay.sh"), &[]), undefined);
    sandbox.fails("tar xf cut.tar; cut/replay.sh", &["cut.o: damaged object"]);
}

#[test]
fn nested_files_of_llvm_options_replay() {
    let sandbox = project();
    sandbox.sh("cd project; mkdir job@2; echo -inline-threshold=-20000 >'odd name/inner'
        echo \"'@$PWD/odd name/inner'\" >job@2/outer
        link() { offlink link k.o odd*/a.o lib/b.o --arch sm_80 \"$@\"; }
        link -o ../usual; link --mllvm=@$PWD/job@2/outer --reproduce ../case.tar -o image; mv image ..");
    assert!(sandbox.read("usual") != sandbox.read("image"));
    sandbox.sh(&format!("{UNPACK}; elsewhere/case/replay.sh --cache off; cmp image $(find elsewhere -name image)"));
}
