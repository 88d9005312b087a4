//! Input past each stated limit is refused, within a cap on memory and on processor time. And the limits of
//! a shared machine: what links under one also links under any higher one.

use crate::support::{Sandbox, assert_lacks};

fn refuses(sandbox: &Sandbox, command: &str, parts: &[&str]) {
    sandbox.fails(&format!("ulimit -d 2000000 -t 20; {command}"), parts);
}

#[test]
fn response_files_that_never_end() {
    let sandbox = Sandbox::new();
    sandbox.sh("for i in {0..29}; do echo @r$((i+1)) @r$((i+1)) >r$i; done; : >r30; truncate -s 1T sparse");
    refuses(&sandbox, "wrap @r0", &["response files nest"]);
    refuses(&sandbox, "wrap @/dev/zero", &["/dev/zero"]);
    refuses(&sandbox, "wrap @sparse", &["sparse"]);
    refuses(&sandbox, "wrap @<(yes a.o)", &["more than 32 MiB"]);
    refuses(&sandbox, "offlink inspect <(yes)", &["more than 256 MiB"]);
}

#[test]
fn linker_scripts_that_multiply() {
    let sandbox = Sandbox::with(&[("s30", "INPUT()")]);
    sandbox.sh("for i in {0..29}; do echo \"INPUT(s$((i+1)) s$((i+1)))\" >s$i; done");
    refuses(&sandbox, "wrap s0 -o out", &["linker scripts"]);
}

#[test]
fn a_bundle_that_unpacks_to_gigabytes() {
    let sandbox = Sandbox::new();
    let packed = zstd::encode_all(std::io::Read::take(std::io::repeat(0), 1 << 30), 1).unwrap();
    let sizes = [packed.len() as u32 + 24, 1 << 30].map(u32::to_le_bytes).concat();
    sandbox.write("bomb", [b"CCOB\x02\0\x01\0", &sizes[..], &[0; 8], &packed].concat());
    refuses(&sandbox, "offlink inspect bomb", &["bomb: ", "MiB"]);
}

#[test]
fn a_container_with_endless_strings() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo code >image; offlink pack --image=file=image,triple=nvptx64,arch=sm_80 -o package");
    let mut package = sandbox.read("package");
    package[48..56].copy_from_slice(&u64::MAX.to_le_bytes());
    sandbox.write("package", package);
    refuses(&sandbox, "offlink inspect package", &["package: damaged offload container"]);
}

#[test]
fn reports_that_are_too_deep_or_too_large() {
    let sandbox = Sandbox::with(&[("deep.json", &format!("{{\"version\": 1, \"targets\": {}", "[".repeat(1 << 20)))]);
    refuses(&sandbox, "offlink report deep.json", &["deep.json: it is not a kernel report"]);
    refuses(&sandbox, "truncate -s 2G huge.json; offlink report huge.json", &["huge.json: the report is larger than"]);
}

/// Runs `link` under each of `limits`, which rise, and checks that it works from some limit on, with the same output.
/// `link` finds the limit in `$limit`, and makes `image`.
fn assert_works_from_some_limit_on(sandbox: &Sandbox, limits: &str, link: &str) {
    let outcomes = sandbox.sh(&format!(
        "for limit in {limits}; do
          rm -f image
          if ({link}) &>log.$limit; then cat log.$limit; cmp image unlimited; echo -n +; else echo -n -; fi
        done"
    ));
    let after_failures = outcomes.trim_start_matches('-');
    assert!(outcomes.starts_with('-') && after_failures.starts_with('+'), "{outcomes}");
    assert_eq!(after_failures.trim_start_matches('+'), "", "{outcomes}");
}

const LINK: &str = "link k.ll --arch gfx90a --slice kernel --cache off -j 8";

fn four_kernels() -> Sandbox {
    let kernels = ["a", "b", "c", "d"].map(|name| format!("define amdgpu_kernel void @{name}() {{ ret void }}\n"));
    let sandbox = Sandbox::with(&[("k.ll", &kernels.concat())]);
    sandbox.sh(&format!("offlink {LINK} -o unlimited"));
    sandbox
}

#[test]
fn a_higher_limit_on_address_space_never_fails() {
    let sandbox = four_kernels();
    sandbox.sh("echo 'int large;' | clang -x c -c - -o large.o; truncate -s 300M large.o");
    let link = format!("ulimit -v $((limit << 10)); offlink {LINK} large.o -o image");
    assert_works_from_some_limit_on(&sandbox, "{400..2000..80}", &link);
}

#[test]
fn a_link_whose_memory_runs_out_says_so_and_blames_no_input() {
    let sandbox = Sandbox::with(&[(
        "k.ll",
        "@table = addrspace(1) global { i8, [2000000000 x i8] } { i8 1, [2000000000 x i8] zeroinitializer }",
    )]);
    let link = "ulimit -v 1000000; offlink link k.ll --arch gfx90a --emit obj -o out";
    assert_lacks(&sandbox.fails(link, &["error: out of memory while ", "ulimit -v"]), &["damaged", "crashed"]);
}

#[test]
fn a_higher_limit_on_processes_never_fails() {
    // Root has no such limit. In a user namespace of their own, a user's other processes do not count against it.
    let other_user =
        "if [ $EUID = 0 ]; then as='setpriv --reuid=54322 --regid=54322 --clear-groups'; else as='unshare --user'; fi";
    let sandbox = four_kernels();
    sandbox.sh("cp $OFFLINK copy; chmod -R a+rwX .");
    let link = format!("{other_user}; $as prlimit --nproc=$limit ./copy {LINK} -o image");
    assert_works_from_some_limit_on(&sandbox, "{1..14} 24 52 76 250", &link);
}
