//! Several resources in one call.

use cfn_operator::readiness::Verdict;

use crate::kinds::{KINDS, kind};
use crate::support::*;

#[tokio::test]
async fn one_more_than_a_batch_takes_two_calls() {
    let batched: Vec<_> = KINDS.iter().filter(|kind| kind.probe().batch > 1).collect();
    assert_eq!(batched.len(), 12);
    for kind in batched {
        let (probe, id) = (kind.probe(), |n| format!("{}-x{n}", kind.id));
        let mut case = Case::new((0..=probe.batch).map(|n| created(kind.name, &id(n))).collect()).await;
        case.reply(probe.actions[0], &kind.ready());
        // The reply describes another resource, which must be taken for none of these.
        assert!(case.round(0).await.iter().all(|verdict| *verdict == Verdict::Missing), "{}", kind.name);
        let mut sizes: Vec<_> = case.requests(probe.actions[0]).iter().map(|sent| sent.matches("-x").count()).collect();
        sizes.sort();
        assert_eq!(sizes, [1, probe.batch], "{}", kind.name);
    }
}

#[tokio::test]
async fn services_share_a_call_only_within_a_cluster() {
    let ids = ["shop/web", "blog/web", "shop/api"].map(|id| format!("arn:aws:ecs:us-east-1:1:service/{id}"));
    let (service, mut case) =
        (kind("ECS::Service"), Case::new(ids.iter().map(|id| created("ECS::Service", id)).collect()).await);
    case.reply_if("DescribeServices", r#""cluster":"shop""#, &service.pending());
    case.reply_if("DescribeServices", r#""cluster":"blog""#, &service.reading("FAILED", ""));
    case.reply("ListServiceDeployments", "{}");
    for (verdict, expected) in case.round(0).await.iter().zip(["Pending", "Failed", "Missing"]) {
        assert_verdict(verdict, expected, service.name);
    }
    assert_eq!(case.requests("ecs:DescribeServices").len(), 2);
}

#[tokio::test]
async fn one_bad_id_does_not_fail_its_batch() {
    for (name, error, expected) in [
        ("EC2::Instance", "!400 InvalidInstanceID.NotFound", "Missing"),
        ("EC2::Instance", "!400 InvalidInstanceID.Malformed", "CannotVerify"),
        ("ElasticLoadBalancingV2::LoadBalancer", "!400 LoadBalancerNotFound", "Missing"),
    ] {
        let (kind, mut resources) = (kind(name), vec![created(name, "bad")]);
        resources.extend(vec![kind.resource(); 15]);
        let (action, mut case) = (kind.probe().actions[0], Case::new(resources).await);
        case.reply(action, &kind.ready());
        case.reply_if(action, "=bad", error);
        let verdicts = case.round(0).await;
        assert_verdict(&verdicts[0], expected, name);
        assert_eq!(verdicts[1..], vec![Verdict::Ready; 15]);
        assert_eq!(case.requests(action).len(), 9, "halving finds one in 16");
    }
}

#[tokio::test]
async fn a_denied_follow_up_spares_the_rest_of_its_batch() {
    let volume = kind("EC2::Volume");
    let mut case = Case::new(vec![updated(volume.resource()), volume.resource()]).await;
    case.reply("DescribeVolumes", &volume.ready());
    case.deny("ec2:DescribeVolumesModifications");
    let verdicts = case.round(0).await;
    assert_verdict(&verdicts[0], "CannotVerify ec2:DescribeVolumesModifications", volume.name);
    assert_eq!(verdicts[1], Verdict::Ready);
}

#[tokio::test]
async fn a_resource_on_a_later_page_is_found() {
    let gateway = kind("EC2::NatGateway");
    let mut case = gateway.case(gateway.resource(), "<natGatewaySet/><nextToken>more</nextToken>").await;
    case.reply_if("DescribeNatGateways", "NextToken=more", &gateway.ready());
    assert_eq!(case.round(0).await, [Verdict::Ready]);
}

#[tokio::test]
async fn a_round_takes_a_turn_for_every_sixteen_calls_and_reaches_each_resource_once() {
    let table = kind("DynamoDB::Table");
    let mut case = Case::new((0..40).map(|n| created(table.name, &format!("table{n}"))).collect()).await;
    case.reply("DescribeTable", &table.pending());
    for round in 1..=2 {
        case.round(0).await.iter().for_each(|verdict| assert_verdict(verdict, "Pending", table.name));
        assert_eq!((case.turns, case.requests("dynamodb:DescribeTable").len()), (3 * round, 40 * round));
    }
}
