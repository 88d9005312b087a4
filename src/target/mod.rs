//! Targets, which of them go together, and what differs between their families.

pub mod amdgpu;
pub mod cpu;
pub mod needs;
pub mod nvptx;
pub mod occupancy;
pub mod spirv;

use crate::llvm::{self, Machine, MachineSpec};
use std::collections::{BTreeMap, BTreeSet, HashSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Nvptx,
    Amdgpu,
    Cpu,
    Spirv,
    Unsupported,
}

const CPUS: [&str; 9] =
    ["x86_64", "i386", "i686", "aarch64", "aarch64_be", "powerpc64", "powerpc64le", "s390x", "loongarch64"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    pub triple: String,
    /// A processor, with AMD's `:feature+` suffixes if any. `generic` or empty fits every processor.
    pub arch: String,
}

impl std::fmt::Display for Target {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(if self.is_generic() { &self.triple } else { &self.arch })
    }
}

/// The first part of a triple. The rest is spelled in too many ways to tell targets apart.
pub fn machine_of(triple: &str) -> &str {
    triple.split('-').next().unwrap_or_default()
}

/// Whether the triple of an offload header is at odds with that of its code, and not just another spelling of it.
pub fn contradicts(header: &str, code: &str) -> bool {
    let family = Target::new(header, "").family();
    // Vendors' libraries leave parts open, or call them `gpulibs`.
    let part = |triple: &str, at| {
        let normal = llvm::normalize_triple(triple);
        normal.split('-').nth(at).filter(|part| !["", "unknown", "gpulibs"].contains(part)).map(str::to_owned)
    };
    let differ = |at| part(header, at).zip(part(code, at)).is_some_and(|(stated, own)| stated != own);
    let (vendor, system, environment) = (1, 2, 3);
    match family {
        // The system decides the format of a code object.
        Family::Amdgpu => differ(vendor) || part(code, system).is_some_and(|own| Some(own) != part(header, system)),
        Family::Nvptx => differ(vendor) || differ(system),
        // Each distribution is a vendor of its own.
        Family::Cpu => differ(system) || differ(environment),
        Family::Spirv | Family::Unsupported => false,
    }
}

impl Target {
    pub fn new(triple: &str, arch: &str) -> Self {
        Self { triple: triple.to_owned(), arch: arch.to_owned() }
    }

    /// The target that a GPU's name implies.
    pub fn for_gpu(arch: &str) -> Option<Self> {
        let triple = [("sm_", "nvptx64-nvidia-cuda"), ("gfx", "amdgcn-amd-amdhsa")]
            .into_iter()
            .find(|(start, _)| arch.starts_with(start));
        triple.map(|(_, triple)| Self::new(triple, arch))
    }

    pub fn family(&self) -> Family {
        match machine_of(&self.triple) {
            "nvptx" | "nvptx64" => Family::Nvptx,
            "amdgcn" => Family::Amdgpu,
            machine if machine.starts_with("spir64") || machine.starts_with("spirv64") => Family::Spirv,
            machine if CPUS.contains(&machine) || machine.starts_with("ppc64") => Family::Cpu,
            _ => Family::Unsupported,
        }
    }

    pub fn is_gpu(&self) -> bool {
        matches!(self.family(), Family::Nvptx | Family::Amdgpu)
    }

    pub fn is_generic(&self) -> bool {
        matches!(self.arch.as_str(), "" | "generic")
    }

    /// Empty for a generic target.
    pub fn processor(&self) -> &str {
        if self.is_generic() { "" } else { self.arch.split(':').next().unwrap_or_default() }
    }

    /// The settings of a target ID, such as `xnack+`.
    fn settings(&self) -> impl Iterator<Item = &str> {
        self.arch.split(':').skip(1)
    }

    /// Whether code for `other` can be part of this target's image.
    pub fn accepts(&self, other: &Self) -> bool {
        let clashes =
            |setting: &str| self.settings().any(|own| own != setting && setting_name(own) == setting_name(setting));
        machine_of(&self.triple) == machine_of(&other.triple)
            && (other.is_generic() || self.processor() == other.processor() && !other.settings().any(clashes))
    }

    /// Says why nothing can be compiled for this target, if so.
    pub fn check(&self) -> Result<(), String> {
        if self.family() == Family::Unsupported {
            return Err(format!("offlink cannot link device code for `{}`", self.triple));
        }
        if self.family() == Family::Spirv {
            // What can be done with such code depends on what is asked for.
            return Ok(());
        }
        if self.is_generic() {
            let advice = "its device code is for no particular GPU: link it with code built with --offload-arch";
            return if self.is_gpu() { Err(advice.into()) } else { Ok(()) };
        }
        let machine = Machine::new(&MachineSpec { triple: self.triple.clone(), ..MachineSpec::default() })?;
        let known_setting = |setting| ["xnack+", "xnack-", "sramecc+", "sramecc-"].contains(&setting);
        if machine.knows_processor(self.processor()) && self.settings().all(known_setting) {
            return Ok(());
        }
        Err(format!("unknown architecture `{}` for {} in LLVM {}", self.arch, self.triple, llvm::version()))
    }

    /// The functions that compiling may add calls to, though no bitcode calls them.
    pub fn late_calls(&self) -> HashSet<String> {
        let own: &[&str] = match self.family() {
            Family::Amdgpu => &amdgpu::LATE_CALLS,
            Family::Cpu => &cpu::LATE_REFERENCES,
            Family::Nvptx => &[],
            Family::Spirv | Family::Unsupported => return HashSet::new(),
        };
        // The optimizer assumes no C library on a GPU.
        let known_to_llvm = llvm::library_functions(&self.triple, !self.is_gpu());
        known_to_llvm.into_iter().chain(own.iter().map(|&name| name.to_owned())).collect()
    }

    /// Whether the driver or the device linker defines `symbol`.
    pub fn supplies(&self, symbol: &str) -> bool {
        match self.family() {
            Family::Nvptx => nvptx::driver_supplies(symbol),
            Family::Spirv => spirv::runtime_supplies(symbol),
            _ => {
                ["__start_", "__stop_", "__init_array_", "__fini_array_"].iter().any(|start| symbol.starts_with(start))
            }
        }
    }
}

fn setting_name(setting: &str) -> &str {
    setting.trim_end_matches(['+', '-'])
}

/// The fewest targets that between them accept all of `wanted`, each as specific as its inputs need.
/// The result does not depend on the order of `wanted`.
pub fn join<'a>(wanted: impl IntoIterator<Item = &'a Target>) -> Vec<Target> {
    let mut by_processor: BTreeMap<(&str, &str), BTreeSet<&Target>> = BTreeMap::new();
    for target in wanted {
        by_processor.entry((machine_of(&target.triple), target.processor())).or_default().insert(target);
    }
    let mut joined = BTreeSet::new();
    for (&(machine, processor), group) in &by_processor {
        let Some(&last) = group.last() else { continue };
        if processor.is_empty() {
            if !by_processor.keys().any(|&(other, processor)| other == machine && !processor.is_empty()) {
                joined.insert(last.clone());
            }
            continue;
        }
        // Each way to set the features that some input sets is a target, if inputs that fit it ask for all of it.
        let mut choices: Vec<BTreeSet<&str>> = vec![BTreeSet::new()];
        for setting in group.iter().flat_map(|target| target.settings()).collect::<BTreeSet<_>>() {
            let free =
                choices.iter().filter(|choice| choice.iter().all(|made| setting_name(made) != setting_name(setting)));
            let extended: Vec<_> =
                free.map(|choice| choice.iter().copied().chain([setting]).collect()).take(64).collect();
            choices.extend(extended);
        }
        choices.retain(|choice| {
            let fitting = group.iter().filter(|target| target.settings().all(|setting| choice.contains(setting)));
            fitting.flat_map(|target| target.settings()).collect::<BTreeSet<_>>() == *choice
        });
        for choice in
            choices.iter().filter(|choice| !choices.iter().any(|other| other != *choice && other.is_superset(choice)))
        {
            let arch: Vec<&str> = std::iter::once(processor).chain(choice.iter().copied()).collect();
            joined.insert(Target::new(&last.triple, &arch.join(":")));
        }
    }
    // The order in which clang-linker-wrapper registers them.
    joined.into_iter().rev().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compatible_targets_join_in_any_order() {
        let cases: [(&[&str], &[&str]); 6] = [
            (&["gfx90a", "gfx90a:xnack+"], &["gfx90a:xnack+"]),
            (&["gfx90a:xnack+", "gfx90a:sramecc+"], &["gfx90a:sramecc+:xnack+"]),
            (&["gfx90a:xnack+", "gfx90a", "gfx90a:xnack-"], &["gfx90a:xnack-", "gfx90a:xnack+"]),
            (
                &["gfx90a:sramecc+:xnack+", "gfx90a:sramecc-:xnack-"],
                &["gfx90a:sramecc-:xnack-", "gfx90a:sramecc+:xnack+"],
            ),
            (&["generic", "gfx908", "gfx90a"], &["gfx90a", "gfx908"]),
            (&["generic"], &["generic"]),
        ];
        for (given, expected) in cases {
            let mut targets: Vec<Target> = given.iter().map(|arch| Target::new("amdgcn-amd-amdhsa", arch)).collect();
            for _ in 0..targets.len() {
                targets.rotate_left(1);
                assert_eq!(join(&targets).iter().map(|target| &target.arch).collect::<Vec<_>>(), expected);
            }
        }
    }
}
