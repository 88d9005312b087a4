//! `offlink report` and `offlink diff`.

use crate::error::{Error, Result};
use crate::files::write_atomically;
use crate::names::printable;
use crate::options::{ReportFile, ReportFormat};
use crate::report::Opened;
use crate::report::diff::{self, Threshold};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Show {
    /// A report saved as JSON, or a linked program, library or image
    file: PathBuf,
    /// The default goes by the output's name
    #[arg(long, value_enum)]
    format: Option<ReportFormat>,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// A .json, .html or .txt file, or - for standard output
    #[arg(short, long, default_value = "-")]
    output: PathBuf,
}

impl Show {
    pub fn run(&self) -> Result<()> {
        let file = match self.format.or(self.json.then_some(ReportFormat::Json)) {
            Some(format) => ReportFile { path: self.output.clone(), format },
            None => ReportFile::named(&self.output).map_err(|cause| Error::input(self.output.display(), cause))?,
        };
        Opened::read(&self.file)?.write(&file)
    }
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum DiffFormat {
    Text,
    #[value(alias = "md")]
    Markdown,
    Html,
}

#[derive(clap::Args)]
pub struct Diff {
    /// A report saved as JSON, or a linked program
    old: PathBuf,
    /// Another
    new: PathBuf,
    /// Exit with status 1 on: registers, spills, stack, shared, code, total-code or occupancy, each with an
    /// optional =N or =N% of loss to allow; findings (a new one); removed (a kernel); any
    #[arg(long, value_delimiter = ',', value_name = "THRESHOLD")]
    fail_on: Vec<Threshold>,
    /// The default goes by the output's name: .md, .html, or else text
    #[arg(long, value_enum)]
    format: Option<DiffFormat>,
    /// The same as --format markdown
    #[arg(long, conflicts_with = "format")]
    markdown: bool,
    /// A file, or - for standard output
    #[arg(short, long, default_value = "-")]
    output: PathBuf,
}

impl Diff {
    pub fn run(&self) -> Result<()> {
        let (old, new) = (Opened::read(&self.old)?, Opened::read(&self.new)?);
        let diff = diff::Diff::between(&old.report, &new.report);
        if let Some(figure) = diff.cannot_judge(&self.fail_on) {
            let (old, new) = (self.old.display(), self.new.display());
            return Err(Error::Usage(format!("--fail-on {figure}: no kernel has that figure in both {old} and {new}")));
        }
        let by_default = match self.output.extension().and_then(|extension| extension.to_str()) {
            _ if self.markdown => DiffFormat::Markdown,
            Some("md") => DiffFormat::Markdown,
            Some("html") => DiffFormat::Html,
            _ => DiffFormat::Text,
        };
        let text = match self.format.unwrap_or(by_default) {
            DiffFormat::Text => diff::text(&diff),
            DiffFormat::Markdown => diff::markdown(&diff),
            DiffFormat::Html => diff::page(&diff, [&old, &new]),
        };
        write_atomically(&self.output, text.as_bytes())?;
        match diff.past(&self.fail_on)[..] {
            [] => Ok(()),
            [only] => Err(Error::input(self.new.display(), format!("`{}` is past --fail-on", printable(only)))),
            [first, ref rest @ ..] => Err(Error::input(
                self.new.display(),
                format!("`{}` and {} more are past --fail-on", printable(first), rest.len()),
            )),
        }
    }
}
