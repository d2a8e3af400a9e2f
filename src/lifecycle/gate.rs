//! Holding a plan until a person has approved it.

use std::collections::BTreeSet;

use super::inputs::digest;
use super::risk::holds_data;
use super::{Next, Pass, assess};
use crate::api::{
    APPROVE, Attempt, DriftPolicy, EventReason, FindingMode, Plan, PlannedChange, Reason, RequiredFor, Risk,
    ValidationPolicy,
};
use crate::cloudformation::model::{ChangeSet, Finding, LiveStack, NESTED_STACK, StackState};
use crate::text;

const MAX_CHANGES: usize = 50;

impl Pass<'_> {
    /// Records the plan, and returns what to do instead of running it, if it has to wait.
    pub(super) fn gate(
        &mut self,
        attempt: &Attempt,
        live: &LiveStack,
        change_set: &ChangeSet,
        findings: &[Finding],
    ) -> Option<Next> {
        let mut plan = assess(&change_set.changes);
        let warnings = findings.iter().filter(|finding| finding.mode == FindingMode::Warn);
        let warnings: Vec<_> =
            warnings.map(|warning| (&warning.name, &warning.logical_id, &*warning.path, &*warning.message)).collect();
        // Not the generation or the change set's ARN, so that committing an approval does not void it.
        let covered = (
            &attempt.digest,
            attempt.mode,
            attempt.rollback,
            attempt.reverts_drift,
            &live.id,
            live.updated_at,
            &plan.changes,
            &warnings,
        );
        plan.id = digest(&covered)[..12].to_owned();
        plan.reasons = self.reasons(&plan, live, change_set, attempt);
        if self.spec().validation.policy == ValidationPolicy::RequireApproval && !warnings.is_empty() {
            plan.reasons.push(format!("validation found {}", text::count(warnings.len(), "warning")));
        }
        let is_unseen = self.status.reason(crate::api::VALIDATED) == Some(Reason::ResultsUnavailable);
        if self.spec().validation.policy == ValidationPolicy::RequireApproval && is_unseen {
            plan.reasons.push("its validation findings cannot be read".into());
        }
        plan.awaiting_approval = !plan.reasons.is_empty() && !self.is_approved(&plan);

        let counts = plan.counts.iter().map(|(action, count)| format!("{count} {action}"));
        let counts = Some(text::list(counts, 10))
            .filter(|counts| !counts.is_empty())
            .unwrap_or_else(|| "no resource changes".into());
        self.publish(EventReason::ChangeSetCreated, format!("Change set {}: {counts}.", attempt.name));
        if let Some(destroyed) = named(&plan, Risk::Destructive, 15) {
            self.publish(EventReason::DestructiveChange, format!("Plan {}: {destroyed}.", plan.id));
        }
        plan.changes_omitted = plan.changes.len().saturating_sub(MAX_CHANGES);
        plan.changes.truncate(MAX_CHANGES);
        self.status.plan = Some(plan);

        let message = self.awaiting_approval()?;
        self.publish(EventReason::ApprovalRequired, &message);
        self.not_configured(Reason::AwaitingApproval, message);
        Some(Next::Idle)
    }

    fn is_approved(&self, plan: &Plan) -> bool {
        self.observed.stack.annotation(APPROVE).map(str::trim) == Some(&plan.id)
    }

    /// What to tell the user, while the recorded plan waits.
    pub(super) fn awaiting_approval(&self) -> Option<String> {
        let plan = self.status.plan.as_ref().filter(|plan| plan.awaiting_approval && !self.is_approved(plan))?;
        Some(format!(
            "Plan {} needs an approval, because {}. Read status.plan, or run kubectl cfn plan. To approve it: {}",
            plan.id,
            text::fit(&plan.reasons.join("; and "), 550),
            self.annotate_command(APPROVE, &plan.id)
        ))
    }

    fn reasons(&self, plan: &Plan, live: &LiveStack, change_set: &ChangeSet, attempt: &Attempt) -> Vec<String> {
        let required_for = self.spec().approval.required_for;
        let mut reasons = Vec::new();
        if required_for != RequiredFor::None {
            reasons.extend(named(plan, Risk::DataLoss, 5).map(|changes| format!("it may lose data: {changes}")));
            let undoes = self.status.updated_by_others && self.spec().drift.policy != DriftPolicy::Correct;
            let recreates = live.state == StackState::ReviewInProgress && self.status.succeeded_stack_id.is_some();
            let alters = self.is_adopting(live) && change_set.changes.iter().any(|change| !change.only_tags);
            let high_risks = [
                (
                    undoes,
                    "it may undo an update that somebody else made to the stack (to keep that, put it in the manifest)",
                ),
                (recreates, "it creates again, empty, a stack that had worked and was deleted outside the operator"),
                (alters, "it changes more than the tags of the stack that it adopts"),
            ];
            reasons.extend(high_risks.iter().filter(|(holds, _)| *holds).map(|(_, reason)| (*reason).to_owned()));
        }
        if reasons.is_empty() && matches!(required_for, RequiredFor::Destructive | RequiredFor::All) {
            reasons.extend(named(plan, Risk::Destructive, 5).map(|changes| format!("it is destructive: {changes}")));
        }
        if reasons.is_empty() && required_for == RequiredFor::All {
            reasons.push("spec.approval.requiredFor is All".into());
        }
        // AWS has been seen to propose replacing a resource that had not drifted. No policy lets that pass.
        if attempt.reverts_drift {
            let found = self.status.drift.iter().flat_map(|drift| &drift.found.resources);
            let drifted: BTreeSet<_> = found.map(|resource| &resource.logical_id).collect();
            // Without IncludeNestedStacks, AWS lists each nested stack as modified every time.
            let is_bookkeeping = |change: &PlannedChange| {
                let names_nothing = change.properties.iter().all(|property| property == "Properties");
                change.action == "SyncWithActual"
                    || (change.resource_type == NESTED_STACK && change.action == "Modify" && names_nothing)
            };
            let is_cut = self.status.drift.as_ref().is_some_and(|drift| drift.found.resources_omitted > 0);
            let unlisted = if is_cut { ", or that status.drift has no room for" } else { "" };
            let emptied =
                plan.changes.iter().filter(|change| change.action == "Add" && holds_data(&change.resource_type));
            let emptied = text::list(emptied.map(|change| &change.logical_id), 5);
            if !emptied.is_empty() && required_for != RequiredFor::None {
                reasons.push(format!("it creates again, empty, what was deleted outside the operator: {emptied}"));
            }
            let others =
                plan.changes.iter().filter(|change| !is_bookkeeping(change) && !drifted.contains(&change.logical_id));
            let others = text::list(others.map(|change| format!("{} {}", change.action, change.logical_id)), 5);
            reasons.extend((!others.is_empty()).then(|| {
                format!(
                    "it changes resources on which no drift was detected{unlisted}: {others} (spec.drift.policy: Detect declines it)"
                )
            }));
        }
        reasons
    }
}

fn named(plan: &Plan, at_least: Risk, most: usize) -> Option<String> {
    let risky = plan.changes.iter().filter(|change| change.risk >= Some(at_least));
    let names = risky.map(|change| format!("{} {} ({})", change.action, change.logical_id, change.resource_type));
    Some(text::list(names, most)).filter(|names| !names.is_empty())
}
