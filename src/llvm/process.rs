//! What LLVM keeps for the whole process, and queries that need no context.

use super::shim::{self, Buffer, Text};
use super::{Error, Result, c_string, sys, workarounds};
use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once};

pub(super) fn initialize() {
    static ONCE: Once = Once::new();
    // SAFETY: no thread reads LLVM's list of targets until this one call has filled it.
    ONCE.call_once(|| unsafe { shim::OfflinkInitializeTargets() });
}

/// The version of the LLVM library that was loaded, such as `19.1.7`.
pub fn version() -> String {
    let (major, minor, patch) = inkwell::support::get_llvm_version();
    format!("{major}.{minor}.{patch}")
}

/// The file that that library was loaded from.
pub fn library_file() -> Option<PathBuf> {
    // SAFETY: `dladdr` only fills `place`, whose name is then a C string that the loader owns.
    unsafe {
        let mut place: libc::Dl_info = std::mem::zeroed();
        let found = libc::dladdr(sys::core::LLVMGetVersion as *const _, &mut place) != 0;
        found.then(|| OsStr::from_bytes(CStr::from_ptr(place.dli_fname).to_bytes()).into())
    }
}

/// The functions that code generation for `triple` may add calls to and, with `optimizer`, those that passes may.
pub fn library_functions(triple: &str, optimizer: bool) -> Vec<String> {
    let mut names = Buffer::default();
    // SAFETY: both arguments live through the call.
    unsafe { shim::OfflinkLibraryFunctions(&Text::new(triple), optimizer, names.as_sink()) };
    names.into_text().split('\0').filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

/// This machine's triple or, with `windows`, that of Windows on its processor.
pub fn host_triple(windows: bool) -> String {
    let triple = inkwell::targets::TargetMachine::get_default_triple().as_str().to_string_lossy().into_owned();
    if windows { format!("{}-pc-windows-msvc", std::env::consts::ARCH) } else { triple }
}

/// `triple` with each part in its place.
pub fn normalize_triple(triple: &str) -> String {
    let triple = inkwell::targets::TargetTriple::create(&c_string(triple).to_string_lossy());
    inkwell::targets::TargetMachine::normalize_triple(&triple).as_str().to_string_lossy().into_owned()
}

/// Sets LLVM's command-line options. They are process-wide, so later links must repeat the first one's.
/// The flags of the workarounds come first, as far as this LLVM has them.
pub fn set_options(options: &[String]) -> Result<()> {
    let mut in_force = IN_FORCE.lock().expect("no holder panics");
    match &*in_force {
        Some(earlier) if earlier == options => return Ok(()),
        Some(_) => return Err(Error::OptionsChanged),
        None => initialize(),
    }
    let mut words = vec![c_string("offlink")];
    // SAFETY: the text lives through the call.
    let is_known = |flag: &&str| unsafe { shim::OfflinkHasOption(&Text::new(flag)) };
    words.extend(workarounds::FLAGS.into_iter().filter(is_known).map(|flag| c_string(&format!("-{flag}"))));
    words.extend(options.iter().map(|option| c_string(option)));
    let pointers: Vec<*const c_char> = words.iter().map(|word| word.as_ptr()).collect();
    let mut message = Buffer::default();
    // SAFETY: `pointers` holds that many C strings, and the lock keeps other threads out of the parser.
    let parsed = unsafe { shim::OfflinkParseOptions(pointers.len() as i32, pointers.as_ptr(), message.as_sink()) };
    // Some options keep a reference to their text.
    std::mem::forget(words);
    if !parsed {
        let message = message.into_text().replace("offlink: ", "").replace("  Try: 'offlink --help'", "");
        return Err(Error::Options { options: options.to_vec(), cause: message.trim().to_owned() });
    }
    *in_force = Some(options.to_vec());
    Ok(())
}

/// The options that have been set. Whoever uses LLVM's table of options holds this lock.
static IN_FORCE: Mutex<Option<Vec<String>>> = Mutex::new(None);

/// Whether `name` is an option that llc and lld read to set up a target machine, and that LLVM itself never does.
pub fn is_option_of_tools(name: &str) -> bool {
    let _table = IN_FORCE.lock().expect("no holder panics");
    // SAFETY: the text lives through the call, and the lock is held.
    unsafe { shim::OfflinkIsOptionOfTools(&Text::new(name)) }
}

/// The plugins in the shim's list. Whoever reads or changes that list holds this lock.
pub(super) static PLUGINS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Adds the passes of a plugin to every later pipeline of the process.
pub fn load_plugin(path: &Path) -> Result<()> {
    let mut loaded = PLUGINS.lock().expect("no holder panics");
    if loaded.iter().any(|earlier| earlier == path) {
        return Ok(());
    }
    let mut message = Buffer::default();
    // SAFETY: the lock is held. The user vouches for the plugin's own code.
    if !unsafe { shim::OfflinkLoadPlugin(&Text::new(path.as_os_str().as_encoded_bytes()), message.as_sink()) } {
        return Err(Error::Plugin(message.into_text()));
    }
    loaded.push(path.to_owned());
    Ok(())
}

pub fn loaded_plugins() -> Vec<PathBuf> {
    PLUGINS.lock().expect("no holder panics").clone()
}

/// Makes LLVM call `handler`, which must not return, for an error that it cannot recover from.
pub fn on_fatal_error(handler: extern "C" fn(*const c_char)) {
    // SAFETY: `handler` has the signature that LLVM expects and lives for ever.
    unsafe { sys::error_handling::LLVMInstallFatalErrorHandler(Some(handler)) }
}

/// The name in the identification block of `bitcode`, such as `LLVM22.1.8`. Readable in any version.
pub fn producer(bitcode: &[u8]) -> Result<String> {
    let mut out = Buffer::default();
    // SAFETY: both arguments live through the call.
    let found = unsafe { shim::OfflinkProducer(&Text::new(bitcode), out.as_sink()) };
    if found { Ok(out.into_text()) } else { Err(Error::Unreadable(out.into_text())) }
}

/// Matches with the POSIX syntax that `-Rpass` uses.
pub fn regex_matches(pattern: &str, text: &str) -> Result<bool> {
    let mut message = Buffer::default();
    // SAFETY: all arguments live through the call.
    let matches = unsafe { shim::OfflinkRegexMatches(&Text::new(pattern), &Text::new(text), message.as_sink()) };
    if message.0.is_empty() {
        Ok(matches)
    } else {
        Err(Error::Pattern { pattern: pattern.to_owned(), cause: message.into_text() })
    }
}

/// Runs `work` and returns, with its result, LLVM's Chrome trace of the passes it ran on this thread.
pub fn trace_passes<T>(granularity_micros: u32, work: impl FnOnce() -> T) -> (T, Vec<u8>) {
    let mut json = Buffer::default();
    // SAFETY: the profiler belongs to this thread, and is started and finished in pairs.
    unsafe {
        shim::OfflinkStartPassTrace(granularity_micros);
        let result = work();
        shim::OfflinkFinishPassTrace(json.as_sink());
        (result, json.0)
    }
}

pub fn asks_for_help(options: &[String]) -> bool {
    let names = options.iter().map(|option| option.trim_start_matches('-'));
    names.into_iter().any(|name| ["h", "help", "help-hidden", "help-list", "help-list-hidden"].contains(&name))
}
