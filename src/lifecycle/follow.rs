//! Following an operation of ours to its end.
//!
//! Reads are stale at first, and somebody else may act right after us, so the stack's status alone
//! proves nothing. The events that carry our token do; failing those, the change set.

use std::time::Duration;

use jiff::SignedDuration;

use super::observed::read;
use super::{Flow, Next, Pass, schedule};
use crate::api::{Action, Attempt, Outcome, Reason, STALLED};
use crate::aws::AwsError;
use crate::cloudformation::model::{ChangeSet, ChangeSetState, LiveStack, Progress, StackEvent, StackState};
use crate::diagnosis::{Operation, Window};

/// AWS refuses requests from a clock that is further out than this.
const MAX_CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(15);
/// How long a read that shows no sign of an accepted operation is taken for stale.
pub(super) const MAY_BE_STALE: Duration = Duration::from_secs(30);

enum Sighting<'a> {
    Running,
    Ended(Operation<'a>, StackState),
    /// It never ran, or what became of it cannot be told.
    Lost,
}

impl<'a> Pass<'a> {
    /// `None` once the operation has ended and its result is recorded. That sets no condition: what
    /// the result means depends on what the Stack asks for by now.
    pub(super) fn follow(&mut self, attempt: &Attempt) -> Flow<Option<Next>> {
        self.show_operation();
        let Some(live) = self.recorded_stack()? else {
            self.stack_is_gone(attempt)?;
            return Ok(None);
        };
        let Some(accepted_at) = attempt.accepted_at else { return self.send_again(attempt, live) };
        match self.sight(attempt, live, schedule::elapsed(accepted_at, self.now) > MAY_BE_STALE)? {
            Sighting::Running => {
                self.show_operation();
                let cancel = self.cancel_if_due(attempt, live, accepted_at)?;
                return Ok(Some(cancel.unwrap_or_else(|| self.poll_operation())));
            }
            Sighting::Ended(operation, state) => self.conclude(attempt, live, operation, state)?,
            Sighting::Lost => self.end(Outcome::Superseded),
        }
        Ok(None)
    }

    pub(super) fn show_operation(&mut self) {
        let attempt = self.attempt().clone();
        // A recovery that keeps failing is repeated behind its stall, which would otherwise flap.
        if attempt.failures > 0
            && !attempt.action.deploys()
            && attempt.trigger == self.trigger()
            && self.status.is(STALLED)
        {
            return;
        }
        let rolling_back = self.status.stack_status.as_deref().is_some_and(StackState::names_a_rollback);
        let deploying = format!("CloudFormation is deploying attempt {} in {} mode.", attempt.number, attempt.mode);
        let (reason, message) = match attempt.action {
            Action::Delete => (Reason::Deleting, "CloudFormation is deleting the stack."),
            _ if self.is_deleting() => (Reason::Deleting, "Waiting for the running operation to end before deleting."),
            Action::Remove => (Reason::Retrying, "Deleting the stack whose creation failed, to create it again."),
            Action::RollBack => (Reason::RollingBack, "Rolling the failed update back, to deploy after it."),
            Action::ContinueRollback => (Reason::RollingBack, "Continuing the rollback that was stuck."),
            _ if rolling_back && attempt.cancellation.is_some() => {
                (Reason::RollingBack, "The update was cancelled, and is rolling back.")
            }
            _ if rolling_back => (Reason::RollingBack, "The deployment failed, and CloudFormation is rolling it back."),
            Action::Plan | Action::Execute | Action::Replay => (Reason::Deploying, deploying.as_str()),
        };
        self.not_configured(reason, message);
    }

    pub(super) fn change_set_of(&self, attempt: &Attempt) -> Flow<Option<&'a ChangeSet>> {
        let name = attempt.change_set_id.clone().unwrap_or_default();
        Ok(read!(self, ChangeSet { stack: self.stack_reference(), name })?.as_ref())
    }

    /// The attempt's operation, if the stack's events can be read and show it.
    pub(super) fn events_of(&self, attempt: &Attempt) -> Flow<Option<Operation<'a>>> {
        Ok(self.history_of(attempt)?.ok().and_then(|history| Operation::find(history, &attempt.token())))
    }

    pub(super) fn history_of(&self, attempt: &Attempt) -> Flow<Result<&'a [StackEvent], AwsError>> {
        let not_before = attempt.started_at - MAX_CLOCK_SKEW;
        self.history(
            &self.stack_reference(),
            Window::Operation { token: attempt.token(), not_before, deploys: attempt.action.deploys() },
        )
    }

    fn sight(&mut self, attempt: &Attempt, live: &LiveStack, waited_long: bool) -> Flow<Sighting<'a>> {
        if live.state.is_busy() {
            return Ok(Sighting::Running);
        }
        let has_moved = live.version() != attempt.stack_before && live.state.ends_an_operation();
        let shows_other_success = attempt.action == Action::Execute
            && live.state.progress() == Progress::Succeeded
            && live.change_set_id.as_ref().is_some_and(|id| Some(id) != attempt.change_set_id.as_ref());

        if let Some(operation) = self.events_of(attempt)? {
            // The outputs come from `live`, so it has to show this operation's end too.
            let is_fresh = !attempt.action.deploys() || (!shows_other_success && (has_moved || waited_long));
            return Ok(match operation.end {
                Some(state) if operation.overtaken || (state == live.state && is_fresh) => {
                    Sighting::Ended(operation, state)
                }
                _ => Sighting::Running,
            });
        }

        let by_status = Sighting::Ended(Operation { events: &[], end: Some(live.state), overtaken: false }, live.state);
        if attempt.action != Action::Execute {
            return Ok(if has_moved || waited_long { by_status } else { Sighting::Running });
        }
        let succeeded = live.state.progress() == Progress::Succeeded;
        // A direct update removes the change set's ARN; an endpoint that never gives one gives no mode either.
        let shows_other_success =
            shows_other_success || (succeeded && live.change_set_id.is_none() && live.mode.is_some());
        Ok(match self.change_set_of(attempt)?.map(|change_set| change_set.state) {
            Some(ChangeSetState::Executed) if has_moved && !shows_other_success => by_status,
            Some(ChangeSetState::ExecutionFailed) if has_moved && !succeeded => by_status,
            Some(ChangeSetState::Executing) => Sighting::Running,
            Some(ChangeSetState::Available) if waited_long => {
                self.attempt().accepted_at = None;
                Sighting::Running
            }
            _ if waited_long => Sighting::Lost,
            _ => Sighting::Running,
        })
    }
}
