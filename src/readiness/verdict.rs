//! What a probe makes of a reply.

use crate::aws::{AwsError, ErrorKind};

/// Its text may quote AWS, word for word, and so may hold a secret.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Ready,
    /// The type has no state that could be read.
    Assumed,
    /// The Stack asks that it not be probed.
    Skipped,
    /// There is no probe for it, or the probe cannot decide.
    Unknown(String),
    Pending(String),
    /// Its service does not know it, which is normal just after a create.
    Missing,
    /// Switched off, which an update may do for a while.
    Stopped(String),
    Failed(String),
    /// The probe was denied, or its reply could not be read.
    CannotVerify(String),
}

impl Verdict {
    /// Judges a status field. Case is ignored, because services disagree with their own models on it.
    pub(super) fn of(field: &str, value: Option<impl AsRef<str>>, ready: &[&str], failed: &[&str]) -> Self {
        let Some(value) = value.as_ref().map(AsRef::as_ref).filter(|value| !value.is_empty()) else {
            return Self::CannotVerify(format!("the reply has no {field}"));
        };
        let is_in = |values: &[&str]| values.iter().any(|known| known.eq_ignore_ascii_case(value));
        match () {
            _ if is_in(ready) => Self::Ready,
            _ if is_in(failed) || is_in(&["deleting", "deleted"]) => Self::Failed(format!("{field} is {value}")),
            _ => Self::Pending(format!("{field} is {value}")),
        }
    }

    /// Judges a field that does not always apply. Without it, nothing is amiss.
    pub(super) fn if_given(field: &str, value: Option<impl AsRef<str>>, ready: &[&str], failed: &[&str]) -> Self {
        let given = value.filter(|value| !value.as_ref().is_empty());
        given.map_or(Self::Ready, |value| Self::of(field, Some(value), ready, failed))
    }

    /// Judges a failed call, unless it is worth repeating.
    pub(super) fn of_error(error: AwsError) -> Result<Self, AwsError> {
        Ok(match error.kind {
            _ if error.is_transient() => return Err(error),
            ErrorKind::Denied => Self::CannotVerify(format!("{} was denied; allow it for the operator", error.action)),
            _ if error.code.contains("NotFound") || error.code.starts_with("NoSuch") => Self::Missing,
            ErrorKind::Unreadable => Self::CannotVerify(format!("the reply cannot be read: {error}")),
            _ => Self::CannotVerify(error.to_string()),
        })
    }

    /// Turns a pending verdict into `Stopped` where `value` says that the resource is switched off.
    pub(super) fn or_stopped(self, value: Option<impl AsRef<str>>) -> Self {
        let says = |word: &&str| value.as_ref().is_some_and(|value| value.as_ref().eq_ignore_ascii_case(word));
        match self {
            Self::Pending(what) if ["stopping", "stopped"].iter().any(says) => Self::Stopped(what),
            verdict => verdict,
        }
    }

    /// Makes a further check, and so its calls, only if all is well so far.
    pub(super) async fn then(self, check: impl Future<Output = Result<Self, AwsError>>) -> Result<Self, AwsError> {
        match self {
            Self::Ready | Self::Unknown(_) => Ok(self.and(check.await.or_else(Self::of_error)?)),
            verdict => Ok(verdict),
        }
    }

    /// The worse of two verdicts on one resource; the first if they are alike.
    pub(super) fn and(self, other: Self) -> Self {
        if other.severity() > self.severity() { other } else { self }
    }

    /// Adds the service's own explanation to a verdict that needs one.
    pub(super) fn because(self, reason: Option<&str>) -> Self {
        match (self, reason.filter(|reason| !reason.is_empty())) {
            (Self::Pending(what), Some(reason)) => Self::Pending(format!("{what}: {reason}")),
            (Self::Failed(what), Some(reason)) => Self::Failed(format!("{what}: {reason}")),
            (Self::Stopped(what), Some(reason)) => Self::Stopped(format!("{what}: {reason}")),
            (verdict, _) => verdict,
        }
    }

    /// Whether asking again could change it.
    pub(super) fn is_open(&self) -> bool {
        matches!(self, Self::Pending(_) | Self::Missing | Self::Stopped(_) | Self::CannotVerify(_))
    }

    fn severity(&self) -> u8 {
        match self {
            Self::Ready | Self::Assumed | Self::Skipped => 0,
            Self::Unknown(_) => 1,
            Self::CannotVerify(_) => 2,
            Self::Pending(_) | Self::Missing => 3,
            Self::Stopped(_) => 4,
            Self::Failed(_) => 5,
        }
    }
}

/// The worst of the verdicts on the parts of one resource.
impl FromIterator<Verdict> for Verdict {
    fn from_iter<T: IntoIterator<Item = Verdict>>(parts: T) -> Self {
        parts.into_iter().fold(Self::Ready, Self::and)
    }
}
