//! The elements outside the view: what each is for, and what it takes. The checker and editors share this table.

pub struct Entry {
    pub name: &'static str,
    pub purpose: &'static str,
    attributes: &'static str,
    children: &'static str,
}

const fn entry(name: &'static str, attributes: &'static str, children: &'static str, purpose: &'static str) -> Entry {
    Entry { name, purpose, attributes, children }
}

#[rustfmt::skip]
const ENTRIES: [Entry; 22] = [
    entry("NexusPanel", "id title description version author tags type icon undo scope lang locale timeZone", "Data Logic View Tests",
        "A whole panel. Its `id` names its stored state."),
    entry("Data", "", "State Collection Computed", "The panel's state keys, collections and computed values."),
    entry("State", "name type default description schema local private version migrate was", "",
        "A typed key that lasts, read and written as `$state.NAME`."),
    entry("Collection", "name description schema search owner roles version migrate was", "Index",
        "Rows on disk, read and written through `$db.NAME`."),
    entry("Index", "fields unique", "", "Keeps queries on these fields fast, however many rows there are."),
    entry("Computed", "name value type description", "", "A value that follows from state, read as `$state.NAME`."),
    entry("Logic", "", "Tool Resource Prompt Route Handler Script Lifecycle Extension Every Capabilities", "The panel's code."),
    entry("Tool",
        "name description icon handler visibility roles task show enabledBy inputSchema outputSchema coreResponsibility outputContext whenToUse",
        "Arg Handler Capabilities", "Something that agents and the view can call. Each call is a transaction."),
    entry("Resource", "uri name description mimeType binary", "Arg Handler Capabilities",
        "Text or bytes that clients can read and subscribe to. `{name}` in its URI is an argument."),
    entry("Prompt", "name description enabledBy", "Arg Handler Capabilities", "Messages that a client can start a conversation with."),
    entry("Route", "method path verify roles description", "Arg Handler Capabilities",
        "Answers HTTP requests at `/r/ID/PATH`. `{name}` in its path is an argument, and `$request` has the rest."),
    entry("Arg", "name type required default description enum min max pattern items schema", "",
        "An argument, read as `$args.NAME`."),
    entry("Handler", "name timeout_ms capabilities audience wasm export", "", "The body of an async JavaScript function, or a Rust export."),
    entry("Script", "", "", "Imports, functions and constants that all of the panel's code shares."),
    entry("Lifecycle", "on", "Handler Capabilities", "`mount` runs once in the life of the state, and `unmount` at a reset."),
    entry("Extension", "name alias source hosts", "", "A way out of the panel, used as `$ext.ALIAS`. It needs the operator's grant."),
    entry("Every", "interval cron trigger", "", "Calls a tool at an interval, or at the times of a cron expression."),
    entry("Capabilities", "", "Capability", "Tokens for every handler in the element around it."),
    entry("Capability", "type scope", "", "One kind of token, for the names in `scope`."),
    entry("View", "", "", "What a person sees."),
    entry("Tests", "", "Test", "What `nexus test` runs."),
    entry("Test", "name timeout_ms", "", "JavaScript that runs on fresh state, with `$tools`, `$state` and `$assert`."),
];

pub fn entry_of(element: &str) -> Option<&'static Entry> {
    ENTRIES.iter().find(|entry| entry.name == element)
}

impl Entry {
    pub fn attributes(&self) -> impl Iterator<Item = &'static str> + Clone {
        self.attributes.split_whitespace()
    }

    pub fn children(&self) -> impl Iterator<Item = &'static str> + Clone {
        self.children.split_whitespace()
    }
}
