//! Why an option cannot take the value that it was given.

/// The caller adds the option's name.
#[derive(Debug, thiserror::Error)]
pub enum BadValue {
    /// The form, or the choices.
    #[error("expected {0}")]
    Expected(String),
    #[error(transparent)]
    Number(#[from] std::num::ParseIntError),
    #[error("`O{0}` is not an optimization level")]
    Level(String),
    #[error("a report's name ends in .json, .html or .txt")]
    ReportName,
    #[error("`{0}` is not a version of SPIR-V")]
    SpirvVersion(String),
    /// The files that it asks for.
    #[error("offlink does not write {0} files")]
    NotWritten(&'static str),
}
