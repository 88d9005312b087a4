//! The names that clang makes up for OpenMP, and what in them changes though the code does not.

use super::KERNEL_PREFIX;
use crate::model::Volatile;

/// Ends the pointer to a `link` variable. For a static one, the inode comes before it.
const LINK_POINTER: &str = "_decl_tgt_ref_ptr";
/// A helper's name starts with one of the first, or holds the second.
const HELPERS: ([&str; 2], &str) = ([".omp", "_omp_reduction_"], "omp_outlined");

/// The parts of `__omp_offloading_<device>_<inode>_<function>_l<line><rest>`.
pub struct Region<'a> {
    device: &'a str,
    inode: &'a str,
    pub function: &'a str,
    pub line: u32,
    /// A count, where a line has several regions, or what marks a function outlined from the region.
    pub rest: &'a str,
}

impl<'a> Region<'a> {
    pub fn of(symbol: &'a str) -> Option<Self> {
        let (device, after_device) = symbol.strip_prefix(KERNEL_PREFIX)?.split_once('_')?;
        let (inode, place) = after_device.split_once('_')?;
        place.rmatch_indices("_l").find_map(|(at, mark)| {
            let after = &place[at + mark.len()..];
            let rest = after.trim_start_matches(|c: char| c.is_ascii_digit());
            let line = after[..after.len() - rest.len()].parse().ok()?;
            Some(Self { device, inode, function: &place[..at], line, rest })
        })
    }
}

pub fn volatile_parts(symbol: &str) -> Vec<Volatile<'_>> {
    if let Some(Region { device, inode, function, rest, .. }) = Region::of(symbol) {
        let device = KERNEL_PREFIX.len()..KERNEL_PREFIX.len() + device.len();
        let inode = device.end + 1..device.end + 1 + inode.len();
        let line = inode.end + "_".len() + function.len() + "_l".len()..symbol.len() - rest.len();
        let parts = [(device, ""), (inode, ""), (line, function)];
        return parts.map(|(place, lasting)| Volatile { subject: &symbol[..place.end], place, lasting }).into();
    }
    let inode = symbol.strip_suffix(LINK_POINTER).and_then(|start| {
        let (variable, inode) = start.rsplit_once('_')?;
        let place = variable.len() + 1..start.len();
        u64::from_str_radix(inode, 16).is_ok().then_some(Volatile { subject: symbol, place, lasting: variable })
    });
    inode.into_iter().collect()
}

/// `None` unless `symbol` is that of a function which clang outlines or adds. It numbers those through the whole file.
pub fn helper_without_numbers(symbol: &str) -> Option<String> {
    let (starts, mark) = HELPERS;
    let own_start = if starts.iter().any(|start| symbol.starts_with(start)) { 0 } else { symbol.find(mark)? };
    let (user, own) = symbol.split_at(own_start);
    let words = own.split(|c: char| c.is_ascii_digit());
    Some(words.fold(user.to_owned(), |name, word| name + word.trim_end_matches('.')))
}

/// Whether `text` ends as that of an `ident_t` does, and names a region.
pub fn is_location_text(text: &[u8]) -> bool {
    text.ends_with(b";;") && text.split(|&byte| byte == b';').any(|field| field.starts_with(KERNEL_PREFIX.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_helper_loses_its_numbers_and_its_region_keeps_them() {
        for (symbol, expected) in [
            ("_omp_reduction_shuffle_and_reduce_func12", Some("_omp_reduction_shuffle_and_reduce_func")),
            (".omp_task_entry..3", Some(".omp_task_entry")),
            (
                "__omp_offloading_1_2_f3_l45_omp_outlined.6_wrapper",
                Some("__omp_offloading_1_2_f3_l45_omp_outlined_wrapper"),
            ),
            ("__omp_offloading_1_2_f3_l45", None),
            ("step2", None),
        ] {
            assert_eq!(helper_without_numbers(symbol).as_deref(), expected);
        }
    }
}
