//! Puts the linked images of one model in the form that its runtime loads.

use crate::bitcode;
use crate::error::{Error, Result};
use crate::formats::container::{Container, ImageKind, Model};
use crate::formats::{bundle, fatbin};
use crate::llvm;
use crate::target::Target;
use bytes::Bytes;
use std::ops::Range;

pub struct Package {
    pub model: Model,
    /// One fat binary or, for OpenMP, a container for each image. The range is what the runtime is pointed at.
    pub pieces: Vec<(Vec<u8>, Range<usize>)>,
}

impl Package {
    /// A HIP bundle is compressed at `zstd_level`, if there is one.
    pub fn new(model: Model, images: &[(Target, Bytes)], zstd_level: Option<i32>) -> Result<Self> {
        let failed = |cause: String| Error::Compile { what: format!("the {} fat binary", model.name()), cause };
        match model {
            Model::OpenMp => {
                Ok(Self { model, pieces: images.iter().map(|(target, image)| contain(target, image)).collect() })
            }
            Model::Cuda => {
                let members = images
                    .iter()
                    .map(|(target, image)| fatbin::Member { arch: target.arch.clone(), image: image.clone() });
                Ok(Self::whole(model, fatbin::write(&members.collect::<Vec<_>>()).map_err(failed)?))
            }
            Model::Hip => {
                let members = images
                    .iter()
                    .map(|(target, image)| bundle::Member { arch: target.arch.clone(), image: image.clone() });
                let plain = bundle::write(&members.collect::<Vec<_>>(), llvm::MAJOR);
                let packed = zstd_level
                    .map(|level| bundle::compress(&plain, level))
                    .transpose()
                    .map_err(|error| failed(error.to_string()))?;
                Ok(Self::whole(model, packed.unwrap_or(plain)))
            }
            Model::None | Model::Sycl => Err(failed("offlink cannot register this model".into())),
        }
    }

    /// `bytes` are a fat binary already.
    pub fn whole(model: Model, bytes: Vec<u8>) -> Self {
        let all = 0..bytes.len();
        Self { model, pieces: vec![(bytes, all)] }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.pieces.iter().flat_map(|(bytes, _)| bytes).copied().collect()
    }
}

fn contain(target: &Target, image: &Bytes) -> (Vec<u8>, Range<usize>) {
    let kind = if bitcode::is_bitcode(image) { ImageKind::BITCODE } else { ImageKind::OBJECT };
    let (bytes, start) =
        Container::new(kind, Model::OpenMp, &target.triple, &target.arch, image.clone()).write(llvm::MAJOR);
    (bytes, start..start + image.len())
}
