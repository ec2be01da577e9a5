//! Text files as people save them: with or without a BOM, in UTF-8, UTF-16 or Windows-1252.

use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Encoding {
    #[default]
    Utf8,
    Utf8WithBom,
    Utf16 {
        little_endian: bool,
        bom: bool,
    },
    /// Every byte survives a round trip through this one, so other legacy encodings are safe in it.
    Windows1252,
    /// UTF-8 but for some bytes, which the text lacks. It cannot be written back.
    DamagedUtf8,
}

/// The text without its BOM, or `None` for binary data.
pub fn decode(bytes: &[u8]) -> Option<(String, Encoding)> {
    let utf16 = |bytes, little_endian, bom| {
        let encoding = if little_endian { UTF_16LE } else { UTF_16BE };
        let text = encoding.decode_without_bom_handling_and_without_replacement(bytes)?;
        (!text.contains('\0')).then(|| (text.into_owned(), Encoding::Utf16 { little_endian, bom }))
    };
    match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, true, true),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, false, true),
        _ if is_ascii_in_pairs(bytes, 0) => utf16(bytes, true, false),
        _ if is_ascii_in_pairs(bytes, 1) => utf16(bytes, false, false),
        _ if bytes.contains(&0) => None,
        _ => Some(match std::str::from_utf8(bytes) {
            Ok(text) => match text.strip_prefix('\u{feff}') {
                Some(text) => (text.to_owned(), Encoding::Utf8WithBom),
                None => (text.to_owned(), Encoding::Utf8),
            },
            Err(_) if is_mostly_utf8(bytes) => {
                (String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').to_owned(), Encoding::DamagedUtf8)
            }
            Err(_) => (WINDOWS_1252.decode_without_bom_handling(bytes).0.into_owned(), Encoding::Windows1252),
        }),
    }
}

fn is_mostly_utf8(bytes: &[u8]) -> bool {
    let wide: usize = bytes.utf8_chunks().map(|chunk| chunk.valid().chars().filter(|c| !c.is_ascii()).count()).sum();
    wide >= bytes.utf8_chunks().filter(|chunk| !chunk.invalid().is_empty()).count()
}

/// Whether the file starts as UTF-16 without a BOM does, with the character in byte `at` of each pair.
fn is_ascii_in_pairs(bytes: &[u8], at: usize) -> bool {
    let is_text = |byte: u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    bytes.len() >= 8 && bytes.chunks_exact(2).take(4).all(|pair| is_text(pair[at]) && pair[1 - at] == 0)
}

impl Encoding {
    pub(crate) fn is_utf8(self) -> bool {
        matches!(self, Self::Utf8 | Self::Utf8WithBom)
    }

    /// `None` if the text holds a character that this encoding lacks.
    pub(crate) fn encode(self, text: &str) -> Option<Vec<u8>> {
        match self {
            Self::DamagedUtf8 => None,
            Self::Utf8 => Some(text.into()),
            Self::Utf8WithBom => Some(format!("\u{feff}{text}").into()),
            Self::Utf16 { little_endian, bom } => {
                let units = bom.then_some(0xFEFF).into_iter().chain(text.encode_utf16());
                Some(units.flat_map(if little_endian { u16::to_le_bytes } else { u16::to_be_bytes }).collect())
            }
            Self::Windows1252 => {
                let (bytes, _, lossy) = WINDOWS_1252.encode(text);
                (!lossy).then(|| bytes.into_owned())
            }
        }
    }
}

/// A config, plugin or context file as text with LF line ends.
pub fn clean_text(bytes: &[u8]) -> Option<String> {
    decode(bytes).map(|(text, _)| text.replace("\r\n", "\n").replace('\r', "\n"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let utf16 = |little_endian, bom| Encoding::Utf16 { little_endian, bom };
        for encoding in [
            Encoding::Utf8,
            Encoding::Utf8WithBom,
            Encoding::Windows1252,
            utf16(true, true),
            utf16(false, true),
            utf16(true, false),
        ] {
            let bytes = encoding.encode("name = \"café\"\r\n").unwrap();
            assert_eq!(decode(&bytes), Some(("name = \"café\"\r\n".to_owned(), encoding)));
        }
        assert_eq!(decode(b"caf\xc3\xa9 \xff"), Some(("café \u{fffd}".to_owned(), Encoding::DamagedUtf8)));
        assert_eq!(decode(b"\x7fELF\x02\x01\x01\0\0"), None);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn what_decodes_encodes_to_the_same_bytes(bytes in prop::collection::vec(any::<u8>(), 0..24)) {
            if let Some((text, encoding)) = decode(&bytes).filter(|(_, encoding)| *encoding != Encoding::DamagedUtf8) {
                prop_assert_eq!(encoding.encode(&text), Some(bytes));
            }
        }
    }
}
