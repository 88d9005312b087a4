//! Keeps a link within the limit of `make -j`. Each thread but the first needs a token from make's jobserver while it
//! works.
//!
//! The [supervisor](super) takes the tokens from make, and holds them for the process that links. That
//! process may crash or be killed between any two instructions, so it could not keep an exact count itself.

use super::pipe::{self, MessageKind};
use std::sync::OnceLock;

static CLIENT: OnceLock<jobserver::Client> = OnceLock::new();

/// Joins the jobserver that the environment names, if any.
///
/// # Safety
/// No file has been opened yet, so that the file descriptors that the environment names are make's or closed.
pub unsafe fn join() {
    // With `true`, the crate checks that the descriptors are pipes.
    //
    // SAFETY: the caller guarantees that the descriptors are make's or closed.
    if let Ok(client) = unsafe { jobserver::Client::from_env_ext(true) }.client {
        CLIENT.get_or_init(|| client);
    }
}

/// Permission for one more thread to work. Dropping the token gives it back.
pub struct Token {
    is_from_make: bool,
}

impl Token {
    /// Returns a token, unless make has none free at the moment. Without a jobserver there is always one.
    pub fn try_acquire() -> Option<Self> {
        let is_from_make = CLIENT.get().is_some();
        if is_from_make && !pipe::ask(MessageKind::AcquireToken) {
            return None;
        }
        Some(Self { is_from_make })
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        if self.is_from_make {
            pipe::send(MessageKind::ReleaseToken, &[]);
        }
    }
}

/// The tokens that the supervisor holds. Dropping this value gives all of them back to make.
#[derive(Default)]
pub(super) struct HeldTokens(Vec<jobserver::Acquired>);

impl HeldTokens {
    /// Takes one more token from make, and returns whether there was one.
    pub fn try_acquire_one(&mut self) -> bool {
        let Some(Ok(Some(token))) = CLIENT.get().map(jobserver::Client::try_acquire) else { return false };
        self.0.push(token);
        true
    }

    pub fn release_one(&mut self) {
        self.0.pop();
    }
}
