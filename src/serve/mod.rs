//! `worldflow serve`: one model behind HTTP. docs/guides/serving.md describes its routes and limits.

mod chat;
mod guard;
mod page;
mod pictures;
mod refusal;
mod tables;
mod upload;

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{delete, get, post};
use axum::{Json, Router};
use clap::{Args, value_parser};
pub use guard::{Guard, secret};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use refusal::{Refusal, Reply};
use serde::Serialize;
use tables::Tables;
use tokio::sync::{Semaphore, mpsc};
use upload::Uploads;
use worldflow::{Event, Model, ModelOptions, Progress};

/// For a request's headers, and for a connection to stay open between requests.
const HEADER_TIME: Duration = Duration::from_secs(30);
/// For the requests that are under way when a signal comes.
const GRACE: Duration = Duration::from_secs(60);

#[derive(Args, Clone, Copy, Serialize)]
pub struct Limits {
    /// The most megabytes in a request
    #[arg(long, value_name = "N", default_value_t = 128, value_parser = value_parser!(u32).range(1..=2048))]
    max_body_mb: u32,
    /// The most requests that the model is working on or that wait for it
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = value_parser!(u32).range(1..=100_000))]
    max_queue: u32,
    /// The most tables that are open at once
    #[arg(long, value_name = "N", default_value_t = 32)]
    max_tables: u32,
    /// The most megapixels that all open tables hold together, and that one chat request has
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u32).range(1..))]
    max_megapixels: u32,
    /// Close a table that has not been used for this long
    #[arg(long, value_name = "N", default_value_t = 900, value_parser = value_parser!(u32).range(1..))]
    idle_seconds: u32,
}

pub struct Server {
    model: Model,
    options: ModelOptions,
    guard: Guard,
    limits: Limits,
    progress: Box<dyn Fn(Event) + Send + Sync>,
    uploads: Uploads,
    tables: Tables,
    /// A permit for each place in the queue.
    queue: Arc<Semaphore>,
    /// One permit, since a job uses every core.
    turn: Arc<Semaphore>,
}

type Shared = State<Arc<Server>>;

impl Server {
    pub fn new(
        (model, options): (Model, ModelOptions),
        guard: Guard,
        limits: Limits,
        progress: impl Fn(Event) + Send + Sync + 'static,
    ) -> Self {
        let (queue, turn) = (Semaphore::new(limits.max_queue as usize).into(), Semaphore::new(1).into());
        let (uploads, tables) = (Uploads::new(limits.max_body_mb), Tables::new(limits));
        Self { model, options, guard, limits, progress: Box::new(progress), uploads, tables, queue, turn }
    }

    /// Calls `ready` once signals are heeded. The first of them lets requests finish, and a second does not.
    pub fn run(self, listener: TcpListener, ready: impl FnOnce()) -> io::Result<()> {
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.worker_threads(2).max_blocking_threads(1).enable_all().build()?;
        let outcome = runtime.block_on(async {
            listener.set_nonblocking(true)?;
            let (listener, signals) = (tokio::net::TcpListener::from_std(listener)?, signals()?);
            ready();
            Arc::new(self).accept(listener, signals).await;
            Ok(())
        });
        runtime.shutdown_background();
        outcome
    }

    async fn accept(self: Arc<Self>, mut listener: tokio::net::TcpListener, mut signals: mpsc::Receiver<()>) {
        let (service, connections) = (TowerToHyperService::new(self.clone().routes()), GracefulShutdown::new());
        let (mut http, mut seconds) = (http1::Builder::new(), tokio::time::interval(Duration::from_secs(1)));
        http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIME);
        loop {
            tokio::select! {
                (stream, _) = axum::serve::Listener::accept(&mut listener) => {
                    tokio::spawn(connections.watch(http.serve_connection(TokioIo::new(stream), service.clone())));
                }
                _ = seconds.tick() => self.tables.close_idle(),
                _ = signals.recv() => break,
            }
        }
        drop(listener);
        tokio::select! {
            _ = tokio::time::timeout(GRACE, connections.shutdown()) => (),
            _ = signals.recv() => (),
        }
    }

    fn routes(self: Arc<Self>) -> Router {
        let unknown = async || Refusal::new(StatusCode::NOT_FOUND, "unknown_route", "there is no such route");
        page::routes()
            .route("/v1/models", get(chat::models))
            .route("/v1/chat/completions", post(chat::complete))
            .route("/limits", get(async |State(server): Shared| Json(server.limits)))
            .route("/tables", post(tables::open))
            .route("/tables/{id}", delete(tables::close))
            .route("/tables/{id}/views", post(tables::add))
            .route("/tables/{id}/questions", post(tables::ask))
            .fallback(unknown)
            .layer(DefaultBodyLimit::disable())
            .layer(middleware::from_fn_with_state(self.clone(), admit))
            .with_state(self)
    }

    /// Runs `job` in its turn. A request that is dropped while it waits leaves the queue.
    async fn work<T: Send + 'static>(
        self: Arc<Self>,
        job: impl FnOnce(&Self, Progress) -> Reply<T> + Send + 'static,
    ) -> Reply<T> {
        let place = self.queue.clone().try_acquire_owned().map_err(|_| {
            let message = format!("the queue is full, with {} requests; try again soon", self.limits.max_queue);
            Refusal::new(StatusCode::TOO_MANY_REQUESTS, "queue_full", message)
        })?;
        let turn = self.turn.clone().acquire_owned().await;
        let done = tokio::task::spawn_blocking(move || {
            let _held = (place, turn);
            job(&self, &*self.progress)
        });
        done.await.map_err(|_| Refusal::internal("the model failed on this request"))?
    }
}

/// Every request passes the guard, and is then received whole.
async fn admit(State(server): Shared, request: Request, next: Next) -> Response {
    let (head, mut body) = request.into_parts();
    let received = match server.guard.check(&head) {
        Ok(()) => server.uploads.receive(&mut body).await,
        Err(refusal) => Err(refusal),
    };
    guard::with_policies(match received {
        Ok((content, _room)) => next.run(Request::from_parts(head, content.into())).await,
        Err(refusal) => {
            tokio::spawn(upload::discard(body));
            refusal.into_response()
        }
    })
}

/// A message for each Ctrl-C or SIGTERM.
fn signals() -> io::Result<mpsc::Receiver<()>> {
    #[cfg(unix)]
    use tokio::signal::unix::{SignalKind, signal};
    #[cfg(unix)]
    let kinds = [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?];
    #[cfg(windows)]
    let kinds = [tokio::signal::windows::ctrl_c()?];
    let (sender, receiver) = mpsc::channel(2);
    for (mut kind, sender) in kinds.into_iter().zip(std::iter::repeat(sender)) {
        tokio::spawn(async move { while kind.recv().await.is_some() && sender.send(()).await.is_ok() {} });
    }
    Ok(receiver)
}
