//! `worldflow serve`.

use std::net::{IpAddr, SocketAddr, TcpListener};

use clap::Args;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;
use worldflow::Progress;

use super::options::ModelFlags;
use super::progress::Display;
use super::{Failure, Outcome, print, print_json};
use crate::serve::{Guard, Limits, Server, secret};

#[derive(Args)]
pub struct Arguments {
    /// The address to listen on; any but loopback needs a key, which is WORLDFLOW_SERVE_KEY or else a new one
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// 0 takes any that is free
    #[arg(long, default_value_t = 8080)]
    port: u16,
    /// A name by which clients reach the server, as through a proxy; it then needs a key; repeat for several
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    model: ModelFlags,
}

pub fn run(Arguments { host, port, allow_host, limits, model }: Arguments, json: bool, progress: Progress) -> Outcome {
    let listener = TcpListener::bind((host.trim_matches(['[', ']']), port)).map_err(|error| {
        Failure::Other(format!("cannot listen on {host}, port {port}: {error}; give another --host or --port"))
    })?;
    let address = listener.local_addr()?;
    let is_exposed = !address.ip().is_loopback() || !allow_host.is_empty();
    let given =
        std::env::var("WORLDFLOW_SERVE_KEY").ok().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
    if given.as_ref().is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
        return Err(Failure::Usage("WORLDFLOW_SERVE_KEY may have only ASCII letters, digits and marks".into()));
    }
    let key = given.or_else(|| is_exposed.then(secret));
    let (links, display) = (links(address, key.as_deref())?, Display::default());
    let guard = Guard { key: key.clone(), hosts: [allow_host, vec![host]].concat() };
    let server = Server::new((model.load(progress)?, model.options()), guard, limits, move |event| display.show(event));
    let announce = || match json {
        true => _ = print_json(&json!({"links": links, "port": address.port(), "key": key})),
        false => links.iter().for_each(|link| _ = print(format_args!("serving at {link}"))),
    };
    Ok(server.run(listener, announce)?)
}

/// The key follows `#`, so that a browser does not put it in any request's path.
fn links(address: SocketAddr, key: Option<&str>) -> Outcome<Vec<String>> {
    let mut addresses = vec![address.ip()];
    if address.ip().is_unspecified() {
        let all = if_addrs::get_if_addrs()?.into_iter().filter(|own| !own.is_link_local()).map(|own| own.ip());
        addresses = all.filter(|own| own.is_ipv4() == address.is_ipv4()).collect();
        addresses.sort_by_key(IpAddr::is_loopback);
    }
    let key = key.map(|key| format!("#key={}", utf8_percent_encode(key, NON_ALPHANUMERIC))).unwrap_or_default();
    Ok(addresses.into_iter().map(|own| format!("http://{}/{key}", SocketAddr::new(own, address.port()))).collect())
}
