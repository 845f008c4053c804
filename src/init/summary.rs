//! What `init` tells its user.

use std::path::Path;

use indicatif::HumanCount;
use itertools::Itertools;

use super::draft::{Draft, Field};
use super::origin::Origin;
use super::parts::mixed_currency;
use super::personal::is_personal;
use super::roles::{MIXED_UNITS, Role};

pub fn text(draft: &Draft, origin: &Origin, folder: &Path, bad_rows: u64, command: &str) -> String {
    let rows = HumanCount(draft.table.rows);
    let mut lines = vec![format!("Read {rows} rows, and wrote the subject {} to {}", draft.name, folder.display())];
    lines.extend(parts(draft));
    lines.extend(left_out(draft));
    lines.extend(warnings(draft, bad_rows));
    lines.push(if origin.had_password { "Next, with the password in the variable MYSQL_PWD:" } else { "Next:" }.into());
    format!("{}\n  {command}\n  tallycube serve\n", lines.join("\n"))
}

fn parts(draft: &Draft) -> Vec<String> {
    let listed = |role| draft.having(role).map(|field| &field.name).join(", ");
    let mut measures = draft.measures.iter().filter(|it| it.is_shown).map(|it| match &it.formula {
        Some(formula) => format!("{} ({formula})", it.name),
        None => it.name.clone(),
    });
    let mut parts = vec![("time", listed(Role::Time))];
    if draft.table.columns.iter().any(|column| column.mysql.is_some()) {
        parts.push(("key", draft.fields.iter().filter(|it| it.is_key).map(|it| &it.column.name).join(", ")));
        parts.push(("updated", draft.fields.iter().filter(|it| it.is_updated).map(|it| &it.column.name).join(", ")));
    }
    parts.push(("entity", listed(Role::Entity)));
    parts.push(("dimensions", listed(Role::Dimension)));
    parts.push(("measures", measures.join(", ")));
    let line = |(part, names): (&str, String)| format!("  {part}: {}", if names.is_empty() { "none" } else { &names });
    parts.into_iter().map(line).collect()
}

fn left_out(draft: &Draft) -> Vec<String> {
    let mut lines = Vec::new();
    for field in &draft.fields {
        lines.extend(field.left_out().map(|why| format!("  {}: {why}", field.column.name.replace('\n', " "))));
    }
    if !lines.is_empty() {
        let stored = "Left out of the reports, but stored, since a file without a header is read whole:";
        lines.insert(0, if draft.table.has_header { "Left out:" } else { stored }.to_owned());
    }
    lines
}

fn warnings(draft: &Draft, bad_rows: u64) -> Vec<String> {
    let mut lines = Vec::new();
    if !draft.table.has_header {
        lines.push("The file has no header, so its columns are numbered, and only their values were judged.".into());
    }
    for Field { column, role, .. } in draft.fields.iter().filter(|field| !is_personal(field.column)) {
        match (role, column.why_no_figure(), &column.clash) {
            (Role::Time | Role::Entity, ..) => {}
            (_, Some(why), _) => lines.push(format!("{} is no measure, since {why}.", column.name)),
            (&MIXED_UNITS, _, Some(clash)) => lines.push(format!("{} {clash}.", column.name)),
            _ => {}
        }
    }
    let figures = draft.having(Role::Sum).chain(draft.having(Role::Average));
    let currencies = figures.filter_map(|field| mixed_currency(field, &draft.fields));
    for currency in currencies.map(|field| &field.column.name).unique() {
        lines.push(format!("{currency} has several currencies, so the most frequent ones have measures of their own."));
    }
    if bad_rows > 0 {
        lines.push(format!("Up to {} rows lack a usable time or have an unreadable number.", HumanCount(bad_rows)));
    }
    lines
}
