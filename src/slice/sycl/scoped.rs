//! Keeps one instance of each device global that has `device_image_scope`.
//!
//! Such a variable lives in the program that the runtime builds from its image. The runtime builds several programs
//! from one image if that has specialization constants: one for the host's copies and the default values, one for
//! kernels that take no `kernel_handler`, and one for each other set of values. It also builds a new one when it
//! links an image with those that it imports from. So the entry points that use the variable get an image of their own,
//! which imports nothing from the others, wherever their image would otherwise be built twice.

use super::Splitter;
use crate::error::{Error, Result};
use crate::model::sycl::constants;
use crate::names::demangle;
use crate::options::sycl::HostCalls;
use crate::slice::graph::Node;
use std::collections::{BTreeSet, HashMap};

pub const IN_TWO_IMAGES: &str =
    "is a device_global with device_image_scope, and more than one device image uses it: split less finely";

/// What an entry point reaches, in any image.
struct Usage {
    entry: Node,
    /// The index of its group.
    group: usize,
    variables: BTreeSet<Node>,
    /// Those of the variables that it may write to.
    written: BTreeSet<Node>,
    reads_constants: bool,
}

impl Splitter<'_> {
    /// Takes the entry points that need an image of their own out of `groups`, and returns them by image.
    pub(super) fn isolate_scoped_variables(
        &self,
        groups: &mut Vec<Vec<Node>>,
        host: HostCalls,
    ) -> Result<Vec<Vec<Node>>> {
        if !self.definitions().any(|node| self.traits(node).is_image_scoped) {
            return Ok(Vec::new());
        }
        let mut usages = Vec::new();
        for (group, entries) in groups.iter().enumerate() {
            usages.extend(entries.iter().map(|&entry| self.usage(entry, group)));
        }

        let mut isolated = Vec::new();
        for sharers in sharing_variables(&usages) {
            let kernels: Vec<&Usage> =
                sharers.iter().copied().filter(|usage| self.graph.is_kernel(usage.entry)).collect();
            if kernels.iter().any(|kernel| kernel.group != kernels[0].group) {
                // They may need different devices, so they cannot be joined.
                self.refuse_writes_in_two_images(&kernels)?;
                continue;
            }
            self.refuse_visible_instances(&kernels, host)?;

            let entries: Vec<Node> = sharers.iter().map(|usage| usage.entry).collect();
            let group = sharers[0].group;
            let spans_groups = sharers.iter().any(|usage| usage.group != group);
            let others_read_constants = usages
                .iter()
                .any(|other| other.group == group && other.reads_constants && !entries.contains(&other.entry));
            if spans_groups || others_read_constants || self.options.allow_device_image_dependencies {
                isolated.push(entries);
            }
        }

        let moved: BTreeSet<Node> = isolated.iter().flatten().copied().collect();
        for entries in groups.iter_mut() {
            entries.retain(|entry| !moved.contains(entry));
        }
        if !isolated.is_empty() {
            groups.retain(|entries| !entries.is_empty());
        }
        Ok(isolated)
    }

    fn usage(&self, entry: Node, group: usize) -> Usage {
        let mut usage =
            Usage { entry, group, variables: BTreeSet::new(), written: BTreeSet::new(), reads_constants: false };
        for node in self.reach_without_imports(&[entry]) {
            usage.reads_constants |= constants::is_reader(&self.graph.symbol(node).name);
            for (target, may_write) in self.graph.edges(node) {
                if self.traits(target).is_image_scoped {
                    usage.variables.insert(target);
                    if may_write {
                        usage.written.insert(target);
                    }
                }
            }
        }
        usage
    }

    fn refuse_writes_in_two_images(&self, kernels: &[&Usage]) -> Result<()> {
        for writer in kernels {
            for &variable in &writer.written {
                if kernels.iter().any(|other| other.group != writer.group && other.variables.contains(&variable)) {
                    return Err(self.blame(variable, IN_TWO_IMAGES));
                }
            }
        }
        Ok(())
    }

    /// No split helps if one of the `kernels` that share variables itself reads a specialization constant. That is an
    /// error if the host or another kernel could miss a write.
    fn refuse_visible_instances(&self, kernels: &[&Usage], host: HostCalls) -> Result<()> {
        let Some(reader) = kernels.iter().find(|kernel| kernel.reads_constants) else { return Ok(()) };
        let variables: BTreeSet<Node> = kernels.iter().flat_map(|kernel| &kernel.variables).copied().collect();
        for variable in variables {
            let users = || kernels.iter().filter(|kernel| kernel.variables.contains(&variable));
            let has_reader = users().any(|kernel| kernel.reads_constants);
            let has_other = users().any(|kernel| !kernel.reads_constants);
            let device_writes = users().any(|kernel| kernel.written.contains(&variable));

            let host_takes_part = host.writes_globals || host.reads_globals && device_writes;
            let differs_from_host = has_other || host.sets_constants;
            let kernels_differ = has_reader && has_other && device_writes;
            if host_takes_part && differs_from_host || kernels_differ {
                return Err(self.cannot_have_one_instance(variable, reader.entry));
            }
        }
        Ok(())
    }

    fn cannot_have_one_instance(&self, variable: Node, kernel: Node) -> Error {
        let name = demangle(&self.graph.symbol(kernel).name);
        let file = &self.graph.unit(kernel).input.name;
        let fault = format!(
            "is a device_global with device_image_scope, and must share a device image with the kernel `{name}` of \
             {file}, which reads a specialization constant. The runtime would build that image more than once, each \
             time with another instance of the variable: drop device_image_scope, or pass the constant as an argument"
        );
        self.blame(variable, &fault)
    }
}

/// The entry points that use scoped variables, in sets that are connected by the variables which they share.
fn sharing_variables(usages: &[Usage]) -> Vec<Vec<&Usage>> {
    let mut users: HashMap<Node, Vec<usize>> = HashMap::new();
    for (index, usage) in usages.iter().enumerate() {
        for &variable in &usage.variables {
            users.entry(variable).or_default().push(index);
        }
    }
    let mut sets = Vec::new();
    for usage in usages {
        let mut members = BTreeSet::new();
        let mut pending = Vec::from_iter(&usage.variables);
        while let Some(variable) = pending.pop() {
            for index in users.remove(variable).unwrap_or_default() {
                if members.insert(index) {
                    pending.extend(&usages[index].variables);
                }
            }
        }
        if !members.is_empty() {
            sets.push(members.into_iter().map(|index| &usages[index]).collect());
        }
    }
    sets
}
