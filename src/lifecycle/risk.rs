//! How much harm each change of a plan can do.

use std::collections::BTreeMap;

use crate::api::{Plan, PlannedChange, Risk};
use crate::cloudformation::model::{Change, NESTED_STACK, lists_type};

const MAX_PROPERTIES: usize = 8;

/// Types that hold what a template cannot make again: data, messages, keys, users or history.
#[rustfmt::skip]
pub const HOLDS_DATA: &[(&str, &[&str])] = &[
    ("APS", &["Workspace"]),
    ("AmazonMQ", &["Broker"]),
    ("Backup", &["BackupVault", "LogicallyAirGappedBackupVault"]),
    ("Cassandra", &["Keyspace", "Table"]),
    ("CloudTrail", &["EventDataStore"]),
    ("CodeArtifact", &["Domain", "Repository"]),
    ("CodeCommit", &["Repository"]),
    ("Cognito", &["IdentityPool", "UserPool"]),
    ("DSQL", &["Cluster"]),
    ("DirectoryService", &["MicrosoftAD", "SimpleAD"]),
    ("DocDB", &["DBCluster"]),
    ("DocDBElastic", &["Cluster"]),
    ("DynamoDB", &["GlobalTable", "Table"]),
    ("EC2", &["Instance", "Volume"]),
    ("ECR", &["PublicRepository", "Repository"]),
    ("EFS", &["FileSystem"]),
    ("EKS", &["Cluster"]),
    ("EMR", &["Cluster"]),
    ("ElastiCache", &["CacheCluster", "GlobalReplicationGroup", "ReplicationGroup", "ServerlessCache"]),
    ("Elasticsearch", &["Domain"]),
    ("Events", &["Archive"]),
    ("FSx", &["FileSystem", "Volume"]),
    ("Glue", &["Database", "Table"]),
    ("HealthLake", &["FHIRDatastore"]),
    ("KMS", &["Key", "ReplicaKey"]),
    ("Kendra", &["Index"]),
    ("Kinesis", &["Stream"]),
    ("KinesisVideo", &["Stream"]),
    ("Lightsail", &["Bucket", "Database", "Disk", "Instance"]),
    ("Logs", &["LogGroup", "LogStream"]),
    ("MSK", &["Cluster", "ServerlessCluster"]),
    ("MemoryDB", &["Cluster", "MultiRegionCluster"]),
    ("Neptune", &["DBCluster"]),
    ("NeptuneGraph", &["Graph"]),
    ("OpenSearchServerless", &["Collection"]),
    ("OpenSearchService", &["Domain"]),
    ("Organizations", &["Account"]),
    ("ACMPCA", &["CertificateAuthority"]),
    ("QLDB", &["Ledger"]),
    ("RDS", &["DBCluster", "DBInstance", "GlobalCluster"]),
    ("Redshift", &["Cluster"]),
    ("RedshiftServerless", &["Namespace"]),
    ("Route53", &["HostedZone"]),
    ("S3", &["Bucket"]),
    ("S3Express", &["DirectoryBucket"]),
    ("S3Tables", &["Table", "TableBucket"]),
    ("S3Vectors", &["Index", "VectorBucket"]),
    ("SDB", &["Domain"]),
    ("SQS", &["Queue"]),
    ("SageMaker", &["Domain", "FeatureGroup", "NotebookInstance"]),
    ("SecretsManager", &["Secret"]),
    ("Timestream", &["Database", "InfluxDBInstance", "Table"]),
];

pub(super) fn holds_data(resource_type: &str) -> bool {
    lists_type(HOLDS_DATA, resource_type)
}

fn risk(change: &Change) -> Option<Risk> {
    let may_destroy = change.may_replace || matches!(change.action.as_str(), "Remove" | "Dynamic");
    let is_unseen = change.resource_type == NESTED_STACK && change.is_opaque;
    match () {
        // A snapshot is not the resource: whatever used it is broken until somebody restores it.
        _ if may_destroy && !change.is_retained && (holds_data(&change.resource_type) || is_unseen) => {
            Some(Risk::DataLoss)
        }
        _ if may_destroy || (is_unseen && change.action == "Modify" && !change.only_tags) => Some(Risk::Destructive),
        _ => None,
    }
}

/// Every change, the riskiest first, with their counts. The rest of the plan is left for the gate.
pub fn assess(changes: &[Change]) -> Plan {
    let planned = changes.iter().map(|change| PlannedChange {
        action: match () {
            _ if change.will_replace => "Replace".into(),
            _ if change.may_replace => "MayReplace".into(),
            _ => change.action.clone(),
        },
        logical_id: change.logical_id.clone(),
        resource_type: change.resource_type.clone(),
        risk: risk(change),
        retained: change.is_retained,
        properties: change.properties.iter().take(MAX_PROPERTIES).cloned().collect(),
    });
    let mut changes: Vec<_> = planned.collect();
    changes.sort_by(|a, b| (b.risk, &a.logical_id, &a.action).cmp(&(a.risk, &b.logical_id, &b.action)));
    let mut counts = BTreeMap::new();
    changes.iter().for_each(|change| *counts.entry(change.action.clone()).or_default() += 1);
    Plan { counts, changes, ..Plan::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_change_that_may_destroy_unretained_data_is_a_data_loss() {
        let change = |action: &str, kind: &str| Change {
            action: action.into(),
            resource_type: format!("AWS::{kind}"),
            ..Change::default()
        };
        let replace = |kind| Change { may_replace: true, ..change("Modify", kind) };
        let unseen = |action| Change { is_opaque: true, ..change(action, "CloudFormation::Stack") };
        for (change, expected) in [
            (replace("RDS::DBInstance"), Some(Risk::DataLoss)),
            (change("Remove", "S3::Bucket"), Some(Risk::DataLoss)),
            (unseen("Remove"), Some(Risk::DataLoss)),
            (Change { is_retained: true, ..change("Remove", "S3::Bucket") }, Some(Risk::Destructive)),
            (replace("ECS::TaskDefinition"), Some(Risk::Destructive)),
            (change("Remove", "SNS::Topic"), Some(Risk::Destructive)),
            (unseen("Modify"), Some(Risk::Destructive)),
            (unseen("Add"), None),
            (change("Modify", "RDS::DBInstance"), None),
        ] {
            assert_eq!(risk(&change), expected, "{change:?}");
        }
    }
}
