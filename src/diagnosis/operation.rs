//! Cutting one operation out of a stack's history.

use jiff::Timestamp;

use crate::cloudformation::model::{Progress, StackEvent, StackState};

/// How far back a stack's events are needed.
#[derive(Clone, Debug, PartialEq)]
pub enum Window {
    /// To judge the operation that was started with `token`. A create that succeeded needs no explaining, if it `deploys`.
    Operation {
        token: String,
        not_before: Timestamp,
        deploys: bool,
    },
    /// To the start of the latest create, update or import, whoever made it.
    LatestDeployment,
    Since(Timestamp),
}

impl Window {
    /// Given events newest first, says when enough have been read.
    pub fn is_first(&self) -> impl FnMut(&StackEvent) -> bool {
        let mut reached = false;
        move |event| match self {
            Self::Since(time) => event.at < *time,
            Self::LatestDeployment => starts_a_deployment(event),
            Self::Operation { token, not_before, deploys } => {
                let ours = event.token == *token;
                reached |= ours;
                match event.stack_state() {
                    _ if event.at < *not_before => true,
                    Some(StackState::CreateComplete) if ours => *deploys,
                    Some(state) => reached && !ours && !state.is_busy(),
                    None => false,
                }
            }
        }
    }
}

fn starts_a_deployment(event: &StackEvent) -> bool {
    matches!(
        event.stack_state(),
        Some(StackState::CreateInProgress | StackState::UpdateInProgress | StackState::ImportInProgress)
    )
}

/// The events of one operation, oldest first, with those of its rollback.
#[derive(Clone, Copy, Debug)]
pub struct Operation<'a> {
    pub events: &'a [StackEvent],
    /// The status that it ended in.
    pub end: Option<StackState>,
    /// Whether another operation has begun since.
    pub overtaken: bool,
}

impl<'a> Operation<'a> {
    /// A cancelled update goes on under the cancel's token, so only the start is found by token.
    pub fn find(history: &'a [StackEvent], token: &str) -> Option<Self> {
        Some(Self::opening(&history[history.iter().position(|event| event.token == token && ran(event))?..]))
    }

    pub fn latest_deployment(history: &'a [StackEvent]) -> Option<Self> {
        Some(Self::opening(&history[history.iter().rposition(starts_a_deployment)?..]))
    }

    fn opening(events: &'a [StackEvent]) -> Self {
        let ends = |event: &StackEvent| event.stack_state().is_some_and(StackState::ends_an_operation);
        match events.iter().position(ends) {
            Some(last) => Self {
                events: &events[..=last],
                end: events[last].stack_state(),
                overtaken: events[last + 1..].iter().any(ran),
            },
            None => Self { events, end: None, overtaken: false },
        }
    }

    pub fn token(&self) -> &'a str {
        self.events.first().map_or("", |event| &event.token)
    }
}

fn ran(event: &StackEvent) -> bool {
    event.stack_state().is_some_and(|state| state.progress() != Progress::NeverRan)
}
