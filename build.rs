//! Compiles the C++ shim against the LLVM that llvm-sys found.

use std::env;
use std::process::Command;

fn main() {
    let major = match (cfg!(feature = "llvm19"), cfg!(feature = "llvm22")) {
        (true, false) => 19,
        (false, true) => 22,
        _ => fail("enable exactly one LLVM: the default is 22; for 19 pass `--no-default-features --features llvm19`"),
    };
    let Some(config) = env::var_os(format!("DEP_LLVM_{major}_CONFIG_PATH")) else {
        fail(&format!(
            "LLVM {major} was not found: install llvm-{major}-dev, or set LLVM_SYS_{major}1_PREFIX to its folder"
        ));
    };
    let ask = |option: &str| match Command::new(&config).arg(option).output() {
        Ok(output) if output.status.success() => String::from_utf8_lossy(&output.stdout).trim().to_owned(),
        _ => fail(&format!("`{} {option}` failed", config.display())),
    };

    let mut shim = cc::Build::new();
    shim.cpp(true).file("src/llvm/shim.cpp").debug(false);
    for flag in ask("--cxxflags").split_whitespace() {
        // LLVM's headers are not ours to keep free of warnings.
        match flag.strip_prefix("-I") {
            Some(folder) => shim.flag(format!("-isystem{folder}")),
            None => shim.flag(flag),
        };
    }
    shim.compile("offlink_shim");

    println!("cargo::rustc-env=OFFLINK_LLVM_PREFIX={}", ask("--prefix"));
    println!("cargo::rerun-if-changed=src/llvm/shim.cpp");
}

fn fail(message: &str) -> ! {
    println!("cargo::error={message}");
    std::process::exit(1)
}
