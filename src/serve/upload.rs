//! Receives a request's body, within limits of size and time.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use http_body_util::BodyExt;
use serde::de::DeserializeOwned;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use super::refusal::{Refusal, Reply};

/// All requests together may hold this many times what one may.
const LARGEST_AT_ONCE: usize = 8;
const UPLOAD_TIME: Duration = Duration::from_secs(120);
const DISCARD_TIME: Duration = Duration::from_secs(10);

pub(super) struct Uploads {
    megabytes: u32,
    /// A permit for each byte. They are taken as bytes come, so a client that stalls holds only what it sent.
    room: Semaphore,
}

impl Uploads {
    pub fn new(megabytes: u32) -> Self {
        Self { megabytes, room: Semaphore::new((LARGEST_AT_ONCE * megabytes as usize) << 20) }
    }

    /// The content, and the room that it takes.
    pub async fn receive(&self, body: &mut Body) -> Reply<(Vec<u8>, SemaphorePermit<'_>)> {
        let late = format!("the request did not arrive within {} seconds", UPLOAD_TIME.as_secs());
        let received = timeout(UPLOAD_TIME, self.gather(body)).await;
        received.map_err(|_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "upload_too_slow", late))?
    }

    async fn gather(&self, body: &mut Body) -> Reply<(Vec<u8>, SemaphorePermit<'_>)> {
        self.admit(body.size_hint().lower())?;
        let (mut content, mut room) = (Vec::new(), self.reserve(0)?);
        while let Some(frame) = body.frame().await {
            let part = frame.map_err(Refusal::bad_request)?.into_data().unwrap_or_default();
            self.admit((content.len() + part.len()) as u64)?;
            room.merge(self.reserve(part.len())?);
            content.extend_from_slice(&part);
        }
        Ok((content, room))
    }

    fn admit(&self, bytes: u64) -> Reply<()> {
        if bytes <= u64::from(self.megabytes) << 20 {
            return Ok(());
        }
        let message = format!("the request is larger than the limit of {} MB", self.megabytes);
        Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", message))
    }

    fn reserve(&self, bytes: usize) -> Reply<SemaphorePermit<'_>> {
        let busy = "the server holds too many uploads; try again soon";
        self.room
            .try_acquire_many(bytes as u32)
            .map_err(|_| Refusal::new(StatusCode::TOO_MANY_REQUESTS, "queue_full", busy))
    }
}

/// Reads the rest of a refused request. Many clients send all before they listen, and would see only a broken pipe.
pub(super) async fn discard(mut body: Body) {
    _ = timeout(DISCARD_TIME, async { while let Some(Ok(_)) = body.frame().await {} }).await;
}

/// A body of JSON, whatever type it claims. An empty one has no fields.
pub(super) struct Fields<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Fields<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, state: &S) -> Reply<Self> {
        let content = Bytes::from_request(request, state).await.map_err(Refusal::bad_request)?;
        let text = worldflow_core::files::as_text(&content)
            .map_err(|fault| Refusal::bad_request(format!("the body {fault}")))?;
        let fields = serde_json::from_str(if text.trim().is_empty() { "{}" } else { &text });
        // A message may quote a value, which may be a whole picture.
        fields
            .map(Self)
            .map_err(|fault| Refusal::bad_request(format!("the body cannot be read: {:.300}", fault.to_string())))
    }
}
