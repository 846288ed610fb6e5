//! Tells credentials from ordinary settings, by their names and their looks.

const SECRET_WORDS: [&str; 9] = ["key", "token", "secret", "pass", "auth", "credential", "cookie", "bearer", "dsn"];
const SECRET_STARTS: [&str; 8] = ["sk-", "sk_", "ghp_", "gho_", "github_pat_", "glpat-", "xox", "AKIA"];
/// A setting whose name ends in one of these says who, where or how, and proves nothing.
const ORDINARY_WORDS: &str = "account bucket database db dir directory domain email env environment folder format host \
    lang language level locale login method mode model name namespace org organisation organization owner path port profile \
    project region repo schema stage team tenant timezone type user username version workspace zone";

/// These hold one of the secret words by chance.
const FALSE_FRIENDS: &str = "keyspace keyword keyboard tokenizer maxtokens authors passage bypass projectkey sortkey \
    partitionkey primarykey issuekey spacekey cachekey routingkey";
/// The parameters by which signed URLs carry their secret.
const SIGNATURE_PARAMETERS: [&str; 4] = ["code", "sig", "signature", "x-amz-signature"];

/// Whether a variable, a header or a flag of this name is likely to hold a secret.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word))
        || name.split(['_', '-']).any(|word| matches!(word, "pat" | "pwd"))
}

/// The same without the benefit of the doubt, for values that would be hidden wherever they stand in a reply.
pub fn is_credential_name(name: &str) -> bool {
    let joined = name.to_ascii_lowercase().replace(['_', '-'], "");
    let rest = FALSE_FRIENDS.split_whitespace().fold(joined.clone(), |rest, word| rest.replace(word, " "));
    is_secret_name(if rest == joined { name } else { &rest }) && !is_ordinary_name(name)
}

/// Whether a URL's parameter of this name holds one.
pub fn is_credential_parameter(name: &str) -> bool {
    is_credential_name(name) || SIGNATURE_PARAMETERS.iter().any(|known| known.eq_ignore_ascii_case(name))
}

/// Whether it plainly holds none, as `PGUSER`, `X-Tenant-Id` and `AUTH_DOMAIN` do not.
pub fn is_ordinary_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let last = name.rsplit(['_', '-']).find(|word| *word != "id").unwrap_or_default();
    // PostgreSQL's variables have no underscore.
    let is_listed = ORDINARY_WORDS.split_whitespace().any(|word| word == last || Some(word) == last.strip_prefix("pg"));
    (is_listed || last == "hostname") && !is_secret_name(&name.replace("auth", ""))
}

/// Whether a word has the looks of a key.
pub fn looks_secret(word: &str) -> bool {
    let is_random = |part: &str| {
        part.len() >= 20 && part.contains(|letter: char| letter.is_ascii_digit()) && part.contains(char::is_alphabetic)
    };
    (word.len() > 10 && SECRET_STARTS.iter().any(|start| word.starts_with(start)))
        || is_uuid(word)
        || (!word.contains(['/', '\\', '@'])
            && word.split(|letter: char| !letter.is_ascii_alphanumeric()).any(is_random))
}

/// Some keys are UUIDs, and so are most ids of projects and tenants.
pub fn is_uuid(word: &str) -> bool {
    word.len() == 36 && word.matches('-').count() == 4 && !word.contains(['/', '.'])
}

/// Whether a value is a switch, a port, a path that exists, or an address with nothing in it that could be a key.
pub fn is_ordinary_value(value: &str) -> bool {
    let is_bare_url = url::Url::parse(value).is_ok_and(|url| {
        url.has_host()
            && url.username().is_empty()
            && url.password().is_none()
            && url.query().is_none()
            && url.path().split('/').all(|segment| segment.len() < 12)
    });
    let path = std::path::Path::new(value);
    nexus_nxml::boolean_word(value).is_some()
        || value.parse::<u16>().is_ok()
        || is_bare_url
        || (path.is_absolute() && path.exists())
}
