//! `approve`: lets the plan that it shows run, and no other.

use std::io::{IsTerminal, stderr, stdin};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use cfn_operator::api::APPROVE;

use crate::{Global, plan, progress, terminal};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    wanted: plan::Args,

    /// Approve without asking, if this is the plan that waits
    plan_id: Option<String>,

    /// Approve whichever plan waits, without asking
    #[arg(short, long)]
    yes: bool,
}

pub async fn run(args: Args, global: &Global) -> Result<ExitCode> {
    let handle = args.wanted.stack.open(global).await?;
    let stack = plan::planned(&handle, args.wanted.timeout).await?;
    let shown =
        progress::waiting_plan(&stack).with_context(|| format!("no plan is waiting: {}", plan::why_none(&stack)))?;
    let id = &shown.id;
    if let Some(given) = args.plan_id.as_ref().filter(|given| *given != id) {
        let command = global.command_line(&format!("plan {}", handle.name));
        bail!("the plan that waits is {id}, not {given}, so nothing was approved. To read it: {command}");
    }

    let asks = !args.yes && args.plan_id.is_none();
    // The plan goes where the question goes, so that a redirection cannot hide it.
    match (asks, global.wants_data()) {
        (true, _) => plan::describe(&stack, shown).into_iter().for_each(terminal::note),
        (false, false) => terminal::print_all(plan::describe(&stack, shown)),
        (false, true) => {}
    }
    if asks {
        let command = global.command_line(&format!("approve {} {id}", handle.name));
        ensure!(
            stdin().is_terminal() && stderr().is_terminal(),
            "there is no terminal to ask on. To approve: {command}"
        );
        ensure!(terminal::confirm(&format!("Approve plan {id}?"))?, "nothing was approved");
        let is_unchanged = progress::waiting_plan(&handle.get().await?).is_some_and(|plan| plan.id == *id);
        ensure!(is_unchanged, "plan {id} is no longer waiting, so nothing was approved");
    }

    let approved = handle.annotate(APPROVE, id).await?;
    if global.wants_data() {
        global.print_data(&plan::data(&approved))?;
    } else {
        let command = global.command_line(&format!("status {} --watch", handle.name));
        terminal::print(format!("Approved plan {id}. To follow it: {command}"));
    }
    Ok(ExitCode::SUCCESS)
}
