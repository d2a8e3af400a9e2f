//! What a Stack deploys.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

use super::{Objects, Policy, Target};
use crate::api::{AdoptionPolicy, Kind, OWNER_TAG, Reason, Stack};
use crate::aws::Value;
use crate::cloudformation::model::{MAX_TEMPLATE_BODY, Payload, Settings, Template};

const MAX_TEMPLATE: usize = 1_000_000;

/// Why a Stack cannot get as far as AWS.
#[derive(Clone, Debug, PartialEq)]
pub struct Blocked {
    pub reason: Reason,
    pub message: String,
    /// Whether it is an outage, which no watch tells the end of and which takes nothing from an idle Stack.
    pub is_passing: bool,
}

impl Blocked {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), is_passing: false }
    }

    pub fn passing(message: String) -> Self {
        Self { reason: Reason::InputMissing, message, is_passing: true }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Inputs {
    pub payload: Payload,
    /// Stored in statuses: a release that computes another digest plans every Stack again.
    pub digest: String,
}

impl Inputs {
    pub fn of(stack: &Stack, target: &Target, objects: &Objects, policy: &Policy) -> Result<Self, Blocked> {
        let mut others = stack.dependencies().map(|dependency| stack.locate(dependency));
        if let Some(other) =
            others.find(|other| other.namespace != stack.namespace_name() && !policy.allow_cross_namespace_refs)
        {
            let message = format!(
                "The {other} is in another namespace, which needs the operator's --allow-cross-namespace-refs."
            );
            return Err(Blocked::new(Reason::InvalidSpec, message));
        }
        if let Some(cycle) = objects.cycle(stack) {
            return Err(cycle);
        }
        let spec = &stack.spec;
        let account = objects.account.as_ref().map(|account| &account.spec);
        if account.is_some_and(|account| !account.allow_adoption)
            && (spec.adoption.policy != AdoptionPolicy::Never || spec.import_existing_resources)
        {
            let message = "spec.adoption and spec.importExistingResources need allowAdoption on the AWSAccount. Ask its administrator.";
            return Err(Blocked::new(Reason::AccountDenied, message));
        }
        let bucket =
            account.map_or(policy.template_bucket.as_ref(), |account| account.template_buckets.get(&target.region));
        let template = template(stack, objects, bucket)?;
        let mut parameters: BTreeMap<_, _> =
            spec.parameters.iter().map(|(name, value)| (name.clone(), Some(Value::Plain(value.clone())))).collect();
        for source in &spec.parameters_from {
            parameters.insert(source.name.clone(), objects.parameter(stack, source)?);
        }
        let payload = Payload {
            template,
            parameters,
            tags: spec
                .tags
                .clone()
                .into_iter()
                .chain([(OWNER_TAG.to_owned(), stack.owner(&policy.cluster_id))])
                .collect(),
            capabilities: spec.capabilities.iter().copied().collect(),
            settings: Settings {
                service_role_arn: account
                    .and_then(|account| account.service_role_arn.clone())
                    .or(spec.service_role_arn.clone()),
                ..Settings::of(spec)
            },
        };
        Ok(Self { digest: digest(&payload), payload })
    }
}

fn template(stack: &Stack, objects: &Objects, bucket: Option<&String>) -> Result<Template, Blocked> {
    let source = &stack.spec.template;
    if let Some(url) = &source.url {
        return Ok(Template::Url { url: url.clone() });
    }
    let text = match (&source.config_map_ref, stack.source()) {
        (Some(key), _) => objects.text(&stack.neighbour(Kind::ConfigMap, &key.name), &key.key)?,
        (_, Some((source, path))) => objects.text(&source, path)?,
        (None, None) => source.inline.as_deref().unwrap_or_default(),
    };
    let body = text.trim_start_matches('\u{feff}').to_owned();
    let refuse = |limit, remedy| {
        Err(Blocked::new(
            Reason::InvalidSpec,
            format!("The template has {} bytes, over CloudFormation's limit of {limit}{remedy}", body.len()),
        ))
    };
    match bucket {
        _ if body.trim().is_empty() => Err(Blocked::new(Reason::InvalidSpec, "The template is empty.")),
        _ if body.len() <= MAX_TEMPLATE_BODY => Ok(Template::Body(body)),
        _ if body.len() > MAX_TEMPLATE => refuse(MAX_TEMPLATE, ". Split it into several Stacks or nested stacks."),
        None if objects.account.is_some() => refuse(
            MAX_TEMPLATE_BODY,
            " for a request. Give the AWSAccount a bucket for this region in templateBuckets, or use template.url.",
        ),
        None => {
            refuse(MAX_TEMPLATE_BODY, " for a request. Give the operator a --template-bucket, or use template.url.")
        }
        Some(bucket) => Ok(Template::Upload { bucket: bucket.to_owned(), body }),
    }
}

pub(super) fn digest(value: &impl serde::Serialize) -> String {
    let json = serde_json::to_vec(value).expect("plain data serializes");
    hex::encode(&Sha256::digest(json)[..16])
}
