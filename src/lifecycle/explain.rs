//! Putting a failure into words, with the reads that its diagnosis needs.

use jiff::Timestamp;

use super::observed::{optional, read};
use super::{Flow, Halt, Pass};
use crate::api::{Failure, FindingMode, REQUESTED_AT};
use crate::aws::AwsText;
use crate::cloudformation::model::{ChangeSet, Finding, StackEvent};
use crate::diagnosis::{Sources, Symptom, Window, diagnose, with_hooks};
use crate::text;

impl<'a> Sources<'a> for Pass<'a> {
    type Halt = Halt;

    fn events_since(&self, stack: &str, since: Timestamp) -> Flow<&'a [StackEvent]> {
        Ok(self.history(stack, Window::Since(since))?.unwrap_or_default())
    }

    fn findings(&self, stack: &str, operation_id: &str) -> Flow<&'a [Finding]> {
        or_empty(read!(self, OperationFindings { stack: stack.to_owned(), operation_id: operation_id.to_owned() }))
    }

    fn hook_annotations(&self, result_id: &str) -> Flow<&'a [AwsText]> {
        or_empty(read!(self, HookAnnotations { result: result_id.to_owned() }))
    }
}

fn or_empty<T>(answer: Flow<&Vec<T>>) -> Flow<&[T]> {
    Ok(optional(answer)?.map_or(&[], Vec::as_slice))
}

impl Pass<'_> {
    pub(super) fn explain_change_set(&self, change_set: &ChangeSet, findings: &[Finding]) -> Flow<Failure> {
        let failed = findings.iter().filter(|finding| finding.mode == FindingMode::Fail);
        let mut symptoms: Vec<_> = failed.map(|finding| Symptom::of_finding("", finding)).collect();
        if symptoms.is_empty() && !change_set.reason.is_empty() {
            let reason = &change_set.reason;
            let hooks = match (reason.says("hook") || reason.says("Hook")) && !reason.says("AWS::EarlyValidation") {
                true => or_empty(read!(self, HookRejections { change_set: change_set.id.clone() }))?,
                false => &[],
            };
            symptoms.push(Symptom::of_change_set(change_set, with_hooks(reason.to_string(), hooks, self)?));
        }
        Ok(diagnose(&symptoms, ""))
    }

    pub(super) fn annotate_command(&self, key: &str, value: &str) -> String {
        let name = self.observed.stack.metadata.name.as_deref().unwrap_or_default();
        format!("kubectl annotate -n {} stack/{name} --overwrite {key}={value}", self.observed.stack.namespace_name())
    }

    pub(super) fn how_to_retry(&self) -> String {
        format!(
            "New inputs deploy by themselves; to try the same ones again: {}",
            self.annotate_command(REQUESTED_AT, "$(date +%s)")
        )
    }
}

/// `Queue (AWS::SQS::Queue) failed with AccessDenied: <AWS's words>.`
pub(super) fn what_failed(failure: &Failure) -> String {
    let cause = Some(failure.cause.as_str()).filter(|cause| *cause != crate::diagnosis::Cause::Unknown.to_string());
    let kind = if failure.resource_type.is_empty() { String::new() } else { format!(" ({})", failure.resource_type) };
    let subject = match (failure.logical_id.as_str(), cause) {
        ("", None) => String::new(),
        ("", Some(cause)) => format!("{cause}: "),
        (resource, None) => format!("{resource}{kind} failed: "),
        (resource, Some(cause)) => format!("{resource}{kind} failed with {cause}: "),
    };
    let others = match failure.others.len() + failure.others_omitted {
        0 => String::new(),
        count => format!(" The status lists {}.", text::count(count, "other failure")),
    };
    format!("{subject}{}{others}", text::sentence(&text::fit(&failure.message, 700)))
}

pub(super) fn with_hint(failure: &Failure) -> String {
    format!("{} {}", what_failed(failure), failure.hint).trim_end().to_owned()
}
