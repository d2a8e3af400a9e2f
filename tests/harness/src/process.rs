//! Child processes that cannot outlive this one.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};

use anyhow::{Context, Result, bail, ensure};

use crate::scratch::Scratch;
use crate::wait::poll;

/// A shell that runs a script once it is dropped or this process is gone, even by SIGKILL:
/// either closes the pipe that it reads. Its own process group keeps Ctrl-C away from it.
pub(crate) struct Watchdog(Child);

impl Watchdog {
    pub fn start(script: &str, argument: impl AsRef<std::ffi::OsStr>) -> Result<Self> {
        let shell = Command::new("sh")
            .args(["-c", &format!("read -r _; {script}"), "watchdog"])
            .arg(argument)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn();
        Ok(Self(shell.context("starting a watchdog")?))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // `wait` closes the pipe first.
        let _ = self.0.wait();
    }
}

/// A child with its output in files. Dropping it kills it and whatever it has started.
pub(crate) struct Process {
    name: String,
    child: Child,
    _watchdog: Watchdog,
    output: Scratch,
}

impl Process {
    pub fn start(command: &mut Command) -> Result<Self> {
        let program = PathBuf::from(command.get_program());
        let name = program.file_name().unwrap_or_default().display().to_string();
        let output = Scratch::new(&name)?;
        // The child joins the watchdog's process group, and "kill 0" ends just that group.
        let watchdog = Watchdog::start("kill -s KILL 0", &name)?;
        let child = command
            .stdin(Stdio::null())
            .stdout(File::create(output.join("stdout"))?)
            .stderr(File::create(output.join("stderr"))?)
            .process_group(watchdog.0.id().try_into()?)
            .spawn()
            .with_context(|| format!("starting {}", program.display()))?;
        Ok(Self { name, child, _watchdog: watchdog, output })
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn stdout(&self) -> String {
        self.read("stdout")
    }

    pub fn stderr(&self) -> String {
        self.read("stderr")
    }

    pub fn stderr_path(&self) -> PathBuf {
        self.output.join("stderr")
    }

    fn read(&self, stream: &str) -> String {
        let bytes = fs::read(self.output.join(stream)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Sends a signal, named as in `TERM`.
    pub fn signal(&mut self, signal: &str) -> Result<()> {
        // Once the child has been reaped, its id may be somebody else's.
        self.ensure_running()?;
        let script = format!("kill -s {signal} {}", self.child.id());
        let status = Command::new("sh").args(["-c", &script]).status()?;
        ensure!(status.success(), "could not send {signal} to {}", self.name);
        Ok(())
    }

    pub fn ensure_running(&mut self) -> Result<()> {
        if let Some(status) = self.child.try_wait()? {
            let log = last_lines(&(self.stdout() + &self.stderr()), 20);
            bail!("{} has ended with {status}:\n{log}", self.name);
        }
        Ok(())
    }

    pub async fn exited(&mut self) -> Result<ExitStatus> {
        let what = format!("{} to exit", self.name);
        poll(&what, async || Ok(self.child.try_wait()?)).await
    }

    /// Polls until `check` has a value, and gives up at once if the child ends.
    pub async fn started<T>(&mut self, check: impl AsyncFn(&Self) -> Option<T>) -> Result<T> {
        let what = format!("{} to start", self.name);
        poll(&what, async || {
            self.ensure_running()?;
            Ok(check(self).await)
        })
        .await
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub(crate) fn last_lines(text: &str, count: usize) -> String {
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}
