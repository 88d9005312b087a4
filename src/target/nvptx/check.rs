//! Checks that an *image*, which is a linked cubin, can launch each kernel. Also checks that the image gives each
//! kernel the registers and the stack of all that the kernel reaches by direct calls.
//!
//! nvlink adds those amounts up. The check adds them up again, from what ptxas recorded of each function.

use super::{Nvptx, cubin};
use crate::formats;
use crate::formats::device_elf::{self, LinkSymbol};
use crate::formats::resources::{CompiledFunction, KernelResources};
use crate::target::call_graph::CallGraph;
use crate::target::{ImageChecks, ImageReader, ObjectUsage, ResourceError, Target};
use std::collections::{BTreeMap, BTreeSet, HashMap};

impl ImageChecks for Nvptx {
    fn object_symbols<'a>(&self, object: &'a [u8]) -> formats::Result<Vec<LinkSymbol<'a>>> {
        cubin::symbols(object)
    }

    /// Returns the ordinary symbol table, since the driver reads that and not a dynamic one.
    fn loader_symbols<'a>(&self, image: &'a [u8]) -> formats::Result<Vec<LinkSymbol<'a>>> {
        cubin::symbols(image)
    }

    /// A launch needs a symbol that is marked as a kernel.
    fn can_launch(&self, kernel: &str, exported: &HashMap<&str, &LinkSymbol>) -> bool {
        exported.get(kernel).is_some_and(|symbol| cubin::is_kernel(symbol.flags))
    }

    /// Accepts `name` if ptxas made it up, or if an input declares it. nvlink has already failed on any undefined
    /// symbol that the driver does not define.
    fn leaves_to_driver(&self, name: &str, program_declares_it: &dyn Fn() -> bool) -> bool {
        name.starts_with(".nv.") || name.starts_with("__") || program_declares_it()
    }

    /// Needs only the image, since a cubin records the registers, the frame and the callees of each function.
    fn check_resource_usage(
        &self,
        _target: &Target,
        image: &[u8],
        _slices: &[Vec<&ObjectUsage>],
        expected_kernels: &BTreeSet<String>,
    ) -> Result<(), ResourceError> {
        let mut kernels: BTreeMap<String, KernelResources> =
            expected_kernels.iter().map(|kernel| (kernel.clone(), KernelResources::default())).collect();
        self.read_kernel_resources(image, &mut kernels)?;
        if let Some((kernel, _)) = kernels.iter().find(|(_, given)| given.registers.is_none()) {
            return Err(ResourceError::NotRecorded(kernel.clone()));
        }

        let elf_functions = device_elf::functions(image)?;
        let mut functions: Vec<CompiledFunction> = elf_functions.iter().map(CompiledFunction::new).collect();
        self.describe_functions(image, &elf_functions, &mut functions)?;

        let graph = CallGraph { callees: functions.iter().map(|function| function.callees.clone()).collect() };
        let registers = graph.max_reachable(|index| functions[index].resources.registers.unwrap_or(0).into());
        let chains = graph.deepest_chains(|index| functions[index].resources.frame_bytes.unwrap_or(0).into());

        for (index, function) in functions.iter().enumerate() {
            let kernel = &function.symbol;
            let Some(given) = kernels.get(kernel) else { continue };
            ResourceError::require(kernel, "registers", given.registers.unwrap_or(0).into(), registers[index])?;

            // The flag is unknown only if the image records no stack size for the kernel at all.
            if given.stack_unbounded.is_none() {
                return Err(ResourceError::NotRecorded(kernel.clone()));
            }
            // A stack of no known size is not checked. The driver gives such a kernel the limit that the program sets.
            if let Some(bytes) = given.stack_bytes {
                ResourceError::require(kernel, "bytes of stack", bytes.into(), chains[index].stack_bytes)?;
            }
        }
        Ok(())
    }
}
