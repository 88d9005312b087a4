//! The host object that holds the linked images, and registers them with their runtime at start-up.

mod ir;
mod openmp;
pub mod package;
mod runtime_api;
mod sycl;

use crate::error::{Error, Result};
use crate::formats::container::Model;
use crate::formats::entries::{Entry, Layout, Section};
use crate::inputs::Object;
use crate::llvm::{self, Context, FileType, Machine, MachineSpec};
use ir::Ir;
use package::Package;
use std::collections::BTreeSet;

/// What the registration object must know of the host link.
pub struct Host<'a> {
    pub triple: &'a str,
    /// The offload entries of the objects that the host linker takes.
    pub entries: &'a [(&'a Object, &'a Entry)],
    /// For `-r`: what ends the names of this link's entry sections, so that a later link leaves them alone.
    pub suffix: Option<&'a str>,
    /// The linker may drop sections that nothing refers to.
    pub collects_garbage: bool,
}

impl Host<'_> {
    fn entries_of(&self, model: Model) -> impl Iterator<Item = (&Object, &Entry)> {
        self.entries.iter().copied().filter(move |(_, entry)| entry.model == model)
    }

    /// The layouts of `model`'s records. With no records, any will do.
    fn layouts(&self, model: Model) -> BTreeSet<Layout> {
        let found: BTreeSet<Layout> = self.entries_of(model).map(|(_, entry)| entry.layout).collect();
        let usual = if llvm::MAJOR < 21 {
            Layout { section: Section::Own(model), wide: false }
        } else {
            Layout { section: Section::Shared, wide: true }
        };
        if found.is_empty() { BTreeSet::from([usual]) } else { found }
    }
}

pub struct Registration {
    pub object: Vec<u8>,
    /// Its IR, without the images.
    pub text: String,
}

pub fn build(host: &Host, packages: &[Package]) -> Result<Registration> {
    let mut ir = Ir::new(host);
    for package in packages {
        match package.model {
            Model::OpenMp => openmp::write(&mut ir, host, package)?,
            Model::Sycl => sycl::write(&mut ir, host, package),
            _ => runtime_api::write(&mut ir, host, package)?,
        }
    }
    let (text, blobs) = ir.finish();
    let compile = || {
        let context = Context::default();
        let machine =
            Machine::new(&MachineSpec { triple: host.triple.to_owned(), opt_level: 0, ..MachineSpec::default() })?;
        let mut module = context.parse("offlink.registration", text.as_bytes())?;
        machine.adopt(&mut module);
        for blob in blobs {
            let data = module.add_bytes("", blob.bytes, blob.section, blob.alignment);
            module.variable(&blob.name).into_iter().for_each(|placeholder| placeholder.replace_uses_with(data));
        }
        module.erase_unused();
        module.verify()?;
        machine.emit(&mut module, FileType::Object)
    };
    let object = compile().map_err(|cause| Error::Compile { what: "the registration object".into(), cause })?;
    Ok(Registration { object, text })
}
