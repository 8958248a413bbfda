//! What the subcommands share in writing their results.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use serde_json::Value;
use tabwriter::{Alignment, TabWriter};

/// Creates a file, with its name in the error.
pub fn create(path: &Path) -> io::Result<File> {
    File::create(path).map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
}

pub fn print_json(value: &Value) -> io::Result<()> {
    writeln!(io::stdout(), "{value:#}")
}

/// A JSON value as a person reads it. A string cannot move the cursor or break a table.
pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::String(text) => text
            .chars()
            .map(|c| if c.is_control() { c.escape_default().collect() } else { c.to_string() })
            .collect(),
        other => other.to_string(),
    }
}

/// A number of nanoseconds, in the unit that suits it.
pub fn time(nanoseconds: &Value) -> String {
    nanoseconds
        .as_u64()
        .map_or("-".into(), |nanoseconds| format!("{:.1?}", Duration::from_nanos(nanoseconds)))
}

/// A column's heading, and its cell for a row.
pub type Column<'a> = (&'a str, &'a dyn Fn(&Value) -> String);

/// Writes `rows` under `title`, unless there is none. All columns but the last are aligned to the right.
pub fn table(out: &mut impl Write, title: &str, rows: &[Value], columns: &[Column]) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n{title}")?;
    let mut out = TabWriter::new(out).alignment(Alignment::Right).padding(1);
    let headings = columns.iter().map(|(heading, _)| heading.to_string()).collect();
    let cells = rows.iter().map(|row| columns.iter().map(|(_, cell)| cell(row)).collect::<Vec<_>>());
    for line in [headings].into_iter().chain(cells) {
        writeln!(out, " {}", line.join("\t "))?;
    }
    out.flush()
}
