//! Puts the linked images of one model in the form that its runtime loads.

use crate::bitcode;
use crate::device::{Linked, SyclImage};
use crate::error::{Error, Result};
use crate::formats::container::{Container, ImageKind, Model};
use crate::formats::{bundle, fatbin};
use crate::llvm;
use crate::target::Target;
use bytes::Bytes;
use std::ops::Range;

pub struct Package {
    pub model: Model,
    /// One fat binary or, for OpenMP and SYCL, a container for each image. The range is what the runtime is pointed at.
    pub pieces: Vec<(Vec<u8>, Range<usize>)>,
    pub sycl: Option<SyclDetails>,
}

/// What a SYCL runtime is told beside the code.
pub struct SyclDetails {
    pub is_dpcpp: bool,
    pub target: String,
    pub compile_options: String,
    pub link_options: String,
    /// One for each piece.
    pub images: Vec<SyclImage>,
}

impl Package {
    /// A HIP bundle is compressed at `zstd_level`, if there is one.
    pub fn new(model: Model, images: &[(Target, Bytes)], zstd_level: Option<i32>) -> Result<Self> {
        let failed = |cause: String| Error::Compile { what: format!("the {} fat binary", model.name()), cause };
        match model {
            Model::OpenMp => Ok(Self {
                model,
                pieces: images.iter().map(|(target, image)| contain(model, target, image)).collect(),
                sycl: None,
            }),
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
            Model::None | Model::Sycl => Err(failed("only OpenMP, CUDA and HIP images can be given ready-made".into())),
        }
    }

    /// `bytes` are a fat binary already.
    pub fn whole(model: Model, bytes: Vec<u8>) -> Self {
        let all = 0..bytes.len();
        Self { model, pieces: vec![(bytes, all)], sycl: None }
    }

    pub fn of_sycl(linked: &Linked) -> Result<Self> {
        let (target, options) = (&linked.plan.job.target, &linked.plan.job.options.sycl);
        let is_dpcpp = options.is_dpcpp(&target.triple);
        let mut images: Vec<SyclImage> = linked.sycl_images().cloned().collect();
        if images.len() > u16::MAX.into() {
            return Err(Error::Usage(format!(
                "the split gives {} SYCL images, and a runtime takes at most {}",
                images.len(),
                u16::MAX
            )));
        }
        if !linked.plan.sycl().is_some_and(|settings| settings.post_link.properties) {
            images.iter_mut().for_each(|image| image.properties.clear());
        }
        let pieces = images.iter().map(|image| contain(Model::Sycl, target, &image.code)).collect();
        let details = SyclDetails {
            is_dpcpp,
            target: if is_dpcpp { "spir64".to_owned() } else { target.triple.clone() },
            compile_options: options.compile_options.join(" "),
            link_options: options.link_options.join(" "),
            images,
        };
        Ok(Self { model: Model::Sycl, pieces, sycl: Some(details) })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.pieces.iter().flat_map(|(bytes, _)| bytes).copied().collect()
    }
}

fn contain(model: Model, target: &Target, image: &Bytes) -> (Vec<u8>, Range<usize>) {
    let kind = match model {
        Model::Sycl => ImageKind::SPIRV,
        _ if bitcode::is_bitcode(image) => ImageKind::BITCODE,
        _ => ImageKind::OBJECT,
    };
    let (bytes, start) = Container::new(kind, model, &target.triple, &target.arch, image.clone()).write(llvm::MAJOR);
    (bytes, start..start + image.len())
}
