//! `tallycube init`: from a user's own table to a subject folder that is ready to ingest.

mod draft;
mod measures;
mod origin;
mod parts;
mod personal;
mod profile;
mod roles;
mod shape;
mod spelling;
mod summary;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use self::draft::Draft;
use self::origin::Origin;
use self::roles::Role;
use self::spelling::{as_name, shell_word};
use crate::ingest::Options;
use crate::model::{Definition, ROUTES};
use crate::source::Conventions;
use crate::source::mysql::Password;

pub struct Request {
    /// A file, or the URL of a MySQL table.
    pub table: String,
    /// By default the table's.
    pub name: Option<String>,
    /// By default named as the subject is.
    pub folder: Option<PathBuf>,
    pub conventions: Conventions,
    /// Those of a workbook to read. By default the visible ones.
    pub sheets: Vec<String>,
    pub mysql_password: Option<Password>,
}

/// Writes the folder, and returns what to tell the user. It replaces no file.
pub fn run(request: &Request) -> Result<String> {
    let origin = Origin::parse(&request.table, request.mysql_password.as_ref())?;
    let name = subject_name(request, &origin)?;
    let folder = request.folder.clone().unwrap_or_else(|| name.clone().into());
    let in_table = || format!("cannot make a subject of {}", origin.shown());
    let table = origin.read(request.conventions, &request.sheets).with_context(in_table)?;
    let roles = roles::assign(&table).with_context(in_table)?;
    let draft = Draft::new(&name, &table, &roles, table.conventions(request.conventions), &request.sheets);
    let time = draft.having(Role::Time).next().context("a subject has a time")?;

    let unread = draft.having(Role::Sum).chain(draft.having(Role::Average)).map(|it| it.column.numbers.failures());
    let bad_rows = (table.rows - time.column.past_times + unread.sum::<u64>()).min(table.rows);
    let command = ingest_command(&origin, &name, &folder, bad_rows as f64 * 100.0 / table.rows as f64);
    let files = draft.files(time, &command).map(|(file, text)| (file.to_owned(), text));
    let definition = Definition { folder: folder.display().to_string(), files: files.into(), is_built_in: Some(false) };
    definition.subject()?;
    write(&folder, &definition)?;
    Ok(summary::text(&draft, &origin, &folder, bad_rows, &command))
}

fn subject_name(request: &Request, origin: &Origin) -> Result<String> {
    let is_free = |name: &str| !ROUTES.contains(&name) && !Definition::built_in_names().contains(&name);
    if let Some(name) = &request.name {
        let is_usable = *name == as_name(name, "table") && is_free(name);
        ensure!(is_usable, "`{name}` is taken, or is not lower-case letters, digits and _. Give another --name");
        return Ok(name.clone());
    }
    let name = as_name(&origin.name(), "table");
    Ok(if is_free(&name) { name } else { format!("my_{name}") })
}

fn ingest_command(origin: &Origin, name: &str, folder: &Path, bad_percent: f64) -> String {
    let (table, folder) = (shell_word(&origin.argument), shell_word(&folder.display().to_string()));
    let command = format!("tallycube ingest {name} {table} --schema {folder}");
    if bad_percent <= Options::default().max_bad_percent {
        return command;
    }
    format!("{command} --max-bad-percent {}", bad_percent.ceil())
}

fn write(folder: &Path, definition: &Definition) -> Result<()> {
    for path in definition.files.keys().map(|file| folder.join(file)) {
        ensure!(!path.exists(), "{} exists. Remove it, or name another folder with --schema", path.display());
    }
    let write = |(file, text)| fs::write(folder.join(file), text);
    fs::create_dir_all(folder)
        .and_then(|()| definition.files.iter().try_for_each(write))
        .with_context(|| format!("cannot write to {}. Name another folder with --schema", folder.display()))
}
