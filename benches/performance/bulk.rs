//! A fleet at the default rate: the calls that it takes, and how it fares when AWS throttles.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use cfn_harness::Bed;
use cfn_simulator::{Call, DEFAULT_ACCOUNT, Outcome, RateLimit};
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use serde_json::json;

use crate::stand_in::{self, CHANGE_SET};
use crate::{fleet, report};

const EDITS: usize = 3;

/// Both fleets mostly wait for their turns, so they run side by side. The second comes once the edits are timed.
pub async fn run(count: usize) -> Result<()> {
    let bed = fleet::bed(&["--allow-default-account"]).await?;
    bed.simulator().configure(|settings| settings.rate_limit = Some(RateLimit { per_second: 5.0, burst: 5.0 }));
    add_another_account(&bed).await?;
    // The first creates the stack, and the second gives it an update to go by.
    let alone = edits(&bed, 0..2 + EDITS).await?.split_off(2);
    let meanwhile = async {
        let arriving = async {
            stand_in::seen(&bed, &fleet::name(count / 2), |_| true).await?;
            edits(&bed, 10..11).await
        };
        let arriving = tokio::join!(fleet::apply(&bed, count), arriving).1?;
        report_edits(alone, arriving[0], edits(&bed, 11..11 + EDITS).await?);
        unthrottled(count).await
    };
    let (_, took) = tokio::try_join!(meanwhile, fleet::until_ready(&bed, count))?;
    report_throttled(&bed, count, took);
    Ok(())
}

async fn unthrottled(count: usize) -> Result<()> {
    let bed = fleet::bed(&[]).await?;
    let took = tokio::join!(fleet::apply(&bed, count), fleet::until_ready(&bed, count)).1?;
    let calls = bed.simulator().take_calls();
    let each = calls.len() as f64 / count as f64;
    eprintln!("Unthrottled: {:?}", by_action(&calls));
    report::against_target(
        &format!("{count} Stacks applied at once"),
        format!("{each:.2} calls a stack; all Ready in {:.0} s", took.as_secs_f64()),
        "at most 12 calls",
        each <= 12.0,
    );
    Ok(())
}

fn report_throttled(bed: &Bed, count: usize, took: Duration) {
    let calls = bed.simulator().calls_where(|call| call.account == DEFAULT_ACCOUNT);
    let is_throttled = |call: &&Call| matches!(&call.outcome, Outcome::Error { code, .. } if code == "Throttling");
    let share = calls.iter().filter(is_throttled).count() as f64 / calls.len() as f64;
    eprintln!("Throttled: {:?}", by_action(&calls));
    report::against_target(
        "The same, throttled above 5 calls a second",
        format!(
            "all Ready in {:.0} s and none stalled; {:.1}% of calls throttled; {:.2} calls a stack",
            took.as_secs_f64(),
            share * 100.0,
            calls.len() as f64 / count as f64
        ),
        "under 5% throttled",
        share < 0.05,
    );
}

fn report_edits(alone: Vec<f64>, arriving: f64, crowded: Vec<f64>) {
    let (alone, crowded) = (report::most(alone), report::most(crowded));
    report::against_target(
        &format!("Added to an edit in another account while a fleet is throttled, the worst of {EDITS}"),
        format!("{crowded:.2} s, against {alone:.2} s before it came. While it was being applied: {arriving:.2} s"),
        "not delayed (here: by under 0.5 s)",
        crowded - alone < 0.5,
    );
}

async fn add_another_account(bed: &Bed) -> Result<()> {
    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("cfn-operator.dev", "v1alpha1", "AWSAccount"));
    let spec = json!({"spec": {"roleARN": "arn:aws:iam::444455556666:role/other", "namespaceSelector": {}}});
    let account = DynamicObject::new("other", &resource).data(spec);
    kube::Api::all_with(bed.client.clone(), &resource).create(&Default::default(), &account).await?;
    Ok(())
}

/// The seconds added to each of these revisions of a Stack in the other account.
async fn edits(bed: &Bed, revisions: std::ops::Range<usize>) -> Result<Vec<f64>> {
    let mut added = Vec::new();
    for revision in revisions {
        let mut spec = stand_in::spec(&stand_in::queue(revision));
        spec["accountRef"] = json!({"name": "other"});
        let began = Instant::now();
        bed.apply("other", spec).await;
        let took = stand_in::seen(bed, "other", |stack| stack.is("Ready=True")).await? - began;
        added.push(took.as_secs_f64() - (CHANGE_SET + fleet::OPERATION * 2).as_secs_f64());
    }
    Ok(added)
}

pub fn by_action(calls: &[Call]) -> BTreeMap<&str, usize> {
    let mut counts = BTreeMap::new();
    calls.iter().for_each(|call| *counts.entry(call.action.as_str()).or_default() += 1);
    counts
}
