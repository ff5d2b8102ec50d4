//! The library that a program links against where no driver is installed.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// It never replaces a file, since one of that name may be a real driver.
pub fn write(path: &Path) -> io::Result<()> {
    let mut file = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o777))
        .tempfile_in(path.parent().unwrap_or(path))?;
    file.write_all(include_bytes!(env!("STUB_LIBRARY")))?;
    file.persist_noclobber(path)?;
    Ok(())
}
