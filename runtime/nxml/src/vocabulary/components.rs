//! The components of a view.

use super::{Entry, Term, entry};
use crate::lower::components::TABLE_COLUMN;

#[rustfmt::skip]
pub static COMPONENTS: &[Entry] = &[
    entry("Layout", "Arranges its children in a grid, a row or a column.\n\n\
        The strategies `auto` and `row` are grids of 12 columns. A `Layout`, `Grid`, `Container`, `Tabs`, `Form`, \
        `Text`, `Markdown`, `Code`, `Table`, `Heatmap`, `LogStream` or `CustomComponent` spans all 12. A `Metric`, \
        `StatusBadge`, `Button`, `Action`, `Download`, `Dialog`, `Link`, `Switch` or `Checkbox` spans 3, and any \
        other component spans 6. In a view that is narrower than 40 rem, 3 becomes half the width and 6 becomes all \
        of it.")
    .taking(&[
        ("strategy", "How the children are arranged: in a grid with `auto`, the default, or `row`; one below the \
            other with `stack`; or along `direction` with `flex`."),
        ("direction", "The direction of the strategy `flex`. It is `column` by default."),
        GAP,
        PADDING,
        ("align", "Where the children stand across the direction of the layout."),
        ("justify", "Where the children stand along the direction of the layout."),
    ]),
    entry("Container", "A box around its children, which takes the whole width.")
    .taking(&[
        TITLE,
        ("variant", "How the box looks. It is `card` by default."),
        PADDING,
    ]),
    entry("If", "Shows its children only while a condition holds. It draws no box of its own.")
    .taking(&[
        ("condition", "An expression, with or without braces."),
    ]),
    entry("Iterate", "Shows its children once for each item of a list. It draws no box of its own, unless its rows \
        can be dragged.\n\n\
        With `onMove`, a person can reorder the rows by pointer, touch or keyboard. On the handle of a row, Space \
        picks the row up and drops it, the arrow keys move it, and Escape cancels. The list that gets the row calls \
        its tool, and that tool makes the change. The tool gets the `args` of that list, which cannot use the \
        list's own loop variable.")
    .taking(&[
        ("items", "An expression that gives the list. A value that is not a list has no rows. It may also be \
            written as `over`."),
        ("as", "The name of the variable that holds the item, which is `item` by default. The position is in \
            `index`, and in that name followed by `Index`."),
        ("key", "The field that identifies a row. It is `id` by default."),
        ("group", "Rows can be dragged between the lists that have the same group."),
        ("label", "The name of a list whose rows can be dragged."),
    ])
    .firing(&[
        ("onMove", "The tool to call when a row is dropped. It gets those of these arguments that it declares: `id` \
            and `item` are the key of the row and the row, `index` is its new position from 0, and `from` is the \
            `args` of the list that it came from. `before` and `after` are the keys of the rows that will follow \
            and precede it. At the ends of the list there are no such rows, so declare these two with \
            `required=\"false\"`."),
    ]),
    entry("Else", "Shows its children when the `If` just before it is false, or when the `Iterate` just before it \
        is empty. If it follows neither, it belongs to the `If` around it."),
    entry("Text", "A paragraph or a heading.")
    .taking(&[
        CONTENT,
        ("variant", "The kind of text. It is `body` by default."),
        ("label", "Words that are shown in front of the text."),
        ("size", "The size of the letters: a Tailwind size such as `sm` or `xl`, a number of pixels or a CSS \
            length."),
        ("color", "The colour of the letters. Only its hue is kept, and the theme picks a legible shade."),
        ("weight", "The weight of the letters: a Tailwind weight such as `bold`, or a number."),
    ]),
    entry("Metric", "One figure, shown large, with its name.")
    .taking(&[
        LABEL,
        ("value", "The figure."),
        ("unit", "The unit that follows the figure."),
        ("trend", "Adds a mark that shows which way the figure is moving."),
    ]),
    entry("StatusBadge", "A small badge whose colour shows a status.")
    .taking(&[
        LABEL,
        ("value", "The text of the badge."),
        ("status", "The status, which picks the colour. It is `info` by default."),
    ]),
    entry("LogStream", "A scrolling box of log lines.")
    .taking(&[
        ("data", "The lines, as a list of texts or of `{message, level, timestamp}`."),
        ("height", "The height of the box. It is 200 pixels by default."),
        ("autoScroll", "Whether the box follows new lines. It is `true` by default."),
    ]),
    entry("Markdown", "Formatted text, which may have tables and task lists, and keeps its line breaks. HTML in it \
        stays text, an image becomes a link, and a link must be `http`, `https` or `mailto`. Text between the tags \
        loses the indentation of the file.")
    .taking(&[
        CONTENT,
    ]),
    entry("Code", "A block of code, with a button that copies it. Text between the tags loses the indentation of \
        the file.")
    .taking(&[
        CONTENT,
        ("language", "The language to colour the code as. Common ones are known, such as `js`, `rust`, `python`, \
            `sh`, `sql`, `json`, `toml`, `css` and `html`."),
        LABEL,
    ]),
    entry("Link", "A link to a web page or a mail address.")
    .taking(&[
        ("href", "The address, which must be `http`, `https` or `mailto`."),
        ("label", "The words of the link. They may also be written between the tags."),
    ]),
    entry("Image", "A picture, from a stored file or an address.")
    .taking(&[
        ("src", "In place of `file`, a `data:image/` URL, or a URL on a host that the panel has been granted."),
        ("file", "The reference of a stored file."),
        ("alt", "The text for someone who cannot see the picture."),
        ("width", "The width, as a number of pixels or a CSS length."),
        ("height", "The height, as a number of pixels or a CSS length."),
        ("fit", "Whether the whole picture is shown, with `contain`, the default, or is cropped to fill its box, \
            with `cover`."),
    ]),
    entry("Progress", "A bar that shows how far something has come.")
    .taking(&[
        ("value", "How much is done."),
        ("max", "The value at which the bar is full. It is 100 by default."),
        LABEL,
    ]),
    entry("Table", "Rows and columns, from a list or from a collection. Its children are its `Column` elements.\n\n\
        A collection is paged, sorted and searched on the server, which reads one page at a time, so index the \
        fields that a large one is sorted by. The total is shown unless the table has a `where` or the rows have \
        owners. A search gives the best 1,000 matches, and if there are more they cannot be sorted. A table over a \
        collection cannot stand in a loop: there, give it `data` from `$db`.")
    .taking(&[
        ("data", "The list of rows."),
        ("collection", "In place of `data`, the name of the collection to show."),
        ("where", "The filter for the collection, as in `where=\"{ paid: false }\"`. Use it in place of \
            `$view.setFilter`, which does nothing to a table over a collection."),
        ("orderBy", "The order of the collection, in plain text, as in `-date, name`."),
        ("columns", "In place of `Column` elements, fields with optional headings, as in `name, owner.name:Owner`, \
            or a list of objects that have a column's props. By default, the columns are the keys of the first 20 \
            rows."),
        ("sortable", "Whether a person can sort the rows. It is `true` by default."),
        ("searchable", "Whether the table has a search field. By default it has one if its collection has `search`."),
        ("pageSize", "The rows on a page, up to 1,000, in plain text. By default a collection has 25, and a list \
            has no pages."),
        LABEL,
        ("empty", "The text to show when there are no rows."),
        ("as", "The name of the variable that holds a row. It is `row` by default."),
        ("key", "The field that identifies a row. It is `id` by default."),
        ("bind", "The place in state that gets the key of the row that was clicked."),
    ])
    .firing(&[
        ("onRowClick", "The tool to call when a row is clicked. It gets `args`, or else the fields of the row that \
            are named like its arguments."),
    ]),
    entry("Chart", "Draws a list of rows as a chart. A row without a number is a gap, and a key that no row has is \
        reported as a problem.")
    .taking(&[
        ("type", "The kind of chart. It is `line` by default."),
        ("data", "The list of rows."),
        ("xKey", "The field that gives x. It is `x` by default."),
        ("yKey", "The field that gives y, which is `y` by default. Several fields, as in `a, b:Label`, give up to \
            20 series. A pie has only one."),
        ("xType", "What kind of value x is. It is `category` by default, except that a scatter plot goes by its \
            values."),
        ("stacked", "Whether the series are stacked."),
        FORMAT,
        CURRENCY,
        DIGITS,
        ("height", "The height of the chart. It is 300 pixels by default."),
        LABEL,
        ("bind", "The place in state that gets the x of the point that was clicked, and `null` at a second click."),
    ])
    .firing(&[
        ("onPointClick", "The tool to call when a point is clicked. It gets those of `x`, `y` and `series` that it \
            has arguments for, or else x as its first argument. `trigger` does the same."),
    ]),
    entry("Heatmap", "A grid of cells whose colours show their values.")
    .taking(&[
        ("data", "The list of rows, one for each cell."),
        ("xKey", "The field that gives the column of a cell. It is `x` by default."),
        ("yKey", "The field that gives the row of a cell. Without it, the heatmap is a calendar, and x is a day."),
        ("valueKey", "The field that gives the value of a cell. It is `value` by default."),
        FORMAT,
        CURRENCY,
        DIGITS,
        LABEL,
    ]),
    entry("Input", "A field to type in. Its `trigger` is called on Enter, or when the focus leaves after a change.")
    .taking(&[
        BIND,
        VALUE,
        NAME,
        LABEL,
        ("placeholder", "The hint that is shown while the field is empty."),
        ("inputType", "What the field takes, which is `text` by default. It may also be written as `type`."),
        DISABLED,
        ("multiline", "Whether the field takes several lines."),
        ("rows", "How many lines high such a field is. It is 3 by default."),
        ("variant", "With `inline`, the field looks like plain text until it is hovered or focused. It is `field` \
            by default."),
    ]),
    entry("Select", "A list to choose from. Its `trigger` is called at each change.")
    .taking(&[
        BIND,
        VALUE,
        NAME,
        OPTIONS,
        LABEL,
        ("placeholder", "The hint that is shown while nothing is chosen."),
        DISABLED,
        ("multiple", "Whether several options can be chosen. The value is then a list."),
    ]),
    entry("RadioGroup", "Radio buttons, of which one can be chosen. Its `trigger` is called at each change.")
    .taking(&[
        BIND,
        VALUE,
        NAME,
        OPTIONS,
        LABEL,
        ("direction", "How the buttons are arranged. It is `column` by default."),
        DISABLED,
    ]),
    entry("Switch", "A switch, whose value is `true` or `false`. Its `trigger` is called at each change.")
    .taking(&[
        BIND,
        VALUE,
        NAME,
        LABEL,
        DISABLED,
    ]),
    entry("Checkbox", "A box to tick, whose value is `true` or `false`. Its `value` may also be written as \
        `checked`. Its `trigger` is called at each change.")
    .taking(&[
        BIND,
        VALUE,
        NAME,
        LABEL,
        DISABLED,
    ]),
    entry("Slider", "A handle that picks a number from a range. Its `trigger` is called at each change.")
    .taking(&[
        BIND,
        VALUE,
        NAME,
        LABEL,
        ("min", "The least value. It is 0 by default."),
        ("max", "The greatest value. It is 100 by default."),
        ("step", "The distance between two values. It is 1 by default."),
        ("unit", "The unit that follows the number."),
        DISABLED,
    ]),
    entry("FileInput", "A field that uploads a file. Its value is then the reference of the stored file.")
    .taking(&[
        BIND,
        VALUE,
        NAME,
        LABEL,
        ("accept", "The kinds of file to offer, as in `image/*` or `.txt, .md`."),
        ("multiple", "Whether it takes several files. The value is then a list of references."),
        DISABLED,
    ]),
    entry("Form", "Collects the arguments of a tool, and calls that tool when it is submitted. Name the tool with \
        `trigger`.\n\n\
        The controls in the form that have a `name` are the arguments. The page holds their values, so they need no \
        state. A form without such controls makes its fields from the schema of the tool. `args` gives the \
        arguments that are not fields, and no field can replace one of those.\n\n\
        An optional field that is empty is left out. But if it is a text or a list that had a value in `values`, it \
        is sent as `\"\"` or `[]`, so that the tool can clear it. When the tool refuses a value, the rule is shown \
        beside the field. After a success, the fields return to their starting values.")
    .taking(&[
        TITLE,
        ("label", "The words on the submit button."),
        ("values", "An object that gives the fields their starting values by name, as in `values=\"{row}\"`."),
        ("direction", "How the fields are arranged. It is `column` by default."),
        DISABLED,
    ])
    .firing(&[
        ("onSubmit", "The tool to call, in place of `trigger`."),
    ]),
    entry("Button", "A button, which calls the tool that `trigger` names.")
    .taking(BUTTON_PROPS),
    entry("Action", "Another name for `Button`.")
    .taking(BUTTON_PROPS),
    entry("Download", "A button that saves a file.\n\n\
        With `trigger` in place of `file`, it saves what the tool returns. That may be the reference of a file, or \
        `{name, type?, text}`. A text is saved as `download.txt`, and any other value as `download.json`.")
    .taking(&[
        ("label", "The words on the button."),
        ("file", "The reference of a stored file."),
        ("filename", "The name to save the file under."),
        ("variant", "How the button looks. It is `secondary` by default."),
        DISABLED,
    ]),
    entry("Row", "Puts its children side by side.")
    .taking(&[
        GAP,
    ]),
    entry("Column", "Puts its children one below the other.")
    .taking(&[
        GAP,
    ]),
    entry("Grid", "Puts its children into columns of equal width.")
    .taking(&[
        ("columnCount", "The greatest number of columns. It is usually written as `columns`. Without it, a few \
            children share the whole width."),
        ("minWidth", "The least width of a column. The grid has fewer columns where they would be narrower."),
        GAP,
    ]),
    entry("Card", "A box around its children, which takes half the width of a `Layout`.")
    .taking(&[
        TITLE,
        PADDING,
    ]),
    entry("Tabs", "Shows one of its `Tab` elements at a time. The contents of all tabs are evaluated, and agents \
        read them all.")
    .taking(&[
        ("bind", "The place in state that holds the value of the open tab. Without `bind` or `value`, only the page \
            knows which tab is open."),
        ("value", "The value of the open tab, when there is no `bind`."),
        LABEL,
    ])
    .firing(&[
        ("onChange", "The tool to call when another tab is opened."),
    ]),
    entry("Tab", "One tab of a `Tabs`. It may stand in an `If` or an `Iterate`.")
    .taking(&[
        ("label", "The words on the tab."),
        ("value", "The value that stands for the tab. By default it is the label."),
    ]),
    entry("Dialog", "A window over the page, which is opened by one of `label`, `bind` and `open`. It closes once a \
        `Form` in it has succeeded.\n\n\
        With `bind` or `open`, the children exist only while the dialog is open. A dialog inside a row goes when \
        that row does, and what was typed goes with it. To edit rows that others may move, give each row a `<Button \
        bind=\"$state.editing\" value=\"{task.id}\" />`, and put one `<Dialog bind=\"$state.editing\">` outside the \
        list.")
    .taking(&[
        TITLE,
        ("label", "Gives the dialog a button with these words, which opens it. Only the page knows that it is open."),
        ("variant", "How that button looks."),
        ("bind", "The dialog is open while this key is truthy. Closing it stores `false` in a boolean key, and \
            `null` in any other. Bind a local key, or the dialog opens for everyone."),
        ("value", "The dialog is open while this expression is truthy. It is usually written as `open`."),
    ])
    .firing(&[
        ("onClose", "The tool to call when the dialog is closed. `trigger` does the same."),
    ]),
    entry("List", "A list of `ListItem` elements."),
    entry("ListItem", "One item of a `List`."),
    entry("Spinner", "A turning mark that shows that something is loading.")
    .taking(&[
        ("size", "Its size, which is written as the `size` of a `Text` is."),
    ]),
    entry("CustomComponent", "Runs a widget, which is browser code of your own, in a frame. Any other prop is \
        passed on to the widget. Its children are what agents and tests read in place of the widget.")
    .taking(&[
        ("module", "The file or the package that holds the widget, in plain text."),
        ("component", "The name of the export to run. The default export is used if the module has no such name."),
    ]),
];

/// What a `<Column>` is in a `<Table>`. It takes none of the common props.
#[rustfmt::skip]
pub static COLUMN_OF_TABLE: Entry =
    entry(TABLE_COLUMN, "One column of a table. Its props are plain text. Its children, if it has any, are shown as \
        its cell in each row.")
    .taking(&[
        ("key", "The field to show, or a path to it with dots."),
        ("label", "The heading."),
        FORMAT,
        CURRENCY,
        DIGITS,
        ("align", "Where the content stands in a cell."),
        ("sortable", "With `false`, a person cannot sort by this column."),
    ]);

/// What every component takes.
#[rustfmt::skip]
pub static COMMON_PROPS: &[Term] = &[
    ("id", "The name by which a handler addresses the component through `$view`."),
    ("className", "Common Tailwind classes for layout, spacing, size, text, borders and colour."),
    ("style", "CSS, as a text or an object. What loads a file, positions a box or fades text is ignored."),
    ("trigger", "The tool to call when the component is used, which for most components means a click. Any prop \
        such as `onClick` names the tool for that event."),
    ("args", "The arguments of the tool, as an object, or as a list in the order of its `Arg` elements. It may also \
        be written as `payload`."),
    ("reset", "The local keys that get their defaults back once the call has succeeded, separated by commas."),
];

#[rustfmt::skip]
const BUTTON_PROPS: &[Term] = &[
    ("label", "The words on the button. They may also be written between the tags."),
    ("variant", "How the button looks. It is `primary` by default."),
    DISABLED,
    ("prompt", "In an App, a click sends this text to the chat, as the person's message. A page copies it to the \
        clipboard."),
    ("bind", "The local key that a click sets, before any tool is called. A button cannot set a stored key."),
    ("value", "What a click stores in that key. It is `true` by default."),
];

const GAP: Term = (
    "gap",
    "The space between the children: `none`, `xs`, `sm`, `md`, `lg`, `xl`, a number of pixels or a CSS length.",
);
const PADDING: Term = ("padding", "The space inside the edge, which is written as the `gap` of a `Layout` is.");
const TITLE: Term = ("title", "The heading.");
const LABEL: Term = ("label", "The words that name it.");
const DISABLED: Term = ("disabled", "While this is true, the control cannot be used.");
const BIND: Term = ("bind", "The place in state that the control shows and changes, such as `$state.name`.");
const VALUE: Term = ("value", "The value to show when there is no `bind`. A `trigger` then gets each new value.");
const NAME: Term = ("name", "In a `Form`, the argument that the control fills.");
const CONTENT: Term = ("content", "The text. It may also be written as `value`, or between the tags.");
const OPTIONS: Term =
    ("options", "The choices: texts separated by commas, a list of values, or a list of `{value, label}`.");
const FORMAT: Term = ("format", "How the values are written, in the panel's locale.");
const CURRENCY: Term = ("currency", "The code of the currency, such as `EUR`, for the format `currency`.");
const DIGITS: Term = ("digits", "How many digits a number has after its decimal mark.");
