//! Plays the controller's part around `lifecycle`, with faults, and checks the rules at every step.

use cfn_operator::api::{self, DeletionPolicy, READY, RECONCILING, ResourceState, STALLED, StackStatus};
use cfn_operator::aws::{AwsError, ErrorKind};
use cfn_operator::cloudformation::model::*;
use cfn_operator::lifecycle::{
    self, Answer, Checked, Decision, Inputs, Inventory, Next, Objects, Observed, Policy, Read, Reads, Step, Target,
};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::aws::{Aws, addressee, said};

pub const OWNER: &str = "test/shop/web";

pub struct World {
    pub rng: fastrand::Rng,
    pub now: Timestamp,
    pub aws: Aws,
    /// `None` once the finalizer is off.
    pub object: Option<api::Stack>,
    pub crd_is_terminating: bool,
    /// The chance of each fault at each step.
    pub fault_rate: f64,
    /// The name of a fault that happens whenever it can.
    pub certain_fault: &'static str,
    /// What reads of AWS may still show, with the time at which it stopped being true.
    pub stale: Option<(Timestamp, Aws)>,
    pub events_are_denied: bool,
    pub is_swept: bool,
    approved: Vec<String>,
    pub log: Vec<String>,
}

/// Longer than this, and nobody could tell a stale read from a true one.
const MAX_STALENESS: SignedDuration = SignedDuration::from_secs(10);

impl World {
    pub fn new(seed: u64) -> Self {
        let object = json!({
            "apiVersion": "cfn-operator.dev/v1alpha1",
            "kind": "Stack",
            "metadata": {"name": "web", "namespace": "shop", "uid": "uid", "generation": 1},
            "spec": {"template": {"inline": "v0"}},
        });
        Self {
            rng: fastrand::Rng::with_seed(seed),
            now: "2030-01-01T00:00:00Z".parse().unwrap(),
            aws: Aws::default(),
            object: Some(serde_json::from_value(object).unwrap()),
            crd_is_terminating: false,
            fault_rate: 0.0,
            certain_fault: "",
            stale: None,
            events_are_denied: false,
            is_swept: false,
            approved: Vec::new(),
            log: Vec::new(),
        }
    }

    pub fn status(&self) -> StackStatus {
        self.object.as_ref().and_then(|object| object.status.clone()).unwrap_or_default()
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut api::StackSpec)) {
        let Some(object) = &mut self.object else { return };
        change(&mut object.spec);
        *object.metadata.generation.as_mut().unwrap() += 1;
        let api::StackSpec { template, mode, rollback, suspend, .. } = &object.spec;
        self.log.push(format!("edit {:?} {mode} {} suspend={suspend}", template.inline, rollback.policy));
    }

    /// Approves the waiting plan, and says whether there was one.
    pub fn approve(&mut self) -> bool {
        let Some(plan) = self.status().plan.filter(|plan| plan.awaiting_approval) else { return false };
        self.object
            .as_mut()
            .unwrap()
            .metadata
            .annotations
            .get_or_insert_default()
            .insert(api::APPROVE.into(), plan.id.clone());
        self.approved.push(plan.id);
        true
    }

    pub fn pass(&mut self, time: SignedDuration) {
        self.now += time;
    }

    fn fault(&mut self, name: &str) -> bool {
        let happens = self.rng.f64() < self.fault_rate || name == self.certain_fault;
        if happens {
            self.log.push(format!("  fault: {name}"));
        }
        happens
    }

    /// One reconcile. `None` if the process was killed in it, or the object is gone.
    pub fn reconcile(&mut self) -> Option<Next> {
        self.pass(SignedDuration::from_millis(50));
        let mut stack = self.object.clone()?;
        let (objects, secrets) = (&Objects::default(), &Default::default());
        let policy =
            Policy { cluster_id: "test".into(), default_region: Some("eu-west-1".into()), ..Policy::default() };
        let target = &Target::of(&stack, objects, &policy);
        let inputs = &Inputs::of(&stack, target.as_ref().unwrap(), objects, &policy);
        let is_suspect = std::mem::take(&mut self.is_swept);
        let (mut reads, mut has_turn) = (Reads::default(), false);
        let decision = loop {
            let observed =
                Observed { stack: &stack, owner: OWNER, target, inputs, objects, secrets, is_suspect, reads: &reads };
            let step = lifecycle::decide(&observed, self.now);
            if step.needs_aws() && !std::mem::replace(&mut has_turn, true) && self.fault("no turn") {
                self.is_swept = is_suspect;
                return self.save(lifecycle::postpone(&observed, self.now)?);
            }
            match step {
                Step::Read(read) => reads.add((*read).clone(), self.answer(&read)),
                Step::Save(decision) => break *decision,
            }
        };
        let next = self.save(decision)?;
        let Next::Write(write) = next else { return Some(next) };
        if self.fault("killed before the write") {
            return None;
        }
        let reply = self.send(&write);
        stack = self.object.clone()?;
        let observed =
            Observed { stack: &stack, owner: OWNER, target, inputs, objects, secrets, is_suspect, reads: &reads };
        self.save(lifecycle::acknowledge(&observed, &write, reply, self.now))
    }

    fn answer(&mut self, read: &Read) -> Result<Answer, AwsError> {
        if *read == Read::CrdIsTerminating {
            let is_unreadable = self.fault("CRD unreadable");
            return Ok(Answer::CrdIsTerminating(if is_unreadable {
                Err("away".into())
            } else {
                Ok(self.crd_is_terminating)
            }));
        }
        if self.fault("throttled") {
            return Err(error(ErrorKind::Throttled));
        }
        let is_stale = self.stale.as_ref().is_some_and(|(since, _)| self.now < *since + MAX_STALENESS)
            && matches!(read, Read::Stack(_) | Read::ChangeSet { .. } | Read::Events { .. })
            && (self.fault("stale") || self.fault("stale"));
        let aws = self.stale.as_ref().filter(|_| is_stale).map_or(&self.aws, |(_, aws)| aws);
        let plans = |stack: &str| aws.find(stack).into_iter().flat_map(|stack| &stack.change_sets);
        Ok(match read {
            Read::Stack(stack) => {
                // A new stack is there at once. It is its status that lags.
                let live = aws.find(stack).or(self.aws.find(stack)).map(|stack| stack.live.clone());
                Answer::Stack(live.filter(|live| live.state != StackState::DeleteComplete))
            }
            Read::ChangeSet { stack, name } => {
                let found = plans(stack).find(|plan| plan.seen.id == *name || (plan.name == *name && !plan.has_run()));
                Answer::ChangeSet(found.map(|plan| plan.seen.clone()))
            }
            Read::FirstChangeSet { stack } => {
                Answer::FirstChangeSet(plans(stack).next().map(|plan| plan.seen.id.clone()))
            }
            Read::Events { .. } if self.events_are_denied => return Err(error(ErrorKind::Denied)),
            Read::Events { stack, window } => {
                let events = aws.find(stack).map_or(&[][..], |stack| &stack.events);
                Answer::Events(events[events.iter().rposition(window.is_first()).unwrap_or(0)..].to_vec())
            }
            Read::Findings(_) => Answer::Findings(Vec::new()),
            Read::Resources { stack } => Answer::Resources(Inventory {
                any_finished_early: aws.find(stack).unwrap().is_settling,
                ..Inventory::default()
            }),
            Read::Readiness { stack, .. } => Answer::Readiness(Some(vec![Checked {
                logical_id: "Table".into(),
                resource_type: "AWS::DynamoDB::Table".into(),
                deployed_at: Timestamp::default(),
                state: if aws.find(stack).unwrap().is_settling { ResourceState::Pending } else { ResourceState::Ready },
                is_absent: false,
                message: said(""),
            }])),
            other => panic!("nothing in the model calls for {other:?}"),
        })
    }

    fn send(&mut self, write: &Write) -> Result<Receipt, AwsError> {
        self.check_write(write);
        if self.fault("request lost") {
            return Err(error(ErrorKind::Unavailable));
        }
        let before = self.aws.clone();
        let reply = self.aws.write(write, self.now);
        self.stale = Some((self.now, before));
        self.log
            .push(format!("  -> {:?}", reply.as_ref().map(|_| self.aws.stacks.last().map(|stack| stack.live.state))));
        if self.fault("reply lost") { Err(error(ErrorKind::Unavailable)) } else { reply }
    }

    fn save(&mut self, Decision { status, next, .. }: Decision) -> Option<Next> {
        if self.fault("killed before the save") {
            return None;
        }
        let ready = status.condition(READY).map(|ready| ready.reason.clone()).unwrap_or_default();
        let attempt = status.last_attempt.as_ref().map(|attempt| (attempt.number, attempt.action, attempt.result));
        let (then, state) = (format!("{next:?}"), self.aws.stacks.last().map(|stack| stack.live.state));
        self.log.push(format!("{} {state:?}: {ready} {attempt:?} then {}", self.now, then.split('{').next().unwrap()));
        if next == Next::Release {
            self.check_release();
            self.object = None;
            return None;
        }
        self.check_status(&status);
        // Through JSON, as the API server stores it.
        self.object.as_mut()?.status = Some(serde_json::from_slice(&serde_json::to_vec(&status).unwrap()).unwrap());
        Some(next)
    }

    fn check_write(&self, write: &Write) {
        let object = self.object.as_ref().unwrap();
        assert!(!object.spec.suspend, "wrote while suspended");
        let (reference, token) = addressee(write);
        let Some(stack) = self.aws.find(reference).filter(|stack| stack.live.state != StackState::DeleteComplete)
        else {
            return;
        };
        let attempt = object.status.as_ref().and_then(|status| status.last_attempt.as_ref());
        assert!(
            token.is_empty() || attempt.is_some_and(|attempt| token.starts_with(&attempt.name)),
            "wrote before saving the intent"
        );
        if matches!(write, Write::DeleteChangeSet { .. }) {
            return;
        }
        assert!(stack.is_ours(), "wrote to a stack that is not ours");
        assert!(
            reference.starts_with("arn:") || matches!(write, Write::CreateChangeSet { creates_stack: true, .. }),
            "wrote by name"
        );
        match write {
            Write::DeleteStack { .. } => {
                assert!(!self.crd_is_terminating, "deleted a stack because the CRD was");
                let is_asked = object.metadata.deletion_timestamp.is_some()
                    && object.spec.deletion.policy == DeletionPolicy::Delete;
                assert!(is_asked || !stack.has_worked, "deleted a stack that had worked");
            }
            Write::CancelUpdate { .. } | Write::RollBack { .. } | Write::ContinueRollback { .. } => {
                assert_ne!(stack.deployed_by, "console", "cancelled or rolled back somebody else's update");
            }
            Write::ExecuteChangeSet { id, .. } if !stack.live.state.is_busy() => {
                let plan = stack
                    .change_sets
                    .iter()
                    .find(|plan| plan.seen.id == *id && plan.seen.state == ChangeSetState::Available);
                let undoes_a_hotfix = stack.template == "theirs" && stack.deployed_by == "console";
                let is_risky = plan.is_some_and(|plan| plan.seen.changes[0].may_replace || undoes_a_hotfix);
                assert!(
                    !is_risky || self.status().plan.is_some_and(|plan| self.approved.contains(&plan.id)),
                    "ran a risky plan unasked"
                );
            }
            _ => {}
        }
    }

    fn check_status(&self, status: &StackStatus) {
        let (object, before) = (self.object.as_ref().unwrap(), self.status());
        assert!(!(status.is(STALLED) && status.is(RECONCILING)));
        assert!(status.is(READY) || status.is(STALLED) || status.is(RECONCILING), "looks healthy to kstatus");
        let message = status.condition(STALLED).map_or("", |stalled| &stalled.message);
        assert!(
            !message.contains("Throttled in the model") && !message.contains("Unavailable in the model"),
            "stalled on an outage"
        );
        if !status.is(READY) {
            return;
        }
        assert_eq!(status.outputs.get("Template"), object.spec.template.inline.as_ref(), "Ready for other inputs");
        let stack = self.aws.find(status.stack_id.as_ref().unwrap()).unwrap();
        let is_disturbed = stack.events.iter().any(|event| event.token == "console");
        if !before.is(READY) && !is_disturbed {
            assert_eq!(Some(&stack.template), object.spec.template.inline.as_ref(), "Ready before it was deployed");
            assert!(stack.live.state.takes_any_update() && !stack.is_settling, "Ready without evidence");
        }
    }

    fn check_release(&mut self) {
        let object = self.object.as_ref().unwrap();
        assert!(object.metadata.deletion_timestamp.is_some());
        let is_untouched = self.status().last_attempt.is_none() && self.status().stack_id.is_none();
        let may_stay = self.crd_is_terminating || object.spec.deletion.policy == DeletionPolicy::Retain || is_untouched;
        assert!(
            may_stay || self.aws.present().is_none_or(|stack| !stack.is_ours()),
            "let go of a stack that still exists"
        );
    }
}

impl crate::aws::Stack {
    pub fn is_ours(&self) -> bool {
        let planner = || self.change_sets.first().map_or(Some(OWNER), |plan| plan.seen.owner.as_deref());
        (if self.deployed_by.is_empty() { planner() } else { self.live.owner.as_deref() }) == Some(OWNER)
    }
}

fn error(kind: ErrorKind) -> AwsError {
    AwsError {
        action: "cloudformation:Model",
        kind,
        code: String::new(),
        message: said(&format!("{kind:?} in the model")),
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() && std::env::var_os("HISTORY_SEED").is_some() {
            eprintln!("{}", self.log.join("\n"));
        }
    }
}
