//! Lets each object run its own static kernels, and use its own static device variables, though another object's have
//! the same names. [`model::file_scope`] says how that comes about.
//!
//! The later object gets another file ID. The new ID is as long as the old, so it is written over the old one wherever
//! the object's bytes hold such a name: in the offload entries, in the host's symbols, and in the device code, whether
//! that is bitcode, ELF or PTX. No offset moves. The rest of the link, and the host linker, see only the edited copy.
//!
//! An object is left alone if all its colliding kernels are proven equal to the earlier ones, as those of a header are.

use super::targets;
use crate::args::CommandLine;
use crate::bitcode::{self, digest::KernelDigest};
use crate::error::{Error, Result};
use crate::formats::elf_edit::Elf;
use crate::inputs::{FileKind, Inputs, Object};
use crate::model::{self, FileScope};
use crate::resolve;
use crate::session::Session;
use crate::supervisor::crash;
use crate::target::Target;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;

/// `-ffat-lto-objects` puts the host code here once more, as bitcode.
const FAT_LTO_SECTION: &str = ".llvm.lto";
/// An ID of one or two digits can run out of values. Resolution then reports the collision.
const MOST_ATTEMPTS: u32 = 1000;

pub fn make_unique(session: &Session, args: &CommandLine, inputs: &mut Inputs) -> Result<()> {
    let targets = targets::choose(inputs, &args.should_extract);
    let mut candidates: Vec<usize> =
        (0..inputs.objects.len()).filter(|&at| !inputs.objects[at].images.is_empty()).collect();
    if candidates.len() < 2 {
        return Ok(());
    }
    // The first to have a name keeps it. That should be an object that cannot be edited, and not an unused member.
    let fixed = inputs.irreplaceable();
    candidates.sort_by_key(|at| (!inputs.is_linked(*at), !fixed.contains(at)));
    let read = |&at: &usize| PrivateSymbols::of(session, &inputs.objects[at], &targets, at);
    let files = session.workers.map(&candidates, read)?;
    let digests = digests_of_colliding(session, args, inputs, &files, &targets)?;

    let mut ids = FileIds::used_by(&files);
    let mut holders: HashMap<&str, usize> = HashMap::new();
    for file in &files {
        let conflict = file.names.iter().find_map(|name| {
            let holder = *holders.get(name.as_str())?;
            if are_interchangeable(name, &digests[&holder], &digests[&file.object]) {
                None
            } else {
                Some((name, holder))
            }
        });
        let is_editable = !inputs.is_linked(file.object) || !fixed.contains(&file.object);
        if let Some((name, holder)) = conflict
            && is_editable
            && let Some(renaming) = ids.new_for(file)
        {
            let object = &inputs.objects[file.object];
            session.runner.explain(|| {
                let (symbol, other) = (model::readable(name), &inputs.objects[holder].name);
                format!("offlink: {}: gets another file ID, because {other} has its own `{symbol}`", object.name)
            });
            inputs.objects[file.object] = object.with_bytes(renaming.edit(object)?)?;
            continue;
        }
        for name in &file.names {
            holders.entry(name).or_insert(file.object);
        }
    }
    Ok(())
}

/// The global symbols that are private to one object.
struct PrivateSymbols {
    object: usize,
    names: BTreeSet<String>,
    /// The [scopes](FileScope) of those names: each text, with the place of its ID.
    scopes: BTreeMap<String, Range<usize>>,
}

impl PrivateSymbols {
    fn of(session: &Session, object: &Object, targets: &[Target], place: usize) -> Result<Self> {
        let mut found = Self { object: place, names: BTreeSet::new(), scopes: BTreeMap::new() };
        let host = object.symbols()?;
        let is_global =
            |name: &str| host.defined.iter().chain(&host.common).chain(&host.undefined).any(|own| own == name);
        for entry in &host.entries {
            let scope = model::file_scope(&entry.name);
            found.add(&entry.name, scope.or_else(|| model::file_scope_of_link_pointer(&entry.name, is_global)));
        }
        for name in host.defined.iter().filter(|name| model::is_file_marker(name)) {
            found.add(name, model::file_scope(name));
        }
        // A static kernel that its host code never launches has no entry, and would still take the name.
        for image in targets.iter().flat_map(|target| object.images_for(target)) {
            if image.is_assembly() || !model::may_define_statics(&image.image) {
                continue;
            }
            // Resolution reports an image that cannot be read, if the link needs it.
            for name in resolve::defined_names(session, image).unwrap_or_default() {
                found.add(&name, model::file_scope(&name));
            }
        }
        Ok(found)
    }

    fn add(&mut self, name: &str, scope: Option<FileScope>) {
        if let Some(FileScope { text, id }) = scope {
            self.names.insert(name.to_owned());
            self.scopes.insert(text.to_owned(), id);
        }
    }
}

/// For each target, the digests of those kernels of one object that may be shared with another object.
type Digests = Vec<BTreeMap<String, KernelDigest>>;

fn are_interchangeable(kernel: &str, first: &Digests, second: &Digests) -> bool {
    first.iter().zip(second).all(|(first, second)| match (first.get(kernel), second.get(kernel)) {
        (Some(&first), Some(&second)) => first.is_interchangeable_with(second),
        _ => false,
    })
}

/// By object, for those that have a name in common with another.
fn digests_of_colliding(
    session: &Session,
    args: &CommandLine,
    inputs: &Inputs,
    files: &[PrivateSymbols],
    targets: &[Target],
) -> Result<HashMap<usize, Digests>> {
    let mut counts: HashMap<&String, usize> = HashMap::new();
    for name in files.iter().flat_map(|file| &file.names) {
        *counts.entry(name).or_default() += 1;
    }
    let collides = |file: &&PrivateSymbols| file.names.iter().any(|name| counts[name] > 1);
    let colliding: Vec<usize> = files.iter().filter(collides).map(|file| file.object).collect();
    let read = |&at: &usize| {
        let object = &inputs.objects[at];
        // Entries of one name are one weak symbol, so LTO or `--gc-sections` may drop the later. In CUDA and HIP that
        // entry is still needed, since it registers its own file's stub.
        let may_lose_entries = args.host.gc_sections || object.kind == FileKind::Bitcode;
        let mut digests = Digests::new();
        for target in targets {
            digests.push(match object.images_for(target).find(|image| !image.is_assembly()) {
                Some(image) if inputs.is_linked(at) && (image.is_openmp() || !may_lose_entries) => {
                    resolve::private_kernel_digests(session, image)?
                }
                _ => BTreeMap::new(),
            });
        }
        Ok(digests)
    };
    Ok(colliding.iter().copied().zip(session.workers.map(&colliding, read)?).collect())
}

/// Hands out file IDs that no object of the link has.
struct FileIds {
    used: HashSet<String>,
    /// How many IDs have been derived from each old one. The new ID depends on nothing else, so an edit keeps it.
    counts: HashMap<String, u32>,
}

impl FileIds {
    fn used_by(files: &[PrivateSymbols]) -> Self {
        let scopes = files.iter().flat_map(|file| &file.scopes);
        Self { used: scopes.map(|(text, id)| text[id.clone()].to_owned()).collect(), counts: HashMap::new() }
    }

    fn new_for<'f>(&mut self, file: &'f PrivateSymbols) -> Option<Renaming<'f>> {
        let mut new_ids = BTreeMap::new();
        for (text, id) in &file.scopes {
            let old = &text[id.clone()];
            if !new_ids.contains_key(old) {
                new_ids.insert(old, self.derive(old)?);
            }
        }
        Some(Renaming { scopes: &file.scopes, new_ids })
    }

    fn derive(&mut self, old: &str) -> Option<String> {
        let count = self.counts.entry(old.to_owned()).or_default();
        for _ in 0..MOST_ATTEMPTS {
            *count += 1;
            let digits = blake3::hash(format!("{old} {count}").as_bytes()).to_hex();
            let pairs = old.chars().zip(digits.chars().cycle());
            let new: String = pairs.map(|(old, new)| if old.is_ascii_hexdigit() { new } else { old }).collect();
            if self.used.insert(new.clone()) {
                return Some(new);
            }
        }
        None
    }
}

/// The new IDs of one object.
struct Renaming<'f> {
    scopes: &'f BTreeMap<String, Range<usize>>,
    new_ids: BTreeMap<&'f str, String>,
}

impl Renaming<'_> {
    /// The bytes of `object` with the new IDs.
    fn edit(&self, object: &Object) -> Result<Vec<u8>> {
        let mut bytes = object.bytes.to_vec();
        self.overwrite(&mut bytes);
        if object.kind == FileKind::Bitcode {
            // That has reached the symbol names. Constants, such as the device code, are not stored as plain bytes.
            let edit = || bitcode::host::edit_byte_arrays(&bytes, |array| self.overwrite(array));
            let edited = crash::with_message(&format!("{}: damaged bitcode", object.name), edit);
            return edited.map_err(|cause| Error::input(&object.name, cause));
        }
        if let Ok(mut elf) = Elf::read(&bytes)
            && elf.has_section(FAT_LTO_SECTION)
        {
            // The entries in that bitcode still have the old names, so the host linker must use the machine code.
            elf.rename(|name| if name == FAT_LTO_SECTION { Some(".offlink.stripped".to_owned()) } else { None });
            return Ok(elf.write());
        }
        Ok(bytes)
    }

    fn overwrite(&self, bytes: &mut [u8]) {
        for (old, new) in &self.new_ids {
            let places: Vec<usize> = memchr::memmem::find_iter(bytes, old).collect();
            for place in places {
                let is_in_scope = |(text, id): (&String, &Range<usize>)| {
                    text[id.clone()] == **old
                        && place >= id.start
                        && bytes[place - id.start..].starts_with(text.as_bytes())
                };
                if self.scopes.iter().any(is_in_scope) {
                    bytes[place..place + new.len()].copy_from_slice(new.as_bytes());
                }
            }
        }
    }
}
