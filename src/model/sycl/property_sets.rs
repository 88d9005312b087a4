//! The property sets that tell SYCL's runtime about an image, and their form in a `.prop` file.

use data_encoding::{BASE64_NOPAD, BitOrder};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Property {
    Number(u32),
    /// A 64-bit count of bits, and then the bits.
    Bytes(Vec<u8>),
}

impl Property {
    pub fn bytes(data: impl IntoIterator<Item = u8>) -> Self {
        let data = Vec::from_iter(data);
        Self::Bytes([&(8 * data.len() as u64).to_le_bytes(), &data[..]].concat())
    }

    pub fn words(words: impl IntoIterator<Item = u64>) -> Self {
        Self::bytes(words.into_iter().flat_map(|word| (word as u32).to_le_bytes()))
    }

    pub fn bits(bits: &[bool]) -> Self {
        let bytes = bits.chunks(8).map(|bits| bits.iter().rfold(0, |byte, &bit| byte << 1 | u8::from(bit)));
        Self::Bytes((bits.len() as u64).to_le_bytes().into_iter().chain(bytes).collect())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PropertySet {
    pub name: String,
    pub properties: Vec<(String, Property)>,
}

pub fn to_text(sets: &[PropertySet]) -> String {
    let mut base64 = BASE64_NOPAD.specification();
    base64.bit_order = BitOrder::LeastSignificantFirst;
    let base64 = base64.encoding().expect("either order of bits is valid");
    let line = |(key, value): &(String, Property)| match value {
        Property::Number(number) => format!("{key}=1|{number}\n"),
        Property::Bytes(bytes) => format!("{key}=2|{}\n", base64.encode(bytes)),
    };
    sets.iter().map(|set| format!("[{}]\n{}", set.name, set.properties.iter().map(line).collect::<String>())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_are_packed_from_the_lowest_bit() {
        let set = PropertySet { name: "s".into(), properties: vec![("aspects".into(), Property::words([6]))] };
        assert_eq!(to_text(&[set]), "[s]\naspects=2|gAAAAAAAAAgBAAAA\n");
    }
}
