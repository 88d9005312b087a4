//! Fills in `{output}` in the name of a report, so that one setting serves all the links of a build.
//!
//! The usual name can be the same for several links: for programs that start with the same object, for one source that
//! is compiled twice, or for two folders' `app` under one absolute pattern. So the first link *claims* the name, with a
//! hidden symbolic link from beside the report to the file that it makes. Any other link takes a longer name.

use crate::args::expand_response_files;
use crate::device::Linked;
use crate::error::{Error, Result};
use crate::inputs::DeviceInput;
use crate::session::Session;
use crate::tools::driver_arguments;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

const PLACEHOLDER: &str = "{output}";
/// clang ends the name of a temporary file or folder with a dash and so many hexadecimal digits.
const RANDOM_DIGITS: usize = 6;
/// Of a hash that tells two names apart.
const HASH_DIGITS: usize = 8;

/// Makes the folders that the output's own path then adds.
pub fn for_link(session: &Session, pattern: &Path, output: &Path, linked: &[Linked]) -> Result<PathBuf> {
    let pattern = pattern.as_os_str().as_bytes();
    if memchr::memmem::find(pattern, PLACEHOLDER.as_bytes()).is_none() {
        return Ok(OsStr::from_bytes(pattern).into());
    }
    let words = expand_response_files(&driver_arguments()).unwrap_or_default();
    let mut name = output.as_os_str().to_owned();
    let mut product = output.to_owned();
    if is_temporary(output) {
        name = source_and_arch(linked, &words).unwrap_or(name);
    }
    // The old HIP driver's link makes only a step towards what the driver makes.
    if let Some(of_driver) = driver_output(&words) {
        product = of_driver;
    } else if is_temporary(output) && !words.is_empty() {
        product = "a.out".into();
    }

    let usual = fill(pattern, &name)?;
    // A report that lies beside the link's product, and is named after it, can be no other link's.
    if pattern.starts_with(PLACEHOLDER.as_bytes()) && product.as_os_str() == name {
        return Ok(usual);
    }
    let owner = way_between(&usual, &product)?;
    if claim(&usual, &owner) {
        return Ok(usual);
    }
    if product.as_os_str() != name {
        name.push("-");
        name.push(product.file_name().unwrap_or_default());
    }
    name.push(format!("-{}", short_hash(owner.as_os_str().as_bytes())));
    let longer = fill(pattern, &name)?;
    session.runner.explain(|| format!("offlink: {} is another link's: writing {}", usual.display(), longer.display()));
    Ok(longer)
}

fn fill(pattern: &[u8], name: &OsStr) -> Result<PathBuf> {
    let places: Vec<usize> = memchr::memmem::find_iter(pattern, PLACEHOLDER).collect();
    let mut filled = pattern.to_vec();
    for at in places.into_iter().rev() {
        let name = if at == 0 { name.to_owned() } else { without_way_up(name.as_ref()) };
        filled.splice(at..at + PLACEHOLDER.len(), name.into_vec());
    }
    let path = PathBuf::from(OsString::from_vec(filled));
    fs::create_dir_all(folder_of(&path)).map_err(Error::io(folder_of(&path)))?;
    Ok(path)
}

fn folder_of(file: &Path) -> &Path {
    match file.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    }
}

fn short_hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..HASH_DIGITS].to_owned()
}

/// The path from the folder of `report` to `product`, which stays the same when a whole build folder is moved.
fn way_between(report: &Path, product: &Path) -> Result<PathBuf> {
    let real_folder = |file| folder_of(file).canonicalize().map_err(Error::io(folder_of(file)));
    let product = real_folder(product)?.join(product.file_name().unwrap_or_default());
    Ok(pathdiff::diff_paths(&product, real_folder(report)?).unwrap_or(product))
}

/// Whether the name `report` is that of the link which makes `owner`, or can become so.
///
/// A symbolic link is made with its content in one step, so of several links that run at once exactly one wins.
fn claim(report: &Path, owner: &Path) -> bool {
    let mut name = OsString::from(".");
    name.extend([report.file_name().unwrap_or_default(), ".owner".as_ref()]);
    let claim = report.with_file_name(name);
    std::os::unix::fs::symlink(owner, &claim).is_ok() || fs::read_link(&claim).is_ok_and(|earlier| earlier == owner)
}

/// The value of the driver's `-o`, in any of its spellings.
fn driver_output(words: &[OsString]) -> Option<PathBuf> {
    let mut output = None;
    let mut words = words.iter().map(|word| word.as_bytes());
    while let Some(word) = words.next() {
        if word == b"-o" || word == b"--output" {
            output = words.next();
        } else if word.starts_with(b"-X") || word == b"-mllvm" {
            // The next word is for another program.
            words.next();
        } else if !word.starts_with(b"-object-file-name")
            && let Some(joined) = word.strip_prefix(b"--output=").or(word.strip_prefix(b"-o"))
        {
            output = Some(joined);
        }
    }
    output.map(|output| OsStr::from_bytes(output).into())
}

/// So that a report stays in the folder that the pattern names.
fn without_way_up(path: &Path) -> OsString {
    path.iter().map(|part| if part == ".." { "__".as_ref() } else { part }).collect::<PathBuf>().into()
}

fn is_temporary(path: &Path) -> bool {
    let Ok(inside) = path.strip_prefix(std::env::temp_dir()) else { return false };
    let top = inside.iter().next().map(Path::new).and_then(Path::file_stem).unwrap_or_default().to_string_lossy();
    let is_random = |end: &str| end.len() == RANDOM_DIGITS && end.bytes().all(|byte| byte.is_ascii_hexdigit());
    inside.iter().count() <= 2 && top.rsplit_once('-').is_some_and(|(_, end)| is_random(end))
}

fn source_and_arch(linked: &[Linked], driver_arguments: &[OsString]) -> Option<OsString> {
    let unit = linked.first()?.plan.program.units.first()?;
    let mut name = match unit.summary.source.as_str() {
        "" => file_behind(&unit.input, driver_arguments)?,
        source => source.into(),
    };
    for image in linked {
        name.push(format!("-{}", image.plan.link.target));
    }
    Some(name)
}

/// Compiled code does not name its source. But clang names the temporary `object` after a file of its command line.
fn file_behind(object: &DeviceInput, words: &[OsString]) -> Option<OsString> {
    let temporary = Path::new(&object.name);
    let name = temporary.file_name()?.as_bytes();
    let mut namesakes: Vec<(&OsStr, &OsString)> = Vec::new();
    for (at, word) in words.iter().enumerate() {
        // The outputs of an earlier build may have that name too.
        let is_output = at > 0 && ["-o", "-MF", "-MT"].iter().any(|option| words[at - 1] == *option);
        if let Some(stem) = Path::new(word).file_stem()
            && name.strip_prefix(stem.as_bytes()).is_some_and(|rest| rest.starts_with(b"-"))
            && !is_output
            && Path::new(word).is_file()
            && !is_header(word.as_ref())
        {
            namesakes.push((stem, word));
        }
    }
    // The object of `k-2.cpp` starts with the stem of `k.cpp` too.
    let longest = namesakes.iter().map(|(stem, _)| stem.len()).max();
    namesakes.retain(|(stem, _)| Some(stem.len()) == longest);
    match namesakes[..] {
        [] => temporary.file_stem().map(Into::into),
        [(_, source)] => Some(source.clone()),
        // Only its code tells the object of `a/k.cpp` from that of `b/k.cpp`.
        [(stem, _), ..] => Some(format!("{}-{}", stem.display(), short_hash(&object.image)).into()),
    }
}

/// Such as that of `-include k.h`, beside the source `k.cpp`.
fn is_header(file: &Path) -> bool {
    file.extension().is_some_and(|extension| ["h", "hh", "hpp", "hxx", "cuh"].iter().any(|known| extension == *known))
}
