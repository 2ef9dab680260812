//! Opening a store. No error here repeats a URL, since a bad one may hold a password.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ClientOptions, RetryConfig};
use url::{Host, Url};

use super::{Store, StoreError};

const RETRIES: usize = 4;
const SILENCE: Duration = Duration::from_secs(60);
const LONGEST_REQUEST: Duration = Duration::from_secs(30 * 60);
const KEY_VARIABLES: &str = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    /// A folder is made if it is missing.
    Write,
}

impl Store {
    /// `location` is a folder, a `file:` URL or `s3://BUCKET/PREFIX`. It contacts nothing.
    pub fn open(location: &str, endpoint: Option<&str>, access: Access) -> Result<Self, StoreError> {
        let url = location.contains("://").then(|| parse("the store", location)).transpose()?;
        match url {
            Some(url) if url.scheme() == "s3" => Self::bucket(&url, endpoint),
            _ if endpoint.is_some() => refuse("--endpoint goes with a store of the form s3://BUCKET/PREFIX"),
            None => Self::folder(location.into(), access),
            Some(url) => match url.to_file_path() {
                Ok(folder) if url.scheme() == "file" => Self::folder(folder, access),
                _ => refuse("a store is a folder or s3://BUCKET/PREFIX; a server's address goes in --endpoint"),
            },
        }
    }

    fn folder(folder: PathBuf, access: Access) -> Result<Self, StoreError> {
        let made = if access == Access::Write { std::fs::create_dir_all(&folder) } else { Ok(()) };
        if let Err(error) = made.and_then(|()| std::fs::read_dir(&folder)) {
            return refuse(format!("cannot use the folder {} as a store: {error}", folder.display()));
        }
        let objects = Arc::new(LocalFileSystem::new_with_prefix(folder)?.with_fsync(true));
        Ok(Self { uploads: objects.clone(), objects })
    }

    fn bucket(url: &Url, endpoint: Option<&str>) -> Result<Self, StoreError> {
        let bucket = url.host_str().filter(|name| is_name(name) && url.port().is_none());
        let (Some(bucket), Ok(prefix)) = (bucket, Path::from_url_path(url.path())) else {
            return refuse("a bucket is given as s3://BUCKET/PREFIX; a server's address goes in --endpoint");
        };
        let endpoint = endpoint.map(str::to_owned).or_else(|| variable(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"]));
        let endpoint = endpoint.as_deref().map(checked_endpoint).transpose()?;
        // With keys given, the library never looks for others, such as at a metadata service.
        let (Some(key), Some(secret)) = (variable(&["AWS_ACCESS_KEY_ID"]), variable(&["AWS_SECRET_ACCESS_KEY"])) else {
            return refuse(format!("a bucket needs {KEY_VARIABLES} to be set; cellgate looks nowhere else"));
        };
        let token = variable(&["AWS_SESSION_TOKEN"]);
        let region = variable(&["AWS_REGION", "AWS_DEFAULT_REGION"]).unwrap_or_else(|| "us-east-1".into());
        if !is_name(&region) {
            return refuse("AWS_REGION takes a name such as us-east-1");
        }
        if !key.bytes().chain(token.iter().flat_map(|it| it.bytes())).all(|byte| byte.is_ascii_graphic()) {
            return refuse("AWS_ACCESS_KEY_ID or AWS_SESSION_TOKEN has a character that no header can carry");
        }

        // It fails only if a provider is installed already.
        #[expect(deprecated, reason = "the provider with post-quantum key exchange is a far larger C build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let is_plain = endpoint.as_ref().is_some_and(|url| url.scheme() == "http");
        let options = ClientOptions::new().with_timeout(LONGEST_REQUEST);
        let options = options.with_allow_http(is_plain).with_no_system_certificates(is_plain);
        let mut builder = AmazonS3Builder::new()
            .with_retry(RetryConfig { max_retries: RETRIES, ..RetryConfig::default() })
            .with_bucket_name(bucket)
            .with_region(region)
            .with_access_key_id(key)
            .with_secret_access_key(secret);
        if let Some(token) = token {
            builder = builder.with_token(token);
        }
        if let Some(endpoint) = endpoint {
            builder = builder.with_endpoint(endpoint);
        }
        let client = |options| {
            builder
                .clone()
                .with_client_options(options)
                .build()
                .map(|it| Arc::new(PrefixStore::new(it, prefix.clone())))
        };
        Ok(Self { objects: client(options.clone().with_read_timeout(SILENCE))?, uploads: client(options)? })
    }
}

fn checked_endpoint(text: &str) -> Result<Url, StoreError> {
    let url = parse("the endpoint", text)?;
    let is_loopback = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    match url.scheme() {
        _ if url.as_str().parse::<http::Uri>().is_err() => refuse("the endpoint is not a valid URL"),
        "https" => Ok(url),
        "http" if is_loopback || variable(&["AWS_ALLOW_HTTP"]).is_some_and(|it| it == "true") => Ok(url),
        "http" => refuse("the endpoint would carry source code unencrypted; use https, or set AWS_ALLOW_HTTP=true"),
        _ => refuse("the endpoint must start with https://"),
    }
}

fn parse(what: &str, text: &str) -> Result<Url, StoreError> {
    // Before parsing: a secret with a `/` in it would otherwise pass for a host and a path.
    if text.contains(['@', '?', '#']) {
        return refuse(format!("{what} has credentials or a query in its URL; remove them, and set {KEY_VARIABLES}"));
    }
    Url::parse(text).or_else(|error| refuse(format!("{what} is not a valid URL: {error}")))
}

fn is_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
}

/// The first of `names` that is set. A pasted secret often ends in a line break.
fn variable(names: &[&str]) -> Option<String> {
    names.iter().filter_map(|name| Some(std::env::var(name).ok()?.trim().to_owned())).find(|value| !value.is_empty())
}

fn refuse<T>(problem: impl Into<String>) -> Result<T, StoreError> {
    Err(StoreError::Location(problem.into()))
}
