//! When a family's code may be generated in pieces.
//!
//! A target *family*, such as NVIDIA's GPUs or AMD's, is all the targets that share one LLVM backend and one linker.
//!
//! A *slice* is a module that is optimized as a whole. To generate its code in parallel, offlink may then cut the slice
//! into *pieces*, each of which becomes an object. Every family keeps one rule: each kernel gets the same resource
//! usage and metadata from the cut slice as from the uncut one.

use crate::formats;
use crate::llvm::{self, Machine, Module, Value};
use bytes::Bytes;

pub trait PieceRules: Sync {
    /// Returns the number of IR instructions that offlink aims to put in a piece. Only a very large slice gets larger
    /// pieces. At this size, the fixed cost of compiling a piece is about a tenth of its compile time.
    fn usual_size(&self) -> u64;

    /// Prepares `module` for the cut, by running the code generation passes that need the whole module. Returns whether
    /// the remaining passes may run on pieces. If not, the module stays one object.
    fn lower(&self, machine: &Machine, module: &mut Module) -> llvm::Result<bool>;

    /// Runs on a *shard*, which has some of a slice's functions, those passes of [`Self::lower`] that change a
    /// function's instructions. Returns `false` where that method would.
    fn lower_shard(&self, _machine: &Machine, _module: &mut Module) -> llvm::Result<bool> {
        Ok(true)
    }

    /// Runs on a shard the [late passes](llvm::PipelineStage) of `pipeline` that change a function's instructions.
    fn run_late_passes_on_shard(&self, _machine: &Machine, _module: &mut Module, _pipeline: &str) -> llvm::Result<()> {
        Ok(())
    }

    /// Returns whether the generic pointer `parameter` is to get `address_space`, which is that of the variables that
    /// all its callers pass. In one module, the late passes would do that.
    fn propagates_address_space(&self, _parameter: Value, _address_space: u32) -> bool {
        false
    }

    /// Returns whether LLVM, and not the device linker, assigns the addresses of the variables in shared memory.
    fn lays_out_shared_memory(&self) -> bool {
        false
    }

    /// Returns whether all that is in `module`, after [`Self::lower`], is known to get the same code in pieces. If not,
    /// the module stays one object.
    fn can_cut(&self, module: &Module) -> bool;

    /// Returns whether a function may be in another piece than its direct callers. The callers' pieces are then
    /// compiled after the function's piece. That needs a way to tell the backend all that it would know of a callee in
    /// the same object. Otherwise all functions that are connected by direct calls stay in one piece.
    fn calls_may_cross(&self) -> bool;

    /// Returns the kernels whose launch bounds may change the code of any function in the same object that makes calls.
    /// If such a kernel makes a direct call, offlink keeps it in one piece with every function that makes one.
    fn kernels_that_affect_callers<'m>(&self, _module: &'m Module) -> Vec<Value<'m>> {
        Vec::new()
    }

    /// Returns whether the backend leaves an `available_externally` variable undefined, as LLVM's language reference
    /// says. A piece can then see the value of a variable that another piece defines. Otherwise offlink does not cut a
    /// slice in which a piece would need such a value.
    fn can_import_values(&self) -> bool;

    /// Returns whether `variable` only stands for an address that the backend assigns, as AMD's LDS variables do. The
    /// linker never sees such a variable, so each piece that uses it gets a copy.
    fn is_only_an_address(&self, _variable: Value) -> bool {
        false
    }

    /// Returns `object` without the padding after its code, which is needed only if no other code follows. offlink
    /// applies this to each object of a slice that precedes the slice's last object with code.
    fn without_end_padding(&self, object: &Bytes) -> formats::Result<Bytes> {
        Ok(object.clone())
    }
}
