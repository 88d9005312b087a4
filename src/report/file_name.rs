//! Fills in `{output}` in the name of a report, so that one setting serves all the links of a build.

use crate::device::Linked;
use crate::error::{Error, Result};
use crate::session::driver_words;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

const PLACEHOLDER: &str = "{output}";
/// clang ends the name of a temporary file or folder with a dash and so many hexadecimal digits.
const RANDOM_DIGITS: usize = 6;

/// Makes the folders that the output's own path then adds.
pub fn for_link(pattern: &Path, output: &Path, linked: &[Linked]) -> Result<PathBuf> {
    let pattern = pattern.as_os_str().as_bytes();
    let places: Vec<usize> = memchr::memmem::find_iter(pattern, PLACEHOLDER).collect();
    if places.is_empty() {
        return Ok(OsString::from_vec(pattern.to_vec()).into());
    }
    let name = if is_temporary(output) { source_and_arch(linked) } else { None }.unwrap_or_else(|| output.into());
    let mut filled = pattern.to_vec();
    for at in places.into_iter().rev() {
        let name = if at == 0 { name.clone() } else { without_way_up(name.as_ref()) };
        filled.splice(at..at + PLACEHOLDER.len(), name.into_vec());
    }
    let path = PathBuf::from(OsString::from_vec(filled));
    path.parent().map_or(Ok(()), |folder| std::fs::create_dir_all(folder).map_err(Error::io(folder)))?;
    Ok(path)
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

fn source_and_arch(linked: &[Linked]) -> Option<OsString> {
    let unit = linked.first()?.plan.program.units.first()?;
    let mut name = match unit.summary.source.as_str() {
        "" => file_behind(Path::new(&unit.input.name))?,
        source => source.into(),
    };
    linked.iter().for_each(|image| name.push(format!("-{}", image.plan.link.target)));
    Some(name)
}

/// Compiled code does not name its source. But clang names the `temporary` object after a file of its command line.
fn file_behind(temporary: &Path) -> Option<OsString> {
    let name = temporary.file_name()?.as_bytes();
    let is_namesake = |word: &OsString| {
        let rest = Path::new(word).file_stem().and_then(|stem| name.strip_prefix(stem.as_bytes()));
        rest.is_some_and(|rest| rest.starts_with(b"-")) && Path::new(word).is_file()
    };
    let words = driver_words();
    // The outputs of an earlier build may have that name too.
    let is_output = |at: usize| at > 0 && ["-o", "-MF", "-MT"].iter().any(|option| words[at - 1] == *option);
    let inputs = words.iter().enumerate().filter(|&(at, _)| !is_output(at)).map(|(_, word)| word.clone());
    inputs.into_iter().find(is_namesake).or_else(|| temporary.file_stem().map(Into::into))
}
