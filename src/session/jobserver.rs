//! Shares the jobs of `make -j`: each thread but the first needs a token while it works.
//!
//! The [supervisor](super::supervisor) takes the tokens from make, and holds them for the process that links. That
//! process may crash or be killed between any two instructions, so it could not keep an exact count itself.

use super::notes;
use std::sync::OnceLock;

static CLIENT: OnceLock<jobserver::Client> = OnceLock::new();

/// Joins the jobserver that the environment names, if any.
///
/// # Safety
/// No file has been opened yet, so that the descriptors named there are make's or closed.
pub unsafe fn join() {
    // SAFETY: the caller's promise.
    if let Ok(client) = unsafe { jobserver::Client::from_env_ext(true) }.client {
        CLIENT.get_or_init(|| client);
    }
}

/// The right of one more thread to work. Dropping it gives it back.
pub struct Token {
    is_from_make: bool,
}

impl Token {
    /// `None` if make has no free token at the moment. Without a jobserver there is always one.
    pub fn try_take() -> Option<Self> {
        let is_from_make = CLIENT.get().is_some();
        if is_from_make && !notes::ask(notes::TAKE_TOKEN) {
            return None;
        }
        Some(Self { is_from_make })
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        if self.is_from_make {
            notes::send(notes::RETURN_TOKEN, &[]);
        }
    }
}

/// The tokens that the supervisor holds. Dropping it gives all of them back to make.
#[derive(Default)]
pub struct HeldTokens(Vec<jobserver::Acquired>);

impl HeldTokens {
    pub fn try_take_one(&mut self) -> bool {
        let Some(Ok(Some(token))) = CLIENT.get().map(jobserver::Client::try_acquire) else { return false };
        self.0.push(token);
        true
    }

    pub fn return_one(&mut self) {
        self.0.pop();
    }
}
