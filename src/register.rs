//! The host object that holds the linked images, and registers them with their runtime at start-up.

use crate::error::{Error, Result};
use crate::llvm::{self, Context, FileType, Machine, MachineSpec};
use crate::model::{self, Blob, Host, Package, RegistrationModule};

pub struct Registration {
    pub object: Vec<u8>,
    /// Its IR, without the images.
    pub text: String,
}

pub fn build(host: &Host, packages: &[Package]) -> Result<Registration> {
    let RegistrationModule { text, blobs } = model::registration_module(host, packages)?;
    let object =
        compile(host.triple, &text, &blobs).map_err(|cause| Error::compile("the registration object", cause))?;
    Ok(Registration { object, text })
}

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
