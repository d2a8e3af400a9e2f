//! One list of stacks for each account and region, to notice what others have done to them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use futures::{StreamExt, stream};
use kube::runtime::reflector::Store;
use tokio::time::{Instant, MissedTickBehavior, interval_at};

use super::access::Access;
use super::{Context, Watched, inputs, listing};
use crate::api::{Stack, StackStatus};
use crate::aws::AwsError;
use crate::cloudformation::model::{ListedStack, StackState};

const LISTS_AT_ONCE: usize = 8;

pub async fn run(context: Arc<Context>, stacks: Store<Watched>) {
    let period = context.settings.sweep_interval;
    let mut ticks = interval_at(Instant::now() + period, period);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        ticks.tick().await;
        let mut groups = BTreeMap::<_, Vec<Arc<Stack>>>::new();
        for stack in stacks.state().iter().flat_map(|watched| &watched.0) {
            if let Some(status) = stack.status.as_ref().filter(|status| is_at_rest(status)) {
                groups.entry((status.account_id.clone(), status.region.clone())).or_default().push(stack.clone());
            }
        }
        stream::iter(groups.into_values()).for_each_concurrent(LISTS_AT_ONCE, |group| sweep(&context, group)).await;
    }
}

/// The others are being followed anyway.
fn is_at_rest(status: &StackStatus) -> bool {
    let is_waiting = status.plan.as_ref().is_some_and(|plan| plan.awaiting_approval);
    status.stack_version.is_some()
        && (is_waiting || status.last_attempt.as_ref().is_none_or(|attempt| attempt.result.is_some()))
}

async fn sweep(context: &Arc<Context>, stacks: Vec<Arc<Stack>>) {
    let listed = match list(context, &stacks).await {
        Some(Ok(listed)) => listed,
        // With an empty list, each Stack reads its own stack.
        Some(Err(error)) if !error.is_transient() => HashMap::new(),
        Some(Err(error)) => return tracing::warn!(%error, "the sweep failed, and waits for its next turn"),
        None => return,
    };
    let differs = |stack: &&Arc<Stack>| {
        stack.status.as_ref().is_some_and(|status| {
            status.stack_id.as_ref().and_then(|id| listed.get(id)).map(ListedStack::version) != status.stack_version
        })
    };
    context.index.suspect(stacks.iter().filter(differs).map(|stack| stack.reference()));
}

/// Through the first of the Stacks that can reach the account. One refused role must not cost all a read each.
async fn list(context: &Arc<Context>, stacks: &[Arc<Stack>]) -> Option<Result<HashMap<String, ListedStack>, AwsError>> {
    let (mut refused, mut refusal) = (HashSet::new(), None);
    for stack in stacks {
        let identity = (stack.account_name(), stack.namespace_name());
        if refused.contains(&identity) {
            continue;
        }
        let Ok(mut objects) = inputs::with_account(stack, context, Default::default()).await else { continue };
        let (access, _) = Access::new(context, stack, &mut objects, Default::default()).await;
        let Some(lane) = &access.lane else { continue };
        match access.session().await {
            // Unfiltered, the list also holds 90 days of deleted stacks.
            Ok(session) => {
                return Some(
                    listing::stacks(session, &lane.limiter.rate, |state| state != StackState::DeleteComplete).await,
                );
            }
            Err(error) if error.is_transient() => return Some(Err(error)),
            Err(error) => refusal = Some(error),
        }
        refused.insert(identity);
    }
    refusal.map(Err)
}
