//! Compares the rules with a real driver.
