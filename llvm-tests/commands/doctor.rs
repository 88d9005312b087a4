//! `offlink doctor`, and the manual pages and completions.

use crate::support::{MAJOR, Sandbox, assert_has, assert_lacks};

/// With each run of blanks made one.
fn unaligned(text: &str) -> String {
    text.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

#[test]
fn every_usable_target_is_linked() {
    let sandbox = Sandbox::new();
    let said = unaligned(&sandbox.sh("offlink doctor; ls -A tmp"));
    assert_has(
        &said,
        &["release 12", "OpenMP on the CPU linked, and ran", "CUDA for sm_80 linked", "HIP for gfx90a linked"],
    );
    let by_build: &[&str] = match MAJOR {
        19 => &["OpenMP for sm_80 linked", "OpenMP for gfx90a linked", "SPIR-V not tried: it needs the LLVM 22 build"],
        _ => &["OpenMP for sm_80 not tried: it needs the device runtime", "SYCL for SPIR-V linked"],
    };
    assert_has(&said, by_build);
    let cuda_path = if MAJOR == 19 { "does not reach offlink" } else { "the new driver's clang-linker-wrapper" };
    let own_routes = said.split("Device links of ").nth(1).unwrap();
    assert_has(own_routes.lines().find(|line| line.contains("CUDA, -fgpu-rdc")).unwrap(), &[cuda_path]);
    assert_has(own_routes, &["HIP, -fgpu-rdc the old driver's lld: reaches offlink\n"]);
    assert_lacks(&said, &["FAILED"]);
}

#[test]
fn what_is_missing_comes_with_its_remedy() {
    let sandbox = Sandbox::new();
    let said =
        sandbox.fails("touch file; OFFLINK_CACHE_DIR=file/cache offlink doctor --clang absent", &["without clang"]);
    assert_has(
        &said,
        &[&format!("missing: install clang-{MAJOR}"), "set OFFLINK_CACHE_DIR to a folder that you can write"],
    );
}

#[test]
fn a_broken_toolchain_fails_with_its_own_words() {
    let sandbox = Sandbox::with(&[("broken/bin/nvlink", "#!/bin/sh\necho out of order; exit 1")]);
    let (status, said) = sandbox.try_sh(
        "chmod +x broken/bin/*; ln -s $CUDA_PATH/bin/ptxas broken/bin
        ln -s $CUDA_PATH/{include,nvvm,lib64} broken; offlink doctor --cuda-path broken",
    );
    assert_eq!(status, Some(1));
    assert_has(&unaligned(&said), &["CUDA for sm_80 FAILED", "out of order", "HIP for gfx90a linked"]);
}

#[test]
fn pages_and_completions_follow_the_commands() {
    let sandbox = Sandbox::new();
    assert_has(&sandbox.sh("offlink man"), &[".TH offlink 1", "offlink\\-doctor(1)"]);
    assert_has(&sandbox.sh("offlink man -o man1; cat man1/offlink-wrap.1"), &["offlink\\-reproduce"]);
    let completed = sandbox.sh("source <(offlink completions bash); COMP_WORDS=(offlink link --sl) COMP_CWORD=2
        set +u; _offlink offlink --sl link; echo ${COMPREPLY[@]}");
    assert_eq!(completed, "--slice\n");
    assert_has(
        &sandbox.sh("offlink completions zsh; offlink completions fish"),
        &["#compdef offlink", "complete -c offlink"],
    );
}
