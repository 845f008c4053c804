//! The routes that answer questions. Each names a [`Route`]; the rest is the same for all.

use std::sync::Arc;
use std::time::{Duration, Instant};

use actix_web::http::header;
use actix_web::web::{Path, Payload};
use actix_web::{HttpRequest, HttpResponse};

use super::access::Admitted;
use super::error::ErrorAnswer;
use super::headers::{AnswerHeaders, has, is_forced};
use super::known_urls::KnownUrls;
use crate::query::{Code, Format, Parameters, Plan, Refusal, Route, Snapshot};
use crate::serve::{Cached, Key};

pub const LARGEST_BODY: usize = 1 << 20;
const LONGEST_UPLOAD: Duration = Duration::from_secs(30);

type Response = Result<HttpResponse, ErrorAnswer>;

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
    answer_url(&caller, route).await.map_err(|refusal| ErrorAnswer::new(&caller.request, refusal))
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
    answer(caller, snapshot, key, None).await
}

async fn answer_url(caller: &Admitted, route: Route<'_>) -> Result<HttpResponse, Refusal> {
    let (request, snapshot) = (&caller.request, caller.service.snapshot());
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
    let key = key(request, &snapshot, route, parameters)?;
    answer(caller, snapshot, key, request.app_data::<KnownUrls>().filter(|_| is_lasting)).await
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

/// With `known`, the URL is noted there as one that always has this answer.
async fn answer(
    Admitted { service, request }: &Admitted,
    snapshot: Arc<Snapshot>,
    key: Arc<Key>,
    known: Option<&KnownUrls>,
) -> Result<HttpResponse, Refusal> {
    let compute = async {
        let (started, key) = (Instant::now(), key.clone());
        let render = move |limits| key.compute(&snapshot, limits);
        Box::pin(service.queue.run(render)).await.inspect(|_| service.metrics.time_query(started.elapsed()))
    };
    let (body, is_hit) = if is_forced(request) {
        let body = compute.await?;
        service.cache.put(key.clone(), body.clone()).await;
        (body, false)
    } else {
        service.cache.get_or(&key, compute).await?
    };
    let Cached::Rendered(body) = body else { unreachable!("the key names a format") };
    if is_hit { &service.metrics.cache_hits } else { &service.metrics.cache_misses }.inc();

    let headers = AnswerHeaders::of(&key);
    let response = headers.respond(request, &body, is_hit);
    if let Some(known) = known {
        known.insert(request.uri(), &key.data_version, headers, &body);
    }
    Ok(response)
}
