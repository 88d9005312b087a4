//! Device libraries: bitcode files and archives that are linked only as far as they are needed.

use super::{DeviceFiles, DeviceInput, FileKind, Need, read_objects};
use crate::args::device::{DeviceWords, Library, Take};
use crate::bitcode;
use crate::error::{Error, Result};
use crate::model;
use crate::session::Session;
use crate::target::Target;
use bytes::Bytes;
use std::path::{Path, PathBuf};

/// Finds and reads the libraries that `words` name. Those that we cannot read are added to the device linker's words.
pub fn read_all(
    session: &Session,
    target: &Target,
    words: &mut DeviceWords,
    host_folders: &[PathBuf],
) -> Result<Vec<DeviceInput>> {
    let llvm_folders =
        session.tools.llvm_library_directories().into_iter().flat_map(|folder| [folder.join(&target.triple), folder]);
    let folders: Vec<PathBuf> = words.search_dirs.iter().cloned().chain(llvm_folders).collect();
    let mut inputs = Vec::new();
    for (library, take) in &words.libraries {
        let path = match library {
            Library::File(path) => Some(path.clone()),
            Library::Named(name) => {
                let file = name.strip_prefix(':').map_or_else(|| format!("lib{name}.a"), str::to_owned);
                // The host's libm.a is not the device's.
                let also = host_folders
                    .iter()
                    .filter(|folder| !folder.join(format!("lib{name}.so")).exists() && target.is_gpu());
                folders.iter().chain(also).map(|folder| folder.join(&file)).find(|path| path.is_file())
            }
        };
        match (path, library) {
            (Some(path), _) => match read(&path, session.read_input(&path)?, target, *take)? {
                Some(found) => inputs.extend(found),
                None => {
                    words.options.linker_args.push(path.into());
                    words.options.has_opaque_libraries = true;
                }
            },
            (None, Library::Named(name)) if target.is_cpu() => {
                words
                    .options
                    .linker_args
                    .extend(words.search_dirs.iter().flat_map(|folder| ["-L".into(), folder.into()]));
                words.options.linker_args.push(format!("-l{name}").into());
            }
            (None, Library::Named(name)) => {
                let remedy = match name.as_str() {
                    model::DEVICE_RUNTIME_LIBRARY => {
                        "install OpenMP's device runtime for this clang (Debian ships it only for 19, in libomp-19-dev), or pass -nogpulib"
                    }
                    _ => "name its folder with -Xoffload-linker -L<folder>",
                };
                return Err(Error::MissingTool {
                    tool: format!("the device library -l{name} for {target}"),
                    remedy: remedy.into(),
                });
            }
            (None, Library::File(_)) => {}
        }
    }
    Ok(inputs)
}

/// What `path` offers to `target`. `None` if it is a library that only the device linker can read.
pub fn read(path: &Path, bytes: Bytes, target: &Target, take: Take) -> Result<Option<Vec<DeviceInput>>> {
    // clang's bundler gives such a file for an object that has only host code.
    if bytes.is_empty() && take != Take::AsLibrary {
        return Ok(Some(Vec::new()));
    }
    let bare = if target.is_cpu() { DeviceFiles::DeviceAndCpu } else { DeviceFiles::Device };
    let (objects, is_archive) = read_objects(path, bytes, bare)?;
    if !is_archive && objects.iter().all(|object| object.kind == FileKind::Unknown) && target.is_gpu() {
        return Err(Error::input(path.display(), "it is not bitcode, an object or an archive"));
    }
    if objects.iter().all(|object| object.images.is_empty()) && !objects.is_empty() {
        return Ok(None);
    }
    if take != Take::AsLibrary && !is_archive && objects[0].images_for(target).next().is_none() {
        let cause = format!("it has device code for {}, and none for {target}", objects[0].images[0].target);
        return Err(Error::input(path.display(), cause));
    }
    let inputs = objects.iter().flat_map(|object| object.images_for(target)).map(|image| {
        let need = match take {
            Take::AsInput if is_archive => Need::IfReferenced,
            // A compiled object that is named by itself is linked whole, as any linker would.
            Take::AsLibrary if is_archive || bitcode::is_bitcode(&image.image) => Need::Library,
            _ => Need::Always,
        };
        DeviceInput { need, reason: "it was given to the device linker".into(), ..image.clone() }
    });
    Ok(Some(inputs.collect()))
}
