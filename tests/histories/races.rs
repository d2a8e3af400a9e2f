//! Single histories whose timing the random ones seldom hit.

use cfn_operator::api::READY;

use crate::driver::World;

fn ready_world() -> World {
    let mut world = World::new(0);
    while !world.status().is(READY) {
        world.reconcile();
        world.aws.advance(world.now);
    }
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
    world.pass(jiff::SignedDuration::from_mins(1));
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
    world.pass(jiff::SignedDuration::from_mins(1));
    let now = world.now;
    world.aws.present().unwrap().update_as_stranger("theirs", false, now);
    for _ in 0..10 {
        (0..5).for_each(|_| world.aws.advance(now));
        world.reconcile();
    }
    assert_eq!(world.status().condition(READY).unwrap().reason, "AwaitingApproval");
}
