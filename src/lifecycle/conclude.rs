//! Recording how an operation of ours ended.

use super::{Flow, Pass, explain};
use crate::api::{Action, Attempt, Cancellation, EventReason, Failure, Outcome, Reason, SKIP_RESOURCES};
use crate::cloudformation::model::{LiveStack, Progress, StackState};
use crate::diagnosis::{Cause, Operation, diagnose};
use crate::text;

impl<'a> Pass<'a> {
    pub(super) fn stack_is_gone(&mut self, attempt: &Attempt) -> Flow<()> {
        if attempt.orphans
            && let Some(operation) = self.events_of(attempt)?
        {
            self.report_orphans(operation)?;
        }
        self.end(if attempt.action.deletes() { Outcome::Succeeded } else { Outcome::Superseded });
        Ok(())
    }

    pub(super) fn conclude(
        &mut self,
        attempt: &Attempt,
        live: &LiveStack,
        operation: Operation<'a>,
        state: StackState,
    ) -> Flow<()> {
        if !operation.overtaken {
            self.status.stack_version = Some(live.version());
        }
        if attempt.action.deploys() && state.progress() == Progress::Succeeded {
            self.report_orphans(operation)?;
            self.time_operation(operation);
            self.end(Outcome::Succeeded);
            self.status.succeeded_stack_id = Some(live.id.clone());
            if !operation.overtaken {
                self.forget_old_secrets();
                self.warn_of_unmasked(&live.shown_parameters);
                self.applied(live);
            }
            return Ok(());
        }

        let said = if operation.overtaken { "" } else { &live.reason };
        let mut why = diagnose(&operation.symptoms(&live.id, self)?, said);
        if let Err(error) = self.history_of(attempt)? {
            why.hint =
                format!("{} The stack's events cannot be read: {}", why.hint, text::fit(&error.to_string(), 400))
                    .trim()
                    .to_owned();
        }
        let stuck = match state {
            StackState::UpdateRollbackFailed | StackState::RollbackFailed => {
                Some(diagnose(&operation.rollback_symptoms(&live.id, self)?, said))
            }
            _ => None,
        };
        self.report_orphans(operation)?;
        self.status.rollback_failure = stuck;
        if attempt.action.deletes() {
            self.deletion_failed(why);
            return Ok(());
        }
        if attempt.action.deploys() {
            self.status.failure = Some(self.cancelled(attempt, why));
        }
        self.left_in(state);
        if attempt.action.deploys() || (self.status.rollback_failure.is_some() && attempt.failures == 0) {
            let message = self.attempt().message.clone();
            self.publish(EventReason::DeploymentFailed, message);
        }
        Ok(())
    }

    /// Ends an attempt that did not deploy, by the state that it has left the stack in.
    pub(super) fn left_in(&mut self, state: StackState) {
        let attempt = self.attempt().clone();
        let why = self.status.failure.clone().filter(|_| attempt.executed);
        if let Some(stuck) = self.status.rollback_failure.clone() {
            let remedy = match state {
                StackState::UpdateRollbackFailed => {
                    let command = skip_id(&stuck)
                        .map(|id| self.annotate_command(SKIP_RESOURCES, &format!("{}:{id}", attempt.number)));
                    let skip = command.map(|command| {
                        format!(" As a last resort, leave the resource out of step with the template: {command}")
                    });
                    format!("Once the blocker is gone, the rollback continues by itself.{}", skip.unwrap_or_default())
                }
                _ => format!(
                    "Remove the blocker first: the next try deletes the stack and creates it again. {}",
                    self.how_to_retry()
                ),
            };
            let fit = |failure| text::fit(&explain::what_failed(failure), 550);
            let began = why.as_ref().map(|why| format!(" It rolled back because: {}", fit(why))).unwrap_or_default();
            self.fail(
                Reason::RollbackFailed,
                &format!("The rollback is stuck in {state}. {} {}{began} {remedy}", fit(&stuck), stuck.hint),
            );
        } else if let Some(why) = why {
            let message = format!("{} The stack is in {state}. {}", explain::with_hint(&why), self.how_to_retry());
            self.fail(Reason::DeploymentFailed, &message);
        } else if attempt.action == Action::RollBack && state.is_left_failed() {
            self.fail(
                Reason::RollbackFailed,
                &format!("The stack is still in {state} after a request to roll it back."),
            );
        } else {
            self.end(Outcome::Succeeded);
        }
    }

    /// A cancelled update leaves only consequences in the events, unless something had failed anyway.
    fn cancelled(&self, attempt: &Attempt, why: Failure) -> Failure {
        let (message, hint) = match attempt.cancellation.filter(|_| why.resource_type.is_empty()) {
            None => return why,
            Some(Cancellation::Requested) => {
                ("The update was cancelled by the cancel annotation", "It is not retried.")
            }
            Some(Cancellation::TimedOut) => (
                "The update ran for longer than spec.cancelAfter",
                "Find what was slow in the stack's events, or raise it before you try again.",
            ),
        };
        Failure {
            cause: Cause::Cancelled.to_string(),
            message: message.into(),
            hint: hint.into(),
            ..Failure::default()
        }
    }

    fn report_orphans(&mut self, operation: Operation<'a>) -> Flow<()> {
        for (path, orphan) in operation.orphans(self)? {
            let note = format!(
                "{path}{} ({}) is no longer in the stack, but still exists as {}. Delete it by hand if it is not needed. {}",
                orphan.logical_id, orphan.resource_type, orphan.physical_id, orphan.reason
            );
            self.publish(EventReason::ResourceOrphaned, note);
        }
        Ok(())
    }
}

/// How ContinueUpdateRollback names the resource.
fn skip_id(stuck: &Failure) -> Option<String> {
    let own = stuck.logical_id.rsplit('.').next().filter(|_| !stuck.resource_type.is_empty())?;
    let id =
        if stuck.nested_stack_name.is_empty() { own.to_owned() } else { format!("{}.{own}", stuck.nested_stack_name) };
    id.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c)).then_some(id)
}
