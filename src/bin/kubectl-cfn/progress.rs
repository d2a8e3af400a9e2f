//! How far a Stack has got with what was last asked of it.

use cfn_operator::api::{APPROVE, Plan, READY, REQUESTED_AT, Reason, STALLED, Stack, StackStatus};
use serde::Serialize;
use strum::Display;

use crate::terminal::Tone;

#[derive(Clone, Copy, Debug, PartialEq, Display, Serialize)]
pub enum State {
    /// The operator has yet to act on the latest edit or request, so the status is about an earlier one.
    Pending,
    Reconciling,
    AwaitingApproval,
    Suspended,
    Stalled,
    Ready,
}

impl State {
    pub fn of(stack: &Stack) -> Self {
        let Some(status) = current(stack) else { return Self::Pending };
        match reason(status) {
            _ if status.is(READY) => Self::Ready,
            _ if status.is(STALLED) => Self::Stalled,
            Some(Reason::Suspended) => Self::Suspended,
            _ if waiting_plan(stack).is_some_and(|plan| !is_approved(stack, plan)) => Self::AwaitingApproval,
            _ => Self::Reconciling,
        }
    }

    pub fn tone(self) -> Tone {
        match self {
            Self::Ready => Tone::Good,
            Self::Stalled => Tone::Bad,
            Self::Pending | Self::Reconciling | Self::AwaitingApproval | Self::Suspended => Tone::Warning,
        }
    }
}

/// The status, unless it is about an older generation, or is a verdict that a requested reconcile reopens.
pub fn current(stack: &Stack) -> Option<&StackStatus> {
    let status =
        stack.status.as_ref().filter(|status| Some(status.observed_generation) == stack.metadata.generation)?;
    let is_requested =
        stack.annotation(REQUESTED_AT).is_some_and(|token| Some(token) != status.last_handled_reconcile_at.as_deref());
    // In these states the operator does not get as far as taking the request.
    use Reason::{AccountDenied, AccountMismatch, CannotObserve, InvalidSpec};
    let is_deaf = stack.spec.suspend
        || stack.metadata.deletion_timestamp.is_some()
        || matches!(reason(status), Some(AccountDenied | AccountMismatch | CannotObserve | InvalidSpec));
    let is_reopened = is_requested && !is_deaf && (status.is(READY) || status.is(STALLED));
    (!is_reopened).then_some(status)
}

/// Why the Stack is Ready, or is not.
pub fn reason(status: &StackStatus) -> Option<Reason> {
    status.reason(READY)
}

pub fn waiting_plan(stack: &Stack) -> Option<&Plan> {
    let status = current(stack).filter(|status| reason(status) == Some(Reason::AwaitingApproval))?;
    status.plan.as_ref().filter(|plan| plan.awaiting_approval)
}

pub fn is_approved(stack: &Stack, plan: &Plan) -> bool {
    stack.annotation(APPROVE).map(str::trim) == Some(&plan.id)
}
