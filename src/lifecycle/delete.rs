//! Deleting a Stack. It needs none of the inputs, which may have been pruned first.

use std::time::Duration;

use super::observed::{optional, read};
use super::{Flow, Halt, Next, Pass, Target, explain, schedule};
use crate::api::{Action, DeletionPolicy, EventReason, Failure, Outcome, Reason};
use crate::aws::ErrorKind;
use crate::cloudformation::model::{LiveStack, Orphan, StackState, Write};
use crate::diagnosis::diagnose;

const MAY_WAIT_FOR_NOTHING: Duration = Duration::from_secs(15);

impl Pass<'_> {
    pub(super) fn delete(&mut self) -> Flow<Next> {
        if let Some(withdrawal) = self.withdraw_waiting_plan() {
            return Ok(withdrawal);
        }
        if self.spec().deletion.policy == DeletionPolicy::Retain {
            return Ok(self.retain("spec.deletion.policy is Retain"));
        }
        // Deleting the CRD gives every Stack an ordinary deletion timestamp.
        if *read!(self, CrdIsTerminating)? == Ok(true) {
            return Ok(self.retain("the Stack CRD is being deleted"));
        }
        let is_untouched = !self.observed.stack.has_reached_aws();
        let target = match self.observed.target {
            Ok(target) => target,
            Err(_) if is_untouched => return Ok(Next::Release),
            Err(blocked) => return Ok(self.blocked(blocked)),
        };
        if is_untouched {
            self.not_configured(Reason::Deleting, "Looking for a stack to delete.");
            // Only a rebuilt cluster would find one, and a mistyped region never answers.
            let asked_at = self.observed.stack.metadata.deletion_timestamp.as_ref().map_or(self.now, |time| time.0);
            let left = MAY_WAIT_FOR_NOTHING.saturating_sub(schedule::elapsed(asked_at, self.now));
            match self.find_stack(target) {
                // AWS is there, and may well have the stack.
                Err(Halt::Failed(error)) if error.kind == ErrorKind::Throttled => return Err(Halt::Failed(error)),
                Err(Halt::Failed(error)) if left.is_zero() || !error.is_transient() => return Ok(Next::Release),
                Err(Halt::Failed(error)) => {
                    self.aws_unavailable(&error);
                    return Ok(Next::After(left.min(MAY_WAIT_FOR_NOTHING / 5)));
                }
                _ => {}
            }
        }
        self.delete_from_aws(target)
    }

    /// On a stack that stays in AWS, anybody could execute it later. One try, so that nothing hangs on it.
    fn withdraw_waiting_plan(&mut self) -> Option<Next> {
        let has_run = self.status.stack_status != Some(StackState::ReviewInProgress.to_string());
        let may_write = has_run && !self.spec().suspend && self.observed.target.is_ok();
        let change_set = self.running()?.change_set_id.filter(|_| may_write)?;
        self.status.plan.take_if(|plan| plan.awaiting_approval)?;
        self.end(Outcome::Superseded);
        self.not_configured(Reason::Deleting, "Withdrawing the plan that waited for an approval.");
        Some(Next::Write(Write::DeleteChangeSet { stack: self.stack_reference(), change_set }))
    }

    fn delete_from_aws(&mut self, target: &Target) -> Flow<Next> {
        if let Some(operation) = self.operation()
            && let Some(next) = self.follow(&operation)?
        {
            return Ok(next);
        }
        let last = self.status.last_attempt.clone().filter(|attempt| attempt.action == Action::Delete);
        if last.is_some_and(|attempt| attempt.result == Some(Outcome::Succeeded)) {
            self.publish(EventReason::Deleted, format!("Deleted the stack {}.", self.stack_reference()));
            return Ok(Next::Release);
        }

        let failed = self.failed().filter(|attempt| attempt.action == Action::Delete);
        let has_remedy =
            self.status.stack_status == Some(StackState::DeleteFailed.to_string()) && self.orphan() != Orphan::Nothing;
        let failed = failed.filter(|failed| failed.orphans || !has_remedy);
        let failures = failed.as_ref().map_or(0, |failed| self.failures_after(failed));
        match failed.filter(|_| failures > 0) {
            Some(failed) => {
                self.show_failure();
                if let Some(wait) = self.pause_after(&failed, failed.failures) {
                    return Ok(wait);
                }
            }
            None => self.not_configured(Reason::Deleting, "About to delete the stack."),
        }

        let Some(live) = self.find_stack(target)? else { return Ok(Next::Release) };
        if !self.owns(live)? {
            self.publish(
                EventReason::Retained,
                format!("The stack {} is not this Stack's, and stays in AWS.", live.id),
            );
            return Ok(Next::Release);
        }
        self.record(live, target);
        let dependents: Vec<_> = self.observed.objects.remaining_dependents().map(ToString::to_string).collect();
        if !dependents.is_empty() {
            self.not_configured(
                Reason::DependentsExist,
                format!("The deletion waits for those that depend on it to go: {}.", crate::text::list(dependents, 10)),
            );
            return Ok(Next::Idle);
        }
        match live.state {
            _ if self.spec().suspend => Ok(self.suspended()),
            StackState::DeleteInProgress => Ok(schedule::poll(live.updated_at, self.now)),
            state if state.is_busy() => Ok(self.busy(live)),
            _ => self.begin_deletion(Action::Delete, live, "", failures),
        }
    }

    pub(super) fn begin_deletion(
        &mut self,
        action: Action,
        live: &LiveStack,
        digest: &str,
        failures: u32,
    ) -> Flow<Next> {
        if let Some(wait) = self.wait_for_crd()? {
            return Ok(wait);
        }
        if live.is_protected && self.spec().termination_protection == Some(false) {
            return Ok(Next::Write(Write::SetTerminationProtection { stack: live.id.clone(), enabled: false }));
        }
        let orphans = live.state == StackState::DeleteFailed && self.orphan() != Orphan::Nothing;
        // An express deletion can leave names taken, which the create that follows a removal would meet.
        let mode = if action == Action::Delete { self.spec().deletion.mode } else { Default::default() };
        let attempt = self.begin(action, digest, failures);
        (attempt.mode, attempt.orphans) = (mode, orphans);
        self.begin_operation(action, live);
        self.delete_stack(live)
    }

    /// The only place that asks for a stack's deletion.
    pub(super) fn delete_stack(&mut self, live: &LiveStack) -> Flow<Next> {
        if let Some(wait) = self.wait_for_crd()? {
            return Ok(wait);
        }
        if live.is_protected {
            self.deletion_failed(diagnose(&[], "The stack cannot be deleted while TerminationProtection is enabled"));
            self.show_failure();
            return Ok(Next::NOW);
        }
        let orphan = if self.attempt().orphans && live.state == StackState::DeleteFailed {
            self.orphan()
        } else {
            Orphan::Nothing
        };
        // AWS refuses the whole request if it names a resource that is already gone.
        let orphan = match orphan {
            Orphan::These(mut named) => {
                if let Ok(left) = optional(read!(self, Undeleted { stack: live.id.clone() }))? {
                    named.retain(|logical_id| left.contains(logical_id));
                }
                if named.is_empty() { Orphan::Nothing } else { Orphan::These(named) }
            }
            other => other,
        };
        let attempt = self.attempt();
        Ok(Next::Write(Write::DeleteStack {
            stack: live.id.clone(),
            token: attempt.token(),
            mode: attempt.mode,
            orphan,
        }))
    }

    fn wait_for_crd(&mut self) -> Flow<Option<Next>> {
        let why = match read!(self, CrdIsTerminating)? {
            Ok(false) => return Ok(None),
            Ok(true) => "it is being deleted",
            Err(error) => error,
        };
        self.not_configured(
            Reason::Deleting,
            format!("No stack is deleted until the Stack CRD is seen to be staying: {why}"),
        );
        Ok(Some(Next::Retry))
    }

    fn orphan(&self) -> Orphan {
        match &self.spec().deletion.on_failure {
            on_failure if on_failure.orphan_all => Orphan::All,
            on_failure if on_failure.retain_resources.is_empty() => Orphan::Nothing,
            on_failure => Orphan::These(on_failure.retain_resources.clone()),
        }
    }

    pub(super) fn deletion_failed(&mut self, failure: Failure) {
        let way_out = match self.attempt().action {
            _ if failure.hint.contains("onFailure") => "",
            _ if !failure.logical_id.is_empty() => "; spec.deletion.onFailure can leave the resource behind",
            Action::Delete => "; spec.deletion.policy: Retain leaves the stack in AWS",
            _ => "",
        };
        let message = format!(
            "The stack could not be deleted. {} The operator keeps trying{way_out}.",
            explain::with_hint(&failure)
        );
        self.publish(EventReason::DeletionFailed, &message);
        self.fail(Reason::DeletionFailed, &message);
        self.status.failure = Some(failure);
    }

    fn retain(&mut self, why: &str) -> Next {
        if let Some(id) = self.status.stack_id.clone() {
            self.publish(EventReason::Retained, format!("The stack {id} is left in AWS, because {why}."));
        }
        Next::Release
    }
}
