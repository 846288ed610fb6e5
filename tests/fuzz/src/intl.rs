//! What the guest's `Intl` and `Date` ask of the host.

use nexus_intl::{Region, serve};
use serde_json::{Value as Json, json};

/// Each line is a request. Parts add up to the whole text, an order holds both ways, and canonical tags stay as they are.
pub fn requests(input: &[u8]) {
    // This zone's summer time is half an hour.
    let regions = [Region::default(), Region::new(Some("de-CH"), Some("Australia/Lord_Howe")).unwrap()];
    for line in input.split(|byte| *byte == b'\n') {
        let Ok(request @ Json::Object(_)) = serde_json::from_slice::<Json>(line) else { continue };
        regions.iter().for_each(|region| is_consistent(&request, region));
    }
}

fn is_consistent(request: &Json, region: &Region) {
    let ask_with = |changes: &[(&str, Json)]| {
        let mut changed = request.clone();
        for (name, value) in changes {
            changed[*name] = value.clone();
        }
        serve(changed, region).ok()
    };
    let Some(answer) = ask_with(&[]) else { return };
    match request["op"].as_str().unwrap_or_default() {
        "format-number" | "format-relative-time" | "format-list" | "format-date-time" => {
            let parts = ask_with(&[("parts", json!(true))]).unwrap();
            let text: String = parts.as_array().unwrap().iter().map(|part| part["value"].as_str().unwrap()).collect();
            assert_eq!(ask_with(&[("parts", json!(false))]), Some(json!(text)));
        }
        "compare" => {
            let swapped = ask_with(&[("left", request["right"].clone()), ("right", request["left"].clone())]);
            assert_eq!(swapped, Some(json!(-answer.as_i64().unwrap())));
        }
        "canonical-locales" | "supported-locales" => assert_eq!(ask_with(&[("locales", answer.clone())]), Some(answer)),
        // The second answer comes from the caches.
        _ => assert_eq!(ask_with(&[]), Some(answer)),
    }
}
