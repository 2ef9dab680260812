//! `cargo_check`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::validate::{ValidatorRequest, validate};
use crate::cell::Class;
use crate::jobs::Validation;
use crate::toolchains::{Feature, Package, Selection, Timeout};
use crate::tools::{Answer, Call, Tool};

pub struct CargoCheck;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "CargoCheckArguments")]
pub struct CargoCheckArguments {
    cwd: Option<String>,
    package: Option<Package>,
    packages: Option<Vec<Package>>,
    features: Option<Features>,
    all_features: Option<bool>,
    no_default_features: Option<bool>,
    /// Default true: tests, examples and benches too.
    all_targets: Option<bool>,
    /// Default 600.
    timeout_secs: Option<Timeout>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a feature's name or an array of names, none of them a flag")]
#[schemars(inline)]
pub enum Features {
    Joined(Feature),
    Listed(Vec<Feature>),
}

impl From<Features> for Vec<Feature> {
    fn from(features: Features) -> Self {
        match features {
            Features::Joined(names) => vec![names],
            Features::Listed(names) => names,
        }
    }
}

impl Tool for CargoCheck {
    type Arguments = CargoCheckArguments;
    type Output = Validation;

    const NAME: &str = "cargo_check";
    const DESCRIPTION: &str = "Runs `cargo check` in a sandbox and gives the compiler's diagnostics.";
    const CLASS: Class = Class::Validator;

    async fn call(&self, arguments: CargoCheckArguments, Call { context: call }: Call) -> Answer<Validation> {
        let selection = Selection {
            packages: arguments.package.into_iter().chain(arguments.packages.into_iter().flatten()).collect(),
            features: arguments.features.map(Vec::from).unwrap_or_default(),
            all_features: arguments.all_features == Some(true),
            no_default_features: arguments.no_default_features == Some(true),
            default_targets_only: arguments.all_targets == Some(false),
            ..Selection::default()
        };
        validate(ValidatorRequest::cargo("check", arguments.cwd, selection, arguments.timeout_secs), call).await
    }
}
