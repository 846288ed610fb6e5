//! The built files of the browser's side, and which chunks of them a view needs.

use nexus_reactor::Program;
use nexus_reactor::view::kind_of;

/// The code of some components.
pub struct Chunk {
    pub name: &'static str,
    /// The kinds of node that it draws.
    kinds: &'static [&'static str],
    pub code: &'static str,
}

macro_rules! chunks {
    ($($name:literal: $($kind:literal)+,)*) => {
        &[$(Chunk { name: $name, kinds: &[$($kind),+], code: include_str!(concat!("../dist/chunks/", $name, ".js")) }),*]
    };
}

pub const CHUNKS: &[Chunk] = chunks! {
    "chart": "Chart",
    "choices": "Checkbox" "RadioGroup" "MultiSelect",
    "code": "Code",
    "dialog": "Dialog",
    "download": "Download",
    "file-input": "FileInput",
    "form": "Form",
    "grid": "Grid",
    "heatmap": "Heatmap",
    "image": "Image",
    "link": "Link",
    "markdown": "Markdown",
    "slider": "Slider",
    "sortable": "SortableList",
    "table": "Table",
    "tabs": "Tabs" "Tab",
    "widget": "CustomComponent",
};

pub const APP: &str = include_str!("../dist/app.html");
pub const WIDGET: &str = include_str!("../dist/widget.html");
pub const PAGE_SCRIPT: &str = include_str!("../dist/page.js");
pub const PAGE_STYLE: &str = include_str!("../dist/page.css");

pub fn chunks_of(program: &Program) -> impl Iterator<Item = &'static Chunk> {
    CHUNKS.iter().filter(|chunk| program.panel.view.walk().any(|component| chunk.kinds.contains(&kind_of(component))))
}
