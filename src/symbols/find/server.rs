//! Symbol servers: stores behind HTTP.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tempfile::NamedTempFile;
use ureq::tls::{RootCerts, TlsConfig};

use super::store;

/// Long enough to spare a day's runs the round trips, and short enough to notice symbols published late.
const MISS_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);
/// After so many requests in a row without any reply, the other modules do not wait their turn to time out.
const MOST_SILENCES: usize = 8;
const DEFAULT_TIMEOUT_SECONDS: u16 = 30;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

static AGENT: LazyLock<ureq::Agent> = LazyLock::new(|| {
    let seconds = std::env::var("ETL_ANALYZE_SYMBOL_TIMEOUT").ok().and_then(|seconds| seconds.parse::<u16>().ok());
    let seconds = seconds.filter(|&seconds| seconds > 0).unwrap_or(DEFAULT_TIMEOUT_SECONDS);
    let patience = Some(Duration::from_secs(seconds.into()));
    #[expect(deprecated, reason = "ring lacks only post-quantum key exchange, which symbol servers do not require")]
    let provider = rustls::crypto::ring::default_provider();
    // The system's own authorities, among which a company that inspects TLS has put its own.
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(provider.into())
        .build();
    let config = ureq::Agent::config_builder()
        .tls_config(tls)
        .http_status_as_error(false)
        // Some servers answer only to this product name.
        .user_agent(concat!("Microsoft-Symbol-Server/10.0.0.0 etl-analyze/", env!("CARGO_PKG_VERSION")))
        .timeout_resolve(patience)
        .timeout_connect(patience)
        .timeout_per_write(patience)
        .timeout_per_read(patience);
    config.build().into()
});

pub enum Reply {
    File(NamedTempFile),
    Missing,
    /// A cloud bucket says this of a file that it lacks, and any server of a wrong password. It is not remembered.
    Forbidden,
}

pub struct Server {
    url: String,
    /// Its scheme and host alone, since reports are passed around, and a password or a token may stand in the rest.
    pub label: String,
    silences: AtomicUsize,
    /// The failure after which it is no longer asked.
    given_up: Mutex<Option<String>>,
}

impl Server {
    pub fn new(url: &str) -> Result<Self, String> {
        let url = url.trim_end_matches('/');
        let parsed: ureq::http::Uri = url.parse().map_err(|error| format!("not a URL ({error})"))?;
        let host = parsed.authority().and_then(|authority| authority.as_str().rsplit('@').next()).unwrap_or_default();
        let label = format!("{}://{host}", parsed.scheme_str().unwrap_or_default());
        Ok(Self { url: url.to_owned(), label, silences: AtomicUsize::new(0), given_up: Mutex::default() })
    }

    fn given_up(&self) -> MutexGuard<'_, Option<String>> {
        self.given_up.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn give_another_chance(&self) {
        self.silences.store(0, Ordering::Relaxed);
        *self.given_up() = None;
    }

    /// Downloads `name/key/file` towards `cache`.
    pub fn download(&self, path: [&str; 3], cache: &Path, bars: Option<&MultiProgress>) -> Result<Reply, String> {
        let url =
            path.iter().fold(self.url.clone(), |url, part| format!("{url}/{}", utf8_percent_encode(part, ESCAPED)));
        let miss = miss_marker(cache, &url);
        if fs::metadata(&miss).and_then(|marker| marker.modified()).is_ok_and(is_recent) {
            return Ok(Reply::Missing);
        }
        if let Some(cause) = self.given_up().clone() {
            return Err(cause);
        }
        let [name, ..] = path;
        let bar = bars.map_or_else(ProgressBar::hidden, |bars| bars.add(progress_bar(name)));
        bar.tick();
        let response = AGENT.get(&url).call().map_err(|error| {
            let cause = format!("no answer ({error})");
            if self.silences.fetch_add(1, Ordering::Relaxed) + 1 >= MOST_SILENCES {
                self.given_up().get_or_insert_with(|| cause.clone());
            }
            cause
        })?;
        self.silences.store(0, Ordering::Relaxed);
        match response.status().as_u16() {
            200 => {
                if let Some(length) = response.body().content_length() {
                    bar.set_length(length);
                }
                let file = store::incoming(cache, bar.wrap_read(response.into_body().into_reader()));
                file.map(Reply::File).map_err(|error| format!("the download of {name} failed ({error})"))
            }
            404 => {
                // If this cannot be written, the next run asks again.
                let _ = fs::create_dir_all(cache.join(MISSES)).and_then(|()| fs::write(miss, path.join("/")));
                Ok(Reply::Missing)
            }
            403 => Ok(Reply::Forbidden),
            _ => Err(format!("HTTP {} for {name}", response.status())),
        }
    }
}

const MISSES: &str = ".misses";

fn miss_marker(cache: &Path, url: &str) -> PathBuf {
    cache.join(MISSES).join(format!("{:032x}", xxhash_rust::xxh3::xxh3_128(url.as_bytes())))
}

fn is_recent(time: std::time::SystemTime) -> bool {
    // A shared cache's clock may be ahead of ours.
    time.elapsed().unwrap_or_else(|ahead| ahead.duration()) < MISS_LIFETIME
}

fn progress_bar(name: &str) -> ProgressBar {
    let style = ProgressStyle::with_template("Downloading {msg:32!} {wide_bar} {bytes:>10}");
    ProgressBar::no_length()
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_message(name.to_owned())
        .with_finish(ProgressFinish::AndClear)
}
