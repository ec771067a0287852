//! Pictures as requests carry them.

use axum::http::StatusCode;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use worldflow::View;

use super::Limits;
use super::refusal::{Refusal, Reply};

/// The content of a file, from a `data:` URL.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Content(pub Vec<u8>);

impl TryFrom<String> for Content {
    type Error = String;

    fn try_from(mut url: String) -> Result<Self, String> {
        // The `base64` command breaks its lines.
        url.retain(|letter| !letter.is_ascii_whitespace());
        let form =
            "a file must come as a URL like data:image/jpeg;base64,…, since the server fetches and opens nothing";
        let (_, encoded) = url.strip_prefix("data:").and_then(|rest| rest.split_once("base64,")).ok_or(form)?;
        BASE64_STANDARD.decode(encoded).map(Self).map_err(|fault| format!("a data: URL is not base64: {fault}"))
    }
}

impl Content {
    pub fn view(&self, label: String) -> Reply<View> {
        View::from_bytes(&self.0, label).map_err(Refusal::bad_request)
    }
}

pub(super) fn pixels(view: &View) -> u64 {
    view.rgb().len() as u64 / 3
}

impl Limits {
    /// Refuses a `view` that would not fit beside the pixels that are `held`.
    pub(super) fn admit(&self, held: u64, view: &View) -> Reply<()> {
        if held + pixels(view) <= 1_000_000 * u64::from(self.max_megapixels) {
            return Ok(());
        }
        let (label, most) = (view.label(), self.max_megapixels);
        let message =
            format!("{label} would pass the limit of {most} megapixels in all; shrink the pictures, or close a table");
        Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "too_many_pixels", message))
    }
}
