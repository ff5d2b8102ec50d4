//! What a watched process tells the command: one JSON datagram for each message.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::unix::net::UnixDatagram;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// The environment variable that is set in a watched program, to the stand-in's folder.
pub const IS_WATCHED: &str = "CUDA_PARAMS_WATCHED";
/// The command's socket, in the stand-in's folder.
pub const SOCKET: &str = "socket";
/// No datagram is larger: it has a few blocks, and two bounded stacks of paths.
pub const MOST_BYTES: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
pub enum Message {
    Finding(Box<Finding>),
    /// The host back end lacks this function.
    Unsupported(String),
    /// A process has stopped checking, for this reason.
    Fault(String),
    /// Part of the run was not watched, as this sentence says.
    Unseen(String),
}

impl Message {
    pub(crate) fn send(&self, path: &Path) -> io::Result<()> {
        // A socket of its own each time, so that the program never finds a descriptor that it did not open.
        let socket = UnixDatagram::unbound()?;
        let bytes = serde_json::to_vec(self)?;
        loop {
            match socket.send_to(&bytes, path) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                sent => return sent.map(drop),
            }
        }
    }
}

#[derive(Serialize, Deserialize, Default)]
pub struct Finding {
    pub is_error: bool,
    pub rule: String,
    /// Which end and which field.
    pub side: Option<String>,
    pub field: String,
    pub value: u64,
    pub limit: u64,
    pub problem: String,
    pub fix: String,
    pub block: String,
    pub process: u32,
    pub place: Place,
    /// The other call, if it takes two to make the mistake.
    pub earlier: Option<Place>,
}

/// A call, and its callers. Each list starts with the innermost.
#[derive(Serialize, Deserialize, Default, Hash)]
pub struct Place {
    pub call: String,
    pub files: Vec<OsString>,
    /// Each is a file's index and a return address within that file.
    pub frames: Vec<(usize, u64)>,
    /// These called the native frames.
    pub python: Vec<PythonFrame>,
}

#[derive(Serialize, Deserialize, Clone, Hash)]
pub struct PythonFrame {
    pub function: String,
    pub file: String,
    pub line: u32,
}
