//! `offlink cache`, which shows or clears the cache of compiled device code.

use super::print;
use crate::args::wrapper;
use crate::cache::remote::{Address, RemoteCache};
use crate::cache::{self, Cache, Usage};
use crate::error::{Error, Result};
use indicatif::BinaryBytes;

#[derive(clap::Subcommand)]
pub enum CacheCommand {
    /// Print the local cache's directory and size, and whether the remote cache can be read and written
    Stats(RemoteCacheOption),
    /// Remove every entry of the local cache
    Clear,
}

#[derive(clap::Args)]
pub struct RemoteCacheOption {
    /// The remote cache to test [default: the one in OFFLINK_FLAGS]
    #[arg(long, value_name = "URL")]
    remote_cache: Option<String>,
}

impl RemoteCacheOption {
    /// Tests whether the remote cache can be read and written, and describes the result. Returns `None` if none is set.
    pub fn probe(&self) -> Result<Option<String>> {
        let defaults = wrapper::parse(&wrapper::args_from_environment()?)?.session;
        let address = match (&self.remote_cache, defaults.remote_cache) {
            (Some(url), _) => Address::parse(url)?,
            (None, Some(address)) => address,
            (None, None) => return Ok(None),
        };

        let remote = RemoteCache::new(address, defaults.remote_cache_mode, Default::default());
        let read = match remote.probe_read() {
            Ok(()) => "can be read".to_owned(),
            Err(cause) => format!("cannot be read ({cause})"),
        };
        let written = match remote.probe_write() {
            Some(Ok(())) => "can be written".to_owned(),
            Some(Err(cause)) => format!("cannot be written ({cause})"),
            None => "is not written in read-only mode".to_owned(),
        };
        Ok(Some(format!("{} {read}, and {written}", remote.address)))
    }
}

impl CacheCommand {
    pub fn run(&self) -> Result<()> {
        let cache = Cache::open();
        let Some(directory) = cache.directory() else {
            return Err(Error::Usage("there is no cache directory: set HOME or OFFLINK_CACHE_DIR".into()));
        };
        let remote = match self {
            Self::Clear => return cache.clear(),
            Self::Stats(remote) => remote,
        };

        let Usage { entries, bytes } = cache.usage();
        let limit = cache::size_limit()?;
        print(&format!(
            "folder:  {}\nentries: {entries}\nsize:    {} ({bytes} bytes)\nlimit:   {}\n",
            directory.display(),
            BinaryBytes(bytes),
            BinaryBytes(limit)
        ))?;
        if let Some(status) = remote.probe()? {
            print(&format!("remote:  {status}\n"))?;
        }
        Ok(())
    }
}
