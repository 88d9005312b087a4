//! When a family's code may be generated in pieces.
//!
//! A *slice* is a module that is optimized as a whole. To generate its code in parallel, offlink may then cut it into
//! *pieces*, each of which becomes an object. Every family keeps one rule: a cut slice gives each kernel what the
//! uncut slice gives it.

use crate::formats;
use crate::llvm::{self, Machine, Module, Value};
use bytes::Bytes;

pub trait PieceRules: Sync {
    /// Returns the number of instructions at which a piece's fixed cost is about a tenth of its compile time.
    fn usual_size(&self) -> u64;

    /// Runs the code generation passes that need the whole module. Returns whether the others may run on pieces.
    fn lower(&self, machine: &Machine, module: &mut Module) -> llvm::Result<bool>;

    /// Returns whether the lowered `module` holds only what is known to get the same code in pieces.
    fn can_cut(&self, module: &Module) -> bool;

    /// Returns whether a function may be in another piece than its direct callers, which then wait for it. That needs
    /// a way to tell the backend all that it would know of a callee in the same object.
    fn calls_may_cross(&self) -> bool;

    /// Returns the kernels whose launch bounds may change the code of any function in their object that makes calls.
    fn kernels_that_affect_callers<'m>(&self, _module: &'m Module) -> Vec<Value<'m>> {
        Vec::new()
    }

    /// Returns whether the backend leaves an `available_externally` variable undefined, as LLVM's language reference
    /// says. A piece can then see the value of a variable that another piece defines.
    fn can_import_values(&self) -> bool;

    /// Returns whether the linker never sees `variable`, so that each piece that uses it has its own copy.
    fn is_only_an_address(&self, _variable: Value) -> bool {
        false
    }

    /// Returns `object` without the padding that it needs only if no other code follows it in the image.
    fn without_end_padding(&self, object: &Bytes) -> formats::Result<Bytes> {
        Ok(object.clone())
    }
}
