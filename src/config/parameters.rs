//! Deserializes the elements of `args` and `env` in a bot's table. Each is validated during
//! deserialization, so that an error has its source span.

use serde::Deserialize;

use crate::bot::Parameters;

/// A TOML string, number or boolean, converted to the text that the bot receives.
#[derive(Clone, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct ParameterValue(pub String);

impl TryFrom<toml::Value> for ParameterValue {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        match value {
            toml::Value::String(text) => Ok(Self(text)),
            toml::Value::Integer(_) | toml::Value::Float(_) | toml::Value::Boolean(_) => {
                Ok(Self(value.to_string()))
            }
            _ => Err("a bot cannot be given this; write text, a number, true or false"),
        }
    }
}

/// A validated name of an environment variable in a bot's `env` table.
#[derive(Clone, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String")]
pub struct VariableName(pub String);

impl TryFrom<String> for VariableName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Parameters::validate_variable_name(&name).map(|()| Self(name))
    }
}
