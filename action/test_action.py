"""Runs the steps of action.yml as a runner would, and the recipe in docs/ci.md that commits the patch."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

REPOSITORY = Path(__file__).parent.parent
ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text())
EDIT = """await tools.edit_project_files({changes: [{path: "a", edits: [{old_text: "old", new_text: "%s"}]}]});
await tools.project_validate({action: "check"});"""


class Runner:
    """Of the actions that others wrote, it imitates only the cache, which is a folder here."""

    def __init__(self, folder, action=REPOSITORY):
        self.action, self.project, self.temp = action, folder / "project", folder / "runner temp"
        self.cached_binary = os.environ["CELLGATE_BINARY"]
        self.project.mkdir()
        self.temp.mkdir()
        self.env = {**os.environ, "RUNNER_TEMP": str(self.temp), "GITHUB_ACTION_PATH": str(action)}
        self.env.update(GITHUB_ACTIONS="true", CELLGATE_STATE_DIR=str(folder / "state"))
        self.env.update({it: str(folder / it) for it in ["GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"]})
        (self.project / "a").write_text("old\n")
        (self.project / "cellgate.toml").write_text("validators.check.command = ['grep', 'new', 'a']")

    def bash(self, script, **env):
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
        return subprocess.run(command, cwd=self.project, env={**self.env, **env}).returncode

    def use(self, **inputs):
        """The status of the first step that fails, and the action's outputs."""
        values = {f"inputs.{name}": inputs.get(name, it["default"]) for name, it in ACTION["inputs"].items()}

        def expand(text):
            return re.sub(r"\$\{\{ (\S+) \}\}", lambda it: values.get(it[1], ""), text)

        status = 0
        for step in ACTION["runs"]["steps"]:
            if "cache/restore" in step.get("uses", "") and self.cached_binary:
                (programs := Path(expand(step["with"]["path"]), "bin")).mkdir(parents=True, exist_ok=True)
                (programs / "cellgate").unlink(missing_ok=True)
                (programs / "cellgate").symlink_to(self.cached_binary)
            if "run" not in step or status or step.get("if") == "inputs.cell != ''" and not values["inputs.cell"]:
                continue
            assert "${{" not in step["run"], "an input would be read as shell code"
            output, path = (Path(self.env[it]) for it in ["GITHUB_OUTPUT", "GITHUB_PATH"])
            output.write_text("")
            path.write_text("")
            status = self.bash(step["run"], **{name: expand(it) for name, it in step.get("env", {}).items()})
            self.env["PATH"] = ":".join([*path.read_text().splitlines(), self.env["PATH"]])
            for name, value in (line.split("=", 1) for line in output.read_text().splitlines()):
                values[f"steps.{step['id']}.outputs.{name}"] = value
        return status, {name: expand(it["value"]) for name, it in ACTION["outputs"].items()}

    def run_cell(self, source, **inputs):
        (self.project / "-a cell.js").write_text(source)
        return self.use(cell="-a cell.js", **inputs)


@pytest.mark.parametrize(
    ("source", "status", "changed"),
    [(EDIT % "new", 0, "true"), (EDIT % "wrong", 1, "true"), ("return 'nothing to fix'", 0, "false")],
)
def test_the_step_goes_by_the_verdict_and_keeps_its_files(tmp_path, source, status, changed):
    ended, outputs = Runner(tmp_path).run_cell(source, arguments="--require=validated-change")
    assert (ended, outputs["changed"]) == (status, changed)
    assert sorted(os.listdir(outputs["folder"])) == ["cell.html", "cell.json", "cell.patch", "junit.xml"]


def test_arguments_stay_text(tmp_path):
    runner, session = Runner(tmp_path), "a b $(touch ran) `touch ran` '\\*"
    status, outputs = runner.run_cell("return 1", arguments=f"--session\r\n  {session}\r\n\r\n--mode=read\n")
    recording = yaml.safe_load(Path(outputs["folder"], "cell.json").read_text())
    assert (status, recording["cell"]["header"]["request"]["session"]) == (0, session)
    assert not (runner.project / "ran").exists()


def test_the_recipe_commits_the_patch(tmp_path):
    workflow = yaml.safe_load(re.search(r"```yaml\n(.*?)```", (REPOSITORY / "docs/ci.md").read_text(), re.S)[1])
    runner, identity = Runner(tmp_path), "-c user.name=Test -c user.email=test@example.invalid"
    start = f"git init -q --bare ../origin; git init -q; git add .; git {identity} commit -qm Start"
    assert runner.bash(f"{start}; git remote add origin ../origin") == 0
    shutil.copytree(runner.run_cell(EDIT % "new")[1]["folder"], runner.temp / "cell")
    assert runner.bash("git reset -q --hard") == 0
    assert runner.bash(workflow["jobs"]["commit"]["steps"][-1]["run"], BRANCH="fix") == 0
    assert runner.bash("git -C ../origin show fix:a | grep -x new") == 0


def test_with_no_cache_it_builds_by_its_own_rust(tmp_path):
    """A tiny crate stands for cellgate's source, whose build takes minutes."""
    action = tmp_path / "action"
    shutil.copytree(REPOSITORY / "action", action / "action")
    rust = re.search(r"^rust-version = .*", (REPOSITORY / "Cargo.toml").read_text(), re.M)[0]
    files = {
        "Cargo.toml": f'[package]\nname = "cellgate"\nversion = "0.1.0"\nedition = "2024"\n{rust}\n',
        "src/main.rs": 'fn main() { println!("first") }',
        "js-prelude/a.js": "",
    }
    for name, text in files.items():
        (action / name).parent.mkdir(exist_ok=True)
        (action / name).write_text(text)
    subprocess.run(["cargo", "generate-lockfile", "--offline"], cwd=action, check=True)
    runner = Runner(tmp_path, action)
    (runner.project / "rust-toolchain").write_text("1.40.0")
    runner.cached_binary = None
    runner.env.update(RUSTUP_TOOLCHAIN="1.40.0", RUSTFLAGS="--no-such-flag")
    assert (runner.use()[0], runner.bash("cellgate | grep first")) == (0, 0)
    (action / "src/main.rs").write_text('fn main() { println!("second") }')
    assert (runner.use()[0], runner.bash("cellgate | grep second")) == (0, 0)
