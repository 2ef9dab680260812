//! Starting, watching and stopping validators.

pub fn main(_arguments: &[std::ffi::OsString]) -> i32 {
    2
}
