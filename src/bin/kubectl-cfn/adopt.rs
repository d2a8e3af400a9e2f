//! `adopt`: manifests that match live stacks, so that applying them adds only the owner tag.

use std::collections::BTreeMap;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use cfn_operator::api::{
    AccountRef, Adoption, AdoptionPolicy, Deletion, DeletionPolicy, Duration, OWNER_TAG, ParameterSource, Rollback,
    StackSpec, Template,
};
use cfn_operator::aws::Session;
use cfn_operator::cloudformation::CloudFormation;
use cfn_operator::cloudformation::model::MAX_TEMPLATE_BODY;
use cfn_operator::text;
use jiff::SignedDuration;
use serde_json::Value;

use crate::{Global, aws, manifest, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The names or ARNs of stacks in CloudFormation
    #[arg(required = true, value_name = "STACK_NAME")]
    stacks: Vec<String>,

    /// The AWSAccount that the Stacks are to use
    #[arg(long, value_name = "NAME")]
    account: Option<String>,

    /// Also take stacks that another Stack owns
    #[arg(long)]
    take_over: bool,

    #[command(flatten)]
    aws: aws::Args,
}

/// Prints all or nothing, because the output is usually piped into `kubectl apply`.
pub async fn run(args: Args, global: &Global) -> Result<ExitCode> {
    let session = Session::new(args.aws.config(aws::region_of(&args.stacks[0])).await?);
    let (mut manifests, mut names) = (Vec::new(), BTreeMap::new());
    for stack in &args.stacks {
        let name = manifest::object_name(aws::name_of(stack));
        if let Some(other) = names.insert(name.clone(), stack) {
            bail!("{other} and {stack} would both be the Stack {name}: adopt them one by one, and rename one");
        }
        let spec = spec(&args, &session, stack).await.with_context(|| format!("cannot adopt {stack}"))?;
        manifests.push(manifest::stack(&name, global.namespace.as_deref(), &spec)?);
    }
    manifest::print(&manifests, global)?;
    Ok(ExitCode::SUCCESS)
}

async fn spec(args: &Args, session: &Session, stack: &str) -> Result<StackSpec> {
    let (cloudformation, region, name) = (CloudFormation::new(session), session.region(), aws::name_of(stack));
    let live = cloudformation.stack(stack).await?.with_context(|| format!("there is no such stack in {region}"))?;
    ensure!(!live.is_nested, "it is a nested stack: adopt its root");
    ensure!(live.state.takes_any_update(), "it is in {}: see kubectl cfn diagnose --stack-name {name}", live.state);
    if let Some(owner) = live.owner.as_ref().filter(|_| !args.take_over) {
        bail!("it belongs to {owner}: pass --take-over to take it from there");
    }
    let (mut given, body, stack_policy) = tokio::try_join!(
        cloudformation.given(&live.id),
        cloudformation.original_template(&live.id),
        cloudformation.stack_policy(&live.id),
    )?;
    ensure!(!body.trim().is_empty(), "AWS gave no template for it");
    let read_again = cloudformation.stack(&live.id).await?;
    ensure!(read_again.is_some_and(|again| again.version() == live.version()), "it changed meanwhile: try again");

    let warn = |words: &str| terminal::warn(format!("{name}: {words}"));
    given.tags.remove(OWNER_TAG);
    let is_reserved = |key: &String, _: &mut String| key.starts_with("aws:") || key.starts_with("cfn-operator.dev/");
    let reserved: Vec<_> = given.tags.extract_if(.., is_reserved).map(|(key, _)| key).collect();
    if !reserved.is_empty() {
        warn(&format!("a manifest cannot hold the tags {}; another service may manage it", text::list(&reserved, 5)));
    }
    if name.starts_with("StackSet-") {
        warn("a StackSet seems to manage it, and would undo what the operator deploys");
    }
    if body.len() > MAX_TEMPLATE_BODY {
        warn("its template is large: the operator needs a template bucket, and kubectl apply may need --server-side");
    }
    let hidden = given.parameters.iter().filter(|(_, value)| value.is_none());
    let kept = |name: &String| ParameterSource {
        name: name.clone(),
        secret_key_ref: None,
        config_map_key_ref: None,
        stack_output_ref: None,
        use_previous_value: true,
    };
    let settings = live.settings;
    Ok(StackSpec {
        stack_name: Some(name.to_owned()),
        region: Some(region.to_owned()),
        account_ref: args.account.clone().map(|name| AccountRef { name }),
        template: Template { inline: Some(body), ..Template::default() },
        parameters_from: hidden.map(|(name, _)| kept(name)).collect(),
        parameters: given.parameters.into_iter().filter_map(|(name, value)| Some((name, value?))).collect(),
        tags: given.tags,
        capabilities: serde_json::from_value(Value::from_iter(given.capabilities))?,
        service_role_arn: settings.service_role_arn,
        notification_arns: settings.notification_arns.into_iter().collect(),
        rollback: Rollback {
            alarm_arns: settings.alarm_arns.into_iter().collect(),
            monitoring_period: Duration(SignedDuration::from_mins(settings.monitoring_minutes.into())),
            ..Rollback::default()
        },
        adoption: Adoption { policy: AdoptionPolicy::IfUnowned, previous_owner: live.owner.unwrap_or_default() },
        deletion: Deletion { policy: DeletionPolicy::Retain, ..Deletion::default() },
        termination_protection: live.is_protected.then_some(true),
        stack_policy,
        ..manifest::default_spec()?
    })
}
