//! Parses the URL of a remote cache, and creates the client for it, with credentials from the environment.

use super::error::RemoteError;
use crate::error::{Error, Result};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey, AwsCredential};
use object_store::http::HttpBuilder;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{
    BackoffConfig, ClientConfigKey, ClientOptions, HeaderMap, HeaderValue, ObjectStore, RetryConfig,
    StaticCredentialProvider,
};
use std::sync::Arc;
use std::time::Duration;
use url::Url;

/// The HTTP client's limit on the time of a whole request. Only a very large entry comes near it, since
/// [`super::requests`] gives up much sooner on a server that is silent.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(600);

/// The location of a remote cache. It holds no credential, so it may be shown.
#[derive(Clone, Debug)]
pub struct Address {
    url: Url,
    directory: Path,
}

impl std::fmt::Display for Address {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.url.fmt(out)
    }
}

impl Address {
    /// Parses a URL. The error never quotes `text`, which may hold a password.
    pub fn parse(text: &str) -> Result<Self> {
        let url = Url::parse(text).map_err(|_| unsupported_url_error())?;

        // Any `@` is refused, because the parser does not find a password that has a slash in it. It reads
        // `http://me:12/secret@host` as the host `me`, the port 12 and a path.
        let may_hide_password = url.has_host() && text.contains('@');
        if may_hide_password || url.query().is_some() || url.fragment().is_some() {
            let cause =
                "the URL of a remote cache may hold no user, password or query: credentials come from the environment";
            return Err(Error::Usage(cause.into()));
        }

        let is_supported = match url.scheme() {
            "file" => !url.has_host() && text.starts_with("file:/"),
            "s3" => url.has_host() && url.port().is_none(),
            "http" | "https" => url.has_host(),
            _ => false,
        };
        if !is_supported {
            return Err(unsupported_url_error());
        }
        Ok(Self { directory: Path::from_url_path(url.path()).map_err(|_| unsupported_url_error())?, url })
    }

    pub(super) fn entry_path(&self, name: &str) -> Path {
        self.directory.clone().join(name)
    }

    /// Returns the directory that a `file://` URL names, or `None` for a server.
    pub(super) fn local_directory(&self) -> Option<std::path::PathBuf> {
        if self.url.scheme() == "file" { self.url.to_file_path().ok() } else { None }
    }

    /// Creates the client for this address, which sends nothing yet.
    pub(super) fn client(&self) -> Result<Box<dyn ObjectStore>, RemoteError> {
        // rustls needs a provider of cryptography for the whole process. An error means that one is already installed.
        #[allow(deprecated, reason = "ring lacks only post-quantum key exchange, and builds in seconds")]
        drop(rustls::crypto::ring::default_provider().install_default());
        Ok(match self.url.scheme() {
            "file" => Box::new(LocalFileSystem::new()),
            "s3" => Box::new(s3_builder(self.url.host_str().unwrap_or_default())?.build()?),
            _ => Box::new(webdav_builder(&self.url)?.build()?),
        })
    }
}

fn unsupported_url_error() -> Error {
    Error::usage("a remote cache is file:///DIRECTORY, s3://BUCKET/DIRECTORY or http(s)://HOST/DIRECTORY")
}

/// Returns an environment variable, unless it is unset or empty.
fn env_value(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Returns a policy of few retries with short pauses, since the link waits only seconds for the remote cache.
fn quick_retries() -> RetryConfig {
    let backoff =
        BackoffConfig { init_backoff: Duration::from_millis(30), max_backoff: Duration::from_millis(100), base: 2.0 };
    RetryConfig { backoff, max_retries: 2, ..Default::default() }
}

fn s3_builder(bucket: &str) -> Result<AmazonS3Builder, RemoteError> {
    let key_id = env_value("AWS_ACCESS_KEY_ID");
    let secret_key = env_value("AWS_SECRET_ACCESS_KEY");
    if key_id.is_some() != secret_key.is_some() {
        return Err(RemoteError::Configuration("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set"));
    }

    let is_anonymous = key_id.is_none();
    let credential = AwsCredential {
        key_id: key_id.unwrap_or_default(),
        secret_key: secret_key.unwrap_or_default(),
        token: env_value("AWS_SESSION_TOKEN"),
    };
    let time_limit = format!("{}s", REQUEST_TIMEOUT.as_secs());
    Ok(AmazonS3Builder::from_env()
        .with_bucket_name(bucket)
        // Even an empty credential is passed. With none, the client would ask the cloud's metadata address.
        .with_credentials(Arc::new(StaticCredentialProvider::new(credential)))
        .with_skip_signature(is_anonymous)
        .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::Timeout), time_limit)
        .with_retry(quick_retries()))
}

/// Returns the value of the `Authorization` header, if the environment has a token or a user. A token wins.
fn webdav_authorization() -> Option<String> {
    if let Some(token) = env_value("OFFLINK_WEBDAV_TOKEN") {
        return Some(format!("Bearer {token}"));
    }
    let user = env_value("OFFLINK_WEBDAV_USER")?;
    let password = env_value("OFFLINK_WEBDAV_PASSWORD").unwrap_or_default();
    Some(format!("Basic {}", data_encoding::BASE64.encode(format!("{user}:{password}").as_bytes())))
}

fn webdav_builder(url: &Url) -> Result<HttpBuilder, RemoteError> {
    let mut headers = HeaderMap::new();
    if let Some(authorization) = webdav_authorization() {
        let value = HeaderValue::from_str(&authorization);
        headers.insert(
            "authorization",
            value.map_err(|_| RemoteError::Configuration("OFFLINK_WEBDAV_TOKEN is not one line"))?,
        );
    }

    let is_unencrypted = url.scheme() == "http";
    let options = ClientOptions::new().with_default_headers(headers).with_timeout(REQUEST_TIMEOUT);
    // The client gets only the URL's origin. The directory is part of each entry's path instead, because the client
    // then creates a missing directory when it writes an entry.
    Ok(HttpBuilder::new()
        .with_url(url.origin().ascii_serialization())
        .with_client_options(options.with_allow_http(is_unencrypted))
        .with_retry(quick_retries()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_lies_in_the_directory_of_the_url() {
        for (url, entry) in [("s3://bucket", "k"), ("file:///a%20b/c@d/", "a b/c@d/k"), ("https://h:1/x/y", "x/y/k")] {
            assert_eq!(Address::parse(url).unwrap().entry_path("k").as_ref(), entry);
        }
    }

    #[test]
    fn a_refusal_does_not_repeat_the_url() {
        let with_secrets = ["https://me:secret@h/x", "http://me:12/secret@h/x", "s3://b/x?secret", "http://me:secret"];
        for url in with_secrets.into_iter().chain(["secret", "ftp://secret", "file://secret/x", "file:secret", "s3:/x"])
        {
            assert!(!Address::parse(url).unwrap_err().to_string().contains("secret"), "{url}");
        }
    }
}
