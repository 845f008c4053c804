use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

/// A name for people, in English and Chinese.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Title {
    pub en: String,
    pub zh: String,
}

impl Title {
    /// The declared title, or else `name` in both languages.
    pub fn or_name(title: &Option<Title>, name: &str) -> Title {
        title.clone().unwrap_or_else(|| Title { en: name.to_owned(), zh: name.to_owned() })
    }
}

/// One string stands for both languages. An untagged enum would not say what is wrong with a table.
impl<'de> Deserialize<'de> for Title {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Title, D::Error> {
        deserializer.deserialize_any(TitleVisitor)
    }
}

struct TitleVisitor;

impl<'de> Visitor<'de> for TitleVisitor {
    type Value = Title;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(r#"a string, or { en = "…", zh = "…" }"#)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Title, E> {
        Ok(Title { en: text.to_owned(), zh: text.to_owned() })
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Title, A::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Languages {
            en: String,
            zh: String,
        }
        let Languages { en, zh } = Languages::deserialize(MapAccessDeserializer::new(map))?;
        Ok(Title { en, zh })
    }
}
