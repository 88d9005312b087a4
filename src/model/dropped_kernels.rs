//! Writes the IR by which registration recognizes the offload entries of the kernels that were dropped from the images.
//!
//! Those entries stay in the host objects, which are not edited. An entry has no symbol of its own to be recognized by,
//! since all entries of one template share a weak symbol. So the program hashes each entry's name when it starts, and
//! looks the hash up in a sorted table. The test is exact: the hash's seed is chosen so that no other entry collides.

use super::ir::IrWriter;
use super::{Host, Model};
use std::collections::BTreeSet;

/// The multiplier of the 64-bit FNV-1a hash.
const FNV_PRIME: u64 = 0x100_0000_01B3;

fn hash(name: &str, seed: u64) -> u64 {
    name.bytes().fold(seed, |sum, byte| (sum ^ u64::from(byte)).wrapping_mul(FNV_PRIME))
}

/// Defines a function of the type `i1 (ptr)`, which says whether a name is that of a dropped kernel of `model`. The
/// pointer may be null. Returns the function's name, or `None` if `model` has no dropped kernel.
pub(super) fn define_test(ir: &mut IrWriter, host: &Host, model: Model) -> Option<String> {
    let hashes_of = |is_dropped: bool, seed: u64| -> BTreeSet<u64> {
        let entries = host.entries_of(model).filter(|host_entry| host_entry.is_dropped == is_dropped);
        entries.map(|host_entry| hash(&host_entry.entry.name, seed)).collect()
    };
    if !host.entries_of(model).any(|host_entry| host_entry.is_dropped) {
        return None;
    }
    // All entries of one name are dropped or none is, so almost any seed separates the two sets.
    let mut seed = 1;
    while !hashes_of(true, seed).is_disjoint(&hashes_of(false, seed)) {
        seed += 1;
    }

    let elements: Vec<String> = hashes_of(true, seed).iter().map(|sum| format!("i64 {}", sum.cast_signed())).collect();
    let count = elements.len();
    let table = ir.add_constant(&format!("[{count} x i64] [{}]", elements.join(", ")));
    let function = format!("@{}.is.dropped", model.name());
    ir.add(&format!(
        "define internal i1 {function}(ptr %name) #0 section \".text.startup\" {{
entry:
  %is.null = icmp eq ptr %name, null
  br i1 %is.null, label %absent, label %hash
hash:
  %at = phi ptr [ %name, %entry ], [ %following, %hash ]
  %sum = phi i64 [ {seed}, %entry ], [ %product, %hash ]
  %byte = load i8, ptr %at
  %wide = zext i8 %byte to i64
  %mixed = xor i64 %sum, %wide
  %product = mul i64 %mixed, {FNV_PRIME}
  %following = getelementptr i8, ptr %at, i64 1
  %is.end = icmp eq i8 %byte, 0
  br i1 %is.end, label %search, label %hash
search:
  %low = phi i64 [ 0, %hash ], [ %new.low, %probe ]
  %high = phi i64 [ {count}, %hash ], [ %new.high, %probe ]
  %is.empty = icmp eq i64 %low, %high
  br i1 %is.empty, label %absent, label %probe
probe:
  %both = add i64 %low, %high
  %middle = lshr i64 %both, 1
  %slot = getelementptr i64, ptr {table}, i64 %middle
  %element = load i64, ptr %slot
  %is.above = icmp ugt i64 %sum, %element
  %after = add i64 %middle, 1
  %new.low = select i1 %is.above, i64 %after, i64 %low
  %new.high = select i1 %is.above, i64 %high, i64 %middle
  %is.equal = icmp eq i64 %sum, %element
  br i1 %is.equal, label %present, label %search
present:
  ret i1 true
absent:
  ret i1 false
}}"
    ));
    Some(function)
}

/// Returns an instruction that sets `%is.dropped` for the entry whose name is `%name`. `test` is the result of
/// [`define_test`].
pub(super) fn call_test(test: Option<&str>) -> String {
    match test {
        Some(function) => format!("%is.dropped = call i1 {function}(ptr %name)"),
        None => "%is.dropped = or i1 false, false".to_owned(),
    }
}
