//! Holds today's rules against recorded answers of a real driver.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use cuda_params::{Ground, Limits, Rule, host};
use differential::kinds::{KINDS, Kind, Quota};
use differential::rig::Rig;
use differential::tally::{Finding, Tally};

/// Rules about views and samplers, whole batches, a call that takes no block, what kernels do, and types that need a newer GPU.
const NOT_IN_ANY_CASE: &[Rule] = &[
    Rule::BufferTooShort,
    Rule::ElementSize,
    Rule::BatchDependency,
    Rule::BatchNullStream,
    Rule::PitchedElementSize,
    Rule::IntegerNotNormalizable,
    Rule::TensorStoreTail,
    Rule::TensorOverlap,
    Rule::TensorDirection,
    Rule::TensorCorner,
    Rule::Im2colStore,
    Rule::TensorPacking,
    Rule::NegativeFd,
    Rule::HandleOrName,
    Rule::NamedKmtHandle,
    Rule::NeedsDedicated,
    Rule::LaunchLimit,
    Rule::ImportKind,
    Rule::PastImport,
    Rule::ImportedLevelCount,
    Rule::ImportedArrayFlag,
    Rule::LinearTiling,
    Rule::AlreadyRegistered,
    Rule::CannotRegister,
];

fn tally(text: &str) -> Tally {
    let mut tally = Tally::default();
    text.lines().for_each(|line| tally.add(line).unwrap());
    tally
}

static RECORDED: LazyLock<Tally> = LazyLock::new(|| tally(include_str!("answers.txt")));

fn disagreements(tally: &Tally) -> usize {
    tally.count(|group| group.finding == Finding::Disagreement)
}

#[test]
fn the_rules_agree_with_the_recorded_driver() {
    assert_eq!(disagreements(&RECORDED), 0, "{}", *RECORDED);
    for kind in KINDS {
        let accepted = RECORDED.count(|group| group.kind == kind.name && group.refusal.is_none());
        assert!(accepted >= 100, "only {accepted} {} cases are accepted", kind.name);
    }
}

#[test]
fn the_recorded_device_has_the_limits_of_sm_90() {
    assert_eq!(RECORDED.device.as_ref().map(|(_, limits)| limits), Some(&Limits::SM_90));
}

#[test]
fn each_rule_fires_as_its_ground_says() {
    for &rule in Rule::ALL {
        let [refused, stricter] =
            [Finding::BothRefuse, Finding::Stricter].map(|how| RECORDED.fired(rule, how));
        match rule.ground() {
            _ if NOT_IN_ANY_CASE.contains(&rule) => {
                assert_eq!(refused + stricter, 0, "{rule:?} is not exempt")
            }
            Ground::Request => {}
            Ground::Refused => assert!(refused > 0, "the driver never refused {rule:?}"),
            _ => assert!(stricter > 0, "the driver never took what {rule:?} refuses"),
        }
    }
}

#[test]
fn an_answer_that_contradicts_the_rules_is_a_disagreement() {
    let device = &RECORDED.device.as_ref().unwrap().0;
    let found = |width: &str, channels: &str, answer: &str| {
        disagreements(&tally(&format!("{device}\narray2d *2 {width} *4 20 {channels} *4 = {answer}")))
    };
    assert_eq!(found("10 0", "1", "verified"), 0);
    assert_eq!(found("10 0", "1", "refused 1"), 1);
    assert_eq!(found("10 0", "1", "wrong bytes differ: 1"), 1);
    assert_eq!(found("10 0", "1", ""), 1, "a crash");
    assert_eq!(found("10 0", "3", "refused 1"), 0);
    assert_eq!(found("10 0", "3", "accepted"), 1);
    assert_eq!(found("10 1", "1", "accepted"), 0, "a stricter rule");
}

#[test]
fn a_damaged_line_is_an_error() {
    let device = &RECORDED.device.as_ref().unwrap().0;
    for line in [
        "fill",
        "nothing 0 = accepted",
        "fill 0 = accepted",
        "fill zz = accepted",
        "fill *12 = maybe",
        "fill 9 *11 = accepted",
    ] {
        assert!(tally(device).add(line).is_err(), "{line}");
    }
}

/// Keeps the runner itself working. The host back end is laxer than a driver, so only one direction counts.
#[test]
fn the_host_back_end_runs_whatever_the_rules_pass() {
    let run = |kind: &Kind| {
        let quota = Quota { cases: 300, deadline: Instant::now() + Duration::from_secs(3600) };
        let mut lines = Vec::new();
        kind.run(Rig::new(host::driver()).unwrap(), 1, quota, &mut lines).unwrap();
        tally(&String::from_utf8(lines).unwrap())
    };
    for kind in KINDS {
        let tally = run(kind);
        assert_eq!(
            tally.count(|group| group.refusal.is_none() && group.finding >= Finding::Skipped),
            0,
            "{tally}"
        );
        assert!(tally.count(|group| group.refusal.is_none()) >= 90, "{tally}");
    }
}
