//! How our own types are kept in columns.

use rusqlite::ToSql;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::cells::Stage;
use super::jobs::JobStatus;
use crate::base::{CellId, JobId, OwnerId, RepositoryId, SnapshotId, WorkspaceId, WriteId};

/// A typed value in a column of JSON text.
pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, column: Assign<'_>) -> rusqlite::Result<()> {
        let text = serde_json::to_string(&self.0);
        column.assign_transient_text(text.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

macro_rules! as_text {
    ($($name:ty => $read:expr),+) => {$(
        impl ToSql for $name {
            fn to_sql(&self, column: Assign<'_>) -> rusqlite::Result<()> {
                column.assign_transient_text(self.to_string())
            }
        }

        impl FromSql for $name {
            fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
                $read(value.as_str()?)
            }
        }
    )+};
}

as_text!(CellId => id, JobId => id, WriteId => id, OwnerId => id, WorkspaceId => id, RepositoryId => id, SnapshotId => id);
as_text!(Stage => name, JobStatus => name);

fn id<'a, T: From<&'a str>>(text: &'a str) -> FromSqlResult<T> {
    Ok(text.into())
}

fn name<T: std::str::FromStr<Err = strum::ParseError>>(text: &str) -> FromSqlResult<T> {
    text.parse().map_err(FromSqlError::other)
}
