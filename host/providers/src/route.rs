//! Where the requests for one model go: the URL, the wire format, and the header that carries the key.

use pando_base::{Error, Result};
use pando_config::Places;
use pando_protocol::model::ModelError;
use reqwest::Url;

use crate::facts::version;
use crate::formats::Format;
use crate::http::{self, Endpoint};
use crate::naming::Choice;
use crate::services::{AZURE, BEDROCK, VERTEX, given};

#[derive(Clone)]
pub(crate) struct Route {
    /// Without the key.
    endpoint: Endpoint,
    pub format: Format,
    key_header: KeyHeader,
    is_vertex: bool,
}

#[derive(Clone, Copy)]
enum KeyHeader {
    Bearer,
    Plain(&'static str),
    /// Google's API keys have a header of their own, and its access tokens are bearer tokens.
    ByForm,
}

impl Route {
    /// With the route to take if the provider lacks the first.
    pub(crate) fn of(choice: &Choice, places: &Places) -> Result<(Self, Option<Self>)> {
        let Choice { account, service, base_url, id, .. } = choice;
        let region = |variables: [&'static str; 2], usual| {
            let region = given(&account.region).or_else(|| variables.into_iter().find_map(|it| places.variable(it)));
            name_for_url("region", region.unwrap_or(usual))
        };
        let route = |url: Url, format, key_header| {
            let endpoint = Endpoint::new(url, account.headers.clone())?;
            Result::<_>::Ok(Self { endpoint, format, key_header, is_vertex: service.name == VERTEX })
        };
        let key_header = service.key_header.map_or(KeyHeader::Bearer, KeyHeader::Plain);
        let is_claude = id.contains("claude");
        match service.name {
            AZURE => {
                let mut url = below(http::parse_url(base_url)?, &["/openai"], "/openai/v1");
                url.set_query(None);
                // A gateway or a model that is not OpenAI's may have only the older API, which has no tools for the newest.
                let dated = places.variable("AZURE_OPENAI_API_VERSION").filter(|version| version.starts_with("20"));
                let older = dated.map(|version| {
                    let mut url = below(url.clone(), &["/openai"], &format!("/openai/deployments/{id}"));
                    url.query_pairs_mut().append_pair("api-version", version);
                    route(url, Format::Chat, key_header)
                });
                Ok((route(url, Format::Responses, key_header)?, older.transpose()?))
            }
            BEDROCK => {
                let region = region(["AWS_REGION", "AWS_DEFAULT_REGION"], "us-east-1")?;
                let url = http::parse_url(&base_url.replace("{region}", &region))?;
                let at = |path| below(url.clone(), &["/openai", "/anthropic"], path);
                let chat = || route(at("/openai/v1"), Format::Chat, KeyHeader::Bearer);
                Ok(match version(id, "gpt").0 {
                    _ if is_claude => (route(at("/anthropic"), Format::Messages, KeyHeader::Plain("x-api-key"))?, None),
                    5.. => (route(at("/openai/v1"), Format::Responses, KeyHeader::Bearer)?, Some(chat()?)),
                    _ => (chat()?, None),
                })
            }
            VERTEX => {
                let region = region(["VERTEXAI_LOCATION", "GOOGLE_CLOUD_LOCATION"], "global")?;
                let variables = ["VERTEXAI_PROJECT", "GOOGLE_CLOUD_PROJECT"];
                let project =
                    given(&account.project).or_else(|| variables.into_iter().find_map(|it| places.variable(it)));
                let place = match project {
                    Some(project) => format!("/projects/{}/locations/{region}", name_for_url("project", project)?),
                    // An API key names its project, but only for Google's own models.
                    None if !is_claude && given(&account.key_command).is_none() => String::new(),
                    None => {
                        return Err(Error::invalid(
                            "Vertex AI needs a project; set VERTEXAI_PROJECT, or Project under [Providers.vertexai]",
                        ));
                    }
                };
                let (publisher, format) =
                    if is_claude { ("anthropic", Format::Messages) } else { ("google", Format::Gemini) };
                let url =
                    http::parse_url(&given(&account.base_url).map_or_else(|| vertex_host(&region), str::to_owned))?;
                let url = below(url, &["/v1"], &format!("/v1{place}/publishers/{publisher}"));
                Ok((route(url, format, KeyHeader::ByForm)?, None))
            }
            _ => {
                let mut url = http::parse_url(base_url)?;
                // People paste the whole URL, or add the version that the format adds.
                let path = url.path().trim_end_matches('/').trim_end_matches(&service.format.path(id));
                let path =
                    if service.format == Format::Messages { path.trim_end_matches("/v1") } else { path }.to_owned();
                url.set_path(if path.is_empty() { service.usual_path } else { &path });
                Ok((route(url, service.format, key_header)?, None))
            }
        }
    }

    pub(crate) fn port(&self) -> Option<u16> {
        self.endpoint.port()
    }

    pub(crate) fn endpoint(&self, key: Option<&str>) -> Result<Endpoint, ModelError> {
        let Some(key) = key else { return Ok(self.endpoint.clone()) };
        let header = match self.key_header {
            KeyHeader::Plain(header) => Some(header),
            KeyHeader::ByForm if ["AIza", "AQ."].iter().any(|start| key.starts_with(start)) => Some("x-goog-api-key"),
            KeyHeader::ByForm | KeyHeader::Bearer => None,
        };
        match header {
            Some(header) => self.endpoint.with_header(header, key),
            None => self.endpoint.with_header("authorization", &format!("Bearer {key}")),
        }
    }

    pub(crate) fn path(&self, id: &str) -> String {
        match self.format {
            Format::Messages if self.is_vertex => format!("/models/{id}:streamRawPredict"),
            format => format.path(id),
        }
    }

    /// Of the provider's own list of models.
    pub(crate) fn list_path(&self) -> &'static str {
        if self.format == Format::Messages { "/v1/models" } else { "/models" }
    }
}

/// `url` with `path` in place of everything from one of `starts` on.
fn below(mut url: Url, starts: &[&str], path: &str) -> Url {
    let given = url.path().trim_end_matches('/');
    let root = &given[..starts.iter().filter_map(|start| given.find(start)).min().unwrap_or(given.len())];
    url.set_path(&format!("{root}{path}"));
    url
}

fn vertex_host(region: &str) -> String {
    match region {
        "global" => "https://aiplatform.googleapis.com".to_owned(),
        "us" | "eu" => format!("https://aiplatform.{region}.rep.googleapis.com"),
        _ => format!("https://{region}-aiplatform.googleapis.com"),
    }
}

/// Any other character could send the key to another host.
fn name_for_url(what: &str, name: &str) -> Result<String> {
    let allowed = if what == "project" { "-.:" } else { "-" };
    match name.chars().all(|c| c.is_ascii_alphanumeric() || allowed.contains(c)) {
        true => Ok(name.to_lowercase()),
        false => {
            Err(Error::invalid(format!("{name:?} is not the name of a {what}; write only letters, digits and hyphens")))
        }
    }
}

#[cfg(test)]
mod tests {
    use pando_config::Account;

    use super::*;
    use crate::services::Service;

    fn host(provider: &str, region: &str) -> Result<String> {
        let service = Service::named(provider).unwrap();
        let account = Account { region: Some(region.into()), ..Account::default() };
        let choice =
            Choice { account, service, base_url: service.base_url.unwrap().into(), id: "m".into(), is_named: true };
        Ok(Route::of(&choice, &Places::default())?.0.endpoint.host())
    }

    #[test]
    fn the_region_picks_the_host_and_cannot_name_another() {
        assert_eq!(host(BEDROCK, "EU-west-1").unwrap(), "bedrock-runtime.eu-west-1.amazonaws.com");
        assert_eq!(host(VERTEX, "").unwrap(), "aiplatform.googleapis.com");
        assert_eq!(host(VERTEX, "eu").unwrap(), "aiplatform.eu.rep.googleapis.com");
        assert_eq!(host(VERTEX, "us-east5").unwrap(), "us-east5-aiplatform.googleapis.com");
        assert!(host(VERTEX, "example.com/").is_err() && host(BEDROCK, "example.com#").is_err());
    }
}
