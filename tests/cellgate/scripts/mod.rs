//! What a script can say, and what it is told when it is wrong.
