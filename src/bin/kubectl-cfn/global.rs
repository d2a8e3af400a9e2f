//! kubectl's own flags, and the cluster that they choose.

use std::path::PathBuf;

use anyhow::{Context, Result};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The Stack's namespace [default: the context's]
    #[arg(short, long, global = true)]
    pub namespace: Option<String>,

    /// The kubeconfig context to use
    #[arg(long, global = true)]
    context: Option<String>,

    /// The kubeconfig file to use
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,

    /// Print data for a program to read
    #[arg(short, long, global = true, value_name = "FORMAT")]
    pub output: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Json,
    Yaml,
}

impl Global {
    pub async fn client(&self) -> Result<Client> {
        let options = KubeConfigOptions { context: self.context.clone(), ..Default::default() };
        let config = match (self.read_kubeconfig(), self.in_cluster()) {
            (Err(_), Some(config)) => config,
            (file, _) => Config::from_custom_kubeconfig(file?, &options).await.context("cannot use the kubeconfig")?,
        };
        Client::try_from(config).context("cannot use the kubeconfig")
    }

    /// That of `-n`, else the context's, else `default`.
    pub fn namespace(&self) -> String {
        let configured = || match self.read_kubeconfig() {
            Ok(file) => {
                let wanted = self.context.clone().or(file.current_context)?;
                file.contexts.into_iter().find(|context| context.name == wanted)?.context?.namespace
            }
            Err(_) => Some(self.in_cluster()?.default_namespace),
        };
        self.namespace.clone().or_else(configured).unwrap_or_else(|| "default".into())
    }

    /// Whether `-o` asks for data. [`Self::print_data`] prints it in the format that was asked for.
    pub fn wants_data(&self) -> bool {
        self.output.is_some()
    }

    pub fn print_data(&self, data: &impl serde::Serialize) -> Result<()> {
        match self.output {
            Some(Format::Yaml) => {
                crate::terminal::document(&format!("---\n{}", crate::manifest::yaml(&serde_json::to_value(data)?)));
                Ok(())
            }
            _ => crate::terminal::json(data),
        }
    }

    /// A command to suggest, aimed at the same cluster and namespace as this one.
    pub fn command_line(&self, arguments: &str) -> String {
        let kubeconfig = self.kubeconfig.as_ref().map(|path| path.display().to_string());
        let flags = [("-n", &self.namespace), ("--context", &self.context), ("--kubeconfig", &kubeconfig)];
        let given = flags.iter().filter_map(|(flag, value)| Some(format!(" {flag} {}", value.as_ref()?)));
        format!("kubectl cfn {arguments}{}", given.collect::<String>())
    }

    fn read_kubeconfig(&self) -> Result<Kubeconfig> {
        self.kubeconfig
            .as_ref()
            .map_or_else(Kubeconfig::read, Kubeconfig::read_from)
            .context("cannot read the kubeconfig")
    }

    fn in_cluster(&self) -> Option<Config> {
        (self.kubeconfig.is_none() && self.context.is_none()).then(Config::incluster)?.ok()
    }
}
