//! `scripts/gpu-kit`, whose kit runs here on the emulated sm_80.

use crate::support::{MAJOR, Sandbox, assert_has};

const PACK: &str = "$ROOT/scripts/gpu-kit --offlink $OFFLINK --arch sm_80";

/// Beside the kit's own libraries there is only a driver, which has no libcuda.so. The real libcudart cannot run on it.
const RUN: &str = "mkdir -p driver
    for name in libcuda.so.1 libcudart.so.12; do ln -sf $OFFLINK_EMULATOR/nvidia/libcudart.so.12 driver/$name; done
    LD_LIBRARY_PATH=$PWD/driver moved/run";

/// Each line that has a time, without it.
fn verdicts(printed: &str) -> Vec<String> {
    let timed = printed.lines().filter(|line| line.ends_with(" ms"));
    timed.map(|line| line.split_whitespace().take(2).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn a_kit_runs_each_link_and_reports_the_wrong_ones() {
    let sandbox = Sandbox::new();
    let programs: &[&str] = if MAJOR == 19 { &["cuda", "openmp"] } else { &["cuda"] };
    sandbox.sh(&format!("{PACK} kit {} && mv kit moved", programs.join(" ")));
    let links = |program| ["offlink", "offlink-whole", "peer"].map(|link| format!("{program}.{link} ok"));
    assert_eq!(verdicts(&sandbox.sh(RUN)), programs.iter().flat_map(links).collect::<Vec<_>>());

    let elsewhere = sandbox.sh("LD_LIBRARY_PATH=moved/lib ldd moved/bin/* | awk '$3 ~ /^\\// { print $1 }' | sort -u");
    for library in elsewhere.lines() {
        let is_standard = ["c", "m", "dl", "rt", "pthread", "gcc_s", "stdc++"].map(|name| format!("lib{name}.so"));
        assert!(is_standard.iter().any(|name| library.starts_with(name)), "the kit lacks {library}");
    }

    sandbox.sh("rm moved/bin/*");
    for (name, script) in [
        ("crashes", "echo ok; exit 3"),
        ("miscounts", "echo FAIL: 1 of 2 checks"),
        ("passes", "echo ok"),
        ("warns", "echo ok; echo no such variable >&2"),
    ] {
        sandbox.write(&format!("moved/bin/{name}"), format!("#!/bin/sh\n{script}\n"));
    }
    let (status, printed) = sandbox.try_sh(&format!("chmod +x moved/bin/*; {RUN}"));
    assert_eq!(status, Some(1), "{printed}");
    assert_eq!(verdicts(&printed), ["crashes WRONG", "miscounts WRONG", "passes ok", "warns WRONG"]);
    assert_has(&printed, &["status 3", "FAIL: 1 of 2 checks", "no such variable", "3 of 4 programs are wrong"]);
}

#[test]
fn a_bad_request_packs_nothing() {
    let sandbox = Sandbox::with(&[("taken/file", "")]);
    for (arguments, said) in [("kit fortran", "there is no program fortran"), ("taken", "taken exists already")] {
        let (status, printed) = sandbox.try_sh(&format!("{PACK} {arguments}"));
        assert_eq!(status, Some(1), "{printed}");
        assert_has(&printed, &[said]);
    }
    assert!(!sandbox.path("kit").exists() && !sandbox.path("taken/run").exists());
}
