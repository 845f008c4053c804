//! The HTTP API. Only this module knows actix.

mod access;
mod answers;
mod error;
mod headers;
mod info;
mod known_urls;
pub mod openapi;
mod pages;

use std::future::ready;
use std::net::{TcpListener, ToSocketAddrs};
use std::sync::Arc;

use actix_web::dev::Service as _;
use actix_web::middleware::Condition;
use actix_web::web::{self, Data, ServiceConfig};
use actix_web::{App, HttpServer, Resource, guard};
use anyhow::{Context, Result, ensure};
use futures_util::future::Either;

use self::known_urls::KnownUrls;
use crate::model::AnalysisKind;
use crate::query::Route;
use crate::serve::{Service, Stop};
use crate::settings::Settings;

/// Takes the port before the warehouse loads, so that a mistake shows at once.
pub fn bind(settings: &Settings) -> Result<TcpListener> {
    let listen = &settings.listen;
    let addresses = listen
        .to_socket_addrs()
        .with_context(|| format!("cannot listen on `{listen}`. Write HOST:PORT, such as 127.0.0.1:8080"))?;
    let addresses: Vec<_> = addresses.collect();
    ensure!(
        settings.api_key.is_some() || addresses.iter().all(|address| address.ip().is_loopback()),
        "{listen} can be reached from other machines, so it needs an API key. Set TALLYCUBE_API_KEY, or listen on 127.0.0.1"
    );
    access::check_origins(&settings.cors_origins)?;
    actix_web::rt::System::new()
        .block_on(async {
            let socket = if addresses.first().is_some_and(|it| it.is_ipv6()) {
                tokio::net::TcpSocket::new_v6()
            } else {
                tokio::net::TcpSocket::new_v4()
            }?;
            socket.set_reuseaddr(true)?;
            socket.bind(*addresses.first().ok_or(std::io::ErrorKind::AddrNotAvailable)?)?;
            // The standard library's backlog of 128 would drop connections that arrive together.
            socket.listen(4096)?.into_std()
        })
        .with_context(|| format!("cannot listen on {listen}. Stop what uses it, or choose another with --listen"))
}

/// Serves until `stop` is ready, and returns what it gave.
pub async fn serve(service: Arc<Service>, listener: TcpListener, stop: impl Future<Output = Stop>) -> Result<Stop> {
    let address = listener.local_addr()?;
    let grace = service.settings.grace().as_secs();
    let service = Data::from(service);
    let map = Data::new(pages::OwnMap::read(service.settings.map_file.as_deref())?);
    let server = HttpServer::new(move || {
        let origins = &service.settings.cors_origins;
        let known = KnownUrls::new(service.clone().into_inner());
        App::new()
            .app_data(service.clone())
            .app_data(known.clone())
            .app_data(map.clone())
            .configure(routes)
            .default_service(web::to(error::not_found))
            .wrap_fn(move |request, routes| match known.answer(request.request()) {
                Some(response) => Either::Left(ready(Ok(request.into_response(response)))),
                None => Either::Right(routes.call(request)),
            })
            .wrap(Condition::new(!origins.is_empty(), access::cors(origins)))
    });
    let server = server.tcp_nodelay(true).disable_signals().shutdown_timeout(grace).listen(listener)?.run();
    tracing::info!("listening on http://{address}");
    let (handle, mut server) = (server.handle(), std::pin::pin!(server));
    let stop = tokio::select! {
        ended = &mut server => return Ok(ended.map(|()| Stop::AtOnce)?),
        stop = stop => stop,
    };
    // The server acts on the command only while it is awaited.
    let ((), ended) = tokio::join!(handle.stop(stop == Stop::Gracefully), server);
    Ok(ended.map(|()| stop)?)
}

fn routes(config: &mut ServiceConfig) {
    let analyses = AnalysisKind::ALL.map(|kind| (kind.name(), Route::Analysis(kind)));
    // Routes are tried in order, so reports come first.
    config
        .service(get("/api/v1/tables/{table}", answers::table))
        .service(get("/api/v1/{subject}/{report}", answers::report));
    for (name, route) in [("query", Route::Query)].into_iter().chain(analyses) {
        let by_url = get(&format!("/api/v1/{name}"), move |caller| answers::by_url(caller, route));
        config.service(by_url.route(web::post().to(move |caller, body| answers::by_body(caller, route, body))));
    }
    config
        .service(get("/api/v1/meta", info::meta))
        .service(get("/api/v1/cubes/{cube}/dimensions/{name}/values", answers::values))
        .service(get("/healthz", info::probe))
        .service(get("/readyz", info::probe))
        .service(get("/metrics", info::metrics))
        .service(get("/openapi.json", info::spec))
        .service(get("/docs", pages::to_viewer))
        .service(get("/docs/{file:.*}", pages::viewer))
        .service(get("/map.json", pages::map))
        .service(get("/assets/{file}", pages::dashboard))
        .service(get("/", pages::dashboard));
}

/// A route that answers GET and HEAD.
fn get<F, Args>(path: &str, handler: F) -> Resource
where
    F: actix_web::Handler<Args, Output: actix_web::Responder + 'static>,
    Args: actix_web::FromRequest + 'static,
{
    let reading = web::route().guard(guard::Any(guard::Get()).or(guard::Head()));
    web::resource(path).route(reading.to(handler)).default_service(web::to(error::wrong_method))
}
