//! What a family says about cutting an optimized module into pieces, whose code is generated apart.
//!
//! The rule for each family: a cut slice gives each kernel what the uncut slice gives it.

use crate::formats;
use crate::llvm::{self, Machine, Module, Value};
use bytes::Bytes;

pub trait PieceRules: Sync {
    /// The instructions of a piece whose fixed cost is about a tenth of its time.
    fn usual_size(&self) -> u64;

    /// Runs the passes of code generation that need the whole module. Returns whether the others may run on pieces.
    fn lower(&self, machine: &Machine, module: &mut Module) -> llvm::Result<bool>;

    /// Whether the lowered `module` holds only what is known to get the same code in pieces.
    fn allow(&self, module: &Module) -> bool;

    /// Whether a function may be in another piece than its direct callers, which then wait for it. That needs a way
    /// to tell the backend all that it would know of a callee in its own object.
    fn calls_may_cross(&self) -> bool;

    /// The kernels whose launch bounds may change the code of any function in their object that makes calls.
    fn kernels_that_affect_callers<'m>(&self, _module: &'m Module) -> Vec<Value<'m>> {
        Vec::new()
    }

    /// Whether the backend leaves an `available_externally` variable undefined, as LLVM's language reference says.
    fn can_import_values(&self) -> bool;

    /// Whether the linker never sees `variable`, so that each piece that uses it has its own copy.
    fn is_only_an_address(&self, _variable: Value) -> bool {
        false
    }

    /// `object`, without what it needs only if no other code follows it in the image.
    fn without_end_padding(&self, object: &Bytes) -> formats::Result<Bytes> {
        Ok(object.clone())
    }
}
