//! `offlink extract`, `pack` and `embed`, which move device images into and out of other files.
//!
//! A *container* is LLVM's offload binary: one image with its triple and other strings. A *package* is a file of
//! containers, as `clang-offload-packager` writes it. A *model* is a programming model, such as OpenMP or HIP, which
//! the options call a kind.

use crate::catalog::{self, Image};
use crate::error::{Error, Result};
use crate::files::{read_file, write_atomically};
use crate::formats::container::{self, Container, ImageKind, Model};
use crate::formats::{coff_edit, device_elf, elf_edit::Elf, host};
use crate::supervisor::crash;
use crate::{bitcode, versions};
use bytes::Bytes;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Extract {
    /// The objects, archives or programs to read
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Extract only the images for this architecture
    #[arg(long)]
    arch: Option<String>,
    /// Extract only the images for this triple
    #[arg(long)]
    triple: Option<String>,
    /// Extract only the images of this programming model: openmp, cuda, hip or sycl
    #[arg(long)]
    kind: Option<String>,
    /// The directory to write to. If only one image matches, a path with an extension names the file itself
    #[arg(short, long, default_value = ".")]
    output: PathBuf,
}

impl Extract {
    pub fn run(&self) -> Result<()> {
        let mut images = Vec::new();
        for path in &self.files {
            images.extend(catalog::images(path)?);
        }
        images.retain(|image| self.selects(image));

        match &images[..] {
            [] => Err(Error::input(self.files[0].display(), "no device image matches")),
            [only] if self.output_is_file() => write_atomically(&self.output, &only.bytes),
            _ => self.write_to_directory(&images),
        }
    }

    fn selects(&self, image: &Image) -> bool {
        self.arch.as_ref().is_none_or(|arch| *arch == image.target.arch)
            && self.triple.as_ref().is_none_or(|triple| *triple == image.target.triple)
            && self.kind.as_ref().is_none_or(|kind| kind == image.model.name())
    }

    fn output_is_file(&self) -> bool {
        !self.output.is_dir() && (self.output.extension().is_some() || self.output == Path::new("-"))
    }

    /// Writes each image to a file of its own, and prints the paths.
    fn write_to_directory(&self, images: &[Image]) -> Result<()> {
        std::fs::create_dir_all(&self.output).map_err(Error::io(&self.output))?;
        let mut used_names = HashSet::new();
        for image in images {
            let name = unused_file_name(image, &used_names);
            let path = self.output.join(&name);
            used_names.insert(name);
            write_atomically(&path, &image.bytes)?;
            super::print(&format!("{}\n", path.display()))?;
        }
        Ok(())
    }
}

/// Returns `FILE-TRIPLE-ARCH.EXTENSION` for `image`, with a number before the extension if that name is in use.
fn unused_file_name(image: &Image, used_names: &HashSet<String>) -> String {
    // The image's file is a path or `archive(member)`.
    let file = image.file.trim_end_matches(')').rsplit(['/', '(']).next().unwrap_or_default();
    let stem = [file, &image.target.triple, &image.target.arch].join("-");
    // These names come from the input, and must not lead out of the directory.
    let stem = stem.trim_end_matches('-').replace(|c: char| c == '/' || c.is_control(), "_");
    let extension = image.format.extension;

    let mut name = format!("{stem}.{extension}");
    let mut number = 2;
    while used_names.contains(&name) {
        name = format!("{stem}.{number}.{extension}");
        number += 1;
    }
    name
}

#[derive(clap::Args)]
pub struct Pack {
    /// Add an image: file=F,triple=T[,arch=A][,kind=openmp|cuda|hip|sycl][,KEY=VALUE]...
    #[arg(long, required = true, value_name = "KEY=VALUE,...")]
    image: Vec<String>,
    /// The package to write
    #[arg(short, long)]
    output: PathBuf,
}

impl Pack {
    pub fn run(&self) -> Result<()> {
        let mut package = Vec::new();
        for description in &self.image {
            let (container, _image_offset) = make_container(description)?.write(versions::THIS);
            package.extend(container);
        }
        write_atomically(&self.output, &package)
    }
}

/// Makes the container that one value of `--image` describes.
fn make_container(description: &str) -> Result<Container> {
    let error = |cause: &str| Error::Usage(format!("--image={description}: {cause}"));

    let mut strings: Vec<(String, String)> = Vec::new();
    for pair in description.split(',') {
        let (key, value) = pair.split_once('=').ok_or_else(|| error(&format!("`{pair}` is not KEY=VALUE")))?;
        // The values of a repeated key are joined with commas.
        match strings.iter_mut().find(|(known, _)| known == key) {
            Some((_, list)) => *list += &format!(",{value}"),
            None => strings.push((key.to_owned(), value.to_owned())),
        }
    }

    let path = PathBuf::from(remove_key(&mut strings, "file").ok_or_else(|| error("file= is missing"))?);
    let model = match remove_key(&mut strings, "kind") {
        Some(kind) => Model::from_name(&kind).ok_or_else(|| error("the kind is not openmp, cuda, hip or sycl"))?,
        None => Model::None,
    };
    if !strings.iter().any(|(key, _)| key == "triple") {
        return Err(error("triple= is missing"));
    }

    let image = read_file(&path)?;
    // LLVM knows PTX only by the extension `.s`.
    let extension = path.extension().unwrap_or_default().to_string_lossy().replace("ptx", "s");
    let kind = if bitcode::is_bitcode(&image) { ImageKind::BITCODE } else { ImageKind::for_extension(&extension) };
    Ok(Container { kind, model, strings, image })
}

/// Removes `key` from `strings`, and returns its value.
fn remove_key(strings: &mut Vec<(String, String)>, key: &str) -> Option<String> {
    let index = strings.iter().position(|(known, _)| known == key)?;
    let (_, value) = strings.remove(index);
    Some(value)
}

#[derive(clap::Args)]
pub struct Embed {
    /// The host code: an ELF or COFF object, or bitcode
    host: PathBuf,
    /// The packages to embed, from `offlink pack` or clang-offload-packager
    #[arg(required = true, value_name = "PACKAGE")]
    packages: Vec<PathBuf>,
    /// The object or bitcode to write
    #[arg(short, long)]
    output: PathBuf,
}

impl Embed {
    pub fn run(&self) -> Result<()> {
        let packages: Vec<Bytes> = self.packages.iter().map(|path| read_package(path)).collect::<Result<_>>()?;
        let object = read_file(&self.host)?;
        let embedded = embed_packages(&self.host.display().to_string(), &object, &packages)?;
        write_atomically(&self.output, &embedded)
    }
}

/// Reads the file at `path`, and checks that it is a valid package.
fn read_package(path: &Path) -> Result<Bytes> {
    let bytes = read_file(path)?;
    if !container::is_container(&bytes) {
        return Err(Error::input(path.display(), "it is not a package: make one with `offlink pack`"));
    }
    container::read_all(&bytes).map_err(|cause| bitcode::version::format_error(&path.to_string_lossy(), cause))?;
    Ok(bytes)
}

/// Returns the host `object` with `packages` in its offloading section. Errors call the object `name`.
fn embed_packages(name: &str, object: &Bytes, packages: &[Bytes]) -> Result<Vec<u8>> {
    if bitcode::is_bitcode(object) {
        bitcode::version::check_readable(name, object)?;
        let edited =
            crash::with_message(&format!("{name}: damaged bitcode"), || bitcode::host::embed(object, packages));
        return edited.map_err(|cause| Error::input(name, cause));
    }

    let section = packages.concat();
    if device_elf::is_elf(object) {
        let mut elf = Elf::read(object).map_err(|cause| Error::input(name, cause))?;
        elf.add_device_code(&section);
        return Ok(elf.write());
    }
    if host::is_native(object)
        && let Some(edited) = coff_edit::add_device_code(object, &section)
    {
        return Ok(edited);
    }
    Err(Error::input(name, "it is not an ELF object, an ordinary COFF object or bitcode"))
}
