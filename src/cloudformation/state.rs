//! CloudFormation's stack statuses.

use strum::{Display, EnumIter, EnumString};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumIter, EnumString)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum StackState {
    ReviewInProgress,
    CreateInProgress,
    CreateComplete,
    CreateFailed,
    RollbackInProgress,
    RollbackComplete,
    RollbackFailed,
    UpdateInProgress,
    UpdateCompleteCleanupInProgress,
    UpdateComplete,
    UpdateFailed,
    UpdateRollbackInProgress,
    UpdateRollbackCompleteCleanupInProgress,
    UpdateRollbackComplete,
    UpdateRollbackFailed,
    ImportInProgress,
    ImportComplete,
    ImportRollbackInProgress,
    ImportRollbackComplete,
    ImportRollbackFailed,
    DeleteInProgress,
    DeleteComplete,
    DeleteFailed,
}

/// What a status says of the stack's latest operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    NeverRan,
    Running,
    RollingBack,
    Succeeded,
    /// A rollback that succeeds is a deployment that failed.
    Failed,
}

impl StackState {
    pub fn progress(self) -> Progress {
        use StackState::*;
        match self {
            ReviewInProgress => Progress::NeverRan,
            CreateInProgress
            | UpdateInProgress
            | UpdateCompleteCleanupInProgress
            | ImportInProgress
            | DeleteInProgress => Progress::Running,
            RollbackInProgress
            | UpdateRollbackInProgress
            | UpdateRollbackCompleteCleanupInProgress
            | ImportRollbackInProgress => Progress::RollingBack,
            CreateComplete | UpdateComplete | ImportComplete | DeleteComplete => Progress::Succeeded,
            CreateFailed
            | RollbackComplete
            | RollbackFailed
            | UpdateFailed
            | UpdateRollbackComplete
            | UpdateRollbackFailed
            | ImportRollbackComplete
            | ImportRollbackFailed
            | DeleteFailed => Progress::Failed,
        }
    }

    pub fn is_busy(self) -> bool {
        matches!(self.progress(), Progress::Running | Progress::RollingBack)
    }

    /// Whether a status, as text, is that of a rollback in progress.
    pub fn names_a_rollback(status: &str) -> bool {
        status.parse().is_ok_and(|state: Self| state.progress() == Progress::RollingBack)
    }

    pub fn takes_any_update(self) -> bool {
        use StackState::*;
        matches!(
            self,
            CreateComplete | UpdateComplete | UpdateRollbackComplete | ImportComplete | ImportRollbackComplete
        )
    }

    /// Whether a deployment failed with rollback off.
    pub fn is_left_failed(self) -> bool {
        matches!(self, Self::CreateFailed | Self::UpdateFailed)
    }

    pub fn ends_an_operation(self) -> bool {
        matches!(self.progress(), Progress::Succeeded | Progress::Failed)
    }
}
