//! A body's bytes as text.

use std::sync::LazyLock;

use encoding_rs::Encoding;
use regex::bytes::Regex;

/// How far into a body its own declaration, or a sign of binary data, is looked for.
const START: usize = 4096;

static IN_HEADER: LazyLock<Regex> = LazyLock::new(|| label_after("charset"));
static IN_MARKUP: LazyLock<Regex> = LazyLock::new(|| label_after(r"(?:<meta[^>]*charset|<\?xml[^>]*encoding)"));

fn label_after(start: &str) -> Regex {
    Regex::new(&format!(r#"(?i-u){start}\s*=\s*["']?([\w-]+)"#)).expect("the pattern is valid")
}

/// A byte order mark wins, then the header, then the markup; with none of these it is read as a file is. `None` for binary data.
pub(crate) fn decode(bytes: &[u8], content_type: &str) -> Option<String> {
    let named = |pattern: &Regex, place: &[u8]| Encoding::for_label_no_replacement(&pattern.captures(place)?[1]);
    let is_markup = content_type.is_empty() || content_type.contains("html") || content_type.contains("xml");
    // Markup that could be read as ASCII is not the UTF-16 that it may claim to be.
    let in_markup = || named(&IN_MARKUP, &bytes[..bytes.len().min(START)]).map(Encoding::output_encoding);
    let Some(encoding) = named(&IN_HEADER, content_type.as_bytes()).or_else(|| in_markup().filter(|_| is_markup))
    else {
        return pando_base::encoding::decode(bytes).map(|decoded| decoded.text);
    };
    let (text, ..) = encoding.decode(bytes);
    (!pando_base::text::head(&text, START).contains('\0')).then(|| text.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_name_a_charset_works() {
        let cases: [(&[u8], &str, &str); 5] = [
            (b"\xff\xfe\xe9\0", "text/plain; charset=utf-8", "é"),
            (b"\x93\xfa\x96\x7b", "text/plain; charset=\"shift_jis\"", "日本"),
            (b"<META Charset='koi8-r'>\xc4\xc1", "text/html", "да"),
            (b"un caf\xe9 noir", "text/html", "café noir"),
            ("<meta charset=koi8-r>é".as_bytes(), "text/plain", "é"),
        ];
        for (bytes, content_type, end) in cases {
            assert!(decode(bytes, content_type).unwrap().ends_with(end), "{end}");
        }
    }
}
