use std::io::Read;

use pgwire::tokio::tokio_rustls::rustls::version::{TLS12, TLS13};
use postgres_protocol::message::frontend;

use super::client::{Client, socket};
use super::{KEY, Port, SERVE, small_warehouse};
use crate::support::{Server, assert_contains, eventually};

const CERTIFICATE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/tls/certificate.pem");
const PRIVATE_KEY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/tls/key.pem");

#[test]
fn only_the_key_opens_the_port_and_connections_are_counted() {
    let port = Port::small(&[("TALLYCUBE_SQL__MAX_CONNECTIONS", "2")]);
    let code = |database, password| Client::connect(&port.address, database, password).err().map(|it| it.code);
    let (mut first, second) = (port.client(), port.client());
    assert_eq!(first.rows("SELECT current_user, current_database()"), [["ann", "tallycube"]]);
    assert_eq!(code("tallycube", KEY).unwrap(), "53300");
    drop((first, second));

    eventually("a place is free", || code("tallycube", "open barley").unwrap() == "28P01");
    assert_eq!(code("postgres", KEY).unwrap(), "3D000");
    assert!(!port.server.log().contains(KEY));
}

#[test]
fn unfinished_logins_take_no_connection_and_make_room_for_new_ones() {
    let port = Port::small(&[("TALLYCUBE_SQL__MAX_CONNECTIONS", "2")]);
    let mut silent: Vec<_> = (0..100).map(|_| socket(&port.address)).collect();
    let _unproven: Vec<_> =
        (0..100).map(|_| Client::unproven(Box::new(socket(&port.address)), "tallycube").unwrap()).collect();
    for mut client in [port.client(), port.client()] {
        assert_eq!(client.rows("SELECT 1"), [["1"]]);
    }
    assert_eq!(silent[0].read(&mut [0]).unwrap(), 0, "the oldest were closed");
}

#[test]
fn wrong_passwords_are_logged_and_checked_one_after_another() {
    let port = Port::small(&[]);
    let started = std::time::Instant::now();
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| {
                assert_eq!(Client::connect(&port.address, "tallycube", "guess").err().unwrap().code, "28P01")
            });
        }
    });
    // A slow machine only makes this truer.
    assert!(started.elapsed().as_millis() >= 6 * 250);
    let logged = r#"a SQL login from 127.0.0.1 as "ann" had a wrong password"#;
    eventually("each is logged", || port.server.log().matches(logged).count() == 6);
    assert_eq!(port.client().rows("SELECT 1"), [["1"]]);
}

#[test]
fn a_broken_login_gets_no_answers() {
    let port = Port::small(&[]);
    for first_message in ["", "n,,garbage"] {
        let mut client = Client::unproven(Box::new(socket(&port.address)), "tallycube").unwrap();
        if !first_message.is_empty() {
            client.send(|out| frontend::sasl_initial_response("SCRAM-SHA-256", first_message.as_bytes(), out).unwrap());
        }
        assert!(client.query("SELECT count(*) FROM visits").is_err());
        assert_eq!(client.query("SELECT count(*) FROM visits").unwrap_err().code, "closed");
    }
}

#[test]
fn with_a_certificate_only_tls_is_taken() {
    let port = Port::small(&[("TALLYCUBE_SQL__TLS_CERTIFICATE", CERTIFICATE), ("TALLYCUBE_SQL__TLS_KEY", PRIVATE_KEY)]);
    for version in [&TLS12, &TLS13] {
        let mut client = Client::connect_securely(&port.address, CERTIFICATE, version, KEY).unwrap();
        assert_eq!(client.rows("SELECT count(*) FROM visits"), [["11"]]);
    }
    assert_contains(&Client::connect(&port.address, "tallycube", KEY).err().unwrap().message, &["sslmode=require"]);
}

#[test]
fn the_port_is_off_by_default_and_refuses_to_start_half_set_up() {
    let sandbox = small_warehouse();
    let server: Server = sandbox.serve();
    assert!(!server.log().contains("postgresql://"));
    assert_contains(&sandbox.fails(&SERVE), &["needs an API key", "TALLYCUBE_API_KEY"]);
    sandbox.write("tallycube.toml", "api_key = 'k'\nsql.tls_key = 'key.pem'");
    assert_contains(&sandbox.fails(&SERVE), &["both sql.tls_certificate and sql.tls_key"]);
    sandbox.write("tallycube.toml", "api_key = 'k'\nsql.tls_key = 'key.pem'\nsql.tls_certificate = 'lost.pem'");
    assert_contains(&sandbox.fails(&SERVE), &["cannot use lost.pem", "PEM"]);
}
