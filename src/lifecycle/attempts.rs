//! The record of what the operator set out to do. It is saved before each write, and resumed from.

use kube::ResourceExt;

use super::{Next, Pass, inputs::digest, schedule};
use crate::api::{Action, Attempt, Deployment, Mode, Outcome, Reason};
use crate::cloudformation::model::{LiveStack, StackState, Write};

pub(super) const NAME_PREFIX: &str = "cfn-operator-";
const MAX_HISTORY: usize = 10;
const MAX_DISCARDED: usize = 50;

impl Pass<'_> {
    /// The attempt that has not ended, if any.
    pub(super) fn running(&self) -> Option<Attempt> {
        self.status.last_attempt.clone().filter(|attempt| attempt.result.is_none())
    }

    /// The running attempt, once it is past planning and may have changed the stack.
    pub(super) fn operation(&self) -> Option<Attempt> {
        self.running().filter(|attempt| attempt.action != Action::Plan)
    }

    pub(super) fn failed(&self) -> Option<Attempt> {
        self.status.last_attempt.clone().filter(|attempt| attempt.result == Some(Outcome::Failed))
    }

    pub(super) fn attempt(&mut self) -> &mut Attempt {
        self.status.last_attempt.get_or_insert_default()
    }

    /// What the names of this object's change sets start with.
    pub(super) fn name_prefix(&self) -> String {
        format!("{NAME_PREFIX}{}-", self.observed.stack.uid().unwrap_or_default())
    }

    /// Changes with the spec or any annotation.
    pub(super) fn trigger(&self) -> String {
        digest(&(self.generation(), self.observed.stack.annotations()))[..12].to_owned()
    }

    /// `digest` is that of the inputs which the attempt works towards, if any.
    pub(super) fn begin(&mut self, action: Action, digest: &str, failures: u32) -> &mut Attempt {
        self.status.plan.take_if(|plan| plan.awaiting_approval);
        let last = self.status.last_attempt.take().unwrap_or_default();
        let number = last.number + 1;
        let attempt = Attempt {
            number,
            // The time keeps a token new even if the status, and the count with it, was lost.
            name: format!("{}{number}-{:x}", self.name_prefix(), self.now.as_millisecond()),
            action,
            digest: digest.to_owned(),
            trigger: self.trigger(),
            generation: self.generation(),
            mode: self.spec().mode,
            rollback: self.spec().rollback.policy,
            failures,
            retries: if last.digest == digest { last.retries } else { 0 },
            started_at: self.now,
            ..Attempt::default()
        };
        self.status.last_attempt.insert(attempt)
    }

    /// From here on, the stack may hold anything between the old inputs and the new.
    pub(super) fn begin_operation(&mut self, action: Action, live: &LiveStack) {
        self.status.applied_digest = None;
        if self.attempt().mode == Mode::Express && action.deploys() {
            self.status.unverified_since.get_or_insert(live.updated_at);
        }
        let attempt = self.attempt();
        attempt.action = action;
        attempt.accepted_at = None;
        attempt.stack_before = live.version();
        self.show_operation();
    }

    /// AWS has taken the attempt's operation.
    pub(super) fn accepted(&mut self) {
        let now = self.now;
        let attempt = self.attempt();
        attempt.accepted_at = Some(now);
        if attempt.action.deploys() && !std::mem::replace(&mut attempt.executed, true) {
            attempt.failures = 0;
            let Attempt { number, mode, rollback, started_at, plan_milliseconds, .. } = *attempt;
            let deployment = Deployment {
                attempt: number,
                mode,
                rollback,
                started_at,
                plan_milliseconds,
                executed_at: now,
                ..Deployment::default()
            };
            self.status.history.insert(0, deployment);
            self.status.history_omitted += self.status.history.len().saturating_sub(MAX_HISTORY);
            self.status.history.truncate(MAX_HISTORY);
        }
    }

    pub(super) fn end(&mut self, result: Outcome) {
        let now = self.now;
        let attempt = self.attempt();
        attempt.result = Some(result);
        attempt.finished_at = Some(now);
        if result == Outcome::Succeeded && attempt.executed {
            attempt.retries = 0;
        }
        if let Some(deployment) = self.status.history.first_mut().filter(|deployment| deployment.result.is_none()) {
            deployment.result = Some(result);
            deployment.configured_at = (result == Outcome::Succeeded).then_some(now);
        }
    }

    pub(super) fn fail(&mut self, reason: Reason, message: &str) {
        self.end(Outcome::Failed);
        let attempt = self.attempt();
        attempt.reason = reason.to_string();
        attempt.message = super::conditions::fit_message(message);
    }

    /// What is left of the pause after a failure. A change to the spec or to an annotation ends it.
    pub(super) fn pause_after(&self, failed: &Attempt, earlier: u32) -> Option<Next> {
        schedule::back_off(failed.finished_at?, earlier, self.now).filter(|_| failed.trigger == self.trigger())
    }

    /// How many failures in a row the next try will have behind it.
    pub(super) fn failures_after(&self, failed: &Attempt) -> u32 {
        if failed.trigger == self.trigger() { failed.failures + 1 } else { 0 }
    }

    pub(super) fn forget_failure(&mut self) {
        self.status.failure = None;
        self.status.rollback_failure = None;
    }

    /// Shows why the last attempt failed.
    pub(super) fn show_failure(&mut self) {
        let Attempt { reason, message, .. } = self.attempt().clone();
        self.not_configured(reason.parse().unwrap_or(Reason::DeploymentFailed), message);
    }

    /// Marks the attempt's change set for deletion. Failed ones pile up until AWS takes no more.
    pub(super) fn discard_change_set(&mut self) {
        let attempt = self.attempt();
        let change_set = attempt.change_set_id.clone().unwrap_or_else(|| attempt.name.clone());
        let discarded = &mut self.status.discarded_change_sets;
        discarded.push(change_set);
        discarded.truncate(MAX_DISCARDED);
    }

    /// Deletes a discarded change set, if there is nothing more pressing to do.
    pub(super) fn tidy(&self, next: Next) -> Next {
        if !next.is_rest()
            || (self.running().is_some() && self.awaiting_approval().is_none())
            || self.spec().suspend
            || self.observed.target.is_err()
        {
            return next;
        }
        // A stack that has never run has no tags, so its oldest change set stays to show whose it is.
        let never_ran = self.status.stack_status == Some(StackState::ReviewInProgress.to_string());
        match self.status.discarded_change_sets.get(usize::from(never_ran)) {
            Some(change_set) => {
                Next::Write(Write::DeleteChangeSet { stack: self.stack_reference(), change_set: change_set.clone() })
            }
            None => next,
        }
    }
}
