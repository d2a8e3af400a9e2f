//! Random histories. `driver` checks the rules at each step; here, each has to settle once the faults stop.

use std::collections::HashMap;

use cfn_operator::api::{self, DeletionPolicy, Mode, READY, RollbackPolicy, STALLED};
use cfn_operator::cloudformation::model::StackState;
use cfn_operator::lifecycle::Next;
use jiff::SignedDuration;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;

use crate::driver::World;

const THREADS: usize = 4;
const BEHAVIOURS: [&str; 9] = ["", "", "", "", "fails", "throttled", "sticks", "replaces", "invalid"];

struct History {
    world: World,
    /// How often each template may be executed, by what was asked for and what others did.
    allowed: HashMap<String, usize>,
    templates: Vec<String>,
    is_disturbed: bool,
}

#[test]
fn every_history_keeps_the_rules_and_settles() {
    let number = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().unwrap());
    let seeds = number("HISTORY_SEED").map_or(0..number("HISTORIES").unwrap_or(2000), |seed| seed..seed + 1);
    let mut endings = HashMap::<String, usize>::new();
    let run = |seed| (seed, std::panic::catch_unwind(|| History::new(seed).run()));
    let results: Vec<_> = std::thread::scope(|scope| {
        let share = |first| seeds.clone().skip(first).step_by(THREADS);
        let threads: Vec<_> =
            (0..THREADS).map(share).map(|seeds| scope.spawn(move || seeds.map(run).collect::<Vec<_>>())).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    let mut broken = Vec::new();
    for (seed, result) in results {
        match result {
            Ok(ending) => *endings.entry(ending).or_default() += 1,
            Err(panic) => {
                let rule = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
                broken.push(format!(
                    "HISTORY_SEED={seed}: {}",
                    rule.unwrap_or_default().lines().next().unwrap_or_default()
                ));
            }
        }
    }
    assert!(broken.is_empty(), "run one of these to see its steps:\n{}", broken.join("\n"));
    // Histories that all end alike would prove little.
    for ending in ["gone", "Verified", "StabilizedByCloudFormation", "DeploymentFailed", "PlanFailed", "NotOwned"] {
        assert!(
            seeds.end - seeds.start < 1000 || endings.contains_key(ending),
            "no history ended {ending}: {endings:?}"
        );
    }
}

impl History {
    fn new(seed: u64) -> Self {
        let mut history =
            Self { world: World::new(seed), allowed: HashMap::new(), templates: Vec::new(), is_disturbed: false };
        let world = &mut history.world;
        world.fault_rate = [0.0, 0.05, 0.15][world.rng.usize(..3)];
        world.events_are_denied = world.rng.u8(..10) == 0;
        world.aws.is_obstructed = world.rng.bool();
        if world.rng.u8(..20) == 0 {
            let takes_over = world.rng.bool();
            world.aws.new_stack(world.now).update_as_stranger("theirs", takes_over, world.now);
        }
        history.new_template();
        history
    }

    fn run(mut self) -> String {
        for _ in 0..self.world.rng.usize(10..120) {
            match self.world.rng.u8(..100) {
                0..50 => drop(self.world.reconcile()),
                50..53 => drop(self.world.approve()),
                53..55 => self.world.is_swept = true,
                55..80 => self.world.aws.advance(self.world.now),
                80..86 => {
                    let seconds = [1, 6, 40][self.world.rng.usize(..3)];
                    self.world.pass(SignedDuration::from_secs(seconds));
                }
                86..91 => self.new_template(),
                _ => self.interfere(),
            }
            self.check_executions();
        }
        self.settle()
    }

    fn allow_a_deployment(&mut self) {
        let Some(object) = &self.world.object else { return };
        let template = object.spec.template.inline.clone().unwrap();
        let tries = if template.contains("throttled") { 1 + object.spec.retries as usize } else { 1 };
        *self.allowed.entry(template).or_default() += tries;
    }

    fn new_template(&mut self) {
        let rng = &mut self.world.rng;
        let template = match rng.choice(&self.templates).filter(|_| rng.u8(..3) == 0) {
            Some(earlier) => earlier.clone(),
            None => format!("v{} {}", self.templates.len(), rng.choice(BEHAVIOURS).unwrap()),
        };
        self.templates.push(template.clone());
        self.world.edit(|spec| spec.template.inline = Some(template));
        self.allow_a_deployment();
    }

    fn interfere(&mut self) {
        let world = &mut self.world;
        let (choice, coin, now) = (world.rng.u8(..24), world.rng.bool(), world.now);
        let number = world.status().last_attempt.map_or(0, |attempt| attempt.number);
        let Some(object) = &mut world.object else { return };
        world.log.push(format!("interference {choice} {coin}"));
        match choice {
            0..4 => world.edit(|spec| spec.mode = if coin { Mode::Express } else { Mode::Standard }),
            4..8 => world.edit(|spec| {
                spec.rollback.policy = if coin { RollbackPolicy::Never } else { RollbackPolicy::OnFailure }
            }),
            8 => world.edit(|spec| spec.suspend = coin),
            9 => world
                .edit(|spec| spec.deletion.policy = if coin { DeletionPolicy::Retain } else { DeletionPolicy::Delete }),
            10 => world.edit(|spec| spec.termination_protection = Some(coin)),
            11 => world.edit(|spec| spec.cancel_after = coin.then_some(api::Duration(SignedDuration::from_secs(5)))),
            12 => drop(object.annotations_mut().insert(api::CANCEL.into(), number.to_string())),
            13..16 => world.aws.is_obstructed = coin,
            16 | 17 => {
                world.crd_is_terminating |= choice == 16 && coin;
                object.metadata.deletion_timestamp.get_or_insert(Time(now));
                world.edit(|_| {});
            }
            18 => {
                object.annotations_mut().insert(api::REQUESTED_AT.into(), now.to_string());
                self.allow_a_deployment();
            }
            // A status lost in the very moment of a write would leave nothing to go by.
            19 if coin && object.status.as_ref().is_some_and(|status| status.stack_id.is_some()) => {
                object.status = None;
                world.stale = None;
                self.is_disturbed = true;
                self.allow_a_deployment();
            }
            _ => self.act_as_stranger(choice, coin),
        }
    }

    fn act_as_stranger(&mut self, choice: u8, coin: bool) {
        self.world.pass(SignedDuration::from_millis(50));
        let now = self.world.now;
        let Some(stack) = self.world.aws.present().filter(|stack| stack.live.state.takes_any_update()) else { return };
        match choice {
            20 if coin => stack.delete_as_stranger(now),
            21 => stack.update_as_stranger(if coin { "theirs sticks" } else { "theirs fails" }, false, now),
            _ => stack.update_as_stranger("theirs", choice == 22 && coin, now),
        }
        // No client can guard against a stale read of what somebody else has just done.
        self.world.stale = None;
        self.is_disturbed = true;
        self.allow_a_deployment();
    }

    fn check_executions(&self) {
        let executions = &self.world.aws.executions;
        let Some(template) = executions.last() else { return };
        let count = executions.iter().filter(|executed| *executed == template).count();
        assert!(count <= self.allowed[template], "{template:?} was executed {count} times");
    }

    /// Follows each reconcile's own wish for the next, as the controller does.
    fn settle(mut self) -> String {
        let world = &mut self.world;
        world.log.push("the faults stop".into());
        (world.fault_rate, world.aws.is_obstructed) = (0.0, false);
        world.edit(|spec| (spec.suspend, spec.termination_protection) = (false, Some(false)));
        let mut quiet = 0;
        for _ in 0..300 {
            self.world.aws.advance(self.world.now);
            let Some(next) = self.world.reconcile() else { return "gone".into() };
            self.check_executions();
            quiet = if self.world.status().is(STALLED) { quiet + 1 } else { 0 };
            let next = match next {
                Next::Poll(wait) | Next::Follow { wait, .. } => Next::After(wait),
                next => next,
            };
            match next {
                Next::Idle if self.world.approve() => {}
                Next::After(wait) if quiet < 30 => self.world.pass(wait.try_into().unwrap()),
                Next::Retry | Next::Recheck if quiet < 30 => self.world.pass(SignedDuration::from_secs(5)),
                // Planning goes on behind a stall, and may be caught in the middle.
                Next::After(wait) if wait.as_secs() < 5 => self.world.pass(wait.try_into().unwrap()),
                _ => return self.ending(),
            }
        }
        panic!("it never settled")
    }

    fn ending(mut self) -> String {
        let (object, status) = (self.world.object.clone().unwrap(), self.world.status());
        assert!(object.metadata.deletion_timestamp.is_none(), "the finalizer hangs");
        let template = object.spec.template.inline.unwrap();
        let reason = status.condition(READY).unwrap().reason.clone();
        let is_faulty = ["fails", "throttled", "sticks", "invalid"].iter().any(|word| template.contains(word));
        let was_cancelled = status.last_attempt.as_ref().is_some_and(|attempt| attempt.cancellation.is_some());
        let stack = self.world.aws.present().cloned();
        let is_theirs = stack.as_ref().is_some_and(|stack| !stack.is_ours() || stack.deployed_by == "console");
        let is_excused = is_faulty || was_cancelled || is_theirs || reason == "ReplacementNeedsRollback";
        let lost_its_removal =
            self.is_disturbed && stack.as_ref().is_some_and(|stack| stack.live.state == StackState::DeleteFailed);
        assert!(status.is(READY) || (status.is(STALLED) && (is_excused || lost_its_removal)), "it ended {reason}");

        if let Some(stack) = stack.filter(|_| !self.is_disturbed && !is_theirs) {
            assert_ne!(stack.live.state, StackState::UpdateRollbackFailed, "the rollback was left stuck");
            let kept = usize::from(stack.live.state == StackState::ReviewInProgress);
            assert!(
                stack.change_sets.iter().filter(|plan| !plan.has_run()).count() <= kept,
                "a change set was left behind"
            );
        }
        reason
    }
}
