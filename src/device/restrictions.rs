//! What the user's own options, passes and plugins rule out for one target: slicing, cutting or caching.

use crate::job::Settings;
use crate::options::SliceMode;
use crate::target::Family;
use crate::target::effects::{self, Effect};

/// Each field is `None` if nothing stands in the way. Otherwise it names the first setting that does, and says why.
#[derive(Default)]
pub struct Restrictions {
    pub against_slicing: Option<String>,
    pub against_cutting: Option<String>,
    pub against_caching: Option<String>,
}

impl Restrictions {
    /// `mode` is the one that the user chose.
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

    fn add(&mut self, setting: &str, effect: Effect, mode: SliceMode) {
        let reason = match effect {
            Effect::Local => return,
            Effect::ModuleWide => format!("{setting} acts across the functions of a module"),
            Effect::WholeProgram => format!("{setting} needs the whole program"),
            Effect::Prints => format!("{setting} prints while LLVM compiles"),
            Effect::Unknown => format!("offlink does not know what {setting} does"),
        };
        // Nothing in LLVM marks what assumes a whole program, so the default takes no chance. Whoever asks for the
        // finest slices vouches for the settings that offlink does not know.
        if effect == Effect::WholeProgram || effect == Effect::Unknown && mode != SliceMode::Kernel {
            self.against_slicing.get_or_insert(reason.clone());
        }
        if effect == Effect::Prints || effect == Effect::Unknown {
            self.against_caching.get_or_insert(reason.clone());
        }
        self.against_cutting.get_or_insert(reason);
    }
}
