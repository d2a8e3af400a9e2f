//! When to look again.

use std::time::Duration;

use jiff::Timestamp;

use super::Next;

const SLOWEST: f64 = 30.0;

pub(super) fn elapsed(since: Timestamp, now: Timestamp) -> Duration {
    now.duration_since(since).try_into().unwrap_or_default()
}

/// For a wait of unknown length: its end is seen within a second, or within a tenth of the wait.
pub(super) fn poll(since: Timestamp, now: Timestamp) -> Next {
    let age = elapsed(since, now).as_secs_f64();
    Next::Poll(Duration::from_secs_f64((0.25 + age / 2.0).min(0.8).max(age * 0.08).min(SLOWEST)))
}

/// The pause before the next look at a change set. `last` is how long the one before was seen to take.
pub(super) fn for_plan(age: Duration, last: Duration) -> Duration {
    // It was ready a little before it was seen. Without this the estimate could only ever grow.
    let (age, expected) = (age.as_secs_f64(), last.as_secs_f64() * 0.92);
    let usual = if age + 0.5 < expected { 2.0 } else { 0.4 };
    closing_in(age, expected, 0.2, (age / 10.0).clamp(usual, SLOWEST))
}

/// The pause before the next look at an operation. `last` is how long the one before took.
pub(super) fn for_operation(age: Duration, last: Duration) -> Duration {
    let age = age.as_secs_f64();
    let usual = (0.45 * age.sqrt()).clamp(1.0, 1.95).max(age / 60.0).min(SLOWEST);
    closing_in(age, last.as_secs_f64() + 0.02, (usual / 5.0).max(0.3), usual)
}

/// Pauses shrink from `usual` to `least` as `expected` comes nearer, one ends right at it, and then they grow.
fn closing_in(age: f64, expected: f64, least: f64, usual: f64) -> Duration {
    let ahead = expected - age;
    let pause = (least + ahead.abs() / 2.0).min(usual);
    Duration::from_secs_f64(if (0.05..pause + least).contains(&ahead) { ahead } else { pause })
}

/// How long a list that is shared with others may stand in for a look at the stack itself.
pub(super) fn while_listed(age: Duration) -> Duration {
    age.clamp(Duration::from_secs(30), Duration::from_secs(600))
}

/// What is left of the pause after a failure that `earlier` others came before: 5 s, doubling up to an hour.
pub(super) fn back_off(failed_at: Timestamp, earlier: u32, now: Timestamp) -> Option<Next> {
    let pause = Duration::from_secs((5 << earlier.min(10)).min(3600));
    pause.checked_sub(elapsed(failed_at, now)).filter(|left| !left.is_zero()).map(Next::After)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The calls of an update that are not polls. An end-to-end test lists them.
    const OTHER_CALLS: usize = 7;
    const REPLY: f64 = 0.03;

    /// How many looks it takes to see the end of something, and how late that is seen.
    fn watch(length: f64, pause: impl Fn(Duration) -> Duration) -> (usize, f64) {
        let (mut age, mut looks) = (0.0, 0);
        loop {
            age += pause(Duration::from_secs_f64(age)).as_secs_f64();
            looks += 1;
            if age >= length {
                return (looks, age - length);
            }
            age += REPLY;
        }
    }

    fn operation(length: f64, last: f64) -> (usize, f64) {
        watch(length, |age| for_operation(age, Duration::from_secs_f64(last)))
    }

    fn plan(length: f64, last: f64) -> (usize, f64) {
        watch(length, |age| for_plan(age, Duration::from_secs_f64(last)))
    }

    fn tenths(up_to: u32) -> impl Iterator<Item = f64> {
        (0..=up_to * 10).map(|tenths| f64::from(tenths) / 10.0)
    }

    #[test]
    fn an_update_of_61_seconds_takes_at_most_50_calls_however_long_the_last_one_was() {
        let plan_looks = tenths(3).filter(|last| *last >= 2.0).map(|last| plan(2.0, last).0).max().unwrap();
        for last in tenths(120) {
            let calls = OTHER_CALLS + plan_looks + operation(61.0, last).0;
            assert!(calls <= 50, "{calls} calls after one of {last} s");
        }
    }

    #[test]
    fn an_operation_as_long_as_the_last_is_seen_to_end_at_once() {
        for length in tenths(600).filter(|length| *length >= 1.0) {
            assert!(operation(length, length).1 < 0.05, "{length} s");
        }
    }

    #[test]
    fn the_end_of_any_operation_is_seen_within_2_4_seconds_or_a_fiftieth_of_its_length() {
        for (length, last) in tenths(300).flat_map(|length| [0.0, 7.0, 61.0, 900.0].map(|last| (length, last))) {
            let late = operation(length, last).1;
            assert!(late <= (length / 50.0).max(2.4), "{late} s after {length} s, following {last} s");
        }
    }

    #[test]
    fn an_operation_of_an_hour_takes_under_300_looks() {
        assert!(operation(3600.0, 0.0).0 < 300 && operation(3600.0, 3600.0).0 < 300);
    }

    #[test]
    fn the_estimate_of_a_plan_s_length_settles_near_the_truth_from_either_side() {
        for (length, first) in [(2.0, 0.0), (2.0, 30.0), (6.0, 2.0)] {
            // The reads that follow a look are counted into what was seen.
            let last = (0..8).fold(first, |last, _| length + plan(length, last).1 + REPLY);
            assert!(plan(length, last).1 <= 0.35, "{length} s, estimated at {last} s");
        }
    }

    #[test]
    fn the_end_of_another_wait_is_seen_within_a_second_or_a_tenth_of_it() {
        let pause = |age| match poll(Timestamp::UNIX_EPOCH, Timestamp::UNIX_EPOCH + age) {
            Next::Poll(pause) => pause,
            other => panic!("{other:?} is no poll"),
        };
        for length in tenths(900) {
            assert!(watch(length, pause).1 + 3.0 * REPLY <= (length / 10.0).max(1.0), "{length} s");
        }
    }
}
