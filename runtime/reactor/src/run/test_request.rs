//! What a test's code asks of the host. The guest sends each request as a list that starts with a verb.

use nexus_nxml::DbMethod;
use serde_json::Value as Json;

pub enum TestRequest<'a> {
    Call { tool: &'a str, arguments: &'a Json },
    Get { name: &'a str },
    Set { name: &'a str, value: &'a Json },
    Rows { collection: &'a str, method: DbMethod, arguments: [&'a Json; 2] },
    Keys,
    View { locals: &'a Json },
    Route { path: &'a str, request: &'a Json },
    Elapse { ms: u64 },
    Jobs,
    Fake { verb: FakeVerb, name: &'a str, given: &'a Json },
}

/// The methods of `$fake` that only read or change the made-up world.
#[derive(Clone, Copy)]
pub enum FakeVerb {
    Returns,
    Fails,
    Calls,
    Answer,
    Caller,
    Advance { ms: u64 },
}

/// Why a list is not a request.
#[derive(Debug, thiserror::Error)]
pub enum TestRequestError {
    #[error("$fake.{0} takes milliseconds")]
    NotMilliseconds(&'static str),
    /// No honest engine sends this.
    #[error("a test cannot ask for that")]
    Unknown,
}

impl<'a> TestRequest<'a> {
    pub fn parse(list: &'a Json) -> Result<Self, TestRequestError> {
        let (name, given) = (list[1].as_str().unwrap_or_default(), &list[2]);
        let ms = |verb| list[1].as_f64().map(|ms| ms as u64).ok_or(TestRequestError::NotMilliseconds(verb));
        let fake = |verb| Self::Fake { verb, name, given };
        Ok(match list[0].as_str().unwrap_or_default() {
            "call" => Self::Call { tool: name, arguments: given },
            "get" => Self::Get { name },
            "set" => Self::Set { name, value: given },
            "db" => {
                let method = given[0].as_str().and_then(DbMethod::named).ok_or(TestRequestError::Unknown)?;
                Self::Rows { collection: name, method, arguments: [&given[1], &given[2]] }
            }
            "keys" => Self::Keys,
            "view" => Self::View { locals: &list[1] },
            "request" => Self::Route { path: name, request: given },
            "elapse" => Self::Elapse { ms: ms("elapse")? },
            "jobs" => Self::Jobs,
            "returns" => fake(FakeVerb::Returns),
            "fails" => fake(FakeVerb::Fails),
            "calls" => fake(FakeVerb::Calls),
            "answer" => fake(FakeVerb::Answer),
            "caller" => fake(FakeVerb::Caller),
            "advance" => fake(FakeVerb::Advance { ms: ms("advance")? }),
            _ => return Err(TestRequestError::Unknown),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_unknown_verb_is_not_taken_for_another() {
        assert!(matches!(TestRequest::parse(&json!(["advanse", 5])), Err(TestRequestError::Unknown)));
        assert!(matches!(TestRequest::parse(&json!(["advance", "5"])), Err(TestRequestError::NotMilliseconds(_))));
    }
}
