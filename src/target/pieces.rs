//! What a family says about cutting an optimized module into pieces, whose code is generated apart.

use crate::formats;
use crate::llvm::{Machine, Module, RegisterMask, Value};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// The defaults suit a family whose linker sees to all that a call between objects needs.
pub trait PieceRules: Sync {
    /// The instructions of a piece whose fixed cost is about a tenth of its time.
    fn usual_size(&self) -> u64;

    /// Whether the backend makes right code of the pieces of `module`.
    fn allow(&self, _machine: &Machine, _module: &Module) -> bool {
        true
    }

    /// Whether the linker never sees `variable`, so that each piece that uses it has its own copy.
    fn is_only_an_address(&self, _variable: Value) -> bool {
        false
    }

    /// Whether a caller gets better code if it is known which registers its callees use.
    fn callers_wait_for_callees(&self) -> bool {
        false
    }

    /// `object`, without what it needs only if no other code follows it in the image.
    fn without_end_padding(&self, object: &Bytes) -> formats::Result<Bytes> {
        Ok(object.clone())
    }

    /// The kernels whose launch bounds limit the registers of their callees, unless the callees say so themselves.
    fn register_limits<'m>(&self, _module: &'m Module) -> Vec<(Value<'m>, u32)> {
        Vec::new()
    }
}

/// The calls between a piece and the others of its slice, where callers wait for callees.
#[derive(Default, Serialize, Deserialize)]
pub struct Crossings {
    /// What the functions that it calls in earlier pieces leave alone.
    pub callees: BTreeMap<String, RegisterMask>,
    /// Its own functions that later pieces call.
    pub entries: BTreeSet<String>,
}
