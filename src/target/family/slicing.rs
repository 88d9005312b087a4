//! What a family's backend and linker demand of slicing.
//!
//! A target *family*, such as NVIDIA's GPUs or AMD's, is all the targets that share one LLVM backend and one linker.
//!
//! Slicing divides a program into *slices*: modules that are optimized and compiled independently, each with some of
//! the kernels and its own copies of what those kernels use. Code that must not be copied goes into one slice, the
//! *anchor*, with the kernels that use it. The answers here say what a slice must hold, what is not worth compiling,
//! and what must not be copied.

pub trait SlicingRules: Sync {
    /// Returns the symbols that code generation may add references to, beyond LLVM's own list of libcalls. Slicing must
    /// keep their definitions though no bitcode refers to them.
    fn libcalls(&self) -> &'static [&'static str] {
        &[]
    }

    /// Returns the address space of a memory that is too small for each slice to have its own copy of a variable.
    /// Slicing never copies a variable in that address space.
    fn scarce_address_space(&self) -> Option<u32> {
        None
    }

    /// Returns whether the linker discards the functions that no kernel reaches, even visible ones. Slicing then leaves
    /// such functions out, unless the output is a library or is relocatable.
    fn linker_drops_unreached_functions(&self) -> bool {
        false
    }

    /// Returns whether the linker gives a kernel with an indirect call the resources of every address-taken function,
    /// in whichever slice.
    ///
    /// At `-O0`, OpenMP's runtime still makes indirect calls, so such a linker would give a kernel the shared memory of
    /// every slice's copy of that runtime. Slicing then puts the runtime's indirect calls in the anchor.
    fn linker_follows_pointers(&self) -> bool {
        false
    }

    /// Returns whether the family's assembler and linker accept `name` for a global symbol.
    ///
    /// LLVM fixes an invalid name only if the symbol is local. So when offlink makes a local symbol global, to share it
    /// between objects, offlink itself must replace an invalid name.
    fn is_valid_global_name(&self, _name: &str) -> bool {
        true
    }
}
