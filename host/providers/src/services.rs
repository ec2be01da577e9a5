//! The provider types, as data over the wire formats.

use pando_config::Account;

use crate::formats::{Dialect, Format};
use crate::local::Server;

pub(crate) const AZURE: &str = "azure";
pub(crate) const BEDROCK: &str = "bedrock";
pub(crate) const COMPATIBLE: &str = "openai-compatible";
pub(crate) const COPILOT: &str = "copilot";
pub(crate) const GEMINI: &str = "gemini";
pub(crate) const VERTEX: &str = "vertexai";

pub(crate) struct Service {
    pub name: &'static str,
    pub format: Format,
    pub dialect: Dialect,
    /// `{region}` stands for the account's.
    pub base_url: Option<&'static str>,
    /// The path of a base URL that was given as a bare host.
    pub usual_path: &'static str,
    pub url_variable: Option<&'static str>,
    pub key_variable: Option<&'static str>,
    pub needs_key: bool,
    /// The header that carries the key as it is. Without one, the key is a bearer token.
    pub key_header: Option<&'static str>,
    /// The header that steers a conversation to the machine that has its cache.
    pub session_header: Option<&'static str>,
    /// Its id in the catalog.
    pub listed_as: Option<&'static str>,
    /// Where neither the catalog nor the provider names a newer one of the same line.
    pub default_model: Option<&'static str>,
    /// The local servers that it may be, which can say what their window is.
    pub servers: &'static [Server],
    /// Its key is often set for other programs, so its account gives way to any other.
    pub gives_way: bool,
}

const SELF_HOSTED: Service = Service {
    name: "",
    format: Format::Chat,
    dialect: Dialect::Plain,
    base_url: None,
    usual_path: "/v1",
    url_variable: None,
    key_variable: None,
    needs_key: false,
    key_header: None,
    session_header: None,
    listed_as: None,
    default_model: None,
    servers: &[],
    gives_way: false,
};

const fn hosted(name: &'static str, base_url: &'static str, key: &'static str, model: &'static str) -> Service {
    Service {
        name,
        base_url: Some(base_url),
        key_variable: Some(key),
        needs_key: true,
        listed_as: Some(name),
        default_model: Some(model),
        ..SELF_HOSTED
    }
}

/// In the order in which one is picked when no model is named.
pub(crate) static SERVICES: [Service; 17] = [
    Service {
        format: Format::Messages,
        usual_path: "",
        url_variable: Some("ANTHROPIC_BASE_URL"),
        key_header: Some("x-api-key"),
        ..hosted("anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY", "claude-sonnet-5-6")
    },
    Service {
        format: Format::Responses,
        url_variable: Some("OPENAI_BASE_URL"),
        ..hosted("openai", "https://api.openai.com/v1", "OPENAI_API_KEY", "gpt-6.2-sol")
    },
    Service {
        format: Format::Gemini,
        usual_path: "/v1beta",
        url_variable: Some("GOOGLE_GEMINI_BASE_URL"),
        key_header: Some("x-goog-api-key"),
        listed_as: Some("google"),
        ..hosted(GEMINI, "https://generativelanguage.googleapis.com", "GEMINI_API_KEY", "gemini-3.8-flash")
    },
    Service {
        session_header: Some("x-session-id"),
        dialect: Dialect::OpenRouter,
        ..hosted("openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "anthropic/claude-sonnet-5.6")
    },
    Service {
        session_header: Some("x-grok-conv-id"),
        ..hosted("xai", "https://api.x.ai/v1", "XAI_API_KEY", "grok-4.7")
    },
    hosted("groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY", "openai/gpt-oss-120b"),
    Service {
        usual_path: "",
        dialect: Dialect::Copilot,
        listed_as: Some("github-copilot"),
        ..hosted(COPILOT, "https://api.githubcopilot.com", "COPILOT_GITHUB_TOKEN", "gpt-6.2-sol")
    },
    Service {
        dialect: Dialect::DeepSeek,
        usual_path: "",
        gives_way: true,
        ..hosted("deepseek", "https://api.deepseek.com", "DEEPSEEK_API_KEY", "deepseek-v4-pro")
    },
    Service {
        dialect: Dialect::Mistral,
        session_header: Some("x-affinity"),
        gives_way: true,
        ..hosted("mistral", "https://api.mistral.ai/v1", "MISTRAL_API_KEY", "mistral-medium-latest")
    },
    Service {
        usual_path: "",
        url_variable: Some("AWS_BEDROCK_BASE_URL"),
        listed_as: Some("amazon-bedrock"),
        gives_way: true,
        ..hosted(
            BEDROCK,
            "https://bedrock-runtime.{region}.amazonaws.com",
            "AWS_BEARER_TOKEN_BEDROCK",
            "global.anthropic.claude-sonnet-5-5",
        )
    },
    Service {
        format: Format::Gemini,
        dialect: Dialect::Vertex,
        listed_as: Some("google-vertex"),
        gives_way: true,
        ..hosted(VERTEX, "https://aiplatform.googleapis.com", "GOOGLE_CLOUD_API_KEY", "gemini-3.8-flash")
    },
    Service {
        name: AZURE,
        format: Format::Responses,
        dialect: Dialect::Azure,
        usual_path: "",
        url_variable: Some("AZURE_OPENAI_ENDPOINT"),
        key_variable: Some("AZURE_OPENAI_API_KEY"),
        needs_key: true,
        key_header: Some("api-key"),
        listed_as: Some(AZURE),
        ..SELF_HOSTED
    },
    Service {
        name: "ollama",
        base_url: Some("http://localhost:11434"),
        url_variable: Some("OLLAMA_BASE_URL"),
        key_variable: Some("OLLAMA_API_KEY"),
        servers: &[Server::Ollama],
        ..SELF_HOSTED
    },
    Service {
        name: "llama-cpp",
        base_url: Some("http://localhost:8080"),
        url_variable: Some("LLAMACPP_BASE_URL"),
        servers: &[Server::LlamaCpp],
        ..SELF_HOSTED
    },
    Service {
        name: "lmstudio",
        base_url: Some("http://localhost:1234"),
        url_variable: Some("LMSTUDIO_BASE_URL"),
        key_variable: Some("LMSTUDIO_API_KEY"),
        servers: &[Server::LmStudio],
        gives_way: true,
        ..SELF_HOSTED
    },
    Service { name: "local", url_variable: Some("LOCAL_ENDPOINT"), servers: &Server::ALL, ..SELF_HOSTED },
    Service {
        name: COMPATIBLE,
        usual_path: "",
        url_variable: Some("OPENAI_COMPATIBLE_BASE_URL"),
        key_variable: Some("OPENAI_COMPATIBLE_API_KEY"),
        ..SELF_HOSTED
    },
];

impl Service {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        SERVICES.iter().find(|service| service.name.eq_ignore_ascii_case(name))
    }

    pub(crate) fn base_url<'a>(&self, account: &'a Account) -> Option<&'a str> {
        given(&account.base_url).or(self.base_url)
    }

    /// A gateway at a URL of the user's may need no key, or take it in a header of its own.
    pub(crate) fn lacks_key(&self, account: &Account) -> bool {
        let is_gateway = given(&account.base_url).is_some() && self.base_url.is_some();
        self.needs_key && !has_key(account) && account.headers.is_empty() && !is_gateway
    }

    pub(crate) fn is_ready(&self, account: &Account) -> bool {
        !account.disabled && self.base_url(account).is_some() && !self.lacks_key(account)
    }
}

pub(crate) fn has_key(account: &Account) -> bool {
    given(&account.api_key).or(given(&account.key_command)).is_some()
}

/// Config files that a program wrote hold `""` for what is not set.
pub(crate) fn given(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().map(str::trim).filter(|value| !value.is_empty())
}

/// What a first-run set-up has to ask for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ProviderType {
    pub name: &'static str,
    pub key_variable: Option<&'static str>,
    pub needs_key: bool,
    pub needs_base_url: bool,
    /// An id, without the provider's name.
    pub default_model: Option<&'static str>,
}

pub fn provider_types() -> Vec<ProviderType> {
    let describe = |service: &Service| ProviderType {
        name: service.name,
        key_variable: service.key_variable,
        needs_key: service.needs_key,
        needs_base_url: service.base_url.is_none(),
        default_model: service.default_model,
    };
    SERVICES.iter().map(describe).collect()
}
