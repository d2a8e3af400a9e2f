//! The way from Configured to Ready.

use super::observed::{optional, read};
use super::{Flow, Inputs, Next, Pass};
use crate::api::{CONFIGURED, EventReason, Mode, READY, Readiness, Reason, ResourceState, VALIDATED};
use crate::cloudformation::model::LiveStack;

impl Pass<'_> {
    /// Records that the stack has the last attempt's inputs.
    pub(super) fn applied(&mut self, live: &LiveStack) {
        let attempt = self.attempt().clone();
        // What the stack last ran in decides whether to probe; the spec only where the endpoint does not tell.
        if live.mode.unwrap_or(attempt.mode) == Mode::Express {
            self.status.unverified_since.get_or_insert(live.updated_at);
        }
        let before = self.status.readiness.take();
        let inherited = before.as_ref().is_none_or(|readiness| readiness.inherited);
        let mut resources = before.map(|readiness| readiness.resources).unwrap_or_default();
        resources.retain(|resource| resource.state == ResourceState::Failed);
        self.status.readiness = Some(Readiness { started_at: self.now, inherited, resources, ..Readiness::default() });
        self.status.applied_digest = Some(attempt.digest);
        self.status.stack_version = Some(live.version());
        self.status.updated_by_others = false;
        self.status.unapplied.clear();
        self.status.succeeded_stack_id = Some(live.id.clone());
        self.status.output_objects.iter_mut().for_each(|object| object.resource_version.clear());
        self.record_outputs(live);
    }

    pub(super) fn verify(&mut self, inputs: &Inputs) -> Flow<Next> {
        if let Some(next) = self.write_outputs()? {
            return Ok(next);
        }
        let was_configured = self.status.is(CONFIGURED);
        self.set(CONFIGURED, Some(true), Reason::Applied, self.applied_message());
        if !was_configured && self.readiness().reason.is_empty() {
            let note = match self.attempt() {
                attempt if attempt.executed => {
                    format!("CloudFormation applied attempt {} in {} mode.", attempt.number, attempt.mode)
                }
                _ => "CloudFormation has nothing to change.".to_owned(),
            };
            self.publish(EventReason::Configured, note);
        }
        self.forget_failure();
        let was_replanning = self.status.reason(VALIDATED) == Some(Reason::Planning);
        if self.attempt().digest != inputs.digest || was_replanning {
            self.set(
                VALIDATED,
                None,
                Reason::ResultsUnavailable,
                "These inputs were applied earlier, and not planned again.",
            );
            self.status.findings.clear();
            self.status.findings_omitted = 0;
        }
        if let Some(conflict) = self.output_conflict() {
            return Ok(self.stall_on_outputs(&conflict));
        }
        let readiness = self.readiness().clone();
        if let Ok(reason) = readiness.reason.parse() {
            self.set(READY, Some(true), reason, readiness.message);
            return Ok(Next::Idle);
        }
        if !was_configured {
            self.show_checking();
            if self.status.unverified_since.is_some() {
                // Configured is news, and should not wait for the probes.
                return Ok(Next::NOW);
            }
        }

        let stack = self.stack_reference();
        let inventory = optional(read!(self, Resources { stack: stack.clone() }))?;
        let stubs = inventory.as_ref().map_or(&[][..], |inventory| &inventory.stubs);
        if readiness.counts.is_empty() {
            for (logical_id, resource_type) in stubs {
                self.publish(
                    EventReason::ResourceNotBacked,
                    format!("{logical_id} ({resource_type}) was stubbed by the emulator, and does not exist."),
                );
            }
        }
        let may_be_settling =
            readiness.inherited && inventory.as_ref().is_ok_and(|inventory| inventory.any_finished_early);
        let since = match self.status.unverified_since {
            Some(since) => since,
            None if may_be_settling => Default::default(),
            None => return Ok(self.judge_stabilized(stubs)),
        };
        if let Err(error) = inventory {
            self.set(READY, None, Reason::CannotVerify, format!("The resources cannot be listed. {error}"));
            return Ok(Next::Recheck);
        }
        let Some(checked) = read!(self, Readiness { stack, since })? else {
            if self.status.observed_generation != self.generation() {
                self.show_checking();
            }
            return Ok(Next::NOW);
        };
        Ok(self.judge(checked, &readiness))
    }

    fn show_checking(&mut self) {
        self.set(READY, Some(false), Reason::Stabilizing, "Checking that the resources can be used.");
    }

    fn stall_on_outputs(&mut self, conflict: &str) -> Next {
        self.set(READY, Some(false), Reason::OutputConflict, conflict);
        self.until_objects_change()
    }

    pub(super) fn applied_message(&self) -> String {
        match &self.status.unapplied[..] {
            [] => "CloudFormation has applied the present inputs.".to_owned(),
            fields => format!(
                "CloudFormation sees no change to deploy, so the stack does not have the new {}. They go with the next \
                 change to the template, a parameter or a tag.",
                fields.join(", ")
            ),
        }
    }

    pub(super) fn readiness(&mut self) -> &mut Readiness {
        self.status.readiness.get_or_insert_default()
    }

    pub(super) fn ready(&mut self, reason: Reason, message: &str) -> Next {
        self.status.unverified_since = None;
        if let Some(deployment) =
            self.status.history.first_mut().filter(|deployment| deployment.configured_at.is_some())
        {
            deployment.ready_at.get_or_insert(self.now);
        }
        let readiness = self.readiness();
        (readiness.reason, readiness.message, readiness.inherited) = (reason.to_string(), message.to_owned(), false);
        self.set(READY, Some(true), reason, message);
        self.publish(EventReason::Ready, message);
        Next::Idle
    }
}
