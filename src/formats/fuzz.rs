//! A small deterministic fuzzer, which damages a valid sample of a format at random. A parser may reject the result,
//! but must not panic.

use super::container::{self, Container, ImageKind, Model};
use super::{response, script, thin_archive};
use crate::versions::THIS;
use bytes::Bytes;
use fastrand::Rng;

const ROUNDS: u64 = 20_000;
/// Values that are likely to overflow when they are used as an offset or a size.
const EDGE_VALUES: [u64; 8] = [0, 1, 0xFF, 0x7FFF_FFFF, 0xFFFF_FFFF, 1 << 32, u64::MAX - 23, u64::MAX];

/// Makes one random change to `bytes`.
fn damage(random: &mut Rng, bytes: &mut Vec<u8>) {
    // Half of the changes go to the first 256 bytes, because headers come first and padding may be most of a file.
    let reach = if random.bool() { bytes.len().min(256) } else { bytes.len() };
    let at = random.usize(..=reach);
    let end = bytes.len().min(at + random.usize(1..=8));

    match random.u8(..5) {
        0 => bytes.truncate(at),
        1 => {
            bytes.drain(at..end);
        }
        2 => bytes.extend_from_within(at..),
        3 => random.fill(&mut bytes[at..end]),
        _ => {
            let value = EDGE_VALUES[random.usize(..EDGE_VALUES.len())];
            // Offsets and sizes in headers start at multiples of four bytes.
            let aligned = at & !3;
            for (old, new) in bytes[aligned..].iter_mut().zip(value.to_le_bytes()) {
                *old = new;
            }
        }
    }
}

/// Calls `parse` on many damaged copies of `sample`, which are the same in each run.
pub fn fuzz<T>(sample: &[u8], parse: impl Fn(&Bytes) -> T) {
    let mut random = Rng::with_seed(sample.len() as u64);
    for _ in 0..ROUNDS {
        let mut bytes = sample.to_vec();
        for _ in 0..random.usize(1..4) {
            damage(&mut random, &mut bytes);
        }
        parse(&bytes.into());
    }
}

#[test]
fn containers_that_are_read_survive_writing() {
    let sample = Container::new(ImageKind::BITCODE, Model::Hip, "amdgcn-amd-amdhsa", "gfx90a", "image".into());
    fuzz(&sample.write(THIS).0.repeat(2), |bytes| {
        for found in container::read_all(bytes).unwrap_or_default() {
            assert_eq!(container::read_all(&found.write(THIS).0.into()).unwrap(), [found]);
        }
    });
}

#[test]
fn scripts_keep_their_text_when_nothing_is_renamed() {
    let sample = "/* é */ SEARCH_DIR(\"=/a b\"); GROUP ( x.a, AS_NEEDED ( -ly ) ) # z\nINCLUDE more.ld";
    fuzz(sample.as_bytes(), |bytes| {
        let text = String::from_utf8_lossy(bytes);
        script::commands(&text);
        assert_eq!(script::rename(&text, |name| Some(name.to_owned())), text);
    });
}

#[test]
fn arguments_of_response_files_survive_quoting() {
    fuzz(b"a.o\r\n'b c.o' \"d\\\"e\" f\\ g @more", |bytes| {
        let arguments = response::split(bytes);
        assert_eq!(response::split(&response::join(&arguments, false)), arguments);
    });
}

#[test]
fn thin_archives_only_grow_by_renaming() {
    let header = |name: &str, size: usize| format!("{name:<48}{size:<10}`\n");
    let sample =
        format!("!<thin>\n{}\0\0\0\x01\0\0\0\x7Ff\0{}ab.o/\n{}", header("/", 10), header("//", 6), header("/0", 9));
    assert!(thin_archive::rename_members(sample.as_bytes(), |name| name.into()).is_some());
    fuzz(sample.as_bytes(), |bytes| {
        assert!(thin_archive::rename_members(bytes, |name| name.into()).is_none_or(|new| new.len() >= bytes.len()));
    });
}
