//! Bytes to text and back, for the ways in which editors save files.

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

pub struct Decoded<'a> {
    pub text: String,
    encoding: &'static Encoding,
    byte_order_mark: &'a [u8],
}

pub struct Undecodable {
    pub message: String,
    /// The text before the fault, which gives its line.
    pub readable_start: String,
}

pub fn decode(bytes: &[u8]) -> Result<Decoded<'_>, Undecodable> {
    if let [0xFF, 0xFE, 0, 0, ..] | [0, 0, ..] | [_, 0, 0, 0, ..] = bytes {
        let message = "cannot tell the file's encoding: it looks like UTF-32 or binary data".into();
        return Err(Undecodable { message, readable_start: String::new() });
    }
    let (encoding, mark_length) = Encoding::for_bom(bytes).unwrap_or_else(|| (guess(bytes), 0));
    let (byte_order_mark, content) = bytes.split_at(mark_length);
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let mut text =
        String::with_capacity(decoder.max_utf8_buffer_length_without_replacement(content.len()).unwrap_or(0));
    match decoder.decode_to_string_without_replacement(content, &mut text, true).0 {
        DecoderResult::InputEmpty => Ok(Decoded { text, encoding, byte_order_mark }),
        _ => Err(Undecodable {
            message: format!("cannot tell the file's encoding: the bytes here are not {}", encoding.name()),
            readable_start: text,
        }),
    }
}

/// Valid UTF-8 wins over the prolog, because editors convert a file without updating it.
fn guess(bytes: &[u8]) -> &'static Encoding {
    match bytes {
        [_, 0, ..] => UTF_16LE,
        [0, _, ..] => UTF_16BE,
        _ if str::from_utf8(bytes).is_ok() => UTF_8,
        _ => named_in_prolog(bytes).unwrap_or(UTF_8),
    }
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

/// Decodes any text file as panels are decoded. The error names the line.
pub fn decode_text(bytes: &[u8]) -> Result<String, String> {
    decode(bytes).map(|decoded| decoded.text).map_err(|error| {
        format!("line {}: {}; save it as UTF-8", error.readable_start.matches('\n').count() + 1, error.message)
    })
}
