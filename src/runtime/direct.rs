//! Calling one tool outside any script.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use tokio::sync::watch;

use super::Runtime;
use super::entry::ENTRY_TOOLS;
use crate::base::{nearest, shorten};
use crate::cell::{CallResult, CellResult, ChildFailureKind, Class, Mode, Program, Request};
use crate::host::Caller;
use crate::project::Closing;
use crate::project::Context;
use crate::tools::{Call, Callable, Place, Reply, Settled};

impl Runtime {
    pub(crate) async fn call_as(&self, name: &str, mut arguments: Value, caller: Caller) -> CallResult {
        let (tool, session) = match self.admit(name, &mut arguments, &caller) {
            Ok(admitted) => admitted,
            Err(rejection) => return rejection.into(),
        };
        let draft = arguments["draft"].as_str().filter(|_| tool.spec().place == Place::Draft).map(String::from);
        let mode = match tool.spec().class_of(&arguments.to_string()) {
            _ if draft.is_some() => Mode::Draft,
            _ if tool.spec().place == Place::Draft => {
                // With no draft it can only say what is wrong with its arguments.
                return self.unrecorded(tool, &arguments, session, &caller).await.into();
            }
            Class::Read | Class::Control => return self.unrecorded(tool, &arguments, session, &caller).await.into(),
            Class::Validator => Mode::Check,
            Class::Mutation | Class::OutsideMutation | Class::Landing => Mode::Edit,
        };
        // An effect takes the same path as one in a script: the policy, the journal and the gate.
        let mut request = Request::of(mode, Program::Call { tool: name.to_owned(), arguments });
        (request.timeout_ms, request.handoff, request.draft) = (None, caller.handoff, draft);
        request.session = session.unwrap_or(request.session);
        self.run_as(request, caller).await.into()
    }

    /// Finds the tool, and takes out of `arguments` the two that belong to the host.
    fn admit(
        &self,
        name: &str,
        arguments: &mut Value,
        caller: &Caller,
    ) -> Result<(Arc<dyn Callable>, Option<String>), Settled> {
        let catalogue = &self.host().catalogue;
        let tool = catalogue.find(name).ok_or_else(|| {
            let names = catalogue.iter().map(|tool| &*tool.spec().name).chain(ENTRY_TOOLS.map(|(name, _)| name));
            let meant = nearest(name, names).unwrap_or_default();
            let message = format!("there is no tool `{}`; did you mean `{meant}`?", shorten(name, 200));
            Settled::rejected(ChildFailureKind::ToolNotAdmitted, message)
        })?;
        let (spec, in_draft) =
            (tool.spec(), tool.spec().place == Place::Draft && Mode::Draft.keeps_in_draft(tool.spec().class));
        caller
            .require(&spec.scopes(spec.class_of(&arguments.to_string()), in_draft))
            .map_err(|it| Settled::rejected(ChildFailureKind::InsufficientScope, it))?;
        let invalid = |problem| {
            Settled::rejected(ChildFailureKind::InvalidArguments, format!("bad arguments for {name}: {problem}"))
        };
        // Another server's tool may well have a `project` of its own.
        let is_ours = !name.contains('.');
        let mut take = |field| match arguments.as_object_mut().filter(|_| is_ours).and_then(|it| it.shift_remove(field))
        {
            None | Some(Value::Null) => Ok(None),
            Some(Value::String(text)) => Ok(Some(text)),
            Some(_) => Err(invalid(format!("{field} takes a string"))),
        };
        self.check_project(take("project")?.as_deref()).map_err(invalid)?;
        Ok((tool, take("session_id")?))
    }

    /// A call that is no effect needs no cell.
    async fn unrecorded(
        &self,
        tool: Arc<dyn Callable>,
        arguments: &Value,
        session: Option<String>,
        caller: &Caller,
    ) -> Settled {
        // What is known of cells and jobs holds wherever the folder has gone.
        if let (Place::Workspace, Err(moved)) = (tool.spec().place, self.project().workspace.expect_in_place()) {
            return Settled::rejected(ChildFailureKind::HostFailure, moved.to_string());
        }
        // Dropping the sender tells the tool that nobody waits any more.
        let (_open, closing) = watch::channel(Closing::Open);
        let direct = Context::direct(self.project().clone(), session, closing);
        let call = Call { context: Context { progress: caller.progress.clone(), ..direct } };
        let task = self.0.tasks.spawn(tool.start(arguments.to_string().into(), call));
        match caller.cancel.run_until_cancelled(task).await {
            Some(Ok(settled)) => settled,
            Some(Err(error)) => Settled::rejected(ChildFailureKind::HostTaskFailure, error.to_string()),
            None => Settled::unknown("the call was cancelled before it had answered"),
        }
    }

    /// A runtime has one workspace. `project` may name it by its path or by its folder's name.
    pub(super) fn check_project(&self, project: Option<&str>) -> Result<(), String> {
        let root = self.project().workspace.root();
        let is_ours = |name: &str| {
            root.file_name().is_some_and(|ours| ours == name)
                || root.join(name).canonicalize().is_ok_and(|it| it == root)
        };
        match project.filter(|name| !is_ours(name)) {
            Some(other) => Err(format!(
                "project `{}` is not this workspace, {}; leave it out",
                shorten(other, 200),
                root.display()
            )),
            None => Ok(()),
        }
    }
}

impl From<Settled> for CallResult {
    fn from(Settled { reply, error, warnings, .. }: Settled) -> Self {
        let output = serde_json::from_str::<Reply>(reply.get()).map(|reply| reply.output).unwrap_or_default();
        Self { success: error.is_none(), output, error, cell_id: None, warnings }
    }
}

/// The tool's own reply, or the cell's whole account where there is none.
impl From<CellResult> for CallResult {
    fn from(cell: CellResult) -> Self {
        let reply = cell.output.result.as_ref().and_then(|reply| Reply::deserialize(reply).ok());
        let Reply { success, output, error } = reply.unwrap_or_else(|| Reply {
            success: false,
            output: serde_json::to_value(&cell.output).unwrap_or_default(),
            error: None,
        });
        let error = if success || cell.output.approval.is_none() && error.is_some() { error } else { cell.error };
        Self { success, output, error, cell_id: cell.output.cell_id, warnings: cell.output.warnings }
    }
}
