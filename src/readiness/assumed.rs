//! Types that are taken to be usable once they are configured.

use crate::cloudformation::model::lists_type;

/// Types with no state to read, or one that settles within seconds. Some, such as IAM's, still
/// take a moment to be seen everywhere, and nothing can show when they are. The health of a target
/// group's targets is that of the application, which may be deployed by another stack.
pub const ASSUMED: &[(&str, &[&str])] = &[
    ("ApiGateway", &["Authorizer", "Deployment", "Method", "Model", "Resource"]),
    ("AutoScaling", &["LaunchConfiguration", "ScalingPolicy", "ScheduledAction"]),
    ("CloudFormation", &["CustomResource", "Macro", "WaitConditionHandle"]),
    ("CloudFront", &["CachePolicy", "OriginAccessControl"]),
    ("CloudWatch", &["Alarm", "Dashboard"]),
    ("CodeBuild", &["Project"]),
    ("CodeCommit", &["Repository"]),
    ("Cognito", &["UserPool", "UserPoolClient"]),
    (
        "EC2",
        &[
            "DHCPOptions",
            "EIP",
            "EIPAssociation",
            "InternetGateway",
            "LaunchTemplate",
            "NetworkAcl",
            "NetworkAclEntry",
            "Route",
            "RouteTable",
            "SecurityGroup",
            "SecurityGroupEgress",
            "SecurityGroupIngress",
            "Subnet",
            "SubnetNetworkAclAssociation",
            "SubnetRouteTableAssociation",
            "VPC",
            "VPCDHCPOptionsAssociation",
            "VPCGatewayAttachment",
        ],
    ),
    ("ECS", &["Cluster", "TaskDefinition"]),
    ("ElastiCache", &["ParameterGroup", "SubnetGroup"]),
    ("ElasticLoadBalancingV2", &["Listener", "ListenerRule", "TargetGroup"]),
    ("Events", &["EventBus", "EventBusPolicy", "Rule"]),
    ("IAM", &["Group", "InstanceProfile", "ManagedPolicy", "Policy", "Role", "RolePolicy", "User"]),
    ("IoT", &["Policy", "Thing"]),
    ("KMS", &["Alias", "Key"]),
    ("Lambda", &["Permission"]),
    ("Logs", &["LogGroup", "LogStream", "QueryDefinition", "ResourcePolicy"]),
    ("RDS", &["DBParameterGroup", "DBSubnetGroup"]),
    ("S3", &["Bucket", "BucketPolicy"]),
    ("SNS", &["Topic", "TopicPolicy"]),
    ("SQS", &["Queue", "QueuePolicy"]),
    ("SSM", &["Parameter"]),
    ("SecretsManager", &["Secret"]),
    ("ServiceCatalog", &["TagOption"]),
    ("WAFv2", &["WebACL"]),
];

pub(super) fn is_assumed(resource_type: &str) -> bool {
    // Express mode still waits for a custom resource's answer.
    resource_type.strip_prefix("Custom::").is_some_and(|name| !name.contains("::"))
        || lists_type(ASSUMED, resource_type)
}
