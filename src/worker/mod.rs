//! The process that runs one script. The host believes nothing that it says.

pub mod protocol;

pub fn main(_arguments: &[std::ffi::OsString]) -> i32 {
    2
}
