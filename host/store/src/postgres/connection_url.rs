//! Reads a database's URL as libpq does, with the variables and the password file that go with it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use nexus_net::tls::Trust;
use nexus_net::urls::encoded;
use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, Host, SslMode, TargetSessionAttrs};

/// Each stands in for a parameter that the URL lacks.
const VARIABLES: [(&str, &str); 5] = [
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("passfile", "PGPASSFILE"),
];
/// Prisma's, and those of libpq that ask for what is so anyway.
const IGNORED: [&str; 6] = ["schema", "connection_limit", "pool_timeout", "gssencmode", "sslsni", "client_encoding"];
/// `connect_timeout` covers only opening the TCP connection: a host that accepts and then stays silent is not passed
/// over.
const DEFAULTS: [(&str, &str); 5] = [
    ("application_name", "nexus"),
    ("connect_timeout", "5"),
    ("keepalives_idle", "5"),
    ("keepalives_interval", "2"),
    ("keepalives_retries", "3"),
];
/// The keepalives give up on a peer that has vanished after this long, but none is sent while data waits for it.
const USER_TIMEOUT: Duration = Duration::from_secs(11);

/// None quotes the URL, which may hold a password.
#[derive(Debug, thiserror::Error)]
pub enum UrlError {
    #[error("does not start with postgres://; write it as postgres://USER@HOST:PORT/DATABASE")]
    Scheme,
    #[error("has a second @, which in a password must be %40")]
    SecondAt,
    #[error("has an unknown sslmode; use disable, prefer, require, verify-ca, verify-full or no-verify")]
    SslMode,
    #[error("has one of sslcert and sslkey; give both")]
    HalfIdentity,
    #[error("asks for a server that cannot be written to; leave out target_session_attrs")]
    ReadOnly,
    #[error("has pgbouncer=true. {}", super::sessions::SHARED)]
    Pooled,
    #[error("cannot be read ({0}); write it as postgres://USER@HOST:PORT/DATABASE")]
    Invalid(String),
}

pub struct ConnectionUrl {
    pub config: Config,
    pub trust: Trust,
    /// The files of the client's certificate and key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The part before the query, and the query's parameters. A password may hold a `?`, and a parameter an `@`.
fn split(url: &str) -> (&str, BTreeMap<String, String>) {
    let is_in_query = |at: &usize| {
        let (before, query) = url[..*at].split_once('?').unwrap_or_default();
        query.contains('=') && before.matches('/').count() > 2
    };
    let host_start = url.find('@').filter(|at| !is_in_query(at)).unwrap_or(0);
    let (start, query) = url.split_at(url[host_start..].find('?').map_or(url.len(), |at| host_start + at));
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let pairs = query
        .trim_start_matches('?')
        .split('&')
        .filter(|pair| !pair.is_empty())
        .map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    (start, pairs.map(|(name, value)| (decoded(name), decoded(value))).collect())
}

impl ConnectionUrl {
    pub fn parse(url: &str) -> Result<Self, UrlError> {
        let (start, mut parameters) = split(url.trim());
        if !["postgres://", "postgresql://"].iter().any(|scheme| start.starts_with(scheme)) {
            return Err(UrlError::Scheme);
        } else if start.matches('@').count() > 1 {
            return Err(UrlError::SecondAt);
        } else if parameters.remove("pgbouncer").is_some_and(|value| value == "true") {
            return Err(UrlError::Pooled);
        }
        let [mode, root, certificate, key, password_file] = VARIABLES
            .map(|(name, other)| parameters.remove(name).filter(|value| !value.is_empty()).or_else(|| variable(other)));
        let mut config = config(start, parameters)?;
        if let (None, Some(user)) = (config.get_user(), variable("PGUSER")) {
            config.user(user);
        }
        if config.get_password().is_none()
            && let Some(password) = variable("PGPASSWORD").or_else(|| stored_password(&config, password_file))
        {
            config.password(password);
        }
        let identity = match (certificate, key) {
            (Some(certificate), Some(key)) => Some((certificate.into(), key.into())),
            (None, None) => None,
            _ => return Err(UrlError::HalfIdentity),
        };
        let trust = choose_tls(&mut config, mode.as_deref(), root, identity.is_some())?;
        Ok(Self { config, trust, identity })
    }
}

fn config(start: &str, mut parameters: BTreeMap<String, String>) -> Result<Config, UrlError> {
    parameters.retain(|name, _| !IGNORED.contains(&name.as_str()));
    parameters.remove("keepalives_count").map(|count| parameters.insert("keepalives_retries".into(), count));
    for (name, value) in DEFAULTS {
        parameters.entry(name.into()).or_insert(value.into());
    }
    let invalid = |error: &dyn std::error::Error| {
        UrlError::Invalid(error.source().map_or(error.to_string(), ToString::to_string))
    };
    // tokio-postgres would read this one as seconds.
    let user_timeout = parameters
        .remove("tcp_user_timeout")
        .map(|ms| ms.parse())
        .transpose()
        .map_err(|error: std::num::ParseIntError| invalid(&error))?;
    let attributes = parameters.remove("target_session_attrs");
    // It would also add the parameters `host` and `port` to those before the path, which they replace in libpq.
    let (before, rest) = start.split_at(start.find('@').or(start.find("//").map(|at| at + 1)).map_or(0, |at| at + 1));
    let (hosts, database) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let hosts = with_ports(hosts, &mut parameters);
    let query = Vec::from_iter(parameters.iter().map(|(name, value)| format!("{}={}", encoded(name), encoded(value))))
        .join("&");
    let mut config: Config =
        format!("{before}{hosts}{database}?{query}").parse().map_err(|error: tokio_postgres::Error| invalid(&error))?;
    if config.get_hosts().is_empty() {
        let addresses = Vec::from_iter(config.get_hostaddrs().iter().map(ToString::to_string));
        for host in if addresses.is_empty() { vec!["localhost".into()] } else { addresses } {
            config.host(host);
        }
    }
    let wants_primary = match attributes.as_deref() {
        Some("read-write" | "primary") => true,
        None | Some("any") => config.get_hosts().len() > 1,
        Some(_) => return Err(UrlError::ReadOnly),
    };
    config.target_session_attrs(if wants_primary { TargetSessionAttrs::ReadWrite } else { TargetSessionAttrs::Any });
    config.tcp_user_timeout(user_timeout.map_or(USER_TIMEOUT, Duration::from_millis));
    Ok(config)
}

/// The hosts and their ports, as they stand before the path. One port is for all hosts.
fn with_ports(written: &str, parameters: &mut BTreeMap<String, String>) -> String {
    let named = parameters.remove("host").map(|hosts| {
        let escaped = |host: &str| if host.contains(':') { format!("[{host}]") } else { encoded(host) };
        Vec::from_iter(hosts.split(',').map(escaped))
    });
    let (mut hosts, mut ports): (Vec<String>, Vec<String>) = written
        .split(',')
        .map(|host| host.rsplit_once(':').filter(|_| !host.ends_with(']')).unwrap_or((host, "5432")))
        .map(|(host, port)| (host.into(), port.into()))
        .unzip();
    hosts = named.unwrap_or(hosts);
    if hosts == [""] && !written.contains(':') {
        return String::new();
    }
    ports = parameters.remove("port").map_or(ports, |ports| ports.split(',').map(encoded).collect());
    Vec::from_iter(hosts.iter().zip(ports.iter().cycle()).map(|(host, port)| format!("{host}:{port}"))).join(",")
}

/// Unlike libpq, a connection to another machine has TLS and verifies the server unless the URL says otherwise.
fn choose_tls(
    config: &mut Config,
    mode: Option<&str>,
    root: Option<String>,
    has_identity: bool,
) -> Result<Trust, UrlError> {
    #[cfg_attr(not(unix), expect(clippy::unnecessary_filter_map, reason = "only Unix has another kind of host"))]
    let names = Vec::from_iter(config.get_hosts().iter().filter_map(|host| match host {
        Host::Tcp(name) => Some(name.as_str()),
        #[cfg(unix)]
        Host::Unix(_) => None,
    }));
    let is_local =
        |name: &&str| *name == "localhost" || name.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback());
    let is_remote = !names.iter().all(is_local) || config.get_hostaddrs().iter().any(|address| !address.is_loopback());
    let is_implied =
        is_remote || root.is_some() || has_identity || config.get_channel_binding() == ChannelBinding::Require;
    let ssl_mode = match mode {
        _ if names.is_empty() => SslMode::Disable,
        None if !is_implied => SslMode::Disable,
        Some("disable") => SslMode::Disable,
        Some("allow" | "prefer") => SslMode::Prefer,
        None | Some("require" | "verify-ca" | "verify-full" | "no-verify") => SslMode::Require,
        Some(_) => return Err(UrlError::SslMode),
    };
    config.ssl_mode(ssl_mode);
    Ok(match root.filter(|root| root != "system") {
        _ if ssl_mode == SslMode::Disable => Trust::Nobody,
        _ if mode == Some("no-verify") => Trust::Anybody,
        Some(path) => Trust::File { path: path.into(), checks_name: matches!(mode, None | Some("verify-full")) },
        None => Trust::System,
    })
}

/// The lines of `~/.pgpass` are `HOST:PORT:DATABASE:USER:PASSWORD`, with `*` for any and `\` before a colon.
fn stored_password(config: &Config, file: Option<String>) -> Option<String> {
    let file = file.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".pgpass")))?;
    let host = if let Some(Host::Tcp(name)) = config.get_hosts().first() { name } else { "localhost" };
    let (port, user) = (config.get_ports().first().unwrap_or(&5432).to_string(), config.get_user().unwrap_or_default());
    let wanted = [host, &port, config.get_dbname().unwrap_or(user), user];
    nexus_files::read_text(&file).ok()??.lines().find_map(|line| {
        let escaped = line.replace(r"\\", "\0").replace(r"\:", "\n");
        let mut fields = escaped.splitn(5, ':').map(|field| field.replace('\n', ":").replace('\0', r"\"));
        wanted
            .iter()
            .all(|wanted| fields.next().is_some_and(|field| field == "*" || field == *wanted))
            .then(|| fields.next())?
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(url: &str) -> ConnectionUrl {
        ConnectionUrl::parse(url).unwrap()
    }

    #[test]
    fn the_urls_that_hosts_and_tools_hand_out_are_read() {
        let prisma = parse("postgresql://ann:p?w@db.example/shop?schema=public&port=6432&application_name=a@b").config;
        assert_eq!(
            (prisma.get_password(), prisma.get_ports(), prisma.get_application_name()),
            (Some(&b"p?w"[..]), &[6432][..], Some("a@b"))
        );
        assert_eq!(prisma.get_options(), None);
        let pair = parse("postgres://ann@one:1,two:2/shop?keepalives_count=9&tcp_user_timeout=500").config;
        assert_eq!(
            (pair.get_target_session_attrs(), pair.get_keepalives_retries()),
            (TargetSessionAttrs::ReadWrite, Some(9))
        );
        assert_eq!(pair.get_tcp_user_timeout(), Some(&Duration::from_millis(500)));
        assert_eq!(parse("postgres:///shop?host=db.example&port=7").config.get_ports(), [7]);
        for url in ["a:1,b/shop?port=7", "/shop?host=a,b&port=7", "c/shop?host=a,b&port=7,7&sslrootcert="] {
            let config = parse(&format!("postgres://{url}")).config;
            assert_eq!((config.get_hosts().len(), config.get_ports()), (2, &[7, 7][..]), "{url}");
        }
        assert_eq!(parse("postgres://ann:12?a=2@db.example/shop").config.get_password(), Some(&b"12?a=2"[..]));
    }

    #[test]
    fn another_machine_is_verified_unless_the_url_says_otherwise() {
        let file = |checks_name| Trust::File { path: "ca.pem".into(), checks_name };
        for (rest, trust) in [
            ("localhost/shop", Trust::Nobody),
            ("db.example/shop", Trust::System),
            ("/shop?hostaddr=192.0.2.1", Trust::System),
            ("db.example/shop?sslmode=require&sslrootcert=system", Trust::System),
            ("localhost/shop?sslrootcert=ca.pem", file(true)),
            ("db.example/shop?sslmode=verify-ca&sslrootcert=ca.pem", file(false)),
            ("db.example/shop?sslmode=no-verify", Trust::Anybody),
        ] {
            assert_eq!(parse(&format!("postgres://ann:sslmode=disable@{rest}")).trust, trust, "{rest}");
        }
    }
}
