//! Reads the complaints of ptxas and nvlink about a memory that is full.

use super::CONSTANT_ADDRESS_SPACE;
use crate::symbols::GROUP_SHARED_ADDRESS_SPACE;
use crate::target::Overflow;

/// Finds a line such as "Entry function 'k' uses too much shared data (0x10000 bytes, 0xc000 max)" in `message`.
pub fn parse(message: &str) -> Option<Overflow> {
    message.lines().find_map(|line| {
        let (subject, rest) = line.split_once(" uses too much ")?;
        let (memory, sizes) = rest.split_once(" data (")?;
        let address_space = match memory {
            "shared" => GROUP_SHARED_ADDRESS_SPACE,
            "global constant" => CONSTANT_ADDRESS_SPACE,
            _ => return None,
        };
        let mut numbers = sizes.split(' ').filter_map(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok());
        let kernel = subject.split('\'').nth(1).map(str::to_owned);
        Some(Overflow { address_space, kernel, used: numbers.next()?, limit: numbers.next_back()? })
    })
}
