//! The page's files. A debug build reads them from disk, so that editing one needs no rebuild.

use axum::http::{Uri, header};
use axum::response::IntoResponse;
use rust_embed::Embed;

use crate::failure::{Answer, Failure};

#[derive(Embed)]
#[folder = "page"]
struct Files;

const TYPES: [(&str, &str); 4] = [
    (".html", "text/html; charset=utf-8"),
    (".css", "text/css; charset=utf-8"),
    (".js", "text/javascript; charset=utf-8"),
    (".svg", "image/svg+xml"),
];

pub(crate) async fn file(uri: Uri) -> Answer<impl IntoResponse> {
    let name = Some(uri.path().trim_start_matches('/')).filter(|name| !name.is_empty()).unwrap_or("index.html");
    let media_type = TYPES.iter().find(|(ending, _)| name.ends_with(ending)).map(|(_, media_type)| *media_type);
    let (media_type, file) =
        media_type.zip(Files::get(name)).ok_or_else(|| Failure::missing("there is no such page"))?;
    Ok(([(header::CONTENT_TYPE, media_type)], file.data))
}
