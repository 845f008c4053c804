//! Messages from and to a client that has logged in.

use std::io;
use std::time::Duration;

use bytes::{Buf, BytesMut};
use pgwire::messages::simplequery::MESSAGE_TYPE_BYTE_QUERY;
use pgwire::messages::{DecodeContext, PgWireBackendMessage, PgWireFrontendMessage};
use pgwire::tokio::server::MaybeTls;
use tokio::io::{AsyncReadExt, AsyncWriteExt, ReadHalf, WriteHalf};
use tokio::time::timeout;

use crate::sql::error::{Error, Result, State};

/// Above the limits on a statement and on its parameters, which have messages of their own.
const LONGEST_MESSAGE: usize = 8 << 20;
const BUFFER_BYTES: usize = 64 << 10;

pub struct Incoming {
    socket: ReadHalf<MaybeTls>,
    buffer: BytesMut,
    context: DecodeContext,
    /// What is still to come of a message that was refused.
    unwanted: usize,
}

pub enum Received {
    Message(PgWireFrontendMessage),
    Oversized { is_simple_query: bool },
    Malformed(String),
    End,
}

pub struct Outgoing {
    socket: WriteHalf<MaybeTls>,
    buffer: BytesMut,
    /// How long a client may take nothing.
    patience: Duration,
    is_broken: bool,
}

/// `unread` came after the login's last message.
pub fn split(socket: MaybeTls, unread: BytesMut, patience: Duration) -> (Incoming, Outgoing) {
    let (reader, writer) = tokio::io::split(socket);
    let mut context = DecodeContext::default();
    (context.awaiting_frontend_ssl, context.awaiting_frontend_startup) = (false, false);
    let incoming = Incoming { socket: reader, buffer: unread, context, unwanted: 0 };
    (incoming, Outgoing { socket: writer, buffer: BytesMut::new(), patience, is_broken: false })
}

impl Incoming {
    /// Nothing is lost if this is dropped while it waits.
    pub async fn next(&mut self) -> Received {
        loop {
            let passed = self.unwanted.min(self.buffer.len());
            self.buffer.advance(passed);
            self.unwanted -= passed;
            if let [kind, a, b, c, d, ..] = self.buffer[..] {
                let length = u32::from_be_bytes([a, b, c, d]) as usize;
                if length > LONGEST_MESSAGE {
                    self.unwanted = length.saturating_add(1);
                    return Received::Oversized { is_simple_query: kind == MESSAGE_TYPE_BYTE_QUERY };
                }
            }
            match PgWireFrontendMessage::decode(&mut self.buffer, &self.context) {
                Ok(Some(PgWireFrontendMessage::Terminate(_))) => return Received::End,
                Ok(Some(message)) => return Received::Message(message),
                Err(error) => return Received::Malformed(error.to_string()),
                Ok(None) if self.read().await => {}
                Ok(None) => return Received::End,
            }
        }
    }

    /// Ends when the client has gone. That stays unseen behind a long queue of messages.
    pub async fn closed(&mut self) {
        while self.buffer.len() < BUFFER_BYTES {
            if !self.read().await {
                return;
            }
        }
        std::future::pending().await
    }

    async fn read(&mut self) -> bool {
        self.buffer.reserve(BUFFER_BYTES / 4);
        matches!(self.socket.read_buf(&mut self.buffer).await, Ok(1..))
    }
}

impl Outgoing {
    /// Holds the message back until `flush`, or until enough have gathered. It is sent whole even if this is dropped.
    pub async fn put(&mut self, message: PgWireBackendMessage) -> Result<()> {
        let before = self.buffer.len();
        if let Err(error) = message.encode(&mut self.buffer) {
            self.buffer.truncate(before);
            return Err(State::TooLarge.because(format!("the answer cannot be sent: {error}. Ask for less")));
        }
        if self.buffer.len() >= BUFFER_BYTES { self.flush().await } else { Ok(()) }
    }

    pub async fn flush(&mut self) -> Result<()> {
        if !self.is_broken
            && let Err(error) = self.write().await
        {
            if error.kind() == io::ErrorKind::TimedOut {
                tracing::warn!("closed a SQL connection whose client read nothing for {:?}", self.patience);
            }
            self.is_broken = true;
        }
        if self.is_broken { Err(State::ProtocolViolation.because("the client takes no more")) } else { Ok(()) }
    }

    async fn write(&mut self) -> io::Result<()> {
        while !self.buffer.is_empty() {
            if timeout(self.patience, self.socket.write_buf(&mut self.buffer)).await?? == 0 {
                return Err(io::ErrorKind::WriteZero.into());
            }
        }
        timeout(self.patience, self.socket.flush()).await?
    }
}

pub fn oversized() -> Error {
    State::TooLarge.because(format!("a message holds at most {} MiB. Use fewer values", LONGEST_MESSAGE >> 20))
}
