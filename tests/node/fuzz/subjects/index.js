import { arrays, sorting } from "./arrays.js";
import { buffers } from "./buffers.js";
import { calls } from "./calls.js";
import { classes } from "./classes.js";
import { collections } from "./collections.js";
import { control, generators } from "./control.js";
import { dates } from "./dates.js";
import { errors } from "./errors.js";
import { expressions } from "./expressions.js";
import { json } from "./json.js";
import { literals } from "./literals.js";
import { math, numbers } from "./numbers.js";
import { objects } from "./objects.js";
import { patterns } from "./patterns.js";
import { promises } from "./promises.js";
import { reflection, symbols } from "./protocols.js";
import { regexes } from "./regexes.js";
import { scopes } from "./scopes.js";
import { strings } from "./strings.js";

export const SUBJECTS = {
  control,
  generators,
  promises,
  expressions,
  scopes,
  patterns,
  classes,
  objects,
  arrays,
  sorting,
  collections,
  regexes,
  strings,
  numbers,
  math,
  json,
  dates,
  buffers,
  symbols,
  reflection,
  calls,
  errors,
  literals,
};
