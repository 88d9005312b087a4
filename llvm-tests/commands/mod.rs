//! The commands beside the link: `doctor`, `extract`, `pack`, reproducers and the kit for real GPUs.

pub mod doctor;
pub mod gpu_kit;
pub mod images;
pub mod reproduce;
