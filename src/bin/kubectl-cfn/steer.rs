//! `reconcile`, `suspend`, `resume`, `cancel` and `skip-resources`: each sets one annotation or field.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use cfn_operator::api::{CANCEL, REQUESTED_AT, SKIP_RESOURCES, Stack};
use serde_json::json;

use crate::stacks::Name;
use crate::{Global, terminal};

#[derive(clap::Args)]
pub struct SkipArgs {
    #[command(flatten)]
    stack: Name,

    /// Logical ids. Write NestedStackName.Id for one in a nested stack
    #[arg(required = true, value_name = "RESOURCE", value_delimiter = ',', value_parser = parse_logical_id)]
    resources: Vec<String>,
}

fn parse_logical_id(text: &str) -> Result<String, &'static str> {
    let is_legal = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
    is_legal.then(|| text.to_owned()).ok_or("write a logical id, such as Queue")
}

pub async fn reconcile(name: Name, global: &Global) -> Result<ExitCode> {
    let stack = name.open(global).await?.annotate(REQUESTED_AT, &jiff::Timestamp::now().to_string()).await?;
    done(
        &stack,
        if stack.spec.suspend { "will be planned afresh once it is resumed" } else { "will be planned afresh" },
        global,
    )
}

pub async fn set_suspended(name: Name, suspend: bool, global: &Global) -> Result<ExitCode> {
    let stack = name.open(global).await?.patch(json!({"spec": {"suspend": suspend}})).await?;
    done(&stack, if suspend { "is suspended. An operation that is running goes on" } else { "is resumed" }, global)
}

pub async fn cancel(name: Name, global: &Global) -> Result<ExitCode> {
    let handle = name.open(global).await?;
    let stack = handle.get().await?;
    let (reference, status) = (stack.reference(), stack.status.unwrap_or_default());
    let running = status.last_attempt.filter(|attempt| attempt.action.deploys() && attempt.result.is_none());
    let attempt = running.with_context(|| format!("the {reference} has no update running"))?;
    let state = status.stack_status.unwrap_or_default();
    ensure!(
        !matches!(&*state, "CREATE_IN_PROGRESS" | "REVIEW_IN_PROGRESS"),
        "AWS cannot cancel the creation of a stack"
    );
    ensure!(
        state == "UPDATE_IN_PROGRESS" || !state.ends_with("_IN_PROGRESS"),
        "it is too late: the stack is in {state}"
    );
    ensure!(!stack.spec.suspend, "the {reference} is suspended, so the operator would not cancel; resume it first");
    let stack = handle.annotate(CANCEL, &attempt.number.to_string()).await?;
    done(&stack, &format!("will have its update cancelled (attempt {})", attempt.number), global)
}

pub async fn skip_resources(args: SkipArgs, global: &Global) -> Result<ExitCode> {
    let handle = args.stack.open(global).await?;
    let stack = handle.get().await?;
    let (reference, status) = (stack.reference(), stack.status.unwrap_or_default());
    // The operator keeps continuing a stuck rollback, so it may be running just now.
    let is_stuck = match status.stack_status.as_deref() {
        Some("UPDATE_ROLLBACK_FAILED") => true,
        Some("UPDATE_ROLLBACK_IN_PROGRESS") => status.rollback_failure.is_some(),
        _ => false,
    };
    let attempt = status.last_attempt.filter(|_| is_stuck);
    let attempt = attempt.with_context(|| format!("the {reference} has no update whose rollback is stuck"))?;
    let stack = handle.annotate(SKIP_RESOURCES, &format!("{}:{}", attempt.number, args.resources.join(","))).await?;
    let skipped = args.resources.join(", ");
    done(&stack, &format!("will roll back without {skipped}, which will then not match the template"), global)
}

fn done(stack: &Stack, what: &str, global: &Global) -> Result<ExitCode> {
    if global.wants_data() {
        global.print_data(stack)?;
    } else {
        terminal::print(format!("{} {what}.", stack.reference()));
    }
    Ok(ExitCode::SUCCESS)
}
