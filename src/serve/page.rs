//! The page and its files, which hold no secret and so need no key.

use axum::Router;
use axum::http::header;
use axum::routing::get;
use worldflow_core::page::STYLE;

use crate::cli::DEMO_VIEWS;

/// The path, type and content of each.
const FILES: [(&str, &str, &[u8]); 8] = [
    ("/", "text/html; charset=utf-8", include_bytes!("page/index.html")),
    ("/page.js", "text/javascript; charset=utf-8", include_bytes!("page/page.js")),
    ("/table.js", "text/javascript; charset=utf-8", include_bytes!("page/table.js")),
    ("/page.css", "text/css; charset=utf-8", include_bytes!("page/page.css")),
    ("/report.css", "text/css; charset=utf-8", STYLE.as_bytes()),
    ("/icon.svg", "image/svg+xml", include_bytes!("page/icon.svg")),
    ("/example-1.png", "image/png", DEMO_VIEWS[0].1),
    ("/example-2.png", "image/png", DEMO_VIEWS[1].1),
];

pub(super) fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES.into_iter().fold(Router::new(), |routes, (path, kind, content)| {
        routes.route(path, get(async move || ([(header::CONTENT_TYPE, kind)], content)))
    })
}

pub(super) fn has(path: &str) -> bool {
    FILES.iter().any(|(own, ..)| *own == path)
}
