//! Finds LLVM, links it, and compiles the C++ shim against it.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

const SHIM_DIRECTORY: &str = "src/llvm";

fn main() {
    let major = chosen_major();
    let config = find_llvm_config(major);
    let is_shared = is_linked_shared(&config);
    let form = if is_shared { "--link-shared" } else { "--link-static" };
    let setting = |option: &str| {
        query(&config, &[form, option]).unwrap_or_else(|| {
            fail(&format!("{} {form} {option} fails: are LLVM's libraries missing?", config.display()))
        })
    };

    let mut shim = cc::Build::new();
    shim.cpp(true).files(shim_files("cpp")).debug(false);
    for flag in setting("--cxxflags").split_whitespace() {
        // LLVM's headers are not ours to keep free of warnings.
        match flag.strip_prefix("-I") {
            Some(directory) => shim.flag(format!("-isystem{directory}")),
            None => shim.flag(flag),
        };
    }
    shim.compile("offlink_shim");

    let directory = setting("--libdir");
    println!("cargo::rustc-link-search=native={directory}");
    // The loader looks only in the system's directories. Even a static LLVM may need a C++ library from its own.
    println!("cargo::rustc-link-arg=-Wl,-rpath,{directory}");
    for library in setting("--libs").split_whitespace().map(|argument| argument.trim_start_matches("-l")) {
        println!("cargo::rustc-link-lib={}={library}", if is_shared { "dylib" } else { "static:-bundle" });
    }
    for library in setting("--system-libs").split_whitespace() {
        link_system_library(library);
    }
    println!("cargo::rustc-env=OFFLINK_LLVM_PREFIX={}", setting("--prefix"));
    println!("cargo::rustc-env=OFFLINK_LLVM_MAJOR={major}");
    for source in [shim_files("cpp"), shim_files("h")].concat() {
        println!("cargo::rerun-if-changed={}", source.display());
    }
}

/// Returns the shim's files with this extension. Cargo notices a new file only when one of the others changes.
fn shim_files(extension: &str) -> Vec<PathBuf> {
    let found = glob::glob(&format!("{SHIM_DIRECTORY}/**/*.{extension}")).expect("the pattern is valid");
    found.collect::<Result<_, _>>().unwrap_or_else(|cause| fail(&cause.to_string()))
}

/// Returns whether to link LLVM's shared library. ROCm's LLVM has only static libraries, and `OFFLINK_STATIC_LLVM`
/// asks for those where there are both.
fn is_linked_shared(config: &Path) -> bool {
    println!("cargo::rerun-if-env-changed=OFFLINK_STATIC_LLVM");
    env::var_os("OFFLINK_STATIC_LLVM").is_none() && query(config, &["--link-shared", "--libs"]).is_some()
}

/// Links a library that LLVM needs. `argument` is `-lname`, or the path of the library.
fn link_system_library(argument: &str) {
    let path = Path::new(argument);
    match (argument.strip_prefix("-l"), path.parent().zip(path.file_name())) {
        (Some(name), _) => println!("cargo::rustc-link-lib=dylib={name}"),
        (None, Some((directory, file))) => {
            println!("cargo::rustc-link-search=native={}", directory.display());
            println!("cargo::rustc-link-lib=dylib:+verbatim={}", file.display());
        }
        (None, None) => fail(&format!("LLVM needs `{argument}`, which is no library")),
    }
}

/// Returns the number in the one `llvm<N>` feature that is on.
fn chosen_major() -> u32 {
    let features = env::var("CARGO_CFG_FEATURE").unwrap_or_default();
    let majors: Vec<u32> = features.split(',').filter_map(|name| name.strip_prefix("llvm")?.parse().ok()).collect();
    match majors[..] {
        [major] => major,
        _ => fail("enable exactly one LLVM: for any but the default, pass `--no-default-features --features llvm<N>`"),
    }
}

fn find_llvm_config(major: u32) -> PathBuf {
    let variable = format!("LLVM_SYS_{major}1_PREFIX");
    println!("cargo::rerun-if-env-changed={variable}");
    let directory = env::var_os(&variable).map(|prefix| Path::new(&prefix).join("bin")).unwrap_or_default();
    [format!("llvm-config-{major}"), format!("llvm-config{major}"), "llvm-config".into()]
        .map(|name| directory.join(name))
        .into_iter()
        .find(|config| query(config, &["--version"]).is_some_and(|version| version.starts_with(&format!("{major}."))))
        .unwrap_or_else(|| {
            fail(&format!("LLVM {major} was not found: install llvm-{major}-dev, or set {variable} to its folder"))
        })
}

/// Returns what `llvm-config` prints for `options`, if it succeeds.
fn query(config: &Path, options: &[&str]) -> Option<String> {
    let output = Command::new(config).args(options).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn fail(message: &str) -> ! {
    println!("cargo::error={message}");
    std::process::exit(1)
}
