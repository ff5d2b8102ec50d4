//! The fastest route for a checked copy.
