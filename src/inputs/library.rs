//! Device libraries: bitcode files and archives that are linked only as far as they are needed.

use super::{Bare, DeviceInput, Form, Need, read_objects};
use crate::bitcode;
use crate::error::{Error, Result};
use crate::target::{Family, Target};
use std::path::Path;

/// What `path` offers to `target`. `None` if it is a library that only the device linker can read.
pub fn read(path: &Path, target: &Target, whole: bool) -> Result<Option<Vec<DeviceInput>>> {
    let bare = if target.family() == Family::Cpu { Bare::DeviceAndCpu } else { Bare::Device };
    let (objects, is_archive) = read_objects(path, bare)?;
    if !is_archive && objects.iter().all(|object| object.form == Form::Unknown) && target.is_gpu() {
        return Err(Error::input(path.display(), "it is not bitcode, an object or an archive"));
    }
    if objects.iter().all(|object| object.images.is_empty()) && !objects.is_empty() {
        return Ok(None);
    }
    let inputs = objects.iter().flat_map(|object| object.images_for(target)).map(|image| {
        // An object that is named by itself is linked whole, as any linker would.
        let need =
            if whole || !is_archive && !bitcode::is_bitcode(&image.image) { Need::Always } else { Need::Library };
        DeviceInput { need, reason: "it was given to the device linker".into(), ..image.clone() }
    });
    Ok(Some(inputs.collect()))
}
