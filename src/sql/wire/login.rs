//! Who may connect: TLS, the limit on connections, and the API key as a SCRAM password.

use std::collections::HashMap;
use std::fmt::{self, Debug};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use bytes::BytesMut;
use chrono_tz::Tz;
use futures_util::{SinkExt, StreamExt};
use pgwire::api::auth::sasl::SASLAuthStartupHandler;
use pgwire::api::auth::sasl::scram::{SCRAM_ITERATIONS, ScramAuth, gen_salted_password};
use pgwire::api::auth::{AuthSource, LoginInfo, Password, ServerParameterProvider, StartupHandler};
use pgwire::api::{
    ClientInfo, ConnectionGuard, ConnectionHandle, ConnectionManager, METADATA_DATABASE, METADATA_USER,
    PgWireConnectionState, RandomPidSecretKeyGenerator,
};
use pgwire::error::{ErrorInfo, PgWireError, PgWireResult};
use pgwire::messages::startup::Startup;
use pgwire::messages::{PgWireBackendMessage, PgWireFrontendMessage};
use pgwire::tokio::TlsAcceptor;
use pgwire::tokio::server::{MaybeTls, negotiate_tls};
use pgwire::tokio::tokio_rustls::rustls::pki_types::pem::PemObject;
use pgwire::tokio::tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use pgwire::tokio::tokio_rustls::rustls::{ServerConfig, crypto};
use tokio::net::TcpStream;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::throttle::Throttle;
use crate::settings;
use crate::sql::DATABASE;
use crate::sql::error::{Error, State};
use crate::sql::session::{self, Session};

/// What all connections pass through.
pub struct Door {
    pub(super) most_connections: usize,
    tls: Option<TlsAcceptor>,
    connections: Arc<ConnectionManager>,
    scram: ScramAuth,
    places: Arc<Semaphore>,
    process_ids: Arc<RandomPidSecretKeyGenerator>,
    throttle: Throttle,
}

/// A client that has proved the key.
pub struct Admitted {
    pub socket: MaybeTls,
    pub unread: BytesMut,
    pub session: Session,
    pub place: OwnedSemaphorePermit,
    pub cancels: Arc<ConnectionHandle>,
    /// Cancel requests find the connection for as long as this is kept.
    pub registration: ConnectionGuard,
}

/// The settings that a client is told at its login.
struct Greeting(HashMap<String, String>);

struct SaltedKey(Password);

impl Door {
    pub fn new(key: &str, settings: &settings::Sql) -> Result<Door> {
        let salt = rand::random::<[u8; 16]>();
        let salted = Password::new(Some(salt.to_vec()), gen_salted_password(key, &salt, SCRAM_ITERATIONS)?);
        let mut scram = ScramAuth::new(Arc::new(SaltedKey(salted)));
        let tls = match (&settings.tls_certificate, &settings.tls_key) {
            (None, None) => None,
            (Some(certificate), Some(key)) => Some(tls(certificate, key, &mut scram).with_context(|| {
                let (certificate, key) = (certificate.display(), key.display());
                format!("cannot use {certificate} and {key} for TLS. Give a certificate and its key, as PEM files")
            })?),
            _ => bail!("TLS needs both sql.tls_certificate and sql.tls_key. Set both, or neither"),
        };
        let most_connections = settings.max_connections.into();
        let places = Arc::new(Semaphore::new(most_connections));
        let (connections, process_ids) = Default::default();
        Ok(Door { most_connections, tls, connections, scram, places, process_ids, throttle: Throttle::new() })
    }

    /// `None` for a client that was refused, that left, or that only came to cancel a statement.
    pub(super) async fn log_in(&self, socket: TcpStream, timezone: Tz) -> PgWireResult<Option<Admitted>> {
        let Some(mut client) = negotiate_tls::<()>(socket, self.tls.clone()).await? else { return Ok(None) };
        let startup = match client.next().await.transpose()? {
            Some(PgWireFrontendMessage::Startup(startup)) => startup,
            Some(PgWireFrontendMessage::CancelRequest(request)) => {
                self.connections.cancel(request.pid, &request.secret_key).await;
                return Ok(None);
            }
            _ => return Ok(None),
        };
        let mut session = first_session(&startup, timezone);
        let exchange = SASLAuthStartupHandler::new(Arc::new(Greeting::new(&session, timezone)))
            .with_scram(self.scram.clone())
            .with_pid_secret_key_generator(self.process_ids.clone());
        let proved = async {
            self.check(client.is_secure(), &startup)?;
            exchange.on_startup(&mut client, PgWireFrontendMessage::Startup(startup)).await?;
            let first = password_message(client.next().await)?;
            exchange.on_startup(&mut client, first).await?;
            let (proof, address) = (password_message(client.next().await)?, client.socket_addr().ip());
            let attempt = self.throttle.attempt(address).await;
            // Only now, so that a client without the key never holds a place while it is waited for.
            let place = self.place()?;
            if let Err(error) = exchange.on_startup(&mut client, proof).await {
                drop(place);
                tracing::warn!("a SQL login from {address} as {:?} had a wrong password", session.user);
                attempt.failed().await;
                return Err(error);
            }
            match client.state() {
                PgWireConnectionState::ReadyForQuery => Ok(place),
                _ => Err(unfinished().into()),
            }
        };
        let place = match proved.await {
            Ok(place) => place,
            Err(error) => {
                let mut refusal = ErrorInfo::from(error);
                refusal.severity = "FATAL".to_owned();
                client.send(PgWireBackendMessage::ErrorResponse(refusal.into())).await?;
                return Ok(client.close().await.map(|()| None)?);
            }
        };
        let (process_id, secret) = client.pid_and_secret_key();
        session.process_id = process_id;
        let ((cancels, registration), parts) = (self.connections.register(process_id, secret), client.into_parts());
        Ok(Some(Admitted { socket: parts.io, unread: parts.read_buf, session, place, cancels, registration }))
    }

    fn check(&self, is_secure: bool, startup: &Startup) -> Result<(), Error> {
        if self.tls.is_some() && !is_secure {
            return Err(State::NotAuthorized.because("this server takes only TLS. Connect with sslmode=require"));
        }
        if let Some(other) = startup.parameters.get(METADATA_DATABASE).filter(|name| *name != DATABASE) {
            return Err(State::UnknownDatabase.because(format!("there is no database `{other}`. Use {DATABASE}")));
        }
        Ok(())
    }

    fn place(&self) -> Result<OwnedSemaphorePermit, Error> {
        self.places.clone().try_acquire_owned().map_err(|_| {
            let most = self.most_connections;
            State::TooManyConnections
                .because(format!("all {most} connections are taken. Close one, or raise sql.max_connections"))
        })
    }
}

fn tls(certificate: &Path, key: &Path, scram: &mut ScramAuth) -> Result<TlsAcceptor> {
    let pem = std::fs::read(certificate)?;
    let chain = CertificateDer::pem_slice_iter(&pem).collect::<Result<_, _>>()?;
    #[expect(deprecated, reason = "ring is the one provider that is built in")]
    let builder = ServerConfig::builder_with_provider(crypto::ring::default_provider().into());
    let builder = builder.with_safe_default_protocol_versions()?.with_no_client_auth();
    let mut config = builder.with_single_cert(chain, PrivateKeyDer::from_pem_file(key)?)?;
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    // Channel binding is not defined for every kind of signature.
    if let Err(error) = scram.configure_certificate(&pem) {
        tracing::warn!("the SQL port offers no channel binding with this certificate: {error}");
    }
    Ok(Arc::new(config).into())
}

fn password_message(next: Option<PgWireResult<PgWireFrontendMessage>>) -> PgWireResult<PgWireFrontendMessage> {
    let is_password = |message: &_| matches!(message, PgWireFrontendMessage::PasswordMessageFamily(_));
    next.transpose()?.filter(is_password).ok_or_else(|| PgWireError::from(unfinished()))
}

fn unfinished() -> Error {
    State::NotAuthorized.because("the login is not complete. Send the password first")
}

fn first_session(startup: &Startup, timezone: Tz) -> Session {
    let mut session = Session::default();
    // PostgreSQL cuts names to this length too.
    session.user = startup.parameters.get(METADATA_USER).map_or("", String::as_str).chars().take(63).collect();
    // `options` holds `-c name=value`. A wish that cannot be met is passed over; the client is told what holds.
    let options = startup.parameters.get("options").into_iter().flat_map(|options| options.split_whitespace());
    let options = options.filter_map(|option| option.trim_start_matches("-c").trim_start_matches('-').split_once('='));
    for (name, value) in startup.parameters.iter().map(|(name, value)| (name.as_str(), value.as_str())).chain(options) {
        let _ = session.set(name, Some(value), false, timezone);
    }
    session.keep_as_initial();
    session
}

impl Greeting {
    fn new(session: &Session, timezone: Tz) -> Greeting {
        let defaults = session::defaults(timezone).map(|(name, value)| (name.to_owned(), value.to_owned()));
        Greeting(defaults.chain(session.reported(timezone)).collect())
    }
}

impl ServerParameterProvider for Greeting {
    fn server_parameters<C: ClientInfo>(&self, _: &C) -> Option<HashMap<String, String>> {
        Some(self.0.clone())
    }
}

#[async_trait]
impl AuthSource for SaltedKey {
    async fn get_password(&self, _: &LoginInfo) -> PgWireResult<Password> {
        Ok(self.0.clone())
    }
}

impl Debug for SaltedKey {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("SaltedKey")
    }
}
