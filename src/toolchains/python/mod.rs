//! Python: pytest and the checkers that a project configures.

mod added;
pub mod bytecode;
mod checkers;
mod editable;
pub mod entry_points;
pub mod environments;
mod install;
pub mod leftovers;
pub mod metadata;
mod pytest;
pub(super) mod steps;

use super::output::parser;
use super::toolchain::Installation;
use super::toolchain::{Dialect, Marks, Needs, Toolchain};

pub static TOOLCHAIN: Toolchain = Toolchain {
    name: "python",
    title: "Python",
    marks: Marks {
        manifests: &["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini"],
        hints: &["requirements.txt", "tox.ini", "ruff.toml", ".ruff.toml", "Pipfile"],
        extensions: &["py"],
        ..Marks::NONE
    },
    works_without_manifest: true,
    programs: &["pytest", "python", "python3", "ruff"],
    lint: &["ruff", "check", "."],
    version: |step| [&step.program, "--version"],
    probes: &[("python3", "--version")],
    needs: Needs {
        variables: "PYTHON* PYTEST_ADDOPTS PYENV_* VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV",
        network_variables: "REQUESTS_CA_BUNDLE",
        fetch_variables: "UV_INDEX* UV_DEFAULT_INDEX UV_EXTRA_INDEX_URL UV_FIND_LINKS UV_NATIVE_TLS",
        path_variables: "PYENV_ROOT VIRTUAL_ENV CONDA_PREFIX PYTHONPATH",
        at_home: ".pyenv .virtualenvs .conda/envs .rye miniconda3 anaconda3 miniforge3 mambaforge micromamba .local/lib \
            .local/pipx .local/share/pipx .local/share/uv/python .local/share/uv/tools .local/share/virtualenvs \
            .cache/pypoetry/virtualenvs",
        linked_programs: "python3",
        found_upwards: ".python-version",
        pins: ".python-version",
        lock_files: "uv.lock poetry.lock Pipfile.lock pdm.lock",
        package_folders: "site-packages __pypackages__",
        package_folder_marks: "pyvenv.cfg",
        // `uv run` would build the project again whenever its manifest or its path has changed.
        offline_settings: "UV_OFFLINE=1 UV_NO_SYNC=1",
        own_caches: "UV_CACHE_DIR=uv",
        memories: ".pytest_cache",
        moved_settings: "UV_NO_SYNC=1",
        editable_installs: editable::import_paths,
        ..Needs::NONE
    },
    installation: Installation::default,
    package_managers: &[],
    installer: Some(install::INSTALLER),
    steps: steps::steps,
    formatter: steps::formatter,
    output: Dialect {
        parsers: |_| vec![parser::<pytest::Pytest>()],
        uses_stderr: false,
        signs_of_nothing: &[("warning: No Python files found", ""), ("No Python files are present", "")],
        signs_of_failure: &[
            ("FAIL Required ", ""),
            ("ERROR: Coverage failure", ""),
            ("INTERNALERROR>", ""),
            ("!!!", " !!!"),
        ],
        signs_of_stopping: &[("!", " stopping after ")],
        test_result: |_| None,
        message: |_, _| None,
    },
};
