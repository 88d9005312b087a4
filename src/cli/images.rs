//! `offlink extract`, `pack` and `embed`.

use crate::error::{Error, Result};
use crate::files::{read_file, write_atomically};
use crate::formats::container::{self, Container, ImageKind, Model};
use crate::formats::{coff_edit, device_elf, elf_edit::Elf, host};
use crate::supervisor::crash;
use crate::{bitcode, catalog, versions};
use bytes::Bytes;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Extract {
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Only images for this architecture
    #[arg(long)]
    arch: Option<String>,
    /// Only images for this triple
    #[arg(long)]
    triple: Option<String>,
    /// Only images of this model: openmp, cuda, hip or sycl
    #[arg(long)]
    kind: Option<String>,
    /// The folder to write to. For a single image, a new path with an extension is the file itself
    #[arg(short, long, default_value = ".")]
    output: PathBuf,
}

impl Extract {
    pub fn run(&self) -> Result<()> {
        let mut images: Vec<_> = self
            .files
            .iter()
            .map(|path| catalog::images(path))
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect();
        let fits = |wanted: &Option<String>, actual: &str| wanted.as_ref().is_none_or(|wanted| wanted == actual);
        images.retain(|image| {
            fits(&self.arch, &image.target.arch)
                && fits(&self.triple, &image.target.triple)
                && fits(&self.kind, image.model.name())
        });
        let names_a_file =
            !self.output.is_dir() && (self.output.extension().is_some() || self.output == Path::new("-"));
        match &images[..] {
            [] => return Err(Error::input(self.files[0].display(), "no device image matches")),
            [only] if names_a_file => return write_atomically(&self.output, &only.bytes),
            _ => std::fs::create_dir_all(&self.output).map_err(Error::io(&self.output))?,
        }
        let mut used = HashSet::new();
        for image in images {
            // Names come from the input, and must not lead out of the folder.
            let file = image.file.trim_end_matches(')').rsplit(['/', '(']).next().unwrap_or_default();
            let stem = [file, &image.target.triple, &image.target.arch]
                .join("-")
                .trim_end_matches('-')
                .replace(|c: char| c == '/' || c.is_control(), "_");
            let extension = image.format.extension;
            let mut names = std::iter::once(format!("{stem}.{extension}"))
                .chain((2..).map(|number| format!("{stem}.{number}.{extension}")));
            let path = self.output.join(names.find(|name| used.insert(name.clone())).unwrap_or_default());
            write_atomically(&path, &image.bytes)?;
            super::print(&format!("{}\n", path.display()))?;
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Pack {
    /// file=F,triple=T[,arch=A][,kind=openmp|cuda|hip|sycl][,KEY=VALUE]...
    #[arg(long, required = true, value_name = "KEY=VALUE,...")]
    image: Vec<String>,
    #[arg(short, long)]
    output: PathBuf,
}

impl Pack {
    pub fn run(&self) -> Result<()> {
        let containers = self.image.iter().map(|description| Ok(describe(description)?.write(versions::THIS).0));
        write_atomically(&self.output, &containers.collect::<Result<Vec<_>>>()?.concat())
    }
}

fn describe(description: &str) -> Result<Container> {
    let bad = |cause: &str| Error::Usage(format!("--image={description}: {cause}"));
    let mut strings: Vec<(String, String)> = Vec::new();
    for pair in description.split(',') {
        let (key, value) = pair.split_once('=').ok_or_else(|| bad(&format!("`{pair}` is not KEY=VALUE")))?;
        match strings.iter_mut().find(|(known, _)| known == key) {
            Some((_, list)) => *list += &format!(",{value}"),
            None => strings.push((key.to_owned(), value.to_owned())),
        }
    }
    let mut take = |key| strings.iter().position(|(known, _)| known == key).map(|at| strings.remove(at).1);
    let path = PathBuf::from(take("file").ok_or_else(|| bad("file= is missing"))?);
    let model = take("kind")
        .map_or(Some(Model::None), |kind| Model::named(&kind))
        .ok_or_else(|| bad("the kind is not openmp, cuda, hip or sycl"))?;
    if strings.iter().all(|(key, _)| key != "triple") {
        return Err(bad("triple= is missing"));
    }
    let image = read_file(&path)?;
    let extension = path.extension().unwrap_or_default().to_string_lossy().replace("ptx", "s");
    let kind = if bitcode::is_bitcode(&image) { ImageKind::BITCODE } else { ImageKind::for_extension(&extension) };
    Ok(Container { kind, model, strings, image })
}

#[derive(clap::Args)]
pub struct Embed {
    /// An ELF or COFF object, or bitcode
    host: PathBuf,
    /// Files that `offlink pack` or clang-offload-packager wrote
    #[arg(required = true, value_name = "PACKAGE")]
    packages: Vec<PathBuf>,
    #[arg(short, long)]
    output: PathBuf,
}

impl Embed {
    pub fn run(&self) -> Result<()> {
        let read_package = |path: &PathBuf| {
            let bytes = read_file(path)?;
            if !container::is_container(&bytes) {
                return Err(Error::input(path.display(), "it is not a package: make one with `offlink pack`"));
            }
            container::read_all(&bytes).map_err(|cause| Error::input(path.display(), cause))?;
            Ok(bytes)
        };
        let packages: Vec<Bytes> = self.packages.iter().map(read_package).collect::<Result<_>>()?;
        let (name, object, joined) = (self.host.display().to_string(), read_file(&self.host)?, packages.concat());
        let embedded = if bitcode::is_bitcode(&object) {
            bitcode::version::check_readable(&name, &object)?;
            let edited =
                crash::with_message(&format!("{name}: damaged bitcode"), || bitcode::host::embed(&object, &packages));
            edited.map_err(|cause| Error::input(&name, cause))?
        } else if device_elf::is_elf(&object) {
            let mut elf = Elf::read(&object).map_err(|cause| Error::input(&name, cause))?;
            elf.add_device_code(&joined);
            elf.write()
        } else {
            let edited = host::is_native(&object).then(|| coff_edit::add_device_code(&object, &joined)).flatten();
            edited.ok_or_else(|| Error::input(&name, "it is not an ELF object, an ordinary COFF object or bitcode"))?
        };
        write_atomically(&self.output, &embedded)
    }
}
