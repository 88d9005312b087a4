//! Collects the PTX or assembly text of each function, for the HTML pages.

use crate::catalog::Image;
use crate::device::Linked;
use crate::error::Result;
use crate::formats::device_elf;
use crate::session::Session;
use crate::{llvm, names};
use std::collections::HashMap;
use std::collections::hash_map::Entry;

/// The text of the functions of one target, to be looked up with [`find`]. There is a map for each *slice*, a group of
/// kernels that is compiled as one module, since each slice has its own copy of a callee, and the copies may differ. A
/// finished image counts as one slice.
pub type Listings = Vec<HashMap<String, String>>;

/// Returns the text of the functions that a link compiled for one target.
pub fn from_link(session: &Session, linked: &Linked) -> Result<Listings> {
    let target = &linked.plan.link.target;
    session.workers.map(&linked.compiled, |slice| {
        let mut functions = HashMap::new();
        for object in slice.objects() {
            for (symbol, text) in target.family().images.listings(target, &object.assembly, &object.code) {
                // A large slice is cut into several objects, which adds a suffix to the names of its local functions.
                functions.insert(key(&names::strip_origin_suffix(&symbol)), text);
            }
        }
        Ok(functions)
    })
}

/// Returns the text of the functions in a finished image.
pub fn from_image(image: &Image) -> Listings {
    let target = &image.target;
    let by_symbol = target.family().images.listings(target, &[], &image.bytes);

    // The image has each slice's copy of a callee under the same symbol. Their sizes tell them apart.
    let mut copies: HashMap<&str, Vec<&[u8]>> = HashMap::new();
    for function in device_elf::functions(&image.bytes).unwrap_or_default() {
        copies.entry(function.name).or_default().push(function.code);
    }

    let mut functions = HashMap::new();
    for (symbol, text) in by_symbol {
        if let Some(copies) = copies.get(symbol.as_str())
            && copies.iter().any(|code| code.len() != copies[0].len())
        {
            for code in copies {
                if let Entry::Vacant(entry) = functions.entry(key_of_copy(&symbol, code.len()))
                    && let Some(text) = llvm::disassemble(&target.triple, target.processor(), code)
                {
                    entry.insert(text);
                }
            }
        }
        functions.insert(key(&symbol), text);
    }
    vec![functions]
}

/// Returns the text of the function `symbol`, whose size is `code_bytes`, from one map of a [`Listings`].
pub fn find<'a>(functions: &'a HashMap<String, String>, symbol: &str, code_bytes: Option<u32>) -> Option<&'a String> {
    if let Some(bytes) = code_bytes
        && let Some(text) = functions.get(&key_of_copy(symbol, bytes as usize))
    {
        return Some(text);
    }
    functions.get(&key(symbol)).or_else(|| functions.get(&key(&names::strip_origin_suffix(symbol))))
}

/// Returns a spelling of `symbol` that is the same in the IR and in PTX, which has no dots in names.
fn key(symbol: &str) -> String {
    symbol.replace("_$_", "_").replace('.', "_")
}

fn key_of_copy(symbol: &str, code_bytes: usize) -> String {
    format!("{symbol} {code_bytes}")
}
