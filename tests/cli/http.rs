//! A server on loopback, for as long as the tests run.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

/// Gives its address. `respond` gets each request's first line and headers, and its body, and gives the whole response.
/// After one that lacks `Connection: close`, the line stays open and silent.
pub fn serve(mut respond: impl FnMut(&str, &[u8]) -> Vec<u8> + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut silent = Vec::new();
        for stream in listener.incoming() {
            let (mut stream, mut head) = (BufReader::new(stream.unwrap()), String::new());
            while stream.read_line(&mut head).is_ok_and(|length| length > 2) {}
            let length =
                head.lines().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
            let mut body = vec![0; length.unwrap_or(0)];
            // A client may hang up on the requests that it no longer needs.
            if head.ends_with("\r\n\r\n") && stream.read_exact(&mut body).is_ok() {
                let response = respond(&head, &body);
                stream.get_mut().write_all(&response).ok();
                if !String::from_utf8_lossy(&response).contains("Connection: close") {
                    silent.push(stream);
                }
            }
        }
    });
    url
}

/// `status` may be followed by lines of headers.
pub fn response(status: &str, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len()).as_bytes(), body]
        .concat()
}
