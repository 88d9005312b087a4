//! What the options of LLVM's NVPTX backend are [known to do](crate::target::effects).

use crate::target::effects::Effect::{Local, ModuleWide};
use crate::target::effects::EffectTable;

pub const TABLE: EffectTable = &[
    // Options that choose the instructions of one function.
    (
        Local,
        "disable-nvptx-ir-peephole disable-nvptx-load-store-vectorizer disable-nvptx-require-structured-cfg
         nvptx-approx-log2f32 nvptx-early-byval-copy nvptx-fma-level nvptx-mad-wide-opt nvptx-no-f16-math
         nvptx-no-f32x2 nvptx-prec-divf32 nvptx-prec-sqrtf32 nvptx-rsqrt-approx-opt nvptx-sched4reg nvptx-short-ptr
         nvptx-allow-ftz-atomics nvptx-traverse-address-aliasing-limit nvvm-reflect-add nvvm-reflect-enable",
    ),
    // Clang 20 passes this option for a direct link, and offlink sets it in every link.
    (Local, "nvptx-lower-global-ctor-dtor"),
    // Options that change the module pass for constructors, or how a callee's arguments are aligned.
    (ModuleWide, "nvptx-emit-init-fini-kernel nvptx-force-min-byval-param-align nvptx-lower-global-ctor-dtor-id"),
];
