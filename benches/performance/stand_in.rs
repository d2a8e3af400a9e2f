//! The simulator at the pace that every part assumes, and the operator as users get it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use cfn_harness::{Bed, Setup, Stack};
use cfn_simulator::{Simulator, Timings};
use kube::api::DynamicObject;
use kube::runtime::wait::await_condition;
use serde_json::{Value, json};

pub const CHANGE_SET: Duration = Duration::from_secs(2);
const REPLY: Duration = Duration::from_millis(30);
pub const PATIENCE: Duration = Duration::from_secs(300);

/// An update has two phases of this length, its deployment and its clean-up. A create has one.
pub fn pace(simulator: &Simulator, operation: Duration) {
    simulator.configure(|settings| {
        settings.latency = REPLY;
        settings.timings = Timings { change_set: CHANGE_SET, operation, settling: Duration::ZERO };
    });
}

pub fn setup() -> Setup {
    Setup::new(env!("CARGO_BIN_EXE_cfn-operator")).unrecorded().operator_stopped()
}

/// A namespace of the shared cluster, with an operator of its own.
pub async fn bed(operation: Duration) -> Result<Bed> {
    start(setup().try_start().await?, operation, &[]).await
}

/// With the operator's default rate, unless the flags give another.
pub async fn start(mut bed: Bed, operation: Duration, flags: &[&str]) -> Result<Bed> {
    pace(bed.simulator(), operation);
    bed.operator.without_env("CFN_OPERATOR_AWS_RATE").args(flags).start().await?;
    Ok(bed)
}

/// A template of one queue, which differs for each `revision`.
pub fn queue(revision: usize) -> String {
    json!({"Resources": {"Queue": {"Type": "AWS::SQS::Queue", "Properties": {"DelaySeconds": revision}}}}).to_string()
}

pub fn spec(template: &str) -> Value {
    json!({"template": {"inline": template}})
}

/// When a watch first shows that the Stack is as `check` wants it.
pub async fn seen(bed: &Bed, name: &str, check: impl Fn(&Stack) -> bool) -> Result<Instant> {
    let holds = |object: Option<&DynamicObject>| object.is_some_and(|object| check(&object.clone().into()));
    let waiting = tokio::time::timeout(PATIENCE, await_condition(bed.stacks(), name, holds));
    waiting.await.with_context(|| format!("waiting for the Stack {name}"))??;
    Ok(Instant::now())
}
