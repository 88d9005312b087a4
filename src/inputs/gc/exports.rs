//! Decides which definitions the output of the host link exports. Any other module may use those, also through `dlsym`.

use super::Doubt;
use crate::args::host::HostCommandLine;
use crate::formats::references::Export;
use crate::formats::version_script::VersionScripts;
use crate::session::Session;

#[derive(Default)]
pub struct Exports {
    /// Whether a symbol that no pattern matches is exported, as in a shared library or with `--export-dynamic`.
    pub by_default: bool,
    /// The patterns of version scripts, of dynamic lists and of `--export-dynamic-symbol`.
    pub patterns: VersionScripts,
}

impl Exports {
    pub fn read(session: &Session, line: &HostCommandLine) -> Result<Self, Doubt> {
        let options = &line.roots;
        let mut patterns = VersionScripts::default();
        for pattern in &options.exported {
            patterns.global.add_at_least(pattern);
        }
        for path in &options.symbol_lists {
            let not_understood = || Doubt::UnknownSymbolList(path.display().to_string());
            // Reading a pipe would leave nothing for the linker.
            if !path.is_file() {
                return Err(not_understood());
            }
            let bytes = session.read_input(path)?;
            str::from_utf8(&bytes).ok().and_then(|text| patterns.add(text)).ok_or_else(not_understood)?;
        }
        Ok(Self { by_default: options.is_shared || options.exports_all, patterns })
    }

    /// Returns whether some linker may export a definition of `symbol`. `is_excluded` says that `--exclude-libs` names
    /// the definition's archive.
    pub fn includes(&self, symbol: &[u8], export: Export, is_excluded: bool) -> bool {
        match export {
            Export::Never => false,
            Export::Always => true,
            // mold exports the `global` symbols of a version script even from a program.
            Export::ByOptions => {
                self.patterns.global.matches(symbol)
                    || (self.by_default && !is_excluded && !self.patterns.local.matches(symbol))
            }
        }
    }
}
