//! Who may use a warehouse. The next snapshot and the files beside it get its owner, group and mode.
//!
//! Root may be working in a service's folder, where any name can be a link to some other file. So files are changed
//! through their descriptors, and opened without following links.

use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

const ROOT: u32 = 0;
const GROUP_WRITES: u32 = 0o020;
const OTHERS_WRITE: u32 = 0o002;

/// That of a warehouse. Where there is none yet, files are made as any others are.
pub struct Access(Option<Metadata>);

impl Access {
    pub fn of(warehouse: &Path) -> Access {
        Access(warehouse.metadata().ok())
    }

    pub(super) fn is_that_of(&self, file: &Metadata) -> bool {
        self.0.as_ref().is_none_or(|it| (it.uid(), it.gid(), it.mode()) == (file.uid(), file.gid(), file.mode()))
    }

    /// Opens a file beside the warehouse to read and write, and makes it if need be.
    pub fn open_or_create(&self, path: &Path) -> io::Result<File> {
        let mode = if self.0.is_some() { 0o600 } else { 0o666 };
        let file = self.open(path, File::options().read(true).write(true).create(true).mode(mode))?;
        if let Some(warehouse) = &self.0 {
            // Only its owner can change a file, and others who may write it can still do their work.
            let _ = assign(&file, warehouse, warehouse.mode() & 0o666 | 0o600);
        }
        Ok(file)
    }

    /// Accepts a file of figures derived from the warehouse only from a user who could change the warehouse itself.
    /// It then lets the file be read by those who can read the warehouse, and by no others.
    pub(super) fn admit(&self, file: &File) -> io::Result<()> {
        let (Some(warehouse), found) = (&self.0, file.metadata()?) else { return Ok(()) };
        if found.uid() != warehouse.uid() && found.uid() != ROOT && !is_shared(warehouse, &found) {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "the warehouse belongs to another user"));
        }
        if !self.is_that_of(&found) {
            let _ = assign(file, warehouse, warehouse.mode() & 0o666 | 0o600);
        }
        Ok(())
    }

    /// Opens a file beside the warehouse, unless it is a link to some other file.
    pub fn open(&self, path: &Path, options: &mut OpenOptions) -> io::Result<File> {
        let refusal = || io::Error::other(format!("{} is a link, or no plain file. Remove it", path.display()));
        // Opening a named pipe would wait for its other end.
        let file = match options.custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path) {
            Err(_) if path.is_symlink() => return Err(refusal()),
            file => file?,
        };
        let found = file.metadata()?;
        let is_foreign = self.0.as_ref().is_some_and(|warehouse| warehouse.uid() != found.uid());
        if !found.is_file() || (user() == ROOT && is_foreign && found.nlink() > 1) {
            return Err(refusal());
        }
        Ok(file)
    }

    /// Makes a folder for those who may write the warehouse, so that any of them can clear it.
    pub(super) fn create_folder(&self, path: &Path) -> io::Result<()> {
        fs::DirBuilder::new().mode(0o700).create(path)?;
        let Some(warehouse) = &self.0 else { return Ok(()) };
        let folder = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_DIRECTORY).open(path)?;
        let group = if warehouse.mode() & 0o060 == 0o060 { 0o070 } else { 0 };
        let others = if warehouse.mode() & 0o006 == 0o006 { 0o007 } else { 0 };
        // A folder that hands its group on to new files keeps doing so.
        let set_group_id = folder.metadata()?.mode() & 0o2000;
        // Some file systems have one mode for all folders.
        let _ = assign(&folder, warehouse, set_group_id | 0o700 | group | others);
        Ok(())
    }

    /// Gives a snapshot the warehouse's owner, group and mode, as far as this user can.
    pub(super) fn give_to(&self, snapshot: &File) -> Result<()> {
        let Some(warehouse) = &self.0 else { return Ok(()) };
        let (owner, group, mode) = (warehouse.uid(), warehouse.gid(), warehouse.mode() & 0o777);
        let given = assign(snapshot, warehouse, mode)?;
        ensure!(
            given.uid() == owner || owner == ROOT || is_shared(warehouse, &given),
            "it belongs to user {owner}, and only root can make a file for another user. Run this as that user or as root"
        );
        if given.uid() != owner {
            tracing::warn!(
                "the warehouse passes from user {owner} to user {}. Only root can keep its owner",
                given.uid()
            );
        }
        if given.gid() != group {
            tracing::warn!("the warehouse loses its group {group}. To keep it, add user {} to that group", user());
        }
        Ok(())
    }
}

/// Whether the owner of `file` may write the warehouse without owning it.
fn is_shared(warehouse: &Metadata, file: &Metadata) -> bool {
    warehouse.mode() & OTHERS_WRITE != 0 || (warehouse.mode() & GROUP_WRITES != 0 && file.gid() == warehouse.gid())
}

/// Gives a file this mode, and the warehouse's owner and group where that is allowed. Returns what it then has.
fn assign(file: &File, warehouse: &Metadata, mut mode: u32) -> io::Result<Metadata> {
    if fchown(file, Some(warehouse.uid()), Some(warehouse.gid())).is_err() {
        let _ = fchown(file, None, Some(warehouse.gid()));
    }
    let given = file.metadata()?;
    if given.gid() != warehouse.gid() {
        // Another group gets no more than everyone does.
        mode &= !0o070 | (mode & 0o007) << 3;
    }
    if given.mode() & 0o7777 != mode {
        file.set_permissions(Permissions::from_mode(mode))?;
    }
    Ok(given)
}

/// The warehouse's real path, since renaming onto a symbolic link would replace the link and leave its target stale.
pub(super) fn resolve(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    if user() == ROOT {
        let nearest = path.ancestors().find_map(|place| place.metadata().ok()).ok_or(ErrorKind::NotFound)?;
        check_links(&path, nearest.uid())?;
    }
    Ok(path.canonicalize().unwrap_or(path))
}

/// Root follows another user's link only to what that user owns anyway.
fn check_links(path: &Path, owner: u32) -> io::Result<()> {
    for link in path.ancestors().filter(|place| place.is_symlink() && place.exists()) {
        let maker = link.symlink_metadata()?.uid();
        if maker != ROOT && maker != owner {
            let link = link.display();
            return Err(io::Error::other(format!("{link} is a link of user {maker} to a place that is not theirs")));
        }
        check_links(&link.with_file_name(link.read_link()?), owner)?;
    }
    Ok(())
}

fn user() -> u32 {
    // SAFETY: the call takes nothing and cannot fail.
    unsafe { libc::geteuid() }
}
