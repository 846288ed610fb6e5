/** Nexus refused a request, or has ended. A call that throws it has changed nothing, unless it says otherwise. */
export class NexusError extends Error {
  name = "NexusError";

  /** @param {{ code: string, error: string } & import("./types.js").FailureDetails} failure */
  constructor({ code, error, location, logs, warnings, questions, diagnostics }) {
    const file = location?.file ? `${location.file}, ` : "";
    super(location ? `${error} (${file}line ${location.line}, column ${location.column})` : error);
    /** What kind of failure it is, such as `INVALID_ARGUMENT` or `TIMEOUT`. */
    this.code = code;
    const details = Object.entries({ location, logs, warnings, questions, diagnostics });
    /** @type {import("./types.js").FailureDetails} */
    this.details = Object.fromEntries(details.filter(([, value]) => value));
  }
}

/** Thrown by an extension, it fails the whole call with `PERMISSION_DENIED`. A handler cannot catch it. */
export class Denied extends Error {
  name = "Denied";
}
