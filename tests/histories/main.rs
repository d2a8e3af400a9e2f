//! `lifecycle` against a model of CloudFormation: no servers, a made-up clock, and a seed for each history.
//!
//! `HISTORY_SEED=n` runs one history, and `HISTORIES=n` changes how many are run.

mod aws;
mod driver;
mod races;
mod random;
mod statuses;
