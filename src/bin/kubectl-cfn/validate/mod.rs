//! `validate`: what CloudFormation makes of a file, for a pull request. It needs no cluster and deploys nothing.

mod lines;
mod request;
mod subject;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use cfn_operator::api::{AdoptionPolicy, Failure, Finding, FindingMode, Plan};
use cfn_operator::aws::Session;
use cfn_operator::cloudformation::model::{self, ChangeSet, ChangeSetState, StackState};
use cfn_operator::cloudformation::{CloudFormation, Given};
use cfn_operator::diagnosis::{Symptom, diagnose};
use cfn_operator::lifecycle::{assess, relevant_checks};
use serde::Serialize;

use self::subject::Subject;
use crate::terminal::{self, Line, Tone};
use crate::trial::{Outcome, Trial};
use crate::{Global, aws, parameters, render};

#[derive(clap::Args)]
pub struct Args {
    /// A Stack manifest or a CloudFormation template; - is standard input
    #[arg(short, long, value_name = "FILE")]
    filename: PathBuf,

    /// The stack to plan against [default: the manifest's; for a template, a new stack]
    #[arg(long, value_name = "NAME")]
    stack_name: Option<String>,

    /// The template of a manifest that does not hold it
    #[arg(long, value_name = "FILE")]
    template: Option<PathBuf>,

    /// A parameter's value, in place of the manifest's
    #[arg(short, long, value_name = "KEY=VALUE", value_parser = parameters::pair)]
    parameter: Vec<(String, String)>,

    /// Values in one of the AWS CLI's formats
    #[arg(long, value_name = "FILE")]
    parameters_file: Option<PathBuf>,

    /// A bucket to carry a template of over 51,200 bytes
    #[arg(long, value_name = "BUCKET")]
    template_bucket: Option<String>,

    /// Also fail on warnings, and when the findings cannot be read
    #[arg(long)]
    strict: bool,

    #[command(flatten)]
    aws: aws::Args,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    stack_name: Option<String>,
    region: String,
    creates_stack: bool,
    /// Absent where the change set failed.
    plan: Option<Plan>,
    findings: Vec<Located>,
    findings_were_read: bool,
    failure: Option<Failure>,
    /// Why there may be more to find.
    doubts: Vec<String>,
    left_behind: Option<String>,
    fails: bool,
}

#[derive(Serialize)]
struct Located {
    file: String,
    line: Option<usize>,
    #[serde(flatten)]
    finding: Finding,
}

pub async fn run(args: Args, global: &Global) -> Result<ExitCode> {
    let subjects = subject::read(&args.filename, args.template.as_deref(), global)
        .with_context(|| format!("cannot validate {}", args.filename.display()))?;
    ensure!(subjects.len() == 1 || args.stack_name.is_none(), "--stack-name needs a file with only one Stack");
    let mut values = args.parameters_file.as_deref().map(parameters::read).transpose()?.unwrap_or_default();
    values.extend(args.parameter.iter().map(|(name, value)| (name.clone(), Some(value.clone()))));
    for name in values.keys() {
        let takes = |subject: &Subject| {
            subject
                .template
                .as_ref()
                .is_none_or(|template| template.parameters().iter().any(|known| known.name == *name))
        };
        ensure!(subjects.iter().any(takes), "no template here has a parameter {name}");
    }

    let mut reports = Vec::new();
    for subject in &subjects {
        let report = check(&args, subject, &values)
            .await
            .with_context(|| format!("cannot validate {}", subject.stack_name.as_deref().unwrap_or(&subject.file)))?;
        if !global.wants_data() {
            terminal::print_all((!reports.is_empty()).then(Line::default).into_iter().chain(lines(&report)));
        }
        reports.push(report);
    }
    if global.wants_data() {
        global.print_data(&reports)?;
    }
    Ok(if reports.iter().any(|report| report.fails) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn check(args: &Args, subject: &Subject, values: &parameters::Values) -> Result<Report> {
    let stack_name = args.stack_name.as_deref().or(subject.stack_name.as_deref());
    let region = stack_name.and_then(aws::region_of).or(subject.spec.region.as_deref());
    let session = Session::new(args.aws.config(region).await?);
    let cloudformation = CloudFormation::new(&session);
    let live = match stack_name {
        Some(name) => cloudformation.stack(name).await?,
        None => None,
    };
    // These never worked, so what comes next is a create.
    use StackState::{ReviewInProgress, RollbackComplete, RollbackFailed};
    let live = live.filter(|live| !matches!(live.state, ReviewInProgress | RollbackComplete | RollbackFailed));
    let given = match &live {
        Some(live) => cloudformation.given(&live.id).await?,
        None => Given::default(),
    };
    let adopts = subject.spec.adoption.policy != AdoptionPolicy::Never;
    ensure!(live.is_some() || !adopts, "there is no such stack to adopt in {}", session.region());

    let payload = request::payload(subject, values, args.template_bucket.as_deref(), live.as_ref(), &given)?;
    let role = payload.settings.service_role_arn.clone();
    let trial = Trial::new(&cloudformation, live.as_ref(), stack_name.map_or("kubectl-cfn", aws::name_of));
    let Outcome { change_set, findings, left_behind } =
        trial.run(payload, request::options(subject, live.as_ref())).await?;

    let mut report = Report {
        stack_name: stack_name.map(str::to_owned),
        region: session.region().to_owned(),
        creates_stack: live.is_none(),
        findings_were_read: findings.is_ok(),
        left_behind,
        ..Report::default()
    };
    match &findings {
        Ok(findings) => report.findings = locate(subject, findings),
        Err(error) => report.doubts.push(format!("The findings cannot be read: {error}")),
    }
    let has = |mode| report.findings.iter().any(|located| located.finding.mode == mode);
    let (has_errors, has_warnings) = (has(FindingMode::Fail), has(FindingMode::Warn));
    match change_set.state {
        ChangeSetState::Available | ChangeSetState::NoChanges => {
            report.plan = Some(assess(&change_set.changes));
            report.doubts.extend(skipped_checks(&session, &change_set, role.as_deref()).await);
        }
        _ if has_errors => {}
        _ => {
            let reason = Some(&*change_set.reason).filter(|reason| !reason.is_empty());
            let symptom = Symptom::of_change_set(&change_set, reason.unwrap_or("The stack changed meanwhile."));
            report.failure = Some(diagnose(&[symptom], ""));
        }
    }
    report.fails = has_errors
        || report.failure.is_some()
        || report.left_behind.is_some()
        || (args.strict && (has_warnings || findings.is_err()));
    Ok(report)
}

fn locate(subject: &Subject, findings: &[model::Finding]) -> Vec<Located> {
    let findings = findings.iter().map(|finding| Finding {
        mode: finding.mode,
        logical_id: finding.logical_id.clone(),
        name: finding.name.clone(),
        path: finding.path.to_string(),
        message: finding.message.to_string(),
    });
    let findings: Vec<_> = findings.collect();
    let lines = subject.lines_of(&findings);
    findings
        .into_iter()
        .zip(lines)
        .map(|(finding, line)| Located { file: subject.file.clone(), line, finding })
        .collect()
}

/// A warning check that lacks its permission says nothing, so IAM is asked.
async fn skipped_checks(session: &Session, change_set: &ChangeSet, role: Option<&str>) -> BTreeSet<String> {
    let mut doubts = BTreeSet::new();
    for (check, resource) in relevant_checks(&change_set.changes, &change_set.stack_id) {
        doubts.extend(check.doubt(&resource, &session.permission(check.actions, &resource, role).await));
    }
    doubts
}

fn lines(report: &Report) -> Vec<Line> {
    let verb = if report.creates_stack { "Creating" } else { "Updating" };
    let title = format!("{verb} {} in {}", report.stack_name.as_deref().unwrap_or("a new stack"), report.region);
    let mut lines = vec![Line::new(Tone::Bold, title), Line::default()];
    if let Some(plan) = &report.plan {
        lines.extend(render::plan(plan).into_iter().chain([Line::default()]));
    }
    for Located { file, line, finding } in &report.findings {
        lines.push(Line::new(Tone::Bold, line.map_or_else(|| format!("{file}:"), |line| format!("{file}:{line}:"))));
        lines.extend(render::finding(finding));
    }
    if let Some(Failure { cause, logical_id, message, hint, .. }) = &report.failure {
        lines.push(Line::new(Tone::Bad, format!("The change set failed: {cause}")).plain(format!("  {logical_id}")));
        lines
            .extend([message, hint].into_iter().filter(|text| !text.is_empty()).map(|text| format!("  {text}").into()));
    } else if report.findings.is_empty() && report.findings_were_read {
        lines.push("No findings. CloudFormation's checks cover only some types.".into());
    }
    lines.extend(report.doubts.iter().map(|doubt| Line::new(Tone::Warning, doubt)));
    lines.extend(report.left_behind.iter().map(|words| Line::new(Tone::Bad, words)));
    lines
}
