//! The property sets that tell SYCL's runtime about an image, and their text form in a `.prop` file.

use data_encoding::{BASE64_NOPAD, BitOrder};
use serde::{Deserialize, Serialize};

/// The value of one property.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Property {
    Number(u32),
    /// A 64-bit count of bits, and then the bits.
    Bytes(Vec<u8>),
}

impl Property {
    pub fn from_bytes(data: impl IntoIterator<Item = u8>) -> Self {
        let data = Vec::from_iter(data);
        let bit_count = 8 * data.len() as u64;
        Self::Bytes([&bit_count.to_le_bytes(), &data[..]].concat())
    }

    /// Makes a property that holds the low 32 bits of each of `numbers`.
    pub fn from_u32s(numbers: impl IntoIterator<Item = u64>) -> Self {
        Self::from_bytes(numbers.into_iter().flat_map(|number| (number as u32).to_le_bytes()))
    }

    /// Makes a property that holds `bits`, packed into bytes from the least significant bit up.
    pub fn from_bits(bits: &[bool]) -> Self {
        let mut bytes = (bits.len() as u64).to_le_bytes().to_vec();
        for chunk in bits.chunks(8) {
            let mut byte = 0;
            for (index, &bit) in chunk.iter().enumerate() {
                byte |= u8::from(bit) << index;
            }
            bytes.push(byte);
        }
        Self::Bytes(bytes)
    }
}

/// A named list of properties, each with its key.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PropertySet {
    pub name: String,
    pub properties: Vec<(String, Property)>,
}

/// Returns `sets` as `sycl-post-link` writes them to a `.prop` file.
///
/// A set is a line `[name]` and a line for each property: `key=1|number` or `key=2|bytes`. The bytes are in a base64
/// that packs bits from the least significant up.
pub fn to_text(sets: &[PropertySet]) -> String {
    let mut base64 = BASE64_NOPAD.specification();
    base64.bit_order = BitOrder::LeastSignificantFirst;
    let base64 = base64.encoding().expect("either order of bits is valid");

    let mut text = String::new();
    for set in sets {
        text += &format!("[{}]\n", set.name);
        for (key, value) in &set.properties {
            text += &match value {
                Property::Number(number) => format!("{key}=1|{number}\n"),
                Property::Bytes(bytes) => format!("{key}=2|{}\n", base64.encode(bytes)),
            };
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_are_packed_from_the_lowest_bit() {
        let set = PropertySet { name: "s".into(), properties: vec![("aspects".into(), Property::from_u32s([6]))] };
        assert_eq!(to_text(&[set]), "[s]\naspects=2|gAAAAAAAAAgBAAAA\n");
    }
}
