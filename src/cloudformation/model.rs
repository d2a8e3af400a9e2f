//! What CloudFormation says and what can be asked of it, free of the SDK.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Serialize;

pub use super::state::{Progress, StackState};
use crate::api::{Capability, FindingMode, Mode, RollbackPolicy, StackSpec};
use crate::aws::{AwsText, Value};

pub const NESTED_STACK: &str = "AWS::CloudFormation::Stack";

/// The most bytes of template that a request takes. A larger one has to go through a bucket.
pub const MAX_TEMPLATE_BODY: usize = 51_200;

/// Whether a table of services, each with the names of some of its types, has `AWS::<service>::<name>`.
pub fn lists_type(table: &[(&str, &[&str])], resource_type: &str) -> bool {
    let parts = resource_type.strip_prefix("AWS::").and_then(|rest| rest.split_once("::"));
    parts.is_some_and(|(service, name)| table.iter().any(|(known, names)| *known == service && names.contains(&name)))
}

/// A stack that exists.
#[derive(Clone, Debug, PartialEq)]
pub struct LiveStack {
    pub id: String,
    pub state: StackState,
    pub reason: AwsText,
    /// The owner tag. A stack that has never run has no tags.
    pub owner: Option<String>,
    pub outputs: BTreeMap<String, Value>,
    /// The parameters that AWS does not mask.
    pub shown_parameters: BTreeSet<String>,
    /// The last change set that was executed, where the endpoint tells.
    pub change_set_id: Option<String>,
    /// The mode of the last operation, where the endpoint tells.
    pub mode: Option<Mode>,
    pub is_protected: bool,
    /// Whether it is part of another stack.
    pub is_nested: bool,
    pub settings: Settings,
    /// When the last operation began.
    pub updated_at: Timestamp,
}

impl LiveStack {
    /// Differs between two reads if an operation ran between them.
    pub fn version(&self) -> String {
        version(self.state, self.updated_at)
    }

    /// Whether it differs from that version in a way that a stale read cannot explain.
    pub fn has_moved_on_from(&self, version: &str) -> bool {
        let known: Timestamp = version.split_once(' ').and_then(|(_, time)| time.parse().ok()).unwrap_or_default();
        self.updated_at > known
            || (self.updated_at == known && self.state.ends_an_operation() && self.version() != version)
    }
}

/// A stack as a list shows it.
pub struct ListedStack {
    pub status: String,
    pub updated_at: Timestamp,
}

impl ListedStack {
    /// To compare with a [`LiveStack::version`].
    pub fn version(&self) -> String {
        version(&self.status, self.updated_at)
    }
}

fn version(state: impl std::fmt::Display, updated_at: Timestamp) -> String {
    format!("{state} {updated_at}")
}

#[derive(Clone, Debug, PartialEq)]
pub struct ChangeSet {
    pub id: String,
    pub stack_id: String,
    pub state: ChangeSetState,
    /// Where a nested change set failed, its reason and not the root's pointer to it.
    pub reason: AwsText,
    /// The logical path of that nested stack.
    pub failed_in: String,
    pub owner: Option<String>,
    pub shown_parameters: BTreeSet<String>,
    /// Whether the endpoint read its `DeploymentConfig` back. One that does not has ignored it.
    pub has_deployment_config: bool,
    /// Those of its nested change sets too.
    pub changes: Vec<Change>,
    /// The ARNs of its nested change sets, each with the logical path of its stack.
    pub nested: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeSetState {
    Computing,
    NoChanges,
    Failed,
    Available,
    Executing,
    Executed,
    ExecutionFailed,
    /// The stack changed by another route, or the change set is being deleted.
    Obsolete,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Change {
    pub logical_id: String,
    pub physical_id: AwsText,
    pub resource_type: String,
    /// `Add`, `Modify`, `Remove` and so on.
    pub action: String,
    pub may_replace: bool,
    pub will_replace: bool,
    /// Whether AWS says that a resource which is removed or replaced stays.
    pub is_retained: bool,
    pub only_tags: bool,
    /// For a nested stack, whether the plan does not show what happens inside it.
    pub is_opaque: bool,
    /// The names of the properties and attributes that change.
    pub properties: BTreeSet<String>,
}

/// What a detection found in one stack, less its nested ones.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DriftReport {
    pub checked: usize,
    pub drifted: Vec<DriftedResource>,
    pub failure: Option<AwsText>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DriftedResource {
    pub logical_id: String,
    pub resource_type: String,
    pub status: String,
    pub properties: Vec<AwsText>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StackEvent {
    pub at: Timestamp,
    /// Whether it is about the stack itself, and not a resource or a nested stack.
    pub is_own: bool,
    pub logical_id: String,
    pub physical_id: AwsText,
    /// The ARN of the nested stack that it is about, once that has one.
    pub child_stack: Option<String>,
    pub resource_type: String,
    pub status: String,
    pub reason: AwsText,
    pub token: String,
    pub operation_id: String,
    /// Set where a hook in FAIL mode rejected the resource.
    pub hook: Option<HookRejection>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct HookRejection {
    /// Leads to the hook's annotations.
    pub result_id: String,
    pub hook_type: String,
    pub reason: AwsText,
}

impl StackEvent {
    /// The status that the stack took, for an event of its own.
    pub fn stack_state(&self) -> Option<StackState> {
        self.status.parse().ok().filter(|_| self.is_own)
    }
}

/// For the probes. Its physical id is not redacted, so `lifecycle` never sees one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Resource {
    /// After those of the nested stacks that hold it, joined by dots.
    pub logical_id: String,
    pub physical_id: String,
    pub resource_type: String,
    pub deployed_at: Timestamp,
    /// Whether its last operation changed a resource that already existed.
    pub was_updated: bool,
    /// Whether its status reason says that express mode did not wait for it.
    pub finished_early: bool,
    /// Whether an emulator only pretended to make it.
    pub is_stub: bool,
    /// The ARN of the stack, nested or not, whose template defines it.
    pub stack_id: String,
}

/// What a deployment sends. Its digest tells whether there is anything new to deploy.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Payload {
    pub template: Template,
    /// `None` keeps the previous value.
    pub parameters: BTreeMap<String, Option<Value>>,
    pub tags: BTreeMap<String, String>,
    pub capabilities: BTreeSet<Capability>,
    pub settings: Settings,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Template {
    Body(String),
    Url {
        url: String,
    },
    /// Too large for a request. Which bucket carries it is no input.
    Upload {
        #[serde(skip)]
        bucket: String,
        body: String,
    },
}

impl Default for Template {
    fn default() -> Self {
        Self::Body(String::new())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    pub mode: FindingMode,
    pub logical_id: String,
    pub name: String,
    pub path: AwsText,
    pub message: AwsText,
}

/// Inputs that touch no resource, so that a change set may not count them as a change.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Settings {
    pub service_role_arn: Option<String>,
    pub notification_arns: BTreeSet<String>,
    pub alarm_arns: BTreeSet<String>,
    pub monitoring_minutes: i32,
}

impl Settings {
    /// What the spec asks for, before an AWSAccount forces its service role on it.
    pub fn of(spec: &StackSpec) -> Self {
        Self {
            service_role_arn: spec.service_role_arn.clone(),
            notification_arns: spec.notification_arns.iter().cloned().collect(),
            alarm_arns: spec.rollback.alarm_arns.iter().cloned().collect(),
            monitoring_minutes: spec.rollback.monitoring_period.0.as_mins().try_into().unwrap_or(i32::MAX),
        }
    }
}

/// A request that changes something in AWS. `stack` is an ARN, unless the stack is to be created.
#[derive(Clone, Debug, PartialEq)]
pub enum Write {
    CreateChangeSet {
        stack: String,
        name: String,
        creates_stack: bool,
        options: Options,
        payload: Box<Payload>,
    },
    ExecuteChangeSet {
        id: String,
        token: String,
        disable_rollback: bool,
        imports: bool,
    },
    DeleteChangeSet {
        stack: String,
        change_set: String,
    },
    /// The only deployment without a change set. `disable_rollback` is as for an execution.
    UpdateStack {
        stack: String,
        token: String,
        options: Options,
        payload: Box<Payload>,
        disable_rollback: bool,
    },
    CancelUpdate {
        stack: String,
        token: String,
    },
    RollBack {
        stack: String,
        token: String,
        imports: bool,
    },
    ContinueRollback {
        stack: String,
        token: String,
        skip: Vec<String>,
    },
    DeleteStack {
        stack: String,
        token: String,
        mode: Mode,
        orphan: Orphan,
    },
    DetectDrift {
        stack: String,
    },
    SetTerminationProtection {
        stack: String,
        enabled: bool,
    },
    SetStackPolicy {
        stack: String,
        policy: String,
    },
}

/// What a deletion may leave behind, which AWS allows only from `DELETE_FAILED`.
#[derive(Clone, Debug, PartialEq)]
pub enum Orphan {
    Nothing,
    These(Vec<String>),
    All,
}

/// How a deployment runs, as opposed to what it deploys.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Options {
    pub mode: Mode,
    pub rollback: RollbackPolicy,
    pub validate: bool,
    pub include_nested_stacks: bool,
    pub import_existing_resources: bool,
    pub revert_drift: bool,
}

/// What a write returns. Only a new change set or detection has anything to tell.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Receipt {
    pub detection_id: Option<String>,
    pub change_set_id: Option<String>,
    pub stack_id: Option<String>,
}
