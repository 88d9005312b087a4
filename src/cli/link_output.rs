//! Writes the output of `offlink link`: one file or, with `--emit sycl-table`, the files that `sycl-post-link` writes.

use crate::device::{LinkOutput, Linked};
use crate::error::Result;
use crate::files::write_atomically;
use crate::model::sycl::{Image, Settings, property_sets};
use crate::options::{Emit, side_file_prefix};
use std::path::{Path, PathBuf};

struct OutputFile {
    path: PathBuf,
    contents: Vec<u8>,
}

/// Writes the result of the link to `output`. With `-ir-output-only`, `sycl-post-link` writes one module and no table,
/// so offlink does the same.
pub fn write(linked: &Linked, output: &Path) -> Result<()> {
    if linked.plan.link.options.emit == Emit::SyclTable
        && let LinkOutput::SyclImages { settings, images } = &linked.output
        && !settings.post_link.ir_output_only
    {
        return write_all_or_none(&sycl_table_files(settings, images, output));
    }
    write_atomically(output, linked.single_output()?)
}

/// Returns the files of each image, and then the table at `output`, which lists those files with one row per image.
fn sycl_table_files(settings: &Settings, images: &[Image], output: &Path) -> Vec<OutputFile> {
    let mut columns = vec!["Code"];
    if settings.post_link.properties {
        columns.push("Properties");
    }
    if settings.post_link.symbols {
        columns.push("Symbols");
    }

    let mut table = format!("[{}]\n", columns.join("|"));
    let mut files = Vec::new();
    for (index, image) in images.iter().enumerate() {
        let row = sycl_image_files(settings, image, index, output);
        let paths: Vec<String> = row.iter().map(|file| file.path.display().to_string()).collect();
        table += &format!("{}\n", paths.join("|"));
        files.extend(row);
    }

    // The table is written last, so that it never names a file that is missing.
    files.push(OutputFile { path: output.to_owned(), contents: table.into() });
    files
}

/// Returns the files in row `index` of the table at `output`: the image's code, properties and symbols.
fn sycl_image_files(settings: &Settings, image: &Image, index: usize, output: &Path) -> Vec<OutputFile> {
    let file = |extension: &str, contents: Vec<u8>| {
        let mut path = side_file_prefix(output).with_extension("").into_os_string();
        path.push(format!("_{index}.{extension}"));
        OutputFile { path: path.into(), contents }
    };

    let mut files = vec![file(settings.extension(), image.code.to_vec())];
    if settings.post_link.properties {
        files.push(file("prop", property_sets::to_text(&image.properties).into()));
    }
    if settings.post_link.symbols {
        let symbols: String = image.entry_points.iter().map(|name| format!("{name}\n")).collect();
        files.push(file("sym", symbols.into()));
    }
    files
}

/// Writes `files` in order. If one fails, removes those that were written before it.
fn write_all_or_none(files: &[OutputFile]) -> Result<()> {
    for (index, file) in files.iter().enumerate() {
        if let Err(error) = write_atomically(&file.path, &file.contents) {
            for written in &files[..index] {
                let _ = std::fs::remove_file(&written.path);
            }
            return Err(error);
        }
    }
    Ok(())
}
