//! What a Stack says while it waits for its turn to call AWS, which can take minutes.

use jiff::Timestamp;

use super::{Decision, Halt, Next, Observed, Pass};
use crate::api::{CONFIGURED, READY, Reason, STALLED};

const WAITING: &str = "Waiting for a turn to call AWS: other Stacks use up the operator's --aws-rate for this account \
                       and region, or AWS is throttling it.";

/// The status that acknowledges what is new about the Stack, if anything is. Otherwise an old Ready or
/// an old stall would stand for new inputs.
pub fn postpone(observed: &Observed, now: Timestamp) -> Option<Decision> {
    let mut pass = Pass::new(observed, now);
    let before = pass.status.clone();
    match pass.run() {
        // Only a chore needs AWS.
        Ok(next) if next.is_rest() => return Some(pass.finish(Next::Idle)),
        Err(Halt::Unread(_)) => {}
        Ok(_) | Err(Halt::Failed(_)) => return None,
    }
    let is_edited = before.observed_generation != pass.generation();
    let lifts_stall = pass.status.is(STALLED) && (is_edited || pass.stall_is_about_other_inputs());
    // Only the read can tell whether one of these is over.
    use Reason::{AWSUnavailable, CannotObserve, DependentsExist, StackBusy};
    let may_last =
        matches!(before.reason(CONFIGURED), Some(AWSUnavailable | CannotObserve | DependentsExist | StackBusy));
    if !is_edited && !lifts_stall && (may_last || before.reason(CONFIGURED) == pass.status.reason(CONFIGURED)) {
        return None;
    }
    pass.show_waiting(lifts_stall);
    Some(pass.finish(Next::Idle))
}

impl Pass<'_> {
    /// For a pass that has got as far as a read.
    fn stall_is_about_other_inputs(&self) -> bool {
        let Ok(inputs) = self.observed.inputs else { return false };
        let stall = self.status.condition(STALLED).map(|stalled| &stalled.message);
        let failed = self.failed().filter(|_| self.status.rollback_failure.is_none() && !self.is_deleting());
        matches!(
            self.status.reason(CONFIGURED),
            Some(Reason::InvalidSpec | Reason::DependencyCycle | Reason::AccountMismatch)
        ) || failed.is_some_and(|failed| failed.digest != inputs.digest && Some(&failed.message) == stall)
    }

    fn show_waiting(&mut self, lifts_stall: bool) {
        match self.status.reason(CONFIGURED) {
            _ if self.is_deleting() => self.not_configured(Reason::Deleting, WAITING),
            Some(Reason::Applied) if lifts_stall => self.set(READY, Some(false), Reason::Stabilizing, WAITING),
            reason if lifts_stall || reason == Some(Reason::Planning) => self.not_configured(Reason::Planning, WAITING),
            _ => {}
        }
    }
}
