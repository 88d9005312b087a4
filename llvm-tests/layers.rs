//! The modules depend one way, in the order that `docs/architecture.md` gives.

use std::fs;
use std::path::{Path, PathBuf};

/// A module may use only those before it.
const LAYERS: [&str; 22] = [
    "names",
    "remark",
    "symbols",
    "formats",
    "llvm",
    "error",
    "options",
    "session",
    "bitcode",
    "target",
    "args",
    "inputs",
    "catalog",
    "resolve",
    "slice",
    "device",
    "register",
    "report",
    "reproduce",
    "standalone",
    "wrapper",
    "api",
];

fn rust_files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| rust_files(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().filter(|&extension| extension == "rs").map(|_| path.to_owned())),
    }
}

/// Each source file's top module and text.
fn sources() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let describe = |path: PathBuf| {
        let top = Path::new(path.strip_prefix(&root).unwrap().iter().next().unwrap()).file_stem().unwrap();
        (top.display().to_string(), fs::read_to_string(&path).unwrap())
    };
    rust_files(&root).into_iter().map(describe).collect()
}

/// The modules that `crate::a::b` and `crate::{a, b}` name.
fn used_modules(text: &str) -> impl Iterator<Item = &str> {
    let paths = text.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(group) => group.split('}').next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    paths.filter_map(|path| path.trim().split(|c: char| !c.is_alphanumeric() && c != '_').next())
}

#[test]
fn modules_use_only_earlier_ones() {
    let rank = |module: &str| LAYERS.iter().position(|&layer| layer == module);
    for (module, text) in sources().iter().filter(|(module, _)| !["cli", "lib", "main"].contains(&module.as_str())) {
        let own = rank(module).unwrap_or_else(|| panic!("`{module}` has no place in LAYERS"));
        for used in used_modules(text).filter(|used| !used.is_empty()) {
            assert!(rank(used).is_some_and(|rank| rank <= own), "`{module}` uses `{used}`");
        }
    }
}

#[test]
fn only_one_module_calls_llvm() {
    for (module, text) in sources() {
        assert!(module == "llvm" || !text.contains("llvm_sys") && !text.contains("inkwell"), "`{module}` calls LLVM");
    }
}
