//! What a family's backend and linker demand of slicing.
//!
//! Slicing divides a program into *slices*: modules that are optimized and compiled independently, each with some of
//! the kernels and its own copies of what they use. The answers here say what a slice must hold, what is not worth
//! compiling, and what must not be copied.

pub trait SlicingRules: Sync {
    /// Returns the symbols that code generation may add references to, beyond LLVM's own list of libcalls.
    fn libcalls(&self) -> &'static [&'static str] {
        &[]
    }

    /// Returns the address space of a memory that is too small for each slice to have its own copy of a variable.
    fn scarce_address_space(&self) -> Option<u32> {
        None
    }

    /// Returns whether the linker discards the functions that no kernel reaches, so that compiling them is wasted.
    fn linker_drops_unreached_functions(&self) -> bool {
        false
    }

    /// Returns whether the linker gives a kernel with an indirect call the resources of every address-taken function
    /// in the image.
    fn linker_follows_pointers(&self) -> bool {
        false
    }

    /// Returns whether a global symbol may be called `name`. LLVM fixes only the invalid names of local symbols.
    fn is_valid_global_name(&self, _name: &str) -> bool {
        true
    }
}
