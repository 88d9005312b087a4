//! Reads the device code of objects that `nvcc -dc` has made, such as the members of `libcudadevrt.a`.
//!
//! Such an object has compiled code for many GPUs, so it never decides the targets of a link. Its host code calls a
//! registration function that only a device link defines. That function registers the object's kernels with the linked
//! image. The name of that function ends in the object's *module ID*.

use super::{DeviceInput, Inputs, Need, Object};
use crate::error::{Error, Result};
use crate::model::{self, Model};
use crate::target::Target;

impl Inputs {
    /// Returns the code for `target` that the vendor's compiler has left in `object`. The caller fills in the `reason`
    /// of each input. `host_need` is the condition under which the object's host code is linked.
    pub(super) fn vendor_code(&self, object: &Object, host_need: Need, target: &Target) -> Result<Vec<DeviceInput>> {
        let Some(packaging) = target.family().packaging else { return Ok(Vec::new()) };
        if packaging.unlinked_section().is_none() {
            return Ok(Vec::new());
        }
        let Some(package) = &object.vendor_package else { return Ok(Vec::new()) };

        let module_id = self.unregistered_module_id(object)?;
        // If this link must register the object's kernels, it needs the device code whenever the host code is linked.
        // Otherwise the device code is needed only if other device code refers to it.
        let need = if module_id.is_some() { host_need } else { Need::IfReferenced };

        let images = packaging.linkable_code(target, package).map_err(|cause| Error::input(&object.name, cause))?;
        if images.is_empty() && need == Need::Always {
            return Err(Error::input(&object.name, format!("it has relocatable device code, and none for {target}")));
        }

        let mut inputs = Vec::new();
        for image in images {
            inputs.push(DeviceInput {
                name: object.name.clone(),
                target: target.clone(),
                model: Model::Cuda,
                features: String::new(),
                image,
                need,
                reason: String::new(),
                module_id: module_id.clone(),
            });
        }
        Ok(inputs)
    }

    /// Returns the module ID of `object`, if it calls a registration function that no linked object defines. A linked
    /// object may define that function if the build has a device link of its own for this object, such as
    /// `nvcc -dlink`.
    fn unregistered_module_id(&self, object: &Object) -> Result<Option<String>> {
        for function in &object.symbols()?.undefined {
            if let Some(module_id) = model::nvcc_module_id(function) {
                return Ok(if self.host_defines(function) { None } else { Some(module_id.to_owned()) });
            }
        }
        Ok(None)
    }

    /// Returns whether the host code of any linked object defines `symbol`.
    fn host_defines(&self, symbol: &String) -> bool {
        self.linked().any(|object| object.symbols().is_ok_and(|symbols| symbols.defined.contains(symbol)))
    }
}
