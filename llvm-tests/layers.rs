//! Each idea has one home, as `docs/architecture.md` describes.

use std::fs;
use std::path::{Path, PathBuf};

/// A module may use only those before it.
const LAYERS: &[&str] = &[
    "versions",
    "graphs",
    "names",
    "remark",
    "symbols",
    "formats",
    "llvm",
    "error",
    "options",
    "limits",
    "supervisor",
    "files",
    "trace",
    "threads",
    "tools",
    "cache",
    "session",
    "target",
    "model",
    "canonical",
    "machine_code",
    "bitcode",
    "device_library",
    "job",
    "cluster",
    "args",
    "inputs",
    "catalog",
    "resolve",
    "slice",
    "device",
    "register",
    "report",
    "reproduce",
    "run_log",
    "standalone",
    "direct",
    "wrapper",
    "api",
];

fn files_in(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_in(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

struct Source {
    /// From `src`.
    path: String,
    /// Without its unit tests.
    text: String,
}

impl Source {
    fn top_module(&self) -> &str {
        self.path.split(['/', '.']).next().unwrap()
    }

    fn code_lines(&self) -> impl Iterator<Item = &str> {
        self.text.lines().filter(|line| !line.trim_start().starts_with("//"))
    }
}

/// The product's Rust and C++.
fn sources() -> Vec<Source> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let is_product = |path: &PathBuf| {
        path.extension().is_some_and(|extension| ["rs", "cpp", "h"].iter().any(|known| extension == *known))
            && !["fuzz.rs", "tests.rs", "testing.rs"].iter().any(|name| path.ends_with(name))
    };
    let read = |path: PathBuf| Source {
        text: fs::read_to_string(&path).unwrap().split("#[cfg(test)]\nmod tests").next().unwrap().to_owned(),
        path: path.strip_prefix(&root).unwrap().display().to_string(),
    };
    files_in(&root).into_iter().filter(is_product).map(read).collect()
}

/// Checks that each of `words` is in the code under `homes`, and in no other.
#[track_caller]
fn assert_only_in(homes: &[&str], words: &[&str]) {
    let sources = sources();
    for word in words {
        let users = sources.iter().filter(|source| source.code_lines().any(|line| line.contains(word)));
        let (at_home, strays): (Vec<&str>, Vec<&str>) =
            users.map(|source| source.path.as_str()).partition(|path| homes.iter().any(|home| path.starts_with(home)));
        assert!(!at_home.is_empty(), "`{word}` is no longer in {homes:?}");
        assert!(strays.is_empty(), "`{word}` belongs in {homes:?}, and is in {strays:?}");
    }
}

#[track_caller]
fn assert_never_in(place: &str, words: &[&str]) {
    let sources: Vec<Source> = sources().into_iter().filter(|source| source.path.starts_with(place)).collect();
    assert!(!sources.is_empty(), "there is no {place}");
    for source in &sources {
        let found = source.code_lines().find(|line| words.iter().any(|word| line.contains(word)));
        assert_eq!(found, None, "in {}", source.path);
    }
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
    for source in sources().iter().filter(|source| !["cli", "lib", "main"].contains(&source.top_module())) {
        let module = source.top_module();
        let own = rank(module).unwrap_or_else(|| panic!("`{module}` has no place in LAYERS"));
        for used in used_modules(&source.text).filter(|used| !used.is_empty()) {
            assert!(rank(used).is_some_and(|rank| rank <= own), "`{}` uses `{used}`", source.path);
        }
    }
}

#[test]
fn only_one_module_calls_llvm() {
    assert_only_in(&["llvm/"], &["llvm_sys", "inkwell"]);
}

#[test]
fn a_borrowed_value_or_module_is_only_read() {
    for file in ["llvm/value.rs", "llvm/global.rs", "llvm/annotations.rs", "llvm/users.rs"] {
        assert_never_in(
            file,
            &["LLVMSet", "LLVMAddGlobal", "LLVMAddNamed", "LLVMReplace", "LLVMDelete", "Erase", ".set_"],
        );
    }
    assert_never_in("llvm/edit.rs", &["(&self"]);
}

#[test]
fn a_gpu_family_is_named_only_in_its_folder() {
    let families = [("nvptx", &["nvptx", "nvvm"][..]), ("amdgpu", &["amdgpu", "amdgcn", "amdhsa"])];
    // The list of families, and names that others chose.
    let exceptions =
        ["\"__kmpc_nvptx_", "mod amdgpu;", "mod nvptx;", "const FAMILIES", "sycl-nvptx-device-libraries", "\"nvptx_"];
    for (folder, names) in families {
        // The C++ passes for one backend have a folder of the same name beside the other calls into LLVM.
        let homes = [format!("target/{folder}/"), format!("llvm/{folder}/"), "llvm/workarounds/".into()];
        for source in sources().iter().filter(|source| !homes.iter().any(|home| source.path.starts_with(home))) {
            for line in source.code_lines().filter(|line| !exceptions.iter().any(|text| line.contains(text))) {
                assert!(!names.iter().any(|name| line.to_lowercase().contains(name)), "{}: {line}", source.path);
            }
        }
    }
    assert_only_in(&["target/nvptx/"], &["\"sm_", "\"compute_", "\".nv.", "EM_CUDA"]);
    assert_only_in(&["target/amdgpu/"], &["\"gfx", "\".kd\"", "\"xnack"]);
}

#[test]
fn the_names_of_a_model_stay_in_its_module() {
    let openmp = ["__kmpc_", "__omp_offloading", "__tgt_", "__llvm_omp", "_kernel_environment", "omp_offload.info"];
    assert_only_in(&["model/openmp/", "llvm/workarounds/"], &openmp);
    assert_only_in(&["model/cuda.rs"], &[".nvFatBinSegment", "RegisterFatBinaryEnd"]);
    assert_only_in(&["model/hip.rs"], &[".hipFatBinSegment"]);
    assert_only_in(&["model/sycl/"], &["__sycl_", "sycl-module-id"]);
}

#[test]
fn each_format_is_laid_out_once() {
    assert_only_in(&["formats/entries.rs"], &["_offloading_entries", "llvm_offload_entries", "(Field::Size, "]);
    assert_only_in(&["formats/container.rs"], &["0x10, 0xFF, 0x10, 0xAD"]);
    assert_only_in(&["target/nvptx/fatbin.rs"], &["0xBA55_ED50"]);
    assert_only_in(&["target/amdgpu/bundle.rs"], &["CCOB"]);
    assert_only_in(&["target/spirv/module.rs"], &["0x0723_0203"]);
    // A record is read or written through its format's module, never by counting bytes elsewhere.
    assert_only_in(&["formats/", "target/"], &["integer_at", "record_at", "zerocopy", "pod::"]);
}

#[test]
fn only_the_tables_know_one_llvm_from_another() {
    assert_only_in(&["llvm/versions.h"], &["LLVM_VERSION_MAJOR"]);
    assert_never_in("", &["feature = \"llvm"]);
    let compares = |line: &str| {
        let ends =
            line.split("MAJOR ").chain(line.split("major ")).filter_map(|rest| rest.strip_prefix(['<', '>', '=', '!']));
        ends.map(|rest| rest.trim_start_matches(['=', ' '])).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    for source in sources().iter().filter(|source| !source.path.contains("versions.")) {
        assert_eq!(source.code_lines().find(|line| compares(line)), None, "in {}", source.path);
    }
}

#[test]
fn a_job_sees_nothing_of_its_link() {
    assert_never_in("job/", &["Session", "crate::options", "std::env", "std::fs", "read_file"]);
    // A field that is not written down would not be in the key.
    assert_never_in("", &["serde(skip)"]);
}

#[test]
fn errors_have_types() {
    for source in sources() {
        let returns_text = |line: &&str| {
            line.contains("Result<") && [", String> {", ", String>;"].iter().any(|end| line.ends_with(end))
        };
        assert_eq!(source.code_lines().find(returns_text), None, "in {}", source.path);
    }
}
