//! The tools that a runtime has, with their Rust types erased.

use std::borrow::Cow;
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;

use schemars::{Schema, SchemaGenerator};

use super::describe_tools::DescribeTools;
use super::{Call, Reply, Settled, Tool, parse_arguments};
use crate::cell::{ChildFailureKind, Class, Mode, Scope};
use crate::project::Project;

/// Where a tool comes from and who may call it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Built in, for cells and direct calls. It journals its own writes and jobs.
    Workspace,
    /// Built in, for a cell in a draft. A direct call names the draft, and is such a cell.
    Draft,
    /// For direct calls alone: it looks at or steers cells and jobs.
    Direct,
    /// It speaks of the catalogue, to cells and to direct callers alike.
    Catalogue,
    /// From an embedding program or another MCP server. Undo and dry runs cannot cover it.
    Added,
}

#[derive(Clone, Debug)]
pub struct Spec {
    pub name: Cow<'static, str>,
    pub description: Cow<'static, str>,
    pub class: Class,
    pub scope: Scope,
    pub place: Place,
    /// Says, of a call's arguments, whether they make a mutation of it.
    pub mutates_if: Option<fn(&str) -> bool>,
}

impl Spec {
    pub fn class_of(&self, arguments: &str) -> Class {
        if self.mutates_if.is_some_and(|mutates| mutates(arguments)) { Class::Mutation } else { self.class }
    }

    /// Whether a server shows it in its list of tools.
    pub fn is_listed(&self) -> bool {
        matches!(self.place, Place::Direct | Place::Catalogue) || self.class == Class::Landing
    }

    /// Whether a script in `mode` can make a call of this `class`.
    pub fn is_admitted(&self, mode: Mode, class: Class) -> bool {
        mode.admits(class) && (self.place != Place::Draft || mode == Mode::Draft)
    }

    /// What a call of this `class` needs. A change to a draft needs no more than a validator does.
    pub fn scopes(&self, class: Class, in_draft: bool) -> Vec<Scope> {
        let needed = [Some(self.scope), self.mutates_if.map(|_| class.scope())].into_iter().flatten();
        needed.map(|it| if in_draft && it == Scope::ProjectWrite { Scope::JobRun } else { it }).collect()
    }
}

/// Whether the tool `name` is worth suggesting in this project.
pub fn suits(project: &Project, name: &str) -> bool {
    let root = project.workspace.root();
    let within = || root.read_dir().into_iter().flatten().flatten().map(|it| it.path());
    !name.starts_with("cargo_")
        || root.ancestors().map(Path::to_owned).chain(within()).any(|it| it.join("Cargo.toml").exists())
}

pub type Started = Pin<Box<dyn Future<Output = Settled> + Send>>;

pub trait Callable: Send + Sync {
    fn spec(&self) -> &Spec;
    fn arguments_schema(&self, generator: &mut SchemaGenerator) -> Schema;
    /// The schema of the whole reply: `success`, `output` and `error`.
    fn reply_schema(&self, generator: &mut SchemaGenerator) -> Schema;
    /// Nothing happens until the future is polled. `arguments` is JSON as the script sent it.
    fn start(self: Arc<Self>, arguments: Arc<str>, call: Call) -> Started;
}

struct Typed<T> {
    tool: T,
    spec: Spec,
}

impl<T: Tool> Callable for Typed<T> {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn arguments_schema(&self, generator: &mut SchemaGenerator) -> Schema {
        generator.root_schema_for::<T::Arguments>()
    }

    fn reply_schema(&self, generator: &mut SchemaGenerator) -> Schema {
        generator.root_schema_for::<Reply<T::Output>>()
    }

    fn start(self: Arc<Self>, arguments: Arc<str>, call: Call) -> Started {
        Box::pin(async move {
            let arguments = match parse_arguments(&arguments) {
                Ok(arguments) => arguments,
                Err(problem) => {
                    let message = format!("bad arguments for {}: {problem}", T::NAME);
                    return Settled::rejected(ChildFailureKind::InvalidArguments, message);
                }
            };
            self.tool.call(arguments, call).await.settle()
        })
    }
}

pub type Listed = Pin<Box<dyn Future<Output = Result<Vec<Arc<dyn Callable>>, String>> + Send>>;

/// Tools that are called as `NAME.tool`, and are not known until they are used.
pub trait Namespace: Send + Sync {
    fn name(&self) -> &str;
    /// Starts nothing. If there is no such tool, the call itself will say so.
    fn tool(self: Arc<Self>, name: &str) -> Arc<dyn Callable>;
    /// Asks for its tools, with their descriptions and schemas.
    fn list(self: Arc<Self>) -> Listed;
}

#[derive(Default)]
pub struct Catalogue {
    tools: Vec<Arc<dyn Callable>>,
    namespaces: Vec<Arc<dyn Namespace>>,
}

impl Catalogue {
    pub fn built_in() -> Self {
        let mut catalogue = Self::default();
        super::files::register(&mut catalogue);
        super::validators::register(&mut catalogue);
        super::run_command::register(&mut catalogue);
        super::cells::register(&mut catalogue);
        super::drafts::register(&mut catalogue);
        catalogue
    }

    /// With no tool that works on files.
    pub fn without_project() -> Self {
        let mut catalogue = Self::default();
        super::cells::register(&mut catalogue);
        catalogue
    }

    /// Adds `describe_tools`, which sees all the others, and closes the catalogue.
    pub fn finish(mut self) -> Arc<Self> {
        Arc::new_cyclic(|catalogue| {
            self.add(DescribeTools(catalogue.clone()), Place::Catalogue);
            self
        })
    }

    /// Adds a tool that needs the scope of its class.
    pub fn add<T: Tool>(&mut self, tool: T, place: Place) {
        self.add_with_scope(tool, place, T::CLASS.scope());
    }

    pub fn add_with_scope<T: Tool>(&mut self, tool: T, place: Place, scope: Scope) {
        self.add_with(tool, place, scope, None);
    }

    pub(super) fn add_with<T: Tool>(
        &mut self,
        tool: T,
        place: Place,
        scope: Scope,
        mutates_if: Option<fn(&str) -> bool>,
    ) {
        let place = if T::CLASS == Class::Control { Place::Direct } else { place };
        let spec = Spec {
            name: T::NAME.into(),
            description: T::DESCRIPTION.into(),
            class: T::CLASS,
            scope,
            place,
            mutates_if,
        };
        self.tools.push(Arc::new(Typed { tool, spec }));
    }

    pub fn add_callable(&mut self, tool: Arc<dyn Callable>) {
        self.tools.push(tool);
    }

    pub fn find(&self, name: &str) -> Option<Arc<dyn Callable>> {
        match name.split_once('.') {
            Some((space, tool)) => Some(self.namespaces.iter().find(|it| it.name() == space)?.clone().tool(tool)),
            None => self.iter().find(|tool| tool.spec().name == name).cloned(),
        }
    }

    /// The names that a cell in `mode` finds on `tools`.
    pub fn admitted(&self, mode: Mode) -> impl Iterator<Item = &str> {
        let specs = self.iter().map(|tool| tool.spec());
        specs
            .filter(move |spec| spec.place != Place::Direct && spec.is_admitted(mode, spec.class))
            .map(|spec| &*spec.name)
    }

    pub fn add_namespace(&mut self, namespace: Arc<dyn Namespace>) {
        self.namespaces.push(namespace);
    }

    pub fn namespaces(&self) -> impl Iterator<Item = &str> {
        self.namespaces.iter().map(|namespace| namespace.name())
    }

    /// Every tool, with those of each `wanted` namespace, and why any of these could not be listed.
    pub async fn survey(&self, wanted: impl Fn(&str) -> bool) -> (Vec<Arc<dyn Callable>>, Vec<String>) {
        let asked: Vec<_> = self.namespaces.iter().filter(|it| wanted(it.name())).map(|it| it.clone().list()).collect();
        let (mut tools, mut problems) = (self.tools.clone(), Vec::new());
        for listed in futures_util::future::join_all(asked).await {
            match listed {
                Ok(listed) => tools.extend(listed),
                Err(problem) => problems.push(problem),
            }
        }
        (tools, problems)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<dyn Callable>> {
        self.tools.iter()
    }
}
