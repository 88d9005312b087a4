//! What the options of ptxas are [known to do](crate::target::effects). The tables list both the long and the short
//! name of an option.
//!
//! offlink may assemble one module as several objects, called *pieces*, and may give each piece a register limit of its
//! own.

use crate::target::effects::Effect::{self, Local, ModuleWide, Unknown, WholeProgram};
use crate::target::effects::{EffectTable, look_up, option_name};

/// The options that take no value.
const FLAGS: EffectTable = &[
    (
        Local,
        "O0 O1 O2 O3 annotate c compile-only compiler-annotations device-debug disable-optimizer-constants
         disable-optimizer-consts dont-merge-basicblocks g g-tensor-memory-access-check g-tmem-access-check
         generate-line-info legacy-bar-warp-wide-behavior lineinfo make-errors-visible-at-exit no-bb-merge
         opt-fp-atomics optimize-float-atomics preserve-relocs ret-end return-at-end sp-bounds-check
         suppress-debug-info",
    ),
    // Diagnostics, which are cached with the object. With -c, ptxas reports each function without its callees.
    (
        Local,
        "Werror disable-warnings suppress-async-bulk-multicast-advisory-warning suppress-double-demote-warning
         suppress-stack-size-warning v verbose w warn-double-usage warn-lmem-usage warn-on-double-precision-use
         warn-on-local-memory-usage warn-on-spills warn-spills warning-as-error",
    ),
    // Options that change the registers that a kernel may have, which its callees in other pieces would not be told.
    (ModuleWide, "astoolspatch compile-as-tools-patch override-directive-values"),
];

/// The options that take a value, after `=` or in the next argument.
const WITH_VALUE: EffectTable = &[
    (
        Local,
        "O Ofast-compile Ofc allow-expensive-optimizations def-load-cache def-store-cache device-stack-protector dlcm
         dscm flcm fmad force-load-cache force-store-cache fscm opt-level regUsageLevel register-usage-level
         split-compile",
    ),
    // Register limits that offlink reads, so that it never gives a piece a higher one.
    (Local, "device-function-maxrregcount maxrregcount"),
    // Limits that offlink does not read when it sets a piece's register limit.
    (ModuleWide, "func-maxrregcount maxntid minnctapersm"),
    // These options name a kernel, and ptxas fails on any module that lacks that kernel.
    (WholeProgram, "e entry"),
];

/// Returns each option among `args`, joined with its value, and its effect.
pub fn effects(args: &[String]) -> Vec<(String, Effect)> {
    let mut effects = Vec::new();
    let mut args = args.iter();
    while let Some(arg) = args.next() {
        let mut option = arg.clone();
        let name = option_name(arg);
        let effect = if !arg.starts_with('-') {
            // ptxas takes such an argument for another input.
            Unknown
        } else if let Some(effect) = look_up(WITH_VALUE, name) {
            if !arg.contains('=') {
                option = format!("{arg}={}", args.next().map(String::as_str).unwrap_or_default());
            }
            if is_symbolic_limit(&option) { ModuleWide } else { effect }
        } else {
            look_up(FLAGS, name).unwrap_or(Unknown)
        };
        effects.push((option, effect));
    }
    effects
}

/// Returns whether the value of `option` is a name for a number of registers that only ptxas knows. offlink cannot
/// compare a piece's register limit with such a value.
fn is_symbolic_limit(option: &str) -> bool {
    option.ends_with("=archmin") || option.ends_with("=archmax")
}
