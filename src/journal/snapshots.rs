//! Snapshots of workspaces.
