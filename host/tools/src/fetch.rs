//! `fetch`

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use pando_base::{Error, REDACTED, Result, Secrets, text};
use pando_session::tool::{Access, Call, CallContext, ToolOutput};
use pando_shorten::Raw;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Tool;
use crate::tool::{number, positive};
use crate::web::{Format, Page, Response, Url, Web};

const USUAL_SECONDS: usize = 30;
const MOST_SECONDS: usize = 120;
const MOST_REDIRECTS: usize = 10;
const LONGEST_ERROR_PAGE: usize = 2000;

/// `secrets` are kept out of URLs, and out of the converter, whose escapes would hide one from the pipeline.
pub fn tool(web: Arc<dyn Web>, secrets: Secrets) -> Tool {
    Tool::new("fetch", "Get a URL as Markdown.", move |arguments| Fetch {
        arguments,
        web: web.clone(),
        secrets: secrets.clone(),
    })
}

#[derive(Deserialize, JsonSchema)]
struct FetchArguments {
    url: String,
    #[schemars(with = "Option<String>", extend("hidden" = true))]
    format: Option<Format>,
    /// In seconds.
    #[schemars(extend("hidden" = true))]
    #[serde(default, deserialize_with = "number")]
    timeout: Option<usize>,
    #[serde(default, deserialize_with = "number")]
    #[schemars(extend("hidden" = true))]
    max_length: Option<usize>,
}

struct Fetch {
    arguments: FetchArguments,
    web: Arc<dyn Web>,
    secrets: Secrets,
}

#[async_trait]
impl Call for Fetch {
    fn title(&self) -> String {
        self.arguments.url.clone()
    }

    /// Nobody is asked about a URL that `run` will refuse.
    fn access(&self) -> Access {
        checked(&self.secrets, &self.arguments.url).map_or(Access::Nothing, |url| Access::Fetch(site(&url).to_owned()))
    }

    async fn run(self: Arc<Self>, context: CallContext) -> Result<ToolOutput> {
        let seconds = positive(self.arguments.timeout).unwrap_or(USUAL_SECONDS).min(MOST_SECONDS);
        let work = tokio::time::timeout(Duration::from_secs(seconds as u64), self.follow());
        let ended = match context.stop.run_until_cancelled(work).await {
            Some(Ok(ended)) => ended,
            Some(Err(_)) => Err(Error::limit(format!("it took over {seconds} s; timeout may be up to {MOST_SECONDS}"))),
            None => Err(Error::cancelled("the turn was stopped")),
        };
        ended.map_err(|reason| reason.context(format!("cannot fetch {}", text::brief(&self.arguments.url, 200))))
    }
}

impl Fetch {
    /// The permission was for one host, so redirects are followed only within it.
    async fn follow(&self) -> Result<ToolOutput> {
        let mut url = checked(&self.secrets, &self.arguments.url)?;
        for _ in 0..=MOST_REDIRECTS {
            let next = match self.web.get(&url, self.arguments.format.unwrap_or_default()).await? {
                Response::Page(page) => return self.convert(page).await,
                Response::Redirect(next) => checked(&self.secrets, next.as_str())
                    .map_err(|reason| reason.context("it redirects to a URL that is refused"))?,
            };
            if site(&next) != site(&url) {
                return Ok(ToolOutput::text(format!("[It redirects to another host. To follow, fetch {next} ]")));
            }
            url = next;
        }
        Err(Error::limit(format!("it redirects more than {MOST_REDIRECTS} times")))
    }

    async fn convert(&self, mut page: Page) -> Result<ToolOutput> {
        page.body = self.secrets.redact(&page.body);
        let (failure, web) = (page.failure.clone(), self.web.clone());
        let format = if failure.is_some() { Format::Text } else { self.arguments.format.unwrap_or_default() };
        let rendered = tokio::task::spawn_blocking(move || web.render(page, format)).await;
        let text = rendered.map_err(|_| Error::invalid("it cannot be converted; try the format html"))??;
        match (failure, positive(self.arguments.max_length)) {
            (Some(status), _) => {
                Err(Error::unavailable(format!("HTTP {status}\n{}", text::head(&text, LONGEST_ERROR_PAGE)).trim_end()))
            }
            _ if text.trim().is_empty() => Ok(ToolOutput::text("[The page has no text. Scripts are not run.]")),
            (None, Some(characters)) => Ok(Raw::Start { text, characters }.into()),
            (None, None) => Ok(ToolOutput::text(text)),
        }
    }
}

fn checked(secrets: &Secrets, typed: &str) -> Result<Url> {
    let url = Url::parse(typed).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| Error::invalid("a URL must be whole, and start with http:// or https://"))?;
    // A key that the model wrote plainly is redacted by now.
    let holds_key = |part: &str| part.contains(REDACTED) || secrets.occur_in(part.as_bytes());
    let decoded: Vec<_> = percent_encoding::percent_decode_str(url.as_str()).collect();
    if holds_key(typed) || holds_key(&String::from_utf8_lossy(&decoded)) {
        return Err(Error::invalid("the URL holds one of Pando's keys"));
    }
    Ok(url)
}

/// With a final dot it is the same host, and the same rules must hold.
fn site(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_end_matches('.')
}
