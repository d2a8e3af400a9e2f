//! What AWS's reply to a write means.

use super::{Next, Pass, schedule};
use crate::api::{Action, Outcome, Reason};
use crate::aws::{AwsError, ErrorKind};
use crate::cloudformation::model::{Receipt, StackState, Write};
use crate::diagnosis::diagnose;

impl Pass<'_> {
    pub(super) fn acknowledge(&mut self, write: &Write, reply: Result<Receipt, AwsError>) -> Next {
        match (write, reply) {
            (_, Err(error)) if error.action == crate::aws::ASSUME_ROLE => self.could_not_read(&error),
            (Write::DetectDrift { .. }, reply) => self.detection_requested(reply),
            (Write::DeleteChangeSet { change_set, .. }, reply) => self.change_set_deleted(change_set, reply.err()),
            (Write::SetTerminationProtection { .. } | Write::SetStackPolicy { .. }, reply) => {
                self.protected(write, reply.err())
            }
            // The write may have taken effect. The attempt stays as it is, and the next pass finds out.
            (_, Err(error)) if error.is_transient() || error.kind == ErrorKind::Unreadable => {
                self.aws_unavailable(&error)
            }
            (Write::CancelUpdate { .. }, reply) => self.cancel_answered(reply.err()),
            (Write::CreateChangeSet { .. }, Ok(receipt)) => {
                self.change_set_created(receipt.change_set_id, receipt.stack_id);
                self.poll_plan()
            }
            (_, Err(error)) if error.code != "TokenAlreadyExistsException" => self.refused(&error),
            (_, _) => {
                self.accepted();
                self.poll_operation()
            }
        }
    }

    fn refused(&mut self, error: &AwsError) -> Next {
        let action = self.attempt().action;
        // These can answer a repeat of a request that did take effect, so the next pass looks again.
        let is_about_change_set = ["AlreadyExistsException", "InvalidChangeSetStatus", "ChangeSetNotFound"]
            .iter()
            .any(|code| error.code.starts_with(code));
        if is_about_change_set || (stack_has_moved_on(error) && !matches!(action, Action::Plan | Action::Execute)) {
            return Next::Retry;
        }
        self.status.plan = None;
        if action == Action::Execute || stack_has_moved_on(error) {
            self.discard_change_set();
        }
        if stack_has_moved_on(error) {
            self.end(Outcome::Superseded);
            return Next::Retry;
        }

        let said = if error.action.starts_with("s3:") {
            format!("The template bucket refused {error}")
        } else {
            error.message.to_string()
        };
        let failure = diagnose(&[], &said);
        match action {
            Action::Plan => {
                self.no_results();
                return self.plan_failed(Reason::PlanFailed, failure);
            }
            Action::Execute => return self.plan_failed(Reason::PlanFailed, failure),
            Action::Replay => return self.plan_failed(Reason::DeploymentFailed, failure),
            Action::RollBack => return self.plan_failed(Reason::RollbackFailed, failure),
            Action::ContinueRollback => {
                // The blocker is as it was, and is what the user has to know.
                let stuck = self.status.rollback_failure.get_or_insert(failure);
                stuck.hint = crate::text::sentence(&crate::text::fit(
                    &format!("AWS refused to continue the rollback: {said}"),
                    500,
                ));
                self.left_in(StackState::UpdateRollbackFailed);
            }
            Action::Remove | Action::Delete => self.deletion_failed(failure),
        }
        self.show_failure();
        Next::NOW
    }

    fn cancel_answered(&mut self, error: Option<AwsError>) -> Next {
        self.attempt().cancel_answered = true;
        if let Some(error) =
            error.filter(|error| !stack_has_moved_on(error) && error.code != "TokenAlreadyExistsException")
        {
            self.attempt().cancellation = None;
            self.publish(crate::api::EventReason::CancelRefused, format!("The update goes on. {error}"));
        }
        schedule::poll(self.now, self.now)
    }

    /// Best effort, unless waiting will help.
    fn change_set_deleted(&mut self, change_set: &str, error: Option<AwsError>) -> Next {
        if error.is_some_and(|error| error.is_transient() || error.says("in status CREATE_")) {
            return Next::Retry;
        }
        self.status.discarded_change_sets.retain(|discarded| discarded != change_set);
        Next::NOW
    }
}

/// Whether the refusal says only that the stack is no longer as it was read.
fn stack_has_moved_on(error: &AwsError) -> bool {
    let about_stack = [
        "state and can not be updated",
        "already exists and cannot be created again",
        "cannot be deleted while in status",
        "does not exist",
    ];
    let about_call =
        ["cannot be called from", "RollbackStack can only be called on", "only when the stack is in the DELETE_FAILED"];
    (["Stack [", "Stack:", "Stack with id"].iter().any(|start| error.says(start))
        && about_stack.iter().any(|phrase| error.says(phrase)))
        || about_call.iter().any(|phrase| error.says(phrase))
}
