//! Telling the command.

use std::path::PathBuf;
use std::sync::LazyLock;

use super::site::Module;
use crate::message::Message;
use crate::shared::Shared;

/// The stand-in's own folder. It does not come from the environment, which the program may change.
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| Module::own().path.with_file_name(""));

pub fn shared() -> &'static Shared {
    static SHARED: LazyLock<&Shared> =
        LazyLock::new(|| Shared::open(&FOLDER).unwrap_or_else(|_| Box::leak(Box::default())));
    &SHARED
}

pub fn message(message: &Message) {
    shared().send(message, &FOLDER);
}

/// The loader runs it, before the program can give up the right to open that file.
#[cfg(not(feature = "command"))]
#[used]
#[unsafe(link_section = ".init_array")]
static OPEN_SHARED: extern "C" fn() = {
    extern "C" fn open() {
        super::unnoticed(shared);
    }
    open
};
