//! Why a remote cache cannot be used, in our own words.
//!
//! The client's errors quote the request and the server's reply, and S3's replies quote the credentials. So none of
//! their text is shown but a status or the system's error.

use std::error::Error;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Trouble {
    #[error("it does not answer in time")]
    Silent,
    #[error("it answers {0}")]
    Status(http::StatusCode),
    #[error("{0}")]
    System(String),
    #[error("{0}")]
    Setting(&'static str),
    #[error(
        "a request failed, or its answer lacks a length or a valid date; for S3, check AWS_ENDPOINT, AWS_ALLOW_HTTP, AWS_REGION and keys"
    )]
    Other,
}

impl From<object_store::Error> for Trouble {
    fn from(error: object_store::Error) -> Self {
        let causes = || std::iter::successors(Some(&error as &(dyn Error + 'static)), |&cause| cause.source());
        let status = |text: String| text.split_once("status code: ")?.1.get(..3)?.parse().ok();
        let of_system = causes().find_map(|cause| cause.downcast_ref::<std::io::Error>());
        match (causes().find_map(|cause| status(cause.to_string())), of_system) {
            (_, Some(cause)) => Self::System(cause.to_string()),
            (Some(status), _) => Self::Status(status),
            _ => Self::Other,
        }
    }
}

impl From<tokio::time::error::Elapsed> for Trouble {
    fn from(_: tokio::time::error::Elapsed) -> Self {
        Self::Silent
    }
}

/// The client panics on some bad settings, such as a key with a line break.
impl From<tokio::task::JoinError> for Trouble {
    fn from(_: tokio::task::JoinError) -> Self {
        Self::Other
    }
}
