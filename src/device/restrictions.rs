//! Finds what the user's own LLVM options, passes, plugins and assembler options rule out for one target.
//!
//! offlink divides a program into *slices*, which are optimized separately. It *cuts* a large optimized slice into
//! pieces, whose code is generated separately. It *caches* the results of slices and pieces.
//!
//! Each of the three features makes an assumption that a setting can break. Slicing assumes that no pass needs the
//! whole program. Cutting assumes that the backend compiles each function on its own. Caching assumes that compiling
//! prints nothing, and reads nothing but its inputs.

use crate::job::Settings;
use crate::options::SliceMode;
use crate::target::Family;
use crate::target::effects::{self, Effect};

/// The reasons against slicing, cutting and caching. Each names the first setting that rules the feature out, and is
/// `None` if no setting does.
#[derive(Default)]
pub struct Restrictions {
    pub against_slicing: Option<String>,
    pub against_cutting: Option<String>,
    pub against_caching: Option<String>,
}

impl Restrictions {
    /// Looks up the effect of each of the user's `settings` on the targets of `family`, such as NVPTX or AMDGPU. `mode`
    /// is the slice mode that the user chose.
    pub fn new(family: &Family, settings: &Settings, mode: SliceMode) -> Self {
        let mut restrictions = Self::default();
        for plugin in &settings.plugins {
            restrictions.add(&format!("the pass plugin {}", plugin.display()), Effect::Unknown, mode);
        }
        for option in &settings.llvm_options {
            restrictions.add(&format!("the LLVM option {option}"), effects::llvm_option_effect(family, option), mode);
        }
        for (pass, effect) in effects::pipeline_effects(&settings.pipeline) {
            restrictions.add(&format!("the pass `{pass}`"), effect, mode);
        }
        if let Some(rules) = family.assembler
            && let Some(assembler) = &settings.assembler
        {
            for (option, effect) in rules.effects(&assembler.extra_args) {
                restrictions.add(&format!("the assembler option {option}"), effect, mode);
            }
        }
        restrictions
    }

    /// Records what a setting with `effect` rules out. `setting` names it in the reason.
    fn add(&mut self, setting: &str, effect: Effect, mode: SliceMode) {
        let reason = match effect {
            Effect::Local => return,
            Effect::ModuleWide => format!("{setting} acts across the functions of a module"),
            Effect::WholeProgram => format!("{setting} needs the whole program"),
            Effect::Prints => format!("{setting} prints while LLVM compiles"),
            Effect::Unknown => format!("offlink does not know what {setting} does"),
        };

        // LLVM does not say which options and passes assume a whole program, so by default an unknown setting rules out
        // slicing. A user who asks for `--offlink-slice=kernel` is trusted to know that the setting is safe.
        if effect == Effect::WholeProgram || (effect == Effect::Unknown && mode != SliceMode::Kernel) {
            self.against_slicing.get_or_insert(reason.clone());
        }
        if effect == Effect::Prints || effect == Effect::Unknown {
            self.against_caching.get_or_insert(reason.clone());
        }
        // Only a setting with a local effect allows cutting.
        self.against_cutting.get_or_insert(reason);
    }
}
