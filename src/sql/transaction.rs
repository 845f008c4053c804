//! Nothing is written here, so all that a transaction can undo is `SET` and the opening of cursors.

use super::error::{Result, State};
use super::session::Session;

const MOST_SAVEPOINTS: usize = 10_000;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Block {
    /// Outside BEGIN, the statements of one message, or those before one Sync, make a transaction.
    #[default]
    Implicit,
    Explicit,
    Failed,
}

/// A state to go back to.
#[derive(Clone)]
pub struct Mark {
    pub session: Session,
    /// How many portals had been opened.
    pub portals: u64,
}

#[derive(Default)]
pub struct Transaction {
    pub block: Block,
    pub start: Option<Mark>,
    savepoints: Vec<(String, Mark)>,
}

impl Transaction {
    pub fn save(&mut self, name: String, mark: Mark) -> Result<()> {
        self.require_block()?;
        if self.savepoints.len() >= MOST_SAVEPOINTS {
            let message = format!("a transaction has at most {MOST_SAVEPOINTS} savepoints. RELEASE some");
            return Err(State::TooLarge.because(message));
        }
        self.savepoints.push((name, mark));
        Ok(())
    }

    pub fn release(&mut self, name: &str) -> Result<()> {
        self.savepoints.truncate(self.find(name)?);
        Ok(())
    }

    /// The savepoint itself stays.
    pub fn roll_back_to(&mut self, name: &str) -> Result<Mark> {
        let place = self.find(name)?;
        self.savepoints.truncate(place + 1);
        self.block = Block::Explicit;
        Ok(self.savepoints[place].1.clone())
    }

    fn find(&self, name: &str) -> Result<usize> {
        self.require_block()?;
        let place = self.savepoints.iter().rposition(|(known, _)| known == name);
        place.ok_or_else(|| State::UnknownSavepoint.because(format!("there is no savepoint `{name}`. Set it first")))
    }

    fn require_block(&self) -> Result<()> {
        if self.block == Block::Implicit {
            return Err(State::NoTransaction.because("savepoints exist only in a transaction. Send BEGIN first"));
        }
        Ok(())
    }
}
