//! The names that clang makes up for OpenMP, and what in them changes though the code does not.

use super::KERNEL_PREFIX;
use crate::model::UnstablePart;

/// Ends the pointer to a `link` variable. For a static one, the inode comes before it.
const LINK_POINTER: &str = "_decl_tgt_ref_ptr";
/// The name of a helper that serves no one region starts with one of these.
const HELPER_STARTS: [&str; 2] = [".omp", "_omp_reduction_"];
/// That of another has this after its function's or its region's name, and then only numbers and these words.
const OUTLINED: (&str, [&str; 7]) = ("omp_outlined", ["", "omp", "outlined", "wrapper", "debug", "reduction", "func"]);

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

pub fn unstable_parts(symbol: &str) -> Vec<UnstablePart<'_>> {
    if let Some(Region { device, inode, function, rest, .. }) = Region::of(symbol) {
        let device = KERNEL_PREFIX.len()..KERNEL_PREFIX.len() + device.len();
        let inode = device.end + 1..device.end + 1 + inode.len();
        let line = inode.end + "_".len() + function.len() + "_l".len()..symbol.len() - rest.len();
        let parts = [(device, ""), (inode, ""), (line, function)];
        return parts.map(|(place, lasting)| UnstablePart { subject: &symbol[..place.end], place, lasting }).into();
    }
    let inode = symbol.strip_suffix(LINK_POINTER).and_then(|start| {
        let (variable, inode) = start.rsplit_once('_')?;
        let place = variable.len() + 1..start.len();
        u64::from_str_radix(inode, 16).is_ok().then_some(UnstablePart { subject: symbol, place, lasting: variable })
    });
    inode.into_iter().collect()
}

/// `None` unless `symbol` is that of a function which clang outlines or adds. It numbers those through the whole file.
pub fn helper_without_numbers(symbol: &str) -> Option<String> {
    let (mark, known_words) = OUTLINED;
    let is_made_up =
        |&at: &usize| symbol[at..].split(|c: char| !c.is_ascii_alphabetic()).all(|word| known_words.contains(&word));
    let serves_all = HELPER_STARTS.iter().any(|start| symbol.starts_with(start));
    let own_start = if serves_all { 0 } else { symbol.match_indices(mark).map(|(at, _)| at).find(is_made_up)? };
    let (user, own) = symbol.split_at(own_start);
    let words = own.split(|c: char| c.is_ascii_digit());
    Some(words.fold(user.to_owned(), |name, word| name + word.trim_end_matches('.')))
}

/// The text of an `ident_t` with `name_for` each region in it. `None` if it names none.
pub fn location_without_regions(text: &str, name_for: impl Fn(&str) -> &str) -> Option<String> {
    let fields = text.split(';').map(|field| if field.starts_with(KERNEL_PREFIX) { name_for(field) } else { field });
    Some(Vec::from_iter(fields).join(";")).filter(|new| new != text)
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
            ("__omp_offloading_1_2_my_omp_outlined_l45", None),
            ("_ZL16my_omp_outlined2v", None),
        ] {
            assert_eq!(helper_without_numbers(symbol).as_deref(), expected);
        }
    }
}
