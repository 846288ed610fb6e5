//! An HTTP server on loopback that remembers what it was asked.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

pub struct Mock {
    /// `127.0.0.1:PORT`.
    pub address: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Mock {
    /// `answer` gets the text of a request. It gives the status with any headers, and the body.
    pub fn start(answer: impl Fn(&str) -> (String, Vec<u8>) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { address: listener.local_addr().unwrap().to_string(), requests: Arc::default() };
        let (requests, answer) = (mock.requests.clone(), Arc::new(answer));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (requests, answer) = (requests.clone(), answer.clone());
                std::thread::spawn(move || {
                    let request = read_request(&stream);
                    requests.lock().unwrap().push(request.clone());
                    let (head, body) = answer(&request);
                    // The client may have given up.
                    drop(stream.write_all(
                        &[format!("HTTP/1.1 {head}\r\nConnection: close\r\n\r\n").into_bytes(), body].concat(),
                    ));
                });
            }
        });
        mock
    }

    /// One that answers with the request, as JSON.
    pub fn echo() -> Self {
        Self::start(|request| {
            (
                "200 OK\r\nContent-Type: application/json".into(),
                serde_json::json!({ "request": request }).to_string().into(),
            )
        })
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

fn read_request(stream: &TcpStream) -> String {
    let (mut reader, mut text) = (BufReader::new(stream), String::new());
    while !text.ends_with("\r\n\r\n") && reader.read_line(&mut text).unwrap_or(0) > 0 {}
    let length = text.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    drop(reader.take(length.unwrap_or(0)).read_to_string(&mut text));
    text
}
