//! From symptoms to the failure that a status reports.

use super::causes::{Cause, Evidence, classify, hint, is_transient};
use crate::api::Failure;
use crate::cloudformation::model::{ChangeSet, Finding};
use crate::text;

const MAX_OTHERS: usize = 5;

/// Something that failed by itself, in AWS's words.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Symptom {
    pub logical_id: String,
    pub resource_type: String,
    pub physical_id: String,
    pub nested_stack_name: String,
    pub message: String,
}

impl Symptom {
    pub fn of_stack(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    /// Of a change set that failed with no finding to blame. It names the nested stack that failed, if one did.
    pub fn of_change_set(change_set: &ChangeSet, message: impl Into<String>) -> Self {
        Self { logical_id: change_set.failed_in.trim_end_matches('.').to_owned(), ..Self::of_stack(message) }
    }

    pub fn of_finding(path: &str, finding: &Finding) -> Self {
        let place = if finding.path.is_empty() { String::new() } else { format!(" (at {})", finding.path) };
        Self {
            logical_id: format!("{path}{}", finding.logical_id),
            ..Self::of_stack(format!("{}: {}{place}", finding.name, finding.message))
        }
    }
}

const WITHHELD: &str =
    "[Withheld: it may quote a secret value that the operator no longer has. Read it in AWS. Cause: ";

/// What can be said in place of a message that must not be shown; `None` if it has nothing to hide.
pub fn withhold(message: &str, resource_type: &str) -> Option<String> {
    super::symptoms::substance(message).map(|_| format!("{WITHHELD}{}]", classify(message, resource_type)))
}

/// The first symptom is the root cause. With none, `otherwise` is all that AWS said.
pub fn diagnose(symptoms: &[Symptom], otherwise: &str) -> Failure {
    if symptoms.is_empty() && otherwise.is_empty() {
        return Failure {
            cause: Cause::Unknown.to_string(),
            message: "AWS gave no reason".into(),
            ..Failure::default()
        };
    }
    let fallback = Symptom::of_stack(otherwise);
    let (first, rest) = symptoms.split_first().unwrap_or((&fallback, &[]));
    let Symptom { logical_id, resource_type, physical_id, nested_stack_name, message } = first;
    let cause_of = |symptom: &Symptom| {
        let told = symptom.message.split_once(WITHHELD).and_then(|(_, rest)| rest.split(']').next()?.parse().ok());
        told.filter(|cause| *cause != Cause::Unknown)
            .unwrap_or_else(|| classify(&symptom.message, &symptom.resource_type))
    };

    let mut groups: Vec<(&str, Vec<&str>)> = Vec::new();
    for symptom in rest.iter().filter(|symptom| *symptom != first) {
        match groups.iter_mut().find(|(message, _)| *message == symptom.message) {
            Some((_, resources)) => resources.push(&symptom.logical_id),
            None => groups.push((&symptom.message, vec![&symptom.logical_id])),
        }
    }
    let other =
        |(message, resources): &(&str, Vec<&str>)| text::fit(&format!("{}: {message}", text::list(resources, 5)), 400);
    Failure {
        cause: cause_of(first).to_string(),
        logical_id: logical_id.clone(),
        nested_stack_name: nested_stack_name.clone(),
        resource_type: resource_type.clone(),
        message: text::fit(message, 1000),
        hint: text::fit(&hint(cause_of(first), &Evidence { message, resource_type, logical_id, physical_id }), 500),
        // One lasting failure is enough to make a repeat futile.
        transient: std::iter::once(first).chain(rest).all(|symptom| is_transient(cause_of(symptom), &symptom.message)),
        others: groups.iter().take(MAX_OTHERS).map(other).collect(),
        others_omitted: groups.len().saturating_sub(MAX_OTHERS),
    }
}
