//! Getting a stack out of the states that a failure leaves it in.

use super::attempts::NAME_PREFIX;
use super::{Flow, Inputs, Next, Pass, Target};
use crate::api::{Action, Mode, Outcome, Reason, RollbackPolicy, SKIP_RESOURCES};
use crate::cloudformation::model::{Change, LiveStack, StackState, Write};
use crate::diagnosis::{Operation, Window};
use crate::text;

impl<'a> Pass<'a> {
    fn latest_deployment(&self, live: &LiveStack) -> Flow<Option<Operation<'a>>> {
        Ok(self.history(&live.id, Window::LatestDeployment)?.ok().and_then(Operation::latest_deployment))
    }

    /// Whether the operator started the stack's latest create or update. It rolls back no other.
    pub(super) fn deployed_last(&self, live: &LiveStack) -> Flow<bool> {
        Ok(match self.latest_deployment(live)? {
            Some(operation) => operation.token().starts_with(NAME_PREFIX),
            None => live.change_set_id.as_ref().is_some_and(|id| id.contains(&format!("/{NAME_PREFIX}"))),
        })
    }

    /// AWS refuses to roll back what failed in express mode.
    pub(super) fn can_roll_back(&self, live: &LiveStack) -> Flow<bool> {
        Ok(live.state == StackState::UpdateFailed && live.mode != Some(Mode::Express) && self.deployed_last(live)?)
    }

    pub(super) fn roll_back(&mut self, live: &LiveStack, inputs: &Inputs, failures: u32) -> Next {
        self.begin(Action::RollBack, &inputs.digest, failures);
        self.begin_operation(Action::RollBack, live);
        self.request_rollback(live)
    }

    pub(super) fn request_rollback(&mut self, live: &LiveStack) -> Next {
        let token = self.attempt().token();
        Next::Write(Write::RollBack { stack: live.id.clone(), token, imports: self.spec().import_existing_resources })
    }

    /// A change set is compared with what a failure left, so going back to good inputs can show no changes.
    pub(super) fn mend_without_changes(&mut self, live: &LiveStack, inputs: &Inputs) -> Flow<Next> {
        let can_roll_back = self.can_roll_back(live)?;
        let failures = self.attempt().failures;
        self.discard_change_set();
        if can_roll_back {
            return Ok(self.roll_back(live, inputs, failures));
        }
        self.begin_deployment(Action::Replay, live, inputs);
        Ok(self.replay(live, inputs))
    }

    /// With rollback off, AWS fails a replacement half-way, which can wedge the stack.
    pub(super) fn replace_with_rollback(
        &mut self,
        live: &LiveStack,
        replaced: &[&Change],
        target: &Target,
        inputs: &Inputs,
    ) -> Next {
        self.discard_change_set();
        if !live.state.is_left_failed() {
            let failures = self.attempt().failures;
            self.begin(Action::Plan, &inputs.digest, failures).rollback = RollbackPolicy::OnFailure;
            return self.create_change_set(Some(live), target, inputs);
        }
        let remedy = match (live.state, live.mode.unwrap_or_default(), self.spec().rollback.policy) {
            (StackState::UpdateFailed, Mode::Standard, RollbackPolicy::Never) => {
                "Set spec.rollback.policy to OnFailure, and the operator rolls the stack back first."
            }
            (StackState::CreateFailed, ..) => {
                "Deploy inputs that replace nothing, or delete this Stack and apply it again."
            }
            _ => "First deploy inputs that replace nothing, such as the last good ones; then make this change again.",
        };
        let message = format!(
            "The plan may replace {}, which AWS cannot do with rollback off, and a stack in {} takes nothing else. {remedy}",
            text::list(replaced.iter().map(|change| &change.logical_id), 5),
            live.state
        );
        self.plan_stopped(Reason::ReplacementNeedsRollback, &message)
    }

    /// A stack whose creation was rolled back can only be deleted. One that ever worked never is.
    pub(super) fn remove_failed_create(&mut self, live: &LiveStack, inputs: &Inputs, failures: u32) -> Flow<Next> {
        let was_removing = self.status.last_attempt.as_ref().is_some_and(|attempt| attempt.action == Action::Remove);
        if self.has_succeeded(live) || (live.state == StackState::DeleteFailed && !was_removing) {
            let remedy =
                "The operator deletes only a stack that never worked. Finish deleting it in AWS, or delete this Stack.";
            return Ok(self.out_of_reach(Reason::DeploymentFailed, live, remedy));
        }
        self.begin_deletion(Action::Remove, live, &inputs.digest, failures)
    }

    pub(super) fn out_of_reach(&mut self, reason: Reason, live: &LiveStack, remedy: &str) -> Next {
        let why = if live.reason.is_empty() { String::new() } else { format!(" {}", text::sentence(&live.reason)) };
        self.not_configured(reason, format!("The stack is in {} and takes no update.{why} {remedy}", live.state));
        Next::Recheck
    }

    /// The stack was found in `UPDATE_ROLLBACK_FAILED`, with no attempt on record that left it there.
    pub(super) fn take_up_stuck_rollback(&mut self, live: &LiveStack) -> Flow<Next> {
        if !self.deployed_last(live)? {
            let remedy = format!(
                "The update was not the operator's, so the rollback is left to whoever made it: \
                 aws cloudformation continue-update-rollback --stack-name {}",
                live.id
            );
            return Ok(self.out_of_reach(Reason::RollbackFailed, live, &remedy));
        }
        self.begin(Action::ContinueRollback, "", 0);
        self.begin_operation(Action::ContinueRollback, live);
        Ok(self.continue_rollback(live))
    }

    /// Nothing can be deployed while the last attempt's rollback is stuck, so it is continued whatever the inputs.
    pub(super) fn tend_stuck_rollback(&mut self) -> Flow<Option<Next>> {
        let is_stuck = self.status.rollback_failure.is_some()
            && self.status.stack_status == Some(StackState::UpdateRollbackFailed.to_string());
        let Some(failed) = self.failed().filter(|_| is_stuck && !self.spec().suspend) else { return Ok(None) };
        if failed.trigger == self.trigger() {
            self.show_failure();
        } else {
            self.not_configured(Reason::RollingBack, "About to continue the rollback that is stuck.");
        }
        if let Some(wait) = self.pause_after(&failed, failed.failures) {
            return Ok(Some(wait));
        }

        // Reading the stack rewrites the status that says it is stuck, and a stale read must not end the matter.
        let recorded = self.status.stack_status.clone();
        let live = self.recorded_stack()?;
        let seen = std::mem::replace(&mut self.status.stack_status, recorded);
        match live {
            Some(live) if !self.owns(live)? => return Ok(Some(self.not_owned(live))),
            Some(live) if live.state.is_busy() => return Ok(Some(self.busy(live))),
            Some(live) if live.state == StackState::UpdateRollbackFailed && self.deployed_last(live)? => {
                let (failures, trigger) = (self.failures_after(&failed), self.trigger());
                let attempt = self.attempt();
                (attempt.result, attempt.failures, attempt.trigger) = (None, failures, trigger);
                attempt.continuations += 1;
                self.begin_operation(Action::ContinueRollback, live);
                return Ok(Some(self.continue_rollback(live)));
            }
            // Somebody else has finished the rollback, or gone on from it.
            Some(live) => {
                self.status.rollback_failure = None;
                self.left_in(live.state);
            }
            None => self.attempt().result = Some(Outcome::Superseded),
        }
        self.status.stack_status = seen;
        Ok(None)
    }

    pub(super) fn continue_rollback(&mut self, live: &LiveStack) -> Next {
        let number = self.attempt().number.to_string();
        let annotation = self.observed.stack.annotation(SKIP_RESOURCES).and_then(|value| value.split_once(':'));
        let names = annotation.filter(|(attempt, _)| attempt.trim() == number).map_or("", |(_, names)| names);
        let skip = names.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect();
        Next::Write(Write::ContinueRollback { stack: live.id.clone(), token: self.attempt().token(), skip })
    }
}
