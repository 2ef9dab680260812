//! What every other part may use: ids, digests, locks, the state folder's layout and the helper roles.

mod claim;
mod clock;
mod digest;
pub mod fail_points;
mod folders;
pub mod held;
pub mod helper;
mod identity;
mod ids;
pub mod json_text;
pub mod lock_file;
pub mod poll;
mod programs;
mod state;
mod tasks;
mod text;
pub mod unicode;
pub mod user_file;
pub mod wire_path;

pub use claim::Claim;
pub use clock::{TICK, boot_id, changed_at, is_in_future, now_ms, set_modified};
pub use digest::{hex, sha256_hex};
pub(crate) use fail_points::fail_point;
pub use folders::{create_private_folder, permitted_bits, remove};
pub use identity::Identity;
pub use ids::{CellId, JobId, OwnerId, RepositoryId, SnapshotId, WorkspaceId, WriteId, random_id, random_u64};
pub use programs::{find_on_path, is_executable};
pub use state::{Area, StateFolder};
pub use tasks::{Beside, PROCESS_LIMIT, beside, blocking, detach, joined, lock, naming_process_limit, spread};
pub(crate) use text::display_as_wire_name;
pub use text::{name_some, nearest, shorten};
