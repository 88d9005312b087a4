//! The device code of objects that `nvcc -dc` has made, such as those of `libcudadevrt.a`.
//!
//! Such an object has compiled code for many GPUs, so it never decides the targets of a link. Its host code calls a
//! function that only a device link defines, and which registers its kernels with the linked image.

use super::{DeviceInput, Inputs, Need, Object};
use crate::error::{Error, Result};
use crate::model::{self, Model};
use crate::target::Target;

impl Inputs {
    /// `need` is that of the object's host code. The reason is left empty.
    pub(super) fn vendor_code(&self, object: &Object, need: Need, target: &Target) -> Result<Vec<DeviceInput>> {
        let Some(packaging) = target.family().packaging.filter(|packaging| packaging.unlinked_section().is_some())
        else {
            return Ok(Vec::new());
        };
        let Some(package) = &object.vendor_package else { return Ok(Vec::new()) };
        let awaited = object.symbols()?.undefined.iter().find_map(|name| Some((name, model::nvcc_module_id(name)?)));
        // The build may have a device link of its own for this object, such as `nvcc -dlink`.
        let is_served = |function: &String| {
            self.linked().any(|other| other.symbols().is_ok_and(|symbols| symbols.defined.contains(function)))
        };
        let module_id = awaited.filter(|(function, _)| !is_served(function)).map(|(_, id)| id.to_owned());
        let need = if module_id.is_some() { need } else { Need::IfReferenced };

        let images = packaging.linkable_code(target, package).map_err(|cause| Error::input(&object.name, cause))?;
        if images.is_empty() && need == Need::Always {
            return Err(Error::input(&object.name, format!("it has relocatable device code, and none for {target}")));
        }
        let input = |image| DeviceInput {
            name: object.name.clone(),
            target: target.clone(),
            model: Model::Cuda,
            features: String::new(),
            image,
            need,
            reason: String::new(),
            module_id: module_id.clone(),
        };
        Ok(images.into_iter().map(input).collect())
    }
}
