//! `project_validate`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::validate::{ValidatorRequest, validate};
use crate::cell::{ChildFailureKind, Class};
use crate::jobs::Validation;
use crate::toolchains::{self, Filter, Package, Selection, Timeout, Toolchain};
use crate::tools::{Answer, Call, Tool};

const MOST_ACTIONS: usize = 16;

pub struct ProjectValidate;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ProjectValidateArguments")]
pub struct ProjectValidateArguments {
    /// "format_check", "check", "test", or a name from cellgate.toml.
    action: Option<String>,
    /// Instead of `action`: one job that stops at the first failure.
    actions: Option<Vec<String>>,
    cwd: Option<String>,
    /// Default "auto": by the nearest manifest.
    adapter: Option<AdapterChoice>,
    scope: Option<PackageScope>,
    test: Option<TestOptions>,
    timeout_secs: Option<Timeout>,
}

/// A toolchain's name, or `auto` for none.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct AdapterChoice(Option<&'static Toolchain>);

impl AdapterChoice {
    fn names() -> Vec<&'static str> {
        ["auto"].into_iter().chain(toolchains::ALL.iter().map(|toolchain| toolchain.name)).collect()
    }
}

impl TryFrom<String> for AdapterChoice {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match Toolchain::named(&name) {
            None if name != "auto" => {
                Err(format!("unknown variant `{name}`, expected one of `{}`", Self::names().join("`, `")))
            }
            chosen => Ok(Self(chosen)),
        }
    }
}

impl JsonSchema for AdapterChoice {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        "AdapterChoice".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "string", "enum": Self::names()})
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct PackageScope {
    #[serde(default)]
    packages: Vec<Package>,
    /// Limits format_check to the files that this cell changed.
    #[serde(default)]
    changed: bool,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct TestOptions {
    filter: Option<Filter>,
    /// Default true: a run that executes no test fails.
    require_tests: Option<bool>,
    min_tests: Option<u64>,
}

impl Tool for ProjectValidate {
    type Arguments = ProjectValidateArguments;
    type Output = Validation;

    const NAME: &str = "project_validate";
    const DESCRIPTION: &str = "Runs the tests, or the lint, type, build or format check, of a Rust, Go, Python, Node, CMake or make project in a sandbox; or a validator named in cellgate.toml.";
    const CLASS: Class = Class::Validator;

    async fn call(&self, arguments: ProjectValidateArguments, Call { context: call }: Call) -> Answer<Validation> {
        let actions = match (arguments.action, arguments.actions) {
            (Some(action), None) => vec![action],
            (None, Some(actions)) if (1..=MOST_ACTIONS).contains(&actions.len()) => actions,
            _ => {
                let message = format!(
                    "bad arguments for project_validate: give either `action` (such as \"check\" or \"test\") \
                     or `actions` (1 to {MOST_ACTIONS} of them)"
                );
                return Answer::rejected(ChildFailureKind::InvalidArguments, message);
            }
        };
        let TestOptions { filter, require_tests, min_tests } = arguments.test.unwrap_or_default();
        let PackageScope { packages, changed } = arguments.scope.unwrap_or_default();
        if changed && !actions.iter().any(|it| it == "format_check") {
            let message = "bad arguments for project_validate: `scope.changed` is for format_check alone; leave it out";
            return Answer::rejected(ChildFailureKind::InvalidArguments, message);
        }
        let changed_files = changed.then(|| call.changed_paths.get().cloned().unwrap_or_default());
        let request = ValidatorRequest {
            actions,
            cwd: arguments.cwd,
            adapter: arguments.adapter.and_then(|choice| choice.0),
            heeds_configuration: true,
            selection: Selection { packages, changed_files, filter, require_tests, min_tests, ..Selection::default() },
            timeout: arguments.timeout_secs,
        };
        validate(request, call).await
    }
}
