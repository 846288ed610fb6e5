//! The credentials that an operation takes, and the variables that hold them.

use std::collections::BTreeSet;

use nexus_net::variables::variable_name;
use nexus_oauth::Declared;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::references::resolved;
use super::{Api, Place};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Security {
    /// They are all sent.
    pub credentials: Vec<Credential>,
    pub is_optional: bool,
    /// How to get a token for it, with the scopes that it needs, if one of its ways in is OAuth.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub oauth: Option<Declared>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Credential {
    pub place: Place,
    pub name: String,
    pub scheme: Scheme,
    /// Until the API has its id, the spec's name for it.
    pub variable: String,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scheme {
    Plain,
    Bearer,
    /// The variable holds `USER:PASSWORD`.
    Basic,
}

fn authorization(scheme: Scheme, variable: &str) -> Credential {
    Credential { place: Place::Header, name: "Authorization".into(), scheme, variable: variable.into() }
}

fn scheme<'a>(document: &'a Json, name: &str) -> Option<&'a Json> {
    let defined = document["components"]["securitySchemes"].get(name).or(document["securityDefinitions"].get(name))?;
    resolved(document, defined).ok()
}

fn oauth(document: &Json, (name, scopes): (&String, &Json)) -> Option<Declared> {
    let defined = scheme(document, name)?;
    // Version 2 has one flow, in the scheme itself.
    let flows = [&defined["flows"]["authorizationCode"], &defined["flows"]["clientCredentials"], defined];
    let url = |key: &str| flows.iter().find_map(|flow| flow[key].as_str()).map(|url| nexus_reactor::shorten(url, 2000));
    let scopes = scopes.as_array().into_iter().flatten().filter_map(Json::as_str).take(50);
    let declared = Declared {
        metadata_url: url("oauth2MetadataUrl").or(url("openIdConnectUrl")),
        authorization_url: url("authorizationUrl"),
        token_url: url("tokenUrl"),
        scopes: scopes.map(|scope| nexus_reactor::shorten(scope, 200)).collect(),
    };
    (declared.metadata_url.is_some() || declared.token_url.is_some()).then_some(declared)
}

fn credential(document: &Json, name: &str) -> Option<Credential> {
    let defined = scheme(document, name)?;
    let [r#type, scheme] =
        ["type", "scheme"].map(|key| defined[key].as_str().unwrap_or_default().trim().to_ascii_lowercase());
    match (r#type.as_str(), scheme.as_str()) {
        ("apikey", _) => {
            let place = Place::of(&defined["in"])
                .filter(|place| matches!(place, Place::Header | Place::Query | Place::Cookie))?;
            Some(Credential {
                place,
                name: defined["name"].as_str()?.into(),
                scheme: Scheme::Plain,
                variable: name.into(),
            })
        }
        ("basic", _) | ("http", "basic") => Some(authorization(Scheme::Basic, name)),
        ("oauth2" | "openidconnect", _) | ("http", "bearer") => Some(authorization(Scheme::Bearer, name)),
        _ => None,
    }
}

/// Of the alternatives, the first that we can meet.
pub fn of(document: &Json, operation: &Json) -> Option<Security> {
    let alternatives = Vec::from_iter(
        operation
            .get("security")
            .unwrap_or(&document["security"])
            .as_array()?
            .iter()
            .take(20)
            .filter_map(Json::as_object),
    );
    let met = alternatives
        .iter()
        .filter(|all| (1..=8).contains(&all.len()))
        .find_map(|all| all.keys().map(|name| credential(document, name)).collect());
    Some(Security {
        credentials: met.unwrap_or_default(),
        is_optional: alternatives.iter().any(|all| all.is_empty()),
        oauth: alternatives
            .iter()
            .flat_map(|all| all.iter().take(8))
            .find_map(|requirement| oauth(document, requirement)),
    })
}

impl Security {
    /// Whether a token of a sign-in stands in for one of its credentials, which it can for a bearer token.
    pub fn has_bearer(&self) -> bool {
        self.credentials.iter().any(|credential| matches!(credential.scheme, Scheme::Bearer))
    }
}

impl Api {
    /// How to sign in, with the scopes of all operations. Of several ways, the first counts.
    pub fn sign_in(&self) -> Option<Declared> {
        let ways = self
            .operations
            .iter()
            .filter_map(|operation| Some((&operation.base_url, operation.security.as_ref()?.oauth.as_ref()?)));
        let (base, first) = ways.clone().next()?;
        let scopes = ways.filter(|(_, way)| way.urls().eq(first.urls())).flat_map(|(_, way)| way.scopes.clone());
        let whole = |url: &Option<String>| Some(url::Url::parse(base).ok()?.join(url.as_ref()?).ok()?.into());
        Some(Declared {
            metadata_url: whole(&first.metadata_url),
            authorization_url: whole(&first.authorization_url),
            token_url: whole(&first.token_url),
            scopes: BTreeSet::from_iter(scopes).into_iter().collect(),
        })
    }

    /// Names the variables. The first scheme gets `auth_env`; where the spec has none, that is sent as a bearer token.
    pub fn name_variables(&mut self, id: &str, auth_env: Option<&str>) {
        let credentials =
            self.operations.iter().flat_map(|operation| &operation.security).flat_map(|security| &security.credentials);
        let main = credentials.map(|credential| credential.variable.clone()).next();
        for operation in &mut self.operations {
            if main.is_none() && auth_env.is_some() {
                operation.security =
                    Some(Security { credentials: vec![authorization(Scheme::Bearer, "")], ..Security::default() });
            }
            for credential in operation.security.iter_mut().flat_map(|security| &mut security.credentials) {
                credential.variable = match (main.as_ref().is_none_or(|main| *main == credential.variable), auth_env) {
                    (true, Some(variable)) => variable.into(),
                    (true, None) => variable_name(&format!("{id}_API_KEY")),
                    _ => variable_name(&format!("{id}_{}_KEY", credential.variable)),
                };
            }
        }
    }

    /// The variables that hold its credentials.
    pub fn variables(&self) -> BTreeSet<&str> {
        self.operations
            .iter()
            .flat_map(|operation| &operation.security)
            .flat_map(|security| &security.credentials)
            .map(|credential| credential.variable.as_str())
            .collect()
    }
}
