//! What a file asks to have validated: the Stacks of a manifest, or a bare template.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use cfn_operator::api::{Capability, Finding, Stack, StackSpec};
use serde_json::Value;

use super::lines::Lines;
use crate::template::Template;
use crate::{Global, document, manifest};

pub struct Subject {
    /// `None` for a bare template, which is then planned as a new stack.
    pub stack_name: Option<String>,
    pub spec: StackSpec,
    /// A bare template says nothing of tags, roles or values, so a live stack keeps its own.
    pub is_bare: bool,
    /// `None` for one that only AWS can read, at a URL.
    pub template: Option<Template>,
    /// The file that holds the template.
    pub file: String,
    /// Where that is a manifest, its document and the path of the string in it.
    embedding: Option<(Lines, String)>,
}

pub fn read(path: &Path, template_file: Option<&Path>, global: &Global) -> Result<Vec<Subject>> {
    let (text, file) = (document::read(path)?, path.display().to_string());
    let lines = Lines::of(&text);
    if !lines.iter().any(|document| document.has("/apiVersion")) {
        ensure!(template_file.is_none(), "it is no manifest, so --template has no use");
        let mut spec = manifest::default_spec()?;
        // Nothing is executed, and a nested stack or a macro may need what the text does not show.
        spec.capabilities = vec![Capability::CapabilityNamedIam, Capability::CapabilityAutoExpand];
        let template = Some(Template::parse(text)?);
        return Ok(vec![Subject { stack_name: None, spec, is_bare: true, template, file, embedding: None }]);
    }

    let objects: Vec<Value> = serde_saphyr::from_multiple(&text)?;
    let objects = objects.iter().filter(|object| object.get("kind").is_some());
    let objects: Vec<_> = objects.zip(lines.iter().filter(|document| document.has("/kind"))).collect();
    let is_stack = |object: &Value| {
        object["kind"] == "Stack"
            && object["apiVersion"].as_str().is_some_and(|api| api.starts_with("cfn-operator.dev/"))
    };
    let stacks: Vec<_> = objects.iter().filter(|(object, _)| is_stack(object)).collect();
    ensure!(!stacks.is_empty(), "it holds no Stack");
    ensure!(stacks.len() == 1 || template_file.is_none(), "--template needs a file with only one Stack");

    let mut subjects = Vec::new();
    for (object, lines) in stacks {
        let mut stack: Stack =
            serde_json::from_value((*object).clone()).context("it holds a Stack that is not valid")?;
        let name = stack.metadata.name.clone().context("it holds a Stack with no name")?;
        stack.metadata.namespace.get_or_insert_with(|| global.namespace());
        let source = &stack.spec.template;
        let in_config_map = source.config_map_ref.as_ref().and_then(|key| {
            let named = |object: &Value| {
                let metadata = &object["metadata"];
                let is_neighbour =
                    metadata["namespace"].as_str().is_none_or(|namespace| namespace == stack.namespace_name());
                object["kind"] == "ConfigMap" && metadata["name"] == key.name && is_neighbour
            };
            let (object, lines) = objects.iter().find(|(object, _)| named(object))?;
            Some((object["data"][&key.key].as_str()?, *lines, format!("/data/{}", key.key)))
        });
        let inline = source.inline.as_deref().map(|text| (text, *lines, "/spec/template/inline".to_owned()));
        let (template, file, embedding) = match (template_file, inline.or(in_config_map)) {
            (Some(path), _) => (Some(Template::read(path)?), path.display().to_string(), None),
            (None, Some((text, lines, path))) => {
                let template = Template::parse(text.trim_start_matches('\u{feff}').to_owned());
                let template = template.with_context(|| format!("the template of {name} is of no use"))?;
                (Some(template), file.clone(), Some((lines.clone(), path)))
            }
            (None, None) if source.url.is_some() => (None, file.clone(), None),
            (None, None) => bail!("the template of {name} is not in it: pass that file as --template"),
        };
        let stack_name = Some(stack.wanted_stack_name());
        subjects.push(Subject { stack_name, spec: stack.spec, is_bare: false, template, file, embedding });
    }
    Ok(subjects)
}

impl Subject {
    /// Each finding's line in [`Self::file`]. One inside a nested stack is put at that stack's resource.
    pub fn lines_of(&self, findings: &[Finding]) -> Vec<Option<usize>> {
        let lines = self.template.as_ref().and_then(|template| Lines::of(&template.text).into_iter().next());
        let line_of = |finding: &Finding| {
            let lines = lines.as_ref()?;
            let line = match finding.logical_id.split_once('.') {
                Some((nested, _)) => lines.find(&format!("/Resources/{nested}")),
                None => lines.find(&finding.path).or_else(|| lines.find(&format!("/Resources/{}", finding.logical_id))),
            };
            self.embedding.as_ref().map_or(line, |(document, path)| document.within(path, line?))
        };
        findings.iter().map(line_of).collect()
    }
}
