//! One request.

use pando_base::{Error, Result, text};
use pando_tools::web::{Format, Page, Response, Url};
use reqwest::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE, LOCATION};
use reqwest::{Client, redirect};

use crate::charset;

const LARGEST_BODY: usize = 10 << 20;

pub(crate) async fn get(url: &Url, format: Format) -> Result<Response> {
    let accept = match format {
        Format::Markdown | Format::Text => "text/markdown, text/html;q=0.9, */*;q=0.8",
        Format::Html => "text/html, */*;q=0.8",
        Format::Json => "application/json, */*;q=0.8",
    };
    let request = client(url)?.get(url.clone()).header(ACCEPT, accept).header(ACCEPT_ENCODING, "identity");
    let response = request.send().await.map_err(reason)?;
    let status = response.status();
    let header = |name| response.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()));
    if let Some(location) = header(LOCATION).filter(|_| status.is_redirection()) {
        let next =
            url.join(&location).map_err(|cause| Error::invalid(format!("it redirects to no valid URL: {cause}")))?;
        return Ok(Response::Redirect(next));
    }
    let content_type = header(CONTENT_TYPE).unwrap_or_default().to_lowercase();
    let media_type = content_type.split(';').next().unwrap_or_default().trim();
    let failure = (!status.is_success()).then(|| status.to_string());
    let decoded = match is_binary(media_type) {
        true => None,
        false => charset::decode(&body(response).await?, &content_type),
    };
    let Some(body) = decoded.or(failure.as_ref().map(|_| String::new())) else {
        let kind = if media_type.is_empty() { "no stated type" } else { text::head(media_type, 80) };
        return Err(Error::invalid(format!("it is binary ({kind}), not text; download it with a command")));
    };
    let is_html = match media_type {
        "" => body.trim_start().starts_with('<') && text::head(&body, 1024).to_lowercase().contains("html"),
        _ => matches!(media_type, "text/html" | "application/xhtml+xml"),
    };
    Ok(Response::Page(Page { url: url.clone(), failure, is_html, body }))
}

fn client(url: &Url) -> Result<Client> {
    let builder = || pando_http::client_builder().redirect(redirect::Policy::none());
    match builder().build() {
        // Plain HTTP works on a system that has no certificates.
        Err(_) if url.scheme() == "http" => builder().tls_certs_only([]).build(),
        built => built,
    }
    .map_err(reason)
}

/// Types that need not be downloaded to know. The rest are judged by their bytes.
fn is_binary(media_type: &str) -> bool {
    let starts = ["image/", "audio/", "video/", "font/", "application/pdf", "application/zip", "application/gzip"];
    starts.iter().any(|start| media_type.starts_with(start)) && !media_type.ends_with("+xml")
}

async fn body(mut response: reqwest::Response) -> Result<Vec<u8>> {
    let (mut bytes, stated) = (Vec::new(), response.content_length().unwrap_or(0));
    while stated.max(bytes.len() as u64) <= LARGEST_BODY as u64 {
        match response.chunk().await.map_err(reason)? {
            Some(chunk) => bytes.extend_from_slice(&chunk),
            None => return Ok(bytes),
        }
    }
    Err(Error::limit(format!("it is larger than {} MiB; download it with a command", LARGEST_BODY >> 20)))
}

fn reason(error: reqwest::Error) -> Error {
    Error::unavailable(pando_base::root_cause(&error))
}
