//! Which floating-point operations a family's backend has code for, and how its vendor's math library is found and
//! called.
//!
//! A target *family*, such as NVIDIA's GPUs or AMD's, is all the targets that share one LLVM backend and one linker.

use crate::llvm::{Module, Operation};
use crate::symbols::BackendCode;
use crate::target::Target;
use crate::tools::Tools;
use std::path::PathBuf;

pub trait MathRules: Sync {
    /// Returns what code the backend has for `operation`, which is in `module`.
    fn backend_code(&self, operation: &Operation, module: &Module) -> BackendCode;

    fn library(&self) -> &'static MathLibrary;

    /// Searches for the library's bitcode where clang does.
    fn find_library(&self, tools: &Tools) -> Option<PathBuf>;

    /// Returns the library's name for C's function `stem`, such as `sin`, on numbers of `bits` bits.
    fn function_name(&self, stem: &str, bits: u32, mode: MathMode) -> String;

    /// Returns IR that defines the variables from which the library reads `target` and `mode`.
    fn control_variables(&self, _target: &Target, _mode: MathMode) -> String {
        String::new()
    }

    /// Tells the library's functions in `module` of `target` and `mode`, if they learn of those in another way.
    fn configure(&self, _module: &mut Module, _target: &Target, _mode: MathMode) {}
}

/// A vendor's library of math functions, in bitcode.
pub struct MathLibrary {
    /// What messages call the library.
    pub name: &'static str,
    /// How the name of each of its functions starts.
    pub prefix: &'static str,
    /// What the user should do if the library is not found.
    pub remedy: &'static str,
    /// IR that defines those of C's functions that the library has with other parameters than C's. It is a template, as
    /// `device_library/template.rs` describes.
    pub adapters: &'static str,
}

/// What a call allows the math library to do.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct MathMode {
    pub is_approximate: bool,
    /// No argument or result is an infinity or a NaN.
    pub is_finite: bool,
    pub flushes_denormals: bool,
}
