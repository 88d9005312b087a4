//! `offlink cache`.

use crate::args::wrapper;
use crate::cache::remote::{Address, RemoteCache};
use crate::cache::{self, Cache, Usage};
use crate::error::{Error, Result};
use indicatif::BinaryBytes;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Print where the cache is and how much it holds, and whether the remote one can be read and written
    Stats(Remote),
    /// Remove every entry of the local cache
    Clear,
}

#[derive(clap::Args)]
pub struct Remote {
    /// The remote cache to try [default: that of OFFLINK_FLAGS]
    #[arg(long, value_name = "URL")]
    remote_cache: Option<String>,
}

impl Remote {
    /// Tries the store, if there is one, and says what can be done with it.
    pub fn describe(&self) -> Result<Option<String>> {
        let usual = wrapper::parse(&wrapper::words_of_environment()?)?.session;
        let chosen = self.remote_cache.as_deref().map(Address::parse).transpose()?;
        let Some(address) = chosen.or(usual.remote_cache) else { return Ok(None) };
        let store = RemoteCache::new(address, usual.remote_cache_mode, Default::default());
        let verdict = |verb, tried| match tried {
            Some(Ok(())) => format!("can be {verb}"),
            Some(Err(trouble)) => format!("cannot be {verb} ({trouble})"),
            None => format!("is not {verb} in read-only mode"),
        };
        let (read, written) = (store.probe_read(), store.probe_write());
        Ok(Some(format!("{} {}, and {}", store.address, verdict("read", Some(read)), verdict("written", written))))
    }
}

impl Action {
    pub fn run(&self) -> Result<()> {
        let cache = Cache::open();
        let folder = cache
            .directory()
            .ok_or_else(|| Error::Usage("there is no cache folder: set HOME or OFFLINK_CACHE_DIR".into()))?;
        let Self::Stats(remote) = self else { return cache.clear() };
        let Usage { entries, bytes } = cache.usage();
        let limit = cache::size_limit()?;
        super::print(&format!(
            "folder:  {}\nentries: {entries}\nsize:    {} ({bytes} bytes)\nlimit:   {}\n",
            folder.display(),
            BinaryBytes(bytes),
            BinaryBytes(limit)
        ))?;
        remote.describe()?.map_or(Ok(()), |remote| super::print(&format!("remote:  {remote}\n")))
    }
}
