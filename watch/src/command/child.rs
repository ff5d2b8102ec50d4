//! Signals reach the program as they would without the command, and the command ends as the program did.

use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// These stop and continue the whole job, or tell of the command's own faults.
const NOT_PASSED_ON: [i32; 9] = [
    libc::SIGTSTP,
    libc::SIGTTIN,
    libc::SIGTTOU,
    libc::SIGCONT,
    libc::SIGSEGV,
    libc::SIGBUS,
    libc::SIGILL,
    libc::SIGFPE,
    libc::SIGPIPE,
];

static OLD_PIPE_ACTION: AtomicUsize = AtomicUsize::new(libc::SIG_DFL);

/// The loader runs it before Rust's runtime starts to ignore `SIGPIPE`.
#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_PIPE_ACTION: extern "C" fn() = {
    extern "C" fn note() {
        // SAFETY: zeros are a value of the struct that the call fills.
        unsafe {
            let mut action: libc::sigaction = MaybeUninit::zeroed().assume_init();
            libc::sigaction(libc::SIGPIPE, null(), &mut action);
            OLD_PIPE_ACTION.store(action.sa_sigaction, Relaxed);
        }
    }
    note
};

/// The signals that are held back, and how the command found things.
#[derive(Clone, Copy)]
pub struct Signals {
    held: libc::sigset_t,
    old_mask: libc::sigset_t,
    old_child_action: libc::sighandler_t,
}

fn checked(result: i32) -> io::Result<i32> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

impl Signals {
    pub fn hold() -> io::Result<Self> {
        // SAFETY: zeros are a set of signals, and the calls only change the sets and this process's handling.
        unsafe {
            let [mut held, mut old_mask] = [MaybeUninit::zeroed().assume_init(); 2];
            libc::sigfillset(&mut held);
            NOT_PASSED_ON.into_iter().for_each(|signal| _ = libc::sigdelset(&mut held, signal));
            checked(libc::sigprocmask(libc::SIG_BLOCK, &held, &mut old_mask))?;
            // If it were ignored, the program's status would be lost.
            Ok(Self { held, old_mask, old_child_action: libc::signal(libc::SIGCHLD, libc::SIG_DFL) })
        }
    }

    /// Starts the program with the signals as the command found them. It is killed if the command is.
    pub fn spawn(self, command: &mut Command) -> io::Result<Child> {
        // SAFETY: these calls are safe between `fork` and `exec`.
        unsafe {
            command.pre_exec(move || {
                libc::signal(libc::SIGCHLD, self.old_child_action);
                libc::signal(libc::SIGPIPE, OLD_PIPE_ACTION.load(Relaxed));
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                checked(libc::sigprocmask(libc::SIG_SETMASK, &self.old_mask, null_mut())).map(drop)
            })
        }
        .spawn()
    }

    pub fn pass_on_until_exit(&self, mut child: Child) -> io::Result<ExitStatus> {
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            // SAFETY: zeros are a value of the struct that the call fills. The child has not been waited for, so the
            // number is still its own.
            unsafe {
                let mut info: libc::siginfo_t = MaybeUninit::zeroed().assume_init();
                let signal = libc::sigwaitinfo(&self.held, &mut info);
                // The terminal's signals reach the program by themselves.
                let is_from_terminal = info.si_code == libc::SI_KERNEL
                    && [libc::SIGINT, libc::SIGQUIT, libc::SIGWINCH].contains(&signal);
                // So do those that it sends to its own group.
                let is_its_own = info.si_code == libc::SI_USER && info.si_pid() == child.id().cast_signed();
                if signal > 0 && signal != libc::SIGCHLD && !is_from_terminal && !is_its_own {
                    libc::kill(child.id().cast_signed(), signal);
                }
            }
        }
    }
}

/// Leaves stdin and stdout to the program, so that its peers see when it closes them.
pub fn let_go_of_streams() {
    if let Ok(nothing) = File::options().read(true).write(true).open("/dev/null") {
        for stream in [libc::STDIN_FILENO, libc::STDOUT_FILENO] {
            // SAFETY: both descriptors stay open.
            unsafe { libc::dup2(nothing.as_raw_fd(), stream) };
        }
    }
}

pub fn end_like(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else { return ExitCode::from(status.code().unwrap_or(0) as u8) };
    // SAFETY: zeros are a set of signals, and the calls only change how this process ends.
    unsafe {
        let mut only = MaybeUninit::zeroed().assume_init();
        libc::sigaddset(&mut only, signal);
        // A core file of the command's would take the place of the program's.
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        libc::signal(signal, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_UNBLOCK, &only, null_mut());
        libc::raise(signal);
    }
    ExitCode::from(128 + signal as u8)
}
