//! Telling the command.

use std::path::PathBuf;
use std::sync::LazyLock;

use super::site::Module;
use crate::message::{Message, SOCKET};
use crate::shared::Shared;

/// The stand-in's own folder. It does not come from the environment, which the program may change.
static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| Module::own().path.with_file_name(""));

pub fn shared() -> &'static Shared {
    static SHARED: LazyLock<&Shared> =
        LazyLock::new(|| Shared::open(&FOLDER).unwrap_or_else(|_| Box::leak(Box::default())));
    &SHARED
}

pub fn message(message: &Message) {
    message.send(&FOLDER.join(SOCKET));
}
