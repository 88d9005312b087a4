//! Finds and reads the files that are passed to the device linker itself, as with `-Xoffload-linker -lfoo`.
//!
//! Most of them are device libraries: bitcode files and archives that are linked only as far as they are needed.

use super::{BareDeviceCode, DeviceInput, FileKind, InputFile, Need};
use crate::args::device::{DeviceArgs, Library, LinkMode};
use crate::bitcode;
use crate::error::{Error, Result};
use crate::model;
use crate::session::Session;
use crate::target::Target;
use bytes::Bytes;
use std::path::{Path, PathBuf};

/// The device code in some libraries.
#[derive(Default)]
pub struct LibraryCode {
    pub for_target: Vec<DeviceInput>,
    pub for_other_targets: Vec<DeviceInput>,
}

/// Returns the code in the libraries that the device linker's arguments name. A library that offlink
/// cannot read itself is added to the arguments for the external device linker instead.
///
/// `host_search_path` has the library directories of the host link, and is empty if there is no host link.
pub fn read_all(
    session: &Session,
    target: &Target,
    device_args: &mut DeviceArgs,
    host_search_path: &[PathBuf],
) -> Result<LibraryCode> {
    let mut device_search_path = device_args.search_dirs.clone();
    for directory in session.tools.llvm_library_directories() {
        device_search_path.push(directory.join(&target.triple));
        device_search_path.push(directory);
    }

    let mut code = LibraryCode::default();
    for (library, link_mode) in &device_args.libraries {
        let path = match library {
            Library::File(path) => path.clone(),
            Library::Named(name) => match find_archive(name, target, &device_search_path, host_search_path) {
                Some(path) => path,
                // The linker of a CPU image may still find the library, for example as a shared one.
                None if target.is_cpu() => {
                    note_shared_library(session, name, &device_args.search_dirs)?;
                    for directory in &device_args.search_dirs {
                        device_args.options.linker_args.extend(["-L".into(), directory.into()]);
                    }
                    device_args.options.linker_args.push(format!("-l{name}").into());
                    continue;
                }
                None => return Err(missing_library_error(name, target)),
            },
        };

        match read(&path, session.read_input(&path)?, target, *link_mode)? {
            Some(found) => {
                code.for_target.extend(found.for_target);
                code.for_other_targets.extend(found.for_other_targets);
            }
            None => {
                device_args.options.linker_args.push(path.into());
                device_args.options.has_opaque_libraries = true;
            }
        }
    }
    Ok(code)
}

/// Returns the file that `-l<name>` stands for in a device link. Only a GPU link also tries the host's search path. As
/// in GNU ld, `-l:FILE` gives the exact file name.
fn find_archive(
    name: &str,
    target: &Target,
    device_search_path: &[PathBuf],
    host_search_path: &[PathBuf],
) -> Option<PathBuf> {
    let file_name = match name.strip_prefix(':') {
        Some(exact) => exact.to_owned(),
        None => format!("lib{name}.a"),
    };

    for directory in device_search_path {
        let path = directory.join(&file_name);
        if path.is_file() {
            return Some(path);
        }
    }

    if !target.is_gpu() {
        return None;
    }
    for directory in host_search_path {
        // An archive with a shared library beside it is for the host: the host's libm.a is not the device's.
        let is_host_library = directory.join(format!("lib{name}.so")).exists();
        let path = directory.join(&file_name);
        if !is_host_library && path.is_file() {
            return Some(path);
        }
    }
    None
}

/// Lets the session learn of the shared library that the device linker will find for `-l<name>` in `directories`, so
/// that a dependency file names it.
fn note_shared_library(session: &Session, name: &str, directories: &[PathBuf]) -> Result<()> {
    let mut paths = directories.iter().map(|directory| directory.join(format!("lib{name}.so")));
    if let Some(path) = paths.find(|path| path.is_file()) {
        session.read_input(&path)?;
    }
    Ok(())
}

fn missing_library_error(name: &str, target: &Target) -> Error {
    let remedy = if name == model::DEVICE_RUNTIME_LIBRARY {
        "install OpenMP's device runtime for this clang (Debian has it for 19 and 21), or pass -nogpulib"
    } else {
        "name its directory with -Xoffload-linker -L<directory>"
    };
    Error::MissingTool { tool: format!("the device library -l{name} for {target}"), remedy: remedy.into() }
}

/// Returns the code in the file at `path`, whose contents are `bytes`. Returns `None` if the file is a
/// library that only the external device linker can read.
pub fn read(path: &Path, bytes: Bytes, target: &Target, link_mode: LinkMode) -> Result<Option<LibraryCode>> {
    // clang-offload-bundler writes an empty file for an object that has only host code.
    if bytes.is_empty() && link_mode != LinkMode::AsLibrary {
        return Ok(Some(LibraryCode::default()));
    }

    let bare_code = if target.is_cpu() { BareDeviceCode::ForGpuOrCpu } else { BareDeviceCode::ForGpu };
    let InputFile { objects, is_archive } = InputFile::read(path, bytes, bare_code)?;
    if !is_archive && objects[0].kind == FileKind::Unknown && target.is_gpu() {
        return Err(Error::input(path.display(), "it is not bitcode, an object or an archive"));
    }
    // No object has device code that offlink recognizes, so the file is left to the external device linker.
    if !objects.is_empty() && objects.iter().all(|object| object.images.is_empty()) {
        return Ok(None);
    }
    if link_mode != LinkMode::AsLibrary && !is_archive && objects[0].images_for(target).next().is_none() {
        let cause = format!("it has device code for {}, and none for {target}", objects[0].images[0].target);
        return Err(Error::input(path.display(), cause));
    }

    let mut code = LibraryCode::default();
    code.for_other_targets.extend(objects.iter().flat_map(|object| object.images_for_others(target)).cloned());
    for image in objects.iter().flat_map(|object| object.images_for(target)) {
        let need = match link_mode {
            LinkMode::AsInput if is_archive => Need::IfReferenced,
            LinkMode::AsLibrary if is_archive || bitcode::is_bitcode(&image.image) => Need::Library,
            // A compiled object that is named by itself is linked whole even as a library, as with any linker.
            _ => Need::Always,
        };
        code.for_target.push(DeviceInput { need, reason: "it was given to the device linker".into(), ..image.clone() });
    }
    Ok(Some(code))
}
