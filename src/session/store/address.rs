//! Where a remote cache is, and the client for it.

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

use super::trouble::Trouble;

/// The client's own limit, which only a very large entry comes near.
const LONGEST_REQUEST: Duration = Duration::from_secs(600);

/// Holds no credential, so it may be shown.
#[derive(Clone, Debug)]
pub struct Address {
    url: Url,
    folder: Path,
}

impl std::fmt::Display for Address {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.url.fmt(out)
    }
}

impl Address {
    /// The error never quotes `text`, which may hold a password.
    pub fn parse(text: &str) -> Result<Self> {
        let expected =
            || Error::Usage("a remote cache is file:///FOLDER, s3://BUCKET/FOLDER or http(s)://HOST/FOLDER".into());
        let url = Url::parse(text).map_err(|_| expected())?;
        // With a slash in it, a password passes for a port and a path.
        let may_hide_password = url.has_host() && text.contains('@');
        if may_hide_password || url.query().is_some() || url.fragment().is_some() {
            let cause =
                "the URL of a remote cache may hold no user, password or query: credentials come from the environment";
            return Err(Error::Usage(cause.into()));
        }
        match (url.scheme(), url.has_host()) {
            ("file", false) if text.starts_with("file:/") => {}
            ("s3", true) if url.port().is_none() => {}
            ("http" | "https", true) => {}
            _ => return Err(expected()),
        }
        Ok(Self { folder: Path::from_url_path(url.path()).map_err(|_| expected())?, url })
    }

    pub(super) fn entry(&self, name: &str) -> Path {
        self.folder.clone().join(name)
    }

    /// The folder of a `file://` store.
    pub(super) fn local_folder(&self) -> Option<std::path::PathBuf> {
        if self.url.scheme() == "file" { self.url.to_file_path().ok() } else { None }
    }

    /// Sends nothing yet.
    pub(super) fn client(&self) -> Result<Box<dyn ObjectStore>, Trouble> {
        #[allow(deprecated, reason = "ring lacks only post-quantum key exchange, and builds in seconds")]
        drop(rustls::crypto::ring::default_provider().install_default());
        Ok(match self.url.scheme() {
            "file" => Box::new(LocalFileSystem::new()),
            "s3" => Box::new(bucket(self.url.host_str().unwrap_or_default())?.build()?),
            _ => Box::new(webdav(&self.url)?.build()?),
        })
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn quick_retries() -> RetryConfig {
    let (init_backoff, max_backoff) = (Duration::from_millis(30), Duration::from_millis(100));
    RetryConfig {
        backoff: BackoffConfig { init_backoff, max_backoff, base: 2.0 },
        max_retries: 2,
        ..Default::default()
    }
}

fn bucket(name: &str) -> Result<AmazonS3Builder, Trouble> {
    let (key_id, secret_key) = (variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"));
    if key_id.is_some() != secret_key.is_some() {
        return Err(Trouble::Setting("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set"));
    }
    let is_anonymous = key_id.is_none();
    let (key_id, secret_key) = (key_id.unwrap_or_default(), secret_key.unwrap_or_default());
    let credential = AwsCredential { key_id, secret_key, token: variable("AWS_SESSION_TOKEN") };
    let time_limit = format!("{}s", LONGEST_REQUEST.as_secs());
    Ok(AmazonS3Builder::from_env()
        .with_bucket_name(name)
        // Even if it is empty: with none, the client would ask the cloud's metadata address.
        .with_credentials(Arc::new(StaticCredentialProvider::new(credential)))
        .with_skip_signature(is_anonymous)
        .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::Timeout), time_limit)
        .with_retry(quick_retries()))
}

fn webdav(url: &Url) -> Result<HttpBuilder, Trouble> {
    let basic = |user: String| {
        let pair = format!("{user}:{}", variable("OFFLINK_WEBDAV_PASSWORD").unwrap_or_default());
        format!("Basic {}", data_encoding::BASE64.encode(pair.as_bytes()))
    };
    let bearer = variable("OFFLINK_WEBDAV_TOKEN").map(|token| format!("Bearer {token}"));
    let mut headers = HeaderMap::new();
    if let Some(proof) = bearer.or_else(|| variable("OFFLINK_WEBDAV_USER").map(basic)) {
        let value = HeaderValue::from_str(&proof);
        headers.insert("authorization", value.map_err(|_| Trouble::Setting("OFFLINK_WEBDAV_TOKEN is not one line"))?);
    }
    let is_plain = url.scheme() == "http";
    let options = ClientOptions::new().with_default_headers(headers).with_timeout(LONGEST_REQUEST);
    // The folder is part of each entry's path, so that the client makes it if it is missing.
    Ok(HttpBuilder::new()
        .with_url(url.origin().ascii_serialization())
        .with_client_options(options.with_allow_http(is_plain))
        .with_retry(quick_retries()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_lies_in_the_folder_of_the_url() {
        for (url, entry) in [("s3://bucket", "k"), ("file:///a%20b/c@d/", "a b/c@d/k"), ("https://h:1/x/y", "x/y/k")] {
            assert_eq!(Address::parse(url).unwrap().entry("k").as_ref(), entry);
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
