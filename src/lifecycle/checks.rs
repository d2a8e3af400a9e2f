//! CloudFormation's warning checks, each of which is skipped in silence without its IAM permissions.

use crate::aws::Permission;
use crate::cloudformation::model::Change;
use crate::text;

/// Each costs a call to IAM's policy simulator, or two.
const MAX_SIMULATIONS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WarningCheck {
    pub name: &'static str,
    pub actions: &'static [&'static str],
}

impl WarningCheck {
    /// What to tell a person of IAM's answer about the check's actions on `resource`, unless it allows them.
    pub fn doubt(&self, resource: &str, permission: &Permission) -> Option<String> {
        let name = self.name;
        match permission {
            Permission::Allowed => None,
            Permission::Denied(actions) => Some(format!(
                "The {name} check probably did not run: IAM denies {} on {resource}.",
                text::list(actions, 5)
            )),
            Permission::Unknown(why) => Some(format!("Whether the {name} check could run is unknown: {why}.")),
        }
    }
}

const BUCKET: WarningCheck = WarningCheck { name: "bucket emptiness", actions: &["s3:ListBucket"] };
const REPOSITORY: WarningCheck = WarningCheck { name: "ECR repository emptiness", actions: &["ecr:ListImages"] };
const RECORDER: WarningCheck =
    WarningCheck { name: "Config recorder conflict", actions: &["config:ListConfigurationRecorders"] };
const QUOTA: WarningCheck = WarningCheck {
    name: "service quota",
    actions: &[
        "servicequotas:GetServiceQuota",
        "cloudwatch:GetMetricData",
        "lambda:GetAccountSettings",
        "ec2:DescribeSecurityGroups",
        "iam:GetAccountSummary",
    ],
};

pub const WARNING_CHECKS: [WarningCheck; 4] = [BUCKET, REPOSITORY, RECORDER, QUOTA];

/// The first few checks that these changes call for, each with the ARN that it needs its actions on.
pub fn relevant_checks(changes: &[Change], stack_id: &str) -> Vec<(WarningCheck, String)> {
    let ["arn", partition, _, region, account, ..] = stack_id.split(':').collect::<Vec<_>>()[..] else {
        return Vec::new();
    };
    let mut relevant = Vec::new();
    for change in changes {
        let (adds, deletes) =
            (change.action == "Add", (change.action == "Remove" || change.may_replace) && !change.is_retained);
        let name = &change.physical_id;
        let own = match change.resource_type.as_str() {
            "AWS::S3::Bucket" if deletes => Some((BUCKET, format!("arn:{partition}:s3:::{name}"))),
            "AWS::ECR::Repository" if deletes => {
                Some((REPOSITORY, format!("arn:{partition}:ecr:{region}:{account}:repository/{name}")))
            }
            "AWS::Config::ConfigRule" | "AWS::Config::ConfigurationRecorder" if adds => Some((RECORDER, "*".into())),
            _ => None,
        };
        for check in own.into_iter().chain(adds.then(|| (QUOTA, "*".into()))) {
            if !relevant.contains(&check) {
                relevant.push(check);
            }
        }
    }
    relevant.truncate(MAX_SIMULATIONS);
    relevant
}
