//! The symbol names that clang makes up for OpenMP, and the parts of them that change though the code does not.

use crate::model::UnstablePart;

/// Starts the name of the kernel that clang outlines from a `target` region.
const KERNEL_PREFIX: &str = "__omp_offloading_";
/// Follows a kernel's name in the name of the variable that configures its launch.
const KERNEL_ENVIRONMENT_SUFFIX: &str = "_kernel_environment";
/// `openmp-opt` rewrites the variables with these suffixes together with their kernel, so they must be in its module.
const COMPANION_SUFFIXES: [&str; 2] = [KERNEL_ENVIRONMENT_SUFFIX, "_dynamic_environment"];
/// Follows a kernel's name in the name of the variable in which some releases repeat its execution mode.
const EXECUTION_MODE_SUFFIX: &str = "_exec_mode";

/// Ends the name of the pointer to a `declare target link` variable. If the variable is static, the inode of its source
/// file comes just before this suffix.
const LINK_POINTER_SUFFIX: &str = "_decl_tgt_ref_ptr";

/// The name of a helper function that belongs to no particular region starts with one of these.
const SHARED_HELPER_PREFIXES: [&str; 2] = [".omp", "_omp_reduction_"];
/// The name of any other helper has this mark after the name of its function or region.
const OUTLINED_MARK: &str = "omp_outlined";
/// From that mark on, a helper's name has only numbers, punctuation and these words.
const OUTLINED_WORDS: [&str; 7] = ["", "omp", "outlined", "wrapper", "debug", "reduction", "func"];

/// The fields of a target region's name, `__omp_offloading_<device>_<inode>_<function>_l<line><suffix>`.
pub struct RegionName<'a> {
    /// The ID of the file system that holds the source file.
    device: &'a str,
    inode: &'a str,
    /// The symbol of the function that holds the region.
    pub function: &'a str,
    pub line: u32,
    /// A count if the line has several regions, or the text that marks a function outlined from the region.
    pub suffix: &'a str,
}

impl<'a> RegionName<'a> {
    /// Returns what follows the function's name when people see the region: ` [line 7]`, or with a suffix such as `_1`,
    /// ` [line 7, 1]`.
    pub fn describe_line(&self) -> String {
        format!(" [line {}{}]", self.line, self.suffix.replacen('_', ", ", 1))
    }
    /// Splits `symbol` into its fields. Returns `None` if it does not start with the name of a region.
    pub fn parse(symbol: &'a str) -> Option<Self> {
        let (device, after_device) = symbol.strip_prefix(KERNEL_PREFIX)?.split_once('_')?;
        let (inode, after_inode) = after_device.split_once('_')?;

        // The function's name and the suffix may hold `_l` too. The line is the last number that follows an `_l`.
        for (offset, mark) in after_inode.rmatch_indices("_l") {
            let after_mark = &after_inode[offset + mark.len()..];
            let digits = after_mark.bytes().take_while(u8::is_ascii_digit).count();
            let (line, suffix) = after_mark.split_at(digits);
            if let Ok(line) = line.parse() {
                return Some(Self { device, inode, function: &after_inode[..offset], line, suffix });
            }
        }
        None
    }
}

/// Whether `symbol` starts as the name of a target region does.
pub fn is_kernel_name(symbol: &str) -> bool {
    symbol.starts_with(KERNEL_PREFIX)
}

/// Returns the name of the kernel whose module `variable` must be in, if `variable` is named like such a companion.
pub fn kernel_of_companion(variable: &str) -> Option<&str> {
    COMPANION_SUFFIXES.iter().find_map(|suffix| variable.strip_suffix(suffix))
}

/// Returns the name of the kernel whose launch `variable` describes, if `variable` is named like such a description.
pub fn kernel_described_by(variable: &str) -> Option<&str> {
    kernel_of_companion(variable).or_else(|| variable.strip_suffix(EXECUTION_MODE_SUFFIX))
}

/// Returns the name of the variable that configures the launch of `kernel`.
pub fn environment_of(kernel: &str) -> String {
    format!("{kernel}{KERNEL_ENVIRONMENT_SUFFIX}")
}

/// Returns the parts of `symbol` that change though the code does not. A region's name has three: the device, the inode
/// and the line, in that order. The name of a `declare target link` pointer may have one: the inode.
pub fn unstable_parts(symbol: &str) -> Vec<UnstablePart<'_>> {
    if let Some(region) = RegionName::parse(symbol) {
        let device = KERNEL_PREFIX.len()..KERNEL_PREFIX.len() + region.device.len();
        let inode_start = device.end + "_".len();
        let inode = inode_start..inode_start + region.inode.len();
        let line = inode.end + "_".len() + region.function.len() + "_l".len()..symbol.len() - region.suffix.len();
        return vec![
            UnstablePart { key: &symbol[..device.end], range: device, stable_text: "" },
            UnstablePart { key: &symbol[..inode.end], range: inode, stable_text: "" },
            UnstablePart { key: &symbol[..line.end], range: line, stable_text: region.function },
        ];
    }

    if let Some(stem) = symbol.strip_suffix(LINK_POINTER_SUFFIX)
        && let Some((variable, inode)) = stem.rsplit_once('_')
        && u64::from_str_radix(inode, 16).is_ok()
    {
        let range = variable.len() + "_".len()..stem.len();
        return vec![UnstablePart { range, key: symbol, stable_text: variable }];
    }
    Vec::new()
}

/// Returns the name of a helper function that clang outlined or generated, without the numbers that clang gave it.
///
/// The name of the helper's function or region keeps its digits. Returns `None` if `symbol` is not a helper.
pub fn unnumbered_helper_name(symbol: &str) -> Option<String> {
    let (parent, generated) = symbol.split_at(start_of_generated_text(symbol)?);

    let mut name = parent.to_owned();
    for between_digits in generated.split(|c: char| c.is_ascii_digit()) {
        name += between_digits.trim_end_matches('.');
    }
    Some(name)
}

/// Returns the offset from which clang made up the name of the helper `symbol`, or `None` if it is not a helper.
fn start_of_generated_text(symbol: &str) -> Option<usize> {
    if SHARED_HELPER_PREFIXES.iter().any(|prefix| symbol.starts_with(prefix)) {
        return Some(0);
    }

    // The name of the user's own function may hold the mark too.
    for (offset, _) in symbol.match_indices(OUTLINED_MARK) {
        let mut words = symbol[offset..].split(|c: char| !c.is_ascii_alphabetic());
        if words.all(|word| OUTLINED_WORDS.contains(&word)) {
            return Some(offset);
        }
    }
    None
}

/// Replaces each region's name in the `text` of an `ident_t` with what `rename` gives for it.
///
/// Returns `None` if that changes nothing.
pub fn rename_regions_in_ident(text: &str, rename: impl Fn(&str) -> &str) -> Option<String> {
    let fields: Vec<&str> =
        text.split(';').map(|field| if is_kernel_name(field) { rename(field) } else { field }).collect();
    let renamed = fields.join(";");
    if renamed == text { None } else { Some(renamed) }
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
            assert_eq!(unnumbered_helper_name(symbol).as_deref(), expected);
        }
    }
}
