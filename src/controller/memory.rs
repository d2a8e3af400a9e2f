//! What is remembered of a Stack between reconciles. All of it may be lost.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::aws::Ticket;
use crate::lifecycle::{DataObjects, Next, Secrets};
use crate::readiness::Verification;

#[derive(Default)]
pub struct Memory {
    /// Versions of the object that our own writes have replaced. The cache may still hold one.
    pub replaced_versions: Vec<String>,
    /// The last reconcile's version of the object, and when it wanted the next.
    rest: Option<(String, Option<Instant>)>,
    setbacks: u32,
    /// Its place, while it waits for a turn to call AWS.
    pub ticket: Option<Ticket>,
    /// Whether it has yet to look into what the sweep saw.
    pub is_suspect: bool,
    /// Its ConfigMaps and Secrets, until one changes or the Stack is idle.
    pub data: Option<Arc<DataObjects>>,
    pub secrets: Secrets,
    /// With the start of the attempt that it is for.
    pub verification: Option<(Timestamp, Verification)>,
}

impl Memory {
    /// Something that the Stack uses has changed.
    pub fn wake(&mut self) {
        (self.rest, self.data) = (None, None);
    }

    /// Our own status writes wake the controller too. Unless `state` is new, the wait that was asked for goes on.
    pub fn still_resting(&mut self, state: &str) -> Option<Option<Duration>> {
        let (_, until) = self.rest.as_ref().filter(|(seen, _)| seen == state)?;
        match until.map(|until| until.saturating_duration_since(Instant::now())) {
            Some(Duration::ZERO) => None,
            left => Some(left),
        }
    }

    pub fn rest(&mut self, state: String, next: &Next) -> Option<Duration> {
        if self.ticket.is_some() {
            // It is reconciled when its turn comes, and must not be resting then.
            self.rest = None;
            return None;
        }
        let wait = match next {
            Next::Retry => Some(self.retry_in()),
            Next::Recheck => Some(self.back_off(Duration::from_secs(2), Duration::from_secs(600))),
            Next::After(Duration::ZERO) => Some(Duration::ZERO),
            Next::After(wait) | Next::Poll(wait) | Next::Follow { wait, .. } => {
                self.setbacks = 0;
                if *wait > Duration::from_secs(60) {
                    (self.verification, self.data) = (None, None);
                }
                Some(*wait)
            }
            Next::Idle | Next::Release | Next::Write(_) | Next::WriteOutputs(_) => {
                (self.verification, self.data) = (None, None);
                self.setbacks = 0;
                None
            }
        };
        self.rest = Some((state, wait.map(|wait| Instant::now() + wait)));
        wait
    }

    /// The pause after something was briefly in the way, in AWS or in the API server.
    pub fn retry_in(&mut self) -> Duration {
        self.back_off(Duration::from_millis(250), Duration::from_secs(30))
    }

    /// With jitter, so that Stacks that failed together do not come back together.
    fn back_off(&mut self, first: Duration, most: Duration) -> Duration {
        let wait = first.saturating_mul(1 << self.setbacks.min(16)).min(most);
        self.setbacks += 1;
        wait.mul_f64(0.75 + 0.25 * fastrand::f64())
    }
}

/// By UID. A Stack is never reconciled twice at once, so its memory is taken out and put back.
#[derive(Default)]
pub struct Memories(Mutex<HashMap<String, Memory>>);

impl Memories {
    pub fn take(&self, uid: &str) -> Memory {
        std::mem::take(self.lock().entry(uid.to_owned()).or_default())
    }

    /// Drops the memory if the Stack was forgotten meanwhile.
    pub fn put_back(&self, uid: &str, memory: Memory) {
        if let Some(slot) = self.lock().get_mut(uid) {
            *slot = memory;
        }
    }

    pub fn forget(&self, uid: &str) {
        self.lock().remove(uid);
    }

    fn lock(&self) -> std::sync::MutexGuard<'_, HashMap<String, Memory>> {
        self.0.lock().expect("nothing panics while it holds the lock")
    }
}
