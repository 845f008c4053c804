//! A PostgreSQL client that shows what the server sent. tests/clients drives the real ones.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use bytes::{Buf, Bytes, BytesMut};
use pgwire::tokio::tokio_rustls::rustls::pki_types::CertificateDer;
use pgwire::tokio::tokio_rustls::rustls::pki_types::pem::PemObject;
use pgwire::tokio::tokio_rustls::rustls::{
    ClientConfig, ClientConnection, RootCertStore, StreamOwned, SupportedProtocolVersion, crypto,
};
use postgres_protocol::IsNull;
use postgres_protocol::authentication::sasl::{ChannelBinding, ScramSha256};
use postgres_protocol::message::frontend;

pub trait Stream: Read + Write + Send {}
impl<T: Read + Write + Send> Stream for T {}

pub struct Client {
    stream: Box<dyn Stream>,
    /// The process id and the secret, for cancelling.
    pub key: (i32, i32),
}

#[derive(Debug, Default, PartialEq)]
pub struct Reply {
    pub parameters: Vec<u32>,
    /// Names and types.
    pub columns: Vec<(String, u32)>,
    pub rows: Vec<Vec<Option<Bytes>>>,
    pub is_suspended: bool,
    pub copied: Vec<u8>,
}

#[derive(Debug, PartialEq)]
pub struct Failure {
    pub code: String,
    pub message: String,
}

pub type Outcome = Result<Reply, Failure>;
pub const TEXT: i16 = 0;
pub const BINARY: i16 = 1;

impl Client {
    pub fn connect(address: &str, database: &str, password: &str) -> Result<Client, Failure> {
        Client::log_in(Box::new(socket(address)), database, password)
    }

    /// Trusts only `certificate`.
    pub fn connect_securely(
        address: &str,
        certificate: &str,
        version: &'static SupportedProtocolVersion,
        password: &str,
    ) -> Result<Client, Failure> {
        let (mut socket, mut request, mut reply) = (socket(address), BytesMut::new(), [0]);
        frontend::ssl_request(&mut request);
        socket.write_all(&request).unwrap();
        socket.read_exact(&mut reply).unwrap();
        assert_eq!(&reply, b"S");
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_file(certificate).unwrap()).unwrap();
        #[expect(deprecated, reason = "ring is the one provider that is built in")]
        let config = ClientConfig::builder_with_provider(crypto::ring::default_provider().into());
        let config = config.with_protocol_versions(&[version]).unwrap().with_root_certificates(roots);
        let tls = ClientConnection::new(Arc::new(config.with_no_client_auth()), "localhost".try_into().unwrap());
        Client::log_in(Box::new(StreamOwned::new(tls.unwrap(), socket)), "tallycube", password)
    }

    /// Says who it is, and goes no further.
    pub fn unproven(stream: Box<dyn Stream>, database: &str) -> Result<Client, Failure> {
        let mut client = Client { stream, key: (0, 0) };
        client.send(|out| frontend::startup_message([("user", "ann"), ("database", database)], out).unwrap());
        assert!(client.challenge()?.starts_with(b"SCRAM-SHA-256"));
        Ok(client)
    }

    fn log_in(stream: Box<dyn Stream>, database: &str, password: &str) -> Result<Client, Failure> {
        let mut client = Client::unproven(stream, database)?;
        let mut scram = ScramSha256::new(password.as_bytes(), ChannelBinding::unsupported());
        client.send(|out| frontend::sasl_initial_response("SCRAM-SHA-256", scram.message(), out).unwrap());
        scram.update(&client.challenge()?).unwrap();
        client.send(|out| frontend::sasl_response(scram.message(), out).unwrap());
        scram.finish(&client.challenge()?).unwrap();
        client.reply().map(|_| client)
    }

    pub fn query(&mut self, sql: &str) -> Outcome {
        self.send(|out| frontend::query(sql, out).unwrap());
        self.reply()
    }

    /// The rows of a statement that must succeed, with `NULL` for NULL.
    #[track_caller]
    pub fn rows(&mut self, sql: &str) -> Vec<Vec<String>> {
        self.query(sql).unwrap_or_else(|failure| panic!("{sql}: {failure:?}")).texts()
    }

    /// The output of a COPY that must succeed.
    #[track_caller]
    pub fn copy(&mut self, sql: &str) -> Vec<u8> {
        self.query(sql).unwrap_or_else(|failure| panic!("{sql}: {failure:?}")).copied
    }

    /// In their order: rows, tags, errors' codes, changes of `application_name`, and the state of the transaction.
    pub fn transcript(&mut self, write: impl FnOnce(&mut BytesMut)) -> String {
        self.send(write);
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end_matches('\0').replace('\0', "=");
        let mut parts = Vec::new();
        loop {
            match self.message().unwrap() {
                (b'Z', body) => return format!("{}, {}", parts.join(", "), text(&body)),
                (b'D', body) => parts.push(text(&body[6..])),
                (b'C', body) => parts.push(text(&body)),
                (b'S', body) if body.starts_with(b"application_name") => parts.push(text(&body)),
                (b'E', body) => parts.push(Failure::new(&body).code),
                (b's', _) => parts.push("suspended".to_owned()),
                _ => {}
            }
        }
    }

    /// Binds the unnamed statement, without parameters.
    pub fn bind(portal: &str, out: &mut BytesMut) {
        assert!(frontend::bind(portal, "", [], [(); 0], |(), _| Ok(IsNull::Yes), [], out).is_ok());
    }

    /// Prepares the unnamed statement, and describes it.
    pub fn prepare(&mut self, sql: &str, types: &[u32]) -> Outcome {
        self.exchange(|out| {
            frontend::parse("", sql, types.iter().copied(), out).unwrap();
            frontend::describe(b'S', "", out).unwrap();
        })
    }

    /// Runs the unnamed statement in the portal `rows`. `format` is for the parameters and the result.
    pub fn execute(&mut self, values: &[Option<&[u8]>], format: i16, most_rows: i32) -> Outcome {
        let write = |value: &Option<&[u8]>, out: &mut BytesMut| {
            out.extend_from_slice(value.unwrap_or_default());
            Ok(if value.is_some() { IsNull::No } else { IsNull::Yes })
        };
        self.exchange(|out| {
            assert!(frontend::bind("rows", "", [format], values, write, [format], out).is_ok());
            frontend::describe(b'P', "rows", out).unwrap();
            frontend::execute("rows", most_rows, out).unwrap();
        })
    }

    pub fn exchange(&mut self, write: impl FnOnce(&mut BytesMut)) -> Outcome {
        self.send(|out| {
            write(out);
            frontend::sync(out);
        });
        self.reply()
    }

    pub fn send(&mut self, write: impl FnOnce(&mut BytesMut)) {
        let mut out = BytesMut::new();
        write(&mut out);
        // A connection that the server has closed shows in the reply.
        let _ = self.stream.write_all(&out);
    }

    /// All that comes until the server is ready again. A closed connection has the code `closed`.
    pub fn reply(&mut self) -> Outcome {
        let (mut reply, mut failure) = (Reply::default(), None);
        loop {
            let Some((kind, mut body)) = self.message() else {
                return Err(Failure { code: "closed".to_owned(), message: format!("{failure:?}") });
            };
            match kind {
                b'Z' => return failure.map_or(Ok(reply), Err),
                b'E' => failure = Some(Failure::new(&body)),
                b'K' => self.key = (body.get_i32(), body.get_i32()),
                b'd' => reply.copied.extend_from_slice(&body),
                b's' => reply.is_suspended = true,
                b't' => reply.parameters = (0..body.get_u16()).map(|_| body.get_u32()).collect(),
                b'T' => reply.columns = (0..body.get_u16()).map(|_| column(&mut body)).collect(),
                b'D' => reply.rows.push((0..body.get_u16()).map(|_| value(&mut body)).collect()),
                _ => {}
            }
        }
    }

    fn challenge(&mut self) -> Result<Bytes, Failure> {
        match self.message().unwrap() {
            (b'R', body) => Ok(body.slice(4..)),
            (_, body) => Err(Failure::new(&body)),
        }
    }

    fn message(&mut self) -> Option<(u8, Bytes)> {
        let mut head = [0; 5];
        self.stream.read_exact(&mut head).ok()?;
        let mut body = vec![0; (&head[1..]).get_u32() as usize - 4];
        self.stream.read_exact(&mut body).ok()?;
        Some((head[0], body.into()))
    }
}

pub fn socket(address: &str) -> TcpStream {
    let socket = TcpStream::connect(address).unwrap();
    socket.set_read_timeout(Some(std::time::Duration::from_secs(120))).unwrap();
    socket
}

pub fn cancel(address: &str, (process_id, secret): (i32, i32)) {
    let (mut socket, mut request) = (socket(address), BytesMut::new());
    frontend::cancel_request(process_id, secret, &mut request);
    socket.write_all(&request).unwrap();
    assert_eq!(socket.read(&mut [0]).unwrap(), 0);
}

impl Reply {
    pub fn texts(&self) -> Vec<Vec<String>> {
        let text = |value: &Option<Bytes>| String::from_utf8_lossy(value.as_deref().unwrap_or(b"NULL")).into_owned();
        self.rows.iter().map(|row| row.iter().map(text).collect()).collect()
    }
}

impl Failure {
    fn new(body: &[u8]) -> Failure {
        let text = String::from_utf8_lossy(body);
        let field = |kind| text.split('\0').find_map(|field| field.strip_prefix(kind)).unwrap().to_owned();
        Failure { code: field('C'), message: field('M') }
    }
}

fn column(body: &mut Bytes) -> (String, u32) {
    let name = body.split_to(body.iter().position(|&byte| byte == 0).unwrap());
    let rest = body.split_to(19);
    (String::from_utf8(name.to_vec()).unwrap(), (&rest[7..]).get_u32())
}

fn value(body: &mut Bytes) -> Option<Bytes> {
    usize::try_from(body.get_i32()).ok().map(|length| body.split_to(length))
}
