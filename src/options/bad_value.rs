//! The error for an option whose value is not valid.

/// What is wrong with a value. The message does not name the option, so the caller adds that.
#[derive(Debug, thiserror::Error)]
pub enum BadValue {
    /// The value does not have the form, or is not one of the choices, that the text describes.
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
    /// The option asks for an output in the named format.
    #[error("offlink does not write {0} files")]
    UnsupportedOutput(&'static str),
}
