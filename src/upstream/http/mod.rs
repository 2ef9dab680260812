//! Reaching a server over streamable HTTP.

mod client;

use std::error::Error;

use rmcp::ServiceError;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use url::{Host, Url};

use client::MendingClient;

const CREDENTIAL_WORDS: [&str; 6] = ["token", "key", "secret", "password", "auth", "signature"];

/// No error repeats the URL, since what is wrong with it may be a password.
pub fn parse_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("`url` takes an address that begins with http:// or https://")?;
    let is_credential = |name: &str| CREDENTIAL_WORDS.iter().any(|word| name.to_lowercase().contains(word));
    if !url.username().is_empty() || url.password().is_some() || url.query_pairs().any(|(it, _)| is_credential(&it)) {
        return Err("`url` holds credentials; put the token in a variable, and name that in `bearer_token_env`");
    }
    Ok(url)
}

pub fn transport(url: &Url, token: Option<String>) -> reqwest::Result<StreamableHttpClientTransport<MendingClient>> {
    // An error here means that a provider is installed already.
    #[expect(deprecated, reason = "the provider with post-quantum key exchange is a far larger C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // A retry, a redirect and a renewed session would each send a call again. A connection that
    // had idled could be closed just as it is used, and leave an outcome unknown for no reason.
    let mut client = reqwest::Client::builder()
        .retry(reqwest::retry::never())
        .redirect(reqwest::redirect::Policy::none())
        .pool_max_idle_per_host(0);
    if is_loopback(url) {
        client = client.no_proxy();
    }
    if url.scheme() == "http" {
        // Plain HTTP must work on a machine that has no certificates to load.
        client = client.tls_certs_only([]);
    }
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
    (config.auth_header, config.reinit_on_expired_session) = (token, false);
    Ok(StreamableHttpClientTransport::with_client(MendingClient(client.build()?), config))
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// The request had no connection to go out on.
pub fn was_never_sent(error: &ServiceError) -> bool {
    matches!(error, ServiceError::TransportSend(it) if client_error(&*it.error).is_some_and(reqwest::Error::is_connect))
}

/// The cause of a transport's error, without the library's type names.
pub fn explain(error: &(dyn Error + 'static)) -> String {
    match (client_error(error), error.downcast_ref::<StreamableHttpError<reqwest::Error>>()) {
        (Some(error), _) => std::iter::successors(Some(error as &dyn Error), |&it| it.source())
            .last()
            .map(ToString::to_string)
            .unwrap_or_default(),
        (_, Some(StreamableHttpError::AuthRequired(_) | StreamableHttpError::InsufficientScope(_))) => {
            "it did not accept the credentials; check `bearer_token_env`".into()
        }
        _ => error.to_string(),
    }
}

fn client_error<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a reqwest::Error> {
    match error.downcast_ref()? {
        StreamableHttpError::Client(error) => Some(error),
        _ => None,
    }
}
