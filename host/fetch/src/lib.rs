//! Web pages for the `fetch` tool: one HTTP request, and HTML as Markdown or text. Permission,
//! redirects and time limits are the tool's, in core.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod charset;
mod html;
mod http;

use async_trait::async_trait;
use pando_base::{Error, Result};
use pando_tools::web::{Format, Page, Response, Url, Web};

/// Holds nothing, so it costs nothing until it is used.
pub struct HttpWeb;

#[async_trait]
impl Web for HttpWeb {
    async fn get(&self, url: &Url, format: Format) -> Result<Response> {
        http::get(url, format).await
    }

    fn render(&self, page: Page, format: Format) -> Result<String> {
        match format {
            Format::Markdown if page.is_html => html::markdown(&page.body, &page.url),
            Format::Text if page.is_html => html::text(&page.body),
            Format::Json => match serde_json::from_str::<&serde_json::value::RawValue>(&page.body) {
                Ok(_) => Ok(page.body),
                Err(cause) => Err(Error::invalid(format!("it is not JSON ({cause}); try another format"))),
            },
            _ => Ok(page.body),
        }
    }
}
