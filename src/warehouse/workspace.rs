//! The right to write a warehouse, and a scratch folder beside it that no run leaves behind for long.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::access::{Access, resolve};

pub struct Workspace {
    pub published: PathBuf,
    pub scratch: PathBuf,
    lock: File,
}

impl Workspace {
    pub fn claim(path: &Path) -> Result<Workspace> {
        let cannot_write =
            || format!("cannot write beside {}. Name a place that you can write with --db", path.display());
        let published = resolve(path).with_context(cannot_write)?;
        ensure!(!published.is_dir(), "{} is a folder. Give --db the name of a file", path.display());
        fs::create_dir_all(published.parent().unwrap_or(path)).with_context(cannot_write)?;
        let access = Access::of(&published);
        let lock = open_lock(&access, &sibling(&published, "lock")).with_context(cannot_write)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => bail!("another ingest is writing {}. Wait for it to end", path.display()),
            locked => locked.with_context(cannot_write)?,
        }
        let scratch = sibling(&published, "scratch");
        clear(&scratch).and_then(|()| access.create_folder(&scratch)).with_context(cannot_write)?;
        Ok(Workspace { published, scratch, lock })
    }

    pub fn draft(&self) -> PathBuf {
        self.scratch.join("draft.duckdb")
    }

    pub fn open_draft(&self) -> io::Result<File> {
        Access::of(&self.published).open(&self.draft(), File::options().read(true))
    }

    /// Puts the draft in the warehouse's place, and the warehouse in that of the snapshot before.
    pub fn install(&self) -> Result<()> {
        let draft = self.open_draft()?;
        Access::of(&self.published).give_to(&draft)?;
        draft.sync_all()?;
        if self.published.exists() {
            let outgoing = self.scratch.join("outgoing");
            self.link_or_copy(&self.published, &outgoing)?;
            fs::rename(&outgoing, sibling(&self.published, "previous"))?;
        }
        fs::rename(self.draft(), &self.published)?;
        Ok(self.published.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())?)
    }

    /// Links a snapshot that has the warehouse's owner, group and mode. Any other is copied, and the copy gets them.
    pub fn link_or_copy(&self, from: &Path, to: &Path) -> Result<()> {
        let (original, access) = (from.symlink_metadata()?, Access::of(&self.published));
        // Some network and container file systems have no hard links.
        if original.is_file() && access.is_that_of(&original) && fs::hard_link(from, to).is_ok() {
            return Ok(());
        }
        access.give_to(&self.copy(from, to)?)
    }

    /// Copies a snapshot to a new file that only this user can read.
    pub fn copy(&self, from: &Path, to: &Path) -> io::Result<File> {
        let mut original = Access::of(&self.published).open(from, File::options().read(true))?;
        let mut copy = File::options().write(true).create_new(true).mode(0o600).open(to)?;
        io::copy(&mut original, &mut copy)?;
        Ok(copy)
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        // Whatever stays is removed by the next run.
        let _ = fs::remove_dir_all(&self.scratch);
        // Closing is not enough while another thread is starting a process, which shares the descriptor for a moment.
        let _ = self.lock.unlock();
    }
}

fn open_lock(access: &Access, path: &Path) -> Result<File> {
    match access.open_or_create(path) {
        // Another user's file can still be locked.
        Err(error) if error.kind() == ErrorKind::PermissionDenied && path.exists() => access
            .open(path, File::options().read(true))
            .with_context(|| format!("give {} the owner of the warehouse", path.display())),
        lock => Ok(lock?),
    }
}

/// Removes what killed runs left. What only another user can remove is set aside, for that user's next run.
fn clear(scratch: &Path) -> io::Result<()> {
    let (Some(folder), Some(name)) = (scratch.parent(), scratch.file_name()) else { return Ok(()) };
    let aside = format!("{}-left-", name.display());
    for entry in fs::read_dir(folder)?.flatten() {
        if entry.file_name().to_string_lossy().starts_with(&aside) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
    match fs::remove_dir_all(scratch) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            let aside = folder.join(format!("{aside}{:08x}", rand::random::<u32>()));
            fs::rename(scratch, &aside)?;
            tracing::warn!("a killed run of another user left {}. Remove it as that user", aside.display());
            Ok(())
        }
        removed => removed,
    }
}

/// The file `<warehouse>.<suffix>`, beside the warehouse itself if `path` is a link to it.
pub fn sibling(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.canonicalize().unwrap_or_else(|_| path.to_owned()).into_os_string();
    name.push(format!(".{suffix}"));
    name.into()
}
