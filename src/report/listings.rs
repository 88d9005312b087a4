//! The PTX or assembly of each function, for the HTML report.

use crate::catalog::Image;
use crate::device::{Compiled, Linked};
use crate::error::Result;
use crate::formats::{device_elf, ptx};
use crate::llvm;
use crate::session::Session;
use crate::target::{Family, Target};
use std::collections::HashMap;

/// For each slice of one target, the text of its functions by symbol. A finished image counts as one slice.
pub type Listings = Vec<HashMap<String, String>>;

pub fn of_link(session: &Session, linked: &Linked) -> Result<Listings> {
    session.workers.map(&linked.compiled, |Compiled { ptx, code, .. }| {
        let text = String::from_utf8_lossy(ptx);
        let from_ptx = ptx::functions(&text).into_iter().map(|(symbol, text)| (symbol.to_owned(), text.to_owned()));
        Ok(from_ptx.chain(disassemble(&linked.plan.job.target, code)).collect())
    })
}

pub fn of_image(image: &Image) -> Listings {
    vec![disassemble(&image.target, &image.bytes)]
}

fn disassemble(target: &Target, object: &[u8]) -> HashMap<String, String> {
    // LLVM has no disassembler for NVIDIA's code, and ends the process if asked for one for an unknown GPU.
    if target.family() == Family::Nvptx || target.check().is_err() {
        return HashMap::new();
    }
    let code = device_elf::contents(object).unwrap_or_default().into_iter().filter(|(_, content)| content.is_code);
    code.filter_map(|(symbol, content)| {
        Some((symbol.to_owned(), llvm::disassemble(&target.triple, target.processor(), content.bytes)?))
    })
    .collect()
}
