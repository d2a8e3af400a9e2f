//! Single histories whose timing the random ones seldom hit.

use cfn_operator::api::{CONFIGURED, Mode, READY, STALLED};
use jiff::SignedDuration;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use crate::driver::World;

fn run_until(world: &mut World, is_done: impl Fn(&mut World) -> bool) {
    while !is_done(world) {
        world.reconcile();
        world.aws.advance(world.now);
    }
}

fn ready_world() -> World {
    let mut world = World::new(0);
    run_until(&mut world, |world| world.status().is(READY));
    world
}

#[test]
fn an_edit_takes_ready_away_though_the_look_that_a_sweep_asked_for_gets_no_turn_or_no_answer() {
    for fault in ["no turn", "throttled"] {
        let mut world = ready_world();
        (world.is_swept, world.certain_fault) = (true, fault);
        world.edit(|spec| spec.template.inline = Some("v1".into()));
        world.reconcile();
        assert_eq!((world.status().observed_generation, world.status().is(READY)), (2, false), "{fault}");
    }
}

#[test]
fn somebody_else_s_import_holds_up_the_next_plan() {
    let mut world = ready_world();
    world.pass(SignedDuration::from_mins(1));
    let now = world.now;
    let stack = world.aws.present().unwrap();
    let earlier = stack.events.len();
    stack.update_as_stranger("theirs", false, now);
    (0..5).for_each(|_| world.aws.advance(now));
    for event in &mut world.aws.present().unwrap().events[earlier..] {
        event.status = event.status.replace("UPDATE_IN_PROGRESS", "IMPORT_IN_PROGRESS");
    }
    world.is_swept = true;
    world.reconcile();
    assert!(world.status().updated_by_others);
}

#[test]
fn a_hotfix_between_the_saved_intent_and_its_change_set_holds_up_the_plan() {
    let mut world = ready_world();
    world.edit(|spec| spec.template.inline = Some("v1".into()));
    world.certain_fault = "killed before the write";
    world.reconcile();
    (world.certain_fault, world.stale) = ("", None);
    world.pass(SignedDuration::from_mins(1));
    let now = world.now;
    world.aws.present().unwrap().update_as_stranger("theirs", false, now);
    for _ in 0..10 {
        (0..5).for_each(|_| world.aws.advance(now));
        world.reconcile();
    }
    assert_eq!(ready_reason(&world), "AwaitingApproval");
}

fn ready_reason(world: &World) -> String {
    world.status().condition(READY).unwrap().reason.clone()
}

fn stalled_world() -> World {
    let mut world = ready_world();
    world.edit(|spec| spec.template.inline = Some("v1 fails".into()));
    run_until(&mut world, |world| world.status().is(STALLED));
    world
}

#[test]
fn a_fix_that_makes_no_new_generation_lifts_the_stall_before_it_gets_a_turn() {
    let mut world = stalled_world();
    (world.certain_fault, world.is_swept) = ("no turn", true);
    world.reconcile();
    assert_eq!(ready_reason(&world), "DeploymentFailed");

    world.is_swept = false;
    world.object.as_mut().unwrap().spec.template.inline = Some("v2".into());
    world.reconcile();
    assert_eq!(ready_reason(&world), "Planning");
}

#[test]
fn a_longer_timeout_lifts_the_stall_before_it_gets_a_turn() {
    let mut world = World::new(0);
    world.edit(|spec| spec.mode = Mode::Express);
    while !world.status().is(CONFIGURED) {
        world.aws.advance(world.now);
        world.reconcile();
    }
    world.aws.present().unwrap().is_settling = true;
    world.pass(SignedDuration::from_hours(2));
    world.reconcile();
    assert_eq!(ready_reason(&world), "ReadinessTimeout");

    world.certain_fault = "no turn";
    world.edit(|spec| spec.readiness.timeout.0 = SignedDuration::from_hours(3));
    world.reconcile();
    assert_eq!(ready_reason(&world), "Stabilizing");
}

#[test]
fn an_approved_plan_no_longer_asks_for_an_approval_while_it_waits_for_a_turn() {
    let mut world = ready_world();
    world.edit(|spec| spec.template.inline = Some("v1 replaces".into()));
    run_until(&mut world, World::approve);
    world.certain_fault = "no turn";
    world.reconcile();
    assert_eq!(ready_reason(&world), "Planning");
    world.certain_fault = "";
    world.reconcile();
    assert_eq!(ready_reason(&world), "Deploying");
}

#[test]
fn throttling_never_releases_a_stack_whose_status_was_lost() {
    let mut world = ready_world();
    let object = world.object.as_mut().unwrap();
    (object.status, object.metadata.deletion_timestamp) = (None, Some(Time(world.now)));
    world.pass(SignedDuration::from_mins(5));
    world.certain_fault = "throttled";
    world.reconcile();
    assert_eq!(ready_reason(&world), "AWSUnavailable");
}
