//! The caller's own way into AWS.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use aws_config::{BehaviorVersion, Region, SdkConfig, retry::RetryConfig, timeout::TimeoutConfig};
use aws_credential_types::provider::ProvideCredentials;

#[derive(clap::Args)]
#[command(next_help_heading = "AWS")]
#[group(id = "aws")]
pub struct Args {
    /// The AWS region [default: the Stack's, or else that of your AWS settings]
    #[arg(long)]
    pub region: Option<String>,

    /// The AWS profile to use
    #[arg(long)]
    pub profile: Option<String>,
}

impl Args {
    /// `region` is the Stack's, if it has one.
    pub async fn config(&self, region: Option<&str>) -> Result<SdkConfig> {
        let timeouts =
            TimeoutConfig::builder().connect_timeout(Duration::from_secs(5)).operation_timeout(Duration::from_secs(60));
        let mut loader = aws_config::defaults(BehaviorVersion::latest())
            .retry_config(RetryConfig::standard().with_max_attempts(4))
            .timeout_config(timeouts.build());
        if let Some(profile) = &self.profile {
            loader = loader.profile_name(profile);
        }
        if let Some(region) = self.region.as_deref().or(region) {
            loader = loader.region(Region::new(region.to_owned()));
        }
        let config = loader.load().await;
        ensure!(config.region().is_some(), "no AWS region is known: pass --region, or set AWS_REGION");
        let missing = "no AWS credentials: pass --profile, or sign in as for the AWS CLI";
        config.credentials_provider().context(missing)?.provide_credentials().await.context(missing)?;
        Ok(config)
    }
}

/// The region of a stack that is given by its ARN.
pub fn region_of(stack: &str) -> Option<&str> {
    stack.strip_prefix("arn:")?.split(':').nth(2)
}

/// The name of a stack that is given by its name or its ARN.
pub fn name_of(stack: &str) -> &str {
    stack.split('/').nth(1).unwrap_or(stack)
}
