//! Lets each object run its own static kernels, and use its own static device variables, though another object's have
//! the same names.
//!
//! Such a symbol is global in device code, since host code looks it up. Clang puts a *file ID* into its name to keep it
//! unique, but two objects can get the same ID. [`model::file_scope`] says how that comes about.
//!
//! The later object gets another file ID. The new ID is as long as the old, so it is written over the old one wherever
//! the object's bytes hold such a name: in the offload entries (the records by which host code names its kernels), in
//! the host's symbols, and in the device code, whether that is bitcode, ELF or PTX. No offset moves. The rest of the
//! link, and the host linker, see only the edited copy.
//!
//! An object is left alone if all its colliding kernels are proven equal to the earlier ones, as the kernels that two
//! files take from one header are.

use super::targets;
use crate::args::CommandLine;
use crate::bitcode::{self, digest::KernelDigest};
use crate::error::{Error, Result};
use crate::formats::elf_edit::Elf;
use crate::formats::host::HostSymbols;
use crate::inputs::{FileKind, Inputs, Object};
use crate::model::{self, FileScope};
use crate::resolve;
use crate::session::Session;
use crate::supervisor::crash;
use crate::target::Target;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;

/// The section in which `-ffat-lto-objects` puts the host code once more, as bitcode.
const FAT_LTO_SECTION: &str = ".llvm.lto";
/// How many new IDs are tried. An ID of one or two digits can run out of values, and symbol resolution then reports the
/// collision.
const MAX_ATTEMPTS: u32 = 1000;

/// The position of an object in [`Inputs::objects`].
type ObjectIndex = usize;

/// Gives a new file ID to each of `inputs` whose private symbols collide with those of another.
pub fn make_unique(session: &Session, args: &CommandLine, inputs: &mut Inputs) -> Result<()> {
    let targets = targets::choose(inputs, &args.should_extract);
    let mut with_device_code: Vec<ObjectIndex> =
        (0..inputs.objects.len()).filter(|&index| !inputs.objects[index].images.is_empty()).collect();
    if with_device_code.len() < 2 {
        return Ok(());
    }

    let irreplaceable = inputs.irreplaceable();
    with_device_code.sort_by_key(|&index| Precedence::new(inputs, &irreplaceable, index));
    let files =
        session.workers.map(&with_device_code, |&index| PrivateSymbols::read(session, inputs, index, &targets))?;
    let digests = digests_of_colliding_objects(session, args, inputs, &files, &targets)?;

    let mut file_ids = FileIds::used_by(&files);
    let mut first_definers: HashMap<&str, ObjectIndex> = HashMap::new();
    for file in &files {
        if let Some(collision) = find_collision(file, &first_definers, &digests)
            && Precedence::new(inputs, &irreplaceable, file.object) != Precedence::NotEditable
            && let Some(renaming) = file_ids.new_ids_for(file)
        {
            let object = &inputs.objects[file.object];
            session.runner.explain(|| {
                let symbol = model::kernel_label(collision.symbol);
                let other = &inputs.objects[collision.first_definer].name;
                format!("offlink: {}: gets another file ID, because {other} has its own `{symbol}`", object.name)
            });
            inputs.objects[file.object] = object.with_bytes(renaming.edited_bytes(object)?)?;
            continue;
        }

        for name in &file.names {
            first_definers.entry(name).or_insert(file.object);
        }
    }
    Ok(())
}

/// The order in which objects claim their names. The first object that has a name keeps it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    /// The host linker takes the object, and cannot be given a copy in its place. A linker script may name it, for
    /// example.
    NotEditable,
    /// The host linker takes the object, and can be given an edited copy.
    Linked,
    /// The host linker does not extract this archive member, and could not be given a copy of it.
    UnusedIrreplaceable,
    /// The host linker does not extract this archive member.
    Unused,
}

impl Precedence {
    fn new(inputs: &Inputs, irreplaceable: &HashSet<ObjectIndex>, object: ObjectIndex) -> Self {
        let is_irreplaceable = irreplaceable.contains(&object);
        if inputs.is_linked(object) {
            if is_irreplaceable { Self::NotEditable } else { Self::Linked }
        } else if is_irreplaceable {
            Self::UnusedIrreplaceable
        } else {
            Self::Unused
        }
    }
}

/// A private symbol that an earlier object also has.
struct Collision<'f> {
    symbol: &'f str,
    first_definer: ObjectIndex,
}

/// Finds a symbol of `file` that an earlier object has too, and that is not proven to be the same kernel in both.
///
/// `first_definers` has, for each name, the first of the earlier objects that has the name.
fn find_collision<'f>(
    file: &'f PrivateSymbols,
    first_definers: &HashMap<&str, ObjectIndex>,
    digests: &HashMap<ObjectIndex, ObjectDigests>,
) -> Option<Collision<'f>> {
    for symbol in &file.names {
        if let Some(&first_definer) = first_definers.get(symbol.as_str())
            && !are_interchangeable(symbol, &digests[&first_definer], &digests[&file.object])
        {
            return Some(Collision { symbol, first_definer });
        }
    }
    None
}

/// The global symbols that are private to one object.
struct PrivateSymbols {
    object: ObjectIndex,
    names: BTreeSet<String>,
    /// The [texts](FileScope) that mark those names as private, each with the range of the file ID in it.
    scopes: BTreeMap<String, Range<usize>>,
}

impl PrivateSymbols {
    /// Finds the private symbols in an object's offload entries, its host symbols, and its device code for `targets`.
    fn read(session: &Session, inputs: &Inputs, index: ObjectIndex, targets: &[Target]) -> Result<Self> {
        let mut found = Self { object: index, names: BTreeSet::new(), scopes: BTreeMap::new() };
        let object = &inputs.objects[index];

        let host = object.symbols()?;
        for entry in &host.entries {
            found.add_if_private(&entry.name, scope_of_entry(&entry.name, host));
        }
        // A file marker is the variable that each HIP source file defines under its file ID.
        for name in host.defined.iter().filter(|name| model::is_file_marker(name)) {
            found.add_if_private(name, model::file_scope(name));
        }

        // A static kernel that its host code never launches has no entry, and would still take the name.
        for image in targets.iter().flat_map(|target| object.images_for(target)) {
            if image.is_assembly() || !model::may_define_statics(&image.image) {
                continue;
            }
            // Symbol resolution reports an image that cannot be read, if the link needs it.
            for name in resolve::defined_names(session, image).unwrap_or_default() {
                found.add_if_private(&name, model::file_scope(&name));
            }
        }
        Ok(found)
    }

    /// Records `name` if it has a `scope`, which only a private symbol has.
    fn add_if_private(&mut self, name: &str, scope: Option<FileScope>) {
        if let Some(FileScope { text, id }) = scope {
            self.names.insert(name.to_owned());
            self.scopes.insert(text.to_owned(), id);
        }
    }
}

/// Returns the text in the offload entry `name` that marks it as private to its object, or `None` if the name is not
/// private. `host` has the object's host symbols.
fn scope_of_entry<'n>(name: &'n str, host: &HostSymbols) -> Option<FileScope<'n>> {
    model::file_scope(name).or_else(|| model::file_scope_of_link_pointer(name, |symbol| has_global(host, symbol)))
}

/// Returns whether host code defines or uses the global symbol `name`.
fn has_global(host: &HostSymbols, name: &str) -> bool {
    host.defined.iter().chain(&host.common).chain(&host.undefined).any(|global| global == name)
}

/// The digests (hashes of the code) of those kernels of one object that another object may share. The list has one map
/// for each of the link's targets, in their order.
type ObjectDigests = Vec<BTreeMap<String, KernelDigest>>;

/// Returns whether the two objects' definitions of `kernel` are proven equal, for every target.
fn are_interchangeable(kernel: &str, first: &ObjectDigests, second: &ObjectDigests) -> bool {
    first.iter().zip(second).all(|(first, second)| match (first.get(kernel), second.get(kernel)) {
        (Some(&first), Some(&second)) => first.is_interchangeable_with(second),
        _ => false,
    })
}

/// Returns the kernel digests of each of `files` that has a name in common with another.
fn digests_of_colliding_objects(
    session: &Session,
    args: &CommandLine,
    inputs: &Inputs,
    files: &[PrivateSymbols],
    targets: &[Target],
) -> Result<HashMap<ObjectIndex, ObjectDigests>> {
    let mut definer_counts: HashMap<&String, usize> = HashMap::new();
    for name in files.iter().flat_map(|file| &file.names) {
        *definer_counts.entry(name).or_default() += 1;
    }

    let mut colliding = Vec::new();
    for file in files {
        if file.names.iter().any(|name| definer_counts[name] > 1) {
            colliding.push(file.object);
        }
    }

    let digests = session.workers.map(&colliding, |&index| read_digests(session, args, inputs, index, targets))?;
    Ok(colliding.into_iter().zip(digests).collect())
}

/// Computes the digests of one object's private kernels. A kernel that must not be shared gets none.
fn read_digests(
    session: &Session,
    args: &CommandLine,
    inputs: &Inputs,
    index: ObjectIndex,
    targets: &[Target],
) -> Result<ObjectDigests> {
    let object = &inputs.objects[index];
    // Two offload entries of one name are definitions of one weak symbol, so LTO or `--gc-sections` may drop the later
    // entry. CUDA and HIP need both entries, since each registers the host stub of its own file. So where an entry may
    // be lost, only OpenMP's kernels may be shared.
    let may_lose_entries = args.host.gc_sections || object.kind == FileKind::Bitcode;

    let mut digests = ObjectDigests::new();
    for target in targets {
        if let Some(image) = object.images_for(target).find(|image| !image.is_assembly())
            && inputs.is_linked(index)
            && (image.is_openmp() || !may_lose_entries)
        {
            digests.push(resolve::private_kernel_digests(session, image)?);
        } else {
            digests.push(BTreeMap::new());
        }
    }
    Ok(digests)
}

/// Hands out file IDs that no object of the link has.
struct FileIds {
    used: HashSet<String>,
    /// How many IDs have been derived from each old one. A new ID depends only on the old ID and this count, so it
    /// stays the same when the user edits a source file.
    derived_counts: HashMap<String, u32>,
}

impl FileIds {
    fn used_by(files: &[PrivateSymbols]) -> Self {
        let scopes = files.iter().flat_map(|file| &file.scopes);
        Self { used: scopes.map(|(text, id)| text[id.clone()].to_owned()).collect(), derived_counts: HashMap::new() }
    }

    /// Chooses a new ID for each one that `file` has. Returns `None` if the values run out.
    fn new_ids_for<'f>(&mut self, file: &'f PrivateSymbols) -> Option<Renaming<'f>> {
        let mut new_ids = BTreeMap::new();
        for (text, id) in &file.scopes {
            let old_id = &text[id.clone()];
            if !new_ids.contains_key(old_id) {
                new_ids.insert(old_id, self.derive_unused(old_id)?);
            }
        }
        Some(Renaming { scopes: &file.scopes, new_ids })
    }

    /// Returns an unused ID that differs from `old_id` only in its hexadecimal digits, and marks it as used.
    fn derive_unused(&mut self, old_id: &str) -> Option<String> {
        let count = self.derived_counts.entry(old_id.to_owned()).or_default();
        for _ in 0..MAX_ATTEMPTS {
            *count += 1;
            let digits = blake3::hash(format!("{old_id} {count}").as_bytes()).to_hex();

            let mut new_id = String::new();
            for (character, digit) in old_id.chars().zip(digits.chars().cycle()) {
                new_id.push(if character.is_ascii_hexdigit() { digit } else { character });
            }
            if self.used.insert(new_id.clone()) {
                return Some(new_id);
            }
        }
        None
    }
}

/// The new file IDs of one object.
struct Renaming<'f> {
    /// The texts in which an ID is replaced, each with the range of the ID in it.
    scopes: &'f BTreeMap<String, Range<usize>>,
    /// The new ID for each old one.
    new_ids: BTreeMap<&'f str, String>,
}

impl Renaming<'_> {
    /// Returns the bytes of `object` with the new IDs.
    fn edited_bytes(&self, object: &Object) -> Result<Vec<u8>> {
        let mut bytes = object.bytes.to_vec();
        self.overwrite_ids(&mut bytes);

        if object.kind == FileKind::Bitcode {
            // Bitcode stores symbol names as plain bytes, so those are edited already. It encodes constants, such as
            // the embedded device code, so the module must be parsed to edit them.
            let edited = crash::with_message(&format!("{}: damaged bitcode", object.name), || {
                bitcode::host::edit_byte_arrays(&bytes, |array| self.overwrite_ids(array))
            });
            return edited.map_err(|cause| Error::input(&object.name, cause));
        }

        if let Ok(mut elf) = Elf::read(&bytes)
            && elf.has_section(FAT_LTO_SECTION)
        {
            // The entries in that section's bitcode still have the old names, so the host linker must use the object's
            // machine code. Renaming the section hides the bitcode from the linker.
            elf.rename(|name| if name == FAT_LTO_SECTION { Some(".offlink.stripped".to_owned()) } else { None });
            return Ok(elf.write());
        }
        Ok(bytes)
    }

    /// Writes the new ID over each old one in `bytes` that is part of a private name.
    fn overwrite_ids(&self, bytes: &mut [u8]) {
        for (old_id, new_id) in &self.new_ids {
            let offsets: Vec<usize> = memchr::memmem::find_iter(bytes, old_id).collect();
            for offset in offsets {
                if self.is_in_private_name(bytes, offset, old_id) {
                    bytes[offset..offset + new_id.len()].copy_from_slice(new_id.as_bytes());
                }
            }
        }
    }

    /// Returns whether the `old_id` at `offset` of `bytes` is surrounded by the rest of one of the scopes' texts.
    fn is_in_private_name(&self, bytes: &[u8], offset: usize, old_id: &str) -> bool {
        self.scopes.iter().any(|(text, id)| {
            text[id.clone()] == *old_id && offset >= id.start && bytes[offset - id.start..].starts_with(text.as_bytes())
        })
    }
}
