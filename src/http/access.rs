//! Who may ask. A handler reaches the data only through [`Admitted`], and a repeated request only after [`check`].

use std::future::{Ready, ready};
use std::net::IpAddr;

use actix_cors::Cors;
use actix_web::dev::Payload;
use actix_web::http::header;
use actix_web::web::Data;
use actix_web::{FromRequest, HttpRequest};
use base64::prelude::*;
use subtle::ConstantTimeEq;

use super::error::ErrorAnswer;
use crate::query::{Code, Refusal};
use crate::serve::Service;

/// A request that has the API key or, where there is none, that was addressed to this machine.
pub struct Admitted {
    pub service: Data<Service>,
    pub request: HttpRequest,
}

impl FromRequest for Admitted {
    type Error = ErrorAnswer;
    type Future = Ready<Result<Admitted, ErrorAnswer>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let service = request.app_data::<Data<Service>>().expect("the app holds the service").clone();
        ready(
            check(&service, request)
                .map(|()| Admitted { service, request: request.clone() })
                .map_err(|refusal| ErrorAnswer::new(request, refusal)),
        )
    }
}

pub fn check(service: &Service, request: &HttpRequest) -> Result<(), Refusal> {
    match &service.settings.api_key {
        Some(key) => check_key(request, key),
        None => check_host(request),
    }
}

fn check_key(request: &HttpRequest, key: &str) -> Result<(), Refusal> {
    match offered_key(request) {
        Some(offered) if offered.ct_eq(key.as_bytes()).into() => Ok(()),
        Some(_) => Err(Code::Unauthorized.because("the API key is wrong. Ask whoever runs this server for it")),
        None => Err(Code::Unauthorized.because("send the API key as a Bearer token or as the Basic password")),
    }
}

fn offered_key(request: &HttpRequest) -> Option<Vec<u8>> {
    let (scheme, credentials) =
        str::from_utf8(request.headers().get(header::AUTHORIZATION)?.as_bytes()).ok()?.split_once(' ')?;
    match scheme.to_ascii_lowercase().as_str() {
        "bearer" => Some(credentials.trim().into()),
        "basic" => {
            Some(BASE64_STANDARD.decode(credentials.trim()).ok()?.splitn(2, |&byte| byte == b':').nth(1)?.to_vec())
        }
        _ => None,
    }
}

/// Stops a web page from reading the server through a name of its own that it has pointed at 127.0.0.1.
fn check_host(request: &HttpRequest) -> Result<(), Refusal> {
    let Some(host) = request.headers().get(header::HOST) else { return Ok(()) };
    let host = host.to_str().unwrap_or_default();
    let name = host.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).map_or(host, |(name, _)| name);
    let is_loopback = name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    if is_loopback || name.eq_ignore_ascii_case("localhost") {
        return Ok(());
    }
    Err(Code::ForbiddenHost.because(
        "without an API key, only localhost is served. Set TALLYCUBE_API_KEY on the server to use another name",
    ))
}

pub fn check_origins(origins: &[String]) -> anyhow::Result<()> {
    for origin in origins {
        let is_origin = url::Url::parse(origin).is_ok_and(|url| url.origin().ascii_serialization() == *origin);
        anyhow::ensure!(
            is_origin,
            "cors_origins: `{origin}` is not an origin. Write it as https://bi.example.com, with no path"
        );
    }
    Ok(())
}

pub fn cors(origins: &[String]) -> Cors {
    let cors = Cors::default().allowed_methods(["GET", "HEAD", "POST"]).allow_any_header().expose_headers([
        "etag",
        "x-cache",
        "retry-after",
    ]);
    origins.iter().fold(cors.max_age(3600), |cors, origin| cors.allowed_origin(origin))
}
