//! Input past each stated limit is refused, within a cap on memory and on processor time.

use crate::support::Sandbox;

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
