//! The pipe through which the process that links talks to its [supervisor](super::supervisor).

use std::io::{self, IoSlice, PipeReader, PipeWriter, Read, Write};
use std::sync::OnceLock;

/// A note is its kind, the length of its text in two bytes, and that text.
const HEADER_SIZE: usize = 3;
/// A pipe takes a note of up to this size in one piece, so the notes of several threads never mix.
pub const LONGEST_TEXT: usize = libc::PIPE_BUF - HEADER_SIZE;

/// The text is a file or a folder to remove if the link dies.
pub const REMOVE: u8 = b'r';
/// The text is an activity, such as "compiling x".
pub const BEGUN: u8 = b'b';
pub const ENDED: u8 = b'e';
/// The text is the next part of the message about a crash that leads to another attempt.
pub const CRASH_MESSAGE: u8 = b'c';
/// The text is the program that is to run in place of this one.
pub const HAND_OVER: u8 = b'h';
/// A distributor has been started.
pub const DISTRIBUTOR: u8 = b'd';
/// Asks for a token of make's jobserver. This is the only note that has an answer.
pub const TAKE_TOKEN: u8 = b't';
pub const RETURN_TOKEN: u8 = b'u';

/// The linking process's ends of the two pipes.
pub struct ToSupervisor {
    notes: PipeWriter,
    answers: PipeReader,
}

/// The supervisor's ends.
pub struct FromLink {
    notes: io::BufReader<PipeReader>,
    answers: PipeWriter,
}

static SUPERVISOR: OnceLock<ToSupervisor> = OnceLock::new();

pub fn channel() -> io::Result<(ToSupervisor, FromLink)> {
    let (read_notes, write_notes) = io::pipe()?;
    let (read_answers, write_answers) = io::pipe()?;
    let to_supervisor = ToSupervisor { notes: write_notes, answers: read_answers };
    Ok((to_supervisor, FromLink { notes: io::BufReader::new(read_notes), answers: write_answers }))
}

impl ToSupervisor {
    /// Until this is called, notes are dropped, as they always are in the Rust library.
    pub fn connect(self) {
        SUPERVISOR.get_or_init(|| self);
    }
}

pub fn is_supervised() -> bool {
    SUPERVISOR.get().is_some()
}

/// Drops a note whose text is longer than [`LONGEST_TEXT`]. It does not allocate, so a signal handler may call it.
pub fn send(kind: u8, text: &[u8]) {
    if let Some(supervisor) = SUPERVISOR.get()
        && text.len() <= LONGEST_TEXT
    {
        let [low, high] = (text.len() as u16).to_le_bytes();
        drop((&supervisor.notes).write_vectored(&[IoSlice::new(&[kind, low, high]), IoSlice::new(text)]));
    }
}

/// Sends a note and waits for a yes or a no. Threads that ask at the same time may get each other's answers.
pub fn ask(kind: u8) -> bool {
    let Some(supervisor) = SUPERVISOR.get() else { return false };
    send(kind, &[]);
    let mut answer = [0];
    (&supervisor.answers).read_exact(&mut answer).is_ok() && answer == [1]
}

impl FromLink {
    /// The kind and the text of the next note. Fails once the linking process has ended.
    pub fn receive(&mut self) -> io::Result<(u8, Vec<u8>)> {
        let mut header = [0; HEADER_SIZE];
        self.notes.read_exact(&mut header)?;
        let [kind, low, high] = header;
        let mut text = vec![0; u16::from_le_bytes([low, high]).into()];
        self.notes.read_exact(&mut text)?;
        Ok((kind, text))
    }

    /// The process that asked may have died meanwhile, which is no error.
    pub fn answer(&mut self, is_yes: bool) {
        drop(self.answers.write_all(&[is_yes.into()]));
    }
}
