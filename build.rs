//! Finds LLVM, links it, and compiles the *shim* against it: the C++ files that add what LLVM's C API lacks.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

const SHIM_DIRECTORY: &str = "src/llvm";

fn main() {
    let major = chosen_major();
    let llvm = Llvm::find(major);
    compile_shim(&llvm);
    link_llvm(&llvm);

    println!("cargo::rustc-env=OFFLINK_LLVM_PREFIX={}", llvm.setting("--prefix"));
    println!("cargo::rustc-env=OFFLINK_LLVM_MAJOR={major}");
    for source in [shim_files("cpp"), shim_files("h")].concat() {
        println!("cargo::rerun-if-changed={}", source.display());
    }
}

/// The installation of LLVM to build against.
struct Llvm {
    /// The path or the name of its `llvm-config`.
    config: PathBuf,
    /// Whether to link its shared library rather than its static ones.
    is_shared: bool,
}

impl Llvm {
    fn find(major: u32) -> Self {
        let config = find_llvm_config(major);
        let is_shared = is_linked_shared(&config);
        Self { config, is_shared }
    }

    /// Returns what `llvm-config` prints for `option`. Ends the build if `llvm-config` fails.
    fn setting(&self, option: &str) -> String {
        let link_mode = if self.is_shared { "--link-shared" } else { "--link-static" };
        let Some(output) = query(&self.config, &[link_mode, option]) else {
            fail(&format!("{} {link_mode} {option} fails: are LLVM's libraries missing?", self.config.display()))
        };
        output
    }
}

fn compile_shim(llvm: &Llvm) {
    let mut shim = cc::Build::new();
    shim.cpp(true).files(shim_files("cpp")).debug(false);
    for flag in llvm.setting("--cxxflags").split_whitespace() {
        // LLVM's headers are not ours to keep free of warnings.
        match flag.strip_prefix("-I") {
            Some(directory) => shim.flag(format!("-isystem{directory}")),
            None => shim.flag(flag),
        };
    }
    shim.compile("offlink_shim");
}

/// Tells Cargo to link LLVM's libraries, and the system libraries that they need.
fn link_llvm(llvm: &Llvm) {
    let directory = llvm.setting("--libdir");
    println!("cargo::rustc-link-search=native={directory}");
    // The loader looks only in the system's directories. Even a static LLVM may need a C++ library from its own.
    println!("cargo::rustc-link-arg=-Wl,-rpath,{directory}");

    let kind = if llvm.is_shared { "dylib" } else { "static:-bundle" };
    for argument in llvm.setting("--libs").split_whitespace() {
        println!("cargo::rustc-link-lib={kind}={}", argument.trim_start_matches("-l"));
    }
    for argument in llvm.setting("--system-libs").split_whitespace() {
        link_system_library(argument);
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
    if let Some(name) = argument.strip_prefix("-l") {
        println!("cargo::rustc-link-lib=dylib={name}");
        return;
    }

    let path = Path::new(argument);
    let (Some(directory), Some(file)) = (path.parent(), path.file_name()) else {
        fail(&format!("LLVM needs `{argument}`, which is no library"))
    };
    println!("cargo::rustc-link-search=native={}", directory.display());
    println!("cargo::rustc-link-lib=dylib:+verbatim={}", file.display());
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

/// Returns the `llvm-config` of LLVM `major`: the one under the prefix in llvm-sys's variable, or else one on `PATH`.
fn find_llvm_config(major: u32) -> PathBuf {
    let variable = format!("LLVM_SYS_{major}1_PREFIX");
    println!("cargo::rerun-if-env-changed={variable}");
    let directory = match env::var_os(&variable) {
        Some(prefix) => Path::new(&prefix).join("bin"),
        None => PathBuf::new(),
    };

    for name in [format!("llvm-config-{major}"), format!("llvm-config{major}"), "llvm-config".into()] {
        let config = directory.join(name);
        if let Some(version) = query(&config, &["--version"])
            && version.starts_with(&format!("{major}."))
        {
            return config;
        }
    }
    fail(&format!("LLVM {major} was not found: install llvm-{major}-dev, or set {variable} to its directory"))
}

/// Returns what `llvm-config` prints for `options`, if it succeeds.
fn query(config: &Path, options: &[&str]) -> Option<String> {
    let output = Command::new(config).args(options).output().ok()?;
    if !output.status.success() {
        return None;
    }
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// Ends the build with `message` as its error.
fn fail(message: &str) -> ! {
    println!("cargo::error={message}");
    std::process::exit(1)
}
