//! The elements outside the view.

use super::{Entry, entry};

#[rustfmt::skip]
pub static ELEMENTS: &[Entry] = &[
    entry("NexusPanel", "The root of the file, which is one whole panel. Each of its sections may be left out, and \
        they may stand in any order.")
    .holding("Data Logic View Tests")
    .taking(&[
        ("id", "The name of the panel's stored state and of its resources. It has up to 32 ASCII letters, digits, \
            `-` and single inner `_`, and cannot be `nexus`. A panel without an id takes one from the name of its \
            file."),
        ("title", "The name that people see."),
        ("description", "What the panel is for."),
        ("version", "The version of the panel, as you number it. A bundle carries it."),
        ("author", "Who wrote the panel. A bundle carries this name."),
        ("tags", "Words that describe the panel, separated by commas."),
        ("type", "The kind of panel, in a word of your choice. It only describes the panel, and is `custom` by \
            default."),
        ("icon", "The name of an icon. It only describes the panel."),
        ("undo", "With `false`, agents and the inspector cannot undo the panel's commits. The command `nexus undo` \
            still can."),
        ("scope", "With `shared`, the default, all callers use one state. With `caller`, each caller has a separate \
            state, and the panel cannot have `Every`, `enabledBy` or a route with `verify`."),
        ("lang", "The language of all the code in the file: JavaScript, which is the default, or TypeScript."),
        ("locale", "The language tag by which numbers and dates are written and texts are compared. It is `en-US` \
            by default."),
        ("timeZone", "The IANA name of the time zone for dates and schedules. It is `UTC` by default."),
    ]),
    entry("Data", "The section that declares the panel's state keys, collections and computed values. No two of \
        them may share a name.")
    .holding("State Collection Computed"),
    entry("State", "A key of the panel's state. Its value has a type, is stored, and is read and written as \
        `$state.NAME`.")
    .taking(&[
        ("name", "Required. The name of the key."),
        ("type", "The type of the value, which is `string` by default. Every key may also hold `null`."),
        ("default", "The value before anything is stored. A list or an object is written as JSON or as a JavaScript \
            literal, and `red, green` is a list of texts. Without a default, the key starts as `\"\"`, `0`, \
            `false`, `[]` or `{}`, or as `null` if its type is `any`."),
        ("description", "What the key holds. The meta resource shows this text."),
        ("schema", "A JSON Schema (2020-12, without remote references) that the default and each committed value \
            must meet."),
        ("local", "With `true`, the key belongs to one open page or App and is never stored. Only the view can use \
            it, and it cannot have `private`, `version`, `migrate` or `was`."),
        ("private", "With `true`, the value is left out of the state resource, of patches and of history. It is \
            still stored and exported in the clear, and a handler can give it away."),
        ("version", "The version of what the value means, which starts at 1. Raise it to have `migrate` convert the \
            stored value exactly once."),
        ("migrate", "An expression that converts the stored value `$old`, which the version `$oldVersion` stored. \
            With a `version`, it runs on a value of an earlier version. Without one, it runs on a value that does \
            not fit the key."),
        ("was", "The earlier name of the key. The stored value moves to the new name, unless that name has a value \
            already."),
    ]),
    entry("Collection", "A set of rows that stay on disk, and are read and written through `$db.NAME`. Each row is \
        an object with an `id`.")
    .holding("Index")
    .taking(&[
        ("name", "Required. The name of the collection."),
        ("description", "What the collection holds. The meta resource shows this text."),
        ("schema", "A JSON Schema that each row must meet. It need not list `id` or the owner's field, even if it \
            forbids other fields."),
        ("search", "The fields that the method `search` looks in, separated by commas. There may be up to 16."),
        ("owner", "The field in which each new row gets the name of its caller. Other callers do not see that row."),
        ("roles", "The roles that may see and change the rows of all owners, separated by commas."),
        ("version", "The version of what a row means, which starts at 1. Raise it to have `migrate` convert each \
            row exactly once."),
        ("migrate", "An expression that converts one stored row, `$old`, and gives an object. It runs when the \
            `migrate` of a `State` would. If it fails for one row, no row changes."),
        ("was", "The earlier name of the collection, or the name of a list key whose items become its rows."),
    ]),
    entry("Index", "Keeps the queries on some fields fast, however many rows there are. A collection may have up to \
        16 indexes.")
    .taking(&[
        ("fields", "Required. Up to 16 fields, separated by commas. Name first the fields that a query wants to be \
            equal, and then those of its range or its order."),
        ("unique", "With `true`, no two rows may agree in all of these fields. A row in which one of them is `null` \
            or missing is exempt."),
    ]),
    entry("Computed", "A value that is worked out from state and rows, and is read as `$state.NAME`. Code cannot \
        assign to it.")
    .taking(&[
        ("name", "Required. The name of the value."),
        ("value", "Required. One expression, without braces. It may read keys, collections and other computed \
            values."),
        ("type", "A note for the reader of the file. It has no effect."),
        ("description", "A note for the reader of the file. It has no effect."),
    ]),
    entry("Logic", "The section that holds the panel's code.")
    .holding("Tool Resource Prompt Route Handler Script Lifecycle Extension Every Capabilities"),
    entry("Tool", "Something that agents and the view can call. Each call is a transaction, so a call that fails \
        changes nothing.")
    .holding("Arg Handler Capabilities")
    .taking(&[
        ("name", "Required. The name of the tool. It cannot start with `nexus_`."),
        ("description", "What the tool does. Agents read this text in the list of tools."),
        ("icon", "It is accepted, and has no effect."),
        ("handler", "The name of a `Handler` in `Logic`, which the tool runs in place of a handler of its own."),
        ("visibility", "Who can call the tool. A `public` tool, the default, is listed to clients. A `view` tool is \
            only for the view and the panel's own code, and an `internal` tool is only for that code."),
        ("roles", "The roles that may call the tool, separated by commas. Other callers do not see it in the list, \
            and get `PERMISSION_DENIED` if they reach it in another way."),
        ("task", "With `true`, the tool runs as an MCP task for a client that supports tasks, and as a plain call \
            for any other. With `required`, those other clients are refused."),
        ("show", "With `true`, a host of MCP Apps opens the panel's view whenever the tool is called. A local key \
            with the tool's name gets the value of the result."),
        ("enabledBy", "The name of a boolean key that is neither private nor local. The tool is listed only while \
            that key is true, and otherwise a call fails with `NOT_FOUND`."),
        ("inputSchema", "A whole JSON Schema with `\"type\": \"object\"`, in place of the tool's `Arg` elements. No \
            defaults are added to `$args`, and nothing is dropped from it."),
        ("outputSchema", "A JSON Schema for what the handler returns. A value that does not fit fails the call with \
            `SERIALIZATION_ERROR`."),
        ("coreResponsibility", "What the tool does. `nexus_find` searches this text, but it is not listed, so it \
            costs an agent nothing."),
        ("outputContext", "What the tool gives. It is searched as `coreResponsibility` is."),
        ("whenToUse", "When to choose the tool. It is searched as `coreResponsibility` is."),
    ]),
    entry("Resource", "A text or bytes that clients can read and subscribe to. Its handler may only read state and \
        rows, and ask questions.")
    .holding("Arg Handler Capabilities")
    .taking(&[
        ("uri", "Required. A URI with any scheme but `nexus` and `ui`. In it, `{name}` matches one segment and \
            `{+name}` matches any text. Each of these is an argument of the handler."),
        ("name", "The name under which the resource is listed."),
        ("description", "What the resource holds. Clients show this text."),
        ("mimeType", "The type of the content. By default it is `text/plain` for a text, `application/octet-stream` \
            for bytes, and `application/json` for any other value."),
        ("binary", "With `true`, the handler returns bytes, as a `Uint8Array` or in base64."),
    ]),
    entry("Prompt", "Messages that a client can start a conversation with. Its handler returns a text, a `{role, \
        content}` or a list of those, and may only read state and rows, and ask questions.")
    .holding("Arg Handler Capabilities")
    .taking(&[
        ("name", "Required. The name of the prompt."),
        ("description", "What the prompt is for. Clients show this text."),
        ("enabledBy", "The name of a boolean key that is neither private nor local. The prompt is listed only while \
            that key is true."),
    ]),
    entry("Route", "Answers HTTP requests at `/r/ID/PATH`. Each request is a call, whose handler reads the request \
        from `$request`.")
    .holding("Arg Handler Capabilities")
    .taking(&[
        ("method", "Required. The HTTP method. A `GET` route may only read, and also answers `HEAD`."),
        ("path", "Required. The path below `/r/ID`. In it, `{name}` matches one segment and `{+name}` matches any \
            text. Each of these is an argument of the handler."),
        ("verify", "Makes the route a webhook of this kind of sender. The sender's signature takes the place of a \
            token, and is checked against a secret in the config. Such a route cannot be a `GET` or have `roles`."),
        ("roles", "The roles that may call the route, separated by commas."),
        ("description", "What the route does."),
    ]),
    entry("Arg", "An argument, which the handler reads as `$args.NAME` or as a variable of that name. Its \
        attributes become a JSON Schema, which clients see and each call is checked against.")
    .taking(&[
        ("name", "Required. The name of the argument."),
        ("type", "The type of the value. By default it follows from `schema` or `items`, and is otherwise `string`. \
            With `file`, the handler gets the reference of a stored file, and the argument cannot have `default`, \
            `enum`, `pattern` or `schema`."),
        ("required", "With `false`, the argument may be left out. An argument that has a default may always be left \
            out."),
        ("default", "The value that the handler gets if the argument is left out. It is written as the default of a \
            `State` is."),
        ("description", "What the argument means. Agents read this text."),
        ("enum", "The allowed values, separated by commas. On a list, it applies to the items."),
        ("min", "The least value of a number, or the least length of a text, a list or an object."),
        ("max", "The greatest value of a number, or the greatest length of a text, a list or an object."),
        ("pattern", "A regular expression that a text must match. On a list, it applies to the items."),
        ("items", "The type of the items of a list."),
        ("schema", "More keywords of JSON Schema, which override what the other attributes say."),
    ]),
    entry("Handler", "The code that runs for a call: the body of an async JavaScript function, or a function of a \
        Rust module. What it returns is the `value` of the call.")
    .taking(&[
        ("name", "Required if the handler stands directly in `Logic`. A tool refers to it by this name. If no tool \
            does, the handler is itself a tool, with no arguments."),
        ("timeout_ms", "The running time that this handler may use, in place of the limit `call_ms`. It cannot \
            exceed the limit `max_call_ms`, and 0 asks for that maximum."),
        ("capabilities", "The tokens that say what the handler may do, separated by commas, such as \
            `state:read:count, ext:http`. If none are declared here or around the handler, they are inferred from \
            its JavaScript."),
        ("audience", "Whose open views get the events and `$view` commands of a call under `--auth`. By default, \
            only those of the caller do."),
        ("wasm", "The path of a WebAssembly module, which runs in place of JavaScript. The handler then needs \
            `export`, and must declare its tokens."),
        ("export", "The name of the function to run in that module."),
    ]),
    entry("Script", "Imports, functions and constants that all of the panel's code shares. It is evaluated afresh \
        for each handler that uses it, so its variables remember nothing. Its top level cannot `export` or `await`."),
    entry("Lifecycle", "A handler that runs at the start or at the end of the life of the stored state.")
    .holding("Handler Capabilities")
    .taking(&[
        ("on", "Required. A `mount` handler seeds new state, and runs once, before anything else is committed. An \
            `unmount` handler runs at `nexus reset`, and its writes are discarded."),
    ]),
    entry("Extension", "Declares a way to reach outside the panel, which code uses as `$ext.ALIAS`. Whoever runs \
        Nexus must also grant each host, folder or server that it reaches.")
    .taking(&[
        ("name", "Required. The name of a built-in extension, or of one that an embedding app adds."),
        ("alias", "The name under `$ext`. By default it is the last part of `name`, such as `http`."),
        ("source", "It is accepted, and has no effect."),
        ("hosts", "The hosts that the panel wants to reach, separated by commas. This grants nothing, but `check` \
            and `serve` warn of each host that lacks a grant."),
    ]),
    entry("Every", "Calls a tool by the clock, as the caller `timer`. It needs either `interval` or `cron`.")
    .taking(&[
        ("interval", "The time between calls, as a number with `ms`, `s`, `m` or `h`, from a millisecond to a year. \
            A call that is missed or fails is not made up."),
        ("cron", "The minute, hour, day, month and weekday of the calls, in the panel's time zone. A sixth field, \
            in front, is the second. Each call is a job, so one that fails is tried again."),
        ("trigger", "Required. The tool to call. It must be public or internal, and must not require any argument."),
    ]),
    entry("Capabilities", "Gives tokens to every handler in the element around it. The tokens of those handlers are \
        then not inferred.")
    .holding("Capability"),
    entry("Capability", "One kind of token, for one or more names.")
    .taking(&[
        ("type", "Required. The kind of token, such as `state:read`, `state:write` or `events:emit`."),
        ("scope", "Required. The names that the token is for, separated by commas, or `*` for all."),
    ]),
    entry("View", "The section that holds what a person sees, as a tree of components. Several components at its \
        top count as one `Layout`."),
    entry("Tests", "The section that holds the tests, which `nexus test` runs.")
    .holding("Test"),
    entry("Test", "JavaScript that runs on fresh state in memory. It calls tools through `$tools`, and checks the \
        outcome with `$assert`.")
    .taking(&[
        ("name", "Required. The name of the test, which the report shows and `--filter` searches."),
        ("timeout_ms", "The running time that the test may use, as for a `Handler`."),
    ]),
];
