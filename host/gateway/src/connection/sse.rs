//! A stream of server-sent events, of bounded size.

use std::time::Duration;

use reqwest::Response;

use super::{ConnectionError, MAX_MESSAGE_BYTES};

pub struct Events {
    response: Response,
    /// What has been received of the next lines, and how much of it is known to hold no line end.
    unread: Vec<u8>,
    searched: usize,
    /// A line feed that follows belongs to the last line's end.
    is_after_return: bool,
    pub position: Position,
}

/// With this, a stream that was cut can be taken up again.
#[derive(Clone, Default)]
pub struct Position {
    pub last_id: Option<String>,
    pub retry: Option<Duration>,
}

#[derive(Default)]
pub struct Event {
    pub name: String,
    pub data: Vec<u8>,
}

impl Events {
    pub fn new(response: Response, position: Position) -> Self {
        Self { response, unread: Vec::new(), searched: 0, is_after_return: false, position }
    }

    pub fn url(&self) -> &url::Url {
        self.response.url()
    }

    /// `None` at the end of the stream, however that came.
    pub async fn next(&mut self) -> Result<Option<Event>, ConnectionError> {
        let (mut event, mut id) = (Event::default(), None);
        while let Some(line) = self.line(MAX_MESSAGE_BYTES.saturating_sub(event.data.len())).await? {
            let line = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&line);
            let mut parts = line.trim_ascii_end().splitn(2, |byte| *byte == b':');
            let (field, value) = (parts.next().unwrap_or_default(), parts.next().map(<[u8]>::trim_ascii_start));
            let text = || String::from_utf8_lossy(value.unwrap_or_default()).into_owned();
            match field {
                b"" if value.is_none() => {
                    // An event that is cut off must be sent again, so its id counts only now.
                    id.into_iter().for_each(|id: String| self.position.last_id = Some(id).filter(|id| !id.is_empty()));
                    return Ok(Some(event));
                }
                b"data" => event.data.extend(value.unwrap_or_default().iter().chain(b"\n")),
                b"event" => event.name = text(),
                b"id" => id = Some(text()),
                b"retry" => {
                    self.position.retry = text().parse().ok().map(Duration::from_millis).or(self.position.retry)
                }
                _ => {}
            }
        }
        Ok(None)
    }

    async fn line(&mut self, max_bytes: usize) -> Result<Option<Vec<u8>>, ConnectionError> {
        loop {
            let Some(end) = self.unread[self.searched..].iter().position(|byte| b"\r\n".contains(byte)) else {
                self.searched = self.unread.len();
                let Ok(Some(chunk)) = self.response.chunk().await else { return Ok(None) };
                self.unread.extend_from_slice(&chunk);
                if self.unread.len() > max_bytes {
                    return Err(ConnectionError::too_large());
                }
                continue;
            };
            let line = Vec::from_iter(self.unread.drain(..=std::mem::take(&mut self.searched) + end));
            let was_after_return = std::mem::replace(&mut self.is_after_return, line.ends_with(b"\r"));
            if !was_after_return || line != b"\n" {
                return Ok(Some(line));
            }
        }
    }
}
