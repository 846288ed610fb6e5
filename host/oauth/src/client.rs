//! Who Nexus is to an authorisation server, and how it proves that.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use nexus_net::secrets::{Secrets, random_token};
use nexus_net::urls::encoded;
use reqwest::Request;
use reqwest::header::AUTHORIZATION;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, RSA_PKCS1_SHA256, RsaKeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::pki_types::pem::PemObject;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::provider::Provider;
use crate::web::{self, Web};
use crate::{OAuthError, OAuthSettings};

const BASIC: &str = "client_secret_basic";
const POST: &str = "client_secret_post";
const NONE: &str = "none";

/// A form's fields. Those without a value are left out.
pub type Form<'a> = Vec<(&'a str, Option<String>)>;

/// It has the names of RFC 7591. Only one that Nexus has registered is stored.
#[derive(Clone, Serialize, Deserialize)]
pub struct Client {
    pub client_id: String,
    client_secret: Option<String>,
    token_endpoint_auth_method: Option<String>,
    #[serde(skip)]
    private_key: Option<String>,
}

impl Client {
    /// The one that the config names, if any.
    pub fn configured(settings: &OAuthSettings) -> Result<Option<Self>, OAuthError> {
        let fill = |text: &Option<String>| {
            let filled = text.as_deref().map(|text| Secrets::default().fill(text)).transpose();
            filled.map_err(|unset| OAuthError::Failed(format!("it {unset}")))
        };
        let (client_secret, private_key) = (fill(&settings.client_secret)?, fill(&settings.private_key)?);
        Ok(fill(&settings.client_id)?.map(|client_id| Self {
            client_id,
            client_secret,
            token_endpoint_auth_method: None,
            private_key,
        }))
    }

    pub async fn register(
        web: Web,
        provider: &Provider,
        redirect_uri: &str,
        scope: Option<String>,
    ) -> Result<Self, OAuthError> {
        let way_out = "register an app there, and give its id with --client-id";
        let endpoint = provider.registration_endpoint.as_ref();
        let endpoint = endpoint.ok_or_else(|| {
            OAuthError::Failed(format!("its authorisation server lets no client register itself; {way_out}"))
        })?;
        let method = [NONE, BASIC, POST].into_iter().find(|method| provider.takes(method)).unwrap_or(NONE);
        let mut description = json!({
            "client_name": "Nexus", "application_type": "native", "redirect_uris": [redirect_uri], "response_types": ["code"],
            "grant_types": ["authorization_code", "refresh_token"], "token_endpoint_auth_method": method,
        });
        scope.into_iter().for_each(|scope| description["scope"] = scope.into());
        let reply = web.exchange(web::post(endpoint, "application/json", description.to_string())?).await?;
        web::result_of(&reply, &Secrets::default())
            .map_err(|error| OAuthError::Failed(format!("Nexus could not register itself, as {error}; {way_out}")))
    }

    pub fn keep_secret_in(&self, secrets: &mut Secrets) {
        self.client_secret.iter().for_each(|secret| drop(secrets.keep(secret)));
    }

    /// A request with this form, and with the client's proof.
    pub fn post(&self, provider: &Provider, endpoint: &str, mut form: Form<'_>) -> Result<Request, OAuthError> {
        let usual = if provider.takes(POST) && !provider.takes(BASIC) { POST } else { BASIC };
        let method = self.token_endpoint_auth_method.as_deref().unwrap_or(usual);
        let secret = self.client_secret.clone().filter(|secret| method != NONE && !secret.is_empty());
        let basic = secret.as_ref().filter(|_| method != POST).map(|secret| {
            format!("Basic {}", BASE64_STANDARD.encode(format!("{}:{}", encoded(&self.client_id), encoded(secret))))
        });
        if basic.is_none() {
            form.extend([("client_id", Some(self.client_id.clone())), ("client_secret", secret)]);
        }
        if let Some(key) = &self.private_key {
            let r#type = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
            form.extend([
                ("client_assertion_type", Some(r#type.into())),
                ("client_assertion", Some(self.assertion(key, provider)?)),
            ]);
        }
        let fields = form.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let body = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let mut request = web::post(endpoint, "application/x-www-form-urlencoded", body)?;
        request.headers_mut().extend(basic.and_then(|basic| Some((AUTHORIZATION, basic.try_into().ok()?))));
        Ok(request)
    }

    /// The signed claims of RFC 7523.
    fn assertion(&self, key: &str, provider: &Provider) -> Result<String, OAuthError> {
        let (now, id) = (nexus_reactor::now_ms() / 1000, random_token().map_err(OAuthError::failed)?);
        let claims = json!({ "iss": self.client_id, "sub": self.client_id, "aud": provider.issuer, "iat": now, "exp": now + 300, "jti": id });
        let unusable =
            "its `private_key` is no RSA or P-256 key in PKCS #8; convert it with `openssl pkcs8 -topk8 -nocrypt`";
        signed(&claims, key).ok_or_else(|| OAuthError::failed(unusable))
    }
}

fn signed(claims: &Json, pem: &str) -> Option<String> {
    let (key, random) = (PrivatePkcs8KeyDer::from_pem_slice(pem.as_bytes()).ok()?, SystemRandom::new());
    let message = |algorithm: &str| {
        [&json!({ "alg": algorithm, "typ": "JWT" }), claims]
            .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()))
            .join(".")
    };
    let (message, signature) = match RsaKeyPair::from_pkcs8(key.secret_pkcs8_der()) {
        Ok(rsa) => {
            let (message, mut signature) = (message("RS256"), vec![0; rsa.public().modulus_len()]);
            rsa.sign(&RSA_PKCS1_SHA256, &random, message.as_bytes(), &mut signature).ok()?;
            (message, signature)
        }
        Err(_) => {
            let curve =
                EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, key.secret_pkcs8_der(), &random).ok()?;
            let message = message("ES256");
            let signature = curve.sign(&random, message.as_bytes()).ok()?;
            (message, signature.as_ref().into())
        }
    };
    Some(format!("{message}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)))
}

impl Provider {
    fn takes(&self, method: &str) -> bool {
        self.token_endpoint_auth_methods_supported.iter().flatten().any(|listed| listed == method)
    }
}
