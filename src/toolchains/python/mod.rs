//! Python: pytest and the checkers that a project configures.

mod pytest;
mod steps;

use super::output::parser;
use super::toolchain::Installation;
use super::toolchain::{Dialect, Needs, Toolchain};

pub static TOOLCHAIN: Toolchain = Toolchain {
    name: "python",
    title: "Python",
    manifests: &["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini"],
    hints: &["requirements.txt", "tox.ini", "ruff.toml", ".ruff.toml", "Pipfile"],
    works_without_manifest: true,
    programs: &["pytest", "python", "python3", "ruff"],
    lint: &["ruff", "check", "."],
    version: |step| [&step.program, "--version"],
    probes: &[("python3", "--version")],
    needs: Needs {
        variables: "PYTHON* PYTEST_ADDOPTS PYENV_* VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV",
        network_variables: "REQUESTS_CA_BUNDLE",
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
        ..Needs::NONE
    },
    installation: Installation::default,
    package_managers: &[],
    steps: steps::steps,
    formatter: steps::formatter,
    output: Dialect { parsers: |_| vec![parser::<pytest::Pytest>()], uses_stderr: false, message: |_, _| None },
};
