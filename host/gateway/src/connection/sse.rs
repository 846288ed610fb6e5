//! A stream of server-sent events, of bounded size.

use std::time::Duration;

use reqwest::Response;

use super::{Fault, MAX_MESSAGE_BYTES};

pub struct Events {
    response: Response,
    /// What has been received of the next lines, and how much of it is known to hold no line end.
    unread: Vec<u8>,
    searched: usize,
    /// With these, a stream that was cut can be taken up again.
    pub last_id: Option<String>,
    pub retry: Option<Duration>,
}

#[derive(Default)]
pub struct Event {
    pub name: String,
    pub data: Vec<u8>,
}

impl Events {
    pub fn new(response: Response) -> Self {
        Self { response, unread: Vec::new(), searched: 0, last_id: None, retry: None }
    }

    /// `None` at the end of the stream, however that came.
    pub async fn next(&mut self) -> Result<Option<Event>, Fault> {
        let mut event = Event::default();
        loop {
            let Some(end) = self.unread[self.searched..].iter().position(|byte| *byte == b'\n') else {
                self.searched = self.unread.len();
                let Ok(Some(chunk)) = self.response.chunk().await else { return Ok(None) };
                self.unread.extend_from_slice(&chunk);
                if self.unread.len() + event.data.len() > MAX_MESSAGE_BYTES {
                    return Err(Fault::too_large());
                }
                continue;
            };
            let line = Vec::from_iter(self.unread.drain(..=std::mem::take(&mut self.searched) + end));
            let mut parts = line.trim_ascii_end().splitn(2, |byte| *byte == b':');
            let (field, value) = (parts.next().unwrap_or_default(), parts.next().map(<[u8]>::trim_ascii_start));
            let text = || String::from_utf8_lossy(value.unwrap_or_default()).into_owned();
            match field {
                b"" if value.is_none() => return Ok(Some(event)),
                b"data" => event.data.extend(value.unwrap_or_default().iter().chain(b"\n")),
                b"event" => event.name = text(),
                b"id" => self.last_id = Some(text()),
                b"retry" => self.retry = text().parse().ok().map(Duration::from_millis),
                _ => {}
            }
        }
    }
}
