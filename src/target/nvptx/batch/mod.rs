//! Joins the PTX of several kernels for one run of ptxas, and splits the cubin into one for each kernel.
//!
//! With `-c`, ptxas gives each function sections of its own, and refers to each variable through a relocation. So a
//! kernel's cubin is the sections of the functions that the kernel reaches, and their rows of a few tables.
//!
//! 1. [`text`] accepts a module only if it knows all that the module holds. It appends a *tag* to the module's names,
//!    since two members of a batch may use one name for different things.
//! 2. [`joined`] reads the cubin of the batch, and fails on any section, relocation or attribute that it does not know.
//! 3. [`share`] finds what belongs to each member, and puts that in an order which the other members do not affect.
//! 4. [`writer`] writes that as a cubin, without the tags.
//!
//! The members have only two things in common. One is the functions that the driver provides, such as `vprintf`. The
//! other is the *helpers*, which are functions that ptxas adds for instructions such as `div.rn.f64`. ptxas compiles a
//! helper under the tightest launch bounds of its callers, and then fits the callers to the helper's registers. So only
//! kernels with equal launch bounds share a batch.
//!
//! ptxas is closed source, so these rules rest on the tests `codegen::ptxas_batches` and not on proof.

mod elf;
mod frames;
mod joined;
mod share;
#[cfg(test)]
mod tests;
mod text;
mod tokens;
mod writer;

use super::{ptxas_options, sm_number};
use crate::target::effects::option_name;
use crate::target::{Assembled, AssemblerInput, AssemblerSettings, Batch};
use joined::JoinedCubin;
use share::Share;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use text::KernelModule;

/// From sm_100 on, a cubin holds a second form of its code, with tables whose format is not known.
const KNOWN_ARCHITECTURES: RangeInclusive<u32> = 70..=90;
/// What `ptxas --version` prints for the releases whose cubins are known.
const KNOWN_RELEASES: [&str; 2] = ["release 12.", "release 13."];
/// The options of ptxas that are known to treat each kernel of a batch as they treat that kernel alone.
const KNOWN_OPTIONS: [&str; 5] = ["O1", "O2", "O3", "fmad", "maxrregcount"];

/// The start of every tag.
const TAG_PREFIX: &str = "_offlinkmember";

/// Returns the groups of `inputs` that may share a run of ptxas.
pub fn group<'t>(settings: &AssemblerSettings, inputs: &[AssemblerInput<'t>]) -> Vec<Box<dyn Batch + 't>> {
    if !are_known(settings) {
        return Vec::new();
    }

    let mut batches: Vec<PtxBatch> = Vec::new();
    for (position, input) in inputs.iter().enumerate() {
        if input.scope.is_whole_program || input.scope.register_limit.is_some() {
            continue;
        }
        let Some(module) = KernelModule::parse(input.text) else { continue };
        let member = Member { position, module };
        match batches.iter_mut().find(|batch| batch.accepts(&member.module)) {
            Some(batch) => batch.members.push(member),
            None => batches.push(PtxBatch { members: vec![member] }),
        }
    }
    batches.into_iter().map(|batch| Box::new(batch) as Box<dyn Batch>).collect()
}

/// Returns whether the cubins that ptxas writes with `settings` are known well enough to be split.
pub fn are_known(settings: &AssemblerSettings) -> bool {
    let options = ptxas_options::effects(&settings.extra_args);
    options.iter().all(|(option, _)| option.starts_with('-') && KNOWN_OPTIONS.contains(&option_name(option)))
        // At -O0, ptxas puts its helpers in another order.
        && settings.level != Some(0)
        && !settings.line_info
        && sm_number(&settings.arch).is_some_and(|number| KNOWN_ARCHITECTURES.contains(&number))
        && KNOWN_RELEASES.iter().any(|release| settings.identity.version.contains(release))
}

struct PtxBatch<'t> {
    members: Vec<Member<'t>>,
}

struct Member<'t> {
    /// The member's index among the inputs.
    position: usize,
    module: KernelModule<'t>,
}

impl PtxBatch<'_> {
    fn accepts(&self, module: &KernelModule) -> bool {
        self.members.iter().all(|member| member.module.agrees_with(module))
    }

    /// Returns what is appended to the names of `member`. A member that is alone keeps its names.
    fn tag(&self, member: &Member) -> String {
        if self.members.len() == 1 { String::new() } else { format!("{TAG_PREFIX}{}_", member.position) }
    }
}

impl Batch for PtxBatch<'_> {
    fn members(&self) -> Vec<usize> {
        self.members.iter().map(|member| member.position).collect()
    }

    fn text(&self) -> Vec<u8> {
        let mut text = self.members[0].module.header().to_owned();
        for member in &self.members {
            member.module.append_body(&mut text, &self.tag(member));
        }
        text.into_bytes()
    }

    fn split(&self, assembled: &Assembled) -> Option<Vec<Assembled>> {
        let cubin = JoinedCubin::read(&assembled.object)?;
        let mut shares = Vec::new();
        for member in &self.members {
            shares.push(Share::find(&cubin, &member.module, self.tag(member))?);
        }
        if !share::cover(&cubin, &shares) {
            return None;
        }

        let mut results = Vec::new();
        for share in &shares {
            let mut spills = BTreeMap::new();
            for &function in &share.functions {
                let name = cubin.elf.symbols[function].name;
                if let Some(function_spills) = assembled.spills.get(name) {
                    spills.insert(share.without_tag(name), *function_spills);
                }
            }
            let object = writer::write(&cubin, share)?;
            results.push(Assembled { object, messages: assembled.messages.clone(), spills });
        }
        Some(results)
    }
}
