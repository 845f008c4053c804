//! Where each cube's index lies: in the file `<warehouse>.index.<cube>`, which is put in place by renaming.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::{Access, sibling};

/// Goes between an index's name and a random number while it is written. No cube has it in its name.
const DRAFT_MARK: &str = "~";

pub struct IndexFile {
    warehouse: PathBuf,
    pub path: PathBuf,
}

/// Is removed when it is dropped, unless it has been installed.
pub struct IndexDraft {
    /// Locked, which tells it from what a killed process left.
    pub file: File,
    path: PathBuf,
}

impl IndexFile {
    pub fn new(warehouse: &Path, cube: &str) -> IndexFile {
        IndexFile { warehouse: warehouse.to_owned(), path: sibling(warehouse, &format!("index.{cube}")) }
    }

    pub fn open(&self) -> io::Result<File> {
        let access = Access::of(&self.warehouse);
        let file = access.open(&self.path, File::options().read(true))?;
        access.admit(&file)?;
        Ok(file)
    }

    pub fn begin(&self) -> io::Result<IndexDraft> {
        remove_unused(&self.warehouse, |_| true);
        let mut path = self.path.clone().into_os_string();
        path.push(format!("{DRAFT_MARK}{:08x}", rand::random::<u32>()));
        let (access, path) = (Access::of(&self.warehouse), PathBuf::from(path));
        let draft = IndexDraft { file: access.open_or_create(&path)?, path };
        draft.file.lock()?;
        access.admit(&draft.file)?;
        Ok(draft)
    }

    pub fn install(&self, draft: IndexDraft) -> io::Result<()> {
        fs::rename(&draft.path, &self.path)
    }
}

impl Drop for IndexDraft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
        let _ = self.file.unlock();
    }
}

/// Removes the drafts of killed processes, and the index of each cube that is not `kept`. What can't be removed stays.
pub fn remove_unused(warehouse: &Path, is_kept: impl Fn(&str) -> bool) {
    let Ok(prefix) = std::path::absolute(sibling(warehouse, "index.")) else { return };
    let (Some(folder), Some(prefix)) = (prefix.parent(), prefix.file_name().and_then(|name| name.to_str())) else {
        return;
    };
    let access = Access::of(warehouse);
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let Some(rest) = name.to_str().and_then(|name| name.strip_prefix(prefix)) else { continue };
        let is_unused = match rest.contains(DRAFT_MARK) {
            true => access.open(&entry.path(), File::options().read(true)).is_ok_and(|it| it.try_lock().is_ok()),
            // With a dot, it is some other file, such as a user's copy.
            false => !rest.contains('.') && !is_kept(rest),
        };
        if is_unused {
            let _ = fs::remove_file(entry.path());
        }
    }
}
