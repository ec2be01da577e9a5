//! Converts a prompt's content blocks to text and images for a conversation.

use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use pando_base::markdown::fenced;
use pando_base::{Error, Result};
use pando_protocol::{Attachment, images};

const LONGEST_TEXT: usize = 8 << 20;

/// A file mention is replaced by its path, and any text that came with it is attached.
pub(crate) fn read(blocks: Vec<ContentBlock>) -> Result<(String, Vec<Attachment>)> {
    let (mut words, mut attached, mut size) = (String::new(), Vec::new(), 0);
    for block in blocks {
        match block {
            ContentBlock::Text(text) => append(&mut words, &text.text),
            ContentBlock::Image(image) => attached.push(pasted(&image.data)?),
            ContentBlock::ResourceLink(link) => {
                let name = name_of(&link.uri);
                attached.extend(images::is_image(name.as_ref()).then(|| Attachment::File(name.clone().into())));
                mention(&mut words, &name);
            }
            ContentBlock::Resource(embedded) => match embedded.resource {
                EmbeddedResourceResource::TextResourceContents(file) => {
                    mention(&mut words, &name_of(&file.uri));
                    size += file.text.len();
                    attached.push(Attachment::Text(format!("{}:\n{}", name_of(&file.uri), fenced("", &file.text))));
                }
                EmbeddedResourceResource::BlobResourceContents(file)
                    if file.mime_type.as_ref().is_some_and(|kind| kind.starts_with("image/")) =>
                {
                    attached.push(pasted(&file.blob)?)
                }
                _ => return Err(unusable()),
            },
            _ => return Err(unusable()),
        }
    }
    if words.len() + size > LONGEST_TEXT {
        let most = LONGEST_TEXT >> 20;
        return Err(Error::limit(format!(
            "the prompt is longer than {most} MiB; mention files by name instead of including their text"
        )));
    }
    if words.trim().is_empty() && !attached.is_empty() {
        words = "See the image.".to_owned();
    }
    Ok((words, attached))
}

/// In a command line, a name is quoted so that it stays one argument.
fn mention(words: &mut String, name: &str) {
    let name = if words.starts_with('!') { shlex::try_quote(name).unwrap_or_default() } else { name.into() };
    append(words, &name);
}

fn append(words: &mut String, more: &str) {
    let is_apart = words.is_empty() || words.ends_with(char::is_whitespace) || more.starts_with(char::is_whitespace);
    words.extend([if is_apart { "" } else { " " }, more]);
}

fn pasted(base64: &str) -> Result<Attachment> {
    let bytes = STANDARD_NO_PAD.decode(base64.replace(['\r', '\n', '='], ""));
    bytes
        .map(Attachment::Pasted)
        .map_err(|_| Error::invalid("an image of the prompt is not in base64; attach it again"))
}

/// A file's path, with any range of lines, or else the address as it is.
fn name_of(uri: &str) -> String {
    let as_path = url::Url::parse(uri).ok().filter(|url| url.scheme() == "file").and_then(|url| {
        let lines = url.fragment().map(|lines| format!("#{lines}")).unwrap_or_default();
        Some(format!("{}{lines}", url.to_file_path().ok()?.display()))
    });
    as_path.unwrap_or_else(|| uri.to_owned())
}

fn unusable() -> Error {
    Error::invalid("pando takes text and images in a prompt; leave out audio and other binary content")
}
