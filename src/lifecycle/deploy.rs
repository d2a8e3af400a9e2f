//! The way from a spec to Configured.

use super::{Blocked, Flow, Inputs, Next, Pass, Target, explain, schedule};
use crate::api::{
    AdoptionPolicy, Attempt, CONFIGURED, EventReason, Outcome, REQUESTED_AT, Reason, RollbackPolicy, STALLED,
};
use crate::cloudformation::model::{LiveStack, StackState};

/// How long a source may be out of reach before the Stack stops claiming to have its inputs.
const MAY_BE_UNAVAILABLE: std::time::Duration = std::time::Duration::from_secs(120);

impl Pass<'_> {
    pub(super) fn deploy(&mut self) -> Flow<Next> {
        let target = match self.observed.target {
            Ok(target) => target,
            Err(blocked) => return Ok(self.blocked(blocked)),
        };
        if let Some(operation) = self.operation()
            && let Some(next) = self.follow(&operation)?
        {
            return Ok(next);
        }
        self.take_request();
        if let Some(next) = self.tend_stuck_rollback()? {
            return Ok(next);
        }
        self.look_into_sweep().inspect_err(|_| self.acknowledge_inputs())?;
        let inputs = match self.observed.inputs {
            Ok(inputs) => inputs,
            Err(blocked) => return Ok(self.blocked(blocked)),
        };
        if let Some(plan) = self.running() {
            let is_current =
                plan.digest == inputs.digest && plan.generation == self.generation() && self.unsatisfied().is_none();
            return if is_current { self.review_plan(&plan, target, inputs) } else { self.supersede(&plan) };
        }
        if let Some(blocked) = self.moved(target) {
            return Ok(self.blocked(&blocked));
        }
        if let Some(next) = self.protect()? {
            return Ok(next);
        }
        if self.status.applied_digest.as_ref() == Some(&inputs.digest) {
            return match self.verify(inputs)? {
                Next::Idle if self.status.is(crate::api::READY) => self.watch_drift(inputs),
                next => Ok(next),
            };
        }
        if self.spec().suspend {
            return Ok(self.suspended());
        }
        match self.failed().filter(|attempt| attempt.digest == inputs.digest) {
            Some(failed) => self.after_failure(&failed, target, inputs),
            None => self.start(target, inputs, 0),
        }
    }

    pub(super) fn blocked(&mut self, blocked: &Blocked) -> Next {
        if !blocked.is_passing {
            let way_out =
                " The deletion waits for that; spec.deletion.policy: Retain lets the Stack go, and leaves the stack.";
            self.not_configured(
                blocked.reason,
                format!("{}{}", blocked.message, if self.is_deleting() { way_out } else { "" }),
            );
            return self.until_objects_change();
        }
        let is_settled = (self.status.is(CONFIGURED) || self.status.is(STALLED))
            && self.status.observed_generation == self.generation();
        if is_settled && self.status.source_unavailable_since.is_none() {
            self.publish(EventReason::SourceUnavailable, &blocked.message);
        }
        let since = *self.status.source_unavailable_since.get_or_insert(self.now);
        if !is_settled || schedule::elapsed(since, self.now) > MAY_BE_UNAVAILABLE {
            self.not_configured(blocked.reason, &blocked.message);
        }
        Next::Retry
    }

    /// Watches tell of everything but a permission that has been granted.
    pub(super) fn until_objects_change(&self) -> Next {
        if self.observed.objects.data.values().any(Result::is_err) { Next::Recheck } else { Next::Idle }
    }

    /// A dependency holds up a deployment, but takes nothing from a Stack that has no need of one.
    fn unsatisfied(&self) -> Option<Blocked> {
        self.observed.objects.first_unsatisfied(self.observed.stack)
    }

    pub(super) fn suspended(&mut self) -> Next {
        self.not_configured(
            Reason::Suspended,
            "Nothing is written to AWS while spec.suspend is true. Set it to false to go on.",
        );
        Next::Idle
    }

    /// A requested reconcile forgets how the last attempt went, so that the inputs are planned afresh.
    fn take_request(&mut self) {
        let request = self.observed.stack.annotation(REQUESTED_AT);
        if self.spec().suspend || request.is_none() || request == self.status.last_handled_reconcile_at.as_deref() {
            return;
        }
        self.status.last_handled_reconcile_at = request.map(str::to_owned);
        self.status.applied_digest = None;
        self.status.protections.clear();
        self.forget_drift();
        self.status.drift = None;
        if let Some(readiness) = &mut self.status.readiness {
            readiness.resources.clear();
        }
        if let Some(attempt) = &mut self.status.last_attempt {
            attempt.digest.clear();
        }
        self.show_planning();
    }

    /// The CRD refuses a new name or region, but not one that came in just before the stack did.
    fn moved(&self, target: &Target) -> Option<Blocked> {
        let differs = |wanted: &Option<String>, actual: &String| wanted.as_ref().is_some_and(|wanted| wanted != actual);
        let Target { stack_name, region, .. } = target;
        (differs(&self.spec().stack_name, stack_name) || differs(&self.spec().region, region)).then(|| {
            let message =
                format!("The stack exists as {stack_name} in {region}. Put these in spec.stackName and spec.region.");
            Blocked::new(Reason::InvalidSpec, message)
        })
    }

    /// The present inputs have failed.
    fn after_failure(&mut self, failed: &Attempt, target: &Target, inputs: &Inputs) -> Flow<Next> {
        self.show_failure();
        if !failed.executed {
            // Nothing was deployed, so trying again is safe whatever the cause.
            return match self.pause_after(failed, failed.failures) {
                Some(wait) => Ok(wait),
                None => self.start(target, inputs, self.failures_after(failed)),
            };
        }
        let Some(failure) = self.status.failure.clone().filter(|failure| failure.transient) else {
            return Ok(Next::Idle);
        };
        let retries = self.spec().retries;
        if failed.retries >= retries || failed.cancellation.is_some() {
            return Ok(Next::Idle);
        }
        if let Some(wait) = self.pause_after(failed, failed.retries.unsigned_abs()) {
            let message =
                format!("{} Retry {} of {retries} follows.", explain::what_failed(&failure), failed.retries + 1);
            self.not_configured(Reason::Retrying, message);
            return Ok(wait);
        }
        let attempt = self.attempt();
        attempt.retries += 1;
        attempt.result = Some(Outcome::Superseded);
        self.start(target, inputs, 0)
    }

    /// There is something to try. After `failures`, the conditions go on showing the last one until it is past.
    fn start(&mut self, target: &Target, inputs: &Inputs, failures: u32) -> Flow<Next> {
        if let Some(waiting) = self.unsatisfied() {
            return Ok(self.blocked(&waiting));
        }
        // A stall that the spec has not changed stands until a read shows that it is over.
        let is_stalled = self.status.is(STALLED)
            && !self.status.is(CONFIGURED)
            && self.status.observed_generation == self.generation();
        if failures == 0 && !is_stalled {
            self.show_planning();
            self.forget_failure();
        }
        let live = self.find_stack(target)?;
        let Some(live) = live else {
            if self.spec().adoption.policy == AdoptionPolicy::IfUnowned {
                return Ok(self.nothing_to_adopt(target));
            }
            self.notice(None)?;
            return Ok(self.begin_plan(None, target, inputs, failures));
        };
        if !self.may_deploy(live)? {
            return Ok(self.not_owned(live));
        }
        if self.status.stack_id.is_none() && live.state != StackState::ReviewInProgress {
            self.doubt_secrets(inputs);
        }
        self.notice(Some(live))?;
        self.record(live, target);

        use StackState::*;
        Ok(match live.state {
            // Only a stale read can say so.
            ReviewInProgress if self.has_succeeded(live) => Next::Retry,
            UpdateFailed if self.spec().rollback.policy == RollbackPolicy::OnFailure && self.can_roll_back(live)? => {
                self.roll_back(live, inputs, failures)
            }
            ReviewInProgress
            | CreateComplete
            | UpdateComplete
            | UpdateRollbackComplete
            | ImportComplete
            | ImportRollbackComplete
            | CreateFailed
            | UpdateFailed => self.begin_plan(Some(live), target, inputs, failures),
            CreateInProgress
            | RollbackInProgress
            | UpdateInProgress
            | UpdateCompleteCleanupInProgress
            | UpdateRollbackInProgress
            | UpdateRollbackCompleteCleanupInProgress
            | ImportInProgress
            | ImportRollbackInProgress
            | DeleteInProgress
            | DeleteComplete => self.busy(live),
            RollbackComplete | RollbackFailed | DeleteFailed => self.remove_failed_create(live, inputs, failures)?,
            UpdateRollbackFailed => self.take_up_stuck_rollback(live)?,
            ImportRollbackFailed => {
                self.out_of_reach(Reason::RollbackFailed, live, "AWS documents no way out; ask its support.")
            }
        })
    }

    pub(super) fn has_succeeded(&self, live: &LiveStack) -> bool {
        self.status.succeeded_stack_id.as_ref() == Some(&live.id)
    }

    pub(super) fn busy(&mut self, live: &LiveStack) -> Next {
        self.status.applied_digest = None;
        let message = format!(
            "The stack is in {}, in an operation that this Stack has no record of. Waiting for its end.",
            live.state
        );
        self.not_configured(Reason::StackBusy, message);
        schedule::poll(live.updated_at, self.now)
    }
}
