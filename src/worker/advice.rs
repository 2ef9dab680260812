//! What to tell a script's author to do instead.

pub const NO_MODULES: &str = "A cell's only modules are node:path, node:buffer and node:crypto. Use tools.read_files, \
    tools.search_project_texts and tools.edit_project_files for files; Object.keys(tools) lists every tool.";
pub const UNAWAITED_PROMISE: &str = "A promise was used in place of its value. Put `await` before the call, or use \
    `await Promise.all(list)` for a list of calls.";
pub const NOTHING_CALLED: &str =
    "The script only declares functions, so nothing ran. Call one at the end, or name it `main`.";
pub const RETURNED_A_FUNCTION: &str =
    "The script returned a function, which has no JSON. Call it and return its value.";
pub const NEVER_SETTLES: &str = "The script awaits a promise that can never settle: no call or timer is pending. \
    See that every `new Promise` calls resolve or reject, and that no getter or callback recurses without end.";
pub const ENDLESS_RECURSION: &str =
    "A function calls itself without end. Give the recursion a base case, or use a loop.";
pub const AWAIT_EACH_CALL: &str = "Put `await` before the call, or give it a `.catch()`. \
    `forEach` does not wait for an async callback: use `for…of` or `await Promise.all(list.map(…))`.";
pub const CYCLE: &str =
    "JSON cannot hold a value that contains itself. Pick the fields that are needed, or use console.log.";
pub const NO_IMAGE: &str =
    r#"image() takes a block as servers send it: {data: "…in base 64…", mimeType: "image/png"}."#;
pub const UNFIRED_TIMER: &str =
    "The script ended before a timer fired, so its callback never ran. To wait, use `await sleep(ms)`.";

const PYTHON: &str = "This looks like Python, but a cell is JavaScript or TypeScript. For example: \
    const r = await tools.read_files({items: [{path: \"README.md\"}]}); text(r.output.items[0].output.text)";
const SHELL: &str = "This looks like a shell command, but a cell is JavaScript or TypeScript. \
    Use tools.search_project_texts to search, tools.read_files to read, tools.project_validate to build or test, and \
    tools.run_command({shell}) for any other program.";
const FENCE: &str =
    "Send only the code. A Markdown fence is accepted around the whole source, with no text outside it.";

const COMMANDS: &[&str] = &[
    "awk", "bash", "cargo", "cat", "cd", "cp", "curl", "echo", "find", "git", "go", "grep", "head", "ls", "make",
    "mkdir", "mv", "node", "npm", "npx", "pip", "pnpm", "pwd", "pytest", "python", "python3", "rg", "rm", "sed", "sh",
    "sudo", "tail", "touch", "tree", "wc", "yarn",
];

/// For the language that a fence or a shebang names.
pub fn for_declared_language(language: &str) -> Option<&'static str> {
    match language.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.') {
        "py" | "python" => Some(PYTHON),
        "sh" | "bash" | "zsh" | "shell" | "console" | "powershell" => Some(SHELL),
        _ => None,
    }
}

/// For a source that did not parse. These guesses choose only the advice, never what runs.
pub fn for_unparsed(source: &str) -> Option<&'static str> {
    let lines = || source.lines().map(str::trim).filter(|line| !line.is_empty());
    let is_python = |line: &str| match line.split_once(' ').unwrap_or((line, "")) {
        ("def" | "elif" | "for" | "if" | "while" | "with" | "class" | "except" | "async", rest) => rest.ends_with(':'),
        ("import", rest) => {
            rest.chars().all(|it| it.is_alphanumeric() || "_., ".contains(it)) && !rest.contains(" from")
        }
        ("from", rest) => rest.contains(" import "),
        _ => line.starts_with("print(") || (line.contains(" for ") && line.contains(" in ") && line.ends_with(']')),
    };
    let first = lines().find(|line| !line.starts_with('#'))?;
    let (command, rest) = first.trim_start_matches("$ ").split_once(' ').unwrap_or((first, ""));
    let is_shell = (COMMANDS.contains(&command) && !rest.starts_with(['=', '('])) || command.starts_with("./");
    if lines().any(|line| line.starts_with("```")) {
        Some(FENCE)
    } else if is_shell
        || lines().any(|line| line.ends_with("; do") || line.ends_with("; then") || line.ends_with("; done"))
    {
        Some(SHELL)
    } else {
        lines().any(is_python).then_some(PYTHON)
    }
}

/// For a name that other runtimes, or other languages, define.
pub fn for_undefined_name(name: &str, source: &str) -> Option<&'static str> {
    Some(match name {
        "fs" | "__dirname" | "__filename" => NO_MODULES,
        "module" | "exports" => "A cell is not a module. Return the result, or use `export default`.",
        "fetch" | "XMLHttpRequest" | "WebSocket" => {
            "A cell has no network. It reaches the outside only through tools.*; Object.keys(tools) lists them."
        }
        "process" | "Deno" | "Bun" | "execSync" | "spawnSync" => {
            "A cell has no process, environment or shell. Its data comes in `input`, it prints with text(), it ends \
             with `return`, and tools.project_validate and tools.run_command run programs."
        }
        "window" | "document" | "localStorage" => "A cell is not a browser. It works through tools.* alone.",
        "path" => "Import it first: const path = require(\"node:path\").",
        "WeakRef" | "FinalizationRegistry" | "Atomics" | "SharedArrayBuffer" => {
            "A cell must run the same way when it is replayed, so this is left out. Math.random() works."
        }
        "print" | "len" | "range" | "True" | "False" | "None" => PYTHON,
        _ if COMMANDS.contains(&name) && source.split_whitespace().next() == Some(name) => SHELL,
        _ => return None,
    })
}
