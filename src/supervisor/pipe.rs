//! The pipes through which the process that links talks to its parent, the [supervisor](super).

use std::io::{self, IoSlice, PipeReader, PipeWriter, Read, Write};
use std::sync::OnceLock;

/// A message is its kind in one byte, the length of its payload in two bytes, and the payload.
const HEADER_SIZE: usize = 3;
/// The longest payload, in bytes. A write of up to `PIPE_BUF` bytes to a pipe is atomic, so the messages of several
/// threads never mix.
pub const MAX_PAYLOAD: usize = rustix::pipe::PIPE_BUF - HEADER_SIZE;

#[derive(Clone, Copy)]
pub enum MessageKind {
    /// The payload is a file or a directory to remove if the link dies.
    RemoveOnCrash,
    /// The payload is an activity, such as "compiling x".
    ActivityBegun,
    ActivityEnded,
    /// The payload is the next chunk of the message about a crash that leads to another attempt.
    CrashMessage,
    /// The payload is the program that is to run in place of this one.
    HandOver,
    /// A program with work on other machines has been started.
    DistributorStarted,
    /// Asks for a token of make's jobserver. This is the only message that has an answer.
    AcquireToken,
    ReleaseToken,
}

impl MessageKind {
    const ALL: [Self; 8] = [
        Self::RemoveOnCrash,
        Self::ActivityBegun,
        Self::ActivityEnded,
        Self::CrashMessage,
        Self::HandOver,
        Self::DistributorStarted,
        Self::AcquireToken,
        Self::ReleaseToken,
    ];

    fn from_byte(byte: u8) -> Self {
        let kind = Self::ALL.into_iter().find(|&kind| kind as u8 == byte);
        kind.expect("the child is a fork of this process, and sends no other kinds")
    }
}

/// The linking process's ends of the two pipes.
pub struct ChildEnd {
    messages: PipeWriter,
    answers: PipeReader,
}

/// The supervisor's ends of the two pipes.
pub struct SupervisorEnd {
    messages: io::BufReader<PipeReader>,
    answers: PipeWriter,
}

static CONNECTION: OnceLock<ChildEnd> = OnceLock::new();

pub fn open() -> io::Result<(ChildEnd, SupervisorEnd)> {
    let (read_messages, write_messages) = io::pipe()?;
    let (read_answers, write_answers) = io::pipe()?;
    let child_end = ChildEnd { messages: write_messages, answers: read_answers };
    let supervisor_end = SupervisorEnd { messages: io::BufReader::new(read_messages), answers: write_answers };
    Ok((child_end, supervisor_end))
}

impl ChildEnd {
    /// Makes [`send`] use these pipes. Until then messages are dropped, as they always are in the Rust library.
    pub fn connect(self) {
        CONNECTION.get_or_init(|| self);
    }
}

pub fn is_supervised() -> bool {
    CONNECTION.get().is_some()
}

/// Sends a message to the supervisor, or drops it if the payload is longer than [`MAX_PAYLOAD`].
///
/// This function does not allocate, so a signal handler may call it.
pub fn send(kind: MessageKind, payload: &[u8]) {
    if let Some(connection) = CONNECTION.get()
        && payload.len() <= MAX_PAYLOAD
    {
        let [low, high] = (payload.len() as u16).to_le_bytes();
        let header = [kind as u8, low, high];
        drop((&connection.messages).write_vectored(&[IoSlice::new(&header), IoSlice::new(payload)]));
    }
}

/// Sends a message and waits for a yes or a no. Threads that ask at the same time may get each other's answers, which
/// is harmless because all ask for a jobserver token.
pub fn ask(kind: MessageKind) -> bool {
    let Some(connection) = CONNECTION.get() else { return false };
    send(kind, &[]);
    let mut answer = [0];
    (&connection.answers).read_exact(&mut answer).is_ok() && answer == [1]
}

impl SupervisorEnd {
    /// Returns the kind and the payload of the next message. Fails once the linking process has ended.
    pub fn receive(&mut self) -> io::Result<(MessageKind, Vec<u8>)> {
        let mut header = [0; HEADER_SIZE];
        self.messages.read_exact(&mut header)?;
        let [kind, low, high] = header;

        let mut payload = vec![0; u16::from_le_bytes([low, high]).into()];
        self.messages.read_exact(&mut payload)?;
        Ok((MessageKind::from_byte(kind), payload))
    }

    /// Answers a call of [`ask`]. The process that asked may have died meanwhile, which is no error.
    pub fn answer(&mut self, is_yes: bool) {
        drop(self.answers.write_all(&[is_yes.into()]));
    }
}
