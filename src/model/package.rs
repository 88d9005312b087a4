//! Puts the linked device images of one programming model, such as CUDA or OpenMP, into the form that its runtime
//! loads.

use super::{Model, sycl};
use crate::error::{Error, Result};
use crate::formats::container::{Container, ImageKind};
use crate::target::{self, Compression, PackageMember, Target};
use crate::{llvm, versions};
use bytes::Bytes;
use std::collections::BTreeSet;
use std::ops::Range;

/// The device code that is registered with one runtime in one call.
pub struct Package {
    pub model: Model,
    pub(super) contents: Contents,
    /// The module IDs of the `nvcc -dc` objects whose code is in the images. The package is registered only after the
    /// constructor of each such object has run.
    pub nvcc_modules: BTreeSet<String>,
}

pub(super) enum Contents {
    /// CUDA's fat binary or HIP's bundle, which holds the images of all GPUs.
    FatBinary(Bytes),
    /// One image for each target.
    OpenMpImages(Vec<WrappedImage>),
    /// The images of one target, with what the runtime is told about them.
    SyclImages(sycl::DescribedImages),
    /// One offload container with all SYCL images of one target.
    SyclContainer(Vec<u8>),
}

/// A device image inside LLVM's offload container (`OffloadBinary`).
pub(super) struct WrappedImage {
    pub container: Vec<u8>,
    /// Where the image is in `container`. The runtime is pointed at this range.
    pub image: Range<usize>,
}

impl Package {
    /// Packs `images` for the runtime of `model`. `compression` does not apply to OpenMP, whose runtime takes only
    /// plain images.
    pub fn new(model: Model, images: &[(Target, Bytes)], compression: Option<Compression>) -> Result<Self> {
        let what = format!("the {} fat binary", model.name());
        match (model, target::packaging_for(model)) {
            (Model::OpenMp, _) => {
                let wrapped = images.iter().map(|(target, image)| WrappedImage::new(model, target, image)).collect();
                Ok(Self::with_contents(model, Contents::OpenMpImages(wrapped)))
            }
            (Model::Cuda | Model::Hip, Some(packaging)) => {
                let members: Vec<PackageMember> = images
                    .iter()
                    .map(|(target, image)| PackageMember { arch: target.arch.clone(), image: image.clone() })
                    .collect();
                let fat_binary = packaging.pack(&members, compression).map_err(|cause| Error::compile(what, cause))?;
                Ok(Self::from_bytes(model, fat_binary.into()))
            }
            _ => Err(Error::compile(what, "only OpenMP, CUDA and HIP images can be given ready-made")),
        }
    }

    /// Makes a package of `bytes`, which already have the form that the runtime of `model` loads.
    pub fn from_bytes(model: Model, bytes: Bytes) -> Self {
        let contents = match model {
            Model::OpenMp => {
                Contents::OpenMpImages(vec![WrappedImage { image: 0..bytes.len(), container: bytes.into() }])
            }
            _ => Contents::FatBinary(bytes),
        };
        Self::with_contents(model, contents)
    }

    pub(super) fn with_contents(model: Model, contents: Contents) -> Self {
        Self { model, contents, nvcc_modules: BTreeSet::new() }
    }

    /// Returns the fat binary, or all the containers one after another.
    pub fn to_bytes(&self) -> Bytes {
        let images = match &self.contents {
            Contents::FatBinary(bytes) => return bytes.clone(),
            Contents::SyclContainer(bytes) => return bytes.clone().into(),
            Contents::OpenMpImages(images) => images,
            Contents::SyclImages(described) => &described.wrapped,
        };
        images.iter().flat_map(|image| &image.container).copied().collect()
    }
}

impl WrappedImage {
    /// Puts `image` into a container that names its `model` and `target`.
    pub fn new(model: Model, target: &Target, image: &Bytes) -> Self {
        let kind = if model == Model::Sycl {
            ImageKind::SPIRV
        } else if llvm::is_bitcode(image) {
            ImageKind::BITCODE
        } else {
            ImageKind::OBJECT
        };
        let (container, start) =
            Container::new(kind, model, &target.triple, &target.arch, image.clone()).write(versions::THIS);
        Self { container, image: start..start + image.len() }
    }
}
