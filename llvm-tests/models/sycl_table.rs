//! Reads the files of a SYCL post-link step, whichever tool wrote them.

use crate::support::Sandbox;
use std::collections::{BTreeMap, BTreeSet};

pub const EVERY_SET: &str =
    "-properties -symbols -emit-param-info -emit-exported-symbols -emit-imported-symbols -device-globals";

#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Image {
    pub symbols: String,
    /// By `set: key`. Bytes are shown as their count of bits and then as 32-bit words.
    pub properties: BTreeMap<String, String>,
    /// The names of the functions and variables in its code.
    pub definitions: BTreeSet<String>,
}

/// The header of the table `t.table`, and its images in the order of their symbols.
pub fn read(sandbox: &Sandbox) -> (String, Vec<Image>) {
    let text = |name: &str| String::from_utf8(sandbox.read(name)).unwrap();
    let table = text("t.table");
    let (header, rows) = table.split_once('\n').unwrap();
    let image = |row: &str| {
        let mut image = Image::default();
        for file in row.split('|') {
            match file.rsplit_once('.').unwrap().1 {
                "sym" => image.symbols = text(file).replace('\n', " ").trim().to_owned(),
                "prop" => image.properties = properties(&text(file)),
                _ => {
                    image.definitions =
                        sandbox.sh(&format!("llvm-nm -j --defined-only {file}")).lines().map(str::to_owned).collect()
                }
            }
        }
        image
    };
    let mut images: Vec<Image> = rows.lines().map(image).collect();
    images.sort();
    (header.to_owned(), images)
}

pub fn of_offlink(sandbox: &Sandbox, input: &str, options: &str) -> (String, Vec<Image>) {
    sandbox.sh(&format!("offlink link {input} --emit sycl-table --sycl-post-link-options='{options}' -o t.table"));
    read(sandbox)
}

fn properties(text: &str) -> BTreeMap<String, String> {
    let (mut found, mut set) = (BTreeMap::new(), "");
    for line in text.lines() {
        let Some((key, value)) = line.split_once('=') else {
            set = line.trim_start_matches("[SYCL/").trim_end_matches(']');
            found.insert(set.to_owned(), String::new());
            continue;
        };
        found.insert(format!("{set}: {key}"), value.strip_prefix("2|").map_or_else(|| value[2..].to_owned(), decode));
    }
    found
}

fn decode(text: &str) -> String {
    let mut base64 = data_encoding::BASE64_NOPAD.specification();
    base64.bit_order = data_encoding::BitOrder::LeastSignificantFirst;
    let bytes = base64.encoding().unwrap().decode(text.as_bytes()).unwrap();
    let number = |bytes: &[u8]| bytes.iter().rfold(0, |number, &byte| number << 8 | i32::from(byte));
    format!("{} bits {:?}", number(&bytes[..4]), bytes[8..].chunks(4).map(number).collect::<Vec<_>>())
}
