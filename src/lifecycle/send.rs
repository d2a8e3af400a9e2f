//! The request that starts an operation, the first time or again.

use super::follow::MAY_BE_STALE;
use super::{Flow, Inputs, Next, Pass, schedule};
use crate::api::{Action, Attempt, EventReason, Outcome, RollbackPolicy};
use crate::cloudformation::model::{ChangeSet, ChangeSetState, LiveStack, StackState, Write};

impl Pass<'_> {
    pub(super) fn begin_deployment(&mut self, action: Action, live: &LiveStack, inputs: &Inputs) {
        self.record_secrets(inputs);
        let Attempt { mode, rollback, .. } = *self.attempt();
        let is_forced = live.state.is_left_failed() && mode != self.spec().mode;
        if is_forced || rollback != self.spec().rollback.policy {
            let note = match rollback {
                RollbackPolicy::Never => {
                    format!("Deploying in {mode} mode with rollback off: AWS takes nothing else in {}.", live.state)
                }
                RollbackPolicy::OnFailure => {
                    "Deploying with rollback on: a replacement, an adoption or a drift correction needs it.".to_owned()
                }
            };
            self.publish(EventReason::RollbackOverridden, note);
        }
        self.forget_failure();
        self.forget_drift();
        self.begin_operation(action, live);
    }

    pub(super) fn execute(&mut self, change_set: &ChangeSet) -> Next {
        let imports =
            self.spec().import_existing_resources || change_set.changes.iter().any(|change| change.action == "Import");
        let attempt = self.attempt();
        Next::Write(Write::ExecuteChangeSet {
            imports,
            id: change_set.id.clone(),
            token: attempt.token(),
            // AWS may refuse the setting in two places, so this is only for endpoints that ignored the first.
            disable_rollback: attempt.rollback == RollbackPolicy::Never && !change_set.has_deployment_config,
        })
    }

    pub(super) fn replay(&mut self, live: &LiveStack, inputs: &Inputs) -> Next {
        Next::Write(Write::UpdateStack {
            stack: live.id.clone(),
            token: self.attempt().token(),
            options: self.options(),
            payload: Box::new(inputs.payload.clone()),
            disable_rollback: live.mode.is_none(),
        })
    }

    /// The intent was saved, but no reply was. Its token makes a second request harmless.
    pub(super) fn send_again(&mut self, attempt: &Attempt, live: &LiveStack) -> Flow<Option<Next>> {
        use ChangeSetState::{Available, Executed, Executing, ExecutionFailed};
        let change_set = if attempt.action == Action::Execute { self.change_set_of(attempt)? } else { None };
        let has_begun = change_set
            .is_some_and(|change_set| matches!(change_set.state, Executing | Executed | ExecutionFailed))
            || (attempt.action.deletes() && live.state == StackState::DeleteInProgress)
            || self.events_of(attempt)?.is_some();
        if has_begun {
            self.accepted();
            return Ok(Some(Next::NOW));
        }
        if self.spec().suspend {
            return Ok(Some(self.suspended()));
        }

        let may_be_stale = change_set.is_none_or(|change_set| change_set.state == ChangeSetState::Computing);
        if attempt.action == Action::Execute
            && may_be_stale
            && schedule::elapsed(attempt.started_at, self.now) < MAY_BE_STALE
        {
            return Ok(Some(Next::Retry));
        }

        let is_as_it_was = live.version() == attempt.stack_before;
        let inputs = self.observed.inputs.as_ref().ok().filter(|inputs| inputs.digest == attempt.digest);
        let again = match attempt.action {
            Action::Execute if !self.may_deploy(live)? => None,
            _ if attempt.action != Action::Execute && !self.owns(live)? => None,
            Action::Plan | Action::Execute => {
                change_set.filter(|found| found.state == Available).map(|found| self.execute(found))
            }
            Action::Delete => Some(self.delete_stack(live)?),
            _ if !is_as_it_was => None,
            Action::Remove => Some(self.delete_stack(live)?),
            Action::Replay => inputs.map(|inputs| self.replay(live, inputs)),
            Action::RollBack => Some(self.request_rollback(live)),
            Action::ContinueRollback => Some(self.continue_rollback(live)),
        };
        if again.is_none() {
            if attempt.action == Action::Execute {
                self.discard_change_set();
            }
            self.give_up(live.state);
        }
        Ok(again)
    }

    /// Ends an operation that never began. If its attempt had already deployed and failed, that still stands.
    pub(super) fn give_up(&mut self, state: StackState) {
        if self.attempt().action == Action::ContinueRollback {
            self.status.rollback_failure = None;
            self.left_in(state);
        } else {
            self.end(Outcome::Superseded);
        }
    }
}
