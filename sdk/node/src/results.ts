// What the host gives back.

export type Json = Record<string, unknown>;
export type Verdict = "ok" | "failed" | "pending" | "stale" | "unknown";

/** One effect that started. */
export interface Effect {
  ordinal: number;
  tool: string;
  outcome: "known_result" | "job_handoff" | "outcome_unknown";
  success?: boolean;
  state_changed?: boolean;
  in_draft?: boolean;
  source_state?: Json;
  job_id?: string;
  continuation?: { tool: string; arguments: Json };
}

/** One tool's answer to a direct call. */
export interface Reply<Output = unknown> {
  success: boolean;
  output: Output;
  error?: string;
}

/** How a cell ended. Go by `verdict`. */
export interface Result {
  verdict: Verdict;
  /** What the script returned. */
  result: unknown;
  /** What it printed. */
  content: string[];
  receipt: Effect[];
  error?: string;
  /** Absent if the request was refused before a cell began. */
  cellId?: string;
  refused: { ordinal: number; tool: string; reason: string; message: string }[];
  warnings: string[];
  /** The change that waits for a person. */
  approval?: Json;
  draft?: { name: string; changed_paths: string[]; landed: boolean };
  /** The key had been used, so this is the first run's result. */
  replayed: boolean;
  /** The whole message, so that a field which is added later is not lost. */
  raw: Reply<Json>;
}

/** What to tell a model. */
export interface Guide {
  /** For the tool that runs cells. */
  description: string;
  /** TypeScript for every tool that a cell can call. */
  declarations: string;
  warnings: string[];
}

/** The latest line of a validator or a command. */
export interface Progress {
  command: string;
  line: string;
}

type CellOutput = Partial<Result> & { verdict: Verdict; cell_id?: string; effect_receipt?: { children: Effect[] } };

export function resultOf(raw: Reply<Json>): Result {
  const output = raw.output as CellOutput;
  const { verdict, result, content = [], refused = [], warnings = [], approval, draft, replayed = false } = output;
  const [cellId, receipt, error] = [output.cell_id, output.effect_receipt?.children ?? [], raw.error];
  return { verdict, result, content, receipt, error, cellId, refused, warnings, approval, draft, replayed, raw };
}
