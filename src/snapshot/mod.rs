//! Content-addressed snapshots of a workspace, and copies made from them.
