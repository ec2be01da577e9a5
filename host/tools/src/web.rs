//! What the `fetch` tool needs of an HTTP client and an HTML parser.

use async_trait::async_trait;
use pando_base::Result;
use serde::Deserialize;
pub use url::Url;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// HTML becomes Markdown, and any other text stays as it is.
    #[default]
    #[serde(alias = "auto")]
    Markdown,
    Text,
    Html,
    Json,
}

pub enum Response {
    Page(Page),
    Redirect(Url),
}

pub struct Page {
    pub url: Url,
    /// The status, such as `404 Not Found`, unless it is a success.
    pub failure: Option<String>,
    pub is_html: bool,
    pub body: String,
}

/// Errors are reasons, to which the tool adds the URL.
#[async_trait]
pub trait Web: Send + Sync {
    /// Makes one request, and follows no redirect. Dropping the future ends it.
    async fn get(&self, url: &Url, format: Format) -> Result<Response>;

    /// May block for as long as parsing takes.
    fn render(&self, page: Page, format: Format) -> Result<String>;
}
