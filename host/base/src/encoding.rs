//! Bytes as text, and back.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// How much of a file the detector reads, from its first byte that is not ASCII. It is slow, and sure long before that.
const DETECTED_BYTES: usize = 16 << 10;

/// How a file stores its text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Charset {
    encoding: &'static Encoding,
    has_bom: bool,
}

impl Default for Charset {
    fn default() -> Self {
        Self { encoding: UTF_8, has_bom: false }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Decoded {
    /// Without the byte order mark.
    pub text: String,
    pub charset: Charset,
    /// Some bytes are not valid in the charset, and became `\u{fffd}`.
    pub is_damaged: bool,
}

/// A byte order mark decides, then UTF-8, and then `chardetng` guesses. `None` for binary data.
pub fn decode(bytes: &[u8]) -> Option<Decoded> {
    decode_or(bytes, guess)
}

/// For Pando's own files: a config, a ledger or a plugin. Every release must read these as the first one did, so
/// nothing is guessed: what is not UTF-8 is Windows-1252, and UTF-16 needs no byte order mark.
pub fn decode_own(bytes: &[u8]) -> Option<Decoded> {
    match Charset::of_utf16(bytes) {
        Some(charset) => charset.decode(bytes).filter(|decoded| !decoded.is_damaged),
        None => decode_or(bytes, |_| WINDOWS_1252),
    }
}

fn decode_or(bytes: &[u8], legacy: fn(&[u8]) -> &'static Encoding) -> Option<Decoded> {
    let charset = match Encoding::for_bom(bytes) {
        Some((encoding, _)) => Charset { encoding, has_bom: true },
        None if bytes.contains(&0) => return None,
        None if str::from_utf8(bytes).is_ok() || is_mostly_utf8(bytes) => Charset::default(),
        None => Charset { encoding: legacy(bytes), has_bom: false },
    };
    charset.decode(bytes)
}

/// The detector rules UTF-8 out at one stray byte. An edit would then write another encoding among the UTF-8.
fn is_mostly_utf8(bytes: &[u8]) -> bool {
    let valid: usize = bytes.utf8_chunks().map(|chunk| chunk.valid().chars().filter(|c| !c.is_ascii()).count()).sum();
    valid >= bytes.utf8_chunks().filter(|chunk| !chunk.invalid().is_empty()).count()
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    let sample = &bytes[..bytes.len().min(Encoding::ascii_valid_up_to(bytes) + DETECTED_BYTES)];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, sample.len() == bytes.len());
    detector.guess(None, Utf8Detection::Deny)
}

/// The text with LF line ends.
pub fn with_lf(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

impl Decoded {
    /// Whether encoding the text gives back these very bytes. If not, saving it would change more than was asked.
    pub fn round_trips(&self, bytes: &[u8]) -> bool {
        self.charset.encode(&self.text).is_some_and(|encoded| encoded == bytes)
    }

    /// What a reader must know if the text may not be what the file's author wrote.
    pub fn caveat(&self) -> Option<String> {
        let name = self.charset.name();
        match self.charset.is_guessed() {
            true => Some(format!("not UTF-8; its encoding is guessed to be {name}")),
            false => self.is_damaged.then(|| format!("bytes that are not valid {name} are shown as \u{fffd}")),
        }
    }
}

impl Charset {
    /// UTF-16, by its byte order mark or by four ASCII characters at the start, which no library looks for.
    pub fn of_utf16(bytes: &[u8]) -> Option<Self> {
        let is_text = |byte: u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
        let starts_with_pairs = |at: usize| {
            bytes.len() >= 8 && bytes.chunks_exact(2).take(4).all(|pair| is_text(pair[at]) && pair[1 - at] == 0)
        };
        match Encoding::for_bom(bytes) {
            Some((encoding, _)) => (encoding != UTF_8).then_some(Self { encoding, has_bom: true }),
            None if starts_with_pairs(0) => Some(Self { encoding: UTF_16LE, has_bom: false }),
            None => starts_with_pairs(1).then_some(Self { encoding: UTF_16BE, has_bom: false }),
        }
    }

    pub fn name(self) -> &'static str {
        self.encoding.name()
    }

    pub fn is_utf8(self) -> bool {
        self.encoding == UTF_8
    }

    /// Nothing in the file names its encoding.
    pub fn is_guessed(self) -> bool {
        !self.has_bom && ![UTF_8, UTF_16LE, UTF_16BE].contains(&self.encoding)
    }

    /// The usual encoding of Western text, which the detector also picks when it has little to go by.
    pub fn is_western(self) -> bool {
        self.encoding == WINDOWS_1252
    }

    fn decode(self, bytes: &[u8]) -> Option<Decoded> {
        let (text, is_damaged) = self.encoding.decode_with_bom_removal(bytes);
        (!text.contains('\0')).then(|| Decoded { text: text.into_owned(), charset: self, is_damaged })
    }

    /// `None` if the text holds a character that this charset lacks.
    pub fn encode(self, text: &str) -> Option<Vec<u8>> {
        let text = format!("{}{text}", if self.has_bom { "\u{feff}" } else { "" });
        // `encoding_rs` reads UTF-16, but does not write it.
        if self.encoding == UTF_16LE {
            return Some(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
        } else if self.encoding == UTF_16BE {
            return Some(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
        }
        let (bytes, ..) = self.encoding.encode(&text);
        // This also catches a character that is stored as another, as Shift-JIS stores ¥ as a backslash.
        (self.encoding.decode_without_bom_handling(&bytes).0 == text).then(|| bytes.into_owned())
    }
}

#[cfg(test)]
mod tests {
    use encoding_rs::{BIG5, EUC_KR, GBK, SHIFT_JIS, WINDOWS_1251};
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn legacy_source_is_read_as_its_words_and_marked_as_a_guess() {
        for (words, encoding) in [
            ("設定を読み込んで表示する", SHIFT_JIS),
            ("读取配置文件并检查每一个字段", GBK),
            ("讀取設定檔並檢查每一個欄位", BIG5),
            ("설정 파일을 읽고 검사합니다", EUC_KR),
            ("Читаем настройки и проверяем поля", WINDOWS_1251),
            ("Lit le fichier et vérifie les clés", WINDOWS_1252),
        ] {
            let text = format!("/* {words} */\nint n = 1;\n");
            let decoded = decode(&encoding.encode(&text).0).unwrap();
            assert_eq!(decoded.text, text);
            assert!(decoded.caveat().unwrap().starts_with("not UTF-8"));
        }
    }

    #[test]
    fn only_pandos_own_files_may_be_utf16_without_a_mark() {
        let text = "name = \"café\"\r\n";
        for encoding in [UTF_16LE, UTF_16BE] {
            let [bare, marked] = [false, true].map(|has_bom| Charset { encoding, has_bom }.encode(text).unwrap());
            assert_eq!(decode(&bare), None);
            for decoded in [decode(&marked), decode_own(&marked), decode_own(&bare)] {
                assert_eq!(decoded.unwrap().text, text);
            }
        }
        assert_eq!(decode_own(b"\x7fELF\x02\x01\x01\0\0"), None);
    }

    #[test]
    fn a_stray_byte_leaves_the_utf8_around_it_alone() {
        let bytes = b"Deny = ['read(caf\xc3\xa9/**)'] # se\xf1or\n";
        for decoded in [decode(bytes).unwrap(), decode_own(bytes).unwrap()] {
            assert_eq!(decoded.text, "Deny = ['read(café/**)'] # se\u{fffd}or\n");
            assert!(decoded.caveat().is_some() && !decoded.round_trips(bytes));
        }
        assert_eq!(decode_own(b"# \xa35 se\xf1or").unwrap().text, "# £5 señor");
    }

    proptest! {
        #[test]
        fn what_is_encoded_reads_back_the_same(text in "[a¥\\\\é表Ж\n]{0,8}", at in 0..5usize) {
            let charset = Charset { encoding: [UTF_8, UTF_16BE, SHIFT_JIS, GBK, WINDOWS_1252][at], has_bom: false };
            if let Some(bytes) = charset.encode(&text) {
                prop_assert_eq!(charset.decode(&bytes).unwrap().text, text);
            } else {
                prop_assert!(charset.is_guessed() && !text.is_ascii());
            }
        }
    }
}
