//! Recording how long plans and operations take, and expecting the next to take as long.

use std::time::Duration;

use super::{Next, Pass, schedule};
use crate::api::Deployment;
use crate::diagnosis::Operation;

impl Pass<'_> {
    pub(super) fn poll_plan(&mut self) -> Next {
        let last = self.last_length(|deployment| deployment.plan_milliseconds);
        Next::Poll(schedule::for_plan(self.age(), last))
    }

    /// It asks for its next turn no later than the operation is due to be cancelled.
    pub(super) fn poll_operation(&mut self) -> Next {
        let (attempt, age) = (self.attempt().clone(), self.age());
        let is_alike = |deployment: &Deployment| attempt.action.deploys() && deployment.mode == attempt.mode;
        let last = self.last_length(|deployment| deployment.operation_milliseconds.filter(|_| is_alike(deployment)));
        let wait = schedule::for_operation(age, last);
        match self.until_cancelled(&attempt, attempt.accepted_at.unwrap_or(self.now)).unwrap_or(Duration::MAX) {
            Duration::ZERO => Next::Poll(wait),
            left => Next::Follow { wait: wait.min(left), at_latest: schedule::while_listed(age).min(left) },
        }
    }

    /// The change set has been computed. An approval has it read again, much later.
    pub(super) fn time_plan(&mut self) {
        let age = self.age();
        self.attempt().plan_milliseconds.get_or_insert(milliseconds(age));
    }

    /// The deployment has succeeded. Its events tell when, and a poll only that it was earlier.
    pub(super) fn time_operation(&mut self, operation: Operation) {
        let length = match operation.events {
            [first, .., last] => schedule::elapsed(first.at, last.at),
            _ => self.age(),
        };
        if let Some(deployment) = self.status.history.first_mut() {
            deployment.operation_milliseconds = Some(milliseconds(length));
        }
    }

    /// Of the attempt's current action.
    fn age(&mut self) -> Duration {
        let now = self.now;
        schedule::elapsed(self.attempt().accepted_at.unwrap_or(now), now)
    }

    /// Zero if there is none, so that the first looks are quick.
    fn last_length(&self, of: impl Fn(&Deployment) -> Option<u64>) -> Duration {
        Duration::from_millis(self.status.history.iter().find_map(of).unwrap_or_default())
    }
}

fn milliseconds(length: Duration) -> u64 {
    length.as_millis().try_into().unwrap_or(u64::MAX)
}
