//! What a decision may look at, and how it asks for more.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{Blocked, Flow, Halt, Inputs, Objects, Pass, Secrets, Target, WarningCheck};
use crate::api::{ResourceState, Stack};
use crate::aws::{ASSUME_ROLE, AwsError, AwsText, Permission};
use crate::cloudformation::model::{ChangeSet, DriftReport, Finding, HookRejection, LiveStack, StackEvent};
use crate::diagnosis::Window;

#[derive(Clone, Copy)]
pub struct Observed<'a> {
    pub stack: &'a Stack,
    /// The value of our owner tag.
    pub owner: &'a str,
    pub target: &'a Result<Target, Blocked>,
    pub inputs: &'a Result<Inputs, Blocked>,
    pub objects: &'a Objects,
    pub secrets: &'a Secrets,
    /// Whether the sweep has seen the stack differ from `status.stackVersion`.
    pub is_suspect: bool,
    pub reads: &'a Reads,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Read {
    /// By name or ARN.
    Stack(String),
    ChangeSet {
        stack: String,
        name: String,
    },
    FirstChangeSet {
        stack: String,
    },
    Findings(ChangeSet),
    OperationFindings {
        stack: String,
        operation_id: String,
    },
    HookRejections {
        change_set: String,
    },
    HookAnnotations {
        result: String,
    },
    Events {
        stack: String,
        window: Window,
    },
    Resources {
        stack: String,
    },
    /// The logical ids of the stack's own resources that a deletion has not removed.
    Undeleted {
        stack: String,
    },
    /// Probes those of the stack's resources that are not yet known to be usable.
    Readiness {
        stack: String,
        since: Timestamp,
    },
    Drift {
        stack: String,
        detection: String,
    },
    Permission {
        check: WarningCheck,
        resource: String,
        service_role: Option<String>,
    },
    /// Whether the Stack CRD itself is being deleted, read from the API server and not a cache.
    CrdIsTerminating,
}

#[derive(Clone, Debug)]
pub enum Answer {
    Stack(Option<LiveStack>),
    ChangeSet(Option<ChangeSet>),
    FirstChangeSet(Option<String>),
    Findings(Vec<Finding>),
    OperationFindings(Vec<Finding>),
    HookRejections(Vec<HookRejection>),
    HookAnnotations(Vec<AwsText>),
    Events(Vec<StackEvent>),
    Resources(Inventory),
    Undeleted(Vec<String>),
    /// `None` while the round of probes has more turns to take.
    Readiness(Option<Vec<Checked>>),
    Drift(Option<DriftReport>),
    Permission(Permission),
    CrdIsTerminating(Result<bool, String>),
}

/// What a list of a stack's resources tells without any probe.
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    pub count: usize,
    /// The logical path and the ARN of each nested stack that has resources of its own.
    pub nested: BTreeSet<(String, String)>,
    /// Whether express mode did not wait for one of them.
    pub any_finished_early: bool,
    /// The logical id and type of each that an emulator only pretended to make.
    pub stubs: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
pub struct Checked {
    pub logical_id: String,
    pub resource_type: String,
    pub deployed_at: Timestamp,
    pub state: ResourceState,
    /// Whether it is missing or stopped, which is pending at first and failed if it lasts.
    pub is_absent: bool,
    pub message: AwsText,
}

/// What has been read in this reconcile.
#[derive(Default)]
pub struct Reads(Vec<(Read, Result<Answer, AwsError>)>);

impl Reads {
    pub fn add(&mut self, read: Read, answer: Result<Answer, AwsError>) {
        self.0.push((read, answer));
    }

    pub(super) fn get(&self, read: Read) -> Flow<&Answer> {
        match self.0.iter().find(|(asked, _)| *asked == read) {
            Some((_, answer)) => answer.as_ref().map_err(|error| Halt::Failed(error.clone())),
            None => Err(Halt::Unread(Box::new(read))),
        }
    }
}

/// The answer to a read, as the type that its variant holds.
macro_rules! read {
    ($pass:expr, $variant:ident $($arguments:tt)?) => {
        $pass.observed.reads.get($crate::lifecycle::Read::$variant $($arguments)?).map(|answer| match answer {
            $crate::lifecycle::Answer::$variant(value) => value,
            other => unreachable!("a read of {} was answered with {other:?}", stringify!($variant)),
        })
    };
}
pub(super) use read;

/// For a read that we can do without: an endpoint that refuses it costs only that feature.
pub(super) fn optional<T>(answer: Flow<T>) -> Flow<Result<T, AwsError>> {
    match answer {
        Err(Halt::Failed(error)) if !error.is_transient() && error.action != ASSUME_ROLE => Ok(Err(error)),
        answer => answer.map(Ok),
    }
}

impl<'a> Pass<'a> {
    /// The stack in `status.stackID`, if it still exists.
    pub(super) fn recorded_stack(&mut self) -> Flow<Option<&'a LiveStack>> {
        let Some(id) = self.status.stack_id.clone() else { return Ok(None) };
        let live = read!(self, Stack(id))?.as_ref();
        self.status.stack_status = Some(live.map_or("DELETE_COMPLETE".into(), |live| live.state.to_string()));
        Ok(live)
    }

    /// The recorded stack, or else whichever stack has our name. It may be somebody else's.
    pub(super) fn find_stack(&mut self, target: &Target) -> Flow<Option<&'a LiveStack>> {
        match self.recorded_stack()? {
            Some(live) => Ok(Some(live)),
            None => Ok(read!(self, Stack(target.stack_name.clone()))?.as_ref()),
        }
    }

    /// A stack's events, oldest first, unless the endpoint or the IAM policy withholds them.
    pub(super) fn history(&self, stack: &str, window: Window) -> Flow<Result<&'a [StackEvent], AwsError>> {
        Ok(optional(read!(self, Events { stack: stack.to_owned(), window }))?.map(Vec::as_slice))
    }

    /// The stack's ARN, or its name while it has none.
    pub(super) fn stack_reference(&self) -> String {
        self.status.stack_id.clone().or_else(|| self.status.stack_name.clone()).unwrap_or_default()
    }
}
