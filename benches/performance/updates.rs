//! The time that each tool adds to CloudFormation's own, on the same updates in the same run.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use cfn_harness::{Aws, Bed, Scratch};
use cfn_simulator::{DEFAULT_ACCOUNT, DEFAULT_REGION, StackInput};
use serde_json::{Value, json};

use crate::stand_in::{self, CHANGE_SET};
use crate::{plot, report};

const NAMED_LENGTHS: [f64; 3] = [7.0, 23.0, 61.0];
const DRAWN_LENGTHS: u32 = 7;
/// So that no tool starts up while another does.
const HEAD_START: Duration = Duration::from_secs(4);
pub const TOOLS: [&str; 3] = ["cfn-operator", "CDK CLI", "AWS CLI"];
const NAME: &str = "web";

#[derive(Clone, Copy)]
pub struct Cost {
    /// Seconds beyond the change set and the operation.
    pub added: f64,
    pub calls: usize,
}

/// One update's length in seconds, and its cost with each of the [`TOOLS`].
pub type Round = (f64, [Cost; 3]);

pub async fn beside_peers(seed: u64) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(seed);
    // From 3 to 75 s, one from each equal part of a logarithmic scale, so that no two are much alike.
    let draw = |part| (30.0 * 25_f64.powf((f64::from(part) + rng.f64()) / f64::from(DRAWN_LENGTHS))).round() / 10.0;
    let mut drawn: Vec<_> = (0..DRAWN_LENGTHS).map(draw).collect();
    rng.shuffle(&mut drawn);
    let (bed, cdk, cli) = (deployed_bed().await?, seeded_aws().await?, seeded_aws().await?);
    let mut rounds: Vec<Round> = Vec::new();
    for (revision, length) in (1..).zip(NAMED_LENGTHS.into_iter().chain(drawn)) {
        let template = stand_in::queue(revision);
        let costs = tokio::try_join!(
            measure(&bed.aws, length, HEAD_START * 2, with_operator(&bed, &template)),
            measure(&cdk, length, Duration::ZERO, with_cdk(&cdk, &template)),
            measure(&cli, length, HEAD_START, with_cli(&cli, &template)),
        )?;
        rounds.push((length, costs.into()));
        let each = TOOLS.iter().zip(<[Cost; 3]>::from(costs));
        let each = each.map(|(tool, cost)| format!("{tool} {:.2} s, {} calls", cost.added, cost.calls));
        report::figure(&format!("Added to an update of {length} s"), each.collect::<Vec<_>>().join("; "));
    }

    let (named, drawn) = rounds.split_at(NAMED_LENGTHS.len());
    compare("7, 23 and 61 s", named);
    compare("the drawn lengths", drawn);
    let calls = named[2].1[0].calls;
    report::against_target("Calls for the 61 s update", calls.to_string(), "at most 50", calls <= 50);
    plot::added_time(&rounds)
}

fn compare(lengths: &str, rounds: &[Round]) {
    let [ours, cdk, cli] = [0, 1, 2].map(|tool| rounds.iter().map(|(_, costs)| costs[tool].added).sum::<f64>());
    report::against_target(
        &format!("Added in all, over {lengths}"),
        format!(
            "{ours:.1} s: {:.1} times less than the AWS CLI's {cli:.1} s, {:.1} times less than the CDK CLI's {cdk:.1} s",
            cli / ours,
            cdk / ours
        ),
        "12 and 4 times less",
        cli / ours >= 12.0 && cdk / ours >= 4.0,
    );
}

pub async fn repeated() -> Result<()> {
    let again = async |(place, length)| {
        tokio::time::sleep(HEAD_START * place).await;
        let bed = deployed_bed().await?;
        let mut costs = Vec::new();
        for (revision, factor) in (1..).zip([1.0, 1.0, 1.1, 1.0]) {
            let template = stand_in::queue(revision);
            costs.push(measure(&bed.aws, length * factor, HEAD_START, with_operator(&bed, &template)).await?);
        }
        anyhow::Ok((length, costs))
    };
    for (length, costs) in futures::future::try_join_all((0..).zip(NAMED_LENGTHS).map(again)).await? {
        let (same, longer, shorter) = (costs[1], costs[2].added, costs[3].added);
        report::against_target(
            &format!("Added to an update of {length} s that follows one as long"),
            format!(
                "{:.2} s, {} calls. A tenth longer than the last: {longer:.2} s; shorter: {shorter:.2} s",
                same.added, same.calls
            ),
            "under 1 s",
            same.added < 1.0,
        );
    }
    Ok(())
}

/// `deploy` returns when its tool said that it was done.
async fn measure(
    aws: &Aws,
    length: f64,
    after: Duration,
    deploy: impl Future<Output = Result<Instant>>,
) -> Result<Cost> {
    tokio::time::sleep(after).await;
    let (simulator, length) = (aws.simulator().expect("no part uses ministack"), Duration::from_secs_f64(length));
    stand_in::pace(simulator, length / 2);
    simulator.take_calls();
    let began = Instant::now();
    let took = deploy.await? - began;
    let calls = simulator.take_calls();
    let was_deployed = calls.iter().any(|call| call.action == "ExecuteChangeSet")
        && simulator.stack(NAME).is_some_and(|stack| stack.status.ends_with("E_COMPLETE"));
    ensure!(was_deployed && took >= CHANGE_SET + length, "a tool was done before its update was");
    Ok(Cost { added: (took - CHANGE_SET - length).as_secs_f64(), calls: calls.len() })
}

/// Its Stack was created by an operation of a second, which says nothing about the updates.
async fn deployed_bed() -> Result<Bed> {
    let bed = stand_in::bed(Duration::from_secs(1)).await?;
    with_operator(&bed, &stand_in::queue(0)).await?;
    Ok(bed)
}

async fn seeded_aws() -> Result<Aws> {
    let aws = Aws::start_simulator().await?;
    aws.simulator().expect("it was just started").seed_stack(StackInput::new(NAME, &stand_in::queue(0)))?;
    Ok(aws)
}

async fn with_operator(bed: &Bed, template: &str) -> Result<Instant> {
    let manifest = json!({
        "apiVersion": "cfn-operator.dev/v1alpha1",
        "kind": "Stack",
        "metadata": {"name": NAME},
        "spec": {"stackName": NAME, "template": {"inline": template}},
    });
    let files = Scratch::new("manifest")?;
    files.write("stack.json", &manifest.to_string())?;
    let apply = format!("apply --filename {}", files.join("stack.json").display());
    let is_done =
        |stack: &cfn_harness::Stack| stack["spec"]["template"]["inline"] == template && stack.is("Ready=True");
    tokio::join!(async { bed.kubectl(&apply).await.success() }, stand_in::seen(bed, NAME, is_done)).1
}

async fn with_cli(aws: &Aws, template: &str) -> Result<Instant> {
    aws.write_file("template.json", template);
    aws.cli(&format!("cloudformation deploy --stack-name {NAME} --template-file template.json")).await.success();
    Ok(Instant::now())
}

async fn with_cdk(aws: &Aws, template: &str) -> Result<Instant> {
    aws.write_file("template.json", template);
    aws.write_file("manifest.json", &cloud_assembly().to_string());
    aws.cdk("deploy --app . --require-approval never").await.success();
    Ok(Instant::now())
}

/// Already synthesized, and with no assets or bootstrap stack, so that the CDK CLI has only to deploy.
fn cloud_assembly() -> Value {
    json!({
        "version": "36.0.0",
        "artifacts": {NAME: {
            "type": "aws:cloudformation:stack",
            "environment": format!("aws://{DEFAULT_ACCOUNT}/{DEFAULT_REGION}"),
            "properties": {"templateFile": "template.json"},
        }},
    })
}
