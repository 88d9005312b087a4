//! LLVM's process-wide state (targets, `cl::opt` options, pass plugins), and the queries that need no context.

use super::shim::{self, Buffer, Text};
use super::{Error, Result, c_string, sys, workarounds};
use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once};

/// Registers all of LLVM's backends. Only the first call does anything.
pub(super) fn initialize() {
    static ONCE: Once = Once::new();
    // SAFETY: no thread reads LLVM's list of targets until this one call has filled it.
    ONCE.call_once(|| unsafe { shim::OfflinkInitializeTargets() });
}

/// Returns the version of the LLVM library that was loaded, such as `19.1.7`.
pub fn version() -> String {
    let (major, minor, patch) = inkwell::support::get_llvm_version();
    format!("{major}.{minor}.{patch}")
}

/// Returns the file from which the LLVM library was loaded.
pub fn library_file() -> Option<PathBuf> {
    // SAFETY: `dladdr` only fills `info`, whose name is then a C string that the loader owns.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(sys::core::LLVMGetVersion as *const _, &mut info) == 0 {
            return None;
        }
        Some(OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()).into())
    }
}

/// Returns the names of the runtime libcalls that code generation for `triple` may emit. `include_lib_funcs` adds the
/// functions of `TargetLibraryInfo`, to which the optimizer may add calls.
pub fn library_functions(triple: &str, include_lib_funcs: bool) -> Vec<String> {
    let mut names = Buffer::default();
    // SAFETY: both arguments live through the call.
    unsafe { shim::OfflinkLibraryFunctions(&Text::new(triple), include_lib_funcs, names.as_sink()) };
    names.into_text().split('\0').filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

/// Returns LLVM's default triple or, with `windows`, the triple of Windows on this machine's architecture.
pub fn host_triple(windows: bool) -> String {
    if windows {
        return format!("{}-pc-windows-msvc", std::env::consts::ARCH);
    }
    inkwell::targets::TargetMachine::get_default_triple().as_str().to_string_lossy().into_owned()
}

/// Returns `triple` with its components in their canonical order (`Triple::normalize`).
pub fn normalize_triple(triple: &str) -> String {
    // `c_string` cuts the text at a NUL, on which inkwell would panic.
    let triple = inkwell::targets::TargetTriple::create(&c_string(triple).to_string_lossy());
    inkwell::targets::TargetMachine::normalize_triple(&triple).as_str().to_string_lossy().into_owned()
}

/// Sets LLVM's command-line options. The options are process-wide, so a later call fails unless it passes the same
/// options as the first successful call. Each of `workarounds::FLAGS` that this LLVM has is set before `options`.
pub fn set_options(options: &[String]) -> Result<()> {
    let mut current = CURRENT_OPTIONS.lock().expect("no holder panics");
    match &*current {
        Some(earlier) if earlier == options => return Ok(()),
        Some(_) => return Err(Error::OptionsChanged),
        None => initialize(),
    }

    let mut arguments = vec![c_string("offlink")];
    for flag in workarounds::FLAGS {
        // SAFETY: the text lives through the call, and the lock is held.
        if unsafe { shim::OfflinkHasOption(&Text::new(flag)) } {
            arguments.push(c_string(&format!("-{flag}")));
        }
    }
    arguments.extend(options.iter().map(|option| c_string(option)));

    let pointers: Vec<*const c_char> = arguments.iter().map(|argument| argument.as_ptr()).collect();
    let mut message = Buffer::default();
    // SAFETY: `pointers` holds that many C strings, and the lock keeps other threads out of the parser.
    let parsed = unsafe { shim::OfflinkParseOptions(pointers.len() as i32, pointers.as_ptr(), message.as_sink()) };
    // Some options keep a reference to their text, so the arguments are never freed.
    std::mem::forget(arguments);
    if !parsed {
        // LLVM's parser puts the program's name before each error and suggests `--help`. Both are removed.
        let message = message.into_text().replace("offlink: ", "").replace("  Try: 'offlink --help'", "");
        return Err(Error::Options { options: options.to_vec(), cause: message.trim().to_owned() });
    }

    *current = Some(options.to_vec());
    Ok(())
}

/// The options that have been set. Whoever uses LLVM's table of options holds this lock.
static CURRENT_OPTIONS: Mutex<Option<Vec<String>>> = Mutex::new(None);

/// Returns whether `name` is an option of `llvm/CodeGen/CommandFlags.h`. Tools such as llc and lld read those options
/// to set up a target machine. The LLVM library never reads them, so setting one here would have no effect.
pub fn is_codegen_flag(name: &str) -> bool {
    let _lock = CURRENT_OPTIONS.lock().expect("no holder panics");
    // SAFETY: the text lives through the call, and the lock is held.
    unsafe { shim::OfflinkIsCodeGenFlag(&Text::new(name)) }
}

/// The paths of the loaded pass plugins. `passes.cpp` has a list of the plugins themselves, and whoever reads or
/// changes that list holds this lock.
pub(super) static PLUGINS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Locks [`PLUGINS`] if any plugin is loaded. Without plugins no lock is held, so that pipelines can run in parallel.
/// A caller that gets no lock must tell `passes.cpp` not to read its list.
pub(super) fn lock_plugins_if_any() -> Option<MutexGuard<'static, Vec<PathBuf>>> {
    let plugins = PLUGINS.lock().expect("no holder panics");
    if plugins.is_empty() { None } else { Some(plugins) }
}

/// Loads a pass plugin (`PassPlugin::Load`), whose passes join every later pipeline of the process.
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

/// Returns the paths of the loaded pass plugins, in the order of loading.
pub fn loaded_plugins() -> Vec<PathBuf> {
    PLUGINS.lock().expect("no holder panics").clone()
}

/// Makes LLVM call `handler`, which must not return, for an error that it cannot recover from.
pub fn on_fatal_error(handler: extern "C" fn(*const c_char)) {
    // SAFETY: `handler` has the signature that LLVM expects and lives for ever.
    unsafe { sys::error_handling::LLVMInstallFatalErrorHandler(Some(handler)) }
}

/// Returns the producer string in the identification block of `bitcode`, such as `LLVM22.1.8`. Every version of LLVM
/// can read the identification block that any other version wrote.
pub fn producer(bitcode: &[u8]) -> Result<String> {
    let mut out = Buffer::default();
    // SAFETY: both arguments live through the call.
    let found = unsafe { shim::OfflinkProducer(&Text::new(bitcode), out.as_sink()) };
    if found { Ok(out.into_text()) } else { Err(Error::Unreadable(out.into_text())) }
}

/// Returns whether `pattern` matches anywhere in `text`. The syntax is that of `llvm::Regex` (POSIX), as for `-Rpass`.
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

/// Runs `work` under LLVM's time trace profiler. Returns the result of `work`, and the Chrome trace (JSON) of the
/// passes that `work` ran on this thread. The trace leaves out events shorter than `granularity_micros` microseconds.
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

/// Returns whether any of `options` makes LLVM's parser print its help and exit.
pub fn asks_for_help(options: &[String]) -> bool {
    const HELP_OPTIONS: [&str; 5] = ["h", "help", "help-hidden", "help-list", "help-list-hidden"];
    options.iter().any(|option| HELP_OPTIONS.contains(&option.trim_start_matches('-')))
}
