//! Following many running operations with one list of the busy stacks.
//!
//! The list only tells a Stack when to look. What it reports, it reads for itself.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::listing;
use crate::api::{Reference, Stack};
use crate::aws::{Rate, Session};
use crate::cloudformation::model::StackState;

const REMEMBER_REFUSAL: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Operations(Mutex<State>);

#[derive(Default)]
struct State {
    running: HashMap<Reference, Operation>,
    refused_at: Option<Instant>,
}

struct Operation {
    stack_id: String,
    is_rolling_back: bool,
    /// Its Stack's way to AWS, if that relies on the list.
    session: Option<Session>,
    added_at: Instant,
    looked_at: Instant,
    wait: Duration,
    /// By then its Stack has looked for itself, unless it is gone.
    lasts: Duration,
}

impl Operations {
    pub fn count(&self) -> usize {
        self.lock().running.len()
    }

    /// With a session, asks for the list to follow it every `wait`. Returns whether it will.
    pub fn add(&self, stack: &Stack, session: Option<&Session>, wait: Duration, at_latest: Duration) -> bool {
        let Some(status) = &stack.status else { return false };
        let (state, now) = (&mut *self.lock(), Instant::now());
        let session = session.filter(|_| state.refused_at.is_none_or(|at| at.elapsed() > REMEMBER_REFUSAL));
        let operation = Operation {
            stack_id: status.stack_id.clone().unwrap_or_default(),
            is_rolling_back: status.stack_status.as_deref().is_some_and(StackState::names_a_rollback),
            session: session.cloned(),
            added_at: now,
            looked_at: now,
            wait,
            lasts: at_latest + Duration::from_secs(60),
        };
        state.running.insert(stack.reference(), operation);
        session.is_some()
    }

    pub fn remove(&self, stack: &Reference) {
        self.lock().running.remove(stack);
    }

    /// Lists, if any operation is due for a look, and gives up those that have ended or begun to roll back.
    pub async fn that_moved(&self, rate: &Rate) -> Vec<Reference> {
        let Some(session) = self.session_if_due() else { return Vec::new() };
        let began = Instant::now();
        let listed = listing::stacks(&session, rate, StackState::is_busy).await;
        let state = &mut *self.lock();
        // Once they have read for themselves, each Stack shows an outage or a refusal of its own.
        let listed = listed.unwrap_or_else(|error| {
            tracing::warn!(%error, "cannot list the busy stacks, so each is read by itself");
            state.refused_at = (!error.is_transient()).then_some(began);
            HashMap::new()
        });
        let has_moved = |_: &Reference, operation: &mut Operation| {
            let was_covered = operation.session.is_some() && operation.added_at < began;
            if was_covered {
                operation.looked_at = began;
            }
            let seen = listed.get(&operation.stack_id).map(|stack| StackState::names_a_rollback(&stack.status));
            was_covered && seen != Some(operation.is_rolling_back)
        };
        state.running.extract_if(has_moved).map(|(stack, _)| stack).collect()
    }

    /// The newest, whose credentials will last the longest.
    fn session_if_due(&self) -> Option<Session> {
        let running = &mut self.lock().running;
        running.retain(|_, operation| operation.added_at.elapsed() < operation.lasts);
        let listed = running.values().filter(|operation| operation.session.is_some());
        let due = listed.filter(|operation| operation.looked_at.elapsed() >= operation.wait);
        due.max_by_key(|operation| operation.added_at)?.session.clone()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("nothing panics while it holds the lock")
    }
}
