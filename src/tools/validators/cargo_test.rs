//! `cargo_test`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::cargo_check::Features;
use super::validate::{ValidatorRequest, validate};
use crate::cell::Class;
use crate::jobs::Validation;
use crate::toolchains::{Filter, Package, Selection, Timeout};
use crate::tools::{Answer, Call, Tool};

pub struct CargoTest;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "CargoTestArguments")]
pub struct CargoTestArguments {
    cwd: Option<String>,
    /// Only tests whose names hold this.
    filter: Option<Filter>,
    /// Only the library's own tests.
    lib: Option<bool>,
    /// Build the tests and run none.
    no_run: Option<bool>,
    /// Default true: a run that executes no test fails.
    require_tests: Option<bool>,
    min_tests: Option<u64>,
    package: Option<Package>,
    packages: Option<Vec<Package>>,
    features: Option<Features>,
    all_features: Option<bool>,
    no_default_features: Option<bool>,
    /// Default 1800.
    timeout_secs: Option<Timeout>,
}

impl Tool for CargoTest {
    type Arguments = CargoTestArguments;
    type Output = Validation;

    const NAME: &str = "cargo_test";
    const DESCRIPTION: &str = "Runs `cargo test` in a sandbox and gives each failed test's assertion.";
    const CLASS: Class = Class::Validator;

    async fn call(&self, arguments: CargoTestArguments, Call { context: call }: Call) -> Answer<Validation> {
        let selection = Selection {
            changed_files: None,
            packages: arguments.package.into_iter().chain(arguments.packages.into_iter().flatten()).collect(),
            filter: arguments.filter,
            require_tests: arguments.require_tests,
            min_tests: arguments.min_tests,
            features: arguments.features.map(Vec::from).unwrap_or_default(),
            all_features: arguments.all_features == Some(true),
            no_default_features: arguments.no_default_features == Some(true),
            default_targets_only: false,
            lib: arguments.lib == Some(true),
            no_run: arguments.no_run == Some(true),
        };
        validate(ValidatorRequest::cargo("test", arguments.cwd, selection, arguments.timeout_secs), call).await
    }
}
