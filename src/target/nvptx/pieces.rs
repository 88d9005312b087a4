//! When an NVPTX module may be cut into *pieces*: groups of functions that are compiled to separate cubins.

use super::Nvptx;
use super::ir::ANNOTATIONS;
use crate::llvm::{self, Machine, Module, Value};
use crate::target::PieceRules;

/// Generic, global, shared and constant memory, whose variables nvlink places.
const LINKED_ADDRESS_SPACES: [u32; 4] = [0, 1, 3, 4];

/// The names of the attributes and annotations that bound a launch.
const LAUNCH_BOUNDS: [&str; 4] = ["maxntid", "reqntid", "minctasm", "maxnreg"];

impl PieceRules for Nvptx {
    /// Returns the number of IR instructions to aim for in a piece.
    fn usual_size(&self) -> u64 {
        2048
    }

    /// Runs no pass, since the backend's module passes treat a declaration as they treat its definition.
    ///
    /// But ptxas allocates a function's registers differently if the function's own object takes its address. So this
    /// marks the address-taken functions, and each piece later takes the addresses of those that it defines.
    fn lower(&self, _machine: &Machine, module: &mut Module) -> llvm::Result<bool> {
        module.mark_address_taken();
        Ok(true)
    }

    fn can_cut(&self, module: &Module) -> bool {
        let is_linked = |variable: Value| LINKED_ADDRESS_SPACES.contains(&variable.address_space());
        module.symbols().into_iter().filter(|value| value.is_variable()).all(is_linked)
    }

    /// Returns the kernels that have launch bounds. If an object holds such a kernel and its callees, ptxas has been
    /// seen to save different registers even in a function that makes calls and that the kernel does not reach.
    fn kernels_that_affect_callers<'m>(&self, module: &'m Module) -> Vec<Value<'m>> {
        let has_attribute =
            |kernel: &Value| LAUNCH_BOUNDS.iter().any(|name| kernel.attribute(&format!("nvvm.{name}")).is_some());
        let mut bounded: Vec<Value> = module.symbols().into_iter().filter(has_attribute).collect();

        // Older releases of LLVM have a row of annotations in place of each attribute: a symbol, then names and
        // numbers.
        for row in module.named_metadata(ANNOTATIONS) {
            let mut names = row.iter().flatten().filter_map(|field| field.as_metadata_string());
            if names.any(|name| LAUNCH_BOUNDS.iter().any(|bound| name.starts_with(bound)))
                && let Some(kernel) = row[0]
            {
                bounded.push(kernel);
            }
        }
        bounded
    }

    /// A piece cannot hold the value of another piece's variable, since the backend prints an `available_externally`
    /// variable as a weak definition.
    fn can_import_values(&self) -> bool {
        false
    }

    /// A function must stay in the piece of its direct callers. Within one object, ptxas lets a caller use the
    /// registers that its callees leave alone, and gives a callee the launch bounds of its callers. There is no way to
    /// tell ptxas either fact about a function in another object.
    fn calls_may_cross(&self) -> bool {
        false
    }
}
