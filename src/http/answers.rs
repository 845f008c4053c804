//! The routes that answer questions. Each names a [`Route`]; the rest is the same for all.

use std::sync::Arc;
use std::time::{Duration, Instant};

use actix_web::guard::GuardContext;
use actix_web::http::Method;
use actix_web::http::header::{self, HeaderMap, HeaderName, HeaderValue};
use actix_web::web::{Data, Path, Payload};
use actix_web::{HttpMessage, HttpRequest, HttpResponse};

use super::access::Admitted;
use super::error::ErrorAnswer;
use super::known_urls::KnownUrls;
use crate::query::{Code, Format, Parameters, Plan, Refusal, Route, Snapshot};
use crate::serve::{Cached, Key, Service};

pub const LARGEST_BODY: usize = 1 << 20;
const LONGEST_UPLOAD: Duration = Duration::from_secs(30);

type Response = Result<HttpResponse, ErrorAnswer>;
type Known = (Arc<Snapshot>, Arc<Key>);

/// Whether the request is for a known URL on the current snapshot. If so, [`known`] can answer it.
pub fn is_known(request: &GuardContext) -> bool {
    let head = request.head();
    let found = || {
        let key = request.app_data::<KnownUrls>()?.get(&head.uri)?;
        let snapshot = request.app_data::<Data<Service>>()?.snapshot();
        (key.data_version == snapshot.stamp.data_version).then_some((snapshot, key))
    };
    let is_plain =
        [Method::GET, Method::HEAD].contains(&head.method) && !has(&head.headers, header::ACCEPT, "text/csv");
    is_plain && found().map(|found| request.req_data_mut().insert::<Known>(found)).is_some()
}

pub async fn known(caller: Admitted) -> Response {
    let (snapshot, key) = caller.request.extensions_mut().remove::<Known>().expect("the guard has left them");
    answer(&caller, snapshot, key).await.map_err(|refusal| ErrorAnswer::new(&caller.request, refusal))
}

pub async fn report(caller: Admitted, path: Path<(String, String)>) -> Response {
    by_url(caller, Route::Report { subject: &path.0, report: &path.1 }).await
}

pub async fn values(caller: Admitted, path: Path<(String, String)>) -> Response {
    by_url(caller, Route::Values { cube: &path.0, dimension: &path.1 }).await
}

pub async fn table(caller: Admitted, name: Path<String>) -> Response {
    by_url(caller, Route::Table(&name)).await
}

pub async fn by_body(caller: Admitted, route: Route<'_>, body: Payload) -> Response {
    answer_body(&caller, route, body).await.map_err(|refusal| ErrorAnswer::new(&caller.request, refusal))
}

pub async fn by_url(caller: Admitted, route: Route<'_>) -> Response {
    let snapshot = caller.service.snapshot();
    let refused = |refusal| ErrorAnswer::new(&caller.request, refusal);
    let key = key_of_url(&caller.request, &snapshot, route).map_err(refused)?;
    answer(&caller, snapshot, key).await.map_err(refused)
}

async fn answer_body(caller: &Admitted, route: Route<'_>, body: Payload) -> Result<HttpResponse, Refusal> {
    let body = tokio::time::timeout(LONGEST_UPLOAD, body.to_bytes_limited(LARGEST_BODY)).await;
    let body = body.map_err(|_| Code::InvalidBody.because("the body took too long to arrive. Send it again"))?;
    let body = body.map_err(|_| Code::BodyTooLarge.because("a body holds at most 1 MiB. Use fewer filter values"))?;
    let mut parameters = Parameters::from_json(&body.map_err(|error| Code::InvalidBody.because(error))?)?;
    for (name, value) in url::form_urlencoded::parse(caller.request.query_string().as_bytes()) {
        if name != "format" {
            return Err(Code::UnknownParameter
                .because(format!("`{name}` belongs in the JSON body. Only `format` may be in the URL")));
        }
        parameters.add(&name, &value)?;
    }
    let snapshot = caller.service.snapshot();
    let key = key(&caller.request, &snapshot, route, parameters)?;
    answer(caller, snapshot, key).await
}

fn key_of_url(request: &HttpRequest, snapshot: &Snapshot, route: Route) -> Result<Arc<Key>, Refusal> {
    let url = request.query_string();
    let pairs = || url::form_urlencoded::parse(url.as_bytes());
    if let Some((name, _)) = pairs()
        .find(|(_, value)| value.contains(char::REPLACEMENT_CHARACTER) && !url.to_uppercase().contains("%EF%BF%BD"))
    {
        // Older Chinese tools encode URLs in GBK; such a filter would silently match nothing.
        return Err(
            Code::InvalidParameter.because(format!("`{name}` is not in UTF-8. Percent-encode the URL as UTF-8"))
        );
    }
    let parameters = Parameters::from_pairs(pairs())?;
    let is_lasting = !accepts_csv(request) && !parameters.depends_on_clock();
    let key = key(request, snapshot, route, parameters)?;
    let known = request.app_data::<KnownUrls>().filter(|_| is_lasting);
    known.inspect(|known| known.insert(request.uri(), key.clone()));
    Ok(key)
}

fn key(
    request: &HttpRequest,
    snapshot: &Snapshot,
    route: Route,
    mut parameters: Parameters,
) -> Result<Arc<Key>, Refusal> {
    let format = parameters.take("format")?.unwrap_or(if accepts_csv(request) { Format::Csv } else { Format::Json });
    Ok(Arc::new(Key::new(&snapshot.stamp.data_version, Plan::resolve(snapshot, route, parameters)?, Some(format))))
}

fn accepts_csv(request: &HttpRequest) -> bool {
    let preferred = || <header::Accept as header::Header>::parse(request).map(|accept| accept.preference());
    has(request.headers(), header::ACCEPT, "text/csv") && preferred().is_ok_and(|mime| mime.essence_str() == "text/csv")
}

fn has(headers: &HeaderMap, name: HeaderName, text: &str) -> bool {
    headers.get_all(name).any(|value| value.to_str().is_ok_and(|value| value.contains(text)))
}

async fn answer(
    Admitted { service, request }: &Admitted,
    snapshot: Arc<Snapshot>,
    key: Arc<Key>,
) -> Result<HttpResponse, Refusal> {
    let compute = async {
        let (started, key) = (Instant::now(), key.clone());
        let render = move |limits| key.compute(&snapshot, limits);
        Box::pin(service.queue.run(render)).await.inspect(|_| service.metrics.time_query(started.elapsed()))
    };
    let is_forced = has(request.headers(), header::CACHE_CONTROL, "no-cache");
    let (body, is_hit) = if is_forced {
        let body = compute.await?;
        service.cache.put(key.clone(), body.clone()).await;
        (body, false)
    } else {
        service.cache.get_or(&key, compute).await?
    };
    let Cached::Rendered(body) = body else { unreachable!("the key names a format") };
    if is_hit { &service.metrics.cache_hits } else { &service.metrics.cache_misses }.inc();

    // Weak, as `meta.source` may differ between two runs of the same question.
    let etag = format!("W/\"{:032x}\"", key.fingerprint);
    let is_known =
        !is_forced && request.method() != "POST" && has(request.headers(), header::IF_NONE_MATCH, &etag[2..]);
    let mut response = if is_known { HttpResponse::NotModified() } else { HttpResponse::Ok() };
    let content_type = if key.format == Some(Format::Csv) { "text/csv; charset=utf-8" } else { "application/json" };
    for (name, value) in [
        (header::CONTENT_TYPE, content_type),
        (HeaderName::from_static("x-cache"), if is_hit { "hit" } else { "miss" }),
        (header::CACHE_CONTROL, "private, no-cache"),
        (header::VARY, "Accept"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        response.insert_header((name, HeaderValue::from_static(value)));
    }
    response.insert_header((header::ETAG, etag));
    Ok(if is_known { response.finish() } else { response.body(body) })
}
