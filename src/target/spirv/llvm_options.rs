//! What the options of LLVM's SPIR-V backend are [known to do](crate::target::effects).

use crate::target::effects::Effect::{ModuleWide, Prints};
use crate::target::effects::EffectTable;

pub const TABLE: EffectTable = &[
    // Options that decide what a module declares. offlink itself passes `spirv-ext` for DPC++.
    (
        ModuleWide,
        "avoid-spirv-capabilities spirv-emit-op-names spirv-ext spv-allow-unknown-intrinsics
         spv-emit-nonsemantic-debug-info spirv-fp-contract spirv-preserve-auxdata",
    ),
    (Prints, "spv-dump-deps"),
];
