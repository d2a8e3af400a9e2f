//! One reconcile: observe, decide, save, act once, and save again. It calls AWS only in its turn.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kube::runtime::controller::Action;
use kube::{Resource, ResourceExt};
use tracing::Instrument;

use super::access::Access;
use super::memory::Memory;
use super::reads::Reader;
use super::writes::Object;
use super::{Context, Watched, describe, events, inputs, outputs};
use crate::api::{FINALIZER, READY, Stack};
use crate::aws::{Ticket, Turn};
use crate::cloudformation::CloudFormation;
use crate::lifecycle::{self, Decision, Inputs, Next, Observed, Reads, Step};
use crate::metrics;

#[derive(Debug, thiserror::Error)]
#[error("cannot update the Stack: {}", describe(.source))]
pub struct Error {
    source: kube::Error,
    retry_in: Duration,
}

pub async fn reconcile(watched: Arc<Watched>, context: Arc<Context>) -> Result<Action, Error> {
    let _timer = metrics::RECONCILE_SECONDS.start_timer();
    let uid = watched.uid().unwrap_or_default();
    let mut memory = context.memories.take(&uid);
    let span = tracing::info_span!("reconcile", namespace = watched.meta().namespace, stack = watched.meta().name);
    let result = match &watched.0 {
        Ok(stack) => reconcile_stack(stack, &context, &mut memory).instrument(span).await,
        Err(invalid) => super::writes::report_undecodable(&context.kube, invalid).instrument(span).await.map(|()| None),
    };
    let (label, result) = match result {
        Ok(wait) => ("ok", Ok(wait.map_or_else(Action::await_change, Action::requeue))),
        // The object has changed or gone, and the watch is about to say so.
        Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => {
            ("conflict", Ok(Action::requeue(Duration::from_secs(1))))
        }
        Err(source) => ("error", Err(Error { source, retry_in: memory.retry_in() })),
    };
    metrics::RECONCILES.with_label_values(&[label]).inc();
    context.memories.put_back(&uid, memory);
    result
}

pub fn after_error(watched: Arc<Watched>, error: &Error, _: Arc<Context>) -> Action {
    tracing::warn!(namespace = watched.meta().namespace, stack = watched.meta().name, "{error}");
    Action::requeue(error.retry_in)
}

/// Returns how long to wait before the next reconcile, if there is to be one.
async fn reconcile_stack(
    cached: &Stack,
    context: &Arc<Context>,
    memory: &mut Memory,
) -> kube::Result<Option<Duration>> {
    if context.index.take_woken(&cached.reference()) {
        memory.wake();
    }
    let version = cached.resource_version().unwrap_or_default();
    if memory.replaced_versions.contains(&version) {
        return Ok(Some(Duration::from_secs(5)));
    }
    memory.replaced_versions.clear();
    if let Some(wait) = memory.still_resting(&version) {
        return Ok(wait);
    }

    let mut object = Object::new(&context.kube, cached);
    let result = run(&mut object, context, memory).await;
    memory.replaced_versions = object.replaced_versions;
    let next = result?;
    Ok(memory.rest(object.stack.resource_version().unwrap_or_default(), &next))
}

async fn run(object: &mut Object, context: &Arc<Context>, memory: &mut Memory) -> kube::Result<Next> {
    if !object.stack.finalizers().iter().any(|finalizer| finalizer == FINALIZER) {
        if object.stack.metadata.deletion_timestamp.is_some() {
            return Ok(Next::Idle);
        }
        object.set_finalizer(true).await?;
    }
    let stack = &object.stack.clone();
    let mut objects = inputs::gather(stack, context, memory).await?;
    memory.secrets.update(objects.secrets(stack), stack.status.as_ref());
    let secrets = &memory.secrets;
    let (access, target) = &Access::new(context, stack, &mut objects, secrets.redactor(stack.status.as_ref())).await;
    let (objects, owner) = (&objects, &stack.owner(&context.policy.cluster_id));
    let inputs = &target.clone().and_then(|target| Inputs::of(stack, &target, objects, &context.policy));

    let is_suspect = std::mem::take(&mut memory.is_suspect) | context.index.take_suspect(&stack.reference());
    let observed = Observed { stack, owner, target, inputs, objects, secrets, is_suspect, reads: &Reads::default() };
    let reader = Reader { kube: &context.kube, access, stack, verification: &mut memory.verification };
    let next = match decide(observed, reader, memory.ticket.take()).await {
        Decided::Now(decision, _turn) => {
            if matches!(decision.next, Next::WriteOutputs(_)) {
                memory.data = None;
            }
            act(object, context, observed, access, decision).await?
        }
        Decided::Later(news, ticket) => {
            (memory.ticket, memory.is_suspect) = (Some(ticket), is_suspect);
            if let Some(news) = news {
                save(object, context, news).await?;
            }
            Next::Idle
        }
    };
    let Some(lane) = &access.lane else {
        context.lanes.forget(&stack.reference());
        return Ok(next);
    };
    Ok(lane.schedule(&object.stack, access.open_session(), next))
}

enum Decided {
    /// With the turn that its calls to AWS belong to, if it has any.
    Now(Decision, Option<Turn>),
    /// It needs AWS, and has to wait for a turn. Meanwhile there may be something to tell.
    Later(Option<Decision>, Ticket),
}

async fn decide(observed: Observed<'_>, mut reader: Reader<'_>, mut ticket: Option<Ticket>) -> Decided {
    let (mut reads, mut turn) = (Reads::default(), None);
    loop {
        let observed = Observed { reads: &reads, ..observed };
        let step = lifecycle::decide(&observed, now());
        if let Some(lane) = reader.access.lane.as_ref().filter(|_| turn.is_none() && step.needs_aws()) {
            match lane.admit(observed.stack, ticket.take()) {
                Ok(granted) => turn = Some(granted),
                Err(ticket) => return Decided::Later(lifecycle::postpone(&observed, now()), ticket),
            }
        }
        match step {
            Step::Read(read) => {
                let answer = reader.answer(&read).await;
                if let Err(error) = &answer {
                    tracing::warn!(error = crate::text::fit(&error.to_string(), 1000), "a read from AWS failed");
                }
                reads.add(*read, answer);
            }
            Step::Save(decision) => return Decided::Now(*decision, turn),
        }
    }
}

/// Saves the decision, makes the write that it asks for, if any, and saves what came of that.
async fn act(
    object: &mut Object,
    context: &Context,
    observed: Observed<'_>,
    access: &Access<'_>,
    decision: Decision,
) -> kube::Result<Next> {
    let decision = match save(object, context, decision).await? {
        Next::Write(write) => {
            let role = observed.objects.account.as_ref().and_then(|account| account.spec.service_role_arn.clone());
            let reply =
                async { CloudFormation::new(access.session().await?).forcing_role(role).write(&write).await }.await;
            if let Err(error) = &reply {
                tracing::warn!(action = error.action, code = error.code, "a write to AWS failed");
            }
            lifecycle::acknowledge(&Observed { stack: &object.stack, ..observed }, &write, reply, now())
        }
        Next::WriteOutputs(writes) => {
            let written = outputs::write(&context.kube, observed.stack, &writes).await?;
            lifecycle::acknowledge_outputs(&Observed { stack: &object.stack, ..observed }, written, now())
        }
        next => return Ok(next),
    };
    save(object, context, decision).await
}

async fn save(
    object: &mut Object,
    context: &Context,
    Decision { status, events, next }: Decision,
) -> kube::Result<Next> {
    // Events first: their names make a repeat harmless, and a crash in between loses none.
    events::publish(&context.kube, &object.stack, &status, &events).await;
    if next == Next::Release {
        object.set_finalizer(false).await?;
        return Ok(next);
    }
    let before = object.stack.status.clone();
    let before = before.as_ref();
    // Before a write to AWS, even an unchanged status is sent: its precondition proves that the object is current.
    if before != Some(&status) || matches!(next, Next::Write(_) | Next::WriteOutputs(_)) {
        let reason = |status: &crate::api::StackStatus| status.condition(READY).map(|ready| ready.reason.clone());
        let news = status.condition(READY).filter(|_| reason(&status) != before.and_then(reason)).cloned();
        object.save_status(&status).await?;
        super::measure::transition(before, &status);
        if let Some(ready) = news {
            tracing::info!(ready = ready.status, reason = ready.reason, "{}", ready.message);
        }
    }
    Ok(next)
}

fn now() -> Timestamp {
    Timestamp::now().round(jiff::Unit::Millisecond).expect("the present is within range")
}
