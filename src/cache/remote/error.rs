//! Why a remote cache cannot be used, in our own words.
//!
//! The client's errors quote the request and the server's reply, and S3's replies quote the credentials. So the text of
//! such an error is never shown. Only its HTTP status or the operating system's error is taken from it.

use std::error::Error;

/// Each message follows "the remote cache URL cannot be read: ", or "written: ".
#[derive(Clone, Debug, thiserror::Error)]
pub enum RemoteError {
    #[error("it does not answer in time")]
    Timeout,
    #[error("it answers {0}")]
    Status(http::StatusCode),
    #[error("{0}")]
    System(String),
    #[error("{0}")]
    Configuration(&'static str),
    #[error(
        "a request failed, or its answer lacks a length or a valid date; for S3, check AWS_ENDPOINT, AWS_ALLOW_HTTP, AWS_REGION and keys"
    )]
    Other,
}

impl From<object_store::Error> for RemoteError {
    fn from(error: object_store::Error) -> Self {
        let causes: Vec<&(dyn Error + 'static)> =
            std::iter::successors(Some(&error as &(dyn Error + 'static)), |&cause| cause.source()).collect();
        if let Some(cause) = causes.iter().find_map(|cause| cause.downcast_ref::<std::io::Error>()) {
            return Self::System(cause.to_string());
        }
        match causes.iter().find_map(|cause| http_status(&cause.to_string())) {
            Some(status) => Self::Status(status),
            None => Self::Other,
        }
    }
}

/// Finds the HTTP status in the text of one of the client's errors.
fn http_status(text: &str) -> Option<http::StatusCode> {
    let (_, after_label) = text.split_once("status code: ")?;
    after_label.get(..3)?.parse().ok()
}

impl From<tokio::time::error::Elapsed> for RemoteError {
    fn from(_: tokio::time::error::Elapsed) -> Self {
        Self::Timeout
    }
}

/// The client panics on some bad settings, such as a key with a line break.
impl From<tokio::task::JoinError> for RemoteError {
    fn from(_: tokio::task::JoinError) -> Self {
        Self::Other
    }
}
