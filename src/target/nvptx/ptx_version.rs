//! Chooses the version of PTX to write: one that the processor, ptxas and offlink's LLVM all know.
//!
//! Versions are written as in LLVM's features, where 85 stands for 8.5.

use super::sm_number;
use crate::versions;

/// Returns the oldest version of PTX that knows `arch`. The patterns are SM numbers, such as 86 for `sm_86`.
fn oldest_ptx(arch: &str) -> u32 {
    match sm_number(arch).unwrap_or_default() {
        _ if arch.ends_with('f') => 88,
        0..75 => 61,
        75..80 => 63,
        80..86 => 70,
        86 => 71,
        87 => 74,
        90 if arch.ends_with('a') => 80,
        89 | 90 => 78,
        100 | 101 => 86,
        120 => 87,
        103 | 121 => 88,
        _ => 90,
    }
}

/// Returns the newest PTX that ptxas takes, from the `release 12.9` in its version text.
fn newest_ptx_for(ptxas_version: &str) -> Option<u32> {
    let (major, minor) = ptxas_version.split_once("release ")?.1.split_once(',')?.0.split_once('.')?;
    // CUDA x.y takes PTX (x - 4).y, with two exceptions. CUDA 10.0 to 10.2 take PTX 6.3 to 6.5, and CUDA 12.6, 12.8 and
    // 12.9 take PTX 8.5, 8.7 and 8.8.
    Some(match (major.parse::<u32>().ok()?, minor.parse::<u32>().ok()?) {
        (10, minor) => 63 + minor,
        (12, minor @ (6 | 8 | 9)) => 79 + minor,
        (major, minor) => major.checked_sub(4)? * 10 + minor.min(9),
    })
}

/// Replaces all `+ptxNN` among `features` by a single one.
///
/// The version is the highest among `features` or, if they have none, the newest that ptxas takes. It is lowered to
/// what both ptxas and LLVM know, and then raised to what `arch` needs. `ptxas_version` is the text of `ptxas
/// --version`, if ptxas is used.
pub fn choose(features: &mut Vec<String>, arch: &str, ptxas_version: Option<&str>) {
    let version = |feature: &String| feature.strip_prefix("+ptx")?.parse::<u32>().ok();
    let installed = ptxas_version.and_then(newest_ptx_for);
    let newest = installed.unwrap_or(u32::MAX).min(versions::THIS.newest_ptx);
    let wanted = features.iter().filter_map(version).max().or(installed).unwrap_or_default();

    features.retain(|feature| version(feature).is_none());
    features.push(format!("+ptx{}", wanted.min(newest).max(oldest_ptx(arch))));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ptx_versions_follow_the_cuda_release() {
        for (release, ptx) in [("10.2", 65), ("11.8", 78), ("12.5", 85), ("12.6", 85), ("12.9", 88), ("13.0", 90)] {
            assert_eq!(newest_ptx_for(&format!("Cuda compilation tools, release {release}, V0")), Some(ptx));
        }
    }
}
