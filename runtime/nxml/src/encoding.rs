//! Bytes to text and back. The encoding is that of the byte order mark, else that of the XML prolog, else UTF-8.

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

pub struct Decoded<'a> {
    pub text: String,
    encoding: &'static Encoding,
    byte_order_mark: &'a [u8],
}

/// Why a file is not text.
#[derive(Debug, thiserror::Error)]
#[error("line {}: {cause}; {}", .readable_start.matches('\n').count() + 1, .cause.way_out())]
pub struct DecodeError {
    pub(crate) cause: Cause,
    /// The text before the fault, which gives its place.
    pub(crate) readable_start: String,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error("the file's encoding is not known: it is UTF-16 without a byte order mark, UTF-32, or not text")]
    ZeroBytes,
    #[error("the file's encoding is not known: the bytes here are not {0}")]
    Malformed(&'static str),
    #[error("the text is in UTF-8, and its prolog names another encoding")]
    StaleLabel,
}

impl Cause {
    pub fn way_out(&self) -> &'static str {
        match self {
            Self::StaleLabel => "remove `encoding` from the prolog",
            _ => "save the file as UTF-8",
        }
    }
}

pub fn decode(bytes: &[u8]) -> Result<Decoded<'_>, DecodeError> {
    let (encoding, mark_length) =
        Encoding::for_bom(bytes).unwrap_or_else(|| (named_in_prolog(bytes).unwrap_or(UTF_8), 0));
    let (byte_order_mark, content) = bytes.split_at(mark_length);
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let mut text =
        String::with_capacity(decoder.max_utf8_buffer_length_without_replacement(content.len()).unwrap_or(0));
    let (cause, readable_start) = match decoder.decode_to_string_without_replacement(content, &mut text, true).0 {
        _ if text.chars().take(2).any(|letter| letter == '\0') => (Cause::ZeroBytes, String::new()),
        // Editors convert a file and leave its prolog as it was. Going by that would garble the text in silence.
        _ if encoding != UTF_8 && !bytes.is_ascii() && str::from_utf8(bytes).is_ok() => {
            (Cause::StaleLabel, String::new())
        }
        DecoderResult::InputEmpty => return Ok(Decoded { text, encoding, byte_order_mark }),
        _ => (Cause::Malformed(encoding.name()), text),
    };
    Err(DecodeError { cause, readable_start })
}

fn named_in_prolog(bytes: &[u8]) -> Option<&'static Encoding> {
    let start = bytes.trim_ascii_start().utf8_chunks().next()?.valid();
    let quick_xml::events::Event::Decl(prolog) = quick_xml::Reader::from_str(start).read_event().ok()? else {
        return None;
    };
    Encoding::for_label(prolog.encoding()?.ok()?.as_bytes()).filter(|encoding| encoding.is_ascii_compatible())
}

impl Decoded<'_> {
    /// Encodes edited text the way the original was.
    pub fn encode(&self, text: &str) -> Vec<u8> {
        let mut bytes = self.byte_order_mark.to_vec();
        if self.encoding == UTF_16LE {
            bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
        } else if self.encoding == UTF_16BE {
            bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
        } else {
            bytes.extend_from_slice(&self.encoding.encode(text).0);
        }
        bytes
    }
}

/// Decodes any text file as panels are decoded.
pub fn decode_text(bytes: &[u8]) -> Result<String, DecodeError> {
    decode(bytes).map(|decoded| decoded.text)
}
