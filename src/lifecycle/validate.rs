//! Reporting what CloudFormation's validation found, and whether the plan may go on.

use std::collections::BTreeSet;

use super::observed::{optional, read};
use super::{Flow, Inputs, Pass, relevant_checks};
use crate::api::{self, EventReason, FindingMode, Reason, VALIDATED, ValidationPolicy};
use crate::aws::Permission;
use crate::cloudformation::model::{ChangeSet, ChangeSetState, Finding};
use crate::text;

const MAX_FINDINGS: usize = 25;

pub(super) enum Verdict<'a> {
    Go(&'a [Finding]),
    Blocked(String),
    Failed(Reason, &'a [Finding]),
}

impl<'a> Pass<'a> {
    pub(super) fn validate(&mut self, change_set: &ChangeSet, inputs: &Inputs) -> Flow<Verdict<'a>> {
        let policy = self.spec().validation.policy;
        let failed = change_set.state == ChangeSetState::Failed;
        let by_status =
            |findings| if failed { Verdict::Failed(Reason::PlanFailed, &[]) } else { Verdict::Go(findings) };
        if policy == ValidationPolicy::Disabled {
            self.set(
                VALIDATED,
                None,
                Reason::ValidationDisabled,
                "spec.validation.policy is Disabled, so no check ran.",
            );
            return Ok(by_status(&[]));
        }

        let findings = optional(read!(self, Findings(change_set.clone())))?;
        let all = findings.as_ref().map_or(&[][..], |findings| findings.as_slice());
        self.report(all);
        let of = |mode| all.iter().filter(|finding| finding.mode == mode).collect::<Vec<_>>();
        let (failures, warnings) = (of(FindingMode::Fail), of(FindingMode::Warn));
        let blocks = policy == ValidationPolicy::Block && change_set.state == ChangeSetState::Available;

        if !failures.is_empty() || (failed && change_set.reason.says("AWS::EarlyValidation")) {
            let message = match &findings {
                Ok(_) if !failures.is_empty() => overview(&failures, "error"),
                Ok(_) => change_set.reason.to_string(),
                Err(error) => format!("{} The details cannot be read: {error}", text::sentence(&change_set.reason)),
            };
            self.set(VALIDATED, Some(false), Reason::ValidationFailed, &message);
            return Ok(Verdict::Failed(Reason::ValidationFailed, all));
        }
        let doubts = if findings.is_ok() && !failed { self.doubt_checks(change_set, inputs)? } else { String::new() };
        if let Err(error) = findings {
            let message = text::sentence(&format!("Validation findings cannot be read: {error}"));
            self.set(VALIDATED, None, Reason::ResultsUnavailable, &message);
            if blocks {
                let remedy =
                    "spec.validation.policy is Block, so nothing is deployed unseen. Allow the call, or use Report.";
                return Ok(Verdict::Blocked(format!("{message} {remedy}")));
            }
        } else if !warnings.is_empty() {
            let message = overview(&warnings, "warning");
            self.set(VALIDATED, Some(true), Reason::Warnings, format!("{message}{doubts}"));
            if blocks {
                let remedy = "spec.validation.policy is Block. Put them right, or set it to Report.";
                return Ok(Verdict::Blocked(format!("{message} {remedy}")));
            }
        } else if failed {
            self.no_results();
        } else {
            let message = "CloudFormation reported no findings. Its checks cover only some types, and one that lacks \
                           its IAM permission is skipped in silence.";
            self.set(VALIDATED, Some(true), Reason::NoFindings, format!("{message}{doubts}"));
        }
        Ok(by_status(all))
    }

    /// What to add to the Validated message about warning checks that may not have run.
    fn doubt_checks(&mut self, change_set: &ChangeSet, inputs: &Inputs) -> Flow<String> {
        let mut doubts = BTreeSet::new();
        for (check, resource) in relevant_checks(&change_set.changes, &change_set.stack_id) {
            let service_role = inputs.payload.settings.service_role_arn.clone();
            let permission = read!(self, Permission { check, resource: resource.clone(), service_role })?;
            let Some(doubt) = check.doubt(&resource, permission) else { continue };
            if matches!(permission, Permission::Denied(_)) {
                self.publish(EventReason::ValidationSkipped, &doubt);
            }
            doubts.insert(format!(" {doubt}"));
        }
        Ok(doubts.into_iter().collect())
    }

    pub(super) fn no_results(&mut self) {
        self.set(VALIDATED, None, Reason::ResultsUnavailable, "Planning failed, so there are no results.");
    }

    fn report(&mut self, findings: &[Finding]) {
        for finding in findings {
            let reason = match finding.mode {
                FindingMode::Fail => EventReason::ValidationFailed,
                FindingMode::Warn => EventReason::ValidationWarning,
                FindingMode::Skipped => EventReason::ValidationSkipped,
            };
            self.publish(reason, describe(finding));
        }
        let fitted = |finding: &Finding| api::Finding {
            mode: finding.mode,
            name: finding.name.clone(),
            logical_id: finding.logical_id.clone(),
            path: text::fit(&finding.path, 256),
            message: text::fit(&finding.message, 512),
        };
        self.status.findings = findings.iter().take(MAX_FINDINGS).map(fitted).collect();
        self.status.findings_omitted = findings.len() - self.status.findings.len();
    }
}

fn describe(finding: &Finding) -> String {
    let part = |before: &str, text: &str| if text.is_empty() { String::new() } else { format!("{before}{text}") };
    let Finding { name, logical_id, path, message, .. } = finding;
    format!("{name}{}{}{}", part(" on ", logical_id), part(" at ", path), part(": ", message))
}

fn overview(findings: &[&Finding], noun: &str) -> String {
    let first = text::sentence(&text::fit(&describe(findings[0]), 1000));
    match findings.len() {
        1 => format!("Validation found 1 {noun}. {first}"),
        count => format!("Validation found {count} {noun}s; status.findings and the events have the rest. {first}"),
    }
}
