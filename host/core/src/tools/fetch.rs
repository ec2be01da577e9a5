//! `fetch`

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use pando_base::{Error, REDACTED, Result, text};
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::{Access, Call, Context, Output, Tool, described, number, typed};
use crate::Host;
use crate::output::{self, CAP};
use crate::web::{Format, Page, Response, Url, Web};

const USUAL_SECONDS: usize = 30;
const MOST_SECONDS: usize = 120;
const MOST_REDIRECTS: usize = 10;
const LONGEST_ERROR_PAGE: usize = 2000;
const ROOM_FOR_MARK: usize = 100;

pub(super) fn tool() -> Tool {
    Tool::new::<Fetch>(
        "fetch",
        "Get a URL as Markdown.",
        &[
            ("url*", typed("string")),
            ("format", described("string", "Or text, html, json")),
            ("timeout", described("integer", "Seconds")),
            ("max_length", typed("integer")),
        ],
    )
}

#[derive(Deserialize)]
struct Fetch {
    url: String,
    format: Option<Format>,
    #[serde(default, deserialize_with = "number")]
    timeout: Option<usize>,
    #[serde(default, deserialize_with = "number")]
    max_length: Option<usize>,
}

#[async_trait]
impl Call for Fetch {
    fn title(&self) -> String {
        self.url.clone()
    }

    /// Nobody is asked about a URL that `run` will refuse.
    fn access(&self, context: &Context) -> Access {
        checked(&context.host, &self.url).map_or(Access::Nothing, |url| Access::Fetch(site(&url).to_owned()))
    }

    async fn run(self: Box<Self>, context: Arc<Context>, stop: CancellationToken) -> Result<Output> {
        let host = &context.host;
        let seconds = self.timeout.filter(|seconds| *seconds > 0).unwrap_or(USUAL_SECONDS).min(MOST_SECONDS);
        let work = tokio::time::timeout(Duration::from_secs(seconds as u64), self.follow(host));
        let ended = match stop.run_until_cancelled(work).await {
            Some(Ok(ended)) => ended,
            Some(Err(_)) => Err(Error::limit(format!("it took over {seconds} s; timeout may be up to {MOST_SECONDS}"))),
            None => Err(Error::cancelled("the turn was stopped")),
        };
        ended.map_err(|why| {
            Error::unavailable(host.secrets.redact(&format!("cannot fetch {}: {why}", text::brief(&self.url, 200))))
        })
    }
}

impl Fetch {
    /// The permission was for one host, so redirects are followed only within it.
    async fn follow(&self, host: &Host) -> Result<Output> {
        let web = host.web.clone().ok_or_else(|| Error::invalid("this host has no HTTP client"))?;
        let mut url = checked(host, &self.url)?;
        for _ in 0..=MOST_REDIRECTS {
            let next = match web.get(&url, self.format.unwrap_or_default()).await? {
                Response::Page(page) => return self.present(host, web, page).await,
                Response::Redirect(next) => checked(host, next.as_str())
                    .map_err(|why| Error::denied(format!("it redirects to a URL that is refused: {why}")))?,
            };
            if site(&next) != site(&url) {
                let report = format!("[It redirects to another host. To follow, fetch {next} ]");
                return Ok(output::capped(host, report).into());
            }
            url = next;
        }
        Err(Error::limit(format!("it redirects more than {MOST_REDIRECTS} times")))
    }

    async fn present(&self, host: &Host, web: Arc<dyn Web>, mut page: Page) -> Result<Output> {
        // Before rendering too, as Markdown's escapes would disguise a key.
        page.body = host.secrets.redact(&page.body);
        let failure = page.failure.clone();
        let format = if failure.is_some() { Format::Text } else { self.format.unwrap_or_default() };
        let rendered = tokio::task::spawn_blocking(move || web.render(page, format)).await;
        let content = rendered.map_err(|_| Error::invalid("it cannot be converted; try the format html"))??;
        let content = host.secrets.redact(&content);
        match failure {
            Some(status) => {
                Err(Error::invalid(format!("HTTP {status}\n{}", text::head(&content, LONGEST_ERROR_PAGE)).trim_end()))
            }
            None if content.trim().is_empty() => {
                Ok(Output { text: "[The page has no text. Scripts are not run.]".to_owned(), ..Output::default() })
            }
            None => Ok(self.cut(host, content)),
        }
    }

    fn cut(&self, host: &Host, content: String) -> Output {
        let end = self.max_length.filter(|most| *most > 0).and_then(|most| content.char_indices().nth(most));
        let Some((end, _)) = end else { return output::capped(host, content).into() };
        let kept = text::head(&content, end.min(CAP - ROOM_FOR_MARK));
        let recall_id = host.store_for_recall(content.as_bytes());
        let way_back = recall_id.as_ref().map(|id| format!("; recall {id}")).unwrap_or_default();
        let size = text::plural(content[kept.len()..].chars().count(), "character");
        Output { text: format!("{kept}\n[{size} cut{way_back}]\n"), recall_id, ..Output::default() }
    }
}

fn checked(host: &Host, typed: &str) -> Result<Url> {
    let url = Url::parse(typed).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| Error::invalid("a URL must be whole, and start with http:// or https://"))?;
    // A key that the model wrote plainly is redacted by now.
    let holds_key = |part: &str| part.contains(REDACTED) || host.secrets.occur_in(part.as_bytes());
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
