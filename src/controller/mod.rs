//! The Kubernetes side: watching Stacks, and carrying out what `lifecycle` decides.

mod access;
mod accounts;
mod archive;
mod artifacts;
mod events;
mod index;
mod inputs;
mod lane;
mod leadership;
mod listing;
mod measure;
mod memory;
mod operations;
mod outputs;
mod reads;
mod reconcile;
pub mod server;
mod settings;
mod sweep;
mod watched;
mod watches;
mod writes;

use std::sync::Arc;

use anyhow::{Context as _, bail};
use futures::{FutureExt, StreamExt};
use k8s_openapi::api::core::v1::Namespace;
use kube::api::ListParams;
use kube::core::PartialObjectMeta;
use kube::runtime::reflector::{self, Store};
use kube::runtime::{Controller, controller};
use kube::{Api, Client};
use sha2::{Digest, Sha256};

pub use self::settings::Settings;
use self::watched::Watched;
use crate::api::{ACCOUNT_CRD, AWSAccount, STACK_CRD};
use crate::aws::Sessions;
use crate::lifecycle::Policy;

struct Context {
    settings: Settings,
    policy: Policy,
    kube: Client,
    aws: Sessions,
    /// Those of other shards too, since ours may depend on them.
    stacks: Store<Watched>,
    accounts: Store<AWSAccount>,
    namespaces: Store<PartialObjectMeta<Namespace>>,
    index: index::Index,
    lanes: lane::Lanes,
    sources: watches::Sources,
    artifacts: artifacts::Artifacts,
    memories: memory::Memories,
}

/// Runs until `stop` resolves and the reconciles under way have ended.
pub async fn run(
    settings: Settings,
    health: server::Health,
    stop: impl Future<Output = ()> + Send + Sync + 'static,
) -> anyhow::Result<()> {
    let kube =
        Client::try_default().await.context("cannot find a Kubernetes cluster: set KUBECONFIG, or run in a pod")?;
    let one = ListParams::default().limit(1);
    let selected = ListParams { label_selector: settings.watch_label_selector.clone(), ..one.clone() };
    can_list(STACK_CRD, watches::scoped::<Watched>(&kube, &settings).list_metadata(&selected).await)?;
    can_list(ACCOUNT_CRD, Api::<AWSAccount>::all(kube.clone()).list_metadata(&one).await)?;
    let aws = Sessions::load().await?;
    if aws.default_region().is_none() {
        tracing::warn!("no default AWS region: set AWS_REGION, or spec.region on every Stack");
    }

    let stop = stop.shared();
    let work = control(settings.clone(), kube.clone(), aws, health.clone(), stop.clone());
    if settings.leader_elect {
        leadership::while_leading(kube, &settings, &health, stop, work).await
    } else {
        work.await
    }
}

fn can_list<T>(crd: &str, reply: kube::Result<T>) -> anyhow::Result<()> {
    match reply {
        Ok(_) => Ok(()),
        Err(kube::Error::Api(status)) if status.code == 404 => {
            bail!("the CRD {crd} is not installed: run `cfn-operator crds | kubectl apply --server-side -f -`")
        }
        Err(error) => bail!("cannot list {crd}: {}", describe(&error)),
    }
}

async fn control(
    settings: Settings,
    kube: Client,
    aws: Sessions,
    health: server::Health,
    stop: impl Future<Output = ()> + Clone + Send + Sync + 'static,
) -> anyhow::Result<()> {
    crate::metrics::LEADER.set(1);
    let ((stacks, stack_writer), (accounts, account_writer), (namespaces, namespace_writer)) =
        (reflector::store(), reflector::store(), reflector::store());
    let (index, woken) = index::Index::new();
    let policy = Policy {
        cluster_id: settings.cluster_id.clone(),
        default_region: aws.default_region().map(str::to_owned),
        template_bucket: settings.template_bucket.clone(),
        allow_default_account: settings.allow_default_account,
        allow_cross_namespace_refs: settings.allow_cross_namespace_refs,
    };
    let (artifacts, sources, memories) = (artifacts::Artifacts::new()?, Default::default(), Default::default());
    let context = Arc::new(Context {
        settings,
        policy,
        kube,
        aws,
        stacks,
        accounts,
        namespaces,
        index,
        lanes: Default::default(),
        sources,
        artifacts,
        memories,
    });

    let account_changes = watches::start(&context, account_writer, namespace_writer);
    let keeper = Controller::for_stream(account_changes, context.accounts.clone());
    tokio::spawn(keeper.run(accounts::reconcile, accounts::after_error, context.clone()).for_each(async |_| ()));
    // Until these are known, a Stack could be taken to be allowed the operator's own identity.
    tokio::select! {
        ready = async { tokio::try_join!(context.accounts.wait_until_ready(), context.namespaces.wait_until_ready()) } => ready?,
        () = stop.clone() => return Ok(()),
    };

    let (ours, changes) = watches::stacks(&context, stack_writer, health).await?;
    measure::Conditions::register(ours.clone())?;
    tokio::spawn(sweep::run(context.clone(), ours.clone()));
    Controller::for_stream(changes, ours)
        .reconcile_on(woken)
        .with_config(controller::Config::default().concurrency(context.settings.concurrency))
        .graceful_shutdown_on(stop)
        .run(reconcile::reconcile, reconcile::after_error, context)
        .for_each(async |_| ())
        .await;
    Ok(())
}

/// Tells apart the names of operators that were given different scopes.
fn suffix(scope: &[&Option<String>]) -> String {
    let parts: Vec<&str> = scope.iter().map(|part| part.as_deref().unwrap_or_default()).collect();
    if parts.concat().is_empty() {
        String::new()
    } else {
        format!("-{}", hex::encode(&Sha256::digest(parts.join("\n"))[..5]))
    }
}

/// kube's own text for an API error repeats the whole reply.
fn describe(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => status.message.clone(),
        other => other.to_string(),
    }
}
