//! Canonical names, under which a slice is compiled and cached.
//!
//! OpenMP's names hold a device, an inode and a line. Those of CUDA's and HIP's statics hold a hash of the path and the
//! command line. So nearly any edit, and any fresh checkout, would change each job's key and none of its code.
//!
//! Each such part of a name is therefore replaced by a *placeholder* before the job is described, and put back into
//! what the job gives. A placeholder is as long as the longest part, so a real name fits where the canonical one stood.
//! A part that has no placeholder stays as it is, which costs a miss and nothing else.

use crate::model::{self, UnstablePart};
use memchr::memmem::Finder;
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

/// Starts each placeholder. Eight hexadecimal digits follow.
pub const MARK: &str = "OfflinkN";
const PLACEHOLDER_LENGTH: usize = 16;

/// From real names to canonical ones: the placeholder for each [key](UnstablePart::key).
#[derive(Default, Serialize)]
pub struct RenameMap(BTreeMap<String, String>);

/// All the placeholders of one slice.
#[derive(Default)]
pub struct Placeholders {
    all: RenameMap,
    real: HashMap<Vec<u8>, String>,
    /// How many have been made from each [stable text](UnstablePart::stable_text).
    counts: HashMap<String, u32>,
}

impl RenameMap {
    /// `None` if the name stays as it is.
    pub fn canonical_name(&self, symbol: &str) -> Option<String> {
        let mut name: Option<String> = None;
        for UnstablePart { range, key, .. } in model::unstable_parts(symbol).into_iter().rev() {
            if let Some(placeholder) = self.0.get(key) {
                name.get_or_insert_with(|| symbol.to_owned()).replace_range(range, placeholder);
            }
        }
        name
    }
}

impl Placeholders {
    pub fn is_empty(&self) -> bool {
        self.real.is_empty()
    }

    /// Makes those that `symbols` still lack, and returns all that they need.
    pub fn rename_map_for<'s>(&mut self, symbols: impl IntoIterator<Item = &'s str>) -> RenameMap {
        let mut needed = RenameMap::default();
        for symbol in symbols {
            for part in model::unstable_parts(symbol).iter().filter(|part| part.range.len() <= PLACEHOLDER_LENGTH) {
                let placeholder = self.placeholder_for(part, &symbol[part.range.clone()]);
                needed.0.insert(part.key.to_owned(), placeholder);
            }
        }
        needed
    }

    pub fn canonical(&mut self, symbol: &str) -> String {
        self.rename_map_for([symbol]).canonical_name(symbol).unwrap_or_else(|| symbol.to_owned())
    }

    /// It goes by a hash of what lasts, not by its number, so that one more kernel leaves the others theirs.
    fn placeholder_for(&mut self, part: &UnstablePart, real: &str) -> String {
        if let Some(known) = self.all.0.get(part.key) {
            return known.clone();
        }
        let count = self.counts.entry(part.stable_text.to_owned()).or_default();
        let placeholder = loop {
            *count += 1;
            let hash = blake3::hash(format!("{} {count}", part.stable_text).as_bytes()).to_hex();
            let candidate = format!("{MARK}{}", &hash[..PLACEHOLDER_LENGTH - MARK.len()]);
            if !self.real.contains_key(candidate.as_bytes()) {
                break candidate;
            }
        };
        self.real.insert(placeholder.clone().into_bytes(), real.to_owned());
        self.all.0.insert(part.key.to_owned(), placeholder.clone());
        placeholder
    }

    /// `text` with real names. `None` if it holds no placeholder.
    pub fn restore_bytes(&self, text: &[u8]) -> Option<Vec<u8>> {
        static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(MARK));
        let (mut restored, mut copied) = (Vec::new(), 0);
        for start in FINDER.find_iter(text) {
            if let Some(real) = text.get(start..start + PLACEHOLDER_LENGTH).and_then(|found| self.real.get(found)) {
                restored.extend_from_slice(&text[copied..start]);
                restored.extend_from_slice(real.as_bytes());
                copied = start + PLACEHOLDER_LENGTH;
            }
        }
        (copied > 0).then(|| [&restored, &text[copied..]].concat())
    }

    pub fn restore(&self, text: &str) -> Option<String> {
        Some(String::from_utf8(self.restore_bytes(text.as_bytes())?).expect("whole characters were replaced"))
    }

    pub fn restored(&self, text: String) -> String {
        self.restore(&text).unwrap_or(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn canonical(symbols: &[&str]) -> Vec<String> {
        let mut placeholders = Placeholders::default();
        let names: Vec<String> = symbols.iter().map(|symbol| placeholders.canonical(symbol)).collect();
        for (name, symbol) in names.iter().zip(symbols) {
            assert_eq!(placeholders.restored(format!("{name}.kd")), format!("{symbol}.kd"));
            assert!(name.len() >= symbol.len());
        }
        names
    }

    #[test]
    fn names_that_differ_only_in_what_is_volatile_become_the_same() {
        for [before, after] in [
            [
                "__omp_offloading_fd01_2a3b__Z1fv_l99_kernel_environment",
                "__omp_offloading_8_77__Z1fv_l100_kernel_environment",
            ],
            ["_ZL1kv__intern__b04fd23c98500190", "_ZL1kv__intern__4fd23c98500191"],
            ["_ZL1kv.intern.9917ebfe00_059a4aa7", "_ZL1kv.intern.1fe00_159a4aa7"],
            ["_ZL1v.static.b04fd23c98500190.managed", "_ZL1v.static.1.managed"],
            ["__hip_cuid_b04fd23c98500190", "__hip_cuid_c04fd23c98500190"],
            ["v_2a3b_decl_tgt_ref_ptr", "v_77_decl_tgt_ref_ptr"],
            ["_ZL1vB25_offlink_0123456789abcdef", "_ZL1vB25_offlink_fedcba9876543210"],
            ["_Z1fB25_offlink_0123456789abcdefPi", "_Z1fB25_offlink_fedcba9876543210Pi"],
            ["data_offlink_0123456789abcdef", "data_offlink_fedcba9876543210"],
        ] {
            assert_eq!(canonical(&[before]), canonical(&[after]));
        }
    }

    #[test]
    fn names_that_differ_stay_apart_and_a_new_one_moves_no_other() {
        let regions = ["__omp_offloading_1_2_f_l7", "__omp_offloading_1_2_f_l70", "__omp_offloading_1_3_f_l7"];
        let names = canonical(&regions);
        assert!(names[0] != names[1] && names[0] != names[2] && names[1] != names[2]);
        assert_eq!(canonical(&[&["__omp_offloading_1_2_g_l3"], &regions[..]].concat())[1..], names);
    }

    #[test]
    fn a_part_that_would_not_fit_again_stays() {
        let long = ["k.intern.0123456789abcdef0", "k.intern.x", "plain"];
        assert_eq!(canonical(&long), long);
    }
}
