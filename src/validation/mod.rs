//! Which commands check a project, and what their output means.
