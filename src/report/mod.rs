//! The kernel report: each kernel's resource usage, and *findings* about what is likely to make the kernel slow.
//!
//! A report is built from a link or from a finished program ([`build`]), saved as JSON ([`model`]), shown as
//! [`text`] or [`html`], and compared with another ([`diff`]).

mod build;
mod call_graph;
mod declarations;
pub mod diff;
mod file_name;
mod findings;
#[cfg(test)]
mod fuzz;
mod html;
mod labels;
mod listings;
mod model;
mod placement;
mod source_text;
mod sources;
mod text;
mod unknowns;
mod weight;

pub use file_name::remove_earlier_reports;
pub use model::Report;

use crate::catalog;
use crate::device::{self, Linked};
use crate::error::{Error, Result};
use crate::files::{read_file, write_atomically};
use crate::formats::host;
use crate::options::{ReportFile, ReportFormat, side_file_prefix};
use crate::session::{Session, SessionOptions};
use crate::trace;
use listings::Listings;
use std::path::Path;

/// Writes the report of the link of `output` to each of `files`. Also writes LLVM's optimization records, if the user
/// asked for them. `linked` has the result of the device link for each target.
pub fn write_for_link(session: &Session, linked: &[Linked], files: &[ReportFile], output: &Path) -> Result<()> {
    device::write_records(linked, &side_file_prefix(output))?;
    if files.is_empty() {
        return Ok(());
    }

    trace::step("report", || {
        let report = Report::new(linked.iter().map(build::from_link).collect::<Result<_>>()?);
        let make_listings = || linked.iter().map(|target| listings::from_link(session, target)).collect();
        for file in files {
            let path = file_name::expand_pattern(session, &file.path, output, linked)?;
            write_report(session, &report, &ReportFile { path, format: file.format }, make_listings)?;
        }
        Ok(())
    })
}

/// Writes the `files` for a link that had no device code to link, and whose host linker has made `output`.
///
/// They describe the images that the compiles of `output` have linked, as those of HIP without `-fgpu-rdc` do.
pub fn write_for_program(session: &Session, files: &[ReportFile], output: &Path) -> Result<()> {
    if files.is_empty() {
        return Ok(());
    }

    trace::step("report", || {
        // The output may be a device such as `/dev/null`, or have a format such as that of `--oformat=binary`.
        let is_program = output.is_file() && host::is_native(&read_file(output)?);
        let images = if is_program { compiled_images(output)? } else { Vec::new() };
        let loaded = LoadedReport::from_images(images)?;
        for file in files {
            let file = ReportFile { path: file_name::expand_pattern(session, &file.path, output, &[])?, ..*file };
            write_report(session, &loaded.report, &file, || Ok(loaded.listings()))?;
        }
        Ok(())
    })
}

/// Returns the images of machine code in the file at `path`.
fn compiled_images(path: &Path) -> Result<Vec<catalog::Image>> {
    Ok(catalog::images(path)?.into_iter().filter(catalog::Image::is_machine_code).collect())
}

/// A report that was read from a JSON file or built from a finished program.
pub struct LoadedReport {
    pub report: Report,
    /// The device images of the program, one for each target of the report. Empty for a JSON file.
    images: Vec<catalog::Image>,
}

impl LoadedReport {
    /// Reads the saved report at `path`, or builds a report from the device images of the program at `path`.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = read_file(path)?;
        if model::looks_like_saved_report(path, &bytes) {
            let report = Report::from_json(&bytes).map_err(|cause| Error::input(path.display(), cause))?;
            return Ok(Self { report, images: Vec::new() });
        }

        let images = compiled_images(path)?;
        if images.is_empty() {
            let cause = "it holds no compiled device code: give a linked program, or a report saved as .json";
            return Err(Error::input(path.display(), cause));
        }
        Self::from_images(images)
    }

    fn from_images(images: Vec<catalog::Image>) -> Result<Self> {
        let report = Report::new(images.iter().map(build::from_image).collect::<Result<_>>()?);
        Ok(Self { report, images })
    }

    /// Returns the disassembled functions of each target. A saved report has none.
    fn listings(&self) -> Vec<Listings> {
        self.images.iter().map(listings::from_image).collect()
    }

    /// Writes the report to `file.path`, in `file.format`.
    pub fn write(&self, file: &ReportFile) -> Result<()> {
        // The session is needed only for its worker threads.
        let session = Session::new(SessionOptions { no_cache: true, ..SessionOptions::default() });
        write_report(&session, &self.report, file, || Ok(self.listings()))
    }
}

/// Formats `report` and writes it to `file`. Only HTML shows generated code, so only HTML calls `make_listings`.
fn write_report(
    session: &Session,
    report: &Report,
    file: &ReportFile,
    make_listings: impl Fn() -> Result<Vec<Listings>>,
) -> Result<()> {
    let text = match file.format {
        ReportFormat::Summary => text::summary(report),
        ReportFormat::Text => text::full_report(report),
        ReportFormat::Json => report.to_json(),
        ReportFormat::Html => html::page(&session.workers, report, &make_listings()?)?,
    };
    write_atomically(&file.path, text.as_bytes())
}
