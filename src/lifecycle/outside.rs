//! Noticing what somebody else has done to the stack.

use super::{Flow, Next, Pass};
use crate::api::{CONFIGURED, Outcome};
use crate::cloudformation::model::{LiveStack, StackState};

impl Pass<'_> {
    /// The sweep's list can lag, so the stack itself has the last word.
    pub(super) fn look_into_sweep(&mut self) -> Flow<()> {
        if !self.observed.is_suspect || self.status.stack_version.is_none() {
            return Ok(());
        }
        let live = self.recorded_stack()?;
        let known = self.status.stack_version.as_deref().unwrap_or_default();
        if live.is_some_and(|live| !live.has_moved_on_from(known)) {
            return Ok(());
        }
        self.notice(live)?;
        // How the last attempt went says nothing about the stack as it is now.
        if self.running().is_some() {
            self.plan_again();
        } else if self.failed().is_some() {
            self.attempt().result = Some(Outcome::Superseded);
        }
        self.plan_afresh();
        Ok(())
    }

    /// For a look that gets no answer. What the conditions say of other inputs must not outlast it.
    pub(super) fn acknowledge_inputs(&mut self) {
        let tried = self.status.last_attempt.as_ref().map(|attempt| &attempt.digest);
        match self.observed.inputs {
            Err(blocked) => drop(self.blocked(blocked)),
            Ok(inputs) if self.status.applied_digest.as_ref() == Some(&inputs.digest) => {}
            Ok(inputs) if self.status.is(CONFIGURED) || tried != Some(&inputs.digest) => self.show_planning(),
            Ok(_) => {}
        }
    }

    /// Compares the stack with how the operator last left it.
    pub(super) fn notice(&mut self, live: Option<&LiveStack>) -> Flow<()> {
        let version = live.map(LiveStack::version);
        if version == self.status.stack_version {
            return Ok(());
        }
        self.status.updated_by_others = match live.filter(|live| live.state != StackState::ReviewInProgress) {
            Some(live) => self.status.updated_by_others || (!self.is_adopting(live) && !self.deployed_last(live)?),
            None => false,
        };
        self.status.stack_version = version;
        self.status.applied_digest = None;
        Ok(())
    }

    /// The stack can no longer be taken to have our inputs.
    pub(super) fn plan_afresh(&mut self) -> Next {
        self.status.applied_digest = None;
        self.show_planning();
        Next::NOW
    }
}
