//! Every identity that the operator acts as.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use anyhow::{Context, anyhow};
use aws_config::{BehaviorVersion, SdkConfig, retry::RetryConfig, timeout::TimeoutConfig};
use aws_credential_types::provider::ProvideCredentials;

use super::identity::{AssumedRole, Regions, SingleFlight};
use super::{AwsError, Role, Session, error::innermost};

pub struct Sessions {
    base: SdkConfig,
    own: Regions,
    own_account: OnceLock<Option<String>>,
    asking: SingleFlight,
    roles: Mutex<HashMap<Role, Arc<AssumedRole>>>,
}

impl Sessions {
    /// Loads the SDK's own chain of settings, and fails if it yields no credentials.
    pub async fn load() -> anyhow::Result<Self> {
        let timeouts =
            TimeoutConfig::builder().connect_timeout(Duration::from_secs(5)).operation_timeout(Duration::from_secs(30));
        // A reconcile that meets an error comes back later; the SDK would sleep in its place.
        let base = aws_config::defaults(BehaviorVersion::latest())
            .retry_config(RetryConfig::disabled())
            .timeout_config(timeouts.build())
            .load()
            .await;
        let provider = base.credentials_provider().context("the AWS SDK has no credentials provider")?;
        let credentials = provider.provide_credentials().await.map_err(|error| {
            anyhow!(
                "no AWS credentials: use IRSA or EKS Pod Identity, or set AWS_PROFILE, or AWS_ACCESS_KEY_ID and \
                 AWS_SECRET_ACCESS_KEY ({})",
                crate::text::fit(&innermost(&error), 300)
            )
        })?;
        // EKS Pod Identity tells the account, and may be used where STS is out of reach.
        let own_account =
            credentials.account_id().map(|id| OnceLock::from(Some(id.as_str().to_owned()))).unwrap_or_default();
        Ok(Self {
            own: Regions::new(base.clone()),
            base,
            own_account,
            asking: SingleFlight::default(),
            roles: Mutex::default(),
        })
    }

    pub fn default_region(&self) -> Option<&str> {
        self.base.region().map(AsRef::as_ref)
    }

    /// A session that is ready for use: as `role`, or else as the operator itself.
    pub async fn get(&self, role: Option<&Role>, region: &str) -> Result<Session, AwsError> {
        let Some(role) = role else { return Ok(self.own.get(region)) };
        let new = || Arc::new(AssumedRole::new(&self.base));
        let assumed =
            self.roles.lock().expect("making a session does not panic").entry(role.clone()).or_insert_with(new).clone();
        assumed.ensure(role, &self.for_sts(region)).await?;
        Ok(assumed.regions.get(region))
    }

    /// The account of the operator's own identity; `None` where the endpoint has no STS.
    pub async fn own_account_id(&self, region: &str) -> Result<Option<String>, AwsError> {
        let ask = async {
            if let Some(known) = self.own_account.get() {
                return Ok(known.clone());
            }
            let session = self.for_sts(region);
            let request = session.client(aws_sdk_sts::Client::new).get_caller_identity();
            let account = match session.call("sts:GetCallerIdentity", request.send()).await {
                Err(error) if error.is_transient() => return Err(error),
                Err(error) => {
                    tracing::warn!(%error, "the operator's own account is unknown, so a change of it cannot be noticed");
                    None
                }
                Ok(identity) => identity.account,
            };
            Ok(self.own_account.get_or_init(|| account).clone())
        };
        self.asking.run(ask).await
    }

    /// The operator's own region, so that one Stack's mistyped region holds up no other.
    fn for_sts(&self, region: &str) -> Session {
        self.own.get(self.default_region().unwrap_or(region))
    }
}
