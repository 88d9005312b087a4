//! Keeps one instance of each SYCL device global that has `device_image_scope`, called a *scoped variable* here.
//!
//! Such a variable lives in the program that the runtime builds from its image. The runtime builds several programs
//! from an image that has specialization constants: one for the host's copies and the default values, one for kernels
//! that take no `kernel_handler`, and one for each other set of values. The runtime also builds a new program when it
//! links an image with the images that it imports from. Each program has its own instance of the variable.
//!
//! So if their image would otherwise be built twice, the *entry points* (kernels and `SYCL_EXTERNAL` functions) that
//! use the variable get an image of their own, which imports nothing from other images.

use super::{ImageIndex, Splitter};
use crate::error::{Error, Result};
use crate::model::kernel_label;
use crate::model::sycl::constants;
use crate::options::sycl::HostCalls;
use crate::slice::graph::Node;
use index_vec::IndexVec;
use std::collections::{BTreeSet, HashMap};

/// The rest of an error message that starts with a variable's name.
pub const USED_IN_TWO_IMAGES: &str =
    "is a device_global with device_image_scope, and more than one device image uses it: split less finely";

/// What one entry point uses, in its own code and in all that it calls in any image.
struct EntryPointUses {
    entry_point: Node,
    /// The image that the split mode gave the entry point.
    image: ImageIndex,
    /// The scoped variables that the entry point uses.
    variables: BTreeSet<Node>,
    /// The scoped variables that the entry point may write to, since it lets the addresses of those variables escape.
    written: BTreeSet<Node>,
    reads_spec_constants: bool,
}

impl Splitter<'_> {
    /// Removes the entry points that need an image of their own from `groups`, and returns them grouped by new image.
    /// Fails if no split can give a scoped variable one instance, and the program could notice. `host` says what the
    /// host code may do to device globals and specialization constants.
    pub(super) fn isolate_scoped_variables(
        &self,
        groups: &mut IndexVec<ImageIndex, Vec<Node>>,
        host: HostCalls,
    ) -> Result<Vec<Vec<Node>>> {
        if !self.definitions().any(|node| self.traits(node).is_image_scoped) {
            return Ok(Vec::new());
        }
        let mut all_uses = Vec::new();
        for (image, entry_points) in groups.iter_enumerated() {
            all_uses.extend(entry_points.iter().map(|&entry_point| self.find_uses(entry_point, image)));
        }

        let mut isolated = Vec::new();
        for sharers in group_by_shared_variables(&all_uses) {
            let kernels: Vec<&EntryPointUses> =
                sharers.iter().copied().filter(|uses| self.graph.is_kernel(uses.entry_point)).collect();
            if kernels.iter().any(|kernel| kernel.image != kernels[0].image) {
                // Kernels of different images may need different devices, so they cannot be put together. Each image
                // then has its own instance, and only writes are rejected.
                self.reject_writes_across_images(&kernels)?;
                continue;
            }
            self.reject_visible_instances(&kernels, host)?;

            let entry_points: Vec<Node> = sharers.iter().map(|uses| uses.entry_point).collect();
            let image = sharers[0].image;
            let spans_images = sharers.iter().any(|uses| uses.image != image);
            let others_read_spec_constants = all_uses.iter().any(|other| {
                other.image == image && other.reads_spec_constants && !entry_points.contains(&other.entry_point)
            });
            if spans_images || others_read_spec_constants || self.post_link.allow_device_image_dependencies {
                isolated.push(entry_points);
            }
        }

        if !isolated.is_empty() {
            let moved: BTreeSet<Node> = isolated.iter().flatten().copied().collect();
            for entry_points in groups.iter_mut() {
                entry_points.retain(|entry_point| !moved.contains(entry_point));
            }
            groups.retain(|entry_points| !entry_points.is_empty());
        }
        Ok(isolated)
    }

    fn find_uses(&self, entry_point: Node, image: ImageIndex) -> EntryPointUses {
        let mut variables = BTreeSet::new();
        let mut written = BTreeSet::new();
        let mut reads_spec_constants = false;
        for node in self.reach_without_imports(&[entry_point]) {
            reads_spec_constants |= constants::is_reader(&self.graph.symbol(node).name);
            for edge in self.graph.edges(node).filter(|edge| self.traits(edge.target).is_image_scoped) {
                variables.insert(edge.target);
                if edge.escapes {
                    written.insert(edge.target);
                }
            }
        }
        EntryPointUses { entry_point, image, variables, written, reads_spec_constants }
    }

    /// Fails if one of `kernels` may write to a scoped variable that a kernel of another image uses.
    fn reject_writes_across_images(&self, kernels: &[&EntryPointUses]) -> Result<()> {
        for writer in kernels {
            for &variable in &writer.written {
                if kernels.iter().any(|other| other.image != writer.image && other.variables.contains(&variable)) {
                    return Err(self.symbol_error(variable, USED_IN_TWO_IMAGES));
                }
            }
        }
        Ok(())
    }

    /// Fails if the image of `kernels`, which share scoped variables, is built several times, and the host or a kernel
    /// could then miss a write. The image is built several times if one of the `kernels` reads a specialization
    /// constant. No split helps then, since the kernels must stay together.
    fn reject_visible_instances(&self, kernels: &[&EntryPointUses], host: HostCalls) -> Result<()> {
        let Some(specialized) = kernels.iter().find(|kernel| kernel.reads_spec_constants) else {
            return Ok(());
        };

        let variables: BTreeSet<Node> = kernels.iter().flat_map(|kernel| &kernel.variables).copied().collect();
        for variable in variables {
            let users: Vec<_> = kernels.iter().filter(|kernel| kernel.variables.contains(&variable)).collect();
            let has_specialized_user = users.iter().any(|kernel| kernel.reads_spec_constants);
            let has_plain_user = users.iter().any(|kernel| !kernel.reads_spec_constants);
            let device_writes = users.iter().any(|kernel| kernel.written.contains(&variable));

            let host_shares_value = host.writes_globals || (host.reads_globals && device_writes);
            // The host copies to and from the program for the default values. A kernel runs in another program if it
            // reads no specialization constant, or if the host sets other values.
            let host_has_other_instance = has_plain_user || host.sets_constants;
            let kernels_miss_writes = has_specialized_user && has_plain_user && device_writes;
            if (host_shares_value && host_has_other_instance) || kernels_miss_writes {
                return Err(self.several_instances_error(variable, specialized.entry_point));
            }
        }
        Ok(())
    }

    fn several_instances_error(&self, variable: Node, kernel: Node) -> Error {
        let name = kernel_label(&self.graph.symbol(kernel).name);
        let file = &self.graph.unit(kernel).input.name;
        let problem = format!(
            "is a device_global with device_image_scope, and must share a device image with the kernel `{name}` of \
             {file}, which reads a specialization constant. The runtime would build that image more than once, each \
             time with another instance of the variable: drop device_image_scope, or pass the constant as an argument"
        );
        self.symbol_error(variable, &problem)
    }
}

/// Returns the entry points that use scoped variables, in sets that are connected by the variables which they share.
/// The sets, and the members of each, keep the order of `all_uses`.
fn group_by_shared_variables(all_uses: &[EntryPointUses]) -> Vec<Vec<&EntryPointUses>> {
    let mut unvisited_users: HashMap<Node, Vec<usize>> = HashMap::new();
    for (index, uses) in all_uses.iter().enumerate() {
        for &variable in &uses.variables {
            unvisited_users.entry(variable).or_default().push(index);
        }
    }

    let mut sets = Vec::new();
    for uses in all_uses {
        let mut members = BTreeSet::new();
        let mut worklist = Vec::from_iter(&uses.variables);
        while let Some(variable) = worklist.pop() {
            for index in unvisited_users.remove(variable).unwrap_or_default() {
                if members.insert(index) {
                    worklist.extend(&all_uses[index].variables);
                }
            }
        }
        if !members.is_empty() {
            sets.push(members.into_iter().map(|index| &all_uses[index]).collect());
        }
    }
    sets
}
