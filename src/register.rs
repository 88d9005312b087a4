//! Builds the host object that holds the linked device images, and registers them with their runtime at start-up.

use crate::error::{Error, Result};
use crate::llvm::{self, Context, FileType, Machine, MachineSpec};
use crate::model::{self, Blob, Host, Package, RegistrationModule};

pub struct Registration {
    /// The object file for the host linker.
    pub object: Vec<u8>,
    /// The IR that the object was compiled from, without the bytes of the images.
    pub text: String,
}

/// Builds the registration object for `packages`, each of which holds the images for one runtime.
pub fn build(host: &Host, packages: &[Package]) -> Result<Registration> {
    let RegistrationModule { text, blobs } = model::registration_module(host, packages)?;
    let object =
        compile(host.triple, &text, &blobs).map_err(|cause| Error::compile("the registration object", cause))?;
    Ok(Registration { object, text })
}

/// Compiles the IR `text` to an object, with the images in it. Each of `blobs` holds the bytes of an image, and names
/// the variable that `text` declares for those bytes.
fn compile(triple: &str, text: &str, blobs: &[Blob]) -> llvm::Result<Vec<u8>> {
    let context = Context::default();
    let machine = Machine::new(&MachineSpec { triple: triple.to_owned(), opt_level: 0, ..MachineSpec::default() })?;
    let mut module = context.parse("offlink.registration", text.as_bytes())?;
    machine.set_module_target(&mut module);

    for blob in blobs {
        module.fill_placeholder(&blob.name, blob.bytes, blob.section, blob.alignment);
    }
    module.erase_unused();

    module.verify()?;
    machine.emit(&mut module, FileType::Object)
}
