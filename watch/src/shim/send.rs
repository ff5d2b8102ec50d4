//! Telling the command. Whatever fails here is dropped, since the program must go on.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixDatagram;
use std::ptr::null_mut;

use cuda_params::{Severity, Violation};

use super::block::Block;
use crate::message::{Finding, Message, SOCKET, Stack, UNEXPLAINED};

const MOST_FRAMES: usize = 32;
/// Asks `dladdr1` for the loader's record of the file.
const RTLD_DL_LINKMAP: i32 = 2;

/// The start of that record.
#[repr(C)]
struct LinkMap {
    offset: u64,
    name: *const c_char,
}

pub fn message(message: &Message) {
    // A socket of its own each time, so that the program never finds a descriptor that it did not open.
    if let (Some(path), Ok(socket), Ok(bytes)) =
        (std::env::var_os(SOCKET), UnixDatagram::unbound(), serde_json::to_vec(message))
    {
        while socket
            .send_to(&bytes, &path)
            .is_err_and(|error| error.kind() == std::io::ErrorKind::Interrupted)
        {}
    }
}

pub fn finding(violation: &Violation, call: &str, block: &Block) {
    let finding = Finding {
        is_error: violation.rule.severity() == Severity::Error,
        side: violation.side.map(|side| format!("{side:?}").to_lowercase()),
        field: violation.field.into(),
        value: violation.value,
        limit: violation.limit,
        ..warning(violation.rule.id(), violation.to_string(), call, block)
    };
    message(&Message::Finding(finding, stack()));
}

pub fn unexplained(call: &str, block: &Block) {
    let text =
        "the driver answered INVALID_VALUE, but the block breaks no rule; check the call's other arguments";
    message(&Message::Finding(warning(UNEXPLAINED, text.into(), call, block), stack()));
}

fn warning(rule: &str, text: String, call: &str, block: &Block) -> Finding {
    let (rule, call, block, process) = (rule.into(), call.into(), block.to_string(), std::process::id());
    Finding {
        is_error: false,
        rule,
        side: None,
        field: String::new(),
        value: 0,
        limit: 0,
        text,
        call,
        block,
        process,
    }
}

/// The file that holds an address.
fn file_of(address: *const c_void) -> Option<&'static LinkMap> {
    let (mut info, mut map) = (std::mem::MaybeUninit::uninit(), null_mut());
    // SAFETY: the call only writes the two outputs. A file whose code is on the stack stays loaded.
    unsafe {
        (libc::dladdr1(address, info.as_mut_ptr(), &mut map, RTLD_DL_LINKMAP) != 0).then(|| &*map.cast())
    }
}

fn stack() -> Stack {
    let (mut addresses, mut stack) = ([null_mut(); 2 * MOST_FRAMES], Stack::default());
    // SAFETY: the call writes no more entries than it is given.
    let count = unsafe { libc::backtrace(addresses.as_mut_ptr(), addresses.len() as i32) };
    let own = file_of(file_of as *const c_void).map(std::ptr::from_ref);
    let frames =
        addresses.iter().take(count as usize).filter_map(|&address| Some((file_of(address)?, address)));
    for (file, address) in frames.filter(|frame| Some(std::ptr::from_ref(frame.0)) != own).take(MOST_FRAMES) {
        // SAFETY: the loader's name is a C string, and is empty for the program itself.
        let name = OsStr::from_bytes(unsafe { CStr::from_ptr(file.name) }.to_bytes());
        let path = if name.is_empty() { std::env::current_exe() } else { std::path::absolute(name) };
        let path = path.unwrap_or_default().into_os_string();
        let index = stack.files.iter().position(|known| *known == path).unwrap_or_else(|| {
            stack.files.push(path);
            stack.files.len() - 1
        });
        stack.frames.push((index, (address as u64).wrapping_sub(file.offset)));
    }
    stack
}
