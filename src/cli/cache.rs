//! `offlink cache`.

use crate::error::{Error, Result};
use crate::session::cache::{self, Cache};
use indicatif::BinaryBytes;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Print where the cache is and how much it holds
    Stats,
    /// Remove every entry
    Clear,
}

impl Action {
    pub fn run(&self) -> Result<()> {
        let cache = Cache::open();
        let folder = cache
            .folder()
            .ok_or_else(|| Error::Usage("there is no cache folder: set HOME or OFFLINK_CACHE_DIR".into()))?;
        if let Self::Clear = self {
            return cache.clear();
        }
        let entries = cache.entries();
        let (size, limit) = (entries.iter().map(|entry| entry.size).sum(), cache::size_limit()?);
        super::print(&format!(
            "folder:  {}\nentries: {}\nsize:    {} ({size} bytes)\nlimit:   {}\n",
            folder.display(),
            entries.len(),
            BinaryBytes(size),
            BinaryBytes(limit)
        ))
    }
}
