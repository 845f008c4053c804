//! The headers of an answer, and those of a request that bear on them.

use actix_web::http::header::{self, HeaderMap, HeaderName, HeaderValue};
use actix_web::http::{Method, StatusCode};
use actix_web::{HttpRequest, HttpResponse};
use bytes::Bytes;

use crate::query::Format;
use crate::serve::Key;

/// The headers that differ from one answer to another.
pub struct AnswerHeaders {
    content_type: HeaderValue,
    etag: HeaderValue,
}

impl AnswerHeaders {
    pub fn of(key: &Key) -> AnswerHeaders {
        let content_type = if key.format == Some(Format::Csv) { "text/csv; charset=utf-8" } else { "application/json" };
        // Weak, as `meta.source` may differ between two runs of the same question.
        let etag = format!("W/\"{:032x}\"", key.fingerprint).try_into().expect("hex digits may stand in a header");
        AnswerHeaders { content_type: HeaderValue::from_static(content_type), etag }
    }

    /// Leaves the body out if the client has it.
    pub fn respond(&self, request: &HttpRequest, body: &Bytes, is_hit: bool) -> HttpResponse {
        let mut response = if self.is_held_by(request) {
            HttpResponse::new(StatusCode::NOT_MODIFIED)
        } else {
            HttpResponse::with_body(StatusCode::OK, body.clone()).map_into_boxed_body()
        };
        let headers = response.headers_mut();
        headers.insert(header::CONTENT_TYPE, self.content_type.clone());
        headers.insert(header::ETAG, self.etag.clone());
        headers.insert(header::CACHE_CONTROL, const { HeaderValue::from_static("private, no-cache") });
        headers.insert(header::VARY, const { HeaderValue::from_static("Accept") });
        headers.insert(header::X_CONTENT_TYPE_OPTIONS, const { HeaderValue::from_static("nosniff") });
        let outcome = HeaderValue::from_static(if is_hit { "hit" } else { "miss" });
        headers.insert(const { HeaderName::from_static("x-cache") }, outcome);
        response
    }

    fn is_held_by(&self, request: &HttpRequest) -> bool {
        let headers = request.headers();
        headers.contains_key(header::IF_NONE_MATCH)
            && request.method() != Method::POST
            && !is_forced(request)
            && self.etag.to_str().is_ok_and(|etag| has(headers, header::IF_NONE_MATCH, etag.trim_start_matches("W/")))
    }
}

/// Whether the client wants the answer computed again.
pub fn is_forced(request: &HttpRequest) -> bool {
    has(request.headers(), header::CACHE_CONTROL, "no-cache")
}

pub fn has(headers: &HeaderMap, name: HeaderName, text: &str) -> bool {
    headers.get_all(name).any(|value| value.to_str().is_ok_and(|value| value.contains(text)))
}
