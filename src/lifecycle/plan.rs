//! Making a change set, and taking it as far as its execution.

use std::time::Duration;

use super::observed::read;
use super::validate::Verdict;
use super::{Flow, Inputs, Next, Pass, Target, explain, schedule};
use crate::api::{Action, Attempt, EventReason, Failure, Outcome, Reason, RollbackPolicy, VALIDATED, ValidationPolicy};
use crate::cloudformation::model::{ChangeSet, ChangeSetState, LiveStack, Options, Settings, StackState, Write};

/// How long a new change set may read as missing before it is taken for deleted.
const MAY_BE_MISSING: Duration = Duration::from_secs(15);

impl<'a> Pass<'a> {
    pub(super) fn show_planning(&mut self) {
        self.not_configured(Reason::Planning, "Making a change set for the present inputs.");
        self.set(VALIDATED, None, Reason::Planning, "The present inputs have not been validated yet.");
        self.status.plan = None;
        self.status.findings.clear();
        self.status.findings_omitted = 0;
    }

    pub(super) fn begin_plan(
        &mut self,
        live: Option<&LiveStack>,
        target: &Target,
        inputs: &Inputs,
        failures: u32,
    ) -> Next {
        if failures == 0 {
            self.show_planning();
            self.forget_failure();
        }
        self.pin(target);
        if live.is_none() {
            self.status.discarded_change_sets.clear();
            self.status.applied_digest = None;
        }
        let is_adopting = live.is_some_and(|live| self.is_adopting(live));
        let attempt = self.begin(Action::Plan, &inputs.digest, failures);
        if is_adopting {
            // A failed adoption must leave the stack as it was found.
            attempt.rollback = RollbackPolicy::OnFailure;
        }
        if let Some(failed) = live.filter(|live| live.state.is_left_failed()) {
            // AWS takes nothing else on such a stack.
            attempt.mode = failed.mode.unwrap_or_default();
            attempt.rollback = RollbackPolicy::Never;
        }
        self.create_change_set(live, target, inputs)
    }

    pub(super) fn create_change_set(&mut self, live: Option<&LiveStack>, target: &Target, inputs: &Inputs) -> Next {
        let existing = live.filter(|live| live.state != StackState::ReviewInProgress);
        Next::Write(Write::CreateChangeSet {
            stack: existing.map_or(&target.stack_name, |live| &live.id).clone(),
            name: self.attempt().name.clone(),
            creates_stack: existing.is_none(),
            options: self.options(),
            payload: Box::new(inputs.payload.clone()),
        })
    }

    pub(super) fn options(&mut self) -> Options {
        Options {
            mode: self.attempt().mode,
            rollback: self.attempt().rollback,
            validate: self.spec().validation.policy != ValidationPolicy::Disabled,
            include_nested_stacks: self.spec().include_nested_stacks && !self.attempt().reverts_drift,
            import_existing_resources: self.spec().import_existing_resources,
            revert_drift: self.attempt().reverts_drift,
        }
    }

    /// The plan's change set. One whose creation was never acknowledged is looked for by name.
    fn planned(&mut self, plan: &Attempt) -> Flow<Option<&'a ChangeSet>> {
        let (stack, name) = match &plan.change_set_id {
            Some(id) => (self.stack_reference(), id.clone()),
            None => (self.status.stack_name.clone().unwrap_or_default(), plan.name.clone()),
        };
        let change_set = read!(self, ChangeSet { stack, name })?.as_ref();
        if let Some(found) = change_set.filter(|_| plan.change_set_id.is_none()) {
            self.change_set_created(Some(found.id.clone()), Some(found.stack_id.clone()));
        }
        Ok(change_set)
    }

    pub(super) fn change_set_created(&mut self, change_set_id: Option<String>, stack_id: Option<String>) {
        if stack_id.is_some() && stack_id != self.status.stack_id {
            self.status.stack_id = stack_id;
            self.status.stack_status = Some(StackState::ReviewInProgress.to_string());
        }
        let now = self.now;
        let attempt = self.attempt();
        attempt.change_set_id = change_set_id;
        attempt.accepted_at = Some(now);
    }

    /// Gives up a plan that is no longer for what the Stack asks.
    pub(super) fn supersede(&mut self, plan: &Attempt) -> Flow<Next> {
        self.show_planning();
        if plan.change_set_id.is_none() {
            self.planned(plan)?;
        }
        Ok(self.plan_again())
    }

    pub(super) fn plan_again(&mut self) -> Next {
        if self.attempt().reverts_drift {
            self.correction_superseded();
        }
        self.status.plan = None;
        self.discard_change_set();
        self.end(Outcome::Superseded);
        Next::NOW
    }

    pub(super) fn review_plan(&mut self, plan: &Attempt, target: &Target, inputs: &Inputs) -> Flow<Next> {
        if let Some(message) = self.awaiting_approval() {
            self.not_configured(Reason::AwaitingApproval, message);
            return Ok(Next::Idle);
        }
        if plan.failures == 0 || self.status.plan.is_some() {
            self.show_planning();
        }
        let Some(change_set) = self.planned(plan)? else {
            return match plan.accepted_at {
                None => self.create_again(target, inputs),
                Some(at) if schedule::elapsed(at, self.now) < MAY_BE_MISSING => Ok(self.poll_plan()),
                Some(_) => Ok(self.plan_again()),
            };
        };
        match change_set.state {
            ChangeSetState::Computing => return Ok(self.poll_plan()),
            ChangeSetState::Available | ChangeSetState::NoChanges | ChangeSetState::Failed => {}
            // Somebody else executed it, or changed the stack.
            ChangeSetState::Executing
            | ChangeSetState::Executed
            | ChangeSetState::ExecutionFailed
            | ChangeSetState::Obsolete => {
                return Ok(self.plan_again());
            }
        }
        self.time_plan();
        let findings = match self.validate(change_set, inputs)? {
            Verdict::Go(findings) => findings,
            Verdict::Blocked(message) => {
                self.discard_change_set();
                return Ok(self.plan_stopped(Reason::WarningsBlocked, &message));
            }
            Verdict::Failed(reason, findings) => {
                let failure = self.explain_change_set(change_set, findings)?;
                self.discard_change_set();
                return Ok(self.plan_failed(reason, failure));
            }
        };

        let Some(live) = self.recorded_stack()? else { return Ok(self.plan_again()) };
        if !self.may_deploy(live)? {
            self.plan_again();
            return Ok(self.not_owned(live));
        }
        if live.state.is_busy() {
            self.plan_again();
            return Ok(self.busy(live));
        }
        // An update that came between the look and the change set's creation has not made it obsolete.
        if self.status.stack_version.as_ref().is_some_and(|known| live.has_moved_on_from(known)) {
            self.notice(Some(live))?;
        }
        if change_set.state == ChangeSetState::NoChanges {
            let held = live.state.is_left_failed().then(|| self.gate(plan, live, change_set, findings)).flatten();
            if let Some(held) = held {
                return Ok(held);
            }
            return self.nothing_to_change(live, inputs);
        }
        let replaced: Vec<_> = change_set.changes.iter().filter(|change| change.may_replace).collect();
        if plan.rollback == RollbackPolicy::Never && !replaced.is_empty() {
            return Ok(self.replace_with_rollback(live, &replaced, target, inputs));
        }
        if let Some(held) = self.gate(plan, live, change_set, findings) {
            return Ok(held);
        }
        // An endpoint that ignores DeploymentConfig is an emulator, and may mask values only in the stack.
        if change_set.has_deployment_config {
            self.warn_of_unmasked(&change_set.shown_parameters);
        }
        self.begin_deployment(Action::Execute, live, inputs);
        Ok(self.execute(change_set))
    }

    /// The reply to the first request was lost, or the request was. The same token makes it one change set.
    fn create_again(&mut self, target: &Target, inputs: &Inputs) -> Flow<Next> {
        let live = self.find_stack(target)?;
        match live {
            Some(live) if !self.may_deploy(live)? => Ok(self.plan_again()),
            _ => Ok(self.create_change_set(live, target, inputs)),
        }
    }

    pub(super) fn plan_stopped(&mut self, reason: Reason, message: &str) -> Next {
        self.forget_failure();
        self.fail(reason, message);
        // A correction that cannot be planned leaves the Stack as Ready as it was.
        if self.attempt().reverts_drift {
            self.correction_failed(message);
        } else {
            self.show_failure();
        }
        Next::NOW
    }

    /// AWS refused before anything was deployed.
    pub(super) fn plan_failed(&mut self, reason: Reason, failure: Failure) -> Next {
        let message = format!("Nothing was deployed. {}", explain::with_hint(&failure));
        if reason != Reason::ValidationFailed && self.attempt().failures == 0 {
            self.publish(EventReason::DeploymentFailed, &message);
        }
        let next = self.plan_stopped(if failure.transient { Reason::Retrying } else { reason }, &message);
        self.status.failure = Some(failure);
        next
    }

    fn nothing_to_change(&mut self, live: &LiveStack, inputs: &Inputs) -> Flow<Next> {
        if live.state.is_left_failed() {
            return self.mend_without_changes(live, inputs);
        }
        self.discard_change_set();
        if self.is_adopting(live) {
            let message = "CloudFormation sees no change in adding the owner tag, so the stack cannot be adopted as it is. Change a resource too.";
            return Ok(self.plan_stopped(Reason::NotOwned, message));
        }
        if !live.state.takes_any_update() {
            self.end(Outcome::Superseded);
            return Ok(Next::Retry);
        }
        self.end(Outcome::Succeeded);
        if self.attempt().reverts_drift {
            self.correction_failed("CloudFormation sees nothing to revert.");
            return Ok(Next::NOW);
        }
        self.record_secrets(inputs);
        self.forget_old_secrets();
        self.applied(live);
        self.report_unapplied(&inputs.payload.settings, &live.settings);
        self.deploy()
    }

    fn report_unapplied(&mut self, wanted: &Settings, actual: &Settings) {
        let differences = [
            ("serviceRoleARN", wanted.service_role_arn.is_some() && wanted.service_role_arn != actual.service_role_arn),
            ("notificationARNs", wanted.notification_arns != actual.notification_arns),
            ("rollback.alarmARNs", wanted.alarm_arns != actual.alarm_arns),
            ("rollback.monitoringPeriod", wanted.monitoring_minutes != actual.monitoring_minutes),
        ];
        self.status.unapplied =
            differences.iter().filter(|(_, differs)| *differs).map(|(field, _)| format!("spec.{field}")).collect();
        if !self.status.unapplied.is_empty() {
            self.publish(EventReason::NotApplied, self.applied_message());
        }
    }
}
