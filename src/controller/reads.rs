//! Answering the reads that `lifecycle` asks for.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{Api, Client};

use super::access::Access;
use crate::api::{ResourceState, STACK_CRD, Stack};
use crate::aws::{AwsError, Redactor};
use crate::cloudformation::{CloudFormation, model::Resource};
use crate::lifecycle::{Answer, Checked, Inventory, Read};
use crate::readiness::{Assessment, Verdict, Verification};

pub struct Reader<'a> {
    pub kube: &'a Client,
    pub access: &'a Access<'a>,
    pub stack: &'a Stack,
    pub verification: &'a mut Option<(jiff::Timestamp, Verification)>,
}

impl Reader<'_> {
    pub async fn answer(&mut self, read: &Read) -> Result<Answer, AwsError> {
        Ok(match read {
            Read::CrdIsTerminating => Answer::CrdIsTerminating(self.crd_is_terminating().await),
            Read::Stack(stack) => Answer::Stack(self.cloudformation().await?.stack(stack).await?),
            Read::ChangeSet { stack, name } => {
                Answer::ChangeSet(self.cloudformation().await?.change_set(stack, name).await?)
            }
            Read::FirstChangeSet { stack } => {
                Answer::FirstChangeSet(self.cloudformation().await?.first_change_set(stack).await?)
            }
            Read::Findings(change_set) => Answer::Findings(self.cloudformation().await?.findings(change_set).await?),
            Read::Events { stack, window } => {
                Answer::Events(self.cloudformation().await?.events(stack, window.is_first()).await?)
            }
            Read::OperationFindings { stack, operation_id } => {
                Answer::OperationFindings(self.cloudformation().await?.operation_findings(stack, operation_id).await?)
            }
            Read::HookRejections { change_set } => {
                Answer::HookRejections(self.cloudformation().await?.hook_rejections(change_set).await?)
            }
            Read::HookAnnotations { result } => {
                Answer::HookAnnotations(self.cloudformation().await?.hook_annotations(result).await?)
            }
            Read::Resources { stack } => Answer::Resources(inventory(self.verification(stack).await?.resources())),
            Read::Drift { stack, detection } => {
                Answer::Drift(self.cloudformation().await?.drift(stack, detection).await?)
            }
            Read::Permission { check, resource, service_role } => Answer::Permission(
                self.access.session().await?.permission(check.actions, resource, service_role.as_deref()).await,
            ),
            Read::Undeleted { stack } => Answer::Undeleted(self.cloudformation().await?.undeleted(stack).await?),
            Read::Readiness { stack, since } => {
                let (session, skip) = (self.access.session().await?, &self.stack.spec.readiness.skip);
                let skip = |resource: &Resource| skip.covers(&resource.logical_id, &resource.resource_type);
                let assessments =
                    self.verification(stack).await?.advance(session, *since, jiff::Timestamp::now(), &skip).await?;
                let check = |assessment| checked(assessment, session.redactor());
                Answer::Readiness(assessments.map(|assessments| assessments.into_iter().map(check).collect()))
            }
        })
    }

    async fn cloudformation(&self) -> Result<CloudFormation, AwsError> {
        Ok(CloudFormation::new(self.access.session().await?))
    }

    /// The resources are listed once for each attempt.
    async fn verification(&mut self, stack_id: &str) -> Result<&mut Verification, AwsError> {
        let attempt = self.stack.status.as_ref().and_then(|status| status.last_attempt.as_ref());
        let key = attempt.map(|attempt| attempt.started_at).unwrap_or_default();
        let verification = match self.verification.take() {
            Some((known, verification)) if known == key => verification,
            _ => Verification::new(self.cloudformation().await?.resources(stack_id).await?),
        };
        Ok(&mut self.verification.insert((key, verification)).1)
    }

    async fn crd_is_terminating(&self) -> Result<bool, String> {
        let crd = Api::<CustomResourceDefinition>::all(self.kube.clone()).get_metadata_opt(STACK_CRD).await;
        Ok(crd.map_err(|error| super::describe(&error))?.is_none_or(|crd| crd.metadata.deletion_timestamp.is_some()))
    }
}

fn inventory(resources: &[Resource]) -> Inventory {
    let stubs = resources.iter().filter(|resource| resource.is_stub);
    let nested = resources.iter().filter_map(|resource| {
        Some((format!("{}.", resource.logical_id.rsplit_once('.')?.0), resource.stack_id.clone()))
    });
    Inventory {
        count: resources.len(),
        nested: nested.collect(),
        any_finished_early: resources.iter().any(|resource| resource.finished_early),
        stubs: stubs.map(|stub| (stub.logical_id.clone(), stub.resource_type.clone())).collect(),
    }
}

fn checked(Assessment { resource, verdict }: Assessment, redactor: &Redactor) -> Checked {
    let (state, message) = match &verdict {
        Verdict::Ready => (ResourceState::Ready, ""),
        Verdict::Assumed => (ResourceState::Assumed, ""),
        Verdict::Skipped => (ResourceState::Skipped, ""),
        Verdict::Missing => (ResourceState::Pending, "not found"),
        Verdict::Unknown(why) => (ResourceState::Unknown, why.as_str()),
        Verdict::Pending(why) | Verdict::Stopped(why) => (ResourceState::Pending, why.as_str()),
        Verdict::Failed(why) => (ResourceState::Failed, why.as_str()),
        Verdict::CannotVerify(why) => (ResourceState::CannotVerify, why.as_str()),
    };
    // These are in the operator's own words, or those of an error that is already redacted.
    let is_ours = matches!(verdict, Verdict::Missing | Verdict::Unknown(_) | Verdict::CannotVerify(_));
    Checked {
        message: if is_ours { redactor.cut(message) } else { redactor.reason(message, &resource.resource_type) },
        is_absent: matches!(verdict, Verdict::Missing | Verdict::Stopped(_)),
        state,
        logical_id: resource.logical_id,
        resource_type: resource.resource_type,
        deployed_at: resource.deployed_at,
    }
}
