//! Runs the device linker, such as nvlink or lld, on one target's objects, and caches the image that it writes.
//!
//! The objects are compiled from *slices*, groups of kernels that are compiled separately. The target's *family*, such
//! as NVPTX or AMDGPU, knows which linker to run and how.

use super::image::Output;
use super::{Compiled, Plan, TargetLink, undefined};
use crate::cache;
use crate::error::{Error, Result};
use crate::session::Session;
use crate::target::{ImageLink, LinkerCommand};
use crate::tools::Tool;
use blake3::Hash;
use bytes::Bytes;
use std::collections::BTreeSet;
use std::path::Path;

const IMAGE_FILE: &str = "image";

/// Finds the device linker for `plan`, and returns it with the arguments that the target and the `compiled` code need.
pub fn find(session: &Session, plan: &Plan, compiled: &[Compiled]) -> Result<LinkerCommand> {
    let TargetLink { target, options, host, .. } = plan.link;
    let assembly = compiled.iter().flat_map(|slice| slice.objects()).map(|object| &object.assembly[..]).collect();
    let undefined = if target.is_cpu() { undefined::unresolved_names(plan) } else { BTreeSet::new() };
    let link = ImageLink { target, options, host, undefined, assembly };
    let mut command = target.family().linking.linker_command(&session.tools, &link)?;
    if target.family().options.linker_is_like_gnu {
        command.tool = command.tool.args(options.debug_sections.gnu_linker_args());
    }
    Ok(command)
}

/// Returns the whole command that links `object_count` objects in `directory` into an image there.
pub fn command(plan: &Plan, linker: &LinkerCommand, directory: &Path, object_count: usize) -> Tool {
    let objects = (0..object_count).map(|index| directory.join(object_file_name(plan, index)));
    let tool = linker.tool.clone().args(objects).args(&plan.link.options.linker_args).args(&linker.trailing_args);
    tool.args(["-o"]).args([directory.join(IMAGE_FILE)])
}

fn object_file_name(plan: &Plan, index: usize) -> String {
    format!("object{index}.{}", plan.link.target.family().images.object_format().extension)
}

/// One run of the device linker.
pub struct Invocation<'a> {
    pub session: &'a Session,
    pub plan: &'a Plan<'a>,
    pub linker: &'a LinkerCommand,
    pub objects: &'a [Bytes],
    /// The name by which messages call each object: `labels[i]` is for `objects[i]`. The list is empty if the only
    /// object is the empty one that stands in for a program with no live code.
    pub labels: &'a [&'a str],
    /// Names the target's code in messages.
    pub what: &'a str,
}

impl Invocation<'_> {
    /// Returns the linked image, from the cache if it is there.
    pub fn link(&self) -> Result<Output> {
        let Self { session, what, .. } = self;
        let output = if let Some(files) = self.files_outside_cache_key() {
            let runner = &session.runner;
            runner.explain(|| format!("offlink: not cached: the link of {what}, since the linker may read {files}"));
            self.run()
        } else if session.cache.directory().is_some() {
            session.cache.get_or_compute(&self.cache_key()?, || self.run())
        } else {
            self.run()
        };

        // If the linker failed on undefined symbols, an error that names the user's inputs replaces the linker's own.
        if let Err(Error::Tool { output: printed, .. }) = &output {
            undefined::check_linker_output(self.plan, printed)?;
        }
        output
    }

    /// Describes the files that the linker may read besides the objects, if there are any. No cache key covers such
    /// files, so the image is then not cached.
    fn files_outside_cache_key(&self) -> Option<&'static str> {
        let link = self.plan.link;
        if !link.target.is_gpu() {
            Some("the host's libraries")
        } else if !link.options.linker_args.is_empty() {
            Some("files that its options name")
        } else {
            None
        }
    }

    fn cache_key(&self) -> Result<Hash> {
        let digests: Vec<Hash> = self.objects.iter().map(|object| blake3::hash(object)).collect();
        let fingerprint = self.session.tool_fingerprint(&self.linker.tool)?;
        let arguments = (self.linker.tool.arguments(), &self.linker.trailing_args);
        Ok(cache::key(&("image", digests, fingerprint, arguments)))
    }

    /// Writes the objects to a temporary directory, and runs the linker on them.
    fn run(&self) -> Result<Output> {
        let runner = &self.session.runner;
        let directory = runner.scratch.create_directory()?;
        for (index, object) in self.objects.iter().enumerate() {
            directory.write(&object_file_name(self.plan, index), object)?;
        }

        let command = command(self.plan, self.linker, directory.path(), self.objects.len());
        match runner.run_for_elf(&command, &directory.path().join(IMAGE_FILE), self.what) {
            Ok((image, printed)) => {
                let printed = without_directory(&printed, directory.path());
                let messages = self.plan.link.target.family().linking.format_linker_messages(&printed);
                Ok(Output { bytes: image.into(), messages })
            }
            Err(mut error) => {
                if let Error::Tool { output, .. } = &mut error {
                    *output = self.with_labels(without_directory(output, directory.path()));
                }
                Err(error)
            }
        }
    }

    /// Returns `message` with each object's label in place of its temporary file name.
    fn with_labels(&self, mut message: String) -> String {
        for (index, label) in self.labels.iter().enumerate() {
            message = message.replace(&object_file_name(self.plan, index), label);
        }
        message
    }
}

/// Returns `message` with `directory` removed from the paths in it.
fn without_directory(message: &str, directory: &Path) -> String {
    message.replace(&format!("{}/", directory.display()), "")
}
