//! Expands `{output}` in the file name of a report, so that one setting serves all the links of a build.
//!
//! `{output}` usually expands to the link's output file. If that is a temporary file of clang, it expands to the name
//! of the first source file and the targets.
//!
//! Several links can get the same path in this way: two programs that start with the same object, one source that is
//! compiled twice, or `a/app` and `b/app` that are each linked as `app` while the pattern is an absolute path. So the
//! first link *claims* the path. It creates a hidden symbolic link beside the report, which points to the link's
//! *product*: the file that the build step makes. A link with another product takes a longer name.

use crate::args::expand_response_files;
use crate::device::Linked;
use crate::error::{Error, Result};
use crate::inputs::DeviceInput;
use crate::session::Session;
use crate::tools::driver_arguments;
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::{fs, io};

const PLACEHOLDER: &str = "{output}";
/// clang ends the name of a temporary file or directory with a dash and this many hexadecimal digits.
const RANDOM_DIGITS: usize = 6;
/// The number of hexadecimal digits in a hash that tells two names apart.
const HASH_DIGITS: usize = 8;

/// Returns the path of the report for the link of `output`: `pattern`, with each `{output}` expanded. If `pattern` has
/// an `{output}`, also creates the directories of that path.
pub fn expand_pattern(session: &Session, pattern: &Path, output: &Path, linked: &[Linked]) -> Result<PathBuf> {
    let pattern = pattern.as_os_str().as_bytes();
    if memchr::memmem::find(pattern, PLACEHOLDER.as_bytes()).is_none() {
        return Ok(OsStr::from_bytes(pattern).into());
    }

    let arguments = expand_response_files(&driver_arguments()).unwrap_or_default();
    let product = find_product(output, &arguments);
    let mut name = output.as_os_str().to_owned();
    if is_clang_temporary(output) {
        name = name_from_source_and_targets(linked, &arguments).unwrap_or(name);
    }

    let usual_path = substitute_and_create_directory(pattern, &name)?;
    // A report that lies beside the link's product, and is named after it, can be no other link's.
    if pattern.starts_with(PLACEHOLDER.as_bytes()) && product.as_os_str() == name {
        return Ok(usual_path);
    }
    let relative_product = relative_path_to_product(&usual_path, &product)?;
    if try_claim(&usual_path, &relative_product) {
        return Ok(usual_path);
    }

    if product.as_os_str() != name {
        name.push("-");
        name.push(product.file_name().unwrap_or_default());
    }
    name.push(format!("-{}", short_hash(relative_product.as_os_str().as_bytes())));
    let unique_path = substitute_and_create_directory(pattern, &name)?;
    session
        .runner
        .explain(|| format!("offlink: {} is another link's: writing {}", usual_path.display(), unique_path.display()));
    Ok(unique_path)
}

/// Removes what earlier links of `output` have written for `pattern`. A link that writes no report calls this, so that
/// no report describes an older program.
pub fn remove_earlier_reports(pattern: &Path, output: &Path) -> Result<()> {
    if pattern == Path::new("-") {
        return Ok(());
    }
    let pattern = pattern.as_os_str().as_bytes();
    let usual_path = substitute(pattern, output.as_os_str());
    if memchr::memmem::find(pattern, PLACEHOLDER.as_bytes()).is_none() {
        return remove_report(&usual_path);
    }

    let arguments = expand_response_files(&driver_arguments()).unwrap_or_default();
    let product = find_product(output, &arguments);
    if pattern.starts_with(PLACEHOLDER.as_bytes()) && product == output {
        return remove_report(&usual_path);
    }

    // Any other name may depend on the device code, which this link cannot read. But the claims tell whose a report is.
    // If the output is a temporary file, the report is named after a source file, which is among the driver's
    // arguments.
    let mut directories = BTreeSet::from([parent_directory(&usual_path).to_owned()]);
    for source in arguments.iter().filter(|argument| Path::new(argument).is_file()) {
        directories.insert(parent_directory(&substitute(pattern, source)).to_owned());
    }
    for entry in directories.iter().flat_map(fs::read_dir).flatten().flatten() {
        let report = entry.path();
        if report.extension() == usual_path.extension()
            && let Ok(owner) = fs::read_link(claim_of(&report))
            && owner == relative_path_to_product(&report, &product)?
        {
            remove_report(&report)?;
        }
    }
    Ok(())
}

fn remove_report(path: &Path) -> Result<()> {
    if path.is_file() {
        // Several links of one build may remove the same report at once.
        match fs::remove_file(path) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(Error::io(path)(cause)),
            _ => {}
        }
    }
    Ok(())
}

/// Returns the file that the compiler driver with `arguments` makes, or `output` if no driver runs the link. The
/// driver's file differs from `output` under the old HIP driver, where the device link is only one step of the build.
fn find_product(output: &Path, arguments: &[OsString]) -> PathBuf {
    match driver_output(arguments) {
        Some(product) => product,
        // A driver that is given no `-o` writes `a.out`.
        None if is_clang_temporary(output) && !arguments.is_empty() => "a.out".into(),
        None => output.to_owned(),
    }
}

/// Replaces each `{output}` in `pattern` by `name`, and creates the directory of the resulting path.
fn substitute_and_create_directory(pattern: &[u8], name: &OsStr) -> Result<PathBuf> {
    let path = substitute(pattern, name);
    let directory = parent_directory(&path);
    fs::create_dir_all(directory).map_err(Error::io(directory))?;
    Ok(path)
}

/// Replaces each `{output}` in `pattern` by `name`.
fn substitute(pattern: &[u8], name: &OsStr) -> PathBuf {
    let offsets: Vec<usize> = memchr::memmem::find_iter(pattern, PLACEHOLDER).collect();
    let mut expanded = pattern.to_vec();
    for offset in offsets.into_iter().rev() {
        // At the start of the pattern there is no directory that a `..` in `name` could lead out of.
        let replacement = if offset == 0 { name.to_owned() } else { replace_parent_components(name.as_ref()) };
        expanded.splice(offset..offset + PLACEHOLDER.len(), replacement.into_vec());
    }
    OsString::from_vec(expanded).into()
}

/// Replaces each `..` in `path` by `__`, so that a report stays in the directory that the pattern names.
fn replace_parent_components(path: &Path) -> OsString {
    let components = path.iter().map(|component| if component == ".." { "__".as_ref() } else { component });
    components.collect::<PathBuf>().into()
}

/// Returns the directory that holds `file`, which is `.` for a bare name.
fn parent_directory(file: &Path) -> &Path {
    match file.parent() {
        Some(directory) if !directory.as_os_str().is_empty() => directory,
        _ => Path::new("."),
    }
}

fn canonical_parent_directory(file: &Path) -> Result<PathBuf> {
    let directory = parent_directory(file);
    directory.canonicalize().map_err(Error::io(directory))
}

fn short_hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..HASH_DIGITS].to_owned()
}

/// Returns the relative path from the directory of `report` to `product`. Such a path stays the same when a whole build
/// tree is moved.
fn relative_path_to_product(report: &Path, product: &Path) -> Result<PathBuf> {
    let product = canonical_parent_directory(product)?.join(product.file_name().unwrap_or_default());
    Ok(pathdiff::diff_paths(&product, canonical_parent_directory(report)?).unwrap_or(product))
}

/// Claims the name `report` for the link that makes `product`. Returns false if the name is not this link's to use.
///
/// The claim is a symbolic link, because one system call creates it together with its content. So if several processes
/// claim the name at once, exactly one wins.
fn try_claim(report: &Path, product: &Path) -> bool {
    let claim = claim_of(report);
    if std::os::unix::fs::symlink(product, &claim).is_ok() {
        return true;
    }
    fs::read_link(&claim).is_ok_and(|earlier_product| earlier_product == product)
}

/// Returns the path of the symbolic link that claims `report`.
fn claim_of(report: &Path) -> PathBuf {
    let mut name = OsString::from(".");
    name.push(report.file_name().unwrap_or_default());
    name.push(".owner");
    report.with_file_name(name)
}

/// Returns the value of the last `-o` among the compiler driver's `arguments`, in any of its spellings.
fn driver_output(arguments: &[OsString]) -> Option<PathBuf> {
    let mut output = None;
    let mut arguments = arguments.iter().map(|argument| argument.as_bytes());
    while let Some(argument) = arguments.next() {
        if argument == b"-o" || argument == b"--output" {
            output = arguments.next();
        } else if argument.starts_with(b"-X") || argument == b"-mllvm" {
            // The next argument is for another program, so an `-o` there is not the driver's.
            arguments.next();
        } else if !argument.starts_with(b"-object-file-name")
            && let Some(joined) = argument.strip_prefix(b"--output=").or(argument.strip_prefix(b"-o"))
        {
            output = Some(joined);
        }
    }
    output.map(|output| OsStr::from_bytes(output).into())
}

/// Returns whether `path` is one of clang's temporary files, or a file in one of its temporary directories.
fn is_clang_temporary(path: &Path) -> bool {
    let Ok(relative) = path.strip_prefix(std::env::temp_dir()) else { return false };
    // Below the system's temporary directory, clang's paths are `FILE` or `DIRECTORY/FILE`.
    if relative.iter().count() > 2 {
        return false;
    }

    let Some(first_component) = relative.iter().next() else { return false };
    let stem = Path::new(first_component).file_stem().unwrap_or_default().to_string_lossy();
    let Some((_, suffix)) = stem.rsplit_once('-') else { return false };
    suffix.len() == RANDOM_DIGITS && suffix.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Returns a name such as `main.cpp-gfx90a`, from the link's targets and the source file of its first device module.
/// `arguments` are the compiler driver's.
fn name_from_source_and_targets(linked: &[Linked], arguments: &[OsString]) -> Option<OsString> {
    let first_module = linked.first()?.plan.program.units.first()?;
    let mut name = match first_module.summary.source.as_str() {
        "" => guess_source_name(&first_module.input, arguments)?,
        source => source.into(),
    };
    for image in linked {
        name.push(format!("-{}", image.plan.link.target));
    }
    Some(name)
}

/// Returns a name for the source file of the temporary `object`. Machine code does not name its source, but clang names
/// the object `STEM-...` after the source, and the source is among clang's `arguments`.
fn guess_source_name(object: &DeviceInput, arguments: &[OsString]) -> Option<OsString> {
    struct Candidate<'a> {
        source: &'a OsString,
        stem: &'a OsStr,
    }

    let object_path = Path::new(&object.name);
    let object_name = object_path.file_name()?.as_bytes();
    let mut candidates = Vec::new();
    for (index, argument) in arguments.iter().enumerate() {
        let path = Path::new(argument);
        // The outputs of an earlier build may have the same stem.
        let is_output = index > 0 && ["-o", "-MF", "-MT"].iter().any(|option| arguments[index - 1] == *option);
        if let Some(stem) = path.file_stem()
            && object_name.strip_prefix(stem.as_bytes()).is_some_and(|rest| rest.starts_with(b"-"))
            && !is_output
            && path.is_file()
            && !is_header(path)
        {
            candidates.push(Candidate { source: argument, stem });
        }
    }

    // The longest stem wins, because the name of the object of `k-2.cpp` also starts with the stem of `k.cpp`.
    let longest_stem = candidates.iter().map(|candidate| candidate.stem.len()).max();
    candidates.retain(|candidate| Some(candidate.stem.len()) == longest_stem);
    match &candidates[..] {
        [] => object_path.file_stem().map(Into::into),
        [only] => Some(only.source.clone()),
        // The objects of `a/k.cpp` and `b/k.cpp` have the same stem, so a hash of the code tells them apart.
        [first, ..] => Some(format!("{}-{}", first.stem.display(), short_hash(&object.image)).into()),
    }
}

/// Returns whether `file` is named like a header. The header of `-include k.h` has the same stem as the source `k.cpp`.
fn is_header(file: &Path) -> bool {
    file.extension().is_some_and(|extension| ["h", "hh", "hpp", "hxx", "cuh"].iter().any(|known| extension == *known))
}
