//! `project_validate`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Validation;
use super::validate::{Request, validate};
use crate::cell::{ChildFailureKind, Class};
use crate::tools::{Answer, Call, Tool};
use crate::validation::{Adapter, Filter, Package, Selection, Timeout};

const MOST_ACTIONS: usize = 16;

pub struct ProjectValidate;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ProjectValidateArguments")]
pub struct Arguments {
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

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum AdapterChoice {
    Auto,
    Rust,
    Go,
    Python,
    Node,
}

impl AdapterChoice {
    fn adapter(self) -> Option<Adapter> {
        match self {
            Self::Auto => None,
            Self::Rust => Some(Adapter::Rust),
            Self::Go => Some(Adapter::Go),
            Self::Python => Some(Adapter::Python),
            Self::Node => Some(Adapter::Node),
        }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct PackageScope {
    #[serde(default)]
    packages: Vec<Package>,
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
    type Arguments = Arguments;
    type Output = Validation;

    const NAME: &str = "project_validate";
    const DESCRIPTION: &str =
        "Checks a Rust, Go, Python or Node project in a sandbox, or runs a validator named in cellgate.toml.";
    const CLASS: Class = Class::Validator;

    async fn call(&self, arguments: Arguments, call: Call) -> Answer<Validation> {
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
        let packages = arguments.scope.unwrap_or_default().packages;
        let request = Request {
            actions,
            cwd: arguments.cwd,
            adapter: arguments.adapter.and_then(AdapterChoice::adapter),
            heeds_configuration: true,
            selection: Selection { packages, filter, require_tests, min_tests, ..Selection::default() },
            timeout: arguments.timeout_secs,
        };
        validate(request, call).await
    }
}
