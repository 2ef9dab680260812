// Functions as tools. This only reports how a function ended, and the host decides what that proves.

import type { Json } from "./results.js";

export type Kind = "read" | "mutation" | "outside_mutation" | "validator";
export type JsonSchema = Json & { "~standard"?: undefined };

type Issue = { message: string; path?: readonly (PropertyKey | { key: PropertyKey })[] };
type Validated<T> = { value: T; issues?: undefined } | { issues: readonly Issue[] };
type Converter = (options: { target: "draft-2020-12" }) => Json;

/** A Standard Schema that can also give its JSON Schema, as those of zod 4 and ArkType do. */
export interface StandardSchema<T = unknown> {
  "~standard": {
    validate(value: unknown): Validated<T> | Promise<Validated<T>>;
    jsonSchema?: { input: Converter; output: Converter };
  };
}

export interface Call {
  cellId: string;
  /** With `cellId` it makes a key that no other call in a cell has. */
  ordinal: number;
  /** The folder to work in: the project, or the private copy of a dry run or a draft. */
  root: string;
}

export interface Tool<Arguments = Json> {
  name: string;
  kind: Kind;
  description?: string;
  /** Of the one object that a script passes. `run` gets only what fits. */
  input?: StandardSchema<Arguments> | JsonSchema;
  /** It only informs the model, and is not checked. */
  output?: StandardSchema | JsonSchema;
  run(args: Arguments, call: Call): unknown;
}

/** Lets TypeScript infer the arguments of `run` from `input`. */
export function tool<Arguments = Json>(definition: Tool<Arguments>): Tool<Arguments> {
  return definition;
}

/** Throw it only where you know that the call had no effect at all. */
export class NothingHappened extends Error {}

/** The call has ended, and failed. The script gets `output` beside the message. */
export class Failed extends Error {
  constructor(
    message: string,
    readonly output?: unknown,
  ) {
    super(message);
  }
}

/** Return it from a mutation that succeeded and had nothing to change. */
export class Unchanged {
  constructor(readonly output?: unknown) {}
}

export interface ToolRequest {
  tool: string;
  arguments: Json;
  cell_id: string;
  ordinal: number;
  root: string;
}

export function declare({ name, kind, description, input, output }: Tool<unknown>): Json {
  const convert = (schema: StandardSchema | JsonSchema | undefined, side: "input" | "output") =>
    schema?.["~standard"] ? schema["~standard"].jsonSchema?.[side]({ target: "draft-2020-12" }) : schema;
  return { name, kind, description, input_schema: convert(input, "input"), output_schema: convert(output, "output") };
}

export async function answer(called: Tool<unknown>, request: ToolRequest): Promise<Json> {
  if (holdsRoundedId(request.arguments)) {
    return { ending: "bad_arguments", message: "an integer above 2^53 would be rounded; have the tool take a string" };
  }
  const checked = (await called.input?.["~standard"]?.validate(request.arguments)) ?? { value: request.arguments };
  if (checked.issues) return { ending: "bad_arguments", message: checked.issues.map(explain).join("; ") };
  try {
    const { cell_id: cellId, ordinal, root } = request;
    const output = await called.run(checked.value, { cellId, ordinal, root });
    if (output instanceof Unchanged) return { ending: "returned", output: output.output, unchanged: true };
    return { ending: "returned", output };
  } catch (error) {
    if (error instanceof NothingHappened) return { ending: "nothing_happened", message: error.message };
    if (error instanceof Failed) return { ending: "failed", message: error.message, output: error.output };
    throw error;
  }
}

/** A larger number than 64 bits can hold is a quantity, and not an id. */
function holdsRoundedId(value: unknown): boolean {
  if (typeof value === "number") return Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) <= 2 ** 64;
  return typeof value === "object" && value !== null && Object.values(value).some(holdsRoundedId);
}

function explain({ message, path = [] }: Issue): string {
  return [...path.map((step) => String(typeof step === "object" ? step.key : step)), message].join(": ");
}
