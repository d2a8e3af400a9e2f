//! How soon the operator acts on a resource that has become usable, and on a dependency that is Ready.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use cfn_simulator::{ANY, Readiness};
use jiff::Timestamp;
use serde_json::json;

use crate::{report, stand_in};

const OPERATION: Duration = Duration::from_secs(1);
const WAITS: u32 = 20;
const LINKS: usize = 20;

pub async fn run(seed: u64) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let waits = (0..WAITS).map(|place| until_ready(place, 120_f64.powf(rng.f64())));
    let lags = futures::future::try_join_all(waits).await?;
    let worst = report::most(lags.iter().filter(|(wait, _)| *wait <= 10.0).map(|(_, lag)| *lag));
    let share = report::most(lags.iter().filter(|(wait, _)| *wait > 10.0).map(|(wait, lag)| lag / wait));
    report::against_target(
        &format!("From usable to Ready, the worst of {WAITS} waits of 1 to 120 s"),
        format!("{worst:.2} s after waits up to 10 s; {:.1}% of longer ones", share * 100.0),
        "1 s, or 10%",
        worst <= 1.0 && share <= 0.1,
    );

    let mut lags = until_planned().await?;
    lags.sort_by(f64::total_cmp);
    report::against_target(
        &format!("From a dependency's Ready to its dependent's change set, {LINKS} times"),
        format!("median {:.3} s, worst {:.3} s", lags[LINKS / 2], lags[LINKS - 1]),
        "under 0.2 s",
        lags[LINKS - 1] < 0.2,
    );
    Ok(())
}

/// The wait, and the lag from its end to Ready. Each has its own operator.
async fn until_ready(place: u32, wait: f64) -> Result<(f64, f64)> {
    tokio::time::sleep(Duration::from_secs(place.into())).await;
    let bed = stand_in::bed(OPERATION).await?;
    let pending = bed.simulator().set_readiness(ANY, "Table", Readiness::Pending);
    let template = json!({"Resources": {"Table": {"Type": "AWS::DynamoDB::Table"}}}).to_string();
    bed.apply("table", json!({"mode": "Express", "template": {"inline": template}})).await;
    stand_in::seen(&bed, "table", |stack| stack.is("Configured=True")).await?;
    let release = async {
        tokio::time::sleep(Duration::from_secs_f64(wait)).await;
        pending.release();
        Instant::now()
    };
    let (usable, ready) = tokio::join!(release, stand_in::seen(&bed, "table", |stack| stack.is("Ready=True/Verified")));
    Ok((wait, ready?.checked_duration_since(usable).context("it was Ready before it was usable")?.as_secs_f64()))
}

/// For each link of a chain: from the operator's decision that one Stack is Ready, before it has
/// saved that, to the arrival of the next one's CreateChangeSet.
async fn until_planned() -> Result<Vec<f64>> {
    let bed = stand_in::bed(OPERATION).await?;
    let name = |link: usize| format!("link{link}");
    for link in (0..=LINKS).rev() {
        let mut spec = stand_in::spec(&stand_in::queue(0));
        spec["dependsOn"] = link.checked_sub(1).iter().map(|before| json!({"name": name(*before)})).collect();
        bed.apply(&name(link), spec).await;
    }
    stand_in::seen(&bed, &name(LINKS), |stack| stack.is("Ready=True")).await?;
    let mut lags = Vec::new();
    for link in 0..LINKS {
        let ready: Timestamp = bed.get(&name(link)).await.text("/status/history/0/readyAt").parse()?;
        let calls = bed.simulator().calls_about(&bed.stack_name(&name(link + 1)));
        let planned = calls.iter().find(|call| call.action == "CreateChangeSet").context("no change set")?;
        lags.push(planned.time.duration_since(ready).as_secs_f64());
    }
    Ok(lags)
}
