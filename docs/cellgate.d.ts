// What a cell can use. Written by `cellgate types`.

declare const tools: Cellgate.Tools;

/** Adds one item to the result's `content`: a string as it is, anything else as compact JSON. */
declare function text(value: unknown): void;
/** Hands an image, such as a block from another server, on to the client. */
declare function image(block: { data?: string; mimeType?: string }): void;
/** The request's data. Long text needs no escaping there. */
declare const input: any;
declare function sleep(ms: number): Promise<void>;
/** Prints to `content` too. */
declare const console: Record<"log" | "info" | "warn" | "error" | "debug" | "table", (...values: unknown[]) => void>;
declare function setTimeout(callback: () => void, ms?: number): number;
declare function setInterval(callback: () => void, ms?: number): number;
declare function clearTimeout(id: number): void;
declare function clearInterval(id: number): void;
declare function queueMicrotask(callback: () => void): void;
declare function structuredClone<T>(value: T): T;
declare function atob(base64: string): string;
declare function btoa(binary: string): string;
declare const performance: { now(): number };
declare const TextEncoder: new () => { encode(text?: string): Uint8Array };
declare const TextDecoder: new (encoding?: string) => { decode(bytes?: Uint8Array): string };
declare const URL: new (url: string, base?: string) => any;
declare const URLSearchParams: new (query?: string | Record<string, string>) => any;
/** These three modules can be imported too. Paths are posix, and the only hash is SHA-256. */
declare function require(name: `${"node:" | ""}${"path" | "buffer" | "crypto"}`): any;
declare const Buffer: any;
declare const crypto: { subtle: { digest(algorithm: "SHA-256", bytes: Uint8Array): Promise<ArrayBuffer> } };

declare namespace Cellgate {
  /** On `tools`, inside a cell. */
  interface Tools {
    /** Reads text files, whole or by lines. Each item succeeds or fails alone, and gives a read_revision for edits. */
    read_files(args: {
      items: ReadRequest[];
      /** Puts `N | ` before each line. Such text is for showing, not for editing. */
      with_line_numbers?: boolean;
      /** Bounds the text of all items together. An item that is cut has `has_more`. */
      max_result_bytes?: number;
    }): Promise<Reply<{ items: ReadItem[] }>>;
    /** Finds text or a regex in files, as grep does: in path order, honouring ignore files. Each query succeeds or fails alone. */
    search_project_texts(args: { queries: Query[] }): Promise<Reply<{ items: SearchItem[] }>>;
    /** Finds code by its structure with an ast-grep pattern, never in strings or comments, and can plan a rewrite of every match, as for a refactor or a codemod. For Rust, Python, Go, JavaScript, TypeScript, Java and C. */
    search_project_syntax(args?: {
      /** Code in which `$A` stands for one node and `$$$REST` for any number, as in ast-grep. */
      pattern?: string;
      /** Instead of `pattern`: an ast-grep rule or rule file, as an object or as YAML. */
      rule?: unknown;
      /** Default: each file's own. `typescript` includes TSX. */
      language?: "rust" | "python" | "go" | "javascript" | "typescript" | "tsx" | "java" | "c";
      /** A folder or a file. Default: the root. */
      path?: string;
      include_globs?: string[];
      exclude_globs?: string[];
      /** What each match is to become, such as `log($B, $A)`. It gives `changes`, and writes nothing. */
      rewrite?: string;
      /** Default 1,000. */
      limit?: number;
      /** The `next_offset` of the page before. */
      offset?: number;
    }): Promise<Reply<SyntaxFindings>>;
    /** Lists the symbols that files define, such as functions, classes, methods and types, each with its lines, so that only those need be read. */
    read_file_outlines(args: { paths: string[] }): Promise<Reply<{ items: OutlineItem[] }>>;
    /** Lists the files that git tracks or does not ignore, in path order. Needs no git. */
    list_project_tracked_files(args?: {
      /** A folder. Default: the root. */
      path?: string;
      /** Keeps paths that hold this text, in any case. */
      query?: string;
      /** Keeps paths that match one of these, such as `*.rs` or `src/**`. */
      globs?: string[];
      /** Levels to show below `path`. What lies deeper shows as its folder. */
      depth?: number;
      /** Default 1,000. */
      limit?: number;
      offset?: number;
    }): Promise<Reply<ListOutput>>;
    /** Says what kind of project this is and where to start reading, from file names. */
    read_project_overview(args?: {
      /** A folder. Default: the root. */
      path?: string;
      /** Levels in which to look for manifests and key files. Default 3. */
      max_depth?: number;
      /** For each list. Default 200. */
      limit?: number;
    }): Promise<Reply<OverviewOutput>>;
    /** Gives the workspace's git status as porcelain text. */
    get_git_status(args?: Record<string, never>): Promise<Reply<StatusOutput>>;
    /** Lists the history of commits that touch the workspace, newest first. */
    read_git_log(args?: {
      /** Default 20. */
      limit?: number;
      skip?: number;
      /** A hash, a branch, or the like of `HEAD~2`. Default `HEAD`. */
      head_commit?: string;
    }): Promise<Reply<{ commits: Commit[]; truncated: boolean; next_skip?: number }>>;
    /** Gives `git diff` as hunks. By default: the unstaged changes to tracked files. */
    read_git_diff_hunks(args?: {
      /** Files or folders. Default: all. */
      paths?: string[];
      /** Staged changes. */
      cached?: boolean;
      /** The old side. Default: the index, or `HEAD` with `cached`. */
      base_commit?: string;
      /** The new side, which needs `base_commit`. Default: the working files. */
      head_commit?: string;
      /** Default 200. */
      max_hunks?: number;
    }): Promise<Reply<{ files: FileHunks[]; hunk_count: number; truncated: boolean }>>;
    /** Counts the lines that differ between two commits, in all and by file. */
    read_git_review_summary(args: {
      /** A hash, a branch, or the like of `HEAD~2`. */
      base_commit: string;
      head_commit: string;
    }): Promise<Reply<ReviewOutput>>;
    /** Gives the branch and every change since the last commit: staged, unstaged, untracked. */
    read_workspace_changes(args?: { include_diff?: boolean }): Promise<Reply<ChangesOutput>>;
    /**
     * Edits, patches, creates, writes, deletes, moves and renames files and folders: all of the changes or none. Outside a draft a cell has one attempt, so put every change in one call.
     * A mutation: one attempt a cell in edit mode, and any number in a draft.
     */
    edit_project_files(args: {
      /** One for each file, folder or patch. All paths are as they are before the edit. */
      changes: FileRequest[];
      /** Gives the diff and writes nothing. It still spends the cell's one mutation. */
      dry_run?: boolean;
      /** Runs the project's formatter over the new content of these files, in the same mutation. */
      format?: boolean;
    }): Promise<Reply<{
      changed?: boolean;
      state_changed: boolean;
      execution_state: "not_started" | "completed";
      changed_paths?: string[];
      files?: EditedFile[];
      /** Only in a dry run. */
      would_change?: boolean;
      /** Only in a dry run. */
      diff?: string;
      /** Such as `stale_file_revision`, `match_not_found`, `multiple_matches` or `write_failed`. */
      error_kind?: string;
      path?: string;
      /** Where several files stand in the way. */
      paths?: string[];
      change_index?: number;
      edit_index?: number;
      match_count?: number;
      /** Every match, or else the nearest misses. */
      candidate_ranges?: { start_line: number; end_line: number; difference?: string }[];
    }>>;
    /**
     * Runs the tests, or the lint, type, build or format check, of a Rust, Go, Python, Node, CMake or make project in a sandbox; or a validator named in cellgate.toml.
     * A validator: check mode, a draft, or edit mode after a successful edit.
     */
    project_validate(args?: {
      /** "format_check", "check", "test", or a name from cellgate.toml. */
      action?: string;
      /** Instead of `action`: one job that stops at the first failure. */
      actions?: string[];
      cwd?: string;
      /** Default "auto": by the nearest manifest. */
      adapter?: "auto" | "rust" | "go" | "python" | "node" | "cmake" | "make";
      scope?: {
        packages?: string[];
        /** Limits format_check to the files that this cell changed. */
        changed?: boolean;
      };
      test?: {
        filter?: string;
        /** Default true: a run that executes no test fails. */
        require_tests?: boolean;
        min_tests?: number;
      };
      timeout_secs?: number;
    }): Promise<Reply<Validation>>;
    /**
     * Runs `cargo check` in a sandbox and gives the compiler's diagnostics.
     * A validator: check mode, a draft, or edit mode after a successful edit.
     */
    cargo_check(args?: {
      cwd?: string;
      package?: string;
      packages?: string[];
      features?: string | string[];
      all_features?: boolean;
      no_default_features?: boolean;
      /** Default true: tests, examples and benches too. */
      all_targets?: boolean;
      /** Default 600. */
      timeout_secs?: number;
    }): Promise<Reply<Validation>>;
    /**
     * Runs `cargo test` in a sandbox and gives each failed test's assertion.
     * A validator: check mode, a draft, or edit mode after a successful edit.
     */
    cargo_test(args?: {
      cwd?: string;
      /** Only tests whose names hold this. */
      filter?: string;
      /** Only the library's own tests. */
      lib?: boolean;
      /** Build the tests and run none. */
      no_run?: boolean;
      /** Default true: a run that executes no test fails. */
      require_tests?: boolean;
      min_tests?: number;
      package?: string;
      packages?: string[];
      features?: string | string[];
      all_features?: boolean;
      no_default_features?: boolean;
      /** Default 1800. */
      timeout_secs?: number;
    }): Promise<Reply<Validation>>;
    /**
     * Runs any program or shell line in a sandbox, on a private copy, and gives its output. Nothing that it writes lasts, unless `apply` makes an edit of it, as for a fixer or a generator. The project's own programs are on the PATH.
     * To the policy it is a validator, or with `apply` a mutation.
     */
    run_command(args?: {
      /** A program and its arguments. */
      argv?: string[];
      /** Instead of `argv`: one string for `sh -c`. */
      shell?: string;
      cwd?: string;
      stdin?: string;
      /** Default 600. */
      timeout_secs?: number;
      /** Default [0]. */
      ok_exit_codes?: number[];
      /** If it succeeds, what it did to the source becomes an edit. */
      apply?: boolean;
    }): Promise<Reply<{
      exit_code?: number;
      signal?: number;
      /** The first 1 MiB. */
      stdout?: string;
      /** The first 1 MiB. */
      stderr?: string;
      truncated?: boolean;
      duration_ms?: number;
      sandbox?: "none" | "landlock" | "full";
      /** What it wrote to in vain: source, or with `apply` what is ignored. */
      discarded_writes?: string[];
      /** Only with `apply`. */
      state_changed?: boolean;
      /** Only with `apply`. */
      changed_paths?: string[];
      /** Absent if it ran to its end. */
      execution_state?: "completed" | "pending" | "timed_out" | "stopped" | "not_started" | "outcome_unknown";
      failure_kind?: string;
      job_id?: string;
      /** For a pending job: the call to make once the cell has ended. */
      continuation?: Continuation;
      /** Such as `stale_file_revision`, `match_not_found`, `multiple_matches` or `write_failed`. */
      error_kind?: string;
      path?: string;
      /** Where several files stand in the way. */
      paths?: string[];
      change_index?: number;
      edit_index?: number;
      match_count?: number;
      /** Every match, or else the nearest misses. */
      candidate_ranges?: { start_line: number; end_line: number; difference?: string }[];
    }>>;
    /**
     * Makes a draft's changes in the project, all or none, and ends it.
     * In a draft, or called directly with `draft`.
     */
    land_draft(args?: {
      draft?: string;
      /** Actions that must have passed on exactly what would land. */
      require?: string[];
    }): Promise<Reply<{
      state_changed: boolean;
      changed_paths?: string[];
      /** Such as `stale_file_revision`, `match_not_found`, `multiple_matches` or `write_failed`. */
      error_kind?: string;
      /** `completed` if the write failed and was rolled back. */
      execution_state?: "not_started" | "completed";
      path?: string;
      /** Where several files stand in the way. */
      paths?: string[];
      change_index?: number;
      edit_index?: number;
      match_count?: number;
      /** Every match, or else the nearest misses. */
      candidate_ranges?: { start_line: number; end_line: number; difference?: string }[];
    }>>;
    /**
     * Drops a draft's changes, so that those files are as the project has them.
     * In a draft, or called directly with `draft`.
     */
    reset_draft(args?: {
      draft?: string;
      /** Files or folders. Default: all. */
      paths?: string[];
    }): Promise<Reply<{
      state_changed: boolean;
      changed_paths?: string[];
      /** Such as `stale_file_revision`, `match_not_found`, `multiple_matches` or `write_failed`. */
      error_kind?: string;
      /** `completed` if the write failed and was rolled back. */
      execution_state?: "not_started" | "completed";
      path?: string;
      /** Where several files stand in the way. */
      paths?: string[];
      change_index?: number;
      edit_index?: number;
      match_count?: number;
      /** Every match, or else the nearest misses. */
      candidate_ranges?: { start_line: number; end_line: number; difference?: string }[];
    }>>;
    /** Types of the tools that cells call, by names. A query ranks them; with neither, lists all. */
    describe_tools(args?: { names?: string[]; query?: string }): Promise<Reply<DescribeToolsOutput>>;
  }

  /** Called directly, never inside a cell. Each also takes `session_id`. */
  interface DirectTools {
    /** Takes back a cell's edit: bytes, modes, renames and the folders that it made. If a file has changed since, it changes nothing. The undo is a cell too, and can be undone. */
    undo_cell(args: {
      /** The cell's id, or a unique prefix of it. */
      cell_id: string;
    }): Promise<Reply<{
      undone_cell_id?: string;
      changed?: boolean;
      state_changed: boolean;
      execution_state: "not_started" | "completed";
      changed_paths?: string[];
      /** Such as `stale_file_revision`, `match_not_found`, `multiple_matches` or `write_failed`. */
      error_kind?: string;
      path?: string;
      /** Where several files stand in the way. */
      paths?: string[];
      change_index?: number;
      edit_index?: number;
      match_count?: number;
      /** Every match, or else the nearest misses. */
      candidate_ranges?: { start_line: number; end_line: number; difference?: string }[];
    }>>;
    /** Gives the state and result of validator jobs, and can wait for them. Starts nothing. */
    observe_jobs(args: {
      items: {
        job_id: string;
        /** Adds a page of the log, from this byte. */
        log_offset?: number;
      }[];
      /** At most 55. */
      wait_secs?: number;
      wake_on?: "change" | "terminal" | "all_terminal";
      tail_lines?: number;
      brief?: boolean;
    }): Promise<Reply<{ items: Observation[] }>>;
    /** Lists validator jobs, newest first, without their logs. */
    list_jobs(args?: {
      status?: "queued" | "running" | "completed" | "failed" | "timed_out" | "stopped" | "lost";
      limit?: number;
    }): Promise<Reply<JobList>>;
    /** Stops a job and every process that it started. */
    stop_job(args: {
      job_id: string;
      /** Must be true. */
      confirm: boolean;
    }): Promise<Reply<StoppedJob>>;
    /** What a cell did, by cell_id or idempotency_key: use it after a lost reply instead of running the cell again. */
    read_cell(args?: {
      /** An id, a unique prefix, or "last". */
      cell_id?: string;
      idempotency_key?: string;
      /** From 1: gives long output in parts. */
      page?: number;
    }): Promise<Reply<ReadCellOutput>>;
    /** Where a session stands: recent cells, active jobs, unresolved effects, and whether its validation is failed, proven, unproven, stale or not_run. */
    read_session_handoff(args?: {
      include_workspace?: boolean;
      include_validation?: boolean;
      /** Adds each cell's receipt and message. */
      diagnostic?: boolean;
    }): Promise<Reply<ReadSessionHandoffOutput>>;
    /** After an unknown outcome: makes each interrupted edit wholly old or wholly new, and lists what only a person can settle. Then read the cell again. */
    reconcile_effects(args?: Record<string, never>): Promise<Reply<Reconciliation>>;
    /** The drafts that have not landed. */
    list_drafts(args?: Record<string, never>): Promise<Reply<DraftList>>;
    /** A draft's diff and validation. */
    read_draft(args: { draft: string }): Promise<Reply<DraftDetail>>;
    /** Throws a draft away. */
    drop_draft(args: { draft: string }): Promise<Reply<{ name: string; changed_paths: string[] }>>;
  }

  /** A call that never started, or whose outcome is unknown, has `success: false` and says which in `output.execution_state`. */
  type Reply<T> = { success: boolean; output: T; error?: string };

  type ReadRequest = {
    path: string;
    /** From 1. */
    start_line?: number;
    /** Where in that line to start, as `rest_of_line` gave it. */
    start_byte?: number;
    /** How many lines. Default: all. */
    limit?: number;
    /** The item fails if the file is no longer this revision. */
    expected_read_revision?: number;
  };

  type Reading = {
    /** With no BOM, and with LF if every line ends in CRLF. Edits put both back. */
    text?: string;
    /** Pass it to an edit as `expected_read_revision`. */
    read_revision?: number;
    total_lines?: number;
    start_line?: number;
    end_line?: number;
    /** The file goes on after `text`. */
    has_more?: boolean;
    next_start_line?: number;
    /** A line was longer than `max_result_bytes`, and `next_start_line` is past it. Read on in it with these. */
    rest_of_line?: { start_line: number; start_byte: number };
    /** `max_result_bytes` cut the text short. */
    truncated?: boolean;
    /** Some bytes are not UTF-8, and show as U+FFFD. */
    lossy?: boolean;
    /** `utf-8-bom`, `utf-16le` or `utf-16be`. */
    encoding?: string;
    crlf?: boolean;
    /** Such as `not_found`, `not_file`, `invalid_path`, `sensitive_path`, `binary` or `too_large`. */
    reason_code?: string;
  };

  type ReadItem = {
    index: number;
    path: string;
    success: boolean;
    output: Reading;
    error?: string;
  };

  type Query = {
    /** A regex is as in ripgrep; `(?i)` ignores case. */
    pattern: string;
    /** Lets a match span lines. `(?s)` then makes `.` match a line end too. */
    multiline?: boolean;
    /** Default `regex`. */
    pattern_mode?: "regex" | "literal";
    /** A folder or a file. Default: the root. */
    path?: string;
    /** Default 1,000. */
    limit?: number;
    /** The `next_offset` of the page before. */
    offset?: number;
    context_before?: number;
    context_after?: number;
    /** Such as `*.rs` or `src/**`. */
    include_globs?: string[];
    exclude_globs?: string[];
    /** Default `matches`. */
    result_mode?: "matches" | "files_with_matches" | "count";
  };

  type SearchMatch = {
    path: string;
    line: number;
    /** Only with `multiline`. */
    end_line?: number;
    /** The line or lines, without the last end. */
    preview: string;
    /** The line is long, and `preview` is the part around the match. */
    preview_truncated?: boolean;
    context_before?: { line: number; text: string }[];
    context_after?: { line: number; text: string }[];
    /** A range for read_files. */
    read_hint: { start_line: number; limit: number };
  };

  type MatchingFile = {
    path: string;
    /** For `count`: matching lines. */
    match_count?: number;
  };

  type SearchFindings = {
    /** One for each matching line. */
    matches?: SearchMatch[];
    /** For `files_with_matches` and `count`. */
    files?: MatchingFile[];
    /** For `count`: matching lines in all files, on any page. */
    total_matches?: number;
    /** Something was left out. */
    truncated: boolean;
    next_offset?: number;
    /** What could not be searched. */
    skipped?: string[];
    /** Why the query failed. */
    reason_code?: string;
  };

  type SearchItem = {
    index: number;
    success: boolean;
    output: SearchFindings;
    error?: string;
  };

  type SyntaxMatch = {
    path: string;
    line: number;
    end_line: number;
    text: string;
    /** The text of each `$A` and `$$$REST`, by its bare name. */
    captures: Record<string, string>;
  };

  type LineEdit = {
    kind: "replace_range";
    start_line: number;
    end_line: number;
    new_text: string;
  };

  type SyntaxFindings = {
    matches: SyntaxMatch[];
    /** With `rewrite`: for edit_project_files, covering every match on any page. */
    changes?: { path: string; expected_read_revision: number; edits: LineEdit[] }[];
    /** What could not be searched or rewritten. */
    skipped?: string[];
    /** Something was left out. */
    truncated: boolean;
    next_offset?: number;
    /** Why the search failed. */
    reason_code?: string;
  };

  type OutlineSymbol = {
    name: string;
    /** Such as `function`, `class`, `method`, `struct`, `field` or `constant`. */
    kind: string;
    start_line: number;
    end_line: number;
    /** The name of the symbol that it is a member of. */
    parent?: string;
  };

  type OutlineItem = {
    path: string;
    success: boolean;
    output: { symbols?: OutlineSymbol[]; reason_code?: string };
    error?: string;
  };

  type ListEntry = {
    path: string;
    kind: "file" | "directory" | "symlink";
    /** In a folder, at any depth. */
    file_count?: number;
  };

  type ListOutput = {
    entries: ListEntry[];
    /** All files that match, on any page and at any depth. */
    total_files: number;
    truncated: boolean;
    next_offset?: number;
    /** What could not be read. */
    skipped?: string[];
  };

  type OverviewOutput = {
    /** Such as `rust`, `node`, `python` or `go`. */
    project_types: string[];
    /** Paths, the shallowest first. */
    manifests: string[];
    /** Paths of READMEs, instructions and entry points. */
    key_files: string[];
    top_level: ListEntry[];
    total_files: number;
    truncated: boolean;
  };

  type StatusOutput = {
    /** As `git status --porcelain`: empty when clean. */
    stdout: string;
    stderr: string;
    exit_code: number;
  };

  type Commit = {
    hash: string;
    short_hash: string;
    subject: string;
    author_name: string;
    /** ISO 8601. */
    author_date: string;
  };

  type Hunk = {
    header: string;
    /** The hunk, from its header on. */
    diff: string;
    old_start: number;
    old_lines: number;
    new_start: number;
    new_lines: number;
  };

  type FileHunks = {
    path: string;
    old_path?: string;
    status: "added" | "modified" | "deleted" | "renamed" | "untracked" | "conflicted";
    binary?: boolean;
    hunks: Hunk[];
  };

  type FileStat = {
    path: string;
    old_path?: string;
    status: "added" | "modified" | "deleted" | "renamed" | "untracked" | "conflicted";
    additions: number;
    deletions: number;
    binary: boolean;
  };

  type ReviewOutput = {
    stats: { files_changed: number; insertions: number; deletions: number };
    files: FileStat[];
    truncated: boolean;
  };

  type ChangeCounts = {
    added: number;
    modified: number;
    deleted: number;
    renamed: number;
    untracked: number;
    conflicted: number;
    staged: number;
    unstaged: number;
  };

  type ChangedFile = {
    path: string;
    old_path?: string;
    status: "added" | "modified" | "deleted" | "renamed" | "untracked" | "conflicted";
    staged: boolean;
    unstaged: boolean;
  };

  type ChangesOutput = {
    git_available: boolean;
    /** Null when `HEAD` is detached. */
    branch: string | null;
    /** Null before the first commit. */
    head: string | null;
    /** Null without git, where it cannot be told. */
    clean: boolean | null;
    counts: ChangeCounts;
    files: ChangedFile[];
    /** Against `HEAD`, with untracked files. */
    diff?: string;
    truncated: boolean;
  };

  type TextEdit = {
    /** Default `replace_exact`. */
    kind?: "replace_exact" | "delete_exact" | "insert_before" | "insert_after" | "replace_range" | "append";
    /** For `replace_exact` and `delete_exact`. Matched exactly. */
    old_text?: string;
    /** For `insert_before` and `insert_after`. */
    anchor_text?: string;
    /** Taken literally. */
    new_text?: string;
    /** For `replace_range`: whole lines, from 1, inclusive. */
    start_line?: number;
    end_line?: number;
    /** Picks one match, from 1. */
    occurrence?: number;
    /** Looks only in these lines. */
    line_scope?: { start_line: number; end_line: number };
    /** Takes every match, of which there must be this many. */
    expected_match_count?: number;
  };

  type FileRequest = {
    /** Default `edit`. */
    kind?: "edit" | "create" | "write" | "delete" | "rename" | "patch";
    /** For all but `patch`. */
    path?: string;
    /** From read_files. Needed to write, delete or rename a file, and by edits whose text does not occur just once. */
    expected_read_revision?: number;
    /** For `edit` and `rename`. All resolve against the file as it is now. */
    edits?: TextEdit[];
    /** For `create` and `write`. */
    content?: string;
    /** For `rename`, of a file or a folder. */
    to_path?: string;
    /** For `patch`: a unified diff, a git diff or a `*** Begin Patch` text, of any number of files. */
    patch?: string;
    /** For `delete`, of a folder. */
    recursive?: boolean;
    /** Sets or clears the executable bit. An `edit` may have nothing else. */
    executable?: boolean;
  };

  type EditedFile = {
    /** Of its change. A patch or a folder gives several files. */
    index: number;
    kind: "edit" | "create" | "write" | "delete" | "rename" | "patch";
    path: string;
    to_path?: string;
    changed: boolean;
    /** Only in a dry run. */
    would_change?: boolean;
    /** Of the file as it is now; null if there is none. */
    read_revision: number | null;
    /** Its other names still lead to the old file. */
    hard_link_broken?: boolean;
  };

  /** The exact call that picks up a handed-off job. */
  type Continuation = {
    /** The tool to call, outside any cell. */
    tool: string;
    /** Its arguments, to be passed as they are. */
    arguments: unknown;
  };

  /** A reading of the repository's write counter. */
  type Fence = {
    /** Names the counter. Readings from different epochs cannot be compared. */
    epoch: string;
    /** Moves when a write starts, and again when it ends. */
    generation: number;
    /** No write was under way or unresolved. */
    quiescent: boolean;
  };

  /** Whether a validator's result still speaks for the source. It never changes the result. */
  type SourceState = {
    /** The conclusion. */
    freshness: "proven" | "unproven" | "stale";
    /** What the write counter says. */
    observed_mutation_fence: "crossed" | "uncrossed" | "unknown";
    /** The counter when the validator started. */
    start_fence?: Fence;
    /** The digest of the frozen snapshot that an isolated validator checked. */
    source_digest?: string;
    /** The digest of the tracked keys and certificates that it could read, since no snapshot holds those. */
    fixtures_digest?: string;
    /** It checked a dry run's private copy, and so is no evidence about the workspace. */
    dry_run?: boolean;
    /** It changed source in its own view, so its result speaks of other bytes and proves nothing. */
    altered?: boolean;
    /** It read an ignored build that is older than the source, so its pass is never `proven`. */
    old_build?: "suspected" | "used";
  };

  type Audit = {
    status: "clean" | "changed" | "gap";
    /** Ignored files are left out. */
    changed_paths?: string[];
    /** How many more paths changed. */
    omitted?: number;
    /** Why the audit could not finish. */
    reason?: string;
  };

  type Diagnostic = {
    severity: "error" | "warning";
    message: string;
    code?: string;
    file?: string;
    line?: number;
    column?: number;
  };

  type FailedTest = {
    name: string;
    /** The assertion's text. */
    message: string;
    file?: string;
    line?: number;
  };

  type Findings = {
    /** Errors first. */
    diagnostics: Diagnostic[];
    test_summary?: { passed: number; failed: number; ignored: number };
    failed_test_details?: FailedTest[];
    /** How many more diagnostics and failed tests there were. */
    omitted?: number;
  };

  /** How a failure compares with the tree from before the edit. Only a cell that asked for a baseline has it. */
  type Baseline = {
    /** Every failure was there before the edit, so this one does not fail the cell. */
    tolerated: boolean;
    /** The failures that the old tree did not have. */
    new_failures: string[];
    /** The failures that both trees have. */
    old_failures: string[];
    /** Why there may be new failures that are not listed. */
    doubt?: string;
  };

  type Validation = {
    /** A pass in a cell leaves this out: test `success`, and that it is not "pending". */
    passed?: boolean;
    execution_state?: "completed" | "pending" | "timed_out" | "stopped" | "not_started" | "outcome_unknown";
    failure_kind?: string;
    exit_code?: number;
    signal?: number;
    killed_by_host?: boolean;
    /** The action that failed. */
    action?: string;
    program?: string;
    command_summary?: string;
    tests_run_count?: number;
    warnings_count?: number;
    /** Set when the failure looks like the sandbox's doing. */
    hint?: string;
    job_id?: string;
    /** For a pending job: the call to make once the cell has ended. */
    continuation?: Continuation;
    source_state?: SourceState;
    workspace_audit?: Audit;
    /** Source that the validator wrote to, and that is as it was before. */
    discarded_writes?: string[];
    duration_ms?: number;
    sandbox?: "none" | "landlock" | "full";
    /** What a lower sandbox level lacks, and how to raise it. */
    sandbox_note?: string;
    diagnostics?: Findings;
    /** Set on a failure under `cellgate run --baseline`. */
    baseline?: Baseline;
    stdout_tail?: string;
    stderr_tail?: string;
  };

  type ObservedValidation = {
    /** A pass in a cell leaves this out: test `success`, and that it is not "pending". */
    passed?: boolean;
    execution_state?: "completed" | "pending" | "timed_out" | "stopped" | "not_started" | "outcome_unknown";
    failure_kind?: string;
    exit_code?: number;
    signal?: number;
    killed_by_host?: boolean;
    /** The action that failed. */
    action?: string;
    program?: string;
    command_summary?: string;
    tests_run_count?: number;
    warnings_count?: number;
    /** Set when the failure looks like the sandbox's doing. */
    hint?: string;
    job_id?: string;
    /** For a pending job: the call to make once the cell has ended. */
    continuation?: Continuation;
    source_state?: SourceState;
    workspace_audit?: Audit;
    /** Source that the validator wrote to, and that is as it was before. */
    discarded_writes?: string[];
    duration_ms?: number;
    sandbox?: "none" | "landlock" | "full";
    /** What a lower sandbox level lacks, and how to raise it. */
    sandbox_note?: string;
    diagnostics?: Findings;
    /** Set on a failure under `cellgate run --baseline`. */
    baseline?: Baseline;
    stdout_tail?: string;
    stderr_tail?: string;
    effective_timeout_secs: number;
    /** How long its caller waited before handing it off; the whole timeout if it never would. */
    sync_wait_secs: number;
    toolchain?: string;
  };

  type LogPage = {
    /** stdout and stderr, in the order that they came. */
    text: string;
    offset: number;
    /** The `log_offset` of the next page. */
    next_offset: number;
    total_bytes: number;
    has_more: boolean;
  };

  type Sighting = {
    status?: "queued" | "running" | "completed" | "failed" | "timed_out" | "stopped" | "lost";
    terminal?: boolean;
    exit_code?: number;
    /** Why it did not pass. */
    message?: string;
    warnings?: string[];
    stdout_tail?: string;
    stderr_tail?: string;
    validation?: ObservedValidation;
    log?: LogPage;
    reason_code?: string;
  };

  type Observation = {
    job_id: string;
    /** The job was found. Whether it passed is in `validation`. */
    success: boolean;
    output: Sighting;
    error?: string;
  };

  type JobSummary = {
    job_id: string;
    status: "queued" | "running" | "completed" | "failed" | "timed_out" | "stopped" | "lost";
    command_summary: string;
    cell_id: string;
    session_id: string;
    /** Milliseconds since 1970. */
    created_ms: number;
    ended_ms?: number;
    validation: { source_state: SourceState };
  };

  type JobList = {
    /** Newest first. */
    jobs: JobSummary[];
    truncated: boolean;
  };

  type StoppedJob = {
    job_id: string;
    status: "queued" | "running" | "completed" | "failed" | "timed_out" | "stopped" | "lost";
    terminal: boolean;
    /** It had ended before this call, which changed nothing. */
    already_ended: boolean;
  };

  /** One effect that started. */
  type Effect = ({
    /** Which call. */
    ordinal: number;
    /** The tool's name. */
    tool: string;
    /** It happened in a draft, and did not touch the workspace. */
    in_draft?: boolean;
  } & {
    outcome: "known_result" | "job_handoff" | "outcome_unknown";
    /** Whether it reported success. */
    success?: boolean;
    /** For a mutation, whether anything changed. */
    state_changed?: boolean;
    /** For a validator, whether its result still speaks for the source. */
    source_state?: SourceState;
    /** For a validator that ended after it was handed off, the job that has its whole result. */
    job_id?: string;
    /** For a validator that failed in a cell with a baseline, which of its failures are new. */
    baseline?: Baseline;
    /** The call that waits for it. */
    continuation?: Continuation;
  });

  /** Every effect that a cell started. Only the host writes it. */
  type Receipt = {
    /** How many effects started: the sum of the next three. */
    consequential_calls: number;
    /** How many ended with a certain result. */
    known_results: number;
    /** How many were left running as jobs. */
    job_handoffs: number;
    /** How many may or may not have happened. */
    outcome_unknown: number;
    /** The effects, in ordinal order. */
    children: Effect[];
  };

  /** An effect that provably never started. */
  type Refusal = {
    /** Which call. */
    ordinal: number;
    /** The tool's name. */
    tool: string;
    /** The kind of refusal, such as `stale_file_revision` or `composition_policy_denied`. */
    reason: string;
    /** The cause and the next step. */
    message: string;
  };

  /** What to do after a cell that did not simply succeed. */
  type Recovery = {
    /** Always false: an unchanged retry fails again or repeats effects. */
    retry_same_call_unchanged: boolean;
    /** The steps, most pressing cause first. */
    actions: ("fix_code_mode_request" | "fix_code_mode_source" | "reduce_or_bound_code_mode_work" | "reduce_child_calls" | "reduce_text_projection" | "inspect_cell_record" | "fix_child_arguments" | "obtain_required_scope" | "remove_or_replace_child_call" | "reduce_mutation_attempts" | "inspect_child_host_failure" | "observe_existing_job_continuations" | "reconcile_effect_state_before_retry" | "await_approval")[];
  };

  /** How much output was left out. */
  type Truncation = {
    /** In bytes of UTF-8. */
    omitted_bytes: number;
  };

  /** A draft, as a cell left it. */
  type DraftState = {
    /** The caller's name for it, or one that was made up. */
    name: string;
    /** All that it changes, whichever cell made the change. */
    changed_paths: string[];
    /** Its changes have reached the workspace, and it has ended. */
    landed: boolean;
  };

  /** A place in the submitted source. */
  type Location = {
    /** From 1. */
    line: number;
    /** From 1, in characters. */
    column: number;
  };

  /** A call that the host rejected. */
  type ChildFailure = {
    /** Which call. */
    ordinal: number;
    /** The name that the script called. */
    tool: string;
    /** Why it was rejected. */
    failure_kind: "invalid_arguments" | "insufficient_scope" | "tool_not_admitted" | "composition_policy_denied" | "mutation_budget_exceeded" | "frontend_closed" | "host_failure" | "host_task_failure";
    /** The cause and the next step. */
    message: string;
  };

  /** A limit that ended a cell. */
  type Limit = {
    /** Which limit, and so the unit of the numbers. */
    kind: "source_bytes" | "nested_tool_calls" | "output_bytes" | "argument_bytes" | "record_bytes" | "timers";
    /** The most that is allowed. */
    allowed: number;
    /** What had been used. */
    current: number;
    /** What the refused step would have brought it to. */
    attempted: number;
  };

  /** What a cell used. */
  type Stats = {
    /** The number of `tools.*` calls. */
    tool_calls: number;
    /** The most that ran at once. */
    max_in_flight: number;
    /** From start to result. */
    duration_ms: number;
    /** The size of `content` and `result`. */
    returned_bytes: number;
  };

  /** A mutation that is neither refused nor started: it waits for a person. */
  type Approval = {
    /** Which call. */
    ordinal: number;
    /** The tool's name. */
    tool: string;
    /** Identifies this exact change. An approval covers no other. */
    digest: string;
    /** The files that it would change. */
    paths?: string[];
    /** The change to those files. */
    diff?: string;
    /** The arguments, for a mutation that has no diff. */
    arguments?: unknown;
    /** When it can no longer be approved, in milliseconds since 1970. */
    expires_at_ms: number;
  };

  /** A picture for the caller, as in an MCP content block. */
  type Image = {
    /** In base 64. */
    data: string;
    /** Such as `image/png`. */
    mimeType: string;
  };

  /** The cell's `output`, as it stands now. */
  type ReadCellOutput = {
    /** The script ran to its end. */
    success: boolean;
    mode: "read" | "check" | "edit" | "draft";
    session_id: string;
    /** Names the cell in the journal. Absent when the request was refused before a cell began. */
    cell_id?: string;
    /** The cell in one word. */
    verdict: "unknown" | "failed" | "pending" | "stale" | "ok";
    /** The effects that started. Absent when none did. */
    effect_receipt?: Receipt;
    /** The effects that provably never started. */
    refused?: Refusal[];
    /** What to do next. */
    recovery?: Recovery;
    /** What the caller should know, though it changes no fact above. */
    warnings?: string[];
    /** Set when output was cut at the limit. */
    output_truncated?: Truncation;
    /** The cell has not ended: this is what is known so far. */
    running?: boolean;
    /** This is an earlier run's result: nothing ran again. */
    replayed?: boolean;
    /** Whether the host took the edit back, where the caller asked for that and the cell failed. */
    reverted?: boolean;
    /** Who approved its mutation. */
    approved_by?: string;
    /** Names the tree that an isolated cell left, or a cell in a draft. */
    snapshot_id?: string;
    /** The cell worked on a private copy, so the workspace is as it was. */
    dry_run?: boolean;
    /** The draft that the cell worked in, as the cell left it. */
    draft?: DraftState;
    /** What the caller required of the cell and did not get. */
    unmet_requirements?: string[];
    /** Why the script did not run to its end. */
    failure_kind?: "invalid_request" | "runtime_error" | "timeout" | "memory_limit_exceeded" | "tool_call_budget_exceeded" | "output_limit_exceeded" | "cancelled" | "interrupted" | "child_call_failed";
    /** The cause and the next step. */
    message?: string;
    /** Where in the submitted source it failed. */
    location?: Location;
    /** The rejected call that ended the script. */
    child_failure?: ChildFailure;
    /** The limit that ended the script. */
    limit?: Limit;
    /** The script's process was killed from outside. */
    worker_lost?: boolean;
    /** The journal has lost the end of this cell's record, so it may have had effects that the receipt lacks. */
    record_lost?: boolean;
    /** What the cell used. */
    stats: Stats;
    /** The mutation that waits for a person. */
    approval?: Approval;
    /** One item for each `text()` or `console` call. Kept when the cell fails. */
    content: string[];
    /** The script's return value. */
    result?: unknown;
    /** For a dry run, the change that it would have made. */
    diff?: string;
    /** What the script passed to `image()`. */
    images?: Image[];
    page?: { text: string; next_page?: number };
  };

  type RecentCell = {
    cell_id: string;
    verdict: "unknown" | "failed" | "pending" | "stale" | "ok";
    mode: "read" | "check" | "edit" | "draft";
    started_at_ms: number;
    idempotency_key?: string;
    failure_kind?: "invalid_request" | "runtime_error" | "timeout" | "memory_limit_exceeded" | "tool_call_budget_exceeded" | "output_limit_exceeded" | "cancelled" | "interrupted" | "child_call_failed";
    message?: string;
    effect_receipt?: Receipt;
  };

  /** A mutation that may or may not have happened. */
  type UnresolvedEffect = {
    cell_id: string;
    ordinal: number;
    /** The files in doubt. No write starts in the repository until they are settled. */
    paths?: string[];
    reason: string;
    /** What a person runs once they have looked. */
    settle_with: string;
  };

  type ValidatorEvidence = {
    validator: string;
    job_id: string;
    status: "not_run" | "proven" | "unproven" | "stale" | "failed";
    command_summary: string;
    source_state: SourceState;
  };

  type Evidence = {
    /** The worst status among the validators. */
    status: "not_run" | "proven" | "unproven" | "stale" | "failed";
    /** The latest run of each validator that passed or failed, worst first. */
    validators: ValidatorEvidence[];
  };

  type Attempt = {
    validation: { status: "not_run" | "proven" | "unproven" | "stale" | "failed" };
  };

  type ReadSessionHandoffOutput = {
    session_id: string;
    /** Newest first, each with the verdict that it ended with. */
    recent_cells: RecentCell[];
    /** Of every session, since they all share the workspace. */
    active_jobs: JobSummary[];
    unresolved_effects: UnresolvedEffect[];
    workspace?: { root: string; git_commit: string | null; fence: Fence | null };
    validation?: { current_evidence: Evidence };
    continuation_feedback?: { attempt: Attempt };
  };

  /** A write whose owner died, and whose outcome is known now. */
  type Recovered = {
    /** The write. */
    write_id: string;
    /** The cell that made it. */
    cell_id: string;
    /** The call that made it. */
    ordinal: number;
    /** True if the write stands, and false if it was rolled back. */
    state_changed: boolean;
    /** Its files. */
    paths: string[];
    /** Where it left the versions that other programs wrote to files which they had open. */
    kept?: string[];
  };

  type Reconciliation = {
    /** Writes of dead hosts that are now wholly old or wholly new. */
    recovered: Recovered[];
    unresolved: UnresolvedEffect[];
    /** No write is under way or unresolved. */
    quiescent: boolean;
    /** What a lost validator changed, and could not be taken back. */
    warnings?: string[];
  };

  type DraftList = {
    /** The one that was used last comes first. */
    drafts: { name: string; changed_paths: string[] }[];
  };

  type DraftCheck = {
    /** What it counts as in `require`. Absent if it checked only a part, or is still running. */
    action?: string;
    status: "passed" | "failed" | "running" | "altered" | "stale" | "old_build";
    command_summary: string;
    job_id: string;
  };

  type DraftDetail = {
    name: string;
    changed_paths: string[];
    diff: string;
    /** These have changed in the project too, so the draft cannot land until they are reset. */
    stale_paths?: string[];
    /** The runs on exactly the tree that landing would give now. */
    validation: DraftCheck[];
  };

  type ToolSummary = {
    name: string;
    /** Absent for a tool that is called directly, never inside a cell. */
    class?: "read" | "mutation" | "outside_mutation" | "validator" | "control" | "landing";
    description: string;
  };

  type DescribeToolsOutput = {
    tools: ToolSummary[];
    /** The query matched more tools than are declared. Ask for those by name. */
    truncated?: boolean;
    /** Where nothing fits the query. */
    note?: string;
    /** TypeScript: of the tools that were named or clearly meant, or with no arguments of a cell's globals. */
    declarations: string;
  };
}
