import type { Remedy } from "./messages";

/** Something that the user can put right. The message names the cause and the fix. */
export class Problem extends Error {
  constructor(
    message: string,
    readonly remedies: Remedy[] = [],
  ) {
    super(message);
  }
}

/** The server gave no answer, and may yet come back. */
export class Unreachable extends Problem {}

export class WrongToken extends Problem {}

export class NotFound extends Problem {}
