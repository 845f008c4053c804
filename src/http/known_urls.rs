//! The answer that each recent URL came to. A repeated request gets it without routing, parsing or the shared cache.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, Weak};

use actix_web::http::{Method, Uri, header};
use actix_web::{HttpRequest, HttpResponse};
use bytes::Bytes;
use foldhash::HashMap;

use super::access;
use super::headers::{AnswerHeaders, has, is_forced};
use crate::serve::Service;

const MOST_BYTES: usize = 4 << 20;
/// About what an entry holds besides its URL.
const BYTES_PER_ENTRY: usize = 384;
/// After this many, one request goes the long way, so that the cache sees that the answer is still wanted.
const HITS_IN_A_ROW: u32 = 255;

/// Each worker has its own, and so needs no lock.
#[derive(Clone)]
pub struct KnownUrls {
    service: Arc<Service>,
    entries: Rc<RefCell<UrlEntries>>,
}

#[derive(Default)]
struct UrlEntries {
    by_url: HashMap<Box<str>, KnownAnswer>,
    bytes: usize,
    /// Of the snapshot that gave all these answers.
    data_version: String,
}

struct KnownAnswer {
    headers: AnswerHeaders,
    /// The cache owns it, and so decides how long it stays.
    body: Weak<Bytes>,
    hits_left: u32,
}

impl KnownUrls {
    pub fn new(service: Arc<Service>) -> KnownUrls {
        KnownUrls { service, entries: Rc::default() }
    }

    /// `None` leaves the request to the routes, which also say why one is refused.
    pub fn answer(&self, request: &HttpRequest) -> Option<HttpResponse> {
        let entries = &mut *self.entries.borrow_mut();
        let known = entries.by_url.get_mut(request.uri().path_and_query()?.as_str())?;
        let is_repeated = matches!(*request.method(), Method::GET | Method::HEAD)
            && !has(request.headers(), header::ACCEPT, "text/csv")
            && !is_forced(request)
            && entries.data_version == self.service.snapshot().stamp.data_version;
        if !is_repeated || access::check(&self.service, request).is_err() {
            return None;
        }
        known.hits_left = known.hits_left.checked_sub(1)?;
        let body = known.body.upgrade()?;
        self.service.metrics.cache_hits.inc();
        Some(known.headers.respond(request, &body, true))
    }

    /// Starts afresh when it is full, and with each snapshot.
    pub fn insert(&self, url: &Uri, data_version: &str, headers: AnswerHeaders, body: &Arc<Bytes>) {
        let (Some(url), mut entries) = (url.path_and_query(), self.entries.borrow_mut()) else { return };
        if entries.bytes > MOST_BYTES || entries.data_version != data_version {
            *entries = UrlEntries { data_version: data_version.to_owned(), ..UrlEntries::default() };
        }
        let known = KnownAnswer { headers, body: Arc::downgrade(body), hits_left: HITS_IN_A_ROW };
        if entries.by_url.insert(url.as_str().into(), known).is_none() {
            entries.bytes += url.as_str().len() + BYTES_PER_ENTRY;
        }
    }
}
