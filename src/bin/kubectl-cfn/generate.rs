//! `generate`: a Stack manifest from a template file.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use cfn_operator::api::{self, KeyRef, Mode, ParameterSource, StackSpec};
use cfn_operator::cloudformation::model::MAX_TEMPLATE_BODY;
use cfn_operator::text;

use crate::parameters::{self, Values};
use crate::template::Template;
use crate::{Global, manifest, stacks, terminal};

/// `kubectl apply` copies the object into an annotation, and those may hold this much.
const MAX_ANNOTATION_BYTES: usize = 256 * 1024;

#[derive(clap::Args)]
pub struct Args {
    /// A template in JSON or YAML, or - for standard input
    template: PathBuf,

    /// The Stack's name [default: from the file's]
    #[arg(long = "name", value_name = "NAME", value_parser = stacks::parse_name)]
    object_name: Option<String>,

    /// The stack's name in CloudFormation [default: <namespace>-<name>]
    #[arg(long)]
    stack_name: Option<String>,

    /// The AWS region [default: the operator's]
    #[arg(long)]
    region: Option<String>,

    /// Deploy in express mode
    #[arg(long)]
    express: bool,

    /// A parameter's value. It overrides the files
    #[arg(short, long = "parameter", value_name = "KEY=VALUE", value_parser = parameters::pair)]
    parameters: Vec<(String, String)>,

    /// A parameter file of the AWS CLI. A later one overrides an earlier
    #[arg(long, value_name = "FILE")]
    parameters_file: Vec<PathBuf>,

    /// A tag for the stack
    #[arg(long = "tag", value_name = "KEY=VALUE", value_parser = parameters::pair)]
    tags: Vec<(String, String)>,
}

pub fn run(args: Args, global: &Global) -> Result<ExitCode> {
    let template = Template::read(&args.template)?;
    let stem = args.template.file_stem().unwrap_or_default().to_string_lossy();
    let name = args.object_name.clone().unwrap_or_else(|| manifest::object_name(&stem));
    ensure!(!name.is_empty(), "give the Stack a name with --name");

    let values = values(&args, &template)?;
    let mut spec = StackSpec {
        stack_name: args.stack_name,
        region: args.region,
        mode: if args.express { Mode::Express } else { Mode::Standard },
        tags: args.tags.into_iter().collect(),
        capabilities: template.capabilities(),
        template: api::Template { inline: Some(template.text.clone()), ..Default::default() },
        ..manifest::default_spec()?
    };
    fill_parameters(&mut spec, &template, values, &format!("{name}-parameters"));
    let manifest = manifest::stack(&name, global.namespace.as_deref(), &spec)?;

    if template.has_nested_stacks() {
        terminal::warn("its nested stacks may need more capabilities, and their templates have to be in S3");
    }
    if template.text.len() > MAX_TEMPLATE_BODY {
        terminal::warn("the template is over 51,200 bytes, so the operator needs --template-bucket");
    }
    if manifest.to_string().len() > MAX_ANNOTATION_BYTES * 9 / 10 {
        terminal::warn("the manifest is large, so apply it with --server-side");
    }
    manifest::print(&[manifest], global)?;
    Ok(ExitCode::SUCCESS)
}

fn values(args: &Args, template: &Template) -> Result<Values> {
    let declared: Vec<_> = template.parameters().into_iter().map(|parameter| parameter.name).collect();
    let mut values = Values::new();
    for path in &args.parameters_file {
        values.extend(parameters::read(path)?);
    }
    // One file often serves several templates.
    let unused = text::list(values.keys().filter(|name| !declared.contains(name)), 20);
    if !unused.is_empty() {
        terminal::warn(format!("left out, because the template has no such parameter: {unused}"));
    }
    for (name, value) in &args.parameters {
        ensure!(declared.contains(name), "the template has no parameter {name}");
        values.insert(name.clone(), Some(value.clone()));
    }
    Ok(values)
}

/// A manifest goes into Git, so the value of a NoEcho parameter stays out of it.
fn fill_parameters(spec: &mut StackSpec, template: &Template, mut values: Values, secret: &str) {
    let (mut missing, mut hidden) = (Vec::new(), Vec::new());
    for parameter in template.parameters() {
        let name = parameter.name;
        let source = ParameterSource {
            name: name.clone(),
            secret_key_ref: None,
            config_map_key_ref: None,
            stack_output_ref: None,
            use_previous_value: false,
        };
        match values.remove(&name) {
            None if parameter.has_default => {}
            Some(None) => spec.parameters_from.push(ParameterSource { use_previous_value: true, ..source }),
            _ if parameter.no_echo => {
                hidden.push(format!("--from-literal={name}=..."));
                let key = KeyRef { name: secret.to_owned(), key: name };
                spec.parameters_from.push(ParameterSource { secret_key_ref: Some(key), ..source });
            }
            Some(Some(value)) => {
                spec.parameters.insert(name, value);
            }
            None => missing.push(name),
        }
    }
    if !missing.is_empty() {
        terminal::warn(format!("these parameters still need a value (-p KEY=VALUE): {}", missing.join(", ")));
    }
    if !hidden.is_empty() {
        let command = format!("kubectl create secret generic {secret} {}", hidden.join(" "));
        terminal::warn(format!("NoEcho values are not written to the manifest. Put them in a Secret: {command}"));
    }
}
