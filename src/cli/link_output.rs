//! What `offlink link` writes: one file or, for SYCL, the files of sycl-post-link.

use crate::device::{LinkOutput, Linked};
use crate::error::Result;
use crate::files::write_atomically;
use crate::model::sycl::property_sets;
use crate::options::{Emit, side_file_start};
use std::path::{Path, PathBuf};

pub fn write(linked: &Linked, output: &Path) -> Result<()> {
    let is_table = linked.plan.link.options.emit == Emit::SyclTable;
    let (settings, images) = match &linked.output {
        LinkOutput::SyclImages { settings, images } if is_table && !settings.post_link.ir_output_only => {
            (settings, images)
        }
        _ => return write_atomically(output, linked.single_output()?),
    };
    let options = &settings.post_link;
    let wanted = [true, options.properties, options.symbols];
    let mut table = format!("[{}]\n", pick(["Code", "Properties", "Symbols"], wanted).join("|"));
    let mut files: Vec<(PathBuf, Vec<u8>)> = Vec::new();
    for (number, image) in images.iter().enumerate() {
        let symbols: String = image.entry_points.iter().map(|name| format!("{name}\n")).collect();
        let columns = [
            (settings.extension(), image.code.to_vec()),
            ("prop", property_sets::to_text(&image.properties).into()),
            ("sym", symbols.into()),
        ];
        let mut row = Vec::new();
        for (extension, bytes) in pick(columns, wanted) {
            let mut path = side_file_start(output).with_extension("").into_os_string();
            path.push(format!("_{number}.{extension}"));
            row.push(path.display().to_string());
            files.push((path.into(), bytes));
        }
        table += &format!("{}\n", row.join("|"));
    }
    // The table comes last, so that it never names a file that is missing.
    files.push((output.to_owned(), table.into()));
    for (written, (path, bytes)) in files.iter().enumerate() {
        write_atomically(path, bytes)
            .inspect_err(|_| files[..written].iter().for_each(|(path, _)| drop(std::fs::remove_file(path))))?;
    }
    Ok(())
}

fn pick<T>(columns: [T; 3], wanted: [bool; 3]) -> Vec<T> {
    columns.into_iter().zip(wanted).filter_map(|(column, is_wanted)| is_wanted.then_some(column)).collect()
}
