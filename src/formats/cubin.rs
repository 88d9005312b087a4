//! What NVIDIA's tools record in a cubin.

use super::integer_at;

pub fn arch(bytes: &[u8]) -> Option<String> {
    let (abi_version, flags) = (*bytes.get(8)?, integer_at::<4>(bytes, 48)?);
    Some(format!("sm_{}", (if abi_version < 8 { flags } else { flags >> 8 }) & 0xFF))
}
