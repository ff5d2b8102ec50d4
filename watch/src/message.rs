//! What a watched process tells the command: one JSON datagram for each message.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

/// The environment variable that holds the path of the command's socket.
pub const SOCKET: &str = "CUDA_PARAMS_WATCH_SOCKET";
/// The environment variable that is set under `--host`.
pub const HOST: &str = "CUDA_PARAMS_WATCH_HOST";
/// The name of the finding for a refusal that no rule explains.
pub const UNEXPLAINED: &str = "Unexplained";
/// No datagram is larger: it has a few blocks, and a bounded stack of paths.
pub const MOST_BYTES: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
pub enum Message {
    /// A process has made its first checked call.
    Started,
    Finding(Finding, Stack),
    /// The host back end lacks this function.
    Unsupported(String),
    /// A process has stopped checking, for this reason.
    Fault(String),
}

#[derive(Serialize, Deserialize)]
pub struct Finding {
    pub is_error: bool,
    pub rule: String,
    /// Which end and which field.
    pub side: Option<String>,
    pub field: String,
    pub value: u64,
    pub limit: u64,
    /// What is wrong, and the fix.
    pub text: String,
    pub call: String,
    pub block: String,
    pub process: u32,
}

/// The callers, innermost first. Each is a file's index and a return address within that file.
#[derive(Serialize, Deserialize, Default)]
pub struct Stack {
    pub files: Vec<OsString>,
    pub frames: Vec<(usize, u64)>,
}
