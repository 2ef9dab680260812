//! The values that a script may put on a validator's command line. None of them can be a flag.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::base::shorten;

macro_rules! word {
    ($name:ident, $what:literal, $allowed:expr) => {
        #[derive(Clone, Debug, Deserialize, JsonSchema)]
        #[serde(try_from = "String")]
        #[schemars(inline)]
        pub struct $name(String);

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                check(&text, $what, $allowed).map(|()| Self(text))
            }
        }

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }
    };
}

word!(Package, "a package's name", |it| it.is_alphanumeric() || "_-+.:/@*~".contains(it));
word!(Feature, "a feature's name", |it| it.is_alphanumeric() || "_-+./?, ".contains(it));
word!(Filter, "part of a test's name", |it| !it.is_control());

const WORD_BYTES: usize = 500;

fn check(text: &str, what: &str, allowed: fn(char) -> bool) -> Result<(), String> {
    let problem = if text.trim().is_empty() {
        "is empty".to_owned()
    } else if text.trim_start().starts_with('-') {
        "looks like a flag, and a script supplies none".to_owned()
    } else if text.starts_with('@') && !text.contains('/') {
        "would be read as a file of flags".to_owned()
    } else if text.len() > WORD_BYTES {
        format!("is longer than {WORD_BYTES} bytes")
    } else if let Some(stray) = text.chars().find(|it| !allowed(*it)) {
        format!("holds {stray:?}")
    } else {
        return Ok(());
    };
    Err(format!("{:?} {problem}; give {what}", shorten(text, 60)))
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "u64")]
#[schemars(inline)]
pub struct Timeout(u64);

impl Timeout {
    const LONGEST: u64 = 24 * 60 * 60;

    pub fn secs(self) -> u64 {
        self.0
    }
}

impl TryFrom<u64> for Timeout {
    type Error = String;

    fn try_from(secs: u64) -> Result<Self, String> {
        match secs {
            1..=Self::LONGEST => Ok(Self(secs)),
            _ => Err(format!("{secs} is out of range; give 1 to {} seconds", Self::LONGEST)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_could_be_a_flag_gets_through() {
        for text in ["--config=x", "-Zunstable", " --lib", "", "a\nb", "a\0", "@flags.txt"] {
            assert!(Package::try_from(text.to_owned()).is_err(), "{text:?}");
            assert!(Feature::try_from(text.to_owned()).is_err(), "{text:?}");
            assert!(Filter::try_from(text.to_owned()).is_err(), "{text:?}");
        }
        for text in ["serde_json", "a-b@1.2.3", "./cmd/...", "@scope/name"] {
            assert!(Package::try_from(text.to_owned()).is_ok(), "{text:?}");
        }
        assert!(Filter::try_from("adds and not slow".to_owned()).is_ok());
    }
}
