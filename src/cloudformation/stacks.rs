//! Reading stacks and their resources.

use std::collections::HashMap;

use aws_sdk_cloudformation::types::{Stack, StackResourceSummary, TemplateStage};
use strum::IntoEnumIterator;

use super::model::{ListedStack, LiveStack, NESTED_STACK, Resource, Settings, StackState};
use super::{CloudFormation, if_present, non_empty, owner, string, word};
use crate::api::Mode;
use crate::aws::{AwsError, ErrorKind, Redactor, timestamp};

impl CloudFormation {
    /// The stack with this name or ARN, unless it is absent or deleted.
    pub async fn stack(&self, stack: &str) -> Result<Option<LiveStack>, AwsError> {
        let action = "cloudformation:DescribeStacks";
        let reply =
            if_present(self.session.call(action, self.client.describe_stacks().stack_name(stack).send()).await)?;
        let Some(stack) = reply.as_ref().and_then(|reply| reply.stacks().first()) else { return Ok(None) };
        let status = word(stack.stack_status());
        let state = status.parse().map_err(|_| AwsError {
            action,
            kind: ErrorKind::Unreadable,
            code: String::new(),
            message: self.session.redactor().cut(&format!("this operator does not know the stack status {status:?}")),
        })?;
        Ok((state != StackState::DeleteComplete).then(|| live_stack(stack, state, self.session.redactor())))
    }

    /// One page of the stacks in the states that are `wanted`, by ARN, and the token of the next.
    pub async fn list_page(
        &self,
        wanted: fn(StackState) -> bool,
        token: Option<String>,
    ) -> Result<(HashMap<String, ListedStack>, Option<String>), AwsError> {
        let states = StackState::iter().filter(|state| wanted(*state)).map(|state| state.to_string().as_str().into());
        let request = self.client.list_stacks().set_stack_status_filter(Some(states.collect())).set_next_token(token);
        let page = self.session.call("cloudformation:ListStacks", request.send()).await?;
        let stacks = page.stack_summaries().iter().map(|stack| {
            let updated_at =
                stack.last_updated_time().or(stack.creation_time()).and_then(timestamp).unwrap_or_default();
            (string(stack.stack_id()), ListedStack { status: word(stack.stack_status()).to_owned(), updated_at })
        });
        Ok((stacks.collect(), non_empty(page.next_token())))
    }

    /// The stack's template after its transforms.
    pub async fn template(&self, stack_id: &str) -> Result<String, AwsError> {
        let request = self.client.get_template().stack_name(stack_id).template_stage(TemplateStage::Processed);
        Ok(string(self.session.call("cloudformation:GetTemplate", request.send()).await?.template_body()))
    }

    async fn summaries(&self, stack: &str) -> Result<Vec<StackResourceSummary>, AwsError> {
        let pages = self.client.list_stack_resources().stack_name(stack).into_paginator().send();
        let pages = self.session.pages("cloudformation:ListStackResources", pages).await?;
        Ok(pages.into_iter().flat_map(|page| page.stack_resource_summaries.unwrap_or_default()).collect())
    }

    /// The logical ids of the stack's own resources that a deletion has not removed.
    pub async fn undeleted(&self, stack_id: &str) -> Result<Vec<String>, AwsError> {
        let summaries = self.summaries(stack_id).await?.into_iter();
        let left = summaries
            .filter(|summary| !matches!(word(summary.resource_status()), "DELETE_COMPLETE" | "DELETE_SKIPPED"));
        Ok(left.filter_map(|summary| summary.logical_resource_id).collect())
    }

    /// Every resource of the stack and of its nested stacks.
    pub async fn resources(&self, stack_id: &str) -> Result<Vec<Resource>, AwsError> {
        let mut resources = Vec::new();
        let mut stacks = vec![(stack_id.to_owned(), String::new())];
        while let Some((stack, path)) = stacks.pop() {
            for summary in self.summaries(&stack).await? {
                let status = word(summary.resource_status());
                // What a clean-up removed or failed to remove is no longer in the template.
                if status.starts_with("DELETE_") {
                    continue;
                }
                let reason = summary.resource_status_reason().unwrap_or_default();
                let resource = Resource {
                    logical_id: format!("{path}{}", summary.logical_resource_id().unwrap_or_default()),
                    physical_id: string(summary.physical_resource_id()),
                    resource_type: string(summary.resource_type()),
                    deployed_at: summary.last_updated_timestamp().and_then(timestamp).unwrap_or_default(),
                    was_updated: status.starts_with("UPDATE_"),
                    finished_early: reason.to_ascii_lowercase().contains("express mode"),
                    is_stub: reason.starts_with("Overcast:"),
                    stack_id: stack.clone(),
                };
                if resource.resource_type == NESTED_STACK && !resource.physical_id.is_empty() {
                    stacks.push((resource.physical_id, format!("{}.", resource.logical_id)));
                } else {
                    resources.push(resource);
                }
            }
        }
        Ok(resources)
    }
}

fn live_stack(stack: &Stack, state: StackState, redactor: &Redactor) -> LiveStack {
    let mode = stack.deployment_config().map(|config| match word(config.mode()) {
        "EXPRESS" => Mode::Express,
        _ => Mode::Standard,
    });
    let rollback = stack.rollback_configuration();
    LiveStack {
        id: string(stack.stack_id()),
        state,
        reason: redactor.reason(stack.stack_status_reason().unwrap_or_default(), ""),
        shown_parameters: super::shown(stack.parameters()),
        owner: owner(stack.tags()),
        outputs: stack
            .outputs()
            .iter()
            .map(|output| (string(output.output_key()), redactor.output(output.output_value().unwrap_or_default())))
            .collect(),
        change_set_id: non_empty(stack.change_set_id()),
        mode,
        settings: Settings {
            service_role_arn: non_empty(stack.role_arn()),
            notification_arns: stack.notification_arns().iter().cloned().collect(),
            alarm_arns: rollback
                .iter()
                .flat_map(|config| config.rollback_triggers())
                .map(|alarm| string(alarm.arn()))
                .collect(),
            monitoring_minutes: rollback.and_then(|config| config.monitoring_time_in_minutes()).unwrap_or_default(),
        },
        is_nested: non_empty(stack.parent_id()).is_some(),
        is_protected: stack.enable_termination_protection() == Some(true),
        updated_at: stack.last_updated_time().or(stack.creation_time()).and_then(timestamp).unwrap_or_default(),
    }
}
