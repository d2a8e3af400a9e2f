//! What to do next about a Stack. Pure: no SDK, no Kubernetes client and no clock.
//!
//! [`decide`] runs from the top each time. When it needs something that has not been read yet, it
//! returns [`Step::Read`]; the caller reads it and asks again. So a Stack costs only the reads that
//! its state calls for, and an idle one costs none.

mod attempts;
mod cancel;
mod checks;
mod conclude;
mod conditions;
mod delete;
mod dependencies;
mod deploy;
mod drift;
mod explain;
mod follow;
mod gate;
mod inputs;
mod judge;
mod objects;
mod observed;
mod outputs;
mod outside;
mod ownership;
mod parameters;
mod plan;
mod protect;
mod recover;
mod replies;
mod risk;
mod schedule;
mod secrets;
mod send;
mod target;
mod timing;
mod validate;
mod verify;
mod waiting;

use std::time::Duration;

use jiff::Timestamp;

pub use self::checks::{WARNING_CHECKS, WarningCheck, relevant_checks};
pub use self::conditions::undecodable;
pub use self::inputs::{Blocked, Inputs};
pub use self::objects::{DataObject, DataObjects, Objects};
pub use self::observed::{Answer, Checked, Inventory, Observed, Read, Reads};
pub use self::outputs::{OutputChange, OutputWrite};
pub use self::risk::{HOLDS_DATA, assess};
pub use self::secrets::Secrets;
pub use self::target::{Policy, Target};
pub use self::waiting::postpone;
use crate::api::{CONFIGURED, EventReason, OutputObject, READY, Reason, STALLED, StackStatus};
use crate::aws::AwsError;
use crate::cloudformation::model::{Receipt, Write};

pub enum Step {
    Read(Box<Read>),
    Save(Box<Decision>),
}

impl Step {
    pub fn needs_aws(&self) -> bool {
        match self {
            Self::Read(read) => **read != Read::CrdIsTerminating,
            Self::Save(decision) => matches!(decision.next, Next::Write(_)),
        }
    }
}

/// Publish the events, save the status, and only then do `next`.
#[derive(Debug)]
pub struct Decision {
    pub status: StackStatus,
    pub events: Vec<Event>,
    pub next: Next,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub reason: EventReason,
    pub note: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Next {
    /// Nothing, until something changes.
    Idle,
    After(Duration),
    /// Look at AWS again after this long, or later if many others do.
    Poll(Duration),
    /// A poll of the running operation. If a list shows that it goes on as it was, no look is needed until `at_latest`.
    Follow {
        wait: Duration,
        at_latest: Duration,
    },
    /// Again soon, with back-off: something was briefly in the way.
    Retry,
    /// Again now and then, with back-off: somebody may put it right in AWS.
    Recheck,
    /// Send this, and pass the reply to [`acknowledge`].
    Write(Write),
    /// Write these, and pass the result to [`acknowledge_outputs`].
    WriteOutputs(Vec<OutputWrite>),
    /// Remove the finalizer.
    Release,
}

impl Next {
    const NOW: Self = Self::After(Duration::ZERO);

    /// Whether there is time for a chore.
    fn is_rest(&self) -> bool {
        matches!(self, Self::Idle | Self::Recheck | Self::After(_) | Self::Poll(_) | Self::Follow { .. })
            && *self != Self::NOW
    }
}

pub fn decide(observed: &Observed, now: Timestamp) -> Step {
    let mut pass = Pass::new(observed, now);
    let next = match pass.run() {
        Ok(next) => pass.tidy(next),
        Err(Halt::Unread(read)) => return Step::Read(read),
        Err(Halt::Failed(error)) => pass.could_not_read(&error),
    };
    Step::Save(Box::new(pass.finish(next)))
}

/// Records AWS's reply to a write. `observed` holds the status that was saved before it.
pub fn acknowledge(observed: &Observed, write: &Write, reply: Result<Receipt, AwsError>, now: Timestamp) -> Decision {
    let mut pass = Pass::new(observed, now);
    let next = pass.acknowledge(write, reply);
    pass.finish(next)
}

pub fn acknowledge_outputs(
    observed: &Observed,
    written: Result<Vec<OutputObject>, String>,
    now: Timestamp,
) -> Decision {
    let mut pass = Pass::new(observed, now);
    let next = pass.outputs_written(written);
    pass.finish(next)
}

/// One run of a decision: the status as it is being rewritten, and the events so far.
struct Pass<'a> {
    observed: &'a Observed<'a>,
    now: Timestamp,
    status: StackStatus,
    events: Vec<Event>,
}

enum Halt {
    Unread(Box<Read>),
    Failed(AwsError),
}

type Flow<T> = Result<T, Halt>;

impl<'a> Pass<'a> {
    fn new(observed: &'a Observed<'a>, now: Timestamp) -> Self {
        Self { observed, now, status: observed.stack.status.clone().unwrap_or_default(), events: Vec::new() }
    }

    fn run(&mut self) -> Flow<Next> {
        if self.is_deleting() { self.delete() } else { self.deploy().and_then(|next| self.restore_outputs(next)) }
    }

    fn spec(&self) -> &'a crate::api::StackSpec {
        &self.observed.stack.spec
    }

    fn generation(&self) -> i64 {
        self.observed.stack.metadata.generation.unwrap_or_default()
    }

    fn is_deleting(&self) -> bool {
        self.observed.stack.metadata.deletion_timestamp.is_some()
    }

    fn publish(&mut self, reason: EventReason, note: impl Into<String>) {
        self.events.push(Event { reason, note: note.into() });
    }

    fn could_not_read(&mut self, error: &AwsError) -> Next {
        if error.is_transient() {
            return self.aws_unavailable(error);
        }
        if error.action == crate::aws::ASSUME_ROLE {
            self.not_configured(
                Reason::AccountDenied,
                format!("The role of the AWSAccount {} cannot be assumed. Check its trust policy, its external id and the operator's own policy. {error}", self.observed.stack.account_name().unwrap_or_default()),
            );
            return Next::Recheck;
        }
        // The sweep's doubt alone takes nothing from a Stack.
        if self.status.is(READY) {
            return Next::Idle;
        }
        let reason = match () {
            _ if self.is_deleting() => Reason::DeletionFailed,
            _ if self.operation().is_some() => Reason::CannotObserve,
            _ => Reason::PlanFailed,
        };
        self.not_configured(reason, format!("The operator cannot read the stack. {error}"));
        Next::Recheck
    }

    /// An outage neither stalls a Stack, nor lifts a stall, nor takes back what was seen.
    fn aws_unavailable(&mut self, error: &AwsError) -> Next {
        if !self.status.is(STALLED) && !self.status.is(CONFIGURED) {
            let region = self.observed.target.as_ref().map_or("", |target| &target.region);
            let waiting = if self.is_deleting() { "the deletion waits" } else { "the operator keeps trying" };
            self.not_configured(Reason::AWSUnavailable, format!("AWS did not answer in {region}; {waiting}. {error}"));
        }
        Next::Retry
    }

    fn finish(mut self, next: Next) -> Decision {
        if !self.observed.inputs.as_ref().is_err_and(|blocked| blocked.is_passing) {
            self.status.source_unavailable_since = None;
        }
        if self.observed.target.is_ok() {
            self.status.account_name = self.observed.stack.account_name().map(str::to_owned);
        }
        self.hide_outputs();
        self.summarize();
        Decision { status: self.status, events: self.events, next }
    }
}
