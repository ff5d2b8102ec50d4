//! The command's side: it runs the program under the stand-in, and reports what that tells it.

mod child;
mod folder;
mod options;
mod report;
mod stub;
mod suppressions;
mod symbols;
mod unwatched;

use std::fs::File;
use std::io::{self, ErrorKind};
use std::net::Shutdown;
use std::os::unix::net::UnixDatagram;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::atomic::Ordering::Relaxed;

use child::Signals;
use cuda_params_watch::message::{IS_WATCHED, MOST_BYTES, Message, SOCKET};
use cuda_params_watch::shared::Shared;
use options::{Job, Options};
use report::{Report, say};

/// The statuses of `env` and `timeout`: for a failure of its own, and for a program that cannot run or is not there.
const OWN_FAILURE: u8 = 125;
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;
const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

struct Failure(u8, String);

/// For `map_err`: a failure of the command's own, while it was doing `what`.
fn failed<E: std::fmt::Display>(what: impl std::fmt::Display) -> impl FnOnce(E) -> Failure {
    move |error| Failure(OWN_FAILURE, format!("{what}: {error}"))
}

fn cannot_write(path: &Path) -> impl FnOnce(io::Error) -> Failure {
    failed(format!("cannot write {}", path.display()))
}

pub fn main() -> ExitCode {
    let job = Job::parse().map_err(failed("bad arguments, see --help"));
    let outcome = job.and_then(|job| match job {
        Job::Watch(options) => {
            run(&options).map(|(status, code)| code.map_or_else(|| child::end_like(status), ExitCode::from))
        }
        Job::WriteStub(path) => stub::write(&path).map(|()| ExitCode::SUCCESS).map_err(cannot_write(&path)),
    });
    outcome.unwrap_or_else(|Failure(code, text)| {
        say(&text);
        ExitCode::from(code)
    })
}

/// How the program ended, and the status that takes its place, if any.
fn run(options: &Options) -> Result<(ExitStatus, Option<u8>), Failure> {
    if std::env::var_os(IS_WATCHED).is_some() {
        return Err(Failure(OWN_FAILURE, "this program is watched already".into()));
    }
    // Before any thread starts, the driver's included, so that none takes a signal.
    let signals = Signals::hold().map_err(failed("cannot hold signals"))?;
    let folder = folder::make(options.host)?;
    // An earlier report stays until there is a new one.
    let open = |path| File::options().create(true).append(true).open(path).map_err(cannot_write(path));
    let json = options.json.as_deref().map(open).transpose()?;
    let shared = Shared::create(folder.path()).map_err(cannot_write(folder.path()))?;
    shared.is_host.store(options.host.into(), Relaxed);
    shared.is_guarding.store(options.guard.into(), Relaxed);
    let socket = UnixDatagram::bind(folder.path().join(SOCKET))
        .map_err(failed("cannot make a socket; set TMPDIR to a short path"))?;

    let mut library_path = folder.path().as_os_str().to_owned();
    if let Some(rest) = std::env::var_os(LIBRARY_PATH).filter(|rest| !rest.is_empty()) {
        library_path.extend([":".as_ref(), &*rest]);
    }
    let mut command = Command::new(&options.program);
    command.args(&options.arguments).env(LIBRARY_PATH, library_path).env(IS_WATCHED, folder.path());
    let child = signals.spawn(&mut command).map_err(|error| {
        let code = if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN };
        Failure(code, format!("cannot run {}: {error}", options.program.display()))
    })?;

    child::let_go_of_streams();
    let mut report = Report::new(&options.suppressions, shared);
    let status = std::thread::scope(|threads| {
        let listener = threads.spawn(|| listen(&socket, &mut report));
        let program = child.id();
        let (is_running, until) = std::sync::mpsc::channel();
        let folder = folder.path();
        let tell = move |sentence| shared.send(&Message::Unseen(sentence), folder);
        let finder = threads.spawn(move || unwatched::find(program, folder, &until, tell));
        let status = signals.pass_on_until_exit(child);
        drop(is_running);
        let _ = finder.join();
        // What has been sent can still be read.
        socket.shutdown(Shutdown::Read).and(status).inspect(|_| _ = listener.join())
    });
    let status = status.map_err(failed("cannot wait for the program"))?;
    report.summarize();
    if let Some((file, path)) = json.zip(options.json.as_deref()) {
        // A stream such as /dev/stdout keeps what the program wrote.
        let is_a_file =
            path.is_file() && !path.starts_with("/dev/fd") && path.parent() != Some("/dev".as_ref());
        let emptied = if is_a_file { file.set_len(0) } else { Ok(()) };
        emptied.and_then(|()| report.write_json(&file)).map_err(cannot_write(path))?;
    }
    Ok((status, options.error_exitcode.filter(|_| !report.has_passed() && status.code().is_some())))
}

/// Takes messages until the socket is shut.
fn listen(socket: &UnixDatagram, report: &mut Report) {
    /// With nobody reading, the program would wait for ever.
    struct ShutOnDrop<'a>(&'a UnixDatagram);

    impl Drop for ShutOnDrop<'_> {
        fn drop(&mut self) {
            let _ = self.0.shutdown(Shutdown::Read);
        }
    }

    let _shut = ShutOnDrop(socket);
    let mut bytes = vec![0; MOST_BYTES];
    loop {
        match socket.recv(&mut bytes) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => return,
            Ok(length) => {
                serde_json::from_slice(&bytes[..length]).into_iter().for_each(|message| report.take(message))
            }
        }
    }
}
