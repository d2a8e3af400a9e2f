//! Cancelling an update of ours, on request or when it runs too long.

use std::time::Duration;

use jiff::Timestamp;

use super::{Flow, Next, Pass, schedule};
use crate::api::{Action, Attempt, CANCEL, Cancellation, EventReason};
use crate::cloudformation::model::{ChangeSetState, LiveStack, StackState, Write};

impl Pass<'_> {
    pub(super) fn cancel_if_due(
        &mut self,
        attempt: &Attempt,
        live: &LiveStack,
        began: Timestamp,
    ) -> Flow<Option<Next>> {
        let Some(left) = self.until_cancelled(attempt, began) else { return Ok(None) };
        let is_requested = self.is_cancel_requested(attempt);
        if is_requested && live.state == StackState::CreateInProgress {
            self.attempt().cancel_answered = true;
            self.publish(EventReason::CancelRefused, "AWS cannot cancel the creation of a stack, so it goes on.");
        }
        if live.state != StackState::UpdateInProgress || !left.is_zero() {
            return Ok(None);
        }
        if !self.owns(live)? || !self.is_still_running(attempt)? {
            return Ok(None);
        }
        self.attempt().cancellation = Some(if is_requested { Cancellation::Requested } else { Cancellation::TimedOut });
        Ok(Some(Next::Write(Write::CancelUpdate { stack: live.id.clone(), token: format!("{}-cancel", attempt.name) })))
    }

    /// The update in progress may be somebody else's, begun just after ours ended.
    fn is_still_running(&self, attempt: &Attempt) -> Flow<bool> {
        Ok(match self.events_of(attempt)? {
            Some(operation) => operation.end.is_none(),
            None if attempt.action == Action::Execute => {
                self.change_set_of(attempt)?.is_some_and(|change_set| change_set.state == ChangeSetState::Executing)
            }
            None => false,
        })
    }

    /// How long the operation may still run, if there is an end to that.
    pub(super) fn until_cancelled(&self, attempt: &Attempt, began: Timestamp) -> Option<Duration> {
        match self.spec().cancel_after {
            _ if !attempt.action.deploys() || attempt.cancel_answered || self.spec().suspend => None,
            _ if self.is_cancel_requested(attempt) => Some(Duration::ZERO),
            limit => Some(limit?.0.unsigned_abs().saturating_sub(schedule::elapsed(began, self.now))),
        }
    }

    fn is_cancel_requested(&self, attempt: &Attempt) -> bool {
        self.observed.stack.annotation(CANCEL).is_some_and(|number| number.trim() == attempt.number.to_string())
    }
}
