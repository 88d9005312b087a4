//! What the options of ptxas are [known to do](crate::target::effects). Each has a long name and a short one.

use crate::target::effects::Effect::{self, Local, ModuleWide, Unknown, WholeProgram};
use crate::target::effects::{EffectTable, look_up, option_name};

const FLAGS: EffectTable = &[
    (
        Local,
        "O0 O1 O2 O3 annotate c compile-only compiler-annotations device-debug disable-optimizer-constants
         disable-optimizer-consts dont-merge-basicblocks g g-tensor-memory-access-check g-tmem-access-check
         generate-line-info legacy-bar-warp-wide-behavior lineinfo make-errors-visible-at-exit no-bb-merge
         opt-fp-atomics optimize-float-atomics preserve-relocs ret-end return-at-end sp-bounds-check
         suppress-debug-info",
    ),
    // What ptxas says is kept with the object. With -c, it says it of each function without its callees.
    (
        Local,
        "Werror disable-warnings suppress-async-bulk-multicast-advisory-warning suppress-double-demote-warning
         suppress-stack-size-warning v verbose w warn-double-usage warn-lmem-usage warn-on-double-precision-use
         warn-on-local-memory-usage warn-on-spills warn-spills warning-as-error",
    ),
    // These change the registers that a kernel may have, which its callees in other pieces would not be told.
    (ModuleWide, "astoolspatch compile-as-tools-patch override-directive-values"),
];

/// The value follows `=`, or is the next word.
const WITH_VALUE: EffectTable = &[
    (
        Local,
        "O Ofast-compile Ofc allow-expensive-optimizations def-load-cache def-store-cache device-stack-protector dlcm
         dscm flcm fmad force-load-cache force-store-cache fscm opt-level regUsageLevel register-usage-level
         split-compile",
    ),
    // The limit of a piece takes account of these.
    (Local, "device-function-maxrregcount maxrregcount"),
    // These are limits that the limit of a piece does not take account of.
    (ModuleWide, "func-maxrregcount maxntid minnctapersm"),
    // ptxas fails on a module that lacks the kernel.
    (WholeProgram, "e entry"),
];

/// Each option among `words`, with its value, and its effect.
pub fn effects(words: &[String]) -> Vec<(String, Effect)> {
    let mut effects = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let mut option = word.clone();
        let name = option_name(word);
        let effect = if !word.starts_with('-') {
            // ptxas takes it for another input.
            Unknown
        } else if let Some(effect) = look_up(WITH_VALUE, name) {
            if !word.contains('=') {
                option = format!("{word}={}", words.next().map_or("", String::as_str));
            }
            if is_limit_by_name(&option) { ModuleWide } else { effect }
        } else {
            look_up(FLAGS, name).unwrap_or(Unknown)
        };
        effects.push((option, effect));
    }
    effects
}

/// Only ptxas knows how many registers these stand for.
fn is_limit_by_name(option: &str) -> bool {
    option.ends_with("=archmin") || option.ends_with("=archmax")
}
