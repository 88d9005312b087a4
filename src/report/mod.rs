//! The kernel report: made from a link or a finished program, saved, shown and compared.

mod build;
mod declarations;
pub mod diff;
mod file_name;
mod findings;
mod functions;
#[cfg(test)]
mod fuzz;
mod html;
mod labels;
mod listings;
mod model;
mod sources;
mod text;
mod unknowns;

pub use model::Report;

use crate::catalog;
use crate::device::{self, Linked};
use crate::error::{Error, Result};
use crate::files::{read_file, write_atomically};
use crate::options::{ReportFile, ReportFormat, side_file_start};
use crate::session::{Session, SessionOptions};
use crate::trace;
use listings::Listings;
use std::path::Path;

/// Writes the optimization records and the reports that were asked for with the link of `output`.
pub fn write_for_link(session: &Session, linked: &[Linked], files: &[ReportFile], output: &Path) -> Result<()> {
    device::write_records(linked, &side_file_start(output))?;
    if files.is_empty() {
        return Ok(());
    }
    trace::step("report", || {
        let report = Report::new(linked.iter().map(build::of_link).collect::<Result<_>>()?);
        let listings = || linked.iter().map(|target| listings::of_link(session, target)).collect();
        files.iter().try_for_each(|&ReportFile { ref path, format }| {
            write(
                session,
                &report,
                &ReportFile { path: file_name::for_link(session, path, output, linked)?, format },
                listings,
            )
        })
    })
}

/// A report, with the images that it was made from if it was not a saved one.
pub struct Opened {
    pub report: Report,
    images: Vec<catalog::Image>,
}

impl Opened {
    /// Reads a saved report, or the images of a finished program.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = read_file(path)?;
        if Report::is_meant_to_be_one(path, &bytes) {
            let report = Report::from_json(&bytes).map_err(|cause| Error::input(path.display(), cause))?;
            return Ok(Self { report, images: Vec::new() });
        }
        let images: Vec<_> = catalog::images(path)?.into_iter().filter(catalog::Image::is_machine_code).collect();
        if images.is_empty() {
            let cause = "it holds no compiled device code: give a linked program, or a report saved as .json";
            return Err(Error::input(path.display(), cause));
        }
        Ok(Self { report: Report::new(images.iter().map(build::of_image).collect::<Result<_>>()?), images })
    }

    /// For each target, the code of its functions. A saved report has none.
    fn listings(&self) -> Vec<Listings> {
        self.images.iter().map(listings::of_image).collect()
    }

    pub fn write(&self, file: &ReportFile) -> Result<()> {
        let session = Session::new(SessionOptions { no_cache: true, ..SessionOptions::default() });
        write(&session, &self.report, file, || Ok(self.listings()))
    }
}

fn write(
    session: &Session,
    report: &Report,
    file: &ReportFile,
    listings: impl Fn() -> Result<Vec<Listings>>,
) -> Result<()> {
    let text = match file.format {
        ReportFormat::Summary => text::summary(report),
        ReportFormat::Text => text::whole(report),
        ReportFormat::Json => report.to_json(),
        ReportFormat::Html => html::page(&session.workers, report, &listings()?)?,
    };
    write_atomically(&file.path, text.as_bytes())
}
