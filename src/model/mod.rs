//! The programming models: what each calls its symbols, and how its runtime is given images.

mod cuda;
mod file_scope;
mod hip;
mod host;
mod ir;
pub mod openmp;
mod package;
mod runtime_api;
pub mod sycl;

pub use crate::formats::container::Model;
pub use cuda::awaited_module;
pub use file_scope::{FileScope, file_scope, file_scope_of_link_pointer, how_to_make_unique, is_private};
pub use host::{Host, Record};
pub use ir::Blob;
pub use package::Package;
pub use runtime_api::{is_file_marker, lists_what_the_host_uses, may_define_statics};

use crate::error::Result;
use crate::names::{self, demangle};
use openmp::Region;
use runtime_api::without_file_hash;
use std::ops::Range;

/// The IR of a host module that registers `packages` at start-up, and the images that it leaves out.
pub fn registration<'a>(host: &Host<'a>, packages: &'a [Package]) -> Result<(String, Vec<Blob<'a>>)> {
    let mut ir = ir::Ir::new(host);
    for package in packages {
        match package.model {
            Model::OpenMp => openmp::register(&mut ir, host, package)?,
            Model::Cuda => cuda::API.register(&mut ir, host, package)?,
            Model::Hip => hip::API.register(&mut ir, host, package)?,
            Model::Sycl => sycl::register(&mut ir, host, package),
            Model::None => unreachable!("no package is made without a model"),
        }
    }
    Ok(ir.finish())
}

/// Like [`demangle`], and an OpenMP region goes by its function and line.
pub fn readable(symbol: &str) -> String {
    match Region::of(symbol) {
        Some(Region { function, line, rest, .. }) => {
            let rest = rest.replacen('_', ", ", 1);
            format!("{} [line {line}{rest}]", demangle(function))
        }
        None => demangle(without_file_hash(symbol)),
    }
}

/// Without the inode, line or hash that changes when a file is edited, copied or built elsewhere.
pub fn stable(symbol: &str) -> String {
    Region::of(symbol)
        .map_or_else(|| without_file_hash(symbol).to_owned(), |region| [region.function, region.rest].concat())
}

/// A part of a name that changes when its file is edited elsewhere, copied, or built in another way.
pub struct UnstablePart<'a> {
    pub place: Range<usize>,
    /// The same in all names that have this part for one reason, and in no other.
    pub subject: &'a str,
    /// What stays of that.
    pub lasting: &'a str,
}

/// In order, and apart from one another.
pub fn unstable_parts(symbol: &str) -> Vec<UnstablePart<'_>> {
    let own = names::before_origin(symbol);
    let mut parts = openmp::unstable_parts(own);
    if parts.is_empty() {
        parts = runtime_api::unstable_parts(own);
    }
    let lasting = &own[..parts.first().map_or(own.len(), |part| part.place.start)];
    parts.extend(names::origin_hash_range(symbol).map(|place| UnstablePart { subject: symbol, place, lasting }));
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_what_differs_between_builds() {
        for (symbol, for_people, for_matching) in [
            ("__omp_offloading_fd01_2a3b__Z4stepPf_l42", "step(float*) [line 42]", "_Z4stepPf"),
            ("__omp_offloading_1_2_solve_l2_l7_1", "solve_l2 [line 7, 1]", "solve_l2_1"),
            ("__omp_offloading_1_2_f_l7_omp_outlined_loop", "f [line 7, omp_outlined_loop]", "f_omp_outlined_loop"),
            ("_ZL1kv__intern__b04fd23c98500190", "k()", "_ZL1kv"),
            ("__omp_offloading_", "__omp_offloading_", "__omp_offloading_"),
        ] {
            assert_eq!((readable(symbol).as_str(), stable(symbol).as_str()), (for_people, for_matching));
        }
    }
}
