//! Canonical names: symbol names without the parts that change when the code does not.
//!
//! offlink compiles a program as *slices*, modules of a few kernels each, and caches each compiled slice by a hash of
//! the slice's bitcode. But the name of an OpenMP kernel holds the device number and inode of its source file, and a
//! line number. The names of CUDA's and HIP's statics hold a hash of the path and the command line. So nearly any edit,
//! and any fresh checkout, would change the cache keys although the code is the same.
//!
//! Each such *unstable part* of a name is therefore replaced by a *placeholder* before the slice is hashed, and put
//! back into the compiled object. A placeholder is at least as long as the text that it replaces, so the original name
//! fits where the canonical one stood. An unstable part that is longer than a placeholder stays as it is, which costs a
//! cache miss and nothing else.

use crate::model::{self, UnstablePart};
use memchr::memmem::Finder;
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

/// The prefix of each placeholder. Eight hexadecimal digits follow.
pub const MARK: &str = "OfflinkN";
/// The length in bytes of every placeholder, including its [`MARK`].
const PLACEHOLDER_LENGTH: usize = 16;

/// Maps original names to canonical ones. The map goes from the [key](UnstablePart::key) of each unstable part to the
/// placeholder of that part.
#[derive(Default, Serialize)]
pub struct RenameMap(BTreeMap<String, String>);

/// All the placeholders of one slice, with the text that each stands for.
#[derive(Default)]
pub struct Placeholders {
    /// The placeholder for each [key](UnstablePart::key).
    by_key: BTreeMap<String, String>,
    /// The original text for each placeholder.
    originals: HashMap<Vec<u8>, String>,
    /// How many placeholders have been derived from each [stable text](UnstablePart::stable_text).
    counts: HashMap<String, u32>,
}

impl RenameMap {
    /// Returns the canonical name of `symbol`, or `None` if this map does not change the name.
    pub fn canonical_name(&self, symbol: &str) -> Option<String> {
        let mut name: Option<String> = None;
        // Going backwards keeps the ranges of the remaining parts valid.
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
        self.originals.is_empty()
    }

    /// Returns a map with just the placeholders that `symbols` need, and creates the placeholders that do not exist
    /// yet.
    pub fn rename_map_for<'s>(&mut self, symbols: impl IntoIterator<Item = &'s str>) -> RenameMap {
        let mut rename_map = RenameMap::default();
        for symbol in symbols {
            for part in model::unstable_parts(symbol) {
                if part.range.len() <= PLACEHOLDER_LENGTH {
                    let placeholder = self.placeholder_for(&part, &symbol[part.range.clone()]);
                    rename_map.0.insert(part.key.to_owned(), placeholder);
                }
            }
        }
        rename_map
    }

    /// Returns the canonical name of `symbol`, and makes the placeholders that it needs.
    pub fn canonical(&mut self, symbol: &str) -> String {
        self.rename_map_for([symbol]).canonical_name(symbol).unwrap_or_else(|| symbol.to_owned())
    }

    /// Returns the placeholder for `part`, whose text is `original`, and creates the placeholder on first use.
    fn placeholder_for(&mut self, part: &UnstablePart, original: &str) -> String {
        if let Some(known) = self.by_key.get(part.key) {
            return known.clone();
        }

        let placeholder = self.unused_placeholder(part.stable_text);
        self.originals.insert(placeholder.clone().into_bytes(), original.to_owned());
        self.by_key.insert(part.key.to_owned(), placeholder.clone());
        placeholder
    }

    /// Derives a new placeholder from a hash of `stable_text`, which is text of the name that edits do not change. If
    /// placeholders were simply numbered, adding a kernel would change the placeholders of other kernels.
    fn unused_placeholder(&mut self, stable_text: &str) -> String {
        let count = self.counts.entry(stable_text.to_owned()).or_default();
        loop {
            *count += 1;
            let hash = blake3::hash(format!("{stable_text} {count}").as_bytes()).to_hex();
            let candidate = format!("{MARK}{}", &hash[..PLACEHOLDER_LENGTH - MARK.len()]);
            if !self.originals.contains_key(candidate.as_bytes()) {
                return candidate;
            }
        }
    }

    /// Returns `text` with the original names, or `None` if it holds none of these placeholders.
    pub fn restore_bytes(&self, text: &[u8]) -> Option<Vec<u8>> {
        static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(MARK));

        let mut restored = Vec::new();
        let mut copied_up_to = 0;
        for start in FINDER.find_iter(text) {
            let end = start + PLACEHOLDER_LENGTH;
            if let Some(candidate) = text.get(start..end)
                && let Some(original) = self.originals.get(candidate)
            {
                restored.extend_from_slice(&text[copied_up_to..start]);
                restored.extend_from_slice(original.as_bytes());
                copied_up_to = end;
            }
        }

        // Each replacement advances `copied_up_to`, so zero means that there was none.
        if copied_up_to == 0 {
            return None;
        }
        Some([&restored, &text[copied_up_to..]].concat())
    }

    /// Returns `text` with the original names, or `None` if it holds none of these placeholders.
    pub fn restore(&self, text: &str) -> Option<String> {
        let restored = self.restore_bytes(text.as_bytes())?;
        Some(String::from_utf8(restored).expect("whole characters were replaced"))
    }

    /// Returns `text` with the original names, or unchanged if it holds none of these placeholders.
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
    fn names_that_differ_only_in_an_unstable_part_become_the_same() {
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
    fn distinct_names_stay_distinct_and_a_new_one_changes_no_other() {
        let regions = ["__omp_offloading_1_2_f_l7", "__omp_offloading_1_2_f_l70", "__omp_offloading_1_3_f_l7"];
        let names = canonical(&regions);
        assert!(names[0] != names[1] && names[0] != names[2] && names[1] != names[2]);
        assert_eq!(canonical(&[&["__omp_offloading_1_2_g_l3"], &regions[..]].concat())[1..], names);
    }

    #[test]
    fn a_name_with_an_overlong_or_no_unstable_part_is_kept() {
        let long = ["k.intern.0123456789abcdef0", "k.intern.x", "plain"];
        assert_eq!(canonical(&long), long);
    }

    #[test]
    fn only_known_placeholders_are_restored() {
        let mut placeholders = Placeholders::default();
        let name = placeholders.canonical("k.intern.12ab");
        for (text, expected) in [
            (format!("`{name}` calls `{name}`"), Some("`k.intern.12ab` calls `k.intern.12ab`")),
            (format!("{MARK}{name}"), Some("OfflinkNk.intern.12ab")),
            (name[..name.len() - 1].to_owned(), None),
            (format!("{MARK}zzzzzzzz"), None),
            (String::new(), None),
        ] {
            assert_eq!(placeholders.restore(&text).as_deref(), expected, "{text}");
        }
    }
}
