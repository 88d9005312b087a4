//! `offlink report` and `offlink diff`, which show and compare the resource usage of kernels.

use crate::error::{Error, Result};
use crate::files::write_atomically;
use crate::names::printable;
use crate::options::{ReportFile, ReportFormat};
use crate::report::LoadedReport;
use crate::report::diff::{self, Threshold};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Show {
    /// A report saved as JSON, or a linked program, library or image
    file: PathBuf,
    /// The output format [default: by the output's extension]
    #[arg(long, value_enum)]
    format: Option<ReportFormat>,
    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// The .json, .html or .txt file to write, or - for standard output
    #[arg(short, long, default_value = "-")]
    output: PathBuf,
}

impl Show {
    pub fn run(&self) -> Result<()> {
        let file = match self.format {
            Some(format) => ReportFile { path: self.output.clone(), format },
            None if self.json => ReportFile { path: self.output.clone(), format: ReportFormat::Json },
            None => ReportFile::from_path(&self.output).map_err(|cause| Error::input(self.output.display(), cause))?,
        };
        LoadedReport::read(&self.file)?.write(&file)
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
    /// The baseline: a report saved as JSON, or a linked program
    old: PathBuf,
    /// The report or program to compare with the baseline
    new: PathBuf,
    /// Exit with status 1 if one of these gets worse: registers, spills, stack, shared, code, total-code or occupancy,
    /// each with an optional tolerance =N or =N%. Also: findings (a new finding), removed (a removed kernel), any
    #[arg(long, value_delimiter = ',', value_name = "THRESHOLD")]
    fail_on: Vec<Threshold>,
    /// The output format [default: by the output's extension, .md or .html, or else text]
    #[arg(long, value_enum)]
    format: Option<DiffFormat>,
    /// Short for --format markdown
    #[arg(long, conflicts_with = "format")]
    markdown: bool,
    /// The file to write, or - for standard output
    #[arg(short, long, default_value = "-")]
    output: PathBuf,
}

impl Diff {
    pub fn run(&self) -> Result<()> {
        let old = LoadedReport::read(&self.old)?;
        let new = LoadedReport::read(&self.new)?;
        let diff = diff::Diff::between(&old.report, &new.report);
        if let Some(figure) = diff.incomparable_metric(&self.fail_on) {
            let old = self.old.display();
            let new = self.new.display();
            return Err(Error::Usage(format!("--fail-on {figure}: no kernel has that figure in both {old} and {new}")));
        }

        let text = match self.output_format() {
            DiffFormat::Text => diff::text(&diff),
            DiffFormat::Markdown => diff::markdown(&diff),
            DiffFormat::Html => diff::page(&diff, [&old, &new]),
        };
        write_atomically(&self.output, text.as_bytes())?;

        let cause = match diff.kernels_exceeding(&self.fail_on)[..] {
            [] => return Ok(()),
            [kernel] => format!("`{}` is past --fail-on", printable(kernel)),
            [first, ref rest @ ..] => format!("`{}` and {} more are past --fail-on", printable(first), rest.len()),
        };
        Err(Error::input(self.new.display(), cause))
    }

    fn output_format(&self) -> DiffFormat {
        if let Some(format) = self.format {
            return format;
        }
        if self.markdown {
            return DiffFormat::Markdown;
        }
        match self.output.extension().and_then(|extension| extension.to_str()) {
            Some("md") => DiffFormat::Markdown,
            Some("html") => DiffFormat::Html,
            _ => DiffFormat::Text,
        }
    }
}
