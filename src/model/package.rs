//! Puts the linked images of one model in the form that its runtime loads.

use super::{Model, sycl};
use crate::error::{Error, Result};
use crate::formats::container::{Container, ImageKind};
use crate::target::{self, PackageMember, Target};
use crate::{llvm, versions};
use bytes::Bytes;
use std::collections::BTreeSet;
use std::ops::Range;

pub struct Package {
    pub model: Model,
    /// One fat binary or, for OpenMP and SYCL, a container for each image. The range is what the runtime is pointed at.
    pub(super) pieces: Vec<(Vec<u8>, Range<usize>)>,
    pub(super) sycl: Option<sycl::Details>,
    /// The IDs of the objects of `nvcc -dc` whose code is in its images.
    pub awaited_modules: BTreeSet<String>,
}

impl Package {
    /// A HIP bundle is compressed at `zstd_level`, if there is one.
    pub fn new(model: Model, images: &[(Target, Bytes)], zstd_level: Option<i32>) -> Result<Self> {
        let what = format!("the {} fat binary", model.name());
        match (model, target::packaging_for(model)) {
            (Model::OpenMp, _) => {
                let pieces = images.iter().map(|(target, image)| contain(model, target, image)).collect();
                Ok(Self { model, pieces, sycl: None, awaited_modules: BTreeSet::new() })
            }
            (Model::Cuda | Model::Hip, Some(packaging)) => {
                let member = |(target, image): &(Target, Bytes)| PackageMember {
                    arch: target.arch.clone(),
                    image: image.clone(),
                };
                let packed = packaging.pack(&images.iter().map(member).collect::<Vec<_>>(), zstd_level);
                Ok(Self::whole(model, packed.map_err(|cause| Error::compile(what, cause))?))
            }
            _ => Err(Error::compile(what, "only OpenMP, CUDA and HIP images can be given ready-made")),
        }
    }

    /// `bytes` are a fat binary already.
    pub fn whole(model: Model, bytes: Vec<u8>) -> Self {
        let all = 0..bytes.len();
        Self { model, pieces: vec![(bytes, all)], sycl: None, awaited_modules: BTreeSet::new() }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.pieces.iter().flat_map(|(bytes, _)| bytes).copied().collect()
    }
}

pub(super) fn contain(model: Model, target: &Target, image: &Bytes) -> (Vec<u8>, Range<usize>) {
    let kind = match model {
        Model::Sycl => ImageKind::SPIRV,
        _ if llvm::is_bitcode(image) => ImageKind::BITCODE,
        _ => ImageKind::OBJECT,
    };
    let (bytes, start) = Container::new(kind, model, &target.triple, &target.arch, image.clone()).write(versions::THIS);
    (bytes, start..start + image.len())
}
